//! Sends records and matches through the rules, and writes down what comes of them.

use std::sync::Arc;

use jiff::Timestamp;

use super::failed_send::{FailedSend, ShownMessage, drop_shown};
use super::outcome::{OutputCause, PartSink, placed};
use super::plan::Plan;
use super::unanswered::unanswered;
use super::{StreamErrorKind, StreamOptions, StreamOutcome};
use crate::engine::{Clock, Engine, Message, SendOptions, SendResult, Tracing, Watching};
use crate::events::epl::SelectedRow;
use crate::events::pattern::{Fields, PatternMatch, Watcher};
use crate::events::{EventProcessor, Host, RecordOrigin, row_message};
use crate::expr::{Gap, Node, Observer};
use crate::input::Scanned;
use crate::record::kept::with_result;
use crate::record::{DoubtObserver, is_worth_searching};
use crate::spec::queries::NamedPattern;
use crate::spec::queries::pattern::SequencePattern;
use crate::syntax::Diagnostic;
use crate::value::{Object, Value};

pub(super) struct StreamHost<'r> {
    plan: &'r Plan,
    pub outcome: &'r mut StreamOutcome,
    /// The record at hand, or else the last one.
    pub origin: RecordOrigin,
    /// Without a sink, the outcome is held however large it gets.
    pub sink: Option<PartSink<'r>>,
    /// What the patterns have seen of an earlier try of the next send.
    shown: Vec<ShownMessage>,
    /// Whether a rule fired on what was last sent.
    pub has_fired: bool,
    is_by_clock: bool,
    clock: Clock,
}

impl<'r> StreamHost<'r> {
    pub fn new(plan: &'r Plan, outcome: &'r mut StreamOutcome, origin: RecordOrigin) -> Self {
        StreamHost {
            plan,
            outcome,
            origin,
            sink: None,
            shown: Vec::new(),
            has_fired: false,
            is_by_clock: false,
            clock: Clock::Real,
        }
    }

