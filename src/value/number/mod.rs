//! Exact numbers: integers and decimals, with doubles only beyond their range.

mod digits;
mod long;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};

pub(crate) use long::Exact;

/// Below this, a decimal's 28 places hold fewer digits than a double does.
const SMALLEST_PRECISE: Decimal = Decimal::from_parts(1, 0, 0, false, 11);

/// The most digits, and so the most places, that any short number can have.
pub(super) const SHORT_DIGITS: usize = 18;

const POWERS_OF_TEN: [i64; SHORT_DIGITS + 1] = {
    let mut powers = [1; SHORT_DIGITS + 1];
    let mut exponent = 1;
    while exponent <= SHORT_DIGITS {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// A number. Every 64-bit integer and every decimal of up to 28 digits is exact.
#[derive(Clone, Copy, Debug)]
pub struct Number(Repr);

/// The tag and the places are whole words, since moving a value in odd pieces stalls the processor.
#[derive(Clone, Copy, Debug)]
#[repr(u64)]
enum Repr {
    /// Digits, and how many of them follow the point. Nearly every number is one.
    Short(i64, usize),
    Decimal(Decimal),
    /// Only what no decimal can spell, so it equals no other form. Never NaN.
    Double(f64),
}

use Repr::{Double, Short};

impl Number {
    /// Reads `12`, `-1.5`, `+7.`, `.5`, `01` or `2e3`.
    #[inline]
    pub(crate) fn parse(text: &str) -> Option<Self> {
        match text.as_bytes() {
            [b'+' | b'-' | b'.' | b'0'..=b'9', ..] => match Self::parse_short(text.as_bytes()) {
                Some((digits, places)) => Some(Self::from_short(digits, places)),
                None => Self::parse_plain(text.as_bytes()).or_else(|| Self::parse_any(text)),
            },
            _ => None,
        }
    }

    /// The same, but for what is surely an id and would equal others: `12e345`, `00e1`, or 40 digits.
    #[inline]
    pub(crate) fn parse_cell(cell: &str) -> Option<Self> {
        match Self::parse_short(cell.as_bytes()) {
            Some((digits, places)) => Some(Self::from_short(digits, places)),
            None => Self::parse_other_cell(cell),
        }
    }

    fn parse_other_cell(cell: &str) -> Option<Self> {
        Self::parse(cell).filter(|number| match number.0 {
            _ if is_hexadecimal_id(cell) => false,
            Short(0, _) => cell
                .split_once(['e', 'E'])
                .is_none_or(|(_, power)| matches!(power.parse(), Ok(-99..=99))),
            Double(double) => double.is_finite() && cell.contains(['.', 'e', 'E']),
            _ => true,
        })
    }

    /// The digits and places of a short number that has no exponent and no plus.
    #[inline(always)]
    pub(crate) fn parse_short(text: &[u8]) -> Option<(i64, u8)> {
        let (is_negative, text) = text
            .strip_prefix(b"-")
            .map_or((false, text), |unsigned| (true, unsigned));
        let (digits, places) = match text.len() {
            1..=8 if text != b"." => digits::read(text)?,
            9..=SHORT_DIGITS => digits::read_long(text)?,
            _ => return None,
        };
        Some((
            if is_negative { -digits } else { digits },
            places.unwrap_or(0) as u8,
        ))
    }

    /// The number that [`as_short`](Self::as_short) took apart.
    #[inline]
    pub(crate) fn from_short(digits: i64, places: u8) -> Self {
        Number(Short(digits, places.into()))
    }

    /// Its digits and how many of them follow the point, for keeping it in less room.
    #[inline]
    pub(crate) fn as_short(self) -> Option<(i64, u8)> {
        if let Short(digits, places) = self.0 {
            Some((digits, places as u8))
        } else {
            None
        }
    }

    fn from_decimal(decimal: Decimal) -> Self {
        match (i64::try_from(decimal.mantissa()), decimal.scale() as usize) {
            (Ok(digits), places @ ..=SHORT_DIGITS) => Number(Short(digits, places)),
            _ => Number(Repr::Decimal(decimal)),
        }
    }

    /// Reads 19 to 28 characters with no exponent and no plus, such as the 17 that spell a double.
    fn parse_plain(text: &[u8]) -> Option<Self> {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        if !(SHORT_DIGITS + 1..=Decimal::MAX_SCALE as usize).contains(&unsigned.len()) {
            return None;
        }
        let (head, tail) = unsigned.split_last_chunk::<16>()?;
        let (high, high_places) = if head.len() > 8 {
            digits::read_long(head)
        } else {
            digits::read(head)
        }?;
        let (low, low_places) = digits::read_long(tail)?;
        let (width, places) = match (high_places, low_places) {
            (places, None) => (16, places.map_or(0, |places| places + 16)),
            (None, Some(places)) => (15, places),
            (Some(_), Some(_)) => return None,
        };
        let size = i128::from(high) * i128::from(POWERS_OF_TEN[width]) + i128::from(low);
        let mantissa = if unsigned.len() < text.len() {
            -size
        } else {
            size
        };
        let decimal = Decimal::try_from_i128_with_scale(mantissa, places as u32).ok()?;
        Some(Self::from_decimal(decimal))
    }

    fn parse_any(text: &str) -> Option<Self> {
        let is_numeric = text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'));
        if !is_numeric {
            return None;
        }
        let double: f64 = text.parse().ok()?;
        Some(
            exactly(text)
                .or_else(|| Self::from_f64(double))
                .unwrap_or(Number(Double(double))),
        )
    }

    /// The number that a finite double's shortest spelling names.
    pub(crate) fn from_f64(double: f64) -> Option<Self> {
        if !double.is_finite() {
            return None;
        }
        Some(exactly(&format!("{double:e}")).unwrap_or(Number(Double(double))))
    }

    /// The nearest double.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self.0 {
            // Both sides are exact, so the one division rounds correctly.
            Short(digits, places) if digits.unsigned_abs() < 1 << 53 => {
                digits as f64 / POWERS_OF_TEN[places] as f64
            }
            Short(integer, 0) => integer as f64,
            Short(..) | Repr::Decimal(_) => self.long_as_f64(),
            Double(double) => double,
        }
    }

    /// It goes through text, since the library's own conversion is not correctly rounded.
    #[inline(never)]
    fn long_as_f64(self) -> f64 {
        self.to_string().parse().unwrap_or_default()
    }

    /// The number as an integer, if it is whole and fits.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        match self.0 {
            Short(integer, 0) => Some(integer),
            Short(digits, places) if digits % POWERS_OF_TEN[places] == 0 => {
                Some(digits / POWERS_OF_TEN[places])
            }
            Short(..) => None,
            _ => self.as_i128()?.try_into().ok(),
        }
    }

    pub(crate) fn as_i128(self) -> Option<i128> {
        self.decimal().filter(Decimal::is_integer)?.to_i128()
    }

    pub(crate) fn is_zero(self) -> bool {
        self == Number::default()
    }

    #[inline]
    fn decimal(self) -> Option<Decimal> {
        match self.0 {
            Short(digits, places) => Some(Decimal::new(digits, places as u32)),
            Repr::Decimal(decimal) => Some(decimal),
            Double(_) => None,
        }
    }

    /// The digits of two short numbers with as many places each, and those places.
    #[inline(always)]
    fn aligned(self, other: Self) -> Option<(i64, i64, usize)> {
        let (Short(a, a_places), Short(b, b_places)) = (self.0, other.0) else {
            return None;
        };
        if a_places == b_places {
            return Some((a, b, a_places));
        }
        let places = a_places.max(b_places);
        let widened =
            |digits: i64, own: usize| digits.checked_mul(*POWERS_OF_TEN.get(places - own)?);
        Some((widened(a, a_places)?, widened(b, b_places)?, places))
    }

    /// The result in the first form that can hold it; none past the range of a double.
    #[inline]
    fn combine(
        self,
        other: Self,
        short: Option<(i64, usize)>,
        decimals: impl FnOnce(Decimal, Decimal) -> Option<Decimal>,
        doubles: impl FnOnce(f64, f64) -> f64,
    ) -> Option<Self> {
        if let Some((digits, places @ ..=SHORT_DIGITS)) = short {
            return Some(Number(Short(digits, places)));
        }
        match self
            .decimal()
            .zip(other.decimal())
            .and_then(|(a, b)| decimals(a, b))
        {
            Some(decimal) => Some(Self::from_decimal(decimal)),
            None => Self::from_f64(doubles(self.as_f64(), other.as_f64())),
        }
    }

    #[inline]
    pub(crate) fn add(self, other: Self) -> Option<Self> {
        let short = self
            .aligned(other)
            .and_then(|(a, b, places)| Some((a.checked_add(b)?, places)));
        self.combine(other, short, Decimal::checked_add, |a, b| a + b)
    }

    #[inline]
    pub(crate) fn sub(self, other: Self) -> Option<Self> {
        let short = self
            .aligned(other)
            .and_then(|(a, b, places)| Some((a.checked_sub(b)?, places)));
        self.combine(other, short, Decimal::checked_sub, |a, b| a - b)
    }

    #[inline]
    pub(crate) fn mul(self, other: Self) -> Option<Self> {
        let decimals = |a: Decimal, b: Decimal| {
            let fits = |a: Decimal, b: Decimal| a.scale() + b.scale() <= Decimal::MAX_SCALE;
            let is_precise = |product: &Decimal| {
                fits(a, b)
                    || product.abs() >= SMALLEST_PRECISE
                    || fits(a.normalize(), b.normalize())
            };
            a.checked_mul(b).filter(is_precise)
        };
        let short = match (self.0, other.0) {
            (Short(a, a_places), Short(b, b_places)) => {
                a.checked_mul(b).map(|digits| (digits, a_places + b_places))
            }
            _ => None,
        };
        self.combine(other, short, decimals, |a, b| a * b)
    }

    pub(crate) fn div(self, other: Self) -> Option<Self> {
        let short = self.aligned(other).and_then(|(a, b, _)| {
            if a.checked_rem(b)? == 0 {
                Some((a / b, 0))
            } else {
                None
            }
        });
        let decimals = |a: Decimal, b| {
            let is_precise = |ratio: &Decimal| {
                ratio.abs() >= SMALLEST_PRECISE || ratio.checked_mul(b) == Some(a)
            };
            a.checked_div(b).filter(is_precise)
        };
        self.combine(other, short, decimals, |a, b| a / b)
    }

    /// The quotient without its fraction.
    pub(crate) fn div_whole(self, other: Self) -> Option<Self> {
        let decimals =
            |a: Decimal, b| Some(a.checked_sub(a.checked_rem(b)?)?.checked_div(b)?.round());
        let short = self
            .aligned(other)
            .and_then(|(a, b, _)| Some((a.checked_div(b)?, 0)));
        self.combine(other, short, decimals, |a, b| (a / b).trunc())
    }

    /// The remainder, with the dividend's sign.
    #[inline]
    pub(crate) fn rem(self, other: Self) -> Option<Self> {
        let short = self
            .aligned(other)
            .and_then(|(a, b, places)| Some((a.checked_rem(b)?, places)));
        self.combine(other, short, Decimal::checked_rem, |a, b| a % b)
    }

    /// Exact for a whole exponent, while the result fits.
    pub(crate) fn pow(self, exponent: Self) -> Option<Self> {
        let by_squaring = |whole: i64| {
            let bits = (0..u64::BITS - whole.unsigned_abs().leading_zeros()).rev();
            let power = bits.map(|bit| whole.unsigned_abs() >> bit & 1).try_fold(
                Number::from(1),
                |power, bit| {
                    let squared = power
                        .mul(power)
                        .filter(|squared| squared.decimal().is_some())?;
                    if bit == 1 {
                        squared.mul(self)
                    } else {
                        Some(squared)
                    }
                },
            )?;
            if whole < 0 {
                Number::from(1).div(power)
            } else {
                Some(power)
            }
        };
        exponent
            .as_i64()
            .and_then(by_squaring)
            .or_else(|| Self::from_f64(self.as_f64().powf(exponent.as_f64())))
    }

    /// For this percentile of ordered values from position 0 to `last`: the position of the value at or below it,
    /// and how far it lies toward the next.
    #[inline(always)]
    pub(crate) fn rank_among(self, last: usize) -> Option<(usize, Number)> {
        if let Short(percent, 0) = self.0
            && let Some(hundredths) = usize::try_from(percent).ok()?.checked_mul(last)
        {
            return Some((
                hundredths / 100,
                Number(Short((hundredths % 100) as i64, 2)),
            ));
        }
        self.any_rank_among(last)
    }

    fn any_rank_among(self, last: usize) -> Option<(usize, Number)> {
        let rank = self.mul(last.into())?.mul(Number(Short(1, 2)))?;
        let whole = rank.div_whole(1.into())?;
        Some((whole.as_i64()?.try_into().ok()?, rank.sub(whole)?))
    }

    pub(crate) fn neg(self) -> Self {
        self.decimal().map_or_else(
            || Number(Double(-self.as_f64())),
            |decimal| Self::from_decimal(-decimal),
        )
    }

    pub(crate) fn abs(self) -> Self {
        self.max(self.neg())
    }

    pub(crate) fn floor(self) -> Self {
        self.to_whole(Decimal::floor, f64::floor)
    }

    pub(crate) fn ceil(self) -> Self {
        self.to_whole(Decimal::ceil, f64::ceil)
    }

    pub(crate) fn trunc(self) -> Self {
        self.to_whole(Decimal::trunc, f64::trunc)
    }

    /// Rounds halves away from zero. Negative `places` round to tens, hundreds and so on.
    pub(crate) fn round(self, places: i64) -> Self {
        const AWAY: RoundingStrategy = RoundingStrategy::MidpointAwayFromZero;
        match (self.0, u32::try_from(places)) {
            (Short(_, own), Ok(places)) if own <= places as usize => self,
            (_, Ok(0)) => self.to_whole(
                |decimal| decimal.round_dp_with_strategy(0, AWAY),
                f64::round,
            ),
            (_, Ok(places)) if let Some(decimal) = self.decimal() => {
                Self::from_decimal(decimal.round_dp_with_strategy(places, AWAY))
            }
            _ => {
                let step = Number::from(10).pow(Number::from(places).neg());
                let rounded = step.and_then(|step| self.div(step)?.round(0).mul(step));
                rounded.unwrap_or(if places < 0 { Number::default() } else { self })
            }
        }
    }

    /// The same, but halves go to the even neighbour, so that many roundings have no bias.
    pub(crate) fn round_to_even(self, places: i64) -> Self {
        let away = self.round(places);
        let toward_zero = || {
            let step = Number::from(10).pow(Number::from(places).neg())?;
            let excess = away.sub(self)?;
            let is_half = excess.abs().mul(2.into())? == step;
            let is_odd = !away.div(step)?.rem(2.into())?.is_zero();
            if is_half && is_odd {
                self.sub(excess)
            } else {
                None
            }
        };
        toward_zero().unwrap_or(away)
    }

    fn to_whole(self, decimals: impl FnOnce(&Decimal) -> Decimal, doubles: fn(f64) -> f64) -> Self {
        match (self.0, self.decimal()) {
            (Short(_, 0), _) => self,
            (_, Some(decimal)) => decimals(&decimal).to_i128().map_or(self, Number::from),
            (_, None) => Self::from_f64(doubles(self.as_f64())).unwrap_or(self),
        }
    }

    /// Gives its spelling to `write`, in pieces.
    #[inline]
    pub(super) fn spell<E>(self, mut write: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        let mut buffer = itoa::Buffer::new();
        let (mut text, mut places) = match self.0 {
            Short(digits, places) => (buffer.format(digits), places),
            Repr::Decimal(decimal) => (buffer.format(decimal.mantissa()), decimal.scale() as usize),
            // JSON can spell a number past a double's range, though not infinity.
            Double(double) if double.is_infinite() => {
                return write(&format!("{}e999", double.signum()));
            }
            Double(double) => return write(&format!("{double:e}")),
        };
        if text == "0" {
            return write(text);
        }
        while places > 0
            && let Some(shorter) = text.strip_suffix('0')
        {
            text = shorter;
            places -= 1;
        }
        let (sign, unsigned) = text.split_at(usize::from(text.starts_with('-')));
        match unsigned.len().checked_sub(places) {
            _ if places == 0 => write(text),
            Some(1..) => [
                &text[..text.len() - places],
                ".",
                &text[text.len() - places..],
            ]
            .into_iter()
            .try_for_each(write),
            _ => [sign, "0.", &"0".repeat(places - unsigned.len()), unsigned]
                .into_iter()
                .try_for_each(write),
        }
    }

    fn cmp_mixed(self, other: Self) -> Ordering {
        match (self.decimal(), other.decimal()) {
            (Some(a), Some(b)) => a.cmp(&b),
            // A double never spells what a decimal does, so a tie in rounding is still not equality.
            (a, b) => self
                .as_f64()
                .total_cmp(&other.as_f64())
                .then(a.is_none().cmp(&b.is_none())),
        }
    }
}

