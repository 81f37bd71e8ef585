//! The result: a row for each group, in order.

use std::sync::Arc;

use super::Layout;
use super::byte_set::ByteList;
use super::cache::fetch_each;
use super::encoding::decode_all;
use super::order::Entry;
use super::workers::Workers;
use crate::syntax::Diagnostic;
use crate::value::Value;

/// One thread takes so many rows at a time, and so many such chunks are in memory at once.
const CHUNK_ROWS: usize = 1024;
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
        let fill = |first: usize, mut chunk: Vec<u8>| {
            let rows = first.min(self.len())..self.len().min(first + CHUNK_ROWS);
            chunk.clear();
            self.fetch(&self.order[rows.clone()]);
            for row in rows {
                push_row(row, &mut chunk);
            }
            chunk
        };
        let mut spare = vec![Vec::new(); CHUNKS_AT_ONCE];
        let mut filled = spare.clone();
        for first in (0..self.len()).step_by(CHUNK_ROWS * CHUNKS_AT_ONCE) {
            let is_large = self.len() > CHUNK_ROWS;
            let fill_all = || {
                self.workers.map(spare, is_large, |number, chunk| {
                    fill(first + number * CHUNK_ROWS, chunk)
                })
            };
            let write_all = || {
                filled
                    .iter()
                    .filter(|chunk| !chunk.is_empty())
                    .try_for_each(|chunk| write(chunk))
            };
            let (next, written) = self.workers.beside(is_large, fill_all, write_all);
            written?;
            spare = std::mem::replace(&mut filled, next);
        }
        filled
            .iter()
            .filter(|chunk| !chunk.is_empty())
            .try_for_each(|chunk| write(chunk))
    }

    /// Rows that follow each other lie far apart.
    fn fetch(&self, entries: &[Entry]) {
        let width = self.layout.plan.columns.len();
        let places = || {
            entries.iter().map(|entry| {
                (
                    &self.partitions[entry.partition as usize],
                    entry.group as usize,
                )
            })
        };
        fetch_each(places().map(|(partition, group)| partition.keys.range(group).len() as u64));
        fetch_each(places().map(|(partition, group)| {
            let key = partition.keys.get(group);
            key.first()
                .zip(key.last())
                .map_or(0, |(first, last)| u64::from(first ^ last))
        }));
        for column in 0..width {
            fetch_each(places().map(|(partition, group)| {
                u64::from(matches!(
                    partition.values[group * width + column],
                    Value::Null
                ))
            }));
        }
    }
}
