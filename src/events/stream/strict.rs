//! Finds the doubt at which a strict stream stops, in the trace of a send.

use crate::engine::{Entry, Event, Fate, Replay};
use crate::expr::Gap;

/// The first doubt that fired or stopped a rule, decided a guard or went into a variable.
///
/// A test that met a gap is not enough, since another term may have made the whole condition sure.
#[cold]
pub(super) fn first_doubt<'a>(entries: &[Entry<'a>], mut replay: Replay<'a>) -> Option<Gap<'a>> {
    entries.iter().find_map(|entry| {
        replay.advance(entry);
        match &entry.event {
            Event::Fired { doubt, .. } | Event::Guarded { doubt, .. } | Event::Assigned { doubt, .. } => *doubt,
            Event::Sent { message, fate, .. } if *fate != Fate::Executed => replay
                .handlers(message)
                .into_iter()
                .find_map(|handler| replay.stopping_doubts(handler).first().copied()),
            _ => None,
        }
    })
}
