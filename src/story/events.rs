//! A story's events in virtual time: `$send`, `$clock`, `$wait` and `$feed`.
//!
//! They go through the same event processor as a stream's. Only the `host` differs, which sends in the story's flow.

mod host;
mod misspellings;

use std::sync::Arc;

use jiff::Timestamp;

use self::host::StoryHost;
use super::nearest::Observations;
use crate::engine::{Engine, Flow, Message, RuleError};
use crate::events::{Bounds, EventProcessor, Host, Layout, RecordOrigin};
use crate::spec::queries::{EVENT, NamedPattern, Queries};
use crate::syntax::{Diagnostic, Directive, Span, Within};
use crate::value::{Time, Value};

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
        let expected =
            |what: &str| RuleError::new(format!("expected {what}, found {}", value.brief()));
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
                end.map(StoryAction::Until)
                    .ok_or_else(|| expected("a duration, such as 10min"))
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
    /// Something has reached the processor, which most stories never need.
    has_played: bool,
    /// An `$expect` comes next, so no event may be left waiting for its lateness to pass.
    pub is_expected: bool,
    pub observations: Observations,
}

/// Where a story's events stood, for each row of `$cases` to start from.
pub(super) struct SavedEvents(Vec<u8>);

impl StoryEvents {
    pub fn new(engine: &Engine) -> Self {
        let queries = engine.spec().queries();
        let mut bounds = Bounds::new(Some(engine));
        if queries.options.time_path().is_some() {
            bounds.lateness = queries.options.lateness.unwrap_or_default();
        }
        let processor = EventProcessor::new(Arc::new(Layout::new(queries)), bounds);
        StoryEvents {
            processor,
            overrides: Vec::new(),
            records: 0,
            has_played: false,
            is_expected: false,
            observations: Observations::default(),
        }
    }

    pub fn bookmark(&self) -> SavedEvents {
        SavedEvents(self.processor.save())
    }

    pub fn go_back(&mut self, SavedEvents(saved): &SavedEvents) {
        if !self.has_played {
            return;
        }
        self.processor
            .restore(saved)
            .expect("a processor reads what it has just saved");
        self.observations.forget_runs();
    }

    /// Errors go to the flow's journal.
    pub fn play<'a>(&mut self, action: StoryAction<'a>, flow: &mut Flow<'a>, span: &Span) {
        let action = match action {
            StoryAction::Send(message)
                if self.processor.layout.is_empty() && &*message.name != EVENT =>
            {
                flow.send_observed(message);
                return;
            }
            action => action,
        };
        self.has_played = true;
        let layout = self.follow_overrides(flow);
        let now = flow.now();
        let mut host = StoryHost {
            flow,
            layout: &layout,
            observations: &mut self.observations,
            latest: now,
        };
        let processor = &mut self.processor;
        let records = &mut self.records;
        let mut feed =
            |record, number, host: &mut StoryHost<'_, 'a>, processor: &mut EventProcessor| {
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
            let is_timed = |named: &&NamedPattern| {
                matches!(named.pattern.within, Some((Within::Time(_), _)))
                    || named.pattern.suppress.is_some()
            };
            if all.len() > 1
                && host.flow.engine().spec().queries().options.time.is_none()
                && let Some(named) = layout.patterns.iter().find(is_timed)
            {
                let diagnostic = Diagnostic::new(
                    span,
                    format!(
                        "{} has a window in time, and these events have none",
                        named.title()
                    ),
                );
                return host.failed(
                    diagnostic.help("name their time field in a spec: `$events (time = …)`"),
                );
            }
            processor.rewind();
        }
        let result = match action {
            StoryAction::Send(message) if &*message.name == EVENT => {
                feed(Value::Object(message.arguments), None, &mut host, processor).and_then(|()| {
                    if self.is_expected {
                        processor.flush(&mut host)
                    } else {
                        Ok(())
                    }
                })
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
        host.flow.set_time(host.latest);
    }

    /// Compiles the patterns anew where the story has changed a constant.
    fn follow_overrides(&mut self, flow: &mut Flow<'_>) -> Arc<Layout> {
        let engine = flow.engine();
        let overrides = flow.overridden_vals();
        if overrides != self.overrides && !engine.spec().queries().patterns.is_empty() {
            let mut definitions = engine.spec().definitions().clone();
            definitions.constants.extend(overrides.iter().cloned());
            let items = engine
                .spec()
                .documents()
                .iter()
                .flat_map(|spec| &spec.items);
            let patterns = items.filter(|item| matches!(item.directive, Directive::Pattern { .. }));
            let (recompiled, diagnostics) = Queries::compile(patterns, &definitions);
            match diagnostics.into_result() {
                Ok(()) => {
                    let queries = Queries {
                        patterns: recompiled.patterns,
                        ..engine.spec().queries().clone()
                    };
                    self.processor
                        .change_layout(Arc::new(Layout::new(&queries)));
                }
                Err(diagnostics) => {
                    for diagnostic in diagnostics {
                        flow.fail(diagnostic.into());
                    }
                }
            }
            self.overrides = overrides;
        }
        self.processor.layout.clone()
    }
}
