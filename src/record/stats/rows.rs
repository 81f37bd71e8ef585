//! The result: a row for each group, in order.

use std::sync::Arc;

use super::Layout;
use super::byte_set::ByteList;
use super::encoding::decode_all;
use super::order::Entry;
use super::workers::Workers;
use crate::syntax::Diagnostic;
use crate::value::Value;

/// One thread takes so many rows at a time, and so many such chunks are in memory at once.
const CHUNK_ROWS: usize = 2048;
const CHUNKS_AT_ONCE: usize = 32;

/// The rows of a [`Stats`](super::Stats). Each has the keys, and then the columns.
pub struct Rows {
    layout: Arc<Layout>,
    partitions: Vec<PartitionRows>,
    order: Vec<Entry>,
    pub(super) warnings: Vec<Diagnostic>,
    workers: Workers,
}

/// The rows of one partition, in no order.
pub(super) struct PartitionRows {
    pub keys: ByteList,
    /// The columns of the first key, then those of the second, and so on.
    pub values: Vec<Value<'static>>,
}

impl Rows {
    pub(super) fn new(
        layout: Arc<Layout>,
        partitions: Vec<PartitionRows>,
        order: Vec<Entry>,
        warnings: Vec<Diagnostic>,
        workers: Workers,
    ) -> Self {
        Rows {
            layout,
            partitions,
            order,
            warnings,
            workers,
        }
    }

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
        self.order.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// What was left out or came to null, and why.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The values of a row, one for each name. It panics if there is no such row.
    pub fn values(&self, row: usize) -> impl Iterator<Item = Value<'_>> {
        let entry = self.order[row];
        let partition = &self.partitions[entry.partition as usize];
        let group = entry.group as usize;
        let width = self.layout.plan.columns.len();
        let columns = &partition.values[group * width..][..width];
        decode_all(partition.keys.get(group)).chain(columns.iter().map(Value::borrowed))
    }

    /// Each row as an object.
    pub fn iter(&self) -> impl Iterator<Item = Value<'_>> {
        (0..self.len()).map(|row| {
            let names = self.names().iter().map(String::as_str);
            Value::Object(names.zip(self.values(row)).collect())
        })
    }

    /// Has the threads append the rows to chunks of text, and gives those to `write` in order.
    pub(crate) fn in_chunks<E>(
        &self,
        push_row: impl Fn(usize, &mut Vec<u8>) + Sync,
        mut write: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut chunks = vec![Vec::new(); CHUNKS_AT_ONCE];
        for first in (0..self.len()).step_by(CHUNK_ROWS * CHUNKS_AT_ONCE) {
            let fill = |number: usize, mut chunk: Vec<u8>| {
                let start = first + number * CHUNK_ROWS;
                chunk.clear();
                for row in start..self.len().min(start + CHUNK_ROWS) {
                    push_row(row, &mut chunk);
                }
                chunk
            };
            chunks = self.workers.map(chunks, self.len() > CHUNK_ROWS, fill);
            for chunk in &chunks {
                write(chunk)?;
            }
        }
        Ok(())
    }
}
