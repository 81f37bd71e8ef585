//! A story's events in virtual time: `$send`, `$clock`, `$wait` and `$feed`, through the same processor as a stream's.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::nearest::Observations;
use super::suspicions::Suspicion;
use crate::engine::{Clock, Engine, Flow, Message, RuleError};
use crate::events::epl::SelectedRow;
use crate::events::pattern::{Fields, Obstacle, PatternMatch, Progress, Watcher};
use crate::events::{
    Bounds, EventProcessor, FatalError, Host, Layout, RecordOrigin, queries_of, require_object, row_message,
};
use crate::expr::{Gap, Node, Observer, near_path};
use crate::spec::queries::{EVENT, NamedPattern, Queries};
use crate::syntax::{Diagnostic, Directive, Span, Within, spell_path};
use crate::value::{Time, Value};

/// The events of a story that are searched for near spellings.
const MOST_LOOKED_AT: usize = 1000;

/// What a directive does to the engine.
pub(super) enum StoryAction<'a> {
    Send(Message<'a>),
    /// Sets the clock.
    At(Timestamp),
    /// Lets time pass.
    Until(Timestamp),
    Feed(Vec<Value<'a>>),
}

#[derive(Clone, Copy)]
pub(super) enum Timing {
    Clock,
    Wait,
    Feed,
}

impl Timing {
    /// `value` is what follows the directive.
    pub fn cue<'a>(self, value: Value<'a>, now: Timestamp) -> Result<StoryAction<'a>, RuleError> {
        let expected = |what: &str| RuleError::new(format!("expected {what}, found {}", value.brief()));
        match (self, &value) {
            (Timing::Clock, _) => value
                .as_time()
                .and_then(Time::timestamp)
                .map(StoryAction::At)
                .ok_or_else(|| expected("a time, such as \"2026-03-01T09:00:00Z\"")),
            (Timing::Wait, _) => {
                let end = value
                    .as_duration()
                    .filter(|length| !length.is_negative())
                    .and_then(|length| now.checked_add(length).ok());
                end.map(StoryAction::Until).ok_or_else(|| expected("a duration, such as 10min"))
            }
            (Timing::Feed, Value::List(records)) if !records.is_empty() => {
                Ok(StoryAction::Feed(records.iter().collect()))
            }
            (Timing::Feed, Value::Object(_)) => Ok(StoryAction::Feed(vec![value])),
            (Timing::Feed, _) => Err(expected("records")),
        }
    }
}

pub(super) struct StoryEvents {
    processor: EventProcessor,
    /// The `$val`s that the story has overridden, as the patterns now have them.
    overrides: Vec<(String, Value<'static>)>,
    records: u64,
    /// An `$expect` comes next, so no event may be left waiting for its lateness to pass.
    pub is_expected: bool,
    pub observations: Observations,
}

/// Where a story's events stood, for each row of `$cases` to start from.
pub(super) struct SavedEvents(Vec<u8>);

impl StoryEvents {
    pub fn new(engine: &Engine) -> Self {
        let queries = queries_of(engine);
        let mut bounds = Bounds::new(Some(engine));
        if queries.options.time_path().is_some() {
            bounds.lateness = queries.options.lateness.unwrap_or_default();
        }
        let processor = EventProcessor::new(Arc::new(Layout::new(&queries)), bounds);
        StoryEvents {
            processor,
            overrides: Vec::new(),
            records: 0,
            is_expected: false,
            observations: Observations::default(),
        }
    }

    pub fn bookmark(&self) -> SavedEvents {
        SavedEvents(self.processor.save())
    }

    pub fn go_back(&mut self, SavedEvents(saved): &SavedEvents) {
        self.processor.restore(saved).expect("a timeline reads what it has just saved");
        self.observations.forget_runs();
    }

