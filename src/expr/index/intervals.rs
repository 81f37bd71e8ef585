//! Finds the closed intervals that hold a number.

use itertools::Itertools;

#[derive(Debug)]
pub(super) struct Intervals<T> {
    /// In order, and apart from the rest so that a search stays in the cache.
    lows: Vec<f64>,
    ends: Vec<IntervalEnd>,
    items: Vec<T>,
}

#[derive(Debug)]
struct IntervalEnd {
    high: f64,
    /// The highest end of this and all before it.
    reach: f64,
    /// How many intervals there are up to the nearest earlier one that ends higher.
    higher: usize,
}

impl<T> FromIterator<([f64; 2], T)> for Intervals<T> {
    fn from_iter<I: IntoIterator<Item = ([f64; 2], T)>>(intervals: I) -> Self {
        let mut lows = Vec::new();
        let mut ends = Vec::<IntervalEnd>::new();
        let mut items = Vec::new();
        for ([low, high], item) in intervals
            .into_iter()
            .sorted_by(|([a, _], _), ([b, _], _)| a.total_cmp(b))
        {
            let mut higher = ends.len();
            while higher > 0 && ends[higher - 1].high <= high {
                higher = ends[higher - 1].higher;
            }
            ends.push(IntervalEnd {
                high,
                reach: ends.last().map_or(high, |last| last.reach.max(high)),
                higher,
            });
            lows.push(low);
            items.push(item);
        }
        Intervals { lows, ends, items }
    }
}

impl<T> Intervals<T> {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.items.iter()
    }

    #[inline]
    pub fn around(&self, number: f64, mut visit: impl FnMut(&T)) {
        let mut left = self.lows.partition_point(|&low| low <= number);
        while let Some(span) = self.ends[..left].last().filter(|span| span.reach >= number) {
            if span.high >= number {
                left -= 1;
                visit(&self.items[left]);
            } else {
                left = span.higher;
            }
        }
    }
}
