//! Reads the cells of a `$table` as expressions.
//!
//! A table's text is a `Grid`, whether it stands below the directive or in a file. `columns` says what each column is
//! for. `input` turns a cell into a condition, and `output` into a value. `notation` holds what both know about the
//! ways in which people and spreadsheets write numbers, and refuses what could be read in two ways, as `look_alikes`
//! does for conditions. `items` finds the commas and brackets in a cell. `column_types` makes booleans or numbers of
//! the bare cells of an input that has nothing else.

mod column_types;
mod columns;
mod input;
mod items;
mod look_alikes;
mod notation;
mod output;

use std::sync::Arc;

use super::{Diagnostic, Diagnostics, Expr, Op, ParsedParameter, Span, Type, Word};
use columns::Purpose;
use notation::{Notation, ambiguous};

/// One wrong habit may spoil every row, so reading stops after this many mistakes.
const MOST_MISTAKES: usize = 20;

/// A `$table`, whose cells are still text.
#[derive(Clone, Debug)]
pub(crate) struct TableDirective {
    pub name: Word,
    pub policy: HitPolicy,
    pub parameters: Vec<ParsedParameter>,
    pub outputs: Vec<ParsedParameter>,
    pub rows: TableRows,
    /// All before the rows.
    pub header: Span,
}

impl TableDirective {
    /// Whether a local is a parameter of the type `String`.
    fn takes_text(&self, local: usize) -> bool {
        let parameter = self.parameters.get(local);
        parameter.is_some_and(|own| own.of_type == Some(Type::String))
    }
}

/// What a table gives where several rows hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HitPolicy {
    Unique,
    Any,
    First,
    Collect,
}

impl HitPolicy {
    pub const TAGS: [(&str, HitPolicy); 4] = [
        ("unique", HitPolicy::Unique),
        ("any", HitPolicy::Any),
        ("first", HitPolicy::First),
        ("collect", HitPolicy::Collect),
    ];
}

#[derive(Clone, Debug)]
pub(crate) enum TableRows {
    Given(Arc<Grid>),
    /// The name of a file beside the spec.
    File(Word),
}

/// The text of a table. Each row has a cell for each heading.
#[derive(Clone, Debug, Default)]
pub(crate) struct Grid {
    pub headings: Vec<Span>,
    pub rows: Vec<GridRow>,
    pub origin: GridOrigin,
}

#[derive(Clone, Debug)]
pub(crate) struct GridRow {
    pub cells: Vec<Span>,
    pub span: Span,
}

/// Where a grid was written, as far as that changes how its cells are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum GridOrigin {
    /// A bar in a cell is written `\|`.
    #[default]
    Markdown,
    /// A spreadsheet puts `;` between cells where a comma marks decimals.
    SemicolonFile,
    OtherFile,
}

/// A table whose cells have been read.
#[derive(Debug)]
pub(crate) struct DecisionTable {
    pub directive: Arc<TableDirective>,
    pub grid: Arc<Grid>,
    pub inputs: Vec<InputColumn>,
    /// The headings that are expressions. Their values are the locals after the parameters.
    pub computed: Vec<Expr>,
    pub rows: Vec<DecisionRow>,
}

/// A column of conditions.
#[derive(Clone, Debug)]
pub(crate) struct InputColumn {
    /// The local that its cells test.
    pub local: usize,
    pub heading: Span,
}

#[derive(Debug)]
pub(crate) struct DecisionRow {
    /// One for each input cell that is not `-`, from left to right.
    pub conditions: Vec<Expr>,
    /// One for each output, in the order in which they are declared.
    pub outputs: Vec<Expr>,
    pub span: Span,
}

impl DecisionTable {
    /// Gives the rows that could be read, and the mistakes of the others.
    pub fn read(directive: Arc<TableDirective>, grid: Arc<Grid>) -> (Self, Diagnostics) {
        let mut table = DecisionTable::empty(directive);
        // Lowering has refused a table that lacks either.
        if grid.headings.is_empty() || table.directive.outputs.is_empty() {
            return (table, Diagnostics::default());
        }
        let mistakes = match columns::purposes(&mut table, &grid) {
            Ok(purposes) => table.read_rows(&grid, &purposes),
            Err(mistakes) => mistakes,
        };
        column_types::apply(&mut table);
        table.grid = grid;
        let finish = |mut mistake: Diagnostic| {
            // The file's own format would take the double quotes that the advice asks for.
            if let Some(help) = &mut mistake.help
                && help.ends_with("\"` for text")
                && table.grid.origin != GridOrigin::Markdown
            {
                *help += " (with single quotes, if you edit the file outside a spreadsheet)";
            }
            mistake.or_code("invalid-table")
        };
        let mistakes = mistakes.into_iter().map(finish).collect();
        (table, mistakes)
    }

