//! The stored formats of event processing, which every later release must open.
//!
//! These types are plain data in postcard, which goes by position: to add, remove or move a field or a variant is a
//! new format, and needs a new version in its envelope. No live type is serialised, so live state may change freely.
//! The files called `snapshot.rs` convert between the two.
//!
//! | Envelope | Body | Tail |
//! |---|---|---|
//! | [`PROCESSOR`] | [`SavedProcessor`] | A `STATEMENTS` envelope, if the specs have any `$epl` |
//! | [`STATEMENTS`] | [`SavedStatements`] | A [`statement_tail::SavedTail`] for each statement; the first release wrote none |
//!
//! Times are nanoseconds since the epoch. A map is a list of pairs, in any order.

mod envelope;
mod format_1;
pub(super) mod statement_tail;
mod value;

use serde::{Deserialize, Serialize};

use crate::syntax::Diagnostic;

pub(crate) use envelope::Envelope;
pub(crate) use value::SavedValue;

pub(super) const PROCESSOR: Envelope = Envelope {
    mark: b"verdict-state",
    version: 2,
};
const FIRST_PROCESSOR: Envelope = Envelope {
    version: 1,
    ..PROCESSOR
};
pub(super) const STATEMENTS: Envelope = Envelope {
    mark: b"verdict-epl",
    version: 1,
};

#[derive(Serialize, Deserialize)]
pub(super) struct SavedProcessor<P = SavedPartition> {
    pub clock: Option<i128>,
    /// The records that wait to be put in order, in the order in which they will go through.
    pub waiting: Vec<SavedRecord>,
    pub patterns: Vec<(NameAndText, SavedMatcher<P>)>,
}

impl SavedProcessor {
    /// Opens any format that has been released, and gives the tail too.
    pub fn open(bytes: &[u8]) -> Result<(Self, &[u8]), Diagnostic> {
        if !FIRST_PROCESSOR.is_around(bytes) {
            return PROCESSOR.open(bytes);
        }
        let (saved, tail) =
            FIRST_PROCESSOR.open::<SavedProcessor<format_1::FirstPartition>>(bytes)?;
        Ok((saved.migrate(), tail))
    }
}

/// A pattern keeps its runs for as long as both of these stay the same.
pub(super) type NameAndText = (String, String);

#[derive(Serialize, Deserialize)]
pub(super) struct SavedRecord {
    pub time: i128,
    pub input: String,
    pub line: u64,
    pub position: u64,
    pub record: SavedValue,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SavedMatcher<P = SavedPartition> {
    pub seen: u64,
    pub previous: Vec<u8>,
    pub events: Vec<SavedEvent>,
    /// Each list is the events of a step: the place of all but its last in `lists`, and that of its last in `events`.
    pub lists: Vec<(Option<usize>, usize)>,
    pub partitions: Vec<P>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SavedEvent {
    pub number: u64,
    pub mark: i128,
    pub identity: u128,
    pub record: SavedValue,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SavedPartition {
    pub key: Vec<u8>,
    pub seen: u64,
    pub suspended: Option<i128>,
    /// The last instant at which its matches are dropped.
    pub suppressed: Option<i128>,
    pub runs: Vec<(SavedRunState, Vec<SavedStep>)>,
    /// Each entry is the number of a negation, and the place in `events` of an event that fits it.
    pub history: Vec<(usize, usize)>,
}

/// The events that a run has for one step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SavedStep {
    /// The place of its list in `lists`.
    pub list: usize,
    /// It starts after this many of that list's events.
    pub dropped: usize,
    /// The run also stands for those that start at each of this many events after its first.
    pub later_starts: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum SavedRunState {
    Open,
    Barred,
    Pending,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedStatements<'s> {
    pub clock: Option<i128>,
    /// Each context has the name of its rule, and its text.
    #[serde(borrow)]
    pub contexts: Vec<(&'s str, &'s str)>,
    pub statements: Vec<SavedStatement<'s>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedStatement<'s> {
    pub name: &'s str,
    pub text: &'s str,
    /// This is the text of its context, which may since have been removed.
    pub context: Option<&'s str>,
    pub tick: Option<i128>,
    pub state: SavedStatementState,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedStatementState {
    pub partitions: Vec<(SavedValue, SavedContextPartition)>,
    /// Each event in a window of time has the time at which it leaves, and its partition's key.
    pub expiries: Vec<(i128, SavedValue)>,
    pub held: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedContextPartition {
    /// Each event has its group's key, or none if `where` failed it.
    pub window: Vec<Option<SavedValue>>,
    pub groups: Vec<(SavedValue, SavedGroup)>,
    pub distinct_values: usize,
    pub seen: usize,
    /// Each group that has a row for `output last` has that row's place, and the row.
    pub waiting: Vec<(SavedValue, (usize, SavedValue))>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedGroup {
    pub events: usize,
    pub sample: SavedValue,
    pub totals: Vec<SavedTotal>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedTotal {
    pub inputs: Vec<SavedValue>,
    pub count: usize,
    /// There is a partial result for each of the oldest inputs, and the last covers them all.
    pub older: Vec<Option<SavedValue>>,
    /// This partial result covers the other inputs.
    pub newer: Option<SavedValue>,
    pub occurrences: Vec<(SavedValue, usize)>,
}
