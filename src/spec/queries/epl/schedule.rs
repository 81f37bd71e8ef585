//! The schedule of a `timer:at`: reads its arguments, and finds its next instant.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

use crate::syntax::epl::{TimerArgument, unsupported};
use crate::syntax::{Diagnostic, Expr, Op, Span};
use crate::value::Value;

/// The 29th of February can be eight years away.
const SEARCHED_DAYS: usize = 9 * 366;

#[derive(Debug)]
pub(crate) struct Schedule {
    seconds: Field,
    minutes: Field,
    hours: Field,
    /// None is the last day of each month.
    days: Option<Field>,
    months: Field,
    weekdays: Field,
    zone: TimeZone,
}

/// The values that one argument allows, as bits.
#[derive(Clone, Copy, Debug)]
struct Field {
    bits: u64,
    allows_all: bool,
}

/// Works out an argument that is constant.
type Constants<'c> = dyn FnMut(&Expr) -> Option<Value<'static>> + 'c;

impl Schedule {
    pub fn new(
        span: &Span,
        arguments: &[TimerArgument],
        constant: &mut Constants<'_>,
    ) -> Result<Self, Diagnostic> {
        let [minutes, hours, days, months, weekdays, rest @ ..] = arguments else {
            return Err(Diagnostic::new(span, "`timer:at` takes five to seven arguments")
                .help("they are minutes, hours, days of the month, months, days of the week, seconds and a zone"));
        };
        if let Some(finer) = rest.get(2) {
            return Err(unsupported(
                &finer.span(),
                "a part of a second in `timer:at`",
            ));
        }
        let schedule = Schedule {
            minutes: Field::new(minutes, 0..=59, constant)?,
            hours: Field::new(hours, 0..=23, constant)?,
            days: match days {
                TimerArgument::Value(day) if is_word(day, "last") => None,
                _ => Some(Field::new(days, 1..=31, constant)?),
            },
            months: Field::new(months, 1..=12, constant)?,
            weekdays: Field::new(weekdays, 0..=6, constant)?,
            seconds: match rest.first() {
                Some(seconds) => Field::new(seconds, 0..=59, constant)?,
                None => Field {
                    bits: 1,
                    allows_all: false,
                },
            },
            zone: match rest.get(1) {
                None | Some(TimerArgument::Any(_)) => TimeZone::UTC,
                Some(name) => zone(name, constant).ok_or_else(|| {
                    Diagnostic::new(&name.span(), "expected a time zone")
                        .help("write one such as 'Europe/Lisbon', 'UTC' or 'GMT+2:00'")
                })?,
            },
        };
        // Esper gives this no meaning.
        let is_one_day = schedule.days.is_none_or(|days| days.bits.is_power_of_two());
        if is_one_day && !schedule.weekdays.allows_all {
            return Err(unsupported(
                &weekdays.span(),
                "a day of the week beside one day of the month",
            ));
        }
        if schedule.next_after(Timestamp::UNIX_EPOCH).is_none() {
            return Err(Diagnostic::new(
                &days.span(),
                "these months have no such day",
            ));
        }
        Ok(schedule)
    }

    /// As in Java, a time that the clocks skip comes that much later, and one that they repeat is the second.
    pub fn next_after(&self, instant: Timestamp) -> Option<Timestamp> {
        let start = self.zone.to_datetime(instant);
        let dates = std::iter::successors(Some(start.date()), |date| date.tomorrow().ok());
        dates
            .take(SEARCHED_DAYS)
            .filter(|date| self.has_date(*date))
            .flat_map(|date| self.times_on(date, start))
            .filter_map(|time| self.zone.to_ambiguous_timestamp(time).later().ok())
            .find(|next| *next > instant)
    }

    /// Where both kinds of day are given, either will do.
    fn has_date(&self, date: Date) -> bool {
        let has_weekday = self.weekdays.has(date.weekday().to_sunday_zero_offset());
        let has_day = match self.days {
            None => date == date.last_of_month(),
            Some(days) if days.allows_all => has_weekday,
            Some(days) => days.has(date.day()) || has_weekday && !self.weekdays.allows_all,
        };
        has_day && self.months.has(date.month())
    }

