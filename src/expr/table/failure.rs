//! Why a call of a table has no result, in words that name its arguments and rows.

use std::cell::RefCell;
use std::fmt;

use itertools::Itertools;

use super::{Table, TableRow, subject};
use crate::expr::evaluate::Evaluator;
use crate::expr::{Gap, GapKind, Node, Outcome};
use crate::syntax::{Diagnostic, spell_path};
use crate::value::Value;

/// The nearest row of a table that is no longer is found by testing every cell, and of any other by the index.
const MOST_SCANNED_ROWS: usize = 256;

pub(super) enum Failure<'a> {
    NoRow,
    /// The argument at this position is a gap, or is of the wrong type.
    Argument(usize),
    /// A parameter's condition, and the doubt of its answer.
    Condition(&'a Node, Option<Gap<'a>>),
    Doubt(TableRow<'a>),
    Overlap([TableRow<'a>; 2]),
    Disagreement(Box<[(TableRow<'a>, Value<'a>); 2]>),
    Output(TableRow<'a>, Gap<'a>),
    /// A gap that is not this table's own: a limit, or another table's lack of a row.
    Passed(Gap<'a>),
}

/// The latest call that found no row. It is put in words only if no default covers it.
pub(in crate::expr) struct Miss<'a> {
    call: &'a Node,
    table: Table<'a>,
    locals: Vec<Outcome<'a>>,
}

/// Stands for the words of a failure.
///
/// A gap is two words that are copied all the time, so it cannot hold text. A failure ends its evaluation and is
/// reported next, so its thread keeps the words of the latest one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct FailureId(u8);

thread_local! {
    static LATEST: RefCell<(FailureId, String)> = RefCell::default();
}

impl FailureId {
    fn new(words: String) -> Self {
        LATEST.with_borrow_mut(|latest| {
            let FailureId(number) = latest.0;
            *latest = (FailureId(number % u8::MAX + 1), words);
            latest.0
        })
    }
}

/// Reads after the text of the call.
impl fmt::Display for FailureId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        LATEST.with_borrow(|(id, words)| {
            f.write_str(if id == self {
                words
            } else {
                "has no result in its table"
            })
        })
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn note_miss(&mut self, call: &'a Node, table: Table<'a>) -> Gap<'a> {
        if self.records
            && let Some(nearest) = self.unobserved(|quiet| quiet.nearest_row(table))
        {
            self.try_cell(nearest.condition);
            self.observer.chose(call, nearest.condition);
        }
        self.miss = Some(Box::new(Miss {
            call,
            table,
            locals: self.locals[self.base..].to_vec(),
        }));
        Gap::new(GapKind::NoRow, call)
    }

    /// Ends the evaluation if the gap is a table's lack of a row, which no default has covered.
    #[cold]
    #[inline(never)]
    pub fn refuse_miss(&mut self, gap: Gap<'a>) {
        if gap.kind != GapKind::NoRow || self.is_confirming {
            return;
        }
        match self.miss.take() {
            Some(miss) if std::ptr::eq(miss.call, gap.node) => self.unobserved(|quiet| {
                let caller_base = std::mem::replace(&mut quiet.base, quiet.locals.len());
                quiet.locals.extend(miss.locals);
                quiet.fail(miss.call, miss.table, Failure::NoRow);
                quiet
                    .locals
                    .truncate(std::mem::replace(&mut quiet.base, caller_base));
            }),
            _ => self.fatal_gap = self.fatal_gap.or(Some(gap)),
        }
    }

    /// Ends the evaluation. Where the answer is known already, it only stays doubtful.
    #[cold]
    pub(super) fn fail(
        &mut self,
        call: &'a Node,
        table: Table<'a>,
        failure: Failure<'a>,
    ) -> Gap<'a> {
        if let Some(earlier) = self.fatal_gap {
            return earlier;
        }
        if self.is_confirming {
            let gap = Gap::new(GapKind::TableUndecided, call);
            self.doubt.get_or_insert(gap);
            return gap;
        }
        let words = self.word(table, failure);
        let gap = Gap::new(GapKind::TableFailed(FailureId::new(words)), call);
        *self.fatal_gap.insert(gap)
    }

    fn word(&mut self, table: Table<'a>, failure: Failure<'a>) -> String {
        let arguments = self.arguments_in_words(table);
        match failure {
            Failure::NoRow => {
                let nearest = self.nearest_row(table).map(|row| self.why_not(row));
                format!("has no row for {arguments}{}", nearest.unwrap_or_default())
            }
            Failure::Argument(position) => self.broken_argument(table, position),
            Failure::Condition(condition, doubt) => {
                let needs = format!("needs {} ({})", quoted(condition), condition.span);
                match doubt {
                    Some(gap) => format!("{needs}, but {}", self.gap_in_words(gap)),
                    None => format!("{needs}, and has {arguments}"),
                }
            }
            Failure::Doubt(row) => {
                let doubted = |cell| Some((cell, self.try_cell(cell).doubt?));
                let (cell, cause) = match row.cells().iter().find_map(doubted) {
                    Some((cell, gap)) => (cell, format!(": {}", self.gap_in_words(gap))),
                    None => (row.condition, String::new()),
                };
                let place = &cell.span;
                format!(
                    "cannot be sure of {} at {place} for {arguments}{cause}",
                    quoted(cell)
                )
            }
            Failure::Overlap([first, second]) => format!(
                "has two rows for {arguments}: {} and {}; only one may hold, unless the table is tagged <first>, <any> or <collect>",
                first.span(),
                second.span()
            ),
            Failure::Disagreement(rows) => {
                let gives = |(row, output): &(TableRow<'_>, Value<'_>)| {
                    format!("{} gives {}", row.span(), output.brief())
                };
                let both = rows.iter().map(gives).join(", and ");
                format!("has rows that disagree for {arguments}: {both}")
            }
            Failure::Output(row, gap) => {
                let cause = self.gap_in_words(gap);
                format!("has no output at {} for {arguments}: {cause}", row.span())
            }
            Failure::Passed(gap) => gap.kind.to_string(),
        }
    }

    fn arguments_in_words(&self, table: Table<'a>) -> String {
        let names = table.parameters().map(|own| spell_path(&[&own.name.text]));
        let headings = table.computed().iter().map(|heading| heading.span.brief());
        let in_words = |(name, local): (String, &Outcome<'a>)| match local {
            Ok(value) => format!("{name} = {}", value.brief()),
            Err(_) => format!("{name} = absent"),
        };
        let locals = &self.locals[self.base..];
        names.chain(headings).zip(locals).map(in_words).join(", ")
    }

    fn broken_argument(&mut self, table: Table<'a>, position: usize) -> String {
        let parameter = &table.layout.parameters[position];
        let name = &parameter.name;
        let wanted = parameter
            .of_type
            .map_or("a value".into(), |own| own.to_string());
        let needs = format!("needs {wanted} for `{}` ({})", name.text, name.span);
        match self.locals[self.base + position].clone() {
            Ok(value) => format!("{needs}, and has {}", value.brief()),
            Err(gap) => format!("{needs}, but {}", self.gap_in_words(gap)),
        }
    }

    fn gap_in_words(&mut self, gap: Gap<'a>) -> String {
        let near = match gap.node.slot() {
            Some(slot) if gap.kind == GapKind::Absent => self.env.near(&self.program.slots[slot]),
            _ => None,
        };
        match near {
            Some(near) => format!("{gap}; {}", Diagnostic::did_you_mean(near)),
            None => gap.to_string(),
        }
    }

    fn why_not(&mut self, row: TableRow<'a>) -> String {
        let fails = |cell: &Node| format!("{} fails {}", quoted(subject(cell)), quoted(cell));
        let cells = self.failing_cells(row).into_iter().map(fails).join(" and ");
        format!("; the nearest is {}, where {cells}", row.span())
    }

    fn failing_cells(&mut self, row: TableRow<'a>) -> Vec<&'a Node> {
        let cells = row.cells().iter();
        cells.filter(|cell| !self.try_cell(cell).holds).collect()
    }

    /// The row with the fewest failing cells, and of those the one whose numbers are closest.
    fn nearest_row(&mut self, table: Table<'a>) -> Option<TableRow<'a>> {
        if table.rows().len() > MOST_SCANNED_ROWS {
            let index = table.index();
            let nearest = index.nearest(&index.places(&self.locals[self.base..]))?;
            return Some(table.row(nearest as usize));
        }
        let measured = table.rows().map(|row| {
            let failing = self.failing_cells(row);
            let distance: f64 = failing.iter().map(|cell| self.distance_to(cell)).sum();
            (failing.len(), distance, row)
        });
        let nearest = measured.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        nearest.map(|(.., row)| row)
    }

    /// How far the value that a cell tests is from the cell's numbers. It is infinite where there are none.
    fn distance_to(&mut self, cell: &'a Node) -> f64 {
        let value = self.value(subject(cell)).ok();
        let own = value.and_then(|value| value.as_number());
        let distance = |part: &Node| {
            let number = part.constant()?.as_number()?;
            Some((number.as_f64() - own?.as_f64()).abs())
        };
        let distances = cell.descendants().filter_map(distance);
        distances.fold(f64::INFINITY, f64::min)
    }
}

fn quoted(node: &Node) -> String {
    Diagnostic::quoted(&node.span.brief())
}
