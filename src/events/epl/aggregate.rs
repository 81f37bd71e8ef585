//! Aggregates that take a value in, and let the oldest out, in constant time.

use std::cmp::Ordering;
use std::collections::VecDeque;

use foldhash::HashMap;
use itertools::Itertools;

use crate::spec::queries::epl::{Aggregate, AggregateFunction};
use crate::value::{Key, Number, Value};

/// One aggregate of one group.
///
/// Nothing is subtracted when a value leaves, since `min` cannot and a sum would keep its rounding for ever. The
/// inputs are instead two runs, whose results combine: the older, with a result from each place to its end, and
/// the newer, which becomes the older when that is used up.
#[derive(Clone, Debug, Default)]
pub(super) struct Total {
    /// The inputs, oldest first. They are kept only under a window.
    pub inputs: VecDeque<Key<'static>>,
    /// The number of inputs that are not null.
    pub count: usize,
    /// The partial results of the older run, of which the last covers it all.
    pub older: Vec<Option<Key<'static>>>,
    pub newer: Option<Key<'static>>,
    /// With `distinct`, how often each input is there. Those leave in any order, so `newer` is their whole sum.
    pub occurrences: HashMap<Key<'static>, usize>,
}

impl AggregateFunction {
    /// What is kept of a value. Null is what it leaves out.
    fn admit(self, value: Value<'_>) -> Key<'static> {
        Key::owned(if self.takes_as_it_is(&value) {
            value
        } else {
            value.to_number().unwrap_or_default()
        })
    }

    fn takes_as_it_is(self, value: &Value<'_>) -> bool {
        match self {
            AggregateFunction::Count | AggregateFunction::Window => true,
            AggregateFunction::Min | AggregateFunction::Max => {
                value.as_str().is_some() || matches!(value, Value::Time(_) | Value::Duration(_))
            }
            AggregateFunction::Sum | AggregateFunction::Average => false,
        }
    }

    /// A sum that is out of range is null. Of two values with no order, `min` and `max` give both in a list, which
    /// no input can be. That list outlasts all later inputs, and the statement makes a gap of it.
    #[inline(always)]
    fn combine(
        self,
        earlier: Option<&Key<'static>>,
        later: Option<&Key<'static>>,
    ) -> Option<Key<'static>> {
        let (Some(a), Some(b)) = (earlier.map(Key::value), later.map(Key::value)) else {
            return earlier.or(later).cloned();
        };
        // Most inputs are numbers, which need none of the care below.
        if let (&Value::Number(a), &Value::Number(b)) = (a, b) {
            let number = match self {
                AggregateFunction::Min => Some(if a > b { b } else { a }),
                AggregateFunction::Max => Some(if a < b { b } else { a }),
                _ => a.add(b),
            };
            return Some(Key::typed(number.map_or(Value::Null, Value::Number)));
        }
        Some(Key::typed(match self {
            AggregateFunction::Min | AggregateFunction::Max => match (a, b, a.order(b)) {
                (unordered @ Value::List(_), ..) | (_, unordered @ Value::List(_), _) => {
                    unordered.clone()
                }
                (_, _, None) => Value::List([a.clone(), b.clone()].into_iter().collect()),
                (_, _, Some(Ordering::Greater)) if self == AggregateFunction::Min => b.clone(),
                (_, _, Some(Ordering::Less)) if self == AggregateFunction::Max => b.clone(),
                _ => a.clone(),
            },
            _ => a
                .as_number()
                .zip(b.as_number())
                .and_then(|(a, b)| a.add(b))
                .map_or(Value::Null, Value::Number),
        }))
    }
}

impl Aggregate {
    /// Whether a value that is there twice counts once.
    pub fn skips_repeats(self) -> bool {
        self.is_distinct
            && matches!(
                self.function,
                AggregateFunction::Count | AggregateFunction::Sum | AggregateFunction::Average
            )
    }

    /// Whether it leaves out a value that is not null, as a sum does text.
    pub fn leaves_out(self, value: &Value<'_>) -> bool {
        !value.is_null() && !self.function.takes_as_it_is(value) && value.as_number().is_none()
    }

