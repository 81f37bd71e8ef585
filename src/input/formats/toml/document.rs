//! The value and the outline of a document. Only this file knows the parser.

use std::borrow::Cow;

use toml::Spanned;
use toml::de::{DeInteger, DeTable, DeValue};
use toml::value::Datetime;

use crate::input::error::{ParseError, too_deep};
use crate::input::positions::Outline;
use crate::limits::{DATA_NESTING, TOML_NESTING};
use crate::value::Value;
use crate::value::time::parse_time;

pub(super) fn parse(document: &str) -> Result<Value<'_>, ParseError> {
    let root = DeTable::parse(document).map_err(|error| parse_error(document, &error))?;
    table(document, root.into_inner(), 1)
}

/// `depth` counts the table itself.
fn table<'a>(document: &'a str, table: DeTable<'a>, depth: usize) -> Result<Value<'a>, ParseError> {
    let fields = table
        .into_iter()
        .map(|(key, member)| Ok((key.into_inner(), value(document, member, depth)?)));
    fields.collect::<Result<_, _>>().map(Value::Object)
}

/// Reads a value inside `depth` tables and arrays.
fn value<'a>(
    document: &'a str,
    node: Spanned<DeValue<'a>>,
    depth: usize,
) -> Result<Value<'a>, ParseError> {
    let span = node.span();
    let error = |cause: &str| ParseError::new(span.start, cause);
    match node.into_inner() {
        DeValue::String(text) => Ok(Value::Text(string(&document[span], text).into())),
        DeValue::Boolean(value) => Ok(value.into()),
        DeValue::Integer(number) => {
            integer(&number).ok_or_else(|| error("this integer is not valid, or has over 128 bits"))
        }
        DeValue::Float(number) => {
            float(number.as_str()).ok_or_else(|| error("this number is out of range"))
        }
        DeValue::Datetime(written) => Ok(time(written)),
        _ if depth >= DATA_NESTING => Err(error(&too_deep())),
        DeValue::Array(items) => {
            let items = items
                .into_iter()
                .map(|item| value(document, item, depth + 1));
            items.collect::<Result<_, _>>().map(Value::List)
        }
        DeValue::Table(fields) => table(document, fields, depth + 1),
    }
}

/// The parser keeps the CRLF in a string of several lines, which would make its text depend on how the file was saved.
fn string<'a>(written: &str, text: Cow<'a, str>) -> Cow<'a, str> {
    if !written.contains("\r\n") {
        return text;
    }
    match DeValue::parse(&written.replace("\r\n", "\n")).map(Spanned::into_inner) {
        Ok(DeValue::String(text)) => text.into_owned().into(),
        _ => text,
    }
}

fn integer(number: &DeInteger<'_>) -> Option<Value<'static>> {
    match number.radix() {
        10 => decimal(number.as_str()),
        radix => decimal(
            &u128::from_str_radix(number.as_str(), radix)
                .ok()?
                .to_string(),
        ),
    }
}

fn float(digits: &str) -> Option<Value<'static>> {
    decimal(match digits {
        "inf" | "+inf" => "Infinity",
        "-inf" => "-Infinity",
        "nan" | "+nan" | "-nan" => "NaN",
        digits => digits,
    })
}

fn decimal(digits: &str) -> Option<Value<'static>> {
    Value::parse_number(digits.trim_start_matches('+')).map(Value::into_owned)
}

/// A date or time with no offset names no instant, so it stays text, as it would be in JSON or YAML.
fn time(written: Datetime) -> Value<'static> {
    let text = written.to_string();
    match parse_time(&text) {
        Some(time) if written.offset.is_some() => Value::Time(time),
        _ => text.into(),
    }
}

fn parse_error(document: &str, error: &toml::de::Error) -> ParseError {
    let offset = error
        .span()
        .map_or_else(|| long_key(document), |span| span.start);
    let offset = document.floor_char_boundary(offset);
    if error.message().contains("recurs") {
        let cause = format!(
            "arrays, inline tables or a dotted key nest deeper than the limit of {TOML_NESTING}"
        );
        return ParseError::new(offset, cause);
    }
    let (before, after) = document.split_at(offset);
    let line = || before.rsplit('\n').take(1).chain(after.lines().take(1));
    let has = |marks: &[char]| line().any(|part| part.contains(marks));
    let hint = if has(&['\u{a0}']) {
        "; a no-break space is on this line"
    } else if has(&['“', '”', '‘', '’']) {
        "; this line has curly quotes, where TOML takes only straight ones"
    } else if line().any(|part| part.starts_with("```")) {
        "; remove the lines of Markdown's code fence"
    } else {
        ""
    };
    ParseError::new(offset, format!("not valid TOML: {}{hint}", error.message()))
}

/// The line of a dotted key with too many parts, which is the one error that the parser gives no place.
fn long_key(document: &str) -> usize {
    let mut start = 0;
    for line in document.split_inclusive('\n') {
        if line.matches('.').count() >= TOML_NESTING {
            return start;
        }
        start += line.len();
    }
    0
}

pub(super) fn outline(document: &str) -> Option<Outline> {
    let root = DeTable::parse(document).ok()?;
    let comments = document
        .split_inclusive('\n')
        .take_while(|line| matches!(line.trim_ascii().as_bytes(), [] | [b'#', ..]));
    let end = document.trim_ascii_end().len();
    let start = comments.map(str::len).sum::<usize>().min(end);
    let root = Spanned::new(start..end, DeValue::Table(root.into_inner()));
    Some(outline_of(document, &root))
}

fn outline_of(document: &str, node: &Spanned<DeValue<'_>>) -> Outline {
    let range = node.span();
    match node.get_ref() {
        DeValue::String(text) => {
            Outline::scalar(range.clone(), &string(&document[range], text.clone()))
        }
        DeValue::Array(items) => {
            let items = items.iter().map(|item| outline_of(document, item));
            Outline::list(range, items.collect())
        }
        DeValue::Table(fields) => {
            let fields = fields
                .iter()
                .map(|(key, member)| (key.get_ref().as_ref().into(), outline_of(document, member)));
            Outline::object(range, fields.collect())
        }
        _ => Outline::scalar(range.clone(), &document[range]),
    }
}
