//! What one statement remembers: a window for each partition of its context, and totals for each group in that.

use std::collections::VecDeque;

use foldhash::HashMap;
use itertools::Itertools;
use jiff::Timestamp;

use super::aggregate::Total;
use super::batches::Batches;
use super::evaluator::StatementEvaluator;
use super::pauses::Pauses;
use super::rounded_keys::RoundedKeys;
use crate::events::pattern::Watcher;
use crate::limits::EPL_HELD;
use crate::spec::queries::epl::{CompiledSelect, Window};
use crate::syntax::Diagnostic;
use crate::value::{Key, Value};

#[derive(Clone, Debug, Default)]
pub(super) struct StatementState {
    pub partitions: HashMap<Key<'static>, ContextPartition>,
    /// When each event leaves its window in time, in nanoseconds, and its partition.
    pub expiries: VecDeque<(i128, Key<'static>)>,
    /// What the partitions hold.
    pub held: usize,
    pub batches: Batches,
    pub pauses: Pauses,
    pub rounded_keys: RoundedKeys,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ContextPartition {
    /// The group of each event; none for one that `where` failed.
    pub window: VecDeque<Option<Key<'static>>>,
    pub groups: HashMap<Key<'static>, AggregateGroup>,
    /// The values that `distinct` remembers, where there is no window.
    pub distinct_values: usize,
    /// For `output last`: the events since the last output, and each group's latest row, with its place.
    pub seen: usize,
    pub waiting: HashMap<Key<'static>, (usize, Key<'static>)>,
}

#[derive(Clone, Debug)]
pub(super) struct AggregateGroup {
    pub events: usize,
    /// The properties that its rows read.
    pub sample: Value<'static>,
    pub totals: Vec<Total>,
}

/// The pauses of `output first`, and the key of the partition that is changing.
type PartitionPauses<'p> = (&'p mut Pauses, &'p Key<'static>);

/// Rows, each with its partition.
pub(super) type Rows = Vec<(Key<'static>, Key<'static>)>;

impl StatementState {
    pub fn held(&self) -> usize {
        self.held + self.batches.held() + self.pauses.ends.len()
    }

    /// When the next event leaves its window.
    pub fn due(&self) -> Option<Timestamp> {
        let sliding = self.expiries.front().map(|(due, _)| *due);
        Timestamp::from_nanosecond(sliding.or_else(|| self.batches.first_end())?).ok()
    }

    pub fn last_expiry(&self) -> Option<Timestamp> {
        let sliding = self.expiries.back().map(|(due, _)| *due);
        let last = sliding.or_else(|| self.batches.last_end())?;
        Some(Timestamp::from_nanosecond(last).unwrap_or(Timestamp::MAX))
    }

    /// `inherited` is the partition of the statement that inserted the event.
    pub fn take(
        &mut self,
        evaluator: &mut StatementEvaluator<'_, impl Watcher>,
        event: &Value<'_>,
        inherited: &Key<'static>,
    ) -> Rows {
        let select = evaluator.select;
        if !evaluator.holds(&select.filter, event, &[]) {
            return Rows::new();
        }
        let key = select
            .partition
            .as_ref()
            .map_or_else(|| inherited.clone(), |keys| evaluator.key(keys, event));
        if let Some(Window::Batch(..)) = select.window {
            if self.batches.held() < EPL_HELD {
                self.batches
                    .take(select, key, event, evaluator.now.as_nanosecond());
            } else {
                evaluator.errors.push(missed_event(select));
            }
            return Rows::new();
        }
        if select.aggregates.is_empty() && select.last_of.is_none() {
            let mut row = evaluator.row(event, &[]);
            if let Some(pause) = select.pause {
                let group = evaluator.key(&select.groups, event);
                row = self
                    .pauses
                    .admit(evaluator, pause, (key.clone(), group), row);
            }
            return Vec::from_iter(row.map(|row| (key, row)));
        }
        let key = self.rounded_keys.filed(None, key);
        let group = if evaluator.holds(select.condition.as_slice(), event, &[]) {
            let group = evaluator.key(&select.groups, event);
            Some(self.rounded_keys.filed(Some(&key), group))
        } else {
            None
        };
        // A group that is taken over shows its whole key from now on.
        if !self.rounded_keys.owners.is_empty()
            && let Some(partition) = self.partitions.get_mut(&key)
            && let Some(group) = group
                .as_ref()
                .and_then(|group| partition.groups.get_mut(group))
        {
            group.sample = sample(select, event);
        }
        if self.held >= EPL_HELD
            && self
                .partitions
                .get(&key)
                .is_none_or(|own| own.would_grow(select, group.as_ref()))
        {
            evaluator.errors.push(missed_event(select));
            return Vec::new();
        }
        if let Some(Window::Time(length)) = select.window {
            self.expiries.push_back((
                evaluator.now.as_nanosecond() + length.as_nanos(),
                key.clone(),
            ));
        }
        self.change(key, |partition, pauses| {
            partition.take(evaluator, pauses, group, event)
        })
    }

