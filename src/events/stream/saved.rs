//! The state that a stream of files keeps from one run to the next.

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::BlockStream;
use crate::events::stored::Envelope;
use crate::spec::queries::TimeSource;
use crate::syntax::Diagnostic;

/// The body is a [`SavedStream`], and the tail is the processor's snapshot. The rules of `events::stored` hold here too.
const STREAM: Envelope = Envelope {
    mark: b"verdict-stream",
    version: 1,
};

#[derive(Serialize, Deserialize)]
struct SavedStream {
    /// The position of the next record. It keeps new events apart from those in the snapshot.
    position: u64,
    clock: SavedClock,
    /// The types that steps name and that some record has had, so that a later run does not warn of them.
    kinds: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum SavedClock {
    Arrival,
    EventTime,
}

impl BlockStream {
    /// Readies a new stream to be [saved](Self::save), and starts it from what an earlier one saved, if any did.
    /// Gives a warning for each pattern and statement whose state has no place any more.
    pub(crate) fn go_on_from(
        &mut self,
        bytes: Option<&[u8]>,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        // One snapshot then suits any later specs, whatever their keys are.
        self.shards = None;
        self.is_saved = true;
        let Some(bytes) = bytes else {
            return Ok(Vec::new());
        };
        let (saved, snapshot) = STREAM.open::<SavedStream>(bytes)?;
        if saved.clock != self.saved_clock() {
            return Err(Diagnostic::unplaced(match saved.clock {
                SavedClock::EventTime => "its events had a time of their own, and these have none",
                SavedClock::Arrival => "its events had no time of their own, and these have one",
            }));
        }
        let warnings = self.stream.restore(snapshot)?;
        self.position = saved.position;
        self.stream.kinds.extend(saved.kinds);
        self.is_handled = saved.position > 0;
        if self.stream.plan.events.time == Some(TimeSource::Arrival) {
            self.stream.resume(Timestamp::now());
        }
        Ok(warnings)
    }

    pub(crate) fn save(&self) -> Vec<u8> {
        let saved = SavedStream {
            position: self.position,
            clock: self.saved_clock(),
            kinds: self.stream.kinds.iter().cloned().sorted().collect(),
        };
        STREAM.seal(&saved, &self.stream.snapshot())
    }

    fn saved_clock(&self) -> SavedClock {
        if self.has_event_time() {
            SavedClock::EventTime
        } else {
            SavedClock::Arrival
        }
    }

    /// The number of events that wait to be put in order.
    pub(crate) fn waiting(&self) -> usize {
        self.stream.waiting_positions().len()
    }
}
