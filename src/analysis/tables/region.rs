//! Widens a point that no row covers to a region, and spells that as cells.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::column::Column;
use super::samples::Piece;
use crate::syntax::{Type, is_operator};
use crate::value::Value;

pub(super) const ANYTHING: &str = "-";

/// What a region has of one column.
pub(super) struct Extent {
    pub classes: Vec<usize>,
    /// None where no cell holds of just these.
    pub cell: Option<String>,
}

/// A region around the point that cannot be widened without meeting one of `rows`.
pub(super) fn widen(columns: &[&Column], point: &[usize], rows: &FixedBitSet) -> Vec<Extent> {
    let own_classes = columns.iter().zip(point);
    let mut holding = own_classes
        .map(|(column, class)| column.holding([*class]))
        .collect_vec();
    let in_the_way = |holding: &[FixedBitSet], position: usize| {
        let mut rest = rows.clone();
        for other in holding[..position].iter().chain(&holding[position + 1..]) {
            rest.intersect_with(other);
        }
        rest
    };
    // A row is easiest to read with many `-`, so those are found first.
    for position in 0..columns.len() {
        if in_the_way(&holding, position).is_clear() {
            holding[position] = rows.clone();
        }
    }
    let mut extents = Vec::new();
    for (position, column) in columns.iter().enumerate() {
        let extent = Extent::new(column, point[position], &in_the_way(&holding, position));
        holding[position] = column.holding(extent.classes.iter().copied());
        extents.push(extent);
    }
    extents
}

impl Extent {
    /// The widest one around a class that lets none of these rows hold.
    fn new(column: &Column, class: usize, rows: &FixedBitSet) -> Self {
        let piece = |own: usize| &column.classes[own].piece;
        let all = 0..column.classes.len();
        let (mut free, taken): (Vec<_>, Vec<_>) =
            all.partition(|own| column.classes[*own].holds.is_disjoint(rows));
        let taken_values: Option<Vec<_>> = taken.iter().map(|own| value_of(piece(*own))).collect();
        let has_other = free.iter().any(|own| *piece(*own) == Piece::Other);
        // `not a` is doubtful of a boolean or a number, so it is no cell for one.
        let differs = |own: usize, values: &[&Value<'static>]| {
            let mut values = values.iter().filter(|value| !value.is_null()).peekable();
            let own = column.classes[own].value.as_ref();
            own.is_some_and(|own| {
                values.peek().is_none() || values.any(|value| own.equals(value).is_some())
            })
        };
        let cell = match taken_values {
            _ if taken.is_empty() => Some(ANYTHING.to_owned()),
            _ if has_ambiguous_label(column) => {
                free = vec![class];
                None
            }
            Some(values) if has_other && !column.is_ordered && differs(class, &values) => {
                free.retain(|own| *piece(*own) == Piece::Other || differs(*own, &values));
                let mut values = values.into_iter().map(spell).unique();
                Some(format!("not {}", values.join(", ")))
            }
            _ if *piece(class) == Piece::Other => {
                free = vec![class];
                None
            }
            _ => {
                free.retain(|own| *piece(*own) != Piece::Other);
                Some(listed(column, &free))
            }
        };
        Extent {
            classes: free,
            cell,
        }
    }
}

/// `TRUE` and `true` are two texts and one boolean, as `01` and `1` are one number. No cell tells those apart.
fn has_ambiguous_label(column: &Column) -> bool {
    let is_ambiguous = |label: &Value<'_>| {
        let is_padded = label
            .as_number()
            .is_some_and(|number| Some(&*number.to_string()) != label.as_str());
        matches!(label, Value::Untyped(_)) && (label.as_bool().is_some() || is_padded)
    };
    let mut labels = column.classes.iter().filter_map(|own| value_of(&own.piece));
    column.of_type.is_none() && labels.any(is_ambiguous)
}

fn value_of(piece: &Piece) -> Option<&Value<'static>> {
    match piece {
        Piece::Value(value) => Some(value),
        _ => None,
    }
}

/// The classes as the choices of a cell, with neighbouring intervals joined.
fn listed(column: &Column, classes: &[usize]) -> String {
    let piece = |class: usize| &column.classes[class].piece;
    let is_interval = |class: usize| matches!(piece(class), Piece::Interval(_));
    let runs = classes.chunk_by(|&a, &b| a + 1 == b && is_interval(a) && is_interval(b));
    let choices = runs.filter_map(|run| match [run[0], run[run.len() - 1]].map(piece) {
        [Piece::Interval([low, _]), Piece::Interval([_, high])] => {
            Some(interval([low.clone(), high.clone()], column.of_type))
        }
        [only, _] => value_of(only).map(spell),
    });
    choices.unique().join(", ")
}

fn interval(bounds: [Bound<Value<'static>>; 2], of_type: Option<Type>) -> String {
    match bounds.map(|bound| bound.map(|value| value.to_text())) {
        [Unbounded, Unbounded] if of_type == Some(Type::Date) => "is Date".into(),
        [Unbounded, Unbounded] => "is Number".into(),
        [Unbounded, Excluded(high)] => format!("< {high}"),
        [Unbounded, Included(high)] => format!("<= {high}"),
        [Excluded(low), Unbounded] => format!("> {low}"),
        [Included(low), Unbounded] => format!(">= {low}"),
        [Included(low), Included(high)] if low == high => low.to_string(),
        [Included(low), Included(high)] => format!("[{low}..{high}]"),
        [Included(low), Excluded(high)] => format!("[{low}..{high})"),
        [Excluded(low), Included(high)] => format!("({low}..{high}]"),
        [Excluded(low), Excluded(high)] => format!("({low}..{high})"),
    }
}

/// A constant as a cell that equals what it equals.
fn spell(constant: &Value<'_>) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    match constant {
        Value::Untyped(text) if text.chars().all(is_plain) && !is_operator(text) => {
            text.to_string()
        }
        Value::Untyped(text) => Value::Text(text.clone()).to_string(),
        _ => constant.to_string(),
    }
}
