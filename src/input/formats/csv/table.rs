//! Binds a rule's paths to a table's columns, and reads cells as values.

use std::borrow::Cow;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::header_check::check_header;
use super::notation::{self, CellUse};
use super::{CsvRows, Dialect, TableHead};
use crate::input::advice::Advisor;
use crate::input::formats::ParseRequest;
use crate::input::metadata::Metadata;
use crate::input::positions::Outline;
use crate::syntax::spell_path;
use crate::value::{DecimalMark, Text, Value};

/// The columns that a message lists.
const LISTED_COLUMNS: usize = 40;

pub(in crate::input) struct CsvTable {
    pub dialect: Dialect,
    columns: Vec<String>,
    header: Option<String>,
    header_initial: Option<u8>,
    header_line: u64,
    slots: Vec<ColumnBinding>,
    decimal_mark: Option<DecimalMark>,
    ragged: bool,
    /// The columns that the job reads and that have decimal commas, unless a mark is set. Each has an example.
    decimal_commas: Vec<(usize, String)>,
    advisor: Advisor,
}

/// What one of the job's paths stands for.
#[derive(Clone, Copy, PartialEq)]
enum ColumnBinding {
    Row,
    Cell(usize),
    /// A path that goes on below a cell, or a name of metadata.
    Absent,
}

impl CsvTable {
    /// Fails where a path names no column, or more than one, and where the header seems to be none.
    pub fn new(head: &TableHead, request: &ParseRequest<'_>) -> Result<Self, String> {
        let paths = request.paths;
        let options = &request.options.csv;
        let advisor = request.options.advisor;
        if options.columns.is_none() && !options.has_header {
            check_header(head, paths.iter().any(|path| !path.is_empty()), advisor)?;
        }
        // In the row as an object, a repeated name must not hide a cell.
        let mut seen = foldhash::HashMap::<&str, usize>::default();
        let columns = head.columns.iter().map(|name| {
            match *seen
                .entry(name)
                .and_modify(|count| *count += 1)
                .or_insert(1)
            {
                1 => name.clone(),
                count => format!("{name} ({count})"),
            }
        });
        let columns = columns.collect_vec();
        let numbered = |name: &String| {
            if head.columns.contains(name) {
                None
            } else {
                columns.iter().position(|column| column == name)
            }
        };
        let slot = |path: &Vec<String>| match path.as_slice() {
            [] => Ok(ColumnBinding::Row),
            [name] if Metadata::named(name).is_some() && !head.columns.contains(name) => {
                Ok(ColumnBinding::Absent)
            }
            [name] => numbered(name)
                .map_or_else(|| find_column(head, name, advisor), Ok)
                .map(ColumnBinding::Cell),
            [name, ..] => find_column(head, name, advisor).map(|_| ColumnBinding::Absent),
        };
        let slots: Vec<_> = paths.iter().map(slot).try_collect()?;
        let reads_rows = !request.reads_only_paths || slots.contains(&ColumnBinding::Row);
        let mut decimal_commas = head.decimal_commas.clone();
        decimal_commas.retain(|(column, _)| {
            options.decimal_mark.is_none()
                && (reads_rows || slots.contains(&ColumnBinding::Cell(*column)))
        });
        Ok(CsvTable {
            dialect: head.dialect,
            columns,
            header: head
                .header
                .as_ref()
                .map(|header| header.trim_end_matches('\r').to_owned()),
            header_initial: head
                .header
                .as_ref()
                .and_then(|header| header.bytes().next()),
            header_line: head.line,
            slots,
            decimal_mark: options.decimal_mark,
            ragged: options.ragged,
            decimal_commas,
            advisor,
        })
    }

    /// Whether the row is blank, or the header again as in files joined with `cat`.
    #[inline(always)]
    pub fn is_padding(&self, row: &str, ends: &[usize]) -> bool {
        let first = row.as_bytes().first().copied().unwrap_or_default();
        let may_be = !first.is_ascii_alphanumeric()
            || first == self.dialect.delimiter
            || Some(first) == self.header_initial;
        may_be && (self.is_blank(row, ends) || self.is_header(row, ends))
    }

    fn is_blank(&self, row: &str, ends: &[usize]) -> bool {
        let is_layout = |byte: u8| {
            byte == self.dialect.delimiter || byte <= b' ' || (byte == b'"' && ends.len() > 1)
        };
        row.bytes().all(is_layout)
            && self
                .dialect
                .cells(row, ends)
                .all(|cell| cell.trim().is_empty())
    }

