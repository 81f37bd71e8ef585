//! What a block of records comes to: its keys, and for each key a run of values in each column.

use std::ops::Range;
use std::sync::Arc;

use super::byte_set::{ByteList, ByteSet, hash, range_at, stretch};
use super::cache::fetch;
use super::packed::Packed;
use crate::record::Record;

/// A key belongs to the partition that the highest bits of its hash name.
const PARTITION_BITS: u32 = 6;
pub(super) const PARTITIONS: usize = 1 << PARTITION_BITS;

/// A block with no more keys than this takes little work to merge.
pub(super) const FEW_KEYS: usize = 256;

/// Where keys hardly repeat within a block, they are not searched for. Every so many blocks, that is tried again.
const UNSEARCHED_BLOCKS: u32 = 31;

/// Where a record is: its input's name and its line.
pub(super) type Place = (Arc<str>, u64);

/// The keys are in the order of their partitions, so each partition reads one stretch of everything here.
/// A key may stand more than once, and then its runs are in input order.
#[derive(Debug, Default)]
pub(super) struct Block {
    pub keys: ByteList,
    pub hashes: Vec<u32>,
    /// For each key, how many others the block had met before it.
    pub met_after: Vec<u32>,
    partition_ends: Vec<u32>,
    pub columns: Vec<Column>,
}

impl Block {
    /// The keys of one partition.
    pub fn keys_of(&self, partition: usize) -> Range<usize> {
        range_at(&self.partition_ends, partition)
    }

    /// Fetches the parts that one partition will read.
    pub fn fetch(&self, partition: usize) {
        let keys = self.keys_of(partition);
        if keys.is_empty() {
            return;
        }
        self.keys.fetch(keys.clone());
        fetch(&self.hashes[keys.clone()], |hash| u64::from(*hash));
        for column in self.columns.iter().filter(|column| column.len() > 0) {
            if let Some(values) = column.values.get(stretch(&column.ends, keys.clone())) {
                fetch(values, |value| value.bits() as u64);
            }
        }
    }

    /// Roughly the memory that it takes, in bytes.
    pub fn size(&self) -> usize {
        let column_size = |column: &Column| {
            size_of_val(&column.ends[..]) + size_of_val(&column.values[..]) + column.listed.size()
        };
        let keys_size =
            self.keys.size() + size_of_val(&self.hashes[..]) + size_of_val(&self.met_after[..]);
        keys_size + self.columns.iter().map(column_size).sum::<usize>()
    }
}

/// The values of one argument and type: those of the first key in input order, then those of the second, and so on.
#[derive(Debug, Default)]
pub(super) struct Column {
    ends: Vec<u32>,
    /// A column that only counts has none.
    values: Vec<Packed>,
    listed: ByteList,
    /// The record that gave the first value.
    pub first: Option<Place>,
}

impl Column {
    pub fn len(&self) -> usize {
        self.ends.last().map_or(0, |end| *end as usize)
    }

    /// The number of values that a key has.
    #[inline]
    pub fn count(&self, key: usize) -> usize {
        range_at(&self.ends, key).len()
    }

    #[inline]
    pub fn run(&self, key: usize) -> Run<'_> {
        Run {
            values: &self.values[range_at(&self.ends, key)],
            listed: &self.listed,
        }
    }
}

/// The values of one key in one column of a block.
#[derive(Clone, Copy)]
pub(super) struct Run<'b> {
    pub values: &'b [Packed],
    pub listed: &'b ByteList,
}

impl<'b> Run<'b> {
    /// The spelling of a number that is listed.
    pub fn spelling(&self, position: usize) -> &'b str {
        str::from_utf8(self.listed.get(position)).expect("a number is spelt in ASCII")
    }
}

/// Gathers a block. Its room is used again for the next.
#[derive(Clone, Debug, Default)]
pub(super) struct BlockBuilder {
    keys: ByteSet,
    pub columns: Vec<ColumnBuilder>,
    /// How many keys have been searched for in this block.
    searches: usize,
    /// For how many more blocks that is not done.
    unsearched_blocks: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ColumnBuilder {
    /// The number of each value's key.
    keys: Vec<u32>,
    values: Vec<Packed>,
    listed: ByteList,
    first: Option<Place>,
    /// The serial number of the record that gave the last value.
    last_serial: u64,
}

impl BlockBuilder {
    pub fn new(columns: usize) -> Self {
        BlockBuilder {
            columns: vec![ColumnBuilder::default(); columns],
            ..BlockBuilder::default()
        }
    }

