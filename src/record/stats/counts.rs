//! A count for each value, for a job that works out the values itself.

use std::cmp::Reverse;

use super::accumulator::Accumulator;
use super::aggregate::{Class, Measure, StateKind};
use super::block::{Block, BlockBuilder};
use super::encoding::{decode_all, push_key};
use super::partitions::{Partition, Partitions};
use crate::value::Value;

/// The part of a [`Job`](crate::record::Job) that counts values. They are told apart as the keys of
/// [`Stats`](super::Stats) are, but a gap is not null.
#[derive(Clone, Debug)]
pub struct ValueCounter {
    builder: BlockBuilder,
    key: Vec<u8>,
}

/// The values that a [`ValueCounter`] met in one block.
#[derive(Debug, Default)]
pub struct CountedBlock(Block);

/// The counts of all blocks so far.
#[derive(Debug)]
pub struct ValueCounts(Partitions);

/// The counts of all the blocks.
#[derive(Debug)]
pub struct CountedValues(Vec<Partition>);

impl Default for ValueCounter {
    fn default() -> Self {
        ValueCounter {
            builder: BlockBuilder::new(Class::ALL.len()),
            key: Vec::new(),
        }
    }
}

impl ValueCounter {
    /// Counts a value, or a gap.
    #[inline]
    pub fn add(&mut self, value: Option<&Value<'_>>) {
        self.key.clear();
        if let Some(value) = value {
            push_key(value, &mut self.key);
        }
        let key = self.builder.key(&self.key);
        self.builder.columns[Class::Other.column(0)].count(key);
    }

    /// Gives what has been counted since the last call.
    pub fn end_block(&mut self) -> CountedBlock {
        CountedBlock(self.builder.finish())
    }
}

impl ValueCounts {
    /// Uses at most so many threads, where 0 is one on each core.
    pub fn new(threads: usize) -> Self {
        let count = Measure {
            argument: 0,
            state: StateKind::Count,
        };
        ValueCounts(Partitions::new(vec![count], true, threads))
    }

    /// Takes the next block of the input.
    pub fn add(&mut self, block: CountedBlock) {
        self.0.add(block.0);
    }

    /// Ends the counting.
    pub fn finish(self) -> CountedValues {
        CountedValues(self.0.finish().0)
    }
}

impl CountedValues {
    /// Each value with its count: the most frequent first, and equals in the order in which they were met.
    pub fn most_first(&self) -> impl Iterator<Item = (Option<Value<'_>>, u64)> {
        let mut groups = Vec::new();
        for partition in &self.0 {
            if let Accumulator::Count(counts) = &partition.accumulators[0][Class::Other as usize] {
                let first_met = partition.first_met.iter().flatten();
                for (group, (count, met)) in counts.iter().zip(first_met).enumerate() {
                    groups.push((*count, *met, partition.keys.list.get(group)));
                }
            }
        }
        groups.sort_unstable_by_key(|(count, met, _)| (Reverse(*count), *met));
        let decoded = |(count, _, key)| (decode_all(key).next(), count);
        groups.into_iter().map(decoded)
    }
}
