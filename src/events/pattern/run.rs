//! A run: the events that one partial match has taken. A fork shares them all.
//!
//! Partial matches that differ only in where their lists start go as one run, and are called its members.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Deref;

use super::list::Bound;
use super::totals::Total;
use crate::limits::LISTED_PER_RUN;
use crate::spec::queries::pattern::{SequencePattern, Sharing};

#[derive(Clone, Debug)]
pub(super) struct PatternRun {
    /// The events of each step that has begun.
    pub bound: Vec<Bound>,
    /// The mark of its first event.
    pub start: i128,
    pub state: RunState,
    /// What it counted for against the limit on runs when it was last queued.
    weight: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RunState {
    Open,
    /// A forbidden event has come since its last, so only a longer list can go on to the next step.
    Barred,
    /// Complete, and a match if its window closes with no forbidden event.
    Pending,
}

impl PatternRun {
    #[inline]
    pub fn new(bound: Vec<Bound>, state: RunState) -> Self {
        PatternRun {
            start: bound[0].first().mark,
            bound,
            state,
            weight: 0,
        }
    }

    /// The run that one with this start has become by taking an event.
    #[inline]
    pub fn open(bound: Vec<Bound>, start: i128) -> Self {
        PatternRun {
            bound,
            start,
            state: RunState::Open,
            weight: 0,
        }
    }

    #[inline]
    pub fn last(&self) -> &Bound {
        &self.bound[self.bound.len() - 1]
    }

    #[inline]
    pub fn last_mut(&mut self) -> &mut Bound {
        self.bound.last_mut().expect("a run has begun a step")
    }

    #[inline]
    pub fn first_number(&self) -> u64 {
        self.bound[0].first().number
    }

    /// Whether it has more than one member.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.bound.iter().any(|bound| bound.later_starts > 0)
    }

    /// Keeps only the members whose list at this step is the longest, and gives the others.
    pub fn split_off_later(&mut self, step: usize) -> Option<PatternRun> {
        if self.bound[step].later_starts == 0 {
            return None;
        }
        let mut later = self.bound.clone();
        later[step].drop_first_start();
        self.bound[step].later_starts = 0;
        Some(PatternRun::new(later, self.state))
    }

    /// Parts it into runs that each have one start at these steps.
    pub fn split(self, steps: impl Iterator<Item = usize>) -> Vec<PatternRun> {
        let mut parts = vec![self];
        for step in steps {
            for part in std::mem::take(&mut parts) {
                let mut next = Some(part);
                while let Some(mut part) = next {
                    next = part.split_off_later(step);
                    parts.push(part);
                }
            }
        }
        parts
    }

    pub fn members(self) -> Vec<PatternRun> {
        let steps = 0..self.bound.len();
        self.split(steps)
    }

    /// The member that comes first in the order of matches.
    pub fn into_first_member(mut self) -> PatternRun {
        for bound in &mut self.bound {
            bound.later_starts = 0;
        }
        self
    }

    /// The member whose lists all start latest.
    pub fn last_member(&self) -> PatternRun {
        let mut lists = self.bound.clone();
        for list in &mut lists {
            list.narrow(list.shortest()..=list.shortest());
        }
        PatternRun::new(lists, self.state)
    }

    /// Whether an event that fits only this step could move it.
    #[inline]
    fn may_take(&self, step: usize, pattern: &SequencePattern) -> bool {
        self.bound.len() == step || self.bound.len() == step + 1 && self.may_grow(pattern)
    }

    #[inline]
    pub fn may_grow(&self, pattern: &SequencePattern) -> bool {
        let step = &pattern.steps[self.bound.len() - 1];
        self.state != RunState::Pending && self.last().count < *step.counts.end()
    }

    /// What it counts for against the limit on runs. Runs that began apart share no links of their lists.
    #[inline]
    fn weigh(&self, pattern: &SequencePattern) -> usize {
        let last = self.last();
        if pattern.shares_lists {
            self.weigh_shared(pattern)
        } else if last.totals.is_empty() {
            1 + last.count / LISTED_PER_RUN
        } else {
            1 + self.listed() / LISTED_PER_RUN
        }
    }

    /// The size of its last list and that list's totals, in links.
    #[inline]
    fn listed(&self) -> usize {
        self.last().count + self.last().totals.iter().map(Total::links).sum::<usize>()
    }

    /// A member counts where it may become a match of its own, or where it holds an event that no other does.
    fn weigh_shared(&self, pattern: &SequencePattern) -> usize {
        let last = self.last();
        let members = if pattern.keeps_first_match {
            1
        } else {
            let starts = self.bound.iter().map(|bound| bound.later_starts + 1);
            starts.fold(1, usize::saturating_mul).min(u32::MAX as usize)
        };
        if pattern.steps[self.bound.len() - 1].sharing == Sharing::Never {
            members + self.listed() / LISTED_PER_RUN
        } else if self.may_grow(pattern) {
            members.max(last.later_starts + 1) + self.listed() / LISTED_PER_RUN
        } else {
            members
        }
    }

