//! Events: the fields that are wanted of one as it passes, and the copy that runs share.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::spec::queries::pattern::StepFilter;
use crate::value::{Number, Value};

/// The value at one path of a record. What lies in the record's JSON is not copied out of it.
///
/// It is two words, since the speed of matching is mostly that of the cache.
#[derive(Clone, Copy, Debug)]
pub(crate) enum FieldCell {
    Absent,
    Number(i64, u8),
    /// A short text, as the last so many of these bytes.
    Word([u8; WORD_BYTES], u8),
    Text(JsonRange),
    Json(JsonRange),
    /// The place of a value that lies in no JSON, among the record's others.
    Other(usize),
}

const WORD_BYTES: usize = 14;

/// Offsets in a record's JSON, in one word: a cell that is written in parts and then moved stalls the processor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JsonRange(u64);

impl JsonRange {
    #[inline(always)]
    fn new(Range { start, end }: Range<usize>) -> Self {
        JsonRange((start as u64) << 32 | end as u64)
    }

    #[inline(always)]
    fn of(self, json: &str) -> &str {
        &json[(self.0 >> 32) as usize..self.0 as u32 as usize]
    }
}

impl FieldCell {
    #[inline]
    pub fn new(value: Option<Value<'_>>, json: &str, others: &mut Vec<Value<'static>>) -> Self {
        let place = |part: &str| {
            let start = part.as_ptr().addr().checked_sub(json.as_ptr().addr())?;
            let end = start + part.len();
            if end <= json.len() {
                Some(JsonRange::new(start..end))
            } else {
                None
            }
        };
        match value {
            None => FieldCell::Absent,
            Some(Value::Number(number)) if let Some((digits, places)) = number.as_short() => {
                FieldCell::Number(digits, places)
            }
            Some(Value::Text(text)) if let Some(place) = place(&text) => FieldCell::Text(place),
            Some(value) if let Some(place) = value.json().and_then(place) => FieldCell::Json(place),
            Some(value) => {
                others.push(value.into_owned());
                FieldCell::Other(others.len() - 1)
            }
        }
    }

    /// Whether it can be read without the record's JSON.
    #[inline]
    pub fn stands_alone(&self) -> bool {
        !matches!(self, FieldCell::Text(_) | FieldCell::Json(_))
    }

    /// Becomes the cell of a value whose place in `json` is known. Without `has_escape`, no string there has one.
    ///
    /// It is written in place, since to move a cell that has just been written in parts stalls the processor.
    #[inline(always)]
    pub fn point_at(&mut self, span: Range<usize>, json: &str, has_escape: bool) {
        match &json.as_bytes()[span.clone()] {
            [b'"', text @ .., _] if !(has_escape && text.contains(&b'\\')) => {
                match json.as_bytes()[..span.end - 1].last_chunk() {
                    Some(bytes) if text.len() <= WORD_BYTES => {
                        *self = FieldCell::Word(*bytes, text.len() as u8);
                    }
                    _ => *self = FieldCell::Text(JsonRange::new(span.start + 1..span.end - 1)),
                }
            }
            text if let Some((digits, places)) = Number::parse_short(text) => {
                *self = FieldCell::Number(digits, places);
            }
            _ => *self = FieldCell::Json(JsonRange::new(span)),
        }
    }
}

/// A record's values at a list of paths.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    pub json: &'a str,
    pub cells: &'a [FieldCell],
    pub others: &'a [Value<'static>],
    /// The cell of each path, where they are not simply in order.
    pub columns: Option<&'a [usize]>,
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub fn get(&self, field: usize) -> Option<Value<'a>> {
        match self.cell(field) {
            &FieldCell::Number(digits, places) => {
                Some(Value::Number(Number::from_short(digits, places)))
            }
            cell => value_of(cell, self.json, self.others),
        }
    }

    /// The number that lies in a cell.
    #[inline(always)]
    pub fn number(&self, field: usize) -> Option<Number> {
        match *self.cell(field) {
            FieldCell::Number(digits, places) => Some(Number::from_short(digits, places)),
            _ => None,
        }
    }

    /// Appends a text that lies in a cell or in the JSON, and then `end`. Says whether there is such a text.
    #[inline(always)]
    pub fn append_text(&self, field: usize, end: u8, bytes: &mut Vec<u8>) -> bool {
        match self.cell(field) {
            // A copy of fixed length needs no call, and can be read back at once.
            FieldCell::Word(word, length) => {
                let mut padded = [end; 16];
                padded[..WORD_BYTES].copy_from_slice(word);
                let unused = WORD_BYTES - usize::from(*length);
                let text = u128::from_le_bytes(padded) >> (8 * unused);
                let whole = bytes.len() + usize::from(*length) + 1;
                bytes.extend_from_slice(&text.to_le_bytes());
                bytes.truncate(whole);
            }
            FieldCell::Text(place) => {
                bytes.extend_from_slice(place.of(self.json).as_bytes());
                bytes.push(end);
            }
            _ => return false,
        }
        true
    }

    /// The bytes of a text that lies in a cell or in the JSON, which is quicker than its value.
    #[inline(always)]
    pub fn plain_text(&self, field: usize) -> Option<&'a [u8]> {
        match self.cell(field) {
            FieldCell::Word(bytes, length) => bytes.get(WORD_BYTES - usize::from(*length)..),
            FieldCell::Text(place) => Some(place.of(self.json).as_bytes()),
            _ => None,
        }
    }

    #[inline(always)]
    fn cell(&self, field: usize) -> &'a FieldCell {
        &self.cells[self.columns.map_or(field, |columns| columns[field])]
    }

    /// The record itself, which is at the first path of every list.
    pub fn whole(&self) -> Value<'a> {
        self.get(0).unwrap_or_default()
    }

    #[inline(always)]
    pub fn to_owned(self) -> Projected {
        let cells = match self.columns {
            Some(columns) => gather(columns.len(), |field| self.cells[columns[field]]),
            None => Cells::from_slice(self.cells),
        };
        let others = if self.others.is_empty() {
            Box::default()
        } else {
            self.others.into()
        };
        Projected {
            cells,
            json: if self.json.is_empty() {
                Box::default()
            } else {
                self.json.into()
            },
            others,
        }
    }
}

