//! Takes an event, or the passing of time, through the running statements.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::evaluator::StatementEvaluator;
use super::running::{RunningStatement, RunningStatements};
use super::state::{Rows, StatementState};
use crate::events::pattern::{Fields, Watcher};
use crate::expr::{STACK_GROWTH, STACK_MARGIN};
use crate::limits::EPL_CAUSED;
use crate::spec::queries::epl::{CompiledSelect, EVENTS, SelectSource};
use crate::syntax::Diagnostic;
use crate::value::{Key, Object, Value};

/// What a statement selected.
#[derive(Clone, Debug, PartialEq)]
pub struct SelectedRow {
    /// The statement's name.
    pub rule: Arc<str>,
    /// An object.
    pub columns: Value<'static>,
    /// Whether the clock caused it, by a timer or by an event leaving its window.
    pub is_timed: bool,
}

/// All that came of an event or of a move of the clock.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// The rows come in the order of their causes, and for one cause in the order that the statements were added.
    pub rows: Vec<SelectedRow>,
    /// The limits that statements passed. The runtime goes on.
    pub errors: Vec<Diagnostic>,
}

/// One move of the clock.
pub(crate) struct ClockJump {
    pub to: Timestamp,
    ticks: usize,
    /// After so many firings, each timer fires only once more.
    most_ticks: usize,
}

/// The work of one instant.
struct Dispatch<'p, W> {
    watcher: &'p mut W,
    output: &'p mut Selection,
    now: Timestamp,
    is_timed: bool,
    /// The rows that other statements are still to see, each with its statement and its partition.
    inserted: VecDeque<(Arc<CompiledSelect>, Key<'static>, Key<'static>)>,
}

impl ClockJump {
    pub fn to(to: Timestamp) -> Self {
        ClockJump {
            to,
            ticks: 0,
            most_ticks: EPL_CAUSED,
        }
    }

    /// Each timer fires once for all that it has missed.
    pub fn after_stop(to: Timestamp) -> Self {
        ClockJump {
            most_ticks: 0,
            ..ClockJump::to(to)
        }
    }

    /// When a timer that fires at this instant is next due.
    fn next_tick(
        &mut self,
        evaluator: &mut StatementEvaluator<'_, impl Watcher>,
    ) -> Option<Timestamp> {
        self.ticks += 1;
        let select = evaluator.select;
        let next = select.tick_after(evaluator.now)?;
        if self.ticks <= self.most_ticks || next > self.to {
            return Some(next);
        }
        let (skipped, last_skipped) = match select.source {
            SelectSource::Timer(period) => {
                let count = self.to.duration_since(evaluator.now).as_nanos() / period.as_nanos();
                let length = SignedDuration::try_from_nanos_i128(period.as_nanos() * count)?;
                (count.to_string(), evaluator.now.checked_add(length).ok()?)
            }
            _ => (format!("all until {}", self.to), self.to),
        };
        if self.most_ticks > 0 {
            let excess = format!(
                "the clock jumped past the limit of {} firings of timers",
                self.most_ticks
            );
            evaluator.errors.push(Diagnostic::new(
                &select.span,
                format!("{excess}, so this one skips {skipped}"),
            ));
        }
        select.tick_after(last_skipped)
    }
}

