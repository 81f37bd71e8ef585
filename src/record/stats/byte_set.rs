//! Many short byte strings in one allocation, as a list or as a set.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::cache::{fetch, fetch_each};

/// One for the whole process, since a key is hashed on one thread and looked up on another.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

#[inline]
pub(super) fn hash(bytes: &[u8]) -> u32 {
    match bytes {
        [] => 0,
        [first, rest @ ..] => hash_split(*first, rest),
    }
}

#[inline]
fn hash_split(first: u8, rest: &[u8]) -> u32 {
    HASHER.hash_one(rest) as u32 ^ u32::from(first)
}

/// An offset at which an item ends. Short lists take less of a cache with the smaller type.
pub(super) trait End: Copy {
    fn offset(self) -> usize;
}

impl End for usize {
    #[inline]
    fn offset(self) -> usize {
        self
    }
}

impl End for u32 {
    #[inline]
    fn offset(self) -> usize {
        self as usize
    }
}

/// The range of the item at `index`, among items that lie end to end.
#[inline]
pub(super) fn range_at(ends: &[impl End], index: usize) -> Range<usize> {
    let start = if index == 0 {
        0
    } else {
        ends[index - 1].offset()
    };
    start..ends[index].offset()
}

/// The range of several items, which are not none. It fetches their ends on the way.
#[inline]
pub(super) fn stretch(ends: &[impl End], items: Range<usize>) -> Range<usize> {
    fetch(&ends[items.clone()], |end| end.offset() as u64);
    range_at(ends, items.start).start..ends[items.end - 1].offset()
}

/// Byte strings, numbered in the order in which they were added.
#[derive(Clone, Debug, Default)]
pub(super) struct ByteList {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl ByteList {
    pub fn with_capacity(strings: usize, bytes: usize) -> Self {
        ByteList {
            bytes: Vec::with_capacity(bytes),
            ends: Vec::with_capacity(strings),
        }
    }

    /// The strings of these numbers, which name each string once.
    pub fn reordered(&self, numbers: &[u32]) -> Self {
        /// A copy of a fixed length needs no call.
        const SHORT: usize = 16;
        let mut list = Self::with_capacity(self.len(), self.bytes.len() + SHORT);
        for &number in numbers {
            let range = range_at(&self.ends, number as usize);
            let end = list.bytes.len() + range.len();
            match self.bytes[range.start..].first_chunk::<SHORT>() {
                Some(chunk) if range.len() <= SHORT => list.bytes.extend_from_slice(chunk),
                _ => list.bytes.extend_from_slice(&self.bytes[range]),
            }
            list.bytes.truncate(end);
            list.ends.push(end);
        }
        list
    }

    /// Makes room for so many strings in all, if the others are about as long as those so far.
    pub fn reserve_like(&mut self, strings: usize) {
        let expected = self.bytes.len().div_ceil(self.len()) * (strings - self.len());
        self.bytes.reserve_exact(expected + expected / 8);
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The memory that the strings take, in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..])
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[range_at(&self.ends, index)]
    }

    /// Fetches the strings of these numbers, which are not none.
    #[inline]
    pub fn fetch(&self, numbers: Range<usize>) {
        fetch(&self.bytes[stretch(&self.ends, numbers)], |byte| {
            u64::from(*byte)
        });
    }

    /// Adds what `write` appends as one string, and gives its number.
    #[inline]
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> usize {
        write(&mut self.bytes);
        self.ends.push(self.bytes.len());
        self.ends.len() - 1
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> usize {
        self.push_with(|out| out.extend_from_slice(bytes))
    }
}

/// Distinct byte strings, numbered in the order in which they were first met.
#[derive(Clone, Debug, Default)]
pub(super) struct ByteSet {
    pub list: ByteList,
    pub hashes: Vec<u32>,
    numbers: HashTable<u32>,
}

impl ByteSet {
    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    /// The number of these bytes, which are added if they are new.
    #[inline]
    pub fn insert(&mut self, bytes: &[u8], hash: u32) -> u32 {
        let is_same = |number: &u32| self.list.get(*number as usize) == bytes;
        match self.numbers.find(widened(hash), is_same) {
            Some(number) => *number,
            None => self.insert_new(bytes, hash),
        }
    }

    /// The same for the bytes that are `first` and then `rest`.
    #[inline]
    pub fn insert_split(&mut self, first: u8, rest: &[u8]) -> u32 {
        let hash = hash_split(first, rest);
        let is_same =
            |number: &u32| self.list.get(*number as usize).split_first() == Some((&first, rest));
        if let Some(number) = self.numbers.find(widened(hash), is_same) {
            return *number;
        }
        // A string starts where the one before it ends, so this byte becomes the next one's first.
        self.list.bytes.push(first);
        self.insert_new(rest, hash)
    }

    /// Adds the bytes that are `first` and then `rest` with no search, so that they may stand twice.
    #[inline]
    pub fn append_split(&mut self, first: u8, rest: &[u8]) -> u32 {
        self.hashes.push(hash_split(first, rest));
        self.list.bytes.push(first);
        self.list.push(rest) as u32
    }

    /// Fetches all that a search reads.
    pub fn fetch(&self) {
        if self.len() > 0 {
            self.list.fetch(0..self.len());
            fetch_each(self.numbers.iter().map(|number| u64::from(*number)));
        }
    }

    fn insert_new(&mut self, bytes: &[u8], hash: u32) -> u32 {
        let number = self.list.push(bytes) as u32;
        self.hashes.push(hash);
        let rehash = |number: &u32| widened(self.hashes[*number as usize]);
        self.numbers.insert_unique(widened(hash), number, rehash);
        number
    }

    /// Removes the string that was added last.
    pub fn pop(&mut self) {
        let Some(hash) = self.hashes.pop() else {
            return;
        };
        let is_last = |number: &u32| *number as usize == self.hashes.len();
        if let Ok(entry) = self.numbers.find_entry(widened(hash), is_last) {
            entry.remove();
        }
        self.list.ends.pop();
        let end = self.list.ends.last().copied().unwrap_or(0);
        self.list.bytes.truncate(end);
    }

    /// Forgets the strings and keeps their room.
    pub fn clear(&mut self) {
        self.list.bytes.clear();
        self.list.ends.clear();
        self.hashes.clear();
        self.numbers.clear();
    }
}

/// The table wants variety at both ends of 64 bits, but the hashes of one partition share their highest bits.
#[inline]
fn widened(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
