//! Functions on numbers.

use jiff::SignedDuration;

use super::signature::{SignatureType as Type, optional, required};
use super::{Arguments, Function, Implementation};
use crate::expr::arithmetic::negate;
use crate::expr::gap::Expected;
use crate::expr::{Gap, GapKind, Outcome};
use crate::value::{Number, Value};

/// The places that an exact number can have.
const MOST_PLACES: usize = 28;

const EARTH_RADIUS_KM: f64 = 6371.0;

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        names: &["abs"],
        parameters: &[required(
            "number",
            Type::OneOf(&[Type::Number, Type::Duration]),
        )],
        result: Type::OneOf(&[Type::Number, Type::Duration]),
        is_reserved: true,
        about: "Without its sign; also of a duration",
        example: "abs(-1.5) == 1.5",
        implementation: Implementation::Plain(abs),
    },
    Function {
        names: &["round"],
        parameters: &[
            required("number", Type::Number),
            optional("places", Type::WholeNumber),
            optional("halves", Type::Text),
        ],
        result: Type::Number,
        is_reserved: true,
        about: "Rounded, with halves away from zero, or with `'even'` to the even neighbour",
        example: "round(2.675, 2) == 2.68 && round(2.665, 2, 'even') == 2.66",
        implementation: Implementation::Plain(|given| Ok(rounded(given)?.into())),
    },
    Function {
        names: &["fixed"],
        parameters: &[
            required("number", Type::Number),
            required("places", Type::WholeNumber),
            optional("halves", Type::Text),
        ],
        result: Type::Text,
        is_reserved: false,
        about: "Rounded likewise, as text with just that many places",
        example: "fixed(239.7, 2) == '239.70'",
        implementation: Implementation::Plain(fixed),
    },
    Function {
        names: &["floor"],
        parameters: &[
            required(
                "value",
                Type::OneOf(&[Type::Number, Type::Time, Type::Duration]),
            ),
            optional("step", Type::Duration),
        ],
        result: Type::OneOf(&[Type::Number, Type::Time, Type::Duration]),
        is_reserved: true,
        about: "Rounded down: a number to a whole one, a time or duration to a whole step, counted from 1970 in UTC",
        example: "floor(-1.5) == -2 && floor('2026-03-01T09:07:31Z', 5min) == '2026-03-01T09:05:00Z'",
        implementation: Implementation::Plain(|given| to_step(given, Number::floor, |_| 0)),
    },
    Function {
        names: &["ceil"],
        parameters: &[
            required(
                "value",
                Type::OneOf(&[Type::Number, Type::Time, Type::Duration]),
            ),
            optional("step", Type::Duration),
        ],
        result: Type::OneOf(&[Type::Number, Type::Time, Type::Duration]),
        is_reserved: true,
        about: "Rounded up, likewise",
        example: "ceil(1.2) == 2 && ceil(61s, 1min) == 2min",
        implementation: Implementation::Plain(|given| {
            to_step(given, Number::ceil, |step| step - 1)
        }),
    },
    Function {
        names: &["pow"],
        parameters: &[
            required("base", Type::Number),
            required("exponent", Type::Number),
        ],
        result: Type::Number,
        is_reserved: true,
        about: "The power, exact for a whole exponent",
        example: "pow(1.1, 2) == 1.21",
        implementation: Implementation::Plain(|given| {
            in_range(given, given.number(0)?.pow(given.number(1)?))
        }),
    },
    Function {
        names: &["sqrt"],
        parameters: &[required("number", Type::Number)],
        result: Type::Number,
        is_reserved: true,
        about: "The square root, to a double's precision",
        example: "sqrt(2.25) == 1.5",
        implementation: Implementation::Plain(|given| {
            in_range(given, Number::from_f64(given.number(0)?.as_f64().sqrt()))
        }),
    },
    Function {
        names: &["distance"],
        parameters: &[
            required("lat1", Type::Number),
            required("lon1", Type::Number),
            required("lat2", Type::Number),
            required("lon2", Type::Number),
        ],
        result: Type::Number,
        is_reserved: false,
        about: "The kilometres between two places, given in degrees, on a sphere of the Earth's mean radius",
        example: "round(distance(38.72, -9.14, 41.15, -8.61)) == 274",
        implementation: Implementation::Plain(distance),
    },
];

