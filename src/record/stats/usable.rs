//! Finds a key or an argument for which no record gave a usable value, as after a misspelling.

use std::ops::Range;

use crate::syntax::{Diagnostic, Span};

/// What a key or an argument needs of the records.
#[derive(Clone, Debug)]
pub(super) struct Need {
    pub span: Span,
    /// The job's slots that it reads.
    pub slots: Range<usize>,
    pub allows_absence: bool,
}

/// What a key or an argument has met in some record.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Met {
    pub value: bool,
    /// A wrong type, or another gap that is no absence.
    pub fault: bool,
    /// A key or an index that was absent, beyond a slot.
    pub failed_lookup: bool,
}

/// What the keys and arguments have met so far.
#[derive(Debug, Default)]
pub(super) struct Findings {
    /// One for each need.
    pub met: Vec<Met>,
    /// The slots that no record has had, whether or not the condition took it. There are none before the first record.
    pub absent_slots: Option<Vec<usize>>,
}

impl Findings {
    pub fn merge(&mut self, next: Findings) {
        let count = self.met.len().max(next.met.len());
        self.met.resize(count, Met::default());
        for (own, next) in self.met.iter_mut().zip(next.met) {
            own.value |= next.value;
            own.fault |= next.fault;
            own.failed_lookup |= next.failed_lookup;
        }
        match (&mut self.absent_slots, next.absent_slots) {
            (Some(own), Some(next)) => own.retain(|slot| next.contains(slot)),
            (own @ None, next) => *own = next,
            (Some(_), None) => {}
        }
    }

    /// Fails for the first need that had no value, unless its values were merely null.
    pub fn check(&self, needs: &[Need]) -> Result<(), Diagnostic> {
        let absent_slots = self.absent_slots.as_deref().unwrap_or_default();
        for (need, met) in needs.iter().zip(&self.met) {
            let lacks_path =
                met.failed_lookup || absent_slots.iter().any(|slot| need.slots.contains(slot));
            let is_absent = lacks_path && !need.allows_absence;
            if met.value || !(met.fault || is_absent) {
                continue;
            }
            let text = need.span.brief();
            let message = format!("no record gave a usable {}", Diagnostic::quoted(&text));
            let mistake = Diagnostic::new(&need.span, message);
            if met.fault {
                return Err(mistake);
            }
            return Err(mistake.help("if a path may be absent from all, give a default with `??`"));
        }
        Ok(())
    }
}
