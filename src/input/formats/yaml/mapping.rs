//! The keys of a mapping: each stands once, and `<<` merges those of other mappings.

use foldhash::HashSet;

use crate::value::{Object, Text, Value};

/// The most keys of an object that is cheap to copy.
const SMALL: usize = 12;

/// A mapping that is being read.
#[derive(Default)]
pub(super) struct Mapping<'a> {
    object: Object<'a>,
    /// Once there has been a `<<`, these are the keys that it gave and the mapping may still set.
    merged_keys: Option<HashSet<Text<'a>>>,
}

impl<'a> Mapping<'a> {
    pub fn insert(&mut self, key: Text<'a>, value: Value<'a>) -> Result<(), String> {
        let was_merged = self
            .merged_keys
            .as_mut()
            .is_some_and(|keys| keys.remove(&key));
        if !was_merged && self.object.get(&key).is_some() {
            return Err(format!(
                "not valid YAML: the key {} is repeated",
                Value::Text(key).brief()
            ));
        }
        self.object.extend([(key, value)]);
        Ok(())
    }

    /// Adds the keys that are still missing, from one mapping or from each in a list.
    pub fn merge(&mut self, sources: Value<'a>) -> Result<(), String> {
        if self.merged_keys.is_some() {
            return Err(
                "not valid YAML: the key `<<` is repeated; write `<<: [*a, *b]`, where `a` wins"
                    .into(),
            );
        }
        let merged_keys = self.merged_keys.insert(HashSet::default());
        let sources = if let Value::List(list) = &sources {
            list.iter().collect()
        } else {
            vec![sources]
        };
        for source in sources {
            let Value::Object(source) = source else {
                return Err("not valid YAML: `<<` merges only mappings".into());
            };
            for (key, value) in source.iter() {
                if source.len() == 1 && key.starts_with('!') {
                    return Err(format!(
                        "`<<` cannot merge a value with the tag `{key}`, whose keys are not known"
                    ));
                }
                if self.object.get(&key).is_none() {
                    merged_keys.insert(key.clone());
                    self.object.extend([(key, value)]);
                }
            }
        }
        Ok(())
    }

    /// A small object is copied to its exact size, since a document may hold a million of them.
    pub fn finish(self) -> Object<'a> {
        if (1..=SMALL).contains(&self.object.len()) {
            self.object.iter().collect()
        } else {
            self.object
        }
    }
}
