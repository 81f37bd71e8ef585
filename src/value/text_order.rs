//! Whether code points put two texts in the order that a reader would, and what to use where they do not.

use super::duration::parse_span;
use super::quantity::parse_quantity;
use super::{DecimalMark, Number, Value, Version, is_local_date};

/// The function that gives a sure order to texts that have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Ordered {
    Address,
    Version,
    Quantity,
    Duration,
    Time,
    Amount,
    CodePoints,
}

impl Ordered {
    pub fn fitting(a: &str, b: &str) -> Self {
        let both = |fits: fn(&str) -> bool| fits(a) && fits(b);
        let either = |fits: fn(&str) -> bool| fits(a) || fits(b);
        if both(|text| Value::from(text).as_address().is_some()) {
            Ordered::Address
        } else if either(|text| is_local_date(text) || starts_with_date(text)) {
            Ordered::Time
        } else if both(|text| parse_quantity(text).is_some()) {
            Ordered::Quantity
        } else if both(|text| Version::parse(text).is_some()) {
            Ordered::Version
        } else if both(|text| starts_with_clock(text) || parse_span(text).is_some()) {
            Ordered::Duration
        } else if both(|text| is_amount(text) || Number::parse(text).is_some()) {
            Ordered::Amount
        } else {
            Ordered::CodePoints
        }
    }
}

/// Code points cannot mislead where two texts differ before either has a digit, or where their digits line up.
pub(super) fn have_plain_order(a: &str, b: &str) -> bool {
    let is_number = |text: &str| Number::parse(text.trim_ascii()).is_some();
    if is_number(a) != is_number(b) {
        return false;
    }
    if a == b {
        return true;
    }
    // The signs and currencies of two amounts say nothing by their code points.
    if differ_before_digits(a, b) && !(is_amount(a) && is_amount(b)) {
        return true;
    }
    digits_line_up(a, b) && !is_negative(a) && !is_on_half_day_clock(a) && !is_on_half_day_clock(b)
}

fn differ_before_digits(a: &str, b: &str) -> bool {
    let decisive = a
        .bytes()
        .zip(b.bytes())
        .find(|(a, b)| a != b || a.is_ascii_digit());
    decisive.is_none_or(|(a, b)| !a.is_ascii_digit() && !b.is_ascii_digit())
}

/// All that is no digit must be the same, or `16Gi` would come before `64Mi`.
fn digits_line_up(a: &str, b: &str) -> bool {
    if !shape(a).zip(shape(b)).all(|(a, b)| a == b) {
        return false;
    }
    let (shorter, longer) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    match longer.as_bytes().get(shorter.len()) {
        None => true,
        // Only a date or a time of day may go on to a finer unit: `$2` is less than `$1,000`.
        Some(next) => {
            let is_cut_in_number =
                next.is_ascii_digit() && shorter.ends_with(|c: char| c.is_ascii_digit());
            !is_cut_in_number
                && (starts_with_date(shorter)
                    || starts_with_clock(shorter) && !is_on_half_day_clock(longer))
        }
    }
}

/// The text with each digit as 0.
fn shape(text: &str) -> impl Iterator<Item = u8> {
    text.bytes()
        .map(|byte| if byte.is_ascii_digit() { b'0' } else { byte })
}

fn starts_as(text: &str, shapes: &[&str]) -> bool {
    shapes
        .iter()
        .any(|start| shape(text).take(start.len()).eq(start.bytes()))
}

fn starts_with_date(text: &str) -> bool {
    starts_as(text, &["0000-0", "0000/0"])
}

fn starts_with_clock(text: &str) -> bool {
    starts_as(text, &["0:00", "00:00"])
}

fn before_first_digit(text: &str) -> Option<&str> {
    Some(&text[..text.find(|c: char| c.is_ascii_digit())?])
}

/// Whether only signs stand before its first digit, as in `-$5.00` and `12%`.
fn is_amount(text: &str) -> bool {
    before_first_digit(text).is_some_and(|signs| !signs.contains(char::is_alphabetic))
}

/// Whether a minus or an accountant's bracket stands before its first digit. The dash of `A-0107` is neither.
fn is_negative(text: &str) -> bool {
    let before = before_first_digit(text).unwrap_or_default();
    let last_word = before.rsplit(' ').next().unwrap_or_default();
    if is_amount(text) {
        before.contains(['-', '−', '('])
    } else {
        last_word.starts_with(['-', '−'])
    }
}

/// There `12:30 PM` comes before `01:30 PM`.
fn is_on_half_day_clock(text: &str) -> bool {
    let ending = text.get(text.len().saturating_sub(2)..).unwrap_or_default();
    text.contains(':') && (ending.eq_ignore_ascii_case("am") || ending.eq_ignore_ascii_case("pm"))
}

/// Whether a cell is a number with a comma in it.
pub(super) fn is_local_number(cell: &str) -> bool {
    DecimalMark::fitting(cell).next().is_some()
}
