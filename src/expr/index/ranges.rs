//! Finds the rules whose ranges all hold a record's numbers, with a tree of bounding boxes.
//!
//! Numbers are rounded to doubles, which keeps their order but not every difference.

use smallvec::SmallVec;
use wide::f64x4;

use super::Reading;
use crate::value::{Exact, Number, Value};

/// The children of one node, whose bounds are compared all at once.
pub(super) const WIDTH: usize = 16;

/// The doubles from one to another, with both.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub const ALL: Bounds = Bounds {
        low: f64::NEG_INFINITY,
        high: f64::INFINITY,
    };

    /// It overlaps only with `ALL`.
    pub const NONE: Bounds = Bounds {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
    };

    pub fn above(number: Number, is_included: bool) -> Self {
        let mut low = number.as_f64();
        if !is_included && has_own_double(number) {
            low = low.next_up();
        }
        Bounds { low, ..Bounds::ALL }
    }

    pub fn below(number: Number, is_included: bool) -> Self {
        let mut high = number.as_f64();
        if !is_included && has_own_double(number) {
            high = high.next_down();
        }
        Bounds {
            high,
            ..Bounds::ALL
        }
    }

    /// Bounds that overlap with every range that holds the value.
    #[inline]
    pub fn around(value: &Value<'_>) -> Reading<Self> {
        match value {
            Value::Number(number) if has_own_double(*number) => {
                Reading::Known(Bounds::point(number.as_f64()))
            }
            _ => Bounds::around_any(value),
        }
    }

    fn around_any(value: &Value<'_>) -> Reading<Self> {
        let number = match value.as_exact() {
            Some(Exact::Held(number)) => number,
            Some(Exact::Long(_)) => return Reading::Unknown,
            None if value.is_null() => return Reading::Missing,
            // A number may count from the epoch, and a version may be one number.
            None if value.has_other_spellings() || value.as_time().is_some() => {
                return Reading::Unknown;
            }
            None if matches!(value, Value::Numeral(_)) => return Reading::Unknown,
            None => return Reading::WrongType,
        };
        let point = Bounds::point(number.as_f64());
        Reading::Known(if has_own_double(number) {
            point
        } else {
            point.widened()
        })
    }

    pub fn widened(self) -> Self {
        Bounds {
            low: self.low.next_down(),
            high: self.high.next_up(),
        }
    }

    #[inline]
    pub fn overlaps(self, other: Bounds) -> bool {
        (self.low <= other.high) & (other.low <= self.high)
    }

    pub fn intersection(self, other: Bounds) -> Self {
        Bounds {
            low: self.low.max(other.low),
            high: self.high.min(other.high),
        }
    }

    fn hull(self, other: Bounds) -> Self {
        Bounds {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    fn point(at: f64) -> Self {
        Bounds { low: at, high: at }
    }

    fn length(self) -> f64 {
        self.high - self.low
    }
}

/// No two numbers of up to 15 digits round to the same double.
#[inline]
fn has_own_double(number: Number) -> bool {
    number
        .as_short()
        .is_some_and(|(digits, _)| digits.unsigned_abs() < 10u64.pow(15))
}

/// The numbers that a slot must lie between.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub(super) slot: usize,
    pub(super) bounds: Bounds,
}

/// At most one for each slot.
pub(super) type Ranges = SmallVec<[Range; 2]>;

fn bounds_of(ranges: &[Range], slot: usize) -> Option<Bounds> {
    let range = ranges.iter().find(|range| range.slot == slot)?;
    Some(range.bounds)
}

/// A rule's position and its ranges.
pub(super) type RangedRule = (usize, Ranges);

/// Up to `WIDTH` children, and for each slot the bounds that hold all the ranges within each child.
#[derive(Debug)]
pub(super) struct RangeTree {
    pub slots: Box<[SlotBounds]>,
    pub children: Children,
}

#[derive(Debug)]
pub(super) enum Children {
    Rules(SmallVec<[usize; WIDTH]>),
    Trees(Box<[RangeTree]>),
}

#[derive(Debug)]
pub(super) struct SlotBounds {
    pub slot: usize,
    lows: [f64; WIDTH],
    highs: [f64; WIDTH],
}

impl SlotBounds {
    /// A bit for each child whose bounds overlap with these.
    #[inline]
    pub fn overlapping(&self, bounds: Bounds) -> u32 {
        let mut children = 0;
        let lows = self.lows.as_chunks().0;
        let highs = self.highs.as_chunks().0;
        for (group, (lows, highs)) in lows.iter().zip(highs).enumerate() {
            let starts_below = f64x4::from_array(*lows).simd_le(f64x4::splat(bounds.high));
            let ends_above = f64x4::splat(bounds.low).simd_le(f64x4::from_array(*highs));
            children |= (starts_below & ends_above).to_bitmask() << (4 * group);
        }
        children
    }
}

