//! A run: the events that one partial match has taken. A fork shares them all.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::event::KeptEvent;
use crate::limits::LISTED_PER_RUN;
use crate::spec::queries::pattern::PatternStep;
use crate::value::Value;

#[derive(Clone, Debug)]
pub(super) struct PatternRun {
    /// The events of each step that has begun.
    pub bound: Vec<Bound>,
    /// The mark of its first event.
    pub start: i128,
    pub state: RunState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RunState {
    Open,
    /// A forbidden event has come since its last, so only a longer list can go on to the next step.
    Barred,
    /// Complete, and a match if its window closes with no forbidden event.
    Pending,
}

/// The events of one step.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    pub last: Link,
    /// The first event, or none while it is also the last.
    first: Option<Arc<KeptEvent>>,
    pub count: usize,
    /// The running value of each of the step's totals.
    pub totals: Box<[Option<Value<'static>>]>,
}

/// An element of a list, and those before it.
#[derive(Clone, Debug)]
pub(super) struct Link {
    pub event: Arc<KeptEvent>,
    pub earlier: Option<Arc<Link>>,
}

/// Drops one link at a time, since a long list would overflow the stack.
impl Drop for Link {
    #[inline]
    fn drop(&mut self) {
        while let Some(mut link) = self.earlier.take().and_then(Arc::into_inner) {
            self.earlier = link.earlier.take();
        }
    }
}

impl Bound {
    #[inline]
    pub fn new(step: &PatternStep, event: Arc<KeptEvent>) -> Self {
        let fields = event.record.fields();
        let started = step
            .totals
            .iter()
            .map(|(aggregate, field)| aggregate.start(fields.get(*field)?));
        let totals = if step.totals.is_empty() {
            Box::default()
        } else {
            started.collect()
        };
        Bound {
            last: Link {
                event,
                earlier: None,
            },
            first: None,
            count: 1,
            totals,
        }
    }

    #[inline]
    pub fn push(&mut self, step: &PatternStep, event: Arc<KeptEvent>) {
        for (total, (aggregate, field)) in self.totals.iter_mut().zip(&step.totals) {
            *total = total
                .take()
                .and_then(|total| aggregate.add(total, event.record.fields().get(*field)?));
        }
        self.first.get_or_insert_with(|| self.last.event.clone());
        let earlier = std::mem::replace(
            &mut self.last,
            Link {
                event,
                earlier: None,
            },
        );
        self.last.earlier = Some(Arc::new(earlier));
        self.count += 1;
    }

    #[inline]
    pub fn first(&self) -> &KeptEvent {
        self.first.as_ref().unwrap_or(&self.last.event)
    }

    /// The events, from the last to the first.
    #[inline]
    pub fn backwards(&self) -> impl Iterator<Item = &KeptEvent> {
        std::iter::successors(Some(&self.last), |link| link.earlier.as_deref())
            .map(|link| &*link.event)
    }

    pub fn events(&self) -> SmallVec<[&KeptEvent; 8]> {
        let mut events: SmallVec<_> = self.backwards().collect();
        events.reverse();
        events
    }
}

impl PatternRun {
    #[inline]
    pub fn last(&self) -> &Bound {
        &self.bound[self.bound.len() - 1]
    }

    /// What it counts for against the limit on runs. Runs that began apart share no links of their lists.
    #[inline]
    fn weight(&self) -> usize {
        1 + self.last().count / LISTED_PER_RUN
    }

    /// Orders runs by their events from the left. Of two with the same events, the run with the longer early step is
    /// first.
    pub fn order(&self, other: &PatternRun) -> Ordering {
        let firsts = self.bound[0]
            .first()
            .number
            .cmp(&other.bound[0].first().number);
        let counts = || {
            other
                .bound
                .iter()
                .map(|bound| bound.count)
                .cmp(self.bound.iter().map(|bound| bound.count))
        };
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
}

impl Runs {
    /// Most keys never have a second.
    pub fn with_room_for_one() -> Self {
        Runs {
            queue: VecDeque::with_capacity(1),
            weight: 0,
        }
    }

    #[inline]
    pub fn weight(&self) -> usize {
        self.weight
    }

    #[inline]
    pub fn push_back(&mut self, run: PatternRun) {
        self.weight += run.weight();
        self.queue.push_back(run);
    }

    #[inline]
    pub fn pop_front_if(
        &mut self,
        is_wanted: impl FnOnce(&PatternRun) -> bool,
    ) -> Option<PatternRun> {
        self.queue
            .pop_front_if(|run| is_wanted(run))
            .inspect(|run| self.weight -= run.weight())
    }

    /// Moves the first to the end.
    #[inline]
    pub fn rotate(&mut self) {
        self.queue.rotate_left(1);
    }

    #[inline]
    pub fn retain(&mut self, is_kept: impl Fn(&PatternRun) -> bool) {
        self.queue.retain(is_kept);
        self.weight = self.queue.iter().map(PatternRun::weight).sum();
    }
}

impl Deref for Runs {
    type Target = VecDeque<PatternRun>;

    #[inline]
    fn deref(&self) -> &VecDeque<PatternRun> {
        &self.queue
    }
}

impl FromIterator<PatternRun> for Runs {
    fn from_iter<I: IntoIterator<Item = PatternRun>>(runs: I) -> Self {
        let queue = VecDeque::from_iter(runs);
        Runs {
            weight: queue.iter().map(PatternRun::weight).sum(),
            queue,
        }
    }
}
