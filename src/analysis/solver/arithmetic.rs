//! Arithmetic on numbers, times and durations. It is linear where one side of a product is a constant.

use std::cell::RefCell;

use foldhash::HashMap;
use itertools::Itertools;

use super::linear::{Linear, Measure, Rational, decimal, rational};
use super::operation::{GapClass, Operation};
use super::shape::{SHAPES, Shape, Shapes};
use super::symbolic::{MOST_PAIRS, Term};
use super::{Condition, Solver, Symbolic};
use crate::syntax::Arithmetic::{self, Add, Divide, DivideWhole, Multiply, Remainder, Subtract};
use crate::value::duration::SECOND;
use crate::value::time::SECONDS;
use crate::value::{Kind, Value};

/// What a sign does with values of two shapes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Calculation {
    Gap(GapClass),
    /// The measures of the left side, the right side and the result.
    Linear([Measure; 3]),
    /// A value of these shapes, or a gap.
    Undecided(Shapes),
}

type Calculations = Vec<Option<Calculation>>;

thread_local! {
    /// The evaluator's answers for each pair of shapes, by the name of the operation.
    static CALCULATIONS: RefCell<HashMap<String, Calculations>> = RefCell::default();
}

pub(super) fn calculation(
    operation: &Operation<'_>,
    sign: Arithmetic,
    a: Shape,
    b: Shape,
) -> Calculation {
    use Measure::{Duration, Instant, Number};
    let either = Shapes::from_iter([a, b]);
    let [left, right] = [a.sample(), b.sample()];
    let kinds = [left.kind(), right.kind()];
    if either.meets(SHAPES.ordered) {
        return Calculation::Undecided(SHAPES.all);
    }
    // Whether keys can be dropped depends on what they are.
    if sign == Subtract && matches!(kinds, [Kind::Object, Kind::List | Kind::Text]) {
        return Calculation::Undecided(SHAPES.object);
    }
    let measure = |shape: Shape, otherwise| match SHAPES.has_duration.has(shape) {
        true => Duration,
        false => otherwise,
    };
    match operation.ask(&[Ok(left.clone()), Ok(right.clone())]).0 {
        Ok(Value::Number(_)) => {
            Calculation::Linear([measure(a, Number), measure(b, Number), Number])
        }
        Ok(Value::Time(_)) => {
            Calculation::Linear([measure(a, Instant), measure(b, Instant), Instant])
        }
        Ok(Value::Duration(_)) => {
            let other = if sign == Subtract { Instant } else { Number };
            Calculation::Linear([measure(a, other), measure(b, other), Duration])
        }
        Ok(Value::List(_)) => Calculation::Undecided(SHAPES.list),
        Ok(Value::Object(_)) => Calculation::Undecided(SHAPES.object),
        Ok(_) => Calculation::Undecided(SHAPES.text),
        Err(gap) if sign != Add || !kinds.contains(&Kind::Text) => Calculation::Gap(gap),
        // Text that spells a number is never joined to one.
        Err(gap) if kinds.contains(&Kind::Number) && (either - SHAPES.has_number).is_empty() => {
            Calculation::Gap(gap)
        }
        Err(_) if either.meets(SHAPES.list | SHAPES.object | (SHAPES.null - SHAPES.cell)) => {
            Calculation::Undecided(Shapes::NONE)
        }
        // Whether other text is joined depends on what it says.
        Err(_) => Calculation::Undecided(SHAPES.text),
    }
}

impl Solver {
    /// One sign between two values, neither of which is a gap where the result is used.
    pub(super) fn calculate(
        &mut self,
        operation: &Operation<'_>,
        sign: Arithmetic,
        left: &Symbolic,
        right: &Symbolic,
    ) -> Symbolic {
        let name = operation.name();
        let operands = [left.sure(), right.sure()];
        if left.cases.len() * right.cases.len() > MOST_PAIRS {
            return self.undecided_result(&name, &operands, SHAPES.all, &GapClass::OF_CALCULATION);
        }
        let mut choices = Vec::new();
        for (&(is_a, a), &(is_b, b)) in itertools::iproduct!(&left.cases, &right.cases) {
            let is_pair = self.and(is_a, is_b);
            if matches!(a, Term::Gap(_)) || matches!(b, Term::Gap(_)) || is_pair == Condition::FALSE
            {
                continue;
            }
            if let Some(result) = self.ask(operation, &[a, b]) {
                choices.push((is_pair, result));
                continue;
            }
            self.expect_operand(sign, a, b);
            self.expect_operand(sign, b, a);
            let classes = CALCULATIONS.with_borrow_mut(|known| {
                let known = known.entry(name.clone()).or_default();
                known.resize(Shape::count().pow(2), None);
                self.classify_pair([a, b], |a, b| {
                    *known[a.0 * Shape::count() + b.0]
                        .get_or_insert_with(|| calculation(operation, sign, a, b))
                })
            });
            for (guard, class) in classes {
                let gaps = &GapClass::OF_CALCULATION;
                let result = match class {
                    Calculation::Gap(gap) => Term::Gap(gap).into(),
                    Calculation::Linear(measures) => self.on_readings(sign, a, b, measures),
                    Calculation::Undecided(own) => {
                        self.undecided_result(&name, &operands, own, gaps)
                    }
                };
                choices.push((self.and(is_pair, guard), result));
            }
        }
        let result = self.select(choices);
        self.condensed(result)
    }

