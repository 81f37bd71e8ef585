//! Finds a pattern's key that turns up in two partitions of a source, each of which has runs of its own.

use std::sync::{Arc, Mutex, PoisonError};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::events::pattern::PatternMatcher;
use crate::settings::spelling;
use crate::spec::queries::pattern::SequencePattern;
use crate::syntax::Diagnostic;

/// A source that is partitioned by something else splits nearly every key, so recent ones are enough.
const SLOTS: usize = 1 << 16;

/// The hash of a key, and the name of the partition that had it.
type KeyOwner = (u64, Arc<str>);

pub(super) struct KeyOwners(Mutex<Vec<Option<KeyOwner>>>);

impl KeyOwners {
    pub fn new() -> Self {
        KeyOwners(Mutex::new(vec![None; SLOTS]))
    }

    /// Notes the keys of the runs that a partition has restored. One that another has too fails at its next event.
    pub fn claim_restored(&self, matchers: &[PatternMatcher], partition: &Arc<str>) {
        for matcher in matchers {
            for key in matcher.open_keys() {
                _ = self.claim(&matcher.pattern, key, partition);
            }
        }
    }

    /// Notes that a partition has had this key, and fails if another had it.
    #[inline]
    pub fn claim(
        &self,
        pattern: &SequencePattern,
        key: &[u8],
        partition: &Arc<str>,
    ) -> Result<(), Diagnostic> {
        let hash = xxh3_64_with_seed(key, pattern.identity as u64);
        match &mut self.0.lock().unwrap_or_else(PoisonError::into_inner)[hash as usize % SLOTS] {
            Some((known, owner)) if *known == hash && owner != partition => {
                return Err(split(pattern, key, [owner, partition]));
            }
            Some((known, _)) if *known == hash => {}
            slot => *slot = Some((hash, partition.clone())),
        }
        Ok(())
    }
}

#[cold]
fn split(pattern: &SequencePattern, key: &[u8], [first, second]: [&str; 2]) -> Diagnostic {
    let (events, help) = match pattern.spell_key(key) {
        key if key.is_empty() => (
            "this pattern's events".into(),
            "give it the topic's key, as in `WHERE [id]`",
        ),
        key => (
            format!("the events with {key}"),
            "a pattern's `[key]` must be what the topic is keyed by",
        ),
    };
    let message =
        format!("{events} are in two partitions, {first} and {second}, and no match can span both");
    let otherwise = spelling("checks_keys").map(|setting| {
        format!("; to match in each partition alone, turn this check off with `{setting}`")
    });
    Diagnostic::new(&pattern.span, message).help(format!("{help}{}", otherwise.unwrap_or_default()))
}
