//! Finds the gaps of decision tables, the rows that overlap, and the rows that are never reached.
//!
//! Only sure inputs count: arguments that meet their parameters, and on which the rows in question are not doubtful.
//! There are two ways to the same `Faults`, which `wording` turns into findings:
//!
//! - Where every column is plain, `samples` gives values that stand for all others, `column` and `cells` sort them
//!   into classes with bit sets of rows, and `classes` and `search` work on those sets.
//! - `questions` asks the solver about any other table.
//!
//! `region` widens a gap, and `new_row` writes it as a row.

mod cells;
mod classes;
mod column;
mod new_row;
mod questions;
mod region;
mod samples;
mod search;
#[cfg(test)]
mod tests;
mod wording;

use std::sync::Arc;

use jiff::Timestamp;

use super::call::FunctionCall;
use super::solver::{Example, Obstacle};
use crate::expr::{Definitions, Table, Trial};
use crate::syntax::{DecisionTable, Definition, Diagnostic, HitPolicy, Op};
use new_row::NewRow;

/// One table shows no more findings of one kind than this.
const MOST_SHOWN: usize = 20;

/// The findings of one table. `now` is the time, if the clock is fixed.
pub(super) fn findings(
    definitions: &Definitions,
    function: &Definition,
    now: Option<Timestamp>,
) -> Vec<Diagnostic> {
    let find = |checked: &CheckedTable<'_>| {
        let faults = classes::faults(checked).or_else(|| {
            let is_short = checked.table.rows().len() <= questions::MOST_ROWS;
            is_short.then(|| questions::faults(checked))
        });
        match faults {
            Some(faults) => wording::findings(checked, faults),
            None => vec![wording::too_large(checked, questions::MOST_ROWS)],
        }
    };
    CheckedTable::with(definitions, function, now, find).unwrap_or_default()
}

/// A table as it is written, and as it is compiled.
#[derive(Clone, Copy)]
struct CheckedTable<'c> {
    definitions: &'c Definitions,
    function: &'c Definition,
    source: &'c DecisionTable,
    call: &'c FunctionCall,
    table: Table<'c>,
    now: Option<Timestamp>,
}

impl<'c> CheckedTable<'c> {
    /// Compiles a function and hands it to `work`, if it is a table.
    fn with<T>(
        definitions: &Definitions,
        function: &Definition,
        now: Option<Timestamp>,
        work: impl FnOnce(&CheckedTable<'_>) -> T,
    ) -> Option<T> {
        let Op::Table(source) = &function.body.op else {
            return None;
        };
        let call = FunctionCall::new(definitions, function, &function.parameters)?;
        Some(work(&CheckedTable {
            definitions,
            function,
            source,
            call: &call,
            table: call.table()?,
            now,
        }))
    }

    /// The parts of the table that has one more row.
    fn with_row(&self, row: &NewRow) -> Option<(Arc<DecisionTable>, FunctionCall)> {
        let source = Arc::new(row.added_to(self.source)?);
        let mut definitions = self.definitions.clone();
        let function = Arc::make_mut(&mut definitions.functions[&self.function.name.text]);
        function.body.op = Op::Table(source.clone());
        let call = FunctionCall::new(&definitions, self.function, &self.function.parameters)?;
        Some((source, call))
    }

    /// The table that has these parts in place of its own.
    fn like(&self, source: &'c DecisionTable, call: &'c FunctionCall) -> Option<Self> {
        Some(CheckedTable {
            source,
            call,
            table: call.table()?,
            ..*self
        })
    }

    /// What the evaluator says of a row, if that is sure.
    fn answer(&self, trial: &Trial<'c>, row: usize) -> Option<bool> {
        trial.test(self.table.row(row).condition)
    }

    fn is_gap(&self, trial: &Trial<'c>) -> bool {
        (0..self.table.rows().len()).all(|row| self.answer(trial, row) == Some(false))
    }

    /// Whether both rows hold, and the hit policy does not allow that.
    fn clash(&self, trial: &Trial<'c>, rows: [usize; 2]) -> bool {
        let disagree = || match rows.map(|row| trial.value(self.table.row(row).output)) {
            [Some(first), Some(second)] => second.equals(&first) != Some(true),
            _ => false,
        };
        rows.iter()
            .all(|row| self.answer(trial, *row) == Some(true))
            && (self.table.policy() == HitPolicy::Unique || disagree())
    }
}

/// All that is wrong with one table. Rows go by their positions.
#[derive(Default)]
struct Faults {
    gaps: Tally<Uncovered>,
    overlaps: Tally<Overlap>,
    unreachable: Vec<Unreachable>,
    /// The questions with no answer, and why.
    open: Vec<(Question, String)>,
}

impl Faults {
    fn leave_open(&mut self, question: Question, obstacle: &Obstacle, tried: usize) {
        let reason = format!("{obstacle}, and {tried} inputs were tried");
        self.open.push((question, reason));
    }
}

/// The first faults of one kind, and how many there are.
struct Tally<T> {
    shown: Vec<T>,
    count: usize,
    /// The count was not finished.
    may_be_more: bool,
}

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Tally {
            shown: Vec::new(),
            count: 0,
            may_be_more: false,
        }
    }
}

/// A region in which no row holds.
struct Uncovered {
    example: Example,
    row: Option<NewRow>,
    /// A parameter whose argument in the example is none that any cell names.
    too_wide: Option<usize>,
}

struct Overlap {
    rows: [usize; 2],
    example: Example,
}

enum Unreachable {
    /// The row holds for no input.
    Impossible(usize),
    /// These rows above it decide all of its inputs.
    Covered(usize, Vec<usize>),
}

#[derive(Clone, Copy)]
enum Question {
    Gap,
    /// Whether this row overlaps one above it.
    Overlap(usize),
    Reach(usize),
}