    /// Its times on a date, in order, that are after `start`.
    fn times_on(&self, date: Date, start: DateTime) -> impl Iterator<Item = DateTime> {
        let hours = self
            .hours
            .values()
            .filter(move |hour| date.at(*hour, 59, 59, 0) > start);
        hours
            .flat_map(move |hour| self.minutes.values().map(move |minute| (hour, minute)))
            .filter(move |(hour, minute)| date.at(*hour, *minute, 59, 0) > start)
            .flat_map(move |(hour, minute)| {
                self.seconds
                    .values()
                    .map(move |second| date.at(hour, minute, second, 0))
            })
            .filter(move |time| *time > start)
    }
}

impl Field {
    fn new(
        argument: &TimerArgument,
        range: RangeInclusive<i64>,
        constant: &mut Constants<'_>,
    ) -> Result<Self, Diagnostic> {
        let bits = allowed(argument, &range, constant)?;
        if bits == 0 {
            return Err(Diagnostic::new(&argument.span(), "this allows no value")
                .help("a range goes upwards; for one that wraps around, write a list such as `[22:23, 0:5]`"));
        }
        Ok(Field {
            bits,
            allows_all: bits == bits_of(range),
        })
    }

    fn has(self, value: i8) -> bool {
        (self.bits >> value) & 1 == 1
    }

    fn values(self) -> impl Iterator<Item = i8> {
        (0..60).filter(move |value| self.has(*value))
    }
}

fn allowed(
    argument: &TimerArgument,
    range: &RangeInclusive<i64>,
    constant: &mut Constants<'_>,
) -> Result<u64, Diagnostic> {
    let relative = |span: &Span| {
        unsupported(
            span,
            &format!("this use of `{}` in `timer:at`", span.brief()),
        )
    };
    let mut number = |expr: &Expr, range: RangeInclusive<i64>| {
        let message = format!(
            "expected a whole number from {} to {}",
            range.start(),
            range.end()
        );
        let number = constant(expr).and_then(|value| value.as_number()?.as_i64());
        number
            .filter(|number| range.contains(number))
            .ok_or_else(|| Diagnostic::new(&expr.span, message))
    };
    match argument {
        TimerArgument::Any(_) => Ok(bits_of(range.clone())),
        TimerArgument::Relative(word) => Err(relative(&word.span)),
        TimerArgument::Value(word) if is_word(word, "last") || is_word(word, "lastweekday") => {
            Err(relative(&word.span))
        }
        TimerArgument::Value(value) => Ok(1 << number(value, range.clone())?),
        TimerArgument::Range(low, high) => Ok(bits_of(
            number(low, range.clone())?..=number(high, range.clone())?,
        )),
        // Unlike cron, Esper takes the multiples of the step, also where the values start at 1.
        TimerArgument::Step(step) => {
            let step = number(step, 1..=range.end() + 1)?;
            Ok(bits_of(range.clone().filter(|value| value % step == 0)))
        }
        TimerArgument::List(_, items) => {
            let mut bits = 0;
            for item in items {
                bits |= Field::new(item, range.clone(), constant)?.bits;
            }
            Ok(bits)
        }
    }
}

fn bits_of(values: impl Iterator<Item = i64>) -> u64 {
    values.fold(0, |bits, value| bits | (1 << value))
}

fn is_word(expr: &Expr, word: &str) -> bool {
    matches!(&expr.op, Op::Name(name) if name.eq_ignore_ascii_case(word))
}

/// A zone's name, or Java's `GMT+2` or `GMT-04:30`.
fn zone(argument: &TimerArgument, constant: &mut Constants<'_>) -> Option<TimeZone> {
    let TimerArgument::Value(name) = argument else {
        return None;
    };
    let name = constant(name)?;
    let name = name.as_str()?;
    let (sign, offset) = match name.split_at_checked(4) {
        Some(("GMT+", offset)) => (1, offset),
        Some(("GMT-", offset)) => (-1, offset),
        _ => return TimeZone::get(name).ok(),
    };
    let (hours, minutes) = offset.split_once(':').unwrap_or((offset, "0"));
    let hours = hours.parse::<u8>().ok().filter(|hours| *hours < 24)?;
    let minutes = minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?;
    let seconds = sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60);
    Offset::from_seconds(seconds).ok().map(TimeZone::fixed)
}
