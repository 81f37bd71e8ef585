//! The theory of linear arithmetic: Fourier–Motzkin elimination, with branching for whole numbers.
//!
//! Each variable is eliminated in turn. Going back through them then gives each the interval that is left for it,
//! from which a round value on a boundary is picked.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use dashu_int::UBig;
use dashu_int::ops::Gcd;

use super::Condition;
use super::circuit::{Circuit, Gate};
use super::linear::{
    Bound, Form, Measure, Rational, Real, decimal, magnitude, power_of_ten, scaled, sum_of,
};

/// The most constraints that eliminating one variable may make.
const MOST_CONSTRAINTS: usize = 4000;
/// How many values may be picked and then taken back.
const MOST_RETRIES: usize = 64;

pub(super) type Values = BTreeMap<Real, Rational>;

pub(super) enum Failure {
    /// These cannot all hold.
    Conflict(Vec<Condition>),
    /// The variable must be whole, and lies between this whole number and the next.
    Between(Real, Rational),
    /// The variable must not be whole, and is this whole number.
    At(Real, Rational),
    /// There are too many constraints, or no decimals were found that meet them.
    GaveUp,
}

/// `form` lies below `bound`, because of `reasons`.
#[derive(Clone)]
struct Constraint {
    form: Form,
    bound: Bound,
    reasons: BTreeSet<Condition>,
}

impl Constraint {
    fn coefficient(&self, real: Real) -> Option<&Rational> {
        let (_, coefficient) = self.form.iter().find(|(own, _)| *own == real)?;
        Some(coefficient)
    }

    /// `factor` is positive.
    fn times(mut self, factor: &Rational) -> Self {
        self.form = scaled(&self.form, factor);
        self.bound.limit *= factor;
        self
    }

    /// The sum in which `real` cancels out.
    fn without(&self, other: &Constraint, real: Real) -> Option<Constraint> {
        let factor = -(self.coefficient(real)? / other.coefficient(real)?);
        Some(Constraint {
            form: sum_of(&self.form, &scaled(&other.form, &factor)),
            bound: Bound {
                limit: &self.bound.limit + &other.bound.limit * factor,
                is_inclusive: self.bound.is_inclusive && other.bound.is_inclusive,
            },
            reasons: &self.reasons | &other.reasons,
        })
    }
}

/// The arithmetic atoms of one model.
pub(super) struct Arithmetic<'c> {
    circuit: &'c Circuit,
    constraints: Vec<Constraint>,
    /// The variables that are said to be whole, or not to be, each with its reason.
    wholeness: BTreeMap<Real, Condition>,
    /// How many constraints it has gone through.
    pub made: Cell<usize>,
}

/// A variable, and the constraints that it had when it was eliminated.
type Stage = (Real, Vec<Constraint>);

impl<'c> Arithmetic<'c> {
    pub fn new(circuit: &'c Circuit, atoms: &[Condition]) -> Self {
        let mut tightest: BTreeMap<(usize, bool), (Bound, Condition)> = BTreeMap::new();
        let mut wholeness = BTreeMap::new();
        for &atom in atoms {
            match &circuit.gates[atom.gate()] {
                Gate::Below(form, bound) => {
                    let mut bound = bound.clone();
                    if atom.is_negated() {
                        bound.limit = -bound.limit;
                        bound.is_inclusive = !bound.is_inclusive;
                    }
                    let key = (*form, atom.is_negated());
                    if tightest.get(&key).is_none_or(|(known, _)| bound < *known) {
                        tightest.insert(key, (bound, atom));
                    }
                }
                Gate::Whole(real) => drop(wholeness.insert(*real, atom)),
                _ => {}
            }
        }
        let constraint = |((form, is_lower), (bound, atom)): ((usize, bool), _)| Constraint {
            form: scaled(&circuit.forms[form], &if is_lower { -1 } else { 1 }.into()),
            bound,
            reasons: [atom].into(),
        };
        Arithmetic {
            circuit,
            constraints: tightest.into_iter().map(constraint).collect(),
            wholeness,
            made: Cell::new(0),
        }
    }

    /// Any values that meet the constraints.
    pub fn solve(&self) -> Result<Values, Failure> {
        self.values(&self.eliminate(self.constraints.clone())?)
    }

    /// Values in which no number of a sum is negative, if there are such.
    pub fn solve_without_negatives(&self) -> Option<Values> {
        let sums = self.constraints.iter().filter(|own| own.form.len() > 1);
        let reals: BTreeSet<Real> = sums.flat_map(|sum| &sum.form).map(|term| term.0).collect();
        let not_negative = reals.into_iter().map(|real| Constraint {
            form: vec![(real, Rational::NEG_ONE)],
            bound: Bound {
                limit: Rational::ZERO,
                is_inclusive: true,
            },
            reasons: BTreeSet::new(),
        });
        let constraints = self.constraints.iter().cloned().chain(not_negative);
        self.values(&self.eliminate(constraints.collect()).ok()?)
            .ok()
    }

