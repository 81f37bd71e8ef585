//! The evaluator stops at the first operand that is a gap. This follows that in every case at once.

use super::operation::GapClass;
use super::shape::SHAPES;
use super::symbolic::Term;
use super::translate::{Reach, Translator};
use super::{Condition, Symbolic};
use crate::expr::{Gap, Node};

/// Operands that are evaluated in turn, until one is a gap.
pub(super) struct Turns {
    pub reach: Reach,
    /// No operand so far is a gap.
    goes_on: Condition,
    gaps: Vec<(Condition, Symbolic)>,
    pub doubts: Vec<Condition>,
}

impl Turns {
    pub fn new(reach: Reach) -> Self {
        Turns {
            reach,
            goes_on: Condition::TRUE,
            gaps: Vec::new(),
            doubts: Vec::new(),
        }
    }

    pub fn value<'a>(
        &mut self,
        translator: &mut Translator<'_, 'a>,
        node: &'a Node,
        passed_on: fn(Gap<'a>) -> Gap<'a>,
    ) -> Symbolic {
        let value = translator.value(node, self.reach);
        self.pass(translator, &value, node, passed_on)
    }

    /// Takes the value's doubt and its gaps, and gives what it is where evaluation goes on.
    pub fn pass<'a>(
        &mut self,
        translator: &mut Translator<'_, 'a>,
        value: &Symbolic,
        node: &'a Node,
        passed_on: fn(Gap<'a>) -> Gap<'a>,
    ) -> Symbolic {
        let solver = &mut *translator.solver;
        self.doubts.push(solver.and(self.goes_on, value.doubt));
        for &(guard, term) in &value.cases {
            if let Term::Gap(gap) = term {
                let gap = Term::Gap(GapClass::of(passed_on(gap.at(node))));
                self.gaps
                    .push((solver.and(self.goes_on, guard), gap.into()));
            }
        }
        let is_value = !solver.is_gap(value);
        self.goes_on = solver.and(self.goes_on, is_value);
        self.reach = translator.only_if(self.reach, is_value);
        translator.without_gaps(value)
    }

    /// A bound of a slice or range that is no whole number is a gap before the next is evaluated.
    pub fn require_whole<'a>(
        &mut self,
        translator: &mut Translator<'_, 'a>,
        node: &'a Node,
        bound: &Symbolic,
    ) {
        translator.blame(node);
        let checked = translator.solver.map_cases(bound, |solver, term| {
            let constant = solver.constant_of(term);
            if constant.is_some_and(|own| own.as_number().and_then(|own| own.as_i64()).is_some()) {
                return term.into();
            }
            let is_whole = solver.fact("is an index", &[term], &[]);
            solver.hope(is_whole);
            let is_null = solver.is(term, SHAPES.null);
            let gap = solver.merge(is_null, &Symbolic::missing(), &Symbolic::error());
            solver.merge(is_whole, &term.into(), &gap)
        });
        self.pass(translator, &checked, node, |gap| gap);
    }

    /// The first gap, or else `result`.
    pub fn finish(mut self, translator: &mut Translator<'_, '_>, result: Symbolic) -> Symbolic {
        let solver = &mut *translator.solver;
        self.gaps.push((self.goes_on, result));
        let result = solver.select(self.gaps);
        let doubt = solver.any(self.doubts);
        solver.doubted(result, doubt)
    }
}
