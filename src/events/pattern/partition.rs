//! The runs of one key, and how an event or the closing of a window moves them.

use std::collections::VecDeque;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::event::{Arrival, Candidate, Fields, KeptEvent};
use super::first_pending::FirstPending;
use super::list::Bound;
use super::run::{PatternRun, RunState, Runs};
use super::scope::{PatternScope, Tested};
use super::watcher::{Obstacle, Progress, Watcher};
use crate::spec::queries::pattern::{
    PatternStep, SequencePattern, Sharing, Shortcut, StepFilter, Term,
};
use crate::syntax::{Diagnostic, Strategy};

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

/// How an event stands to a step or a negation, whatever the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    OtherType,
    Refused,
    Fits,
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

impl<'a, W: Watcher> Transition<'a, W> {
    /// `variable` is the filter's place among the steps and negations.
    #[inline]
    pub fn fit(&mut self, variable: usize, filter: &'a StepFilter, arrival: &Arrival<'_>) -> Fit {
        if !(arrival.kind == Some(filter.kind) || filter.is_any_record && arrival.is_record) {
            return Fit::OtherType;
        }
        let fits = filter.own.is_empty()
            || self.holds(
                &[],
                Some((variable, &arrival.fields)),
                &filter.own,
                ANY_ELEMENT,
            );
        if fits { Fit::Fits } else { Fit::Refused }
    }

    /// Offers the event to every run, and starts one with it if it fits. `fits` has each step and then each negation.
    #[inline]
    pub fn take(&mut self, partition: &mut KeyPartition, fits: &[Fit], event: &mut Candidate<'_>) {
        if let Some(pending) = partition.first_pending.runs_mut() {
            self.drop_forbidden(pending, fits, event);
        }
        self.offer(partition, fits, event);
        if self.starts {
            let mut bound = self.pattern.with_room(&[]);
            bound.push(Bound::new(&self.pattern.steps[0], event.keep()));
            self.settle(PatternRun::open(bound, event.mark), partition);
        }
    }

    #[inline(never)]
    fn drop_forbidden(&mut self, pending: &mut Runs, fits: &[Fit], event: &Candidate<'_>) {
        let steps = self.pattern.steps.len();
        let mut negations = self.pattern.negations.iter().zip(&fits[steps..]);
        if negations.any(|(negation, fit)| negation.after == steps && *fit == Fit::Fits) {
            pending.retain(|run| !self.bars(&run.bound, fits, event));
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
        if let Some(next) = next
            && proceeds
        {
            let mut bound = if grows || passes_over {
                pattern.with_room(&run.bound)
            } else {
                std::mem::take(&mut run.bound)
            };
            self.enter(&mut bound, next, event);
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
            list.push(step, event.keep());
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

    #[inline]
    fn shares(step: &PatternStep) -> bool {
        step.sharing != Sharing::Never && !W::FOLLOWS_RUNS
    }

    /// Begins the next step with the event.
    #[inline]
    fn enter(&self, bound: &mut Vec<Bound>, next: &PatternStep, event: &mut Candidate<'_>) {
        let at = bound.len() - 1;
        if self.pattern.steps[at].sharing == Sharing::Always {
            bound[at].forget_distinct();
        }
        bound.push(Bound::new(next, event.keep()));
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
                transition.enter(&mut bound, &transition.pattern.steps[next], event);
                transition.settle(PatternRun::new(bound, RunState::Open), partition);
            }
        });
    }