/// The integer or decimal that well-formed `text` spells, where one can hold all of its digits.
fn exactly(text: &str) -> Option<Number> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let all_digits = || {
        whole
            .bytes()
            .chain(fraction.bytes())
            .filter(u8::is_ascii_digit)
    };
    let trailing_zeros = all_digits()
        .rev()
        .take_while(|&digit| digit == b'0')
        .count();
    let mut significant = all_digits().take(all_digits().count() - trailing_zeros);
    let size = significant.try_fold(0_i128, |size, digit| {
        size.checked_mul(10)?.checked_add((digit - b'0').into())
    })?;
    if size == 0 {
        return Some(Number::default());
    }
    let mantissa = if text.starts_with('-') { -size } else { size };
    let power =
        i64::from(exponent.parse::<i32>().ok()?) + trailing_zeros as i64 - fraction.len() as i64;
    let decimal = match u32::try_from(power) {
        Ok(power) => {
            Decimal::try_from_i128_with_scale(mantissa.checked_mul(10_i128.checked_pow(power)?)?, 0)
        }
        Err(_) => Decimal::try_from_i128_with_scale(mantissa, (-power).try_into().ok()?),
    };
    decimal.ok().map(Number::from_decimal)
}

impl Default for Number {
    fn default() -> Self {
        Number(Short(0, 0))
    }
}

