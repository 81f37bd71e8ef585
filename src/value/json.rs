//! Reads values out of JSON that has already been validated, without copying it.

use std::ops::Range;

use serde::de::IgnoredAny;
use wide::u8x16;

use super::{Exact, List, Number, Object, Text, Value};
use crate::limits::DATA_NESTING;

/// The bytes that are searched for commas at once.
const STRETCH: usize = 64;

impl<'a> Value<'a> {
    /// The value of one piece of valid JSON with no space around it. Lists and objects stay unread.
    #[inline(always)]
    pub(crate) fn from_json(json: &'a str) -> Self {
        match json.as_bytes().first() {
            Some(b'"') => Value::Text(text_of(json)),
            Some(b'[') => Value::List(List::from_json(json)),
            Some(b'{') => Value::Object(Object::from_json(json)),
            Some(b't') => Value::Bool(true),
            Some(b'f') => Value::Bool(false),
            _ => Value::parse_number(json).unwrap_or_default(),
        }
    }

    /// Reads JSON text, keeping its numbers exact. Python's `NaN`, `Infinity` and `-Infinity` are allowed.
    ///
    /// ```
    /// let value = verdict::Value::parse_json("[1.00000000000000001]")?;
    /// assert_eq!(value.into_owned().to_string(), "[1.00000000000000001]");
    /// # Ok::<(), serde_json::Error>(())
    /// ```
    pub fn parse_json(json: &'a str) -> Result<Self, serde_json::Error> {
        if serde_json::from_str::<IgnoredAny>(json).is_err() {
            let mut masked = json.as_bytes().to_vec();
            Value::mask_non_finite(&mut masked);
            serde_json::from_slice::<IgnoredAny>(&masked)?;
        }
        let json = json.trim_ascii();
        if json.starts_with(['[', '{']) && skip_container(json.as_bytes(), 0).1 > DATA_NESTING {
            return Err(serde::de::Error::custom(format!(
                "data nests deeper than the limit of {DATA_NESTING}"
            )));
        }
        Ok(Value::from_json(json))
    }

    /// The numbers that JSON lacks, as Python writes them.
    pub(crate) const NON_FINITE: [&'static str; 3] = ["-Infinity", "Infinity", "NaN"];

    /// Lets serde_json judge JSON that has such numbers, by putting an empty list of the same length in the place of
    /// each. A string that holds such a word stays as valid as it was.
    pub(crate) fn mask_non_finite(json: &mut [u8]) {
        for word in Value::NON_FINITE {
            let mut at = 0;
            while let Some(distance) = memchr::memmem::find(&json[at..], word.as_bytes()) {
                let start = at + distance;
                at = start + word.len();
                json[start..at].fill(b' ');
                json[start] = b'[';
                json[at - 1] = b']';
            }
        }
    }
}

/// The members of a valid list or object, as spans. An object gives key, value, key, value.
pub(crate) struct Cursor<'a> {
    json: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(container: &'a str) -> Self {
        Cursor {
            json: container,
            at: 1,
        }
    }

    /// The value of an object's last field of this name.
    pub fn field(mut self, key: &str) -> Option<&'a str> {
        let mut found = None;
        while let Some((name, has_escape)) = self.pass() {
            let (value, _) = self.pass()?;
            let is_wanted = match has_escape {
                false => {
                    name.len() == key.len() + 2
                        && self.json.as_bytes()[name.start + 1..].starts_with(key.as_bytes())
                }
                true => *text_of(&self.json[name]) == *key,
            };
            found = if is_wanted { Some(value) } else { found };
        }
        found.map(|value| &self.json[value])
    }

    /// Where the next member lies, and whether it is a string with an escape.
    #[inline(always)]
    fn pass(&mut self) -> Option<(Range<usize>, bool)> {
        let bytes = self.json.as_bytes();
        let mut start = self.at;
        while matches!(bytes.get(start)?, b',' | b':' | ..=b' ') {
            start += 1;
        }
        let (end, has_escape) = match bytes[start] {
            b'"' => skip_string(bytes, start),
            b']' | b'}' => return None,
            b'[' | b'{' => (skip_container(bytes, start).0, false),
            _ => (
                find(bytes, start, |bytes| {
                    is(bytes, b',') | is_closer(bytes) | is_space(bytes)
                })?,
                false,
            ),
        };
        self.at = end;
        Some((start..end, has_escape))
    }
}

