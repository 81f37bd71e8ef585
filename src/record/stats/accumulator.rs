//! The state of one measure, for all the groups of a partition.

use std::cmp::Ordering;

use super::aggregate::{Aggregate, Class, StateKind};
use super::block::{Column, Run};
use super::byte_set::{ByteSet, hash};
use super::cache::fetch;
use super::encoding::decode;
use super::packed::{Packed, Unpacked};
use super::samples::Samples;
use super::total::Sums;
use crate::value::duration::duration_of;
use crate::value::{Number, Value};

/// The bytes before a listed time, which give its order.
const INSTANT_BYTES: usize = 16;

/// Each list has an entry for every group. A value is null until its group has had one.
#[derive(Debug)]
pub(super) enum Accumulator {
    Count(Vec<u64>),
    Total(Sums),
    Extreme(Extremes),
    Samples(Samples),
    /// Each value with its group's number, and how many each group has.
    Distinct(ByteSet, Vec<u64>),
    First(Vec<Value<'static>>),
    Last(Vec<Value<'static>>),
}

impl Accumulator {
    pub fn new(kind: StateKind, class: Class) -> Self {
        let extremes = |wanted| Extremes {
            wanted,
            class,
            best: Vec::new(),
            unordered: None,
        };
        match kind {
            StateKind::Count => Accumulator::Count(Vec::new()),
            StateKind::Total => Accumulator::Total(Sums::default()),
            StateKind::Least => Accumulator::Extreme(extremes(Ordering::Less)),
            StateKind::Greatest => Accumulator::Extreme(extremes(Ordering::Greater)),
            StateKind::Samples => Accumulator::Samples(Samples::default()),
            StateKind::Distinct => Accumulator::Distinct(ByteSet::default(), Vec::new()),
            StateKind::First => Accumulator::First(Vec::new()),
            StateKind::Last => Accumulator::Last(Vec::new()),
        }
    }

    /// Makes room for so many groups.
    pub fn grow(&mut self, groups: usize) {
        match self {
            Accumulator::Count(counts) | Accumulator::Distinct(_, counts) => {
                counts.resize(groups, 0);
            }
            Accumulator::Total(sums) => sums.grow(groups),
            Accumulator::Samples(samples) => samples.grow(groups),
            Accumulator::Extreme(Extremes { best: values, .. })
            | Accumulator::First(values)
            | Accumulator::Last(values) => values.resize_with(groups, Value::default),
        }
    }

    /// Fetches the commonest kinds of state.
    pub fn fetch(&self) {
        match self {
            Accumulator::Count(counts) => fetch(counts, |count| *count),
            Accumulator::Total(sums) => sums.fetch(),
            _ => {}
        }
    }

    /// Takes in the runs of a block's keys from `first_key` on, which belong to these groups.
    pub fn add(&mut self, column: &Column, first_key: usize, groups: &[u32]) {
        let runs = (groups.iter().zip(first_key..))
            .map(|(group, key)| (*group as usize, column.run(key)))
            .filter(|(_, run)| !run.values.is_empty());
        match self {
            Accumulator::Count(counts) => {
                for (group, key) in groups.iter().zip(first_key..) {
                    counts[*group as usize] += column.count(key) as u64;
                }
            }
            Accumulator::Total(sums) => {
                for (group, run) in runs {
                    sums.add(group, run);
                }
            }
            Accumulator::Extreme(extremes) => {
                for (group, run) in runs {
                    extremes.add(group, run);
                }
            }
            Accumulator::Samples(samples) => {
                for (group, run) in runs {
                    samples.add(group, run);
                }
            }
            Accumulator::Distinct(seen, counts) => {
                let mut entry = Vec::new();
                for (group, run) in runs {
                    let before = seen.len();
                    for value in run.values {
                        entry.clear();
                        entry.extend((group as u32).to_le_bytes());
                        entry.extend_from_slice(listed(run, *value));
                        seen.insert(&entry, hash(&entry));
                    }
                    counts[group] += (seen.len() - before) as u64;
                }
            }
            Accumulator::First(values) => {
                for (group, run) in runs {
                    if values[group].is_null() {
                        values[group] = decode(listed(run, run.values[0])).into_owned();
                    }
                }
            }
            Accumulator::Last(values) => {
                for (group, run) in runs {
                    let last = run.values[run.values.len() - 1];
                    values[group] = decode(listed(run, last)).into_owned();
                }
            }
        }
    }

    /// Gives a group's result, which is null if it had no values. It fails if that is out of range.
    #[inline]
    pub fn write_result(
        &mut self,
        aggregate: Aggregate,
        class: Class,
        group: usize,
        value: &mut Value<'static>,
    ) -> Option<()> {
        *value = match (self, aggregate) {
            (Accumulator::Count(counts) | Accumulator::Distinct(_, counts), _) => {
                counts[group].into()
            }
            (Accumulator::Total(sums), _) if sums.count(group) == 0 => Value::Null,
            (Accumulator::Total(sums), Aggregate::Mean) => sums.mean(group)?.into(),
            (Accumulator::Total(sums), _) => sums.sum(group),
            (Accumulator::Samples(samples), Aggregate::Percentile(percent)) => {
                samples.percentile(group, percent)?
            }
            (Accumulator::Samples(_), _) => Value::Null,
            (
                Accumulator::Extreme(Extremes { best: values, .. })
                | Accumulator::First(values)
                | Accumulator::Last(values),
                _,
            ) => values[group].clone(),
        };
        if class == Class::Duration && !value.is_null() {
            *value = Value::Duration(duration_of(value.as_number()?, 1)?);
        }
        Some(())
    }

    /// Two values that `min` or `max` met and could not order.
    pub fn unordered(&self) -> Option<&[String; 2]> {
        match self {
            Accumulator::Extreme(extremes) => extremes.unordered.as_ref(),
            _ => None,
        }
    }
}

/// The bytes of a value, in a column that lists all of its values.
#[inline]
fn listed(run: Run<'_>, value: Packed) -> &[u8] {
    match value.unpack() {
        Unpacked::Listed(position) => run.listed.get(position),
        Unpacked::Short(..) => unreachable!("only a column of amounts holds short numbers"),
    }
}

/// The least or the greatest value of each group. Of equal ones, the first stays.
#[derive(Debug)]
pub(super) struct Extremes {
    wanted: Ordering,
    class: Class,
    best: Vec<Value<'static>>,
    unordered: Option<[String; 2]>,
}

impl Extremes {
    fn add(&mut self, group: usize, run: Run<'_>) {
        let values = run.values.iter().copied();
        match self.class {
            Class::Number | Class::Duration => {
                for value in values {
                    let number = match value.unpack() {
                        Unpacked::Short(digits, places) => {
                            Number::from_short(digits, places).into()
                        }
                        Unpacked::Listed(position) => Value::from_json(run.spelling(position)),
                    };
                    self.offer(group, number);
                }
            }
            // Comparing two times as they were written would parse both again, so only the run's best is offered.
            Class::Time => {
                let times = values.map(|value| listed(run, value).split_at(INSTANT_BYTES));
                let best = times.reduce(|best, next| {
                    if next.0.cmp(best.0) == self.wanted {
                        next
                    } else {
                        best
                    }
                });
                if let Some((_, written)) = best {
                    self.offer(group, decode(written));
                }
            }
            Class::Other => {
                for value in values {
                    self.offer(group, decode(listed(run, value)));
                }
            }
        }
    }

    #[inline]
    fn offer(&mut self, group: usize, value: Value<'_>) {
        let best = &mut self.best[group];
        match value.order(best) {
            Some(order) if order != self.wanted => {}
            None if !best.is_null() => {
                // The least pair is kept, so that the message does not depend on how groups are partitioned.
                let pair = [best.to_text().into(), value.to_text().into()];
                self.unordered = self.unordered.take().into_iter().chain([pair]).min();
            }
            _ => *best = value.into_owned(),
        }
    }
}
