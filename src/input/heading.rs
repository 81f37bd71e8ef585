//! What an output of records looks like, and which inputs can share one.

use std::sync::Arc;

use itertools::Itertools;

use super::error::ReadError;
use super::formats::csv::TableHead;
use super::origin::InputFormat;
use crate::syntax::spell_path;

/// The kind of file that an input's records make when they are written as they came.
#[derive(Clone, Debug)]
pub struct Heading {
    /// The extension of such a file.
    pub extension: &'static str,
    /// The line of a table's header in its input.
    pub line: u64,
    header: String,
    table: Option<(Vec<String>, u8, u8)>,
    input: Arc<str>,
}

impl Heading {
    pub(super) fn new(input: Arc<str>, format: InputFormat, head: Option<&TableHead>) -> Self {
        let extension = match format {
            InputFormat::Ndjson | InputFormat::Json => "ndjson",
            InputFormat::Yaml => "yaml",
            InputFormat::Csv => "csv",
            InputFormat::Tsv => "tsv",
        };
        let header =
            head.and_then(|head| Some(format!("{}{}", head.header.as_ref()?, char::from(head.dialect.newline))));
        let table = head.map(|head| (head.columns.clone(), head.dialect.delimiter, head.dialect.newline));
        Heading { extension, line: head.map_or(0, |head| head.line), header: header.unwrap_or_default(), table, input }
    }

    /// What the file starts with: a table's header as it came, or nothing.
    pub fn header(&self) -> &str {
        &self.header
    }

    /// Why the records under `next` cannot follow these in one file, if they cannot.
    pub fn conflict(&self, next: &Heading) -> Option<ReadError> {
        let list = |columns: &[String]| columns.iter().map(|column| spell_path(&[column])).join(", ");
        let (theirs, ours) = match (&next.table, &self.table) {
            (Some((theirs, ..)), Some((ours, ..))) if theirs != ours => {
                (format!("the columns {}", list(theirs)), list(ours))
            }
            (Some((_, theirs, _)), Some((_, ours, _))) if theirs != ours => {
                (format!("the delimiter {:?}", char::from(*theirs)), format!("{:?}", char::from(*ours)))
            }
            (Some(theirs), Some(ours)) if theirs == ours => return None,
            (Some(_), Some(_)) => ("one kind of line end".into(), "another".into()),
            _ if next.extension == self.extension => return None,
            _ => (format!("{} records", next.extension), self.extension.into()),
        };
        let cause = format!("it has {theirs}, and cannot share an output with {}, which has {ours}", self.input);
        Some(ReadError::new(&next.input, None, cause))
    }
}