impl RangeTree {
    /// The tree is of use where the rules have a slot in common.
    pub fn new(rules: &mut [RangedRule]) -> Self {
        let extents = finite_extents(rules);
        RangeTree::with_hull(rules, &extents).0
    }

    /// Gives the tree, and ranges that hold all of those in it.
    fn with_hull(rules: &mut [RangedRule], extents: &[Range]) -> (Self, Ranges) {
        let (children, hulls): (_, SmallVec<[Ranges; WIDTH]>) = if rules.len() <= WIDTH {
            let (positions, ranges) = rules.iter().cloned().unzip();
            (Children::Rules(positions), ranges)
        } else {
            let size = WIDTH.pow((rules.len() - 1).ilog(WIDTH));
            arrange(rules, size, extents);
            let trees = rules
                .chunks_mut(size)
                .map(|rules| RangeTree::with_hull(rules, extents));
            let (trees, hulls): (Vec<_>, _) = trees.unzip();
            (Children::Trees(trees.into()), hulls)
        };
        let mut slots = Vec::<SlotBounds>::with_capacity(hulls[0].len());
        for (child, hull) in hulls.iter().enumerate() {
            for range in hull {
                let place = slots.iter().position(|own| own.slot == range.slot);
                let place = place.unwrap_or_else(|| {
                    slots.push(SlotBounds {
                        slot: range.slot,
                        lows: [Bounds::ALL.low; WIDTH],
                        highs: [Bounds::ALL.high; WIDTH],
                    });
                    slots.len() - 1
                });
                slots[place].lows[child] = range.bounds.low;
                slots[place].highs[child] = range.bounds.high;
            }
        }
        let common = hulls[0].iter().filter_map(|&Range { slot, .. }| {
            let bounds = hulls.iter().try_fold(Bounds::NONE, |hull, ranges| {
                Some(hull.hull(bounds_of(ranges, slot)?))
            })?;
            Some(Range { slot, bounds })
        });
        let tree = RangeTree {
            slots: slots.into(),
            children,
        };
        (tree, common.collect())
    }
}

/// For each slot of the first rule, the least and the greatest of the finite bounds that any rule has.
fn finite_extents(rules: &[RangedRule]) -> Ranges {
    let extent = |&Range { slot, .. }: &Range| {
        let all = rules.iter().filter_map(|(_, own)| bounds_of(own, slot));
        let bounds = all
            .flat_map(|bounds| [bounds.low, bounds.high])
            .filter(|end| end.is_finite())
            .map(Bounds::point)
            .fold(Bounds::NONE, Bounds::hull);
        Range { slot, bounds }
    };
    rules[0].1.iter().map(extent).collect()
}

/// Reorders the rules so that those in each chunk of this size lie near each other.
fn arrange(rules: &mut [RangedRule], size: usize, extents: &[Range]) {
    if rules.len() <= size {
        return;
    }
    let middle = rules.len().div_ceil(size) / 2 * size;
    let gains = extents.iter().map(|extent| (gain(rules, extent), extent));
    if let Some((_, extent)) = gains.max_by(|(a, _), (b, _)| a.total_cmp(b)) {
        let centre = |rule: &RangedRule| {
            let bounds = clipped(rule, extent);
            bounds.low + bounds.high
        };
        rules.select_nth_unstable_by(middle, |a, b| centre(a).total_cmp(&centre(b)));
    }
    let (first, second) = rules.split_at_mut(middle);
    arrange(first, size, extents);
    arrange(second, size, extents);
}

#[inline]
fn clipped((_, ranges): &RangedRule, extent: &Range) -> Bounds {
    let bounds = bounds_of(ranges, extent.slot).unwrap_or(Bounds::ALL);
    bounds.intersection(extent.bounds)
}

/// How much parting the rules along a slot would narrow their bounds: from 0 where all their ranges are the same,
/// to 2 where they are short and far apart.
fn gain(rules: &[RangedRule], extent: &Range) -> f64 {
    /// An estimate is enough, so about this many rules are looked at.
    const SAMPLE: usize = 32;
    let mut lows = Bounds::NONE;
    let mut highs = Bounds::NONE;
    for rule in rules.iter().step_by(1 + rules.len() / SAMPLE) {
        let bounds = clipped(rule, extent);
        lows = lows.hull(Bounds::point(bounds.low));
        highs = highs.hull(Bounds::point(bounds.high));
    }
    let whole = lows.hull(highs).length();
    if whole > 0.0 {
        (lows.length() + highs.length()) / whole
    } else {
        0.0
    }
}