    fn is_header(&self, row: &str, ends: &[usize]) -> bool {
        let [_, .., end] = ends else { return false };
        self.header.as_deref() == Some(row[..*end].trim_start_matches('\u{feff}'))
    }

    /// Whether the row is the header with its columns in another order, under which the rows below would be misread.
    #[inline(always)]
    pub fn is_reordered_header(&self, row: &str, ends: &[usize]) -> bool {
        // Such a row is as long as the header, which rules out most others with one comparison.
        self.header
            .as_ref()
            .is_some_and(|header| ends.last() == Some(&header.len()))
            && self.has_only_names(row, ends)
    }

    #[inline(never)]
    fn has_only_names(&self, row: &str, ends: &[usize]) -> bool {
        let cells = || self.dialect.cells(row, ends);
        ends.len() > 1
            && cells().all(|cell| self.columns.iter().any(|name| *name == cell))
            && cells().all_unique()
    }

    /// Whether the row has a cell for each column, and nothing beyond them.
    #[inline(always)]
    pub fn fits(&self, row: &str, ends: &[usize]) -> bool {
        ends.len() == self.width() || self.fits_unevenly(row, ends)
    }

    #[inline(never)]
    fn fits_unevenly(&self, row: &str, ends: &[usize]) -> bool {
        let mut beyond = self.dialect.cells(row, ends).skip(self.width());
        (ends.len() > self.width() || self.ragged) && beyond.all(|cell| cell.is_empty())
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Why a row does not fit.
    pub fn width_error(&self, row: &str, ends: &[usize]) -> String {
        let found = ends.len();
        let width = self.columns.len();
        let line = self.header_line;
        let source = match self.header {
            Some(_) => format!("the header on line {line}"),
            None => self
                .advisor
                .spell("`<columns>`")
                .unwrap_or_else(|| "the list of columns".into()),
        };
        let is_split_number = |(whole, fraction): (Cow<str>, Cow<str>)| {
            DecimalMark::Comma
                .respell(&format!("{whole},{fraction}"))
                .is_some()
        };
        let remedy = if found < width {
            "`<ragged>` reads missing cells as empty".into()
        } else if self.dialect.delimiter == b','
            && self
                .dialect
                .cells(row, ends)
                .tuple_windows()
                .any(is_split_number)
        {
            format!(
                "a comma in a cell needs quotes, even with `<decimal_comma>`; `<skip_lines> {line}` passes a title"
            )
        } else {
            format!("a delimiter in a cell needs quotes; `<skip_lines> {line}` passes a title")
        };
        let cause = format!(
            "the row has {found} cell{}, where {source} has {width}",
            if found == 1 { "" } else { "s" }
        );
        let in_the_file =
            "every row needs a cell for each column, and a delimiter in a cell needs quotes";
        self.advisor.advise(&cause, &[&remedy, in_the_file])
    }

    /// The error for a cell that the job reads, and that would be another number under its column's decimal comma.
    #[inline(always)]
    pub fn ambiguous_number(&self, row: &str, ends: &[usize]) -> Option<String> {
        if self.decimal_commas.is_empty() {
            None
        } else {
            self.find_ambiguous_number(row, ends)
        }
    }

    #[inline(never)]
    fn find_ambiguous_number(&self, row: &str, ends: &[usize]) -> Option<String> {
        for (column, example) in &self.decimal_commas {
            let cell = self.dialect.cell(row, ends, *column);
            if notation::depends_on_mark(&cell) {
                let name = spell_path(&[&self.columns[*column]]);
                return Some(notation::ambiguous_number(
                    &name,
                    &cell,
                    example,
                    self.advisor,
                ));
            }
        }
        None
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|column| column == name)
    }

    #[inline(always)]
    pub fn slot<'a>(&'a self, slot: usize, row: &'a str, ends: &[usize]) -> Option<Value<'a>> {
        match self.slots[slot] {
            ColumnBinding::Cell(column) => Some(self.cell(row, ends, column)),
            ColumnBinding::Row => Some(self.object(row, ends)),
            ColumnBinding::Absent => None,
        }
    }

    pub fn object<'a>(&'a self, row: &'a str, ends: &[usize]) -> Value<'a> {
        let cells = self
            .columns
            .iter()
            .enumerate()
            .map(|(column, name)| (name.as_str(), self.cell(row, ends, column)));
        // A delimiter at the end of every line makes no column.
        Value::Object(
            cells
                .filter(|(name, cell)| {
                    !((name.is_empty() || name.starts_with(" (")) && cell.is_null())
                })
                .collect(),
        )
    }

