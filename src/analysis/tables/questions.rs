//! The faults of any table, found by putting questions to the solver.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::cells::{Cells, meeting_above};
use super::column::{Column, spelling};
use super::new_row::NewRow;
use super::region::{ANYTHING, widen};
use super::{CheckedTable, Faults, MOST_SHOWN, Overlap, Question, Uncovered, Unreachable};
use crate::analysis::call::FunctionCall;
use crate::analysis::solver::{
    Conclusion, Condition, Example, Input, RecordEnv, Solver, TableCall,
};
use crate::expr::{Node, Trial};
use crate::syntax::HitPolicy;

/// A longer table would take minutes.
pub(super) const MOST_ROWS: usize = 2000;

pub(super) fn faults(checked: &CheckedTable<'_>) -> Faults {
    let mut faults = Faults::default();
    let policy = checked.table.policy();
    let mut asker = Asker::new(checked);
    let independent = asker
        .columns
        .iter()
        .flatten()
        .filter(|own| own.is_independent);
    let cells = independent.map(|own| Cells::new(own, policy)).collect_vec();
    asker.unreachable(&cells, &mut faults);
    if matches!(policy, HitPolicy::Unique | HitPolicy::Any) {
        asker.overlaps(&cells, &mut faults);
    }
    if policy != HitPolicy::Collect {
        asker.gaps(&mut faults);
    }
    faults
}

struct Asker<'c> {
    checked: &'c CheckedTable<'c>,
    solver: Solver,
    call: TableCall,
    /// For each row, that it surely holds, and that it is surely false.
    holds: Vec<Condition>,
    fails: Vec<Condition>,
    /// The plain ones, by their locals.
    columns: Vec<Option<Column>>,
}

impl<'c> Asker<'c> {
    fn new(checked: &'c CheckedTable<'c>) -> Self {
        let table = checked.table;
        let mut solver = Solver::new(Input::Message);
        if let Some(now) = checked.now {
            solver.fix_clock(now);
        }
        let input = solver.input();
        let arguments = table
            .parameters()
            .map(|own| solver.field(&input, &own.name.text));
        let arguments = arguments.collect_vec();
        let program = &checked.call.program;
        let call = solver.call_table(program, table, &arguments, &mut RecordEnv(input));
        let mut surely = |answer: bool| {
            let truths = call.rows.iter().map(|row| row.truth);
            let each = truths.map(|truth| solver.and(truth.holds.is(answer), !truth.doubt));
            each.collect()
        };
        let locals = 0..call.locals.len();
        Asker {
            checked,
            holds: surely(true),
            fails: surely(false),
            columns: locals
                .map(|own| Column::new(checked.call, table, own))
                .collect(),
            solver,
            call,
        }
    }

    /// Looks for arguments within the parameters that meet all the goals.
    fn solve(
        &mut self,
        goals: impl IntoIterator<Item = Condition>,
        shows: impl Fn(&Trial<'c>) -> bool,
    ) -> Conclusion {
        let goal = self
            .solver
            .all(goals.into_iter().chain([self.call.is_bound]));
        let call: &'c FunctionCall = self.checked.call;
        let replay = |example: &Example| call.trial(example).is_some_and(|trial| shows(&trial));
        self.solver.solve(goal, replay)
    }

    fn unreachable(&mut self, cells: &[Cells], faults: &mut Faults) {
        let checked = self.checked;
        let is_first = checked.table.policy() == HitPolicy::First;
        for row in 0..self.holds.len() {
            let mut above = Vec::new();
            if is_first {
                above.extend(meeting_above(cells, row).ones());
            }
            let goals = above
                .iter()
                .map(|own| self.fails[*own])
                .chain([self.holds[row]]);
            let goals = goals.collect_vec();
            let is_reached = |trial: &Trial<'c>| {
                checked.answer(trial, row) == Some(true)
                    && above
                        .iter()
                        .all(|own| checked.answer(trial, *own) == Some(false))
            };
            match self.solve(goals, is_reached) {
                Conclusion::Example(_) => {}
                Conclusion::Proved => {
                    let holds = self.solver.and(self.call.is_bound, self.holds[row]);
                    if above.is_empty() || self.solver.is_impossible(holds) {
                        faults.unreachable.push(Unreachable::Impossible(row));
                        continue;
                    }
                    above.retain(|own| {
                        let meets = self.solver.and(holds, !self.fails[*own]);
                        !self.solver.is_impossible(meets)
                    });
                    faults.unreachable.push(Unreachable::Covered(row, above));
                }
                Conclusion::Unknown { obstacle, tried } => {
                    faults.leave_open(Question::Reach(row), &obstacle, tried);
                }
            }
        }
    }

