//! Parses the rows of a Markdown table into cells.

use super::lexer::Lexer;
use super::tree::{NodeKind, TokenKind, TreeBuilder};
use super::{Span, parser};

/// What the cells below the header hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cells {
    /// Values, of which the quoted and bracketed ones are parsed.
    Values,
    /// Text, whose meaning depends on its column.
    Text,
}

/// Adds a row for each line. The first is the header.
pub(super) fn read(lines: &[Span], held: Cells, tree: &mut TreeBuilder) {
    let mut columns = None;
    for line in lines {
        let cells = split(line);
        // In a row of the wrong width, a bar has probably cut an expression in two.
        let holds_values = held == Cells::Values && columns == Some(cells.len());
        columns.get_or_insert(cells.len());
        let mut at = line.start();
        for cell in &cells {
            add_bars(line, at, cell.start(), tree);
            if holds_values && cell.text().starts_with(['"', '\'', '[', '{']) {
                parser::read(Some("expression"), &Lexer::expression(cell).run(), tree);
            } else {
                tree.token(TokenKind::Cell, cell.range());
            }
            tree.node(NodeKind::Cell, cell.start(), cell.end());
            at = cell.end();
        }
        add_bars(line, at, line.end(), tree);
        tree.node(NodeKind::Row, line.start(), line.end());
    }
}

/// Whether a cell is `---` or `:-:`, as below a header.
pub(crate) fn is_delimiter(cell: &str) -> bool {
    cell.contains('-') && cell.trim_matches(['-', ':']).is_empty()
}

fn add_bars(line: &Span, start: usize, end: usize, tree: &mut TreeBuilder) {
    for (at, _) in line.source().text()[start..end].match_indices('|') {
        tree.token(TokenKind::Symbol, start + at..start + at + 1);
    }
}

/// The cells of a line, whose outer bars are optional.
fn split(line: &Span) -> Vec<Span> {
    let text = line.text();
    let bars = text
        .match_indices('|')
        .map(|(at, _)| at)
        .filter(|&at| !text[..at].ends_with('\\'));
    let mut cells = Vec::new();
    let mut start = 0;
    for end in bars.chain([text.len()]) {
        if end > 0 && start < text.len() {
            cells.push(
                line.source()
                    .trimmed(line.start() + start, line.start() + end),
            );
        }
        start = end + 1;
    }
    cells
}
