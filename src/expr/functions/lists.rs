//! Functions on lists and objects.

use std::cmp::Ordering;

use itertools::{Either, Itertools};

use super::signature::{SignatureType as Type, repeated, required};
use super::{Arguments, Function, Implementation, Special};
use crate::expr::arithmetic::Operation;
use crate::expr::gap::Expected;
use crate::expr::mismatch::like;
use crate::expr::verbs::size;
use crate::expr::{Gap, GapKind, Outcome};
use crate::limits::BUILT_ITEMS;
use crate::syntax::Arithmetic;
use crate::value::{Key, Kind, List, Number, Text, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        names: &["len", "sizeOf"],
        parameters: &[required(
            "value",
            Type::OneOf(&[Type::Text, Type::List, Type::Object]),
        )],
        result: Type::WholeNumber,
        is_reserved: true,
        about: "The number of characters, elements or keys",
        example: "len('Zoë') == 3",
        implementation: Implementation::Plain(|given| {
            size(&given.values[0])
                .map(Value::from)
                .ok_or_else(|| given.wrong(0, Expected::Container))
        }),
    },
    Function {
        names: &["count"],
        parameters: &[required("list", Type::List)],
        result: Type::WholeNumber,
        is_reserved: true,
        about: "The number of elements",
        example: "count([1, 5, 9] filter (x > 2)) == 2",
        implementation: Implementation::Plain(|given| Ok(given.list(0)?.len().into())),
    },
    Function {
        names: &["min", "math.min"],
        parameters: &[repeated("values", Type::Any)],
        result: Type::Any,
        is_reserved: true,
        about: "The least of a list, or of several values",
        example: "min(3, 1, 2) == 1",
        implementation: Implementation::Plain(|given| extreme(given, Ordering::Less)),
    },
    Function {
        names: &["max", "math.max"],
        parameters: &[repeated("values", Type::Any)],
        result: Type::Any,
        is_reserved: true,
        about: "The greatest",
        example: "max(['9', '10']) == '10'",
        implementation: Implementation::Plain(|given| extreme(given, Ordering::Greater)),
    },
    Function {
        names: &["sum", "math.sum"],
        parameters: &[repeated(
            "values",
            Type::OneOf(&[Type::Number, Type::Duration, Type::List]),
        )],
        result: Type::OneOf(&[Type::Number, Type::Duration]),
        is_reserved: true,
        about: "The total of numbers or durations; 0 for none",
        example: "sum([0.1, 0.2]) == 0.3",
        implementation: Implementation::Plain(sum),
    },
    Function {
        names: &["avg", "math.average"],
        parameters: &[repeated(
            "values",
            Type::OneOf(&[Type::Number, Type::Duration, Type::List]),
        )],
        result: Type::OneOf(&[Type::Number, Type::Duration]),
        is_reserved: true,
        about: "The mean",
        example: "avg([1, 2]) == 1.5",
        implementation: Implementation::Plain(average),
    },
    Function {
        names: &["sort"],
        parameters: &[required("list", Type::List)],
        result: Type::List,
        is_reserved: true,
        about: "In ascending order",
        example: "sort([10, 9]) == [9, 10]",
        implementation: Implementation::Plain(sort),
    },
    Function {
        names: &["reverse"],
        parameters: &[required("list", Type::List)],
        result: Type::List,
        is_reserved: false,
        about: "In the opposite order",
        example: "reverse([1, 2]) == [2, 1]",
        implementation: Implementation::Plain(|given| {
            let items = given.list(0)?.iter().collect_vec();
            Ok(Value::List(items.into_iter().rev().collect()))
        }),
    },
    Function {
        names: &["first"],
        parameters: &[required("list", Type::List)],
        result: Type::Any,
        is_reserved: false,
        about: "The first element",
        example: "first([7, 8]) == 7",
        implementation: Implementation::Plain(|given| given.list(0)?.get(0).ok_or(empty(given))),
    },
    Function {
        names: &["last"],
        parameters: &[required("list", Type::List)],
        result: Type::Any,
        is_reserved: false,
        about: "The last element",
        example: "last([7, 8]) == 8",
        implementation: Implementation::Plain(|given| {
            let list = given.list(0)?;
            list.get(list.len().saturating_sub(1)).ok_or(empty(given))
        }),
    },
    Function {
        names: &["unique"],
        parameters: &[required("list", Type::List)],
        result: Type::List,
        is_reserved: true,
        about: "The first of each value, in order",
        example: "unique([2, 1, 2.0]) == [2, 1]",
        implementation: Implementation::Plain(|given| {
            Ok(Value::List(
                given
                    .list(0)?
                    .iter()
                    .unique_by(|item| Key::typed(item.clone()))
                    .collect(),
            ))
        }),
    },
    Function {
        names: &["flatten"],
        parameters: &[required("list", Type::List)],
        result: Type::List,
        is_reserved: true,
        about: "With one level of lists opened",
        example: "flatten([[1], 2, [[3]]]) == [1, 2, [3]]",
        implementation: Implementation::Plain(flatten),
    },
    Function {
        names: &["keys"],
        parameters: &[required("object", Type::Object)],
        result: Type::List,
        is_reserved: true,
        about: "The keys, in order",
        example: "keys({b: 1, a: 2}) == ['b', 'a']",
        implementation: Implementation::Plain(|given| fields(given, |(key, _)| Value::Text(key))),
    },
    Function {
        names: &["values"],
        parameters: &[required("object", Type::Object)],
        result: Type::List,
        is_reserved: true,
        about: "The values, in order",
        example: "values({b: 1, a: 2}) == [1, 2]",
        implementation: Implementation::Plain(|given| fields(given, |(_, value)| value)),
    },
    Function {
        names: &["reduce"],
        parameters: &[
            required("list", Type::List),
            required("start", Type::Any),
            required("lambda", Type::Lambda),
        ],
        result: Type::Any,
        is_reserved: true,
        about: "The elements combined from the left",
        example: "reduce([2, 3], 1, (product, x) => product * x) == 6",
        implementation: Implementation::Special(Special::Reduce),
    },
];

