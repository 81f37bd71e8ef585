//! JSON and NDJSON: where their records lie, and why a bad one is bad.

mod framer;
mod sniff;

use memchr::memchr_iter;
use serde::de::IgnoredAny;

pub(in crate::input) use framer::Framer;
pub(in crate::input) use sniff::{fits_other_format, sniff};

use crate::input::error::{ParseError, too_deep};
use crate::value::Value;

/// Files that are joined with `cat` keep theirs in the middle.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Where a line starts after any NUL bytes and byte-order mark, and where its value does.
#[inline(always)]
pub(in crate::input) fn line_start(bytes: &[u8], at: usize) -> (usize, usize) {
    if bytes[at] == b'{' {
        return (at, at);
    }
    let at = skip_nuls(bytes, at);
    let start = if bytes[at..].starts_with(BYTE_ORDER_MARK) { at + BYTE_ORDER_MARK.len() } else { at };
    (start, skip_blanks(bytes, start))
}

/// The end of the line, if there is only space between `at` and it.
#[inline(always)]
pub(in crate::input) fn line_end(bytes: &[u8], at: usize) -> Option<usize> {
    if bytes.get(at) == Some(&b'\n') {
        return Some(at);
    }
    Some(skip_blanks(bytes, at)).filter(|&end| matches!(bytes.get(end), None | Some(b'\n')))
}

/// The offset after any space at `at`, line breaks included.
#[inline]
pub(in crate::input) fn skip_space(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n')).count()
}

fn skip_blanks(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count()
}

/// Rotation leaves NUL bytes where a log's old records were.
fn skip_nuls(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..].iter().take_while(|&&byte| byte == 0).count()
}

/// Why the scan refused `json`, in the words of serde_json.
pub(in crate::input) fn explain(json: &str) -> ParseError {
    let mut masked = json.as_bytes().to_vec();
    Value::mask_non_finite(&mut masked);
    let Err(error) = serde_json::from_slice::<IgnoredAny>(&masked) else {
        return ParseError::new(0, too_deep());
    };
    let line_start = error.line().checked_sub(2).and_then(|skipped| memchr_iter(b'\n', json.as_bytes()).nth(skipped));
    let offset = (line_start.map_or(0, |newline| newline + 1) + error.column()).saturating_sub(1);
    let message = error.to_string();
    let cause = match message.rsplit_once(" at line ") {
        _ if error.is_eof() => "the value is cut off",
        Some((cause, _)) if cause.starts_with("control character") => {
            "a string is not closed, or has a control character"
        }
        Some((cause, _)) => cause,
        None => &message,
    };
    ParseError::new(offset, format!("not valid JSON: {cause}"))
}
