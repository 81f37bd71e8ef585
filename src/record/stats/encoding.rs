//! Values as bytes that outlive their record: a letter for the type, and then the value's text.

use crate::value::{Key, Number, Tag, Value};

const TEXT: u8 = b's';
const CELL: u8 = b'u';
const TIME: u8 = b't';
const DURATION: u8 = b'd';
const JSON: u8 = b'j';
const VERSION: u8 = b'v';
const ADDRESS: u8 = b'a';
const CODE_POINTS: u8 = b'c';

/// It stands between the values of a key with several, and is never part of UTF-8.
pub(super) const SEPARATOR: u8 = 0xff;

/// Appends a value, with its type.
#[inline]
pub(super) fn push_value(value: &Value<'_>, out: &mut Vec<u8>) {
    match value {
        Value::Text(text) => push_text(TEXT, text, out),
        Value::Untyped(cell) => push_text(CELL, cell, out),
        Value::Time(_) => push_text(TIME, &value.to_text(), out),
        Value::Duration(_) => push_text(DURATION, &value.to_text(), out),
        Value::Tagged(tagged) => {
            let letter = match tagged.tag() {
                Tag::Version => VERSION,
                Tag::Address => ADDRESS,
                Tag::CodePoints => CODE_POINTS,
                Tag::LeadingZero => TEXT,
            };
            push_text(letter, tagged.text(), out);
        }
        _ => {
            out.push(JSON);
            value.push_json(out);
        }
    }
}

/// Appends values for [`decode_all`].
pub(super) fn push_all(values: &[Value<'_>], out: &mut Vec<u8>) {
    for value in values {
        push_value(value, out);
        out.push(SEPARATOR);
    }
}

/// Appends a value as a key. It tells values apart as [`Key::write_as_json`] does, but need not escape text.
#[inline]
pub(super) fn push_key(value: &Value<'_>, out: &mut Vec<u8>) {
    if let Some((letter, text)) = plain_key(value) {
        out.push(letter);
        return out.extend_from_slice(text);
    }
    match value {
        Value::Untyped(cell) => {
            let start = out.len();
            out.push(JSON);
            Key::write_as_json(value, out);
            if out[start + 1] == b'"' {
                out.truncate(start);
                push_text(TEXT, cell, out);
            }
        }
        Value::Time(_) | Value::Duration(_) => push_text(TEXT, &value.to_text(), out),
        _ => push_value(value, out),
    }
}

/// The letter and the text that [`push_key`] would write, for the keys that need no work.
#[inline(always)]
pub(super) fn plain_key<'v>(value: &'v Value<'_>) -> Option<(u8, &'v [u8])> {
    match value {
        Value::Text(text) => Some((TEXT, text.as_bytes())),
        Value::Untyped(cell) if is_plain_text(cell) => Some((TEXT, cell.as_bytes())),
        Value::Untyped(cell) if is_plain_integer(cell) => Some((JSON, cell.as_bytes())),
        _ => None,
    }
}

/// Whether a cell is surely no number, boolean or null.
#[inline]
fn is_plain_text(cell: &str) -> bool {
    match cell.as_bytes() {
        [b't' | b'T', b'r' | b'R', ..] | [b'f' | b'F', b'a' | b'A', ..] => false,
        [first, ..] => *first > b'9' || *first == b'/',
        [] => false,
    }
}

#[inline]
fn is_plain_integer(cell: &str) -> bool {
    matches!(cell.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 18 && rest.iter().all(u8::is_ascii_digit))
}

#[inline]
fn push_text(letter: u8, text: &str, out: &mut Vec<u8>) {
    out.push(letter);
    out.extend_from_slice(text.as_bytes());
}

/// The value that [`push_value`] or [`push_key`] wrote.
#[inline]
pub(super) fn decode(bytes: &[u8]) -> Value<'_> {
    let text = str::from_utf8(&bytes[1..]).expect("a value is encoded as UTF-8");
    let as_text = Value::from(text);
    match bytes[0] {
        TEXT => as_text,
        CELL => Value::Untyped(text.into()),
        TIME => as_text.as_time().map_or(as_text, Value::Time),
        DURATION => as_text.as_duration().map_or(as_text, Value::Duration),
        VERSION => Value::tagged(Tag::Version, text.into()),
        ADDRESS => Value::tagged(Tag::Address, text.into()),
        CODE_POINTS => Value::tagged(Tag::CodePoints, text.into()),
        _ => match Value::from_json(text) {
            // The key of the cell `1.50` keeps that spelling.
            Value::Number(number) if !is_shortest(number, text) => Value::Untyped(text.into()),
            other => other,
        },
    }
}

fn is_shortest(number: Number, spelling: &str) -> bool {
    is_plain_integer(spelling) || number.to_string() == spelling
}

/// The values of a key, of which there may be none.
pub(super) fn decode_all(key: &[u8]) -> impl Iterator<Item = Value<'_>> {
    key.split(|byte| *byte == SEPARATOR)
        .filter(|part| !part.is_empty())
        .map(decode)
}
