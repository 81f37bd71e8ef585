//! Sums that lose no digit, however many the terms have between them.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::digits::Digits;
use crate::value::{Number, Value};

/// The count and the exact sum of some numbers.
#[derive(Clone, Debug, Default)]
pub(super) struct Total {
    pub count: u64,
    /// The sum of the terms that have fitted here: its digits, and how many of them follow the point.
    digits: i64,
    places: u8,
    rest: Option<Box<LongSum>>,
}

impl Total {
    #[inline]
    pub fn add_short(&mut self, digits: i64, places: u8) {
        self.count += 1;
        if self.try_add(digits, places).is_none() {
            let rest = self.rest.get_or_insert_default();
            rest.add(digits.into(), -i32::from(places));
        }
    }

    #[inline]
    fn try_add(&mut self, digits: i64, places: u8) -> Option<()> {
        let common = self.places.max(places);
        let own = rescaled(self.digits, self.places, common)?;
        self.digits = own.checked_add(rescaled(digits, places, common)?)?;
        self.places = common;
        Some(())
    }

    /// Adds a number of any length.
    pub fn add_spelt(&mut self, spelling: &str) {
        self.count += 1;
        let rest = self.rest.get_or_insert_default();
        let number = Digits::new(spelling);
        let sign = if number.is_negative { -1 } else { 1 };
        let mut power = number.exponent;
        let mut digits = number.iter().peekable();
        while digits.peek().is_some() {
            let mut piece = 0;
            for digit in digits.by_ref().take(MOST_PLACES) {
                piece = piece * 10 + i128::from(digit - b'0');
                power -= 1;
            }
            rest.add(sign * piece, power);
        }
    }

    pub fn mean(&self) -> Option<Number> {
        self.short_mean()
            .or_else(|| self.sum().as_number()?.div(self.count.into()))
    }

    /// The mean if three more places hold it exactly, as they do for most small counts. Long division is slow.
    fn short_mean(&self) -> Option<Number> {
        let places = self.places + 3;
        if self.rest.is_some() || usize::from(places) > MOST_PLACES {
            return None;
        }
        let digits = rescaled(self.digits, self.places, places)?;
        let count = i64::try_from(self.count).ok()?;
        if digits.checked_rem(count)? == 0 {
            Some(Number::from_short(digits / count, places))
        } else {
            None
        }
    }

    pub fn sum(&self) -> Value<'static> {
        let Some(rest) = &self.rest else {
            return Number::from_short(self.digits, self.places).into();
        };
        let mut whole = LongSum::clone(rest);
        whole.add(self.digits.into(), -i32::from(self.places));
        Value::parse_number(&whole.spelling())
            .unwrap_or_default()
            .into_owned()
    }
}

/// The most places that a short number has.
const MOST_PLACES: usize = 18;

/// The digits of the same number with more places, if they fit.
#[inline]
pub(super) fn rescaled(digits: i64, places: u8, more_places: u8) -> Option<i64> {
    const POWERS: [i64; MOST_PLACES + 1] = {
        let mut powers = [1; MOST_PLACES + 1];
        let mut exponent = 0;
        while exponent <= MOST_PLACES {
            powers[exponent] = 10_i64.pow(exponent as u32);
            exponent += 1;
        }
        powers
    };
    digits.checked_mul(POWERS[usize::from(more_places - places)])
}

/// The sum's multiple of each power of ten. Terms have at most 64 bits, so nothing is carried until the end.
#[derive(Clone, Debug, Default)]
struct LongSum(BTreeMap<i32, i128>);

impl LongSum {
    fn add(&mut self, multiple: i128, power: i32) {
        *self.0.entry(power).or_default() += multiple;
    }

    fn spelling(&self) -> String {
        let lowest = self.0.keys().next().map_or(0, |power| *power.min(&0));
        let (sign, digits) = match self.carried(1, lowest) {
            Some(digits) => ("", digits),
            None => ("-", self.carried(-1, lowest).unwrap_or_default()),
        };
        let digits = digits.iter().rev().join("");
        let (whole, fraction) = digits.split_at(digits.len() - lowest.unsigned_abs() as usize);
        let whole = whole.trim_start_matches('0');
        let zero = if whole.is_empty() { "0" } else { "" };
        let fraction = fraction.trim_end_matches('0');
        let point = if fraction.is_empty() { "" } else { "." };
        format!("{sign}{zero}{whole}{point}{fraction}")
    }

    /// The digits of the sum times `sign`, from the power `lowest` up. There are none if that is negative.
    fn carried(&self, sign: i128, lowest: i32) -> Option<Vec<u8>> {
        let highest = self.0.keys().next_back().map_or(0, |power| *power.max(&0));
        let mut digits = Vec::new();
        let mut carry = 0;
        let mut power = lowest;
        while power <= highest || carry > 0 {
            carry += sign * self.0.get(&power).unwrap_or(&0);
            digits.push(carry.rem_euclid(10) as u8);
            carry = carry.div_euclid(10);
            power += 1;
        }
        if carry < 0 { None } else { Some(digits) }
    }
}
