//! Checks a line of logfmt, and marks where its pairs lie.

use super::pair::{Pair, find, is_space, not_logfmt};
use crate::input::error::ParseError;
use crate::vector::{CHUNK, Chunk, Lanes, Machine, Vectorized, pad, window};

/// What is known of the latest line.
#[derive(Clone, Debug, PartialEq)]
pub struct PairMarks {
    /// The first bytes of the keys that will be looked for.
    initials: Vec<u8>,
    chunks: Vec<ChunkMarks>,
    /// Whether some key has no `=`.
    pub has_bare_key: bool,
}

/// A bit for each byte of a chunk, the first lowest.
#[derive(Clone, Copy, Debug, PartialEq)]
struct ChunkMarks {
    /// The first byte of each pair.
    starts: u64,
    /// The starts that are one of the initials.
    candidates: u64,
    /// The bytes between pairs, and those past the line's end.
    gaps: u64,
}

struct RegularMarking<'a> {
    marks: &'a mut PairMarks,
    bytes: &'a [u8],
    length: usize,
}

impl Vectorized for RegularMarking<'_> {
    type Output = bool;

    #[inline(always)]
    fn run(self, lanes: impl Lanes) -> bool {
        let RegularMarking {
            marks,
            bytes,
            length,
        } = self;
        marks.chunks.clear();
        // Each is 1 if the chunk before ended so, but for `was_within`, which is then all ones.
        let mut was_within = 0;
        let mut was_gap = 1;
        let mut was_key = false;
        let mut was_separator = 0;
        let mut was_closing = 0;
        let mut was_backslash = 0;
        let mut irregular = 0;
        let mut all_separators = 0;
        let mut bare_key_ends = 0;
        for at in (0..length).step_by(CHUNK) {
            let in_line = u64::MAX >> CHUNK.saturating_sub(length - at);
            let padded: Chunk;
            let chunk = match window(bytes, at) {
                Some(chunk) => chunk,
                None => {
                    padded = pad(&bytes[at..]);
                    &padded
                }
            };
            let spaces = lanes.equal(chunk, b' ') | lanes.equal(chunk, b'\t');
            let equals = lanes.equal(chunk, b'=');
            let quotes = lanes.equal(chunk, b'"');
            let backslashes = lanes.equal(chunk, b'\\');
            let escaped = escaped_bytes(backslashes & in_line, &mut was_backslash);
            let escaped_quotes = quotes & in_line & escaped;
            let quotes = quotes & in_line & !escaped;
            // From each opening quote up to its closing one.
            let within = lanes.prefix_parity(quotes) ^ was_within;
            let gaps = spaces & !within | !in_line;
            let starts = !gaps & (gaps << 1 | was_gap);
            // Adding a key's first bit to the run of its bytes carries to the byte after it.
            let key_bytes = !(gaps | equals);
            let (sum, is_key) = key_bytes.carrying_add(starts, was_key);
            let separators = sum & equals & !gaps;
            let closing = quotes & !within;
            let value_starts = separators << 1 | was_separator;

            irregular |= quotes & within & !value_starts;
            irregular |= lanes.equal(chunk, b'\'') & value_starts & in_line;
            irregular |= (closing << 1 | was_closing) & !gaps;
            irregular |= starts & equals;
            irregular |= escaped_quotes & !within;
            all_separators |= separators;
            bare_key_ends |= sum & gaps;
            let mut initials = 0;
            for &initial in &marks.initials {
                initials |= lanes.equal(chunk, initial);
            }
            marks.chunks.push(ChunkMarks {
                starts,
                candidates: starts & initials,
                gaps,
            });

            was_within = (within >> 63).wrapping_neg();
            was_gap = gaps >> 63;
            was_key = is_key;
            was_separator = separators >> 63;
            was_closing = closing >> 63;
        }
        marks.has_bare_key = bare_key_ends != 0 || was_key;
        irregular == 0 && was_within == 0 && all_separators != 0
    }
}

