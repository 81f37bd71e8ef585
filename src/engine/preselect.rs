//! Narrows the rules for a message down to those that could match it, by name and then by the index.

use itertools::Itertools;
use jiff::Timestamp;

use super::index::{TestedTypes, needs_of};
use super::misspelling::TestedPaths;
use super::{Engine, Message, PAYLOAD, Pattern, Route, Rule, Sender};
use crate::expr::{Code, Env, Gap, Index, Node, Observer, Offered, Slot};
use crate::spec::queries::EVENT;
use crate::syntax::Span;
use crate::value::Value;

impl Message<'_> {
    /// Its name, and for a record that has a type, `event` too.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        names(&self.name, self.sender == Sender::Record)
    }
}

fn names(name: &str, is_record: bool) -> impl Iterator<Item = &str> + Clone {
    [name].into_iter().chain((is_record && name != EVENT).then_some(EVENT))
}

impl Engine {
    pub(super) fn build_indexes(&mut self) {
        self.record_slots = self.program.slots.iter().map(|slot| self.is_of_record(slot)).collect();
        let needs = self.rules.iter().map(|rule| needs_of(rule, self)).collect_vec();
        let index = |rules: &[usize]| Index::new(rules.iter().map(|&rule| (rule, needs[rule].clone())).collect());
        for route in self.routes.values_mut() {
            route.index = index(&route.rules);
            let rules = route.rules.iter().map(|&rule| &self.rules[rule]);
            route.tested_paths = TestedPaths::of(rules, &self.program, &self.definitions);
            route.tested_types = TestedTypes::of(route.rules.iter().map(|&rule| &self.rules[rule]));
        }
        self.wildcard_index = index(&self.wildcards);
        let wildcards = self.wildcards.iter().map(|&rule| &self.rules[rule]);
        self.wildcard_paths = TestedPaths::of(wildcards, &self.program, &self.definitions);
    }

    /// The positions of the rules for these names, in firing order. With `load`, only those that could match.
    #[inline]
    pub(super) fn candidates<'n, 'v>(
        &self,
        names: impl Iterator<Item = &'n str>,
        load: Option<&impl Fn(usize) -> Option<Value<'v>>>,
    ) -> Offered {
        let mut offered = Offered::new();
        for name in names {
            let (known, route) = (offered.len(), self.routes.get(name));
            let (rules, index) =
                route.map_or((&self.wildcards, &self.wildcard_index), |route| (&route.rules, &route.index));
            match load {
                Some(load) => index.offer(load, &mut offered),
                None => offered.extend_from_slice(rules),
            }
            if route.is_none() && offered.len() > known {
                let mut places = 0..;
                offered.retain(|rule| places.next() < Some(known) || self.rules[*rule].name.covers(name));
            }
        }
        if offered.len() > 1 {
            offered.sort_unstable();
            offered.dedup();
        }
        offered
    }

    /// Whether a slot reads a record's own field, in a rule that binds nothing.
    #[inline]
    pub(crate) fn reads_record(&self, slot: usize) -> bool {
        self.record_slots[slot]
    }

    fn is_of_record(&self, slot: &Slot) -> bool {
        let is_variable = match &slot.keys[..] {
            [] => false,
            [diesel, msg, ..] if diesel == "diesel" && msg == "msg" => true,
            [name, ..] => {
                name == PAYLOAD
                    || name == "dieselScope"
                    || self.definitions.constants.contains_key(name)
                    || self.names_set_before().any(|set| set == name)
            }
        };
        slot.on_this || !is_variable
    }

    /// The slots that any rule's patterns may read of a record.
    pub(crate) fn tested_slots(&self) -> impl Iterator<Item = usize> {
        let conditions = self.rules.iter().flat_map(|rule| &rule.patterns).filter_map(Pattern::condition);
        let nodes = conditions.chain(self.program.bodies()).flat_map(|node| node.descendants());
        nodes.filter_map(|node| node.slot()).filter(|&slot| self.reads_record(slot))
    }

