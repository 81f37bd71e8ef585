//! `+`, `-`, `*`, `/`, `div` and `%`, on every type that has them.

use foldhash::HashSet;
use jiff::SignedDuration;

use super::evaluate::Evaluator;
use super::gap::{Expected, within_limits};
use super::{Gap, GapKind, Node, Outcome};
use crate::budget;
use crate::syntax::Arithmetic::{self, Add, Divide, DivideWhole, Multiply, Remainder, Subtract};
use crate::value::duration::{duration_of, nanos};
use crate::value::time::parse_time;
use crate::value::{Kind, Number, Object, Text, Time, Value, is_local_date};

impl<'a> Evaluator<'a, '_> {
    pub fn calculate(&mut self, node: &'a Node, signs: &[Arithmetic]) -> Outcome<'a> {
        let mut left = self.operand(&node.operands[0])?;
        for (sign, right_node) in signs.iter().zip(&node.operands[1..]) {
            let right = self.operand(right_node)?;
            let _room = match left {
                Value::Number(_) => None,
                Value::Object(_) => Some(self.reserve_sum(&left, &right, node)?),
                _ if *sign == Add => Some(self.reserve_sum(&left, &right, node)?),
                _ => None,
            };
            let dropped_from = match &left {
                Value::Object(object) if *sign == Subtract => Some(object.clone()),
                _ => None,
            };
            left = Operation {
                sign: *sign,
                node,
                left: &node.operands[0],
                right: right_node,
            }
            .apply(left, &right)?;
            if let Some(object) = dropped_from {
                self.refuse_near_keys(&object, &right, right_node)?;
            }
        }
        Ok(left)
    }
}

/// One sign between two values, with the nodes that a gap can blame.
pub(super) struct Operation<'a> {
    pub sign: Arithmetic,
    pub node: &'a Node,
    pub left: &'a Node,
    pub right: &'a Node,
}

