//! When two values are the same key.
//!
//! Every feature that groups, partitions or drops repeats goes through [`Key`], with one of three policies. They
//! differ on purpose:
//!
//! | Policy | Used for | `7` and `"7"` | The cells `1.5` and `1.50` | `{a, b}` and `{b, a}` |
//! |---|---|---|---|---|
//! | [`Key::typed`] | `unique`, and EPL's `group by`, `distinct` and contexts | two | one | one |
//! | [`Key::write_as_text`] | a pattern's partitions | one | one | one |
//! | [`Key::write_as_json`] | the groups of `split` and of counts | two | two | two |
//!
//! A pattern joins events from several producers, of which one may quote an id and another not. A group is shown to
//! the user, or names a file, so it keeps its spelling.

use itertools::Itertools;

use super::Value;

/// A value that is compared and hashed by its type and content.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key<'a>(Value<'a>);

impl<'a> Key<'a> {
    /// A cell counts as the type that it is written as, unless it is spelt like an id, as `010` and `1e5` are.
    #[inline]
    pub fn typed(value: Value<'a>) -> Self {
        Key(value.into_key())
    }

    /// The same as [`typed`](Self::typed), for a key that outlives its record.
    #[inline]
    pub fn owned(value: Value<'_>) -> Key<'static> {
        Key(Key::typed(value).0.into_owned())
    }

    #[inline]
    pub fn value(&self) -> &Value<'a> {
        &self.0
    }

    #[inline]
    pub fn into_value(self) -> Value<'a> {
        self.0
    }

    /// Appends the value's text, with a number in its shortest form. Null is no key: it writes nothing and gives false.
    ///
    /// Snapshots hold these bytes, so they may never change.
    pub fn write_as_text(value: Value<'_>, bytes: &mut Vec<u8>) -> bool {
        match value.typed() {
            Value::Null => return false,
            number @ Value::Number(_) => Key::write_as_json(&number, bytes),
            other => bytes.extend_from_slice(with_sorted_fields(other).to_text().as_bytes()),
        }
        true
    }

    /// Appends the value's JSON, in which a cell keeps its spelling.
    #[inline]
    pub fn write_as_json(value: &Value<'_>, bytes: &mut Vec<u8>) {
        value.push_json(bytes);
    }
}

fn with_sorted_fields(value: Value<'_>) -> Value<'_> {
    match value {
        Value::List(list) => Value::List(list.iter().map(with_sorted_fields).collect()),
        Value::Object(object) => {
            let sorted = object.iter().sorted_by(|(a, _), (b, _)| str::cmp(a, b));
            Value::Object(
                sorted
                    .map(|(name, value)| (name, with_sorted_fields(value)))
                    .collect(),
            )
        }
        scalar => scalar,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the two are one key when typed, as text and as JSON.
    fn are_one(a: Value<'_>, b: Value<'_>) -> [bool; 3] {
        let as_text = |value: &Value<'_>| {
            let mut bytes = Vec::new();
            assert!(Key::write_as_text(value.clone(), &mut bytes));
            bytes
        };
        let as_json = |value: &Value<'_>| {
            let mut bytes = Vec::new();
            Key::write_as_json(value, &mut bytes);
            bytes
        };
        [
            Key::owned(a.clone()) == Key::owned(b.clone()),
            as_text(&a) == as_text(&b),
            as_json(&a) == as_json(&b),
        ]
    }

    #[test]
    fn the_policies_differ_as_their_table_says() {
        let json = Value::from_json;
        let cell = |text: &'static str| Value::Untyped(text.into());
        assert_eq!(are_one(json("7"), json("7.0")), [true, true, true]);
        assert_eq!(are_one(json("7"), cell("7")), [true, true, true]);
        assert_eq!(are_one(json("7"), json(r#""7""#)), [false, true, false]);
        assert_eq!(are_one(cell("1.5"), cell("1.50")), [true, true, false]);
        assert_eq!(
            are_one(json(r#"{"a":1,"b":2}"#), json(r#"{"b":2,"a":1}"#)),
            [true, true, false]
        );
    }
}
