//! Widens an example to a condition that a person can read, and under which the same kind of difference is proved.
//!
//! It starts from the example's own values and from the answers that the rules' tests give on it. Then it drops each
//! term that it can, and moves each bound out as far as it can, from one of the rules' constants to the next.
//! A term is text that is compiled like any rule, so what is shown is what was proved.

use std::cmp::Ordering;

use itertools::Itertools;

use super::version::{Subject, Versions};
use super::vocabulary::Vocabulary;
use crate::analysis::call::RECORD;
use crate::analysis::execution::spell_value;
use crate::analysis::solver::{Condition, Example, RecordEnv, Solver, Truth};
use crate::expr::{Code, Compiler, Node, Program, Slot, SlotKind};
use crate::syntax::{Source, Type, Verb, parse_expression, spell_path};
use crate::value::{Kind, Value};

/// The questions that the conditions of one part may take.
const MOST_QUESTIONS: usize = 2000;
/// The most tests of the rules, and the most labels for one path, that a condition starts from.
const MOST_TERMS: usize = 60;

/// A condition on the input, and the inputs of which it is surely true.
#[derive(Clone)]
pub(super) struct Term {
    pub text: String,
    pub holds: Condition,
}

struct Test {
    text: String,
    program: Program,
    node: Node,
    truth: Truth,
}

pub(super) struct Describer<'v> {
    versions: &'v Versions,
    vocabulary: Vocabulary,
    /// Those of the rules that do more than compare one path with constants.
    tests: Vec<Test>,
    /// Some number is not whole, and both versions fail. Leaving these out lets an `Int` lie in an interval.
    is_refused_fraction: Condition,
    questions: usize,
}

/// The terms so far, and the inputs that they must rule out.
struct Draft<'s> {
    solver: &'s mut Solver,
    counterexample: Condition,
    /// A group for each path, and then one for each test.
    groups: Vec<Vec<Term>>,
    questions: usize,
}

impl Draft<'_> {
    /// Whether the terms still imply the kind with these in place of a group.
    fn allows(&mut self, position: usize, terms: &[Term]) -> bool {
        self.questions += 1;
        let others = self
            .groups
            .iter()
            .enumerate()
            .filter(|(own, _)| *own != position);
        let terms = others.flat_map(|(_, group)| group).chain(terms);
        let goal = self
            .solver
            .all(terms.map(|term| term.holds).chain([self.counterexample]));
        self.solver.is_impossible(goal)
    }

    /// Replaces a group if that is allowed.
    fn tries(&mut self, position: usize, terms: Vec<Term>) -> bool {
        let is_allowed = self.allows(position, &terms);
        if is_allowed {
            self.groups[position] = terms;
        }
        is_allowed
    }
}

impl<'v> Describer<'v> {
    /// `both_fail` holds for the inputs on which neither version has a result.
    pub fn new(versions: &'v Versions, solver: &mut Solver, both_fail: Condition) -> Self {
        let vocabulary = Vocabulary::of(versions);
        let mut fractions = Vec::new();
        let paths = vocabulary.paths.iter();
        for path in paths.take(if vocabulary.has_int { MOST_TERMS } else { 0 }) {
            let value = solver.path(&solver.input(), path);
            let [is_number, is_whole] =
                [Type::Number, Type::Int].map(|own| solver.admit(own, &value).0);
            fractions.push(solver.all([is_number, !is_whole, both_fail]));
        }
        let mut describer = Describer {
            versions,
            vocabulary,
            tests: Vec::new(),
            is_refused_fraction: solver.any(fractions),
            questions: 0,
        };
        let tests = describer.vocabulary.tests.iter().filter_map(|text| {
            // A test that calls a function which has changed would mean two things.
            match [0, 1].map(|side| describer.compile(solver, text, side)) {
                [Some(old), Some(new)] if old.truth != new.truth => None,
                [old, new] => new.or(old).filter(|test| !is_against_constants(&test.node)),
            }
        });
        describer.tests = tests.take(MOST_TERMS).collect();
        describer
    }

    pub fn reads_clock(&self) -> bool {
        self.vocabulary.reads_clock
    }

    fn compile(&self, solver: &mut Solver, text: &str, side: usize) -> Option<Test> {
        let expr = parse_expression(&Source::argument("condition", text)).ok()?;
        let mut compiler = Compiler::new(&self.versions.definitions[side]);
        let node = compiler.condition(&expr);
        let mut program = compiler.finish().ok()?;
        if let Subject::Function(_, arguments) = &self.versions.subject {
            let is_argument = |slot: &Slot| {
                slot.keys()
                    .first()
                    .is_some_and(|own| arguments.contains(own))
            };
            for slot in program.slots.iter_mut().filter(|slot| !is_argument(slot)) {
                *slot = Slot::new(SlotKind::This, [&[RECORD.to_owned()], slot.keys()].concat());
            }
        }
        let truth = solver.test(
            &program,
            &node,
            Condition::TRUE,
            &mut RecordEnv(solver.input()),
        );
        Some(Test {
            text: text.into(),
            program,
            node,
            truth,
        })
    }

