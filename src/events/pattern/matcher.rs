//! The state of one pattern: its partitions, and the windows that are open in them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::Timestamp;

use super::event::{Arrival, Candidate};
use super::first_pending::FirstPending;
use super::found::PatternMatch;
use super::key::PartitionKey;
use super::partition::{Fit, KeyPartition, Transition};
use super::run::{PatternRun, RunState, Runs};
use super::suppression::Suppressions;
use super::watcher::{Obstacle, Watcher};
use crate::spec::queries::pattern::SequencePattern;
use crate::syntax::{Diagnostic, Strategy, Within};

/// Empty partitions stay for reuse until they outnumber what is held by this many.
const SPARE_PARTITIONS: usize = 4096;

/// Takes the events of one stream, in order of time, and finds a pattern's matches.
#[derive(Debug)]
pub(crate) struct PatternMatcher {
    pub pattern: Arc<SequencePattern>,
    pub(super) table: Table,
    pub(super) suppressions: Suppressions,
    /// How many events it has seen.
    pub(super) events: u64,
    /// The key of the last event, which only strict contiguity keeps.
    pub(super) previous: PartitionKey,
    /// The events of a step's type that lacked a path that partitions.
    pub keyless: u64,
    /// These buffers hold the key of the event at hand, and how it stands to each step and negation.
    key: Vec<u8>,
    fits: Box<[Fit]>,
    decided: Vec<PatternRun>,
}

#[derive(Debug, Default)]
pub(super) struct Table {
    pub partitions: IndexMap<PartitionKey, KeyPartition, foldhash::fast::RandomState>,
    /// With a window in time, each partition that holds something is queued here, no later than its deadline.
    closing: BinaryHeap<Closing>,
    /// The length of the window, in marks.
    window: i128,
    is_timed: bool,
    held: usize,
    /// The partition that holds the most among those with recent events, and how much it holds.
    largest: usize,
    most: usize,
}

/// A deadline and the place of a partition, in one number that is quick to order. The soonest is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Closing(Reverse<i128>);

impl Closing {
    /// What the nanoseconds of any time, and of any window after it, leave free.
    const PLACE_BITS: u32 = 32;

    fn new(deadline: i128, index: usize) -> Self {
        Closing(Reverse(deadline << Self::PLACE_BITS | index as i128))
    }

    #[inline]
    fn deadline(self) -> i128 {
        self.0.0 >> Self::PLACE_BITS
    }

    fn index(self) -> usize {
        self.0.0 as u32 as usize
    }
}

impl PatternMatcher {
    pub fn new(pattern: Arc<SequencePattern>) -> Self {
        let (window, is_timed) = match pattern.within {
            Some((Within::Time(length), _)) => (length.as_nanos(), true),
            Some((Within::Events(count), _)) => (count.into(), false),
            None => (i128::MAX, false),
        };
        let table = Table {
            window,
            is_timed,
            ..Table::default()
        };
        let key = Vec::new();
        let fits = pattern.filters().map(|_| Fit::OtherType).collect();
        PatternMatcher {
            pattern,
            table,
            suppressions: Suppressions::default(),
            events: 0,
            previous: PartitionKey::new(),
            keyless: 0,
            key,
            fits,
            decided: Vec::new(),
        }
    }

