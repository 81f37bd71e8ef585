//! Walks the index for one record.

use smallvec::SmallVec;

use super::lookup::{Keys, LookupTable};
use super::ranges::{Bounds, Children, RangeTree};
use super::{Branch, Check, Group, Offered, Reading, WrongTypes};
use crate::value::Value;

/// How many of the rules under one lookup or range are offered, where a few are to warn of a wrong type.
const WITNESSES: usize = 4;

/// The start and the end of one lookup's keys among those of a search.
type KeyPlaces = (usize, usize);

pub(super) struct Search<'s, 'a> {
    tables: &'s [LookupTable],
    load: &'s dyn Fn(usize) -> Option<Value<'a>>,
    wrong_types: WrongTypes<'s>,
    offered: &'s mut Offered,
    keys: Keys,
    /// The tables that have searched a text, which is too slow to do twice.
    searched: SmallVec<[(usize, KeyPlaces); 4]>,
    /// The slots that have been read as numbers.
    numbers: SmallVec<[(usize, Reading<Bounds>); 4]>,
}

impl<'s, 'a> Search<'s, 'a> {
    #[inline]
    pub fn new(
        tables: &'s [LookupTable],
        load: &'s dyn Fn(usize) -> Option<Value<'a>>,
        wrong_types: WrongTypes<'s>,
        offered: &'s mut Offered,
    ) -> Self {
        Search {
            tables,
            load,
            wrong_types,
            offered,
            keys: Keys::new(),
            searched: SmallVec::new(),
            numbers: SmallVec::new(),
        }
    }

    pub fn visit(&mut self, group: &Group) {
        for leaf in &group.leaves {
            if leaf.checks.iter().all(|check| self.passes(check)) {
                self.offered.push(leaf.rule);
            }
        }
        for branch in &group.branches {
            self.visit_branch(branch);
        }
        for tree in &group.trees {
            self.visit_tree(tree);
        }
    }

    #[inline]
    fn visit_branch(&mut self, branch: &Branch) {
        let count = match self.keys_of(branch.table) {
            Reading::Known((start, end)) => {
                for place in start..end {
                    if let Some(group) = branch.groups.get(&self.keys[place]) {
                        self.visit(group);
                    }
                }
                return;
            }
            Reading::Missing => return,
            Reading::WrongType => WITNESSES,
            Reading::Unknown => usize::MAX,
        };
        for group in branch.groups.values().take(count) {
            self.visit(group);
        }
    }

    fn visit_tree(&mut self, tree: &RangeTree) {
        let (count, witnesses) = match &tree.children {
            Children::Rules(rules) => (rules.len(), WITNESSES),
            Children::Trees(trees) => (trees.len(), 1),
        };
        // It has a bit for each child that is still to be visited.
        let mut wanted = (1 << count) - 1;
        for own in &tree.slots {
            wanted &= match self.number(own.slot) {
                Reading::Known(bounds) => own.overlapping(bounds),
                Reading::Missing => own.overlapping(Bounds::NONE),
                Reading::WrongType => own.overlapping(Bounds::NONE) | ((1 << witnesses) - 1),
                Reading::Unknown => u32::MAX,
            };
            if wanted == 0 {
                return;
            }
        }
        while wanted != 0 {
            let child = wanted.trailing_zeros() as usize;
            wanted &= wanted - 1;
            match &tree.children {
                Children::Rules(rules) => self.offered.push(rules[child]),
                Children::Trees(trees) => self.visit_tree(&trees[child]),
            }
        }
    }

    fn passes(&mut self, check: &Check) -> bool {
        match *check {
            Check::Key { table, key } => match self.keys_of(table) {
                Reading::Known((start, end)) => self.keys[start..end].contains(&key),
                Reading::Missing => false,
                Reading::WrongType | Reading::Unknown => true,
            },
            Check::Range(range) => match self.number(range.slot) {
                Reading::Known(bounds) => range.bounds.overlaps(bounds),
                Reading::Missing => false,
                Reading::WrongType | Reading::Unknown => true,
            },
        }
    }

    #[inline]
    fn keys_of(&mut self, place: usize) -> Reading<KeyPlaces> {
        let table = &self.tables[place];
        let is_slow = !table.lookup.kind.is_equality();
        if is_slow && let Some((_, keys)) = self.searched.iter().find(|(own, _)| *own == place) {
            return Reading::Known(*keys);
        }
        let slot = table.lookup.slot;
        let Some(value) = (self.load)(slot) else {
            return self.missing(slot);
        };
        let start = self.keys.len();
        match table.find(&value, &mut self.keys) {
            Reading::Known(()) => {
                let keys = (start, self.keys.len());
                if is_slow {
                    self.searched.push((place, keys));
                }
                Reading::Known(keys)
            }
            Reading::Missing => self.missing(slot),
            Reading::WrongType => self.wrong_type(),
            Reading::Unknown => Reading::Unknown,
        }
    }

    #[inline(always)]
    fn number(&mut self, slot: usize) -> Reading<Bounds> {
        match self.numbers.iter().find(|(own, _)| *own == slot) {
            Some((_, reading)) => *reading,
            None => self.read_number(slot),
        }
    }

    #[inline(never)]
    fn read_number(&mut self, slot: usize) -> Reading<Bounds> {
        let reading = match (self.load)(slot).as_ref().map(Bounds::around) {
            None | Some(Reading::Missing) => self.missing(slot),
            Some(Reading::WrongType) => self.wrong_type(),
            Some(reading) => reading,
        };
        self.numbers.push((slot, reading));
        reading
    }

    /// How this search takes a slot that is absent or null.
    #[inline]
    fn missing<T>(&self, slot: usize) -> Reading<T> {
        match self.wrong_types {
            WrongTypes::All(slots) if slots[slot] => Reading::Unknown,
            _ => Reading::Missing,
        }
    }

    /// How this search takes a wrong type.
    fn wrong_type<T>(&self) -> Reading<T> {
        match self.wrong_types {
            WrongTypes::None => Reading::Missing,
            WrongTypes::Few => Reading::WrongType,
            WrongTypes::All(_) => Reading::Unknown,
        }
    }
}