    fn term(&self, solver: &mut Solver, text: String) -> Option<Term> {
        let truth = self.compile(solver, &text, 1)?.truth;
        let holds = solver.and(truth.holds, !truth.doubt);
        Some(Term { text, holds })
    }

    /// A condition that the example meets, under which each input that meets `within` is of this kind.
    pub fn around(
        &mut self,
        solver: &mut Solver,
        example: &Example,
        kind: Condition,
        within: Condition,
    ) -> Option<Term> {
        if self.questions > MOST_QUESTIONS {
            return None;
        }
        let fields = self.fields(example);
        let mut groups = Vec::new();
        for (path, value) in &fields {
            let pins = pins(path, value.as_ref()).into_iter();
            groups.push(pins.filter_map(|text| self.term(solver, text)).collect());
        }
        groups.extend(
            self.tests
                .iter()
                .map(|test| Vec::from_iter(answered(solver, test, example))),
        );
        let mut draft = Draft {
            counterexample: solver.all([within, !kind, !self.is_refused_fraction]),
            solver,
            groups,
            questions: 0,
        };
        let term = self.widen(&mut draft, &fields);
        self.questions += draft.questions;
        // Terms that nothing meets would imply anything.
        term.filter(|term| {
            let is_met = solver.all([term.holds, kind, within]);
            !solver.is_impossible(is_met)
        })
    }

    fn widen(&self, draft: &mut Draft<'_>, fields: &[Field]) -> Option<Term> {
        if !draft.allows(usize::MAX, &[]) {
            return None;
        }
        for position in 0..draft.groups.len() {
            if draft.groups[position].is_empty() || draft.tries(position, Vec::new()) {
                continue;
            }
            if let Some((path, value)) = fields.get(position) {
                let value = value.clone().unwrap_or_default().typed();
                self.widen_field(draft, position, path, &value);
            }
        }
        let terms = draft.groups.concat();
        Some(Term {
            text: match &terms[..] {
                [] => "true".into(),
                _ => terms.iter().map(|term| &term.text).join(" and "),
            },
            holds: draft.solver.all(terms.iter().map(|term| term.holds)),
        })
    }

    fn widen_field(
        &self,
        draft: &mut Draft<'_>,
        position: usize,
        path: &str,
        value: &Value<'static>,
    ) {
        let terms = |solver: &mut Solver, texts: &[Option<String>]| -> Option<Vec<Term>> {
            let texts = texts.iter().flatten();
            texts.map(|text| self.term(solver, text.clone())).collect()
        };
        let attempt = |draft: &mut Draft<'_>, texts: &[Option<String>]| {
            terms(draft.solver, texts).is_some_and(|terms| draft.tries(position, terms))
        };
        if attempt(draft, &[type_test(path, value)]) {
            return;
        }
        let constants = self.vocabulary.constants.iter();
        let alike = constants
            .filter(|own| own.kind() == value.kind())
            .collect_vec();
        if value.kind() == Kind::Number || value.as_time().is_some() {
            let mut bounds = [Some((value, true)); 2];
            for (end, outwards) in [Ordering::Less, Ordering::Greater].into_iter().enumerate() {
                // Each is wider than the one before, so the widest that is allowed can be found by halving.
                let ladder = ladder(value, &alike, outwards);
                let mut untried = &ladder[..];
                while let Some(&bound) = untried.get(untried.len() / 2) {
                    let mut wider = bounds;
                    wider[end] = bound;
                    if attempt(draft, &[interval(path, wider)]) {
                        bounds = wider;
                        untried = &untried[untried.len() / 2 + 1..];
                    } else {
                        untried = &untried[..untried.len() / 2];
                    }
                }
            }
        } else if value.kind() == Kind::Text
            && let labels = self.vocabulary.labels_of(path)
            && labels.len() <= MOST_TERMS
        {
            let list = |labels: &[&Value<'_>]| labels.iter().map(|own| spell_value(own)).join(", ");
            let among = |labels: &[&Value<'_>], [one, many]: [&str; 2]| match labels {
                [] => None,
                [_] => Some(format!("{path} {one} {}", list(labels))),
                _ => Some(format!("{path} {many} [{}]", list(labels))),
            };
            let others = labels.iter().filter(|own| *own != value).collect_vec();
            let is_open =
                !labels.contains(value) && attempt(draft, &[among(&others, ["!=", "not in"])]);
            let mut labels = if is_open { others.clone() } else { vec![value] };
            for label in others {
                let (changed, verbs) = if is_open {
                    (
                        labels.iter().copied().filter(|own| *own != label).collect(),
                        ["!=", "not in"],
                    )
                } else {
                    ([&labels[..], &[label]].concat(), ["==", "in"])
                };
                if attempt(draft, &[among(&changed, verbs)]) {
                    labels = changed;
                }
            }
        }
    }

