//! Runs the rules for a story's event processor, in the story's own flow and on its virtual clock.

use jiff::Timestamp;

use super::misspellings::MOST_LOOKED_AT;
use crate::engine::{Flow, Message};
use crate::events::epl::SelectedRow;
use crate::events::pattern::{Fields, Obstacle, PatternMatch, Progress, Watcher};
use crate::events::{
    EventProcessor, FatalError, Host, Layout, RecordOrigin, require_object, row_message,
};
use crate::expr::{Gap, Node, Observer};
use crate::spec::queries::NamedPattern;
use crate::story::nearest::Observations;
use crate::story::suspicions::Suspicion;
use crate::syntax::{Diagnostic, Span};
use crate::value::Value;

/// Runs a processor's rules in the story's flow.
pub(super) struct StoryHost<'s, 'a> {
    pub flow: &'s mut Flow<'a>,
    pub layout: &'s Layout,
    pub observations: &'s mut Observations,
    /// Where the story's clock is to stand afterwards.
    pub latest: Timestamp,
}

impl<'a> StoryHost<'_, 'a> {
    pub fn send(
        &mut self,
        message: Message<'a>,
        processor: &mut EventProcessor,
    ) -> Result<(), FatalError> {
        let options = &self.flow.engine().spec().queries().options;
        let fields = Value::Object(message.arguments.clone());
        if let Some(own) = options.time_field().and_then(|field| field.read(&fields)) {
            let time = options
                .time_in(Some(&own))
                .map_err(|cause| Box::new(Diagnostic::unplaced(cause)))?;
            self.move_to(time, processor)?;
        }
        self.note_misspellings(Some(&message.name), &fields);
        processor.advance(self.latest, self)?;
        self.flow.set_time(self.latest);
        let event = message.to_owned();
        let followers = self.run(message);
        processor.show_sending(event, followers, self)?;
        // Its rules may have slept.
        processor.advance(self.latest, self)
    }

    pub fn move_to(
        &mut self,
        time: Timestamp,
        processor: &mut EventProcessor,
    ) -> Result<(), FatalError> {
        if time < self.latest && !processor.rewind() {
            let message = format!(
                "the clock cannot go back from {} while patterns have open runs",
                self.latest
            );
            return Err(Box::new(
                Diagnostic::unplaced(message)
                    .help("`$wait` until their windows close, or start another story"),
            ));
        }
        self.latest = time;
        processor.advance(time, self)
    }

    /// A record of a `$feed` has a number. One that is sent alone may leave out its time.
    pub fn feed(
        &mut self,
        record: Value<'a>,
        number: Option<usize>,
        origin: &RecordOrigin,
        processor: &mut EventProcessor,
    ) -> Result<(), FatalError> {
        let options = &self.flow.engine().spec().queries().options;
        let place = number.map_or_else(String::new, |number| format!("record {number}: "));
        let field = options.time_field().and_then(|field| field.read(&record));
        let has_own_time = options.time_path().is_some() && (field.is_some() || number.is_some());
        let time = require_object(&record).and_then(|()| {
            if has_own_time {
                options.time_in(field.as_ref())
            } else {
                Ok(self.latest)
            }
        });
        let time = match time {
            Ok(time) => time,
            Err(cause) => {
                self.failed(Diagnostic::unplaced(format!("{place}{cause}")));
                return Ok(());
            }
        };
        let kind = options.type_of(&record);
        self.note_misspellings(kind.as_deref(), &record);
        self.latest = if processor.clock.is_none() {
            time
        } else {
            time.max(self.latest)
        };
        if !processor.push_value(origin, &record, time, self)? {
            let late = Diagnostic::unplaced(format!("{place}{}", processor.lateness_of(time)));
            self.failed(late.help(
                "it reached no pattern; put the events in order, or give `$events` a `lateness`",
            ));
        }
        if has_own_time {
            Ok(())
        } else {
            processor.advance(self.latest, self)
        }
    }

    fn run(&mut self, message: Message<'a>) -> Vec<Message<'static>> {
        let followers = self.flow.send_observed(message);
        self.latest = self.latest.max(self.flow.now());
        followers
    }

    /// As in a stream, the rules find no payload or variables, and leave no variables.
    fn run_afresh(&mut self, message: Message<'a>) -> Vec<Message<'static>> {
        let followers = self.flow.send_isolated(message);
        self.latest = self.latest.max(self.flow.now());
        followers
    }
}

impl Host for StoryHost<'_, '_> {
    fn begin(&mut self, _origin: Option<&RecordOrigin>, now: Timestamp) {
        self.flow.set_time(now);
    }

    fn send_record(&mut self, fields: Fields<'_>) -> Vec<Message<'static>> {
        let Value::Object(record) = fields.whole().into_owned() else {
            return Vec::new();
        };
        let options = &self.flow.engine().spec().queries().options;
        let kind = options.type_of(&fields.whole()).map(Into::into);
        self.run_afresh(Message::record(kind, record))
    }

    fn send_match(&mut self, named: &NamedPattern, found: &PatternMatch) -> Vec<Message<'static>> {
        self.observations.matched(named);
        let message = named.message(found, self.flow.now(), self);
        let declared = self
            .flow
            .engine()
            .spec()
            .queries()
            .patterns
            .iter()
            .find(|own| own.name.span == named.name.span);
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
        let mut declared = self.flow.engine().spec().queries().statements.iter();
        let Some((name, select)) = declared.find(|(own, _)| own.span == name.span) else {
            return Vec::new();
        };
        self.observations.selected(name, &select.span);
        self.run_afresh(row_message(name, row.columns))
    }

    fn failed(&mut self, diagnostic: Diagnostic) {
        self.flow.fail(diagnostic.into());
    }
}

impl<'n> Observer<'n> for StoryHost<'_, '_> {
    fn answered(&mut self, node: &'n Node, holds: bool) {
        self.observations.hit(&node.span, holds);
    }

    fn counts_answers(&self) -> bool {
        self.flow.is_for_coverage()
    }

    fn missed(&mut self, node: &'n Node, near: &mut dyn FnMut() -> Option<String>) {
        if node.slot().is_none()
            && self.observations.events <= MOST_LOOKED_AT
            && let Some(near) = near()
        {
            let message = format!("a pattern tests `{}`, which is absent", node.span.brief());
            self.observations
                .misspellings
                .push(Diagnostic::new(&node.span, message).suggest(Some(near)));
        }
    }

    fn doubted(&mut self, gap: Gap<'n>) {
        let doubts = &mut self.observations.runs.doubts;
        if doubts.iter().all(|known| known.span != gap.node.span) {
            doubts.extend(
                Suspicion::new(gap, "a doubt stopped a pattern", false)
                    .map(Suspicion::within_event),
            );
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
