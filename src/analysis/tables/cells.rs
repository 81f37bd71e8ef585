//! A plain column from the side of its cells: what each holds for, and which others it meets.

use fixedbitset::FixedBitSet;

use super::column::Column;
use crate::syntax::HitPolicy;

pub(super) struct Cells {
    /// For each row, the number of its cell.
    of_row: Vec<usize>,
    /// For each cell, the classes that it holds for.
    classes: Vec<FixedBitSet>,
    /// For each cell, the rows whose cells can hold together with it.
    meeting: Vec<FixedBitSet>,
}

impl Cells {
    pub fn new(column: &Column, policy: HitPolicy) -> Self {
        let rows = column.groups.iter().map(Vec::len).sum();
        let mut cells = Cells {
            of_row: vec![0; rows],
            classes: vec![FixedBitSet::with_capacity(column.classes.len()); column.groups.len()],
            meeting: vec![FixedBitSet::with_capacity(rows); column.groups.len()],
        };
        let mut first_rows = FixedBitSet::with_capacity(rows);
        for (cell, group) in column.groups.iter().enumerate() {
            first_rows.insert(group[0]);
            for &row in group {
                cells.of_row[row] = cell;
            }
        }
        for (position, class) in column.classes.iter().enumerate() {
            let mut holding = first_rows.clone();
            holding.intersect_with(&class.holds);
            // Under `<first>`, a doubtful row ends the call as much as one that holds.
            let meeting = match policy {
                HitPolicy::First => &class.open,
                _ => &class.holds,
            };
            for row in holding.ones() {
                let cell = cells.of_row[row];
                cells.classes[cell].insert(position);
                cells.meeting[cell].union_with(meeting);
            }
        }
        cells
    }

    pub fn classes_of(&self, row: usize) -> &FixedBitSet {
        &self.classes[self.of_row[row]]
    }
}

/// The rows above this one that can hold together with it.
pub(super) fn meeting_above(cells: &[Cells], row: usize) -> FixedBitSet {
    let mut above = FixedBitSet::with_capacity(row);
    above.insert_range(..);
    for column in cells {
        above.intersect_with(&column.meeting[column.of_row[row]]);
    }
    above
}
