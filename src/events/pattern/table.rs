//! The partitions of one pattern, with the count of what they hold and the queue of their windows.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;

use super::event::Arrival;
use super::key::PartitionKey;
use super::partition::{Contents, KeyPartition};
use super::run::{PatternRun, RunState, Runs};
use super::transition::Transition;
use super::watcher::{Obstacle, Watcher};
use crate::spec::queries::pattern::{SequencePattern, Shortcut};
use crate::syntax::Within;

/// Empty partitions stay for reuse until they outnumber what is held by this many.
const SPARE_PARTITIONS: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct Table {
    pub partitions: IndexMap<PartitionKey, KeyPartition, foldhash::fast::RandomState>,
    /// With a window in time, each partition that holds something is queued here, no later than its deadline.
    closing: BinaryHeap<Closing>,
    /// The length of the window, in marks.
    pub window: i128,
    pub is_timed: bool,
    pub held: usize,
    /// The partition that holds the most among those with recent events, and how much it holds.
    pub largest: usize,
    most: usize,
}

/// A deadline and the place of a partition, in one number that is quick to order. The soonest is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Closing(Reverse<i128>);

impl Closing {
    /// What the nanoseconds of any time, and of any window after it, leave free.
    const PLACE_BITS: u32 = 32;

    fn new(deadline: i128, index: usize) -> Self {
        Closing(Reverse(deadline << Self::PLACE_BITS | index as i128))
    }

    #[inline]
    fn deadline(self) -> i128 {
        self.0.0 >> Self::PLACE_BITS
    }

    fn index(self) -> usize {
        self.0.0 as u32 as usize
    }
}

impl Table {
    pub fn new(pattern: &SequencePattern) -> Self {
        let (window, is_timed) = match pattern.within {
            Some((Within::Time(length), _)) => (length.as_nanos(), true),
            Some((Within::Events(count), _)) => (count.into(), false),
            None => (i128::MAX, false),
        };
        Table {
            window,
            is_timed,
            ..Table::default()
        }
    }

    /// Takes out of the queue a partition in which something may have expired before `time`, and gives its place.
    #[inline]
    pub fn next_closing(&mut self, time: i128) -> Option<usize> {
        if self.deadline() >= time {
            return None;
        }
        self.closing.pop().map(Closing::index)
    }

    #[inline]
    pub fn deadline(&self) -> i128 {
        self.closing
            .peek()
            .map_or(i128::MAX, |closing| closing.deadline())
    }

    pub fn open(&mut self, key: &[u8]) -> usize {
        if self.partitions.len() > 2 * self.held + SPARE_PARTITIONS {
            self.partitions.retain(|_, partition| partition.held() > 0);
            self.partitions.shrink_to(2 * self.held + SPARE_PARTITIONS);
            self.closing = BinaryHeap::new();
            self.largest = 0;
            self.most = 0;
            for index in 0..self.partitions.len() {
                self.change(index, |partition| partition.is_queued = false);
            }
        }
        let runs = Runs::with_room_for_one();
        self.partitions
            .insert_full(
                PartitionKey::from_slice(key),
                KeyPartition {
                    runs,
                    ..KeyPartition::default()
                },
            )
            .0
    }

    /// Adds a partition whole.
    pub fn fill(&mut self, key: &[u8], mut contents: Contents, pattern: &SequencePattern) {
        contents.runs.sort_by_key(PatternRun::first_number);
        contents.history.sort_by_key(|(_, event)| event.number);
        let index = self.open(key);
        self.change(index, |partition| {
            for run in contents.runs {
                if run.state == RunState::Pending && pattern.shortcut == Shortcut::FirstPending {
                    partition.first_pending.push_back(run, pattern);
                } else {
                    partition.runs.join_or_push_back(run, pattern);
                }
            }
            partition.history = contents.history.into();
            partition.events = contents.events;
            partition.suspended = contents.suspended.map(Box::new);
        });
    }

    /// Changes a partition, and keeps the count and the queue in step with it.
    #[inline]
    pub fn change(&mut self, index: usize, change: impl FnOnce(&mut KeyPartition)) {
        let partition = &mut self.partitions[index];
        let before = partition.held();
        change(partition);
        let after = partition.held();
        self.held = self.held + after - before;
        if self.is_timed
            && !partition.is_queued
            && let Some(deadline) = partition.deadline(self.window)
        {
            partition.is_queued = true;
            self.closing.push(Closing::new(deadline, index));
        }
        if index == self.largest || after > self.most {
            self.largest = index;
            self.most = after;
        }
    }

    /// Ends the runs of a key, under strict contiguity, when an event of another comes.
    pub fn interrupt(
        &mut self,
        key: &PartitionKey,
        transition: &mut Transition<'_, impl Watcher>,
        arrival: &Arrival<'_>,
    ) {
        let Some(index) = self.partitions.get_index_of(key) else {
            return;
        };
        self.change(index, |partition| {
            for run in partition
                .runs
                .iter()
                .filter(|run| run.state != RunState::Pending)
            {
                transition.hinder(&run.bound, || {
                    Obstacle::Interrupted(arrival.fields.whole().into_owned())
                });
            }
            partition.runs.retain(|run| run.state == RunState::Pending);
        });
    }
}
