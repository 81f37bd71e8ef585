//! Every number of each group, for exact percentiles.

use smallvec::SmallVec;

use super::block::Run;
use super::packed::{Packed, Unpacked};
use super::total::rescaled;
use crate::value::Number;

/// The numbers of a partition's groups.
#[derive(Debug, Default)]
pub(super) struct Samples {
    groups: Vec<SmallVec<[Packed; 2]>>,
    /// The numbers that do not fit in a word.
    long: Vec<Number>,
}

impl Samples {
    pub fn grow(&mut self, groups: usize) {
        self.groups.resize_with(groups, SmallVec::new);
    }

    #[inline]
    pub fn add(&mut self, group: usize, run: Run<'_>) {
        let samples = &mut self.groups[group];
        let start = samples.len();
        match run.values {
            [only] => samples.push(*only),
            values => samples.extend_from_slice(values),
        }
        if run.listed.len() == 0 {
            return;
        }
        for sample in &mut samples[start..] {
            if let Unpacked::Listed(position) = sample.unpack() {
                *sample = Packed::listed(self.long.len());
                let number = Number::parse(run.spelling(position));
                self.long.push(number.unwrap_or_default());
            }
        }
    }

    pub fn has_any(&self, group: usize) -> bool {
        !self.groups[group].is_empty()
    }

    /// The value so many percent of the way from the least to the greatest, on the line between its neighbours.
    pub fn percentile(&mut self, group: usize, percent: Number) -> Option<Number> {
        let samples = &mut self.groups[group][..];
        let is_aligned = samples.len() < 2 || align(samples).is_some();
        let number = |sample: &Packed| match sample.unpack() {
            Unpacked::Short(digits, places) => Number::from_short(digits, places),
            Unpacked::Listed(position) => self.long[position],
        };
        let (rank, weight) = percent.rank_among(samples.len().checked_sub(1)?)?;
        let [low, high] = if is_aligned {
            neighbours(samples, rank, |sample| sample.bits())
        } else {
            neighbours(samples, rank, number)
        };
        let low = number(&low);
        low.add(number(&high).sub(low)?.mul(weight)?)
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
    let (_, low, above) = samples.select_nth_unstable_by_key(rank, key);
    let high = above.iter().copied().min_by_key(key);
    [*low, high.unwrap_or(*low)]
}
