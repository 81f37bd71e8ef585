//! Reads the literals: numbers, percentages, durations and quoted text.

use super::token::word_characters;
use crate::value::duration::parse_duration;
use crate::value::{Number, Value, read_escape};

/// A mistake in the first `length` bytes of the text being read.
pub(super) struct LexError {
    pub length: usize,
    pub message: String,
    pub help: Option<String>,
}

impl LexError {
    pub fn new(length: usize, message: impl Into<String>, help: impl Into<String>) -> Self {
        LexError {
            length,
            message: message.into(),
            help: Some(help.into()),
        }
    }
}

/// The number, percentage or duration that starts `text`, and its length.
pub(super) fn number_at(text: &str) -> Result<(Value<'static>, usize), LexError> {
    let after_digits = |from: usize| from + digits_length(&text[from..]);
    let mut end = after_digits(0);
    if end == 4
        && text[4..].starts_with('-')
        && after_digits(5) == 7
        && text[7..].starts_with('-')
        && after_digits(8) == 10
    {
        return Err(LexError::new(
            10,
            "a date must be in quotes",
            format!("write '{}'", &text[..10]),
        ));
    }
    if text[end..].starts_with('.') && !text[end..].starts_with("..") {
        end = after_digits(end + 1);
    }
    if text[end..].starts_with(['e', 'E']) {
        let digits = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        end = if after_digits(digits) > digits {
            after_digits(digits)
        } else {
            end
        };
    }
    let unit = word_characters(&text[end..]);
    if !unit.is_empty() {
        let written = &text[..end + unit.len()];
        let help = "a duration is written as 250ms, 30s, 5min, 1h30m or 3d; write quantity('512Mi') for a size, and backquotes around a name that starts with a digit";
        let error = || {
            LexError::new(
                written.len(),
                format!("`{written}` is not a number or a duration"),
                help,
            )
        };
        return Ok((
            Value::Duration(parse_duration(&written.replace('_', "")).ok_or_else(error)?),
            written.len(),
        ));
    }
    if let [b'0', b'1'..=b'7', b'0'..=b'7', b'0'..=b'7'] = text.as_bytes()[..end] {
        let written = &text[..end];
        let octal = u32::from_str_radix(written, 8).unwrap_or_default();
        let help = format!(
            "write {octal} for a file's mode, {} for a decimal, or '{written}' for text",
            &written[1..]
        );
        return Err(LexError::new(
            end,
            format!("`{written}` could be octal or decimal"),
            help,
        ));
    }
    let digits = text[..end].replace('_', "");
    let starts_operand = |c: char| c.is_alphanumeric() || matches!(c, '(' | '_' | '$' | '@' | '`');
    match text[end..].strip_prefix('%') {
        Some(after) if !after.starts_with(starts_operand) => {
            let number = Number::parse(&digits).unwrap_or_default();
            Ok((number.div(100.into()).unwrap_or(number).into(), end + 1))
        }
        _ => Ok((
            Value::parse_number(&digits)
                .unwrap_or_default()
                .into_owned(),
            end,
        )),
    }
}

/// The length of the digits that start `text`, with any single underscores between them.
fn digits_length(text: &str) -> usize {
    let mut length = 0;
    while let [b'0'..=b'9', ..] | [b'_', b'0'..=b'9', ..] = &text.as_bytes()[length..] {
        if length == 0 && text.starts_with('_') {
            break;
        }
        length += 1;
    }
    length
}

/// The length, with its quotes, of the single-quoted text that starts `text`.
pub(super) fn raw_text_length(text: &str) -> Result<usize, LexError> {
    let mut marks = text
        .match_indices(['\'', '\n'])
        .skip(1)
        .take_while(|(_, mark)| *mark == "'");
    let is_apostrophe = |at: usize| {
        let after = &text[at + 1..];
        text[..at].ends_with(char::is_alphanumeric)
            && after.starts_with(char::is_alphanumeric)
            && !matches!(
                word_characters(after),
                "and" | "AND" | "or" | "OR" | "xor" | "then" | "else"
            )
    };
    let (end, _) = marks
        .find(|(at, _)| !is_apostrophe(*at))
        .ok_or_else(|| unclosed(text, "'"))?;
    Ok(end + 1)
}

/// The length, with its backquotes, of the name that starts `text`.
pub(super) fn quoted_name_length(text: &str) -> Result<usize, LexError> {
    let end = text[1..]
        .find(['`', '\n'])
        .filter(|&at| text[1 + at..].starts_with('`'));
    end.map(|at| at + 2).ok_or_else(|| unclosed(text, "`"))
}

/// The length, with its slashes, of the regex that starts `text`.
pub(super) fn regex_length(text: &str) -> Result<usize, LexError> {
    let mut chars = text.char_indices().skip(1);
    while let Some((at, c)) = chars.next().filter(|(_, c)| *c != '\n') {
        match c {
            '/' => return Ok(at + 1),
            '\\' => drop(chars.next()),
            _ => {}
        }
    }
    Err(unclosed(text, "/"))
}

/// Double-quoted text up to its closing `quote` or next `${`, and the length read; none where
/// neither comes.
pub(super) fn fragment_at(text: &str, quote: &str) -> Option<(String, usize)> {
    let mut fragment = String::new();
    let mut at = 0;
    loop {
        let rest = &text[at..];
        // In `"""say "hi""""` the closing quotes are the last three.
        if rest.starts_with("${")
            || rest.starts_with(quote) && !(quote.len() > 1 && rest[1..].starts_with(quote))
        {
            return Some((fragment, at));
        }
        let (c, length) = match rest.chars().next()? {
            '\n' if quote.len() == 1 => return None,
            '$' if rest.starts_with("$${") => {
                fragment.push('$');
                ('{', 3)
            }
            // `\b` is a regex's word boundary far more often than a backspace.
            '\\' if !rest.starts_with("\\b") => read_escape(rest).unwrap_or(('\\', 1)),
            c => (c, c.len_utf8()),
        };
        fragment.push(c);
        at += length;
    }
}

pub(super) fn unclosed(text: &str, quote: &str) -> LexError {
    let help = match quote {
        "'" => "end it with ' on the same line; a quote mark between two letters is an apostrophe"
            .into(),
        "\"\"\"" => format!("end it with {quote}"),
        _ => format!("end it with {quote} on the same line"),
    };
    LexError::new(
        text.find('\n').unwrap_or(text.len()),
        format!("this {quote} is never closed"),
        help,
    )
}
