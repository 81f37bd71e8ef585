//! Finds bytes in text where they stand too densely for `memchr`.

use super::{Baseline, CHUNK, Lanes, pad, window};

/// Searches for `N` bytes, none of which may be zero.
#[derive(Clone, Copy)]
pub struct Finder<const N: usize>([u8; N]);

impl<const N: usize> Finder<N> {
    pub fn new(wanted: [u8; N]) -> Self {
        Finder(wanted)
    }

    /// For each wanted byte, a bit for each place in the chunk at `at` where it stands, the first lowest.
    #[inline(always)]
    pub fn find(&self, bytes: &[u8], at: usize) -> [u64; N] {
        self.find_with(Baseline, bytes, at)
    }

    #[inline(always)]
    pub fn find_with(&self, lanes: impl Lanes, bytes: &[u8], at: usize) -> [u64; N] {
        let padded: [u8; CHUNK];
        let chunk = match window(bytes, at) {
            Some(chunk) => chunk,
            None => {
                padded = pad(bytes.get(at..).unwrap_or_default());
                &padded
            }
        };
        let mut found = [0; N];
        for (found, &wanted) in found.iter_mut().zip(&self.0) {
            *found = lanes.equal(chunk, wanted);
        }
        found
    }
}
