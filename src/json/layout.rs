//! Layout prediction: records from one source repeat their keys and punctuation.
//!
//! A node of the graph is a place where a scalar stands (`http.status`, `tags[]`). An edge is the literal
//! bytes that led from one such place to the next (`,"http":{"status":`) in a record that the walk accepted.
//! A place fixes which brackets are open, so every route from start to end spells valid JSON.

use std::hint::cold_path;
use std::ops::Range;

use foldhash::HashMap;

use super::index::IndexedText;
use super::projection::{FieldId, Side, Spans, UNWANTED};
use super::scalar::Scalar;
use super::walk::{OpenContainer, WalkObserver};
use crate::vector::{ByteWindow, Lanes, Vectorized, WIDTH, pad, window};

const MOST_EDGES: usize = 4096;
const MOST_EDGES_OF_A_PLACE: usize = 32;
const LONGEST_LITERAL: usize = 512;
const LONGEST_PLACE: usize = 512;

/// An index that no edge has.
const NO_EDGE: u16 = u16::MAX;

/// The layouts met so far. Edge 0 is the first of those that start a record.
#[derive(Clone, Default)]
pub struct Layouts {
    edges: Vec<Edge>,
    /// The first edge out of each place, by the keys that lead to the place.
    places: HashMap<Box<[u8]>, u16>,
}

/// One cache line.
#[derive(Clone)]
#[repr(align(64))]
struct Edge {
    /// The literal, and a bit for each byte of the window that it fills.
    literal: ByteWindow,
    mask: u32,
    /// How far on the next thing starts. The literal before a string also has its first quote.
    length: u8,
    then: Then,
    /// Whether it ends the record, or has a wanted field or bracket.
    is_noted: bool,
    /// The first edge out of the place that this one leads to.
    next: u16,
    /// Another edge out of the same place.
    sibling: u16,
    field: u32,
    /// The sides of wanted lists and objects, by how far before the literal's end they lie.
    brackets: Box<[(FieldId, Side, usize)]>,
}

/// What follows an edge's literal.
#[derive(Clone, Copy, PartialEq)]
enum Then {
    Scalar(Scalar),
    /// More of a literal that is longer than a window.
    More,
    End,
}

/// Gives the offset after the value at `start`, if it has a known layout. Near the end of `bytes`, none has.
pub struct Prediction<'a> {
    pub layouts: &'a Layouts,
    pub text: IndexedText<'a>,
    pub start: usize,
    pub spans: &'a mut Spans,
}

impl Vectorized for Prediction<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run(self, lanes: impl Lanes) -> Option<usize> {
        let Prediction {
            layouts,
            text,
            start: mut at,
            spans,
        } = self;
        let edges = layouts.edges.as_slice();
        let spans = spans.of.as_mut_slice();
        let mut edge = edges.first()?;
        loop {
            let ahead = text.lookahead(at)?;
            if !lanes.same(window(ahead.bytes(), 0)?, &edge.literal) & edge.mask == 0 {
                let distance = usize::from(edge.length);
                let start = at + distance;
                let end = match edge.then {
                    Then::Scalar(scalar) => scalar.short_end(ahead, distance).or_else(
                        #[inline(always)]
                        || {
                            cold_path();
                            scalar.any_end(text, start)
                        },
                    ),
                    Then::More | Then::End => Some(start),
                };
                if let Some(end) = end {
                    if edge.is_noted {
                        for &(field, side, distance) in &edge.brackets {
                            spans.get_mut(field)?[side] = start - distance;
                        }
                        if edge.then == Then::End {
                            return Some(end);
                        }
                        *spans.get_mut(edge.field as FieldId)? = [start, end];
                    }
                    at = end;
                    edge = edges.get(usize::from(edge.next))?;
                    continue;
                }
            }
            edge = edges.get(usize::from(edge.sibling))?;
        }
    }
}

/// Adds the layout of one valid record to the graph, as a walk passes over it.
pub struct LayoutLearner<'a> {
    layouts: &'a mut Layouts,
    bytes: &'a [u8],
    /// Where the next literal starts.
    at: usize,
    /// The first edge out of the current place, which is yet to be added if the place is new.
    /// None once a bound was met.
    first: Option<u16>,
    /// The brackets since the last scalar, by their offsets.
    brackets: Vec<(FieldId, Side, usize)>,
    /// The size of the graph before, and the edges that were given a sibling since.
    old_edges: usize,
    relinked: Vec<usize>,
}

