//! The functions that EPL needs and the rule language lacks. Only lowering calls them, with the right arguments.

use std::cmp::Ordering;

use jiff::Timestamp;

use super::date_pattern;
use crate::expr::{Arguments, Expected, Function, Gap, GapKind, Outcome};
use crate::value::time::{from_epoch_in, parse_time};
use crate::value::{Kind, Number, Ordered, Time, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::lowered(&["addend"], addend),
    Function::lowered(&["between"], between),
    Function::lowered(&["exists"], exists),
    Function::lowered(&["like"], like_as_regex),
    Function::lowered(&["toDate"], |given| Ok(Value::Time(instant(given)?.into()))),
    Function::lowered(&["formatDate"], format_date),
    Function::lowered(&["Math.sin"], |given| of_double(given, f64::sin)),
    Function::lowered(&["Math.cos"], |given| of_double(given, f64::cos)),
    Function::lowered(&["Math.tan"], |given| of_double(given, f64::tan)),
    Function::lowered(&["Math.asin"], |given| of_double(given, f64::asin)),
    Function::lowered(&["Math.acos"], |given| of_double(given, f64::acos)),
    Function::lowered(&["Math.atan"], |given| of_double(given, f64::atan)),
    Function::lowered(&["Math.sinh"], |given| of_double(given, f64::sinh)),
    Function::lowered(&["Math.cosh"], |given| of_double(given, f64::cosh)),
    Function::lowered(&["Math.tanh"], |given| of_double(given, f64::tanh)),
    Function::lowered(&["Math.exp"], |given| of_double(given, f64::exp)),
    Function::lowered(&["Math.expm1"], |given| of_double(given, f64::exp_m1)),
    Function::lowered(&["Math.log"], |given| of_double(given, f64::ln)),
    Function::lowered(&["Math.log10"], |given| of_double(given, f64::log10)),
    Function::lowered(&["Math.log1p"], |given| of_double(given, f64::ln_1p)),
    Function::lowered(&["Math.cbrt"], |given| of_double(given, f64::cbrt)),
    Function::lowered(&["Math.toRadians"], |given| {
        of_double(given, f64::to_radians)
    }),
    Function::lowered(&["Math.toDegrees"], |given| {
        of_double(given, f64::to_degrees)
    }),
    Function::lowered(&["Math.atan2"], |given| of_doubles(given, f64::atan2)),
    Function::lowered(&["Math.hypot"], |given| of_doubles(given, f64::hypot)),
    Function::lowered(&["Math.copySign"], |given| of_doubles(given, f64::copysign)),
    Function::lowered(&["Math.round"], round),
    Function::lowered(&["Math.rint"], |given| {
        Ok(given.number(0)?.round_to_even(0).into())
    }),
    Function::lowered(&["Math.signum"], |given| {
        Ok((given.number(0)?.cmp(&Number::default()) as i64).into())
    }),
    Function::lowered(&["Math.floorDiv"], |given| {
        in_range(given, floor_division(given)?.0)
    }),
    Function::lowered(&["Math.floorMod"], |given| {
        in_range(given, floor_division(given)?.1)
    }),
];

/// The value in a form that `+` cannot join.
fn addend<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    match &given.values[0] {
        value @ (Value::Time(_) | Value::Duration(_)) => Ok(value.clone()),
        value
            if value.as_number().is_none()
                && let Some(time) = value.as_str().and_then(parse_time) =>
        {
            Ok(Value::Time(time))
        }
        _ => Ok(given.number(0)?.into()),
    }
}

/// The ends may come in either order.
fn between<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let value = &given.values[0];
    let side = |end: usize| {
        let end = &given.values[end];
        value
            .order(end)
            .ok_or_else(|| given.wrong(0, needed_for_order(value, end)))
    };
    let first = side(1)?;
    let second = side(2)?;
    Ok((first == Ordering::Equal || first != second).into())
}

