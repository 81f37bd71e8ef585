//! Objects: a span of JSON that is read on demand, or shared fields in their order.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::{Either, Itertools};

use super::json::{Cursor, text_of};
use super::number::SHORT_DIGITS;
use super::{Footprint, Number, Text, Value};
use crate::budget::Charge;

/// An object. Its keys keep their order; of duplicates, the last one's value wins.
#[derive(Clone, Debug)]
pub struct Object<'a>(ObjectStorage<'a>);

#[derive(Clone, Debug)]
enum ObjectStorage<'a> {
    Json(&'a str),
    Built(Arc<Members<'a>>),
}

/// The fields of an object that is being built, or has been.
#[derive(Clone, Debug, Default)]
pub(crate) struct Members<'a> {
    fields: Vec<(Text<'a>, Value<'a>)>,
    /// Only an object with many keys has one: a few are quicker to compare than to hash.
    index: Option<Box<KeyIndex<'a>>>,
    footprint: Footprint,
    charge: Charge,
}

/// The positions of an object's fields.
#[derive(Clone, Debug, Default)]
struct KeyIndex<'a> {
    by_text: HashMap<Text<'a>, usize>,
    /// The first key that spells each number, but for plain integers, which are found by their text.
    by_number: HashMap<Number, usize>,
}

impl<'a> KeyIndex<'a> {
    fn insert(&mut self, key: &Text<'a>, position: usize) {
        self.by_text.insert(key.clone(), position);
        let is_plain = key.len() <= SHORT_DIGITS
            && !key.starts_with('0')
            && key.bytes().all(|byte| byte.is_ascii_digit());
        if !is_plain && let Some(number) = Number::parse(key) {
            self.by_number.entry(number).or_insert(position);
        }
    }

    fn bytes(&self) -> usize {
        self.by_text.capacity() * size_of::<(Text, usize)>()
            + self.by_number.capacity() * size_of::<(Number, usize)>()
    }
}

impl<'a> Members<'a> {
    const FEW: usize = 12;

    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Members {
            fields: Vec::with_capacity(capacity),
            ..Members::default()
        }
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        match &self.index {
            Some(index) => index.by_text.get(key).copied(),
            None => self.fields.iter().position(|(own, _)| **own == *key),
        }
    }

    #[inline]
    pub fn insert(&mut self, key: Text<'a>, value: Value<'a>) {
        self.footprint.hold(&value);
        if let Some(position) = self.position(&key) {
            let old = std::mem::replace(&mut self.fields[position].1, value);
            self.footprint.bytes -= old.footprint().bytes + size_of::<Value>();
            return;
        }
        self.footprint.bytes += key.len();
        self.fields.push((key, value));
        if self.fields.len() > Self::FEW {
            let index = self.index.get_or_insert_default();
            for position in index.by_text.len()..self.fields.len() {
                index.insert(&self.fields[position].0, position);
            }
        }
        let indexed = self.index.as_ref().map_or(0, |index| index.bytes());
        self.charge.raise_to(
            size_of::<Self>() + self.fields.capacity() * size_of::<(Text, Value)>() + indexed,
        );
    }
}

impl<'a> Object<'a> {
    #[inline]
    pub(super) fn from_json(json: &'a str) -> Self {
        Object(ObjectStorage::Json(json))
    }

