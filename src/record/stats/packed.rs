//! One value in one word.

/// A short number, or else the position of a larger value in a list that goes with it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Packed(i64);

pub(super) enum Unpacked {
    /// The digits, and how many of them follow the point.
    Short(i64, u8),
    Listed(usize),
}

/// The lowest bits hold a short number's places. The others have room for any 17 digits.
const TAG_BITS: u32 = 5;
const LISTED: u8 = (1 << TAG_BITS) - 1;

impl Packed {
    #[inline]
    pub fn short(digits: i64, places: u8) -> Option<Self> {
        let shifted = digits.checked_mul(1 << TAG_BITS)?;
        Some(Packed(shifted | i64::from(places)))
    }

    #[inline]
    pub fn listed(position: usize) -> Self {
        Packed((position as i64) << TAG_BITS | i64::from(LISTED))
    }

    #[inline]
    pub fn unpack(self) -> Unpacked {
        match self.0 as u8 & LISTED {
            LISTED => Unpacked::Listed((self.0 >> TAG_BITS) as usize),
            places => Unpacked::Short(self.0 >> TAG_BITS, places),
        }
    }

    /// Short numbers with as many places each are in the order of this.
    #[inline]
    pub fn bits(self) -> i64 {
        self.0
    }
}