    /// Lets out the events whose time has come.
    pub fn expire(&mut self, evaluator: &mut StatementEvaluator<'_, impl Watcher>) -> Rows {
        if let Some(Window::Batch(..)) = evaluator.select.window {
            return self.batches.end(evaluator);
        }
        let mut leaving = indexmap::IndexMap::<_, usize>::new();
        while let Some((_, key)) = self
            .expiries
            .pop_front_if(|(due, _)| *due <= evaluator.now.as_nanosecond())
        {
            *leaving.entry(key).or_default() += 1;
        }
        let expire = |(key, count)| {
            self.change(key, |partition, pauses| {
                let changed = (0..count)
                    .filter_map(|_| partition.leave(evaluator.select))
                    .unique()
                    .collect_vec();
                partition.settle(evaluator, pauses, changed, None)
            })
        };
        let rows = leaving.into_iter().flat_map(expire).collect();
        if self.partitions.is_empty() {
            *self = StatementState {
                pauses: std::mem::take(&mut self.pauses),
                ..StatementState::default()
            };
        }
        rows
    }

    /// Changes a partition, keeps the count in step with it, and drops it if it is left with nothing.
    fn change(
        &mut self,
        key: Key<'static>,
        change: impl FnOnce(&mut ContextPartition, PartitionPauses<'_>) -> Vec<Key<'static>>,
    ) -> Rows {
        let partition = self.partitions.entry(key.clone()).or_default();
        let before = partition.held();
        let rows = change(partition, (&mut self.pauses, &key));
        self.held = self.held + partition.held() - before;
        if partition.held() == 0 {
            self.partitions.remove(&key);
        }
        let key = self.rounded_keys.swapped(None, key);
        rows.into_iter().map(|row| (key.clone(), row)).collect()
    }
}

fn missed_event(select: &CompiledSelect) -> Diagnostic {
    let message = format!(
        "the statement holds the limit of {EPL_HELD} events or groups, so it missed an event"
    );
    Diagnostic::new(&select.span, message).help("give it a shorter window")
}

/// The properties of an event that stand for its group.
fn sample(select: &CompiledSelect, event: &Value<'_>) -> Value<'static> {
    let names = select.sampled.iter().flatten().sorted();
    let properties = names.filter_map(|name| Some((&name[..], event.get(name)?)));
    Value::Object(properties.collect()).into_owned()
}

impl ContextPartition {
    fn held(&self) -> usize {
        let counts = [
            self.window.len(),
            self.groups.len(),
            self.distinct_values,
            self.waiting.len(),
            self.seen.min(1),
        ];
        counts.into_iter().max().unwrap_or(0)
    }

    fn would_grow(&self, select: &CompiledSelect, group: Option<&Key<'static>>) -> bool {
        match select.window {
            Some(Window::Length(length)) => self.window.len() < length,
            Some(Window::Time(_) | Window::Batch(..)) => true,
            None => {
                select
                    .aggregates
                    .iter()
                    .any(|(aggregate, _)| aggregate.skips_repeats())
                    || group.is_some_and(|group| {
                        !self.groups.contains_key(group) && !self.waiting.contains_key(group)
                    })
            }
        }
    }

    fn take(
        &mut self,
        evaluator: &mut StatementEvaluator<'_, impl Watcher>,
        pauses: PartitionPauses<'_>,
        group: Option<Key<'static>>,
        event: &Value<'_>,
    ) -> Vec<Key<'static>> {
        let select = evaluator.select;
        if let Some(group) = &group
            && !select.aggregates.is_empty()
        {
            self.enter(evaluator, group, event);
        }
        if select.window.is_some() {
            self.window.push_back(group.clone());
        }
        let is_overfull =
            matches!(select.window, Some(Window::Length(length)) if self.window.len() > length);
        let left = if is_overfull {
            self.leave(select)
                .filter(|left| group.as_ref() != Some(left))
        } else {
            None
        };
        self.seen += usize::from(group.is_some() && select.last_of.is_some());
        let arrived = if group.is_some() { Some(event) } else { None };
        self.settle(evaluator, pauses, group.into_iter().chain(left), arrived)
    }

    fn enter(
        &mut self,
        evaluator: &mut StatementEvaluator<'_, impl Watcher>,
        key: &Key<'static>,
        event: &Value<'_>,
    ) {
        let select = evaluator.select;
        let group = self.groups.entry(key.clone()).or_insert_with(|| {
            let totals = vec![Total::default(); select.aggregates.len()];
            AggregateGroup {
                events: 0,
                sample: sample(select, event),
                totals,
            }
        });
        group.events += 1;
        for (total, (aggregate, argument)) in group.totals.iter_mut().zip(&select.aggregates) {
            let known = total.distinct_values();
            total.enter(
                *aggregate,
                evaluator.input(*aggregate, argument, event),
                select.window.is_some(),
            );
            self.distinct_values += if select.window.is_none() {
                total.distinct_values() - known
            } else {
                0
            };
        }
    }

    /// Lets the oldest event out, and gives its group.
    fn leave(&mut self, select: &CompiledSelect) -> Option<Key<'static>> {
        let key = self.window.pop_front()??;
        let group = self.groups.get_mut(&key)?;
        group.events -= 1;
        for (total, (aggregate, _)) in group.totals.iter_mut().zip(&select.aggregates) {
            total.leave(*aggregate);
        }
        Some(key)
    }

