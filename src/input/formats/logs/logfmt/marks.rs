//! Checks a line of logfmt, and marks where its pairs start.

use super::pair::{Pair, find, is_space, not_logfmt};
use crate::input::error::ParseError;
use crate::vector::{CHUNK, Finder};

/// A bit for each byte of a line, which is set where a pair starts. The first byte of each chunk is lowest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PairStarts(Vec<u64>);

impl PairStarts {
    /// Marks the first `length` bytes, and says whether they are valid and have quotes only around values.
    /// If not, the marks mean nothing.
    #[inline]
    pub fn mark_regular(&mut self, bytes: &[u8], length: usize) -> bool {
        let finder = Finder::new(*b" \t=\"\\");
        self.0.clear();
        // Each is 1 if the chunk before ended so, but for `was_within`, which is then all ones.
        let mut was_within = 0;
        let mut was_gap = 1;
        let mut was_key = false;
        let mut was_separator = 0;
        let mut was_closing = 0;
        let mut was_backslash = 0;
        let mut irregular = 0;
        let mut all_separators = 0;
        for at in (0..length).step_by(CHUNK) {
            let in_line = u64::MAX >> CHUNK.saturating_sub(length - at);
            let [spaces, tabs, equals, quotes, backslashes] = finder.find(bytes, at);
            let escaped = escaped_bytes(backslashes & in_line, &mut was_backslash);
            let escaped_quotes = quotes & in_line & escaped;
            let quotes = quotes & in_line & !escaped;
            // From each opening quote up to its closing one.
            let within = [1, 2, 4, 8, 16, 32]
                .iter()
                .fold(quotes, |odd, shift| odd ^ (odd << shift))
                ^ was_within;
            let gaps = (spaces | tabs) & !within | !in_line;
            let starts = !gaps & (gaps << 1 | was_gap);
            // Adding a key's first bit to the run of its bytes carries to the byte after it.
            let key_bytes = !(gaps | equals);
            let (sum, is_key) = key_bytes.carrying_add(starts, was_key);
            let separators = sum & equals & !gaps;
            let closing = quotes & !within;

            irregular |= quotes & within & !(separators << 1 | was_separator);
            irregular |= (closing << 1 | was_closing) & !gaps;
            irregular |= starts & equals;
            irregular |= escaped_quotes & !within;
            all_separators |= separators;
            self.0.push(starts);

            was_within = (within >> 63).wrapping_neg();
            was_gap = gaps >> 63;
            was_key = is_key;
            was_separator = separators >> 63;
            was_closing = closing >> 63;
        }
        irregular == 0 && was_within == 0 && all_separators != 0
    }

    /// Marks any line a pair at a time, or says what is wrong with it.
    #[inline(never)]
    pub(in crate::input) fn mark_any(&mut self, line: &[u8]) -> Result<(), ParseError> {
        self.0.clear();
        self.0.resize(line.len().div_ceil(CHUNK), 0);
        let next_start = |from| find(line, from, |byte| !is_space(byte));
        let mut has_value = false;
        let mut start = next_start(0);
        while start < line.len() {
            let pair = Pair::at(line, start)?;
            has_value |= pair.value.is_some();
            self.0[start / CHUNK] |= 1 << (start % CHUNK);
            start = next_start(pair.end());
        }
        // Any prose would pass for bare keys.
        if !has_value {
            return Err(not_logfmt(0, "the line has no key=value"));
        }
        Ok(())
    }

    /// The offsets, in order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(chunk, &bits)| {
            let rests = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            let rests = rests.take_while(|&bits| bits != 0);
            rests.map(move |bits| chunk * CHUNK + bits.trailing_zeros() as usize)
        })
    }

    /// The last offset that is wanted.
    #[inline(always)]
    pub fn find_last(&self, mut is_wanted: impl FnMut(usize) -> bool) -> Option<usize> {
        for (chunk, &bits) in self.0.iter().enumerate().rev() {
            let mut bits = bits;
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