    pub fn send_whole<'a>(
        &mut self,
        name: Option<&'a str>,
        record: Value<'a>,
        scanned: Option<Scanned<'a>>,
    ) -> Vec<Message<'static>>
    where
        'r: 'a,
    {
        let (Some(engine), Value::Object(fields)) = (&self.plan.engine, record) else {
            return Vec::new();
        };
        if let Some(name) = name.filter(|name| self.plan.match_names.contains(*name)) {
            let known = self.outcome.errors.len();
            let diagnostic = Diagnostic::unplaced(format!(
                "a record has the type `{name}`, and would pass for a match"
            ));
            self.failed(
                diagnostic
                    .help("give the `$pattern` or `$epl` a name that no record has as its type"),
            );
            if self.plan.options.keeps_failed_sends {
                self.keep_if_failed(&Message::record(None, fields), known, &mut Vec::new());
            }
            return Vec::new();
        }
        let message = match &self.plan.options.send {
            Some(name) => Message {
                is_data: true,
                ..Message::new(name.as_str(), fields)
            },
            None => Message::record(name.map(Into::into), fields),
        };
        self.send(engine, message, scanned, None)
    }

    /// `record` is where a scan has found the message's fields, and `found` is the identity of a match or row.
    fn send<'a>(
        &mut self,
        engine: &'a Engine,
        message: Message<'a>,
        record: Option<Scanned<'a>>,
        found: Option<u128>,
    ) -> Vec<Message<'static>>
    where
        'r: 'a,
    {
        if self.has_stopped() {
            return Vec::new();
        }
        let StreamOptions {
            traces, is_strict, ..
        } = self.plan.options;
        let options = SendOptions {
            clock: self.clock,
            tracing: if traces {
                Tracing::Folded
            } else {
                Tracing::Off
            },
            watching: if is_worth_searching(self.origin.position) {
                Watching::GapsAndSpellings
            } else {
                Watching::Gaps
            },
            is_strict,
            record,
            ..SendOptions::default()
        };
        let known = self.outcome.errors.len();
        let copy = self
            .plan
            .options
            .keeps_failed_sends
            .then(|| message.clone());
        let sent = self.plan.options.send.as_ref();
        let sent = sent.map(|name| (name, message.arguments.clone()));
        let mut result = engine.send_with(message, options);
        self.has_fired = result.has_fired;
        if let Some(gap) = result.first_doubt {
            self.stop(gap.diagnostic(None));
        }
        match sent {
            _ if self.has_stopped() => {}
            Some((name, fields)) => self.write_result(engine, name, fields, &result),
            None => {
                for (
                    place,
                    Message {
                        name, arguments, ..
                    },
                ) in result.outputs.drain(..).enumerate()
                {
                    self.outcome.write(
                        self.cause(found),
                        place,
                        Some(&name),
                        &Value::Object(arguments),
                    );
                }
            }
        }
        for error in &result.errors {
            self.failed(error.diagnostic().clone());
        }
        if let Some(message) = &copy {
            self.keep_if_failed(message, known, &mut result.observed);
        }
        for gap in &result.wrong_types {
            self.doubted(*gap);
        }
        result.lookups.report_to(self);
        if !result.logs.is_empty() || result.trace.is_some() {
            self.outcome.add_notes(result.logs, result.trace);
        }
        self.pass_on_if_full();
        result.observed
    }

    /// Drops the `followers` that an earlier try has shown, and gives the send to the errors after the `known` ones.
    fn keep_if_failed(
        &mut self,
        message: &Message<'_>,
        known: usize,
        followers: &mut Vec<Message<'static>>,
    ) {
        let mut shown = std::mem::take(&mut self.shown);
        if !shown.is_empty() {
            drop_shown(followers, &shown);
        }
        if self.outcome.errors.len() > known {
            shown.extend(followers.iter().map(ShownMessage::of));
            let send = Arc::new(FailedSend::new(message, self.clock.now(), shown));
            for error in &mut self.outcome.errors[known..] {
                error.send = Some(send.clone());
            }
        }
    }

    /// Sends again what has failed, at its own time. Gives the messages that follow and that no pattern has seen.
    #[cfg(feature = "serve")]
    pub fn resend(
        &mut self,
        failed: &FailedSend,
        record: &str,
        origin: &RecordOrigin,
    ) -> Vec<Message<'static>> {
        self.begin(Some(origin), failed.time());
        self.shown.clone_from(&failed.shown);
        let followers = match (&failed.message, &self.plan.engine) {
            (Some(saved), Some(engine)) if let Some(message) = saved.message() => {
                self.send(engine, message, None, None)
            }
            (Some(_), _) => {
                self.failed(Diagnostic::unplaced("the kept message is damaged"));
                Vec::new()
            }
            (None, _) => {
                let record = Value::from_json(record);
                let name = self.plan.events.type_of(&record);
                self.send_whole(name.as_deref(), record.clone(), None)
            }
        };
        self.shown.clear();
        followers
    }

    #[inline]
    fn pass_on_if_full(&mut self) {
        if self.outcome.is_full()
            && let Some(sink) = &mut self.sink
        {
            self.outcome.pass_on(*sink);
        }
    }

    /// Writes the one line of a record that was sent as the message `name`.
    fn write_result<'a>(
        &mut self,
        engine: &Engine,
        name: &str,
        fields: Object<'a>,
        result: &SendResult<'a>,
    ) where
        'r: 'a,
    {
        let fields = Value::Object(fields);
        let kept = if self.plan.kept.is_empty() {
            None
        } else {
            Some(self.plan.kept.of(&fields))
        };
        if let Some(error) = result.errors.first() {
            return self.write_error(error.diagnostic().clone(), kept);
        }
        let diagnostic = match (&result.doubt, &result.value) {
            (Some(doubt), _) => doubt.diagnostic().clone(),
            (None, Some(value)) => match kept.clone().map(|kept| with_result(kept, value)) {
                None => return self.outcome.write(self.cause(None), 0, None, value),
                Some(Ok(line)) => return self.outcome.write(self.cause(None), 0, None, &line),
                Some(Err(clash)) => clash,
            },
            (None, None) if result.has_fired => {
                Diagnostic::unplaced(format!("the rules for {name} set no payload"))
            }
            (None, None) => unanswered(engine.spec(), name, fields, self.clock.now()),
        };
        self.write_error(diagnostic.clone(), kept);
        self.failed(diagnostic);
    }

    fn write_error(&mut self, diagnostic: Diagnostic, kept: Option<Object<'_>>) {
        let message = self.placed(diagnostic).message;
        self.outcome
            .write_error(self.origin.position, &message, kept.unwrap_or_default());
    }

    /// Counts what the processor's statements have found amiss.
    #[inline]
    pub fn count_statement_doubts(&mut self, processor: &mut EventProcessor) {
        if let Some(doubts) = processor.statements.take_doubts()
            && let Some(doubt) = doubts.count(&mut self.watch())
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
    fn record_at_hand(&self) -> Option<&RecordOrigin> {
        if self.is_by_clock {
            None
        } else {
            Some(&self.origin)
        }
    }

    fn placed(&self, diagnostic: Diagnostic) -> Diagnostic {
        placed(
            diagnostic,
            self.record_at_hand()
                .map(|origin| (&origin.input, origin.line)),
        )
    }

    #[inline]
    fn watch(&mut self) -> DoubtObserver<'_> {
        let RecordOrigin {
            input,
            line,
            position,
            ..
        } = &self.origin;
        let searches = is_worth_searching(*position);
        DoubtObserver {
            doubts: &mut self.outcome.doubts,
            input,
            line: *line,
            serial: *position,
            searches,
        }
    }

    fn cause(&self, found: Option<u128>) -> OutputCause {
        OutputCause {
            position: self.record_at_hand().map(|origin| origin.position),
            found,
        }
    }

    fn report(&mut self, kind: StreamErrorKind, diagnostic: Diagnostic) {
        if !self.has_stopped() {
            let origin = if self.is_by_clock {
                None
            } else {
                Some(&self.origin)
            };
            self.outcome.report(kind, origin, diagnostic);
            self.pass_on_if_full();
        }
    }
}

