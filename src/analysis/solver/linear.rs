//! Exact linear expressions over real variables, and the atoms that bound them.

use std::collections::BTreeMap;

use dashu_int::{IBig, UBig};
pub(super) use dashu_ratio::RBig as Rational;

use super::circuit::Gate;
use super::{Condition, Solver};
use crate::value::{Exact, Value};

/// A variable of the arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Real(pub usize);

/// What a variable measures, which says what its round values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Measure {
    Number,
    /// Nanoseconds since the epoch.
    Instant,
    /// Nanoseconds.
    Duration,
    Size,
    /// A number that has been rounded to a whole one.
    Integer,
    /// A place in the order of text.
    Rank,
    /// A number that is rounded to 28 digits, such as a quotient. In a model, no decimal need spell it.
    Ratio,
}

pub(super) struct RealFacts {
    pub measure: Measure,
    /// The gate that holds the axioms about it.
    pub anchor: Condition,
    /// Whether it is a whole number, if that has been asked.
    pub is_whole: Option<Condition>,
}

/// A sum of variables with their coefficients, in order.
pub(super) type Form = Vec<(Real, Rational)>;

/// An upper bound. They sort from the tightest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Bound {
    pub limit: Rational,
    pub is_inclusive: bool,
}

impl Bound {
    pub fn admits(&self, value: &Rational) -> bool {
        *value < self.limit || self.is_inclusive && *value == self.limit
    }