impl<'a> Operation<'a> {
    #[inline]
    pub fn apply(&self, left: Value<'a>, right: &Value<'a>) -> Outcome<'a> {
        match (&left, right) {
            (Value::Number(a), Value::Number(b)) => self.on_numbers(*a, *b).map(Value::Number),
            _ if self.sign == Add => self.add(left, right),
            (Value::Object(object), _) if self.sign == Subtract => self.without_keys(object, right),
            _ => self.on_quantities(&left, right),
        }
    }

    #[inline]
    fn on_numbers(&self, a: Number, b: Number) -> Result<Number, Gap<'a>> {
        let result = match self.sign {
            Add => a.add(b),
            Subtract => a.sub(b),
            Multiply => a.mul(b),
            _ if b.is_zero() => return Err(Gap::new(GapKind::DivisionByZero, self.right)),
            Divide => a.div(b),
            DivideWhole => a.div_whole(b),
            Remainder => a.rem(b),
        };
        self.in_range(result)
    }

    fn in_range<T>(&self, result: Option<T>) -> Result<T, Gap<'a>> {
        result.ok_or(Gap::new(GapKind::OutOfRange, self.node))
    }

    fn add(&self, left: Value<'a>, right: &Value<'a>) -> Outcome<'a> {
        let joined = match (left, right) {
            (Value::List(mut list), Value::List(more)) => {
                list.extend(more.iter());
                Value::List(list)
            }
            (Value::Object(mut object), Value::Object(more)) => {
                object.extend(more.iter());
                Value::Object(object)
            }
            (left, _) if self.joins_text(&left, right)? => {
                let start = if let Value::Text(text) = left {
                    text
                } else {
                    left.to_text()
                };
                Value::Text(start.append(&right.to_text()))
            }
            (left, _) => return self.on_quantities(&left, right),
        };
        within_limits(joined, self.node)
    }

    fn without_keys(&self, object: &Object<'a>, keys: &Value<'a>) -> Outcome<'a> {
        let key_of = |key: &Value<'a>| key.as_text().filter(|_| !key.is_null()).cloned();
        let dropped: HashSet<Text<'a>> = match keys {
            Value::List(list) => {
                let wrong = |key| Gap::wrong_element(self.right, &key, Expected::A(Kind::Text));
                let keys = list
                    .iter()
                    .map(|key| key_of(&key).ok_or_else(|| wrong(key)));
                keys.collect::<Result<_, _>>()?
            }
            key => {
                let wrong = || Gap::wrong(self.right, key, Expected::Keys);
                HashSet::from_iter([key_of(key).ok_or_else(wrong)?])
            }
        };
        budget::spend(
            object.json().map_or(0, str::len)
                + (object.fields().len() + dropped.len()) * size_of::<Value>(),
        );
        let kept = object.entries().filter(|(key, _)| !dropped.contains(key));
        Ok(Value::Object(kept.collect()))
    }

    /// Whether `+` joins these two as text. It fails where that would hide a calculation that cannot be made.
    fn joins_text(&self, left: &Value<'a>, right: &Value<'a>) -> Result<bool, Gap<'a>> {
        refuse_beside_number(self.left, left, right)?;
        refuse_beside_number(self.right, right, left)?;
        let is_amount_field = |node: &Node, value: &Value<'_>| {
            node.is_path() && value.as_str().is_some_and(is_amount)
        };
        if left.kind() == Kind::Text
            && right.kind() == Kind::Text
            && is_amount_field(self.left, left)
            && is_amount_field(self.right, right)
            && !is_time(left)
        {
            return Err(Gap::new(GapKind::AmbiguousSum, self.left));
        }
        if is_moved_by(left, right) || is_moved_by(right, left) {
            return Ok(false);
        }
        // Text that ends in a space is waiting for more, and is not yet a date.
        if left.as_str().is_some_and(|text| text.ends_with(' '))
            && left.kind() == Kind::Text
            && !self.left.is_path()
            && !matches!(right, Value::Null | Value::List(_) | Value::Object(_))
        {
            return Ok(true);
        }
        if is_time(left) && !right.is_null() {
            return Err(Gap::new(GapKind::JoinedTime, self.right));
        }
        // A cell is text here only where it cannot be the number or null that it is written as.
        let is_text = |value: &Value<'_>| value.kind() == Kind::Text;
        if left.as_str().is_some_and(is_local_date)
            && (!is_text(right) || right.as_duration().is_some())
        {
            return Err(Gap::wrong(self.left, left, Expected::A(Kind::Time)));
        }
        let is_scalar =
            |value: &Value<'_>| !matches!(value, Value::Null | Value::List(_) | Value::Object(_));
        Ok((is_text(left) || is_text(right)) && is_scalar(left) && is_scalar(right))
    }

    /// Numbers, times and durations, each of which text may spell.
    fn on_quantities(&self, left: &Value<'a>, right: &Value<'a>) -> Outcome<'a> {
        let duration = |count: Number| self.in_range(duration_of(count, 1)).map(Value::Duration);
        let numbers = (left.as_number(), right.as_number());
        if let (Some(a), Some(b)) = numbers {
            return self.on_numbers(a, b).map(Value::Number);
        }
        let moved = |time: Time, by: Option<SignedDuration>| {
            self.in_range(by.and_then(|by| time.checked_add(by)))
                .map(Value::Time)
        };
        match (
            self.sign,
            (left.as_time(), right.as_time()),
            (left.as_duration(), right.as_duration()),
            numbers,
        ) {
            (Add, (Some(time), _), (_, Some(by)), _) | (Add, (_, Some(time)), (Some(by), _), _) => {
                moved(time, Some(by))
            }
            (Subtract, (Some(time), _), (_, Some(by)), _) => moved(time, by.checked_neg()),
            (Subtract, (Some(a), Some(b)), ..) => {
                Ok(Value::Duration(a.since_epoch() - b.since_epoch()))
            }
            (Add | Subtract | Remainder, _, (Some(a), Some(b)), _) => {
                duration(self.on_numbers(nanos(a), nanos(b))?)
            }
            (Divide | DivideWhole, _, (Some(a), Some(b)), _) => {
                self.on_numbers(nanos(a), nanos(b)).map(Value::Number)
            }
            (Multiply | Divide, _, (Some(a), _), (_, Some(b)))
            | (Multiply, _, (_, Some(a)), (Some(b), _)) => duration(self.on_numbers(nanos(a), b)?),
            _ => Err(self.mismatch(left, right)),
        }
    }

    /// Blames the right side where the left could have gone with something else.
    fn mismatch(&self, left: &Value<'a>, right: &Value<'a>) -> Gap<'a> {
        let need = match (self.sign, left.kind()) {
            (Add, Kind::Text) => Expected::Scalar,
            (Add, kind @ (Kind::List | Kind::Object)) if right.kind() != Kind::Number => {
                Expected::A(kind)
            }
            (Add | Subtract, Kind::Time | Kind::Duration) => Expected::A(Kind::Duration),
            (_, Kind::Duration) => Expected::A(Kind::Number),
            (_, Kind::Time) => return Gap::wrong(self.left, left, Expected::Amount),
            _ if left.as_number().is_some() && !matches!(right, Value::Duration(_)) => {
                Expected::A(Kind::Number)
            }
            (Multiply | Divide | DivideWhole | Remainder, _) if left.as_number().is_some() => {
                Expected::A(Kind::Number)
            }
            (Add | Subtract, _) if matches!(right, Value::Duration(_) | Value::Time(_)) => {
                return Gap::wrong(self.left, left, Expected::A(Kind::Time));
            }
            _ => return Gap::wrong(self.left, left, Expected::A(Kind::Number)),
        };
        Gap::wrong(self.right, right, need)
    }
}

