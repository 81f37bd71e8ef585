//! Which side of a test is to blame where the two do not go together.

use super::gap::Need;
use super::{Gap, GapKind, Node};
use crate::syntax::Verb;
use crate::value::{Kind, Ordered, Tag, Value, is_local_date};

/// The side that a verb could not use, and what it needed there.
pub(super) enum Misfit {
    Left(Need),
    Right(Need),
    /// The two do not compare.
    Both,
    /// An address met a network, which it never equals.
    Network,
}

impl Misfit {
    /// `node` is the test.
    #[cold]
    pub fn blame<'a>(self, node: &'a Node, verb: Verb, left: &Value<'_>, right: &Value<'_>) -> Gap<'a> {
        let left_node = &node.operands[0];
        let right_node = &node.operands[1];
        match (self, verb, left, right) {
            (Misfit::Left(need), ..) => Gap::wrong(left_node, left, need),
            (Misfit::Right(need), ..) => Gap::wrong(right_node, right, need),
            (Misfit::Network, ..) => Gap::new(GapKind::AddressWithNetwork, node),
            (Misfit::Both, Verb::Contains, Value::List(list), _) => {
                let element = list.iter().find(|element| !element.is_null()).unwrap_or_default();
                Gap::wrong_element(left_node, &element, like(right, &element))
            }
            (Misfit::Both, Verb::In, _, Value::List(list)) => {
                let element = list.iter().find(|element| !element.is_null()).unwrap_or_default();
                Gap::wrong(left_node, left, like(&element, left))
            }
            (Misfit::Both, ..) => incomparable(left_node, left, right_node, right),
        }
    }
}

/// Of two sides that do not compare, it blames a null, else the one that came from data.
#[cold]
pub(super) fn incomparable<'a>(
    left_node: &'a Node,
    left: &Value<'_>,
    right_node: &'a Node,
    right: &Value<'_>,
) -> Gap<'a> {
    let is_odd_cell = matches!(right, Value::Untyped(_)) && (left.kind(), right.kind()) == (Kind::Number, Kind::Text);
    let is_right_odd = right.is_null() || is_odd_cell || right.kind() == Kind::NotFinite;
    let is_left_sure = left_node.constant().is_some()
        || left.kind() == Kind::Time
        || matches!(left.tag(), Some(Tag::Version | Tag::Address));
    if !left.is_null() && (is_right_odd || is_left_sure) {
        Gap::wrong(right_node, right, like(left, right))
    } else {
        Gap::wrong(left_node, left, like(right, left))
    }
}

/// What `own` would have had to be, to compare with `other`.
pub(super) fn like(other: &Value<'_>, own: &Value<'_>) -> Need {
    match (other.tag(), other.as_str(), own.as_str()) {
        (Some(Tag::Version), ..) => Need::Version,
        (Some(Tag::Address), ..) => Need::Address,
        (_, Some(text), _)
            if other.kind() == Kind::Text && other.as_number().is_none() && other.as_time().is_some() =>
        {
            if own.as_str().is_some_and(is_local_date) {
                Need::Order(Ordered::fitting(text, text))
            } else {
                Need::A(Kind::Time)
            }
        }
        (_, Some(a), Some(b)) => Need::Order(Ordered::fitting(a, b)),
        _ if own.kind() == Kind::NotFinite => Need::A(Kind::Number),
        _ if other.kind() == own.kind() => Need::Ordered,
        _ => Need::A(other.kind()),
    }
}
