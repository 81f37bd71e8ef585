//! Stops a send that takes too much work, memory or time, nests too deeply or leads to too many messages.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use itertools::Itertools;

use super::{Flow, Message, RuleError, RuleErrorKind};
use crate::budget::{self, Budget, Charge, Exhausted};
use crate::expr::{GapKind, excess};
use crate::limits::{BUILT_BYTES, DATA_NESTING, STEP_BYTES};
use crate::settings::in_brackets;
use crate::syntax::Diagnostic;
use crate::value::{Value, printable};

/// How many messages back a cycle is looked for.
pub(super) const CHAIN: usize = 64;

impl<'a> Flow<'a> {
    /// Runs a send, with one budget for all of its flows.
    #[inline]
    pub(super) fn with_budget<T>(&mut self, send: impl FnOnce(&mut Self) -> T) -> T {
        let time = self.engine.settings.max_time;
        let deadline = time.and_then(|time| Instant::now().checked_add(time));
        self.scope.budget = Some(Arc::new(Budget::until(deadline)));
        budget::begin();
        let result = send(self);
        if let Some(budget) = self.scope.budget.take() {
            self.messages_sent = budget.messages.load(Ordering::Relaxed);
            if budget.is_out_of_memory() {
                self.journal.drop_large_values();
            }
        }
        result
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.scope.budget.as_ref()?.deadline
    }

    #[inline]
    pub(super) fn check_budget(&self) -> Result<(), RuleError> {
        match &self.scope.budget {
            Some(shared) if budget::is_due() => shared
                .report()
                .map_err(|exhausted| limit_error(self.describe(exhausted))),
            _ => Ok(()),
        }
    }

    /// Fails unless the budget has room for what is about to be built.
    #[inline]
    pub(super) fn require_room(&self, bytes: usize) -> Result<(), RuleError> {
        let _room = Charge::reserve(bytes);
        self.check_budget()
    }

    /// Hands in the tally of a thread that is about to end.
    pub(super) fn report_to_budget(&self) {
        if let Some(budget) = &self.scope.budget {
            // The flows that go on will meet any limit that this passes.
            let _ = budget.report();
        }
    }

    /// Counts a value that will be written out, in which nothing is shared any longer.
    #[inline]
    pub(super) fn hold_written(&self, value: &Value<'_>) -> Result<(), RuleError> {
        budget::hold(value.json_bytes());
        self.check_budget()
    }

    #[inline]
    pub(super) fn check_time(&self) -> Result<(), RuleError> {
        match &self.scope.budget {
            Some(budget) if budget.is_out_of_time() => {
                Err(limit_error(self.describe(Exhausted::Time)))
            }
            _ => Ok(()),
        }
    }

    /// An expression that runs out of time does not know what the limit was.
    pub(super) fn name_time_limit(&self, error: &mut RuleError) {
        if error.cause() == RuleErrorKind::Limit
            && error.message().ends_with(&GapKind::OutOfTime.to_string())
        {
            error.diagnostic_mut().message = self.describe(Exhausted::Time);
        }
    }

    #[cold]
    fn describe(&self, exhausted: Exhausted) -> String {
        match (exhausted, self.engine.settings.max_time) {
            (Exhausted::Time, Some(limit)) => format!(
                "the rules took more than the limit of {limit:?}{}",
                in_brackets("max_time")
            ),
            _ => format!("one send {}", GapKind::from(exhausted)),
        }
    }

    /// A step may put together arguments that are each within the limits on one value.
    fn check_arguments(&self, message: &Message<'a>) -> Result<(), RuleError> {
        let footprint = message.arguments.footprint();
        let passed = if footprint.bytes > BUILT_BYTES {
            Some(GapKind::TooLarge)
        } else if footprint.depth > DATA_NESTING {
            message
                .arguments
                .iter()
                .find_map(|(_, value)| excess(&value))
        } else {
            None
        };
        match passed {
            Some(limit) => Err(limit_error(format!(
                "the message {} {limit}",
                printable(&message.name)
            ))),
            None => Ok(()),
        }
    }

    #[inline(never)]
    pub(super) fn check_limits(&self, message: &Message<'a>) -> Result<(), RuleError> {
        budget::spend(STEP_BYTES);
        self.check_budget()?;
        self.check_time()?;
        if self.depth > 0 {
            self.check_arguments(message)?;
        }
        let Some(budget) = &self.scope.budget else {
            return Ok(());
        };
        let settings = &self.engine.settings;
        let passed = if self.depth >= settings.max_depth {
            // So that the other flows of this send stop too.
            budget
                .messages
                .fetch_max(self.engine.max_messages(), Ordering::Relaxed);
            format!(
                "messages nest deeper than the limit of {}{}",
                settings.max_depth,
                in_brackets("max_depth")
            )
        } else if budget.messages.fetch_add(1, Ordering::Relaxed) >= self.engine.max_messages() {
            format!(
                "one send led to more than the limit of {} messages{}",
                self.engine.max_messages(),
                in_brackets("max_messages")
            )
        } else {
            return Ok(());
        };
        let chain = self
            .running
            .iter()
            .map(|running| &running.message.name)
            .chain([&message.name])
            .rev()
            .take(CHAIN)
            .collect_vec();
        let repeat = (1..chain.len()).find_map(|later| {
            Some((
                chain[..later]
                    .iter()
                    .position(|name| *name == chain[later])?,
                later,
            ))
        });
        let (what, links) = repeat.map_or(("last messages are", &chain[..]), |(first, again)| {
            ("cycle is", &chain[first..=again])
        });
        Err(limit_error(format!(
            "{passed}; the {what} {}",
            links.iter().rev().join(" → ")
        )))
    }
}

pub(super) fn limit_error(message: String) -> RuleError {
    RuleError::of(RuleErrorKind::Limit, Diagnostic::unplaced(message))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::Engine;

    #[test]
    fn the_time_limit_stops_an_expression_wherever_it_stands() {
        let endless = "$def f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1)\n";
        for rule in [
            "$when a => (payload = f(n))",
            "$when a (f(n) > 0) => b",
            "$when a $if (f(n) > 0) => b",
        ] {
            let engine = Engine::builder()
                .spec("a.spec", &[endless, rule].concat())
                .max_time(Duration::from_millis(20))
                .build()
                .unwrap();
            let reply = engine.send_untraced("a", [("n", 60.into())]);
            let message = reply.errors[0].message();
            assert!(
                message.starts_with("the rules took more than the limit of 20ms"),
                "{message}"
            );
        }
    }
}