    /// Errors go to the flow's journal.
    pub fn play<'a>(&mut self, action: StoryAction<'a>, flow: &mut Flow<'a>, span: &Span) {
        let action = match action {
            StoryAction::Send(message)
                if flow.engine.sequences.is_empty() && flow.engine.statements.is_empty() && &*message.name != EVENT =>
            {
                return drop(flow.send(message));
            }
            action => action,
        };
        let layout = self.follow_overrides(flow);
        let now = flow.scope.clock.now();
        let mut host = StoryHost { flow, layout: &layout, observations: &mut self.observations, latest: now };
        let processor = &mut self.processor;
        let records = &mut self.records;
        let mut feed = |record, number, host: &mut StoryHost<'_, 'a>, processor: &mut EventProcessor| {
            *records += 1;
            let origin = RecordOrigin {
                input: span.source().name().into(),
                line: span.line() as u64,
                position: *records,
                may_fire: true,
            };
            host.feed(record, number, &origin, processor)
        };
        if let StoryAction::Feed(all) = &action {
            let is_timed = |named: &&NamedPattern| matches!(named.pattern.within, Some((Within::Time(_), _)));
            if all.len() > 1
                && host.flow.engine.events.time.is_none()
                && let Some(named) = layout.patterns.iter().find(is_timed)
            {
                let diagnostic = Diagnostic::new(
                    span,
                    format!("{} has a window in time, and these events have none", named.title()),
                );
                return host.failed(diagnostic.help("name their time field in a spec: `$events (time = …)`"));
            }
            processor.rewind();
        }
        let result = match action {
            StoryAction::Send(message) if &*message.name == EVENT => {
                feed(Value::Object(message.arguments), None, &mut host, processor)
                    .and_then(|()| if self.is_expected { processor.flush(&mut host) } else { Ok(()) })
            }
            StoryAction::Send(message) => host.send(message, processor),
            StoryAction::At(time) => {
                processor.statements.restart(time);
                host.move_to(time, processor)
            }
            StoryAction::Until(time) => {
                processor.statements.start(now);
                host.move_to(time, processor)
            }
            StoryAction::Feed(all) => ((1..).zip(all))
                .try_for_each(|(number, record)| feed(record, Some(number), &mut host, processor))
                .and_then(|()| processor.flush(&mut host)),
        };
        result.unwrap_or_else(|fatal_error| host.failed(*fatal_error));
        host.set_clock(host.latest);
    }

    /// Compiles the patterns anew where the story has changed a constant.
    fn follow_overrides(&mut self, flow: &mut Flow<'_>) -> Arc<Layout> {
        let engine = flow.engine;
        let overridden =
            flow.scope.story.iter().filter(|(name, _)| engine.definitions.constants.contains_key(&***name));
        let overrides =
            overridden.map(|(name, own)| (name.to_string(), own.value.clone().unwrap_or_default().into_owned()));
        let overrides = overrides.sorted_by(|(a, _), (b, _)| a.cmp(b)).collect_vec();
        if overrides != self.overrides && !engine.sequences.is_empty() {
            let mut definitions = engine.definitions.clone();
            definitions.constants.extend(overrides.iter().cloned());
            let items = engine.documents.iter().flat_map(|spec| &spec.items);
            let patterns = items.filter(|item| matches!(item.directive, Directive::Sequence { .. }));
            let (recompiled, diagnostics) = Queries::compile(patterns, &definitions);
            match diagnostics.into_result() {
                Ok(()) => {
                    let queries = Queries { patterns: recompiled.patterns, ..queries_of(engine) };
                    self.processor.change_layout(Arc::new(Layout::new(&queries)));
                }
                Err(diagnostics) => flow.journal.errors.extend(diagnostics.into_iter().map(RuleError::from)),
            }
            self.overrides = overrides;
        }
        self.processor.layout.clone()
    }
}

/// Runs a processor's rules in the story's flow.
struct StoryHost<'s, 'a> {
    flow: &'s mut Flow<'a>,
    layout: &'s Layout,
    observations: &'s mut Observations,
    /// Where the story's clock is to stand afterwards.
    latest: Timestamp,
}

