//! The key of a partition: the text of each value that partitions, with bytes that UTF-8 never has as marks.

use itertools::Itertools;
use smallvec::SmallVec;

use super::event::Fields;
use crate::spec::queries::pattern::SequencePattern;
use crate::syntax::spell_path;
use crate::value::{Key, Value};

pub(super) type PartitionKey = SmallVec<[u8; 16]>;
const END_OF_VALUE: u8 = 0xff;
const NO_VALUE: u8 = 0xfe;

impl SequencePattern {
    /// A number is spelt in its shortest form, and so is one key with that text. Says whether the event has them all.
    #[inline(always)]
    pub fn write_key(&self, fields: &Fields<'_>, key: &mut Vec<u8>) -> bool {
        key.clear();
        let mut is_whole = true;
        for &field in &self.key {
            match fields.plain_text(field) {
                Some(text) => key.extend_from_slice(text),
                None => is_whole &= write_value(fields.get(field).unwrap_or_default(), key),
            }
            key.push(END_OF_VALUE);
        }
        is_whole
    }

    /// A key as a person reads it, as in `user = "ann"`.
    pub fn spell_key(&self, key: &[u8]) -> String {
        let spelt = |(path, value): (&[String], &[u8])| {
            let value = if value == [NO_VALUE] {
                Value::Null
            } else {
                String::from_utf8_lossy(value).into_owned().into()
            };
            format!("{} = {}", spell_path(path), value.brief())
        };
        self.key_paths()
            .zip(key.split(|&byte| byte == END_OF_VALUE))
            .map(spelt)
            .join(", ")
    }
}

/// Says whether there is a value.
fn write_value(value: Value<'_>, key: &mut Vec<u8>) -> bool {
    let has_value = Key::write_as_text(value, key);
    if !has_value {
        key.push(NO_VALUE);
    }
    has_value
}
