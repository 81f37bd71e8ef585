//! Instants, and the counts since the epoch that name them.

mod format;
mod parse;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Range, RangeInclusive};

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

pub(crate) use format::{TimeFormat, Unread, format_time};
pub(crate) use parse::parse_time;

use super::Number;
use super::duration::SECOND;
pub(crate) use super::duration::duration_of;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// The zone in which a day ends last.
const LAST_OFFSET: Offset = Offset::constant(-12);

/// From the start of the year -9999 in UTC to the end of the year 9999 at `LAST_OFFSET`.
pub(crate) const SECONDS: RangeInclusive<i64> = -377_705_116_800..=253_402_343_999;

/// The years 2001 to 2100 in epoch seconds: narrow enough that no two units overlap.
pub(crate) const PLAIN_EPOCH_SECONDS: Range<i64> = 978_307_200..4_133_980_800;

/// An instant. Unlike jiff's `Timestamp`, it holds all of 31 December 9999, which is the usual "never".
#[derive(Clone, Copy, Debug)]
pub struct Time {
    seconds: i64,
    /// The fraction has the sign of `seconds`.
    nanos: i32,
    /// The time was written with no time of day, so it is that date in every zone.
    is_date: bool,
}

impl Time {
    #[inline]
    pub(crate) fn after_epoch(since: SignedDuration) -> Option<Self> {
        let time = Time {
            seconds: since.as_secs(),
            nanos: since.subsec_nanos(),
            is_date: false,
        };
        if SECONDS.contains(&time.seconds) {
            Some(time)
        } else {
            None
        }
    }

    #[inline]
    pub(crate) fn from_civil(civil: DateTime, offset: Offset) -> Option<Self> {
        // The last year is partly past the range of a timestamp, which is quicker to work out.
        if civil.year().abs() < 9999 {
            return offset.to_timestamp(civil).ok().map(Time::from);
        }
        Self::after_epoch(
            civil.duration_since(EPOCH) - SignedDuration::from_secs(offset.seconds().into()),
        )
    }

    /// The start of that date in UTC.
    pub(crate) fn from_date(date: Date) -> Self {
        Time {
            seconds: date.duration_since(EPOCH.date()).as_secs(),
            nanos: 0,
            is_date: true,
        }
    }

    /// The date, if it was written with no time of day.
    pub(crate) fn date(self) -> Option<Date> {
        if self.is_date {
            self.civil_at(Offset::UTC).map(DateTime::date)
        } else {
            None
        }
    }

    /// The time since the start of 1970 in UTC.
    #[inline]
    pub fn since_epoch(self) -> SignedDuration {
        SignedDuration::new(self.seconds, self.nanos)
    }

    /// The same instant, unless it is past the range of a `Timestamp`.
    #[inline]
    pub fn timestamp(self) -> Option<Timestamp> {
        Timestamp::new(self.seconds, self.nanos).ok()
    }

    /// A date that moves by whole days stays a date.
    pub(crate) fn checked_add(self, by: SignedDuration) -> Option<Self> {
        let moved = Self::after_epoch(self.since_epoch().checked_add(by)?)?;
        Some(Time {
            is_date: self.is_date && moved.seconds % 86_400 == 0 && moved.nanos == 0,
            ..moved
        })
    }

    /// The date and time of day in a zone.
    pub(crate) fn civil(self, zone: &TimeZone) -> Option<DateTime> {
        self.civil_at(self.offset_in(zone))
    }

    fn offset_in(self, zone: &TimeZone) -> Offset {
        if self.is_date {
            return Offset::UTC;
        }
        zone.to_offset(self.timestamp().unwrap_or(Timestamp::MAX))
    }

    fn civil_at(self, offset: Offset) -> Option<DateTime> {
        EPOCH
            .checked_add(self.since_epoch() + SignedDuration::from_secs(offset.seconds().into()))
            .ok()
    }
}

impl From<Timestamp> for Time {
    #[inline]
    fn from(instant: Timestamp) -> Self {
        let since = instant.as_duration();
        Time {
            seconds: since.as_secs(),
            nanos: since.subsec_nanos(),
            is_date: false,
        }
    }
}

/// ISO 8601, in UTC.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.civil_at(Offset::UTC) {
            Some(civil) => write!(f, "{civil}Z"),
            None => write!(
                f,
                "{}-12:00",
                self.civil_at(LAST_OFFSET).unwrap_or(DateTime::MAX)
            ),
        }
    }
}

impl Ord for Time {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (self.seconds, self.nanos).cmp(&(other.seconds, other.nanos))
    }
}

impl PartialOrd for Time {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Time {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Time {}

impl Hash for Time {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.seconds, self.nanos).hash(state);
    }
}

/// A count of seconds, milliseconds, microseconds or nanoseconds, told apart by its size.
#[inline]
pub(crate) fn from_epoch(count: Number) -> Option<Timestamp> {
    let whole = count.as_i64().or_else(|| count.floor().as_i64())?;
    let Range { start, end } = PLAIN_EPOCH_SECONDS;
    let is_in = |unit: i64| (start * (SECOND / unit)..end * (SECOND / unit)).contains(&whole);
    // Each unit is tried apart, so that the divisions are by constants.
    if is_in(SECOND) {
        from_epoch_in(count, SECOND)
    } else if is_in(1_000_000) {
        from_epoch_in(count, 1_000_000)
    } else if is_in(1_000) {
        from_epoch_in(count, 1_000)
    } else if is_in(1) {
        from_epoch_in(count, 1)
    } else {
        None
    }
}

/// A count since the epoch of units of the given length.
#[inline(always)]
pub(crate) fn from_epoch_in(count: Number, unit_nanos: i64) -> Option<Timestamp> {
    match (count.as_i64(), SECOND / unit_nanos) {
        (Some(whole), per_second @ 1..) => {
            Timestamp::new(whole / per_second, (whole % per_second * unit_nanos) as i32).ok()
        }
        _ => Timestamp::from_duration(duration_of(count, unit_nanos)?).ok(),
    }
}
