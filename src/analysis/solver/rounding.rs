//! Numbers that are rounded: to whole ones, which is decided, and to 28 digits, which is only bounded.

use super::linear::{Linear, Measure, Rational, power_of_ten};
use super::shape::SHAPES;
use super::symbolic::Term;
use super::{Condition, Solver, Symbolic};

impl Solver {
    /// Whether it usually has all the digits that a number can hold, as a third does. Whatever is calculated from such
    /// a number is rounded even on ordinary data, so it must not be taken as exact.
    pub(super) fn is_inexact(&self, linear: &Linear) -> bool {
        let is_long = |number: &Rational| *number.denominator() > 10_u64.pow(14).into();
        let mut terms = linear.form.iter();
        is_long(&linear.constant)
            || terms.any(|(real, own)| {
                is_long(own) || self.circuit.reals[real.0].measure == Measure::Ratio
            })
    }

    /// Notes that the number that an unknown function gives is such a one.
    pub(super) fn mark_inexact(&mut self, result: &Symbolic) {
        for &(_, term) in &result.cases {
            if let Term::Unknown(id) = term
                && self.shapes(term).meets(SHAPES.number)
                && self.unknowns[id.0].reading(Measure::Number).is_none()
            {
                let real = self.add_real(Measure::Ratio, self.anchor(id));
                self.unknowns[id.0]
                    .readings
                    .push((Measure::Number, real.into()));
            }
        }
    }

    /// What a result is rounded to, of which it is only known that it is near the exact one.
    pub(super) fn near(&mut self, exact: &Linear) -> Linear {
        if let Some(known) = self.memo.approximations.get(exact) {
            return (*known).into();
        }
        let anchor = self.circuit.free();
        let real = self.add_real(Measure::Ratio, anchor);
        self.memo.approximations.insert(exact.clone(), real);
        let result = Linear::from(real);
        // Even a double is this close.
        let smaller = exact.times(&(Rational::ONE - power_of_ten(-15)));
        let larger = exact.times(&(Rational::ONE + power_of_ten(-15)));
        let ways = [
            self.within(&result, &smaller, &larger),
            self.within(&result, &larger, &smaller),
        ];
        let is_near = self.any(ways);
        let is_exact = self.equal(&result, exact);
        let is_taken_as_exact = self.undecided_condition();
        self.hope(is_taken_as_exact);
        let axiom = self.choose(is_taken_as_exact, is_exact, is_near);
        self.circuit.require(anchor, axiom);
        result
    }

    /// The greatest whole number that is not above it.
    pub(super) fn floor(&mut self, linear: &Linear) -> Linear {
        if self.is_surely_whole(&linear.form) {
            return Linear {
                form: linear.form.clone(),
                constant: linear.constant.floor().into(),
            };
        }
        if let Some(known) = self.memo.floors.get(linear) {
            return (*known).into();
        }
        let anchor = self.circuit.free();
        let real = self.add_real(Measure::Integer, anchor);
        self.memo.floors.insert(linear.clone(), real);
        let floor = Linear::from(real);
        let is_below = self.at_most(&floor, linear);
        let is_near = self.less(linear, &floor.plus(&Linear::whole(1)));
        self.circuit.require(anchor, is_below);
        self.circuit.require(anchor, is_near);
        floor
    }

    /// It without its fraction, for each of its signs.
    pub(super) fn truncated(&mut self, linear: &Linear) -> Vec<(Condition, Linear)> {
        self.by_sign(linear, Self::floor)
    }

    /// The nearest whole number, with halves away from zero, for each of its signs.
    pub(super) fn rounded(&mut self, linear: &Linear) -> Vec<(Condition, Linear)> {
        let half = Linear::from(Rational::ONE / Rational::from(2));
        self.by_sign(linear, |solver, size| solver.floor(&size.plus(&half)))
    }

    fn by_sign(
        &mut self,
        linear: &Linear,
        round: impl Fn(&mut Self, &Linear) -> Linear,
    ) -> Vec<(Condition, Linear)> {
        let is_negative = self.less(linear, &Linear::whole(0));
        vec![
            (!is_negative, round(self, linear)),
            (is_negative, round(self, &linear.negated()).negated()),
        ]
    }
}
