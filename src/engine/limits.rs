//! Stops a send that takes too long, nests too deeply or leads to too many messages.

use std::sync::atomic::Ordering;
use std::time::Instant;

use itertools::Itertools;

use super::{Flow, Message, RuleError, RuleErrorKind};
use crate::settings::in_brackets;
use crate::syntax::Diagnostic;

/// How many messages back a cycle is looked for.
pub(super) const CHAIN: usize = 64;

impl<'a> Flow<'a> {
    pub(super) fn check_time(&self) -> Result<(), RuleError> {
        if let Some(limit) = self.engine.settings.max_time
            && self.deadline.is_some_and(|end| end <= Instant::now())
        {
            let message = format!(
                "the rules took more than the limit of {limit:?}{}",
                in_brackets("max_time")
            );
            return Err(RuleError::of(
                RuleErrorKind::Limit,
                Diagnostic::unplaced(message),
            ));
        }
        Ok(())
    }

    pub(super) fn check_limits(&self, message: &Message<'a>) -> Result<(), RuleError> {
        self.check_time()?;
        let settings = &self.engine.settings;
        let passed = if self.depth >= settings.max_depth {
            // So that the other flows of this send stop too.
            self.count
                .fetch_max(self.engine.max_messages(), Ordering::Relaxed);
            format!(
                "messages nest deeper than the limit of {}{}",
                settings.max_depth,
                in_brackets("max_depth")
            )
        } else if self.count.fetch_add(1, Ordering::Relaxed) >= self.engine.max_messages() {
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
        Err(RuleError::of(
            RuleErrorKind::Limit,
            Diagnostic::unplaced(format!(
                "{passed}; the {what} {}",
                links.iter().rev().join(" → ")
            )),
        ))
    }
}
