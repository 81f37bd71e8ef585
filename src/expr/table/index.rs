//! Preselects the rows of a table. It may offer a row that does not hold, and leaves out only rows that surely do not.
//!
//! Each row is a box, with an extent in each input column, and the arguments are a point. The boxes are kept in a
//! bounding volume hierarchy: a binary tree whose every branch has the least box around its rows. A row is in one
//! leaf however wide it is, so the tree's size is linear, and a search enters only the boxes that hold the point.

use itertools::Itertools;
use smallvec::SmallVec;

use super::Table;
use super::scale::{ANYWHERE, Extent, Scale};
use crate::expr::Outcome;

/// The positions of rows.
pub(super) type Rows = SmallVec<[u32; 8]>;

/// Where the value of each column lies.
pub(super) type Places = SmallVec<[Extent; 12]>;

/// How to divide some rows is judged by this many of them.
const SAMPLED_ROWS: usize = 32;

/// Each side of a division has at least one in so many rows, which keeps the tree's depth logarithmic.
const SMALLEST_SHARE: usize = 16;

#[derive(Debug)]
pub(super) struct RowIndex {
    /// The local that each column tests, and its scale.
    scales: Vec<(usize, Scale)>,
    /// Parents first, so that a branch's left child comes right after it.
    branches: Vec<Branch>,
    /// For each branch, an extent in each column.
    boxes: Vec<Extent>,
    /// For each row, a bit for each of its first cells that holds of any exact value for which the row is offered.
    settled: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Branch {
    first_row: u32,
    /// The position after its last descendant.
    end: u32,
}

/// How far a box is from a point: the columns that miss it, and by how many places. The earlier row wins a tie.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    columns: usize,
    places: u64,
    row: u32,
}

impl RowIndex {
    pub fn new(table: Table<'_>) -> Self {
        let mut scales = Vec::new();
        let mut columns = Vec::new();
        let mut settled = vec![0; table.rows().len()];
        for (position, column) in table.columns().iter().enumerate() {
            let cells = table
                .rows()
                .map(|row| table.cell(row, position))
                .collect_vec();
            let (scale, extents) = Scale::new(&cells);
            if !extents.iter().all_equal() {
                for (number, row) in table.rows().enumerate() {
                    let place = cells[number]
                        .filter(|cell| scale.is_filled(cell, extents[number]))
                        .and_then(|cell| row.cells().element_offset(cell));
                    settled[number] |= place.map_or(0, |place| 1u32.unbounded_shl(place as u32));
                }
                scales.push((column.local, scale));
                columns.push(extents);
            }
        }
        RowIndex {
            settled,
            ..Self::of_boxes(scales, &columns, table.rows().len())
        }
    }

    /// An index that offers every row.
    #[cfg(test)]
    pub fn plain(table: Table<'_>) -> Self {
        Self::of_boxes(Vec::new(), &[], table.rows().len())
    }

    fn of_boxes(scales: Vec<(usize, Scale)>, columns: &[Vec<Extent>], count: usize) -> Self {
        let mut index = RowIndex {
            scales,
            branches: Vec::with_capacity(2 * count),
            boxes: Vec::with_capacity(2 * count * columns.len()),
            settled: vec![0; count],
        };
        if count > 0 {
            index.add_branch(&mut (0..count as u32).collect_vec(), columns);
        }
        index
    }

    fn add_branch(&mut self, rows: &mut [u32], columns: &[Vec<Extent>]) {
        let position = self.branches.len();
        let mut first_row = rows[0];
        self.branches.push(Branch { first_row, end: 0 });
        self.boxes
            .extend(columns.iter().map(|column| column[first_row as usize]));
        if rows.len() > 1 {
            let middle = divide(rows, columns);
            for half in <[_; 2]>::from(rows.split_at_mut(middle)) {
                let child = self.branches.len();
                self.add_branch(half, columns);
                first_row = first_row.min(self.branches[child].first_row);
                for column in 0..columns.len() {
                    let inner = self.boxes[child * columns.len() + column];
                    let own = &mut self.boxes[position * columns.len() + column];
                    *own = around(*own, inner);
                }
            }
        }
        let end = self.branches.len() as u32;
        self.branches[position] = Branch { first_row, end };
    }

