//! Which side of a test is to blame where the two do not go together.

use super::gap::Expected;
use super::{Gap, GapKind, Node};
use crate::syntax::Verb;
use crate::value::{Kind, Ordered, Tag, Value, is_local_date};

/// The side that a verb could not use, and what it needed there.
pub(super) enum Mismatch {
    Left(Expected),
    Right(Expected),
    /// The two do not compare.
    Both,
    /// An address met a network, which it never equals.
    Network,
}

impl Mismatch {
    /// `node` is the test.
    #[cold]
    pub fn blame<'a>(
        self,
        node: &'a Node,
        verb: Verb,
        left: &Value<'_>,
        right: &Value<'_>,
    ) -> Gap<'a> {
        let left_node = &node.operands[0];
        let right_node = &node.operands[1];
        match (self, verb, left, right) {
            (Mismatch::Left(need), ..) => Gap::wrong(left_node, left, need),
            (Mismatch::Right(need), ..) => Gap::wrong(right_node, right, need),
            (Mismatch::Network, ..) => Gap::new(GapKind::AddressWithNetwork, node),
            (Mismatch::Both, Verb::Contains, Value::List(list), _) => {
                let element = list
                    .iter()
                    .find(|element| !element.is_null())
                    .unwrap_or_default();
                Gap::wrong_element(left_node, &element, like(right, &element))
            }
            (Mismatch::Both, Verb::In, _, Value::List(list)) => {
                let element = list
                    .iter()
                    .find(|element| !element.is_null())
                    .unwrap_or_default();
                Gap::wrong(left_node, left, like(&element, left))
            }
            (Mismatch::Both, ..) => incomparable(left_node, left, right_node, right),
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
    let is_odd_cell = matches!(right, Value::Untyped(_))
        && (left.kind(), right.kind()) == (Kind::Number, Kind::Text);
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
pub(super) fn like(other: &Value<'_>, own: &Value<'_>) -> Expected {
    match (other.tag(), other.as_str(), own.as_str()) {
        (Some(Tag::Version), ..) => Expected::Version,
        (Some(Tag::Address), ..) => Expected::Address,
        (_, Some(text), _)
            if other.kind() == Kind::Text
                && other.as_number().is_none()
                && other.as_time().is_some() =>
        {
            if own.as_str().is_some_and(is_local_date) {
                Expected::Order(Ordered::fitting(text, text))
            } else {
                Expected::A(Kind::Time)
            }
        }
        (_, Some(a), Some(b)) => Expected::Order(Ordered::fitting(a, b)),
        _ if own.kind() == Kind::NotFinite => Expected::A(Kind::Number),
        _ if other.kind() == own.kind() => Expected::Ordered,
        _ => Expected::A(other.kind()),
    }
}
