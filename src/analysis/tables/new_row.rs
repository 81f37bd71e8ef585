//! A row that would fill a gap, written as the table's own rows are.

use std::sync::Arc;

use itertools::Itertools;

use crate::syntax::{DecisionTable, Grid, GridOrigin, GridRow, Source, Span};

/// A longer row is no help to anyone.
const LONGEST: usize = 500;

/// It stands in the cell of each output.
const TO_FILL_IN: &str = "?";

pub(super) struct NewRow {
    pub text: String,
    /// The same with the outputs of the table's first row, so that it can be read.
    row: GridRow,
}

impl NewRow {
    /// `cells` has one for each input column. It gives none unless the table would take them.
    pub fn read(table: &DecisionTable, cells: &[String]) -> Option<Self> {
        let grid = &table.grid;
        let first = table.rows.first()?;
        let mut row = grid.rows.iter().find(|own| own.span == first.span)?.clone();
        let separator = separator(grid.origin, &first.span);
        let mut written = Vec::new();
        for (heading, own) in grid.headings.iter().zip(&mut row.cells) {
            let mut inputs = table.inputs.iter().zip(cells);
            match inputs.find(|(input, _)| heading.contains(&input.heading)) {
                Some((_, cell)) => {
                    let cell = match grid.origin {
                        GridOrigin::Markdown => cell.replace("\\|", "|").replace('|', "\\|"),
                        _ => cell.clone(),
                    };
                    *own = Source::verbatim(String::new(), cell.clone(), None).whole();
                    written.push(cell);
                }
                None if heading.text().eq_ignore_ascii_case("note") => written.push(String::new()),
                None => written.push(TO_FILL_IN.into()),
            }
        }
        let text = match separator {
            None => format!("| {} |", written.join(" | ")),
            Some(separator) => {
                let mut quoted = written.iter().map(|cell| quoted(cell, separator));
                quoted.join(&separator.to_string())
            }
        };
        let new = NewRow { text, row };
        if new.text.len() > LONGEST {
            return None;
        }
        new.below(table, Vec::new())?;
        Some(new)
    }

    /// The table with this row at its end.
    pub fn added_to(&self, table: &DecisionTable) -> Option<DecisionTable> {
        self.below(table, table.grid.rows.clone())
    }

    fn below(&self, table: &DecisionTable, mut rows: Vec<GridRow>) -> Option<DecisionTable> {
        rows.push(self.row.clone());
        let grid = Grid {
            headings: table.grid.headings.clone(),
            rows,
            origin: table.grid.origin,
        };
        let (table, mistakes) = DecisionTable::read(table.directive.clone(), Arc::new(grid));
        mistakes.is_empty().then_some(table)
    }
}

/// What stands between the cells of a spreadsheet's file. The rows of any other are shown as Markdown.
fn separator(origin: GridOrigin, row: &Span) -> Option<char> {
    let extension = row.source().path().and_then(|path| path.extension());
    let is_csv = extension.is_some_and(|own| own.eq_ignore_ascii_case("csv"));
    match origin {
        GridOrigin::SemicolonFile => Some(';'),
        GridOrigin::OtherFile if is_csv && !row.text().contains('\t') => Some(','),
        GridOrigin::OtherFile | GridOrigin::Markdown => None,
    }
}

fn quoted(cell: &str, separator: char) -> String {
    if cell.contains([separator, '"']) {
        format!("\"{}\"", cell.replace('"', "\"\""))
    } else {
        cell.into()
    }
}