    /// The reason why a variable is whole, if it is.
    fn whole(&self, real: Real) -> Option<Condition> {
        let always = self.circuit.reals[real.0].is_whole;
        let always = always.filter(|is_whole| *is_whole == Condition::TRUE);
        let said = self.wholeness.get(&real).copied();
        always.or(said.filter(|atom| !atom.is_negated()))
    }

    /// Scales a constraint to its one spelling, and rounds its bound if all of its variables are whole.
    fn normalise(&self, constraint: Constraint) -> Constraint {
        let first = magnitude(&constraint.form[0].1);
        let mut constraint = constraint.times(&(Rational::ONE / first));
        let reasons = constraint.form.iter().map(|(real, _)| self.whole(*real));
        let Some(reasons) = reasons.collect::<Option<Vec<_>>>() else {
            return constraint;
        };
        let denominators = constraint.form.iter().map(|term| term.1.denominator());
        let multiple = denominators.fold(UBig::ONE, |multiple, own| {
            &multiple * own / (&multiple).gcd(own)
        });
        constraint = constraint.times(&multiple.into());
        let rounded = constraint.bound.to_whole();
        if rounded != constraint.bound {
            constraint.bound = rounded;
            constraint.reasons.extend(reasons);
        }
        constraint
    }

    fn eliminate(&self, mut new: Vec<Constraint>) -> Result<Vec<Stage>, Failure> {
        let mut system: BTreeMap<Form, Constraint> = BTreeMap::new();
        let mut stages = Vec::new();
        let mut left: BTreeSet<Real> = self.wholeness.keys().copied().collect();
        left.extend(new.iter().flat_map(|own| &own.form).map(|term| term.0));
        loop {
            self.made.update(|made| made + new.len() + system.len() / 8);
            for constraint in new {
                if !constraint.form.is_empty() {
                    let constraint = self.normalise(constraint);
                    let known = system.get(&constraint.form);
                    if known.is_none_or(|known| constraint.bound < known.bound) {
                        system.insert(constraint.form.clone(), constraint);
                    }
                } else if !constraint.bound.admits(&Rational::ZERO) {
                    return Err(Failure::Conflict(Vec::from_iter(constraint.reasons)));
                }
            }
            let Some(real) = self.cheapest(&system, &left) else {
                return Ok(stages);
            };
            left.remove(&real);
            let own = system.extract_if(.., |_, constraint| constraint.coefficient(real).is_some());
            let own: Vec<Constraint> = own.map(|(_, constraint)| constraint).collect();
            let (upper, lower): (Vec<_>, Vec<_>) = own
                .iter()
                .partition(|constraint| constraint.coefficient(real) > Some(&Rational::ZERO));
            if system.len() + upper.len() * lower.len() > MOST_CONSTRAINTS {
                return Err(Failure::GaveUp);
            }
            new = itertools::iproduct!(upper, lower)
                .filter_map(|(upper, lower)| upper.without(lower, real))
                .collect();
            stages.push((real, own));
        }
    }

    /// Whole variables go last, so that their bounds can be rounded. Quotients go first, so that inputs get round values.
    fn cheapest(&self, system: &BTreeMap<Form, Constraint>, left: &BTreeSet<Real>) -> Option<Real> {
        let mut counts: BTreeMap<Real, [isize; 2]> = BTreeMap::new();
        for (real, coefficient) in system.keys().flatten() {
            counts.entry(*real).or_default()[usize::from(*coefficient > Rational::ZERO)] += 1;
        }
        left.iter().copied().min_by_key(|real| {
            let [lower, upper] = counts.get(real).copied().unwrap_or_default();
            let growth = lower * upper - lower - upper;
            let is_input = self.circuit.reals[real.0].measure != Measure::Ratio;
            (self.whole(*real).is_some(), is_input, growth.max(0))
        })
    }

    fn values(&self, stages: &[Stage]) -> Result<Values, Failure> {
        let mut values = Values::new();
        let mut choices: Vec<Vec<Rational>> = Vec::new();
        let mut first_failure = None;
        let mut retries = 0;
        while let Some((real, constraints)) = stages.iter().rev().nth(choices.len()) {
            let interval = Interval::of(*real, constraints, &values);
            let mut picks = self.picks(*real, &interval);
            picks.reverse();
            if picks.is_empty() {
                first_failure.get_or_insert_with(|| self.failure(*real, &interval));
                retries += 1;
            }
            choices.push(picks);
            while choices.last().is_some_and(Vec::is_empty) {
                choices.pop();
            }
            match choices.last_mut().and_then(Vec::pop) {
                Some(value) if retries <= MOST_RETRIES => {
                    values.insert(stages[stages.len() - choices.len()].0, value);
                }
                _ => return Err(first_failure.unwrap_or(Failure::GaveUp)),
            }
        }
        Ok(values)
    }

    fn failure(&self, real: Real, interval: &Interval) -> Failure {
        match (interval.low(), self.whole(real)) {
            (Some(low), Some(_)) => Failure::Between(real, low.floor().into()),
            (Some(low), None) if low.is_int() => Failure::At(real, low),
            _ => Failure::GaveUp,
        }
    }

