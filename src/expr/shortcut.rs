//! The commonest tests of all, in a form that takes a few instructions for each record.

use crate::syntax::{Comparison, Test, Verb};
use crate::value::{Number, Value, same_text};

/// A test against a constant, before any negation.
#[derive(Debug)]
pub(super) enum Shortcut {
    None,
    Compare(Comparison, Number),
    Equal(Box<str>),
}

impl Shortcut {
    pub fn new(test: Test, right: &Value<'_>) -> Self {
        match (test.verb, right) {
            _ if test.folds_case => Shortcut::None,
            (Verb::Compare(comparison), Value::Number(number)) => {
                Shortcut::Compare(comparison, *number)
            }
            // An address is not simply unequal to a network.
            (Verb::Compare(Comparison::Equal), Value::Text(text)) if !right.is_ip() => {
                Shortcut::Equal((&**text).into())
            }
            _ => Shortcut::None,
        }
    }

    /// The answer for a left side of the constant's type. Any other is given back.
    #[inline(always)]
    pub fn apply<'a>(&self, left: Value<'a>) -> Result<bool, Value<'a>> {
        match (self, left) {
            (Shortcut::Compare(comparison, right), Value::Number(left)) => {
                Ok(comparison.accepts(left.cmp(right)))
            }
            (Shortcut::Compare(comparison, right), Value::Untyped(cell)) => {
                match Number::parse_short(cell.as_bytes()) {
                    Some((digits, places)) => {
                        Ok(comparison.accepts(Number::from_short(digits, places).cmp(right)))
                    }
                    None => Err(Value::Untyped(cell)),
                }
            }
            // Moving the text out would stall the processor.
            (Shortcut::Equal(right), Value::Text(ref left) | Value::Untyped(ref left)) => {
                Ok(same_text(left, right))
            }
            (_, left) => Err(left),
        }
    }
}
