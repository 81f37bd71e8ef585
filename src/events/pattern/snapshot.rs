//! Saves and restores a matcher. What is saved holds whole events, and nothing that compiling a pattern decides.

use std::sync::Arc;

use foldhash::HashMap;

use super::event::{KeptEvent, Projected};
use super::key::PartitionKey;
use super::matcher::PatternMatcher;
use super::run::{Bound, Link, PatternRun, RunState};
use crate::events::stored::{SavedEvent, SavedMatcher, SavedPartition, SavedRunState, SavedValue};
use crate::spec::queries::pattern::SequencePattern;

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
        let links = std::iter::successors(Some(last), |link| link.earlier.as_deref());
        let unsaved: Vec<_> = links
            .take_while(|&link| !self.links.contains_key(&std::ptr::from_ref(link)))
            .collect();
        for link in unsaved.into_iter().rev() {
            let list = (
                link.earlier
                    .as_ref()
                    .map(|earlier| self.links[&Arc::as_ptr(earlier)]),
                self.event(&link.event),
            );
            self.links.insert(link, self.saved.lists.len());
            self.saved.lists.push(list);
        }
        self.links[&std::ptr::from_ref(last)]
    }

    fn run(&mut self, run: &PatternRun) -> (SavedRunState, Vec<usize>) {
        let state = match run.state {
            RunState::Open => SavedRunState::Open,
            RunState::Barred => SavedRunState::Barred,
            RunState::Pending => SavedRunState::Pending,
        };
        (
            state,
            run.bound
                .iter()
                .map(|bound| self.list(&bound.last))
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
        let totals = |pattern: &SequencePattern| {
            pattern
                .steps
                .iter()
                .map(|step| step.totals.clone())
                .collect::<Vec<_>>()
        };
        if pattern.paths != self.pattern.paths || totals(&pattern) != totals(&self.pattern) {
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
                key: key.to_vec(),
                seen: partition.events,
                suspended: partition.suspended.as_deref().copied(),
                runs: partition.runs.iter().map(|run| saver.run(run)).collect(),
                history: partition
                    .history
                    .iter()
                    .map(|(negation, event)| (*negation, saver.event(event)))
                    .collect(),
            };
            saver.saved.partitions.push(saved);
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
        };
        let mut matcher = PatternMatcher::new(pattern.clone());
        matcher.events = saved.seen;
        matcher.previous = PartitionKey::from_slice(&saved.previous);
        for stored in &saved.partitions {
            let runs = stored
                .runs
                .iter()
                .map(|(state, lists)| restorer.run(*state, lists))
                .collect::<Option<_>>()?;
            let remembered = |&(negation, event): &(usize, usize)| {
                Some((negation, restorer.events.get(event)?.clone()))
            };
            let history = stored
                .history
                .iter()
                .map(remembered)
                .collect::<Option<_>>()?;
            let index = matcher.table.open(&stored.key);
            matcher.table.change(index, |partition| {
                partition.runs = runs;
                partition.history = history;
                partition.events = stored.seen;
                partition.suspended = stored.suspended.map(Box::new);
            });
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
}

impl Restorer<'_> {
    fn run(&mut self, state: SavedRunState, lists: &[usize]) -> Option<PatternRun> {
        let bound = lists
            .iter()
            .enumerate()
            .map(|(step, &list)| self.bound(step, list))
            .collect::<Option<Vec<_>>>()?;
        let state = match state {
            SavedRunState::Open => RunState::Open,
            SavedRunState::Barred => RunState::Barred,
            SavedRunState::Pending => RunState::Pending,
        };
        Some(PatternRun {
            start: bound.first()?.first().mark,
            bound,
            state,
        })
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
            self.lists.insert((step, place), bound.clone()?);
        }
        bound
    }
}
