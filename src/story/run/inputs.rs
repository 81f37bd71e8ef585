//! The inputs that fit the patterns of a `$forall`.

use foldhash::HashSet;
use itertools::Itertools;
use jiff::Timestamp;

use crate::analysis::solver::{Condition, Example, Solver, Symbolic, SymbolicEnv};
use crate::engine::{Flow, Variables};
use crate::expr::{Env, Node, Program, Slot, SlotKind};
use crate::spec::{PAYLOAD, Parameter, Route, RulePattern};
use crate::story::script::Matcher;
use crate::syntax::Diagnostic;
use crate::value::Value;

pub(super) struct Inputs<'a> {
    program: &'a Program,
    patterns: &'a [RulePattern],
    scope: Variables<'a>,
    /// The names that mean an argument, though the story may have a variable of that name.
    parameters: HashSet<&'a str>,
    /// No input has an argument that would hide one of these variables of the story.
    hidden: Vec<String>,
}

impl<'a> Inputs<'a> {
    pub fn new(program: &'a Program, matcher: &'a Matcher, flow: &Flow<'a>) -> Self {
        let name = matcher.name.written();
        let scope = flow.variables().clone();
        let route = flow.engine().spec().route(name);
        let of_rules = flow.all_handlers(name).into_iter();
        let of_rules = of_rules.flat_map(|handler| handler.rule.parameters());
        let declared = of_rules.chain(route.and_then(Route::inputs).unwrap_or_default());
        let declared = declared.filter(|own| !own.hides_val && own.name != PAYLOAD);
        let parameters = declared.chain(matcher.patterns.iter().filter_map(carried));
        let parameters: HashSet<_> = parameters.map(|own| own.name.as_str()).collect();
        let variables = scope.story.keys().map(ToString::to_string);
        let is_val = |name: &str| {
            flow.engine()
                .spec()
                .definitions()
                .constants
                .contains_key(name)
        };
        let hidden = variables.filter(|name| !parameters.contains(name.as_str()) && !is_val(name));
        Inputs {
            program,
            patterns: &matcher.patterns,
            hidden: hidden.sorted().collect(),
            scope,
            parameters,
        }
    }

    /// Whether a pattern names an argument `payload`.
    pub fn have_payload(&self) -> bool {
        let conditions = self.patterns.iter().filter_map(RulePattern::condition);
        let mut slots = conditions.flat_map(|node| self.slots(node));
        self.parameters.contains(PAYLOAD)
            || slots.any(|slot| slot.keys().first().is_some_and(|name| name == PAYLOAD))
    }

    /// A condition on variables alone would leave out, in silence, the argument that it was meant for.
    pub fn mistake(&self) -> Option<Diagnostic> {
        let mut conditions = self.patterns.iter().filter_map(RulePattern::condition);
        conditions.find_map(|node| {
            let name = self.slots(node).next()?.keys().first()?;
            let reads_input = self.slots(node).any(|slot| !self.is_variable(slot));
            let mistake = format!("this says nothing of the input, since `{name}` is a variable");
            let help = format!(
                "if it is an argument, name it first: `({name}, {})`",
                node.span.brief()
            );
            (!reads_input).then(|| Diagnostic::new(&node.span, mistake).help(help))
        })
    }

    fn slots(&self, node: &'a Node) -> impl Iterator<Item = &'a Slot> + use<'a> {
        let slots = &self.program.slots;
        node.descendants()
            .filter_map(|node| Some(&slots[node.slot()?]))
    }

    fn is_variable(&self, slot: &Slot) -> bool {
        match (slot.kind(), slot.keys()) {
            (SlotKind::Val, _) => true,
            (SlotKind::Name, [name, ..]) if !self.parameters.contains(name.as_str()) => {
                name == "dieselScope" || self.scope.is_constant(name) || self.hidden.contains(name)
            }
            _ => false,
        }
    }

    /// Holds for the inputs that fit. A doubtful test lets none through.
    pub fn condition(&self, solver: &mut Solver) -> Condition {
        let input = solver.input();
        let mut parts = Vec::new();
        for name in &self.hidden {
            let argument = solver.field(&input, name);
            parts.push(solver.is_gap(&argument));
        }
        for pattern in self.patterns {
            match pattern {
                RulePattern::Condition(node) => {
                    let truth = solver.test(self.program, node, Condition::TRUE, &mut &*self);
                    parts.extend([truth.holds, !truth.doubt]);
                }
                RulePattern::Carries(parameter) => {
                    let argument = solver.field(&input, &parameter.name);
                    let nothings = [solver.is_gap(&argument), solver.is_null(&argument)];
                    let is_nothing = solver.any(nothings);
                    let fits = (parameter.of_type).map_or(Condition::TRUE, |of_type| {
                        solver.admit(of_type, &argument).0
                    });
                    parts.push(solver.choose(is_nothing, parameter.is_optional.into(), fits));
                }
            }
        }
        solver.all(parts)
    }

    /// The same for one input, by the real evaluator.
    pub fn has(&self, example: &Example) -> bool {
        let fits = |pattern: &'a RulePattern| match pattern {
            RulePattern::Condition(node) => {
                let answer = self
                    .program
                    .answer(node, &mut InputEnv(self, example), &mut ());
                answer.is_ok_and(|answer| answer.holds && answer.doubt.is_none())
            }
            RulePattern::Carries(parameter) => {
                let argument = example.input.get(&parameter.name);
                argument
                    .filter(|own| !own.is_null())
                    .map_or(parameter.is_optional, |own| {
                        parameter
                            .of_type
                            .is_none_or(|of_type| of_type.admit(&own).is_some())
                    })
            }
        };
        self.hidden
            .iter()
            .all(|name| example.input.get(name).is_none())
            && self.patterns.iter().all(fits)
    }
}

fn carried(pattern: &RulePattern) -> Option<&Parameter> {
    match pattern {
        RulePattern::Carries(parameter) => Some(parameter),
        RulePattern::Condition(_) => None,
    }
}

impl<'a> SymbolicEnv<'a> for &Inputs<'a> {
    fn load(&mut self, solver: &mut Solver, slot: &Slot, _position: usize) -> Symbolic {
        if !self.is_variable(slot) {
            return solver.path(&solver.input(), slot.keys());
        }
        let value = self.scope.load(slot);
        value.map_or_else(Symbolic::absent, |value| solver.constant(&value))
    }

    fn failed(&mut self, _solver: &mut Solver, _root: &'a Node, _when: Condition) {}
}

struct InputEnv<'e, 'a>(&'e Inputs<'a>, &'e Example);

impl<'a> Env<'a> for InputEnv<'_, 'a> {
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        let InputEnv(inputs, example) = self;
        let slot = &inputs.program.slots[slot];
        if inputs.is_variable(slot) {
            inputs.scope.load(slot)
        } else {
            example.input.clone().at(slot.keys())
        }
    }

    fn now(&mut self) -> Timestamp {
        self.1.now
    }
}
