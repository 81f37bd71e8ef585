//! CSV and TSV: rows, the header, and cells as values.

mod dialect;
mod header;
mod header_check;
mod rows;
mod stray;
mod table;
#[cfg(test)]
mod tests;

use std::str::FromStr;

pub(in crate::input) use dialect::Dialect;
pub(in crate::input) use header::TableHead;
pub(in crate::input) use rows::CsvRows;
pub(in crate::input) use table::CsvTable;
pub(crate) use table::is_named_like;

use crate::value::DecimalMark;

/// What cannot be told from a CSV file itself.
#[derive(Clone, Debug, Default)]
pub struct CsvOptions {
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

/// A character that can stand between cells, parsed from itself or from `tab`.
#[derive(Clone, Copy, Debug)]
pub struct Delimiter(pub(in crate::input) u8);

impl Delimiter {
    fn new(byte: u8) -> Option<Self> {
        (byte == b'\t' || (matches!(byte, b' '..=b'~') && byte != b'"')).then_some(Delimiter(byte))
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