#[inline(never)]
fn value_of<'a>(
    cell: &'a FieldCell,
    json: &'a str,
    others: &'a [Value<'static>],
) -> Option<Value<'a>> {
    Some(match cell {
        FieldCell::Absent => return None,
        &FieldCell::Number(digits, places) => Value::Number(Number::from_short(digits, places)),
        FieldCell::Word(bytes, length) => {
            str::from_utf8(&bytes[WORD_BYTES - usize::from(*length)..])
                .ok()?
                .into()
        }
        FieldCell::Text(place) => place.of(json).into(),
        FieldCell::Json(place) => Value::from_json(place.of(json)),
        FieldCell::Other(place) => others[*place].borrowed(),
    })
}

type Cells = SmallVec<[FieldCell; FEW_CELLS]>;
const FEW_CELLS: usize = 6;

/// This many cells, with less work for each than collecting them takes.
#[inline(always)]
fn gather(count: usize, mut cell: impl FnMut(usize) -> FieldCell) -> Cells {
    let mut cells = match count {
        ..=FEW_CELLS => Cells::from_buf_and_len([FieldCell::Absent; FEW_CELLS], count),
        _ => Cells::from_elem(FieldCell::Absent, count),
    };
    for (field, room) in cells.iter_mut().enumerate() {
        *room = cell(field);
    }
    cells
}

/// [`Fields`] that borrow nothing.
#[derive(Clone, Debug)]
pub(crate) struct Projected {
    cells: Cells,
    json: Box<str>,
    others: Box<[Value<'static>]>,
}

impl Projected {
    pub fn new<'p>(record: &Value<'_>, paths: impl IntoIterator<Item = &'p Vec<String>>) -> Self {
        let json = record.json().unwrap_or_default();
        let mut others = Vec::new();
        let cells = paths
            .into_iter()
            .map(|path| FieldCell::new(record.clone().at(path), json, &mut others))
            .collect();
        Projected {
            cells,
            json: json.into(),
            others: others.into(),
        }
    }

    #[inline(always)]
    pub fn fields(&self) -> Fields<'_> {
        Fields {
            json: &self.json,
            cells: &self.cells,
            others: &self.others,
            columns: None,
        }
    }
}

/// An event on its way into a matcher.
#[derive(Clone, Copy)]
pub(crate) struct Arrival<'a> {
    /// The event's type, as `SequencePattern::kind` gives it.
    pub kind: Option<usize>,
    /// Whether it also answers to `event`, as a message that a rule sends does not.
    pub is_record: bool,
    /// This tells the event from every other, and is the same if it arrives again.
    pub identity: u128,
    /// The event's values at the pattern's paths.
    pub fields: Fields<'a>,
}

impl Arrival<'_> {
    /// Whether it has the type of a step or negation.
    #[inline]
    pub(super) fn is_for(&self, filter: &StepFilter) -> bool {
        self.kind == Some(filter.kind) || filter.is_any_record && self.is_record
    }
}

/// An event that a run took, or that a negation may ask about.
#[derive(Debug)]
pub(super) struct KeptEvent {
    /// The event's place among all that the matcher has seen.
    pub number: u64,
    /// The event's place on the window's scale: nanoseconds, or events of its partition.
    pub mark: i128,
    pub identity: u128,
    pub record: Projected,
}

/// An arrival, which is copied only when something first keeps it.
pub(super) struct Candidate<'a> {
    pub arrival: &'a Arrival<'a>,
    pub number: u64,
    pub mark: i128,
    pub kept: Option<Arc<KeptEvent>>,
}

impl Candidate<'_> {
    #[inline]
    pub fn keep(&mut self) -> Arc<KeptEvent> {
        if let Some(kept) = &self.kept {
            return kept.clone();
        }
        let kept = self.copy();
        self.kept.insert(kept).clone()
    }

    /// The same where nothing is likely to keep it later, which spares counting the references.
    #[inline]
    pub fn keep_last(&mut self) -> Arc<KeptEvent> {
        self.kept.take().unwrap_or_else(|| self.copy())
    }

    #[inline(never)]
    fn copy(&self) -> Arc<KeptEvent> {
        Arc::new(KeptEvent {
            number: self.number,
            mark: self.mark,
            identity: self.arrival.identity,
            record: self.arrival.fields.to_owned(),
        })
    }
}
