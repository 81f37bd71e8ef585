//! The syntax of lines whose fields have names that are known beforehand.

use std::ops::Range;
use std::sync::Arc;

use super::{LineKind, LineSyntax, NoRecord, dotted};
use crate::input::positions::Outline;
use crate::value::Value;

/// Where a column's text lies in a line. With none, the record lacks that field.
pub(super) type Cell = Option<Range<usize>>;

/// What a format with such lines has of its own.
pub(super) trait Splitter: Clone + Send + 'static {
    /// Finds the cells of a line. All start as none.
    fn split(&mut self, line: &str, cells: &mut [Cell]) -> Result<(), NoRecord>;

    /// The value of a cell of the line that was split last.
    fn value<'a>(&'a self, column: usize, text: &'a str) -> Value<'a>;

    /// See [`LineSyntax::start_block`].
    fn start_block(&mut self) {}
}

#[derive(Clone)]
pub(super) struct ColumnSyntax<S> {
    splitter: S,
    names: Arc<[String]>,
    slots: Arc<[Binding]>,
    cells: Vec<Cell>,
}

/// What one of the job's paths stands for.
enum Binding {
    Cell(usize),
    /// It leads into a cell, or to the object that several cells make.
    Path(Vec<String>),
    Absent,
}

impl<S: Splitter> ColumnSyntax<S> {
    pub fn new(
        splitter: S,
        names: impl IntoIterator<Item = impl ToString>,
        paths: &[Vec<String>],
    ) -> Self {
        let names: Arc<[String]> = names.into_iter().map(|name| name.to_string()).collect();
        let bind = |path: &Vec<String>| {
            let dotted = path.join(".");
            let starts_path = |name: &String| {
                let head = name.split('.').next();
                path.first().is_none_or(|first| Some(&**first) == head)
            };
            match names.iter().rposition(|name| *name == dotted) {
                Some(column) if !path.is_empty() => Binding::Cell(column),
                _ if names.iter().any(starts_path) => Binding::Path(path.clone()),
                _ => Binding::Absent,
            }
        };
        ColumnSyntax {
            splitter,
            slots: paths.iter().map(bind).collect(),
            cells: vec![None; names.len()],
            names,
        }
    }

    #[inline]
    fn cell<'a>(&'a self, column: usize, line: &'a str) -> Option<Value<'a>> {
        let text = &line[self.cells[column].clone()?];
        Some(self.splitter.value(column, text))
    }
}

impl<S: Splitter> LineSyntax for ColumnSyntax<S> {
    fn read(&mut self, line: &str, _: &[u8]) -> Result<LineKind, NoRecord> {
        self.cells.fill(None);
        self.splitter.split(line, &mut self.cells)?;
        Ok(LineKind::Ordinary)
    }

    fn slot<'a>(&'a self, slot: usize, line: &'a str) -> Option<Value<'a>> {
        match &self.slots[slot] {
            Binding::Cell(column) => self.cell(*column, line),
            Binding::Path(path) => self.value(line).at(path),
            Binding::Absent => None,
        }
    }

    fn value<'a>(&'a self, line: &'a str) -> Value<'a> {
        let names = self.names.iter().enumerate();
        let fields = names.filter_map(|(column, name)| Some((&**name, self.cell(column, line)?)));
        dotted::object(fields.collect())
    }

    fn outline(&self, line: &str) -> Option<Outline> {
        let fields = self.names.iter().enumerate().filter_map(|(column, name)| {
            let text = self.cell(column, line)?.to_text();
            Some((&**name, Outline::scalar(self.cells[column].clone()?, &text)))
        });
        Some(dotted::outline(line, fields.collect()))
    }

    fn duplicate(&self) -> Box<dyn LineSyntax> {
        Box::new(self.clone())
    }

    fn start_block(&mut self, _block: &[u8]) {
        self.splitter.start_block();
    }
}

/// The cell of `part`, which is a slice of `line`.
#[inline]
pub(super) fn cell_of(part: &str, line: &str) -> Cell {
    let start = offset_of(part, line);
    Some(start..start + part.len())
}

/// Where `part`, which is a slice of `line`, starts in it.
#[inline]
pub(super) fn offset_of(part: &str, line: &str) -> usize {
    part.as_ptr().addr() - line.as_ptr().addr()
}

/// The text up to the first space, and all after that space.
#[inline]
pub(super) fn first_word(text: &str) -> (&str, &str) {
    match text.bytes().position(|byte| byte == b' ') {
        Some(space) => (&text[..space], &text[space + 1..]),
        None => text.split_at(text.len()),
    }
}

#[inline]
pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
