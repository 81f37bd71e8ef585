//! The aggregates that a statement can ask for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AggregateFunction {
    Count,
    Sum,
    Average,
    Min,
    Max,
    Window,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Aggregate {
    pub function: AggregateFunction,
    pub is_distinct: bool,
}

impl AggregateFunction {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "count" => Some(AggregateFunction::Count),
            "sum" => Some(AggregateFunction::Sum),
            "avg" => Some(AggregateFunction::Average),
            "min" => Some(AggregateFunction::Min),
            "max" => Some(AggregateFunction::Max),
            "window" => Some(AggregateFunction::Window),
            _ => None,
        }
    }
}