    fn overlaps(&mut self, cells: &[Cells], faults: &mut Faults) {
        let checked = self.checked;
        for row in 0..self.holds.len() {
            let others = meeting_above(cells, row);
            let others = others.ones().map(|own| (own, self.clash(own, row)));
            let mut others = others.collect_vec();
            loop {
                let clashes = self.solver.any(others.iter().map(|(_, clash)| *clash));
                let first_clash = |trial: &Trial<'c>| {
                    let mut rows = others.iter();
                    rows.position(|(own, _)| checked.clash(trial, [*own, row]))
                };
                let goals = [self.holds[row], clashes];
                match self.solve(goals, |trial| first_clash(trial).is_some()) {
                    Conclusion::Proved => break,
                    Conclusion::Unknown { obstacle, tried } => {
                        faults.leave_open(Question::Overlap(row), &obstacle, tried);
                        break;
                    }
                    Conclusion::Example(example) => {
                        faults.overlaps.count += 1;
                        let trial = checked.call.trial(&example);
                        let position = trial.and_then(|trial| first_clash(&trial));
                        let Some(position) =
                            position.filter(|_| faults.overlaps.count <= MOST_SHOWN)
                        else {
                            faults.overlaps.may_be_more = true;
                            return;
                        };
                        let (above, _) = others.remove(position);
                        let rows = [above, row];
                        faults.overlaps.shown.push(Overlap { rows, example });
                    }
                }
            }
        }
    }

    /// That a row above holds, and that the hit policy does not allow this where the other row holds too.
    fn clash(&mut self, above: usize, row: usize) -> Condition {
        if self.checked.table.policy() == HitPolicy::Unique {
            return self.holds[above];
        }
        let [a, b] = [row, above].map(|own| &self.call.rows[own].output);
        let parts = [
            self.holds[above],
            !self.solver.equals(a, b).holds,
            !self.solver.is_gap(a),
            !self.solver.is_gap(b),
            !a.doubt,
            !b.doubt,
        ];
        self.solver.all(parts)
    }

    /// After each gap it goes on with the table that has a row for that, so that no two gaps overlap.
    fn gaps(&mut self, faults: &mut Faults) {
        let checked = self.checked;
        let example = match self.solve(self.fails.clone(), |trial| checked.is_gap(trial)) {
            Conclusion::Proved => return,
            Conclusion::Unknown { obstacle, tried } if faults.gaps.count == 0 => {
                return faults.leave_open(Question::Gap, &obstacle, tried);
            }
            Conclusion::Unknown { .. } => return faults.gaps.may_be_more = true,
            Conclusion::Example(example) => example,
        };
        faults.gaps.count += 1;
        if faults.gaps.count > MOST_SHOWN {
            faults.gaps.may_be_more = true;
            return;
        }
        let cells = checked
            .call
            .trial(&example)
            .and_then(|trial| self.cells_around(&trial));
        let row = cells.and_then(|cells| NewRow::read(checked.source, &cells));
        let filled = row.as_ref().and_then(|row| checked.with_row(row));
        let filled = filled
            .as_ref()
            .and_then(|(source, call)| checked.like(source, call));
        let filled = filled.filter(|filled| {
            let trial = filled.call.trial(&example);
            trial.is_some_and(|trial| filled.answer(&trial, self.holds.len()) == Some(true))
        });
        faults.gaps.shown.push(Uncovered {
            example,
            row: if filled.is_some() { row } else { None },
            too_wide: None,
        });
        match filled {
            Some(filled) => Asker::new(&filled).gaps(faults),
            None => faults.gaps.may_be_more = true,
        }
    }

    /// The cells of a row that holds for the trial's arguments, and never together with another.
    ///
    /// The plain columns are widened. In any other, the cell is the negation of those that must stay false.
    fn cells_around(&self, trial: &Trial<'c>) -> Option<Vec<String>> {
        let table = self.checked.table;
        let answer = |row: usize, column: usize| {
            let cell = table.cell(table.row(row), column);
            cell.map_or(Some(true), |cell| trial.test(cell))
        };
        let all_rows = 0..self.holds.len();
        let mut plain = Vec::new();
        let mut point = Vec::new();
        let mut others = Vec::new();
        for (position, input) in table.columns().iter().enumerate() {
            let Some(column) = &self.columns[input.local] else {
                others.push(position);
                continue;
            };
            let answers = all_rows
                .clone()
                .map(|row| answer(row, position))
                .collect_vec();
            let is_alike = |class: &usize| {
                let class = &column.classes[*class];
                let mut answers = answers.iter().enumerate();
                answers.all(|(row, own)| class.holds[row] == (*own == Some(true)))
            };
            let alike = (0..column.classes.len()).filter(is_alike);
            point.push(alike.min_by_key(|class| !column.is_usual(*class))?);
            plain.push((position, column));
        }

        let mut negated: Vec<Vec<&Node>> = vec![Vec::new(); table.columns().len()];
        let is_negated = |negated: &[Vec<&Node>], row: usize| {
            others.iter().any(|&column| {
                let cell = table.cell(table.row(row), column).map(spelling);
                negated[column]
                    .iter()
                    .any(|own| Some(spelling(own)) == cell)
            })
        };
        for row in all_rows.clone() {
            let is_false = |column: &usize| answer(row, *column) == Some(false);
            if !plain.iter().any(|(column, _)| is_false(column)) && !is_negated(&negated, row) {
                let column = others.iter().copied().find(is_false)?;
                negated[column].extend(table.cell(table.row(row), column));
            }
        }
        let mut rows = FixedBitSet::with_capacity(all_rows.len());
        rows.extend(all_rows.filter(|row| !is_negated(&negated, *row)));

        let mut cells = negated.iter().map(|own| negation(own)).collect_vec();
        let (positions, columns): (Vec<_>, Vec<_>) = plain.into_iter().unzip();
        for (position, extent) in positions.into_iter().zip(widen(&columns, &point, &rows)) {
            cells[position] = extent.cell?;
        }
        Some(cells)
    }
}

/// A cell that holds where none of these does.
fn negation(cells: &[&Node]) -> String {
    match cells {
        [] => ANYTHING.into(),
        [only] if let Some(rest) = spelling(only).strip_prefix("not ") => rest.into(),
        _ => format!("not {}", cells.iter().map(|own| spelling(own)).join(", ")),
    }
}