impl From<i128> for Number {
    #[inline]
    fn from(integer: i128) -> Self {
        let wide = || {
            Decimal::try_from_i128_with_scale(integer, 0)
                .map_or(Double(integer as f64), Repr::Decimal)
        };
        Number(i64::try_from(integer).map_or_else(|_| wide(), |integer| Short(integer, 0)))
    }
}

macro_rules! from_integers {
    ($($integer:ty)*) => {$(
        impl From<$integer> for Number {
            #[inline]
            fn from(integer: $integer) -> Self {
                (integer as i128).into()
            }
        }
    )*};
}
from_integers!(i8 i16 i32 i64 u16 u32 u64 usize);

impl Ord for Number {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        let (Short(a, a_places), Short(b, b_places)) = (self.0, other.0) else {
            return self.cmp_mixed(*other);
        };
        // Always widened, since data flips at random between as many places and one fewer.
        let widened =
            |digits: i64, places: usize| i128::from(digits) * i128::from(POWERS_OF_TEN[places]);
        widened(a, b_places).cmp(&widened(b, a_places))
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Hash for Number {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match (self.as_i64(), self.decimal()) {
            (Some(integer), _) => integer.hash(state),
            (None, Some(decimal)) => decimal.hash(state),
            (None, None) => self.as_f64().to_bits().hash(state),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spell(|piece| f.write_str(piece))
    }
}

/// Whether digits with an `e` among them are padded with zeros, as `00e1` is, or would be no longer written out, as
/// `12e1` would. Nobody writes a number so, and as numbers they would equal the ids `0000` and `0120`.
fn is_hexadecimal_id(cell: &str) -> bool {
    let Some((mantissa, power)) = cell.split_once(['e', 'E']) else {
        return false;
    };
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_padded = mantissa.starts_with('0') || (power.len() > 1 && power.starts_with('0'));
    let saves_nothing = mantissa.len() > 1 && matches!(power, "0" | "1" | "2");
    is_digits(mantissa) && is_digits(power) && (is_padded || saves_nothing)
}
