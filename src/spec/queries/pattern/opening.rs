//! What tells that an event makes no difference to a pattern, without showing it to the matcher.

use super::compile::{KeyPart, SequencePattern, StepFilter};
use super::reads::{CURRENT, FIRST, PatternRead};
use crate::expr::{Gatherer, Node, Requirement};
use crate::syntax::Strategy;

impl SequencePattern {
    /// The first step and each leading negation, with what it needs of an event. Only such an event opens a
    /// partition. `columns` has the number by which the index is to ask for each of the pattern's paths.
    pub fn opening_needs(
        &self,
        columns: &[usize],
    ) -> impl Iterator<Item = (&StepFilter, Vec<Requirement>)> {
        let negations = self.negations.iter().zip(self.steps.len()..);
        let leading = negations.filter(|(negation, _)| negation.after == 0);
        let variables = [0].into_iter().chain(leading.map(|(_, own)| own));
        variables.map(|variable| (self.filter(variable), self.needs(variable, columns)))
    }

    fn needs(&self, variable: usize, columns: &[usize]) -> Vec<Requirement> {
        let mut needs = Vec::new();
        // A table that fails is an error, which the index must not keep from being raised.
        if self.program.bodies().any(|body| body.table().is_some()) {
            return needs;
        }
        let mut column = |node: &Node| match self.reads[node.slot()?] {
            PatternRead::Field {
                step,
                at: FIRST | CURRENT,
                field,
            } if step == variable => Some(columns[field]),
            _ => None,
        };
        let StepFilter { own, joint, .. } = self.filter(variable);
        // A negation keeps an event before any of its joint terms is tested.
        let joint = if variable == 0 { &joint[..] } else { &[] };
        let terms = own.iter().chain(joint);
        let mut gatherer = Gatherer::default();
        for term in terms.filter(|term| term.elements.contains(&1)) {
            gatherer.gather(&term.node, &mut column, &mut needs);
        }
        needs
    }

    /// The parts of its key as they are written. Patterns with the same give an event the same key.
    pub fn key_texts(&self) -> Vec<&str> {
        let spans = self.key.iter().map(|part| match part {
            KeyPart::Field(_, span) => span,
            KeyPart::Computed(node) => &node.span,
        });
        spans.map(|span| span.text()).collect()
    }

    /// Whether it is shown the records of types that it does not name.
    pub fn sees_every_record(&self) -> bool {
        self.counts_every_record() || self.filters().any(|filter| filter.is_any_record)
    }

    /// Whether it must be shown the events of every key while it holds anything. Under strict contiguity they end
    /// its runs, and with a join its partitions have keys of their own.
    pub fn needs_every_key(&self) -> bool {
        self.strategy == Strategy::StrictContiguity || !self.join.is_empty()
    }
}
