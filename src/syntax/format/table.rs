//! Aligns the rows of a Markdown table. The text of each cell stays as it is.

use unicode_width::UnicodeWidthStr;

use super::WIDTH;
use crate::syntax::tree::SyntaxNode;
use crate::syntax::{Span, is_delimiter};

#[derive(Clone, Copy, Default)]
struct Column {
    width: usize,
    /// The colons in the line of dashes, which say how Markdown aligns the column.
    has_left_colon: bool,
    has_right_colon: bool,
}

/// Each row's place, and its new text. The rows have the same number of cells.
pub(super) fn aligned(rows: &[SyntaxNode<'_>]) -> Vec<(Span, String)> {
    let grid: Vec<_> = rows.iter().map(|&row| cells(row)).collect();
    let is_dashes = |position: usize| is_line_of_dashes(position, &grid[position]);
    let mut columns = vec![Column::default(); grid.first().map_or(0, Vec::len)];
    for (position, row) in grid.iter().enumerate() {
        let is_dashes = is_dashes(position);
        for (column, cell) in columns.iter_mut().zip(row) {
            let width = if is_dashes {
                column.has_left_colon = cell.text().starts_with(':');
                column.has_right_colon = cell.text().ends_with(':');
                1
            } else {
                cell.text().width()
            };
            // One huge cell must not make every row huge.
            if width <= WIDTH {
                column.width = column.width.max(width);
            }
        }
    }
    let line = |position: usize| {
        let is_dashes = is_dashes(position);
        let mut line = String::from("|");
        for (column, cell) in columns.iter().zip(&grid[position]) {
            line += &if is_dashes {
                column.dashes()
            } else {
                column.padded(cell.text())
            };
            line += "|";
        }
        (rows[position].span(), line)
    };
    (0..rows.len()).map(line).collect()
}

pub(super) fn cells(row: SyntaxNode<'_>) -> Vec<Span> {
    row.children().into_iter().map(SyntaxNode::span).collect()
}

/// Further down, dashes are cells like any other.
pub(super) fn is_line_of_dashes(position: usize, cells: &[Span]) -> bool {
    position == 1 && cells.iter().all(|cell| is_delimiter(cell.text()))
}

impl Column {
    fn dashes(self) -> String {
        let end = |has_colon| if has_colon { ':' } else { '-' };
        let left = end(self.has_left_colon);
        let right = end(self.has_right_colon);
        format!("{left}{}{right}", "-".repeat(self.width))
    }

    fn padded(self, cell: &str) -> String {
        let room = self.width.saturating_sub(cell.width());
        let left = match (self.has_left_colon, self.has_right_colon) {
            (true, true) => room / 2,
            (false, true) => room,
            (_, false) => 0,
        };
        format!(" {}{cell}{} ", " ".repeat(left), " ".repeat(room - left))
    }
}
