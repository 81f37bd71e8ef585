//! Writes cells in aligned columns, for a person to read.

use unicode_width::UnicodeWidthStr;

use super::columns::Column;
use super::is_number;
use crate::value::{Text, printable};

const GAP: usize = 2;

/// A wider cell is written whole, but the other rows are not padded to it.
const WIDEST_COLUMN: usize = 120;

const BAR_WIDTH: usize = 30;

/// The end of a bar, by the eighths of a character that it fills.
const BAR_ENDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub(super) struct Table {
    columns: Vec<TableColumn>,
    /// The column that has bars beside it.
    barred: Option<usize>,
}

#[derive(Default)]
struct TableColumn {
    width: usize,
    has_number: bool,
    has_text: bool,
    greatest: f64,
}

impl TableColumn {
    fn is_numeric(&self) -> bool {
        self.has_number && !self.has_text
    }

    fn widen(&mut self, width: usize) {
        self.width = self.width.max(width.min(WIDEST_COLUMN));
    }

    /// Only a number above zero has a bar, and the least of those is still seen.
    fn bar(&self, cell: &str) -> String {
        let share = cell.parse().unwrap_or(0.0) / self.greatest;
        let eighths = (share.clamp(0.0, 1.0) * (8 * BAR_WIDTH) as f64).ceil() as usize;
        "█".repeat(eighths / 8) + BAR_ENDS[eighths % 8]
    }
}

impl Table {
    pub fn new(columns: &[Column]) -> Self {
        let headed = |column: &Column| {
            let mut own = TableColumn::default();
            own.widen(printable(&column.name).width());
            own
        };
        Table {
            columns: columns.iter().map(headed).collect(),
            barred: None,
        }
    }

    /// Makes room for a row that is yet to be written.
    pub fn measure(&mut self, cells: &[Text<'_>]) {
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.widen(printable(cell).width());
            if is_number(cell) {
                column.has_number = true;
                column.greatest = column.greatest.max(cell.parse().unwrap_or(0.0));
            } else if !cell.is_empty() {
                column.has_text = true;
            }
        }
    }

    /// Puts bars beside the first column of numbers that comes after so many fields.
    pub fn add_bars(&mut self, columns: &[Column], keys: usize) {
        let mut pairs = columns.iter().zip(&self.columns);
        self.barred = pairs.position(|(column, own)| column.field >= keys && own.is_numeric());
    }

    pub fn push_row(&mut self, cells: &[Text<'_>], is_header: bool, out: &mut Vec<u8>) {
        // Spaces are written only before something else, so that no line ends in them.
        let mut spaces = 0;
        let mut push = |before: usize, text: &str, after: usize| {
            spaces += before;
            if !text.is_empty() {
                out.resize(out.len() + std::mem::take(&mut spaces), b' ');
                out.extend_from_slice(text.as_bytes());
            }
            spaces += after + GAP;
        };
        for (position, (column, cell)) in self.columns.iter_mut().zip(cells).enumerate() {
            let shown = printable(cell);
            let width = shown.width();
            column.widen(width);
            let padding = column.width.saturating_sub(width);
            if column.is_numeric() {
                push(padding, &shown, 0);
            } else {
                push(0, &shown, padding);
            }
            if self.barred == Some(position) {
                let bar = column.bar(if is_header { "" } else { cell });
                push(0, &bar, BAR_WIDTH - bar.chars().count());
            }
        }
        out.push(b'\n');
    }
}
