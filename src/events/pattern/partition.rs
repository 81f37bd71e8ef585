//! What is held for one key.

use std::collections::VecDeque;
use std::sync::Arc;

use super::event::KeptEvent;
use super::first_pending::FirstPending;
use super::run::{PatternRun, Runs};

#[derive(Debug, Default)]
pub(super) struct KeyPartition {
    pub runs: Runs,
    pub first_pending: FirstPending,
    /// The events that negations will look back at, in order, each with the negation that it fits.
    pub history: VecDeque<(usize, Arc<KeptEvent>)>,
    /// How many events it has had.
    pub events: u64,
    /// The mark up to which it takes no events.
    pub suspended: Option<Box<i128>>,
    /// Whether the matcher has it down for the closing of a window.
    pub is_queued: bool,
}

/// What a partition is to be made of, in any order.
#[derive(Default)]
pub(super) struct Contents {
    pub runs: Vec<PatternRun>,
    pub history: Vec<(usize, Arc<KeptEvent>)>,
    pub events: u64,
    pub suspended: Option<i128>,
}

impl KeyPartition {
    /// What counts against the limit on runs.
    #[inline]
    pub fn held(&self) -> usize {
        let pending = self.first_pending.runs().map_or(0, Runs::weight);
        self.runs.weight() + pending + self.history.len() + usize::from(self.suspended.is_some())
    }

    pub fn all_runs(&self) -> impl Iterator<Item = &PatternRun> {
        let pending = self.first_pending.runs().into_iter();
        self.runs.iter().chain(pending.flat_map(|runs| runs.iter()))
    }

    /// The last mark at which nothing in it has expired.
    #[inline]
    pub fn deadline(&self, window: i128) -> Option<i128> {
        let mut run = self.runs.front().map(|run| run.start);
        if let Some(pending) = self.first_pending.runs().and_then(|runs| runs.front()) {
            run = Some(run.map_or(pending.start, |start| start.min(pending.start)));
        }
        let event = self.history.front().map(|(_, event)| event.mark);
        let oldest = run
            .into_iter()
            .chain(event)
            .min()
            .map(|mark| mark.saturating_add(window));
        oldest.or_else(|| self.suspended.as_deref().copied())
    }
}
