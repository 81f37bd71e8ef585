//! Fetches memory into the cache ahead of its use.
//!
//! Work on a million groups mostly waits for memory, one miss after another. A loop that only reads has dozens of
//! misses under way at once.

use std::hint::black_box;

const LINE_BYTES: usize = 64;

/// Reads a word in each cache line of `items`.
#[inline]
pub(super) fn fetch<T>(items: &[T], word: impl Fn(&T) -> u64) {
    let per_line = (LINE_BYTES / size_of::<T>()).max(1);
    fetch_each(items.iter().step_by(per_line).map(word));
}

/// Reads the words, which the compiler may not leave out.
#[inline]
pub(super) fn fetch_each(words: impl Iterator<Item = u64>) {
    black_box(words.fold(0, u64::wrapping_add));
}
