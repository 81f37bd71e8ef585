//! Runs EPL statements that belong to no spec, and hands their rows to the caller.

use std::fmt;

use jiff::Timestamp;

use super::{Change, ClockJump, RunningStatements, SelectedRow, Selection};
use crate::engine::Message;
use crate::events::pattern::{Fields, PatternMatch, Watcher};
use crate::events::{EventProcessor, Host, RecordOrigin};
use crate::expr::Observer;
use crate::spec::queries::NamedPattern;
use crate::syntax::{Diagnostic, Diagnostics};
use crate::value::Value;

/// Named statements with their windows and timers. The same calls always give the same rows.
#[derive(Default)]
pub struct Runtime {
    /// The processor has no patterns and no rules, and its statements come and go one at a time.
    pub(super) processor: EventProcessor,
}

impl Runtime {
    fn new(statements: RunningStatements, clock: Option<Timestamp>) -> Self {
        let mut processor = EventProcessor::default();
        processor.statements = statements;
        processor.clock = clock;
        Runtime { processor }
    }

    /// Compiles statements, each given with its name, and changes nothing. They may use each other's contexts and
    /// streams in any order, and those of the running ones. Of two with one name, the later counts.
    pub fn prepare<'r>(
        &self,
        rules: impl IntoIterator<Item = (&'r str, &'r str)>,
    ) -> Result<Change, Diagnostics> {
        self.processor.statements.prepare(rules)
    }

    /// Adds the statements that [`prepare`](Self::prepare) has just compiled, each in place of any of its name. One
    /// whose text is the same keeps its state. New timers count from `now`.
    pub fn apply(&mut self, change: Change, now: Timestamp) {
        let now = self.processor.not_before_clock(now);
        self.processor.statements.apply(change, now);
    }

    /// Removes a statement, and says whether it was there. Those in a context that is removed go on in it.
    pub fn remove(&mut self, name: &str) -> bool {
        self.processor.statements.remove(name)
    }

    /// Moves the clock to `now`, and then takes an event, which is an object. The clock never goes back.
    pub fn push(&mut self, event: &Value<'_>, now: Timestamp) -> Selection {
        let mut collector = RowCollector(self.advance(now));
        if !self.processor.statements.is_empty() {
            let now = self.processor.not_before_clock(now);
            self.processor
                .select_from(event, None, 0, now, &mut collector);
        }
        collector.0
    }

    /// Moves the clock to `now`. Timers fire, and events leave their windows, each at its own time.
    pub fn advance(&mut self, now: Timestamp) -> Selection {
        self.move_clock(ClockJump::to(now))
    }

    /// Moves the clock after a stop, during which a timer may have been due many times. It fires once for them all.
    pub fn resume(&mut self, now: Timestamp) -> Selection {
        self.move_clock(ClockJump::after_stop(now))
    }

    fn move_clock(&mut self, jump: ClockJump) -> Selection {
        let mut collector = RowCollector(Selection::default());
        if let Err(error) = self.processor.run_clock(jump, &mut collector) {
            collector.failed(*error);
        }
        collector.0
    }

    /// When the clock next has something to do.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.processor.next_due()
    }

    /// The text of the statement of this name.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.processor.statements.text(name)
    }

    /// The names of the statements, in any order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.processor.statements.names()
    }

    /// The number of events, groups and distinct values that the statements hold.
    pub fn held(&self) -> usize {
        self.processor.statements.held()
    }

    /// The statements, their windows, their timers and the clock, in a format that later releases read.
    pub fn save(&self) -> Vec<u8> {
        self.processor.statements.save(self.processor.clock)
    }

    /// A runtime that goes on where one was saved.
    pub fn restore(bytes: &[u8]) -> Result<Self, Diagnostics> {
        let (runtime, mistakes) = Self::restore_sound(bytes)?;
        mistakes.into_result().map(|()| runtime)
    }

    /// The same, without the statements that no longer compile, whose mistakes it gives.
    pub(crate) fn restore_sound(bytes: &[u8]) -> Result<(Self, Diagnostics), Diagnostics> {
        let (statements, mistakes) = RunningStatements::restore(bytes)?;
        let clock = statements.latest;
        Ok((Runtime::new(statements, clock), mistakes))
    }

    /// Takes out the doubts that the statements have met since the last call.
    #[cfg(feature = "serve")]
    pub(crate) fn take_doubts(&mut self) -> Option<Box<super::doubts::StatementDoubts>> {
        self.processor.statements.take_doubts()
    }
}

impl Clone for Runtime {
    fn clone(&self) -> Self {
        Runtime::new(self.processor.statements.clone(), self.processor.clock)
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let EventProcessor {
            clock, statements, ..
        } = &self.processor;
        f.debug_struct("Runtime")
            .field("clock", clock)
            .field("statements", statements)
            .finish()
    }
}

/// A host that has no rules to send anything to, and keeps the rows.
struct RowCollector(Selection);

impl Host for RowCollector {
    fn begin(&mut self, _origin: Option<&RecordOrigin>, _now: Timestamp) {}

    fn send_record(&mut self, _fields: Fields<'_>) -> Vec<Message<'static>> {
        Vec::new()
    }

    fn send_match(
        &mut self,
        _named: &NamedPattern,
        _found: &PatternMatch,
    ) -> Vec<Message<'static>> {
        Vec::new()
    }

    fn send_row(&mut self, row: SelectedRow, _identity: u128) -> Vec<Message<'static>> {
        self.0.rows.push(row);
        Vec::new()
    }

    fn failed(&mut self, error: Diagnostic) {
        self.0.errors.push(error);
    }
}

impl Watcher for RowCollector {}

impl Observer<'_> for RowCollector {}
