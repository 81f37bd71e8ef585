//! Backslash escapes, as logs write them.

use std::fmt::Write;

use memchr::{memchr, memchr2};

use crate::value::{Text, read_escape};

/// The offset of the first quote from `at` on that no backslash escapes.
#[inline]
pub(super) fn closing_quote(line: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr2(b'"', b'\\', line.get(at..)?)?;
        if line[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
}

/// The escapes that a format has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escapes {
    /// `\xHH` and `\\`.
    Bytes,
    /// Those, and the others of JSON, C and Go.
    All,
}

/// The text that `written` stands for. An unknown escape stays as it is, and so does a byte that is not UTF-8.
#[inline]
pub(super) fn unescape(written: &str, escapes: Escapes) -> Text<'_> {
    match memchr(b'\\', written.as_bytes()) {
        None => written.into(),
        Some(_) => unescaped(written, escapes).into(),
    }
}

fn unescaped(mut written: &str, escapes: Escapes) -> String {
    let mut bytes = Vec::with_capacity(written.len());
    while let Some(at) = written.find('\\') {
        let (before, rest) = written.split_at(at);
        bytes.extend(before.as_bytes());
        let length = if let Some(byte) = hex_after(rest, r"\x", 2) {
            bytes.push(byte as u8);
            4
        } else {
            let (c, length) = escaped_char(rest, escapes).unwrap_or(('\\', 1));
            bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
            length
        };
        written = &rest[length..];
    }
    bytes.extend(written.as_bytes());
    String::from_utf8(bytes).unwrap_or_else(|error| with_bytes_escaped(error.as_bytes()))
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escaped_char(text: &str, escapes: Escapes) -> Option<(char, usize)> {
    match text.as_bytes().get(1)? {
        b'\\' => Some(('\\', 2)),
        _ if escapes == Escapes::Bytes => None,
        b'a' => Some(('\u{7}', 2)),
        b'v' => Some(('\u{b}', 2)),
        b'U' => Some((char::from_u32(hex_after(text, r"\U", 8)?)?, 10)),
        _ => read_escape(text),
    }
}

fn hex_after(text: &str, opener: &str, digits: usize) -> Option<u32> {
    let mut digits = text.strip_prefix(opener)?.get(..digits)?.chars();
    digits.try_fold(0, |number, digit| Some(number << 4 | digit.to_digit(16)?))
}

fn with_bytes_escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            _ = write!(text, r"\x{byte:02x}");
        }
    }
    text
}
