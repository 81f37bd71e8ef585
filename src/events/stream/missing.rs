//! Looks out for what the specs expect and no record has: a type that is handled, and the fields that are read.

use foldhash::HashMap;

use super::PreparedBlock;
use super::plan::{ExpectedColumn, Plan};
use crate::expr::near_spelling;
use crate::record::is_worth_searching;
use crate::spec::queries::EVENT;
use crate::value::Value;

/// What one thread has not met yet.
#[derive(Clone)]
pub(super) struct MissingFields {
    /// Each type has its number of records so far, and the columns that none of them had.
    kinds: HashMap<String, (u64, Vec<ExpectedColumn>)>,
    /// Whether no record so far was of a type that a rule is for.
    is_unhandled: bool,
}

impl MissingFields {
    pub fn new(plan: &Plan) -> Self {
        let expected = plan
            .expected
            .iter()
            .map(|(kind, columns)| (kind.clone(), (0, columns.clone())));
        let steps = plan
            .layout
            .patterns
            .iter()
            .flat_map(|named| named.pattern.components());
        let kinds = steps
            .map(|step| (step.kind.text.clone(), Default::default()))
            .chain(expected)
            .collect();
        MissingFields {
            kinds,
            is_unhandled: plan.has_only_rules(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty() && !self.is_unhandled
    }

    pub fn look<'a>(
        &mut self,
        plan: &Plan,
        name: Option<&str>,
        whole: &Value<'_>,
        column: &impl Fn(usize) -> Option<Value<'a>>,
        block: &mut PreparedBlock,
    ) {
        let name = plan
            .options
            .send
            .as_deref()
            .or(name)
            .or(plan.layout.default_type.as_deref());
        let any_record = if plan.options.send.is_none() {
            Some(EVENT)
        } else {
            None
        };
        for kind in name.into_iter().chain(any_record) {
            if self.is_unhandled
                && plan
                    .engine
                    .as_ref()
                    .is_some_and(|engine| engine.spec().could_handle(kind))
            {
                self.is_unhandled = false;
                block.is_handled = true;
            }
            let Some((records, columns)) = self.kinds.get_mut(kind) else {
                continue;
            };
            if *records == 0 {
                block.kinds.push(kind.into());
            }
            columns.retain(
                |ExpectedColumn {
                     column: index,
                     span,
                     is_optional,
                 }| {
                    let is_there = column(*index).is_some();
                    let near = || near_spelling(span, &plan.paths[*index], whole);
                    if is_there {
                        block.outcome.doubts.found(span);
                    } else if is_worth_searching(*records) && (!is_optional || near().is_some()) {
                        block.outcome.doubts.missed(span, near);
                    }
                    !is_there
                },
            );
            *records += 1;
            if columns.is_empty() {
                self.kinds.remove(kind);
            }
        }
    }
}
