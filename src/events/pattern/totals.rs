//! The running totals that a run keeps of a list step, so that `sum` and its like need not go through the list.

use crate::spec::queries::pattern::ListAggregate;
use crate::value::{Exact, Number, Value};

impl ListAggregate {
    /// The total of a first element. There is none but of numbers: the function itself sees to the rest.
    pub fn start(self, element: Value<'_>) -> Option<Value<'static>> {
        let number = held(&element)?;
        Some(if let ListAggregate::Min | ListAggregate::Max = self {
            element.into_owned()
        } else {
            number.into()
        })
    }

    pub fn add(self, total: Value<'static>, element: Value<'_>) -> Option<Value<'static>> {
        let old = total.as_number()?;
        let new = held(&element)?;
        match self {
            ListAggregate::Sum | ListAggregate::Average => old.add(new).map(Value::from),
            ListAggregate::Min if new < old => Some(element.into_owned()),
            ListAggregate::Max if new > old => Some(element.into_owned()),
            ListAggregate::Min | ListAggregate::Max => Some(total),
        }
    }

    /// A lone value of which the function gives what it would of all the elements.
    pub fn result<'a>(self, total: &'a Value<'static>, count: usize) -> Option<Value<'a>> {
        match self {
            ListAggregate::Average => total.as_number()?.div(count.into()).map(Value::from),
            _ => Some(total.borrowed()),
        }
    }
}

/// The number, unless a total would round it.
#[inline]
fn held(element: &Value<'_>) -> Option<Number> {
    if let Exact::Held(number) = element.as_exact()? {
        Some(number)
    } else {
        None
    }
}
