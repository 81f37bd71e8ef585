//! Text that carries how it is to be compared.

use std::sync::Arc;

use super::{Text, Value};

/// Text with an order of its own, such as a version. In every other way it is text.
#[derive(Clone, Debug)]
pub struct Tagged(Arc<(Tag, Text<'static>)>);

/// How tagged text compares. Stored snapshots hold it by its position, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Tag {
    Version,
    Address,
    CodePoints,
    /// YAML's `0644`, which is octal to some readers and decimal to others, and so is no number here.
    LeadingZero,
}

impl Tagged {
    pub(crate) fn tag(&self) -> Tag {
        self.0.0
    }

    /// The text itself.
    pub fn text(&self) -> &Text<'static> {
        &self.0.1
    }
}

impl Value<'_> {
    pub(crate) fn tagged(tag: Tag, text: Text<'_>) -> Value<'static> {
        Value::Tagged(Tagged(Arc::new((tag, text.into_owned()))))
    }

    /// Digits that could be octal or decimal: text, and a gap where it meets a number.
    pub(crate) fn leading_zero(digits: &str) -> Value<'static> {
        Value::tagged(Tag::LeadingZero, digits.into())
    }

    #[inline]
    pub(crate) fn tag(&self) -> Option<Tag> {
        if let Value::Tagged(tagged) = self {
            Some(tagged.tag())
        } else {
            None
        }
    }
}
