//! The events of one step, as a list that forks and later starts share.

use std::ops::RangeInclusive;
use std::sync::Arc;

use smallvec::SmallVec;

use super::event::{Fields, KeptEvent};
use super::totals::{DistinctValues, Total};
use crate::spec::queries::pattern::{CountTest, ListAggregate, PatternStep, Sharing};

/// A list is linked anew once it has this many more links behind its start than it has elements.
const SPARE_LINKS: usize = 16;

/// The events of one step: the last `count` links of a chain.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    pub last: Link,
    /// The first event, or none while it is also the last.
    first: Option<Arc<KeptEvent>>,
    pub count: usize,
    /// It also stands for the lists that start at each of this many elements after its first.
    pub later_starts: usize,
    /// The running value of each of the step's totals.
    pub totals: Box<[Total]>,
}

/// An element of a list, and those before it.
#[derive(Clone, Debug)]
pub(super) struct Link {
    pub event: Arc<KeptEvent>,
    pub earlier: Option<Arc<Earlier>>,
}

/// A link that is not the last.
#[derive(Debug)]
pub(super) struct Earlier {
    pub link: Link,
    /// Its place in the chain, from 1.
    depth: usize,
    /// In a shared list, a link further back. Jumps are skew-binary, so any link is a logarithmic number away.
    jump: Option<Arc<Earlier>>,
}

/// Drops one link at a time, since a long list would overflow the stack.
impl Drop for Link {
    #[inline]
    fn drop(&mut self) {
        while let Some(mut earlier) = self.earlier.take().and_then(Arc::into_inner) {
            self.earlier = earlier.link.earlier.take();
        }
    }
}

impl Link {
    #[inline]
    fn new(event: Arc<KeptEvent>) -> Self {
        Link {
            event,
            earlier: None,
        }
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.earlier.as_ref().map_or(1, |earlier| earlier.depth + 1)
    }

    /// Two jumps of the same length make one.
    fn jump(&self) -> Option<Arc<Earlier>> {
        let near = self.earlier.as_ref()?;
        if let Some(middle) = &near.jump
            && let Some(far) = &middle.jump
            && near.depth - middle.depth == middle.depth - far.depth
        {
            return Some(far.clone());
        }
        Some(near.clone())
    }

    /// This link, and each before it.
    #[inline]
    pub fn chain(&self) -> impl Iterator<Item = &Link> {
        std::iter::successors(Some(self), |link| Some(&link.earlier.as_ref()?.link))
    }
}

impl Bound {
    #[inline]
    pub fn new(step: &PatternStep, event: Arc<KeptEvent>) -> Self {
        let totals = if step.totals.is_empty() {
            Box::default()
        } else {
            let start = |&(aggregate, field)| Total::start(aggregate, field, &event);
            step.totals.iter().map(start).collect()
        };
        Bound {
            last: Link::new(event),
            first: None,
            count: 1,
            later_starts: 0,
            totals,
        }
    }

    #[inline]
    pub fn push(&mut self, step: &PatternStep, event: Arc<KeptEvent>) {
        let mut jump = None;
        if step.sharing != Sharing::Never {
            if self.last.depth() > 2 * self.count + SPARE_LINKS {
                self.link_anew(step);
            }
            jump = self.last.jump();
        }
        for (total, &(aggregate, field)) in self.totals.iter_mut().zip(&step.totals) {
            total.add(aggregate, field, &event);
        }
        self.first.get_or_insert_with(|| self.last.event.clone());
        let link = std::mem::replace(&mut self.last, Link::new(event));
        let depth = link.depth();
        self.last.earlier = Some(Arc::new(Earlier { link, depth, jump }));
        self.count += 1;
    }

    /// Lets go of the events before its start, and works out its totals again.
    #[cold]
    pub fn link_anew(&mut self, step: &PatternStep) {
        let links: Vec<_> = self.last.chain().take(self.count).collect();
        let mut events = links.into_iter().rev().map(|link| link.event.clone());
        let mut anew = Bound::new(step, events.next().expect("a list has an element"));
        for event in events {
            anew.push(step, event);
        }
        anew.later_starts = self.later_starts;
        *self = anew;
    }

    #[inline]
    pub fn first(&self) -> &KeptEvent {
        self.first.as_ref().unwrap_or(&self.last.event)
    }

    /// The event this many places before the last, which must be in the list.
    pub fn before_last(&self, places: usize) -> &Arc<KeptEvent> {
        let depth = self.last.depth() - places;
        let mut link = &self.last;
        let mut next = link.earlier.as_ref();
        while let Some(earlier) = next.filter(|earlier| earlier.depth >= depth) {
            link = &earlier.link;
            let jump = earlier.jump.as_ref().filter(|jump| jump.depth >= depth);
            next = jump.or(link.earlier.as_ref());
        }
        &link.event
    }

