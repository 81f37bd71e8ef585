//! The timestamps that name their month, read far more quickly than a format string could.

use jiff::Timestamp;
use jiff::civil::{self, Date};
use jiff::tz::Offset;

use super::columns::first_word;
use crate::value::Time;

const MONTHS: [&[u8; 3]; 12] = [
    b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec",
];

/// The zone whose clocks are furthest ahead.
const FIRST_OFFSET: Offset = Offset::constant(14);

/// The most years from one 29 February to the next.
const LEAP_YEARS_APART: i16 = 8;

/// Reads exactly `01/Mar/2026:10:00:00 +0100`.
pub(super) fn access_time(text: &str) -> Option<Time> {
    let bytes: &[u8; 26] = text.as_bytes().try_into().ok()?;
    if [bytes[2], bytes[6], bytes[11], bytes[20]] != *b"//: " {
        return None;
    }
    let date = Date::new(
        number(&bytes[7..11])?,
        month(&bytes[3..6])?,
        number(&bytes[..2])?,
    );
    let hours: i32 = number(&bytes[22..24])?;
    let minutes: i32 = number(&bytes[24..]).filter(|&minutes| minutes < 60)?;
    let sign = match bytes[21] {
        b'+' => 1,
        b'-' => -1,
        _ => return None,
    };
    let offset = Offset::from_seconds(sign * (hours * 60 + minutes) * 60).ok()?;
    Time::from_civil(date.ok()?.to_datetime(time_of_day(&bytes[12..20])?), offset)
}

/// The latest that any clock shows at an instant. A stamp with no zone is in the future only if it is past that.
pub(super) fn latest_clock(now: Timestamp) -> civil::DateTime {
    FIRST_OFFSET.to_datetime(now)
}

/// Reads `Mar  1 09:00:00` at the start of `text`, and gives what follows. It may have a fraction, and a year before
/// the hour. With no year, it is the latest that is not after `latest`.
pub(super) fn syslog_time(text: &str, latest: civil::DateTime) -> Option<(Time, &str)> {
    let month = month(text.as_bytes().get(..3)?)?;
    let rest = text[3..].strip_prefix(' ')?;
    let (day, mut rest) = first_word(rest.strip_prefix(' ').unwrap_or(rest));
    let day = number(day.as_bytes())?;
    let mut year = None;
    if let [digits @ .., b' '] = rest.as_bytes().get(..5)? {
        year = Some(number(digits)?);
        rest = &rest[5..];
    }
    let (clock, rest) = first_word(rest);
    // Network devices end the stamp with a colon.
    let clock = time_of_day(clock.strip_suffix(':').unwrap_or(clock).as_bytes())?;
    let in_year = |year| Some(Date::new(year, month, day).ok()?.to_datetime(clock));
    let civil = match year {
        Some(year) => in_year(year)?,
        None => (0..=LEAP_YEARS_APART)
            .filter_map(|back| in_year(latest.year() - back))
            .find(|civil| *civil <= latest)?,
    };
    Some((Time::from_civil(civil, Offset::UTC)?, rest))
}

/// Reads `09:00:00` or `09:00:00.125`. A leap second is the second before it.
fn time_of_day(bytes: &[u8]) -> Option<civil::Time> {
    let (whole, fraction) = bytes.split_first_chunk::<8>()?;
    if [whole[2], whole[5]] != *b"::" {
        return None;
    }
    let nanos = match fraction {
        [] => 0,
        [b'.', digits @ ..] => number::<i32>(digits)? * 10_i32.pow(9 - digits.len() as u32),
        _ => return None,
    };
    let second = match number(&whole[6..])? {
        60 => 59,
        second => second,
    };
    civil::Time::new(number(&whole[..2])?, number(&whole[3..5])?, second, nanos).ok()
}

fn month(name: &[u8]) -> Option<i8> {
    let name: &[u8; 3] = name.try_into().ok()?;
    let index = MONTHS.iter().position(|&month| month == name)?;
    Some(index as i8 + 1)
}

/// Reads from one to nine digits.
#[inline]
fn number<N: TryFrom<u32>>(digits: &[u8]) -> Option<N> {
    if !(1..=9).contains(&digits.len()) {
        return None;
    }
    let add = |number: u32, &digit| Some(number * 10 + char::from(digit).to_digit(10)?);
    digits.iter().try_fold(0, add)?.try_into().ok()
}
