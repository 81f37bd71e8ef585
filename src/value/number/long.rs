//! Compares numbers of any length by their digits.

use std::cmp::Ordering;

use super::Number;

/// A number as it compares: with no digit rounded away.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exact<'t> {
    Held(Number),
    /// The well-formed spelling of one that a `Number` would round.
    Long(&'t str),
}

impl<'t> Exact<'t> {
    /// Reads what `Number::parse` does.
    #[inline]
    pub fn parse(text: &'t str) -> Option<Self> {
        if let Some((digits, places)) = Number::parse_short(text.as_bytes()) {
            return Some(Exact::Held(Number::from_short(digits, places)));
        }
        if let Some(number) = Number::parse_plain(text.as_bytes()) {
            return Some(Exact::Held(number));
        }
        Number::parse(text)?;
        Some(super::exactly(text).map_or(Exact::Long(text), Exact::Held))
    }

    pub fn is_whole(self) -> bool {
        match self {
            Exact::Held(number) => number == number.trunc(),
            Exact::Long(text) => {
                let long = Scientific::new(text);
                long.exponent >= long.digits.len() as i128
            }
        }
    }

    pub fn scientific(self) -> Scientific {
        match self {
            Exact::Held(number) => Scientific::new(&number.to_string()),
            Exact::Long(text) => Scientific::new(text),
        }
    }
}

/// `0.digits` times ten to the `exponent`, with no zero at either end of the digits.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Scientific {
    sign: Ordering,
    exponent: i128,
    digits: String,
}

impl Scientific {
    fn new(text: &str) -> Self {
        let (mantissa, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.trim_start_matches(['+', '-']);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all_digits = format!("{whole}{fraction}");
        let significant = all_digits.trim_start_matches('0');
        if significant.is_empty() {
            return Scientific {
                sign: Ordering::Equal,
                exponent: 0,
                digits: String::new(),
            };
        }
        let farthest = if power.starts_with('-') {
            i128::MIN
        } else {
            i128::MAX
        };
        let power: i128 = power.parse().unwrap_or(farthest);
        Scientific {
            sign: if mantissa.starts_with('-') {
                Ordering::Less
            } else {
                Ordering::Greater
            },
            exponent: power.saturating_add(significant.len() as i128 - fraction.len() as i128),
            digits: significant.trim_end_matches('0').into(),
        }
    }

    #[cold]
    fn compare(&self, other: &Self) -> Ordering {
        let by_size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign.is_lt() {
            by_size.reverse()
        } else {
            by_size
        })
    }
}

impl Ord for Exact<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Exact::Held(a), Exact::Held(b)) => a.cmp(b),
            _ => self.scientific().compare(&other.scientific()),
        }
    }
}

impl PartialOrd for Exact<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Exact<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Exact<'_> {}
