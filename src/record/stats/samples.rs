//! Every number of each group, for exact percentiles.

use std::cmp::{max_by_key, min_by_key};

use super::block::Run;
use super::byte_set::range_at;
use super::packed::{Packed, Unpacked};
use super::total::rescaled;
use crate::value::{Number, Value};

/// The numbers of a partition's groups. They are only appended until the first is asked for, and then put in order.
#[derive(Debug, Default)]
pub(super) struct Samples {
    values: Vec<Packed>,
    /// The group of each run of `values`, until they are in order.
    runs: Vec<u32>,
    /// The position and the length of each run that is longer than one. With many groups, few are.
    long_runs: Vec<(usize, usize)>,
    /// From then on, where each group's values end.
    ends: Vec<usize>,
    groups: usize,
    /// The numbers that do not fit in a word.
    long: Vec<Number>,
}

impl Samples {
    pub fn grow(&mut self, groups: usize) {
        self.groups = groups;
    }

    #[inline]
    pub fn add(&mut self, group: usize, run: Run<'_>) {
        let start = self.values.len();
        if let [only] = run.values {
            self.values.push(*only);
        } else {
            self.long_runs.push((self.runs.len(), run.values.len()));
            self.values.extend_from_slice(run.values);
        }
        self.runs.push(group as u32);
        if run.listed.len() == 0 {
            return;
        }
        for sample in &mut self.values[start..] {
            if let Unpacked::Listed(position) = sample.unpack() {
                *sample = Packed::listed(self.long.len());
                let number = Number::parse(run.spelling(position));
                self.long.push(number.unwrap_or_default());
            }
        }
    }

    /// Puts the values in the order of their groups.
    fn order(&mut self) {
        let groups = std::mem::take(&mut self.runs);
        let long_runs = std::mem::take(&mut self.long_runs);
        let runs = || {
            let mut long_runs = long_runs.iter().peekable();
            groups.iter().enumerate().map(move |(run, group)| {
                let long = long_runs.next_if(|(position, _)| *position == run);
                (*group as usize, long.map_or(1, |(_, length)| *length))
            })
        };
        if self.groups == 1 {
            self.ends = vec![self.values.len()];
            return;
        }
        self.ends = vec![0; self.groups];
        for (group, length) in runs() {
            self.ends[group] += length;
        }
        let mut start = 0;
        for end in &mut self.ends {
            start += std::mem::replace(end, start);
        }
        let mut ordered = vec![Packed::default(); self.values.len()];
        let mut values = self.values.iter();
        for (group, length) in runs() {
            let end = &mut self.ends[group];
            for value in values.by_ref().take(length) {
                ordered[*end] = *value;
                *end += 1;
            }
        }
        self.values = ordered;
    }

    /// The value so many percent of the way from the least to the greatest, on the line between its neighbours.
    /// It is null for a group with no values.
    #[inline]
    pub fn percentile(&mut self, group: usize, percent: Number) -> Option<Value<'static>> {
        if self.ends.is_empty() {
            self.order();
        }
        let samples = &mut self.values[range_at(&self.ends, group)];
        if samples.is_empty() {
            return Some(Value::Null);
        }
        let is_aligned = samples.len() < 2 || align(samples).is_some();
        let number = |sample: &Packed| match sample.unpack() {
            Unpacked::Short(digits, places) => Number::from_short(digits, places),
            Unpacked::Listed(position) => self.long[position],
        };
        if let [only] = samples {
            return Some(number(only).into());
        }
        let (rank, weight) = percent.rank_among(samples.len() - 1)?;
        let [low, high] = if is_aligned {
            neighbours(samples, rank, |sample| sample.bits())
        } else {
            neighbours(samples, rank, number)
        };
        let low = number(&low);
        Some(low.add(number(&high).sub(low)?.mul(weight)?)?.into())
    }
}

/// Gives all the numbers as many places, so that they compare as integers. It fails if one would not fit.
fn align(samples: &mut [Packed]) -> Option<()> {
    let short = |sample: &Packed| match sample.unpack() {
        Unpacked::Short(digits, places) => Some((digits, places)),
        Unpacked::Listed(_) => None,
    };
    let most = samples
        .iter()
        .try_fold(0, |most, sample| Some(short(sample)?.1.max(most)))?;
    for sample in samples {
        let (digits, places) = short(sample)?;
        *sample = Packed::short(rescaled(digits, places, most)?, most)?;
    }
    Some(())
}

/// The sample of this rank and the next one, or the last one twice.
fn neighbours<K: Ord>(
    samples: &mut [Packed],
    rank: usize,
    key: impl Fn(&Packed) -> K + Copy,
) -> [Packed; 2] {
    // High percentiles of small groups lie here, and finding them so has no branch to mispredict.
    if rank + 2 == samples.len() {
        let mut second = min_by_key(samples[0], samples[1], key);
        let mut greatest = max_by_key(samples[0], samples[1], key);
        for sample in &samples[2..] {
            second = max_by_key(second, min_by_key(*sample, greatest, key), key);
            greatest = max_by_key(greatest, *sample, key);
        }
        return [second, greatest];
    }
    let (_, low, above) = samples.select_nth_unstable_by_key(rank, key);
    let high = above.iter().copied().min_by_key(key);
    [*low, high.unwrap_or(*low)]
}
