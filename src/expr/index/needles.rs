//! Finds which of many texts a value starts with, ends with or contains.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashMap;
use memchr::memmem::Finder;

use super::Reading;
use super::lookup::{Keys, drop_repeats, text_key};

/// No more of an affix is looked at, which bounds the bytes that a search hashes.
const AFFIX_BYTES: usize = 256;

/// Up to this many substrings are quicker to look for one by one, many bytes at a time.
const FEW_SUBSTRINGS: usize = 8;

/// A DFA searches twice as fast as an NFA, and is built where it would take no more memory than about this.
const DFA_BYTES: usize = 32 << 20;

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
    searcher: Searcher,
    keys: Vec<u64>,
}

#[derive(Debug)]
enum Searcher {
    Finders(Vec<Finder<'static>>),
    Automaton(AhoCorasick),
    /// The needles are too many for an automaton.
    None,
}

impl Substrings {
    pub fn new(needles: Vec<&str>) -> Self {
        let keys = needles.iter().map(|needle| text_key(needle.as_bytes()));
        Substrings {
            keys: keys.collect(),
            searcher: Searcher::new(&needles),
        }
    }

    pub fn find(&self, text: &str, keys: &mut Keys) -> Reading<()> {
        match &self.searcher {
            Searcher::Finders(finders) => {
                for (finder, key) in finders.iter().zip(&self.keys) {
                    if finder.find(text.as_bytes()).is_some() {
                        keys.push(*key);
                    }
                }
            }
            Searcher::Automaton(automaton) => {
                let known = keys.len();
                for found in automaton.find_overlapping_iter(text) {
                    keys.push(self.keys[found.pattern()]);
                    // A long text may have one needle any number of times.
                    if keys.len() > known + 2 * self.keys.len() + 64 {
                        drop_repeats(keys, known);
                    }
                }
            }
            Searcher::None => return Reading::Unknown,
        }
        Reading::Known(())
    }
}

impl Searcher {
    fn new(needles: &[&str]) -> Self {
        if needles.len() <= FEW_SUBSTRINGS {
            let finders = needles.iter().map(|own| Finder::new(own).into_owned());
            return Searcher::Finders(finders.collect());
        }
        let kind = if dfa_bytes(needles) <= DFA_BYTES {
            AhoCorasickKind::DFA
        } else {
            AhoCorasickKind::ContiguousNFA
        };
        // A prefilter stops at bytes that it takes to be rare, which costs more than it saves among so many needles.
        let mut builder = AhoCorasick::builder();
        let built = builder.kind(Some(kind)).prefilter(false).build(needles);
        built.map_or(Searcher::None, Searcher::Automaton)
    }
}

/// A DFA has up to a state for each byte of the needles, with a transition for each byte that they tell apart.
fn dfa_bytes(needles: &[&str]) -> usize {
    let mut is_used = [false; 256];
    let mut states = 0;
    for byte in needles.iter().flat_map(|needle| needle.bytes()) {
        is_used[usize::from(byte)] = true;
        states += 1;
    }
    let classes = is_used.chunk_by(|a, b| !a && !b).count();
    states * classes.next_power_of_two() * size_of::<u32>()
}