    /// Whether `later` differs from it only in that its last list has the next starts.
    fn is_followed_by(&self, later: &PatternRun, pattern: &SequencePattern) -> bool {
        let at = self.bound.len() - 1;
        later.bound.len() == self.bound.len()
            && later.state == self.state
            && pattern.steps[at].sharing != Sharing::Never
            && self.may_grow(pattern)
            && (0..at).all(|step| self.bound[step].is_same(&later.bound[step]))
            && self.last().is_followed_by(later.last())
    }

    /// Orders runs by their events from the left. Of two with the same events, the run with the longer early step is
    /// first.
    pub fn order(&self, other: &PatternRun, pattern: &SequencePattern) -> Ordering {
        let counts = || {
            other
                .bound
                .iter()
                .map(|bound| bound.count)
                .cmp(self.bound.iter().map(|bound| bound.count))
        };
        let firsts = self.first_number().cmp(&other.first_number());
        if pattern.shares_lists && pattern.steps.len() == 1 {
            // Of two such lists with the same start, one begins with all of the other.
            return firsts.then(counts().reverse());
        }
        firsts
            .then_with(|| self.numbers().cmp(other.numbers()))
            .then_with(counts)
    }

    fn numbers(&self) -> impl Iterator<Item = u64> {
        self.bound
            .iter()
            .flat_map(Bound::events)
            .map(|event| event.number)
    }
}

/// The runs of one key, by their start.
#[derive(Debug, Default)]
pub(super) struct Runs {
    queue: VecDeque<PatternRun>,
    weight: usize,
    /// At least this many at the front have no use for an event that fits only the step `idle_for`.
    idle: u32,
    idle_for: u32,
}

impl Runs {
    /// Most keys never have a second.
    pub fn with_room_for_one() -> Self {
        Runs {
            queue: VecDeque::with_capacity(1),
            ..Runs::default()
        }
    }

    #[inline]
    pub fn weight(&self) -> usize {
        self.weight
    }

    #[inline]
    pub fn push_back(&mut self, mut run: PatternRun, pattern: &SequencePattern) {
        run.weight = run.weigh(pattern);
        self.weight += run.weight;
        self.queue.push_back(run);
    }

    /// Adds a run to the members of the last where it can be one, and else queues it.
    pub fn join_or_push_back(&mut self, run: PatternRun, pattern: &SequencePattern) {
        let is_followed = |earlier: &mut PatternRun| earlier.is_followed_by(&run, pattern);
        let Some(mut earlier) = self.queue.pop_back_if(is_followed) else {
            return self.push_back(run, pattern);
        };
        self.weight -= earlier.weight;
        earlier.last_mut().later_starts += run.last().later_starts + 1;
        self.push_back(earlier, pattern);
    }

    /// Puts a run before all that start no earlier.
    pub fn insert(&mut self, mut run: PatternRun, pattern: &SequencePattern) {
        let first = run.first_number();
        let place = self.partition_point(|other| other.first_number() < first);
        run.weight = run.weigh(pattern);
        self.weight += run.weight;
        self.idle = place.min(self.idle as usize) as u32;
        self.queue.insert(place, run);
    }

    #[inline]
    pub fn pop_front_if(
        &mut self,
        is_wanted: impl FnOnce(&PatternRun) -> bool,
    ) -> Option<PatternRun> {
        let run = self.queue.pop_front_if(|run| is_wanted(run))?;
        self.weight -= run.weight;
        self.idle = self.idle.saturating_sub(1);
        Some(run)
    }

    /// Moves the first to the end.
    #[inline]
    pub fn rotate(&mut self) {
        self.queue.rotate_left(1);
    }

    /// Moves the runs at the front that have no use for an event of this step to the end, and says how many they are.
    pub fn pass_over_front(&mut self, step: usize, pattern: &SequencePattern) -> usize {
        if self.idle_for as usize != step {
            self.idle_for = step as u32;
            self.idle = 0;
        }
        let unknown = self.queue.range(self.idle as usize..);
        let more = unknown.take_while(|run| !run.may_take(step, pattern));
        let passed = self.idle as usize + more.count();
        self.queue.rotate_left(passed);
        passed
    }

    /// Puts the runs in order again after an event, since members that were split off start later. The first
    /// `passed` were passed over.
    pub fn reorder(&mut self, passed: usize) {
        self.idle = u32::try_from(passed).unwrap_or(0);
        let offered = self.queue.range(passed..);
        if !offered.is_sorted_by_key(PatternRun::first_number) {
            let mut offered: Vec<_> = self.queue.drain(passed..).collect();
            offered.sort_by_key(PatternRun::first_number);
            self.queue.extend(offered);
        }
    }

    #[inline]
    pub fn retain(&mut self, is_kept: impl FnMut(&PatternRun) -> bool) {
        self.queue.retain(is_kept);
        self.weight = self.queue.iter().map(|run| run.weight).sum();
        self.idle = 0;
    }
}

impl Deref for Runs {
    type Target = VecDeque<PatternRun>;

    #[inline]
    fn deref(&self) -> &VecDeque<PatternRun> {
        &self.queue
    }
}
