//! Finds the end of a JSON string, number or word, and checks it on the way.

use std::hint::{cold_path, select_unpredictable};

use super::kernel::{Lanes, WIDTH, window};
use crate::value::Value;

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
    ///
    /// Nothing here makes a call, which would drive the caller's loop out of its registers.
    #[inline(always)]
    pub fn end(
        self,
        lanes: impl Lanes,
        bytes: &[u8],
        start: usize,
        has_escape: &mut bool,
    ) -> Option<usize> {
        match self {
            Scalar::String => string_end(lanes, bytes, start, has_escape),
            Scalar::Number => number_end(lanes, bytes, start),
            Scalar::Word => word_end(bytes, start),
        }
    }
}

#[inline(always)]
fn string_end(
    lanes: impl Lanes,
    bytes: &[u8],
    start: usize,
    has_escape: &mut bool,
) -> Option<usize> {
    let mut at = start + 1;
    loop {
        if let Some(window) = window(bytes, at) {
            let stops = lanes.string_stops(window);
            if stops == 0 {
                at += WIDTH;
                continue;
            }
            at += stops.trailing_zeros() as usize;
        } else {
            cold_path();
            while !matches!(bytes.get(at)?, b'"' | b'\\' | ..b' ') {
                at += 1;
            }
        }
        if *bytes.get(at)? == b'"' {
            return Some(at + 1);
        }
        at = escape_end(bytes, at)?;
        *has_escape = true;
    }
}

#[inline(always)]
fn escape_end(bytes: &[u8], start: usize) -> Option<usize> {
    // A table, since which letter comes is what a branch cannot predict.
    const IS_SHORT: [bool; 256] = {
        let mut table = [false; 256];
        let mut letters = br#""\/bfnrt"#.as_slice();
        while let [letter, rest @ ..] = letters {
            table[*letter as usize] = true;
            letters = rest;
        }
        table
    };
    let &[b'\\', letter] = window(bytes, start)? else {
        return None;
    };
    if IS_SHORT[usize::from(letter)] {
        return Some(start + 2);
    }
    (letter == b'u'
        && bytes
            .get(start + 2..start + 6)?
            .iter()
            .all(u8::is_ascii_hexdigit))
    .then_some(start + 6)
}

/// One look at the digits settles a number that is short and has no exponent.
#[inline(always)]
fn number_end(lanes: impl Lanes, bytes: &[u8], start: usize) -> Option<usize> {
    let Some(text) = window::<{ WIDTH + 1 }>(bytes, start) else {
        return any_number_end(bytes, start);
    };
    let sign = usize::from(text[0] == b'-');
    let digits = lanes.digits(text.first_chunk()?) | sign as u32;
    let whole = digits.trailing_ones() as usize;
    let mut is_valid = (whole > sign) & ((text[sign] != b'0') | (whole == sign + 1));
    let mut length = whole;
    if text[whole] == b'.' {
        length = (digits | digits.wrapping_add(1)).trailing_ones() as usize;
        is_valid &= length > whole + 1;
    }
    if length == WIDTH || text[length] | 0x20 == b'e' {
        return any_number_end(bytes, start);
    }
    is_valid.then_some(start + length)
}

#[inline(always)]
fn any_number_end(bytes: &[u8], start: usize) -> Option<usize> {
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
