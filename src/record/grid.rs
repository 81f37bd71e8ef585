//! Reads the rows of a `$table` from a file in any input format, as text that messages can point into.
//!
//! A cell is parsed where it stands, so the source of the cells is the file's own text. Only where the format has
//! escaped a cell, as CSV doubles its quotes, is the cell's value put in its place. Every line keeps its number.

use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{PathStep, Positions, ReadError, Reader};
use crate::limits::{RECORD_BYTES, TABLE_COLUMNS};
use crate::syntax::{Grid, GridOrigin, GridRow, Overlay, Source, Span, is_delimiter};
use crate::value::{Object, Value};

/// How many bytes before its value a key is looked for.
const KEY_DISTANCE: usize = 256;

const WORKBOOKS: [&str; 4] = ["xlsx", "xls", "ods", "numbers"];

/// A cell or a heading.
struct Piece {
    text: String,
    /// Where the file has it, with any quotes around it.
    range: Range<usize>,
}

pub(crate) fn read_grid(path: &Path, overlay: &Overlay) -> Result<Grid, String> {
    let name = path.display().to_string();
    let extension = path.extension().unwrap_or_default();
    if WORKBOOKS
        .iter()
        .any(|own| extension.eq_ignore_ascii_case(own))
    {
        return Err(format!("{name} is a workbook; save its sheet as CSV"));
    }
    let bytes = match overlay.text(path) {
        Some(text) => text.into(),
        None => std::fs::read(path).map_err(|error| format!("{name}: {error}"))?,
    };
    let in_words = |error: ReadError| error.to_string();
    // A table's headings are held against its parameters, which says more than any guess from their looks.
    let reader = Reader::without_settings().header(true);
    let positions = reader.positions(&name, &*bytes).map_err(in_words)?;
    if positions.text().len() > RECORD_BYTES {
        return Err(format!(
            "{name} is over the limit of {} MiB",
            RECORD_BYTES >> 20
        ));
    }
    let opened = reader.open_bytes(&name, bytes).map_err(in_words)?;
    let heading = opened.heading();
    let header = heading.as_ref().map_or("", |own| own.header().trim());
    let mut pieces = Pieces::new(&positions, header);
    for (number, record) in opened.values().map_err(in_words)?.into_iter().enumerate() {
        pieces.add_record(number, record).ok_or_else(|| {
            let line = positions.locate(number, []).map_or(1, |own| own.line);
            format!("{name}:{line}: this is no row, which has a key for each column")
        })?;
    }
    // Each row has a cell for every key that any row has.
    if pieces.headings.len() > TABLE_COLUMNS {
        return Err(format!(
            "{name} is over the limit of {TABLE_COLUMNS} columns"
        ));
    }
    if pieces.rows.is_empty() {
        return Err(format!("{name} has no rows below a header"));
    }
    let origin = if header.contains(';') {
        GridOrigin::SemicolonFile
    } else {
        GridOrigin::OtherFile
    };
    Ok(pieces.into_grid(path, origin))
}

/// The cells and headings of a file, as they are found.
struct Pieces<'p> {
    positions: &'p Positions,
    /// The part of a table's header whose names are still to come. Other formats have the names in each row.
    header: Option<Range<usize>>,
    all: Vec<Piece>,
    /// For the name of each column, its position in `all`.
    headings: IndexMap<String, usize>,
    /// For each cell of each row, its column and its position in `all`.
    rows: Vec<Vec<(usize, usize)>>,
}

impl<'p> Pieces<'p> {
    fn new(positions: &'p Positions, header: &str) -> Self {
        let start = positions.text().find(header).filter(|_| !header.is_empty());
        Pieces {
            positions,
            header: start.map(|start| start..start + header.len()),
            all: Vec::new(),
            headings: IndexMap::new(),
            rows: Vec::new(),
        }
    }

    /// A record is a row or a list of them, and the list may be the one value of an object, as in TOML.
    fn add_record(&mut self, record: usize, value: Value<'_>) -> Option<()> {
        let (key, rows) = match value {
            Value::List(rows) => (None, rows),
            Value::Object(object) => match object.iter().exactly_one() {
                Ok((key, Value::List(rows))) => (Some(key), rows),
                _ => return self.add_row(record, &[], &object),
            },
            _ => return None,
        };
        for (index, row) in rows.iter().enumerate() {
            let Value::Object(row) = row else { return None };
            let above = key.as_deref().map(PathStep::Key).into_iter();
            self.add_row(
                record,
                &above.chain([PathStep::Index(index)]).collect_vec(),
                &row,
            )?;
        }
        Some(())
    }

