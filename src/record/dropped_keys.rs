//! Looks for the constant keys that a rule drops, since a misspelt one keeps what was to be hidden.

use super::query::is_worth_searching;
use super::rule::Rule;
use super::{Doubts, JobError, Record};
use crate::expr::{Code, Node};
use crate::syntax::{Arithmetic, Diagnostic, Span, nearest};
use crate::value::Value;

/// The keys that no record has had yet.
#[derive(Clone, Debug)]
pub(super) struct DroppedKeys {
    unmet: Vec<DroppedKey>,
    records: u64,
}

#[derive(Clone, Debug)]
struct DroppedKey {
    /// The rule's slot of the object that it is dropped from.
    slot: usize,
    key: String,
    span: Span,
}

impl DroppedKeys {
    pub fn of(rule: &Rule) -> Self {
        let roots = std::iter::once(&rule.node).chain(rule.program.bodies());
        let mut unmet = Vec::new();
        for node in roots.flat_map(Node::descendants) {
            let (Code::Arithmetic(signs), [first, rest @ ..]) = (&node.code, &node.operands[..])
            else {
                continue;
            };
            let Some(slot) = source_slot(first) else {
                continue;
            };
            let subtractions = signs.iter().take_while(|own| **own == Arithmetic::Subtract);
            for (_, operand) in subtractions.zip(rest) {
                for key in constant_keys(operand) {
                    let span = span_of(&key, &operand.span);
                    unmet.push(DroppedKey { slot, key, span });
                }
            }
        }
        DroppedKeys { unmet, records: 0 }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.unmet.is_empty()
    }

    /// Notes the keys that a record has and lacks. It fails for a table, whose other rows will lack them too.
    pub fn look_in(
        &mut self,
        record: &Record<'_>,
        first_slot: usize,
        doubts: &mut Doubts,
    ) -> Result<(), JobError> {
        let searches = is_worth_searching(self.records);
        self.records += 1;
        let mut error = None;
        self.unmet.retain(|DroppedKey { slot, key, span }| {
            let Some(Value::Object(object)) = record.slot(first_slot + slot) else {
                return true;
            };
            if object.get(key).is_some() {
                doubts.found(span);
                return false;
            }
            let near = || nearest(key, object.iter().map(|(own, _)| own)).map(String::from);
            if record.has_column(key) == Some(false) {
                let advice = near().map(|near| format!("; {}", Diagnostic::did_you_mean(near)));
                let advice = advice.unwrap_or_default();
                error.get_or_insert(format!("there is no column `{key}` to drop{advice}"));
            } else {
                doubts.missed(span, || if searches { near() } else { None });
            }
            true
        });
        error.map(JobError::End).map_or(Ok(()), Err)
    }
}

/// The slot that a node reads, or drops keys from.
fn source_slot(node: &Node) -> Option<usize> {
    match &node.code {
        Code::Arithmetic(signs) if signs.iter().all(|own| *own == Arithmetic::Subtract) => {
            source_slot(&node.operands[0])
        }
        Code::Undashed(_) => source_slot(&node.operands[0]),
        _ => node.slot(),
    }
}

fn constant_keys(node: &Node) -> Vec<String> {
    let text = |key: &Value<'_>| key.as_str().map(String::from);
    match node.constant() {
        Some(Value::List(keys)) => keys.iter().filter_map(|key| text(&key)).collect(),
        key => key.and_then(text).into_iter().collect(),
    }
}

/// Where a key is written. One that a constant or a file holds gets a source of its own.
fn span_of(key: &str, operand: &Span) -> Span {
    let position = |quote| operand.text().find(&format!("{quote}{key}{quote}"));
    match position('\'').or_else(|| position('"')) {
        Some(position) => {
            let start = operand.start() + position + 1;
            operand.source().span(start, start + key.len())
        }
        None => crate::Source::new(operand.brief(), key).whole(),
    }
}