    /// The events, from the last to the first.
    #[inline]
    pub fn backwards(&self) -> impl Iterator<Item = &KeptEvent> {
        self.last.chain().take(self.count).map(|link| &*link.event)
    }

    pub fn events(&self) -> SmallVec<[&KeptEvent; 8]> {
        let mut events: SmallVec<_> = self.backwards().collect();
        events.reverse();
        events
    }

    /// The length of the shortest list that it stands for.
    #[inline]
    pub fn shortest(&self) -> usize {
        self.count - self.later_starts
    }

    /// The number of the first event of the shortest list that it stands for.
    pub fn latest_start(&self) -> u64 {
        match self.later_starts {
            0 => self.first().number,
            _ => self.before_last(self.shortest() - 1).number,
        }
    }

    /// The length of the one among its lists that starts at the event with this number.
    pub fn length_from(&self, start: u64) -> Option<usize> {
        if start == self.first().number {
            return Some(self.count);
        }
        let start_of = |length: usize| self.before_last(length - 1).number;
        let length = first_where(self.shortest(), self.count, |own| start_of(own) <= start);
        Some(length).filter(|length| *length <= self.count && start_of(*length) == start)
    }

    /// Stands only for the lists of these lengths, which are no more than its own.
    pub fn narrow(&mut self, lengths: RangeInclusive<usize>) {
        let (shortest, longest) = lengths.into_inner();
        if longest < self.count {
            self.first = Some(self.before_last(longest - 1).clone());
            self.count = longest;
        }
        self.later_starts = longest - shortest;
    }

    /// Stands no more for its longest list, and must have a later start.
    pub fn drop_first_start(&mut self) {
        self.narrow(self.shortest()..=self.count - 1);
    }

    /// The lengths among its lists that are long enough to leave the step, and that pass its tests of counts.
    pub fn leaving_lengths(&self, step: &PatternStep) -> RangeInclusive<usize> {
        let mut shortest = self.shortest().max(*step.counts.start());
        let mut longest = self.count;
        let tests = step.leaving.iter().flat_map(|term| &term.count_test);
        for CountTest { distinct, allowed } in tests {
            let measure = |length: usize| match *distinct {
                Some(field) => self.distinct(step, field, length, None),
                None => length,
            };
            shortest = first_where(shortest, longest, |own| measure(own) >= *allowed.start());
            if *allowed.end() < longest {
                longest = first_where(shortest, longest, |own| measure(own) > *allowed.end()) - 1;
            }
        }
        shortest..=longest
    }

    /// How many distinct values a field has in the last `length` elements and the candidate.
    pub fn distinct(
        &self,
        step: &PatternStep,
        field: usize,
        length: usize,
        candidate: Option<&Fields<'_>>,
    ) -> usize {
        let is_own = |own: &(ListAggregate, usize)| *own == (ListAggregate::Distinct, field);
        let place = step.totals.iter().position(is_own);
        let Some(Total::Distinct(values)) = place.map(|place| &self.totals[place]) else {
            let elements = self.backwards().take(length);
            let elements = elements.map(|event| event.record.fields());
            let all = elements.chain(candidate.copied());
            return DistinctValues::count(all.map(|fields| fields.get(field).unwrap_or_default()));
        };
        let first = if length == self.count {
            self.first().number
        } else {
            self.before_last(length - 1).number
        };
        let candidate = candidate.map(|fields| fields.get(field).unwrap_or_default());
        values.count_since(first, candidate)
    }

    /// Lets go of its distinct values, which a list that grows on would otherwise have to copy.
    pub fn forget_distinct(&mut self) {
        for total in &mut self.totals {
            if let Total::Distinct(_) = total {
                *total = Total::Unknown;
            }
        }
    }

    /// Whether the two stand for the same lists, given that their step takes the same events after any one.
    pub fn is_same(&self, other: &Bound) -> bool {
        self.count == other.count
            && self.later_starts == other.later_starts
            && self.first().number == other.first().number
    }

    /// Whether the other's longest list starts at the element after its own latest start.
    pub fn is_followed_by(&self, other: &Bound) -> bool {
        self.shortest() == other.count + 1
            && self.before_last(other.count - 1).number == other.first().number
    }
}

/// The first number from `low` to `high` that passes a test which stays true from then on, or else the one after.
fn first_where(mut low: usize, high: usize, passes: impl Fn(usize) -> bool) -> usize {
    if low > high || !passes(high) {
        return low.max(high + 1);
    }
    let mut high = high;
    while low < high {
        let middle = low.midpoint(high);
        if passes(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}
