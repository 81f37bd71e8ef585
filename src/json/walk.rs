//! Validates a JSON value token by token, noting the wanted fields: the way for records of any layout.

use std::ops::Range;

use super::index::IndexedText;
use super::projection::{END, FieldId, Projection, ROOT, START, Side, Spans, UNWANTED};
use super::scalar::{Scalar, non_finite_end};
use crate::limits::DATA_NESTING;
use crate::value::Value;
use crate::vector::{Lanes, Vectorized};

/// A list or object that is open.
#[derive(Clone)]
pub struct OpenContainer {
    closer: u8,
    field: FieldId,
    /// The current member's key with its quotes; empty in a list.
    pub key: Range<usize>,
}

/// Is told what a walk passes, in order.
pub trait WalkObserver {
    /// One side of a wanted list or object.
    fn bracket(&mut self, _field: FieldId, _side: Side, _at: usize) {}
    fn scalar(
        &mut self,
        _kind: Scalar,
        _field: FieldId,
        _span: Range<usize>,
        _within: &[OpenContainer],
    ) {
    }
}

impl WalkObserver for () {}

/// Gives the offset after the value at `start`, if it is valid.
pub struct JsonWalk<'a, W> {
    pub text: IndexedText<'a>,
    pub start: usize,
    /// Whether a line break is space, or the end of the record.
    pub spans_lines: bool,
    pub projection: &'a Projection,
    pub spans: &'a mut Spans,
    pub stack: &'a mut Vec<OpenContainer>,
    pub observer: &'a mut W,
}

impl<W: WalkObserver> Vectorized for JsonWalk<'_, W> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run(mut self, _: impl Lanes) -> Option<usize> {
        self.stack.clear();
        let mut at = self.start;
        let mut field = ROOT;
        loop {
            let mut is_first = false;
            match self.token(&mut at)? {
                opener @ (b'{' | b'[') if self.stack.len() < DATA_NESTING => {
                    self.bracket(field, START, at);
                    self.stack.push(OpenContainer {
                        closer: if opener == b'{' { b'}' } else { b']' },
                        field,
                        key: 0..0,
                    });
                    at += 1;
                    is_first = true;
                }
                byte => {
                    let kind = Scalar::starting_with(byte);
                    let end = kind.end(self.text, at);
                    let end = end.or_else(|| non_finite_end(self.text.bytes(), at))?;
                    self.spans.of[field] = [at, end];
                    self.observer.scalar(kind, field, at..end, self.stack);
                    at = end;
                }
            }
            field = loop {
                let Some(&OpenContainer { closer, field, .. }) = self.stack.last() else {
                    return Some(at);
                };
                let byte = self.token(&mut at)?;
                if byte == closer {
                    at += 1;
                    self.stack.pop();
                    self.bracket(field, END, at);
                    is_first = false;
                } else if is_first || byte == b',' {
                    at += usize::from(!is_first);
                    break if closer == b'}' {
                        self.key(field, &mut at)?
                    } else {
                        UNWANTED
                    };
                } else {
                    return None;
                }
            };
        }
    }
}

impl<W: WalkObserver> JsonWalk<'_, W> {
    /// Passes a key and its colon, and gives the field that they name within `parent`.
    #[inline(always)]
    fn key(&mut self, parent: FieldId, at: &mut usize) -> Option<FieldId> {
        (self.token(at)? == b'"').then_some(())?;
        let start = *at;
        let end = Scalar::String.end(self.text, start)?;
        *at = end;
        (self.token(at)? == b':').then_some(())?;
        *at += 1;
        self.stack.last_mut()?.key = start..end;
        let quoted = &self.text.bytes()[start..end];
        if parent == UNWANTED {
            Some(UNWANTED)
        } else if self.text.may_have_escape(start..end) && quoted.contains(&b'\\') {
            escaped_child(self.projection, parent, quoted)
        } else {
            Some(self.projection.child(parent, &quoted[1..quoted.len() - 1]))
        }
    }

    /// Moves past any space, and gives the byte there.
    #[inline(always)]
    fn token(&self, at: &mut usize) -> Option<u8> {
        loop {
            let byte = *self.text.bytes().get(*at)?;
            if byte > b' '
                || !(matches!(byte, b' ' | b'\t' | b'\r') || (byte == b'\n' && self.spans_lines))
            {
                return Some(byte);
            }
            *at += 1;
        }
    }

    #[inline(always)]
    fn bracket(&mut self, field: FieldId, side: Side, at: usize) {
        if field > ROOT {
            self.spans.of[field][side] = at;
            self.observer.bracket(field, side, at);
        }
    }
}

#[cold]
fn escaped_child(projection: &Projection, parent: FieldId, quoted: &[u8]) -> Option<FieldId> {
    let key = Value::from_json(str::from_utf8(quoted).ok()?);
    Some(projection.child(parent, key.as_str()?.as_bytes()))
}
