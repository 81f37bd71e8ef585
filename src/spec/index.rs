//! What the index may rely on of a rule.

use indexmap::IndexMap;

use super::{Binding, RulePattern, Spec, SpecRule};
use crate::expr::{Code, MOST_REQUIREMENTS, Node, Requirement, SlotKind, gather_requirements};
use crate::syntax::{Comparison, Verb};
use crate::value::Value;

/// Only slots that read the same before the rule is tried, and the same in a record as in its message.
pub(super) fn requirements_of(rule: &SpecRule, spec: &Spec) -> Vec<Requirement> {
    if rule
        .pattern_bindings()
        .any(|binding| matches!(binding, Binding::UnknownCaptures))
    {
        return Vec::new();
    }
    let bound: Vec<_> = rule
        .pattern_bindings()
        .filter(|binding| binding.changes_value())
        .filter_map(Binding::name)
        .collect();
    let mut requirements = Vec::new();
    for condition in rule.patterns.iter().filter_map(RulePattern::condition) {
        gather_requirements(condition, &Node::slot, &mut requirements);
    }
    requirements.retain(|requirement| {
        let slot = &spec.program.slots[requirement.slot];
        spec.reads_record(requirement.slot)
            && (slot.kind() == SlotKind::This || !bound.contains(&slot.keys()[0].as_str()))
    });
    requirements.truncate(MOST_REQUIREMENTS);
    requirements
}

/// For each slot that some rules test for equality, a constant of each type that they test it with.
///
/// The index passes over a rule whose constant is of another type than the value. That rule's answer is
/// doubtful, so a result must not be given without trying it.
#[derive(Default)]
pub(crate) struct TestedTypes(IndexMap<usize, Vec<Value<'static>>>);

impl TestedTypes {
    pub fn of<'r>(rules: impl Iterator<Item = &'r SpecRule>) -> Self {
        let mut types = TestedTypes::default();
        let conditions = rules
            .flat_map(|rule| &rule.patterns)
            .filter_map(RulePattern::condition);
        for node in conditions.flat_map(Node::descendants) {
            let Code::Test(check) = &node.code else {
                continue;
            };
            if !matches!(
                check.test.verb,
                Verb::Compare(Comparison::Equal) | Verb::In | Verb::StartsWith
            ) {
                continue;
            }
            let slot = node.operands.iter().find_map(Node::slot);
            match (slot, node.operands.iter().find_map(Node::constant)) {
                (Some(slot), Some(Value::List(items))) if check.test.verb == Verb::In => {
                    for item in items.iter() {
                        types.add(slot, item);
                    }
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
    pub fn has_wrong_type<'v>(&self, load: impl Fn(usize) -> Option<Value<'v>>) -> bool {
        self.0.iter().any(|(&slot, constants)| {
            load(slot).is_some_and(|value| {
                constants
                    .iter()
                    .all(|constant| value.equals(constant).is_none())
            })
        })
    }
}
