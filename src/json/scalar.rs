//! Finds the end of a JSON string, number or word, and checks it on the way.

use std::hint::{cold_path, select_unpredictable};

use super::index::{IndexedText, Lookahead, REACH};
use crate::value::Value;
use crate::vector::{WIDTH, window};

/// The kinds of value that hold no others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    String,
    Number,
    Word,
}

impl Scalar {
    /// The only kind that could start with `byte`.
    #[inline(always)]
    pub fn starting_with(byte: u8) -> Self {
        match byte {
            b'"' => Scalar::String,
            b'a'.. => Scalar::Word,
            _ => Scalar::Number,
        }
    }

    /// The offset after a valid scalar of this kind at `start`. A string's first quote is taken on trust.
    #[inline(always)]
    pub fn end(self, text: IndexedText<'_>, start: usize) -> Option<usize> {
        if let Some(ahead) = text.lookahead(start)
            && let Some(end) = self.short_end(ahead, 0)
        {
            return Some(end);
        }
        self.any_end(text, start)
    }

    /// The end of the scalar that starts `distance` bytes on, within a window, if one look shows it to be valid.
    #[inline(always)]
    pub fn short_end(self, ahead: Lookahead<'_>, distance: usize) -> Option<usize> {
        let distance = distance % WIDTH;
        let bytes = &ahead.bytes()[distance..];
        let length = match self {
            Scalar::String => {
                let quote = (ahead.stops(distance) & !1).trailing_zeros() as usize;
                if quote < 64 && bytes[quote] == b'"' {
                    Some(quote + 1)
                } else {
                    None
                }
            }
            Scalar::Number => short_number_length(bytes, ahead.non_digits(distance)),
            Scalar::Word => word_end(bytes, 0),
        };
        Some(ahead.offset() + distance + length?)
    }

    /// The same as [`end`](Self::end), for a scalar of any length and in any place.
    ///
    /// Nothing here makes a call, which would drive the caller's loop out of its registers.
    #[inline(always)]
    pub fn any_end(self, text: IndexedText<'_>, start: usize) -> Option<usize> {
        match self {
            Scalar::String => string_end(text, start),
            Scalar::Number => number_end(text.bytes(), start),
            Scalar::Word => word_end(text.bytes(), start),
        }
    }
}

#[inline(always)]
fn string_end(text: IndexedText<'_>, start: usize) -> Option<usize> {
    let bytes = text.bytes();
    let mut at = start + 1;
    loop {
        let stops = text.stops(at)?;
        if stops == 0 {
            at += REACH;
            continue;
        }
        at += stops.trailing_zeros() as usize;
        if *bytes.get(at)? == b'"' {
            return Some(at + 1);
        }
        cold_path();
        at = escape_end(bytes, at)?;
    }
}

#[inline(always)]
fn escape_end(bytes: &[u8], start: usize) -> Option<usize> {
    match bytes.get(start..)? {
        [
            b'\\',
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
            ..,
        ] => Some(start + 2),
        [b'\\', b'u', code @ ..] if code.get(..4)?.iter().all(u8::is_ascii_hexdigit) => {
            Some(start + 6)
        }
        _ => None,
    }
}

/// One look at the digits settles a number that is short and has no exponent.
#[inline(always)]
fn short_number_length(bytes: &[u8], non_digits: u64) -> Option<usize> {
    let sign = usize::from(bytes[0] == b'-');
    let ends = non_digits & !(sign as u64);
    let whole = ends.trailing_zeros() as usize;
    let has_leading_zero = (bytes[sign] == b'0') & (whole > sign + 1);
    if whole == sign || has_leading_zero {
        return None;
    }
    let mut length = whole;
    if bytes[whole] == b'.' {
        length = (ends & ends.wrapping_sub(1)).trailing_zeros() as usize;
        if length == whole + 1 {
            return None;
        }
    }
    if length == 64 || bytes[length] | 0x20 == b'e' {
        return None;
    }
    Some(length)
}

#[inline(always)]
fn number_end(bytes: &[u8], start: usize) -> Option<usize> {
    cold_path();
    let first = start + usize::from(*bytes.get(start)? == b'-');
    let mut at =
        digits_end(bytes, first).filter(|&end| bytes[first] != b'0' || end == first + 1)?;
    if bytes.get(at) == Some(&b'.') {
        at = digits_end(bytes, at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = digits_end(
            bytes,
            at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))),
        )?;
    }
    Some(at)
}

/// The offset after one digit or more.
#[inline(always)]
fn digits_end(bytes: &[u8], start: usize) -> Option<usize> {
    let count = bytes
        .get(start..)?
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    (count > 0).then_some(start + count)
}

/// The offset after one of [`Value::NON_FINITE`]. Only a walk asks, and only where it would otherwise fail.
#[inline(always)]
pub fn non_finite_end(bytes: &[u8], start: usize) -> Option<usize> {
    cold_path();
    let rest = bytes.get(start..)?;
    Value::NON_FINITE
        .iter()
        .find(|word| rest.starts_with(word.as_bytes()))
        .map(|word| start + word.len())
}

#[inline(always)]
fn word_end(bytes: &[u8], start: usize) -> Option<usize> {
    // Without a branch between `true` and `false`, which data flips at random.
    let end = start + 4 + usize::from(*bytes.get(start)? == b'f');
    let last: &[u8; 4] = window(bytes, end - 4)?;
    let is_word = (last == b"true") | (last == b"null");
    let is_false = last == b"alse";
    select_unpredictable(end == start + 5, is_false, is_word).then_some(end)
}
