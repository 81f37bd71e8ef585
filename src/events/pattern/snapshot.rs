//! Saves and restores a matcher. What is saved holds whole events, and nothing that compiling a pattern decides.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;

use super::event::{KeptEvent, Projected};
use super::key::PartitionKey;
use super::list::{Bound, Link};
use super::matcher::PatternMatcher;
use super::partition::Contents;
use super::run::{PatternRun, RunState};
use crate::events::stored::{
    SavedEvent, SavedMatcher, SavedPartition, SavedRunState, SavedStep, SavedValue,
};
use crate::spec::queries::pattern::{KeyPart, ListAggregate, SequencePattern, Sharing};

/// Saves each event and each list once, however many runs share it.
#[derive(Default)]
struct Saver {
    saved: SavedMatcher,
    events: HashMap<u64, usize>,
    links: HashMap<*const Link, usize>,
}

impl Saver {
    fn event(&mut self, event: &KeptEvent) -> usize {
        *self.events.entry(event.number).or_insert_with(|| {
            let record = SavedValue::new(&event.record.fields().whole());
            let KeptEvent {
                number,
                mark,
                identity,
                ..
            } = *event;
            self.saved.events.push(SavedEvent {
                number,
                mark,
                identity,
                record,
            });
            self.saved.events.len() - 1
        })
    }

    fn list(&mut self, last: &Link) -> usize {
        let unsaved: Vec<_> = last
            .chain()
            .take_while(|&link| !self.links.contains_key(&std::ptr::from_ref(link)))
            .collect();
        for link in unsaved.into_iter().rev() {
            let list = (
                link.earlier
                    .as_ref()
                    .map(|earlier| self.links[&std::ptr::from_ref(&earlier.link)]),
                self.event(&link.event),
            );
            self.links.insert(link, self.saved.lists.len());
            self.saved.lists.push(list);
        }
        self.links[&std::ptr::from_ref(last)]
    }

    fn run(&mut self, run: &PatternRun) -> (SavedRunState, Vec<SavedStep>) {
        let state = match run.state {
            RunState::Open => SavedRunState::Open,
            RunState::Barred => SavedRunState::Barred,
            RunState::Pending => SavedRunState::Pending,
        };
        (
            state,
            run.bound
                .iter()
                .map(|bound| SavedStep {
                    list: self.list(&bound.last),
                    dropped: bound.last.depth() - bound.count,
                    later_starts: bound.later_starts,
                })
                .collect(),
        )
    }
}

impl SavedMatcher {
    pub fn runs(&self) -> usize {
        self.partitions
            .iter()
            .map(|partition| partition.runs.len())
            .sum()
    }
}

impl PatternMatcher {
    /// Goes on with the same text compiled anew, where a `$def` may have come to read other fields.
    pub fn with_pattern(self, pattern: Arc<SequencePattern>) -> Option<Self> {
        let lists = |pattern: &SequencePattern| {
            pattern
                .steps
                .iter()
                .map(|step| (step.totals.clone(), step.sharing))
                .collect::<Vec<_>>()
        };
        let is_computed = |part: &KeyPart| matches!(part, KeyPart::Computed(_));
        if pattern.paths != self.pattern.paths
            || pattern.key.iter().any(is_computed)
            || pattern.join != self.pattern.join
            || lists(&pattern) != lists(&self.pattern)
        {
            return PatternMatcher::restore(pattern, &self.save());
        }
        let mut matcher = self;
        matcher.pattern = pattern;
        Some(matcher)
    }

    /// Saves its state, apart from matches that have not been taken out.
    pub fn save(&self) -> SavedMatcher {
        let mut saver = Saver::default();
        for (key, partition) in self
            .table
            .partitions
            .iter()
            .filter(|(_, partition)| partition.held() > 0)
        {
            let saved = SavedPartition {
                key: self.join.declared(key).to_vec(),
                seen: partition.events,
                suspended: partition.suspended.as_deref().copied(),
                suppressed: None,
                runs: partition.all_runs().map(|run| saver.run(run)).collect(),
                history: partition
                    .history
                    .iter()
                    .map(|(negation, event)| (*negation, saver.event(event)))
                    .collect(),
            };
            saver.saved.partitions.push(saved);
        }
        for (key, until) in self.suppressions.until.iter().sorted() {
            saver.saved.partitions.push(SavedPartition {
                key: key.to_vec(),
                suppressed: Some(*until),
                ..SavedPartition::default()
            });
        }
        SavedMatcher {
            seen: self.events,
            previous: self.previous.to_vec(),
            ..saver.saved
        }
    }

    /// A matcher that goes on where one of the same pattern was saved; none if that is not what `saved` is.
    pub fn restore(pattern: Arc<SequencePattern>, saved: &SavedMatcher) -> Option<Self> {
        let event = |&SavedEvent {
                         number,
                         mark,
                         identity,
                         ref record,
                     }| {
            Some(Arc::new(KeptEvent {
                number,
                mark,
                identity,
                record: Projected::new(&record.value()?, &pattern.paths),
            }))
        };
        let events = saved.events.iter().map(event).collect::<Option<_>>()?;
        let mut restorer = Restorer {
            pattern: &pattern,
            saved,
            events,
            lists: HashMap::default(),
            partitions: IndexMap::new(),
        };
        let mut matcher = PatternMatcher::new(pattern.clone());
        matcher.events = saved.seen;
        matcher.previous = PartitionKey::from_slice(&saved.previous);
        for stored in &saved.partitions {
            if let Some(until) = stored.suppressed {
                matcher.suppressions.insert(&stored.key, until);
            }
            let latest_key = restorer.partition(stored)?;
            if let Some(key) = latest_key
                && stored.key == saved.previous
            {
                matcher.previous = PartitionKey::from_slice(&key);
            }
        }
        for (key, contents) in restorer.partitions {
            matcher.table.fill(&key, contents, &pattern);
        }
        Some(matcher)
    }
}

