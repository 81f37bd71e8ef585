//! What the first format of a processor had in place of today's partitions.

use serde::Deserialize;

use super::{SavedMatcher, SavedPartition, SavedProcessor, SavedRunState, SavedStep};

#[derive(Deserialize)]
pub(in crate::events) struct FirstPartition {
    key: Vec<u8>,
    seen: u64,
    suspended: Option<i128>,
    /// Each run has its state, and its steps' places in `lists`.
    runs: Vec<(SavedRunState, Vec<usize>)>,
    history: Vec<(usize, usize)>,
}

impl FirstPartition {
    fn migrate(self) -> SavedPartition {
        let steps = |lists: Vec<usize>| {
            let whole = |list| SavedStep {
                list,
                dropped: 0,
                later_starts: 0,
            };
            lists.into_iter().map(whole).collect()
        };
        let runs = self.runs.into_iter();
        SavedPartition {
            key: self.key,
            seen: self.seen,
            suspended: self.suspended,
            suppressed: None,
            runs: runs.map(|(state, lists)| (state, steps(lists))).collect(),
            history: self.history,
        }
    }
}

impl SavedProcessor<FirstPartition> {
    pub fn migrate(self) -> SavedProcessor {
        let matcher = |old: SavedMatcher<FirstPartition>| {
            let partitions = old.partitions.into_iter();
            SavedMatcher {
                seen: old.seen,
                previous: old.previous,
                events: old.events,
                lists: old.lists,
                partitions: partitions.map(FirstPartition::migrate).collect(),
            }
        };
        let patterns = self.patterns.into_iter();
        SavedProcessor {
            clock: self.clock,
            waiting: self.waiting,
            patterns: patterns.map(|(key, old)| (key, matcher(old))).collect(),
        }
    }
}
