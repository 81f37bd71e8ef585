//! Offers an event to the runs of its key, each of which may take it, fork or end.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::event::{Candidate, KeptEvent};
use super::list::Bound;
use super::partition::KeyPartition;
use super::run::{PatternRun, RunState};
use super::terms::Fit;
use super::watcher::{Obstacle, Progress, Watcher};
use crate::spec::queries::pattern::{PatternStep, SequencePattern, Sharing, Shortcut};
use crate::syntax::{Diagnostic, Strategy};

/// The work of one event, or of one move of the clock.
pub(super) struct Transition<'a, W> {
    pub pattern: &'a SequencePattern,
    pub now: Timestamp,
    /// The length of the window, in marks.
    pub window: i128,
    pub watcher: &'a mut W,
    pub matches: &'a mut Vec<PatternRun>,
    /// The first limit that a term passed. The term counts as false.
    pub error: Option<Box<Diagnostic>>,
    /// The event fits the first step, and no run has yet taken it as a start.
    pub starts: bool,
}

impl<W: Watcher> Transition<'_, W> {
    /// Offers the event to every run, and starts one with it if it fits. `fits` has each step and then each negation.
    #[inline]
    pub fn take(&mut self, partition: &mut KeyPartition, fits: &[Fit], event: &mut Candidate<'_>) {
        if let Some(pending) = partition.first_pending.runs_mut() {
            self.drop_forbidden(pending, fits, event);
        }
        self.offer(partition, fits, event);
        if self.starts {
            let mut bound = self.pattern.with_room(&[]);
            bound.push(Bound::new(&self.pattern.steps[0], event.keep_last()));
            self.settle(PatternRun::open(bound, event.mark), partition);
        }
    }

    /// Whether the event changes no run, and all but the first of its matches would be dropped.
    #[inline]
    pub fn needs_one_match(&self, fits: &[Fit]) -> bool {
        let fitting = fits.iter().positions(|fit| *fit == Fit::Fits);
        self.pattern.shortcut == Shortcut::FirstMatch
            && !W::FOLLOWS_RUNS
            && fitting.eq([self.pattern.steps.len() - 1])
    }

    /// Offers such an event to the runs, until no other could make an earlier match.
    #[inline(never)]
    pub fn find_first_match(&mut self, partition: &mut KeyPartition, event: &mut Candidate<'_>) {
        let known = self.matches.len();
        let last = self.pattern.steps.len() - 1;
        let runs = std::mem::take(&mut partition.runs);
        for run in runs.iter() {
            let found = self.matches[known..].last();
            if found.is_some_and(|found| found.first_number() < run.first_number()) {
                break;
            }
            if run.bound.len() == last && run.state == RunState::Open {
                self.fork_members(run, partition, event);
            }
        }
        partition.runs = runs;
    }

    #[inline]
    fn offer(&mut self, partition: &mut KeyPartition, fits: &[Fit], event: &mut Candidate<'_>) {
        let pattern = self.pattern;
        // A run that has begun more steps than this has no use for the event.
        let reach = match fits.iter().rposition(|fit| *fit == Fit::Fits) {
            _ if pattern.is_contiguous() || W::FOLLOWS_RUNS => usize::MAX,
            Some(last) => {
                last + usize::from(pattern.steps.get(last).is_none_or(|step| step.is_list))
            }
            None => 0,
        };
        if reach == 0 {
            return;
        }
        let mut passed = 0;
        if pattern.shares_lists
            && reach != usize::MAX
            && let Ok(step) = fits.iter().positions(|fit| *fit == Fit::Fits).exactly_one()
            && step < pattern.steps.len()
        {
            passed = partition.runs.pass_over_front(step, pattern);
        }
        for _ in passed..partition.runs.len() {
            match partition.runs.pop_front_if(|run| run.bound.len() <= reach) {
                Some(run) => self.offer_to(run, partition, fits, event),
                None => partition.runs.rotate(),
            }
        }
        if pattern.shares_lists {
            partition.runs.reorder(passed);
        }
    }

    #[inline]
    fn offer_to(
        &mut self,
        mut run: PatternRun,
        partition: &mut KeyPartition,
        fits: &[Fit],
        event: &mut Candidate<'_>,
    ) {
        let pattern = self.pattern;
        let at = run.bound.len() - 1;
        let count = run.last().count;
        let step = &pattern.steps[at];
        let next = pattern.steps.get(at + 1);
        let may_grow = run.state != RunState::Pending && count < *step.counts.end();
        let grows = may_grow && self.admits(&run.bound, at, fits[at], event);
        let may_leave = run.state == RunState::Open && count >= *step.counts.start();
        let mut proceeds = false;
        if next.is_some() && may_leave {
            if run.last().later_starts == 0 {
                proceeds = self.admits(&run.bound, at + 1, fits[at + 1], event);
            } else if fits[at + 1] == Fit::Fits {
                self.fork_members(&run, partition, event);
            }
        }
        let passes_over = match pattern.strategy {
            _ if run.state == RunState::Pending => true,
            Strategy::SkipTillAnyMatch => true,
            Strategy::SkipTillNextMatch => !(if step.is_list { grows } else { proceeds }),
            Strategy::StrictContiguity | Strategy::PartitionContiguity => false,
        };
        if !(grows || proceeds || passes_over) {
            self.hinder(&run.bound, || {
                Obstacle::Interrupted(event.arrival.fields.whole().into_owned())
            });
        }
        let is_last = partition.runs.is_empty();
        if let Some(next) = next
            && proceeds
        {
            let mut bound = if grows || passes_over {
                pattern.with_room(&run.bound)
            } else {
                std::mem::take(&mut run.bound)
            };
            let kept = self.kept(event, !grows && is_last);
            self.enter(&mut bound, next, kept);
            self.settle(PatternRun::open(bound, run.start), partition);
        }
        if grows {
            let mut bound = if passes_over {
                run.bound.clone()
            } else {
                std::mem::take(&mut run.bound)
            };
            let list = &mut bound[at];
            let takes_start = at == 0 && self.starts && list.shortest() == 1 && Self::shares(step);
            list.push(step, self.kept(event, is_last));
            if takes_start {
                list.later_starts += 1;
                self.starts = false;
            }
            self.settle(PatternRun::open(bound, run.start), partition);
        }
        if !passes_over {
            return;
        }
        let is_exposed = run.state == RunState::Pending || may_leave && next.is_some();
        if is_exposed && !pattern.negations.is_empty() && self.bars(&run.bound, fits, event) {
            run.state = RunState::Barred;
        }
        if run.state != RunState::Barred || may_grow {
            partition.runs.push_back(run, pattern);
        }
    }

    /// The event, for a run to keep. `is_last` says that no other run will be offered it.
    #[inline]
    fn kept(&self, event: &mut Candidate<'_>, is_last: bool) -> Arc<KeptEvent> {
        if is_last && !self.starts {
            event.keep_last()
        } else {
            event.keep()
        }
    }

    #[inline]
    fn shares(step: &PatternStep) -> bool {
        step.sharing != Sharing::Never && !W::FOLLOWS_RUNS
    }

    /// Begins the next step with the event.
    #[inline]
    fn enter(&self, bound: &mut Vec<Bound>, next: &PatternStep, event: Arc<KeptEvent>) {
        let at = bound.len() - 1;
        if self.pattern.steps[at].sharing == Sharing::Always {
            bound[at].forget_distinct();
        }
        bound.push(Bound::new(next, event));
    }

    /// Takes those members of a run to the next step that can go there with the event, which fits that step.
    #[inline(never)]
    fn fork_members(
        &mut self,
        run: &PatternRun,
        partition: &mut KeyPartition,
        event: &mut Candidate<'_>,
    ) {
        let next = run.bound.len();
        self.leave(run, |transition, mut bound| {
            if transition.admits(&bound, next, Fit::Fits, event) {
                transition.enter(&mut bound, &transition.pattern.steps[next], event.keep());
                transition.settle(PatternRun::new(bound, RunState::Open), partition);
            }
        });
    }

    /// Calls `go_on` with the members whose last list has a count that may leave its step. Those that every later term
    /// treats alike stay together.
    pub fn leave(&mut self, run: &PatternRun, mut go_on: impl FnMut(&mut Self, Vec<Bound>)) {
        let at = run.bound.len() - 1;
        let pattern = self.pattern;
        let step = &pattern.steps[at];
        let lengths = run.last().leaving_lengths(step);
        let with_lengths = |lengths| {
            let mut bound = pattern.with_room(&run.bound);
            bound[at].narrow(lengths);
            bound
        };
        if step.sharing == Sharing::Always && !lengths.is_empty() {
            return go_on(self, with_lengths(lengths));
        }
        // A match that is suppressed ends no run, so a member that can grow on in the last step is still needed.
        let last = pattern.steps.len() - 1;
        let may_grow_on = at < last && *pattern.steps[last].counts.end() > 1;
        let needs_one = pattern.skips_past_last || pattern.keeps_first_match && !may_grow_on;
        let known = self.matches.len();
        for length in lengths.rev() {
            go_on(self, with_lengths(length..=length));
            if needs_one && self.matches.len() > known {
                break;
            }
        }
    }

    #[inline]
    pub fn hinder(&mut self, bound: &[Bound], obstacle: impl FnOnce() -> Obstacle) {
        if W::FOLLOWS_RUNS {
            self.watcher.hindered(
                Progress {
                    pattern: self.pattern,
                    bound,
                },
                obstacle,
            );
        }
    }
}

impl SequencePattern {
    /// A copy of a run's steps that will not have to grow.
    #[inline]
    fn with_room(&self, bound: &[Bound]) -> Vec<Bound> {
        let mut copy = Vec::with_capacity(self.steps.len());
        copy.extend_from_slice(bound);
        copy
    }
}
