//! Checks that the line which was taken for a table's header is neither a row of data nor a title.
//!
//! Either mistake gives wrong records and no bad one, so where the cells suggest it, the user must say which is meant.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use itertools::Itertools;

use super::TableHead;
use super::notation::without_unit;
use crate::input::advice::Advisor;
use crate::value::{DecimalMark, Value, is_local_date};

/// The rows below a title among which the true header is looked for.
const TITLE_ROWS: usize = 5;

/// What exports write where they have no number.
const PLACEHOLDERS: [&str; 10] = [
    "na", "n/a", "#n/a", "nan", "null", "none", "nil", "unknown", "missing", "tbd",
];

/// What a cell looks like.
#[derive(Clone, Copy, PartialEq)]
enum CellKind {
    /// Nothing, or a placeholder.
    Empty,
    Words,
    Whole,
    Decimal,
    Date,
    Address,
}

impl CellKind {
    fn of(cell: &str) -> Self {
        let cell = cell.trim();
        let is_placeholder = PLACEHOLDERS
            .iter()
            .any(|word| word.eq_ignore_ascii_case(cell));
        let amount = without_unit(cell);
        if is_address(cell) {
            CellKind::Address
        } else if is_placeholder || !cell.contains(char::is_alphanumeric) {
            CellKind::Empty
        } else if Value::from(amount).as_number().is_some() {
            if amount.contains('.') {
                CellKind::Decimal
            } else {
                CellKind::Whole
            }
        } else if DecimalMark::fitting(amount).next().is_some() {
            CellKind::Decimal
        } else if is_local_date(cell) || Value::from(cell.replace('/', "-")).as_time().is_some() {
            CellKind::Date
        } else {
            CellKind::Words
        }
    }

    fn is_number(self) -> bool {
        matches!(self, CellKind::Whole | CellKind::Decimal)
    }

    fn is_data(self) -> bool {
        !matches!(self, CellKind::Empty | CellKind::Words)
    }
}

fn is_address(cell: &str) -> bool {
    let is_mail = cell
        .split_once('@')
        .is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
    let is_url = cell.starts_with("http://") || cell.starts_with("https://");
    let is_ip = cell.parse::<IpAddr>().is_ok()
        || cell.parse::<IpNet>().is_ok()
        || cell.parse::<SocketAddr>().is_ok();
    is_ip || ((is_mail || is_url) && !cell.contains(' '))
}

fn is_year(cell: &str) -> bool {
    matches!(cell.trim().parse(), Ok(1500..=2200))
}

type SampledRows = [(u64, Vec<String>)];

/// The kinds of the cells in a column that are not empty.
fn kinds(rows: &SampledRows, column: usize) -> Vec<CellKind> {
    let cells = rows.iter().filter_map(|(_, cells)| cells.get(column));
    cells
        .map(|cell| CellKind::of(cell))
        .filter(|kind| *kind != CellKind::Empty)
        .collect()
}

fn is_mostly(kinds: &[CellKind], test: impl Fn(CellKind) -> bool) -> bool {
    !kinds.is_empty() && 2 * kinds.iter().filter(|kind| test(**kind)).count() >= kinds.len()
}

/// Whether a line has cells that a header seldom has, so that only the rows below it can tell.
pub fn needs_rows_below(cells: &[String]) -> bool {
    cells
        .iter()
        .any(|cell| CellKind::of(cell).is_data() && !is_year(cell))
}

/// Fails where the header seems to be a row or a title. `is_named`: the job asks for columns by name, and so will
/// itself fail under a title.
pub fn check_header(head: &TableHead, is_named: bool, advisor: Advisor) -> Result<(), String> {
    let data_cell = heading_like_its_column(head);
    if (data_cell.is_some() || !is_named)
        && let Some(line) = header_below(head)
    {
        let remedies = [
            &format!(
                "pass `<skip_lines> {}`, or `<header>` if this line is the header",
                line - 1
            ),
            "remove the title, or if this line is the header, write its names in lower case",
        ];
        return Err(advisor.advise(
            &format!("this line looks like a title, and line {line} like the header"),
            &remedies,
        ));
    }
    if let Some(cell) = data_cell {
        let cause = format!(
            "this line looks like a row and not a header, since it has `{}`",
            cell.trim()
        );
        let remedies = [
            "name the columns with `<columns>`, or pass `<header>` if this line is the header",
            "put a header above it, or if it is the header, put a word in each such name",
        ];
        return Err(advisor.advise(&cause, &remedies));
    }
    if !is_named && is_split_prose(head) {
        let cause = "this may be a table of one column with commas in it, under a header on line 1";
        let remedies = [
            "pass `<delimiter> tab` if so, or `<header>` if this line is the header",
            "put its cells in quotes, or remove the title",
        ];
        return Err(advisor.advise(cause, &remedies));
    }
    Ok(())
}

