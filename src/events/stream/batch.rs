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
    others: Vec<Value<'static>>,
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
        self.cells.extend_from_slice(fields.cells);
        if !fields.others.is_empty() {
            self.others.extend_from_slice(fields.others);
        }
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&BatchEntry, Fields<'_>)> {
        let width = self
            .cells
            .len()
            .checked_div(self.entries.len())
            .unwrap_or(1);
        let mut later_json = self.json.as_str();
        let mut later_others = self.others.as_slice();
        self.entries.iter().zip(self.cells.chunks_exact(width)).map(
            move |((entry, bytes, values), cells)| {
                let (json, others);
                (json, later_json) = later_json.split_at(*bytes as usize);
                (others, later_others) = later_others.split_at(*values as usize);
                (
                    entry,
                    Fields {
                        json,
                        cells,
                        others,
                        columns: None,
                    },
                )
            },
        )
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.json.clear();
        self.cells.clear();
        self.others.clear();
    }
}
