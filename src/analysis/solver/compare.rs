//! Equality and order. The evaluator says which shapes compare at all, and the readings say how they come out.

use std::sync::LazyLock;

use foldhash::HashMap;
use itertools::Itertools;

use super::linear::{Linear, Measure};
use super::shape::{PairTable, SHAPES, Shape, Shapes, looks_like_number};
use super::symbolic::{MOST_PAIRS, Term};
use super::{Condition, Solver, Symbolic, Truth};
use crate::syntax::Comparison;
use crate::value::{Kind, Value};

/// How values of two shapes compare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Method {
    Never,
    Always(bool),
    By(Measure),
    Text,
    Members,
    Undecided,
}

/// The language's `==`, or the stricter sameness of two results.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Equality {
    Equal,
    Same,
}

pub(super) static EQUAL: LazyLock<PairTable<Method>> = LazyLock::new(|| {
    PairTable::new(|a, b| method_of_equality(a, b, a.sample().equals(b.sample())))
});

static SAME: LazyLock<PairTable<Method>> = LazyLock::new(|| {
    PairTable::new(|a, b| {
        let is_in = |shapes: Shapes| shapes.has(a) && shapes.has(b);
        let text = SHAPES.has_text - SHAPES.cell;
        match a.sample() {
            _ if is_in(text) && Shapes::from_iter([a, b]).meets(SHAPES.ordered) => {
                Method::Undecided
            }
            _ if is_in(text) || is_in(SHAPES.cell) => Method::Text,
            _ if is_in(SHAPES.number) => Method::By(Measure::Number),
            _ if a != b => Method::Always(false),
            Value::Numeral(_) => Method::Undecided,
            _ => method_of_equality(a, b, Some(true)),
        }
    })
});

pub(super) static ORDER: LazyLock<PairTable<Method>> = LazyLock::new(|| {
    PairTable::new(|a, b| {
        let are_in = |shapes: Shapes| shapes.has(a) && shapes.has(b);
        let either = Shapes::from_iter([a, b]);
        if either.meets(SHAPES.null) {
            Method::Never
        } else if either.meets(SHAPES.ordered) {
            Method::Undecided
        } else if are_in(SHAPES.has_number) {
            Method::By(Measure::Number)
        } else if are_in(SHAPES.has_instant) {
            Method::By(Measure::Instant)
        } else if are_in(SHAPES.has_duration) {
            Method::By(Measure::Duration)
        } else if are_in(SHAPES.has_text)
            && looks_like_number(a.sample()) == looks_like_number(b.sample())
        {
            Method::Text
        } else {
            Method::Never
        }
    })
});

/// `answer` is what the evaluator says of the two samples.
fn method_of_equality(a: Shape, b: Shape, answer: Option<bool>) -> Method {
    let are_in = |shapes: Shapes| shapes.has(a) && shapes.has(b);
    let either = Shapes::from_iter([a, b]);
    let kinds = [a.sample().kind(), b.sample().kind()];
    match answer {
        _ if either.meets(SHAPES.ordered) && !either.meets(SHAPES.null) => Method::Undecided,
        None => Method::Never,
        Some(answer) if either.meets(SHAPES.null | SHAPES.boolean) => Method::Always(answer),
        Some(answer) if are_in(SHAPES.cell) => match kinds {
            [Kind::Number, Kind::Number] => Method::By(Measure::Number),
            [Kind::Text, Kind::Text] => Method::Text,
            _ => Method::Always(answer),
        },
        Some(_) if are_in(SHAPES.has_text) => Method::Text,
        Some(_) if either.meets(SHAPES.time) => Method::By(Measure::Instant),
        Some(_) if either.meets(SHAPES.duration) => Method::By(Measure::Duration),
        Some(_) if are_in(SHAPES.has_number) => Method::By(Measure::Number),
        Some(_) if are_in(SHAPES.list | SHAPES.object) => Method::Members,
        Some(_) => Method::Undecided,
    }
}

impl Solver {
    /// `Value::equals`. It is doubtful where the two do not compare, or either is a gap.
    pub fn equals(&mut self, a: &Symbolic, b: &Symbolic) -> Truth {
        self.test_pairs(a, b, Self::equal_terms)
    }

