//! Where the engine's index changes what comes of a send.
//!
//! The index passes over rules that cannot match. Had such a rule been tried, it might have met a wrong type or a table
//! that fails. Whether it is tried depends on the other rules and on how the send is watched, so both are allowed for.

use foldhash::{HashMap, HashSet};

use crate::engine::Handler;
use crate::expr::{Code, Node, gather_requirements};
use crate::spec::{RulePattern, SpecRule};
use crate::syntax::{Comparison, Verb};
use crate::value::Value;

/// The slots that the rules test for equality with constants of several sorts. For any other slot, the engine tries
/// every rule once the value has a wrong type.
pub(super) fn mixed_slots(handlers: &[Handler<'_>]) -> HashSet<usize> {
    let mut sorts = HashMap::default();
    let mut mixed = HashSet::default();
    let of_specs = handlers.iter().filter(|handler| !handler.is_of_story);
    for node in of_specs.flat_map(|handler| conditions(handler.rule).flat_map(Node::descendants)) {
        let slot = node.operands.iter().find_map(Node::slot);
        let constant = node.operands.iter().find_map(Node::constant);
        let (Code::Test(check), Some(slot), Some(constant)) = (&node.code, slot, constant) else {
            continue;
        };
        let constants = match (check.test.verb, constant) {
            (Verb::In, Value::List(items)) if items.bounds().is_none() => items.iter().collect(),
            (Verb::Compare(Comparison::Equal) | Verb::StartsWith, _) => vec![constant.clone()],
            _ => continue,
        };
        for own in constants.iter().filter(|own| !own.is_null()) {
            let readings = [
                own.as_number().is_some(),
                own.as_bool().is_some(),
                own.as_time().is_some(),
                own.as_duration().is_some(),
                own.as_address().is_some() || own.is_network(),
            ];
            let sort = (own.kind(), readings);
            let is_odd_prefix = check.test.verb == Verb::StartsWith && readings.contains(&true);
            if *sorts.entry(slot).or_insert(sort) != sort || is_odd_prefix {
                mixed.insert(slot);
            }
        }
    }
    mixed
}

/// Whether a rule's patterns read any of these slots.
pub(super) fn tests_any(rule: &SpecRule, slots: &HashSet<usize>) -> bool {
    let mut read = conditions(rule)
        .flat_map(Node::descendants)
        .filter_map(Node::slot);
    read.any(|slot| slots.contains(&slot))
}

/// Whether the index may pass over a rule for a test in this condition or in a later one.
pub(super) fn is_filed_from(rule: &SpecRule, first: &Node) -> bool {
    let mut requirements = Vec::new();
    for condition in conditions(rule).skip_while(|own| !std::ptr::eq(*own, first)) {
        gather_requirements(condition, &Node::slot, &mut requirements);
    }
    !requirements.is_empty()
}

fn conditions(rule: &SpecRule) -> impl Iterator<Item = &Node> {
    rule.patterns.iter().filter_map(RulePattern::condition)
}
