//! Functions on times.

use jiff::Span;
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

use super::signature::{SignatureType as Type, optional, required};
use super::{Arguments, Function, Implementation, Special};
use crate::expr::gap::Expected;
use crate::expr::prepared::{Preparation, Prepared};
use crate::expr::{Gap, GapKind, Outcome};
use crate::value::time::{Unread, format_time};
use crate::value::{Time, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        names: &["now"],
        parameters: &[],
        result: Type::Time,
        is_reserved: true,
        about: "The time, which is virtual in a story and can be fixed for a run",
        example: "now() > time('2020-01-01')",
        implementation: Implementation::Special(Special::Now),
    },
    Function {
        names: &["time"],
        parameters: &[
            required(
                "value",
                Type::OneOf(&[Type::Text, Type::Number, Type::Time]),
            ),
            optional("format", Type::Text),
        ],
        result: Type::Time,
        is_reserved: true,
        about: "The time that text or an epoch count names, or text in a `strptime` format; UTC unless it says otherwise",
        example: "time('31/01/2026', '%d/%m/%Y') == '2026-01-31'",
        implementation: Implementation::Prepared(Preparation::TimeReading, time),
    },
    Function {
        names: &["date"],
        parameters: &[
            required("year", Type::WholeNumber),
            required("month", Type::WholeNumber),
            required("day", Type::WholeNumber),
        ],
        result: Type::Time,
        is_reserved: false,
        about: "That date",
        example: "date(2026, 3, 1) == '2026-03-01'",
        implementation: Implementation::Plain(date),
    },
    Function {
        names: &["format_time"],
        parameters: &[
            required("time", Type::Time),
            required("format", Type::Text),
            optional("zone", Type::Text),
        ],
        result: Type::Text,
        is_reserved: false,
        about: "As text in a `strftime` format, in UTC or the zone",
        example: "format_time('2026-03-01T09:00:00Z', '%d.%m.%Y %H:%M', '+01:00') == '01.03.2026 10:00'",
        implementation: Implementation::Prepared(Preparation::TimeWriting, |given, _| {
            formatted(given)
        }),
    },
    Function {
        names: &["year"],
        parameters: &[required("time", Type::Time), optional("zone", Type::Text)],
        result: Type::WholeNumber,
        is_reserved: true,
        about: "The year, in UTC or the zone",
        example: "year('2025-12-31T23:00:00Z', '+02:00') == 2026",
        implementation: Implementation::Prepared(Preparation::Zone, |given, zone| {
            Ok(civil(given, 0, zone)?.year().into())
        }),
    },
    Function {
        names: &["month"],
        parameters: &[required("time", Type::Time), optional("zone", Type::Text)],
        result: Type::WholeNumber,
        is_reserved: true,
        about: "The month, 1 to 12",
        example: "month('2026-03-01') == 3",
        implementation: Implementation::Prepared(Preparation::Zone, |given, zone| {
            Ok(civil(given, 0, zone)?.month().into())
        }),
    },
    Function {
        names: &["day"],
        parameters: &[required("time", Type::Time), optional("zone", Type::Text)],
        result: Type::WholeNumber,
        is_reserved: true,
        about: "The day of the month",
        example: "day('2026-03-01') == 1",
        implementation: Implementation::Prepared(Preparation::Zone, |given, zone| {
            Ok(civil(given, 0, zone)?.day().into())
        }),
    },
    Function {
        names: &["hour"],
        parameters: &[required("time", Type::Time), optional("zone", Type::Text)],
        result: Type::WholeNumber,
        is_reserved: true,
        about: "The hour, 0 to 23",
        example: "hour('2026-07-01T12:00:00Z', 'Europe/Lisbon') == 13",
        implementation: Implementation::Prepared(Preparation::Zone, |given, zone| {
            Ok(civil(given, 0, zone)?.hour().into())
        }),
    },
    Function {
        names: &["minute"],
        parameters: &[required("time", Type::Time), optional("zone", Type::Text)],
        result: Type::WholeNumber,
        is_reserved: false,
        about: "The minute, 0 to 59",
        example: "minute('2026-07-01T12:00:00Z', 'Asia/Kolkata') == 30",
        implementation: Implementation::Prepared(Preparation::Zone, |given, zone| {
            Ok(civil(given, 0, zone)?.minute().into())
        }),
    },
    Function {
        names: &["weekday"],
        parameters: &[required("time", Type::Time), optional("zone", Type::Text)],
        result: Type::WholeNumber,
        is_reserved: true,
        about: "1 for Monday to 7 for Sunday",
        example: "weekday('2026-03-01') == 7",
        implementation: Implementation::Prepared(Preparation::Zone, |given, zone| {
            Ok(civil(given, 0, zone)?
                .weekday()
                .to_monday_one_offset()
                .into())
        }),
    },
    Function {
        names: &["add_months"],
        parameters: &[
            required("time", Type::Time),
            required("months", Type::WholeNumber),
        ],
        result: Type::Time,
        is_reserved: false,
        about: "So many months later in UTC, on the month's last day where it has no such day",
        example: "add_months('2026-01-31', 1) == '2026-02-28'",
        implementation: Implementation::Plain(add_months),
    },
    Function {
        names: &["months_between"],
        parameters: &[required("from", Type::Time), required("to", Type::Time)],
        result: Type::WholeNumber,
        is_reserved: false,
        about: "The whole months from one time to the other, as `add_months` counts them",
        example: "months_between('2026-01-15', '2026-03-14') == 1",
        implementation: Implementation::Plain(months_between),
    },
    Function {
        names: &["years_between"],
        parameters: &[required("from", Type::Time), required("to", Type::Time)],
        result: Type::WholeNumber,
        is_reserved: true,
        about: "The whole years from one time to the other",
        example: "years_between('2008-03-02', '2026-03-01') == 17",
        implementation: Implementation::Plain(years_between),
    },
];

