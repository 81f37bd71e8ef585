//! Symbolic values: what an expression gives, case by case.

use indexmap::IndexMap;
use itertools::Itertools;

use super::operation::GapClass;
use super::shape::{SHAPES, Shape, Shapes};
use super::unknown::UnknownId;
use super::{Condition, Solver};
use crate::syntax::Test;
use crate::value::Value;

/// Past this many pairs of cases, an operation is left undecided.
pub(super) const MOST_PAIRS: usize = 20_000;

/// A value in one case. The numbers are positions in the solver's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Term {
    Gap(GapClass),
    Constant(usize),
    Unknown(UnknownId),
    /// A list that a rule builds. A member is left out where it is a gap.
    List(usize),
    /// An object that a rule builds. A field is left out where it is a gap.
    Object(usize),
}

impl Term {
    pub const ABSENT: Term = Term::Gap(GapClass::Absent);
}

/// A value or a gap that depends on the input. It belongs to the solver that made it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbolic {
    /// Just one of the conditions holds.
    pub(super) cases: Vec<(Condition, Term)>,
    /// The value rests on a test that met a gap.
    pub doubt: Condition,
}

/// The answer of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Truth {
    /// The answer as `filter` and `$when` take it, doubtful or not.
    pub holds: Condition,
    pub doubt: Condition,
}

impl Truth {
    /// The answer of a test that meets a gap.
    pub const DOUBTFUL: Truth = Truth {
        holds: Condition::FALSE,
        doubt: Condition::TRUE,
    };

    pub fn sure(holds: impl Into<Condition>) -> Self {
        Truth {
            holds: holds.into(),
            doubt: Condition::FALSE,
        }
    }

    pub fn negated_if(self, is_negated: bool) -> Self {
        Truth {
            holds: self.holds.is(!is_negated),
            ..self
        }
    }
}

impl From<Term> for Symbolic {
    fn from(term: Term) -> Self {
        Symbolic {
            cases: vec![(Condition::TRUE, term)],
            doubt: Condition::FALSE,
        }
    }
}

impl Symbolic {
    /// An absent path, which may be assigned and passed.
    pub fn absent() -> Self {
        Term::ABSENT.into()
    }

    /// A gap that `??` covers, such as a message that no rule answered.
    pub fn missing() -> Self {
        Term::Gap(GapClass::Missing).into()
    }

    /// A gap that `??` does not cover, such as a wrong type.
    pub fn error() -> Self {
        Term::Gap(GapClass::Wrong).into()
    }

    /// The same value with this doubt in place of its own.
    pub fn with_doubt(self, doubt: Condition) -> Self {
        Symbolic { doubt, ..self }
    }

    /// A measure of what an operation on it costs.
    pub fn case_count(&self) -> usize {
        self.cases.len()
    }

    pub(super) fn sure(&self) -> Self {
        self.clone().with_doubt(Condition::FALSE)
    }

    pub(super) fn only(&self) -> Option<Term> {
        match self.cases[..] {
            [(_, term)] => Some(term),
            _ => None,
        }
    }
}

impl Solver {
    pub fn constant(&mut self, value: &Value<'_>) -> Symbolic {
        self.constant_term(value).into()
    }

    pub(super) fn constant_term(&mut self, value: &Value<'_>) -> Term {
        let mut spelling = String::new();
        spell(value, &mut spelling);
        let entry = self.constants.entry(spelling);
        let position = entry.index();
        entry.or_insert_with(|| value.clone().into_owned());
        Term::Constant(position)
    }

