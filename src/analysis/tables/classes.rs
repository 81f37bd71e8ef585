//! The faults of a table whose columns are all plain, found with bit sets of rows and with no solver.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use jiff::Timestamp;

use super::cells::{Cells, meeting_above};
use super::column::Column;
use super::new_row::NewRow;
use super::region::{Extent, widen};
use super::samples::Piece;
use super::search::{MOST_STEPS, OutOfSteps, Point, Search};
use super::{CheckedTable, Faults, MOST_SHOWN, Overlap, Tally, Uncovered, Unreachable};
use crate::analysis::solver::Example;
use crate::syntax::HitPolicy;
use crate::value::Value;

/// Counting stops at this many gaps.
const MOST_GAPS: usize = 1000;

/// It gives none for a table that is not plain, and for one whose searches are too long.
pub(super) fn faults(checked: &CheckedTable<'_>) -> Option<Faults> {
    let table = checked.table;
    let has_constant_outputs = table.rows().all(|row| row.output.constant().is_some());
    if !table.computed().is_empty() || table.policy() == HitPolicy::Any && !has_constant_outputs {
        return None;
    }
    let column = |local| Column::new(checked.call, table, local).filter(|own| own.is_independent);
    let mut finder = Finder {
        checked,
        columns: (0..table.parameters().len())
            .map(column)
            .collect::<Option<_>>()?,
        rows: table.rows().len(),
        steps: MOST_STEPS,
    };
    let cells = finder.columns.iter();
    let cells = cells
        .map(|own| Cells::new(own, table.policy()))
        .collect_vec();
    let mut faults = Faults {
        unreachable: finder.unreachable(&cells).ok()?,
        ..Faults::default()
    };
    if matches!(table.policy(), HitPolicy::Unique | HitPolicy::Any) {
        faults.overlaps = finder.overlaps(&cells);
    }
    if table.policy() != HitPolicy::Collect {
        faults.gaps = finder.gaps().ok()?;
    }
    Some(faults)
}

struct Finder<'c> {
    checked: &'c CheckedTable<'c>,
    columns: Vec<Column>,
    /// The number of rows. Each gap that is found counts as one more, so that no two gaps overlap.
    rows: usize,
    steps: usize,
}