fn time<'a>(given: Arguments<'a, '_>, format: Option<&Prepared>) -> Outcome<'a> {
    let value = &given.values[0];
    let (Some(Prepared::TimeFormat(format)), false) = (format, matches!(value, Value::Time(_)))
    else {
        return given.time(0).map(Value::Time);
    };
    match format.parse(&value.to_text()) {
        Ok(time) => Ok(Value::Time(time)),
        Err(Unread::ShortYear) => {
            Err(Gap::new(GapKind::ShortYear, &given.node.operands[0]).calculated())
        }
        Err(Unread::Mismatch) => Err(given.wrong(0, Expected::TimeInFormat)),
    }
}

fn date<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let parts = [given.whole(0)?, given.whole(1)?, given.whole(2)?];
    let date = || {
        Date::new(
            parts[0]?.try_into().ok()?,
            parts[1]?.try_into().ok()?,
            parts[2]?.try_into().ok()?,
        )
        .ok()
    };
    date()
        .map(|date| Value::Time(Time::from_date(date)))
        .ok_or(given.gap(GapKind::OutOfRange))
}

fn formatted<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let zone = if given.values.len() > 2 {
        Some(given.prepared(2, Preparation::Zone)?)
    } else {
        None
    };
    let text = format_time(given.time(0)?, given.text(1)?, zone_or_utc(zone.as_deref()));
    text.map(Value::from).ok_or(given.gap(GapKind::OutOfRange))
}

fn zone_or_utc(zone: Option<&Prepared>) -> &TimeZone {
    static UTC: TimeZone = TimeZone::UTC;
    if let Some(Prepared::Zone(zone)) = zone {
        zone
    } else {
        &UTC
    }
}

fn civil<'a>(
    given: Arguments<'a, '_>,
    index: usize,
    zone: Option<&Prepared>,
) -> Result<DateTime, Gap<'a>> {
    given
        .time(index)?
        .civil(zone_or_utc(zone))
        .ok_or(given.gap(GapKind::OutOfRange))
}

fn months_later(civil: DateTime, months: i64) -> Option<DateTime> {
    civil.checked_add(Span::new().try_months(months).ok()?).ok()
}

fn add_months<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let later = months_later(civil(given, 0, None)?, given.whole(1)?.unwrap_or(0));
    let time = match given.time(0)?.date() {
        Some(_) => later.map(|later| Time::from_date(later.date())),
        None => later.and_then(|later| Time::from_civil(later, Offset::UTC)),
    };
    time.map(Value::Time).ok_or(given.gap(GapKind::OutOfRange))
}

fn months_between<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let from = civil(given, 0, None)?;
    let to = civil(given, 1, None)?;
    let months = 12 * i64::from(to.year() - from.year()) + i64::from(to.month() - from.month());
    let reached = months_later(from, months).ok_or(given.gap(GapKind::OutOfRange))?;
    let overshoots = if months > 0 {
        reached > to
    } else {
        reached < to
    };
    Ok(if overshoots {
        months - months.signum()
    } else {
        months
    }
    .into())
}

fn years_between<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let between = civil(given, 0, None)?.until((jiff::Unit::Year, civil(given, 1, None)?));
    between
        .map(|between| between.get_years().into())
        .map_err(|_| given.gap(GapKind::OutOfRange))
}