    pub(super) fn constant_of(&self, term: Term) -> Option<&Value<'static>> {
        match term {
            Term::Constant(position) => Some(&self.constants[position]),
            _ => None,
        }
    }

    /// The value, if it is the same for every input.
    pub fn known(&self, value: &Symbolic) -> Option<&Value<'static>> {
        self.constant_of(value.only()?)
    }

    /// The constants that the value may be, each with its condition. It may be other things too.
    pub fn known_cases(&self, value: &Symbolic) -> Vec<(Condition, Value<'static>)> {
        let known = |&(guard, term)| Some((guard, self.constant_of(term)?.clone()));
        value.cases.iter().filter_map(known).collect()
    }

    /// `true` or `false`.
    pub fn boolean(&mut self, truth: Truth) -> Symbolic {
        let cases = [true, false].map(|own| (truth.holds.is(own), self.constant(&own.into())));
        self.select(cases).with_doubt(truth.doubt)
    }

    /// `if test then yes else no`
    pub fn merge(&mut self, test: Condition, yes: &Symbolic, no: &Symbolic) -> Symbolic {
        if yes == no {
            return yes.clone();
        }
        self.select([(test, yes.clone()), (!test, no.clone())])
    }

    /// Each value under its condition. Wherever the result is used, just one of the conditions must hold.
    pub fn select(&mut self, choices: impl IntoIterator<Item = (Condition, Symbolic)>) -> Symbolic {
        let mut guards: IndexMap<Term, Vec<Condition>, foldhash::fast::RandomState> =
            IndexMap::default();
        let mut doubts = Vec::new();
        for (outer, value) in choices {
            doubts.push(self.and(outer, value.doubt));
            for (inner, term) in value.cases {
                let guard = self.and(outer, inner);
                if guard != Condition::FALSE {
                    guards.entry(term).or_default().push(guard);
                }
            }
        }
        let doubt = self.any(doubts);
        if guards.len() <= 1 {
            let only = guards.into_keys().next().unwrap_or(Term::ABSENT);
            return Symbolic::from(only).with_doubt(doubt);
        }
        let cases = guards.into_iter();
        Symbolic {
            cases: cases.map(|(term, own)| (self.any(own), term)).collect(),
            doubt,
        }
    }

    /// Each answer under its condition, of which at most one holds.
    pub(super) fn select_truth(&mut self, choices: Vec<(Condition, Truth)>) -> Truth {
        let mut part = |part: fn(&Truth) -> Condition| {
            let parts = choices.iter();
            let parts = parts.map(|(guard, truth)| self.and(*guard, part(truth)));
            let parts = parts.collect_vec();
            self.any(parts)
        };
        Truth {
            holds: part(|truth| truth.holds),
            doubt: part(|truth| truth.doubt),
        }
    }

    /// The value with more doubt.
    pub fn doubted(&mut self, value: Symbolic, doubt: Condition) -> Symbolic {
        let doubt = self.or(value.doubt, doubt);
        value.with_doubt(doubt)
    }

    /// Applies an operation in each case. The value's doubt passes on.
    pub(super) fn map_cases(
        &mut self,
        value: &Symbolic,
        mut apply: impl FnMut(&mut Self, Term) -> Symbolic,
    ) -> Symbolic {
        let cases = value.cases.iter();
        let cases = cases.map(|&(guard, term)| (guard, apply(self, term)));
        let cases = cases.collect_vec();
        let result = self.select(cases);
        self.doubted(result, value.doubt)
    }

    /// Applies a test in each case. The value's doubt passes on.
    pub(super) fn test_cases(
        &mut self,
        value: &Symbolic,
        mut test: impl FnMut(&mut Self, Term) -> Truth,
    ) -> Truth {
        let cases = value.cases.iter();
        let cases = cases.map(|&(guard, term)| (guard, test(self, term)));
        let cases = cases.collect();
        let truth = self.select_truth(cases);
        Truth {
            doubt: self.or(truth.doubt, value.doubt),
            ..truth
        }
    }

    pub(super) fn test_pairs(
        &mut self,
        a: &Symbolic,
        b: &Symbolic,
        mut test: impl FnMut(&mut Self, Term, Term) -> Truth,
    ) -> Truth {
        if a.cases.len() * b.cases.len() > MOST_PAIRS {
            return Truth {
                holds: self.undecided_condition(),
                doubt: self.undecided_condition(),
            };
        }
        self.test_cases(a, |solver, a| {
            solver.test_cases(b, |solver, b| test(solver, a, b))
        })
    }

    /// The same, for a test that a table may have in a thousand rows. `constants` says which sides the rule spells out.
    pub(super) fn remembered_test(
        &mut self,
        test: Test,
        constants: [bool; 2],
        [a, b]: [&Symbolic; 2],
        apply: impl FnMut(&mut Self, Term, Term) -> Truth,
    ) -> Truth {
        let key = (test, constants, [a.clone(), b.clone()]);
        if let Some(known) = self.memo.tests.get(&key) {
            return *known;
        }
        let truth = self.test_pairs(a, b, apply);
        self.memo.tests.insert(key, truth);
        truth
    }

    pub(super) fn in_cases(
        &mut self,
        value: &Symbolic,
        mut test: impl FnMut(&mut Self, Term) -> Condition,
    ) -> Condition {
        let truth = self.test_cases(&value.sure(), |solver, term| {
            Truth::sure(test(solver, term))
        });
        truth.holds
    }

    /// Whether it is no value, for whatever reason.
    pub fn is_gap(&mut self, value: &Symbolic) -> Condition {
        self.in_cases(value, |_, term| matches!(term, Term::Gap(_)).into())
    }

    /// Whether it is an absent path and nothing more, as `Gap::is_merely_absent` says.
    pub fn is_absent(&mut self, value: &Symbolic) -> Condition {
        self.in_cases(value, |_, term| (term == Term::ABSENT).into())
    }

    /// Whether it is a gap other than an absent path.
    pub fn is_error(&mut self, value: &Symbolic) -> Condition {
        self.in_cases(value, |_, term| {
            (matches!(term, Term::Gap(_)) && term != Term::ABSENT).into()
        })
    }

    /// Whether it is null or an empty cell.
    pub fn is_null(&mut self, value: &Symbolic) -> Condition {
        self.in_cases(value, |solver, term| solver.is(term, SHAPES.null))
    }

    /// The shapes that a term may have. A gap has none.
    pub(super) fn shapes(&self, term: Term) -> Shapes {
        match term {
            Term::Gap(_) => Shapes::NONE,
            Term::Constant(position) => Shape::of(&self.constants[position]).into(),
            Term::Unknown(id) => self.unknowns[id.0].shapes,
            Term::List(_) => SHAPES.list,
            Term::Object(_) => SHAPES.object,
        }
    }

    pub(super) fn is(&mut self, term: Term, shapes: Shapes) -> Condition {
        match term {
            Term::Unknown(id) => self.unknown_is(id, shapes),
            _ => self.shapes(term).meets(shapes).into(),
        }
    }

    /// The classes that a term's shape may fall in, each with its condition.
    pub(super) fn classify<C: PartialEq>(
        &mut self,
        term: Term,
        class: impl FnMut(Shape) -> C,
    ) -> Vec<(Condition, C)> {
        let groups = grouped(self.shapes(term), class).into_iter();
        groups
            .map(|(class, shapes)| (self.is(term, shapes), class))
            .collect()
    }

    /// The classes that the shapes of two terms may fall in, each with its condition.
    pub(super) fn classify_pair<C: PartialEq>(
        &mut self,
        [a, b]: [Term; 2],
        mut class: impl FnMut(Shape, Shape) -> C,
    ) -> Vec<(Condition, C)> {
        if a == b {
            return self.classify(a, |shape| class(shape, shape));
        }
        let shapes = self.shapes(b);
        let rows = self.classify(a, |own| grouped(shapes, |other| class(own, other)));
        let mut classes: Vec<(Vec<Condition>, C)> = Vec::new();
        for (is_row, row) in rows {
            for (class, shapes) in row {
                let is_column = self.is(b, shapes);
                let guard = self.and(is_row, is_column);
                match classes.iter_mut().find(|(_, known)| *known == class) {
                    Some((guards, _)) => guards.push(guard),
                    None => classes.push((vec![guard], class)),
                }
            }
        }
        let classes = classes.into_iter();
        classes.map(|(own, class)| (self.any(own), class)).collect()
    }
}

