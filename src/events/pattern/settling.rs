//! What becomes of a run that has taken an event: it waits for more, or for its window to close, or is a match.

use itertools::Itertools;

use super::first_pending::FirstPending;
use super::partition::KeyPartition;
use super::run::{PatternRun, RunState};
use super::scope::PatternScope;
use super::terms::leaving_terms;
use super::transition::Transition;
use super::watcher::{Obstacle, Progress, Watcher};
use crate::spec::queries::pattern::{SequencePattern, Sharing, Shortcut};

impl<W: Watcher> Transition<'_, W> {
    /// Keeps a run that has just taken an event, and makes a match of it where it is one.
    #[inline]
    pub fn settle(&mut self, run: PatternRun, partition: &mut KeyPartition) {
        let pattern = self.pattern;
        if W::FOLLOWS_RUNS {
            self.watcher.advanced(Progress {
                pattern,
                bound: &run.bound,
            });
        }
        let counts = &pattern.steps[run.bound.len() - 1].counts;
        if run.bound.len() < pattern.steps.len() || run.last().count < *counts.start() {
            return self.keep(run, partition);
        }
        if run.last().later_starts > 0 {
            return self.settle_members(run, partition);
        }
        if run.last().count < *counts.end() {
            // The run that grows on is queued last, where the next start can join it.
            self.complete(run.clone(), partition);
            self.keep(run, partition);
        } else {
            self.complete(run, partition);
        }
    }

    /// The same for a run in the last step, whose list has several starts.
    #[inline(never)]
    fn settle_members(&mut self, mut run: PatternRun, partition: &mut KeyPartition) {
        self.leave(&run, |transition, bound| {
            transition.complete(PatternRun::new(bound, RunState::Open), partition);
        });
        if !run.may_grow(self.pattern) {
            run.last_mut().drop_first_start();
        }
        self.keep(PatternRun::new(run.bound, RunState::Open), partition);
    }

    /// Queues a run that has just taken an event.
    #[inline]
    fn keep(&mut self, mut run: PatternRun, partition: &mut KeyPartition) {
        let pattern = self.pattern;
        let at = run.bound.len() - 1;
        if pattern.steps[at].sharing == Sharing::Never {
            return partition.runs.push_back(run, pattern);
        }
        // A full list waits alone, while those that started later grow on.
        if !run.may_grow(pattern)
            && let Some(later) = run.split_off_later(at)
        {
            if !self.is_stuck(&run) {
                run.last_mut().forget_distinct();
                partition.runs.push_back(run, pattern);
            }
            run = later;
        }
        if self.is_stuck(&run) {
            return;
        }
        if at > 0 && !W::FOLLOWS_RUNS {
            partition.runs.join_or_push_back(run, pattern);
        } else {
            partition.runs.push_back(run, pattern);
        }
    }

    /// Whether its list is full, and has a count that will never let it leave.
    #[inline]
    fn is_stuck(&self, run: &PatternRun) -> bool {
        let step = &self.pattern.steps[run.bound.len() - 1];
        step.tests_leaving
            && !W::FOLLOWS_RUNS
            && !run.may_grow(self.pattern)
            && run.last().leaving_lengths(step).is_empty()
    }

    /// Tests a run that has all its events, and makes it a match or lets it wait for its window to close.
    #[inline]
    fn complete(&mut self, run: PatternRun, partition: &mut KeyPartition) {
        let pattern = self.pattern;
        if !self.may_leave(&run.bound) {
            let now = self.now;
            return self.hinder(&run.bound, || {
                let failure = PatternScope::new(pattern, &run.bound, None, now)
                    .explain(leaving_terms(pattern, &run.bound));
                Obstacle::Refused(
                    run.last().last.event.record.fields().whole().into_owned(),
                    failure,
                )
            });
        }
        if partition.history.is_empty() {
            return self.accept(run, partition);
        }
        // A later start leaves more room for a forbidden event, so the first and last members bound the others.
        if self.was_forbidden(&run, &partition.history) {
            return;
        }
        let first_will_do = pattern.keeps_first_match && !pattern.ends_with_negation();
        if first_will_do
            || !run.is_shared()
            || !self.was_forbidden(&run.last_member(), &partition.history)
        {
            return self.accept(run, partition);
        }
        for member in run.members() {
            if !self.was_forbidden(&member, &partition.history) {
                self.accept(member, partition);
            }
        }
    }

    #[inline]
    fn accept(&mut self, mut run: PatternRun, partition: &mut KeyPartition) {
        if self.pattern.ends_with_negation() {
            run.state = RunState::Pending;
            if self.pattern.steps[run.bound.len() - 1].sharing != Sharing::Never {
                run.last_mut().forget_distinct();
            }
            if self.pattern.shortcut == Shortcut::FirstPending && !W::FOLLOWS_RUNS {
                partition.first_pending.add(run, self.pattern);
            } else {
                partition.runs.push_back(run, self.pattern);
            }
        } else {
            self.give(run);
        }
    }

    /// Makes a match of each member that can come out.
    #[inline]
    pub fn give(&mut self, run: PatternRun) {
        if !(self.pattern.shares_lists && run.is_shared()) {
            self.matches.push(run);
        } else if self.pattern.keeps_first_match {
            self.matches.push(run.into_first_member());
        } else {
            self.matches.extend(run.members());
        }
    }

    /// Orders the matches after the `known` ones, which were decided together.
    #[inline]
    pub fn decide(&mut self, partition: &mut KeyPartition, known: usize) {
        if self.matches.len() == known {
            return;
        }
        let pattern = self.pattern;
        let decided = &mut self.matches[known..];
        if !pattern.skips_past_last {
            return decided.sort_by(|one, other| one.order(other, pattern));
        }
        let first = decided
            .iter()
            .position_min_by(|one, other| one.order(other, pattern));
        decided.swap(0, first.unwrap_or(0));
        self.matches.truncate(known + 1);
        partition.runs.retain(|_| false);
        partition.first_pending = FirstPending::default();
    }
}

impl SequencePattern {
    #[inline]
    fn ends_with_negation(&self) -> bool {
        self.negations
            .last()
            .is_some_and(|negation| negation.after == self.steps.len())
    }
}
