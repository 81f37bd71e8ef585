//! Preselects rules by the constants that they test.
//!
//! It may offer a rule that does not match, and never leaves out one that does.
//!
//! `requirements` finds what a condition needs of single slots. Each need is a range of numbers, or a key that a
//! `lookup` must find in the slot's value: the value itself, or one of the `needles` that it starts with, ends with or
//! contains. `filing` puts each rule under its rarest key, and rules that share a key under their other keys in turn.
//! Rules that have only `ranges` left go into a tree of those. A `search` walks all this for one record.

mod filing;
mod lookup;
mod needles;
mod ranges;
mod requirements;
mod search;

use std::collections::HashMap;

use foldhash::fast::FixedState;
use smallvec::SmallVec;

use crate::value::Value;
use lookup::LookupTable;
use ranges::{Range, RangeTree};
pub(crate) use requirements::{Gatherer, Operands, Requirement};
use search::Search;

/// The positions of rules.
pub(crate) type Offered = SmallVec<[usize; 8]>;

#[derive(Debug, Default)]
pub(crate) struct Index {
    tables: Vec<LookupTable>,
    root: Group,
}

/// Which of the rules are offered that a wrong type makes false. Such a rule cannot match, but it has a doubt.
#[derive(Clone, Copy, Debug)]
pub(crate) enum WrongTypes<'s> {
    None,
    /// Enough of them for a warning.
    Few,
    /// All of them. So too all that are filed under an absent or null slot for which the slice is true.
    All(&'s [bool]),
}

/// Rules that have the keys above them in common.
#[derive(Debug, Default)]
struct Group {
    leaves: SmallVec<[Leaf; 1]>,
    branches: Box<[Branch]>,
    trees: Box<[RangeTree]>,
}

/// The rules that are filed under the keys of one lookup.
#[derive(Debug)]
struct Branch {
    table: usize,
    /// The hasher is fixed, so that the same few rules warn of a wrong type in every run.
    groups: HashMap<u64, Group, FixedState>,
}

/// A rule that is filed no further.
#[derive(Debug)]
struct Leaf {
    rule: usize,
    /// Some more of its requirements, which are quicker to check here than the rule is to try.
    checks: Box<[Check]>,
}

#[derive(Debug)]
enum Check {
    Key { table: usize, key: u64 },
    Range(Range),
}

impl Index {
    /// Adds the rules that may match, in any order and perhaps more than once.
    #[inline]
    pub fn offer<'a>(
        &self,
        load: &dyn Fn(usize) -> Option<Value<'a>>,
        wrong_types: WrongTypes<'_>,
        offered: &mut Offered,
    ) {
        if self.root.branches.is_empty() && self.root.trees.is_empty() {
            offered.extend(self.root.leaves.iter().map(|leaf| leaf.rule));
        } else {
            Search::new(&self.tables, load, wrong_types, offered).visit(&self.root);
        }
    }
}

/// What the index makes of a slot's value.
#[derive(Clone, Copy, Debug)]
enum Reading<T> {
    Known(T),
    /// It is absent or null, so every test that the index knows is false.
    Missing,
    /// Every such test is false, with a doubt.
    WrongType,
    /// Any of them may hold, as for a time, which equals texts and numbers that look nothing like it.
    Unknown,
}
