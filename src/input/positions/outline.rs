//! The outline of a record: a tree of where each of its values is written.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::PathStep;
use crate::input::formats::csv::is_named_like;

/// One value of a record. Its clones share their members, as a YAML alias does.
#[derive(Clone, Debug)]
pub(in crate::input) struct Outline {
    /// The bytes that the value is written in, from the start of its record.
    pub range: Range<usize>,
    pub shape: OutlineShape,
}

#[derive(Clone, Debug)]
pub(in crate::input) enum OutlineShape {
    /// The scalar as text, with no quotes or escapes.
    Scalar(Arc<str>),
    List(Arc<[Outline]>),
    Object(Arc<OutlineFields>),
}

/// The fields of an object. Duplicates are kept, and the last of them counts.
#[derive(Debug)]
pub(in crate::input) struct OutlineFields {
    pub all: Vec<(Arc<str>, Outline)>,
    /// Whether the keys are a table's columns, which a name finds in any case.
    are_columns: bool,
    index: OnceLock<HashMap<Arc<str>, usize>>,
}

impl Outline {
    pub fn scalar(range: Range<usize>, text: &str) -> Self {
        let shape = OutlineShape::Scalar(text.into());
        Outline { range, shape }
    }

    pub fn list(range: Range<usize>, items: Vec<Outline>) -> Self {
        let shape = OutlineShape::List(items.into());
        Outline { range, shape }
    }

    pub fn object(range: Range<usize>, fields: Vec<(Arc<str>, Outline)>) -> Self {
        Self::with_fields(range, fields, false)
    }

    pub fn row(range: Range<usize>, cells: Vec<(Arc<str>, Outline)>) -> Self {
        Self::with_fields(range, cells, true)
    }

    fn with_fields(range: Range<usize>, all: Vec<(Arc<str>, Outline)>, are_columns: bool) -> Self {
        let shape = OutlineShape::Object(Arc::new(OutlineFields {
            all,
            are_columns,
            index: OnceLock::new(),
        }));
        Outline { range, shape }
    }

    /// The value at `path` or its nearest parent, and whether it is the parent.
    pub fn nearest<'p>(&self, path: impl IntoIterator<Item = PathStep<'p>>) -> (&Outline, bool) {
        let mut value = self;
        for step in path {
            match value.get(step) {
                Some(member) => value = member,
                None => return (value, true),
            }
        }
        (value, false)
    }

    fn get(&self, step: PathStep<'_>) -> Option<&Outline> {
        match (&self.shape, step) {
            (OutlineShape::List(items), PathStep::Index(index)) => items.get(index),
            (OutlineShape::Object(fields), PathStep::Key(key)) => fields.get(key),
            _ => None,
        }
    }
}

impl OutlineFields {
    /// So few keys are quicker to compare than to index.
    const FEW: usize = 12;

    pub fn get(&self, key: &str) -> Option<&Outline> {
        let keys = || self.all.iter().map(|(key, _)| key);
        let mut found = if self.all.len() <= Self::FEW {
            keys().rposition(|own| **own == *key)
        } else {
            let index = self
                .index
                .get_or_init(|| keys().cloned().zip(0..).collect());
            index.get(key).copied()
        };
        if found.is_none() && self.are_columns {
            found = keys().position(|column| is_named_like(column, key));
        }
        found.map(|found| &self.all[found].1)
    }
}
