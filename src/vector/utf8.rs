//! Checks that bytes are UTF-8. simdutf8 does that up to AVX2, and has no AVX-512.

#![allow(unsafe_code)]

/// The bytes as text, if they are UTF-8.
#[inline]
pub fn utf8(bytes: &[u8]) -> Option<&str> {
    #[cfg(target_arch = "x86_64")]
    if bytes.len() >= avx512::SHORTEST
        && let Some(machine) = super::x86::Avx512::detect()
    {
        return avx512::utf8(machine, bytes);
    }
    simdutf8::basic::from_utf8(bytes).ok()
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use crate::vector::x86::Avx512;
    use crate::vector::{CHUNK, Chunk, pad};

    /// Shorter text is checked sooner than its last chunk is padded.
    pub const SHORTEST: usize = 1024;

    /// The chunks that are tested for ASCII together. Text that mixes both kinds would mispredict a test of each.
    const GROUP: usize = 8;

    /// For each first byte from 0xC0 on, the lowest and the highest second byte. The other limits shut out
    /// overlong forms, surrogates and what lies past U+10FFFF.
    const SECOND_BYTES: [Chunk; 2] = {
        let mut table = [[0; CHUNK]; 2];
        let mut index = 0;
        while index < CHUNK {
            (table[0][index], table[1][index]) = match 0xc0 + index {
                0xe0 => (0xa0, 0xbf),
                0xed => (0x80, 0x9f),
                0xf0 => (0x90, 0xbf),
                0xf4 => (0x80, 0x8f),
                0xc2..0xf4 => (0x80, 0xbf),
                _ => (0xff, 0),
            };
            index += 1;
        }
        table
    };

    pub fn utf8(machine: Avx512, bytes: &[u8]) -> Option<&str> {
        // SAFETY: `machine` proves the features.
        if unsafe { is_valid(machine, bytes) } {
            // SAFETY: it has just been checked.
            Some(unsafe { str::from_utf8_unchecked(bytes) })
        } else {
            None
        }
    }

    #[target_feature(enable = "avx512bw,avx512vbmi")]
    fn is_valid(machine: Avx512, bytes: &[u8]) -> bool {
        let mut faults = _mm512_setzero_si512();
        let mut before = _mm512_setzero_si512();
        let (chunks, rest) = bytes.as_chunks::<CHUNK>();
        // The zeros show a character that the end cuts short.
        let last = [pad(rest)];
        for group in chunks.chunks(GROUP).chain([&last[..]]) {
            let all = group.iter().fold(before, |all, chunk| {
                _mm512_or_si512(all, machine.load(chunk))
            });
            if _mm512_movepi8_mask(all) == 0 {
                continue;
            }
            for chunk in group {
                let chunk = machine.load(chunk);
                faults = _mm512_or_si512(faults, faults_in(machine, before, chunk));
                before = chunk;
            }
        }
        _mm512_test_epi8_mask(faults, faults) == 0
    }

    /// Not zero at each byte of `chunk` that the three before it do not allow.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    fn faults_in(machine: Avx512, before: __m512i, chunk: __m512i) -> __m512i {
        let splat = |byte: u8| _mm512_set1_epi8(byte as i8);
        let shifted = _mm512_alignr_epi64::<6>(chunk, before);
        let one_back = _mm512_alignr_epi8::<15>(chunk, shifted);
        let two_back = _mm512_alignr_epi8::<14>(chunk, shifted);
        let three_back = _mm512_alignr_epi8::<13>(chunk, shifted);

        // The top bit says that a byte must continue a character.
        let must_continue = _mm512_or_si512(
            _mm512_subs_epu8(one_back, splat(0xc0 - 0x80)),
            _mm512_or_si512(
                _mm512_subs_epu8(two_back, splat(0xe0 - 0x80)),
                _mm512_subs_epu8(three_back, splat(0xf0 - 0x80)),
            ),
        );
        let continues = _mm512_andnot_si512(_mm512_add_epi8(chunk, chunk), chunk);
        let misplaced = _mm512_and_si512(_mm512_xor_si512(must_continue, continues), splat(0x80));

        let is_second = _mm512_cmpge_epu8_mask(one_back, splat(0xc0));
        let [lowest, highest] = SECOND_BYTES;
        let lowest = _mm512_permutexvar_epi8(one_back, machine.load(&lowest));
        let highest = _mm512_permutexvar_epi8(one_back, machine.load(&highest));
        let too_low = _mm512_maskz_subs_epu8(is_second, lowest, chunk);
        let too_high = _mm512_maskz_subs_epu8(is_second, chunk, highest);
        _mm512_or_si512(misplaced, _mm512_or_si512(too_low, too_high))
    }
}

#[test]
fn agrees_with_the_standard_library() {
    const BYTES: &[u8] = b"a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xec\xed\xee\xef\xf0\xf1\xf3\xf4\xf5\xff";
    let mut rng = fastrand::Rng::with_seed(1);
    let mut valid = 0;
    for _ in 0..10_000 {
        let filler = ["a", "a", "a", "é", "東", "😀"][rng.usize(..6)];
        let mut bytes = filler.repeat(1536 / filler.len()).into_bytes();
        // The borders of chunks and of groups, and the end, are where a check has to carry over.
        let at = [0, 64, 512, 1024, 1536][rng.usize(..5)] + rng.usize(..6);
        let at = at.saturating_sub(4).min(bytes.len());
        let highest = ['\u{7ff}', '\u{ffff}', char::MAX][rng.usize(..3)];
        let mut inserted = rng.char(..=highest).to_string().into_bytes();
        for _ in 0..rng.usize(..3) {
            let place = rng.usize(..inserted.len());
            inserted[place] = BYTES[rng.usize(..BYTES.len())];
        }
        inserted.truncate(rng.usize(1..12));
        bytes.splice(at..at, inserted);
        bytes.truncate(1536 + rng.usize(..8));
        assert_eq!(utf8(&bytes), str::from_utf8(&bytes).ok(), "at {at}");
        valid += usize::from(utf8(&bytes).is_some());
    }
    assert!((1500..8500).contains(&valid), "{valid} are valid");
}