impl<'a> StoryHost<'_, 'a> {
    fn set_clock(&mut self, time: Timestamp) {
        if let Clock::Virtual { now, .. } = &mut self.flow.scope.clock {
            *now = time;
        }
    }

    fn send(&mut self, message: Message<'a>, processor: &mut EventProcessor) -> Result<(), FatalError> {
        let options = &self.flow.engine.events;
        let fields = Value::Object(message.arguments.clone());
        if let Some(own) = options.time_path().and_then(|path| fields.clone().at(path)) {
            let time = options.time_in(Some(&own)).map_err(|cause| Box::new(Diagnostic::unplaced(cause)))?;
            self.move_to(time, processor)?;
        }
        self.note_misspellings(Some(&message.name), &fields);
        processor.advance(self.latest, self)?;
        self.set_clock(self.latest);
        let event = message.to_owned();
        let followers = self.run(message);
        processor.show_sending(event, followers, self)?;
        // Its rules may have slept.
        processor.advance(self.latest, self)
    }

    /// Warns where an event lacks a path that a pattern reads, and has a near one that none does.
    /// It fails where the step that reads the path is of the event's type.
    fn note_misspellings(&mut self, kind: Option<&str>, event: &Value<'_>) {
        self.observations.events += 1;
        if self.observations.events > MOST_LOOKED_AT {
            return;
        }
        self.note_misspellings_in_statements(kind, event);
        for NamedPattern { pattern, .. } in &self.layout.patterns {
            for path in pattern.paths.iter().filter(|path| event.clone().at(path).is_none()) {
                let near = near_path(path, event)
                    .filter(|near| self.layout.paths.iter().all(|read| spell_path(read) != *near));
                let Some(near) = near else { continue };
                let message = format!("this reads `{}`, and an event came with `{near}` instead", spell_path(path));
                let misspelling = Diagnostic::new(&pattern.span, message);
                if pattern.fields_read().any(|(own, read, _)| read == path && (own == EVENT || Some(own) == kind)) {
                    self.observations.slips.push(misspelling.clone());
                }
                self.observations.warnings.push(misspelling.warning());
            }
        }
    }

    /// Fails where the event has a near spelling of a path that a statement reads, if that could take the event.
    fn note_misspellings_in_statements(&mut self, kind: Option<&str>, event: &Value<'_>) {
        let engine = self.flow.engine;
        let type_path = engine.events.type_path();
        for (_, select) in engine.statements.iter() {
            for (path, span) in select.fields_read() {
                if let Some(near) = near_path(path, event)
                    && select.fields_read().all(|(read, _)| spell_path(read) != near)
                    && select.may_take(&type_path, kind.unwrap_or(EVENT))
                {
                    let message = format!("a statement reads `{}`, which is absent", spell_path(path));
                    self.observations.slips.push(Diagnostic::new(span, message).suggest(Some(near)));
                }
            }
        }
    }

    fn move_to(&mut self, time: Timestamp, processor: &mut EventProcessor) -> Result<(), FatalError> {
        if time < self.latest && !processor.rewind() {
            let message = format!("the clock cannot go back from {} while patterns have open runs", self.latest);
            return Err(Box::new(
                Diagnostic::unplaced(message).help("`$wait` until their windows close, or start another story"),
            ));
        }
        self.latest = time;
        processor.advance(time, self)
    }

    /// A record of a `$feed` has a number. One that is sent alone may leave out its time.
    fn feed(
        &mut self,
        record: Value<'a>,
        number: Option<usize>,
        origin: &RecordOrigin,
        processor: &mut EventProcessor,
    ) -> Result<(), FatalError> {
        let options = &self.flow.engine.events;
        let place = number.map_or_else(String::new, |number| format!("record {number}: "));
        let field = options.time_path().and_then(|path| record.clone().at(path));
        let has_own_time = options.time_path().is_some() && (field.is_some() || number.is_some());
        let time = require_object(&record)
            .and_then(|()| if has_own_time { options.time_in(field.as_ref()) } else { Ok(self.latest) });
        let time = match time {
            Ok(time) => time,
            Err(cause) => {
                self.failed(Diagnostic::unplaced(format!("{place}{cause}")));
                return Ok(());
            }
        };
        let kind = record.clone().at(&self.flow.engine.events.type_path());
        self.note_misspellings(kind.as_ref().and_then(Value::as_str), &record);
        self.latest = if processor.clock.is_none() { time } else { time.max(self.latest) };
        if !processor.push_value(origin, &record, time, self)? {
            let late = Diagnostic::unplaced(format!("{place}{}", processor.lateness_of(time)));
            self.failed(late.help("it reached no pattern; put the events in order, or give `$events` a `lateness`"));
        }
        if has_own_time { Ok(()) } else { processor.advance(self.latest, self) }
    }

    fn run(&mut self, message: Message<'a>) -> Vec<Message<'static>> {
        self.flow.send(message);
        self.latest = self.latest.max(self.flow.scope.clock.now());
        std::mem::take(&mut self.flow.journal.observed)
    }

    /// As in a stream, it finds no payload or variables, and leaves none.
    fn run_afresh(&mut self, message: Message<'a>) -> Vec<Message<'static>> {
        let payload = self.flow.scope.payload.take();
        let variables = self.flow.scope.story.clone();
        for name in &self.flow.scope.clearable() {
            self.flow.scope.story.remove(name);
        }
        let followers = self.run(message);
        self.flow.scope.story = variables;
        self.flow.scope.payload = self.flow.scope.payload.take().or(payload);
        followers
    }
}

impl Host for StoryHost<'_, '_> {
    fn begin(&mut self, _origin: Option<&RecordOrigin>, now: Timestamp) {
        self.set_clock(now);
    }

    fn send_record(&mut self, fields: Fields<'_>) -> Vec<Message<'static>> {
        let Value::Object(record) = fields.whole().into_owned() else { return Vec::new() };
        let kind = fields.get(self.layout.type_column).and_then(|kind| Some(kind.as_str()?.to_owned().into()));
        self.run_afresh(Message::record(kind, record))
    }

    fn send_match(&mut self, named: &NamedPattern, found: &PatternMatch) -> Vec<Message<'static>> {
        self.observations.matched(named);
        let message = named.message(found, self.flow.scope.clock.now(), self);
        let declared = self.flow.engine.sequences.iter().find(|own| own.name.span == named.name.span);
        let owned = |message: Message<'_>| Message {
            sender: message.sender,
            span: declared.map(|own| &own.name.span),
            ..message.to_owned()
        };
        message
            .map(|message| self.run_afresh(owned(message)))
            .map_err(|diagnostic| self.failed(diagnostic))
            .unwrap_or_default()
    }

    fn send_row(&mut self, row: SelectedRow, _identity: u128) -> Vec<Message<'static>> {
        let name = self.layout.statements.message_of(&row.rule);
        let mut declared = self.flow.engine.statements.iter();
        let Some((name, select)) = declared.find(|(own, _)| own.span == name.span) else { return Vec::new() };
        self.observations.selected(name, &select.span);
        self.run_afresh(row_message(name, row.columns))
    }

    fn failed(&mut self, diagnostic: Diagnostic) {
        self.flow.journal.errors.push(diagnostic.into());
    }
}

