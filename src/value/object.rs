//! Objects: a span of JSON that is read on demand, or shared fields in their order.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::{Either, Itertools};

use super::json::{Cursor, text_of};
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
    index: Option<Box<HashMap<Text<'a>, usize>>>,
    footprint: Footprint,
    charge: Charge,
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
            Some(index) => index.get(key).copied(),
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
            let unindexed = self.fields.iter().enumerate().skip(index.len());
            index.extend(unindexed.map(|(position, (key, _))| (key.clone(), position)));
        }
        let indexed = self.index.as_ref().map_or(0, |index| index.capacity());
        self.charge.raise_to(
            size_of::<Self>()
                + self.fields.capacity() * size_of::<(Text, Value)>()
                + indexed * size_of::<(Text, usize)>(),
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
        let respelt = || {
            self.iter()
                .find(|(key, _)| Number::parse(key) == Some(number))
        };
        self.get(&number.to_string()).or_else(|| Some(respelt()?.1))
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
