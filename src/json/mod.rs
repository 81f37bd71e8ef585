//! The projecting scan: validates a JSON value in full, and notes where the wanted paths' values lie.
//!
//! `index` makes a first pass over a whole text. `layout` then follows the records' usual layouts, and `walk` takes any other.
//! It works on bytes; UTF-8 is the caller's to check. Why a value is invalid is serde_json's to say.

mod index;
mod layout;
mod projection;
mod scalar;
#[cfg(test)]
mod tests;
mod walk;

use std::ops::Range;

pub(crate) use index::{IndexedText, TextIndex};
use layout::{LayoutLearner, Layouts, Prediction};
pub(crate) use projection::Projection;
use projection::{ROOT, Spans, UNWANTED};
use walk::{JsonWalk, OpenContainer, WalkObserver};

use crate::value::Value;
use crate::vector::{Baseline, Machine, Widest};

/// The bytes after a value that a scan at full speed reads.
pub(crate) const PADDING: usize = index::LOOKAHEAD + 1;

/// Predictions earn credit and misses cost it. Data that never repeats runs out, and is then only walked,
/// with a new try after each pause.
const MOST_CREDIT: i32 = 2048;
const COST_OF_A_MISS: i32 = 4;
const RECORDS_PER_PAUSE: u32 = 128;
/// After this many pauses the graph is taken to be of data that has gone by.
const PAUSES_BEFORE_RESET: u32 = 2048;

/// Scans one value after another, and gets faster as their layouts repeat.
#[derive(Clone)]
pub(crate) struct Scanner {
    projection: Projection,
    spans_lines: bool,
    spans: Spans,
    stack: Vec<OpenContainer>,
    layouts: Layouts,
    credit: i32,
    paused_for: u32,
    pauses: u32,
}

impl Scanner {
    /// With `spans_lines`, a line break within a value is space; without, it is an error.
    pub fn new(projection: Projection, spans_lines: bool) -> Self {
        let spans = projection.no_spans();
        let stack = Vec::new();
        let layouts = Layouts::default();
        // A lone document has nothing to gain from being learnt.
        Scanner {
            projection,
            spans_lines,
            spans,
            stack,
            layouts,
            credit: MOST_CREDIT,
            paused_for: 1,
            pauses: 0,
        }
    }

    /// The offset after the valid value that starts exactly at `start`. What follows it is not judged, but the
    /// scan is fastest where [`PADDING`] bytes do.
    #[inline(always)]
    pub fn scan(&mut self, text: IndexedText<'_>, start: usize) -> Option<usize> {
        self.scan_with(Widest, text, start)
    }

    /// Makes the last record's offsets count from `origin`, which lies before it.
    #[inline]
    pub fn count_from(&mut self, origin: usize) {
        for offset in self.spans.of.as_flattened_mut() {
            *offset = offset.saturating_sub(origin);
        }
    }

    /// The value of `slot` in the record that was last scanned with success. `text` holds the record, and starts
    /// at `offset` in the bytes that were scanned.
    #[inline(always)]
    pub fn value<'a>(&self, slot: usize, text: &'a str, offset: usize) -> Option<Value<'a>> {
        self.value_at(self.span(slot)?, text, offset)
    }

    /// The same for a key of the record itself; none if no wanted path starts with it.
    #[inline]
    pub fn field<'a>(&self, key: &str, text: &'a str, offset: usize) -> Option<Option<Value<'a>>> {
        let field =
            Some(self.projection.child(ROOT, key.as_bytes())).filter(|field| *field != UNWANTED)?;
        let [start, end] = self.spans.of[field];
        Some(if end == 0 {
            None
        } else {
            self.value_at(start..end, text, offset)
        })
    }

    #[inline(always)]
    fn value_at<'a>(&self, span: Range<usize>, text: &'a str, offset: usize) -> Option<Value<'a>> {
        let json = text.get(span.start - offset..span.end - offset)?;
        Some(match json.as_bytes() {
            [b'"', .., _] if !self.spans.has_escape => json.get(1..json.len() - 1)?.into(),
            _ => Value::from_json(json),
        })
    }

    /// Where the value of `slot` lies in the bytes that were scanned.
    #[inline(always)]
    pub fn span(&self, slot: usize) -> Option<Range<usize>> {
        self.projection.find(slot, &self.spans)
    }

    /// False only if the last record has no escape.
    #[inline]
    pub fn has_escape(&self) -> bool {
        self.spans.has_escape
    }

    /// Where the value lies that was last scanned with success.
    #[inline]
    pub fn whole(&self) -> Range<usize> {
        let [start, end] = self.spans.of[ROOT];
        start..end
    }

    #[inline(always)]
    fn scan_with(
        &mut self,
        machine: impl Machine,
        text: IndexedText<'_>,
        start: usize,
    ) -> Option<usize> {
        self.spans.of.fill([0; 2]);
        let end = if self.paused_for > 0 {
            self.paused_for -= 1;
            machine.run(self.walk(text, start, &mut ()))?
        } else if let Some(end) = machine.run(Prediction {
            layouts: &self.layouts,
            text,
            start,
            spans: &mut self.spans,
        }) {
            self.credit = MOST_CREDIT.min(self.credit + 1);
            end
        } else {
            self.learn(text, start)?
        };
        self.spans.of[ROOT] = [start, end];
        self.spans.has_escape = text.may_have_escape(start..end);
        Some(end)
    }

    #[cold]
    fn learn(&mut self, text: IndexedText<'_>, start: usize) -> Option<usize> {
        self.credit -= COST_OF_A_MISS;
        if self.credit < 0 {
            self.credit = 0;
            self.paused_for = RECORDS_PER_PAUSE;
            self.pauses += 1;
        }
        if self.pauses == PAUSES_BEFORE_RESET {
            self.layouts = Layouts::default();
            self.credit = MOST_CREDIT;
            self.pauses = 0;
        }
        let mut layouts = std::mem::take(&mut self.layouts);
        let mut learner = LayoutLearner::new(&mut layouts, text.bytes(), start);
        let end = Baseline.run(self.walk(text, start, &mut learner));
        learner.finish(end);
        self.layouts = layouts;
        end
    }

    #[inline]
    fn walk<'a, W: WalkObserver>(
        &'a mut self,
        text: IndexedText<'a>,
        start: usize,
        observer: &'a mut W,
    ) -> JsonWalk<'a, W> {
        let Scanner {
            projection,
            spans,
            stack,
            ..
        } = self;
        JsonWalk {
            text,
            start,
            spans_lines: self.spans_lines,
            projection,
            spans,
            stack,
            observer,
        }
    }
}
