//! Reasons about one rule, `$msg`, function or policy at a time, apart from the rest of the specs.
//!
//! A story may send any message directly, mock whatever that sends, override a `$val`, and leave variables and a
//! `payload` behind. So what is proved for every story cannot rest on the callers or the callees of a rule. A `Summary`
//! lists what one `Unit` evaluates, and under which condition, with all that lies outside it as an unknown.
//!
//! Two units are equivalent if each evaluation whose text differs gives the same wherever it is reached. The first
//! difference of a real run would have to be in one of them.
//!
//! `scope` gives the names their values. `rules` walks a rule and its `$msg`, and `definitions` a function or a policy.

mod definitions;
mod rules;
mod scope;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

pub(crate) use definitions::joins_lists;
pub(crate) use scope::{element_key, is_of_surroundings, reply_key, val_key};

use super::solver::{Condition, Solver, Symbolic, Truth};
use crate::expr::{Code, Node, Program};
use crate::spec::{PAYLOAD, Spec};
use crate::syntax::{Directive, Item, Span};
use scope::Scope;

/// A directive that can be reasoned about. It means the same in a mutant of the specs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unit {
    /// Its position among the rules.
    Rule(usize),
    /// The `$msg` of this name.
    Contract(String),
    /// A `$def` or a `$table`.
    Function(String),
    /// Its position among the policies.
    Policy(usize),
}

/// What is taken to lie outside a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Surroundings {
    /// Anything at all. Only this is fit for a proof, and the solver's input plays no part in it.
    Any,
    /// A story that has just started. The input has the arguments, and the keys `reply_key` and `element_key`.
    Fresh,
    /// The same, and the input may override a `$val` by its `val_key`, and carry what the unit also assigns.
    Overridden,
}

/// What a unit does, as conditions and values of one solver.
#[derive(Default)]
pub(crate) struct Summary {
    evaluations: Vec<Evaluation>,
    /// The ways to each outcome of coverage. For a condition, they are those in which its answer is sure.
    outcomes: HashMap<(Span, bool), Vec<Condition>>,
    /// The ways to meet a doubt or an error.
    troubles: Vec<Condition>,
    /// The last value of each variable.
    variables: IndexMap<String, Symbolic>,
    /// The messages that it sends and that a mock could answer.
    pub questions: IndexSet<String>,
    /// It has taken something as given that `Surroundings::Overridden` leaves to the input.
    pub has_assumed: bool,
    /// It does something that the walk does not follow, so nothing is to be proved from it.
    pub is_partial: bool,
}

/// A rule's patterns, a guard, a step's action, a call or a clause.
struct Evaluation {
    text: String,
    spans: Vec<Span>,
    when: Condition,
    /// All that the rest of the run can tell of it.
    results: Vec<Symbolic>,
    /// The tests within it and their answers, where evaluating a part may fail or have an effect.
    answers: Vec<Condition>,
}

impl Unit {
    pub fn of(spec: &Spec, item: &Item) -> Option<Unit> {
        match &item.directive {
            Directive::Rule(rule) => spec.rule_position(&rule.header).map(Unit::Rule),
            Directive::Contract(contract) => Some(Unit::Contract(contract.name.text.clone())),
            Directive::Def(definition) => Some(Unit::Function(definition.name.text.clone())),
            Directive::Table(table) => Some(Unit::Function(table.name.text.clone())),
            Directive::Policy(own) => spec.policies().position(&own.name.text).map(Unit::Policy),
            _ => None,
        }
    }
}

impl Summary {
    /// `place` is blamed for what is not known.
    pub fn new(
        solver: &mut Solver,
        (spec, unit): (&Spec, &Unit),
        surroundings: Surroundings,
        place: &Span,
    ) -> Summary {
        let mut walk = Walk {
            scope: Scope::new(spec, surroundings, place),
            solver,
            spec,
            goes_on: Condition::TRUE,
            under_way: UnderWay::default(),
        };
        match unit {
            Unit::Rule(position) => walk.rule(*position),
            Unit::Contract(name) => drop(walk.contract(name)),
            Unit::Function(name) => walk.function(name),
            Unit::Policy(position) => walk.policy(*position),
        }
        walk.scope.into_summary(walk.solver)
    }

    /// The condition under which a rule fires, a step runs, a row is chosen, or a test surely has this answer.
    pub fn outcome(&self, solver: &mut Solver, span: &Span, answer: bool) -> Condition {
        if let Some(ways) = self.outcomes.get(&(span.clone(), answer)) {
            return solver.any(ways.iter().copied());
        }
        // Nothing is known of it but that it lies in an evaluation, if that.
        let is_around = |own: &&Evaluation| own.spans.iter().any(|outer| outer.contains(span));
        let around = self.evaluations.iter().find(is_around);
        around.map_or(Condition::TRUE, |evaluation| evaluation.when)
    }

