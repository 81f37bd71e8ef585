//! Reads the rows of a `$table` from a file in any input format, as text that messages can point into.
//!
//! The reader gives values, and a cell needs a place. So the file's text is put together again, each record on its own
//! line, and each cell is looked for in its record. A cell that the format has escaped is put back unescaped.

use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;

use super::{Input, Job, JobError, Reader, Record};
use crate::syntax::{Grid, GridOrigin, GridRow, Source};
use crate::value::{Object, Value};

/// How far beyond its own length a cell is looked for.
const SEARCHED_BYTES: usize = 1024;

pub(crate) fn read_grid(path: &Path) -> Result<Grid, String> {
    let input = Input::File(path.into());
    // A table's headings are checked against its parameters, which says more than any guess from their looks.
    let reader = Reader::without_settings().header(true);
    let opened = reader.open(&input).map_err(|error| error.to_string())?;
    let heading = opened.heading().filter(|own| !own.header().is_empty());
    let mut writer = GridWriter::default();
    if let Some(heading) = &heading {
        writer.start_record(
            heading.line,
            heading.header().trim_end_matches(['\r', '\n']),
        );
        writer.is_tabular = true;
    }
    for batch in opened.run(Lines).map_err(|error| error.to_string())? {
        if let Some(error) = batch.bad.into_iter().chain(batch.end).next() {
            return Err(error.to_string());
        }
        for (line, raw, value) in batch.output {
            let rows = rows_in(value).ok_or_else(|| {
                let place = format!("{}:{line}", input.name());
                format!("{place}: this is no row, which has a key for each column")
            })?;
            writer.add_record(line, &raw, &rows);
        }
    }
    if writer.rows.is_empty() {
        return Err(format!("{} has no rows below a header", input.name()));
    }
    let origin = match heading {
        Some(heading) if heading.header().contains(';') => GridOrigin::SemicolonFile,
        _ => GridOrigin::OtherFile,
    };
    Ok(writer.finish(path, origin))
}

/// Gives each record with its line, and its text as it came.
#[derive(Clone)]
struct Lines;

impl Job for Lines {
    type Output = Vec<(u64, String, Value<'static>)>;

    fn visit(&mut self, record: &Record<'_>, all: &mut Self::Output) -> Result<(), JobError> {
        let mut raw = Vec::new();
        record.write(&mut raw);
        raw.pop();
        let raw = String::from_utf8_lossy(&raw).into_owned();
        all.push((record.line(), raw, record.value().into_owned()));
        Ok(())
    }
}

/// A record is a row or a list of them. The list may be the one value of an object, as TOML has it.
fn rows_in(record: Value<'static>) -> Option<Vec<Object<'static>>> {
    let as_row = |value| match value {
        Value::Object(row) => Some(row),
        _ => None,
    };
    match record {
        Value::List(rows) => rows.iter().map(as_row).collect(),
        Value::Object(object) => match object.iter().next() {
            Some((_, Value::List(rows))) if object.len() == 1 => rows.iter().map(as_row).collect(),
            _ => Some(vec![object]),
        },
        _ => None,
    }
}

#[derive(Default)]
struct GridWriter {
    /// The names of the columns are in a header, and not in each row.
    is_tabular: bool,
    text: String,
    /// The number of newlines in `text`, up to the offset `counted`.
    newlines: u64,
    counted: usize,
    /// The record at hand, and how much of it is in `text`.
    raw: String,
    written: usize,
    headings: IndexMap<String, Range<usize>>,
    /// The cells of each row, with their columns.
    rows: Vec<Vec<(usize, Range<usize>)>>,
}

impl GridWriter {
    fn add_record(&mut self, line: u64, raw: &str, rows: &[Object<'_>]) {
        if self.is_tabular && self.headings.is_empty() {
            for (name, _) in rows.iter().flat_map(Object::iter) {
                self.column(&name);
            }
        }
        self.start_record(line, raw);
        for row in rows {
            let mut cells = Vec::new();
            for (name, value) in row.iter() {
                let column = self.column(&name);
                let cell = match value {
                    Value::Null => "".into(),
                    value => value.to_text(),
                };
                cells.push((column, self.write_through(cell.trim())));
            }
            self.rows.push(cells);
        }
    }

    /// The position of a column, which is added if it is new.
    fn column(&mut self, name: &str) -> usize {
        let known = self.headings.get_index_of(name);
        match known {
            Some(position) if self.is_tabular => position,
            Some(position) => {
                self.write_through(name);
                position
            }
            None => {
                let heading = self.write_through(self.as_written(name));
                self.headings.insert_full(name.into(), heading).0
            }
        }
    }

    /// The reader numbers a repeated heading, as in `age (2)`. A table may well test one parameter twice.
    fn as_written<'n>(&self, name: &'n str) -> &'n str {
        match name.rsplit_once(" (") {
            Some((first, _)) if self.is_tabular && !self.raw.contains(name) => first,
            _ => name,
        }
    }

    fn start_record(&mut self, line: u64, raw: &str) {
        self.text.push_str(&self.raw[self.written..]);
        self.newlines += bytecount::count(&self.text.as_bytes()[self.counted..], b'\n') as u64;
        let missing = line.saturating_sub(self.newlines + 1);
        self.text.extend((0..missing).map(|_| '\n'));
        self.newlines += missing;
        self.counted = self.text.len();
        self.raw = raw.replace('\r', "");
        self.written = 0;
    }

    /// Writes the record up to the end of `cell`, and gives the cell's place. One that is not found is put in.
    fn write_through(&mut self, cell: &str) -> Range<usize> {
        let cell = cell.replace('\r', "");
        let rest = &self.raw[self.written..];
        let near = &rest[..rest.floor_char_boundary(2 * cell.len() + SEARCHED_BYTES)];
        let find = |spelling: &str| Some((near.find(spelling)?, spelling.len()));
        let found = if cell.contains(['"', '\'', '\\']) {
            let in_json = cell.replace('\\', "\\\\").replace('"', "\\\"");
            let spellings = [
                &cell,
                &cell.replace('"', "\"\""),
                &cell.replace('\'', "''"),
                &in_json,
            ];
            spellings.into_iter().filter_map(|own| find(own)).min()
        } else {
            find(&cell)
        };
        let (skipped, length) = found.unwrap_or_default();
        self.text.push_str(&rest[..skipped]);
        self.written += skipped + length;
        self.text.push_str(&cell);
        self.text.len() - cell.len()..self.text.len()
    }

    fn finish(mut self, path: &Path, origin: GridOrigin) -> Grid {
        self.text.push_str(&self.raw[self.written..]);
        let source = Source::verbatim(path.display().to_string(), self.text, Some(path.into()));
        let whole = source.whole();
        let span = |range: &Range<usize>| whole.part(&whole.text()[range.clone()]);
        let row = |written: &Vec<(usize, Range<usize>)>| {
            let start = written.first()?.1.start;
            let end = written.last()?.1.end;
            let mut cells = vec![span(&(start..start)); self.headings.len()];
            for (column, range) in written {
                cells[*column] = span(range);
            }
            Some(GridRow {
                cells,
                span: span(&(start..end)),
            })
        };
        Grid {
            headings: self.headings.values().map(span).collect(),
            rows: self.rows.iter().filter_map(row).collect(),
            origin,
        }
    }
}
