//! Copies of a flow that touch nothing outside the process, and what they can be asked before anything is sent.

use jiff::Timestamp;

use super::{Clock, Engine, Flow, Handler, Journal, Message, RuleError, RuleErrorKind, executors};
use crate::syntax::Diagnostic;
use crate::value::Object;

const REFUSAL: &str = "an example calls nothing outside the specs";

impl RuleError {
    /// Nothing catches it, so that no result can rest on the call that was left out.
    pub(super) fn of_dry_run() -> Self {
        RuleError::of(RuleErrorKind::Limit, Diagnostic::unplaced(REFUSAL))
    }

    pub(crate) fn is_of_dry_run(&self) -> bool {
        self.cause() == RuleErrorKind::Limit && self.message() == REFUSAL
    }
}

impl Engine {
    /// Whether the executor of this name calls the network, or is not built in.
    pub(crate) fn reaches_outside(&self, name: &str) -> bool {
        executors::is_http(name) || self.settings.executors.iter().any(|(own, _)| own == name)
    }

    pub(crate) fn max_depth(&self) -> usize {
        self.settings.max_depth
    }
}

impl<'a> Flow<'a> {
    /// An untraced flow with these variables and rules, on the virtual clock, whose executors reach nothing outside.
    pub fn dry_copy(&self, now: Timestamp) -> Self {
        let mut copy = Flow::new(self.engine, Clock::Real);
        copy.scope = self.scope.clone();
        copy.scope.clock = Clock::Virtual { now, uuids: 0 };
        copy.overrides = self.overrides.clone();
        copy.overrides.is_dry = true;
        copy
    }

    /// The same with a trace.
    pub fn traced_dry_copy(&self, now: Timestamp) -> Self {
        let mut copy = self.dry_copy(now);
        copy.journal.start_trace();
        copy
    }

    pub fn journal(&self) -> &Journal<'a> {
        &self.journal
    }

    /// Whether a rule, an active mock or an executor has this very name.
    pub fn handles(&self, name: &str) -> bool {
        self.overrides.handle(name, self.engine.spec().route(name))
    }

    /// The active rules and mocks that cover a name, in firing order.
    pub fn all_handlers(&self, name: &str) -> Vec<Handler<'a>> {
        let message = Message::new(name.to_owned(), Object::default());
        let all = self.engine.spec().all_candidates(message.names());
        let handlers = self.engine.handlers(&message, &all, &self.overrides);
        handlers.collect()
    }
}
