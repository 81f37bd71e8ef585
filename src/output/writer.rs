//! Takes rows as lines of JSON, and writes them in their format.

use std::io::Write;

use itertools::{Either, Itertools};

use super::columns::Field;
use super::delimited::Delimited;
use super::table::Table;
use super::{ColumnNames, OutputError, OutputFormat, OutputOptions, yaml};
use crate::syntax::Diagnostic;
use crate::value::{Cursor, Text, Value};

/// The size at which text is passed on, though more rows are at hand.
const BUFFER_BYTES: usize = 64 << 10;

pub(crate) struct RowWriter<W> {
    options: OutputOptions,
    out: W,
    buffer: Vec<u8>,
    /// The number of lines that have been written.
    written: usize,
    /// The lines that wait for the columns to be settled, and their number.
    held: String,
    held_lines: usize,
    layout: Option<Layout>,
}

/// The columns, once they are settled.
struct Layout {
    root: Field,
    width: usize,
    /// The number of lines that they were found in.
    sampled: usize,
    style: CellStyle,
}

enum CellStyle {
    Delimited(Delimited),
    Table(Table),
}

impl<W: Write> RowWriter<W> {
    pub fn new(options: OutputOptions, out: W) -> Self {
        RowWriter {
            options,
            out,
            buffer: Vec::new(),
            written: 0,
            held: String::new(),
            held_lines: 0,
            layout: None,
        }
    }

    /// Takes whole lines, from a `RowEncoder` or of compact JSON. It writes all that need not wait for their columns.
    pub fn write(&mut self, lines: &[u8]) -> Result<(), OutputError> {
        if self.options.format == OutputFormat::Ndjson {
            self.out.write_all(lines)?;
            return self.flush();
        }
        let lines = simdutf8::basic::from_utf8(lines).expect("JSON is UTF-8");
        let taken = (lines.split_terminator('\n')).try_for_each(|line| self.take(line));
        self.flush().and(taken)
    }

    /// Whether some rows wait for their columns.
    pub fn is_holding(&self) -> bool {
        self.held_lines > 0
    }

    /// Whether it is too late for a row to bring this key.
    pub fn refuses(&self, key: &str) -> bool {
        self.layout
            .as_ref()
            .is_some_and(|layout| !layout.root.has_field(key))
    }

    /// Writes the rows that wait, with the columns that they have.
    pub fn release(&mut self) -> Result<(), OutputError> {
        if self.is_holding() {
            self.settle()?;
        }
        self.flush()
    }

    /// Ends the output. No row may follow.
    pub fn finish(&mut self) -> Result<(), OutputError> {
        let has_names = !matches!(self.options.names, ColumnNames::Unknown);
        match self.options.format {
            OutputFormat::Json if self.written == 0 => self.buffer.extend(b"[]\n"),
            OutputFormat::Json => self.buffer.extend(b"\n]\n"),
            format if format.has_columns() && self.layout.is_none() && has_names => {
                self.settle()?;
            }
            _ => {}
        }
        self.release()
    }

    fn take(&mut self, line: &str) -> Result<(), OutputError> {
        match (self.options.format, &mut self.layout) {
            (OutputFormat::Json, _) => {
                let before = if self.written == 0 { b"[\n" } else { b",\n" };
                self.buffer.extend_from_slice(before);
                self.buffer.extend_from_slice(line.as_bytes());
            }
            (OutputFormat::Yaml, _) => yaml::push_document(line, &mut self.buffer),
            (_, Some(layout)) => {
                for row in rows_in(line, layout.root.has_column()) {
                    let cells = layout.cells(row, self.written + 1)?;
                    layout.style.push_row(&cells, false, &mut self.buffer);
                }
            }
            (_, None) => return self.hold(line),
        }
        self.written += 1;
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    fn hold(&mut self, line: &str) -> Result<(), OutputError> {
        self.held.extend([line, "\n"]);
        self.held_lines += 1;
        if self.held_lines >= self.options.sampled_rows {
            self.settle()?;
        }
        Ok(())
    }

    /// Finds the columns in the rows that wait, and writes the header and those rows.
    fn settle(&mut self) -> Result<(), OutputError> {
        let held = std::mem::take(&mut self.held);
        let lines = || held.split_terminator('\n');
        let mut root = Field::root(&self.options.names);
        for row in lines().flat_map(|line| rows_in(line, false)) {
            root.learn(row);
        }
        let columns = root.settle(&self.options.names);
        let delimited = |delimiter| {
            CellStyle::Delimited(Delimited {
                delimiter,
                guards_formulas: !self.options.is_raw,
            })
        };
        let mut layout = Layout {
            root,
            width: columns.len(),
            sampled: std::mem::take(&mut self.held_lines),
            style: delimited(b','),
        };
        if self.options.format == OutputFormat::Tsv {
            layout.style = delimited(b'\t');
        } else if self.options.format == OutputFormat::Table {
            let mut table = Table::new(&columns);
            for row in lines().flat_map(|line| rows_in(line, false)) {
                table.measure(&layout.cells(row, 0)?);
            }
            if let Some(keys) = self.options.bars_after {
                table.add_bars(&columns, keys);
            }
            layout.style = CellStyle::Table(table);
        }
        let header = columns.iter().map(|column| column.name.as_str().into());
        (layout.style).push_row(&header.collect_vec(), true, &mut self.buffer);
        self.layout = Some(layout);
        lines().try_for_each(|line| self.take(line))
    }

    fn flush(&mut self) -> Result<(), OutputError> {
        let written = self.out.write_all(&self.buffer);
        self.buffer.clear();
        written?;
        Ok(self.out.flush()?)
    }
}

impl Layout {
    /// The cells of a row in the result that has this number.
    fn cells<'a>(&self, row: &'a str, number: usize) -> Result<Vec<Text<'a>>, OutputError> {
        let mut cells = vec![Text::from(""); self.width];
        match self.root.fill(row, &mut cells) {
            Ok(()) => Ok(cells),
            Err(keys) => Err(self.no_column(&keys, row, number)),
        }
    }

    #[cold]
    fn no_column(&self, keys: &[String], row: &str, number: usize) -> OutputError {
        let what = match keys {
            [] => "a value that is no object".into(),
            _ => Diagnostic::quoted(&keys.iter().rev().join(".")).to_string(),
        };
        let message = format!(
            "result {number} has {what}, for which the first {} gave no column; the output ends before {}",
            self.sampled,
            Value::from_json(row).brief(),
        );
        let help =
            "name the columns, as in `{id, note: note ?? null}`, or choose a format that has none";
        OutputError::NoColumn(Diagnostic::unplaced(message).help(help))
    }
}

impl CellStyle {
    fn push_row(&mut self, cells: &[Text<'_>], is_header: bool, out: &mut Vec<u8>) {
        match self {
            CellStyle::Delimited(delimited) => delimited.push_row(cells, out),
            CellStyle::Table(table) => table.push_row(cells, is_header, out),
        }
    }
}

/// A list of objects is a row for each. An empty list is a row only where rows may be other than objects.
fn rows_in(line: &str, takes_any_value: bool) -> impl Iterator<Item = &str> {
    let are_rows = match line {
        "[]" => !takes_any_value,
        _ => line.starts_with('[') && Cursor::new(line).all(|element| element.starts_with('{')),
    };
    if are_rows {
        Either::Left(Cursor::new(line))
    } else {
        Either::Right(std::iter::once(line))
    }
}
