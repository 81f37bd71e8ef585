//! Finds the records in JSON of any layout, and blanks its comments and trailing commas on the way.
//!
//! Blanking keeps every offset, so the scan and its messages then see plain JSON.

use memchr::{memchr, memchr3, memmem};

use super::skipper::JsonSkipper;
use super::{BYTE_ORDER_MARK, skip_nuls};
use crate::input::block::RecordFrame;
use crate::input::cutter::Boundaries;
use crate::input::error::ParseError;
use crate::input::oversized::Skipper;
use crate::json::{Projection, Scanner, TextIndex};
use crate::limits::DATA_NESTING;

pub struct Framer {
    scanner: Scanner,
    index: TextIndex,
    /// Whether the elements of a top-level array are the records, rather than the array.
    splits_arrays: bool,
    place: ArrayPosition,
}

#[derive(Clone, Copy, PartialEq)]
enum ArrayPosition {
    Top,
    BeforeElement,
    AfterElement,
}

impl Framer {
    pub fn new(splits_arrays: bool) -> Self {
        Framer {
            scanner: Scanner::new(Projection::default(), true),
            index: TextIndex::default(),
            splits_arrays,
            place: ArrayPosition::Top,
        }
    }
}

impl Boundaries for Framer {
    fn cut(&mut self, bytes: &mut [u8], at_end: bool, frames: &mut Vec<RecordFrame>) -> usize {
        self.index.of(bytes);
        let mut at = 0;
        loop {
            let start = next_token(bytes, at, at_end);
            let Some(&byte) = bytes.get(start) else {
                if at_end && self.place != ArrayPosition::Top {
                    frames.push(Err(ParseError::new(
                        at,
                        "not valid JSON: the array is cut off",
                    )));
                }
                return start;
            };
            (self.place, at) = match (self.place, byte) {
                (place, 0) => {
                    let end = skip_nuls(bytes, start);
                    bytes[start..end].fill(b' ');
                    (place, end)
                }
                (ArrayPosition::Top, b'[') if self.splits_arrays => {
                    (ArrayPosition::BeforeElement, start + 1)
                }
                (ArrayPosition::BeforeElement | ArrayPosition::AfterElement, b']') => {
                    (ArrayPosition::Top, start + 1)
                }
                (ArrayPosition::AfterElement, b',') => (ArrayPosition::BeforeElement, start + 1),
                (ArrayPosition::BeforeElement, b',') => {
                    frames.push(Err(ParseError::new(
                        start,
                        "not valid JSON: there is no value before this `,`",
                    )));
                    (ArrayPosition::BeforeElement, start + 1)
                }
                (_, b'/') if !at_end && is_open_comment(&bytes[start..]) => return start,
                (ArrayPosition::AfterElement, _) => {
                    frames.push(Err(ParseError::new(
                        start,
                        "not valid JSON: expected `,` or `]`",
                    )));
                    (ArrayPosition::BeforeElement, start)
                }
                (place, _) => {
                    let end = match self.value_end(bytes, start) {
                        Some(end) => end,
                        None if at_end => bytes.len(),
                        None => return start,
                    };
                    frames.push(Ok(start..start + bytes[start..end].trim_ascii_end().len()));
                    (
                        if place == ArrayPosition::Top {
                            ArrayPosition::Top
                        } else {
                            ArrayPosition::AfterElement
                        },
                        end,
                    )
                }
            };
        }
    }

    fn skipper(&mut self) -> Box<dyn Skipper> {
        // The framer goes on as if the value had ended.
        if self.place == ArrayPosition::BeforeElement {
            self.place = ArrayPosition::AfterElement;
        }
        Box::new(JsonSkipper::new(self.place != ArrayPosition::Top))
    }
}

