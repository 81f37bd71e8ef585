//! Reading and writing times in `strptime` formats.

use jiff::Timestamp;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::{Offset, TimeZone};

use super::Time;

/// The abbreviations that `%Z` reads. The others could each be several zones.
const UTC_NAMES: [&str; 2] = ["UTC", "GMT"];

const SPECIFIERS: &str =
    "a format is written with %Y, %m, %d, %H, %M and %S, as in '%d/%m/%Y %H:%M'";

/// A format that times can be read in.
#[derive(Debug)]
pub(crate) struct TimeFormat {
    /// The format, once for each name that its `%Z` may be.
    layouts: Vec<String>,
    has_full_year: bool,
}

/// Why a text is no time in a format.
pub(crate) enum Unread {
    Mismatch,
    /// `%Y` met fewer than four digits.
    ShortYear,
}

impl TimeFormat {
    /// Fails with the reason, for a format that cannot read even what it writes.
    pub fn new(format: &str) -> Result<Self, String> {
        let sample = Self::sample(format)?;
        let layouts = match format.contains("%Z") {
            true => UTC_NAMES
                .iter()
                .map(|name| format.replace("%Z", name))
                .collect(),
            false => vec![format.to_owned()],
        };
        let format = TimeFormat {
            layouts,
            has_full_year: format.contains("%Y") || format.contains("%F"),
        };
        match format.parse(&sample) {
            Ok(_) => Ok(format),
            Err(_) => Err(format!(
                "it needs a year, and with any unit the larger ones; {SPECIFIERS}"
            )),
        }
    }

    /// Some time as the format writes it. Fails with the reason, for a format that cannot write one.
    pub fn sample(format: &str) -> Result<String, String> {
        if !format.contains('%') {
            return Err(SPECIFIERS.into());
        }
        let time = Timestamp::from_second(1_763_216_625).unwrap_or_default();
        format_time(time.into(), format, &TimeZone::UTC).ok_or_else(|| SPECIFIERS.into())
    }

    pub fn parse(&self, text: &str) -> Result<Time, Unread> {
        let mut readings = self
            .layouts
            .iter()
            .filter_map(|layout| strtime::parse(layout, text.trim()).ok());
        let parts = readings.next().ok_or(Unread::Mismatch)?;
        if let Some(year @ ..1000) = parts.year()
            && self.has_full_year
            && !text.contains(&format!("{year:04}"))
        {
            return Err(Unread::ShortYear);
        }
        assemble(parts).ok_or(Unread::Mismatch)
    }
}

fn assemble(mut parts: BrokenDownTime) -> Option<Time> {
    if let Some(instant) = parts.timestamp() {
        return Some(instant.into());
    }
    let has_week = parts
        .iso_week()
        .or(parts.sunday_based_week())
        .or(parts.monday_based_week())
        .is_some();
    if parts.day().is_none() && parts.day_of_year().is_none() && !has_week {
        parts.set_day(Some(1)).ok()?;
        parts.set_month(parts.month().or(Some(1))).ok()?;
    }
    let civil = parts.to_datetime().ok()?;
    match (parts.offset(), parts.iana_time_zone(), parts.hour()) {
        (Some(offset), ..) => Time::from_civil(civil, offset),
        (None, Some(_), _) => Some(parts.to_zoned_datetime().ok()?.timestamp().into()),
        (None, None, Some(_)) => Time::from_civil(civil, Offset::UTC),
        (None, None, None) => Some(Time::from_date(civil.date())),
    }
}

/// None where the format is not valid, or the time is past the year 9999 in that zone.
pub(crate) fn format_time(time: Time, format: &str, zone: &TimeZone) -> Option<String> {
    let zone = if time.is_date { &TimeZone::UTC } else { zone };
    if let Some(instant) = time.timestamp() {
        return strtime::format(format, &instant.to_zoned_datetime(zone.clone())).ok();
    }
    let mut parts = BrokenDownTime::from(time.civil(zone)?);
    parts.set_offset(Some(time.offset_in(zone)));
    parts.to_string(format).ok()
}
