//! What is wrong with an input, and where.

use std::fmt;
use std::sync::Arc;

use super::advice::Advisor;
use crate::limits::DATA_NESTING;
use crate::value::printable;

/// A bad record, or a reason that an input cannot be read any further.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    /// The name of the input.
    pub input: Arc<str>,
    /// The line, from 1, unless the error is of the input as a whole.
    pub line: Option<u64>,
    /// The byte in that line, from 1, where it is known.
    pub column: Option<u64>,
    /// What is wrong, and what to do about it.
    pub cause: String,
}

impl ReadError {
    pub(crate) fn new(
        input: &Arc<str>,
        line: impl Into<Option<u64>>,
        cause: impl ToString,
    ) -> Self {
        ReadError {
            input: input.clone(),
            line: line.into(),
            column: None,
            cause: cause.to_string(),
        }
    }

    /// Whether the input was ended on request, and nothing is wrong with it.
    #[cfg(feature = "cli")]
    pub(crate) fn is_interruption(&self) -> bool {
        self.cause == super::interrupt::INTERRUPTED
    }
}

/// `file:line:column: cause`, safe for a terminal.
impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable(&self.input))?;
        self.line
            .iter()
            .chain(&self.column)
            .try_for_each(|number| write!(f, ":{number}"))?;
        write!(f, ": {}", printable(&self.cause))
    }
}

impl std::error::Error for ReadError {}

/// An error at an offset in some text, before that text's place in its input is known.
#[derive(Clone, Debug)]
pub(crate) struct ParseError {
    pub offset: usize,
    pub cause: String,
    /// See [`Advisor::advise`].
    remedies: &'static [&'static str],
}

impl ParseError {
    pub fn new(offset: usize, cause: impl ToString) -> Self {
        ParseError {
            offset,
            cause: cause.to_string(),
            remedies: &[],
        }
    }

    pub fn with_remedies(self, remedies: &'static [&'static str]) -> Self {
        ParseError { remedies, ..self }
    }

    /// The cause, with the advice that the user can follow.
    pub fn message(&self, advisor: Advisor) -> String {
        advisor.advise(&self.cause, self.remedies)
    }

    /// The same error, in a text of which its own starts at `start`.
    pub fn within(self, start: usize) -> Self {
        ParseError {
            offset: start + self.offset,
            ..self
        }
    }
}

/// The text that `bytes` are, if they are UTF-8.
pub(super) fn utf8(bytes: &[u8]) -> Result<&str, ParseError> {
    let remedies = &[
        "name its encoding, as in `<encoding> windows-1252`",
        "convert it to UTF-8",
    ];
    str::from_utf8(bytes).map_err(|error| {
        ParseError::new(error.valid_up_to(), "the text is not UTF-8").with_remedies(remedies)
    })
}

pub(super) fn too_deep() -> String {
    format!("data nests deeper than the limit of {DATA_NESTING}")
}

#[cold]
pub(super) fn too_large() -> String {
    format!(
        "a record is larger than the limit of {} MiB",
        crate::limits::RECORD_BYTES >> 20
    )
}
