//! Builds the index: files each rule by the requirement that the fewest others share.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::lookup::{Lookup, LookupKind, LookupTable};
use super::ranges::{Range, RangeTree, RangedRule, Ranges};
use super::requirements::{KeySource, KeyTest, Requirement};
use super::{Branch, Check, Group, Index, Leaf};

/// Rules that share a key are filed by their other requirements, if there are more than this.
const FEW: usize = 2;

/// The ranges and equalities that are checked of a rule which is filed no further.
const MOST_CHECKS: usize = 3;

/// No rule is filed under more keys, one below the other.
const DEEPEST: usize = 8;

/// One choice under another multiplies a rule's places, which is done only up to this many.
const MOST_COPIES: usize = 32;

/// Most texts contain a needle that is shorter than this, so it counts as if many rules had it.
const SHORT_NEEDLE: usize = 4;

/// A rule, on its way to one of its places.
#[derive(Clone)]
struct Entry<'r> {
    rule: usize,
    /// The requirements that it is not yet filed by, each with the number of entries that have a copy of it.
    left: SmallVec<[(&'r Requirement, usize); 2]>,
}

impl Index {
    /// Takes the position of each rule, and its requirements.
    pub fn new<'r>(rules: impl IntoIterator<Item = (usize, &'r [Requirement])>) -> Self {
        let entries = rules.into_iter().map(|(rule, requirements)| Entry {
            rule,
            left: requirements.iter().map(|own| (own, 1)).collect(),
        });
        let mut lookups = Lookups::default();
        let root = lookups.group(entries.collect(), 0);
        let tables = lookups.0.into_iter().map(|(lookup, constants)| {
            LookupTable::new(lookup, constants.needles, constants.lists)
        });
        Index {
            tables: tables.collect(),
            root,
        }
    }
}

/// The lookups that rules have been filed by so far.
#[derive(Default)]
struct Lookups<'r>(IndexMap<Lookup, Constants<'r>, RandomState>);

#[derive(Default)]
struct Constants<'r> {
    /// The keys of the needles and the lists.
    known: HashSet<u64>,
    needles: Vec<&'r str>,
    lists: HashMap<u64, Vec<u64>>,
}

impl<'r> Constants<'r> {
    fn add(&mut self, test: &'r KeyTest) {
        match &test.source {
            KeySource::Needle(needle) if self.known.insert(test.key) => self.needles.push(needle),
            KeySource::List(members) if self.known.insert(test.key) => {
                for member in members.iter() {
                    self.add(member);
                    self.lists.entry(member.key).or_default().push(test.key);
                }
            }
            _ => {}
        }
    }
}

impl<'r> Lookups<'r> {
    /// Gives the place of the test's table, which will be able to find its key.
    fn add(&mut self, test: &'r KeyTest) -> usize {
        let entry = self.0.entry(test.lookup);
        let table = entry.index();
        entry.or_default().add(test);
        table
    }

    fn group(&mut self, entries: Vec<Entry<'r>>, depth: usize) -> Group {
        let mut sorting = Sorting {
            sharers: Sharers::among(&entries),
            takes_keys: depth < DEEPEST,
            keyed: Vec::with_capacity(entries.len()),
            ranged: Vec::new(),
            unfiled: Vec::new(),
        };
        for entry in entries {
            sorting.place(entry);
        }
        let mut keyed = Vec::with_capacity(sorting.keyed.len());
        for (place, (test, _)) in sorting.keyed.iter().enumerate() {
            keyed.push((self.add(test), test.key, place));
        }
        keyed.sort_unstable();
        let mut branches = Vec::new();
        for of_table in keyed.chunk_by(|a, b| a.0 == b.0) {
            let of_keys = of_table.chunk_by(|a, b| a.1 == b.1);
            let mut branch = Branch {
                table: of_table[0].0,
                groups: Default::default(),
            };
            branch.groups.reserve(of_keys.clone().count());
            for of_key in of_keys {
                let entries = of_key.iter().map(|&(.., place)| &sorting.keyed[place].1);
                let group = if of_key.len() > FEW {
                    self.group(entries.cloned().collect(), depth + 1)
                } else {
                    Group {
                        leaves: entries.map(|entry| self.leaf(entry)).collect(),
                        ..Group::default()
                    }
                };
                branch.groups.insert(of_key[0].1, group);
            }
            branches.push(branch);
        }
        let unchecked = |rule| Leaf {
            rule,
            checks: Box::default(),
        };
        Group {
            leaves: sorting.unfiled.into_iter().map(unchecked).collect(),
            branches: branches.into(),
            trees: range_trees(sorting.ranged),
        }
    }

    fn leaf(&mut self, entry: &Entry<'r>) -> Leaf {
        let left = || entry.left.iter().map(|(requirement, _)| *requirement);
        let ranges = left().filter_map(as_range).map(Check::Range);
        let equalities = left().filter_map(|requirement| match requirement {
            Requirement::Key(test) if test.lookup.kind.is_equality() => Some(Check::Key {
                table: self.add(test),
                key: test.key,
            }),
            _ => None,
        });
        Leaf {
            rule: entry.rule,
            checks: ranges.chain(equalities).take(MOST_CHECKS).collect(),
        }
    }
}

fn as_range(requirement: &Requirement) -> Option<Range> {
    match requirement {
        Requirement::Range(range) => Some(*range),
        _ => None,
    }
}

/// The entries of one group, by what each is filed under.
struct Sorting<'r> {
    sharers: Sharers,
    takes_keys: bool,
    keyed: Vec<(&'r KeyTest, Entry<'r>)>,
    ranged: Vec<RangedRule>,
    unfiled: Vec<usize>,
}

