//! The aggregates that a statement can ask for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Count,
    Sum,
    Average,
    Min,
    Max,
    Window,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Aggregate {
    pub function: Function,
    pub is_distinct: bool,
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "count" => Some(Function::Count),
            "sum" => Some(Function::Sum),
            "avg" => Some(Function::Average),
            "min" => Some(Function::Min),
            "max" => Some(Function::Max),
            "window" => Some(Function::Window),
            _ => None,
        }
    }
}
