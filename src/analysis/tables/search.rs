//! Finds points that no row covers, where a point is a class in each column.
//!
//! It cuts the space in two along one column, again and again, until a part has no rows or one row covers it. Each cut
//! is the one that divides the rows best, so a table that is a tree of decisions takes about one part for each row.

use fixedbitset::FixedBitSet;

use super::column::Column;

/// The words of bit sets that the searches of one table may go through.
pub(super) const MOST_STEPS: usize = 1 << 29;

/// What a bit set costs besides its words.
const STEPS_PER_SET: usize = 16;

pub(super) struct OutOfSteps;

/// A class in each column.
pub(super) type Point = Vec<usize>;

/// Some classes in each column, and the rows that may reach into them.
#[derive(Clone)]
struct Space {
    classes: Vec<Vec<usize>>,
    rows: FixedBitSet,
}

pub(super) struct Search {
    waiting: Vec<Space>,
}

enum Cover {
    Whole,
    None,
    /// The column to cut, and how many of its classes go into the first part.
    Partial(usize, usize),
}

impl Search {
    /// Only the first `rows` rows count.
    pub fn new(classes: Vec<Vec<usize>>, rows: usize) -> Self {
        let mut all = FixedBitSet::with_capacity(rows);
        all.insert_range(..);
        let mut waiting = Vec::new();
        if !classes.iter().any(Vec::is_empty) {
            waiting.push(Space { classes, rows: all });
        }
        Search { waiting }
    }

    /// A point at which every row is surely false. It finds one if there is any, but not each that there is.
    pub fn next(
        &mut self,
        columns: &[Column],
        steps: &mut usize,
    ) -> Result<Option<Point>, OutOfSteps> {
        while let Some(mut space) = self.waiting.pop() {
            let sets: usize = space.classes.iter().map(Vec::len).sum();
            let cost = sets * (space.rows.as_slice().len() + STEPS_PER_SET);
            *steps = steps.checked_sub(cost).ok_or(OutOfSteps)?;
            match space.cover(columns) {
                Cover::Whole => {}
                Cover::None => return Ok(Some(space.classes.iter().map(|own| own[0]).collect())),
                Cover::Partial(column, count) => {
                    let mut second = space.clone();
                    second.classes[column] = space.classes[column].split_off(count);
                    self.waiting.extend([second, space]);
                }
            }
        }
        Ok(None)
    }
}

impl Space {
    fn cover(&mut self, columns: &[Column]) -> Cover {
        let mut covering = self.rows.clone();
        let mut open_rows = Vec::new();
        for (column, classes) in columns.iter().zip(&mut self.classes) {
            let open = keep_narrowest(column, classes, &self.rows);
            self.rows.clear();
            for own in &open {
                self.rows.union_with(own);
                covering.intersect_with(own);
            }
            if self.rows.is_clear() {
                return Cover::None;
            }
            open_rows.push(open);
        }
        if self.rows.is_clear() {
            return Cover::None;
        }
        if !covering.is_clear() {
            return Cover::Whole;
        }
        let cuts = open_rows.iter().enumerate().flat_map(|(column, open)| {
            let before = self.running_counts(open.iter());
            let after = self.running_counts(open.iter().rev());
            (1..open.len()).map(move |count| {
                let cost = before[count - 1].pow(2) + after[open.len() - count - 1].pow(2);
                (cost, column, count)
            })
        });
        // With one class in each column, any row that is left would cover the space.
        cuts.min().map_or(Cover::Whole, |(_, column, count)| {
            Cover::Partial(column, count)
        })
    }

    /// How many rows reach into the first class, the first two, and so on.
    fn running_counts<'s>(&self, open: impl Iterator<Item = &'s FixedBitSet>) -> Vec<usize> {
        let mut reached = FixedBitSet::with_capacity(self.rows.len());
        open.map(|own| {
            reached.union_with(own);
            reached.intersection_count(&self.rows)
        })
        .collect()
    }
}

/// Drops each class that lets through all the rows that its neighbour does, since any gap in it has one beside it.
/// It gives the rows that each of the others lets through.
fn keep_narrowest(
    column: &Column,
    classes: &mut Vec<usize>,
    rows: &FixedBitSet,
) -> Vec<FixedBitSet> {
    let mut kept: Vec<(usize, FixedBitSet)> = Vec::new();
    let mut open = rows.clone();
    for &class in &*classes {
        open.clone_from(rows);
        open.intersect_with(&column.classes[class].open);
        if kept.last().is_some_and(|(_, last)| last.is_subset(&open)) {
            continue;
        }
        while kept.pop_if(|(_, last)| open.is_subset(last)).is_some() {}
        kept.push((class, open.clone()));
    }
    let open;
    (*classes, open) = kept.into_iter().unzip();
    open
}