/// The elements of a lone list, or else the arguments themselves.
fn members<'a>(given: Arguments<'a, '_>) -> impl Iterator<Item = Value<'a>> {
    match given.values {
        [Value::List(list)] => Either::Left(list.iter()),
        values => Either::Right(values.iter().cloned()),
    }
}

/// The gap of the member at `position`, which does not go with the others.
fn mismatch<'a>(given: Arguments<'a, '_>, position: usize, need: Expected) -> Gap<'a> {
    match given.values {
        [Value::List(list)] => Gap::wrong_element(
            &given.node.operands[0],
            &list.get(position).unwrap_or_default(),
            need,
        ),
        _ => given.wrong(position, need),
    }
}

/// The gap of a member that has no order beside `other`.
fn unordered<'a>(given: Arguments<'a, '_>, other: &Value<'a>) -> Gap<'a> {
    let (position, member) = members(given)
        .find_position(|member| member.order(other).is_none())
        .or_else(|| members(given).find_position(|member| member.kind() != other.kind()))
        .unwrap_or_else(|| (0, members(given).next().unwrap_or_default()));
    mismatch(given, position, like(other, &member))
}

pub(super) fn empty<'a>(given: Arguments<'a, '_>) -> Gap<'a> {
    Gap::new(GapKind::Empty, &given.node.operands[0])
}

fn extreme<'a>(given: Arguments<'a, '_>, wanted: Ordering) -> Outcome<'a> {
    // Numbers, the usual case, need only one pass.
    let better = |best: Number, next: Number| {
        Some(if next.cmp(&best) == wanted {
            next
        } else {
            best
        })
    };
    let best = match given.values {
        [Value::List(list)] => list.reduce_numbers(better),
        [Value::Number(a), Value::Number(b)] => better(*a, *b),
        _ => None,
    };
    if let Some(best) = best {
        return Ok(best.into());
    }
    let mut best = members(given).next().ok_or(empty(given))?;
    for member in members(given) {
        if member.order(&best).ok_or_else(|| unordered(given, &best))? == wanted {
            best = member;
        }
    }
    // Each pair of texts finds its own order, so the best must hold against those that it has not met.
    if members(given).any(|member| member.order(&best).is_none_or(|order| order == wanted)) {
        return Err(unordered(given, &best));
    }
    Ok(best)
}

fn sort<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let items = given.list(0)?.iter().collect_vec();
    let ranks = Value::ranks(&items).ok_or_else(|| unordered(given, &items[0]))?;
    Ok(Value::List(
        ranks
            .iter()
            .zip(&items)
            .sorted_by_key(|(rank, _)| *rank)
            .map(|(_, item)| item.clone())
            .collect(),
    ))
}

pub(super) fn operation<'a>(given: Arguments<'a, '_>, sign: Arithmetic) -> Operation<'a> {
    Operation {
        sign,
        node: given.node,
        left: given.node,
        right: given.node,
    }
}

/// The members as numbers, or as durations if the first is one.
pub(super) fn quantities<'a>(given: Arguments<'a, '_>) -> impl Iterator<Item = Outcome<'a>> {
    let mut first_kind = None;
    members(given).enumerate().map(move |(position, member)| {
        let quantity = member
            .as_number()
            .map(Value::Number)
            .or_else(|| member.as_duration().map(Value::Duration));
        quantity
            .filter(|quantity| *first_kind.get_or_insert(quantity.kind()) == quantity.kind())
            .ok_or_else(|| mismatch(given, position, Expected::A(Kind::Number)))
    })
}

fn sum<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    if let [Value::List(list)] = given.values
        && let Some(total) = list.reduce_numbers(Number::add)
    {
        return Ok(total.into());
    }
    let mut quantities = quantities(given);
    let first = quantities.next().unwrap_or(Ok(0.into()))?;
    quantities.try_fold(first, |total, quantity| {
        operation(given, Arithmetic::Add).apply(total, &quantity?)
    })
}

fn average<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let count = match given.values {
        [Value::List(list)] => list.len(),
        values => values.len(),
    };
    match count {
        0 => Err(empty(given)),
        count => operation(given, Arithmetic::Divide).apply(sum(given)?, &count.into()),
    }
}

fn flatten<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let mut flat = List::default();
    for item in given.list(0)?.iter() {
        match item {
            Value::List(inner) => flat.extend(inner.iter().take(BUILT_ITEMS + 1 - flat.len())),
            other => flat.extend([other]),
        }
        if flat.len() > BUILT_ITEMS {
            break;
        }
    }
    Ok(Value::List(flat))
}

fn fields<'a>(
    given: Arguments<'a, '_>,
    part: fn((Text<'a>, Value<'a>)) -> Value<'a>,
) -> Outcome<'a> {
    let Value::Object(object) = &given.values[0] else {
        return Err(given.wrong(0, Expected::A(Kind::Object)));
    };
    Ok(Value::List(object.iter().map(part).collect()))
}
