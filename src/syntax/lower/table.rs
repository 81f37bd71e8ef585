//! Lowers a `$cases` or a `$table`, with the Markdown table below it.

use std::sync::Arc;

use itertools::Itertools;

use super::Lowerer;
use super::params::Outputs;
use super::part::Children;
use crate::syntax::{
    Cases, Cell, Diagnostic, Expr, Grid, GridOrigin, GridRow, HitPolicy, Op, ParsedRow, Span,
    TableDirective, TableRows, Word, is_delimiter, nearest,
};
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
    pub(super) fn cases(&mut self, directive: &Span, written: Vec<WrittenRow>) -> Cases {
        let is_short = written.len() <= 2;
        let (header, rows) = self.header_and_rows(written).unzip();
        let columns = header.map_or_else(Vec::new, |header| self.columns(&header));
        let lowered = |row: WrittenRow| ParsedRow {
            cells: row.cells.into_iter().map(WrittenCell::lowered).collect(),
        };
        let rows = rows.into_iter().flatten().map(lowered).collect_vec();
        if rows.is_empty() && is_short {
            let help = "put a Markdown table below it, or name a file: `$cases \"rows.csv\"`";
            self.refuse(Diagnostic::new(directive, "this has no rows").help(help));
        }
        Cases::Table { columns, rows }
    }

    /// Leaves out the line of dashes, and refuses a row of the wrong width.
    fn header_and_rows(
        &mut self,
        written: Vec<WrittenRow>,
    ) -> Option<(WrittenRow, Vec<WrittenRow>)> {
        let mut written = written.into_iter().peekable();
        let header = written.next()?;
        written.next_if(|row| row.cells.iter().all(|cell| is_delimiter(cell.span.text())));
        let width = header.cells.len();
        let (rows, misfits): (Vec<_>, Vec<_>) = written.partition(|row| row.cells.len() == width);
        for row in misfits {
            let message = format!(
                "cells: {} in this row, and {width} in the header",
                row.cells.len()
            );
            let help = if row.cells.len() < width {
                "give it a cell for each column, with a `|` between each two"
            } else {
                "a `|` inside a cell is written `\\|`"
            };
            self.refuse(Diagnostic::new(&row.span, message).help(help));
        }
        Some((header, rows))
    }

    /// A `$table` with no rows yet, unless it names their file.
    pub(super) fn table_header(
        &mut self,
        children: &mut Children<'_>,
        header: Span,
    ) -> TableDirective {
        let policy = self.hit_policy(children.optional().unwrap_or_default());
        let name = children.one();
        let parameters = self.inputs(children.one());
        let outputs = children
            .optional()
            .map_or_else(Vec::new, |Outputs(all)| self.parameters(all));
        if outputs.is_empty() {
            let help = "name them after the parameters: `$table price (zone, kg) : (fee)`";
            self.refuse(Diagnostic::new(&header, "this table has no outputs").help(help));
        }
        for output in &outputs {
            if output.is_optional {
                let mistake =
                    Diagnostic::new(&output.span, "an output is a name, with or without a type");
                self.refuse(mistake.help("an empty cell gives null"));
            }
        }
        let names = parameters
            .iter()
            .chain(&outputs)
            .map(|declared| &declared.name);
        self.refuse_repeats(names.map(|name| (name.text.as_str(), &name.span)));
        let file = children
            .optional()
            .and_then(|file| self.constant_text(file));
        TableDirective {
            name,
            policy,
            parameters,
            outputs,
            rows: file.map_or_else(|| TableRows::Given(Arc::default()), TableRows::File),
            header,
        }
    }

    fn hit_policy(&mut self, tags: Vec<Word>) -> HitPolicy {
        let names = HitPolicy::TAGS.map(|(name, _)| name);
        let help = format!("a table takes one of the tags {}", names.join(", "));
        if let Some(second) = tags.get(1) {
            self.refuse(Diagnostic::new(&second.span, "this is a second tag").help(&help));
        }
        let Some(tag) = tags.first() else {
            return HitPolicy::Unique;
        };
        if let Some((_, policy)) = HitPolicy::TAGS.iter().find(|(name, _)| *name == tag.text) {
            return *policy;
        }
        let mistake = Diagnostic::new(&tag.span, format!("there is no tag `{}`", tag.text));
        self.refuse(mistake.help(help).suggest(nearest(&tag.text, names)));
        HitPolicy::Unique
    }

    /// Adds the rows that stand below a `$table`.
    pub(super) fn decision_table(
        &mut self,
        mut table: TableDirective,
        written: Vec<WrittenRow>,
    ) -> TableDirective {
        let spans = |row: WrittenRow| row.cells.into_iter().map(|cell| cell.span).collect();
        match (&table.rows, self.header_and_rows(written)) {
            (TableRows::File(_), None) => {}
            (TableRows::File(file), Some((header, _))) => {
                let message = format!(
                    "the rows of `{}` are in {}",
                    table.name.text,
                    file.span.brief()
                );
                let help = "remove one of the two, or put a line of prose above a table that is only to be read";
                self.refuse(Diagnostic::new(&header.span, message).help(help));
            }
            (TableRows::Given(_), None) => {
                let help = "put a Markdown table right below it, or name a file at its end: `\"rows.csv\"`";
                self.refuse(Diagnostic::new(&table.header, "this table has no rows").help(help));
            }
            (TableRows::Given(_), Some((header, rows))) => {
                let row = |row: WrittenRow| GridRow {
                    span: row.span.clone(),
                    cells: spans(row),
                };
                table.rows = TableRows::Given(Arc::new(Grid {
                    headings: spans(header),
                    rows: rows.into_iter().map(row).collect(),
                    origin: GridOrigin::Markdown,
                }));
            }
        }
        table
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

pub(in crate::syntax) fn unescape_bars(expr: &mut Expr) {
    if let Op::Literal(Value::Text(text)) = &mut expr.op {
        *text = text.replace("\\|", "|").into();
    }
    for operand in &mut expr.operands {
        unescape_bars(operand);
    }
}
