//! Reads up to eight digits as one word, since the end of a loop over them is what a branch cannot predict.

use super::POWERS_OF_TEN;

const EACH_BYTE: u64 = u64::MAX / 0xff;

/// The value of the digits in one to eight bytes, and how many follow the point if there is one.
#[inline(always)]
pub(super) fn read(text: &[u8]) -> Option<(i64, Option<usize>)> {
    let padding = 8 * (8 - text.len());
    let mut ones = (word(text)? ^ (EACH_BYTE * u64::from(b'0'))) << padding;
    let mut places = None;
    if non_digits(ones) != 0 {
        let shift = non_digits(ones).trailing_zeros() / 8 * 8;
        let before = ones & !(u64::MAX << shift);
        if (ones >> shift) as u8 != b'.' ^ b'0' {
            return None;
        }
        ones = before << 8 | ones & (u64::MAX << shift << 8);
        places = Some(7 - shift as usize / 8);
        if non_digits(ones) != 0 {
            return None;
        }
    }
    let pairs = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((((fours & 0xffff) * 10_000 + (fours >> 32)) as i64, places))
}

/// The same for nine to eighteen bytes.
#[inline]
pub(super) fn read_long(text: &[u8]) -> Option<(i64, Option<usize>)> {
    let (head, tail) = text.split_last_chunk::<8>()?;
    let (high, high_places) = if head.len() > 8 {
        read_long(head)
    } else {
        read(head)
    }?;
    match (high_places, read(tail)?) {
        (places, (low, None)) => Some((
            high * POWERS_OF_TEN[8] + low,
            places.map(|places| places + 8),
        )),
        (None, (low, places)) => Some((high * POWERS_OF_TEN[7] + low, places)),
        (Some(_), (_, Some(_))) => None,
    }
}

/// The bytes, the first lowest, from reads that overlap.
#[inline(always)]
fn word(text: &[u8]) -> Option<u64> {
    let byte = |at: usize| Some(u64::from(*text.get(at)?) << (8 * at));
    match text.first_chunk().zip(text.last_chunk()) {
        Some((first, last)) => Some(
            u64::from(u32::from_le_bytes(*first))
                | u64::from(u32::from_le_bytes(*last)) << (8 * (text.len() - 4)),
        ),
        None => Some(byte(0)? | byte(text.len() / 2)? | byte(text.len() - 1)?),
    }
}

/// Has bits in the first byte that is above 9, and none below that.
#[inline(always)]
fn non_digits(ones: u64) -> u64 {
    (ones | ones.wrapping_add(6 * EACH_BYTE)) & (0xf0 * EACH_BYTE)
}
