//! Turns the path of a value into its place in a file.

use super::origin::Segment;
use super::results::{Excerpt, Place};
use crate::input::{PathStep, Positions};

/// A longer line, as of minified JSON, is cut to this many bytes on each side of the value's start.
const CONTEXT_BYTES: usize = 200;

/// None for a record that the file does not have, as when it has changed since it was read.
pub(super) fn locate(positions: &Positions, record: usize, path: &[Segment]) -> Option<Place> {
    let steps = path.iter().map(|segment| match segment {
        Segment::Key(key) => PathStep::Key(key),
        Segment::Index(index) => PathStep::Index(*index),
    });
    let position = positions.locate(record, steps)?;
    let text = positions.text();
    let line = positions.line(position.line);
    let value = position.range.start.min(line.end);
    let start = text.floor_char_boundary(line.start.max(value.saturating_sub(CONTEXT_BYTES)));
    let end = text.floor_char_boundary(line.end.min(value + CONTEXT_BYTES));
    Some(Place {
        line: position.line,
        column: position.column,
        excerpt: Some(Excerpt {
            text: text[start..end].into(),
            value: value - start..position.range.end.min(end) - start,
        }),
    })
}
