//! Takes an event, or the passing of time, through the running statements.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::running::{Rule, RunningStatements};
use super::state::Rows;
use super::turn::Turn;
use crate::events::pattern::Watcher;
use crate::expr::{STACK_GROWTH, STACK_MARGIN};
use crate::limits::EPL_CAUSED;
use crate::spec::queries::epl::{EVENTS, Select, Source};
use crate::syntax::Diagnostic;
use crate::value::{Key, Object, Value};

/// What a statement selected.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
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
pub struct Output {
    /// The rows come in the order of their causes, and for one cause in the order that the statements were added.
    pub rows: Vec<Row>,
    /// The limits that statements passed. The runtime goes on.
    pub faults: Vec<Diagnostic>,
}

/// One move of the clock.
pub(crate) struct Jump {
    pub to: Timestamp,
    ticks: usize,
    /// After so many firings, each timer fires only once more.
    most_ticks: usize,
}

/// The work of one instant.
struct Pass<'p, W> {
    watcher: &'p mut W,
    output: &'p mut Output,
    now: Timestamp,
    is_timed: bool,
    /// The rows that other statements are still to see, each with its statement and its partition.
    inserted: VecDeque<(Arc<Select>, Key<'static>, Key<'static>)>,
}

impl Jump {
    pub fn to(to: Timestamp) -> Self {
        Jump { to, ticks: 0, most_ticks: EPL_CAUSED }
    }

    /// Each timer fires once for all that it has missed.
    pub fn after_stop(to: Timestamp) -> Self {
        Jump { most_ticks: 0, ..Jump::to(to) }
    }

    /// When a timer that fires at this instant is next due.
    fn next_tick(&mut self, period: SignedDuration, turn: &mut Turn<'_, impl Watcher>) -> Option<Timestamp> {
        self.ticks += 1;
        let missed = self.to.duration_since(turn.now).as_nanos() / period.as_nanos();
        let skipped = if self.ticks > self.most_ticks { missed } else { 0 };
        if skipped > 0 && self.most_ticks > 0 {
            let excess = format!("the clock jumped past the limit of {} firings of timers", self.most_ticks);
            turn.faults.push(Diagnostic::new(&turn.select.span, format!("{excess}, so this one skips {skipped}")));
        }
        turn.now.checked_add(SignedDuration::try_from_nanos_i128(period.as_nanos() * (skipped + 1))?).ok()
    }
}

impl RunningStatements {
    /// Takes an event, once all that was due by `now` is done.
    pub(crate) fn take(&mut self, event: &Value<'_>, now: Timestamp, watcher: &mut impl Watcher, output: &mut Output) {
        let now = *self.latest.insert(self.latest.map_or(now, |clock| clock.max(now)));
        let Value::Object(event) = event else { return };
        let mut pass = Pass { watcher, output, now, is_timed: false, inserted: VecDeque::new() };
        stacker::maybe_grow(STACK_MARGIN, STACK_GROWTH, || {
            self.show(EVENTS, &Value::Object(event.indexed()), &Key::default(), &mut pass);
            self.show_inserted(&mut pass);
        });
    }

    /// Does all that is due at `now`, which is the next time that anything is.
    pub(crate) fn step(&mut self, now: Timestamp, jump: &mut Jump, watcher: &mut impl Watcher, output: &mut Output) {
        self.latest = self.latest.max(Some(now));
        let due: Vec<_> = self.agenda.range(..=(now, usize::MAX)).map(|(_, number)| *number).collect();
        let mut pass = Pass { watcher, output, now, is_timed: true, inserted: VecDeque::new() };
        stacker::maybe_grow(STACK_MARGIN, STACK_GROWTH, || {
            // What leaves a window at this instant is gone before anything enters it.
            for &number in &due {
                self.change(number, &mut pass, |rule, turn| rule.state.expire(turn));
            }
            self.show_inserted(&mut pass);
            for &number in &due {
                self.change(number, &mut pass, |rule, turn| match turn.select.source {
                    Source::Timer(period) if rule.tick == Some(now) => {
                        rule.tick = jump.next_tick(period, turn);
                        rule.state.take(turn, &Value::Object(Object::default()), &Key::default())
                    }
                    _ => Rows::new(),
                });
                self.show_inserted(&mut pass);
            }
        });
    }

    fn show<W: Watcher>(&mut self, topic: &str, event: &Value<'_>, partition: &Key<'static>, pass: &mut Pass<'_, W>) {
        self.audiences.look_at(topic, event, &mut self.collector);
        let readers = if W::FOLLOWS_RUNS || self.collector.is_strict {
            self.audiences.all(topic)
        } else {
            self.audiences.of(topic, event, |number| Some(&*self.rules.get(&number)?.select))
        };
        for number in readers {
            self.change(number, pass, |rule, turn| rule.state.take(turn, event, partition));
        }
    }

    fn show_inserted(&mut self, pass: &mut Pass<'_, impl Watcher>) {
        let mut shown = 0;
        while let Some((select, partition, row)) = pass.inserted.pop_front() {
            shown += 1;
            if shown + pass.inserted.len() > EPL_CAUSED {
                let message = format!("statements insert more than the limit of {EPL_CAUSED} rows at once");
                pass.output.faults.push(Diagnostic::new(&select.span, message));
                return pass.inserted.clear();
            }
            for topic in &select.feeds {
                self.show(topic, row.value(), &partition, pass);
            }
        }
    }

    /// Changes a statement, takes its rows, and keeps the agenda in step with it.
    fn change<W: Watcher>(
        &mut self,
        number: usize,
        pass: &mut Pass<'_, W>,
        change: impl FnOnce(&mut Rule, &mut Turn<'_, W>) -> Rows,
    ) {
        let Some(rule) = self.rules.get_mut(&number) else { return };
        let select = rule.select.clone();
        let before = rule.due();
        let mut turn = Turn {
            select: &select,
            now: pass.now,
            watcher: pass.watcher,
            faults: &mut pass.output.faults,
            collector: &mut self.collector,
        };
        for (partition, row) in change(rule, &mut turn) {
            if !select.feeds.is_empty() {
                pass.inserted.push_back((select.clone(), partition, row.clone()));
            }
            pass.output.rows.push(Row { rule: rule.name.clone(), columns: row.into_value(), is_timed: pass.is_timed });
        }
        if rule.due() != before {
            if let Some(due) = before {
                self.agenda.remove(&(due, number));
            }
            self.agenda.extend(rule.due().map(|due| (due, number)));
        }
    }
}
