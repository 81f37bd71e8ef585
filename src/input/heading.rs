//! What an output of records looks like, and which inputs can share one.

use std::sync::Arc;

use itertools::Itertools;

use super::error::ReadError;
use crate::syntax::spell_path;

/// The kind of file that an input's records make when they are written as they came.
#[derive(Clone, Debug)]
pub struct Heading {
    /// The extension of such a file.
    pub extension: &'static str,
    /// The line of a table's header in its input.
    pub line: u64,
    header: String,
    table: Option<TableShape>,
    input: Arc<str>,
}

/// What tables must agree in to share an output.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct TableShape {
    pub columns: Vec<String>,
    pub delimiter: u8,
    pub newline: u8,
}

impl Heading {
    pub(super) fn new(input: &Arc<str>, extension: &'static str) -> Self {
        Heading {
            extension,
            line: 0,
            header: String::new(),
            table: None,
            input: input.clone(),
        }
    }

    /// Adds a table's shape, and its header as it came on `line`.
    pub(super) fn with_table(self, shape: TableShape, header: Option<&str>, line: u64) -> Self {
        let header = header
            .map(|header| format!("{header}{}", char::from(shape.newline)))
            .unwrap_or_default();
        Heading {
            line,
            header,
            table: Some(shape),
            ..self
        }
    }

    /// What the file starts with: a table's header as it came, or nothing.
    pub fn header(&self) -> &str {
        &self.header
    }

    /// Why the records under `next` cannot follow these in one file, if they cannot.
    pub fn conflict(&self, next: &Heading) -> Option<ReadError> {
        let list = |columns: &[String]| {
            columns
                .iter()
                .map(|column| spell_path(&[column]))
                .join(", ")
        };
        let (theirs, ours) = match (&next.table, &self.table) {
            (Some(theirs), Some(ours)) if theirs.columns != ours.columns => (
                format!("the columns {}", list(&theirs.columns)),
                list(&ours.columns),
            ),
            (Some(theirs), Some(ours)) if theirs.delimiter != ours.delimiter => (
                format!("the delimiter {:?}", char::from(theirs.delimiter)),
                format!("{:?}", char::from(ours.delimiter)),
            ),
            (Some(theirs), Some(ours)) if theirs == ours => return None,
            (Some(_), Some(_)) => ("one kind of line end".into(), "another".into()),
            _ if next.extension == self.extension => return None,
            _ => (format!("{} records", next.extension), self.extension.into()),
        };
        let cause = format!(
            "it has {theirs}, and cannot share an output with {}, which has {ours}",
            self.input
        );
        Some(ReadError::new(&next.input, None, cause))
    }
}
