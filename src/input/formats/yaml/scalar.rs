//! What a scalar means, by the core schema of YAML 1.2.

use super::events::CoreType;
use crate::value::Value;

/// The null, boolean or number that a plain scalar spells. Any other scalar is text.
pub(super) fn resolve(text: &str) -> Option<Value<'_>> {
    null(text)
        .or_else(|| boolean(text))
        .or_else(|| integer(text))
        .or_else(|| float(text))
}

/// The value of a scalar whose tag names its type, if it spells one of that type.
pub(super) fn resolve_as(wanted: CoreType, text: &str) -> Option<Value<'_>> {
    match wanted {
        CoreType::Null => null(text),
        CoreType::Bool => boolean(text),
        CoreType::Int => integer(text),
        CoreType::Float => float(text),
        CoreType::Str => Some(text.into()),
        CoreType::Seq | CoreType::Map => None,
    }
}

fn null(text: &str) -> Option<Value<'_>> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        _ => None,
    }
}

fn boolean(text: &str) -> Option<Value<'_>> {
    match text {
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => None,
    }
}

fn integer(text: &str) -> Option<Value<'_>> {
    if let Some(digits) = text.strip_prefix("0x") {
        return in_radix(digits, 16);
    }
    if let Some(digits) = text.strip_prefix("0o") {
        return in_radix(digits, 8);
    }
    match unsigned(text) {
        digits if !are_digits(digits, 10) => None,
        // `0644` is octal in YAML 1.1, which Kubernetes reads, and decimal in 1.2.
        digits if digits.len() > 1 && digits.starts_with('0') => Some(Value::leading_zero(text)),
        _ => decimal(text),
    }
}

/// What 128 bits cannot hold is a hash or an address, and stays text.
fn in_radix(digits: &str, radix: u32) -> Option<Value<'_>> {
    if !are_digits(digits, radix) {
        return None;
    }
    decimal(&u128::from_str_radix(digits, radix).ok()?.to_string())
}

fn float(text: &str) -> Option<Value<'_>> {
    match unsigned(text) {
        ".inf" | ".Inf" | ".INF" if text.starts_with('-') => decimal("-Infinity"),
        ".inf" | ".Inf" | ".INF" => decimal("Infinity"),
        _ if matches!(text, ".nan" | ".NaN" | ".NAN") => decimal("NaN"),
        digits if digits.starts_with(|first: char| first == '.' || first.is_ascii_digit()) => {
            decimal(text)
        }
        _ => None,
    }
}

fn decimal(text: &str) -> Option<Value<'static>> {
    Value::parse_number(text).map(Value::into_owned)
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn are_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|digit| digit.is_digit(radix))
}
