//! A number's spelling, taken apart without rounding it.

/// The number `0.digits`, times ten to the `exponent`. The digits have no zero at either end, and zero has none.
pub(super) struct Digits<'t> {
    pub is_negative: bool,
    pub exponent: i32,
    /// It may have a point in it.
    significant: &'t str,
}

impl<'t> Digits<'t> {
    /// Reads a well-formed number.
    pub fn new(spelling: &'t str) -> Self {
        let (mantissa, power) = match spelling.bytes().position(|byte| byte | 0x20 == b'e') {
            Some(at) => (&spelling[..at], power_of(&spelling[at + 1..])),
            None => (spelling, 0),
        };
        let is_significant = |byte: u8| matches!(byte, b'1'..=b'9');
        let first = mantissa.bytes().position(is_significant).unwrap_or(0);
        let last = mantissa.bytes().rposition(is_significant);
        let point = mantissa.bytes().position(|byte| byte == b'.');
        let point = point.unwrap_or(mantissa.len());
        let before_point = point as i32 - first as i32 + i32::from(first > point);
        Digits {
            is_negative: spelling.starts_with('-'),
            exponent: power.saturating_add(before_point),
            significant: last.map_or("", |last| &mantissa[first..=last]),
        }
    }

    pub fn is_zero(&self) -> bool {
        self.significant.is_empty()
    }

    /// The digits as ASCII, from the most significant.
    pub fn iter(&self) -> impl Iterator<Item = u8> {
        self.significant.bytes().filter(u8::is_ascii_digit)
    }
}

fn power_of(text: &str) -> i32 {
    let farthest = if text.starts_with('-') {
        i32::MIN
    } else {
        i32::MAX
    };
    text.parse().unwrap_or(farthest)
}
