//! Saves and restores running statements, with their windows and timers.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::aggregate::Total;
use super::batches::Batch;
use super::running::{RunningStatement, RunningStatements};
use super::state::{AggregateGroup, ContextPartition, StatementState};
use crate::events::stored::statement_tail::{SavedBatch, SavedRoundedKey, SavedTail};
use crate::events::stored::{
    Envelope, STATEMENTS, SavedContextPartition, SavedGroup, SavedStatement, SavedStatementState,
    SavedStatements, SavedTotal, SavedValue,
};
use crate::spec::queries::epl::{AggregateFunction, CompiledContext, CompiledSelect, whole};
use crate::syntax::Diagnostics;
use crate::syntax::epl::{self, Body};
use crate::value::{Key, Value};

impl RunningStatements {
    /// Restored statements take `clock` as their latest instant.
    pub fn save(&self, clock: Option<Timestamp>) -> Vec<u8> {
        let statements = self.rules.values().map(|rule| SavedStatement {
            name: &rule.name,
            text: rule.select.span.text(),
            context: rule.select.context_text(),
            tick: rule.tick.map(Timestamp::as_nanosecond),
            state: rule.state.save(),
        });
        let saved = SavedStatements {
            clock: clock.map(Timestamp::as_nanosecond),
            contexts: self
                .contexts
                .by_name
                .values()
                .map(|(name, context)| (&**name, context.span.text()))
                .collect(),
            statements: statements.collect(),
        };
        let tails = Vec::from_iter(self.rules.values().map(|rule| rule.state.save_tail()));
        let tails = postcard::to_stdvec(&tails).expect("plain data can be written to memory");
        STATEMENTS.seal(&saved, &tails)
    }

    /// Compiles the saved statements anew, and gives them the state that they had.
    ///
    /// A statement that no longer compiles is left out, and its mistakes are given beside the others.
    pub fn restore(bytes: &[u8]) -> Result<(Self, Diagnostics), Diagnostics> {
        let (saved, tail) = STATEMENTS.open::<SavedStatements<'_>>(bytes)?;
        let tails: Vec<SavedTail> = match tail {
            [] => Vec::new(),
            bytes => postcard::from_bytes(bytes).map_err(|_| damaged())?,
        };
        let time = |nanos: Option<i128>| {
            nanos
                .map(Timestamp::from_nanosecond)
                .transpose()
                .map_err(|_| damaged())
        };

        let mut running = RunningStatements::default();
        let mut contexts = HashMap::default();
        running.latest = time(saved.clock)?;
        let mut mistakes = Diagnostics::default();
        for (name, text) in saved.contexts {
            match context(name, text, &mut contexts) {
                Ok(context) => running.add_context(name.into(), context),
                Err(more) => mistakes.extend(more),
            }
        }
        for (place, rule) in saved.statements.into_iter().enumerate() {
            let select = match select(&rule, &mut contexts) {
                Ok(select) => Arc::new(select),
                Err(more) => {
                    mistakes.extend(more);
                    continue;
                }
            };
            let mut state = StatementState::restore(&rule.state, &select).ok_or_else(damaged)?;
            match tails.get(place) {
                Some(tail) => state.restore_tail(tail).ok_or_else(damaged)?,
                None => state.note_rounded_keys(),
            }
            running.add(RunningStatement {
                name: rule.name.into(),
                select,
                columns: Box::default(),
                state,
                tick: time(rule.tick)?,
            });
        }
        Ok((running, mistakes))
    }
}

impl StatementState {
    fn save(&self) -> SavedStatementState {
        SavedStatementState {
            partitions: self
                .partitions
                .iter()
                .map(|(key, partition)| (save_key(key), partition.save()))
                .collect(),
            expiries: self
                .expiries
                .iter()
                .map(|(due, key)| (*due, save_key(key)))
                .collect(),
            held: self.held,
        }
    }

    fn restore(saved: &SavedStatementState, select: &CompiledSelect) -> Option<Self> {
        Some(StatementState {
            partitions: restore_map(&saved.partitions, |partition| {
                ContextPartition::restore(partition, select)
            })?,
            expiries: saved
                .expiries
                .iter()
                .map(|(due, key)| Some((*due, restore_key(key)?)))
                .collect::<Option<_>>()?,
            held: saved.held,
            ..StatementState::default()
        })
    }

