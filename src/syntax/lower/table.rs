//! Lowers the Markdown table below a `$cases`.

use itertools::Itertools;

use super::Lowerer;
use crate::syntax::{Cases, Cell, Diagnostic, Expr, Op, ParsedRow, Span};
use crate::value::Value;

pub(super) struct WrittenRow {
    pub cells: Vec<WrittenCell>,
    pub span: Span,
}

pub(super) struct WrittenCell {
    pub expr: Option<Box<Expr>>,
    pub span: Span,
}

impl Lowerer {
    pub(super) fn table(&mut self, directive: &Span, written: Vec<WrittenRow>) -> Cases {
        let is_short = written.len() <= 2;
        let mut written = written.into_iter().peekable();
        let columns = written
            .next()
            .map_or_else(Vec::new, |header| self.columns(&header));
        written.next_if(|row| row.cells.iter().all(WrittenCell::is_delimiter));
        let mut rows = Vec::new();
        for row in written {
            if row.cells.len() == columns.len() {
                rows.push(ParsedRow {
                    cells: row.cells.into_iter().map(WrittenCell::lowered).collect(),
                });
            } else {
                let message = format!(
                    "cells: {} in this row, and {} in the header",
                    row.cells.len(),
                    columns.len()
                );
                self.refuse(
                    Diagnostic::new(&row.span, message)
                        .help("a `|` inside a cell is written `\\|`"),
                );
            }
        }
        if rows.is_empty() && is_short {
            let help = "put a Markdown table below it, or name a file: `$cases \"rows.csv\"`";
            self.refuse(Diagnostic::new(directive, "this has no rows").help(help));
        }
        Cases::Table { columns, rows }
    }

    fn columns(&mut self, header: &WrittenRow) -> Vec<String> {
        let columns = header
            .cells
            .iter()
            .map(|cell| cell.span.text().trim_matches('`').to_owned())
            .collect_vec();
        if let Some(repeated) = columns.iter().duplicates().next() {
            self.refuse(Diagnostic::new(
                &header.span,
                format!("two columns are named `{repeated}`"),
            ));
        }
        columns
    }
}

impl WrittenCell {
    /// Whether this is `---` or `:-:`, as below a header.
    fn is_delimiter(&self) -> bool {
        let text = self.span.text();
        text.contains('-') && text.trim_matches(['-', ':']).is_empty()
    }

    fn lowered(self) -> Cell {
        match self.expr {
            Some(mut expr) => {
                unescape_bars(&mut expr);
                Cell::Expr(expr)
            }
            None => Cell::Untyped(Value::Untyped(self.span.text().replace("\\|", "|").into())),
        }
    }
}

fn unescape_bars(expr: &mut Expr) {
    if let Op::Literal(Value::Text(text)) = &mut expr.op {
        *text = text.replace("\\|", "|").into();
    }
    for operand in &mut expr.operands {
        unescape_bars(operand);
    }
}
