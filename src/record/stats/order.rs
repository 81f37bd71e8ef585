//! Puts the groups of all partitions in the order of their sort keys.
//!
//! It sorts by 16 bytes at a time, and then by the next 16 where those were equal. So a comparison reads no
//! memory beyond the two entries, even among URLs that start alike.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::byte_set::ByteList;
use super::workers::Workers;

/// So few entries, or those that are alike to such a depth, are sorted by their whole keys.
const FEW_ENTRIES: usize = 4;
const MOST_DEPTH: usize = 256;

/// More entries than this are shared among threads.
const PARALLEL_ENTRIES: usize = 8192;

/// Halving is slower than sorting, so it stops once each thread has so many parts.
const PARTS_PER_THREAD: usize = 2;

/// Bytes as a number. Packing keeps an entry at three words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(8))]
struct Word(u128);

/// Where a group is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Entry {
    /// The bytes of its sort key that are being sorted by.
    word: Word,
    pub partition: u32,
    pub group: u32,
}

/// The first `most` groups. `sort_keys` has a list for each partition.
pub(super) fn ordered(sort_keys: &[ByteList], most: usize, workers: &Workers) -> Vec<Entry> {
    let mut sorter = Sorter {
        sort_keys,
        is_parallel: false,
    };
    let mut entries = vec![Entry::default(); sort_keys.iter().map(ByteList::len).sum()];
    let is_large = entries.len() > PARALLEL_ENTRIES;
    let mut rest = &mut entries[..];
    let parts = sort_keys
        .iter()
        .filter_map(|keys| rest.split_off_mut(..keys.len()));
    workers.map(
        parts.collect(),
        is_large,
        |partition, part: &mut [Entry]| {
            for (group, entry) in part.iter_mut().enumerate() {
                *entry = Entry {
                    word: word_at(sort_keys[partition].get(group), 0),
                    partition: partition as u32,
                    group: group as u32,
                };
            }
        },
    );
    if most < entries.len() {
        entries.select_nth_unstable_by(most, |a, b| sorter.compare(a, b));
        entries.truncate(most);
    }
    if entries.len() > PARALLEL_ENTRIES
        && let Some(pool) = workers.pool()
    {
        sorter.is_parallel = true;
        pool.install(|| sorter.sort(&mut entries, 0));
    } else {
        sorter.sort(&mut entries, 0);
    }
    entries
}

struct Sorter<'k> {
    sort_keys: &'k [ByteList],
    is_parallel: bool,
}

impl Sorter<'_> {
    #[inline]
    fn key(&self, entry: &Entry) -> &[u8] {
        self.sort_keys[entry.partition as usize].get(entry.group as usize)
    }

    fn compare(&self, a: &Entry, b: &Entry) -> Ordering {
        let by_word = a.word.cmp(&b.word);
        by_word.then_with(|| self.key(a).cmp(self.key(b)))
    }

    /// Sorts entries whose keys are alike up to `depth`, and whose words are the bytes from there.
    fn sort(&self, entries: &mut [Entry], depth: usize) {
        let is_tied = |a: &Entry, b: &Entry| a.word == b.word;
        let settle = |tied: &mut [Entry]| self.settle(tied, depth + size_of::<Word>());
        if self.is_parallel && entries.len() > PARALLEL_ENTRIES {
            let part = entries.len() / (PARTS_PER_THREAD * rayon::current_num_threads());
            sort_words_in_parallel(entries, part.max(PARALLEL_ENTRIES));
            entries.par_chunk_by_mut(is_tied).for_each(settle);
        } else {
            sort_words(entries);
            entries.chunk_by_mut(is_tied).for_each(settle);
        }
    }

    /// Sorts entries whose keys are alike up to `depth`.
    #[inline]
    fn settle(&self, entries: &mut [Entry], depth: usize) {
        if entries.len() == 1 {
            return;
        }
        if entries.len() <= FEW_ENTRIES || depth >= MOST_DEPTH {
            return entries.sort_unstable_by(|a, b| self.compare(a, b));
        }
        for entry in entries.iter_mut() {
            entry.word = word_at(self.key(entry), depth);
        }
        self.sort(entries, depth);
    }
}

fn sort_words(entries: &mut [Entry]) {
    entries.sort_unstable_by_key(|entry| entry.word);
}

/// Halves the entries at their median, so that each thread can use the standard library's sort.
fn sort_words_in_parallel(entries: &mut [Entry], largest_part: usize) {
    if entries.len() <= largest_part || entries.is_sorted_by_key(|entry| entry.word) {
        return sort_words(entries);
    }
    let (below, _, above) =
        entries.select_nth_unstable_by_key(entries.len() / 2, |entry| entry.word);
    rayon::join(
        || sort_words_in_parallel(below, largest_part),
        || sort_words_in_parallel(above, largest_part),
    );
}

/// The bytes of a key from `depth` on, with zeros past its end.
#[inline]
fn word_at(key: &[u8], depth: usize) -> Word {
    let rest = key.get(depth..).unwrap_or_default();
    if let Some(word) = rest.first_chunk() {
        return Word(u128::from_be_bytes(*word));
    }
    let mut word = [0; size_of::<Word>()];
    word[..rest.len()].copy_from_slice(rest);
    Word(u128::from_be_bytes(word))
}
