//! The spellings of durations.

use jiff::{SignedDuration, Span, SpanRelativeTo};

use super::Number;
pub(crate) use super::units::SECOND;
use super::units::{MILLISECOND, UNITS, Unit};

/// `count` units of the given length, to the nearest nanosecond.
pub(crate) fn duration_of(count: Number, unit_nanos: i64) -> Option<SignedDuration> {
    SignedDuration::try_from_nanos_i128(count.mul(unit_nanos.into())?.round(0).as_i128()?)
}

/// A duration's length in nanoseconds.
pub(crate) fn nanos(duration: SignedDuration) -> Number {
    duration.as_nanos().into()
}

/// Reads `250ms`, `1.5h`, `1h30m` or ISO 8601's `PT5M`.
pub(crate) fn parse_duration(text: &str) -> Option<SignedDuration> {
    let text = text.trim_ascii();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    match unsigned.as_bytes() {
        [b'P', b'T' | b'0'..=b'9', ..] => parse_span(text),
        [b'0'..=b'9' | b'.', ..] if text.starts_with('-') => sum_of_parts(unsigned)?.checked_neg(),
        [b'0'..=b'9' | b'.', ..] => sum_of_parts(unsigned),
        _ => None,
    }
}

/// Reads ISO 8601, words such as `2 days 3 hours`, or `01:30:00`. Months and years have no fixed length.
pub(crate) fn parse_span(text: &str) -> Option<SignedDuration> {
    text.parse::<Span>()
        .ok()?
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .ok()
}

fn sum_of_parts(mut rest: &str) -> Option<SignedDuration> {
    let mut total = SignedDuration::ZERO;
    // Each search goes on from the last, so the units must come largest first.
    let mut units = UNITS.iter();
    while !rest.is_empty() {
        let (count, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let (name, after) = after.split_at(
            after
                .find(|c: char| !c.is_alphabetic())
                .unwrap_or(after.len()),
        );
        let unit = units.find(|unit| unit.symbols.contains(&name))?;
        total = total.checked_add(duration_of(Number::parse(count)?, unit.nanos)?)?;
        rest = after.trim_ascii_start();
    }
    Some(total)
}

/// A duration in the largest unit that measures it exactly.
pub(crate) fn format_duration(duration: SignedDuration) -> String {
    let total = duration.as_nanos();
    let exact = Unit::written().find(|unit| total != 0 && total % i128::from(unit.nanos) == 0);
    let (length, symbol) = exact.map_or((MILLISECOND, "ms"), |unit| (unit.nanos, unit.symbol()));
    format!(
        "{}{symbol}",
        nanos(duration).div(length.into()).unwrap_or_default()
    )
}