    fn save_tail(&self) -> SavedTail {
        let values = |events: &[Value<'_>]| events.iter().map(SavedValue::new).collect();
        let batches = self.batches.iter().map(|(partition, batch)| {
            let saved = SavedBatch {
                end: batch.end,
                events: values(&batch.events),
                previous: values(&batch.previous),
            };
            (save_key(partition), saved)
        });
        let pauses = self
            .pauses
            .ends
            .iter()
            .map(|((partition, group), end)| (save_key(partition), save_key(group), *end));
        let rounded_keys = self
            .rounded_keys
            .owners
            .iter()
            .map(|((partition, rounded), owner)| SavedRoundedKey {
                partition: partition.as_ref().map(save_key),
                rounded: save_key(rounded),
                owner: owner.as_ref().map(save_key),
            });
        SavedTail {
            batches: batches.collect(),
            pauses: pauses.collect(),
            rounded_keys: rounded_keys.collect(),
        }
    }

    fn restore_tail(&mut self, saved: &SavedTail) -> Option<()> {
        let values = |events: &[SavedValue]| {
            events
                .iter()
                .map(|event| Some(event.value()?.into_owned()))
                .collect::<Option<_>>()
        };
        for (partition, batch) in &saved.batches {
            let batch = Batch {
                end: batch.end,
                events: values(&batch.events)?,
                previous: values(&batch.previous)?,
            };
            self.batches.insert(restore_key(partition)?, batch);
        }
        for (partition, group, end) in &saved.pauses {
            self.pauses
                .ends
                .insert((restore_key(partition)?, restore_key(group)?), *end);
        }
        for key in &saved.rounded_keys {
            let place = (
                restore_optional(&key.partition)?,
                restore_key(&key.rounded)?,
            );
            self.rounded_keys
                .owners
                .insert(place, restore_optional(&key.owner)?);
        }
        Some(())
    }

    /// Only the first release wrote no tail, and only it rounded keys.
    fn note_rounded_keys(&mut self) {
        for (key, partition) in &self.partitions {
            self.rounded_keys.add(None, key);
            for group in partition.groups.keys().chain(partition.waiting.keys()) {
                self.rounded_keys.add(Some(key), group);
            }
        }
    }
}

impl ContextPartition {
    fn save(&self) -> SavedContextPartition {
        SavedContextPartition {
            window: self
                .window
                .iter()
                .map(|group| group.as_ref().map(save_key))
                .collect(),
            groups: self
                .groups
                .iter()
                .map(|(key, group)| (save_key(key), group.save()))
                .collect(),
            distinct_values: self.distinct_values,
            seen: self.seen,
            waiting: self
                .waiting
                .iter()
                .map(|(key, (place, row))| (save_key(key), (*place, save_key(row))))
                .collect(),
        }
    }

    fn restore(saved: &SavedContextPartition, select: &CompiledSelect) -> Option<Self> {
        Some(ContextPartition {
            window: saved
                .window
                .iter()
                .map(restore_optional)
                .collect::<Option<_>>()?,
            groups: restore_map(&saved.groups, |group| {
                AggregateGroup::restore(group, select)
            })?,
            distinct_values: saved.distinct_values,
            seen: saved.seen,
            waiting: restore_map(&saved.waiting, |(place, row)| {
                Some((*place, restore_key(row)?))
            })?,
        })
    }
}

impl AggregateGroup {
    fn save(&self) -> SavedGroup {
        let totals = self.totals.iter().map(Total::save).collect();
        SavedGroup {
            events: self.events,
            sample: SavedValue::new(&self.sample),
            totals,
        }
    }

    fn restore(saved: &SavedGroup, select: &CompiledSelect) -> Option<Self> {
        let totals = saved.totals.iter().zip(&select.aggregates);
        Some(AggregateGroup {
            events: saved.events,
            sample: saved.sample.value()?.into_owned(),
            totals: totals
                .map(|(total, (aggregate, _))| Total::restore(total, aggregate.function))
                .collect::<Option<_>>()?,
        })
    }
}

impl Total {
    fn save(&self) -> SavedTotal {
        SavedTotal {
            inputs: self.inputs.iter().map(save_key).collect(),
            count: self.count,
            older: self
                .older
                .iter()
                .map(|result| result.as_ref().map(save_key))
                .collect(),
            newer: self.newer.as_ref().map(save_key),
            occurrences: self
                .occurrences
                .iter()
                .map(|(input, times)| (save_key(input), *times))
                .collect(),
        }
    }

