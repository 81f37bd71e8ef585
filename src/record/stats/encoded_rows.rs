//! Rows as bytes. Each is encoded while its group is in a cache, and only copied once the order is known.

use super::byte_set::ByteList;
use super::cache::fetch_each;
use super::order::Entry;
use super::workers::Workers;
use crate::syntax::Diagnostic;
use crate::value::Value;

/// One thread takes so many rows at a time, and so many such chunks are in memory at once.
const CHUNK_ROWS: usize = 1024;
const CHUNKS_AT_ONCE: usize = 32;

/// Appends a row, given its keys and then its columns.
pub type EncodeRow<'e> = dyn Fn(&[Value<'_>], &mut Vec<u8>) + Sync + 'e;

/// What an [`EncodeRow`] made of each group.
pub struct EncodedRows {
    /// The rows of each partition, in no order.
    pub(super) partitions: Vec<ByteList>,
    pub(super) order: Vec<Entry>,
    pub(super) workers: Workers,
    /// What was left out or came to null, and why.
    pub warnings: Vec<Diagnostic>,
}

impl EncodedRows {
    #[inline]
    pub(super) fn get(&self, entry: &Entry) -> &[u8] {
        self.partitions[entry.partition as usize].get(entry.group as usize)
    }

    /// Has the threads join the rows into chunks, and gives those to `write` in order.
    pub fn in_chunks<E>(&self, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let is_large = self.order.len() > CHUNK_ROWS;
        let mut joined: Vec<Vec<u8>> = Vec::new();
        for entries in self.order.chunks(CHUNK_ROWS * CHUNKS_AT_ONCE) {
            let chunks = entries.chunks(CHUNK_ROWS).collect();
            let join_all = || self.workers.map(chunks, is_large, |_, own| self.join(own));
            let write_all = || joined.iter().try_for_each(|chunk| write(chunk));
            let (next, written) = self.workers.beside(is_large, join_all, write_all);
            written?;
            joined = next;
        }
        joined.iter().try_for_each(|chunk| write(chunk))
    }

    /// Rows that follow each other lie far apart, so all are found and fetched before any is copied.
    fn join(&self, entries: &[Entry]) -> Vec<u8> {
        let rows: Vec<_> = entries.iter().map(|entry| self.get(entry)).collect();
        let ends = |row: &&[u8]| u64::from(row.first().unwrap_or(&0) ^ row.last().unwrap_or(&0));
        fetch_each(rows.iter().map(ends));
        rows.concat()
    }
}
