//! CSV and TSV.
//!
//! `header` finds the dialect and the header in the start of a file, and `header_check` refuses one that seems to be
//! a row or a title. `rows` splits a block into cells, and `table` binds a job's paths to them. `reader` ties these
//! to the pipeline.

mod dialect;
mod header;
mod header_check;
mod notation;
mod parity;
mod reader;
mod rows;
pub(in crate::input) mod skipper;
mod stray;
mod table;
#[cfg(test)]
mod tests;

use std::str::FromStr;

pub(in crate::input) use dialect::Dialect;
pub(in crate::input) use header::TableHead;
pub(crate) use notation::CellUse;
pub(in crate::input) use reader::TableReader;
use rows::CsvRows;
pub(in crate::input) use table::CsvTable;
pub(crate) use table::is_named_like;

use crate::value::DecimalMark;

/// What cannot be told from a CSV file itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct CsvOptions {
    /// The names of the columns, for a file with no header.
    pub columns: Option<Vec<String>>,
    /// The character between cells. Left out, it is the one that gives rows of equal width.
    pub delimiter: Option<Delimiter>,
    /// The lines above the header to pass over.
    pub skip_lines: usize,
    /// How numbers with a comma in them are read. Left out, they are text.
    pub decimal_mark: Option<DecimalMark>,
    /// Whether a row may be shorter than the header, and then has empty cells at its end.
    pub ragged: bool,
    /// Whether the header is one, however much it looks like a row or a title. `columns` then renames its columns.
    pub has_header: bool,
    /// Whether a quote is text like any other.
    pub no_quotes: bool,
    /// Whether a quoted cell may hold lines that look like rows of the table.
    pub trusts_quotes: bool,
}

impl CsvOptions {
    /// Whether these make sense only for a table, so that input of no named format is one.
    pub fn implies_table(&self) -> bool {
        self.columns.is_some() || self.delimiter.is_some() || self.has_header || self.no_quotes
    }
}

/// A character that can stand between cells, parsed from itself or from `tab`.
#[derive(Clone, Copy, Debug)]
pub struct Delimiter(u8);

impl Delimiter {
    fn new(byte: u8) -> Option<Self> {
        match byte {
            b'"' => None,
            b'\t' | b' '..=b'~' => Some(Delimiter(byte)),
            _ => None,
        }
    }
}

impl FromStr for Delimiter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let delimiter = match text.as_bytes() {
            b"tab" | br"\t" => Delimiter::new(b'\t'),
            [byte] => Delimiter::new(*byte),
            _ => None,
        };
        delimiter.ok_or("a delimiter is `tab`, or one ASCII character that is not a quote")
    }
}
