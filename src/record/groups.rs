//! Something for each distinct value of an expression.

use indexmap::IndexMap;

use crate::value::{Key, Value};

/// Something for each distinct value, and for a gap, in the order first met.
///
/// Values are told apart by their JSON: `7` and `7.0` are one, `"7"` is another, and a cell keeps its spelling.
#[derive(Debug, Default)]
pub struct Groups<T> {
    /// The groups by their value's JSON. A gap's key is empty.
    groups: IndexMap<Box<[u8]>, T, foldhash::fast::RandomState>,
    key: Vec<u8>,
}

impl<T: Default> Groups<T> {
    /// The group of a value, or of a gap.
    #[inline]
    pub fn entry(&mut self, value: Option<&Value<'_>>) -> &mut T {
        self.key.clear();
        if let Some(value) = value {
            Key::write_as_json(value, &mut self.key);
        }
        let index = self.groups.get_index_of(self.key.as_slice());
        let index = index.unwrap_or_else(|| {
            self.groups
                .insert_full(self.key.as_slice().into(), T::default())
                .0
        });
        &mut self.groups[index]
    }

    /// Takes in other groups, with `join` for the values that both have.
    pub fn merge(&mut self, other: Self, join: impl Fn(&mut T, T)) {
        for (key, more) in other.groups {
            join(self.groups.entry(key).or_default(), more);
        }
    }

    /// Each value with its group; none stands for a gap.
    pub fn iter(&self) -> impl Iterator<Item = (Option<Value<'_>>, &T)> {
        let value = |key| {
            str::from_utf8(key)
                .ok()
                .filter(|json| !json.is_empty())
                .map(spelt)
        };
        self.groups
            .iter()
            .map(move |(key, group)| (value(key), group))
    }

    /// Each value's JSON with its group.
    pub(super) fn into_keyed(self) -> impl Iterator<Item = (Box<str>, T)> {
        self.groups
            .into_iter()
            .map(|(key, group)| (String::from_utf8_lossy(&key).into(), group))
    }
}

/// The value of a group's JSON, with a number as it is spelt there.
pub(super) fn spelt(json: &str) -> Value<'_> {
    match Value::from_json(json) {
        Value::Number(_) => Value::Untyped(json.into()),
        other => other,
    }
}
