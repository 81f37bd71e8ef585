//! A first pass over JSON text, which notes where strings stop and where digits stand.
//!
//! Each value starts where the one before it ends, so a scan waits for each search in turn. A search in these bits
//! takes half as long as one in the bytes, and this pass never waits. It does not know what is within a string, so a
//! bad record cannot mislead it about the next.

#![allow(unsafe_code)]

use crate::vector::{CHUNK, Chunk, Lanes, Machine, Vectorized, Widest, pad, window};
use std::ops::Range;

use itertools::izip;

/// The number of bytes that one look at the index covers.
pub const REACH: usize = 56;

/// The number of bytes in a [`Lookahead`].
pub const LOOKAHEAD: usize = 128;

/// The room for an index, which is kept from one text to the next.
#[derive(Clone, Default)]
pub struct TextIndex {
    length: usize,
    /// A bit for each byte at which a string ends, or needs a closer look.
    stops: Vec<[u8; 8]>,
    /// A bit for each byte that is no digit.
    non_digits: Vec<[u8; 8]>,
    /// For each chunk, the number of chunks before it that have a backslash.
    escaped_chunks: Vec<u32>,
}

/// Bytes with their index, which goes on for a chunk past their end.
#[derive(Clone, Copy)]
pub struct IndexedText<'a> {
    bytes: &'a [u8],
    stops: &'a [u8],
    non_digits: &'a [u8],
    escaped_chunks: &'a [u32],
}

impl TextIndex {
    /// Indexes `bytes`, in place of the text before.
    #[inline(always)]
    pub fn of<'a>(&'a mut self, bytes: &'a [u8]) -> IndexedText<'a> {
        self.of_with(Widest, bytes)
    }

    #[inline(always)]
    pub(super) fn of_with<'a>(
        &'a mut self,
        machine: impl Machine,
        bytes: &'a [u8],
    ) -> IndexedText<'a> {
        let chunks = chunks_for(bytes);
        if self.stops.len() < chunks {
            self.stops.resize(chunks, [0; 8]);
            self.non_digits.resize(chunks, [0; 8]);
            self.escaped_chunks.resize(chunks, 0);
        }
        self.length = bytes.len();
        machine.run(Indexing { bytes, index: self });
        self.again(bytes)
    }

    /// The text that was indexed last, for a caller that has since changed bytes which no scan will read.
    #[inline]
    pub fn again<'a>(&'a self, bytes: &'a [u8]) -> IndexedText<'a> {
        assert_eq!(bytes.len(), self.length, "another text was indexed");
        let chunks = chunks_for(bytes);
        IndexedText {
            bytes,
            stops: self.stops[..chunks].as_flattened(),
            non_digits: self.non_digits[..chunks].as_flattened(),
            escaped_chunks: &self.escaped_chunks,
        }
    }
}

/// The whole chunks, the one that the text ends in, and one more.
fn chunks_for(bytes: &[u8]) -> usize {
    bytes.len() / CHUNK + 2
}

impl<'a> IndexedText<'a> {
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// The stops from `at` on, the first lowest. The end of the text is one.
    #[inline(always)]
    pub(super) fn stops(self, at: usize) -> Option<u64> {
        let word = window(self.stops, at / 8)?;
        Some(u64::from_le_bytes(*word) >> (at % 8))
    }

    /// The text from `at` on, unless its end is near.
    #[inline(always)]
    pub(super) fn lookahead(self, at: usize) -> Option<Lookahead<'a>> {
        if at < self.bytes.len().saturating_sub(LOOKAHEAD) {
            Some(Lookahead { text: self, at })
        } else {
            None
        }
    }

    /// False only if there is no backslash in `span`.
    #[inline(always)]
    pub(super) fn may_have_escape(self, span: Range<usize>) -> bool {
        self.escaped_chunks[span.start / CHUNK] != self.escaped_chunks[span.end / CHUNK + 1]
    }
}

/// A place in a text that [`LOOKAHEAD`] bytes follow. One check of bounds serves all that a scan reads near it.
#[derive(Clone, Copy)]
pub struct Lookahead<'a> {
    text: IndexedText<'a>,
    at: usize,
}