    /// Whether it meets no doubt and no error.
    pub fn is_smooth(&self, solver: &mut Solver) -> Condition {
        !solver.any(self.troubles.iter().copied())
    }

    /// A condition that holds wherever a changed unit could be told from this one.
    pub fn differs_from(&self, solver: &mut Solver, changed: &Summary) -> Condition {
        let mut pairs = self.evaluations.iter().zip(&changed.evaluations);
        // A function has one evaluation, whose text is only that of its call.
        let is_only = self.evaluations.len() == 1;
        let Some((old, new)) = pairs.find(|(old, new)| is_only || old.text != new.text) else {
            return Condition::TRUE;
        };
        if old.results.len() != new.results.len() || old.answers.len() != new.answers.len() {
            return old.when;
        }
        let mut ways = Vec::new();
        for (old, new) in old.results.iter().zip(&new.results) {
            ways.push(!solver.identical(old, new));
        }
        for (old, new) in old.answers.iter().zip(&new.answers) {
            ways.push(solver.xor(*old, *new));
        }
        let differs = solver.any(ways);
        solver.and(old.when, differs)
    }

    /// Whether some variable ends with another value in a changed unit.
    pub fn ends_apart_from(&self, solver: &mut Solver, changed: &Summary) -> Condition {
        let absent = Symbolic::absent();
        let names = self.variables.keys().chain(changed.variables.keys());
        let ways = names.unique().map(|name| {
            let [old, new] = [self, changed].map(|own| own.variables.get(name).unwrap_or(&absent));
            !solver.same(old, new)
        });
        let ways = ways.collect_vec();
        solver.any(ways)
    }
}

struct Walk<'w, 'a> {
    solver: &'w mut Solver,
    spec: &'a Spec,
    scope: Scope<'a>,
    /// No step so far has ended the rule.
    goes_on: Condition,
    under_way: UnderWay,
}

/// The expressions of the evaluation that is being translated.
#[derive(Default)]
struct UnderWay {
    spans: Vec<Span>,
    /// It matters which of their parts are evaluated.
    has_effects: bool,
}

impl Walk<'_, '_> {
    fn test(&mut self, program: &Program, node: &Node, when: Condition) -> Truth {
        self.note(program, node);
        let truth = self.solver.test(program, node, when, &mut self.scope);
        self.trouble(when, truth.doubt);
        truth
    }

    fn value(&mut self, program: &Program, node: &Node, when: Condition) -> Symbolic {
        self.note(program, node);
        let value = self.solver.value(program, node, when, &mut self.scope);
        let is_gap = self.solver.is_gap(&value);
        self.trouble(when, is_gap);
        self.trouble(when, value.doubt);
        value
    }

    fn note(&mut self, program: &Program, root: &Node) {
        self.under_way.spans.push(root.span.clone());
        for node in reached(program, root) {
            self.under_way.has_effects |= match &node.code {
                Code::Send(..) | Code::Uuid => true,
                Code::Test(check) => check.captures,
                // A test of an unanswered `payload` is an error.
                Code::Slot(slot) => program.slots[*slot]
                    .keys()
                    .first()
                    .is_some_and(|own| own == PAYLOAD),
                _ => false,
            };
            // The solver has one time, and a send may move the clock.
            self.scope.summary.is_partial |=
                matches!(node.code, Code::Now) && self.scope.has_sent();
        }
    }

    fn trouble(&mut self, when: Condition, trouble: Condition) {
        let way = self.solver.and(when, trouble);
        self.scope.summary.troubles.push(way);
    }

    fn flag(&mut self, condition: Condition) -> Symbolic {
        self.solver.boolean(Truth::sure(condition))
    }

    /// Ends the evaluation of the expressions since the last one. `text` is what else it is made of.
    fn finish(&mut self, text: &str, when: Condition, mut results: Vec<Symbolic>) {
        let UnderWay { spans, has_effects } = std::mem::take(&mut self.under_way);
        let (answers, effects) = self.scope.end_evaluation(self.solver);
        results.extend(effects);
        let text = spans.iter().map(Span::text).chain([text]).join("\n");
        self.scope.summary.evaluations.push(Evaluation {
            text,
            spans,
            when,
            results,
            answers: if has_effects { answers } else { Vec::new() },
        });
    }
}

/// The nodes of a tree, and those of the functions that it calls.
pub(crate) fn reached<'a>(program: &'a Program, root: &'a Node) -> Vec<&'a Node> {
    let mut nodes = root.descendants().collect_vec();
    let mut functions = IndexSet::new();
    let mut next = 0;
    while let Some(node) = nodes.get(next) {
        if let Code::Defined(index) = node.code
            && functions.insert(index)
        {
            nodes.extend(program.body(index).into_iter().flat_map(Node::descendants));
        }
        next += 1;
    }
    nodes
}