/// Fails for text that was surely meant to be added to the number beside it, and not joined.
fn refuse_beside_number<'a>(
    node: &'a Node,
    text: &Value<'_>,
    other: &Value<'_>,
) -> Result<(), Gap<'a>> {
    if text.kind() != Kind::Text || other.kind() != Kind::Number {
        return Ok(());
    }
    let is_data = node.is_path();
    match text {
        Value::Text(_) if text.as_number().is_some() && (is_data || other.as_str().is_none()) => {
            Err(Gap::new(GapKind::AmbiguousSum, node))
        }
        Value::Text(text) if !(is_data && stands_for_number(text)) => Ok(()),
        Value::Untyped(_) if !is_data => Ok(()),
        _ if is_time(text) => Ok(()),
        _ => Err(Gap::wrong(node, text, Expected::Addend)),
    }
}

/// Whether text is an amount such as `$12.50`, or what exports write for a missing one.
fn stands_for_number(text: &str) -> bool {
    const MISSING: [&str; 7] = ["", "-", "n/a", "na", "nan", "null", "none"];
    is_amount(text)
        || MISSING
            .iter()
            .any(|word| word.eq_ignore_ascii_case(text.trim_ascii()))
}

fn is_amount(text: &str) -> bool {
    !text.contains(char::is_alphabetic) && text.contains(|c: char| c.is_ascii_digit())
}

fn is_time(value: &Value<'_>) -> bool {
    matches!(value, Value::Time(_))
        || value
            .as_str()
            .is_some_and(|text| parse_time(text).is_some())
}

/// Whether `value + by` is a later time or a longer duration.
fn is_moved_by(value: &Value<'_>, by: &Value<'_>) -> bool {
    match by {
        Value::Duration(_) => value.as_time().is_some() || value.as_duration().is_some(),
        _ => is_time(value) && by.as_duration().is_some(),
    }
}

pub(super) fn negate<'a>(value: &Value<'a>, node: &'a Node) -> Outcome<'a> {
    let negated = match value {
        Value::Duration(duration) => duration.checked_neg().map(Value::Duration),
        Value::Numeral(digits) if value.kind() == Kind::Number => {
            Some(Value::Numeral(match digits.strip_prefix('-') {
                Some(unsigned) => unsigned.to_owned().into(),
                None => format!("-{}", digits.trim_start_matches('+')).into(),
            }))
        }
        other => other.as_number().map(|number| number.neg().into()),
    };
    negated.ok_or_else(|| Gap::wrong(node, value, Expected::A(Kind::Number)))
}
