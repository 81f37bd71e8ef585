//! The runs of one key, and how an event or the closing of a window moves them.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;

use super::event::{Arrival, Candidate, Fields, KeptEvent};
use super::run::{Bound, PatternRun, RunState, Runs};
use super::scope::{PatternScope, Tested};
use super::watcher::{Obstacle, Progress, Watcher};
use crate::spec::queries::pattern::{SequencePattern, StepFilter, Term};
use crate::syntax::{Diagnostic, Strategy};

#[derive(Debug, Default)]
pub(super) struct KeyPartition {
    pub runs: Runs,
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
        self.runs.weight() + self.history.len() + usize::from(self.suspended.is_some())
    }

    /// The last mark at which nothing in it has expired.
    #[inline]
    pub fn deadline(&self, window: i128) -> Option<i128> {
        let run = self.runs.front().map(|run| run.start);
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

    /// Offers the event to every run. `fits` has each step and then each negation.
    #[inline]
    pub fn offer(&mut self, partition: &mut KeyPartition, fits: &[Fit], event: &mut Candidate<'_>) {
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
        for _ in 0..partition.runs.len() {
            match partition.runs.pop_front_if(|run| run.bound.len() <= reach) {
                Some(run) => self.offer_to(run, partition, fits, event),
                None => partition.runs.rotate(),
            }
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
        let proceeds =
            next.is_some() && may_leave && self.admits(&run.bound, at + 1, fits[at + 1], event);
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
            bound.push(Bound::new(next, event.keep()));
            self.settle(
                PatternRun {
                    bound,
                    start: run.start,
                    state: RunState::Open,
                },
                partition,
            );
        }
        if grows {
            let mut bound = if passes_over {
                run.bound.clone()
            } else {
                std::mem::take(&mut run.bound)
            };
            bound[at].push(step, event.keep());
            self.settle(
                PatternRun {
                    bound,
                    start: run.start,
                    state: RunState::Open,
                },
                partition,
            );
        }
        if !passes_over {
            return;
        }
        let is_exposed = run.state == RunState::Pending || may_leave && next.is_some();
        if is_exposed && !pattern.negations.is_empty() && self.bars(&run.bound, fits, event) {
            run.state = RunState::Barred;
        }
        if run.state != RunState::Barred || may_grow {
            partition.runs.push_back(run);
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
            return partition.runs.push_back(run);
        }
        if run.last().count < *counts.end() {
            partition.runs.push_back(run.clone());
        }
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
        if !partition.history.is_empty() && self.was_forbidden(&run, &partition.history) {
            return;
        }
        if pattern
            .negations
            .last()
            .is_some_and(|negation| negation.after == pattern.steps.len())
        {
            partition.runs.push_back(PatternRun {
                state: RunState::Pending,
                ..run
            });
        } else {
            self.matches.push(run);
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
        while let Some(run) = partition.runs.pop_front_if(|run| run.start < horizon) {
            match run.state {
                RunState::Pending => self.matches.push(run),
                _ => self.hinder(&run.bound, || Obstacle::WindowClosed),
            }
        }
        while partition
            .history
            .pop_front_if(|(_, event)| event.mark < horizon)
            .is_some()
        {}
        partition.suspended.take_if(|until| **until < mark);
        self.decide(partition, known);
    }

    /// Orders the matches after the `known` ones, which were decided together.
    #[inline]
    pub fn decide(&mut self, partition: &mut KeyPartition, known: usize) {
        if self.matches.len() == known {
            return;
        }
        self.matches[known..].sort_by(PatternRun::order);
        if self.pattern.skips_past_last {
            self.matches.truncate(known + 1);
            partition.runs.retain(|_| false);
        }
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