    fn combines(self) -> bool {
        !matches!(
            self.function,
            AggregateFunction::Count | AggregateFunction::Window
        )
    }
}

impl Total {
    pub fn distinct_values(&self) -> usize {
        self.occurrences.len()
    }

    pub fn enter(&mut self, aggregate: Aggregate, value: Value<'_>, will_leave: bool) {
        let input = aggregate.function.admit(value);
        let mut counts = !input.value().is_null();
        if counts && aggregate.skips_repeats() {
            counts = *self
                .occurrences
                .entry(input.clone())
                .and_modify(|times| *times += 1)
                .or_insert(1)
                == 1;
        }
        self.count += usize::from(counts);
        if counts && aggregate.combines() {
            self.newer = aggregate
                .function
                .combine(self.newer.as_ref(), Some(&input));
        }
        if will_leave {
            self.inputs.push_back(input);
        }
    }

    /// Lets the oldest input out.
    pub fn leave(&mut self, aggregate: Aggregate) {
        if aggregate.combines() && !aggregate.skips_repeats() {
            if self.older.is_empty() {
                self.recombine(aggregate.function, self.inputs.len());
            }
            self.older.pop();
        }
        let Some(input) = self
            .inputs
            .pop_front()
            .filter(|input| !input.value().is_null())
        else {
            return;
        };
        if let Some(times) = self.occurrences.get_mut(&input) {
            *times -= 1;
            if *times > 0 {
                return;
            }
            self.occurrences.remove(&input);
            if aggregate.combines() {
                self.newer = input
                    .value()
                    .as_number()
                    .and_then(|gone| self.sum_without(gone));
            }
        }
        self.count -= 1;
    }

    /// Works out the partial results afresh, with the first `older` inputs as the older run.
    pub fn recombine(&mut self, function: AggregateFunction, older: usize) {
        let present = |input| Some(input).filter(|own: &&Key<'_>| !own.value().is_null());
        self.older.clear();
        for input in self.inputs.iter().take(older).rev() {
            let rest = self.older.last().and_then(Option::as_ref);
            self.older.push(function.combine(present(input), rest));
        }
        self.newer = self.inputs.iter().skip(older).fold(None, |so_far, input| {
            function.combine(so_far.as_ref(), present(input))
        });
    }

    /// The distinct values are added up afresh where the one that has gone may have swamped them.
    fn sum_without(&self, gone: Number) -> Option<Key<'static>> {
        const SWAMPS: i64 = 1_000_000;
        let rest = self
            .newer
            .as_ref()?
            .value()
            .as_number()
            .and_then(|sum| sum.sub(gone));
        let is_sound = |rest: &Number| {
            rest.abs()
                .mul(SWAMPS.into())
                .is_none_or(|scaled| scaled >= gone.abs())
        };
        let afresh = || {
            let values = self
                .occurrences
                .keys()
                .sorted_by_key(|value| value.value().as_number());
            values.fold(None, |sum, value| {
                AggregateFunction::Sum.combine(sum.as_ref(), Some(value))
            })
        };
        rest.filter(is_sound)
            .map(|rest| Key::typed(rest.into()))
            .or_else(afresh)
    }

    pub fn result(&self, aggregate: Aggregate) -> Option<Value<'static>> {
        let combined = || {
            aggregate.function.combine(
                self.older.last().and_then(Option::as_ref),
                self.newer.as_ref(),
            )
        };
        match aggregate.function {
            AggregateFunction::Count => Some(self.count.into()),
            AggregateFunction::Window if self.inputs.is_empty() => None,
            AggregateFunction::Window => {
                let inputs = self.inputs.iter().map(|input| input.value().clone());
                Some(Value::List(if aggregate.is_distinct {
                    inputs.unique().collect()
                } else {
                    inputs.collect()
                }))
            }
            _ if self.count == 0 => None,
            AggregateFunction::Average => combined()?
                .value()
                .as_number()?
                .div(self.count.into())
                .map(Value::Number),
            AggregateFunction::Sum | AggregateFunction::Min | AggregateFunction::Max => {
                combined().map(Key::into_value)
            }
        }
    }
}