    /// Takes an event at `now`, which never goes back. It fails where a term passes a limit of the
    /// evaluator; that term counts as false, and the matcher can go on.
    #[inline]
    pub fn push<W: Watcher>(
        &mut self,
        arrival: &Arrival<'_>,
        now: Timestamp,
        watcher: &mut W,
    ) -> Result<(), Box<Diagnostic>> {
        let time = if self.table.is_timed {
            now.as_nanosecond()
        } else {
            0
        };
        if self.table.deadline() < time {
            self.advance(now, watcher);
        }
        let PatternMatcher {
            pattern,
            table,
            suppressions,
            key,
            fits,
            decided: matches,
            ..
        } = self;
        let mut transition = Transition {
            pattern,
            now,
            window: table.window,
            watcher,
            matches,
            error: None,
            starts: false,
        };
        self.events += 1;
        let mut event = Candidate {
            arrival,
            number: self.events,
            mark: time,
            kept: None,
        };
        let mut is_typed = false;
        for (variable, fit) in fits.iter_mut().enumerate() {
            *fit = transition.fit(variable, pattern.filter(variable), arrival);
            is_typed |= *fit != Fit::OtherType;
        }
        let fits = &fits[..];
        let starts = transition.admits(&[], 0, fits[0], &event);
        if !(is_typed || pattern.counts_every_record()) {
            return Ok(());
        }
        match (pattern.write_key(&arrival.fields, key), is_typed) {
            (true, true) => transition.watcher.keyed(pattern, key),
            (false, true) => self.keyless += 1,
            (_, false) => {}
        }
        if pattern.strategy == Strategy::StrictContiguity && key[..] != self.previous[..] {
            table.interrupt(
                &std::mem::replace(&mut self.previous, PartitionKey::from_slice(key)),
                &mut transition,
                arrival,
            );
        }
        let mut leading = pattern.negations.iter().zip(&fits[pattern.steps.len()..]);
        let index = match table.partitions.get_index_of(&key[..]) {
            Some(index) => index,
            None if starts
                || leading.any(|(negation, fit)| negation.after == 0 && *fit == Fit::Fits) =>
            {
                table.open(key)
            }
            None => return transition.error.map_or(Ok(()), Err),
        };
        let is_counted = !table.is_timed;
        let earlier = transition.matches.len();
        table.change(index, |partition| {
            partition.events += 1;
            if is_counted {
                event.mark = partition.events.into();
                transition.expire(partition, event.mark);
            }
            if partition.suspended.is_some() {
                return;
            }
            let known = transition.matches.len();
            transition.starts = starts;
            if !transition.needs_one_match(fits) {
                transition.take(partition, fits, &mut event);
            } else if !suppressions.covers(key, now.as_nanosecond()) {
                transition.find_first_match(partition, &mut event);
            }
            transition.decide(partition, known);
            if !pattern.negations.is_empty() {
                transition.remember(partition, fits, &mut event);
            }
        });
        if pattern.suppress.is_some() {
            suppressions.filter(pattern, transition.matches, earlier, now.as_nanosecond());
        }
        transition.error.map_or(Ok(()), Err)
    }

    /// Moves the clock, which closes the windows that it passes.
    pub fn advance(&mut self, now: Timestamp, watcher: &mut impl Watcher) {
        let PatternMatcher {
            pattern,
            table,
            suppressions,
            decided: matches,
            ..
        } = self;
        let time = now.as_nanosecond();
        let known = matches.len();
        let mut transition = Transition {
            pattern,
            now,
            window: table.window,
            watcher,
            matches,
            error: None,
            starts: false,
        };
        while let Some(&closing) = table
            .closing
            .peek()
            .filter(|closing| closing.deadline() < time)
        {
            table.closing.pop();
            table.change(closing.index(), |partition| {
                partition.is_queued = false;
                transition.expire(partition, time);
            });
        }
        matches[known..].sort_by(|one, other| one.order(other, pattern));
        suppressions.filter(pattern, matches, known, time);
        suppressions.expire(time);
    }

    /// Closes every window, as if no more events could come in any.
    pub fn drain(&mut self, now: Timestamp, watcher: &mut impl Watcher) {
        let PatternMatcher {
            pattern,
            table,
            suppressions,
            decided: matches,
            ..
        } = self;
        let known = matches.len();
        let mut transition = Transition {
            pattern,
            now,
            window: 0,
            watcher,
            matches,
            error: None,
            starts: false,
        };
        for index in 0..table.partitions.len() {
            table.change(index, |partition| transition.expire(partition, i128::MAX));
        }
        matches[known..].sort_by(|one, other| one.order(other, pattern));
        suppressions.filter(pattern, matches, known, now.as_nanosecond());
    }

    #[inline]
    pub fn has_matches(&self) -> bool {
        !self.decided.is_empty()
    }

    /// Takes out the matches, in the order that they were decided.
    #[inline]
    pub fn matches(&mut self) -> impl ExactSizeIterator<Item = PatternMatch> {
        self.decided.drain(..).map(PatternMatch)
    }

    /// No window or suppression ends until the clock has passed this many nanoseconds since the epoch.
    #[inline]
    pub fn deadline(&self) -> i128 {
        self.table.deadline().min(self.suppressions.deadline())
    }

    /// What counts against the limit on runs.
    #[inline]
    pub fn held(&self) -> usize {
        self.table.held + self.suppressed()
    }

    /// How many keys may have no match for now.
    #[inline]
    pub fn suppressed(&self) -> usize {
        self.suppressions.until.len()
    }

    pub fn end_suppressions(&mut self) {
        self.suppressions = Suppressions::default();
    }

