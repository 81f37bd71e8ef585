//! Questions about 32 bytes at a time, answered with the best vector instructions of the machine.

#![allow(unsafe_code)]

use wide::u8x32;

/// The number of bytes in a [`ByteWindow`].
pub const WIDTH: usize = 32;

/// The bytes that one question covers.
pub type ByteWindow = [u8; WIDTH];

/// A set of vector instructions. Each answer has a bit per byte, the first byte lowest.
pub trait Lanes: Copy {
    /// The bytes that are the same in both.
    fn same(self, a: &ByteWindow, b: &ByteWindow) -> u32;
    /// Quotes, backslashes and control characters.
    fn string_stops(self, window: &ByteWindow) -> u32;
    /// ASCII digits.
    fn digits(self, window: &ByteWindow) -> u32;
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
        if let Some(avx2) = avx2::Avx2::detect() {
            return avx2.run(work);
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

impl Lanes for Baseline {
    #[inline(always)]
    fn same(self, a: &ByteWindow, b: &ByteWindow) -> u32 {
        u8x32::from_array(*a)
            .simd_eq(u8x32::from_array(*b))
            .to_bitmask()
    }

    #[inline(always)]
    fn string_stops(self, window: &ByteWindow) -> u32 {
        let bytes = u8x32::from_array(*window);
        let controls = bytes.min(u8x32::splat(0x1f)).simd_eq(bytes);
        (bytes.simd_eq(u8x32::splat(b'"')) | bytes.simd_eq(u8x32::splat(b'\\')) | controls)
            .to_bitmask()
    }

    #[inline(always)]
    fn digits(self, window: &ByteWindow) -> u32 {
        let values = u8x32::from_array(*window) - u8x32::splat(b'0');
        values.min(u8x32::splat(9)).simd_eq(values).to_bitmask()
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::sync::LazyLock;

    use super::{ByteWindow, Lanes, Vectorized};

    /// Proof that the processor has AVX2 and BMI, which is all that the `unsafe` blocks here rest on.
    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        #[inline]
        pub fn detect() -> Option<Self> {
            static IS_THERE: LazyLock<bool> = LazyLock::new(|| {
                is_x86_feature_detected!("avx2")
                    && is_x86_feature_detected!("bmi1")
                    && is_x86_feature_detected!("bmi2")
            });
            IS_THERE.then_some(Avx2(()))
        }

        #[inline]
        pub fn run<W: Vectorized>(self, work: W) -> W::Output {
            #[target_feature(enable = "avx2,bmi1,bmi2")]
            fn enabled<W: Vectorized>(lanes: Avx2, work: W) -> W::Output {
                work.run(lanes)
            }
            // SAFETY: `self` proves the features.
            unsafe { enabled(self, work) }
        }

        #[inline(always)]
        fn load(self, window: &ByteWindow) -> __m256i {
            // SAFETY: `self` proves the features, and a window is as long as the load.
            unsafe { _mm256_loadu_si256(window.as_ptr().cast()) }
        }
    }

    impl Lanes for Avx2 {
        #[inline(always)]
        fn same(self, a: &ByteWindow, b: &ByteWindow) -> u32 {
            // SAFETY: `self` proves the features.
            unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.load(a), self.load(b))) as u32 }
        }

        #[inline(always)]
        fn string_stops(self, window: &ByteWindow) -> u32 {
            let bytes = self.load(window);
            // SAFETY: `self` proves the features.
            unsafe {
                let quotes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'"' as i8));
                let backslashes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'\\' as i8));
                let controls =
                    _mm256_cmpeq_epi8(_mm256_min_epu8(bytes, _mm256_set1_epi8(0x1f)), bytes);
                _mm256_movemask_epi8(_mm256_or_si256(
                    _mm256_or_si256(quotes, backslashes),
                    controls,
                )) as u32
            }
        }

        #[inline(always)]
        fn digits(self, window: &ByteWindow) -> u32 {
            // SAFETY: `self` proves the features.
            unsafe {
                let values = _mm256_sub_epi8(self.load(window), _mm256_set1_epi8(b'0' as i8));
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(
                    _mm256_min_epu8(values, _mm256_set1_epi8(9)),
                    values,
                )) as u32
            }
        }
    }
}
