//! The events that `time_batch` holds back, and the rows that they give when their batch ends.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;
use jiff::SignedDuration;

use super::aggregate::Total;
use super::evaluator::StatementEvaluator;
use super::state::Rows;
use crate::events::pattern::Watcher;
use crate::expr::SlotKind;
use crate::spec::queries::epl::{CompiledSelect, Window};
use crate::value::{Key, Value};

/// A batch for each partition. Times are in nanoseconds.
#[derive(Clone, Debug, Default)]
pub(super) struct Batches {
    by_partition: HashMap<Key<'static>, Batch>,
    /// The partitions that are not idle, by the end of their batches.
    ending: BTreeMap<i128, Vec<Key<'static>>>,
    /// The events, and one for each idle partition.
    held: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Batch {
    /// An idle batch keeps this, since later ones end a whole number of periods from it.
    pub end: i128,
    pub events: Vec<Value<'static>>,
    /// Where a row is about a group: one event of each group of the batch before, which now changes too.
    pub previous: Vec<Value<'static>>,
}

impl Batches {
    pub fn held(&self) -> usize {
        self.held
    }

    pub fn first_end(&self) -> Option<i128> {
        self.ending.first_key_value().map(|(end, _)| *end)
    }

    pub fn last_end(&self) -> Option<i128> {
        self.ending.last_key_value().map(|(end, _)| *end)
    }

    /// Every batch, in an order in which `insert` makes the same again.
    pub fn iter(&self) -> impl Iterator<Item = (&Key<'static>, &Batch)> {
        let busy = self
            .ending
            .values()
            .flatten()
            .map(|key| (key, &self.by_partition[key]));
        busy.chain(
            self.by_partition
                .iter()
                .filter(|(_, batch)| batch.is_idle()),
        )
    }

    /// Adds the batch of a partition that has none.
    pub fn insert(&mut self, partition: Key<'static>, batch: Batch) {
        if !batch.is_idle() {
            self.ending
                .entry(batch.end)
                .or_default()
                .push(partition.clone());
        }
        self.held += batch.held();
        self.by_partition.insert(partition, batch);
    }

    fn remove(&mut self, partition: &Key<'static>) -> Option<Batch> {
        let batch = self.by_partition.remove(partition)?;
        self.held -= batch.held();
        Some(batch)
    }

    pub fn take(
        &mut self,
        select: &CompiledSelect,
        partition: Key<'static>,
        event: &Value<'_>,
        now: i128,
    ) {
        let Some(Window::Batch(period, reference)) = select.window else {
            return;
        };
        let event = properties_read(select, event);
        if let Some(batch) = self.by_partition.get_mut(&partition)
            && !batch.is_idle()
        {
            batch.events.push(event);
            self.held += 1;
            return;
        }
        let last_end = self.remove(&partition).map(|idle| idle.end);
        let end = next_boundary(reference.or(last_end).unwrap_or(now), period, now);
        self.insert(
            partition,
            Batch {
                end,
                events: vec![event],
                previous: Vec::new(),
            },
        );
    }

    /// Ends the batches whose time has come.
    pub fn end(&mut self, evaluator: &mut StatementEvaluator<'_, impl Watcher>) -> Rows {
        let mut rows = Rows::new();
        let Some(Window::Batch(period, reference)) = evaluator.select.window else {
            return rows;
        };
        let now = evaluator.now.as_nanosecond();
        while let Some(ending) = self
            .ending
            .first_entry()
            .filter(|ending| *ending.key() <= now)
        {
            for partition in ending.remove() {
                let Some(mut batch) = self.remove(&partition) else {
                    continue;
                };
                rows.extend(
                    batch
                        .release(evaluator)
                        .into_iter()
                        .map(|row| (partition.clone(), row)),
                );
                batch.end = next_boundary(batch.end, period, now);
                if !batch.is_idle() || reference.is_none() {
                    self.insert(partition, batch);
                }
            }
        }
        rows
    }
}

impl Batch {
    fn is_idle(&self) -> bool {
        self.events.is_empty() && self.previous.is_empty()
    }

    fn held(&self) -> usize {
        (self.events.len() + self.previous.len()).max(1)
    }

    /// Gives its rows, and starts the next batch.
    fn release(
        &mut self,
        evaluator: &mut StatementEvaluator<'_, impl Watcher>,
    ) -> Vec<Key<'static>> {
        let select = evaluator.select;
        let no_totals = || vec![Total::default(); select.aggregates.len()];
        let mut events = std::mem::take(&mut self.events);
        events.retain(|event| evaluator.holds(select.condition.as_slice(), event, &[]));

        // Each group has its first event and its totals, and each event has its group's place.
        let mut groups = IndexMap::new();
        let mut places = Vec::new();
        for event in &events {
            let entry = groups.entry(evaluator.key(&select.groups, event));
            places.push(entry.index());
            let (_, totals) = entry.or_insert_with(|| (event, no_totals()));
            for (total, (aggregate, argument)) in totals.iter_mut().zip(&select.aggregates) {
                total.enter(
                    *aggregate,
                    evaluator.input(*aggregate, argument, event),
                    true,
                );
            }
        }

        let mut rows = Vec::new();
        if select.sampled.is_some() {
            let firsts = groups
                .values()
                .map(|(first, _)| Value::clone(first))
                .collect();
            let before = std::mem::replace(&mut self.previous, firsts);
            for event in &before {
                groups
                    .entry(evaluator.key(&select.groups, event))
                    .or_insert_with(|| (event, no_totals()));
            }
            rows.extend(
                groups
                    .values()
                    .filter_map(|(event, totals)| evaluator.row(event, totals)),
            );
        } else {
            for (event, place) in events.iter().zip(places) {
                rows.extend(evaluator.row(event, &groups[place].1));
            }
        }
        if select.is_distinct {
            rows.into_iter().unique().collect()
        } else {
            rows
        }
    }
}

/// The first instant after `now` that is a whole number of periods from `reference`.
pub(super) fn next_boundary(reference: i128, period: SignedDuration, now: i128) -> i128 {
    now + period.as_nanos() - (now - reference).rem_euclid(period.as_nanos())
}

/// An event without the properties that the statement never reads.
fn properties_read(select: &CompiledSelect, event: &Value<'_>) -> Value<'static> {
    let slots = select
        .program
        .slots
        .iter()
        .filter(|slot| slot.kind() == SlotKind::This);
    let Some(names) = slots
        .map(|slot| slot.keys().first())
        .collect::<Option<Vec<_>>>()
    else {
        return event.clone().into_owned();
    };
    let properties = names
        .into_iter()
        .unique()
        .filter_map(|name| Some((&name[..], event.get(name)?)));
    Value::Object(properties.collect()).into_owned()
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::events::epl::Runtime;
    use crate::limits::EPL_HELD;

    #[test]
    fn a_full_batch_misses_an_event_and_says_so() {
        let mut runtime = Runtime::default();
        let now = Timestamp::UNIX_EPOCH;
        let change = runtime.prepare([("rule", "select x from iotEvent#time_batch(1)")]);
        runtime.apply(change.unwrap(), now);
        let event = Value::from_json(r#"{"x":1}"#);
        for rule in runtime.processor.statements.rules.values_mut() {
            rule.state.batches.held = EPL_HELD - 1;
        }
        assert_eq!(runtime.push(&event, now).errors.len(), 0);
        assert_eq!(runtime.push(&event, now).errors.len(), 1);
        assert_eq!(runtime.advance(Timestamp::MAX).rows.len(), 1);
    }
}
