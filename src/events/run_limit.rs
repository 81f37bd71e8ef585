//! What a processor does when its runs pass their limit.

use itertools::Itertools;
use jiff::Timestamp;

use super::{EventProcessor, Host};
use crate::syntax::Diagnostic;

/// The runs have passed their limit, and the processor cannot go on.
pub(crate) type FatalError = Box<Diagnostic>;

impl EventProcessor {
    /// Blames the key that holds the most, in the pattern that holds the most.
    pub fn excess(&mut self) -> Diagnostic {
        let index = self.fullest();
        let named = &self.layout.patterns[index];
        if self.is_mostly_suppressing(index) {
            let limit = self.bounds.max_runs;
            let setting = crate::settings::in_brackets("max_runs");
            let keys = self.matchers[index].suppressed();
            let excess = format!(
                "more than the limit of {limit} runs are live{setting}; {} has {keys} suppressed keys",
                named.title()
            );
            return Diagnostic::new(&named.pattern.span, excess)
                .help("each counts as a run until its `SUPPRESS` is over");
        }
        let (key, runs) = self.matchers[index].largest();
        let holder = if key.is_empty() {
            String::new()
        } else {
            format!(" for {key}")
        };
        let title = named.title();
        let limit = self.bounds.max_runs;
        let setting = crate::settings::in_brackets("max_runs");
        let excess = format!(
            "more than the limit of {limit} runs are live{setting}; {title} has {runs}{holder}"
        );
        Diagnostic::new(&named.pattern.span, excess)
            .help("end runs sooner with `WITHIN`, a stricter strategy or more conditions")
    }

    /// Suspends that key, where the bounds allow it.
    #[cold]
    pub(crate) fn enforce_run_limit(&mut self, host: &mut impl Host) -> Result<(), FatalError> {
        let mut report = self.excess();
        let index = self.fullest();
        if !self.bounds.suspends {
            return Err(Box::new(report));
        }
        let is_mostly_suppressing = self.is_mostly_suppressing(index);
        let matcher = &mut self.matchers[index];
        if is_mostly_suppressing {
            // A repeated match does less harm than a lost one.
            report.message += ", which may now match again";
            matcher.end_suppressions();
        } else {
            report.message += ", which are dropped";
            if matcher.pattern.within.is_some() {
                report.message += ", and its events are passed over for one window";
            }
            matcher.suspend_largest(self.clock.unwrap_or(Timestamp::UNIX_EPOCH));
        }
        host.suspended(report);
        self.recount();
        Ok(())
    }

    fn is_mostly_suppressing(&self, index: usize) -> bool {
        let matcher = &self.matchers[index];
        2 * matcher.suppressed() > matcher.held()
    }

    fn fullest(&self) -> usize {
        self.matchers
            .iter()
            .position_max_by_key(|matcher| matcher.held())
            .unwrap_or_default()
    }
}
