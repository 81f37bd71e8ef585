//! A running set of named statements, and how they come and go.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::doubts::{DoubtCollector, StatementDoubts};
use super::state::StatementState;
use super::topics::Topics;
use crate::events::layout::{Layout, Paths};
use crate::spec::queries::epl::{Change, CompiledContext, CompiledSelect, Contexts, whole};
use crate::syntax::Diagnostics;
use indexmap::IndexMap;

/// Named statements with their windows and timers. The same calls always give the same rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct RunningStatements {
    /// The statements, each under a number that is never used again, in the order that they were added.
    pub(super) rules: BTreeMap<usize, RunningStatement>,
    added: usize,
    named: HashMap<Arc<str>, Named>,
    pub(super) contexts: Contexts,
    pub(super) topics: Topics,
    /// The paths of the fields that come with a record. There are none where only the record comes.
    pub(super) paths: Paths,
    pub(super) agenda: BTreeSet<(Timestamp, usize)>,
    /// The last instant at which they did anything. Only the processor moves time.
    pub latest: Option<Timestamp>,
    pub(super) collector: DoubtCollector,
}

#[derive(Clone, Debug)]
enum Named {
    CompiledContext(Arc<CompiledContext>),
    CompiledSelect(usize),
}

#[derive(Clone, Debug)]
pub(super) struct RunningStatement {
    pub name: Arc<str>,
    pub select: Arc<CompiledSelect>,
    /// The place among `paths` of each of its slots.
    pub columns: Box<[usize]>,
    pub state: StatementState,
    /// When its timer next fires.
    pub tick: Option<Timestamp>,
}

impl RunningStatement {
    fn new(name: Arc<str>, select: Arc<CompiledSelect>, now: Option<Timestamp>) -> Self {
        RunningStatement {
            name,
            tick: now.and_then(|now| select.tick_after(now)),
            select,
            columns: Box::default(),
            state: StatementState::default(),
        }
    }

    pub fn due(&self) -> Option<Timestamp> {
        self.tick.into_iter().chain(self.state.due()).min()
    }
}

