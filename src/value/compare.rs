//! Equality, across the ways that one value can be spelt.

use std::cmp::Ordering;

use itertools::{EitherOrBoth, Itertools};

use super::{Exact, Number, Tag, Text, Value};

impl<'a> Value<'a> {
    /// The language's `==`; none where the two types cannot be compared.
    #[inline(always)]
    pub(crate) fn equals(&self, other: &Value<'_>) -> Option<bool> {
        match (self, other) {
            (Value::Number(a), Value::Number(b)) => Some(a == b),
            (Value::Text(a) | Value::Untyped(a), Value::Text(b))
            | (Value::Text(a), Value::Untyped(b)) => Some(same_text(a, b)),
            _ => self.equals_mixed(other),
        }
    }

    fn equals_mixed(&self, other: &Value<'_>) -> Option<bool> {
        let same = |a: &Value<'_>, b: &Value<'_>| a.equals(b) == Some(true);
        Some(match (self, other) {
            (a, b) if a.is_null() || b.is_null() => a.is_null() && b.is_null(),
            (Value::Untyped(_), Value::Untyped(_)) => self.clone().typed() == other.clone().typed(),
            (Value::Bool(a), b) | (b, Value::Bool(a)) => *a == b.as_bool()?,
            (Value::Time(a), b) | (b, Value::Time(a)) => *a == b.as_time()?,
            (Value::Duration(a), b) | (b, Value::Duration(a)) => *a == b.as_duration()?,
            (Value::Tagged(tagged), _) | (_, Value::Tagged(tagged)) => match tagged.tag() {
                Tag::Version | Tag::Address => self.order(other).map(Ordering::is_eq)?,
                Tag::CodePoints | Tag::LeadingZero => self.as_str()? == other.as_str()?,
            },
            (Value::Number(_) | Value::Numeral(_), _)
            | (_, Value::Number(_) | Value::Numeral(_)) => self.as_exact()? == other.as_exact()?,
            _ => same_members(self, other, same)?,
        })
    }

    /// Whether nothing could tell the two apart. It may miss that of lists and objects, which it does not go through.
    pub(crate) fn is_copy_of(&self, other: &Value<'_>) -> bool {
        match (self, other) {
            _ if let Some((a, b)) = self.json().zip(other.json()) => std::ptr::eq(a, b),
            (Value::List(a), Value::List(b)) => a.is_shared_with(b),
            (Value::Object(a), Value::Object(b)) => a.is_shared_with(b),
            (Value::Text(a), Value::Text(b)) | (Value::Untyped(a), Value::Untyped(b)) => {
                std::ptr::eq::<str>(&**a, &**b) || **a == **b
            }
            (Value::Null | Value::Bool(_) | Value::Number(_) | Value::Duration(_), _) => {
                self == other
            }
            _ => false,
        }
    }

    /// Whether this equals texts and numbers that look nothing like it, so that no index can find them.
    #[inline]
    pub(crate) fn has_other_spellings(&self) -> bool {
        matches!(self, Value::Time(_) | Value::Duration(_) | Value::Tagged(_))
    }

    /// A key that this shares with every text or number that it equals. Other values have none.
    #[inline]
    pub(crate) fn equality_key(&self) -> Option<EqualityKey<'a>> {
        match (self.as_number(), self) {
            (Some(number), _) => Some(EqualityKey::Number(number)),
            (None, Value::Text(text) | Value::Untyped(text))
                if !text.is_empty() && self.as_bool().is_none() =>
            {
                Some(EqualityKey::Text(text.clone()))
            }
            _ => None,
        }
    }
}

/// Most texts that differ do so in their length or first byte, which takes one branch to see and no call.
#[inline(always)]
pub(crate) fn same_text(a: &str, b: &str) -> bool {
    (a.len() == b.len()) & (a.as_bytes().first() == b.as_bytes().first()) && a == b
}

/// Narrows down what a value may equal; `equals` has the last word.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum EqualityKey<'a> {
    Number(Number),
    Text(Text<'a>),
}

/// Compares two lists or two objects member by member; none for any other pair.
fn same_members(
    a: &Value<'_>,
    b: &Value<'_>,
    same: impl Fn(&Value<'_>, &Value<'_>) -> bool,
) -> Option<bool> {
    match (a, b) {
        (Value::List(a), Value::List(b)) => Some(
            a.iter()
                .zip_longest(b.iter())
                .all(|pair| matches!(pair, EitherOrBoth::Both(a, b) if same(&a, &b))),
        ),
        (Value::Object(a), Value::Object(b)) => {
            let a = a.indexed();
            let b = b.indexed();
            Some(
                a.len() == b.len()
                    && a.iter()
                        .all(|(key, a)| b.get(&key).is_some_and(|b| same(&a, &b))),
            )
        }
        _ => None,
    }
}

/// The same type and content, whatever the order of keys. Unlike in a rule, `"7"` is not `7`.
impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Number(a), Value::Number(b)) => a == b,
            (Value::Text(a), Value::Text(b)) | (Value::Untyped(a), Value::Untyped(b)) => a == b,
            (Value::Numeral(a), Value::Numeral(b)) => a == b || self.equals(other) == Some(true),
            (Value::Tagged(_) | Value::Text(_), Value::Tagged(_) | Value::Text(_)) => {
                self.as_str() == other.as_str()
            }
            (Value::Time(a), Value::Time(b)) => a == b,
            (Value::Duration(a), Value::Duration(b)) => a == b,
            _ => same_members(self, other, |a, b| a == b) == Some(true),
        }
    }
}

impl Eq for Value<'_> {}

impl std::hash::Hash for Value<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        match self {
            Value::Null => state.write_u8(0),
            Value::Bool(value) => value.hash(state),
            Value::Number(number) => number.hash(state),
            Value::Text(text) | Value::Untyped(text) => text.hash(state),
            Value::Numeral(_) => self.as_exact().map(Exact::scientific).hash(state),
            Value::Tagged(tagged) => tagged.text().hash(state),
            Value::Time(time) => time.hash(state),
            Value::Duration(duration) => duration.hash(state),
            Value::List(list) => {
                for item in list.iter() {
                    item.hash(state);
                }
            }
            Value::Object(object) => {
                for field in object.iter().sorted_by(|(a, _), (b, _)| str::cmp(a, b)) {
                    field.hash(state);
                }
            }
        }
    }
}