    /// Each path that is read, as a condition spells it, and its value in the example.
    fn fields(&self, example: &Example) -> Vec<Field> {
        let field = |keys: &Vec<String>| {
            let shown = match (&self.versions.subject, &keys[..]) {
                (Subject::Function(..), [first, rest @ ..]) if first == RECORD => rest,
                _ => keys,
            };
            (spell_path(shown), example.input.clone().at(keys))
        };
        let fields = self.vocabulary.paths.iter().map(field);
        fields
            .filter(|(path, _)| !path.is_empty())
            .take(MOST_TERMS)
            .collect()
    }
}

type Field = (String, Option<Value<'static>>);

/// A constant and whether it is included, or none for no bound.
type End<'c> = Option<(&'c Value<'static>, bool)>;

/// The bounds that lie on one side of a value, from the nearest.
fn ladder<'c>(
    value: &Value<'static>,
    constants: &[&'c Value<'static>],
    outwards: Ordering,
) -> Vec<End<'c>> {
    let constants = constants.iter().copied();
    let mut beyond = constants
        .filter(|own| own.kind() == Kind::Number || own.as_time().is_some())
        .filter(|own| own.order(value) == Some(outwards))
        .collect_vec();
    beyond.sort_by_cached_key(|own| (own.as_number(), own.as_time()));
    if outwards == Ordering::Less {
        beyond.reverse();
    }
    let ends = beyond
        .into_iter()
        .flat_map(|own| [Some((own, false)), Some((own, true))]);
    ends.chain([None]).collect()
}

fn interval(path: &str, bounds: [End<'_>; 2]) -> Option<String> {
    let or_equal = |is_included: bool| if is_included { "=" } else { "" };
    Some(
        match bounds.map(|end| end.map(|(value, is_included)| (spell_value(value), is_included))) {
            [None, None] => return None,
            [Some((low, has_low)), None] => format!("{path} >{} {low}", or_equal(has_low)),
            [None, Some((high, has_high))] => format!("{path} <{} {high}", or_equal(has_high)),
            [Some((low, has_low)), Some((high, has_high))] => {
                let open = if has_low { '[' } else { '(' };
                let close = if has_high { ']' } else { ')' };
                format!("{path} in {open}{low}..{high}{close}")
            }
        },
    )
}

fn type_test(path: &str, value: &Value<'_>) -> Option<String> {
    let name = match value.kind() {
        Kind::Null => return Some(format!("{path} is undefined")),
        Kind::Bool => "Boolean",
        Kind::Number => "Number",
        Kind::Text => "String",
        Kind::List => "Array",
        Kind::Object => "Json",
        Kind::Time => "Date",
        Kind::Duration | Kind::NotFinite => return Some(format!("{path} is defined")),
    };
    Some(format!("{path} is {name}"))
}

/// The terms that tie a path to its value.
fn pins(path: &str, value: Option<&Value<'static>>) -> Vec<String> {
    match value {
        None => vec![format!("not has({path})")],
        Some(value) if value.is_null() => vec![format!("has({path})"), format!("{path} == null")],
        Some(value @ (Value::List(_) | Value::Object(_))) => Vec::from_iter(type_test(path, value)),
        Some(value) => vec![format!("{path} == {}", spell_value(&value.clone().typed()))],
    }
}

/// The test or its negation, whichever is surely true of the example.
fn answered(solver: &mut Solver, test: &Test, example: &Example) -> Option<Term> {
    let answer = example.answer(&test.program, &test.node).ok()?;
    if answer.doubt.is_some() {
        return None;
    }
    let text = &test.text;
    let is_loop = matches!(test.node.code, Code::Each(_));
    Some(Term {
        text: match (answer.holds, is_loop) {
            (true, false) => text.into(),
            (true, true) => format!("({text})"),
            (false, _) => opposite(&test.node).unwrap_or_else(|| format!("not ({text})")),
        },
        holds: solver.and(test.truth.holds.is(answer.holds), !test.truth.doubt),
    })
}

/// A comparison with its sign turned round. That is its negation wherever it is sure.
fn opposite(test: &Node) -> Option<String> {
    const SIGNS: [[&str; 2]; 3] = [["<", ">="], [">", "<="], ["==", "!="]];
    let (Code::Test(_), [left, right]) = (&test.code, &test.operands[..]) else {
        return None;
    };
    let [left, right] = [left, right].map(|side| side.span.text());
    let sign = test
        .span
        .text()
        .strip_prefix(left)?
        .strip_suffix(right)?
        .trim();
    let pair = SIGNS.iter().find(|pair| pair.contains(&sign))?;
    Some(format!(
        "{left} {} {right}",
        pair[usize::from(pair[0] == sign)]
    ))
}

/// Whether a path's own bounds and labels can say all that this test does.
fn is_against_constants(test: &Node) -> bool {
    let is_comparison = match &test.code {
        Code::Test(check) => {
            matches!(check.test.verb, Verb::Compare(_) | Verb::In) && !check.test.folds_case
        }
        code => matches!(code, Code::InRange { .. }),
    };
    let is_short =
        |own: &Value<'_>| !matches!(own, Value::List(list) if list.len() > MOST_TERMS / 2);
    let others = test
        .operands
        .iter()
        .filter(|own| !own.constant().is_some_and(is_short));
    is_comparison && others.exactly_one().is_ok_and(|own| own.slot().is_some())
}
