//! The paths that a scan looks for, as a tree of keys, and where it found them.

use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

/// A node of the tree: a wanted path, or one that leads to a wanted path.
pub type FieldId = usize;

/// Stands for every value that is of no interest, so that noting one needs no branch.
pub const UNWANTED: FieldId = 0;
/// The record itself.
pub const ROOT: FieldId = 1;

/// The wanted paths of object keys. A slot is an index into the list that they were given in.
#[derive(Clone, Debug)]
pub struct Projection {
    nodes: Vec<ProjectionNode>,
    /// Each with its parent.
    slots: Vec<(FieldId, FieldId)>,
}

#[derive(Clone, Debug, Default)]
struct ProjectionNode {
    parent: FieldId,
    children: IndexMap<Box<[u8]>, FieldId, RandomState>,
}

/// No path at all.
impl Default for Projection {
    fn default() -> Self {
        Projection {
            nodes: vec![ProjectionNode::default(); ROOT + 1],
            slots: Vec::new(),
        }
    }
}

impl Projection {
    pub fn new<K: AsRef<str>>(paths: impl IntoIterator<Item = impl AsRef<[K]>>) -> Self {
        let mut projection = Projection::default();
        for path in paths {
            let field = path.as_ref().iter().fold(ROOT, |parent, key| {
                projection.add(parent, key.as_ref().as_bytes())
            });
            projection
                .slots
                .push((field, projection.nodes[field].parent));
        }
        projection
    }

    fn add(&mut self, parent: FieldId, key: &[u8]) -> FieldId {
        let new = self.nodes.len();
        let field = *self.nodes[parent].children.entry(key.into()).or_insert(new);
        if field == new {
            self.nodes.push(ProjectionNode {
                parent,
                ..ProjectionNode::default()
            });
        }
        field
    }

    #[inline(always)]
    pub(super) fn child(&self, parent: FieldId, key: &[u8]) -> FieldId {
        // A few keys are quicker to compare than one is to hash.
        let found = match &self.nodes[parent].children {
            few if few.len() <= 8 => few
                .iter()
                .find(|(name, _)| ***name == *key)
                .map(|(_, field)| field),
            many => many.get(key),
        };
        found.copied().unwrap_or(UNWANTED)
    }

    pub(super) fn no_spans(&self) -> Spans {
        Spans {
            // Whole cache lines, since every record writes these and other threads read their neighbours.
            of: vec![[0; 2]; self.nodes.len().next_multiple_of(4)],
            has_escape: false,
        }
    }

    /// Where the value of `slot` lies in the record that left `spans`.
    #[inline(always)]
    pub(super) fn find(&self, slot: usize, spans: &Spans) -> Option<Range<usize>> {
        let (field, mut parent) = self.slots[slot];
        let [start, end] = spans.of[field];
        let mut inner = start;
        while parent > ROOT {
            // Met only under an earlier duplicate of the parent's key.
            if inner < spans.of[parent][START] {
                return None;
            }
            inner = spans.of[parent][START];
            parent = self.nodes[parent].parent;
        }
        (end != 0).then_some(start..end)
    }
}

/// Picks one of a span's two offsets.
pub type Side = usize;
pub const START: Side = 0;
pub const END: Side = 1;

/// What a scan has noted of one record.
#[derive(Clone, Debug)]
pub struct Spans {
    /// The offsets of each field's latest value.
    pub of: Vec<[usize; 2]>,
    /// False only if the record has no escape.
    pub has_escape: bool,
}
