//! Which statements an event is shown to: those of its topic whose filters the index does not rule out.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use itertools::Itertools;

use super::doubts::MissingProperties;
use crate::events::layout::Paths;
use crate::events::pattern::Fields;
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
pub(super) struct Topic {
    readers: BTreeSet<usize>,
    /// The index knows none from this number on.
    first_unfiled: usize,
    /// The statements that have come or gone since it was built.
    changes: usize,
    /// The sum of `changes` over the events since then.
    waste: usize,
    filed: Arc<FilterIndex>,
    pub missing: MissingProperties,
}

#[derive(Debug, Default)]
struct FilterIndex {
    index: Index,
    /// What its slots read.
    paths: Vec<Vec<String>>,
    /// The places of those among the fields that come with a record.
    columns: Vec<usize>,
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

    #[inline]
    pub fn get_mut(&mut self, topic: &str) -> Option<&mut Topic> {
        self.0.get_mut(topic)
    }
}

impl Topic {
    pub fn all(&self) -> Offered {
        self.readers.iter().copied().collect()
    }

    /// Is told of each event, and builds the index at the first, and again when that is worth it.
    #[inline]
    pub fn refile<'s>(
        &mut self,
        select: impl Fn(usize) -> Option<&'s CompiledSelect>,
        columns: &Paths,
    ) {
        self.waste += self.changes;
        if self.first_unfiled > 0 && self.waste < COST_OF_FILING * self.readers.len() {
            return;
        }
        let selects = self
            .readers
            .iter()
            .filter_map(|&own| Some((own, select(own)?)));
        self.filed = Arc::new(FilterIndex::new(selects, columns));
        self.first_unfiled = self.readers.last().map_or(0, |last| last + 1);
        self.changes = 0;
        self.waste = 0;
    }

    /// The statements that may take the event, in order. Some may have been removed.
    pub fn of(&self, event: &Value<'_>, fields: Option<Fields<'_>>) -> Offered {
        let filed = &*self.filed;
        let load = |slot: usize| match fields {
            Some(fields) => fields.get(filed.columns[slot]).map(as_cast),
            None => event.clone().at(&filed.paths[slot]).map(as_cast),
        };
        let mut offered = Offered::new();
        filed.index.offer(&load, WrongTypes::Few, &mut offered);
        if offered.len() > 1 {
            offered.sort_unstable();
            offered.dedup();
        }
        if self.changes > 0 {
            offered.extend(self.readers.range(self.first_unfiled..).copied());
        }
        offered
    }
}

impl FilterIndex {
    fn new<'s>(
        selects: impl Iterator<Item = (usize, &'s CompiledSelect)>,
        columns: &Paths,
    ) -> Self {
        let mut paths = IndexSet::<_, RandomState>::default();
        let mut column = |path| Some(paths.insert_full(path).0);
        let needs = selects.map(|(number, select)| (number, select.needs(&mut column)));
        let needs = needs.collect_vec();
        FilterIndex {
            index: Index::new(needs.iter().map(|(number, own)| (*number, &own[..]))),
            columns: paths
                .iter()
                .map_while(|own| columns.get_index_of(*own))
                .collect(),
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
