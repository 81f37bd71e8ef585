//! The spellings of a time that need no format.

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::Time;

/// RFC 2822, with and without its optional parts, and an access log's.
const LAYOUTS: [&str; 5] = [
    "%a, %d %b %Y %H:%M:%S",
    "%d/%b/%Y:%H:%M:%S",
    "%d %b %Y %H:%M:%S",
    "%a, %d %b %Y %H:%M",
    "%d %b %Y %H:%M",
];

/// The zones that RFC 2822 names, with their offsets in hours. Any other abbreviation could be several zones.
const MAIL_ZONES: [(&str, i8); 8] = [
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

/// Reads ISO 8601, which is UTC where it names no offset or zone, and the times of mail, HTTP and access logs.
pub(crate) fn parse_time(text: &str) -> Option<Time> {
    let text = text.trim_ascii();
    // A failed parse builds an error, and `20250601` is a number.
    match text.as_bytes() {
        [b'0'..=b'9', _, _, _, b'-', ..] | [b'0'..=b'9', _, _, _, _, _, _, _, b'T', ..] => {
            iso(text).or_else(|| iso_with_spaced_offset(text))
        }
        [b'0'..=b'9', b' ', ..] | [b'0'..=b'9', _, b' ' | b'/', ..] | [_, _, _, b',', ..] => {
            with_month_name(text)
        }
        [b'[', b'0'..=b'9', .., b']'] => with_month_name(&text[1..text.len() - 1]),
        _ => None,
    }
}

#[inline]
fn iso(text: &str) -> Option<Time> {
    let pieces = Pieces::parse(text).ok()?;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    if let Some(offset) = pieces.to_numeric_offset() {
        return Time::from_civil(civil, offset);
    }
    match (pieces.to_time_zone().ok()?, pieces.time()) {
        (Some(zone), _) => zone.to_timestamp(civil).ok().map(Time::from),
        (None, Some(_)) => Time::from_civil(civil, Offset::UTC),
        (None, None) => Some(Time::from_date(pieces.date())),
    }
}

/// Reads `2026-03-01 09:00:00 +0100`.
fn iso_with_spaced_offset(text: &str) -> Option<Time> {
    let (civil, offset) = split_offset(text)?;
    let pieces = Pieces::parse(civil).ok()?;
    if pieces.offset().is_some() {
        return None;
    }
    Time::from_civil(pieces.date().to_datetime(pieces.time()?), offset)
}

fn with_month_name(text: &str) -> Option<Time> {
    let mail_zone = || {
        let (before, name) = text.rsplit_once(' ')?;
        let (_, hours) = MAIL_ZONES.iter().find(|(known, _)| *known == name)?;
        Some((before, Offset::constant(*hours)))
    };
    let (civil, offset) = split_offset(text).or_else(mail_zone)?;
    let civil = LAYOUTS
        .iter()
        .find_map(|layout| DateTime::strptime(layout, civil).ok())?;
    if civil.year() < 1000 {
        return None;
    }
    Time::from_civil(civil, offset)
}

/// Takes ` UTC` or ` +0100` off the end. The zone's name may follow a number, as in ` +0100 CET`.
fn split_offset(text: &str) -> Option<(&str, Offset)> {
    let (before, last) = text.rsplit_once(' ')?;
    if let Some(offset) = numeric_offset(last) {
        return Some((before, offset));
    }
    let is_name = last
        .trim_matches(['(', ')'])
        .bytes()
        .all(|byte| byte.is_ascii_uppercase());
    if is_name
        && let Some((before, number)) = before.rsplit_once(' ')
        && let Some(offset) = numeric_offset(number)
    {
        return Some((before, offset));
    }
    if matches!(last, "UTC" | "GMT" | "UT" | "Z") {
        Some((before, Offset::UTC))
    } else {
        None
    }
}

fn numeric_offset(text: &str) -> Option<Offset> {
    if !text.starts_with(['+', '-']) {
        return None;
    }
    let format = if text.len() == "+0100".len() {
        "%z"
    } else {
        "%:::z"
    };
    strtime::parse(format, text).ok()?.offset()
}