    /// The paths of a record that a rule's patterns ask for, and that it has no value of its own for.
    pub(crate) fn paths_wanted<'r>(&self, rule: &'r Rule) -> Vec<(Vec<String>, &'r Span)> {
        let (mut wanted, mut bound) = (Vec::new(), Vec::<&str>::new());
        for pattern in &rule.patterns {
            match pattern {
                Pattern::Carries(own) if own.is_optional => bound.push(&own.name),
                Pattern::Carries(own) if own.name == PAYLOAD => {}
                Pattern::Carries(own) => wanted.push((vec![own.name.clone()], &own.span)),
                Pattern::Condition(condition) => {
                    for node in condition.descendants() {
                        if let Code::Test(check) = &node.code {
                            bound.extend(check.capture_names());
                        }
                        let slot = node.slot().filter(|&slot| self.reads_record(slot));
                        wanted.extend(slot.map(|slot| (self.program.slots[slot].keys.clone(), &node.span)));
                    }
                }
            }
        }
        wanted.retain(|(path, _)| path.first().is_none_or(|name| !bound.contains(&name.as_str())));
        wanted
    }

    /// The names that any rule may look up in a record.
    pub(crate) fn field_names(&self) -> impl Iterator<Item = &String> {
        let carried = self.rules.iter().flat_map(Rule::parameters).map(|own| &own.name);
        self.program.slots.iter().filter_map(|slot| slot.keys.first()).chain(carried)
    }

    /// False only where sending a record would do nothing. `load` gives its `tested_slots`, so that most
    /// records need no flow. `observer` is told of the paths beyond slots that the tests found and missed.
    #[inline]
    pub(crate) fn may_fire_observed<'a>(
        &'a self,
        name: &str,
        load: &impl Fn(usize) -> Option<Value<'a>>,
        observer: &mut impl Observer<'a>,
    ) -> bool {
        let has_contract = |name| self.routes.get(name).is_some_and(|route: &Route| route.contract.is_some());
        self.has_hooks
            || self.has_contracts && names(name, true).any(has_contract)
            || self
                .candidates(names(name, true), Some(load))
                .iter()
                .any(|&rule| self.may_match(&self.rules[rule], load, observer))
    }

    fn may_match<'a>(
        &'a self,
        rule: &'a Rule,
        load: &impl Fn(usize) -> Option<Value<'a>>,
        observer: &mut impl Observer<'a>,
    ) -> bool {
        let surely_fails = |condition| {
            let mut glance = Glance { engine: self, load, is_unsure: false };
            let mut wary = Wary { has_met_wrong_type: false, observer: &mut *observer };
            let answer = self.program.answer(condition, &mut glance, &mut wary);
            answer.ok().filter(|_| !glance.is_unsure && !wary.has_met_wrong_type).map(|answer| !answer.holds)
        };
        let mut conditions = rule.patterns.iter().filter_map(Pattern::condition).map(surely_fails);
        !rule.is_mock && (rule.binds || conditions.find(|fails| *fails != Some(false)) != Some(Some(true)))
    }
}

/// A record's fields and the `$val`s. An answer that rests on anything else is left to a flow.
struct Glance<'g, 'a, L> {
    engine: &'a Engine,
    load: &'g L,
    is_unsure: bool,
}

impl<'a, L: Fn(usize) -> Option<Value<'a>>> Env<'a> for Glance<'_, 'a, L> {
    #[inline]
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        if self.engine.reads_record(slot) {
            return (self.load)(slot);
        }
        let (name, keys) = self.engine.program.slots[slot].keys.split_first()?;
        let constant = self.engine.definitions.constants.get(name).filter(|_| name != PAYLOAD);
        self.is_unsure |= constant.is_none();
        constant?.borrowed().at(keys)
    }

    fn has_beside(&mut self, _slot: &Slot, _key: &str) -> bool {
        self.is_unsure = true;
        false
    }

    fn now(&mut self) -> Timestamp {
        self.is_unsure = true;
        Timestamp::UNIX_EPOCH
    }

    fn uuid(&mut self) -> uuid::Uuid {
        self.is_unsure = true;
        uuid::Uuid::nil()
    }
}

/// Notices a wrong type, which a flow is to count.
struct Wary<'o, O> {
    has_met_wrong_type: bool,
    observer: &'o mut O,
}

impl<'a, O: Observer<'a>> Observer<'a> for Wary<'_, O> {
    #[inline]
    fn found(&mut self, node: &'a Node) {
        self.observer.found(node);
    }

    #[inline]
    fn missed(&mut self, node: &'a Node, near: impl FnOnce() -> Option<String>) {
        if node.slot().is_none() {
            self.observer.missed(node, near);
        }
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        self.has_met_wrong_type |= !gap.is_missing();
    }
}
