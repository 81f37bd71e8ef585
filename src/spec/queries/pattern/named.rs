//! A `$pattern` of an engine, and the message that each of its matches sends.

use std::sync::Arc;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_128;

use crate::engine::{Message, Sender};
use crate::events::pattern::{Match, Pattern, Watcher};
use crate::expr::Definitions;
use crate::syntax::{Diagnostic, Diagnostics, Query, Span, Word};
use crate::value::{Kind, Value};

/// A `$pattern`.
#[derive(Clone, Debug)]
pub(crate) struct Sequence {
    /// The message that it sends.
    pub name: Word,
    pub pattern: Arc<Pattern>,
}

impl Sequence {
    pub fn compile(name: &Word, query: &Query, definitions: &Definitions) -> Result<Self, Diagnostics> {
        Ok(Sequence { name: name.clone(), pattern: Arc::new(Pattern::compile(query, definitions)?) })
    }

    /// For one that sends a message: refuses a `RETURN` that can give no object.
    pub fn sending(self) -> Result<Self, Diagnostics> {
        match self.pattern.result.as_ref().and_then(|result| Some((result, result.kind()?))) {
            Some((result, kind)) if kind != Kind::Object => Err(not_an_object(&result.span, kind).into()),
            _ => Ok(self),
        }
    }

    /// How messages speak of it. A lone pattern has no name.
    pub fn title(&self) -> String {
        title(&self.name.text)
    }

    /// The message that a match sends.
    pub fn message<'a>(
        &'a self,
        found: &'a Match,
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
    pub fn identity(&self, found: &Match) -> u128 {
        derived_identity(derived_identity(found.identity(), self.pattern.identity), xxh3_128(self.name.text.as_bytes()))
    }
}

fn not_an_object(span: &Span, kind: Kind) -> Diagnostic {
    let mistake = Diagnostic::new(span, format!("`RETURN` gives {kind}, not an object"));
    mistake.help("its fields are the message's arguments: `RETURN {total: …}`")
}

pub(crate) fn title(name: &str) -> String {
    if name.is_empty() { "the pattern".into() } else { format!("the pattern `{name}`") }
}

/// The identity of the thing at one place among those that followed from a cause.
pub(crate) fn derived_identity(cause: u128, place: u128) -> u128 {
    xxh3_128([cause.to_le_bytes(), place.to_le_bytes()].as_flattened())
}
