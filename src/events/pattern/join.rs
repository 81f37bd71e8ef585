//! Splits the partitions of a pattern with a join, such as `x.id == y.id`, by a hash of the joined value.
//!
//! The equality is still tested, so values that share a hash do no harm. But `==` has values that no hash serves: a
//! time equals several texts, and a number beside a word is a doubt that must be reported. While a run has such a
//! value, the partitions are whole.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use super::event::{Arrival, KeptEvent};
use super::matcher::PatternMatcher;
use super::partition::Contents;
use super::table::Table;
use super::watcher::Watcher;
use crate::value::Value;

/// The bytes that the hash adds to the key of a partition.
const HASH_BYTES: usize = size_of::<u64>();

#[derive(Debug, Default)]
pub(super) struct Join {
    /// It is there while the partitions are split.
    hasher: Option<JoinHasher>,
    /// The number of events after which it is worth trying to split them again.
    next_try: u64,
}

/// Hashes values for as long as any two of them compare without a doubt.
#[derive(Debug, Default)]
struct JoinHasher {
    has_number: bool,
    has_word: bool,
}

impl JoinHasher {
    /// Values that are equal have the same hash. A strict stream stops at the doubt of an absent one.
    fn hash(&mut self, value: Option<Value<'_>>, is_strict: bool) -> Option<u64> {
        let state = FixedState::default();
        let hash = match value {
            None if is_strict => return None,
            None | Some(Value::Null) => 0,
            Some(Value::Number(number)) => {
                self.has_number = true;
                state.hash_one(number)
            }
            Some(Value::Text(text) | Value::Untyped(text) | Value::Numeral(text)) => {
                let value = Value::from(&*text);
                let number = value.as_number();
                self.has_word |= number.is_none();
                match (number, value.as_bool()) {
                    _ if value.is_network() => return None,
                    _ if text.is_empty() => 0,
                    (Some(number), _) => state.hash_one(number),
                    (None, Some(truth)) => state.hash_one(truth),
                    (None, None) => state.hash_one(&*text),
                }
            }
            Some(_) => return None,
        };
        if self.has_number && self.has_word {
            return None;
        }
        Some(hash)
    }
}

impl Join {
    /// The part of a partition's key that the pattern declares.
    pub fn declared<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        match self.hasher {
            Some(_) => &key[..key.len() - HASH_BYTES],
            None => key,
        }
    }
}

impl PatternMatcher {
    /// Readies the partitions for an event, and gives what its key ends with if they are split.
    #[inline(never)]
    pub(super) fn join_hash<W: Watcher>(
        &mut self,
        arrival: &Arrival<'_>,
        watcher: &W,
    ) -> Option<[u8; HASH_BYTES]> {
        // Such a watcher is told of each event that a run refuses.
        if W::FOLLOWS_RUNS {
            self.make_whole();
            return None;
        }
        let variable = self.pattern.filters().position(|own| arrival.is_for(own))?;
        if self.join.hasher.is_none() && self.events >= self.join.next_try {
            self.try_to_split(watcher.is_strict());
        }
        let value = arrival.fields.get(self.pattern.join[variable]);
        let hash = self.join.hasher.as_mut()?.hash(value, watcher.is_strict());
        if hash.is_none() {
            self.make_whole();
        }
        hash.map(u64::to_le_bytes)
    }

    /// Undoes the split, if there is one.
    pub(super) fn make_whole(&mut self) {
        if self.join.hasher.take().is_some() {
            self.put_off_split();
            self.regroup(|key, _, _| key[..key.len() - HASH_BYTES].to_vec());
        }
    }

    /// A try goes through all that is held, so as many events come between two.
    fn put_off_split(&mut self) {
        let work = self.table.held + self.table.partitions.len();
        self.join.next_try = self.events + work as u64;
    }

    fn try_to_split(&mut self, is_strict: bool) {
        self.put_off_split();
        let pattern = self.pattern.clone();
        let mut hasher = JoinHasher::default();
        let mut hash = |variable: usize, event: &KeptEvent| {
            hasher.hash(event.record.fields().get(pattern.join[variable]), is_strict)
        };
        let can_split = self.table.partitions.values().all(|partition| {
            let of_runs = partition.all_runs().flat_map(|run| {
                let steps = run.bound.iter().enumerate();
                steps.flat_map(|(step, list)| list.backwards().map(move |event| (step, event)))
            });
            let history = partition.history.iter();
            let of_history = history.map(|(place, event)| (pattern.steps.len() + place, &**event));
            let mut events = of_runs.chain(of_history);
            partition.suspended.is_none() && events.all(|(own, event)| hash(own, event).is_some())
        });
        if can_split {
            self.regroup(|key, variable, event| {
                [key, &hash(variable, event).unwrap_or(0).to_le_bytes()].concat()
            });
            self.join.hasher = Some(hasher);
        }
    }

    /// Moves each run and each event of a negation. `new_key` is given its key, a variable and that one's event.
    fn regroup(&mut self, mut new_key: impl FnMut(&[u8], usize, &KeptEvent) -> Vec<u8>) {
        let pattern = &self.pattern;
        let old = std::mem::replace(&mut self.table, Table::new(pattern));
        let mut groups = IndexMap::<_, Contents>::new();
        for (key, partition) in old.partitions {
            for run in partition.all_runs() {
                let group = groups.entry(new_key(&key, 0, run.bound[0].first()));
                group.or_default().runs.push(run.clone());
            }
            for (place, event) in partition.history {
                let group = groups.entry(new_key(&key, pattern.steps.len() + place, &event));
                group.or_default().history.push((place, event));
            }
        }
        for (key, contents) in groups {
            self.table.fill(&key, contents, pattern);
        }
    }
}
