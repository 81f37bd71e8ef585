//! Questions about many bytes at a time, answered with the best vector instructions of the machine.

mod finder;
mod utf8;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::RangeInclusive;

use wide::u8x16;

pub use finder::Finder;
pub use utf8::utf8;

/// The number of bytes in a [`ByteWindow`].
pub const WIDTH: usize = 32;

/// The number of bytes in a [`Chunk`].
pub const CHUNK: usize = 64;

/// The bytes that are compared with a literal at once.
pub type ByteWindow = [u8; WIDTH];

/// The bytes that are searched at once.
pub type Chunk = [u8; CHUNK];

/// A set of vector instructions. Each answer has a bit per byte, the first byte lowest.
pub trait Lanes: Copy {
    /// The bytes that are the same in both.
    fn same(self, a: &ByteWindow, b: &ByteWindow) -> u32;
    /// The bytes that are `byte`.
    fn equal(self, chunk: &Chunk, byte: u8) -> u64;
    /// The bytes that lie in `range`.
    fn within(self, chunk: &Chunk, range: RangeInclusive<u8>) -> u64;

    /// The bits that have an odd number of set bits at or below them.
    #[inline(always)]
    fn prefix_parity(self, bits: u64) -> u64 {
        let mut odd = bits;
        for shift in [1, 2, 4, 8, 16, 32] {
            odd ^= odd << shift;
        }
        odd
    }

    /// Writes `base` plus the place of each set bit to the start of `offsets`. What follows those is arbitrary.
    #[inline(always)]
    fn write_offsets(self, bits: u64, base: u32, offsets: &mut [u32; CHUNK]) {
        let mut rest = bits;
        // Writing eight at a time spares the branch that their number would mispredict.
        for group in offsets.as_chunks_mut::<8>().0 {
            for offset in group {
                *offset = base + rest.trailing_zeros();
                rest &= rest.wrapping_sub(1);
            }
            if rest == 0 {
                break;
            }
        }
    }
}

/// Work that is compiled once for each set of instructions. `run` must be `#[inline(always)]`.
pub trait Vectorized {
    type Output;
    fn run(self, lanes: impl Lanes) -> Self::Output;
}

/// Picks the instructions that work runs with.
pub trait Machine: Copy {
    fn run<W: Vectorized>(self, work: W) -> W::Output;
}

/// The widest instructions that this processor has.
#[derive(Clone, Copy)]
pub struct Widest;

impl Machine for Widest {
    #[inline]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        #[cfg(target_arch = "x86_64")]
        {
            if let Some(avx512) = x86::Avx512::detect() {
                return avx512.run(work);
            }
            if let Some(avx2) = x86::Avx2::detect() {
                return avx2.run(work);
            }
        }
        Baseline.run(work)
    }
}

/// The `N` bytes at `at`, unless the end is nearer.
#[inline(always)]
pub fn window<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    bytes.get(at..)?.first_chunk()
}

/// The start of `bytes`, filled up with zeros.
#[cold]
#[inline(never)]
pub fn pad<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut padded = [0; N];
    let length = bytes.len().min(N);
    padded[..length].copy_from_slice(&bytes[..length]);
    padded
}

/// What every processor of the target has: SSE2 on x86-64, NEON on ARM.
#[derive(Clone, Copy)]
pub struct Baseline;

impl Machine for Baseline {
    #[inline(never)]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        work.run(self)
    }
}

impl Baseline {
    /// Puts a question to each 16 bytes, and joins the answers.
    #[inline(always)]
    fn ask(bytes: &[u8], question: impl Fn(usize, u8x16) -> u8x16) -> u64 {
        let mut answer = 0;
        for (index, part) in bytes.as_chunks::<16>().0.iter().enumerate() {
            let part = question(index, u8x16::from_array(*part));
            answer |= u64::from(part.to_bitmask()) << (16 * index);
        }
        answer
    }
}

impl Lanes for Baseline {
    #[inline(always)]
    fn same(self, a: &ByteWindow, b: &ByteWindow) -> u32 {
        let others = b.as_chunks::<16>().0;
        Self::ask(a, |index, part| {
            part.simd_eq(u8x16::from_array(others[index]))
        }) as u32
    }

    #[inline(always)]
    fn equal(self, chunk: &Chunk, byte: u8) -> u64 {
        Self::ask(chunk, |_, part| part.simd_eq(u8x16::splat(byte)))
    }

    #[inline(always)]
    fn within(self, chunk: &Chunk, range: RangeInclusive<u8>) -> u64 {
        let (low, high) = range.into_inner();
        Self::ask(chunk, |_, part| {
            let above = part - u8x16::splat(low);
            above.min(u8x16::splat(high - low)).simd_eq(above)
        })
    }
}

/// Each set of instructions that this processor can run, so that tests cover them all.
#[cfg(test)]
#[derive(Clone, Copy, Debug)]
pub enum AnyMachine {
    Baseline,
    /// AVX2 where the processor has it.
    Middle,
    Widest,
}

#[cfg(test)]
impl AnyMachine {
    pub const ALL: [AnyMachine; 3] = [Self::Baseline, Self::Middle, Self::Widest];
}

#[cfg(test)]
impl Machine for AnyMachine {
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Middle if let Some(avx2) = x86::Avx2::detect() => avx2.run(work),
            Self::Baseline | Self::Middle => Baseline.run(work),
            Self::Widest => Widest.run(work),
        }
    }
}