impl Framer {
    /// The end of the value at `start`, valid or not; none if it runs to the end of `bytes`.
    fn value_end(&mut self, bytes: &mut [u8], start: usize) -> Option<usize> {
        let is_container = matches!(bytes[start], b'{' | b'[');
        let ends_element =
            |byte: u8| self.place != ArrayPosition::Top && matches!(byte, b',' | b']');
        match self.scanner.scan(self.index.again(bytes), start) {
            Some(end) if is_container => Some(end),
            Some(end)
                if bytes
                    .get(end)
                    .is_none_or(|&next| next <= b' ' || next == b'/' || ends_element(next)) =>
            {
                if end < bytes.len() {
                    Some(end)
                } else {
                    None
                }
            }
            _ if is_container => container_end(bytes, start, self.place == ArrayPosition::Top),
            _ => (start + 1..bytes.len()).find(|&at| bytes[at] == b'\n' || ends_element(bytes[at])),
        }
    }
}

/// Counts brackets, for a list or object that is not plain JSON.
pub fn container_end(bytes: &mut [u8], start: usize, is_top: bool) -> Option<usize> {
    let mut at = start;
    let mut depth = 0_usize;
    // The last token's offset, and the first byte of the one before it.
    let mut last = start;
    let mut before_last = b',';
    loop {
        at = next_token(bytes, at, false);
        let byte = *bytes.get(at)?;
        let is_value_due = |previous: u8| matches!(previous, b'{' | b'[' | b',' | b':');
        let mut next = at + 1;
        match byte {
            // An element that was cut off must not swallow the next, which stands in place of a key.
            b'{' if !is_top
                && depth == 1
                && bytes[start] == b'{'
                && bytes[last] != b':'
                && bytes[last..at].contains(&b'\n') =>
            {
                return Some(if bytes[last] == b',' { last } else { at });
            }
            // Nor must any record swallow those on the lines below it.
            b'{' if at > start
                && bytes[at - 1] == b'\n'
                && (!is_value_due(bytes[last]) || depth > DATA_NESTING) =>
            {
                return memmem::find(&bytes[start..], b"\n{").map(|length| start + length);
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => {
                if bytes[last] == b',' && !is_value_due(before_last) {
                    bytes[last] = b' ';
                }
                depth -= 1;
                if depth == 0 {
                    return Some(next);
                }
            }
            b'"' => next = string_end(bytes, at)?,
            b'/' if is_open_comment(&bytes[at..]) => return None,
            _ => {}
        }
        before_last = bytes[last];
        last = at;
        at = next;
    }
}

/// A string that is not closed ends with its line.
pub fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += memchr3(b'"', b'\\', b'\n', bytes.get(at..)?)?;
        match bytes[at] {
            b'"' => return Some(at + 1),
            b'\n' => return Some(at),
            _ => {
                at += if bytes.get(at + 1) == Some(&b'\n') {
                    1
                } else {
                    2
                }
            }
        }
    }
}

/// Moves past space and whole comments, which it blanks.
pub fn next_token(bytes: &mut [u8], mut at: usize, at_end: bool) -> usize {
    loop {
        let rest = &mut bytes[at..];
        let comment = match rest {
            [b' ' | b'\t' | b'\r' | b'\n', ..] => {
                at += 1;
                continue;
            }
            [b'/', b'/', ..] => {
                memchr(b'\n', rest).or(if at_end { Some(rest.len()) } else { None })
            }
            [b'/', b'*', text @ ..] => memmem::find(text, b"*/").map(|length| length + 4),
            [0xef, ..] if rest.starts_with(BYTE_ORDER_MARK) => Some(BYTE_ORDER_MARK.len()),
            _ => None,
        };
        let Some(length) = comment else { return at };
        for byte in rest[..length].iter_mut().filter(|byte| **byte != b'\n') {
            *byte = b' ';
        }
    }
}

/// Whether what `next_token` stopped at is a comment with its end yet to come.
pub fn is_open_comment(rest: &[u8]) -> bool {
    matches!(rest, [b'/'] | [b'/', b'/' | b'*', ..])
}
