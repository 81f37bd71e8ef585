//! Evaluates the expressions of one statement, at one instant.

use jiff::Timestamp;

use super::aggregate::Total;
use super::doubts::{DoubtCollector, NotingObserver};
use crate::events::pattern::{Fields, Obstacle, Watcher};
use crate::expr::{Env, Node, Recorder, SlotKind, TestResult};
use crate::spec::queries::epl::{Aggregate, CompiledSelect};
use crate::syntax::Diagnostic;
use crate::value::{Key, Object, Value};

pub(super) struct StatementEvaluator<'t, W> {
    pub select: &'t CompiledSelect,
    pub now: Timestamp,
    pub watcher: &'t mut W,
    /// The limits that were passed. What passed one counts as null.
    pub errors: &'t mut Vec<Diagnostic>,
    pub collector: &'t mut DoubtCollector,
    /// The record at hand, if its values at the statement's slots are known.
    pub record: Option<(&'t Value<'t>, Fields<'t>)>,
}

/// An event, and the aggregates of its group.
#[derive(Clone, Copy)]
struct StatementScope<'a> {
    select: &'a CompiledSelect,
    event: &'a Value<'a>,
    /// The event's value at each slot.
    fields: Option<Fields<'a>>,
    totals: &'a [Total],
    now: Timestamp,
}

impl<'a> Env<'a> for StatementScope<'a> {
    fn load(&mut self, position: usize) -> Option<Value<'a>> {
        let slot = &self.select.program.slots[position];
        let value = match (slot.kind(), slot.keys()) {
            (SlotKind::Supplied(number), keys) => self
                .totals
                .get(number)?
                .result(self.select.aggregates[number].0)?
                .at(keys),
            (_, [_, ..]) if let Some(fields) = &self.fields => fields.get(position),
            (_, [first, keys @ ..]) => self.event.get(first)?.at(keys),
            (_, []) => Some(self.event.clone()),
        };
        value.filter(|value| !value.is_null())
    }

    fn now(&mut self) -> Timestamp {
        self.now
    }
}

impl<'t, W: Watcher> StatementEvaluator<'t, W> {
    /// `event` may also be one that was kept, or that stands for a group.
    #[inline]
    fn scope<'a>(&self, event: &'a Value<'a>, totals: &'a [Total]) -> StatementScope<'a>
    where
        't: 'a,
    {
        let record = self
            .record
            .filter(|(own, _)| std::ptr::addr_eq(*own, event));
        StatementScope {
            select: self.select,
            event,
            fields: record.map(|(_, fields)| fields),
            totals,
            now: self.now,
        }
    }

    /// Whether each is true, and not false or null.
    pub fn holds(&mut self, conditions: &[Node], event: &Value<'_>, totals: &[Total]) -> bool {
        let mut scope = self.scope(event, totals);
        let failed = conditions.iter().find(|condition| {
            let answer = self.select.program.answer(
                condition,
                &mut scope,
                &mut NotingObserver(self.collector, self.watcher),
            );
            let answer = answer.map_err(|error| self.errors.push(error.diagnostic(None)));
            if let Ok(TestResult {
                doubt: Some(gap), ..
            }) = answer
            {
                self.collector.note_null(gap);
            }
            !answer.is_ok_and(|answer| answer.holds && answer.doubt.is_none())
        });
        if let Some(failed) = failed
            && W::FOLLOWS_RUNS
        {
            let mut recorder = Recorder::default();
            let _ = self
                .select
                .program
                .answer(failed, &mut scope, &mut recorder);
            self.watcher.declined(
                &self.select.span,
                Obstacle::Refused(event.sampled(), recorder.explanation().map(Box::new)),
            );
        }
        failed.is_none()
    }

    pub fn value<'a>(
        &mut self,
        node: &'a Node,
        event: &'a Value<'a>,
        totals: &'a [Total],
    ) -> Value<'a>
    where
        't: 'a,
    {
        let mut scope = self.scope(event, totals);
        let evaluated = self.select.program.evaluate(
            node,
            &mut scope,
            &mut NotingObserver(self.collector, self.watcher),
        );
        let evaluated = evaluated
            .map_err(|error| self.errors.push(error.diagnostic(None)))
            .ok();
        let value = evaluated.and_then(|evaluated| {
            evaluated
                .outcome
                .map_err(|gap| self.collector.note_null(gap))
                .ok()
        });
        value.unwrap_or_default()
    }

    /// What an event gives an aggregate.
    pub fn input<'a>(
        &mut self,
        aggregate: Aggregate,
        argument: &'a Node,
        event: &'a Value<'a>,
    ) -> Value<'a>
    where
        't: 'a,
    {
        let value = self.value(argument, event, &[]);
        if aggregate.leaves_out(&value) {
            self.collector.note_left_out(&argument.span, value.kind());
        }
        value
    }

    /// What tells an event's partition or group from the others.
    pub fn key(&mut self, parts: &[Node], event: &Value<'_>) -> Key<'static> {
        Key::owned(match parts {
            [] => Value::Null,
            [only] => self.value(only, event, &[]),
            _ => Value::List(
                parts
                    .iter()
                    .map(|part| Key::typed(self.value(part, event, &[])).into_value())
                    .collect(),
            ),
        })
    }

    /// The columns, if `having` holds.
    pub fn row(&mut self, event: &Value<'_>, totals: &[Total]) -> Option<Key<'static>> {
        let select = self.select;
        if !self.holds(&select.having, event, totals) {
            return None;
        }
        let mut row = Object::default();
        for (name, node) in &select.columns {
            match (name, self.value(node, event, totals)) {
                (Some(name), value) => row.extend([(name.as_str(), value)]),
                (None, Value::Object(fields)) => row.extend(fields.iter()),
                (None, _) => {}
            }
        }
        Some(Key::owned(Value::Object(row)))
    }
}