impl<'a> Iterator for Cursor<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        self.pass().map(|(member, _)| &self.json[member])
    }
}

/// Combines the elements of a valid list from the left. Gives none if there are none, or one is no [`Number`].
///
/// Finding all the commas in a stretch at once lets the processor read several numbers at a time. A comma within
/// some other element does no harm, since the start of that element is no number.
#[inline]
pub(super) fn reduce_numbers(
    list: &str,
    combine: impl Fn(Number, Number) -> Option<Number>,
) -> Option<Number> {
    let bytes = list.as_bytes();
    let close = bytes.len() - 1;
    let first_end = memchr::memchr(b',', bytes).unwrap_or(close);
    let mut so_far = number_in(&bytes[1..first_end])?;
    let mut start = first_end + 1;
    for at in (start..bytes.len()).step_by(STRETCH) {
        let mut ends = element_ends(&bytes[at..]);
        while ends != 0 {
            let end = at + ends.trailing_zeros() as usize;
            ends &= ends - 1;
            so_far = combine(so_far, number_in(&bytes[start..end])?)?;
            start = end + 1;
        }
    }
    Some(so_far)
}

/// A bit for each comma in the first stretch of the rest of a list, and for its closing bracket.
#[inline(always)]
fn element_ends(rest: &[u8]) -> u64 {
    let commas = |stretch: &[u8; STRETCH]| {
        let parts = stretch.as_chunks().0.iter().rev();
        parts.fold(0, |later, part| {
            later << 16 | u64::from(is(u8x16::from_array(*part), b',').to_bitmask())
        })
    };
    match rest.first_chunk() {
        Some(stretch) if rest.len() > STRETCH => commas(stretch),
        _ => {
            let mut padded = [0; STRETCH];
            padded[..rest.len()].copy_from_slice(rest);
            commas(&padded) | 1 << (rest.len() - 1)
        }
    }
}

#[inline(always)]
fn number_in(element: &[u8]) -> Option<Number> {
    match Number::parse_short(element.strip_prefix(b" ").unwrap_or(element)) {
        Some((digits, places)) => Some(Number::from_short(digits, places)),
        None => any_number_in(element),
    }
}

fn any_number_in(element: &[u8]) -> Option<Number> {
    match Exact::parse(str::from_utf8(element.trim_ascii()).ok()?)? {
        Exact::Held(number) => Some(number),
        Exact::Long(_) => None,
    }
}

/// The offset after the string that opens at `start`, and whether it has an escape.
#[inline(always)]
pub(super) fn skip_string(bytes: &[u8], start: usize) -> (usize, bool) {
    let mut at = start + 1;
    let mut has_escape = false;
    while let Some(stop) = find(bytes, at, |bytes| is(bytes, b'"') | is(bytes, b'\\')) {
        if bytes[stop] == b'"' {
            return (stop + 1, has_escape);
        }
        at = stop + 2;
        has_escape = true;
    }
    (bytes.len(), has_escape)
}

/// The offset after the list or object that opens at `start`, and how deeply it nests.
fn skip_container(bytes: &[u8], start: usize) -> (usize, usize) {
    let mut at = start;
    let mut depth = 0;
    let mut deepest = 0;
    while let Some(stop) = find(bytes, at, |bytes| {
        is(bytes, b'"') | is_opener(bytes) | is_closer(bytes)
    }) {
        at = stop + 1;
        match bytes[stop] {
            b'"' => at = skip_string(bytes, stop).0,
            b'[' | b'{' => (depth, deepest) = (depth + 1, deepest.max(depth + 1)),
            _ if depth == 1 => break,
            _ => depth -= 1,
        }
    }
    (at, deepest)
}

#[inline(always)]
pub(super) fn find_space_or_quote(bytes: &[u8], from: usize) -> Option<usize> {
    find(bytes, from, |bytes| is(bytes, b'"') | is_space(bytes))
}

