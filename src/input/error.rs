//! What is wrong with an input, and where.

use std::fmt;
use std::sync::Arc;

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
    pub(crate) fn new(input: &Arc<str>, line: impl Into<Option<u64>>, cause: impl ToString) -> Self {
        ReadError { input: input.clone(), line: line.into(), column: None, cause: cause.to_string() }
    }
}

/// `file:line:column: cause`, safe for a terminal.
impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable(&self.input))?;
        self.line.iter().chain(&self.column).try_for_each(|number| write!(f, ":{number}"))?;
        write!(f, ": {}", printable(&self.cause))
    }
}

impl std::error::Error for ReadError {}

/// An error at an offset in some text, before that text's place in its input is known.
#[derive(Clone, Debug)]
pub(crate) struct ParseError {
    pub offset: usize,
    pub cause: String,
    advice: Option<&'static Advice>,
}

/// What to do about an error, for a user who has the reader's flags and for one who can only change the file.
#[derive(Debug)]
pub(crate) struct Advice {
    pub with_flags: &'static str,
    pub without_flags: &'static str,
}

impl Advice {
    pub fn text(&self, has_flags: bool) -> &'static str {
        if has_flags { self.with_flags } else { self.without_flags }
    }
}

impl ParseError {
    pub fn new(offset: usize, cause: impl ToString) -> Self {
        ParseError { offset, cause: cause.to_string(), advice: None }
    }

    pub fn advising(self, advice: &'static Advice) -> Self {
        ParseError { advice: Some(advice), ..self }
    }

    /// The cause, with the advice that the user can follow.
    pub fn message(self, has_flags: bool) -> String {
        match self.advice {
            Some(advice) => format!("{}; {}", self.cause, advice.text(has_flags)),
            None => self.cause,
        }
    }

    /// The same error, in a text of which its own starts at `start`.
    pub fn within(self, start: usize) -> Self {
        ParseError { offset: start + self.offset, ..self }
    }
}

/// The text that `bytes` are, if they are UTF-8.
pub(super) fn utf8(bytes: &[u8]) -> Result<&str, ParseError> {
    const ADVICE: Advice = Advice {
        with_flags: "name its encoding, as in `--encoding windows-1252`",
        without_flags: "convert it to UTF-8",
    };
    str::from_utf8(bytes)
        .map_err(|error| ParseError::new(error.valid_up_to(), "the text is not UTF-8").advising(&ADVICE))
}

pub(super) fn too_deep() -> String {
    format!("data nests deeper than the limit of {DATA_NESTING}")
}

#[cold]
pub(super) fn too_large() -> String {
    format!("a record is larger than the limit of {} MiB", crate::limits::RECORD_BYTES >> 20)
}
