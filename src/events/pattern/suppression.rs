//! `SUPPRESS`: the keys that have had a match lately, and may not have another yet.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::key::PartitionKey;
use super::run::{PatternRun, RunState};
use crate::spec::queries::pattern::SequencePattern;
use crate::syntax::Within;

/// Times are nanoseconds since the epoch.
#[derive(Debug, Default)]
pub(super) struct Suppressions {
    /// The last instant at which each key's matches are dropped.
    pub until: HashMap<PartitionKey, i128>,
    ending: BinaryHeap<Reverse<(i128, PartitionKey)>>,
}

impl Suppressions {
    /// Drops the suppressed among the matches after the `known` ones, and suppresses the keys of the others.
    pub fn filter(
        &mut self,
        pattern: &SequencePattern,
        matches: &mut Vec<PatternRun>,
        known: usize,
        now: i128,
    ) {
        let Some((length, _)) = pattern.suppress else {
            return;
        };
        let mut key = Vec::new();
        for found in matches.split_off(known) {
            // A match that waited for its window has that time, however far the clock has jumped.
            let time = match (found.state, &pattern.within) {
                (RunState::Pending, Some((Within::Time(window), _))) => {
                    found.start + window.as_nanos()
                }
                _ => now,
            };
            // Nothing says that events without the key belong together, so they do not silence each other.
            if pattern.write_key(&found.bound[0].first().record.fields(), &mut key) {
                if self.covers(&key, time) {
                    continue;
                }
                self.insert(&key, time + length.as_nanos() - 1);
            }
            matches.push(found);
        }
    }

    /// Whether a match of this key at this time is dropped.
    pub fn covers(&self, key: &[u8], time: i128) -> bool {
        self.until.get(key).is_some_and(|until| time <= *until)
    }

    pub fn insert(&mut self, key: &[u8], until: i128) {
        let key = PartitionKey::from_slice(key);
        self.until.insert(key.clone(), until);
        self.ending.push(Reverse((until, key)));
    }

    /// The last instant at which none has ended.
    #[inline]
    pub fn deadline(&self) -> i128 {
        self.ending.peek().map_or(i128::MAX, |soonest| soonest.0.0)
    }

    /// Forgets those that ended before `now`.
    pub fn expire(&mut self, now: i128) {
        while self.deadline() < now
            && let Some(Reverse((until, key))) = self.ending.pop()
        {
            if self.until.get(&key) == Some(&until) {
                self.until.remove(&key);
            }
        }
    }
}
