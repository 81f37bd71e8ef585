//! Sums that lose no digit, however many the terms have between them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;

use super::block::Run;
use super::cache::fetch;
use super::digits::Digits;
use super::packed::{Packed, Unpacked};
use crate::value::{Number, Value};

/// The count and the exact sum of each group's numbers.
#[derive(Debug, Default)]
pub(super) struct Sums {
    totals: Vec<Total>,
    /// The part of a group's sum that did not fit in its word. Few groups have one.
    rests: HashMap<usize, LongSum>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Total {
    count: u64,
    /// It is always a short number.
    short: Packed,
}

impl Total {
    /// The digits of the short part, and how many of them follow the point.
    #[inline]
    fn digits(self) -> (i64, u8) {
        match self.short.unpack() {
            Unpacked::Short(digits, places) => (digits, places),
            Unpacked::Listed(_) => unreachable!("a total's word is never listed"),
        }
    }

    #[inline]
    fn plus(self, digits: i64, places: u8) -> Option<Packed> {
        let (own_digits, own_places) = self.digits();
        let common = own_places.max(places);
        let own = rescaled(own_digits, own_places, common)?;
        Packed::short(own.checked_add(rescaled(digits, places, common)?)?, common)
    }

    /// The mean if three more places hold it exactly, as they do for most small counts. Long division is slow.
    #[inline]
    fn short_mean(self) -> Option<Number> {
        let (digits, own_places) = self.digits();
        let places = own_places + 3;
        if usize::from(places) > MOST_PLACES {
            return None;
        }
        let digits = rescaled(digits, own_places, places)?;
        let count = i64::try_from(self.count).ok()?;
        if digits.checked_rem(count)? == 0 {
            Some(Number::from_short(digits / count, places))
        } else {
            None
        }
    }
}

impl Sums {
    pub fn grow(&mut self, groups: usize) {
        self.totals.resize(groups, Total::default());
    }

    pub fn fetch(&self) {
        fetch(&self.totals, |total| total.count);
    }

    pub fn count(&self, group: usize) -> u64 {
        self.totals[group].count
    }

    #[inline]
    pub fn add(&mut self, group: usize, run: Run<'_>) {
        let mut total = self.totals[group];
        total.count += run.values.len() as u64;
        for value in run.values {
            match value.unpack() {
                Unpacked::Short(digits, places) => match total.plus(digits, places) {
                    Some(sum) => total.short = sum,
                    None => {
                        self.rest(group).add_short(total);
                        total.short = *value;
                    }
                },
                Unpacked::Listed(position) => self.rest(group).add_spelt(run.spelling(position)),
            }
        }
        self.totals[group] = total;
    }

    #[cold]
    fn rest(&mut self, group: usize) -> &mut LongSum {
        self.rests.entry(group).or_default()
    }

    #[inline]
    pub fn mean(&self, group: usize) -> Option<Number> {
        let total = self.totals[group];
        if !self.rests.contains_key(&group)
            && let Some(mean) = total.short_mean()
        {
            return Some(mean);
        }
        self.sum(group).as_number()?.div(total.count.into())
    }

    pub fn sum(&self, group: usize) -> Value<'static> {
        let total = self.totals[group];
        let Some(rest) = self.rests.get(&group) else {
            let (digits, places) = total.digits();
            return Number::from_short(digits, places).into();
        };
        let mut whole = rest.clone();
        whole.add_short(total);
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

    fn add_short(&mut self, total: Total) {
        let (digits, places) = total.digits();
        self.add(digits.into(), -i32::from(places));
    }

    /// Adds a number of any length.
    fn add_spelt(&mut self, spelling: &str) {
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
            self.add(sign * piece, power);
        }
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
