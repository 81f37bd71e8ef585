//! The aggregates, and what each needs to read and to keep.

use crate::value::{Kind, Number};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Aggregate {
    Count,
    Sum,
    Mean,
    Least,
    Greatest,
    /// The value so many percent of the way through the ordered values.
    Percentile(Number),
    Distinct,
    First,
    Last,
}

/// The names that expressions call them by.
pub(super) const NAMES: [&str; 10] = [
    "count",
    "sum",
    "avg",
    "min",
    "max",
    "median",
    "percentile",
    "distinct",
    "first",
    "last",
];

impl Aggregate {
    /// The aggregate of this name that takes one argument.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "count" => Aggregate::Count,
            "sum" => Aggregate::Sum,
            "avg" => Aggregate::Mean,
            "min" => Aggregate::Least,
            "max" => Aggregate::Greatest,
            "median" => Aggregate::Percentile(50.into()),
            "distinct" => Aggregate::Distinct,
            "first" => Aggregate::First,
            "last" => Aggregate::Last,
            _ => return None,
        })
    }

    pub fn reading(self) -> Reading {
        match self {
            Aggregate::Count => Reading::Presence,
            Aggregate::Sum | Aggregate::Mean | Aggregate::Percentile(_) => Reading::Amount,
            Aggregate::Least | Aggregate::Greatest => Reading::Ordered,
            Aggregate::Distinct => Reading::Key,
            Aggregate::First | Aggregate::Last => Reading::Whole,
        }
    }

    pub fn state(self) -> StateKind {
        match self {
            Aggregate::Count => StateKind::Count,
            Aggregate::Sum | Aggregate::Mean => StateKind::Total,
            Aggregate::Least => StateKind::Least,
            Aggregate::Greatest => StateKind::Greatest,
            Aggregate::Percentile(_) => StateKind::Samples,
            Aggregate::Distinct => StateKind::Distinct,
            Aggregate::First => StateKind::First,
            Aggregate::Last => StateKind::Last,
        }
    }
}

/// What is taken from an argument's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reading {
    /// Only that it is not false.
    Presence,
    /// A number or a duration.
    Amount,
    /// A number, a duration, a time or text.
    Ordered,
    /// What tells it from other values.
    Key,
    Whole,
}

/// The types that cannot be added to or compared with each other. An argument has a column for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    Number,
    /// It is held as a number of nanoseconds.
    Duration,
    /// It is listed as bytes in the order of instants, and then as it was written.
    Time,
    /// Text to be ordered, and any value that is not read as an amount or for its order.
    Other,
}

impl Class {
    pub const ALL: [Class; 4] = [Class::Number, Class::Duration, Class::Time, Class::Other];

    /// The position of an argument's column of this class among a block's columns.
    #[inline]
    pub fn column(self, argument: usize) -> usize {
        argument * Class::ALL.len() + self as usize
    }

    pub fn kind(self) -> Kind {
        match self {
            Class::Number => Kind::Number,
            Class::Duration => Kind::Duration,
            Class::Time => Kind::Time,
            Class::Other => Kind::Text,
        }
    }
}

/// What is kept for each group. Aggregates of one argument share it where they can, as `sum` and `avg` do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StateKind {
    Count,
    Total,
    Least,
    Greatest,
    Samples,
    Distinct,
    First,
    Last,
}

/// One kind of state, kept of one argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Measure {
    pub argument: usize,
    pub state: StateKind,
}
