//! The records of a block that need the stream's state, packed for the thread that has it.

use jiff::Timestamp;

use crate::events::pattern::{FieldCell, Fields};
use crate::value::Value;

#[derive(Clone, Default)]
pub(super) struct EventBatch {
    /// Each entry has the lengths of its JSON and of its other values.
    entries: Vec<(BatchEntry, u32, u32)>,
    json: String,
    cells: Vec<FieldCell>,
    /// The number of cells that each entry has.
    width: usize,
    others: Vec<Value<'static>>,
}

/// How much of a batch has been taken.
#[derive(Clone, Copy, Default)]
pub(super) struct BatchCursor {
    entry: usize,
    json: usize,
    others: usize,
}

#[derive(Clone)]
pub(super) struct BatchEntry {
    pub line: u64,
    /// The record's place in the block.
    pub place: u64,
    /// The record's time, and the latest in the block up to it, where the plan has a time field.
    pub time: Timestamp,
    pub latest: Timestamp,
    pub route: u32,
    pub may_fire: bool,
}

impl EventBatch {
    #[inline(always)]
    pub fn push(&mut self, entry: BatchEntry, fields: &Fields<'_>) {
        self.entries
            .push((entry, fields.json.len() as u32, fields.others.len() as u32));
        if !fields.json.is_empty() {
            self.json.push_str(fields.json);
        }
        self.width = fields.cells.len();
        self.cells.extend_from_slice(fields.cells);
        if !fields.others.is_empty() {
            self.others.extend_from_slice(fields.others);
        }
    }

    /// The event at the cursor, which then moves on.
    #[inline(always)]
    pub fn next(&self, cursor: &mut BatchCursor) -> Option<(&BatchEntry, Fields<'_>)> {
        let (entry, bytes, values) = self.entries.get(cursor.entry)?;
        let start = *cursor;
        cursor.entry += 1;
        cursor.json += *bytes as usize;
        cursor.others += *values as usize;
        let fields = Fields {
            json: &self.json[start.json..cursor.json],
            cells: &self.cells[start.entry * self.width..][..self.width],
            others: &self.others[start.others..cursor.others],
            columns: None,
        };
        Some((entry, fields))
    }

    /// The entries from the cursor on.
    pub fn rest(&self, cursor: BatchCursor) -> impl ExactSizeIterator<Item = &BatchEntry> {
        self.entries[cursor.entry..].iter().map(|(entry, ..)| entry)
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.json.clear();
        self.cells.clear();
        self.others.clear();
    }
}
