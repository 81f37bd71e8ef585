//! What a slot of a pattern's expressions stands for.

/// A place in a step's events. A single step has only the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Position {
    /// `r[3]`, from 1.
    Nth(usize),
    /// `r[i-3]`
    Back(usize),
    /// `r[r.LEN-3]`
    FromLast(usize),
}

pub(crate) const FIRST: Position = Position::Nth(1);
pub(crate) const CURRENT: Position = Position::Back(0);
pub(crate) const LAST: Position = Position::FromLast(0);

/// Steps are numbered in order, and the negations after them. A field is one of the pattern's paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PatternRead {
    /// A field of the event at hand: that of a step's own test, a negation, or a `$def`'s body.
    Latest { field: usize },
    Field {
        step: usize,
        at: Position,
        field: usize,
    },
    /// A field of several elements, as a list; or, for an aggregate, its running result where there is one.
    Column {
        step: usize,
        from: Position,
        to: Position,
        field: usize,
        total: Option<ListAggregate>,
    },
    Count {
        step: usize,
        from: Position,
        to: Position,
    },
}

impl PatternRead {
    /// The step, and the positions in it that must be known.
    pub fn places(self) -> Option<(usize, [Position; 2])> {
        match self {
            PatternRead::Latest { .. } => None,
            PatternRead::Field { step, at, .. } => Some((step, [at, at])),
            PatternRead::Column { step, from, to, .. } | PatternRead::Count { step, from, to } => {
                Some((step, [from, to]))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ListAggregate {
    Sum,
    Average,
    Min,
    Max,
    /// `count(unique(…))`, whose read gives that number.
    Distinct,
}

impl ListAggregate {
    pub fn named(function: &str) -> Option<Self> {
        match function.strip_prefix("math.").unwrap_or(function) {
            "sum" => Some(ListAggregate::Sum),
            "avg" | "average" => Some(ListAggregate::Average),
            "min" => Some(ListAggregate::Min),
            "max" => Some(ListAggregate::Max),
            _ => None,
        }
    }
}
