//! Turns a constant into a key, and a slot's value into the keys of the constants that it may pass a test with.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use smallvec::SmallVec;

use super::Reading;
use super::needles::{Affixes, End, Substrings};
use crate::expr::case;
use crate::value::{Exact, Number, Value};

pub(super) type Keys = SmallVec<[u64; 16]>;

/// One way to test one slot. All of its constants have the same wrong types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Lookup {
    pub slot: usize,
    pub kind: LookupKind,
    pub folds_case: bool,
}

/// The quicker kinds come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum LookupKind {
    EqualsText,
    EqualsNumber,
    /// The constant is text that spells a number, so it compares with both.
    EqualsDigits,
    ContainsNumber,
    Affix(End),
    ContainsText,
}

impl LookupKind {
    /// The kind and the key of a test for equality with a constant.
    pub fn equal_to(constant: &Value<'_>) -> Option<(Self, u64)> {
        match constant {
            Value::Number(number) => Some((LookupKind::EqualsNumber, number_key(*number))),
            // These equal a null or a boolean, or are doubted beside an address.
            Value::Text(text)
                if text.is_empty() || constant.as_bool().is_some() || constant.is_network() =>
            {
                None
            }
            Value::Text(text) => match (constant.as_number(), constant.as_exact()) {
                (Some(number), Some(_)) => Some((LookupKind::EqualsDigits, number_key(number))),
                (None, None) => Some((LookupKind::EqualsText, text_key(text.as_bytes()))),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn is_equality(self) -> bool {
        self <= LookupKind::EqualsDigits
    }
}

/// Two constants that share a key only offer each other's rules.
#[inline]
pub(super) fn text_key(text: &[u8]) -> u64 {
    FixedState::default().hash_one(text)
}

#[inline]
pub(super) fn number_key(number: Number) -> u64 {
    FixedState::default().hash_one(number)
}

/// What a lookup needs to find its keys in a value.
#[derive(Debug)]
pub(super) struct LookupTable {
    pub lookup: Lookup,
    needles: Needles,
    /// For a constant's key, the keys of the shared lists that have it.
    lists: HashMap<u64, Vec<u64>>,
}

#[derive(Debug)]
enum Needles {
    None,
    Affixes(Affixes),
    Substrings(Substrings),
}

impl LookupTable {
    pub fn new(lookup: Lookup, needles: Vec<&str>, lists: HashMap<u64, Vec<u64>>) -> Self {
        let needles = match lookup.kind {
            LookupKind::Affix(end) => Needles::Affixes(Affixes::new(end, needles)),
            LookupKind::ContainsText => Needles::Substrings(Substrings::new(needles)),
            _ => Needles::None,
        };
        LookupTable {
            lookup,
            needles,
            lists,
        }
    }

    /// Adds the value's keys, each once.
    #[inline]
    pub fn find(&self, value: &Value<'_>, keys: &mut Keys) -> Reading<()> {
        if value.is_null() {
            return Reading::Missing;
        }
        let known = keys.len();
        let reading = if self.lookup.folds_case {
            case::with_folded(value, |folded| self.find_constants(folded, keys))
        } else {
            self.find_constants(value, keys)
        };
        if !self.lists.is_empty() {
            for place in known..keys.len() {
                keys.extend_from_slice(self.lists.get(&keys[place]).map_or(&[], Vec::as_slice));
            }
        }
        if keys.len() > known + 1 {
            drop_repeats(keys, known);
        }
        reading
    }

    fn find_constants(&self, value: &Value<'_>, keys: &mut Keys) -> Reading<()> {
        match (&self.needles, value) {
            (Needles::None, _) if self.lookup.kind == LookupKind::ContainsNumber => {
                return find_elements(value, keys, |element| match element {
                    Value::Number(number) => Some(number_key(*number)),
                    _ => None,
                });
            }
            (Needles::None, _) => return find_equal(self.lookup.kind, value, keys),
            (Needles::Substrings(_), Value::List(_) | Value::Object(_)) => {
                return find_elements(value, keys, |element| match element {
                    Value::Text(text) if !element.is_network() => Some(text_key(text.as_bytes())),
                    _ => None,
                });
            }
            (Needles::Substrings(substrings), _) if let Some(text) = value.as_str() => {
                return substrings.find(text, keys);
            }
            (Needles::Affixes(affixes), _) if let Some(text) = value.as_str() => {
                affixes.find(text, keys);
            }
            _ => return Reading::WrongType,
        }
        Reading::Known(())
    }
}

#[inline]
fn find_equal(kind: LookupKind, value: &Value<'_>, keys: &mut Keys) -> Reading<()> {
    match (kind, value) {
        (_, Value::Time(_) | Value::Duration(_) | Value::Tagged(_) | Value::Numeral(_)) => {
            return Reading::Unknown;
        }
        (LookupKind::EqualsText, Value::Text(text) | Value::Untyped(text)) => {
            if value.is_network() {
                return Reading::WrongType;
            }
            keys.push(text_key(text.as_bytes()));
        }
        (LookupKind::EqualsText, _) => return Reading::WrongType,
        (LookupKind::EqualsDigits, Value::Text(text) | Value::Untyped(text)) => {
            keys.extend(Number::parse(text.trim_ascii()).map(number_key));
        }
        _ => match value.as_exact() {
            Some(Exact::Held(number)) => keys.push(number_key(number)),
            Some(Exact::Long(_)) => return Reading::Unknown,
            None => return Reading::WrongType,
        },
    }
    Reading::Known(())
}

/// Adds the keys of a list's elements. The index knows nothing of a list in which one has no key.
fn find_elements(
    value: &Value<'_>,
    keys: &mut Keys,
    key_of: fn(&Value<'_>) -> Option<u64>,
) -> Reading<()> {
    let Value::List(list) = value else {
        return Reading::Unknown;
    };
    for element in list.iter().filter(|element| !element.is_null()) {
        match key_of(&element) {
            Some(key) => keys.push(key),
            None => return Reading::Unknown,
        }
    }
    Reading::Known(())
}

/// Leaves one of each key after the `known` ones.
pub(super) fn drop_repeats(keys: &mut Keys, known: usize) {
    keys[known..].sort_unstable();
    let mut kept = known;
    for place in known..keys.len() {
        if kept == known || keys[place] != keys[kept - 1] {
            keys[kept] = keys[place];
            kept += 1;
        }
    }
    keys.truncate(kept);
}