    /// The number of a key within the block.
    #[inline]
    pub fn key(&mut self, key: &[u8]) -> u32 {
        match key {
            [first, rest @ ..] => self.split_key(*first, rest),
            [] if self.keys.len() == 1 && self.keys.list.get(0).is_empty() => 0,
            [] => self.keys.insert(key, hash(key)),
        }
    }

    /// The same for the key that is `first` and then `rest`, which spares joining them.
    #[inline(always)]
    pub fn split_key(&mut self, first: u8, rest: &[u8]) -> u32 {
        if self.unsearched_blocks > 0 {
            return self.keys.append_split(first, rest);
        }
        self.searches += 1;
        self.keys.insert_split(first, rest)
    }

    pub fn key_count(&self) -> usize {
        self.keys.len()
    }

    /// Takes back the last record, before which there were so many keys.
    #[cold]
    pub fn undo(&mut self, keys_before: usize, serial: u64) {
        if self.keys.len() > keys_before {
            self.keys.pop();
        }
        for column in &mut self.columns {
            if column.last_serial == serial {
                column.keys.pop();
                column.values.pop();
            }
        }
    }

    /// Gives the block, and starts the next.
    pub fn finish(&mut self) -> Block {
        let partition_of = |hash: &u32| (hash >> (u32::BITS - PARTITION_BITS)) as usize;
        let mut partition_ends = vec![0; PARTITIONS];
        let mut met_after = vec![0; self.keys.len()];
        let mut positions = Vec::with_capacity(self.keys.len());
        let partitions = self.keys.hashes.iter().map(partition_of);
        counting_sort(partitions, &mut partition_ends, |key, position| {
            met_after[position as usize] = key as u32;
            positions.push(position);
        });

        let keys = self.keys.list.reordered(&met_after);
        let hash_of = |key: &u32| self.keys.hashes[*key as usize];
        let hashes = met_after.iter().map(hash_of).collect();
        if self.unsearched_blocks > 0 {
            self.unsearched_blocks -= 1;
        } else if keys.len() > FEW_KEYS.max(self.searches / 4 * 3) {
            self.unsearched_blocks = UNSEARCHED_BLOCKS;
        }
        self.searches = 0;
        self.keys.clear();
        let columns = self.columns.iter_mut();
        Block {
            keys,
            hashes,
            met_after,
            partition_ends,
            columns: columns.map(|column| column.finish(&positions)).collect(),
        }
    }
}

impl ColumnBuilder {
    #[inline]
    pub fn push(&mut self, key: u32, value: Packed) {
        self.count(key);
        self.values.push(value);
    }

    /// Takes the place of `push` in a column that only counts.
    #[inline]
    pub fn count(&mut self, key: u32) {
        self.keys.push(key);
    }

    /// Notes the record that the next value comes from.
    #[inline]
    pub fn note(&mut self, record: &Record<'_>, serial: u64) {
        if self.keys.is_empty() {
            self.first = Some((record.input().clone(), record.line()));
        }
        self.last_serial = serial;
    }

    /// Keeps a value that takes more than a word, as the bytes that `write` appends.
    #[inline]
    pub fn list(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Packed {
        Packed::listed(self.listed.push_with(write))
    }

    /// `positions` has each key's place in the finished block.
    fn finish(&mut self, positions: &[u32]) -> Column {
        if self.keys.is_empty() {
            return Column::default();
        }
        let mut ends = vec![0; positions.len()];
        let mut values = vec![Packed::default(); self.values.len()];
        let keys = self
            .keys
            .iter()
            .map(|key| positions[*key as usize] as usize);
        counting_sort(keys, &mut ends, |from, to| {
            if let Some(value) = self.values.get(from) {
                values[to as usize] = *value;
            }
        });
        self.keys.clear();
        self.values.clear();
        Column {
            ends,
            values,
            listed: std::mem::take(&mut self.listed),
            first: self.first.take(),
        }
    }
}

/// Sorts items by their buckets and keeps the order within each. It calls `place` with each item's old and new
/// position, in the old order. `ends` has a zero for each bucket, and is left with the position after its last item.
#[inline]
fn counting_sort(
    buckets: impl Iterator<Item = usize> + Clone,
    ends: &mut [u32],
    mut place: impl FnMut(usize, u32),
) {
    for bucket in buckets.clone() {
        ends[bucket] += 1;
    }
    let mut start = 0;
    for end in ends.iter_mut() {
        start += std::mem::replace(end, start);
    }
    for (from, bucket) in buckets.enumerate() {
        place(from, ends[bucket]);
        ends[bucket] += 1;
    }
}
