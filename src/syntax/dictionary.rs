//! A set of names that finds the near spellings of a name without going through all of them.
//!
//! Two names that are near have the same digits, and the same letters once at most two are left out of each. So
//! names are grouped by their digits, and a large group is indexed by each way of leaving letters out.

use std::hash::{BuildHasher, Hasher};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::nearest;
use super::spelling::is_separator;

/// To index a group takes as long as to go through it this many times, and a smaller group gains nothing by it.
const WORTH_INDEXING: usize = 64;

/// Letters are told apart by their remainder, which differs for each of `a` to `z`.
const LETTERS: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Dictionary {
    names: IndexSet<String, foldhash::fast::RandomState>,
    /// By the hash of their digits. They are made at the first search.
    groups: OnceLock<HashMap<u64, Group>>,
}

/// The names that have the same digits.
#[derive(Debug, Default)]
struct Group {
    positions: Vec<u32>,
    searches: AtomicUsize,
    /// Each key of each name, with the name's position, in order.
    index: OnceLock<Vec<(u32, u32)>>,
}

impl<T: AsRef<str>> FromIterator<T> for Dictionary {
    fn from_iter<I: IntoIterator<Item = T>>(names: I) -> Self {
        let mut dictionary = Dictionary::default();
        for name in names {
            if !dictionary.contains(name.as_ref()) {
                dictionary.names.insert(name.as_ref().into());
            }
        }
        dictionary
    }
}

impl Dictionary {
    pub fn contains(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Each name once, in the order in which they came.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The name that `typed` is most probably a typo for.
    pub fn nearest(&self, typed: &str) -> Option<&str> {
        nearest(typed, self.candidates(typed))
    }

    /// It may give a name that is not near `typed`, and never leaves out one that is.
    pub fn candidates(&self, typed: &str) -> Vec<&str> {
        let groups = self.groups.get_or_init(|| self.group_by_digits());
        let Some(group) = groups.get(&hash_digits(typed)) else {
            return Vec::new();
        };
        let name = |&position: &u32| self.names[position as usize].as_str();
        if group.positions.len() <= WORTH_INDEXING
            || group.searches.fetch_add(1, Ordering::Relaxed) < WORTH_INDEXING
        {
            return group.positions.iter().map(name).collect();
        }
        let index = group.index.get_or_init(|| self.index(group));
        let mut positions = Vec::new();
        for key in keys(typed) {
            let first = index.partition_point(|(own, _)| *own < key);
            let same = index[first..].iter().take_while(|(own, _)| *own == key);
            positions.extend(same.map(|(_, position)| position));
        }
        positions.sort_unstable();
        positions.dedup();
        positions.iter().map(name).collect()
    }

    fn group_by_digits(&self) -> HashMap<u64, Group> {
        let mut groups = HashMap::<_, Group>::default();
        for (position, name) in (0..).zip(&self.names) {
            let group = groups.entry(hash_digits(name)).or_default();
            group.positions.push(position);
        }
        groups
    }

    fn index(&self, group: &Group) -> Vec<(u32, u32)> {
        let mut index = Vec::new();
        for &position in &group.positions {
            let keys = keys(&self.names[position as usize]).into_iter();
            index.extend(keys.map(|key| (key, position)));
        }
        index.sort_unstable_by_key(|(key, _)| *key);
        index
    }
}

fn hash_digits(name: &str) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    for digit in name.bytes().filter(u8::is_ascii_digit) {
        hasher.write_u8(digit);
    }
    hasher.finish()
}

/// The hashes of a name's letters in any order: of all of them, and with any one or two left out.
fn keys(name: &str) -> Vec<u32> {
    let mut counts = [0_u32; LETTERS];
    // Sigma has two forms in lower case, and which it takes depends on where the word ends.
    let letters = name.to_lowercase().replace('ς', "σ");
    for letter in letters.chars().filter(|&letter| !is_separator(letter)) {
        counts[letter as usize % LETTERS] += 1;
    }
    let mut whole = 0_u32;
    let mut present = Vec::new();
    for (letter, count) in counts.into_iter().enumerate() {
        if count > 0 {
            let hash = foldhash::quality::FixedState::default().hash_one(letter) as u32;
            whole = whole.wrapping_add(hash.wrapping_mul(count));
            present.push(hash);
        }
    }
    let mut keys = vec![whole];
    for (position, &first) in present.iter().enumerate() {
        let without_first = whole.wrapping_sub(first);
        keys.push(without_first);
        for &second in &present[position..] {
            keys.push(without_first.wrapping_sub(second));
        }
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_going_through_all_the_names_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "aabbcdefgAB._-1éΣİ".chars().collect();
        let letter = |random: &mut fastrand::Rng| alphabet[random.usize(..alphabet.len())];
        let mut names: Vec<Vec<char>> = Vec::new();
        for _ in 0..300 {
            let length = random.usize(1..14);
            names.push((0..length).map(|_| letter(&mut random)).collect());
        }
        let dictionary: Dictionary = names.iter().map(String::from_iter).collect();
        let mut found = 0;
        for mut typed in [&names[..], &names[..]].concat() {
            for _ in 0..random.usize(1..=2) {
                let at = random.usize(..typed.len());
                match random.u8(..4) {
                    0 if typed.len() > 1 => drop(typed.remove(at)),
                    1 if at > 0 => typed.swap(at - 1, at),
                    2 => typed[at] = letter(&mut random),
                    _ => typed.insert(at, letter(&mut random)),
                }
            }
            let typed = String::from_iter(typed);
            let near = nearest(&typed, dictionary.iter());
            assert_eq!(dictionary.nearest(&typed), near, "{typed}");
            found += usize::from(near.is_some());
        }
        let mut groups = dictionary.groups.get().unwrap().values();
        assert!(found > 100 && groups.any(|group| group.index.get().is_some()));
    }
}
