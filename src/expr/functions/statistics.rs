//! The median and the percentiles of a list.

use super::lists::{empty, operation, quantities};
use super::signature::{SignatureType as Type, required};
use super::{Arguments, Function, Implementation};
use crate::expr::gap::Expected;
use crate::expr::{GapKind, Outcome};
use crate::syntax::Arithmetic::{Add, Multiply, Subtract};
use crate::value::{Number, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        names: &["median"],
        parameters: &[required("list", Type::List)],
        result: Type::OneOf(&[Type::Number, Type::Duration]),
        is_reserved: false,
        about: "The middle one of numbers or durations, or the mean of the middle two",
        example: "median([9, 1, 2, 3]) == 2.5",
        implementation: Implementation::Plain(|given| percentile(given, 50.into())),
    },
    Function {
        names: &["percentile"],
        parameters: &[required("list", Type::List), required("p", Type::Number)],
        result: Type::OneOf(&[Type::Number, Type::Duration]),
        is_reserved: false,
        about: "The value `p` hundredths of the way from the least to the greatest, interpolated between its neighbours",
        example: "percentile([10, 20, 30], 75) == 25",
        implementation: Implementation::Plain(|given| percentile(given, given.number(1)?)),
    },
];

fn percentile<'a>(given: Arguments<'a, '_>, percent: Number) -> Outcome<'a> {
    given.list(0)?;
    if percent < 0.into() || percent > 100.into() {
        return Err(given.wrong(1, Expected::Percent));
    }
    let of_list = Arguments {
        values: &given.values[..1],
        ..given
    };
    let mut values: Vec<_> = quantities(of_list).collect::<Result<_, _>>()?;
    let last = values.len().checked_sub(1).ok_or(empty(given))?;
    let (position, fraction) = percent
        .rank_among(last)
        .ok_or(given.gap(GapKind::OutOfRange))?;
    let order = |a: &Value<'_>, b: &Value<'_>| a.order(b).expect("they have one type");
    let (_, low, above) = values.select_nth_unstable_by(position, order);
    let Some(high) = above.iter().min_by(|a, b| order(a, b)) else {
        return Ok(low.clone());
    };
    let step = operation(given, Subtract).apply(high.clone(), low)?;
    let part = operation(given, Multiply).apply(step, &fraction.into())?;
    operation(given, Add).apply(low.clone(), &part)
}
