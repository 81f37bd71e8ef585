//! AVX2 and AVX-512. A value of either type is proof that the processor has its instructions, which is all that the
//! `unsafe` blocks here rest on.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::{ByteWindow, CHUNK, Chunk, Lanes, Machine, Vectorized, WIDTH};

/// AVX2, with the bit instructions of the same generation.
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    #[inline]
    pub fn detect() -> Option<Self> {
        static IS_THERE: LazyLock<bool> = LazyLock::new(|| {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
                && is_x86_feature_detected!("pclmulqdq")
        });
        IS_THERE.then_some(Avx2(()))
    }

    #[inline(always)]
    fn load(self, window: &ByteWindow) -> __m256i {
        // SAFETY: `self` proves the features, and a window is as long as the load.
        unsafe { _mm256_loadu_si256(window.as_ptr().cast()) }
    }

    #[inline(always)]
    fn halves(self, chunk: &Chunk) -> [__m256i; 2] {
        let halves = chunk.as_chunks::<WIDTH>().0;
        [self.load(&halves[0]), self.load(&halves[1])]
    }

    /// The bytes that are the same in both.
    #[inline(always)]
    fn compare(self, a: __m256i, b: __m256i) -> u64 {
        // SAFETY: `self` proves the features.
        u64::from(unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)) } as u32)
    }
}

impl Machine for Avx2 {
    #[inline]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,pclmulqdq")]
        fn enabled<W: Vectorized>(lanes: Avx2, work: W) -> W::Output {
            work.run(lanes)
        }
        // SAFETY: `self` proves the features.
        unsafe { enabled(self, work) }
    }
}

impl Lanes for Avx2 {
    #[inline(always)]
    fn same(self, a: &ByteWindow, b: &ByteWindow) -> u32 {
        self.compare(self.load(a), self.load(b)) as u32
    }

    #[inline(always)]
    fn equal(self, chunk: &Chunk, byte: u8) -> u64 {
        let [first, second] = self.halves(chunk);
        let wanted = self.load(&[byte; WIDTH]);
        self.compare(first, wanted) | self.compare(second, wanted) << WIDTH
    }

    #[inline(always)]
    fn within(self, chunk: &Chunk, range: RangeInclusive<u8>) -> u64 {
        let (low, high) = range.into_inner();
        let span = self.load(&[high - low; WIDTH]);
        let low = self.load(&[low; WIDTH]);
        let mut answer = 0;
        for (index, half) in self.halves(chunk).into_iter().enumerate() {
            // SAFETY: `self` proves the features.
            unsafe {
                let above = _mm256_sub_epi8(half, low);
                answer |= self.compare(_mm256_min_epu8(above, span), above) << (index * WIDTH);
            }
        }
        answer
    }

    #[inline(always)]
    fn prefix_parity(self, bits: u64) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe {
            let product =
                _mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(bits as i64), _mm_set1_epi8(-1));
            _mm_cvtsi128_si64(product) as u64
        }
    }
}

/// AVX-512 with VBMI2. Older processors have less of it, and slow down when it is used.
#[derive(Clone, Copy)]
pub struct Avx512(Avx2);

impl Avx512 {
    #[inline]
    pub fn detect() -> Option<Self> {
        static IS_THERE: LazyLock<Option<Avx512>> = LazyLock::new(|| {
            let has_all = is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vl")
                && is_x86_feature_detected!("avx512vbmi")
                && is_x86_feature_detected!("avx512vbmi2");
            if has_all {
                Avx2::detect().map(Avx512)
            } else {
                None
            }
        });
        *IS_THERE
    }

    #[inline(always)]
    pub(super) fn load(self, chunk: &Chunk) -> __m512i {
        // SAFETY: `self` proves the features, and a chunk is as long as the load.
        unsafe { _mm512_loadu_si512(chunk.as_ptr().cast()) }
    }
}

impl Machine for Avx512 {
    #[inline]
    fn run<W: Vectorized>(self, work: W) -> W::Output {
        #[target_feature(
            enable = "avx2,bmi1,bmi2,popcnt,pclmulqdq,avx512bw,avx512vl,avx512vbmi,avx512vbmi2"
        )]
        fn enabled<W: Vectorized>(lanes: Avx512, work: W) -> W::Output {
            work.run(lanes)
        }
        // SAFETY: `self` proves the features.
        unsafe { enabled(self, work) }
    }
}

impl Lanes for Avx512 {
    #[inline(always)]
    fn same(self, a: &ByteWindow, b: &ByteWindow) -> u32 {
        self.0.same(a, b)
    }

    #[inline(always)]
    fn equal(self, chunk: &Chunk, byte: u8) -> u64 {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_cmpeq_epi8_mask(self.load(chunk), _mm512_set1_epi8(byte as i8)) }
    }

    #[inline(always)]
    fn within(self, chunk: &Chunk, range: RangeInclusive<u8>) -> u64 {
        let (low, high) = range.into_inner();
        // SAFETY: `self` proves the features.
        unsafe {
            let above = _mm512_sub_epi8(self.load(chunk), _mm512_set1_epi8(low as i8));
            _mm512_cmple_epu8_mask(above, _mm512_set1_epi8((high - low) as i8))
        }
    }

    #[inline(always)]
    fn prefix_parity(self, bits: u64) -> u64 {
        self.0.prefix_parity(bits)
    }

    #[inline(always)]
    fn write_offsets(self, bits: u64, base: u32, offsets: &mut [u32; CHUNK]) {
        let places = self.load(&std::array::from_fn(|place| place as u8));
        let count = bits.count_ones() as usize;
        // SAFETY: `self` proves the features, and a group is as long as the store.
        unsafe {
            let mut places = _mm512_maskz_compress_epi8(bits, places);
            for (index, group) in offsets.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                let widened = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(places));
                let sums = _mm512_add_epi32(widened, _mm512_set1_epi32(base as i32));
                _mm512_storeu_si512(group.as_mut_ptr().cast(), sums);
                if count <= 16 * (index + 1) {
                    break;
                }
                places = _mm512_alignr_epi32::<4>(places, places);
            }
        }
    }
}
