//! What a matcher tells about its runs, for coverage and for failures that explain themselves.

use jiff::Timestamp;

use super::list::Bound;
use crate::expr::{Explanation, Gap, Observer};
use crate::spec::queries::pattern::SequencePattern;
use crate::syntax::{Component, Span, Within};
use crate::value::Value;

/// Watches a matcher, and the conditions that it tests. `()` watches nothing and costs nothing.
pub(crate) trait Watcher: for<'a> Observer<'a> {
    /// Whether `advanced` and `hindered` are called. They tell of each partial match, so new runs then share no lists.
    const FOLLOWS_RUNS: bool = false;

    /// Whether it stops at the first doubtful answer.
    fn is_strict(&self) -> bool {
        false
    }

    /// Whether each pattern must be shown all the events of its types, and not only those that can change it.
    fn watches_every_event(&self) -> bool {
        Self::FOLLOWS_RUNS || self.is_strict()
    }

    /// An event of one of the pattern's types has come, with all of its key.
    fn keyed(&mut self, _pattern: &SequencePattern, _key: &[u8]) {}

    /// The terms on an event had a doubtful answer. It favours a match if it let a step take the event, or kept a
    /// negation from forbidding it.
    fn used_doubtful_answer(&mut self, _gap: Gap<'_>, _favours_match: bool) {}

    /// A run has taken an event.
    fn advanced(&mut self, _progress: Progress<'_>) {}

    /// A run has been kept from going on. Working out why is slow.
    fn hindered(&mut self, _progress: Progress<'_>, _obstacle: impl FnOnce() -> Obstacle) {}

    /// A negation has dropped a match.
    fn forbade(&mut self, _negation: &Span) {}

    /// A condition of an EPL statement was not true.
    fn declined(&mut self, _statement: &Span, _obstacle: Obstacle) {}
}

impl Watcher for () {}

/// How far a run has got.
#[derive(Clone, Copy)]
pub(crate) struct Progress<'a> {
    pub pattern: &'a SequencePattern,
    pub(super) bound: &'a [Bound],
}

/// What kept a run from going on.
#[derive(Clone, Debug)]
pub(crate) enum Obstacle {
    /// An event was of a step's type, and failed this term.
    Refused(Value<'static>, Option<Box<Explanation>>),
    /// An event fitted this negation.
    Forbidden(Value<'static>, Span),
    /// An event came between two that must be contiguous.
    Interrupted(Value<'static>),
    WindowClosed,
}

impl<'a> Progress<'a> {
    /// Each step, and how many events it has.
    pub fn steps(self) -> impl Iterator<Item = (&'a Component, usize)> {
        let count = move |step: usize| self.bound.get(step).map_or(0, |bound| bound.count);
        self.pattern
            .steps
            .iter()
            .enumerate()
            .map(move |(place, step)| (&step.filter.component, count(place)))
    }

    /// The number of its latest event.
    pub fn last_event(self) -> Option<u64> {
        Some(self.bound.last()?.last.event.number)
    }

    /// The last instant of its window, if that is in time.
    pub fn closes(self) -> Option<Timestamp> {
        let Some((Within::Time(length), _)) = self.pattern.within else {
            return None;
        };
        Timestamp::from_nanosecond(self.bound.first()?.first().mark + length.as_nanos()).ok()
    }
}