/// The offset of the first byte from `at` on that is `wanted`. Most lie too near for a call of `memchr` to pay.
#[inline(always)]
fn find(bytes: &[u8], mut at: usize, wanted: impl Fn(u8x16) -> u8x16) -> Option<usize> {
    let among = |window: &[u8; 16]| wanted(u8x16::from_array(*window)).to_bitmask();
    let found = loop {
        let rest = bytes.get(at..)?;
        match (rest.first_chunk(), bytes.last_chunk()) {
            (Some(window), _) if let found @ 1.. = among(window) => break found,
            (Some(_), _) => at += 16,
            (None, Some(last)) => break among(last) >> (16 - rest.len()),
            (None, None) => {
                break among(&std::array::from_fn(|place| {
                    *rest.get(place).unwrap_or(&b'a')
                }));
            }
        }
    };
    if found == 0 {
        None
    } else {
        Some(at + found.trailing_zeros() as usize)
    }
}

#[inline(always)]
fn is(bytes: u8x16, byte: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn is_space(bytes: u8x16) -> u8x16 {
    bytes.min(u8x16::splat(b' ')).simd_eq(bytes)
}

/// A bracket differs from its brace in one bit.
#[inline(always)]
fn is_opener(bytes: u8x16) -> u8x16 {
    is(bytes | u8x16::splat(0x20), b'{')
}

#[inline(always)]
fn is_closer(bytes: u8x16) -> u8x16 {
    is(bytes | u8x16::splat(0x20), b'}')
}

/// The text of a valid JSON string, given with its quotes.
#[inline]
pub(crate) fn text_of(string: &str) -> Text<'_> {
    let inner = &string[1..string.len() - 1];
    let has_escape = match inner.as_bytes() {
        short if short.len() < 16 => inner.bytes().any(|byte| byte == b'\\'),
        long => memchr::memchr(b'\\', long).is_some(),
    };
    if has_escape {
        unescape(inner).into()
    } else {
        inner.into()
    }
}

fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = memchr::memchr(b'\\', rest.as_bytes()) {
        let (c, length) = read_escape(&rest[at..]).unwrap_or(('\\', 1));
        text.push_str(&rest[..at]);
        text.push(c);
        rest = &rest[at + length..];
    }
    text + rest
}

/// The character and length of the JSON escape that starts `text`. Half a surrogate pair, which
/// serde_json would refuse, is U+FFFD.
pub(crate) fn read_escape(text: &str) -> Option<(char, usize)> {
    let unit_at = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        digits.chars().try_fold(0, |unit, digit| {
            Some(unit << 4 | digit.to_digit(16)? as u16)
        })
    };
    let c = match text.as_bytes().get(1)? {
        b'u' => {
            let units = [unit_at(0)?]
                .into_iter()
                .chain(std::iter::once(6).filter_map(unit_at));
            let c = char::decode_utf16(units)
                .next()?
                .unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((c, 6 * c.len_utf16()));
        }
        byte @ (b'"' | b'\\' | b'/') => char::from(*byte),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => return None,
    };
    Some((c, 2))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn numbers_are_combined_as_the_elements_are() {
        #[rustfmt::skip]
        let elements = [
            "0", "7", "-12", "999.25", "-0.5", "12345678.9", "0.12345678901234567", "-1.5E-7", "123456789012345678",
            "1e400", "123456789012345678901234567890123", "NaN", "null", "\"1\"", "\"é,2,é\"", "[3,4,5]", "{}",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let sorts = if random.u8(..4) == 0 {
                elements.len()
            } else {
                9
            };
            let [before, after] = [(); 2].map(|()| ["", "", " ", "\n  "][random.usize(..4)]);
            let length = random.usize(..30);
            let element = |_| format!("{before}{}{after}", elements[random.usize(..sorts)]);
            let json = format!("[{}]", (0..length).map(element).join(","));
            let plain: List<'_> = List::from_json(&json).iter().collect();
            assert_eq!(
                reduce_numbers(&json, Number::sub),
                plain.reduce_numbers(Number::sub),
                "{json}"
            );
        }
    }
}