    /// Values in the interval, from the best.
    fn picks(&self, real: Real, interval: &Interval) -> Vec<Rational> {
        const SECOND: i64 = 1_000_000_000;
        const PICKS: usize = 12;
        let measure = self.circuit.reals[real.0].measure;
        let (usual, steps): (i64, &[i64]) = match measure {
            Measure::Instant => (super::example::USUAL_INSTANT, &[86_400 * SECOND, SECOND, 1]),
            Measure::Duration => (SECOND, &[SECOND, SECOND / 1000, 1]),
            Measure::Number if interval.is_in_sum => (100, &[1]),
            _ => (0, &[1]),
        };
        let is_whole = self.whole(real).is_some();
        let has_fraction = !is_whole && self.wholeness.contains_key(&real);
        let fits = |value: &Rational| {
            let is_decimal = value.is_int()
                || matches!(measure, Measure::Rank | Measure::Ratio)
                || decimal(value).is_some();
            interval.has(value)
                && is_decimal
                && (value.is_int() && !has_fraction || !value.is_int() && !is_whole)
        };
        let (start, direction) = interval.start(usual.into(), measure);
        let mut picks = Vec::new();
        if measure != Measure::Instant {
            picks.extend(interval.has_own_boundary.then(|| start.clone()));
            picks.retain(fits);
        }
        if interval.low().is_some() && interval.low() == interval.high() {
            return Vec::from_iter(Some(start).filter(fits));
        }
        let fractions = (1..=if is_whole { 0 } else { 60 }).map(|places| power_of_ten(-places));
        let steps = steps.iter().map(|step| Rational::from(*step));
        for step in steps.chain(fractions).map(|step| step * &direction) {
            let first = Rational::from((&start / &step).ceil()) * &step;
            let multiples = std::iter::successors(Some(first), |last| Some(last + &step));
            picks.extend(multiples.take(PICKS).filter(fits));
            if !picks.is_empty() {
                break;
            }
        }
        picks.dedup();
        picks
    }
}

/// The values that are left for a variable.
struct Interval {
    upper: Option<Bound>,
    /// This bounds the negation of the variable.
    lower: Option<Bound>,
    is_in_sum: bool,
    /// The lower bound is only the wish for no negative numbers.
    is_lower_wished: bool,
    has_own_boundary: bool,
}

impl Interval {
    fn of(real: Real, constraints: &[Constraint], values: &Values) -> Self {
        let mut interval = Interval {
            upper: None,
            lower: None,
            is_in_sum: false,
            is_lower_wished: false,
            has_own_boundary: false,
        };
        for constraint in constraints {
            let mut bound = constraint.bound.clone();
            let mut own = &Rational::ONE;
            for (other, coefficient) in &constraint.form {
                if *other == real {
                    own = coefficient;
                } else {
                    bound.limit -= coefficient * &values[other];
                }
            }
            bound.limit /= magnitude(own);
            let is_wished = constraint.reasons.is_empty();
            interval.is_in_sum |= is_wished || constraint.form.len() > 1;
            interval.has_own_boundary |= constraint.form.len() > 1;
            let is_lower = *own < Rational::ZERO;
            let side = if is_lower {
                &mut interval.lower
            } else {
                &mut interval.upper
            };
            if side.as_ref().is_none_or(|known| bound < *known) {
                *side = Some(bound);
                if is_lower {
                    interval.is_lower_wished = is_wished;
                }
            }
        }
        interval
    }

    fn low(&self) -> Option<Rational> {
        Some(-&self.lower.as_ref()?.limit)
    }

    fn high(&self) -> Option<Rational> {
        Some(self.upper.as_ref()?.limit.clone())
    }

    fn has(&self, value: &Rational) -> bool {
        self.upper.as_ref().is_none_or(|upper| upper.admits(value))
            && (self.lower.as_ref()).is_none_or(|lower| lower.admits(&-value))
    }

    /// The boundary to start from, and the direction that leads inward from it.
    fn start(&self, usual: Rational, measure: Measure) -> (Rational, Rational) {
        // The bounds that only tell an epoch count from a number, or a time from an overflow, are not the rule's.
        let is_remote = |limit: &Rational| {
            let remote = match measure {
                Measure::Instant | Measure::Duration => power_of_ten(20),
                _ => Rational::from(super::example::REMOTE_NUMBER),
            };
            magnitude(limit) > remote && self.has(&usual)
        };
        let is_only_wished = self.is_lower_wished && (self.upper.is_some() || self.has(&usual));
        let low = self.low().filter(|low| !is_only_wished && !is_remote(low));
        let high = self.high().filter(|high| !is_remote(high));
        match (low, high) {
            (Some(low), _) => (low, Rational::ONE),
            (None, _) if measure == Measure::Size => (Rational::ZERO, Rational::ONE),
            (None, Some(high)) => (high, Rational::NEG_ONE),
            (None, None) => (usual, Rational::ONE),
        }
    }
}
