//! Preselects rules by the constants that they test: equalities, sets, ranges and prefixes.
//!
//! It may offer a rule that does not match, and never leaves out one that does.

mod intervals;
mod requirements;

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use crate::value::{EqualityKey, Value};
use intervals::Intervals;
pub(crate) use requirements::{MOST_REQUIREMENTS, RequiredValue, Requirement, gather_requirements};

/// The positions of rules.
pub(crate) type Offered = SmallVec<[usize; 8]>;

/// Rules that share a constant are indexed again, by their other tests, if there are more than this.
const FEW: usize = 2;

#[derive(Debug, Default)]
pub(crate) struct Index {
    leaves: SmallVec<[Leaf; 1]>,
    branches: Box<[Branch]>,
}

/// A rule that is filed no further.
#[derive(Debug)]
struct Leaf {
    rule: usize,
    /// A slot and the fingerprint that it must have. Checking here saves fetching the rule into the cache.
    equals: Option<(u32, u64)>,
}

impl Leaf {
    fn new((rule, requirements): IndexEntry) -> Self {
        let equals = requirements
            .iter()
            .find_map(|requirement| match &requirement.test {
                RequiredValue::OneOf(keys) if keys.len() == 1 => {
                    Some((requirement.slot.try_into().ok()?, fingerprint(&keys[0])))
                }
                _ => None,
            });
        Leaf { rule, equals }
    }

    #[inline]
    fn may_match<'a>(&self, load: &impl Fn(usize) -> Option<Value<'a>>) -> bool {
        self.equals
            .is_none_or(|(slot, wanted)| match load(slot as usize) {
                Some(value) if value.has_other_spellings() => true,
                value => value
                    .and_then(|value| value.equality_key())
                    .is_some_and(|key| fingerprint(&key) == wanted),
            })
    }
}

/// Stands for a constant. Two that share one only offer each other's rules.
#[inline]
fn fingerprint(key: &EqualityKey<'_>) -> u64 {
    foldhash::fast::FixedState::default().hash_one(key)
}

/// The rules that are filed under one slot.
#[derive(Debug)]
struct Branch {
    slot: usize,
    equal: HashMap<u64, Index>,
    prefixes: HashMap<Box<[u8]>, Index>,
    prefix_lengths: Vec<usize>,
    ranges: Intervals<Index>,
}

/// A rule's position, and the tests that have not yet been used to file it.
type IndexEntry = (usize, Vec<Requirement>);

impl Index {
    pub fn new(entries: Vec<IndexEntry>) -> Self {
        let frequencies = Frequencies::among(&entries);
        let mut leaves = SmallVec::new();
        let mut filed = BTreeMap::<_, Vec<_>>::new();
        for (rule, mut requirements) in entries {
            match requirements
                .iter()
                .position_min_by_key(|requirement| frequencies.around(requirement))
            {
                None => leaves.push(Leaf::new((rule, requirements))),
                Some(best) => {
                    let Requirement { slot, test } = requirements.swap_remove(best);
                    // One set under another would multiply the rule's places.
                    requirements
                        .retain(|requirement| !(test.is_set() && requirement.test.is_set()));
                    filed
                        .entry(slot)
                        .or_default()
                        .push((test, (rule, requirements)));
                }
            }
        }
        Index {
            leaves,
            branches: filed
                .into_iter()
                .map(|(slot, filed)| Branch::new(slot, filed))
                .collect(),
        }
    }

    fn below(entries: Vec<IndexEntry>) -> Self {
        match entries.len() {
            ..=FEW => Index {
                leaves: entries.into_iter().map(Leaf::new).collect(),
                branches: Box::default(),
            },
            _ => Index::new(entries),
        }
    }

    /// Adds the rules that may match, in any order and perhaps more than once.
    #[inline]
    pub fn offer<'a>(&self, load: &impl Fn(usize) -> Option<Value<'a>>, offered: &mut Offered) {
        for leaf in self.leaves.iter().filter(|leaf| leaf.may_match(load)) {
            offered.push(leaf.rule);
        }
        for branch in &self.branches {
            branch.offer(load, offered);
        }
    }
}

