//! Sends records and matches through the rules, and writes down what comes of them.

use std::sync::Arc;

use jiff::Timestamp;

use super::outcome::{Cause, placed};
use super::plan::Plan;
use super::strict::first_doubt;
use super::{Outcome, ProblemKind, StreamOptions};
use crate::engine::{Clock, Engine, Flow, Hits, Lookups, Message, Replay, Secrets, Trace};
use crate::events::epl::Row;
use crate::events::pattern::{Fields, Match, Watcher};
use crate::events::{Host, Origin, Timeline, row_message};
use crate::expr::{Gap, Node, Observer};
use crate::record::{Scanned, Watch, is_worth_searching};
use crate::spec::queries::Sequence;
use crate::spec::queries::pattern::Pattern;
use crate::syntax::Diagnostic;
use crate::value::Value;

pub(super) struct Runner<'r> {
    plan: &'r Plan,
    pub outcome: &'r mut Outcome,
    /// The record at hand, or else the last one.
    pub origin: Origin,
    is_by_clock: bool,
    clock: Clock,
}

impl<'r> Runner<'r> {
    pub fn new(plan: &'r Plan, outcome: &'r mut Outcome, origin: Origin) -> Self {
        Runner { plan, outcome, origin, is_by_clock: false, clock: Clock::Real }
    }

    pub fn send_whole<'a>(
        &mut self,
        name: Option<&'a str>,
        record: Value<'a>,
        scanned: Option<Scanned<'a>>,
    ) -> Vec<Message<'static>> {
        let (Some(engine), Value::Object(fields)) = (&self.plan.engine, record) else { return Vec::new() };
        if let Some(name) = name.filter(|name| self.plan.match_names.contains(*name)) {
            let mistake = Diagnostic::unplaced(format!("a record has the type `{name}`, and would pass for a match"));
            self.failed(mistake.help("give the `$pattern` or `$epl` a name that no record has as its type"));
            return Vec::new();
        }
        let message = match &self.plan.options.send {
            Some(name) => Message { is_data: true, ..Message::new(name.as_str(), fields) },
            None => Message::record(name.map(Into::into), fields),
        };
        let mut flow = Flow::new(engine, self.clock);
        flow.scope.record = scanned;
        self.run(&mut flow, message, None)
    }

    fn send<'a>(&mut self, engine: &'a Engine, message: Message<'a>, found: Option<u128>) -> Vec<Message<'static>> {
        self.run(&mut Flow::new(engine, self.clock), message, found)
    }

    fn run<'a>(&mut self, flow: &mut Flow<'a>, message: Message<'a>, found: Option<u128>) -> Vec<Message<'static>> {
        if self.has_stopped() {
            return Vec::new();
        }
        let StreamOptions { traces, is_strict, .. } = self.plan.options;
        flow.journal.is_traced = traces || is_strict;
        flow.journal.probe.doubts = Some(Vec::new());
        flow.journal.probe.lookups = Some(Lookups::new(is_worth_searching(self.origin.position)));
        if is_strict {
            // Counting hits makes the flow try the rules that the index would pass over.
            flow.journal.probe.hits = Some(Hits::default());
        }
        let start = if flow.journal.is_traced { Some(Replay::new(flow)) } else { None };
        let value = flow.send(message);
        if is_strict
            && flow.journal.probe.has_doubted
            && let Some(gap) = start.clone().and_then(|start| first_doubt(&flow.journal.entries, start))
        {
            self.stop(gap.diagnostic(None));
        }
        match &self.plan.options.send {
            _ if self.has_stopped() => {}
            Some(name) => self.write_result(name, value, flow),
            None => {
                for (place, Message { name, arguments, .. }) in flow.journal.outputs.drain(..).enumerate() {
                    self.outcome.write(self.cause(found), place, Some(&name), &Value::Object(arguments));
                }
            }
        }
        let journal = &mut flow.journal;
        for error in &journal.errors {
            self.failed(error.diagnostic().clone());
        }
        for gap in journal.probe.doubts.iter().flatten() {
            self.doubted(*gap);
        }
        if let Some(lookups) = journal.probe.lookups.take() {
            lookups.report_to(self);
        }
        self.outcome.logs.append(&mut journal.logs);
        if traces && let Some(start) = start {
            let mut trace = Trace::new(&journal.entries, start, true);
            trace.hide(&Secrets::among(&journal.entries));
            self.outcome.traces.push(trace);
        }
        std::mem::take(&mut journal.observed)
    }

    /// Writes the one line of a record that was sent as the message `name`.
    fn write_result(&mut self, name: &str, value: Option<Value<'_>>, flow: &Flow<'_>) {
        if let Some(error) = flow.journal.errors.first() {
            return self.write_error(error.diagnostic().clone());
        }
        let mistake = match (flow.doubt_of_result(), value) {
            (Some(doubt), _) => doubt.diagnostic().clone(),
            (None, Some(value)) => return self.outcome.write(self.cause(None), 0, None, &value),
            (None, None) if flow.journal.has_fired => {
                Diagnostic::unplaced(format!("the rules for {name} set no payload"))
            }
            (None, None) => Diagnostic::unplaced(format!("no rule answers {name}")),
        };
        self.write_error(mistake.clone());
        self.failed(mistake);
    }

    fn write_error(&mut self, mistake: Diagnostic) {
        self.outcome.write_error(self.origin.position, &self.placed(mistake).message);
    }

    /// Counts what the timeline's statements have found amiss.
    #[inline]
    pub fn count_findings(&mut self, timeline: &mut Timeline) {
        if let Some(findings) = timeline.statements.take_findings()
            && let Some(doubt) = findings.count(&mut self.watch())
        {
            self.stop(doubt);
        }
    }

    #[inline]
    pub fn has_stopped(&self) -> bool {
        self.outcome.stop.is_some()
    }

    #[cold]
    fn stop(&mut self, doubt: Diagnostic) {
        if !self.has_stopped() {
            self.outcome.stop = Some(self.placed(doubt));
        }
    }

    /// There is no record at hand while the clock closes windows.
    #[inline]
    fn record_at_hand(&self) -> Option<&Origin> {
        if self.is_by_clock { None } else { Some(&self.origin) }
    }

    fn placed(&self, mistake: Diagnostic) -> Diagnostic {
        placed(mistake, self.record_at_hand().map(|origin| (&origin.input, origin.line)))
    }

    #[inline]
    fn watch(&mut self) -> Watch<'_> {
        let Origin { input, line, position, .. } = &self.origin;
        let searches = is_worth_searching(*position);
        Watch { doubts: &mut self.outcome.doubts, input, line: *line, serial: *position, searches }
    }

    fn cause(&self, found: Option<u128>) -> Cause {
        Cause { position: self.record_at_hand().map(|origin| origin.position), found }
    }

    fn report(&mut self, kind: ProblemKind, diagnostic: Diagnostic) {
        if !self.has_stopped() {
            let origin = if self.is_by_clock { None } else { Some(&self.origin) };
            self.outcome.report(kind, origin, diagnostic);
        }
    }
}

