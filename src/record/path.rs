//! A path into a record, spelt a step at a time so that it can be pasted into a rule.

use std::fmt;

use crate::syntax::spell_path;

/// The default is the whole record.
#[derive(Clone, Debug, Default)]
pub(crate) struct RecordPath(String);

impl RecordPath {
    pub fn key(&self, key: &str) -> RecordPath {
        // A key is spelt more freely after another than at the start.
        RecordPath(if self.0.is_empty() {
            spell_path(&[key])
        } else {
            format!("{self}{}", &spell_path(&["_", key])[1..])
        })
    }

    /// The first element of a list, which stands for them all.
    pub fn element(&self) -> RecordPath {
        self.at(0)
    }

    pub fn at(&self, index: usize) -> RecordPath {
        RecordPath(format!("{self}[{index}]"))
    }

    /// The element whose `key` has this value, as in `this[id == 7]`. It is a name for people, and no rule reads it.
    #[cfg(feature = "cli")]
    pub fn with_key(&self, key: &str, value: &str) -> RecordPath {
        RecordPath(format!("{self}[{key} == {value}]"))
    }
}

impl fmt::Display for RecordPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_empty() { "this" } else { &self.0 })
    }
}
