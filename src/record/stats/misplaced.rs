//! Finds `avg(ms)` where one record is at hand. There it is the mean of one number, and surely meant for many records.

use super::aggregate::NAMES;
use crate::expr::{Code, Node};
use crate::record::Record;
use crate::record::rule::Rule;
use crate::syntax::Span;
use crate::value::Value;

/// The calls in a rule that have an aggregate's name and one argument, which is a field or is calculated from fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct MisplacedAggregates {
    /// Each call, with those of the job's slots that its argument reads.
    calls: Vec<(Span, Vec<usize>)>,
}

impl MisplacedAggregates {
    /// `first_slot` is where the rule's paths start among the job's.
    pub fn in_rule(rule: &Rule, first_slot: usize) -> Self {
        let call = |node: &Node| match (&node.code, &node.operands[..]) {
            (Code::Builtin(function, _), [argument, more @ ..])
                if NAMES.contains(&function.names[0])
                    && (more.is_empty() || function.names[0] == "percentile")
                    && argument.descendants().all(keeps_scalars) =>
            {
                let slots = argument.descendants().filter_map(Node::slot);
                let slots: Vec<_> = slots.map(|slot| first_slot + slot).collect();
                Some((node.span.clone(), slots))
            }
            _ => None,
        };
        let calls = rule.node.descendants().filter_map(call);
        MisplacedAggregates {
            calls: calls.filter(|(_, slots)| !slots.is_empty()).collect(),
        }
    }

    pub fn extend(&mut self, more: MisplacedAggregates) {
        self.calls.extend(more.calls);
    }

    /// A call whose argument is a single value in this record.
    #[inline(always)]
    pub fn find(&self, record: &Record<'_>) -> Option<&Span> {
        if self.calls.is_empty() {
            None
        } else {
            self.search(record)
        }
    }

    #[inline(never)]
    fn search(&self, record: &Record<'_>) -> Option<&Span> {
        let is_scalar = |slot: &usize| {
            let value = record.slot(*slot);
            value.is_some_and(|value| !value.is_null() && !matches!(value, Value::List(_)))
        };
        let mut calls = self.calls.iter();
        let (span, _) = calls.find(|(_, slots)| slots.iter().all(is_scalar))?;
        Some(span)
    }
}

/// Whether a node gives no list unless a slot does.
fn keeps_scalars(node: &Node) -> bool {
    match &node.code {
        Code::Const(value) => !matches!(value, Value::List(_)),
        code => matches!(code, Code::Slot(_) | Code::Arithmetic(_) | Code::Negate),
    }
}