impl<'n> Observer<'n> for StoryHost<'_, '_> {
    fn answered(&mut self, node: &'n Node, holds: bool) {
        self.observations.hit(&node.span, holds);
    }

    fn missed(&mut self, node: &'n Node, near: impl FnOnce() -> Option<String>) {
        if node.slot().is_none()
            && self.observations.events <= MOST_LOOKED_AT
            && let Some(near) = near()
        {
            let message = format!("a pattern tests `{}`, which is absent", node.span.brief());
            self.observations.slips.push(Diagnostic::new(&node.span, message).suggest(Some(near)));
        }
    }

    fn doubted(&mut self, gap: Gap<'n>) {
        let doubts = &mut self.observations.runs.doubts;
        if doubts.iter().all(|known| known.span != gap.node.span) {
            doubts.extend(Suspicion::new(gap, "a doubt stopped a pattern", false).map(Suspicion::within_event));
        }
    }
}

impl Watcher for StoryHost<'_, '_> {
    const FOLLOWS_RUNS: bool = true;

    fn advanced(&mut self, progress: Progress<'_>) {
        self.observations.nearest_of(progress);
    }

    fn hindered(&mut self, progress: Progress<'_>, obstacle: impl FnOnce() -> Obstacle) {
        if let Some(run) = self.observations.nearest_of(progress) {
            run.meet(obstacle());
        }
    }

    fn declined(&mut self, statement: &Span, obstacle: Obstacle) {
        self.observations.declined(statement, obstacle);
    }

    fn forbade(&mut self, negation: &Span) {
        self.observations.hit(negation, true);
    }
}

// BRIDGE: write StoryAction and StoryEvents
pub(super) use {StoryAction as Cue, StoryEvents as Events};
