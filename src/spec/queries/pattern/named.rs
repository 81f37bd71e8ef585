//! A `$pattern` of an engine, and the message that each of its matches sends.

use std::sync::Arc;

use super::SequencePattern;
use crate::expr::Definitions;
use crate::syntax::{Diagnostic, Diagnostics, Query, Span, Word};
use crate::value::Kind;

/// A `$pattern`.
#[derive(Clone, Debug)]
pub(crate) struct NamedPattern {
    /// The message that it sends.
    pub name: Word,
    pub pattern: Arc<SequencePattern>,
}

impl NamedPattern {
    pub fn compile(
        name: &Word,
        query: &Query,
        definitions: &Definitions,
    ) -> Result<Self, Diagnostics> {
        Ok(NamedPattern {
            name: name.clone(),
            pattern: Arc::new(SequencePattern::compile(query, definitions)?),
        })
    }

    /// Refuses a `RETURN` that can give no object, for a pattern that sends a message.
    pub fn sending(self) -> Result<Self, Diagnostics> {
        match self
            .pattern
            .result
            .as_ref()
            .and_then(|result| Some((result, result.kind()?)))
        {
            Some((result, kind)) if kind != Kind::Object => {
                Err(not_an_object(&result.span, kind).into())
            }
            _ => Ok(self),
        }
    }

    /// How messages speak of it. A lone pattern has no name.
    pub fn title(&self) -> String {
        title(&self.name.text)
    }
}

pub(crate) fn not_an_object(span: &Span, kind: Kind) -> Diagnostic {
    let diagnostic = Diagnostic::new(span, format!("`RETURN` gives {kind}, not an object"));
    diagnostic.help("its fields are the message's arguments: `RETURN {total: …}`")
}

pub(crate) fn title(name: &str) -> String {
    if name.is_empty() {
        "the pattern".into()
    } else {
        format!("the pattern `{name}`")
    }
}
