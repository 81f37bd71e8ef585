//! What a rule needs of single slots, without which it cannot match.

use itertools::Itertools;

use crate::expr::{Code, Node};
use crate::syntax::{Comparison, Verb};
use crate::value::{EqualityKey, Value};

/// A rule is filed by no more tests than this, which bounds the depth of the index.
pub(crate) const MOST_REQUIREMENTS: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub slot: usize,
    pub test: RequiredValue,
}

#[derive(Clone, Debug)]
pub(crate) enum RequiredValue {
    OneOf(Vec<EqualityKey<'static>>),
    Prefix(String),
    /// With both ends, since rounding to a double keeps order but not every difference.
    Between(f64, f64),
}

impl RequiredValue {
    pub fn is_set(&self) -> bool {
        matches!(self, RequiredValue::OneOf(keys) if keys.len() > 1)
    }
}

/// Adds what a condition needs. `slot_of` gives the slot whose value decides that of a node.
pub(crate) fn gather_requirements(
    condition: &Node,
    slot_of: &impl Fn(&Node) -> Option<usize>,
    requirements: &mut Vec<Requirement>,
) {
    if let Code::And = condition.code {
        for term in &condition.operands {
            gather_requirements(term, slot_of, requirements);
        }
        return;
    }
    let Some(new) = requirement(condition, slot_of) else {
        return;
    };
    for old in requirements
        .iter_mut()
        .take(MOST_REQUIREMENTS)
        .filter(|old| old.slot == new.slot)
    {
        if let (RequiredValue::Between(low, high), RequiredValue::Between(least, most)) =
            (&mut old.test, &new.test)
        {
            return (*low, *high) = (low.max(*least), high.min(*most));
        }
    }
    requirements.push(new);
}

fn requirement(condition: &Node, slot_of: &impl Fn(&Node) -> Option<usize>) -> Option<Requirement> {
    let number = |node: &Node| {
        if let Value::Number(number) = node.constant()? {
            Some(number.as_f64())
        } else {
            None
        }
    };
    // A rule that tests for a network is always offered, so that an address can be doubted there.
    let key = |value: &Value<'static>| match value {
        Value::Text(_) | Value::Number(_) if !value.is_network() => value.equality_key(),
        _ => None,
    };
    match (&condition.code, &condition.operands[..]) {
        (Code::Or, choices) => {
            let choices: Vec<_> = choices
                .iter()
                .map(|choice| requirement(choice, slot_of))
                .collect::<Option<_>>()?;
            let slot = choices
                .iter()
                .map(|choice| choice.slot)
                .all_equal_value()
                .ok()?;
            let keys = |choice: Requirement| {
                if let RequiredValue::OneOf(keys) = choice.test {
                    Some(keys)
                } else {
                    None
                }
            };
            Some(Requirement {
                slot,
                test: RequiredValue::OneOf(
                    choices
                        .into_iter()
                        .map(keys)
                        .collect::<Option<Vec<_>>>()?
                        .concat(),
                ),
            })
        }
        (Code::InRange { negated: false, .. }, [value, low, high]) => Some(Requirement {
            slot: slot_of(value)?,
            test: RequiredValue::Between(number(low)?, number(high)?),
        }),
        (Code::Test(check), [left, right]) if !check.test.negated && !check.test.folds_case => {
            let (slot, verb, other) = match (slot_of(left), check.test.verb) {
                (Some(slot), verb) => (slot, verb, right),
                (None, Verb::Compare(comparison)) => {
                    (slot_of(right)?, Verb::Compare(comparison.mirrored()), left)
                }
                (None, _) => return None,
            };
            let test = match (verb, other.constant()?) {
                (Verb::Compare(Comparison::Equal), value) => {
                    RequiredValue::OneOf(vec![key(value)?])
                }
                (Verb::Compare(Comparison::Less | Comparison::AtMost), _) => {
                    RequiredValue::Between(f64::NEG_INFINITY, number(other)?)
                }
                (Verb::Compare(_), _) => RequiredValue::Between(number(other)?, f64::INFINITY),
                (Verb::In, Value::List(list)) if let Some((low, high)) = list.bounds() => {
                    RequiredValue::Between(low.as_number()?.as_f64(), high.as_number()?.as_f64())
                }
                (Verb::In, Value::List(list)) => {
                    RequiredValue::OneOf(list.iter().map(|item| key(&item)).collect::<Option<_>>()?)
                }
                (Verb::StartsWith, Value::Text(prefix)) => {
                    RequiredValue::Prefix(prefix.to_string())
                }
                _ => return None,
            };
            Some(Requirement { slot, test })
        }
        _ => None,
    }
}