    /// Notes what the rule seems to expect of one side, from the other.
    fn expect_operand(&mut self, sign: Arithmetic, own: Term, other: Term) {
        let times = SHAPES.text & (SHAPES.has_instant - SHAPES.epoch);
        let shapes = self.shapes(other);
        let is_only = |wanted: Shapes| (shapes - wanted).is_empty();
        // An earlier sign may give a time or text for unusual data, which says nothing of what is expected.
        let is_written = matches!(other, Term::Constant(_)) || other == self.clock;
        let expected = match sign {
            _ if shapes.meets(SHAPES.number) => SHAPES.number,
            _ if !is_written => Shapes::NONE,
            Add | Subtract if is_only(SHAPES.duration) => times,
            Subtract if is_only(SHAPES.time | times) => times,
            Add if is_only(SHAPES.time | times) => SHAPES.text & SHAPES.has_duration,
            Add if is_only(SHAPES.text) => SHAPES.text,
            _ => SHAPES.number,
        };
        self.expect(own, expected);
    }

    fn on_readings(
        &mut self,
        sign: Arithmetic,
        a: Term,
        b: Term,
        measures: [Measure; 3],
    ) -> Symbolic {
        let measure = measures[2];
        let undecided = |solver: &mut Self, gaps: &[GapClass]| {
            let shapes = match measure {
                Measure::Instant => SHAPES.time,
                Measure::Duration => SHAPES.duration,
                _ => SHAPES.number,
            };
            let mut terms = [a, b];
            if sign == Multiply {
                terms.sort();
            }
            solver.undecided_result(
                &format!("{sign:?}"),
                &terms.map(Symbolic::from),
                shapes,
                gaps,
            )
        };
        let readings = [(a, measures[0]), (b, measures[1])].map(|(term, measure)| match measure {
            Measure::Number => self.number_to_calculate(term).1,
            _ => self.reading(term, measure),
        });
        let [Some(left), Some(right)] = readings else {
            return undecided(self, &[GapClass::NoResult]);
        };
        let mut is_rounded = self.is_inexact(&left) || self.is_inexact(&right);
        let results = match (sign, left.as_constant(), right.as_constant()) {
            (Add, ..) => vec![(Condition::TRUE, left.plus(&right))],
            (Subtract, ..) => vec![(Condition::TRUE, left.minus(&right))],
            (Multiply, Some(factor), _) => vec![(Condition::TRUE, right.times(factor))],
            (Multiply, _, Some(factor)) => vec![(Condition::TRUE, left.times(factor))],
            (Multiply, ..) if measure == Measure::Number => {
                let product = undecided(self, &[]);
                if is_rounded {
                    self.mark_inexact(&product);
                }
                self.hope_for_unit(&product, &[[&left, &right], [&right, &left]]);
                return product;
            }
            (_, _, Some(divisor)) if divisor.is_zero() => {
                return Term::Gap(GapClass::NoResult).into();
            }
            (Divide, _, Some(divisor)) => {
                let factor = Rational::ONE / divisor;
                is_rounded |= decimal(&factor).is_none();
                self.assumes_exact = true;
                vec![(Condition::TRUE, left.times(&factor))]
            }
            (DivideWhole | Remainder, _, Some(divisor)) if !is_rounded => {
                let mut results = self.truncated(&left.times(&(Rational::ONE / divisor)));
                if sign == Remainder {
                    for (_, result) in &mut results {
                        *result = left.minus(&result.times(divisor));
                    }
                }
                results
            }
            _ if measure == Measure::Number => {
                let is_zero = self.equal(&right, &Linear::whole(0));
                let result = undecided(self, &[]);
                self.mark_inexact(&result);
                self.hope_for_unit(&result, &[[&right, &left]]);
                return self.merge(is_zero, &Term::Gap(GapClass::NoResult).into(), &result);
            }
            _ => return undecided(self, &[GapClass::NoResult]),
        };
        let mut choices = Vec::new();
        for (guard, exact) in results {
            let result = if is_rounded { self.near(&exact) } else { exact };
            choices.push((guard, self.in_range(measure, result, [a, b])));
        }
        self.select(choices)
    }

