//! The running totals that a run keeps of a list step, so that `sum` and its like need not go through the list.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::event::KeptEvent;
use crate::spec::queries::pattern::ListAggregate;
use crate::value::{Exact, Key, Number, Value};

/// A distinct value takes about as much memory as this many links of a list.
const LINKS_PER_VALUE: usize = 4;

#[derive(Clone, Debug)]
pub(super) enum Total {
    /// The answer has to be worked out from the list.
    Unknown,
    Number(Value<'static>),
    /// Forks share these until one of them grows.
    Distinct(Arc<DistinctValues>),
}

impl Total {
    #[inline]
    pub fn start(aggregate: ListAggregate, field: usize, event: &KeptEvent) -> Self {
        let element = event.record.fields().get(field);
        if aggregate == ListAggregate::Distinct {
            let mut values = DistinctValues::default();
            values.add(element.unwrap_or_default(), event.number);
            return Total::Distinct(Arc::new(values));
        }
        let total = element.and_then(|element| aggregate.start(element));
        total.map_or(Total::Unknown, Total::Number)
    }

    #[inline]
    pub fn add(&mut self, aggregate: ListAggregate, field: usize, event: &KeptEvent) {
        let element = event.record.fields().get(field);
        match self {
            Total::Unknown => {}
            Total::Number(total) => {
                let total =
                    element.and_then(|element| aggregate.add(std::mem::take(total), element));
                *self = total.map_or(Total::Unknown, Total::Number);
            }
            Total::Distinct(values) => {
                Arc::make_mut(values).add(element.unwrap_or_default(), event.number)
            }
        }
    }

    /// Its size, in links of a list.
    #[inline]
    pub fn links(&self) -> usize {
        match self {
            Total::Distinct(values) => values.latest.len() * LINKS_PER_VALUE,
            Total::Unknown | Total::Number(_) => 0,
        }
    }
}

/// The values of one field in a list, from which the count for any start can be told.
#[derive(Clone, Debug, Default)]
pub(super) struct DistinctValues {
    /// The number of the latest event with each value.
    latest: HashMap<Key<'static>, u64>,
    /// The same numbers, in order.
    numbers: VecDeque<u64>,
}

impl DistinctValues {
    /// What `count(unique(values))` gives.
    pub fn count<'a>(values: impl Iterator<Item = Value<'a>>) -> usize {
        values.map(Key::typed).unique().count()
    }

    fn add(&mut self, value: Value<'_>, number: u64) {
        if let Some(earlier) = self.latest.insert(Key::owned(value), number)
            && let Ok(place) = self.numbers.binary_search(&earlier)
        {
            self.numbers.remove(place);
        }
        self.numbers.push_back(number);
    }

    /// How many there are from the event with the number `first` on, with the candidate's.
    pub fn count_since(&self, first: u64, candidate: Option<Value<'_>>) -> usize {
        let is_new = |value| {
            self.latest
                .get(&Key::owned(value))
                .is_none_or(|latest| *latest < first)
        };
        let before = self.numbers.partition_point(|number| *number < first);
        self.numbers.len() - before + usize::from(candidate.is_some_and(is_new))
    }
}

impl ListAggregate {
    /// The total of a first element. There is none but of numbers: the function itself sees to the rest.
    pub fn start(self, element: Value<'_>) -> Option<Value<'static>> {
        let number = held(&element)?;
        Some(if let ListAggregate::Min | ListAggregate::Max = self {
            element.into_owned()
        } else {
            number.into()
        })
    }

    pub fn add(self, total: Value<'static>, element: Value<'_>) -> Option<Value<'static>> {
        let old = total.as_number()?;
        let new = held(&element)?;
        match self {
            ListAggregate::Sum | ListAggregate::Average => old.add(new).map(Value::from),
            ListAggregate::Min if new < old => Some(element.into_owned()),
            ListAggregate::Max if new > old => Some(element.into_owned()),
            ListAggregate::Min | ListAggregate::Max => Some(total),
            ListAggregate::Distinct => None,
        }
    }

    /// A lone value of which the function gives what it would of all the elements.
    pub fn result<'a>(self, total: &'a Value<'static>, count: usize) -> Option<Value<'a>> {
        match self {
            ListAggregate::Average => total.as_number()?.div(count.into()).map(Value::from),
            _ => Some(total.borrowed()),
        }
    }
}

/// The number, unless a total would round it.
#[inline]
fn held(element: &Value<'_>) -> Option<Number> {
    if let Exact::Held(number) = element.as_exact()? {
        Some(number)
    } else {
        None
    }
}
