//! Finds bytes in text where they stand too densely for `memchr`.

use wide::u8x16;

use super::kernel::{pad, window};

/// The number of bytes that are searched at once.
pub const CHUNK: usize = 64;

/// Searches for `N` bytes, none of which may be zero.
#[derive(Clone, Copy)]
pub struct Finder<const N: usize>([u8x16; N]);

impl<const N: usize> Finder<N> {
    pub fn new(wanted: [u8; N]) -> Self {
        Finder(wanted.map(u8x16::splat))
    }

    /// For each wanted byte, a bit for each place in the chunk at `at` where it stands, the first lowest.
    #[inline(always)]
    pub fn find(&self, bytes: &[u8], at: usize) -> [u64; N] {
        let padded: [u8; CHUNK];
        let chunk = match window(bytes, at) {
            Some(chunk) => chunk,
            None => {
                padded = pad(bytes.get(at..).unwrap_or_default());
                &padded
            }
        };
        let mut found = [0; N];
        for (index, part) in chunk.as_chunks::<16>().0.iter().enumerate() {
            for (found, wanted) in found.iter_mut().zip(&self.0) {
                *found |= u64::from(u8x16::from_array(*part).simd_eq(*wanted).to_bitmask())
                    << (16 * index);
            }
        }
        found
    }
}