    /// Makes examples prefer that the first of some pair is 1, since the result is then the second.
    fn hope_for_unit(&mut self, result: &Symbolic, pairs: &[[&Linear; 2]]) {
        let Some(term @ Term::Unknown(id)) = result.only() else {
            return;
        };
        let Some(value) = self.reading(term, Measure::Number) else {
            return;
        };
        let ways = pairs.iter().map(|[unit, other]| {
            let parts = [
                self.equal(unit, &Linear::whole(1)),
                self.equal(&value, other),
            ];
            self.all(parts)
        });
        let ways = ways.collect_vec();
        let is_linear = self.any(ways);
        // Nothing makes this hold, so no proof rests on it.
        let is_hoped = self.fact("has a unit", &[term], &[]);
        self.hope(is_hoped);
        let axiom = self.or(!is_hoped, is_linear);
        self.circuit.require(self.anchor(id), axiom);
    }

    /// The quantity, or a gap where it is past the range of a time or a duration.
    fn in_range(&mut self, measure: Measure, mut result: Linear, sources: [Term; 2]) -> Symbolic {
        let seconds = match measure {
            Measure::Instant => SECONDS,
            Measure::Duration => i64::MIN..=i64::MAX,
            _ => return self.number(result).into(),
        };
        if !(self.is_surely_whole(&result.form) && result.constant.is_int()) {
            let nearest = self.rounded(&result);
            result = self.one_of_sums(Measure::Duration, nearest);
        }
        // A fraction has the sign of its seconds.
        let nanos = |seconds: i64| i128::from(seconds) * i128::from(SECOND);
        let low = Linear::whole(nanos(*seconds.start()) - i128::from(SECOND - 1));
        let high = Linear::whole(nanos(*seconds.end()) + i128::from(SECOND - 1));
        let fits = self.within(&result, &low, &high);
        let quantity = self.quantity(measure, result, &sources).into();
        self.merge(fits, &quantity, &Term::Gap(GapClass::NoResult).into())
    }

    /// Whether `Value::as_number` gives a number, and that number. Long ones are rounded, which is not followed.
    pub(super) fn number_to_calculate(&mut self, term: Term) -> (Condition, Option<Linear>) {
        if let Some(constant) = self.constant_of(term) {
            let number = constant.as_number();
            let linear = number.and_then(|number| rational(&number.into()));
            return (number.is_some().into(), linear.map(Linear::from));
        }
        self.assumes_exact = true;
        let has_number = self.is(term, Shapes::such(|own| own.as_number().is_some()));
        (has_number, self.reading(term, Measure::Number))
    }

    /// One expression that equals each of these under its condition.
    pub(super) fn one_of_sums(
        &mut self,
        measure: Measure,
        mut cases: Vec<(Condition, Linear)>,
    ) -> Linear {
        cases.retain(|(guard, _)| *guard != Condition::FALSE);
        if cases.iter().map(|(_, sum)| sum).all_equal() {
            return cases.pop().map(|(_, sum)| sum).unwrap_or_default();
        }
        let is_inexact = cases.iter().any(|(_, sum)| self.is_inexact(sum));
        let measure = if is_inexact { Measure::Ratio } else { measure };
        let key = (measure, cases);
        if let Some(known) = self.memo.merged_sums.get(&key) {
            return (*known).into();
        }
        let real = self.real_among(measure, &key.1);
        self.memo.merged_sums.insert(key, real);
        real.into()
    }

    /// Makes one case of many that are quantities of one type, since each sign multiplies the cases.
    fn condensed(&mut self, mut value: Symbolic) -> Symbolic {
        const MOST_UNKNOWNS: usize = 4;
        const MOST_CONSTANTS: usize = 256;
        for (measure, shapes) in [
            (Measure::Number, SHAPES.number),
            (Measure::Instant, SHAPES.time),
            (Measure::Duration, SHAPES.duration),
        ] {
            let cases = value.cases.iter().copied();
            let (alike, mut others): (Vec<_>, Vec<_>) = cases.partition(|(_, term)| {
                !matches!(term, Term::Gap(_)) && (self.shapes(*term) - shapes).is_empty()
            });
            let unknowns = alike
                .iter()
                .filter(|(_, own)| matches!(own, Term::Unknown(_)));
            if unknowns.count() <= MOST_UNKNOWNS && alike.len() <= MOST_CONSTANTS {
                continue;
            }
            let sums = alike.iter();
            let sums = sums.map(|&(guard, term)| Some((guard, self.reading(term, measure)?)));
            let Some(sums) = sums.collect() else {
                continue;
            };
            let sum = self.one_of_sums(measure, sums);
            let (guards, terms): (Vec<_>, Vec<_>) = alike.into_iter().unzip();
            others.push((self.any(guards), self.quantity(measure, sum, &terms)));
            value.cases = others;
        }
        value
    }
}