fn grouped<C: PartialEq>(shapes: Shapes, mut class: impl FnMut(Shape) -> C) -> Vec<(C, Shapes)> {
    let mut groups: Vec<(C, Shapes)> = Vec::new();
    for shape in shapes.iter() {
        let class = class(shape);
        match groups.iter_mut().find(|(known, _)| *known == class) {
            Some((_, shapes)) => *shapes = *shapes | shape.into(),
            None => groups.push((class, shape.into())),
        }
    }
    groups
}

/// Values that are equal may still behave differently, as a date and its midnight do.
fn spell(value: &Value<'_>, spelling: &mut String) {
    use std::fmt::Write;
    let _ = match value {
        Value::List(list) => {
            for item in list.iter() {
                spell(&item, spelling);
            }
            write!(spelling, "[{} {}]", list.len(), list.bounds().is_some())
        }
        Value::Object(object) => {
            for (key, field) in object.iter() {
                spell(&Value::Text(key), spelling);
                spell(&field, spelling);
            }
            write!(spelling, "{{{}}}", object.len())
        }
        Value::Number(number) => write!(spelling, "{number},"),
        Value::Text(text) => write!(spelling, "{:?}", &**text),
        Value::Untyped(text) => write!(spelling, "cell {:?}", &**text),
        other => write!(spelling, "{other:?},"),
    };
}