impl<'r> Sorting<'r> {
    /// Keys come before ranges, since a value has few keys but may lie in any number of ranges.
    fn place(&mut self, mut entry: Entry<'r>) {
        let usable = entry.left.iter().positions(|&(own, copies)| match own {
            Requirement::Range(_) => false,
            Requirement::Any(choices) if copies > 1 && copies * choices.len() > MOST_COPIES => {
                false
            }
            _ => self.takes_keys,
        });
        if let Some(best) = usable.min_by_key(|&place| self.sharers.cost(entry.left[place].0)) {
            let (requirement, copies) = entry.left.remove(best);
            return self.place_by(requirement, copies, entry);
        }
        let mut ranges = Ranges::new();
        for new in entry.left.iter().filter_map(|(own, _)| as_range(own)) {
            match ranges.iter_mut().find(|old| old.slot == new.slot) {
                Some(old) => old.bounds = old.bounds.intersection(new.bounds),
                None => ranges.push(new),
            }
        }
        if ranges.is_empty() {
            self.unfiled.push(entry.rule);
        } else {
            self.ranged.push((entry.rule, ranges));
        }
    }

    fn place_by(&mut self, requirement: &'r Requirement, copies: usize, mut entry: Entry<'r>) {
        match requirement {
            Requirement::Key(test) => self.keyed.push((test, entry)),
            Requirement::Any(choices) => {
                for (_, copies) in &mut entry.left {
                    *copies = copies.saturating_mul(choices.len()).min(MOST_COPIES);
                }
                for choice in choices {
                    self.place_by(choice, copies, entry.clone());
                }
            }
            Requirement::All(parts) => {
                entry.left.extend(parts.iter().map(|part| (part, copies)));
                self.place(entry);
            }
            Requirement::Range(_) => {
                entry.left.push((requirement, copies));
                self.place(entry);
            }
        }
    }
}

/// How many entries test each key.
#[derive(Default)]
struct Sharers(HashMap<(usize, u64), u32>);

/// How many rules a requirement leaves to tell apart, and then how slow its lookup is.
type Cost = (u32, LookupKind);

impl Sharers {
    fn among(entries: &[Entry<'_>]) -> Self {
        let mut sharers = Sharers::default();
        let has_no_choice = |entry: &Entry<'_>| {
            let mut keyed = entry.left.iter().filter(|(own, _)| as_range(own).is_none());
            matches!(keyed.next(), None | Some((Requirement::Key(_), _))) && keyed.next().is_none()
        };
        if !entries.iter().all(has_no_choice) {
            sharers.0.reserve(entries.len());
            for (requirement, _) in entries.iter().flat_map(|entry| &entry.left) {
                sharers.count(requirement);
            }
        }
        sharers
    }

    fn count(&mut self, requirement: &Requirement) {
        match requirement {
            Requirement::Key(test) => *self.0.entry((test.lookup.slot, test.key)).or_default() += 1,
            Requirement::Range(_) => {}
            Requirement::All(parts) | Requirement::Any(parts) => {
                for part in parts {
                    self.count(part);
                }
            }
        }
    }

    fn cost(&self, requirement: &Requirement) -> Cost {
        const HIGHEST: Cost = (u32::MAX, LookupKind::ContainsText);
        let costs = |parts| <[_]>::iter(parts).map(|part| self.cost(part));
        match requirement {
            Requirement::Key(test) => {
                let sharers = *self.0.get(&(test.lookup.slot, test.key)).unwrap_or(&1);
                let weight = match &test.source {
                    KeySource::Needle(needle) if needle.len() < SHORT_NEEDLE => 16,
                    _ => 1,
                };
                (sharers.saturating_mul(weight), test.lookup.kind)
            }
            Requirement::Range(_) => HIGHEST,
            Requirement::All(parts) => costs(parts).min().unwrap_or(HIGHEST),
            Requirement::Any(choices) => costs(choices).max().unwrap_or(HIGHEST),
        }
    }
}

/// Gives a tree for each slot. A rule goes with the slot in which its range overlaps with the fewest others.
fn range_trees(mut rules: Vec<RangedRule>) -> Box<[RangeTree]> {
    let slots = |(_, ranges): &RangedRule| -> SmallVec<[usize; 4]> {
        ranges.iter().map(|range| range.slot).collect()
    };
    if !rules.iter().map(slots).all_equal() {
        let overlaps = Overlaps::among(&rules);
        for (_, ranges) in &mut rules {
            let best = ranges.iter().position_min_by_key(|own| overlaps.of(own));
            ranges.swap(0, best.unwrap_or(0));
        }
        rules.sort_by_key(|(_, ranges)| ranges[0].slot);
    }
    rules
        .chunk_by_mut(|(_, a), (_, b)| a[0].slot == b[0].slot)
        .map(RangeTree::new)
        .collect()
}

/// For each slot, the lows and the highs of its ranges, each in order.
struct Overlaps(HashMap<usize, [Vec<f64>; 2]>);

impl Overlaps {
    fn among(rules: &[RangedRule]) -> Self {
        let mut ends = HashMap::<_, [Vec<f64>; 2]>::default();
        for range in rules.iter().flat_map(|(_, ranges)| ranges) {
            let [lows, highs] = ends.entry(range.slot).or_default();
            lows.push(range.bounds.low);
            highs.push(range.bounds.high);
        }
        for ends in ends.values_mut().flatten() {
            ends.sort_unstable_by(f64::total_cmp);
        }
        Overlaps(ends)
    }

    fn of(&self, range: &Range) -> usize {
        let [lows, highs] = &self.0[&range.slot];
        let begun = lows.partition_point(|low| *low <= range.bounds.high);
        let ended = highs.partition_point(|high| *high < range.bounds.low);
        begun.saturating_sub(ended)
    }
}