impl Branch {
    fn new(slot: usize, filed: Vec<(RequiredValue, IndexEntry)>) -> Self {
        let mut equal = HashMap::<_, Vec<_>>::default();
        let mut prefixes = HashMap::<Box<[u8]>, Vec<_>>::default();
        let mut ranges = HashMap::<_, Vec<_>>::default();
        for (test, entry) in filed {
            match test {
                RequiredValue::OneOf(keys) => {
                    for key in keys {
                        equal
                            .entry(fingerprint(&key))
                            .or_default()
                            .push(entry.clone());
                    }
                }
                RequiredValue::Prefix(prefix) => prefixes
                    .entry(prefix.as_bytes().into())
                    .or_default()
                    .push(entry),
                RequiredValue::Between(low, high) => ranges
                    .entry([low, high].map(f64::to_bits))
                    .or_default()
                    .push(entry),
            }
        }
        Branch {
            slot,
            equal: equal
                .into_iter()
                .map(|(key, entries)| (key, Index::below(entries)))
                .collect(),
            prefix_lengths: prefixes
                .keys()
                .map(|prefix| prefix.len())
                .sorted()
                .dedup()
                .collect(),
            prefixes: prefixes
                .into_iter()
                .map(|(prefix, entries)| (prefix, Index::below(entries)))
                .collect(),
            ranges: ranges
                .into_iter()
                .map(|(ends, entries)| (ends.map(f64::from_bits), Index::below(entries)))
                .collect(),
        }
    }

    fn children(&self) -> impl Iterator<Item = &Index> {
        self.equal
            .values()
            .chain(self.prefixes.values())
            .chain(self.ranges.all())
    }

    fn offer<'a>(&self, load: &impl Fn(usize) -> Option<Value<'a>>, offered: &mut Offered) {
        let mut descend = |index: &Index| index.offer(load, offered);
        let value = match load(self.slot) {
            None | Some(Value::Null) => return,
            Some(value) if value.has_other_spellings() => return self.children().for_each(descend),
            Some(value) => value,
        };
        if !self.equal.is_empty()
            && let Some(index) = value
                .equality_key()
                .and_then(|key| self.equal.get(&fingerprint(&key)))
        {
            descend(index);
        }
        if let Some(text) = value.as_str() {
            let starts = self
                .prefix_lengths
                .iter()
                .map_while(|&length| text.as_bytes().get(..length));
            for index in starts.filter_map(|start| self.prefixes.get(start)) {
                descend(index);
            }
        }
        if !self.ranges.is_empty() {
            match value.as_number() {
                Some(number) => self.ranges.around(number.as_f64(), descend),
                // Text may spell a time. If not, the test itself is left to count the wrong type.
                None => self.ranges.all().for_each(descend),
            }
        }
    }
}

/// How many rules test each constant, to file each rule where it has the least company.
#[derive(Default)]
struct Frequencies {
    equal: HashMap<(usize, EqualityKey<'static>), usize>,
    prefixes: HashMap<(usize, String), usize>,
    /// For each slot, the lows and the highs, each in order.
    ranges: HashMap<usize, [Vec<f64>; 2]>,
}

impl Frequencies {
    fn among(entries: &[IndexEntry]) -> Self {
        let mut frequencies = Frequencies::default();
        for &Requirement { slot, ref test } in
            entries.iter().flat_map(|(_, requirements)| requirements)
        {
            match test {
                RequiredValue::OneOf(keys) => {
                    for key in keys {
                        *frequencies.equal.entry((slot, key.clone())).or_default() += 1;
                    }
                }
                RequiredValue::Prefix(prefix) => {
                    *frequencies
                        .prefixes
                        .entry((slot, prefix.clone()))
                        .or_default() += 1
                }
                RequiredValue::Between(low, high) => {
                    let [lows, highs] = frequencies.ranges.entry(slot).or_default();
                    lows.push(*low);
                    highs.push(*high);
                }
            }
        }
        for ends in frequencies.ranges.values_mut().flatten() {
            ends.sort_by(f64::total_cmp);
        }
        frequencies
    }

    /// The rules that share a constant with this test, or overlap it. Of equals, a hash is the quicker.
    fn around(&self, requirement: &Requirement) -> (usize, u8) {
        match &requirement.test {
            RequiredValue::OneOf(keys) => (
                keys.iter()
                    .map(|key| self.equal[&(requirement.slot, key.clone())])
                    .max()
                    .unwrap_or(0),
                0,
            ),
            RequiredValue::Prefix(prefix) => {
                (self.prefixes[&(requirement.slot, prefix.clone())], 1)
            }
            RequiredValue::Between(low, high) => {
                let [lows, highs] = &self.ranges[&requirement.slot];
                let begun = lows.partition_point(|other| other <= high);
                let ended = highs.partition_point(|other| other < low);
                (begun.saturating_sub(ended), 2)
            }
        }
    }
}