    /// Whether two results are the same, as `==` on `Value` says, so that `"7"` is not `7`. Two absent paths are the
    /// same, and so are any two other gaps. Doubt is not compared.
    pub fn same(&mut self, a: &Symbolic, b: &Symbolic) -> Condition {
        if a.cases == b.cases {
            return Condition::TRUE;
        }
        // Two tables may have thousands of results each, so constants are paired by their value.
        #[expect(
            clippy::mutable_key_type,
            reason = "a list's hash does not depend on its cached index"
        )]
        let mut guards: HashMap<Value<'static>, Vec<Condition>> = HashMap::default();
        for (guard, value) in self.known_cases(b) {
            guards.entry(value).or_default().push(guard);
        }
        let mut ways = Vec::new();
        for (guard, value) in self.known_cases(a) {
            let is_other = self.any(guards.get(&value).into_iter().flatten().copied());
            ways.push(self.and(guard, is_other));
        }
        let [(known_a, other_a), (_, other_b)] = [a, b].map(|value| {
            let cases = value.cases.iter().copied();
            cases.partition::<Vec<_>, _>(|(_, term)| matches!(term, Term::Constant(_)))
        });
        if other_a.len() * b.cases.len() + known_a.len() * other_b.len() > MOST_PAIRS {
            return self.undecided_condition();
        }
        let pairs = itertools::iproduct!(&other_a, &b.cases);
        for (&(guard, a), &(other, b)) in pairs.chain(itertools::iproduct!(&known_a, &other_b)) {
            let is_same = match (a, b) {
                _ if guard == !other => Condition::FALSE,
                _ if a == b => Condition::TRUE,
                (Term::Gap(_), Term::Gap(_)) => (a != Term::ABSENT && b != Term::ABSENT).into(),
                _ => self.equality(a, b, Equality::Same).holds,
            };
            ways.push(self.all([guard, other, is_same]));
        }
        self.any(ways)
    }

    pub(super) fn equal_terms(&mut self, a: Term, b: Term) -> Truth {
        if let (Some(a), Some(b)) = (self.constant_of(a), self.constant_of(b)) {
            return a.equals(b).map_or(Truth::DOUBTFUL, Truth::sure);
        }
        self.expect_like(a, b);
        self.expect_like(b, a);
        self.equality(a, b, Equality::Equal)
    }

    fn equality(&mut self, a: Term, b: Term, equality: Equality) -> Truth {
        if matches!(a, Term::Gap(_)) || matches!(b, Term::Gap(_)) {
            return Truth::DOUBTFUL;
        }
        let [a, b] = [a.max(b), a.min(b)];
        let table = match equality {
            Equality::Equal => &EQUAL,
            Equality::Same => &SAME,
        };
        let mut choices = Vec::new();
        for (guard, method) in self.classify_pair([a, b], |a, b| table.get(a, b)) {
            let holds = match method {
                Method::Never => {
                    choices.push((guard, Truth::DOUBTFUL));
                    continue;
                }
                Method::Always(holds) => Some(holds.into()),
                Method::By(measure) => self.compare_readings(a, b, measure, Comparison::Equal),
                Method::Text => Some(self.same_text(a, b)),
                Method::Members => Some(self.equal_members(a, b, equality)),
                Method::Undecided => None,
            };
            let undecided = || self.undecided_truth(&format!("{equality:?}"), &[a, b]);
            choices.push((guard, holds.map_or_else(undecided, Truth::sure)));
        }
        self.select_truth(choices)
    }

    /// It has a meaning only where both are lists, or both are objects.
    fn equal_members(&mut self, a: Term, b: Term, equality: Equality) -> Condition {
        const MOST_MEMBERS: usize = 64;
        let mut pairs = Vec::new();
        let (known, other) = if matches!(a, Term::Unknown(_)) {
            (b, a)
        } else {
            (a, b)
        };
        if let Some(items) = self
            .dense_items(known)
            .filter(|own| own.len() <= MOST_MEMBERS)
        {
            for (index, item) in items.into_iter().enumerate() {
                pairs.push((item, self.element(other, index as i64)));
            }
        } else if let Some(fields) = self.fields(known).filter(|own| own.len() <= MOST_MEMBERS) {
            for (key, field) in fields {
                pairs.push((field, self.field_of(other, &key)));
            }
        } else {
            return self.fact(&format!("{equality:?} members"), &[a, b], &[]);
        }
        let mut parts = Vec::new();
        for (own, other) in pairs {
            let is_equal = match equality {
                Equality::Equal => self.equals(&own, &other).holds,
                Equality::Same => self.same(&own, &other),
            };
            let are_gaps = [self.is_gap(&own), self.is_gap(&other)];
            let is_left_out = self.all(are_gaps);
            parts.push(self.or(is_equal, is_left_out));
        }
        // Every key of two built objects has then been compared.
        match self.fields(other) {
            Some(fields) => {
                let own = self.fields(known).unwrap_or_default();
                let extra = fields
                    .iter()
                    .filter(|(key, _)| own.iter().all(|own| own.0 != *key));
                parts.extend(extra.map(|(_, field)| self.is_gap(field)).collect_vec());
            }
            None => parts.extend(self.compare_readings(a, b, Measure::Size, Comparison::Equal)),
        }
        self.all(parts)
    }

    /// `Value::order`, for any comparison but equality.
    pub(super) fn order(&mut self, a: Term, b: Term, comparison: Comparison) -> Truth {
        if matches!(a, Term::Gap(_)) || matches!(b, Term::Gap(_)) {
            return Truth::DOUBTFUL;
        }
        if let (Some(a), Some(b)) = (self.constant_of(a), self.constant_of(b)) {
            let holds = a.order(b).map(|order| comparison.accepts(order));
            return holds.map_or(Truth::DOUBTFUL, Truth::sure);
        }
        if a < b {
            return self.order(b, a, comparison.mirrored());
        }
        self.expect_like(a, b);
        self.expect_like(b, a);
        let mut choices = Vec::new();
        for (guard, method) in self.classify_pair([a, b], |a, b| ORDER.get(a, b)) {
            let truth = match method {
                Method::Never => Some(Truth::DOUBTFUL),
                Method::By(measure) => {
                    (self.compare_readings(a, b, measure, comparison)).map(Truth::sure)
                }
                Method::Text => self.order_of_text(a, b, comparison),
                _ => None,
            };
            choices.push((
                guard,
                truth.unwrap_or_else(|| self.undecided_order(a, b, comparison)),
            ));
        }
        self.select_truth(choices)
    }

    fn undecided_order(&mut self, a: Term, b: Term, comparison: Comparison) -> Truth {
        let Truth { holds, doubt } = self.undecided_truth("less", &[a, b]);
        let is_level = self.fact("level", &[a, b], &[]);
        let at_most = self.or(holds, is_level);
        let holds = match comparison {
            Comparison::Less => holds,
            Comparison::AtMost => at_most,
            Comparison::Greater => !at_most,
            Comparison::AtLeast => !holds,
            Comparison::Equal => self.and(at_most, !holds),
        };
        Truth {
            holds: self.and(holds, !doubt),
            doubt,
        }
    }

    /// Whether two texts have a plain order is not decided. Where they do, it is that of their code points.
    fn order_of_text(&mut self, a: Term, b: Term, comparison: Comparison) -> Option<Truth> {
        let holds = self.compare_readings(a, b, Measure::Rank, comparison)?;
        let is_level = self.compare_readings(a, b, Measure::Rank, Comparison::Equal)?;
        let is_same = self.same_text(a, b);
        let agrees = !self.xor(is_same, is_level);
        let have_text = [a, b].map(|term| self.is(term, SHAPES.has_text - SHAPES.ordered));
        // What is no time has an order beside all the dates that are written alike, or beside none.
        let is_ordered = match self.constant_of(b).and_then(layout_of_date) {
            Some(layout) => self.fact(&format!("ordered beside {layout}"), &[a], &[]),
            None => self.fact("ordered", &[a, b], &[]),
        };
        self.hope(is_ordered);
        let have_text = self.all(have_text);
        self.require(is_ordered, have_text, agrees);
        Some(Truth {
            holds: self.and(is_ordered, holds),
            doubt: !is_ordered,
        })
    }

    pub(super) fn compare_readings(
        &mut self,
        a: Term,
        b: Term,
        measure: Measure,
        comparison: Comparison,
    ) -> Option<Condition> {
        let a = self.reading(a, measure)?;
        let b = self.reading(b, measure)?;
        Some(self.compare_sums(&a, &b, comparison))
    }

    pub(super) fn compare_sums(
        &mut self,
        a: &Linear,
        b: &Linear,
        comparison: Comparison,
    ) -> Condition {
        match comparison {
            Comparison::Equal => self.equal(a, b),
            Comparison::Less => self.less(a, b),
            Comparison::AtMost => self.at_most(a, b),
            Comparison::Greater => self.less(b, a),
            Comparison::AtLeast => self.at_most(b, a),
        }
    }
}

/// An ISO date's text with each digit as 0.
fn layout_of_date(value: &Value<'_>) -> Option<String> {
    let layout = value.as_str()?.replace(|c: char| c.is_ascii_digit(), "0");
    if layout.starts_with("0000-00-00") && value.as_time().is_some() {
        Some(layout)
    } else {
        None
    }
}
