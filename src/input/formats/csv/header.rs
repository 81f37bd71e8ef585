//! Finds a table's delimiter and header in the start of its file.

use std::num::NonZeroU32;
use std::ops::Range;

use itertools::Itertools;
use memchr::{memchr, memchr_iter, memrchr};
use unicode_normalization::UnicodeNormalization;

use super::header_check::needs_rows_below;
use super::notation::decimal_comma_among;
use super::{CsvOptions, CsvRows, Delimiter, Dialect};
use crate::input::cutter::HEAD_BYTES;
use crate::input::error::{ParseError, utf8};

/// In order of preference. Where commas fit as well as semicolons do, they are decimal commas.
const DELIMITERS: &[u8] = b"\t;,|";

/// The rows that are looked at.
const SAMPLE_ROWS: usize = 50;

/// The rows that a pipe is waited for, where the first line alone leaves doubt that it is the header.
const AWAITED_ROWS: usize = 3;

/// What the start of a file says about its table.
pub struct TableHead {
    pub dialect: Dialect,
    /// The names of the columns, in Unicode's composed form.
    pub columns: Vec<String>,
    /// The header as it came, up to its newline.
    pub header: Option<String>,
    /// The line of the header, or else of the first row.
    pub line: u64,
    /// Whether lines with text in them were taken for a title.
    pub has_title: bool,
    /// The offset of the first row of data.
    pub length: usize,
    /// The first rows of data, by line.
    pub sample: Vec<(u64, Vec<String>)>,
    /// The columns that have decimal commas in the first rows, each with a cell that shows it.
    pub decimal_commas: Vec<(usize, String)>,
}

struct SampleRow {
    span: Range<usize>,
    line: u64,
    cells: Vec<String>,
    error: Option<ParseError>,
}

impl SampleRow {
    fn has_one_cell(&self) -> bool {
        self.cells[1..].iter().all(|cell| cell.trim().is_empty())
    }
}

impl TableHead {
    /// None if it takes more of the file to tell, or the file has no rows. `is_all`: there is no more to see.
    pub(crate) fn read(
        bytes: &[u8],
        is_all: bool,
        is_tsv: bool,
        options: &CsvOptions,
    ) -> Option<Result<Self, ParseError>> {
        let is_mac = (is_all || bytes.len() >= HEAD_BYTES)
            && !bytes.contains(&b'\n')
            && bytes.trim_ascii_end().contains(&b'\r');
        let newline = if is_mac { b'\r' } else { b'\n' };
        let bytes = if is_all {
            bytes
        } else {
            &bytes[..=memrchr(newline, bytes)?]
        };
        let after_line = |from: usize| {
            memchr(newline, &bytes[from..]).map_or(bytes.len(), |length| from + length + 1)
        };
        let mut start =
            (0..options.skip_lines.min(bytes.len())).fold(0, |start, _| after_line(start));

        let first_line = bytes[start..after_line(start)].trim_ascii_start();
        let announced = match first_line.strip_prefix(b"\"").unwrap_or(first_line) {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, ..] => {
                Delimiter::new(*delimiter)
            }
            _ => None,
        };
        if announced.is_some() {
            start = after_line(start);
        }

        let fixed = options.delimiter.or(announced).map(|delimiter| delimiter.0);
        let fixed = if is_tsv { fixed.or(Some(b'\t')) } else { fixed };
        let candidates = if fixed.is_some() {
            fixed.as_slice()
        } else {
            DELIMITERS
        };
        let (mut dialect, mut rows) = (candidates.iter().rev())
            .map(|&delimiter| Dialect {
                has_quotes: !options.no_quotes,
                ..Dialect::new(delimiter, newline)
            })
            .map(|dialect| (dialect, sample(bytes, start, dialect, is_all)))
            // Bars stand within cells as often as between them, so they count only where the first row has one.
            .filter(|(dialect, rows)| {
                fixed.is_some()
                    || dialect.delimiter != b'|'
                    || rows.first().is_some_and(|row| row.cells.len() > 1)
            })
            .max_by_key(|(dialect, rows)| {
                (
                    fitness(rows, options),
                    dialect.delimiter == b',' && fitness(rows, options).0 == 0,
                )
            })?;

        let is_table =
            rows.iter().filter(|row| !row.has_one_cell()).count() * 2 >= rows.len().min(8);
        let expects_header = options.columns.is_none() || options.has_header;
        let titles = rows
            .iter()
            .take_while(|row| is_table && expects_header && row.has_one_cell())
            .count();
        let titles = titles.min(rows.len().checked_sub(1)?);
        let first = &rows[titles];
        if !is_all
            && bytes.len() < HEAD_BYTES
            && expects_header
            && rows.len() - titles <= awaited_rows(first, options)
        {
            return None;
        }
        let raw = &bytes[first.span.clone()];
        let gaps = memchr_iter(dialect.delimiter, raw.trim_ascii_end())
            .filter_map(|at| raw.trim_ascii_end().get(at + 1));
        dialect.is_spaced = gaps.dedup().eq([&b' ']);

