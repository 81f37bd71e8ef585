//! What the index may rely on of a rule.

#[cfg(test)]
mod tests;

use indexmap::IndexMap;

use super::{Engine, Pattern, Rule};
use crate::expr::{Code, MOST_NEEDS, Need, Node, gather_needs};
use crate::syntax::{Comparison, Verb};
use crate::value::Value;

/// Only slots that read the same before the rule is tried, and the same in a record as in its message.
pub(super) fn needs_of(rule: &Rule, engine: &Engine) -> Vec<Need> {
    let (mut needs, mut bound) = (Vec::new(), Vec::<&str>::new());
    for pattern in &rule.patterns {
        match pattern {
            Pattern::Carries(parameter) if parameter.default.is_some() || parameter.of_type.is_some() => {
                bound.push(&parameter.name)
            }
            Pattern::Carries(_) => {}
            Pattern::Condition(condition) => {
                gather_needs(condition, &Node::slot, &mut needs);
                for node in condition.descendants() {
                    match &node.code {
                        Code::Test(check) if check.captures && check.constant.is_none() => return Vec::new(),
                        Code::Test(check) => bound.extend(check.capture_names()),
                        _ => {}
                    }
                }
            }
        }
    }
    needs.retain(|need| {
        let slot = &engine.program.slots[need.slot];
        engine.reads_record(need.slot) && (slot.on_this || !bound.contains(&slot.keys[0].as_str()))
    });
    needs.truncate(MOST_NEEDS);
    needs
}

/// For each slot that some rules test for equality, a constant of each type that they test it with.
///
/// The index passes over a rule whose constant is of another type than the value. That rule's answer is
/// doubtful, so a result must not be given without trying it.
#[derive(Default)]
pub(super) struct TestedTypes(IndexMap<usize, Vec<Value<'static>>>);

impl TestedTypes {
    pub fn of<'r>(rules: impl Iterator<Item = &'r Rule>) -> Self {
        let mut types = TestedTypes::default();
        let conditions = rules.flat_map(|rule| &rule.patterns).filter_map(Pattern::condition);
        for node in conditions.flat_map(Node::descendants) {
            let Code::Test(check) = &node.code else { continue };
            if !matches!(check.test.verb, Verb::Compare(Comparison::Equal) | Verb::In | Verb::StartsWith) {
                continue;
            }
            let slot = node.operands.iter().find_map(Node::slot);
            match (slot, node.operands.iter().find_map(Node::constant)) {
                (Some(slot), Some(Value::List(items))) if check.test.verb == Verb::In => {
                    items.iter().for_each(|item| types.add(slot, item));
                }
                (Some(slot), Some(constant)) => types.add(slot, constant.clone()),
                _ => {}
            }
        }
        types
    }

    fn add(&mut self, slot: usize, constant: Value<'static>) {
        if constant.is_null() {
            return;
        }
        let known = self.0.entry(slot).or_default();
        if known.iter().all(|other| other.kind() != constant.kind()) {
            known.push(constant);
        }
    }

    /// Whether some slot has a value that compares with none of its constants.
    #[inline]
    pub fn has_misfit<'v>(&self, load: impl Fn(usize) -> Option<Value<'v>>) -> bool {
        self.0.iter().any(|(&slot, constants)| {
            load(slot).is_some_and(|value| constants.iter().all(|constant| value.equals(constant).is_none()))
        })
    }
}
