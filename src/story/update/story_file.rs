//! Updates the literals and the Markdown cells of a story.

use foldhash::HashMap;
use itertools::Itertools;

use super::places::Rows;
use super::spelling::{self, UNSPELT, is_same};
use super::wishes::{Change, Place};
use super::{Edit, FileUpdate, Update, edited};
use crate::syntax::{Cases, Cell, Directive, Document, Expr, FileEncoding, Op, Source, Span};
use crate::value::{Value, printable};

/// New text for a literal or a cell.
struct Replacement {
    old: Span,
    text: String,
    column: Option<String>,
}

/// The cells of the `$cases` in a story, and its comments.
struct Story<'d> {
    tables: HashMap<usize, Table<'d>>,
    comments: Vec<Span>,
}

struct Table<'d> {
    columns: &'d [String],
    rows: Vec<Vec<(&'d Cell, Span)>>,
}

/// What it cannot write goes to `update`. It fails where the file as a whole cannot be changed.
pub(super) fn update(
    document: &Document,
    changes: &[Change],
    update: &mut Update,
) -> Result<FileUpdate, &'static str> {
    let story = Story::of(document);
    let mut replacements = Vec::new();
    for change in changes {
        match story.replacements(change) {
            Ok(more) => replacements.extend(more),
            Err(reason) => update.refuse_all(&change.failed, reason),
        }
    }
    replacements.sort_by_key(|replacement| replacement.old.start());

    let source = &document.source;
    let edits = replacements.iter().map(Replacement::edit).collect_vec();
    let text = edited(source.original(), edits.iter());
    let new = Document::parse(&Source::new(source.name(), &text), Some(document.role));
    if !new.mistakes.is_empty() || shape(&new) != shape(document) {
        return Err("the story would not be read as before");
    }
    let path = source.path().ok_or(UNSPELT)?;
    let old = std::fs::read(path).map_err(|_| "the story can no longer be read")?;
    let encoding = FileEncoding::by_mark(&old);
    if encoding.decode(&old).as_deref() != Some(source.original()) {
        return Err("the story has changed since it ran, or is not valid in its encoding");
    }
    Ok(FileUpdate {
        path: path.into(),
        old,
        new: encoding.encode(&text).ok_or(UNSPELT)?,
        changes: replacements.iter().map(Replacement::line).collect(),
    })
}

/// The number of directives, and of the rows of each `$cases`.
fn shape(document: &Document) -> Vec<usize> {
    let rows = document.items.iter().map(|item| match &item.directive {
        Directive::Cases(Cases::Table { rows, .. }) => rows.len(),
        _ => 0,
    });
    rows.collect()
}

impl<'d> Story<'d> {
    fn of(document: &'d Document) -> Self {
        let parsed = document
            .items
            .iter()
            .filter_map(|item| match &item.directive {
                Directive::Cases(Cases::Table { columns, rows }) => Some((columns, rows)),
                _ => None,
            });
        let mut tables = HashMap::default();
        for ((columns, rows), (start, spans)) in parsed.zip(document.case_cells()) {
            let rows = rows.iter().zip(spans);
            let rows = rows
                .map(|(row, spans)| row.cells.iter().zip(spans).collect())
                .collect();
            tables.insert(start, Table { columns, rows });
        }
        Story {
            tables,
            comments: document.comments(),
        }
    }

    fn replacements(&self, change: &Change) -> Result<Vec<Replacement>, &'static str> {
        let mut replacements = Vec::new();
        match (&change.place, &change.literal) {
            (
                Place::Cell {
                    rows: Rows::Table(_, start),
                    row,
                    column,
                },
                _,
            ) => {
                replacements.push(self.tables[start].cell(*row, column, &change.value)?);
            }
            (_, Some(literal)) => self.literal(literal, &change.value, &mut replacements)?,
            _ => return Err(UNSPELT),
        }
        Ok(replacements)
    }

    /// In a list or an object that has kept its shape, only the parts that differ are replaced.
    fn literal(
        &self,
        old: &Expr,
        value: &Value<'_>,
        replacements: &mut Vec<Replacement>,
    ) -> Result<(), &'static str> {
        if let Some(parts) = parts(old, value) {
            for (part, value) in parts {
                self.literal(part, &value, replacements)?;
            }
            return Ok(());
        }
        if spelling::read(old.span.text()).is_some_and(|old| is_same(&old, value)) {
            return Ok(());
        }
        let next = self
            .comments
            .partition_point(|comment| comment.start() < old.span.start());
        if self
            .comments
            .get(next)
            .is_some_and(|comment| old.span.contains(comment))
        {
            return Err("the comments in its value would be lost");
        }
        replacements.push(Replacement {
            old: old.span.clone(),
            text: spelling::literal(value, old.span.text()).ok_or(UNSPELT)?,
            column: None,
        });
        Ok(())
    }
}

/// Each part of a literal with its new value, if the value has the same positions or keys.
fn parts<'e, 'v>(literal: &'e Expr, value: &Value<'v>) -> Option<Vec<(&'e Expr, Value<'v>)>> {
    match (&literal.op, value) {
        (Op::List, Value::List(items)) if items.len() == literal.operands.len() => {
            Some(literal.operands.iter().zip(items.iter()).collect())
        }
        (Op::Object, Value::Object(fields))
            if 2 * fields.iter().count() == literal.operands.len() =>
        {
            let field = |(key, part): (&Expr, &'e Expr)| match &key.op {
                Op::Literal(key) => Some((part, fields.get(&key.to_text())?)),
                _ => None,
            };
            literal.operands.iter().tuples().map(field).collect()
        }
        _ => None,
    }
}

impl Table<'_> {
    fn cell(
        &self,
        row: usize,
        column: &str,
        value: &Value<'_>,
    ) -> Result<Replacement, &'static str> {
        let position = self.columns.iter().position(|own| own == column);
        let (cell, old) = &self.rows[row][position.ok_or(UNSPELT)?];
        if matches!(cell, Cell::Expr(expr) if !expr.is_literal()) {
            return Err("its cell is calculated");
        }
        spelling::refuse_percentage(value, old.text())?;
        Ok(Replacement {
            old: old.clone(),
            text: spelling::markdown_cell(value, old.text()).ok_or(UNSPELT)?,
            column: Some(column.into()),
        })
    }
}

impl Replacement {
    fn edit(&self) -> Edit {
        let mut range = self.old.original_range();
        // An empty cell's place is after all its space, and a value reads better after the first.
        if range.is_empty() {
            let before = &self.old.source().original()[..range.start];
            let start = range.start.min(before.trim_end_matches(' ').len() + 1);
            range = start..start;
        }
        Edit {
            range,
            text: self.text.clone(),
        }
    }

    fn line(&self) -> String {
        let change = spelling::change(self.old.text(), &self.text);
        match &self.column {
            Some(column) => format!("{}: {}: {change}", self.old, printable(column)),
            None => format!("{}: {change}", self.old),
        }
    }
}
