//! Binds a rule's paths to a table's columns, and reads cells as values.

use std::borrow::Cow;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::header_check::{check_header, without_unit};
use super::{CsvOptions, Dialect, TableHead};
use crate::syntax::spell_path;
use crate::value::{DecimalMark, Text, Value, is_local_date};

/// The columns that a message lists.
const LISTED_COLUMNS: usize = 40;

pub struct CsvTable {
    pub dialect: Dialect,
    columns: Vec<String>,
    header: Option<String>,
    header_initial: Option<u8>,
    header_line: u64,
    slots: Vec<ColumnBinding>,
    decimal_mark: Option<DecimalMark>,
    ragged: bool,
    /// Whether advice may name the reader's flags.
    has_flags: bool,
}

#[derive(Clone, Copy)]
enum ColumnBinding {
    Row,
    Cell(usize),
    /// A path that goes on below a cell.
    Absent,
}

impl CsvTable {
    /// Fails where a path names no column, or more than one, and where the header seems to be none.
    pub fn new(head: &TableHead, paths: &[Vec<String>], options: &CsvOptions, has_flags: bool) -> Result<Self, String> {
        if options.columns.is_none() && !options.has_header {
            check_header(head, paths.iter().any(|path| !path.is_empty()), has_flags)?;
        }
        // In the row as an object, a repeated name must not hide a cell.
        let mut seen = foldhash::HashMap::<&str, usize>::default();
        let columns =
            head.columns.iter().map(|name| match *seen.entry(name).and_modify(|count| *count += 1).or_insert(1) {
                1 => name.clone(),
                count => format!("{name} ({count})"),
            });
        let columns = columns.collect_vec();
        let numbered =
            |name: &String| columns.iter().position(|column| column == name).filter(|_| !head.columns.contains(name));
        let slot = |path: &Vec<String>| match path.as_slice() {
            [] => Ok(ColumnBinding::Row),
            [name] => numbered(name).map_or_else(|| find_column(head, name, has_flags), Ok).map(ColumnBinding::Cell),
            [name, ..] => find_column(head, name, has_flags).map(|_| ColumnBinding::Absent),
        };
        let slots = paths.iter().map(slot).try_collect()?;
        Ok(CsvTable {
            dialect: head.dialect,
            columns,
            header: head.header.as_ref().map(|header| header.trim_end_matches('\r').to_owned()),
            header_initial: head.header.as_ref().and_then(|header| header.bytes().next()),
            header_line: head.line,
            slots,
            decimal_mark: options.decimal_mark,
            ragged: options.ragged,
            has_flags,
        })
    }

    /// Whether the row is blank, or the header again as in files joined with `cat`.
    #[inline(always)]
    pub fn is_padding(&self, row: &str, ends: &[usize]) -> bool {
        let first = row.as_bytes().first().copied().unwrap_or_default();
        let may_be =
            !first.is_ascii_alphanumeric() || first == self.dialect.delimiter || Some(first) == self.header_initial;
        may_be && (self.is_blank(row, ends) || self.is_header(row, ends))
    }

    fn is_blank(&self, row: &str, ends: &[usize]) -> bool {
        let is_layout = |byte: u8| byte == self.dialect.delimiter || byte <= b' ' || (byte == b'"' && ends.len() > 1);
        row.bytes().all(is_layout) && self.dialect.cells(row, ends).all(|cell| cell.trim().is_empty())
    }

    fn is_header(&self, row: &str, ends: &[usize]) -> bool {
        let [_, .., end] = ends else { return false };
        self.header.as_deref() == Some(row[..*end].trim_start_matches('\u{feff}'))
    }

    /// Whether the row is the header with its columns in another order, under which the rows below would be misread.
    #[inline(always)]
    pub fn is_reordered_header(&self, row: &str, ends: &[usize]) -> bool {
        // Such a row is as long as the header, which rules out most others with one comparison.
        self.header.as_ref().is_some_and(|header| ends.last() == Some(&header.len())) && self.has_only_names(row, ends)
    }

    #[inline(never)]
    fn has_only_names(&self, row: &str, ends: &[usize]) -> bool {
        let cells = || self.dialect.cells(row, ends);
        ends.len() > 1 && cells().all(|cell| self.columns.iter().any(|name| *name == cell)) && cells().all_unique()
    }

    /// Whether the row has a cell for each column, and nothing beyond them.
    #[inline]
    pub fn fits(&self, row: &str, ends: &[usize]) -> bool {
        let width = self.columns.len();
        ends.len() == width
            || ((ends.len() > width || self.ragged)
                && self.dialect.cells(row, ends).skip(width).all(|cell| cell.is_empty()))
    }