fn abs<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    match &given.values[0] {
        value @ Value::Duration(duration) if duration.is_negative() => negate(value, given.node),
        value @ Value::Duration(_) => Ok(value.clone()),
        _ => Ok(given.number(0)?.abs().into()),
    }
}

fn rounded<'a>(given: Arguments<'a, '_>) -> Result<Number, Gap<'a>> {
    let number = given.number(0)?;
    let places = given.whole(1)?.unwrap_or(0);
    match given.values.get(2).map(Value::as_str) {
        None | Some(Some("away")) => Ok(number.round(places)),
        Some(Some("even")) => Ok(number.round_to_even(places)),
        Some(_) => Err(given.wrong(2, Expected::Rounding)),
    }
}

fn fixed<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let spelt = rounded(given)?.to_string();
    let places = match given.whole(1)?.map(usize::try_from) {
        Some(Ok(places @ ..=MOST_PLACES)) if !spelt.contains('e') => places,
        _ => return Err(given.gap(GapKind::OutOfRange)),
    };
    let (whole, fraction) = spelt.split_once('.').unwrap_or((&spelt, ""));
    Ok(if places == 0 {
        whole.to_owned()
    } else {
        format!("{whole}.{fraction:0<places$}")
    }
    .into())
}

/// `lead` gives the nanoseconds to add before rounding down to a step of so many.
fn to_step<'a>(
    given: Arguments<'a, '_>,
    to_whole: fn(Number) -> Number,
    lead: fn(i128) -> i128,
) -> Outcome<'a> {
    let Some(step) = given.values.get(1) else {
        return Ok(to_whole(given.number(0)?).into());
    };
    // A number is no step, since `floor(x, 2)` would look like two places.
    let step = step
        .as_duration()
        .ok_or_else(|| given.wrong(1, Expected::Step))?;
    let shift = |length: SignedDuration| {
        if !step.is_positive() {
            return None;
        }
        let lead = lead(step.as_nanos());
        SignedDuration::try_from_nanos_i128(
            lead - (length.as_nanos() + lead).rem_euclid(step.as_nanos()),
        )
    };
    let result = match given.values[0].as_duration() {
        Some(length) => shift(length)
            .and_then(|shift| length.checked_add(shift))
            .map(Value::Duration),
        None => {
            let time = given.time(0)?;
            shift(time.since_epoch())
                .and_then(|shift| time.checked_add(shift))
                .map(Value::Time)
        }
    };
    result.ok_or(given.gap(GapKind::OutOfRange))
}

/// The haversine formula.
fn distance<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let angle = |index, most: f64, need| match given.number(index)?.as_f64() {
        degrees if degrees.abs() <= most => Ok(degrees.to_radians()),
        _ => Err(given.wrong(index, need)),
    };
    let latitude = |index| angle(index, 90.0, Expected::Latitude);
    let longitude = |index| angle(index, 360.0, Expected::Longitude);
    let from = [latitude(0)?, longitude(1)?];
    let to = [latitude(2)?, longitude(3)?];
    let haversine = |axis: usize| ((to[axis] - from[axis]) / 2.0).sin().powi(2);
    let share = haversine(0) + from[0].cos() * to[0].cos() * haversine(1);
    let kilometres = 2.0 * EARTH_RADIUS_KM * share.clamp(0.0, 1.0).sqrt().asin();
    // Whole millimetres hide the last digits, in which one platform's sine differs from another's.
    Ok(Number::from_short((kilometres * 1e6).round() as i64, 6).into())
}

fn in_range<'a>(given: Arguments<'a, '_>, result: Option<Number>) -> Outcome<'a> {
    result
        .map(Value::Number)
        .ok_or(given.gap(GapKind::OutOfRange))
}