    fn restore(saved: &SavedTotal, function: AggregateFunction) -> Option<Self> {
        let mut total = Total {
            inputs: saved
                .inputs
                .iter()
                .map(restore_key)
                .collect::<Option<_>>()?,
            count: saved.count,
            older: saved
                .older
                .iter()
                .map(restore_optional)
                .collect::<Option<_>>()?,
            newer: restore_optional(&saved.newer)?,
            occurrences: restore_map(&saved.occurrences, |times| Some(*times))?,
        };
        // A snapshot may hold results that were ordered by code point. A window still has the inputs to do better.
        if matches!(function, AggregateFunction::Min | AggregateFunction::Max)
            && !total.inputs.is_empty()
        {
            total.recombine(function, saved.older.len());
        }
        Some(total)
    }
}

fn save_key(key: &Key<'_>) -> SavedValue {
    SavedValue::new(key.value())
}

/// Gives none if the saved value is damaged, as the functions below do too.
fn restore_key(saved: &SavedValue) -> Option<Key<'static>> {
    saved.value().map(Key::owned)
}

fn restore_optional(saved: &Option<SavedValue>) -> Option<Option<Key<'static>>> {
    match saved {
        Some(value) => restore_key(value).map(Some),
        None => Some(None),
    }
}

fn restore_map<S, T>(
    saved: &[(SavedValue, S)],
    restore: impl Fn(&S) -> Option<T>,
) -> Option<HashMap<Key<'static>, T>> {
    saved
        .iter()
        .map(|(key, value)| Some((restore_key(key)?, restore(value)?)))
        .collect()
}

/// Compiles each text once.
fn context<'s>(
    name: &str,
    text: &'s str,
    known: &mut HashMap<&'s str, Arc<CompiledContext>>,
) -> Result<Arc<CompiledContext>, Diagnostics> {
    if !known.contains_key(text) {
        let span = whole(name, text);
        let statement = epl::parse(&span)?;
        let Body::Context(context) = &statement.body else {
            return Err(damaged());
        };
        known.insert(
            text,
            Arc::new(CompiledContext::compile(&span, &statement, context)?),
        );
    }
    Ok(known[text].clone())
}

fn select<'s>(
    rule: &SavedStatement<'s>,
    contexts: &mut HashMap<&'s str, Arc<CompiledContext>>,
) -> Result<CompiledSelect, Diagnostics> {
    let span = whole(rule.name, rule.text);
    let statement = epl::parse(&span)?;
    let Body::Select(select) = &statement.body else {
        return Err(damaged());
    };
    let context = rule
        .context
        .map(|text| context(rule.name, text, contexts))
        .transpose()?;
    CompiledSelect::compile(&span, &statement, select, context)
}

fn damaged() -> Diagnostics {
    Envelope::damaged().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::epl::Runtime;
    use crate::spec::queries::epl::Aggregate;

    #[test]
    fn a_stored_max_that_went_by_code_point_is_worked_out_again_from_its_window() {
        let saved = |text| SavedValue::new(&Value::from(text));
        let by_code_point = SavedTotal {
            inputs: vec![saved("10min"), saved("90s"), saved("2min")],
            count: 3,
            older: vec![Some(saved("90s")), Some(saved("90s"))],
            newer: Some(saved("2min")),
            occurrences: Vec::new(),
        };
        let max = Aggregate {
            function: AggregateFunction::Max,
            is_distinct: false,
        };
        let mut total = Total::restore(&by_code_point, max.function).unwrap();
        assert_eq!(total.result(max), Some("10min".into()));
        total.leave(max);
        assert_eq!(total.result(max), Some("2min".into()));
    }

    #[test]
    fn a_saved_statement_that_no_longer_compiles_is_left_out() {
        let mut runtime = Runtime::default();
        let rules = [
            ("old", "select id from iotEvent"),
            ("count", "select count(*) as n from iotEvent"),
        ];
        runtime.apply(runtime.prepare(rules).unwrap(), Timestamp::UNIX_EPOCH);
        let event = Value::from_json("{}");
        runtime.push(&event, Timestamp::UNIX_EPOCH);
        let bytes = runtime.save();
        let (mut saved, tail) = STATEMENTS.open::<SavedStatements<'_>>(&bytes).unwrap();
        saved.statements[0].text = "select gone(id) from iotEvent";
        let bytes = STATEMENTS.seal(&saved, tail);

        assert!(Runtime::restore(&bytes).is_err());
        let (mut runtime, mistakes) = Runtime::restore_sound(&bytes).unwrap();
        assert!(mistakes.to_string().contains("gone"));
        assert_eq!(Vec::from_iter(runtime.names()), ["count"]);
        let rows = runtime.push(&event, Timestamp::UNIX_EPOCH).rows;
        assert_eq!(rows[0].columns.to_string(), r#"{"n":2}"#);
    }
}