    /// Calls `go_on` with the members whose last list has a count that may leave its step. Those that every later term
    /// treats alike stay together.
    fn leave(&mut self, run: &PatternRun, mut go_on: impl FnMut(&mut Self, Vec<Bound>)) {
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

    /// Whether a run, or a new one, can take the event for this step.
    #[inline(always)]
    pub fn admits(
        &mut self,
        bound: &[Bound],
        step: usize,
        fit: Fit,
        event: &Candidate<'_>,
    ) -> bool {
        let filter = &self.pattern.steps[step].filter;
        let element = bound.get(step).map_or(1, |bound| bound.count + 1);
        let candidate = Some((step, &event.arrival.fields));
        let admits = fit == Fit::Fits
            && (element > 1 || self.may_leave(bound))
            && (filter.joint.is_empty() || self.holds(bound, candidate, &filter.joint, element));
        if !admits && fit != Fit::OtherType {
            let pattern = self.pattern;
            let now = self.now;
            self.hinder(bound, || {
                let leaving = leaving_terms(pattern, if element == 1 { bound } else { &[] });
                let failure = (PatternScope::new(pattern, &[], candidate, now)
                    .explain(filter.own.iter()))
                .or_else(|| PatternScope::new(pattern, bound, None, now).explain(leaving))
                .or_else(|| {
                    PatternScope::new(pattern, bound, candidate, now)
                        .explain(about(element, &filter.joint))
                });
                Obstacle::Refused(event.arrival.fields.whole().into_owned(), failure)
            });
        }
        admits
    }

    #[inline]
    fn may_leave(&mut self, bound: &[Bound]) -> bool {
        let has_tests = bound
            .len()
            .checked_sub(1)
            .is_some_and(|last| self.pattern.steps[last].tests_leaving);
        !has_tests || self.all_hold(bound, None, leaving_terms(self.pattern, bound))
    }

    /// Whether the event is forbidden right after these steps.
    fn bars(&mut self, bound: &[Bound], fits: &[Fit], event: &Candidate<'_>) -> bool {
        let variables = self.pattern.steps.len()..;
        self.pattern
            .negations
            .iter()
            .zip(variables)
            .any(|(negation, variable)| {
                let applies = negation.after == bound.len()
                    && !negation.looks_back
                    && fits[variable] == Fit::Fits;
                applies && self.forbids(bound, variable, event.arrival.fields)
            })
    }

    fn forbids(&mut self, bound: &[Bound], variable: usize, fields: Fields<'_>) -> bool {
        let filter = self.pattern.filter(variable);
        let forbids = self.holds(bound, Some((variable, &fields)), &filter.joint, ANY_ELEMENT);
        if forbids {
            self.watcher.forbade(&filter.component.span);
            self.hinder(bound, || {
                Obstacle::Forbidden(fields.whole().into_owned(), filter.component.span.clone())
            });
        }
        forbids
    }

    /// Keeps a run that has just taken an event, and makes a match of it where it is one.
    #[inline]
    fn settle(&mut self, run: PatternRun, partition: &mut KeyPartition) {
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
    fn give(&mut self, run: PatternRun) {
        if !(self.pattern.shares_lists && run.is_shared()) {
            self.matches.push(run);
        } else if self.pattern.keeps_first_match {
            self.matches.push(run.into_first_member());
        } else {
            self.matches.extend(run.members());
        }
    }

    fn was_forbidden(
        &mut self,
        run: &PatternRun,
        history: &VecDeque<(usize, Arc<KeptEvent>)>,
    ) -> bool {
        let pattern = self.pattern;
        let horizon = run.last().last.event.mark.saturating_sub(self.window);
        pattern
            .negations
            .iter()
            .enumerate()
            .filter(|(_, negation)| negation.looks_back)
            .any(|(place, negation)| {
                let first = history.partition_point(|(_, event)| match negation.after {
                    0 => event.mark < horizon,
                    after => event.number <= run.bound[after - 1].last.event.number,
                });
                let end = run.bound[negation.after].first().number;
                let mut between = history
                    .range(first..)
                    .take_while(|(_, event)| event.number < end);
                let variable = pattern.steps.len() + place;
                between.any(|(fitted, event)| {
                    *fitted == place && self.forbids(&run.bound, variable, event.record.fields())
                })
            })
    }

    /// Keeps the event for the negations that will look back at it, and forgets those that none can.
    pub fn remember(
        &mut self,
        partition: &mut KeyPartition,
        fits: &[Fit],
        event: &mut Candidate<'_>,
    ) {
        let negations = &self.pattern.negations;
        for (place, (negation, fit)) in negations
            .iter()
            .zip(&fits[self.pattern.steps.len()..])
            .enumerate()
        {
            if negation.looks_back && *fit == Fit::Fits {
                partition.history.push_back((place, event.keep()));
            }
        }
        if negations[0].after > 0 {
            let oldest = partition
                .runs
                .front()
                .map_or(u64::MAX, |run| run.bound[0].first().number);
            while partition
                .history
                .pop_front_if(|(_, event)| event.number <= oldest)
                .is_some()
            {}
        }
    }

    /// Ends all whose window closed before `mark`. What was pending is a match.
    #[inline]
    pub fn expire(&mut self, partition: &mut KeyPartition, mark: i128) {
        let horizon = mark.saturating_sub(self.window);
        let known = self.matches.len();
        self.close_before(&mut partition.runs, horizon);
        if let Some(pending) = partition.first_pending.runs_mut() {
            self.close_before(pending, horizon);
        }
        while partition
            .history
            .pop_front_if(|(_, event)| event.mark < horizon)
            .is_some()
        {}
        partition.suspended.take_if(|until| **until < mark);
        self.decide(partition, known);
    }

    #[inline]
    fn close_before(&mut self, runs: &mut Runs, horizon: i128) {
        let mut survivors = Vec::new();
        while let Some(run) = runs.pop_front_if(|run| run.start < horizon) {
            if run.bound[0].later_starts == 0 {
                self.close(run);
            } else {
                survivors.extend(self.close_members(run, horizon));
            }
        }
        while let Some(run) = survivors.pop() {
            runs.insert(run, self.pattern);
        }
    }

    #[inline]
    fn close(&mut self, run: PatternRun) {
        match run.state {
            RunState::Pending => self.give(run),
            _ => self.hinder(&run.bound, || Obstacle::WindowClosed),
        }
    }

    /// Closes the members that start before the horizon, and gives the others.
    #[inline(never)]
    fn close_members(&mut self, mut run: PatternRun, horizon: i128) -> Option<PatternRun> {
        if run.state == RunState::Pending && self.pattern.skips_past_last {
            // Its first member is a match, which ends all the others.
            self.give(run);
            return None;
        }
        while run.start < horizon {
            let later = run.split_off_later(0);
            self.close(run);
            run = later?;
        }
        Some(run)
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

    /// Whether those of `terms` hold that test this element of a step.
    #[inline(never)]
    fn holds(
        &mut self,
        bound: &[Bound],
        candidate: Tested<'_>,
        terms: &'a [Term],
        element: usize,
    ) -> bool {
        self.all_hold(bound, candidate, about(element, terms))
    }

    #[inline]
    fn all_hold(
        &mut self,
        bound: &[Bound],
        candidate: Tested<'_>,
        terms: impl Iterator<Item = &'a Term>,
    ) -> bool {
        let pattern = self.pattern;
        let in_doubt = |watcher: &mut W, gap, holds| {
            let is_negation =
                candidate.is_some_and(|(variable, _)| variable >= pattern.steps.len());
            watcher.used_doubtful_answer(gap, holds != is_negation);
        };
        PatternScope::new(pattern, bound, candidate, self.now)
            .all(terms, self.watcher, in_doubt)
            .unwrap_or_else(|gap| {
                self.error
                    .get_or_insert_with(|| Box::new(gap.diagnostic(None)));
                false
            })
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
    #[inline]
    fn ends_with_negation(&self) -> bool {
        self.negations
            .last()
            .is_some_and(|negation| negation.after == self.steps.len())
    }

    /// A copy of a run's steps that will not have to grow.
    #[inline]
    pub(super) fn with_room(&self, bound: &[Bound]) -> Vec<Bound> {
        let mut copy = Vec::with_capacity(self.steps.len());
        copy.extend_from_slice(bound);
        copy
    }
}

/// The element to name where terms test every element alike.
const ANY_ELEMENT: usize = 1;

#[inline]
fn about(element: usize, terms: &[Term]) -> impl Iterator<Item = &Term> {
    terms
        .iter()
        .filter(move |term| term.elements.contains(&element))
}

/// The terms to test on leaving the last of these steps: those on the whole list, and on elements that it never had.
#[inline]
fn leaving_terms<'a>(
    pattern: &'a SequencePattern,
    bound: &[Bound],
) -> impl Iterator<Item = &'a Term> + use<'a> {
    let left = bound
        .last()
        .map(|last| (&pattern.steps[bound.len() - 1], last.count))
        .filter(|(step, _)| step.is_list);
    left.into_iter().flat_map(|(step, count)| {
        let is_unreached =
            move |term: &&Term| (count + 1..usize::MAX).contains(term.elements.end());
        step.leaving
            .iter()
            .chain(step.filter.joint.iter().filter(is_unreached))
    })
}