    /// Stands in for a table that cannot be read, so that its calls are not mistakes too.
    pub fn empty(directive: Arc<TableDirective>) -> Self {
        DecisionTable {
            directive,
            grid: Arc::default(),
            inputs: Vec::new(),
            computed: Vec::new(),
            rows: Vec::new(),
        }
    }

    fn read_rows(&mut self, grid: &Grid, purposes: &[Purpose]) -> Diagnostics {
        let read_cells = grid
            .rows
            .iter()
            .flat_map(|row| row.cells.iter().zip(purposes))
            .filter(|(_, purpose)| !matches!(purpose, Purpose::Note));
        let notation = Notation::new(grid.origin, read_cells.map(|(cell, _)| cell.text()));
        let notation_of = |(column, purpose): (usize, &Purpose)| match *purpose {
            Purpose::Input(input) if self.directive.takes_text(self.inputs[input].local) => {
                notation
            }
            _ => notation.in_column(grid.rows.iter().map(|row| row.cells[column].text())),
        };
        let notations: Vec<_> = purposes.iter().enumerate().map(notation_of).collect();
        let mut mistakes = Diagnostics::default();
        let rows = grid.rows.iter().filter(|row| !row.is_blank(purposes));
        let mut rows = rows.peekable();
        while let Some(row) = rows.next() {
            // The last row heads nothing, and is where a default belongs.
            if rows.peek().is_some()
                && let Some(mistake) = row.section_heading(purposes)
            {
                mistakes.push(mistake);
            } else {
                let read = self.read_row(row, purposes, &notations, &mut mistakes);
                self.rows.extend(read);
            }
            if mistakes.len() >= MOST_MISTAKES {
                break;
            }
        }
        if self.rows.is_empty() && mistakes.is_empty() {
            let mistake = Diagnostic::new(&self.directive.header, "this table has no rows");
            mistakes.push(mistake.help("put them below its header"));
        }
        mistakes
    }

    /// Gives none for a row with a mistake.
    fn read_row(
        &self,
        row: &GridRow,
        purposes: &[Purpose],
        notations: &[Notation],
        mistakes: &mut Diagnostics,
    ) -> Option<DecisionRow> {
        let earlier = mistakes.len();
        let mut conditions = Vec::new();
        let mut outputs = vec![None; self.directive.outputs.len()];
        for ((cell, purpose), &notation) in row.cells.iter().zip(purposes).zip(notations) {
            let cell = without_backquotes(cell);
            let read = match *purpose {
                Purpose::Note => Ok(()),
                Purpose::Input(position) => input::read(&cell, &self.inputs[position], notation)
                    .map(|condition| conditions.extend(condition)),
                Purpose::Output(position) => {
                    output::read(&cell, &self.directive, position, notation)
                        .map(|value| outputs[position] = Some(value))
                }
            };
            mistakes.extend(read.err());
        }
        if mistakes.len() > earlier {
            return None;
        }
        Some(DecisionRow {
            conditions,
            outputs: outputs.into_iter().flatten().collect(),
            span: row.span.clone(),
        })
    }

    /// The expressions of its parameters, headings and cells.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let of_parameters = self
            .directive
            .parameters
            .iter()
            .flat_map(ParsedParameter::expressions);
        let of_rows = self
            .rows
            .iter()
            .flat_map(|row| row.conditions.iter().chain(&row.outputs));
        of_parameters.chain(&self.computed).chain(of_rows)
    }
}

impl GridRow {
    /// Whether it has nothing but notes.
    fn is_blank(&self, purposes: &[Purpose]) -> bool {
        let mut cells = self.cells.iter().zip(purposes);
        cells.all(|(cell, purpose)| cell.text().is_empty() || *purpose == Purpose::Note)
    }

    /// The mistake in a row that looks like the heading of a section, and would hold of anything.
    fn section_heading(&self, purposes: &[Purpose]) -> Option<Diagnostic> {
        let first = purposes.iter().position(|own| *own != Purpose::Note)?;
        let is_heading = matches!(purposes[first], Purpose::Output(_))
            && self.cells[first + 1..]
                .iter()
                .all(|own| own.text().is_empty())
            && purposes.iter().any(|own| matches!(own, Purpose::Input(_)));
        is_heading.then(|| {
            ambiguous(
                &self.cells[first],
                "could be a heading, or the output of a row that always holds",
                "move a heading to a column `note`, or write `-` in the inputs of such a row",
            )
        })
    }
}

impl InputColumn {
    /// What its cells test.
    fn subject(&self) -> Expr {
        Expr::new(Op::Local(self.local), Vec::new(), self.heading.clone())
    }
}

/// Markdown shows a cell in backquotes as code, and they are no part of it.
fn without_backquotes(cell: &Span) -> Span {
    let inside = cell
        .text()
        .strip_prefix('`')
        .and_then(|rest| rest.strip_suffix('`'));
    match inside {
        Some(inside) if !inside.contains('`') => cell.part(inside),
        _ => cell.clone(),
    }
}
