//! One key and its value, read a byte at a time.

use std::ops::Range;

use crate::input::error::ParseError;
use crate::input::formats::logs::escapes::{Escapes, closing_quote, unescape};
use crate::value::Value;

/// Where a pair is written in its line.
pub struct Pair {
    pub key: Range<usize>,
    /// The value with any quotes. A bare key has none.
    pub value: Option<Range<usize>>,
}

#[inline(always)]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

#[inline(always)]
pub fn ends_key(byte: u8) -> bool {
    is_space(byte) || matches!(byte, b'=' | b'"')
}

impl Pair {
    /// The pair that starts at `start`, where there is no space.
    #[inline]
    pub(in crate::input) fn at(line: &[u8], start: usize) -> Result<Pair, ParseError> {
        let key = start..find(line, start, ends_key);
        match line.get(key.end) {
            Some(b'"') => Err(not_logfmt(key.end, "a quote may only open a value")),
            Some(b'=') if key.is_empty() => Err(not_logfmt(start, "this value has no key")),
            Some(b'=') => Pair::after_key(line, key),
            _ => Ok(Pair { key, value: None }),
        }
    }

    /// The pair of a key that `=` follows.
    #[inline(always)]
    fn after_key(line: &[u8], key: Range<usize>) -> Result<Pair, ParseError> {
        let start = key.end + 1;
        let end = if line.get(start) == Some(&b'"') {
            let closing = closing_quote(line, start + 1);
            1 + closing.ok_or_else(|| not_logfmt(start, "this quote is not closed"))?
        } else {
            find(line, start, is_space)
        };
        if line.get(end).is_some_and(|&byte| !is_space(byte)) {
            return Err(not_logfmt(end, "text follows the closing quote"));
        }
        let value = Some(start..end);
        Ok(Pair { key, value })
    }

    /// The offset after it.
    pub fn end(&self) -> usize {
        self.value.as_ref().unwrap_or(&self.key).end
    }

    /// The offset of a single quote that opens its value and is not closed there, as in auditd's `msg='op=login res=failed'`.
    pub fn open_single_quote(&self, line: &[u8]) -> Option<usize> {
        let value = self.value.clone()?;
        match line[value.clone()] {
            [b'\'', .., b'\''] => None,
            [b'\'', ..] => Some(value.start),
            _ => None,
        }
    }

    pub fn key<'a>(&self, line: &'a str) -> &'a str {
        &line[self.key.clone()]
    }

    #[inline(always)]
    pub fn value<'a>(&self, line: &'a str) -> Value<'a> {
        let Some(value) = &self.value else {
            return true.into();
        };
        let written = &line[value.clone()];
        Value::Untyped(match written.as_bytes() {
            [b'"', .., _] => unescape(&written[1..written.len() - 1], Escapes::All),
            _ => written.into(),
        })
    }
}

/// The offset of the first such byte from `start` on, or else of the line's end.
#[inline(always)]
pub fn find(line: &[u8], start: usize, is_wanted: impl Fn(u8) -> bool) -> usize {
    let distance = line[start..].iter().position(|&byte| is_wanted(byte));
    distance.map_or(line.len(), |distance| start + distance)
}

#[cold]
pub(in crate::input) fn not_logfmt(offset: usize, cause: &str) -> ParseError {
    ParseError::new(offset, format!("not valid logfmt: {cause}"))
}