impl<'a> Lookahead<'a> {
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8; LOOKAHEAD] {
        // SAFETY: `lookahead` has checked that so many bytes follow.
        unsafe { &*self.text.bytes.as_ptr().add(self.at).cast() }
    }

    #[inline(always)]
    pub fn offset(self) -> usize {
        self.at
    }

    /// The stops from `distance` bytes on.
    #[inline(always)]
    pub fn stops(self, distance: usize) -> u64 {
        self.bits(self.text.stops, distance)
    }

    /// The bytes that are no digits, from `distance` bytes on.
    #[inline(always)]
    pub fn non_digits(self, distance: usize) -> u64 {
        self.bits(self.text.non_digits, distance)
    }

    #[inline(always)]
    fn bits(self, all: &[u8], distance: usize) -> u64 {
        assert!(distance < LOOKAHEAD);
        let at = self.at + distance;
        // SAFETY: `at` lies in the text, whose index has the bits of a further chunk.
        let word = unsafe { all.as_ptr().add(at / 8).cast::<[u8; 8]>().read() };
        u64::from_le_bytes(word) >> (at % 8)
    }
}

struct Indexing<'a> {
    bytes: &'a [u8],
    index: &'a mut TextIndex,
}

impl Vectorized for Indexing<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let (chunks, rest) = self.bytes.as_chunks::<CHUNK>();
        let index = self.index;
        let mut entries = izip!(
            &mut index.stops,
            &mut index.non_digits,
            &mut index.escaped_chunks
        );
        let mut escapes = Escapes::default();
        // Zeros are control characters, so the end of the text is a stop.
        const ZEROS: &[Chunk] = &[[0; CHUNK]];
        let last = if rest.is_empty() { ZEROS } else { &[pad(rest)] };
        for part in [chunks, last, ZEROS] {
            for (chunk, (stops, non_digits, escaped_chunks)) in part.iter().zip(&mut entries) {
                *escaped_chunks = escapes.chunks;
                *stops = escapes.stops(lanes, chunk).to_le_bytes();
                *non_digits = (!lanes.within(chunk, b'0'..=b'9')).to_le_bytes();
            }
        }
    }
}

/// What the chunks so far tell the next one.
#[derive(Default)]
struct Escapes {
    /// The lowest bit says whether the next byte is escaped.
    carry: u64,
    /// The number of chunks with a backslash.
    chunks: u32,
}

impl Escapes {
    /// Control characters, quotes that are not escaped, and the backslash of each escape that is not surely valid.
    #[inline(always)]
    fn stops(&mut self, lanes: impl Lanes, chunk: &Chunk) -> u64 {
        const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;
        let quotes = lanes.equal(chunk, b'"');
        let backslashes = lanes.equal(chunk, b'\\');
        let controls = lanes.within(chunk, 0..=0x1f);
        self.chunks = self.chunks.wrapping_add(u32::from(backslashes != 0));

        // In a run of backslashes, every other one opens an escape. The subtraction borrows through each run, and
        // so leaves alternate bits that count from the run's own start.
        let runs = backslashes & !self.carry;
        let alternate = (runs << 1 | ODD_BITS).wrapping_sub(runs) ^ ODD_BITS;
        let openers = alternate & runs;
        let escaped = openers << 1 | self.carry;
        self.carry = openers >> 63;

        let mut unsure = openers & !((quotes | backslashes | lanes.equal(chunk, b'n')) >> 1);
        if unsure << 1 != 0 {
            unsure &= !(rare_escapes(lanes, chunk) >> 1);
        }
        quotes & !escaped | controls | unsure
    }
}

/// The bytes that start the rest of a valid escape, other than the three commonest.
#[inline(always)]
fn rare_escapes(lanes: impl Lanes, chunk: &Chunk) -> u64 {
    let hex = lanes.within(chunk, b'0'..=b'9')
        | lanes.within(chunk, b'a'..=b'f')
        | lanes.within(chunk, b'A'..=b'F');
    let unicode = lanes.equal(chunk, b'u') & hex >> 1 & hex >> 2 & hex >> 3 & hex >> 4;
    unicode | lanes.equal(chunk, b'/') | lanes.equal(chunk, b'r') | lanes.equal(chunk, b't')
}
