//! What a slot of a pattern's expressions stands for.

use crate::value::{Exact, Number, Value};

/// A place in a step's events. A single step has only the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Position {
    /// `r[3]`, from 1.
    Nth(usize),
    /// `r[i-3]`
    Back(usize),
    /// `r[r.LEN-3]`
    FromLast(usize),
}

pub(super) const FIRST: Position = Position::Nth(1);
pub(super) const CURRENT: Position = Position::Back(0);
pub(super) const LAST: Position = Position::FromLast(0);

/// Steps are numbered in order, and the negations after them. A field is one of the pattern's paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Read {
    /// A field of the event at hand: that of a step's own test, a negation, or a `$def`'s body.
    Latest {
        field: usize,
    },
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
        total: Option<Aggregate>,
    },
    Count {
        step: usize,
        from: Position,
        to: Position,
    },
}

impl Read {
    /// The step, and the positions in it that must be known.
    pub fn places(self) -> Option<(usize, [Position; 2])> {
        match self {
            Read::Latest { .. } => None,
            Read::Field { step, at, .. } => Some((step, [at, at])),
            Read::Column { step, from, to, .. } | Read::Count { step, from, to } => Some((step, [from, to])),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Aggregate {
    Sum,
    Average,
    Min,
    Max,
}

impl Aggregate {
    pub fn named(function: &str) -> Option<Self> {
        match function.strip_prefix("math.").unwrap_or(function) {
            "sum" => Some(Aggregate::Sum),
            "avg" | "average" => Some(Aggregate::Average),
            "min" => Some(Aggregate::Min),
            "max" => Some(Aggregate::Max),
            _ => None,
        }
    }

    /// The total of a first element. There is none but of numbers: the function itself sees to the rest.
    pub fn start(self, element: Value<'_>) -> Option<Value<'static>> {
        let number = held(&element)?;
        Some(if let Aggregate::Min | Aggregate::Max = self { element.into_owned() } else { number.into() })
    }

    pub fn add(self, total: Value<'static>, element: Value<'_>) -> Option<Value<'static>> {
        let old = total.as_number()?;
        let new = held(&element)?;
        match self {
            Aggregate::Sum | Aggregate::Average => old.add(new).map(Value::from),
            Aggregate::Min if new < old => Some(element.into_owned()),
            Aggregate::Max if new > old => Some(element.into_owned()),
            Aggregate::Min | Aggregate::Max => Some(total),
        }
    }

    /// A lone value of which the function gives what it would of all the elements.
    pub fn result<'a>(self, total: &'a Value<'static>, count: usize) -> Option<Value<'a>> {
        match self {
            Aggregate::Average => total.as_number()?.div(count.into()).map(Value::from),
            _ => Some(total.borrowed()),
        }
    }
}

/// The number, unless a total would round it.
#[inline]
fn held(element: &Value<'_>) -> Option<Number> {
    if let Exact::Held(number) = element.as_exact()? { Some(number) } else { None }
}