    /// Why a row does not fit.
    pub fn width_error(&self, row: &str, ends: &[usize]) -> String {
        let (found, width) = (ends.len(), self.columns.len());
        let source = if self.header.is_some() {
            format!("the header on line {}", self.header_line)
        } else {
            "`--columns`".into()
        };
        let is_split_number = |(whole, fraction): (Cow<str>, Cow<str>)| {
            DecimalMark::Comma.respell(&format!("{whole},{fraction}")).is_some()
        };
        let advice = if !self.has_flags {
            "every row needs a cell for each column, and a delimiter in a cell needs quotes".into()
        } else if found < width {
            "`--ragged` reads missing cells as empty".into()
        } else if self.dialect.delimiter == b',' && self.dialect.cells(row, ends).tuple_windows().any(is_split_number) {
            format!(
                "a comma in a cell needs quotes, even with `--decimal-comma`; `--skip-lines {}` passes a title",
                self.header_line
            )
        } else {
            format!("a delimiter in a cell needs quotes; `--skip-lines {}` passes a title", self.header_line)
        };
        format!("the row has {found} cell{}, where {source} has {width}; {advice}", if found == 1 { "" } else { "s" })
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
        let cells = self.columns.iter().enumerate().map(|(column, name)| (name.as_str(), self.cell(row, ends, column)));
        // A delimiter at the end of every line makes no column.
        Value::Object(
            cells.filter(|(name, cell)| !((name.is_empty() || name.starts_with(" (")) && cell.is_null())).collect(),
        )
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
        let respelt = self
            .decimal_mark
            .and_then(|mark| mark.respell(&cell))
            .filter(|_| cell.parse::<std::net::Ipv4Addr>().is_err());
        respelt.map_or_else(|| cell.into(), Text::from)
    }

    /// Why a row met a wrong type, if that is how the file spells its numbers or dates. `blamed` is the slot that
    /// had the wrong type, where that is known.
    pub fn spelling_advice(&self, row: &str, ends: &[usize], blamed: Option<usize>) -> Option<String> {
        self.slots.iter().enumerate().find_map(|(index, slot)| {
            let ColumnBinding::Cell(column) = *slot else { return None };
            let (name, cell) = (spell_path(&[&self.columns[column]]), self.cell(row, ends, column).to_text());
            let is_blamed = blamed == Some(index);
            let marks = [DecimalMark::Comma, DecimalMark::Point].into_iter().filter(|mark| mark.respell(&cell).is_some());
            let flag = |mark| if mark == DecimalMark::Comma { "`--decimal-comma`" } else { "`--decimal-point`" };
            let flags = marks.map(flag).join(" or ");
            let is_number = |text: &str| Value::from(text).as_number().is_some();
            let advice = if !flags.is_empty() && (cell.contains(',') || (is_blamed && !is_number(&cell))) {
                if self.has_flags {
                    return Some(format!("{name} is `{cell}`, which is a number only with {flags}"));
                }
                "write such a number as `1234.5`".into()
            } else if !is_blamed || is_number(&cell) {
                return None;
            } else if is_local_date(&cell) {
                format!("name the form of such a date, as in `time({name}, '%d/%m/%Y')`")
            } else if is_number(without_unit(&cell)) || DecimalMark::fitting(without_unit(&cell)).next().is_some() {
                format!("take the number out of it; with a decimal point, write `replaceAll({name}, '[^-0-9.]', '') as number`")
            } else {
                return None;
            };
            Some(format!("{name} is `{cell}`; {advice}"))
        })
    }
}

/// Whether a column's name differs from this one only in case, outer spaces or Unicode normal form.
pub(crate) fn is_named_like(column: &str, name: &str) -> bool {
    caseless::canonical_caseless_match_str(column.trim(), name.trim())
}

fn find_column(head: &TableHead, name: &str, has_flags: bool) -> Result<usize, String> {
    let is_like = |column: &String| is_named_like(column, name);
    let mut found = head.columns.iter().positions(|column| column.chars().eq(name.nfc())).collect_vec();
    if found.is_empty() {
        found = head.columns.iter().positions(is_like).collect();
    }
    let name = spell_path(&[name]);
    match found.as_slice() {
        [column] => Ok(*column),
        [] => {
            let mut listed = head.columns.iter().take(LISTED_COLUMNS).map(|column| spell_path(&[column])).join(", ");
            if head.columns.len() > LISTED_COLUMNS {
                listed += ", …";
            }
            let is_number = |column: &String| Value::from(column.as_str()).as_number().is_some();
            let advice = match head.sample.iter().find(|(_, cells)| cells.iter().any(is_like)) {
                _ if head.header.is_none() || !has_flags => String::new(),
                _ if head.columns.iter().any(|column| column.contains('\0')) => {
                    "; is it UTF-16? `--encoding` names that".into()
                }
                Some((line, _)) => format!("; if the header is line {line}, pass `--skip-lines {}`", line - 1),
                None if head.columns.iter().any(is_number) => {
                    "; if there is no header, name them with `--columns`".into()
                }
                None if head.columns.len() == 1 => "; `--delimiter` names what stands between cells".into(),
                None => String::new(),
            };
            Err(format!("no column is named {name}; the columns are {listed}{advice}"))
        }
        many => {
            Err(format!("{name} could be any of the columns {}", many.iter().map(|column| column + 1).join(" and ")))
        }
    }
}
