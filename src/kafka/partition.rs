//! One partition of the input: its stream, how far it has been read, and what the group knows of that.

use std::time::Duration;

use jiff::Timestamp;

use super::batch::ConsumedRecord;
use super::commit::{Commit, CommitMetadata, IdleStart, SnapshotPointer};
use super::frame;
use super::stamp::Stamp;
use super::store::{SnapshotIndex, SnapshotStore};
use crate::events::stream::{Stream, StreamOutcome};
use crate::record::ReadError;
use crate::syntax::Diagnostic;

pub(super) struct InputPartition {
    pub stream: Stream,
    /// The offset of the next record.
    pub next: i64,
    /// The offset to stop at.
    pub end: i64,
    committed: Option<Commit>,
    note: CommitMetadata,
    /// A stream without state has no snapshots, and so no index.
    index: Option<SnapshotIndex>,
    /// The stamp of each output that the stream holds, if the note has a timestamp.
    stamps: Vec<Stamp>,
    /// Whether the stream has changed since its last snapshot.
    is_unsaved: bool,
    has_new_records: bool,
    has_outcome: bool,
    is_drained: bool,
}

impl InputPartition {
    /// Goes on at `next`, as the commit and its note say.
    pub fn new(
        stream: Stream,
        next: i64,
        end: i64,
        committed: Option<Commit>,
        note: CommitMetadata,
        index: Option<SnapshotIndex>,
    ) -> Self {
        let mut partition = InputPartition {
            stream,
            next,
            end,
            committed,
            note,
            index,
            stamps: Vec::new(),
            is_unsaved: false,
            has_new_records: false,
            has_outcome: false,
            is_drained: false,
        };
        partition.apply_clock_move();
        partition
    }

    /// A bad record changes nothing, and is not passed.
    #[inline]
    pub fn take(&mut self, record: &ConsumedRecord<&[u8]>) -> Result<(), ReadError> {
        if record.offset < self.end
            && let Some(value) = record.payload
        {
            // The record's timestamp is also its time of arrival, since that must be the same when it is read again.
            let time = record
                .milliseconds
                .and_then(|count| Timestamp::from_millisecond(count).ok());
            let json = frame::unframed(value);
            self.stream
                .push(json, record.offset.unsigned_abs(), time)
                .map_err(|error| frame::explain(error, json))?;
            self.stamp_by_record(record);
            self.is_unsaved = true;
            self.has_new_records = true;
            self.has_outcome = true;
        }
        self.pass(record.offset + 1);
        Ok(())
    }

    /// Goes on after a bad record.
    pub fn pass_over(&mut self, record: &ConsumedRecord<&[u8]>, error: &ReadError) {
        self.stream.pass_over(error);
        self.stamp_by_record(record);
        self.has_outcome = true;
        self.pass(record.offset + 1);
    }

    pub fn stamp_of(&self, record: &ConsumedRecord<&[u8]>) -> Option<Stamp> {
        self.note.timestamp.map(|_| Stamp::of_record(record))
    }

    /// Stamps the outputs that have just come of a record.
    #[inline]
    fn stamp_by_record(&mut self, record: &ConsumedRecord<&[u8]>) {
        let Some(timestamp) = &mut self.note.timestamp else {
            return;
        };
        *timestamp = record.milliseconds.unwrap_or_default();
        let outputs = self.stream.pending_outputs();
        if outputs > self.stamps.len() {
            self.stamps.resize(outputs, Stamp::of_record(record));
        }
    }

    /// Stamps the outputs that have just come of a move of the clock.
    fn stamp_by_clock(&mut self) {
        if let Some(timestamp) = self.note.timestamp {
            let outputs = self.stream.pending_outputs();
            self.stamps.resize(outputs, Stamp::of_timestamp(timestamp));
        }
    }

    /// Nothing before this offset is still to be taken.
    #[inline]
    pub fn pass(&mut self, offset: i64) {
        self.next = self.next.max(offset.min(self.end));
    }

    pub fn is_at_end(&self) -> bool {
        self.next >= self.end
    }

    /// Closes every window, once.
    pub fn drain(&mut self) {
        if !std::mem::replace(&mut self.is_drained, true)
            && self.stream.clock().is_some()
            && self.is_open()
        {
            self.stream.finish(true);
            self.stamp_by_clock();
            self.is_unsaved = true;
            self.has_outcome = true;
        }
    }

    /// Whether it holds runs, or events that wait to be put in order.
    pub fn is_open(&self) -> bool {
        self.stream.runs() > 0 || self.stream.next_due().is_some()
    }

    /// Takes out what has come of the stream, with the stamps of its outputs.
    pub fn outcome(&mut self) -> Option<(StreamOutcome, Vec<Stamp>)> {
        if std::mem::take(&mut self.has_new_records) && self.index.is_some() {
            self.note.idle_start = self
                .stream
                .clock()
                .map(|clock| IdleStart::new(clock, Timestamp::now()));
        }
        if std::mem::take(&mut self.has_outcome) {
            Some((self.stream.outcome(), std::mem::take(&mut self.stamps)))
        } else {
            None
        }
    }

    /// Queues a snapshot, if the last one is out of date.
    pub fn save(
        &mut self,
        store: &SnapshotStore,
    ) -> Result<Option<(&mut SnapshotIndex, &mut SnapshotPointer)>, Diagnostic> {
        let Some(index) = &mut self.index else {
            return Ok(None);
        };
        if !std::mem::take(&mut self.is_unsaved) {
            return Ok(None);
        }
        let pointer = store.save(index, &self.stream.snapshot())?;
        self.note.moved = None;
        Ok(Some((index, self.note.snapshot.insert(pointer))))
    }

    /// Where the clock would stand after this long without a record, if anything would come of that.
    pub fn idle_clock(&self, idle: Duration) -> Option<Timestamp> {
        let due = self.stream.next_due()?;
        self.note
            .idle_start?
            .clock_at(Timestamp::now(), idle)
            .filter(|clock| *clock >= due)
    }

    /// The clock moves only once that is committed, so that it moves at the same offset when records are read again.
    pub fn plan_move(&mut self, clock: Option<Timestamp>) {
        self.note.moved = clock.map(Timestamp::as_nanosecond);
    }

    pub fn is_moving(&self) -> bool {
        self.note.moved.is_some()
    }

    /// Gives the commit to make, unless the group has it already.
    pub fn commit(&self) -> Option<Commit> {
        Some(Commit::new(self.next, &self.note))
            .filter(|commit| Some(commit) != self.committed.as_ref())
    }

    pub fn is_committed(&self) -> bool {
        !(self.is_unsaved && self.index.is_some()) && self.commit().is_none()
    }

    /// Acts on a commit that the group has made: moves the clock as planned, and deletes older snapshots.
    pub fn confirm(
        &mut self,
        commit: Commit,
        store: Option<&SnapshotStore>,
    ) -> Result<(), Diagnostic> {
        self.committed = Some(commit);
        self.apply_clock_move();
        let stored = store.zip(self.index.as_mut());
        stored.map_or(Ok(()), |(store, index)| {
            store.delete_stale(index, self.note.snapshot.as_ref())
        })
    }

    fn apply_clock_move(&mut self) {
        if let Some(clock) = self
            .note
            .moved
            .and_then(|moved| Timestamp::from_nanosecond(moved).ok())
        {
            self.stream.advance(clock);
            self.stamp_by_clock();
            self.is_unsaved = true;
            self.has_outcome = true;
        }
    }
}