fn needed_for_order(value: &Value<'_>, other: &Value<'_>) -> Expected {
    match (value.as_str(), other.as_str()) {
        (Some(a), Some(b)) => Expected::Order(Ordered::fitting(a, b)),
        _ if value.kind() == other.kind() => Expected::Ordered,
        _ => Expected::A(other.kind()),
    }
}

/// Whether an object has a key, or a list a place, even with null there.
fn exists<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let key = &given.values[1];
    let is_there = match &given.values[0] {
        Value::Object(object) => object.get(&key.to_text()).is_some(),
        Value::List(list) => {
            let place = key.as_number().and_then(Number::as_i64);
            place
                .and_then(|place| usize::try_from(place).ok())
                .is_some_and(|place| place < list.len())
        }
        _ => false,
    };
    Ok(is_there.into())
}

/// The regex for a pattern of `like` and its escape.
fn like_as_regex<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let escape = given.text(1)?.chars().next();
    let literal = |own: char| regex::escape(own.encode_utf8(&mut [0; 4]));
    let mut regex = String::from("(?s)");
    let mut pattern = given.text(0)?.chars();
    while let Some(next) = pattern.next() {
        match next {
            _ if Some(next) == escape => regex.extend(pattern.next().map(literal)),
            '%' => regex.push_str(".*"),
            '_' => regex.push('.'),
            _ => regex.push_str(&literal(next)),
        }
    }
    Ok(regex.into())
}

/// A number counts milliseconds, whatever its size.
fn instant<'a>(given: Arguments<'a, '_>) -> Result<Timestamp, Gap<'a>> {
    let value = &given.values[0];
    let instant = match (value, value.as_number()) {
        (Value::Time(time), _) => time.timestamp(),
        (_, Some(millis)) => from_epoch_in(millis, 1_000_000),
        _ => value
            .as_str()
            .and_then(parse_time)
            .and_then(Time::timestamp),
    };
    instant.ok_or_else(|| given.wrong(0, Expected::A(Kind::Time)))
}

fn format_date<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let text = date_pattern::format(instant(given)?, given.text(1)?);
    text.map(Value::from)
        .map_err(|_| given.gap(GapKind::OutOfRange))
}

fn in_range<'a>(given: Arguments<'a, '_>, result: Option<Number>) -> Outcome<'a> {
    result
        .map(Value::Number)
        .ok_or(given.gap(GapKind::OutOfRange))
}

fn of_double<'a>(given: Arguments<'a, '_>, function: fn(f64) -> f64) -> Outcome<'a> {
    in_range(given, Number::from_f64(function(given.number(0)?.as_f64())))
}

fn of_doubles<'a>(given: Arguments<'a, '_>, function: fn(f64, f64) -> f64) -> Outcome<'a> {
    let result = function(given.number(0)?.as_f64(), given.number(1)?.as_f64());
    in_range(given, Number::from_f64(result))
}

/// Java rounds a half up, so that -2.5 gives -2.
fn round<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let number = given.number(0)?;
    let floor = number.floor();
    let is_up = number
        .sub(floor)
        .is_some_and(|fraction| fraction >= Number::from_short(5, 1));
    Ok(if is_up { number.ceil() } else { floor }.into())
}

/// The quotient, rounded down, and the remainder, which has the sign of the divisor.
fn floor_division<'a>(
    given: Arguments<'a, '_>,
) -> Result<(Option<Number>, Option<Number>), Gap<'a>> {
    let whole = |index| {
        given
            .number(index)?
            .as_i64()
            .ok_or_else(|| given.wrong(index, Expected::WholeNumber))
    };
    let dividend = i128::from(whole(0)?);
    let divisor = i128::from(whole(1)?);
    if divisor == 0 {
        return Err(Gap::new(GapKind::DivisionByZero, &given.node.operands[1]));
    }
    let quotient = (dividend * divisor.signum()).div_euclid(divisor.abs());
    let number = |whole: i128| i64::try_from(whole).ok().map(Number::from);
    Ok((number(quotient), number(dividend - quotient * divisor)))
}
