//! The key of a partition: the text of each value that partitions, with bytes that UTF-8 never has as marks.

use itertools::Itertools;
use jiff::Timestamp;
use smallvec::SmallVec;

use super::event::Fields;
use super::scope::PatternScope;
use crate::expr::Node;
use crate::spec::queries::pattern::{KeyPart, SequencePattern};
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
        for part in &self.key {
            match part {
                KeyPart::Field(field, _) if fields.append_text(*field, END_OF_VALUE, key) => {
                    continue;
                }
                KeyPart::Field(field, _) => {
                    is_whole &= write_value(fields.get(*field).unwrap_or_default(), key)
                }
                KeyPart::Computed(node) => is_whole &= write_value(self.compute(node, fields), key),
            }
            key.push(END_OF_VALUE);
        }
        is_whole
    }

    /// The first part of the key that an event lacks.
    #[inline]
    pub fn lacking_part(&self, fields: &Fields<'_>) -> Option<&KeyPart> {
        self.key.iter().find(|part| match part {
            KeyPart::Field(field, _) => {
                fields.plain_text(*field).is_none()
                    && fields.get(*field).is_none_or(|value| value.is_null())
            }
            KeyPart::Computed(node) => self.compute(node, fields).typed().is_null(),
        })
    }

    /// Gives null in place of a gap or a doubtful value, since neither says which events belong together.
    #[inline(never)]
    fn compute<'a>(&'a self, node: &'a Node, fields: &'a Fields<'a>) -> Value<'a> {
        let mut scope = PatternScope::new(self, &[], Some((0, fields)), Timestamp::UNIX_EPOCH);
        match self.program.evaluate(node, &mut scope, &mut ()) {
            Ok(evaluated) if evaluated.doubt.is_none() => evaluated.outcome.unwrap_or_default(),
            _ => Value::Null,
        }
    }

    pub fn spell_part(&self, part: &KeyPart) -> String {
        match part {
            KeyPart::Field(field, _) => spell_path(&self.paths[*field]),
            KeyPart::Computed(node) => node.span.brief(),
        }
    }

    /// What is amiss with events that lack the key. They may well have the fields that it is computed from.
    pub fn spell_lack_of_key(&self) -> String {
        let mut parts = self.key.iter().map(|part| self.spell_part(part));
        let names = parts.join("` or `");
        let is_computed = |part: &KeyPart| matches!(part, KeyPart::Computed(_));
        if self.key.iter().any(is_computed) {
            format!("whose key `{names}` has no value")
        } else {
            format!("without `{names}`")
        }
    }

    /// A key as a person reads it, as in `user = "ann"`.
    pub fn spell_key(&self, key: &[u8]) -> String {
        let spelt = |(part, value): (&KeyPart, &[u8])| {
            let value = if value == [NO_VALUE] {
                Value::Null
            } else {
                String::from_utf8_lossy(value).into_owned().into()
            };
            format!("{} = {}", self.spell_part(part), value.brief())
        };
        self.key
            .iter()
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