    /// Where the cells of a row are written, with their quotes. Those that a short row lacks are left out.
    pub fn outline(&self, row: &str) -> Option<Outline> {
        let mut rows = CsvRows::new(row.as_bytes(), self.dialect, true);
        rows.next()?;
        let mut cells = Vec::new();
        let mut start = 0;
        for (column, (name, &end)) in self.columns.iter().zip(&rows.ends).enumerate() {
            let text = self.dialect.cell(row, &rows.ends, column);
            let written = row.get(start..end)?;
            let mut range = start..end;
            if written != text {
                range.start = end - written.trim_ascii_start().len();
                range.end = range.start + written.trim_ascii().len();
            }
            cells.push((name.as_str().into(), Outline::scalar(range, &text)));
            start = end + 1;
        }
        Some(Outline::row(0..*rows.ends.last()?, cells))
    }

    #[inline(always)]
    fn cell<'a>(&self, row: &'a str, ends: &[usize], column: usize) -> Value<'a> {
        match self.dialect.plain_cell(row, ends, column) {
            Some(cell) if self.decimal_mark.is_none() => Value::Untyped(cell.into()),
            _ => Value::Untyped(self.respelt_cell(row, ends, column)),
        }
    }

    #[inline(never)]
    fn respelt_cell<'a>(&self, row: &'a str, ends: &[usize], column: usize) -> Text<'a> {
        let cell = self.dialect.cell(row, ends, column);
        // An IP address may look like a number with its thousands grouped by dots.
        match self.decimal_mark.and_then(|mark| mark.respell(&cell)) {
            Some(respelt) if cell.parse::<std::net::Ipv4Addr>().is_err() => respelt.into(),
            _ => cell.into(),
        }
    }

    /// Why a row met a wrong type, if that is the notation of its numbers or dates. `usage` says what the rule
    /// made of each slot.
    pub fn notation_advice(
        &self,
        row: &str,
        ends: &[usize],
        usage: impl Fn(usize) -> CellUse,
    ) -> Option<String> {
        self.slots.iter().enumerate().find_map(|(index, slot)| {
            let ColumnBinding::Cell(column) = *slot else {
                return None;
            };
            let name = spell_path(&[&self.columns[column]]);
            notation::advice(
                &name,
                &self.cell(row, ends, column).to_text(),
                usage(index),
                self.advisor,
            )
        })
    }
}

/// Whether a column's name differs from this one only in case, outer spaces or Unicode normal form.
pub(crate) fn is_named_like(column: &str, name: &str) -> bool {
    caseless::canonical_caseless_match_str(column.trim(), name.trim())
}

fn find_column(head: &TableHead, name: &str, advisor: Advisor) -> Result<usize, String> {
    let is_like = |column: &String| is_named_like(column, name);
    let mut found = head
        .columns
        .iter()
        .positions(|column| column.chars().eq(name.nfc()))
        .collect_vec();
    if found.is_empty() {
        found = head.columns.iter().positions(is_like).collect();
    }
    let name = spell_path(&[name]);
    match found.as_slice() {
        [column] => Ok(*column),
        [] => {
            let mut listed = head
                .columns
                .iter()
                .take(LISTED_COLUMNS)
                .map(|column| spell_path(&[column]))
                .join(", ");
            if head.columns.len() > LISTED_COLUMNS {
                listed += ", …";
            }
            let is_number = |column: &String| Value::from(column.as_str()).as_number().is_some();
            let cause = format!("no column is named {name}; the columns are {listed}");
            let remedy = match head
                .sample
                .iter()
                .find(|(_, cells)| cells.iter().any(is_like))
            {
                _ if head.header.is_none() => return Err(cause),
                _ if head.columns.iter().any(|column| column.contains('\0')) => {
                    "is it UTF-16? `<encoding>` names that"
                }
                Some((line, _)) => &format!(
                    "if the header is line {line}, pass `<skip_lines> {}`",
                    line - 1
                ),
                None if head.columns.iter().any(is_number) => {
                    "if there is no header, name them with `<columns>`"
                }
                None if head.columns.len() == 1 => "`<delimiter>` names what stands between cells",
                None => return Err(cause),
            };
            Err(advisor.advise(&cause, &[remedy]))
        }
        many => Err(format!(
            "{name} could be any of the columns {}",
            many.iter().map(|column| column + 1).join(" and ")
        )),
    }
}
