//! The groups so far, in partitions that take in blocks side by side.

use super::accumulator::Accumulator;
use super::aggregate::{Class, Measure};
use super::block::{Block, FEW_KEYS, PARTITIONS};
use super::byte_set::ByteSet;
use super::workers::Workers;

/// A block with few keys is merged at once, while other threads go on reading. Others wait until they take this
/// much memory, so that a partition is fetched into a cache once for many.
const WAITING_BYTES: usize = 8 << 20;
const WAITING_BYTES_PER_GROUP: usize = 32;

/// Less than this is not worth waking a thread for.
const PARALLEL_BYTES: usize = 1 << 20;

/// All the groups. Each takes its values in input order, so no result depends on the number of threads.
#[derive(Debug)]
pub(super) struct Partitions {
    measures: Vec<Measure>,
    partitions: Vec<Partition>,
    /// Each with the number of keys in all the blocks before it.
    waiting: Vec<(u64, Block)>,
    waiting_bytes: usize,
    keys_added: u64,
    workers: Workers,
}

impl Partitions {
    /// With `notes_order`, each group notes when it was first met.
    pub fn new(measures: Vec<Measure>, notes_order: bool, threads: usize) -> Self {
        let accumulators =
            |measure: &Measure| Class::ALL.map(|class| Accumulator::new(measure.state, class));
        let partition = |_| Partition {
            keys: ByteSet::default(),
            first_met: if notes_order { Some(Vec::new()) } else { None },
            accumulators: measures.iter().map(accumulators).collect(),
        };
        Partitions {
            partitions: (0..PARTITIONS).map(partition).collect(),
            measures,
            waiting: Vec::new(),
            waiting_bytes: 0,
            keys_added: 0,
            workers: Workers::new(threads),
        }
    }

    /// Takes the next block of the input.
    pub fn add(&mut self, block: Block) {
        let keys = block.keys.len();
        if keys == 0 {
            return;
        }
        self.waiting_bytes += block.size();
        self.waiting.push((self.keys_added, block));
        self.keys_added += keys as u64;
        let room = WAITING_BYTES.max(WAITING_BYTES_PER_GROUP * group_count(&self.partitions));
        if (keys <= FEW_KEYS && self.waiting.len() == 1) || self.waiting_bytes >= room {
            self.merge_waiting();
        }
    }

    fn merge_waiting(&mut self) {
        let is_large = self.waiting_bytes >= PARALLEL_BYTES;
        let partitions = self.partitions.iter_mut().collect();
        self.workers.map(partitions, is_large, |number, partition| {
            let mut groups = Vec::new();
            if is_large {
                for (_, block) in &self.waiting {
                    block.fetch(number);
                }
                partition.fetch();
            }
            for (keys_before, block) in &self.waiting {
                partition.merge(number, block, *keys_before, &self.measures, &mut groups);
            }
        });
        self.waiting.clear();
        self.waiting_bytes = 0;
    }

    pub fn finish(mut self) -> (Vec<Partition>, Workers) {
        self.merge_waiting();
        (self.partitions, self.workers)
    }
}

pub(super) fn group_count(partitions: &[Partition]) -> usize {
    partitions.iter().map(|own| own.keys.len()).sum()
}

/// The groups whose keys' hashes start alike. A group's number is that of its key.
#[derive(Debug)]
pub(super) struct Partition {
    pub keys: ByteSet,
    /// For each group, a number that is larger the later it was first met.
    pub first_met: Option<Vec<u64>>,
    /// For each measure, one for each class. Those of a class that no value has had take no room.
    pub accumulators: Vec<[Accumulator; Class::ALL.len()]>,
}

impl Partition {
    fn fetch(&self) {
        self.keys.fetch();
        for accumulator in self.accumulators.as_flattened() {
            accumulator.fetch();
        }
    }

    /// Takes in its own part of a block. `groups` is only room to work in.
    fn merge(
        &mut self,
        number: usize,
        block: &Block,
        keys_before: u64,
        measures: &[Measure],
        groups: &mut Vec<u32>,
    ) {
        let keys = block.keys_of(number);
        if keys.is_empty() {
            return;
        }
        groups.clear();
        for key in keys.clone() {
            let group = self.keys.insert(block.keys.get(key), block.hashes[key]);
            groups.push(group);
            if let Some(first_met) = &mut self.first_met
                && first_met.len() == group as usize
            {
                first_met.push(keys_before + u64::from(block.met_after[key]));
            }
        }
        for (measure, accumulators) in measures.iter().zip(&mut self.accumulators) {
            for (class, accumulator) in Class::ALL.iter().zip(accumulators) {
                let column = &block.columns[class.column(measure.argument)];
                if column.len() > 0 {
                    accumulator.grow(self.keys.len());
                    accumulator.add(column, keys.start, groups);
                }
            }
        }
    }
}
