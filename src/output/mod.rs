//! Results as NDJSON, JSON, CSV, TSV, an aligned table or YAML.
//!
//! A row travels as one line of JSON, which a `RowEncoder` makes on whichever thread has the value. One `RowWriter`
//! takes the lines in order and gives them their format. It copies numbers from the lines, so they keep their spelling.
//!
//! CSV, TSV and tables need their columns before their first row. The writer holds the first rows back, `columns`
//! finds the columns in them, and `delimited` or `table` writes the cells.

mod columns;
mod delimited;
mod encoder;
mod table;
#[cfg(test)]
mod tests;
mod writer;
mod yaml;

use std::io;

pub(crate) use encoder::RowEncoder;
pub(crate) use writer::RowWriter;

use crate::expr::{Code, Node};
use crate::limits::SAMPLED_ROWS;
use crate::syntax::Diagnostic;
use crate::value::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum OutputFormat {
    #[default]
    Ndjson,
    Json,
    Csv,
    Tsv,
    Table,
    Yaml,
}

impl OutputFormat {
    pub fn has_columns(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Table)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct OutputOptions {
    pub format: OutputFormat,
    /// Text is bare in NDJSON, and has no guard against formulas in CSV and TSV.
    pub is_raw: bool,
    pub names: ColumnNames,
    /// The number of rows that settle the columns, their widths and the scale of the bars.
    pub sampled_rows: usize,
    /// Gives a table bars, beside the first column of numbers after so many fields of keys.
    pub bars_after: Option<usize>,
}

impl Default for OutputOptions {
    fn default() -> Self {
        OutputOptions {
            format: OutputFormat::default(),
            is_raw: false,
            names: ColumnNames::Unknown,
            sampled_rows: SAMPLED_ROWS,
            bars_after: None,
        }
    }
}

/// What is known of the columns before any row has come.
#[derive(Clone, Debug)]
pub(crate) enum ColumnNames {
    Unknown,
    /// The name for a row that is no object.
    Value(String),
    /// Each row is an object with these keys.
    Keys(Vec<String>),
    /// Each row is a list, with an element for each of these names.
    Elements(Vec<String>),
}

impl ColumnNames {
    /// The columns that an expression names.
    pub fn of(node: &Node) -> Self {
        let written = |node: &Node| node.span.text().trim().to_owned();
        match node.code {
            Code::Object => {
                let key = |key: &Node| Some(key.constant()?.to_text().into());
                let keys: Option<_> = node.operands.iter().step_by(2).map(key).collect();
                keys.map_or(ColumnNames::Unknown, ColumnNames::Keys)
            }
            Code::List => {
                let names = node.operands.iter().map(written).collect();
                ColumnNames::Elements(columns::numbered_apart(names))
            }
            _ if written(node) == "this" => ColumnNames::Unknown,
            _ => ColumnNames::Value(written(node)),
        }
    }
}

#[derive(Debug)]
pub(crate) enum OutputError {
    Io(io::Error),
    /// A row has a field for which there is no column.
    NoColumn(Diagnostic),
}

impl From<io::Error> for OutputError {
    fn from(error: io::Error) -> Self {
        OutputError::Io(error)
    }
}

/// Whether a cell is a finite number.
fn is_number(cell: &str) -> bool {
    cell.ends_with(|last: char| last.is_ascii_digit()) && Value::parse_number(cell).is_some()
}
