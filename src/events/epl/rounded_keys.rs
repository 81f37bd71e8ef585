//! Lets a group or partition go on whose key the first release stored rounded to a double.
//!
//! The first key that rounds to a stored one takes it over. The state stays filed under the stored key, so that no
//! window need be rewritten: the two keys swap places on the way in, and swap back on the way out.

use foldhash::HashMap;

use crate::value::{Key, Value};

#[derive(Clone, Debug, Default)]
pub(super) struct RoundedKeys {
    /// The key that has taken over each stored one. A group's is filed with its partition's, and a partition's with none.
    pub owners: HashMap<(Option<Key<'static>>, Key<'static>), Option<Key<'static>>>,
}

impl RoundedKeys {
    /// Notes a key that the first release stored.
    pub fn add(&mut self, partition: Option<&Key<'static>>, key: &Key<'static>) {
        if may_be_rounded(key.value()) {
            self.owners.insert((partition.cloned(), key.clone()), None);
        }
    }

    /// The key under which an event's state is filed.
    #[inline]
    pub fn filed(&mut self, partition: Option<&Key<'static>>, key: Key<'static>) -> Key<'static> {
        if self.owners.is_empty() {
            return key;
        }
        if let Some(owner) = self.owners.get_mut(&(partition.cloned(), rounded(&key))) {
            owner.get_or_insert_with(|| key.clone());
        }
        self.swapped(partition, key)
    }

    /// Gives a stored key for its owner, the owner for a stored key, and any other as it is.
    #[inline]
    pub fn swapped(&self, partition: Option<&Key<'static>>, key: Key<'static>) -> Key<'static> {
        if self.owners.is_empty() {
            return key;
        }
        match self
            .owners
            .get_key_value(&(partition.cloned(), rounded(&key)))
        {
            Some(((_, stored), Some(owner))) if key == *owner => stored.clone(),
            Some(((_, stored), Some(owner))) if key == *stored => owner.clone(),
            _ => key,
        }
    }
}

fn rounded(key: &Key<'static>) -> Key<'static> {
    fn round(value: Value<'_>) -> Value<'_> {
        match &value {
            // A snapshot has the double's shortest spelling.
            Value::Numeral(_) if let Some(double) = value.as_number() => {
                Value::parse_number(&double.to_string())
                    .map(Value::into_owned)
                    .unwrap_or(value)
            }
            Value::List(parts) => Value::List(parts.iter().map(round).collect()),
            _ => value,
        }
    }
    Key::owned(round(key.value().clone()))
}

/// Leaves out the keys that most statements have, so that their events cost nothing more.
fn may_be_rounded(value: &Value<'_>) -> bool {
    match value {
        Value::Number(number) => number.as_i64().is_none(),
        Value::Numeral(_) => true,
        Value::List(parts) => parts.iter().any(|part| may_be_rounded(&part)),
        _ => false,
    }
}