/// Whether the supposed title may head one column of text such as `Smith, John`.
fn is_split_prose(head: &TableHead) -> bool {
    head.has_title
        && head.line == 2
        && head.dialect.is_spaced
        && head.dialect.delimiter == b','
        && !has_label(head)
}

/// A heading that is data of the same kind as the cells below it.
fn heading_like_its_column(head: &TableHead) -> Option<&String> {
    let mut number = None;
    for (column, heading) in head.columns.iter().enumerate() {
        let kind = CellKind::of(heading);
        if !kind.is_data() || is_year(heading) {
            continue;
        }
        let below = kinds(&head.sample, column);
        if kind != CellKind::Whole
            && (head.sample.is_empty() || is_mostly(&below, |other| other == kind))
        {
            return Some(heading);
        }
        if kind.is_number() && is_mostly(&below, CellKind::is_number) {
            number = number.or(Some(heading));
        }
    }
    // Whole numbers often name columns, so they count only where nothing else speaks for a header.
    if number.is_none() || has_label(head) || has_scale(head) {
        None
    } else {
        number
    }
}

/// Whether words head a column of data, or the corner of a matrix is left empty.
fn has_label(head: &TableHead) -> bool {
    let is_label = |(column, heading): (usize, &String)| {
        CellKind::of(heading) == CellKind::Words
            && is_mostly(&kinds(&head.sample, column), CellKind::is_data)
    };
    head.columns[0].is_empty() || head.columns.iter().enumerate().any(is_label)
}

/// Whether the numbers among the headings rise from a label or from zero, as in `grade,12,24,36` and `0,1,2`.
fn has_scale(head: &TableHead) -> bool {
    let numbers = head
        .columns
        .iter()
        .filter_map(|heading| Value::from(heading.as_str()).as_number())
        .collect_vec();
    let has_start = head.columns[0] == "0" || CellKind::of(&head.columns[0]) == CellKind::Words;
    has_start && numbers.len() > 1 && numbers.is_sorted_by(|a, b| a < b)
}

/// The line of a row of names that stands between the supposed header and columns of data.
fn header_below(head: &TableHead) -> Option<u64> {
    let is_field_name =
        |name: &String| !name.contains(char::is_uppercase) && CellKind::of(name) == CellKind::Words;
    if head.columns.iter().all(is_field_name) {
        return None;
    }
    let is_odd = head
        .columns
        .iter()
        .any(|name| CellKind::of(name) != CellKind::Words || name.ends_with(':'));
    // One word above a few numbers is little to go on, as in a table of settings and their values.
    let least_rows = if is_odd { 1 } else { 2 };
    let (index, (line, names)) =
        head.sample
            .iter()
            .take(TITLE_ROWS)
            .find_position(|(_, names)| {
                names.len() == head.columns.len()
                    && names
                        .iter()
                        .all(|name| CellKind::of(name) == CellKind::Words)
                    && names.iter().all_unique()
            })?;
    let above = &head.sample[..index];
    let below = &head.sample[index + 1..];
    let holds_data = |rows: &SampledRows, column: usize, least: usize| {
        let kinds = kinds(rows, column);
        kinds.len() >= least && kinds.iter().all(|kind| kind.is_data())
    };
    let data_columns = (0..names.len())
        .filter(|&column| holds_data(below, column, least_rows))
        .collect_vec();
    let is_data_above = data_columns
        .iter()
        .all(|&column| holds_data(above, column, 1));
    let recurs = below
        .iter()
        .any(|(_, cells)| cells.iter().zip(names).any(|(cell, name)| cell == name));
    let is_header =
        !data_columns.is_empty() && !is_data_above && !recurs && (is_odd || names.len() > 2);
    if is_header { Some(*line) } else { None }
}
