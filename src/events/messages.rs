//! The messages that records, matches and rows send, and the identities that tell them apart.

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_128;

use super::pattern::{PatternMatch, Watcher};
use crate::engine::{Message, Sender};
use crate::spec::queries::NamedPattern;
use crate::spec::queries::pattern::not_an_object;
use crate::syntax::{Diagnostic, Word};
use crate::value::{Object, Value};

impl NamedPattern {
    /// The message that a match sends.
    pub fn message<'a>(
        &'a self,
        found: &'a PatternMatch,
        now: Timestamp,
        watcher: &mut impl Watcher,
    ) -> Result<Message<'a>, Diagnostic> {
        match found.value(&self.pattern, now, watcher)? {
            Value::Object(arguments) => Ok(Message {
                sender: Sender::Pattern,
                span: Some(&self.name.span),
                ..Message::new(self.name.text.as_str(), arguments)
            }),
            other => Err(not_an_object(&self.name.span, other.kind())),
        }
    }

    /// The same whenever this pattern matches the same events in the same way.
    pub fn identity(&self, found: &PatternMatch) -> u128 {
        derived_identity(
            derived_identity(found.identity(), self.pattern.identity),
            xxh3_128(self.name.text.as_bytes()),
        )
    }
}

/// The message that a row sends.
pub(crate) fn row_message<'a>(name: &'a Word, row: Value<'a>) -> Message<'a> {
    let arguments = if let Value::Object(columns) = row {
        columns
    } else {
        Object::default()
    };
    Message {
        is_data: true,
        sender: Sender::Pattern,
        span: Some(&name.span),
        ..Message::new(&name.text[..], arguments)
    }
}

/// The identity of the thing at one place among those that followed from a cause.
pub(crate) fn derived_identity(cause: u128, place: u128) -> u128 {
    xxh3_128([cause.to_le_bytes(), place.to_le_bytes()].as_flattened())
}

/// Says why a record cannot be sent through the rules.
#[inline]
pub(crate) fn require_object(record: &Value<'_>) -> Result<(), String> {
    match record {
        Value::Object(_) => Ok(()),
        other => Err(format!(
            "an event is an object, and this is {}",
            other.kind()
        )),
    }
}
