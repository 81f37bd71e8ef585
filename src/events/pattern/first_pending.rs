//! The matches that wait for a trailing negation, where only the first of each start can come out.
//!
//! A list that grows would otherwise leave a pending match for every pair of a start and an end.

use super::run::{PatternRun, Runs};
use crate::spec::queries::pattern::SequencePattern;

/// They are kept apart from the other runs, so that an event of the list need not pass over them.
#[derive(Debug, Default)]
pub(super) struct FirstPending(Option<Box<Runs>>);

impl FirstPending {
    #[inline]
    pub fn runs(&self) -> Option<&Runs> {
        self.0.as_deref()
    }

    #[inline]
    pub fn runs_mut(&mut self) -> Option<&mut Runs> {
        self.0.as_deref_mut()
    }

    /// Adds the members of a run whose starts have no pending match yet.
    ///
    /// Where one member's start has a match, so have those before it: their lists were longer then, and no test that
    /// members pass together refuses a list as too long only to take it when it has grown.
    pub fn add(&mut self, mut run: PatternRun, pattern: &SequencePattern) {
        let runs = self.0.get_or_insert_default();
        let list = &mut run.bound[0];
        let latest = list.latest_start();
        let before = runs.partition_point(|other| other.first_number() <= latest);
        if let Some(nearest) = before.checked_sub(1)
            && let Some(length) = list.length_from(runs[nearest].bound[0].latest_start())
        {
            if length == list.shortest() {
                return;
            }
            list.narrow(list.shortest()..=length - 1);
        }
        runs.insert(PatternRun::new(run.bound, run.state), pattern);
    }

    /// Adds a run whole, which starts no earlier than any other.
    pub fn push_back(&mut self, run: PatternRun, pattern: &SequencePattern) {
        self.0.get_or_insert_default().push_back(run, pattern);
    }
}