    /// The bound that admits the same whole numbers, and ends on one.
    pub fn to_whole(&self) -> Bound {
        let limit = if self.is_inclusive {
            self.limit.floor()
        } else {
            self.limit.ceil() - IBig::ONE
        };
        Bound {
            limit: limit.into(),
            is_inclusive: true,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Linear {
    pub form: Form,
    pub constant: Rational,
}

impl From<Real> for Linear {
    fn from(real: Real) -> Self {
        Linear {
            form: vec![(real, Rational::ONE)],
            constant: Rational::ZERO,
        }
    }
}

impl From<Rational> for Linear {
    fn from(constant: Rational) -> Self {
        Linear {
            form: Vec::new(),
            constant,
        }
    }
}

impl Linear {
    pub fn whole(number: impl Into<IBig>) -> Self {
        Rational::from(number.into()).into()
    }

    pub fn as_constant(&self) -> Option<&Rational> {
        if self.form.is_empty() {
            Some(&self.constant)
        } else {
            None
        }
    }

    pub fn plus(&self, other: &Linear) -> Linear {
        Linear {
            form: sum_of(&self.form, &other.form),
            constant: &self.constant + &other.constant,
        }
    }

    pub fn minus(&self, other: &Linear) -> Linear {
        self.plus(&other.negated())
    }

    pub fn negated(&self) -> Linear {
        self.times(&Rational::NEG_ONE)
    }

    pub fn times(&self, factor: &Rational) -> Linear {
        Linear {
            form: scaled(&self.form, factor),
            constant: &self.constant * factor,
        }
    }
}

pub(super) fn sum_of(a: &Form, b: &Form) -> Form {
    let mut sum: BTreeMap<Real, Rational> = a.iter().cloned().collect();
    for (real, coefficient) in b {
        *sum.entry(*real).or_default() += coefficient;
    }
    sum.retain(|_, coefficient| !coefficient.is_zero());
    sum.into_iter().collect()
}

pub(super) fn scaled(form: &Form, factor: &Rational) -> Form {
    if factor.is_zero() {
        return Vec::new();
    }
    form.iter()
        .map(|(real, coefficient)| (*real, coefficient * factor))
        .collect()
}

pub(super) fn magnitude(number: &Rational) -> Rational {
    number.clone().max(-number)
}

pub(super) fn power_of_ten(exponent: i32) -> Rational {
    let power = Rational::from(UBig::from(10_u8).pow(exponent.unsigned_abs() as usize));
    if exponent < 0 {
        Rational::ONE / power
    } else {
        power
    }
}

/// The number that a value is or spells, unless it is too long to be worth calculating with.
pub(super) fn rational(value: &Value<'_>) -> Option<Rational> {
    const MOST_DIGITS: usize = 400;
    let text = match value.as_exact()? {
        Exact::Held(number) if let Some(whole) = number.as_i64() => return Some(whole.into()),
        Exact::Held(number) => number.to_string(),
        Exact::Long(text) => text.to_owned(),
    };
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent: i32 = exponent.parse().ok()?;
    if digits.len().max(exponent.unsigned_abs() as usize) > MOST_DIGITS {
        return None;
    }
    let mantissa: IBig = format!("{whole}{fraction}").parse().ok()?;
    Some(Rational::from(mantissa) * power_of_ten(exponent - fraction.len() as i32))
}

/// The digits of a number, if a decimal can spell it.
pub(super) fn decimal(number: &Rational) -> Option<String> {
    let most_places = number.denominator().to_string().len() * 4;
    let (places, digits) = (0..=most_places)
        .map(|places| (places, magnitude(number) * power_of_ten(places as i32)))
        .find(|(_, digits)| digits.is_int())?;
    let digits = format!("{:0>1$}", digits.floor().to_string(), places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let sign = if *number < Rational::ZERO { "-" } else { "" };
    let point = if places == 0 { "" } else { "." };
    Some(format!("{sign}{whole}{point}{fraction}"))
}

pub(super) fn number_value(number: &Rational) -> Option<Value<'static>> {
    Value::parse_number(&decimal(number)?).map(Value::into_owned)
}

impl Solver {
    pub(super) fn add_real(&mut self, measure: Measure, anchor: Condition) -> Real {
        let is_whole = match measure {
            Measure::Number | Measure::Rank | Measure::Ratio => None,
            Measure::Instant | Measure::Duration | Measure::Size | Measure::Integer => {
                Some(Condition::TRUE)
            }
        };
        self.circuit.reals.push(RealFacts {
            measure,
            anchor,
            is_whole,
        });
        Real(self.circuit.reals.len() - 1)
    }

    /// `a < b`
    pub(super) fn less(&mut self, a: &Linear, b: &Linear) -> Condition {
        self.below_zero(&a.minus(b), false)
    }

    /// `a <= b`
    pub(super) fn at_most(&mut self, a: &Linear, b: &Linear) -> Condition {
        self.below_zero(&a.minus(b), true)
    }

    pub(super) fn equal(&mut self, a: &Linear, b: &Linear) -> Condition {
        let difference = a.minus(b);
        let at_most = self.below_zero(&difference, true);
        let less = self.below_zero(&difference, false);
        self.and(at_most, !less)
    }

    /// `low <= value <= high`
    pub(super) fn within(&mut self, value: &Linear, low: &Linear, high: &Linear) -> Condition {
        let is_above = self.at_most(low, value);
        let is_below = self.at_most(value, high);
        self.and(is_above, is_below)
    }

    /// Each form is scaled to start with 1, so that the bounds on it can be put in order.
    fn below_zero(&mut self, linear: &Linear, is_inclusive: bool) -> Condition {
        let Some((_, first)) = linear.form.first() else {
            let zero = Bound {
                limit: Rational::ZERO,
                is_inclusive,
            };
            return zero.admits(&linear.constant).into();
        };
        let keeps_direction = *first > Rational::ZERO;
        let Linear { form, constant } = linear.times(&(Rational::ONE / first));
        let mut bound = Bound {
            limit: -constant,
            is_inclusive: is_inclusive == keeps_direction,
        };
        if self.is_surely_whole(&form) {
            bound = bound.to_whole();
        }
        let position = self.circuit.forms.insert_full(form).0;
        let (atom, is_new) = self.circuit.add(Gate::Below(position, bound));
        if is_new {
            for (real, _) in self.circuit.forms[position].clone() {
                self.circuit
                    .require(atom, self.circuit.reals[real.0].anchor);
            }
        }
        atom.is(keeps_direction)
    }

    pub(super) fn is_surely_whole(&self, form: &Form) -> bool {
        form.iter().all(|(real, coefficient)| {
            coefficient.is_int() && self.circuit.reals[real.0].is_whole == Some(Condition::TRUE)
        })
    }

    pub(super) fn is_whole(&mut self, linear: &Linear) -> Condition {
        if self.is_surely_whole(&linear.form) {
            return linear.constant.is_int().into();
        }
        let real = match &linear.form[..] {
            [(real, coefficient)] if coefficient.is_one() && linear.constant.is_int() => *real,
            _ => self.real_for(linear),
        };
        let (atom, is_new) = self.circuit.add(Gate::Whole(real));
        if is_new {
            self.circuit.reals[real.0].is_whole = Some(atom);
            self.circuit
                .require(atom, self.circuit.reals[real.0].anchor);
        }
        atom
    }

    /// A variable that equals the expression.
    fn real_for(&mut self, linear: &Linear) -> Real {
        if let Some(real) = self.memo.named_sums.get(linear) {
            return *real;
        }
        let real = self.real_among(Measure::Number, &[(Condition::TRUE, linear.clone())]);
        self.memo.named_sums.insert(linear.clone(), real);
        real
    }

    /// A variable that equals each expression under its condition. No two conditions may hold together.
    pub(super) fn real_among(&mut self, measure: Measure, cases: &[(Condition, Linear)]) -> Real {
        let anchor = self.circuit.free();
        let real = self.add_real(measure, anchor);
        for (guard, linear) in cases {
            let is_equal = self.equal(&real.into(), linear);
            self.require(anchor, *guard, is_equal);
        }
        real
    }
}
