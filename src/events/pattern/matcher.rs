//! The state of one pattern: its partitions, and the windows that are open in them.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::event::{Arrival, Candidate};
use super::first_pending::FirstPending;
use super::found::PatternMatch;
use super::join::Join;
use super::key::PartitionKey;
use super::partition::KeyPartition;
use super::run::{PatternRun, RunState, Runs};
use super::suppression::Suppressions;
use super::table::Table;
use super::terms::Fit;
use super::transition::Transition;
use super::watcher::Watcher;
use crate::spec::queries::pattern::SequencePattern;
use crate::syntax::{Diagnostic, Strategy};

/// Takes the events of one stream, in order of time, and finds a pattern's matches.
#[derive(Debug)]
pub(crate) struct PatternMatcher {
    pub pattern: Arc<SequencePattern>,
    pub(super) table: Table,
    pub(super) suppressions: Suppressions,
    pub(super) join: Join,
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

impl PatternMatcher {
    pub fn new(pattern: Arc<SequencePattern>) -> Self {
        let table = Table::new(&pattern);
        let key = Vec::new();
        let fits = pattern.filters().map(|_| Fit::OtherType).collect();
        PatternMatcher {
            pattern,
            table,
            suppressions: Suppressions::default(),
            join: Join::default(),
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
        let join_hash = if self.pattern.join.is_empty() {
            None
        } else {
            self.join_hash(arrival, watcher)
        };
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
        let declared = key.len();
        if let Some(hash) = join_hash {
            key.extend_from_slice(&hash);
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
            } else if !suppressions.covers(&key[..declared], now.as_nanosecond()) {
                transition.find_first_match(partition, &mut event);
            }
            transition.decide(partition, known);
            if !pattern.negations.is_empty() {
                transition.remember(partition, fits, &mut event);
            }
        });
        if join_hash.is_some() && pattern.skips_past_last && transition.matches.len() > earlier {
            *table = Table::new(pattern);
        }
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
        while let Some(index) = table.next_closing(time) {
            table.change(index, |partition| {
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
            .map(|(key, _)| self.join.declared(key))
    }

    pub fn has_open_keys(&self) -> bool {
        self.table.held > 0
    }

    /// Whether the key of the event that it has just taken holds anything.
    pub fn is_last_key_open(&self) -> bool {
        let partition = self.table.partitions.get(&self.key[..]);
        partition.is_some_and(|partition| partition.held() > 0)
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
        self.make_whole();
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