impl Finder<'_> {
    fn example(&self, point: &[usize]) -> Example {
        let parameters = self
            .checked
            .table
            .parameters()
            .zip(&self.columns)
            .zip(point);
        let arguments = parameters.filter_map(|((parameter, column), class)| {
            Some((
                parameter.name.text.clone(),
                column.classes[*class].value.clone()?,
            ))
        });
        Example {
            input: Value::Object(arguments.collect()),
            now: Timestamp::UNIX_EPOCH,
        }
    }

    fn overlaps(&self, cells: &[Cells]) -> Tally<Overlap> {
        let table = self.checked.table;
        let output = |row: usize| table.row(row).output.constant();
        let agree = |a: usize, b: usize| {
            let outputs = output(a).zip(output(b));
            table.policy() == HitPolicy::Any && outputs.and_then(|(a, b)| b.equals(a)) == Some(true)
        };
        let mut overlaps = Tally::default();
        for row in 0..self.rows {
            for above in meeting_above(cells, row)
                .ones()
                .filter(|own| !agree(*own, row))
            {
                overlaps.count += 1;
                if overlaps.shown.len() == MOST_SHOWN {
                    continue;
                }
                let shared = |own: &Cells| {
                    own.classes_of(above)
                        .intersection(own.classes_of(row))
                        .next()
                };
                let point = cells.iter().filter_map(shared).collect_vec();
                overlaps.shown.push(Overlap {
                    rows: [above, row],
                    example: self.example(&point),
                });
            }
        }
        overlaps
    }

    fn unreachable(&mut self, cells: &[Cells]) -> Result<Vec<Unreachable>, OutOfSteps> {
        let is_first = self.checked.table.policy() == HitPolicy::First;
        let can_hold = |row: usize| cells.iter().all(|own| !own.classes_of(row).is_clear());
        // One column is enough to reach a row that comes first among those that a class lets through.
        let mut is_reached = FixedBitSet::with_capacity(self.rows);
        for class in self.columns.iter().flat_map(|column| &column.classes) {
            is_reached.extend(class.open.minimum().filter(|row| class.holds[*row]));
        }
        let mut found = Vec::new();
        for row in 0..self.rows {
            if !can_hold(row) {
                found.push(Unreachable::Impossible(row));
            } else if is_first && !is_reached[row] {
                let classes = cells.iter().map(|own| own.classes_of(row).ones().collect());
                let mut search = Search::new(classes.collect(), row);
                if search.next(&self.columns, &mut self.steps)?.is_none() {
                    let above = meeting_above(cells, row);
                    found.push(Unreachable::Covered(row, above.ones().collect()));
                }
            }
        }
        Ok(found)
    }

    /// Odd values count only where there is no other gap, since the rows for the others may well cover them.
    fn gaps(&mut self) -> Result<Tally<Uncovered>, OutOfSteps> {
        let split =
            |column: &Column| (0..column.classes.len()).partition(|own| column.is_usual(*own));
        let (usual, odd): (Vec<Vec<_>>, Vec<Vec<_>>) = self.columns.iter().map(split).unzip();
        let gaps = self.gaps_among(&usual)?;
        if gaps.count > 0 {
            return Ok(gaps);
        }
        let mut all = usual.clone();
        for (position, column) in self.columns.iter().enumerate() {
            let open = |class: &usize| &column.classes[*class].open;
            let is_needed = |odd: &&usize| {
                !usual[position]
                    .iter()
                    .any(|own| open(own).is_subset(open(odd)))
            };
            all[position].extend(odd[position].iter().filter(is_needed));
        }
        if all == usual {
            return Ok(gaps);
        }
        self.gaps_among(&all)
    }

    fn gaps_among(&mut self, classes: &[Vec<usize>]) -> Result<Tally<Uncovered>, OutOfSteps> {
        let mut gaps = Tally::default();
        loop {
            let known = gaps.count;
            let mut search = Search::new(classes.to_vec(), self.rows);
            loop {
                let point = match search.next(&self.columns, &mut self.steps) {
                    Ok(None) => break,
                    Ok(Some(point)) if gaps.count < MOST_GAPS => point,
                    Err(out_of_steps) if gaps.count == 0 => return Err(out_of_steps),
                    Ok(Some(_)) | Err(OutOfSteps) => {
                        gaps.may_be_more = true;
                        return Ok(gaps);
                    }
                };
                if !self.is_covered(&point) {
                    self.add_gap(&point, &mut gaps);
                }
            }
            if gaps.count == known {
                return Ok(gaps);
            }
        }
    }

    fn all_rows(&self) -> FixedBitSet {
        let mut rows = FixedBitSet::with_capacity(self.rows);
        rows.insert_range(..);
        rows
    }

    fn is_covered(&self, point: &Point) -> bool {
        let mut rows = self.all_rows();
        for (column, class) in self.columns.iter().zip(point) {
            rows.intersect_with(&column.classes[*class].open);
        }
        !rows.is_clear()
    }

    fn add_gap(&mut self, point: &Point, gaps: &mut Tally<Uncovered>) {
        let region = widen(&self.columns.iter().collect_vec(), point, &self.all_rows());
        for (column, extent) in self.columns.iter_mut().zip(&region) {
            for &class in &extent.classes {
                column.classes[class].holds.grow_and_insert(self.rows);
                column.classes[class].open.grow_and_insert(self.rows);
            }
        }
        self.rows += 1;
        gaps.count += 1;
        if gaps.shown.len() < MOST_SHOWN {
            gaps.shown.push(self.uncovered(point, &region));
        }
    }

    fn uncovered(&self, point: &Point, region: &[Extent]) -> Uncovered {
        let is_open_ended = |local: &usize| {
            let column = &self.columns[*local];
            column.classes[point[*local]].piece == Piece::Other
                && region[*local].classes.len() < column.classes.len()
        };
        let too_wide = (0..point.len()).find(is_open_ended);
        let columns = self.checked.table.columns().iter();
        let cells: Option<Vec<_>> = columns.map(|own| region[own.local].cell.clone()).collect();
        Uncovered {
            example: self.example(point),
            row: cells.and_then(|cells| NewRow::read(self.checked.source, &cells)),
            too_wide,
        }
    }
}