struct Restorer<'a> {
    pattern: &'a SequencePattern,
    saved: &'a SavedMatcher,
    events: Vec<Arc<KeptEvent>>,
    /// The lists restored so far, by their step and their place among the saved ones.
    lists: HashMap<(usize, usize), Bound>,
    partitions: IndexMap<Vec<u8>, Contents>,
}

impl Restorer<'_> {
    /// Files what a partition held under the keys of its events, and gives the key of its latest run.
    ///
    /// The stored key will not do: the first release rounded numbers of over 28 digits, and a `$def` may have changed.
    fn partition(&mut self, stored: &SavedPartition) -> Option<Option<Vec<u8>>> {
        if stored.suspended.is_some() {
            self.under(stored.key.clone(), stored).suspended = stored.suspended;
        }
        for &(negation, event) in &stored.history {
            let event = self.events.get(event)?.clone();
            self.under(self.key_of(&event), stored)
                .history
                .push((negation, event));
        }
        let mut latest_key = None;
        for (state, steps) in &stored.runs {
            let run = self.run(*state, steps)?;
            let key = self.key_of(run.bound[0].first());
            let parts = self.split_as_needed(run);
            self.under(key.clone(), stored).runs.extend(parts);
            latest_key = Some(key);
        }
        Some(latest_key)
    }

    fn key_of(&self, event: &KeptEvent) -> Vec<u8> {
        let mut key = Vec::new();
        self.pattern.write_key(&event.record.fields(), &mut key);
        key
    }

    fn under(&mut self, key: Vec<u8>, stored: &SavedPartition) -> &mut Contents {
        let partition = self.partitions.entry(key).or_default();
        partition.events = partition.events.max(stored.seen);
        partition
    }

    /// Parts the members that the pattern tells apart, as it may once a constant has changed. Gives each list that can
    /// grow its distinct values again.
    fn split_as_needed(&self, run: PatternRun) -> Vec<PatternRun> {
        let steps = &self.pattern.steps;
        let at = run.bound.len() - 1;
        let is_in_step = run.state != RunState::Pending;
        let is_told_apart = |step: &usize| match steps[*step].sharing {
            Sharing::Never => true,
            Sharing::UntilLeaving => !(*step == at && is_in_step),
            Sharing::Always => false,
        };
        let counts_distinct = steps[at]
            .totals
            .iter()
            .any(|(aggregate, _)| *aggregate == ListAggregate::Distinct);
        let mut parts = run.split((0..=at).filter(is_told_apart));
        for part in &mut parts {
            for (bound, step) in part.bound.iter_mut().zip(steps) {
                if step.sharing == Sharing::Never && bound.last.depth() > bound.count {
                    bound.link_anew(step);
                }
            }
            if counts_distinct && part.may_grow(self.pattern) {
                part.last_mut().link_anew(&steps[at]);
            }
        }
        parts
    }

    fn run(&mut self, state: SavedRunState, steps: &[SavedStep]) -> Option<PatternRun> {
        let mut lists = Vec::with_capacity(steps.len());
        for (step, saved) in steps.iter().enumerate() {
            let mut bound = self.bound(step, saved.list)?;
            let longest = bound.count.checked_sub(saved.dropped)?;
            let shortest = longest
                .checked_sub(saved.later_starts)
                .filter(|length| *length > 0)?;
            bound.narrow(shortest..=longest);
            lists.push(bound);
        }
        let state = match state {
            SavedRunState::Open => RunState::Open,
            SavedRunState::Barred => RunState::Barred,
            SavedRunState::Pending => RunState::Pending,
        };
        if lists.is_empty() {
            return None;
        }
        Some(PatternRun::new(lists, state))
    }

    /// Takes the events again, which works out the totals.
    fn bound(&mut self, step: usize, list: usize) -> Option<Bound> {
        let mut missing = Vec::new();
        let mut next = Some(list);
        while let Some(place) = next.filter(|&place| !self.lists.contains_key(&(step, place))) {
            let &(earlier, event) = self
                .saved
                .lists
                .get(place)
                .filter(|(earlier, _)| *earlier < Some(place))?;
            missing.push((place, self.events.get(event)?.clone()));
            next = earlier;
        }
        let mut bound = next.map(|place| self.lists[&(step, place)].clone());
        for (place, event) in missing.into_iter().rev() {
            let definition = self.pattern.steps.get(step)?;
            match &mut bound {
                Some(bound) => bound.push(definition, event),
                None => bound = Some(Bound::new(definition, event)),
            }
            bound.as_mut()?.forget_distinct();
            self.lists.insert((step, place), bound.clone()?);
        }
        bound
    }
}