impl RunningStatements {
    /// Compiles statements against those that are running. One whose text has not changed is left out.
    pub fn prepare<'r>(
        &self,
        rules: impl IntoIterator<Item = (&'r str, &'r str)>,
    ) -> Result<Change, Diagnostics> {
        let placed = rules
            .into_iter()
            .map(|(name, text)| (name.into(), whole(name, text)));
        let mut placed: IndexMap<Arc<str>, _> = placed.collect();
        placed.retain(|name, span| self.text(name) != Some(span.text()));
        let (change, diagnostics) = Change::compile(placed, &self.contexts, self.selects());
        diagnostics.into_result().map(|()| change)
    }

    /// Whether no statement selects anything.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Adds the statements that [`prepare`](Self::prepare) has just compiled, each in place of any of its name. One
    /// whose text is the same keeps its state. New timers count from `now`.
    pub fn apply(&mut self, change: Change, now: Timestamp) {
        for (name, context) in change.contexts {
            self.add_context(name, context);
        }
        for (name, select) in change.selects {
            if let Some(Named::CompiledSelect(number)) = self.named.get(&name)
                && let Some(running) = self
                    .rules
                    .get_mut(number)
                    .filter(|running| running.select.is_same(&select))
            {
                running.select = select;
                continue;
            }
            self.add(RunningStatement::new(name, select, Some(now)));
        }
    }

    pub(super) fn add_context(&mut self, name: Arc<str>, context: Arc<CompiledContext>) {
        self.remove(&name);
        self.named
            .insert(name.clone(), Named::CompiledContext(context.clone()));
        self.contexts
            .by_name
            .insert(context.name.clone(), (name, context));
    }

    pub(super) fn add(&mut self, mut rule: RunningStatement) {
        let paths = rule.select.slot_paths();
        rule.columns = paths
            .map_while(|own| self.paths.get_index_of(own))
            .collect();
        self.remove(&rule.name);
        self.added += 1;
        self.named
            .insert(rule.name.clone(), Named::CompiledSelect(self.added));
        if let Some(context) = &rule.select.context {
            *self.contexts.users.entry(context.name.clone()).or_default() += 1;
        }
        self.topics.add(self.added, &rule.select);
        self.agenda.extend(rule.due().map(|due| (due, self.added)));
        self.rules.insert(self.added, rule);
    }

    /// Removes a statement, and says whether it was there. Those in a context that is removed go on in it.
    pub fn remove(&mut self, name: &str) -> bool {
        match self.named.remove(name) {
            None => return false,
            Some(Named::CompiledContext(context))
                if self
                    .contexts
                    .by_name
                    .get(&context.name)
                    .is_some_and(|(by, _)| **by == *name) =>
            {
                self.contexts.by_name.remove(&context.name);
            }
            Some(Named::CompiledSelect(number)) if let Some(rule) = self.rules.remove(&number) => {
                self.topics.remove(number, &rule.select);
                if let Some(due) = rule.due() {
                    self.agenda.remove(&(due, number));
                }
                if let Some(context) = &rule.select.context
                    && let Some((name, users @ 2..)) =
                        self.contexts.users.remove_entry(&context.name)
                {
                    self.contexts.users.insert(name, users - 1);
                }
            }
            Some(_) => {}
        }
        true
    }

    /// Takes out what the statements have found amiss since the last call.
    #[inline]
    pub fn take_doubts(&mut self) -> Option<Box<StatementDoubts>> {
        self.collector.doubts.take()
    }

    /// A strict runtime tries every statement on every event, and puts its first doubt among those that it collects.
    pub fn set_strict(&mut self, is_strict: bool) {
        self.collector.is_strict = is_strict;
    }

    /// The text of the statement of this name.
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.named.get(name)? {
            Named::CompiledContext(context) => Some(context.span.text()),
            Named::CompiledSelect(number) => Some(self.rules.get(number)?.select.span.text()),
        }
    }

    /// The names of the statements, in any order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.named.keys().map(|name| &**name)
    }

    /// The events, groups and distinct values that the statements hold.
    pub fn held(&self) -> usize {
        self.rules.values().map(|rule| rule.state.held()).sum()
    }

    pub(super) fn selects(
        &self,
    ) -> impl Iterator<Item = (&Arc<str>, &Arc<CompiledSelect>)> + Clone {
        self.rules.values().map(|rule| (&rule.name, &rule.select))
    }

    /// When the clock next has something to do.
    #[inline]
    pub fn next_due(&self) -> Option<Timestamp> {
        self.agenda.first().map(|(due, _)| *due)
    }

    /// When the last of the events in windows of time will have left.
    pub fn last_expiry(&self) -> Option<Timestamp> {
        self.rules
            .values()
            .filter_map(|rule| rule.state.last_expiry())
            .max()
    }

    /// Has just a layout's statements, in their order, of which those that are the same keep their state. Gives the names
    /// of the others that had any. With no clock, new timers wait for [`start`](Self::start).
    pub fn replace_all(&mut self, layout: &Layout, clock: Option<Timestamp>) -> Vec<Arc<str>> {
        let old = std::mem::take(self);
        if layout.has_statement_paths {
            self.paths.clone_from(&layout.paths);
        }
        self.latest = clock.or(old.latest);
        let mut old: HashMap<_, _> = old
            .rules
            .into_values()
            .map(|rule| (rule.name.clone(), rule))
            .collect();
        for (name, select) in layout.statements.compiled.selects.iter().cloned() {
            let is_same = old
                .get(&name)
                .is_some_and(|rule| rule.select.is_same(&select));
            if is_same && let Some(rule) = old.remove(&name) {
                self.add(RunningStatement { select, ..rule });
            } else {
                self.add(RunningStatement::new(name, select, self.latest));
            }
        }
        old.into_values()
            .filter(|rule| rule.state.held() > 0)
            .map(|rule| rule.name)
            .collect()
    }

    /// Starts the timers, unless they have started and `now` is not in their past.
    pub fn start(&mut self, now: Timestamp) {
        if self.latest.is_none_or(|clock| now < clock) {
            self.restart(now);
        }
    }

    /// Has the timers count from `now`.
    pub fn restart(&mut self, now: Timestamp) {
        self.latest = Some(now);
        for rule in self.rules.values_mut() {
            rule.tick = rule.select.tick_after(now);
        }
        self.agenda = self
            .rules
            .iter()
            .filter_map(|(number, rule)| Some((rule.due()?, *number)))
            .collect();
    }
}
