//! Writes JSON as YAML that means the same to readers of YAML 1.1 and 1.2.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::value::{Cursor, Text, text_of};

/// The words that some reader takes for null or a boolean, in any case.
const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

/// A longer key needs a `?` before it, as YAML looks only 1,024 characters ahead for the colon.
const LONGEST_PLAIN_KEY: usize = 1000;

/// Every document has its marker, so that outputs can be joined.
pub(super) fn push_document(json: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(b"---\n");
    push_node(json, 0, out);
}

/// Writes a value whose first line has been indented already.
fn push_node(json: &str, indent: usize, out: &mut Vec<u8>) {
    if !is_block(json) {
        push_scalar(json, out);
        out.push(b'\n');
    } else if json.starts_with('[') {
        for (position, element) in Cursor::new(json).enumerate() {
            push_spaces(if position == 0 { 0 } else { indent }, out);
            out.extend_from_slice(b"- ");
            push_node(element, indent + 2, out);
        }
    } else {
        // YAML forbids a repeated key. The last value counts, as it does in a rule.
        let fields = Cursor::new(json).tuples();
        let fields: IndexMap<Text<'_>, &str> =
            fields.map(|(key, value)| (text_of(key), value)).collect();
        for (position, (key, value)) in fields.iter().enumerate() {
            push_spaces(if position == 0 { 0 } else { indent }, out);
            push_key(key, indent, out);
            if is_block(value) {
                out.push(b'\n');
                push_spaces(indent + 2, out);
            } else {
                out.push(b' ');
            }
            push_node(value, indent + 2, out);
        }
    }
}

fn is_block(json: &str) -> bool {
    json.starts_with(['[', '{']) && json.len() > "[]".len()
}

fn push_spaces(count: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + count, b' ');
}

fn push_key(key: &str, indent: usize, out: &mut Vec<u8>) {
    let start = out.len();
    push_text(key, out);
    if out.len() - start > LONGEST_PLAIN_KEY {
        out.splice(start..start, *b"? ");
        out.push(b'\n');
        push_spaces(indent, out);
    }
    out.push(b':');
}

fn push_scalar(json: &str, out: &mut Vec<u8>) {
    match json {
        _ if json.starts_with('"') => push_text(&text_of(json), out),
        "NaN" => out.extend_from_slice(b".nan"),
        "Infinity" => out.extend_from_slice(b".inf"),
        "-Infinity" => out.extend_from_slice(b"-.inf"),
        "true" | "false" => out.extend_from_slice(json.as_bytes()),
        _ => match json.split_once(['e', 'E']) {
            // To YAML 1.1, a number with an exponent is text unless it has a point and the exponent has a sign.
            Some((digits, power)) => {
                let point = if digits.contains('.') { "" } else { ".0" };
                let sign = if power.starts_with(['+', '-']) {
                    ""
                } else {
                    "+"
                };
                out.extend(format!("{digits}{point}e{sign}{power}").bytes());
            }
            None => out.extend_from_slice(json.as_bytes()),
        },
    }
}

fn push_text(text: &str, out: &mut Vec<u8>) {
    if is_plain(text) {
        out.extend_from_slice(text.as_bytes());
        return;
    }
    out.push(b'"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default().map(|c| c as u8)),
            _ if needs_escape(c) => out.extend(format!("\\u{:04x}", u32::from(c)).bytes()),
            _ => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    out.push(b'"');
}

/// Whether YAML forbids the character, or its version 1.1 takes it for the end of a line.
fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Whether text is sure to be read as itself without quotes. No number or date starts with a letter.
fn is_plain(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '/')
        && (text.chars()).all(|c| c.is_alphanumeric() || " _-./@+()=".contains(c))
        && !text.ends_with(' ')
        && !KEYWORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}