impl Host for StreamHost<'_> {
    #[inline]
    fn begin(&mut self, origin: Option<&RecordOrigin>, now: Timestamp) {
        self.is_by_clock = origin.is_none();
        self.clock = match self
            .plan
            .engine
            .as_ref()
            .and_then(|engine| engine.fixed_time())
        {
            Some(fixed) if self.plan.time_column.is_none() => Clock::Event(fixed),
            _ => Clock::Event(now),
        };
        // A late record is ordered by when it comes, and not by its own time.
        self.outcome.order.clock = self.outcome.order.clock.max(now);
        let Some(origin) = origin else { return };
        self.outcome.order.closing = None;
        self.outcome.order.position = origin.position;
        self.origin.line = origin.line;
        self.origin.position = origin.position;
        if !Arc::ptr_eq(&self.origin.input, &origin.input) {
            self.origin.input = origin.input.clone();
        }
    }

    fn send_record(&mut self, fields: Fields<'_>) -> Vec<Message<'static>> {
        let kind = fields.get(self.plan.layout.type_column);
        let name = self.plan.events.type_in(kind.as_ref());
        self.send_whole(name.as_deref(), fields.whole(), None)
    }

    fn send_match(&mut self, named: &NamedPattern, found: &PatternMatch) -> Vec<Message<'static>> {
        let plan = self.plan;
        if self.has_stopped() {
            return Vec::new();
        }
        if self.is_by_clock {
            self.outcome.order.closing = plan
                .layout
                .patterns
                .element_offset(named)
                .map(|place| place as u32);
            self.outcome.order.position = found.first_event() as u64;
        }
        if let Err(diagnostic) = found.check_key(&named.pattern) {
            self.failed(diagnostic);
            return Vec::new();
        }
        if plan.options.counts_only {
            self.outcome.count += 1;
            return Vec::new();
        }
        let identity = if plan.options.gives_ids {
            Some(named.identity(found))
        } else {
            None
        };
        let now = self.clock.now();
        let sent = match &plan.engine {
            Some(engine) => named
                .message(found, now, self)
                .map(|message| self.send(engine, message, None, identity)),
            None => found.value(&named.pattern, now, self).map(|value| {
                if !self.has_stopped() {
                    self.outcome.write(self.cause(identity), 0, None, &value);
                    self.pass_on_if_full();
                }
                Vec::new()
            }),
        };
        sent.map_err(|diagnostic| self.failed(diagnostic))
            .unwrap_or_default()
    }

    fn send_row(&mut self, row: SelectedRow, identity: u128) -> Vec<Message<'static>> {
        let Some(engine) = &self.plan.engine else {
            return Vec::new();
        };
        let name = self.plan.layout.statements.message_of(&row.rule);
        self.send(engine, row_message(name, row.columns), None, Some(identity))
    }

    fn failed(&mut self, diagnostic: Diagnostic) {
        self.report(StreamErrorKind::Failed, diagnostic);
    }

    fn suspended(&mut self, report: Diagnostic) {
        self.report(StreamErrorKind::Suspended, report);
    }
}

impl Watcher for StreamHost<'_> {
    #[inline]
    fn is_strict(&self) -> bool {
        self.plan.options.is_strict
    }

    #[inline]
    fn watches_every_event(&self) -> bool {
        self.is_strict() || self.plan.key_owners.is_some()
    }

    #[inline]
    fn keyed(&mut self, pattern: &SequencePattern, key: &[u8]) {
        if let Some(key_owners) = &self.plan.key_owners
            && pattern.spans_events()
            && let Err(split) = key_owners.claim(pattern, key, &self.origin.input)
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

impl<'a> Observer<'a> for StreamHost<'_> {
    #[inline]
    fn found(&mut self, node: &'a Node) {
        self.watch().found(node);
    }

    #[inline]
    fn missed(&mut self, node: &'a Node, near: &mut dyn FnMut() -> Option<String>) {
        self.watch().missed(node, near);
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        self.watch().count(gap);
    }
}