    /// `locals` are those of the table's call.
    #[inline]
    pub fn places(&self, locals: &[Outcome<'_>]) -> Places {
        let place = |(local, scale): &(usize, Scale)| {
            let place = locals[*local]
                .as_ref()
                .ok()
                .and_then(|value| scale.place(value));
            place.map_or(ANYWHERE, |place| [place, place])
        };
        self.scales.iter().map(place).collect()
    }

    /// The cells of an offered row that need no test, as bits. Not reading them saves most of a call's cache misses.
    #[inline]
    pub fn settled_cells(&self, row: u32, locals: &[Outcome<'_>], places: &[Extent]) -> u32 {
        let is_exact = |((local, scale), place): (&(usize, Scale), &Extent)| {
            *place != ANYWHERE
                && locals[*local]
                    .as_ref()
                    .is_ok_and(|value| scale.is_exact(value, place[0]))
        };
        if self.scales.iter().zip(places).all(is_exact) {
            self.settled[row as usize]
        } else {
            0
        }
    }

    /// The rows that may hold, in order.
    pub fn offer(&self, places: &[Extent]) -> Rows {
        let mut rows = Rows::new();
        let mut position = 0;
        while let Some(branch) = self.branches.get(position) {
            // One branch for the whole box is quicker than one for each column, since none can be predicted.
            if self.gaps(position, places).fold(0, |all, gap| all | gap) > 0 {
                position = branch.end as usize;
                continue;
            }
            position += 1;
            if position == branch.end as usize {
                rows.push(branch.first_row);
            }
        }
        rows.sort_unstable();
        rows
    }

    /// How many branches `offer` looks at: the root, and both children of each parent that holds the point.
    #[cfg(test)]
    pub fn count_visits(&self, places: &[Extent]) -> usize {
        let is_entered = |&position: &usize| {
            self.branches[position].end as usize > position + 1
                && self.gaps(position, places).all(|gap| gap == 0)
        };
        1 + 2 * (0..self.branches.len()).filter(is_entered).count()
    }

    /// The first row that may hold.
    pub fn first(&self, places: &[Extent]) -> Option<u32> {
        self.nearest_within(0, places)
    }

    /// The row that the fewest columns rule out, and by the least.
    pub fn nearest(&self, places: &[Extent]) -> Option<u32> {
        self.nearest_within(usize::MAX, places)
    }

    fn nearest_within(&self, columns: usize, places: &[Extent]) -> Option<u32> {
        let limit = Distance {
            columns,
            places: u64::MAX,
            row: u32::MAX,
        };
        let mut best = limit;
        if !self.branches.is_empty() {
            self.search(0, self.distance(0, places), places, &mut best);
        }
        (best < limit).then_some(best.row)
    }

    /// No row of a branch is nearer than the branch's own `distance`.
    fn search(&self, position: usize, distance: Distance, places: &[Extent], best: &mut Distance) {
        if distance >= *best {
            return;
        }
        let left = position + 1;
        if left == self.branches[position].end as usize {
            *best = distance;
            return;
        }
        let right = self.branches[left].end as usize;
        let mut children = [left, right].map(|child| (self.distance(child, places), child));
        if children[1].0 < children[0].0 {
            children.swap(0, 1);
        }
        for (distance, child) in children {
            self.search(child, distance, places, best);
        }
    }

    #[inline]
    fn distance(&self, position: usize, places: &[Extent]) -> Distance {
        let mut distance = Distance {
            columns: 0,
            places: 0,
            row: self.branches[position].first_row,
        };
        for gap in self.gaps(position, places) {
            distance.columns += usize::from(gap > 0);
            distance.places += u64::from(gap);
        }
        distance
    }

    /// For each column, by how many places a branch's box misses the value.
    #[inline]
    fn gaps(&self, position: usize, places: &[Extent]) -> impl Iterator<Item = u32> {
        let extents = &self.boxes[position * places.len()..][..places.len()];
        extents
            .iter()
            .zip(places)
            .map(|([low, high], [first, last])| {
                low.saturating_sub(*last) | first.saturating_sub(*high)
            })
    }
}

fn around([low, high]: Extent, [other_low, other_high]: Extent) -> Extent {
    [low.min(other_low), high.max(other_high)]
}

/// Puts the rows of the left child before those of the right, and gives their number.
fn divide(rows: &mut [u32], columns: &[Vec<Extent>]) -> usize {
    let Some(cut) = best_cut(rows, columns) else {
        return rows.len() / 2;
    };
    let key = |row: &u32| columns[cut.column][*row as usize][cut.end];
    let below = rows.iter().filter(|row| key(row) < cut.place).count();
    let least = rows.len().div_ceil(SMALLEST_SHARE);
    let middle = below.clamp(least, rows.len() - least);
    rows.select_nth_unstable_by_key(middle, key);
    middle
}

/// Divides rows by whether one end of their extent in a column lies below a place.
struct Cut {
    column: usize,
    end: usize,
    place: u32,
    /// The share of the rows that a search is expected to be left with.
    cost: f64,
}

fn best_cut(rows: &[u32], columns: &[Vec<Extent>]) -> Option<Cut> {
    // A stride that is a large prime falls in step with no pattern of the rows.
    const STRIDE: u64 = 2_654_435_761;
    let sample: SmallVec<[u32; SAMPLED_ROWS]> = (0..rows.len().min(SAMPLED_ROWS) as u64)
        .map(|turn| rows[(turn * STRIDE % rows.len() as u64) as usize])
        .collect();
    let cut = |(column, end): (usize, usize)| {
        let mut extents: SmallVec<[Extent; SAMPLED_ROWS]> = sample
            .iter()
            .map(|row| columns[column][*row as usize])
            .collect();
        extents.sort_unstable_by_key(|extent| extent[end]);
        let middle = (1..extents.len())
            .filter(|&at| extents[at - 1][end] < extents[at][end])
            .min_by_key(|at| (2 * at).abs_diff(extents.len()))?;
        let (left, right) = extents.split_at(middle);
        Some(Cut {
            column,
            end,
            place: right[0][end],
            cost: (weight(left) + weight(right)) / weight(&extents),
        })
    };
    let cuts = (0..columns.len()).cartesian_product(0..2).filter_map(cut);
    cuts.min_by(|a, b| a.cost.total_cmp(&b.cost))
}

/// The number of rows times the places that they reach over.
fn weight(extents: &[Extent]) -> f64 {
    let [low, high] = extents.iter().copied().reduce(around).unwrap_or_default();
    extents.len() as f64 * (f64::from(high - low) + 1.0)
}
