//! Finds the runs that an event forbids, as it comes or by looking back at it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::event::{Candidate, Fields, KeptEvent};
use super::list::Bound;
use super::partition::KeyPartition;
use super::run::{PatternRun, Runs};
use super::terms::{ANY_ELEMENT, Fit};
use super::transition::Transition;
use super::watcher::{Obstacle, Watcher};

impl<W: Watcher> Transition<'_, W> {
    #[inline(never)]
    pub fn drop_forbidden(&mut self, pending: &mut Runs, fits: &[Fit], event: &Candidate<'_>) {
        let steps = self.pattern.steps.len();
        let mut negations = self.pattern.negations.iter().zip(&fits[steps..]);
        if negations.any(|(negation, fit)| negation.after == steps && *fit == Fit::Fits) {
            pending.retain(|run| !self.bars(&run.bound, fits, event));
        }
    }

    /// Whether the event is forbidden right after these steps.
    pub fn bars(&mut self, bound: &[Bound], fits: &[Fit], event: &Candidate<'_>) -> bool {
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

    pub fn was_forbidden(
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
}
