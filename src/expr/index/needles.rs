//! Finds which of many texts a value starts with, ends with or contains.

use aho_corasick::AhoCorasick;
use foldhash::HashMap;

use super::Reading;
use super::lookup::{Keys, drop_repeats, text_key};

/// No more of an affix is looked at, which bounds the bytes that a search hashes.
const AFFIX_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum End {
    Front,
    Back,
}

impl End {
    /// The key of a needle at this end.
    pub fn key(self, needle: &str) -> u64 {
        self.key_at(needle, needle.len().min(AFFIX_BYTES))
    }

    #[inline]
    fn key_at(self, text: &str, length: usize) -> u64 {
        text_key(match self {
            End::Front => &text.as_bytes()[..length],
            End::Back => &text.as_bytes()[text.len() - length..],
        })
    }
}

/// Prefixes or suffixes, as a trie that leaps from one length of needle to the next.
#[derive(Debug)]
pub(super) struct Affixes {
    end: End,
    shortest: usize,
    /// The affixes of needles, by their length and their key.
    affixes: HashMap<(usize, u64), Affix>,
}

#[derive(Debug, Default)]
struct Affix {
    is_needle: bool,
    /// The length of the shortest needle that goes on from it.
    next: Option<usize>,
}

impl Affixes {
    pub fn new(end: End, mut needles: Vec<&str>) -> Self {
        needles.sort_unstable_by_key(|needle| needle.len());
        let length_of = |needle: &&str| needle.len().min(AFFIX_BYTES);
        let shortest = needles.first().map_or(usize::MAX, length_of);
        let mut affixes = HashMap::<_, Affix>::default();
        for needle in &needles {
            let mut length = shortest;
            loop {
                let key = end.key_at(needle, length);
                let affix = affixes.entry((length, key)).or_default();
                if length == length_of(needle) {
                    affix.is_needle = true;
                    break;
                }
                length = *affix.next.get_or_insert(length_of(needle));
            }
        }
        Affixes {
            end,
            shortest,
            affixes,
        }
    }

    pub fn find(&self, text: &str, keys: &mut Keys) {
        let mut next = Some(self.shortest);
        while let Some(length) = next.filter(|length| *length <= text.len()) {
            let key = self.end.key_at(text, length);
            let Some(affix) = self.affixes.get(&(length, key)) else {
                return;
            };
            if affix.is_needle {
                keys.push(key);
            }
            next = affix.next;
        }
    }
}

#[derive(Debug)]
pub(super) struct Substrings {
    /// There is none where the needles are too many for one.
    automaton: Option<AhoCorasick>,
    keys: Vec<u64>,
}

impl Substrings {
    pub fn new(needles: Vec<&str>) -> Self {
        let keys = needles.iter().map(|needle| text_key(needle.as_bytes()));
        Substrings {
            keys: keys.collect(),
            automaton: AhoCorasick::new(needles).ok(),
        }
    }

    pub fn find(&self, text: &str, keys: &mut Keys) -> Reading<()> {
        let Some(automaton) = &self.automaton else {
            return Reading::Unknown;
        };
        let known = keys.len();
        for found in automaton.find_overlapping_iter(text) {
            keys.push(self.keys[found.pattern()]);
            // A long text may have one needle any number of times.
            if keys.len() > known + 2 * self.keys.len() + 64 {
                drop_repeats(keys, known);
            }
        }
        Reading::Known(())
    }
}