impl RunningStatements {
    /// Takes an event, once all that was due by `now` is done. `fields` are its values at their `paths`.
    pub(crate) fn take(
        &mut self,
        event: &Value<'_>,
        fields: Option<Fields<'_>>,
        now: Timestamp,
        watcher: &mut impl Watcher,
        output: &mut Selection,
    ) {
        let now = *self
            .latest
            .insert(self.latest.map_or(now, |clock| clock.max(now)));
        let event = match (event, fields) {
            (Value::Object(_), Some(_)) => event,
            (Value::Object(object), None) => &Value::Object(object.indexed()),
            _ => return,
        };
        let mut dispatch = Dispatch {
            watcher,
            output,
            now,
            is_timed: false,
            inserted: VecDeque::new(),
        };
        crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || {
            self.show(EVENTS, event, fields, &Key::default(), &mut dispatch);
            self.show_inserted(&mut dispatch);
        });
    }

    /// Does all that is due at `now`, which is the next time that anything is.
    pub(crate) fn step(
        &mut self,
        now: Timestamp,
        jump: &mut ClockJump,
        watcher: &mut impl Watcher,
        output: &mut Selection,
    ) {
        self.latest = self.latest.max(Some(now));
        let due: Vec<_> = self
            .agenda
            .range(..=(now, usize::MAX))
            .map(|(_, number)| *number)
            .collect();
        let mut dispatch = Dispatch {
            watcher,
            output,
            now,
            is_timed: true,
            inserted: VecDeque::new(),
        };
        crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || {
            // What leaves a window at this instant is gone before anything enters it.
            for &number in &due {
                self.change(number, None, &mut dispatch, |state, _, evaluator| {
                    state.expire(evaluator)
                });
            }
            self.show_inserted(&mut dispatch);
            for &number in &due {
                self.change(number, None, &mut dispatch, |state, tick, evaluator| {
                    if *tick != Some(now) {
                        return Rows::new();
                    }
                    *tick = jump.next_tick(evaluator);
                    state.take(
                        evaluator,
                        &Value::Object(Object::default()),
                        &Key::default(),
                    )
                });
                self.show_inserted(&mut dispatch);
            }
        });
    }

    fn show<W: Watcher>(
        &mut self,
        topic: &str,
        event: &Value<'_>,
        fields: Option<Fields<'_>>,
        partition: &Key<'static>,
        dispatch: &mut Dispatch<'_, W>,
    ) {
        let Some(topic) = self.topics.get_mut(topic) else {
            return;
        };
        // The index may keep the event from the very statement that misspells one of its properties.
        topic.missing.look(event, &mut self.collector);
        let readers = if W::FOLLOWS_RUNS || self.collector.is_strict {
            topic.all()
        } else {
            let select = |number| Some(&*self.rules.get(&number)?.select);
            topic.refile(select, &self.paths);
            topic.of(event, fields)
        };
        let record = fields.map(|fields| (event, fields));
        for number in readers {
            self.change(number, record, dispatch, |state, _, evaluator| {
                state.take(evaluator, event, partition)
            });
        }
    }

    fn show_inserted(&mut self, dispatch: &mut Dispatch<'_, impl Watcher>) {
        let mut shown = 0;
        while let Some((select, partition, row)) = dispatch.inserted.pop_front() {
            shown += 1;
            if shown + dispatch.inserted.len() > EPL_CAUSED {
                let message =
                    format!("statements insert more than the limit of {EPL_CAUSED} rows at once");
                dispatch
                    .output
                    .errors
                    .push(Diagnostic::new(&select.span, message));
                return dispatch.inserted.clear();
            }
            for topic in &select.feeds {
                self.show(topic, row.value(), None, &partition, dispatch);
            }
        }
    }

    /// Changes a statement's state and its next tick, takes its rows, and keeps the agenda in step with it.
    fn change<W: Watcher>(
        &mut self,
        number: usize,
        record: Option<(&Value<'_>, Fields<'_>)>,
        dispatch: &mut Dispatch<'_, W>,
        change: impl FnOnce(
            &mut StatementState,
            &mut Option<Timestamp>,
            &mut StatementEvaluator<'_, W>,
        ) -> Rows,
    ) {
        let Some(rule) = self.rules.get_mut(&number) else {
            return;
        };
        let before = rule.due();
        let RunningStatement {
            select,
            columns,
            state,
            tick,
            ..
        } = rule;
        let columns = Some(&columns[..]);
        let mut evaluator = StatementEvaluator {
            select,
            record: record.map(|(event, fields)| (event, Fields { columns, ..fields })),
            now: dispatch.now,
            watcher: dispatch.watcher,
            errors: &mut dispatch.output.errors,
            collector: &mut self.collector,
        };
        for (partition, row) in change(state, tick, &mut evaluator) {
            if !select.feeds.is_empty() {
                dispatch
                    .inserted
                    .push_back((select.clone(), partition, row.clone()));
            }
            dispatch.output.rows.push(SelectedRow {
                rule: rule.name.clone(),
                columns: row.into_value(),
                is_timed: dispatch.is_timed,
            });
        }
        if rule.due() != before {
            if let Some(due) = before {
                self.agenda.remove(&(due, number));
            }
            self.agenda.extend(rule.due().map(|due| (due, number)));
        }
    }
}
