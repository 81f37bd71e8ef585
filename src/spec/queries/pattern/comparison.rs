//! The commonest terms of all, taken apart so that a matcher can answer them on numbers without the evaluator.

use super::compile::{SequencePattern, Term};
use super::reads::{PatternRead, Position};
use crate::expr::{Code, Node};
use crate::syntax::{Comparison, Verb};
use crate::value::{Number, Value};

/// A term such as `b[i].price < b[i-1].price` or `a.volume > 500`.
#[derive(Debug)]
pub(crate) struct NumberComparison {
    pub left: Compared,
    pub comparison: Comparison,
    pub right: Compared,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Compared {
    Constant(Number),
    Field {
        step: usize,
        at: Position,
        field: usize,
    },
}

impl SequencePattern {
    pub(super) fn find_comparisons(&mut self) {
        let steps = self.steps.iter_mut().map(|step| &mut step.filter);
        let negations = self.negations.iter_mut().map(|own| &mut own.filter);
        for filter in steps.chain(negations) {
            for term in filter.own.iter_mut().chain(&mut filter.joint) {
                term.comparison = NumberComparison::of(term, &self.reads);
            }
        }
    }
}

impl NumberComparison {
    fn of(term: &Term, reads: &[PatternRead]) -> Option<Self> {
        let (Code::Test(check), [left, right]) = (&term.node.code, &term.node.operands[..]) else {
            return None;
        };
        let Verb::Compare(comparison) = check.test.verb else {
            return None;
        };
        if check.test.negated || term.for_each.is_some() {
            return None;
        }
        let side = |node: &Node| match node.code {
            Code::Const(Value::Number(number)) => Some(Compared::Constant(number)),
            Code::Slot(slot) if let PatternRead::Field { step, at, field } = reads[slot] => {
                Some(Compared::Field { step, at, field })
            }
            _ => None,
        };
        Some(NumberComparison {
            left: side(left)?,
            comparison,
            right: side(right)?,
        })
    }
}
