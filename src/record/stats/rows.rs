//! The result: a row for each group, in order.

use std::sync::Arc;

use super::Layout;
use super::encoded_rows::EncodedRows;
use super::encoding::decode_all;
use crate::syntax::Diagnostic;
use crate::value::Value;

/// The rows of a [`Stats`](super::Stats). Each has the keys, and then the columns.
pub struct Rows {
    pub(super) layout: Arc<Layout>,
    /// Each is as [`push_all`](super::encoding::push_all) wrote it.
    pub(super) encoded: EncodedRows,
}

impl Rows {
    /// The names of the keys, and then of the columns.
    pub fn names(&self) -> &[String] {
        &self.layout.names
    }

    /// How many of the names are those of keys.
    pub fn key_count(&self) -> usize {
        self.layout.key_count
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.encoded.order.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.encoded.order.is_empty()
    }

    /// What was left out or came to null, and why.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.encoded.warnings
    }

    /// The values of a row, one for each name. It panics if there is no such row.
    pub fn values(&self, row: usize) -> impl Iterator<Item = Value<'_>> {
        decode_all(self.encoded.get(&self.encoded.order[row]))
    }

    /// Each row as an object.
    pub fn iter(&self) -> impl Iterator<Item = Value<'_>> {
        (0..self.len()).map(|row| {
            let names = self.names().iter().map(String::as_str);
            Value::Object(names.zip(self.values(row)).collect())
        })
    }
}
