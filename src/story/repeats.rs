//! Finds the parts of a trace that can teach a story nothing new about names, so that long traces stay cheap.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashSet;

use crate::engine::{Entry, TraceEvent};
use crate::value::Value;

/// The messages so far that had only scalars, as hashes of their names, keys and types.
#[derive(Default)]
pub(super) struct Repeats(HashSet<u64>);

impl Repeats {
    /// The positions of the entries that bring names or doubts, less the messages that repeat an earlier one.
    pub fn news(&mut self, entries: &[Entry<'_>]) -> Vec<usize> {
        (0..entries.len())
            .filter(|&position| self.is_news(&entries[position].event))
            .collect()
    }

    fn is_news(&mut self, event: &TraceEvent<'_>) -> bool {
        let TraceEvent::Sent {
            message,
            disposition,
            ..
        } = event
        else {
            return matches!(
                event,
                TraceEvent::Assigned { .. } | TraceEvent::Guarded { doubt: Some(_), .. }
            );
        };
        if message.arguments.json().is_some() || !message.absent.is_empty() {
            return true;
        }
        let mut shape = self.0.hasher().build_hasher();
        (&message.name, *disposition as u8).hash(&mut shape);
        for (key, value) in message.arguments.fields() {
            if matches!(value, Value::Object(_) | Value::List(_)) {
                return true;
            }
            (key, std::mem::discriminant(value)).hash(&mut shape);
        }
        self.0.insert(shape.finish())
    }
}