impl Host for Runner<'_> {
    #[inline]
    fn begin(&mut self, origin: Option<&Origin>, now: Timestamp) {
        self.is_by_clock = origin.is_none();
        self.clock = Clock::Event(now);
        // A late record is ordered by when it comes, and not by its own time.
        self.outcome.turn.clock = self.outcome.turn.clock.max(now);
        let Some(origin) = origin else { return };
        self.outcome.turn.closing = None;
        self.outcome.turn.position = origin.position;
        self.origin.line = origin.line;
        self.origin.position = origin.position;
        if !Arc::ptr_eq(&self.origin.input, &origin.input) {
            self.origin.input = origin.input.clone();
        }
    }

    fn send_record(&mut self, fields: Fields<'_>) -> Vec<Message<'static>> {
        let kind = fields.get(self.plan.layout.type_column);
        self.send_whole(kind.as_ref().and_then(Value::as_str), fields.whole(), None)
    }

    fn send_match(&mut self, sequence: &Sequence, found: &Match) -> Vec<Message<'static>> {
        let plan = self.plan;
        if self.has_stopped() {
            return Vec::new();
        }
        if self.is_by_clock {
            self.outcome.turn.closing = plan.layout.sequences.element_offset(sequence).map(|place| place as u32);
            self.outcome.turn.position = found.first_event() as u64;
        }
        if let Err(mistake) = found.check_key(&sequence.pattern) {
            self.failed(mistake);
            return Vec::new();
        }
        if plan.options.counts_only {
            self.outcome.count += 1;
            return Vec::new();
        }
        let identity = Some(sequence.identity(found));
        let now = self.clock.now();
        let sent = match &plan.engine {
            Some(engine) => sequence.message(found, now, self).map(|message| self.send(engine, message, identity)),
            None => found.value(&sequence.pattern, now, self).map(|value| {
                if !self.has_stopped() {
                    self.outcome.write(self.cause(identity), 0, None, &value);
                }
                Vec::new()
            }),
        };
        sent.map_err(|mistake| self.failed(mistake)).unwrap_or_default()
    }

    fn send_row(&mut self, row: Row, identity: u128) -> Vec<Message<'static>> {
        let Some(engine) = &self.plan.engine else { return Vec::new() };
        let name = self.plan.layout.statements.message_of(&row.rule);
        self.send(engine, row_message(name, row.columns), Some(identity))
    }

    fn failed(&mut self, mistake: Diagnostic) {
        self.report(ProblemKind::Failed, mistake);
    }

    fn suspended(&mut self, report: Diagnostic) {
        self.report(ProblemKind::Suspended, report);
    }
}

impl Watcher for Runner<'_> {
    #[inline]
    fn keyed(&mut self, pattern: &Pattern, key: &[u8]) {
        if let Some(homes) = &self.plan.homes
            && pattern.spans_events()
            && let Err(split) = homes.claim(pattern, key, &self.origin.input)
        {
            self.outcome.split_key.get_or_insert(split);
        }
    }

    #[cold]
    fn used_doubtful_answer(&mut self, gap: Gap<'_>, favours_match: bool) {
        if self.plan.options.is_strict {
            self.stop(gap.diagnostic(None));
        } else if favours_match {
            self.watch().count_for_match(gap);
        }
    }
}

impl<'a> Observer<'a> for Runner<'_> {
    #[inline]
    fn found(&mut self, node: &'a Node) {
        self.watch().found(node);
    }

    #[inline]
    fn missed(&mut self, node: &'a Node, near: impl FnOnce() -> Option<String>) {
        self.watch().missed(node, near);
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        self.watch().count(gap);
    }
}
