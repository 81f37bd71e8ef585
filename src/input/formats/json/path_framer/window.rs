//! The bytes that the framer has at hand, and where the tokens in them end.

use super::super::framer::string_end;
use super::super::{explain, skip_space};
use crate::input::block::RecordFrame;
use crate::input::error::{ParseError, utf8};
use crate::json::{Scanner, TextIndex};

/// How far past a `{` its first key is looked for.
const LOOKAHEAD: usize = 256;

/// A block, as far as `end`, and what has been found in it.
pub struct Window<'a> {
    pub block: &'a mut [u8],
    pub index: &'a TextIndex,
    pub end: usize,
    /// Whether no more of the document can follow `end`.
    pub is_last: bool,
    pub frames: &'a mut Vec<RecordFrame>,
}

/// Why the framer cannot take the next token.
pub enum Halt {
    NeedsMore,
    Invalid(ParseError),
}

impl From<ParseError> for Halt {
    fn from(error: ParseError) -> Self {
        Halt::Invalid(error)
    }
}

impl Window<'_> {
    pub fn bytes(&self) -> &[u8] {
        &self.block[..self.end]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.block[..self.end]
    }

    /// The end of the value at `at`, if that is valid and whole. Where the window is a line, `scanner` must stop at one.
    #[inline]
    pub fn scan(&self, scanner: &mut Scanner, at: usize) -> Option<usize> {
        scanner.scan(self.index.again(self.block), at)
    }

    /// The text of the scalar at `at`.
    pub fn valid_scalar(
        &self,
        scanner: &mut Scanner,
        at: usize,
        is_top: bool,
    ) -> Result<&str, Halt> {
        let end = self.scalar_end(at, is_top)?;
        let text = utf8(&self.block[at..end]).map_err(|error| error.within(at))?;
        if self.scan(scanner, at) == Some(end) {
            Ok(text)
        } else {
            Err(explain(text).within(at).into())
        }
    }

    /// The end of the scalar at `at`, valid or not. A number that ends an open document may have been cut.
    pub fn scalar_end(&self, at: usize, is_top: bool) -> Result<usize, Halt> {
        let bytes = self.bytes();
        let end = if bytes[at] == b'"' {
            string_end(bytes, at)
        } else {
            (at + 1..bytes.len()).find(|&end| b" \t\r\n,]}/".contains(&bytes[end]))
        };
        match end {
            Some(end) => Ok(end),
            None if self.is_last && is_top => Ok(bytes.len()),
            None => Err(Halt::NeedsMore),
        }
    }

    /// Whether an object starts here whose first key is `key`.
    pub fn begins_with_key(&self, at: usize, key: Option<&String>) -> Result<bool, Halt> {
        let (b'{', Some(key)) = (self.block[at], key) else {
            return Ok(false);
        };
        let near = &self.block[at..self.end.min(at + LOOKAHEAD)];
        let rest = &near[skip_space(near, 1)..];
        let quoted = [b"\"", key.as_bytes(), b"\""].concat();
        if !self.is_last && near.len() < LOOKAHEAD && quoted.starts_with(rest) {
            return Err(Halt::NeedsMore);
        }
        Ok(rest.starts_with(&quoted))
    }
}