impl<'a> LayoutLearner<'a> {
    pub fn new(layouts: &'a mut Layouts, bytes: &'a [u8], at: usize) -> Self {
        let old_edges = layouts.edges.len();
        LayoutLearner {
            layouts,
            bytes,
            at,
            first: Some(0),
            brackets: Vec::new(),
            old_edges,
            relinked: Vec::new(),
        }
    }

    /// Keeps the whole layout of a record that ends at `end`, or none of it.
    pub fn finish(mut self, end: Option<usize>) {
        if end
            .and_then(|end| self.pass_literal(end, Then::End, UNWANTED, &[]))
            .is_some()
        {
            return;
        }
        let Layouts { edges, places } = self.layouts;
        for index in self.relinked {
            edges[index].sibling = NO_EDGE;
        }
        if edges.len() > self.old_edges {
            edges.truncate(self.old_edges);
            places.retain(|_, first| usize::from(*first) < self.old_edges);
        }
    }

    /// Takes the edges for the bytes up to `end`, and gives the first edge after them.
    fn pass_literal(
        &mut self,
        end: usize,
        then: Then,
        field: FieldId,
        within: &[OpenContainer],
    ) -> Option<u16> {
        let mut first = self.first?;
        if end - self.at > LONGEST_LITERAL {
            return None;
        }
        while end - self.at >= WIDTH {
            first = self.take_edge(first, self.at + WIDTH, Then::More, UNWANTED, within)?;
            self.at += WIDTH;
        }
        self.take_edge(first, end, then, field, within)
    }

    /// Finds or adds the edge for the bytes up to `end` among `first` and its siblings, and gives its `next`.
    fn take_edge(
        &mut self,
        first: u16,
        end: usize,
        then: Then,
        field: FieldId,
        within: &[OpenContainer],
    ) -> Option<u16> {
        let text = &self.bytes[self.at..end + usize::from(then == Then::Scalar(Scalar::String))];
        let Layouts { edges, places } = &mut *self.layouts;
        let literal = pad(text);
        let mut index = usize::from(first);
        let mut last = None;
        let mut siblings = 0;
        while let Some(edge) = edges.get(index) {
            if edge.literal == literal && edge.then == then {
                return Some(edge.next);
            }
            last = Some(index);
            index = edge.sibling.into();
            siblings += 1;
        }
        if edges.len() == MOST_EDGES || siblings == MOST_EDGES_OF_A_PLACE {
            return None;
        }
        let added = edges.len() as u16;
        let next = match then {
            Then::Scalar(_) => *places
                .entry(place(self.bytes, within)?)
                .or_insert(added + 1),
            Then::More => added + 1,
            Then::End => NO_EDGE,
        };
        if let Some(last) = last {
            edges[last].sibling = added;
            self.relinked.push(last);
        }
        let brackets = if then == Then::More {
            [].iter()
        } else {
            self.brackets.iter()
        };
        edges.push(Edge {
            literal,
            mask: ((1_u64 << text.len()) - 1) as u32,
            length: (end - self.at) as u8,
            then,
            is_noted: then == Then::End || field != UNWANTED || brackets.len() > 0,
            next,
            sibling: NO_EDGE,
            field: field as u32,
            brackets: brackets
                .map(|&(field, side, at)| (field, side, end - at))
                .collect(),
        });
        Some(next)
    }
}

/// Names a place by the keys that lead to it, with `[` for a list.
fn place(bytes: &[u8], within: &[OpenContainer]) -> Option<Box<[u8]>> {
    let step = |frame: &OpenContainer| {
        if frame.key.is_empty() {
            b"["
        } else {
            &bytes[frame.key.clone()]
        }
    };
    let name: Box<[u8]> = within
        .iter()
        .flat_map(step)
        .copied()
        .take(LONGEST_PLACE)
        .collect();
    (name.len() < LONGEST_PLACE).then_some(name)
}

impl WalkObserver for LayoutLearner<'_> {
    fn bracket(&mut self, field: FieldId, side: Side, at: usize) {
        self.brackets.push((field, side, at));
    }

    fn scalar(
        &mut self,
        kind: Scalar,
        field: FieldId,
        span: Range<usize>,
        within: &[OpenContainer],
    ) {
        self.first = self.pass_literal(span.start, Then::Scalar(kind), field, within);
        self.at = span.end;
        self.brackets.clear();
    }
}