    /// The rows that come of a change to these groups. An event that has `arrived` is in the first.
    fn settle(
        &mut self,
        evaluator: &mut StatementEvaluator<'_, impl Watcher>,
        (pauses, partition): PartitionPauses<'_>,
        changed: impl IntoIterator<Item = Key<'static>>,
        mut arrived: Option<&Value<'_>>,
    ) -> Vec<Key<'static>> {
        let select = evaluator.select;
        let mut rows = Vec::new();
        for key in changed {
            let group = self.groups.get(&key);
            let totals = group.map_or(&[][..], |group| &group.totals);
            let sample = if select.sampled.is_some() {
                group.map(|group| &group.sample)
            } else {
                None
            };
            let row = arrived
                .take()
                .or(sample)
                .and_then(|subject| evaluator.row(subject, totals));
            if group.is_some_and(|group| group.events == 0) {
                self.groups.remove(&key);
            }
            match row {
                row if let Some(pause) = select.pause => {
                    rows.extend(pauses.admit(evaluator, pause, (partition.clone(), key), row));
                }
                Some(row) if select.last_of.is_some() => {
                    let place = self
                        .waiting
                        .get(&key)
                        .map_or(self.waiting.len(), |(place, _)| *place);
                    self.waiting.insert(key, (place, row));
                }
                row => rows.extend(row),
            }
        }
        if select.last_of == Some(self.seen) {
            self.seen = 0;
            let waiting = std::mem::take(&mut self.waiting)
                .into_values()
                .sorted_by_key(|(place, _)| *place);
            rows.extend(waiting.map(|(_, row)| row));
        }
        if select.is_distinct {
            rows.into_iter().unique().collect()
        } else {
            rows
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::epl::Runtime;

    #[test]
    fn a_full_statement_misses_only_the_events_that_it_would_have_to_hold() {
        let cases = [
            ("#time(1 sec)", [true, true]),
            ("#length(1)", [false, false]),
            ("#length(2)", [true, true]),
            ("", [false, true]),
        ];
        for (view, misses) in cases {
            let mut runtime = Runtime::default();
            let now = Timestamp::UNIX_EPOCH;
            let text = format!("select count(*) from iotEvent{view} group by id");
            runtime.apply(runtime.prepare([("rule", &text[..])]).unwrap(), now);
            let event =
                |id: &'static str| Value::Object([("id", Value::from(id))].into_iter().collect());
            runtime.push(&event("a"), now);
            for rule in runtime.processor.statements.rules.values_mut() {
                rule.state.held = EPL_HELD;
            }
            for (id, is_missed) in ["a", "b"].into_iter().zip(misses) {
                let output = runtime.push(&event(id), now);
                assert_eq!(
                    (output.rows.is_empty(), output.errors.len()),
                    (is_missed, is_missed.into()),
                    "{text}: {id}"
                );
            }
        }
    }
}