    /// The keys that hold anything.
    pub fn open_keys(&self) -> impl Iterator<Item = &[u8]> {
        self.table
            .partitions
            .iter()
            .filter(|(_, partition)| partition.held() > 0)
            .map(|(key, _)| &key[..])
    }

    /// The runs that only wait for their window to close.
    pub fn pending(&self) -> usize {
        let runs = self
            .table
            .partitions
            .values()
            .flat_map(KeyPartition::all_runs);
        let members = |run: &PatternRun| {
            let starts = run.bound.iter().map(|bound| bound.later_starts + 1);
            starts.fold(1, usize::saturating_mul)
        };
        let pending = runs.filter(|run| run.state == RunState::Pending);
        pending.map(members).fold(0, usize::saturating_add)
    }

    /// The key that is most to blame for what is held, as text, and how much it holds.
    pub fn largest(&mut self) -> (String, usize) {
        let Table {
            partitions,
            largest,
            ..
        } = &mut self.table;
        if partitions
            .get_index(*largest)
            .is_some_and(|(_, known)| known.all_runs().next().is_none() && known.history.is_empty())
        {
            *largest = partitions
                .values()
                .position_max_by_key(|partition| partition.held())
                .unwrap_or(0);
        }
        let largest = self.table.partitions.get_index(self.table.largest);
        largest
            .map(|(key, partition)| (self.pattern.spell_key(key), partition.held()))
            .unwrap_or_default()
    }

    /// Drops the runs of the largest key. Unless it had but one, it takes no events for a window.
    pub fn suspend_largest(&mut self, now: Timestamp) {
        let Table {
            window,
            is_timed,
            largest,
            ..
        } = self.table;
        let has_window = self.pattern.within.is_some();
        self.table.change(largest, |partition| {
            let mark = if is_timed {
                now.as_nanosecond()
            } else {
                partition.events.into()
            };
            // With no window, a suspension would never end.
            let suspended = if partition.held() > 1 && has_window {
                Some(Box::new(mark.saturating_add(window)))
            } else {
                None
            };
            *partition = KeyPartition {
                suspended,
                runs: Runs::default(),
                first_pending: FirstPending::default(),
                history: [].into(),
                ..*partition
            };
        });
    }
}

impl Table {
    #[inline]
    fn deadline(&self) -> i128 {
        self.closing
            .peek()
            .map_or(i128::MAX, |closing| closing.deadline())
    }

    pub fn open(&mut self, key: &[u8]) -> usize {
        if self.partitions.len() > 2 * self.held + SPARE_PARTITIONS {
            self.partitions.retain(|_, partition| partition.held() > 0);
            self.partitions.shrink_to(2 * self.held + SPARE_PARTITIONS);
            self.closing = BinaryHeap::new();
            self.largest = 0;
            self.most = 0;
            for index in 0..self.partitions.len() {
                self.change(index, |partition| partition.is_queued = false);
            }
        }
        let runs = Runs::with_room_for_one();
        self.partitions
            .insert_full(
                PartitionKey::from_slice(key),
                KeyPartition {
                    runs,
                    ..KeyPartition::default()
                },
            )
            .0
    }

    /// Changes a partition, and keeps the count and the queue in step with it.
    #[inline]
    pub fn change(&mut self, index: usize, change: impl FnOnce(&mut KeyPartition)) {
        let partition = &mut self.partitions[index];
        let before = partition.held();
        change(partition);
        let after = partition.held();
        self.held = self.held + after - before;
        if self.is_timed
            && !partition.is_queued
            && let Some(deadline) = partition.deadline(self.window)
        {
            partition.is_queued = true;
            self.closing.push(Closing::new(deadline, index));
        }
        if index == self.largest || after > self.most {
            self.largest = index;
            self.most = after;
        }
    }

    /// Ends the runs of a key, under strict contiguity, when an event of another comes.
    fn interrupt(
        &mut self,
        key: &PartitionKey,
        transition: &mut Transition<'_, impl Watcher>,
        arrival: &Arrival<'_>,
    ) {
        let Some(index) = self.partitions.get_index_of(key) else {
            return;
        };
        self.change(index, |partition| {
            for run in partition
                .runs
                .iter()
                .filter(|run| run.state != RunState::Pending)
            {
                transition.hinder(&run.bound, || {
                    Obstacle::Interrupted(arrival.fields.whole().into_owned())
                });
            }
            partition.runs.retain(|run| run.state == RunState::Pending);
        });
    }
}
