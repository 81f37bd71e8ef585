//! How much memory it takes to copy, unpack or write a large value.

use std::io::{self, Write};

use foldhash::HashMap;

use super::{Object, Value};

/// A value that is no larger is not worth measuring.
pub(super) const LARGE_BYTES: usize = 64 << 10;

/// What a field takes in an object that is built, with its share of the index and of the spare room.
const FIELD_BYTES: usize = 128;

/// How many items to add to a full buffer. A small one doubles, and a large one wastes no more than an eighth.
#[inline]
pub(super) fn spare_room(items: usize, item_bytes: usize) -> usize {
    if items * item_bytes > 16 << 20 {
        items / 8
    } else {
        items.max(4)
    }
}

impl Value<'_> {
    /// The memory for a copy of a large text, or of the top level of a large list or object. It is 0 for a small one.
    #[inline]
    pub(crate) fn copy_bytes(&self) -> usize {
        let bytes = self.footprint().bytes;
        match self {
            _ if bytes <= LARGE_BYTES => 0,
            Value::List(list) => list.len() * size_of::<Value>(),
            Value::Object(object) if object.json().is_some() => {
                object.entries().count() * FIELD_BYTES
            }
            Value::Object(object) => object.len() * FIELD_BYTES,
            _ => bytes,
        }
    }

    /// The length of [`to_text`](Self::to_text). It is exact for a large value, and an estimate for a small one.
    #[inline]
    pub(crate) fn text_bytes(&self) -> usize {
        match self {
            Value::List(_) | Value::Object(_) => self.json_bytes(),
            _ => self.footprint().bytes,
        }
    }

    /// The length of the value's JSON, in which an escape makes six bytes of one. It is an estimate for a small value.
    #[inline]
    pub(crate) fn json_bytes(&self) -> usize {
        let bytes = self.footprint().bytes;
        if bytes <= LARGE_BYTES || self.json().is_some() {
            return bytes;
        }
        let mut counter = Counter(0);
        self.write_json(&mut counter).expect("counting cannot fail");
        counter.0
    }

    /// The same value, borrowing nothing. A part that stands in many places is copied once, and stays shared.
    #[cold]
    pub(super) fn to_owned_sharing(
        &self,
        copies: &mut HashMap<usize, Value<'static>>,
    ) -> Value<'static> {
        let address = match self {
            Value::List(list) => list.shared_address(),
            Value::Object(object) => object.shared_address(),
            _ => None,
        };
        if let Some(copy) = address.and_then(|address| copies.get(&address)) {
            return copy.clone();
        }
        let copy = match self {
            Value::List(list) if list.json().is_some() || list.bounds().is_some() => {
                Value::List(list.clone().into_owned())
            }
            Value::List(list) => {
                let items = list.items().iter();
                Value::List(items.map(|item| item.to_owned_sharing(copies)).collect())
            }
            Value::Object(object) if object.json().is_some() => {
                let fields = object.iter();
                Value::Object(
                    fields
                        .map(|(key, value)| (key.into_owned(), value.into_owned()))
                        .collect(),
                )
            }
            Value::Object(object) => {
                let fields = object.fields().iter();
                Value::Object(
                    fields
                        .map(|(key, value)| {
                            (key.clone().into_owned(), value.to_owned_sharing(copies))
                        })
                        .collect(),
                )
            }
            scalar => scalar.clone().into_owned(),
        };
        if let Some(address) = address {
            copies.insert(address, copy.clone());
        }
        copy
    }
}

impl Object<'_> {
    /// The same as [`Value::json_bytes`].
    #[inline]
    pub(crate) fn json_bytes(&self) -> usize {
        match self.footprint().bytes {
            small @ ..=LARGE_BYTES => small,
            _ => Value::Object(self.clone()).json_bytes(),
        }
    }
}

/// Counts what is written to it.
struct Counter(usize);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.saturating_add(bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
