//! Tests of one path against constants, and whether several of them can hold together.

use foldhash::HashMap;
use itertools::Itertools;

use crate::expr::{Code, Node};
use crate::syntax::{Comparison, Verb};
use crate::value::{Number, Value};

/// `path op constant`
#[derive(Clone)]
pub(super) struct Constraint<'n> {
    pub node: &'n Node,
    pub slot: usize,
    comparison: Comparison,
    /// One, or the elements of an `in` list.
    constants: Vec<Value<'static>>,
    pub negated: bool,
}

/// The terms of an "and", however it is bracketed.
pub(super) fn terms(node: &Node) -> Vec<&Node> {
    if let Code::And = node.code {
        node.operands.iter().flat_map(terms).collect()
    } else {
        vec![node]
    }
}

impl<'n> Constraint<'n> {
    pub fn of(node: &'n Node) -> Option<Self> {
        let Code::Test(check) = &node.code else {
            return None;
        };
        let (slot, constant, is_mirrored) = match (&node.operands[0].code, &node.operands[1].code) {
            (Code::Slot(slot), Code::Const(constant)) => (*slot, constant, false),
            (Code::Const(constant), Code::Slot(slot)) => (*slot, constant, true),
            _ => return None,
        };
        let (comparison, constants) = match (check.test.verb, constant) {
            _ if check.test.folds_case => return None,
            (Verb::Compare(comparison), _) => (
                if is_mirrored {
                    comparison.mirrored()
                } else {
                    comparison
                },
                vec![constant.clone()],
            ),
            (Verb::In, Value::List(list)) if !is_mirrored => {
                (Comparison::Equal, list.iter().collect())
            }
            _ => return None,
        };
        Some(Constraint {
            node,
            slot,
            comparison,
            constants,
            negated: check.test.negated,
        })
    }

    pub fn opposite(&self) -> Self {
        Constraint {
            negated: !self.negated,
            ..self.clone()
        }
    }

    fn answers(&self, value: &Value<'_>) -> impl Iterator<Item = Option<bool>> {
        self.constants
            .iter()
            .map(move |constant| match self.comparison {
                Comparison::Equal => value.equals(constant),
                ordering => value.order(constant).map(|order| ordering.accepts(order)),
            })
    }

    fn holds(&self, value: &Value<'_>) -> bool {
        self.answers(value).any(|answer| answer == Some(true)) != self.negated
    }

    /// Whether the value is of a type that this can test.
    pub fn compares(&self, value: &Value<'_>) -> bool {
        self.constants.is_empty() || self.answers(value).any(|answer| answer.is_some())
    }
}

/// The constraints on one path that no value meets together. Only what is certain is found.
pub(super) fn contradiction<'c, 'n>(
    constraints: &'c [Constraint<'n>],
) -> Option<Vec<&'c Constraint<'n>>> {
    const MOST_CONSTANTS: usize = 1000;
    by_path(constraints)
        .filter(|group| group.len() > 1)
        .find(|group| {
            let constants = || group.iter().flat_map(|constraint| &constraint.constants);
            let is_pinned = group.iter().any(|constraint| {
                constraint.comparison == Comparison::Equal && !constraint.negated
            });
            let is_numeric = constants().all(|constant| matches!(constant, Value::Number(_)));
            (is_pinned || is_numeric)
                && constants().count() <= MOST_CONSTANTS
                && sample(group).is_none()
        })
}

/// For the slot of each path, a value that meets all of its constraints, if one is found for each.
pub(super) fn samples(constraints: &[Constraint<'_>]) -> Option<HashMap<usize, Value<'static>>> {
    by_path(constraints)
        .map(|group| Some((group[0].slot, sample(&group)?)))
        .collect()
}

fn by_path<'c, 'n>(
    constraints: &'c [Constraint<'n>],
) -> impl Iterator<Item = Vec<&'c Constraint<'n>>> {
    let groups = constraints.iter().into_group_map_by(|own| own.slot);
    groups.into_values().sorted_by_key(|group| group[0].slot)
}

/// A value that meets all the constraints on one path.
fn sample(group: &[&Constraint<'_>]) -> Option<Value<'static>> {
    let constants = group.iter().flat_map(|constraint| &constraint.constants);
    let numbers = constants
        .clone()
        .filter_map(|constant| constant.as_number())
        .sorted()
        .collect_vec();
    // Every region that the constants mark off has one of these in it.
    let between = numbers
        .iter()
        .tuple_windows()
        .filter_map(|(low, high)| low.add(*high)?.div(2.into()));
    let beyond = numbers
        .iter()
        .flat_map(|number| [number.add(1.into()), number.sub(1.into())])
        .flatten();
    let others = between
        .chain(beyond)
        .map(|number: Number| Value::Number(number))
        .chain([Value::Null]);
    let mut candidates = constants.cloned().chain(others);
    candidates.find(|value| group.iter().all(|constraint| constraint.holds(value)))
}
