//! Reads the value of an aggregate's argument, and puts it in the column of its class.

use super::aggregate::{Class, Reading};
use super::block::ColumnBuilder;
use super::digits::Digits;
use super::encoding::{push_key, push_value};
use super::packed::Packed;
use super::sort_key::length_bytes;
use crate::expr::Expected;
use crate::record::Record;
use crate::value::{Kind, Number, Value, duration};

/// An exact sum has a digit for each power of ten between its terms, so their exponents may not be beyond this.
const MOST_EXPONENT: u32 = 400;

/// Why an aggregate could not take a value.
#[derive(Clone, Copy)]
pub(super) enum LeftOut {
    WrongType(Kind, Expected),
    OutOfRange,
}

/// Takes one argument's value for one record.
pub(super) struct ArgumentSink<'s, 'r> {
    pub columns: &'s mut [ColumnBuilder; Class::ALL.len()],
    pub key: u32,
    pub serial: u64,
    pub record: &'s Record<'r>,
}

impl ArgumentSink<'_, '_> {
    /// Takes a value that is not null.
    #[inline(always)]
    pub fn take(&mut self, value: &Value<'_>, reading: Reading) -> Result<(), LeftOut> {
        match reading {
            Reading::Presence if value.as_bool() == Some(false) => {}
            Reading::Presence => self.count(),
            Reading::Amount | Reading::Ordered => return self.take_ordered(value, reading),
            Reading::Key => self.push_listed(Class::Other, |out| push_key(value, out)),
            Reading::Whole => self.push_listed(Class::Other, |out| push_value(value, out)),
        }
        Ok(())
    }

    /// Takes the commonest value of all, a short number where a number is wanted, and says whether it was one.
    #[inline(always)]
    pub fn take_short(&mut self, value: &Value<'_>, reading: Reading) -> bool {
        if matches!(reading, Reading::Amount | Reading::Ordered)
            && let Some(number) = short_number(value)
        {
            self.push(Class::Number, number);
            return true;
        }
        false
    }

    /// Takes an amount or an ordered value.
    fn take_ordered(&mut self, value: &Value<'_>, reading: Reading) -> Result<(), LeftOut> {
        if self.take_short(value, reading) {
            return Ok(());
        }
        let is_plain = value.tag().is_none();
        if let Some(number) = value.to_number() {
            if matches!(&number, Value::Numeral(digits) if !is_in_range(digits)) {
                return Err(LeftOut::OutOfRange);
            }
            self.push_number(Class::Number, &number);
        } else if is_plain && let Some(length) = value.as_duration() {
            self.push_number(Class::Duration, &duration::nanos(length).into());
        } else if reading == Reading::Amount {
            return Err(LeftOut::WrongType(value.kind(), Expected::A(Kind::Number)));
        } else if is_plain && let Some(time) = value.as_time() {
            self.push_listed(Class::Time, |out| {
                out.extend(length_bytes(time.since_epoch()));
                push_value(value, out);
            });
        } else if value.kind() == Kind::Text && value.order(value).is_some() {
            self.push_listed(Class::Other, |out| push_value(value, out));
        } else {
            return Err(LeftOut::WrongType(value.kind(), Expected::Ordered));
        }
        Ok(())
    }

    /// A number that does not fit in a word is listed as its spelling.
    fn push_number(&mut self, class: Class, number: &Value<'_>) {
        match short_number(number) {
            Some(short) => self.push(class, short),
            None => self.push_listed(class, |out| number.push_json(out)),
        }
    }

    #[inline]
    fn push_listed(&mut self, class: Class, write: impl FnOnce(&mut Vec<u8>)) {
        let value = self.columns[class as usize].list(write);
        self.push(class, value);
    }

    /// Takes a value of which only the presence matters.
    #[inline(always)]
    pub fn count(&mut self) {
        let column = &mut self.columns[Class::Other as usize];
        column.note(self.record, self.serial);
        column.count(self.key);
    }

    #[inline(always)]
    fn push(&mut self, class: Class, value: Packed) {
        let column = &mut self.columns[class as usize];
        column.note(self.record, self.serial);
        column.push(self.key, value);
    }
}

#[inline(always)]
fn short_number(value: &Value<'_>) -> Option<Packed> {
    let (digits, places) = match value {
        Value::Number(number) => number.as_short()?,
        Value::Untyped(text) | Value::Text(text) => Number::parse_short(text.as_bytes())?,
        _ => return None,
    };
    Packed::short(digits, places)
}

fn is_in_range(spelling: &str) -> bool {
    let is_finite = Number::parse(spelling).is_some_and(|number| number.as_f64().is_finite());
    is_finite && Digits::new(spelling).exponent.unsigned_abs() <= MOST_EXPONENT
}
