//! Which statements an event is shown to: those of its topic whose filters the index does not rule out.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use itertools::Itertools;

use super::doubts::{DoubtCollector, MissingProperties};
use crate::expr::{Index, Offered, WrongTypes};
use crate::spec::queries::epl::CompiledSelect;
use crate::value::Value;

/// Filing a statement in the index costs about as much as trying it on this many events.
const COST_OF_FILING: usize = 16;

#[derive(Clone, Debug, Default)]
pub(super) struct Topics(HashMap<String, Topic>);

/// The statements that read one topic, by their numbers.
///
/// The index is built whole. So that adding statements one by one is not quadratic, it is built again only when
/// doing without has cost as much as that.
#[derive(Clone, Debug, Default)]
struct Topic {
    readers: BTreeSet<usize>,
    /// The index knows none from this number on.
    first_unfiled: usize,
    /// The statements that have come or gone since it was built.
    changes: usize,
    /// The sum of `changes` over the events since then.
    waste: usize,
    filed: Arc<FilterIndex>,
    missing: MissingProperties,
}

#[derive(Debug, Default)]
struct FilterIndex {
    index: Index,
    /// What its slots read.
    paths: Vec<Vec<String>>,
}

impl Topics {
    pub fn add(&mut self, number: usize, select: &CompiledSelect) {
        if let Some(topic) = select.topic() {
            let subscribed = self.0.entry(topic.into()).or_default();
            subscribed.readers.insert(number);
            subscribed.missing.add(select);
            subscribed.changes += 1;
        }
    }

    pub fn remove(&mut self, number: usize, select: &CompiledSelect) {
        let Some((topic, subscribed)) = select
            .topic()
            .and_then(|topic| Some((topic, self.0.get_mut(topic)?)))
        else {
            return;
        };
        subscribed.readers.remove(&number);
        subscribed.missing.remove(select);
        subscribed.changes += 1;
        if subscribed.readers.is_empty() {
            self.0.remove(topic);
        }
    }

    /// Notes which properties an event has. The index may keep it from the very statement that misspells one.
    pub fn look_at(&mut self, topic: &str, event: &Value<'_>, collector: &mut DoubtCollector) {
        if let Some(subscribed) = self.0.get_mut(topic) {
            subscribed.missing.look(event, collector);
        }
    }

    pub fn all(&self, topic: &str) -> Offered {
        self.0
            .get(topic)
            .into_iter()
            .flat_map(|subscribed| &subscribed.readers)
            .copied()
            .collect()
    }

    /// The statements that may take the event, in order. Some may have been removed.
    pub fn of<'s>(
        &mut self,
        topic: &str,
        event: &Value<'_>,
        select: impl Fn(usize) -> Option<&'s CompiledSelect>,
    ) -> Offered {
        let mut offered = Offered::new();
        let Some(subscribed) = self.0.get_mut(topic) else {
            return offered;
        };
        subscribed.waste += subscribed.changes;
        if subscribed.waste >= COST_OF_FILING * subscribed.readers.len() {
            subscribed.filed = Arc::new(FilterIndex::new(
                subscribed
                    .readers
                    .iter()
                    .filter_map(|&own| Some((own, select(own)?))),
            ));
            subscribed.first_unfiled = subscribed.readers.last().map_or(0, |last| last + 1);
            subscribed.changes = 0;
            subscribed.waste = 0;
        }
        let FilterIndex { index, paths } = &*subscribed.filed;
        index.offer(
            &|slot| event.clone().at(&paths[slot]).map(as_cast),
            WrongTypes::Few,
            &mut offered,
        );
        offered.sort_unstable();
        offered.dedup();
        offered.extend(
            subscribed
                .readers
                .range(subscribed.first_unfiled..)
                .copied(),
        );
        offered
    }
}

impl FilterIndex {
    fn new<'s>(selects: impl Iterator<Item = (usize, &'s CompiledSelect)>) -> Self {
        let mut paths = IndexSet::<_, RandomState>::default();
        let mut column = |path| Some(paths.insert_full(path).0);
        let needs = selects.map(|(number, select)| (number, select.needs(&mut column)));
        let needs = needs.collect_vec();
        FilterIndex {
            index: Index::new(needs.iter().map(|(number, own)| (*number, &own[..]))),
            paths: paths.into_iter().map(<[String]>::to_vec).collect(),
        }
    }
}

/// The index looks through casts to text and to numbers. This is what they make of the values that the index would otherwise find equal to nothing.
fn as_cast(value: Value<'_>) -> Value<'_> {
    match value {
        Value::Bool(truth) => i64::from(truth).into(),
        Value::List(_) | Value::Object(_) => Value::Text(value.to_text()),
        other => other,
    }
}