        let names = options
            .columns
            .as_deref()
            .unwrap_or_else(|| without_unused_names(&first.cells, &rows[titles + 1..]));
        let name = |name: &String| {
            if dialect.is_spaced { name.trim() } else { name }
                .nfc()
                .collect()
        };
        let columns: Vec<String> = names.iter().map(name).collect();
        let has_header = expects_header || first.cells.iter().map(name).eq(columns.iter().cloned());

        // Now that the width of a row is known, a stray quote can be told from a cell of several lines.
        if !options.trusts_quotes && columns.len() > 1 {
            dialect.row_width = u32::try_from(columns.len()).ok().and_then(NonZeroU32::new);
        }
        rows = sample(bytes, first.span.start, dialect, is_all);
        let decimal_commas = decimal_commas(rows.get(usize::from(has_header)..)?, columns.len());
        let mut rows = rows.into_iter();
        let first = rows.next()?;
        let sample = rows
            .filter(|row| row.error.is_none())
            .map(|row| (row.line, row.cells))
            .collect();
        let head = TableHead {
            dialect,
            columns,
            header: None,
            line: first.line,
            has_title: titles > 0,
            length: start,
            sample,
            decimal_commas,
        };
        if !has_header {
            return Some(Ok(head));
        }
        let header = first.error.map_or_else(
            || utf8(raw).map_err(|error| error.within(first.span.start)),
            Err,
        );
        let length = bytes.len().min(first.span.end + 1);
        Some(header.map(|raw| TableHead {
            header: Some(raw.into()),
            length,
            ..head
        }))
    }
}

fn decimal_commas(rows: &[SampleRow], width: usize) -> Vec<(usize, String)> {
    let example = |column: usize| {
        let cells = rows
            .iter()
            .filter_map(|row| row.cells.get(column))
            .map(String::as_str)
            .collect_vec();
        Some((column, decimal_comma_among(&cells)?.to_owned()))
    };
    (0..width).filter_map(example).collect()
}

/// How many rows below `first` it takes to know what it is.
fn awaited_rows(first: &SampleRow, options: &CsvOptions) -> usize {
    // A lone cell may yet turn out to be a title.
    if first.has_one_cell() || (!options.has_header && needs_rows_below(&first.cells)) {
        return AWAITED_ROWS;
    }
    usize::from(
        first
            .cells
            .last()
            .is_some_and(|name| name.trim().is_empty()),
    )
}

/// The header's cells, less the empty ones at its end that most rows have no cell for.
fn without_unused_names<'a>(mut names: &'a [String], rows: &[SampleRow]) -> &'a [String] {
    while let [rest @ .., last] = names
        && last.trim().is_empty()
        && 2 * rows
            .iter()
            .filter(|row| row.cells.len() >= names.len())
            .count()
            <= rows.len()
    {
        names = rest;
    }
    names
}

/// The first rows from `start` on that are not blank.
fn sample(bytes: &[u8], start: usize, dialect: Dialect, is_all: bool) -> Vec<SampleRow> {
    let first_line = 1 + memchr_iter(dialect.newline, &bytes[..start]).count() as u64;
    let mut rows = CsvRows::new(&bytes[start..], dialect, is_all);
    let all = std::iter::from_fn(|| {
        let row = rows.next()?;
        let span = start + row.start..start + row.end;
        // Bytes beyond ASCII mean nothing to the layout, so those that are not UTF-8 may as well be any other.
        let mut text = String::new();
        for chunk in bytes[span.clone()].utf8_chunks() {
            text.extend([chunk.valid(), &"?".repeat(chunk.invalid().len())]);
        }
        let cells = dialect.cells(&text, &rows.ends).map(String::from).collect();
        let error = row.error().map(|error| error.within(start));
        Some(SampleRow {
            span,
            line: first_line + row.lines_before,
            cells,
            error,
        })
    });
    all.filter(|row| row.cells.iter().any(|cell| !cell.trim().is_empty()))
        .take(SAMPLE_ROWS)
        .collect()
}

/// How well a delimiter explains the sample: the rows that it gives the most usual width above one, whether the
/// first is among them, and that width.
fn fitness(rows: &[SampleRow], options: &CsvOptions) -> (usize, bool, usize) {
    let widths = rows
        .iter()
        .filter(|row| row.error.is_none())
        .map(|row| row.cells.len());
    let is_possible = |width: usize| {
        width > 1
            && options
                .columns
                .as_ref()
                .is_none_or(|columns| columns.len() == width)
    };
    let counts = widths.filter(|&width| is_possible(width)).counts();
    counts
        .into_iter()
        .map(|(width, count)| (count, rows[0].cells.len() == width, width))
        .max()
        .unwrap_or_default()
}
