//! The order of values: what `<` says of two, and how `sort` arranges many.

use std::cmp::Ordering;
use std::net::IpAddr;

use jiff::SignedDuration;

use super::text_order::{have_plain_order, is_local_number};
use super::{Exact, Number, Tag, Time, Value, Version, is_local_date};

/// One way to order values.
#[derive(Clone, Copy)]
enum Order {
    Numbers,
    Instants,
    Durations,
    /// By code point, for text that is no local date or number.
    Texts,
    Versions,
    Addresses,
    /// By code point, as the rule has asked.
    CodePoints,
}

/// A value's place in one order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank<'v> {
    Number(Exact<'v>),
    Instant(Time),
    Duration(SignedDuration),
    Text(&'v str),
    Version(Version),
    Address(IpAddr),
    CodePoints(&'v str),
}

impl<'a> Value<'a> {
    /// The language's `<`; none where the two have no order.
    #[inline(always)]
    pub(crate) fn order(&self, other: &Value<'_>) -> Option<Ordering> {
        match (self, other) {
            (Value::Number(a), Value::Number(b)) => Some(a.cmp(b)),
            (Value::Untyped(cell), Value::Number(b))
                if let Some((digits, places)) = Number::parse_short(cell.as_bytes()) =>
            {
                Some(Number::from_short(digits, places).cmp(b))
            }
            _ => self.order_mixed(other),
        }
    }

    fn order_mixed(&self, other: &Value<'_>) -> Option<Ordering> {
        if self.is_null() || other.is_null() {
            return None;
        }
        let orders = Order::for_tags([self.tag(), other.tag()].into_iter().flatten());
        match orders
            .iter()
            .find_map(|order| Some((order.rank(self)?, order.rank(other)?)))?
        {
            (Rank::Text(a), Rank::Text(b)) if !have_plain_order(a, b) => None,
            (a, b) => Some(a.cmp(&b)),
        }
    }

    /// The positions of the values from the least, with equal ones in their first order. Where `<` would not put
    /// them so, it gives a value and another that has no order beside it.
    pub(crate) fn ascending(values: &[Self]) -> Result<Vec<usize>, [&Self; 2]> {
        let Some(ranks) = Value::ranks(values) else {
            let (first, rest) = (&values[0], &values[1..]);
            let odd = rest.iter().find(|value| value.order(first).is_none());
            let odd = odd.or_else(|| rest.iter().find(|value| value.kind() != first.kind()));
            let odd = odd.unwrap_or(first);
            return Err(if first.is_null() {
                [odd, first]
            } else {
                [first, odd]
            });
        };
        let mut positions: Vec<_> = (0..values.len()).collect();
        positions.sort_by_key(|position| &ranks[*position]);
        if let Some(Rank::Text(_)) = ranks.first() {
            let neighbours = || {
                positions
                    .windows(2)
                    .map(|at| [&values[at[0]], &values[at[1]]])
            };
            let odd = neighbours().find(|[a, b]| a.order(b).is_none());
            let is_reversed = |[a, b]: &[&Self; 2]| a.order(b) == Some(Ordering::Greater);
            if let Some(pair) = odd.or_else(|| neighbours().find(is_reversed)) {
                return Err(pair);
            }
        }
        Ok(positions)
    }

    /// A place for each value in the first order that has room for them all.
    pub(crate) fn ranks<'v>(values: &'v [Value<'a>]) -> Option<Vec<Rank<'v>>> {
        if values.iter().any(Value::is_null) {
            return None;
        }
        let orders = Order::for_tags(values.iter().filter_map(Value::tag));
        orders
            .iter()
            .find_map(|order| values.iter().map(|value| order.rank(value)).collect())
    }
}

impl Order {
    /// The orders to try in turn. A value with an order of its own imposes that on the others.
    #[inline]
    fn for_tags(mut tags: impl Iterator<Item = Tag>) -> &'static [Order] {
        match tags.find(|tag| *tag != Tag::LeadingZero) {
            Some(Tag::Version) => &[Order::Versions],
            Some(Tag::Address) => &[Order::Addresses],
            Some(Tag::CodePoints) => &[Order::CodePoints],
            Some(Tag::LeadingZero) | None => &[
                Order::Numbers,
                Order::Instants,
                Order::Durations,
                Order::Texts,
            ],
        }
    }

    #[inline]
    fn rank<'v>(self, value: &'v Value<'_>) -> Option<Rank<'v>> {
        match self {
            Order::Numbers => value.as_exact().map(Rank::Number),
            Order::Instants => value.as_time().map(Rank::Instant),
            Order::Durations => value.as_duration().map(Rank::Duration),
            // By code point, `9,5` would come after `10,5`, and `31/01/2026` after `01/02/2026`.
            Order::Texts if matches!(value, Value::Untyped(cell) if is_local_number(cell)) => None,
            Order::Texts => value
                .as_str()
                .filter(|text| !is_local_date(text))
                .map(Rank::Text),
            Order::Versions => value.as_version().map(Rank::Version),
            Order::Addresses => value.as_address().map(Rank::Address),
            Order::CodePoints => value.as_str().map(Rank::CodePoints),
        }
    }
}