impl PairMarks {
    pub fn new(initials: Vec<u8>) -> Self {
        PairMarks {
            initials,
            chunks: Vec::new(),
            has_bare_key: false,
        }
    }

    /// Marks the first `length` bytes, and says whether they are valid and have quotes only around values.
    /// If not, the marks mean nothing.
    #[inline]
    pub fn mark_regular(&mut self, machine: impl Machine, bytes: &[u8], length: usize) -> bool {
        machine.run(RegularMarking {
            marks: self,
            bytes,
            length,
        })
    }

    /// Marks any line a pair at a time, or says what is wrong with it.
    #[inline(never)]
    pub(in crate::input) fn mark_any(&mut self, line: &[u8]) -> Result<(), ParseError> {
        let blank = ChunkMarks {
            starts: 0,
            candidates: 0,
            gaps: u64::MAX,
        };
        self.chunks.clear();
        self.chunks.resize(line.len().div_ceil(CHUNK), blank);
        let bit = |at: usize| 1 << (at % CHUNK);
        let next_start = |from| find(line, from, |byte| !is_space(byte));
        let mut has_value = false;
        self.has_bare_key = false;
        let mut open_single_quote = None;
        let mut start = next_start(0);
        while start < line.len() {
            let pair = Pair::at(line, start)?;
            if let Some(quote) = open_single_quote
                && line[..pair.end()].ends_with(b"'")
            {
                let cause = "single quotes do not join words; a regex can read such a line";
                return Err(not_logfmt(quote, cause));
            }
            open_single_quote = open_single_quote.or(pair.open_single_quote(line));
            has_value |= pair.value.is_some();
            self.has_bare_key |= pair.value.is_none();
            self.chunks[start / CHUNK].starts |= bit(start);
            if self.initials.contains(&line[start]) {
                self.chunks[start / CHUNK].candidates |= bit(start);
            }
            for at in start..pair.end() {
                self.chunks[at / CHUNK].gaps &= !bit(at);
            }
            start = next_start(pair.end());
        }
        // Any prose would pass for bare keys.
        if !has_value {
            return Err(not_logfmt(0, "the line has no key=value"));
        }
        Ok(())
    }

    /// Where each pair starts, in order.
    pub fn starts(&self) -> impl Iterator<Item = usize> {
        self.chunks.iter().enumerate().flat_map(|(chunk, marks)| {
            let rests =
                std::iter::successors(Some(marks.starts), |bits| Some(bits & bits.wrapping_sub(1)));
            let rests = rests.take_while(|&bits| bits != 0);
            rests.map(move |bits| chunk * CHUNK + bits.trailing_zeros() as usize)
        })
    }

    /// The last start that is wanted, among those that are one of the initials.
    #[inline(always)]
    pub fn find_last(&self, mut is_wanted: impl FnMut(usize) -> bool) -> Option<usize> {
        for (chunk, marks) in self.chunks.iter().enumerate().rev() {
            let mut bits = marks.candidates;
            while let Some(bit) = bits.checked_ilog2() {
                let start = chunk * CHUNK + bit as usize;
                if is_wanted(start) {
                    return Some(start);
                }
                bits ^= 1 << bit;
            }
        }
        None
    }

    /// The offset after the pair that the byte at `at` is in.
    #[inline(always)]
    pub fn pair_end(&self, mut at: usize) -> usize {
        while let Some(marks) = self.chunks.get(at / CHUNK) {
            let gaps = marks.gaps >> (at % CHUNK);
            if gaps != 0 {
                return at + gaps.trailing_zeros() as usize;
            }
            at += CHUNK - at % CHUNK;
        }
        at
    }
}

/// The bytes that a backslash escapes. `carry` is 1 where the first byte of a chunk is one of them.
#[inline(always)]
fn escaped_bytes(backslashes: u64, carry: &mut u64) -> u64 {
    let mut escaped = std::mem::take(carry);
    let mut rest = backslashes & !escaped;
    while rest != 0 {
        let first = rest & rest.wrapping_neg();
        escaped |= first << 1;
        *carry = first >> 63;
        rest &= !(first | first << 1);
    }
    escaped
}