    /// The JSON that this object was read from, if it is still unread.
    pub(crate) fn json(&self) -> Option<&'a str> {
        match self.0 {
            ObjectStorage::Json(json) => Some(json),
            ObjectStorage::Built(_) => None,
        }
    }

    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        match &self.0 {
            ObjectStorage::Json(json) => Cursor::new(json).field(key).map(Value::from_json),
            ObjectStorage::Built(built) => built
                .position(key)
                .map(|position| built.fields[position].1.clone()),
        }
    }

    /// Whether there is a value under `key`.
    #[inline]
    pub(crate) fn has(&self, key: &str) -> bool {
        match &self.0 {
            ObjectStorage::Json(_) => self.get(key).is_some(),
            ObjectStorage::Built(built) => built.position(key).is_some(),
        }
    }

    /// The value under the key that spells `number`: `2.5`, or else one such as `2.50`.
    pub(crate) fn get_by_number(&self, number: Number) -> Option<Value<'a>> {
        self.get(&number.to_string()).or_else(|| match &self.0 {
            ObjectStorage::Built(built) if let Some(index) = &built.index => {
                Some(built.fields[*index.by_number.get(&number)?].1.clone())
            }
            _ => {
                let spells = |(key, _): &(Text<'_>, _)| Number::parse(key) == Some(number);
                self.get(&self.entries().find(spells)?.0)
            }
        })
    }

    /// The fields, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Text<'a>, Value<'a>)> + use<'a> {
        let built = self.built();
        (0..built.fields.len()).map(move |position| built.fields[position].clone())
    }

    /// The fields in place, once they have been read.
    pub(crate) fn fields(&self) -> &[(Text<'a>, Value<'a>)] {
        if let ObjectStorage::Built(built) = &self.0 {
            &built.fields
        } else {
            &[]
        }
    }

    /// The fields with any duplicates left in, which saves building an index of them.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (Text<'a>, Value<'a>)> + use<'a> {
        match self.0 {
            ObjectStorage::Json(json) => Either::Left(
                Cursor::new(json)
                    .tuples()
                    .map(|(key, value)| (text_of(key), Value::from_json(value))),
            ),
            ObjectStorage::Built(_) => Either::Right(self.iter()),
        }
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.built().fields.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        match &self.0 {
            ObjectStorage::Json(json) => Cursor::new(json).next().is_none(),
            ObjectStorage::Built(built) => built.fields.is_empty(),
        }
    }

    /// The same object, with lookups that take constant time.
    pub(crate) fn indexed(&self) -> Self {
        Object(ObjectStorage::Built(self.built()))
    }

    fn built(&self) -> Arc<Members<'a>> {
        match &self.0 {
            ObjectStorage::Json(json) => {
                let mut built = Members::default();
                for (key, value) in Cursor::new(json).tuples() {
                    built.insert(text_of(key), Value::from_json(value));
                }
                Arc::new(built)
            }
            ObjectStorage::Built(built) => built.clone(),
        }
    }

    /// Whether the two are clones of one object.
    pub(super) fn is_shared_with(&self, other: &Object<'_>) -> bool {
        matches!((&self.0, &other.0), (ObjectStorage::Built(a), ObjectStorage::Built(b)) if Arc::as_ptr(a).addr() == Arc::as_ptr(b).addr())
    }

    /// Where the object lies, if it is shared.
    pub(super) fn shared_address(&self) -> Option<usize> {
        match &self.0 {
            ObjectStorage::Built(built) if Arc::strong_count(built) > 1 => {
                Some(Arc::as_ptr(built).addr())
            }
            _ => None,
        }
    }

    pub(crate) fn footprint(&self) -> Footprint {
        match &self.0 {
            ObjectStorage::Json(json) => Footprint::flat(json.len()),
            ObjectStorage::Built(built) => built.footprint,
        }
    }
}

impl Default for Object<'_> {
    fn default() -> Self {
        Object::from_json("{}")
    }
}

/// Inserts in place where nothing else shares the object.
impl<'a, K: Into<Text<'a>>> Extend<(K, Value<'a>)> for Object<'a> {
    fn extend<I: IntoIterator<Item = (K, Value<'a>)>>(&mut self, fields: I) {
        if self.json().is_some() {
            *self = self.indexed();
        }
        if let ObjectStorage::Built(built) = &mut self.0 {
            let built = Arc::make_mut(built);
            for (key, value) in fields {
                built.insert(key.into(), value);
            }
        }
    }
}

impl<'a, K: Into<Text<'a>>> FromIterator<(K, Value<'a>)> for Object<'a> {
    fn from_iter<I: IntoIterator<Item = (K, Value<'a>)>>(fields: I) -> Self {
        let fields = fields.into_iter();
        let mut built = Members::with_capacity(fields.size_hint().0);
        for (key, value) in fields {
            built.insert(key.into(), value);
        }
        built.into()
    }
}

impl<'a> From<Members<'a>> for Object<'a> {
    #[inline]
    fn from(members: Members<'a>) -> Self {
        Object(ObjectStorage::Built(Arc::new(members)))
    }
}
