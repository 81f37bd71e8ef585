//! Tests the terms that decide whether a step takes an event, and whether a run may leave a step.

use super::event::{Arrival, Candidate};
use super::list::Bound;
use super::scope::{PatternScope, Tested};
use super::transition::Transition;
use super::watcher::{Obstacle, Watcher};
use crate::spec::queries::pattern::{SequencePattern, StepFilter, Term};

/// How an event stands to a step or a negation, whatever the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    OtherType,
    Refused,
    Fits,
}

impl<'a, W: Watcher> Transition<'a, W> {
    /// `variable` is the filter's place among the steps and negations.
    #[inline]
    pub fn fit(&mut self, variable: usize, filter: &'a StepFilter, arrival: &Arrival<'_>) -> Fit {
        if !arrival.is_for(filter) {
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
    pub fn may_leave(&mut self, bound: &[Bound]) -> bool {
        let has_tests = bound
            .len()
            .checked_sub(1)
            .is_some_and(|last| self.pattern.steps[last].tests_leaving);
        !has_tests || self.all_hold(bound, None, leaving_terms(self.pattern, bound))
    }

    /// Whether those of `terms` hold that test this element of a step.
    #[inline(always)]
    pub fn holds(
        &mut self,
        bound: &[Bound],
        candidate: Tested<'_>,
        terms: &'a [Term],
        element: usize,
    ) -> bool {
        let scope = PatternScope::new(self.pattern, bound, candidate, self.now);
        for (place, term) in terms.iter().enumerate() {
            if !term.elements.contains(&element) {
                continue;
            }
            let answer = match &term.comparison {
                Some(comparison) => scope.compare(comparison),
                None => None,
            };
            let Some(holds) = answer else {
                return self.all_hold(bound, candidate, about(element, &terms[place..]));
            };
            self.watcher.answered(&term.node, holds);
            if !holds {
                return false;
            }
        }
        true
    }

    #[inline(never)]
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
}

/// The element to name where terms test every element alike.
pub(super) const ANY_ELEMENT: usize = 1;

#[inline]
fn about(element: usize, terms: &[Term]) -> impl Iterator<Item = &Term> {
    terms
        .iter()
        .filter(move |term| term.elements.contains(&element))
}

/// The terms to test on leaving the last of these steps: those on the whole list, and on elements that it never had.
#[inline]
pub(super) fn leaving_terms<'a>(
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