    fn add_row(&mut self, record: usize, path: &[PathStep<'_>], row: &Object<'_>) -> Option<()> {
        let is_dashes =
            |(_, cell): (_, Value<'_>)| cell.as_str().is_some_and(|own| is_delimiter(own.trim()));
        // Markdown has a line of dashes below its header.
        if row.is_empty() || self.rows.is_empty() && row.iter().all(is_dashes) {
            return Some(());
        }
        let mut cells = Vec::new();
        for (name, value) in row.iter() {
            let steps = path.iter().copied().chain([PathStep::Key(&name)]);
            let position = self.positions.locate(record, steps)?;
            let mut range = position.range;
            if position.is_parent {
                range.end = range.start;
            }
            let column = self.column(&name, range.start);
            cells.push((column, self.all.len()));
            let text = cell_text(value);
            self.all.push(Piece { text, range });
        }
        self.rows.push(cells);
        Some(())
    }

    /// The position of a column, which is added if it is new. Its first cell starts at `cell`.
    fn column(&mut self, name: &str, cell: usize) -> usize {
        if let Some(known) = self.headings.get_index_of(name) {
            return known;
        }
        let text = self.positions.text();
        let mut name_written = name;
        let range = match &mut self.header {
            Some(rest) => {
                let header = &text[rest.clone()];
                // The reader numbers a repeated name, as in `age (2)`, and a table may test one parameter twice.
                if !header.contains(name) {
                    name_written = name.rsplit_once(" (").map_or(name, |(first, _)| first);
                }
                let found = header.find(name_written).map(|at| rest.start + at);
                let range = found.map_or(rest.start..rest.start, |at| at..at + name_written.len());
                rest.start = range.end;
                range
            }
            None => {
                let start =
                    text.floor_char_boundary(cell.saturating_sub(name.len() + KEY_DISTANCE));
                let found = text[start..cell].rfind(name).map(|at| start + at);
                found.map_or(cell..cell, |at| at..at + name.len())
            }
        };
        self.all.push(Piece {
            text: name_written.trim().into(),
            range,
        });
        self.headings.insert_full(name.into(), self.all.len() - 1).0
    }

    fn into_grid(self, path: &Path, origin: GridOrigin) -> Grid {
        let (text, places) = unescaped(self.positions.text(), &self.all);
        let source = Source::verbatim(path.display().to_string(), text, Some(path.into()));
        let whole = source.whole();
        let span = |range: Range<usize>| whole.part(&whole.text()[range]);
        let cell = |piece: usize| span(places[piece].value.clone());
        let row = |pieces: &Vec<(usize, usize)>| {
            let written = || pieces.iter().map(|(_, piece)| &places[*piece].written);
            let start = written().map(|own| own.start).min().unwrap_or_default();
            let end = written().map(|own| own.end).max().unwrap_or_default();
            let mut cells: Vec<Span> = vec![span(start..start); self.headings.len()];
            for (column, piece) in pieces {
                cells[*column] = cell(*piece);
            }
            GridRow {
                cells,
                span: span(start..end),
            }
        };
        Grid {
            headings: self.headings.values().copied().map(cell).collect(),
            rows: self.rows.iter().map(row).collect(),
            origin,
        }
    }
}

fn cell_text(value: Value<'_>) -> String {
    match &value {
        Value::Null => String::new(),
        // YAML takes `[1..5]` for a list of one text.
        Value::List(list)
            if let Ok(Value::Text(only)) = list.iter().exactly_one()
                && only.contains("..") =>
        {
            format!("[{}]", &*only)
        }
        _ => value.to_text().trim().replace('\r', ""),
    }
}

/// Where a piece lies in the unescaped text.
#[derive(Clone, Default)]
struct Place {
    /// With any quotes around it.
    written: Range<usize>,
    value: Range<usize>,
}

/// The text of a file with `\n` line ends and each piece spelt as its value, and the places of the pieces in that.
fn unescaped(file: &str, pieces: &[Piece]) -> (String, Vec<Place>) {
    // A lone CR ends a line only in a file that has no other line ends.
    let for_return = if file.contains('\n') { "" } else { "\n" };
    let copy = |range: Range<usize>| file[range].replace('\r', for_return);
    let mut text = String::with_capacity(file.len());
    let mut places = vec![Place::default(); pieces.len()];
    let mut copied = 0;
    let in_order = pieces.iter().zip(&mut places);
    for (piece, place) in in_order.sorted_by_key(|(piece, _)| piece.range.start) {
        // What a YAML alias repeats has been copied already, and is put in again.
        let start = piece.range.start.max(copied);
        text += &copy(copied..start);
        copied = piece.range.end.max(start);
        let mut written = copy(start..copied);
        let offset = written.find(&piece.text).unwrap_or_else(|| {
            let lines = |text: &str| text.matches('\n').count();
            let lost = lines(&written).saturating_sub(lines(&piece.text));
            written = piece.text.clone() + &"\n".repeat(lost);
            0
        });
        place.written = text.len()..text.len() + written.len();
        place.value = text.len() + offset..text.len() + offset + piece.text.len();
        text += &written;
    }
    text += &copy(copied..file.len());
    (text, places)
}
