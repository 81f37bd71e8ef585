//! Narrows the rules for a message down to those that could match it, by name and then by the index.

use super::index::requirements_of;
use super::tested_paths::TestedPaths;
use super::{Binding, PAYLOAD, RulePattern, Spec, SpecRule};
use crate::expr::{Index, Offered, Slot, SlotKind, WrongTypes};
use crate::syntax::Span;
use crate::value::Value;

impl Spec {
    pub(super) fn build_indexes(&mut self) {
        self.record_slots = self
            .program
            .slots
            .iter()
            .map(|slot| self.is_of_record(slot))
            .collect();
        let (requirements, premises) = requirements_of(self);
        self.index_premises = premises;
        let index =
            |rules: &[usize]| Index::new(rules.iter().map(|&rule| (rule, &requirements[rule][..])));
        for route in self.routes.values_mut() {
            route.index = index(&route.rules);
            let rules = route.rules.iter().map(|&rule| &self.rules[rule]);
            route.tested_paths = TestedPaths::of(rules, &self.program, &self.definitions);
        }
        self.wildcard_index = index(&self.wildcards);
        let wildcards = self.wildcards.iter().map(|&rule| &self.rules[rule]);
        self.wildcard_paths = TestedPaths::of(wildcards, &self.program, &self.definitions);
    }

    /// The positions of the rules for these names, in firing order.
    pub(crate) fn all_candidates<'n>(&self, names: impl Iterator<Item = &'n str>) -> Offered {
        self.offer(names, |rules, _, offered| offered.extend_from_slice(rules))
    }

    /// Those of them that could match, given that no `$val` which [is indexed](Self::is_indexed) is overridden.
    #[inline]
    pub(crate) fn candidates<'n, 'v>(
        &self,
        names: impl Iterator<Item = &'n str>,
        load: &dyn Fn(usize) -> Option<Value<'v>>,
        wrong_types: WrongTypes<'_>,
    ) -> Offered {
        self.offer(names, |_, index, offered| {
            index.offer(load, wrong_types, offered)
        })
    }

    /// Makes the candidates include every rule that may leave a doubt on a result.
    #[inline]
    pub(crate) fn all_wrong_types(&self) -> WrongTypes<'_> {
        WrongTypes::All(&self.index_premises.joined_slots)
    }

    /// Whether the index relies on the value of the `$val` of this name.
    #[inline]
    pub(crate) fn is_indexed(&self, name: &str) -> bool {
        self.index_premises.vals.contains(name)
    }

    /// `pick` is given each name's rules and their index.
    #[inline]
    fn offer<'n>(
        &self,
        names: impl Iterator<Item = &'n str>,
        pick: impl Fn(&[usize], &Index, &mut Offered),
    ) -> Offered {
        let mut offered = Offered::new();
        for name in names {
            let known = offered.len();
            let route = self.routes.get(name);
            match route {
                Some(route) => pick(&route.rules, &route.index, &mut offered),
                None => pick(&self.wildcards, &self.wildcard_index, &mut offered),
            }
            if route.is_none() && offered.len() > known {
                let mut places = 0..;
                offered.retain(|rule| {
                    places.next() < Some(known) || self.rules[*rule].name.covers(name)
                });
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
        let is_variable = match slot.keys() {
            [] => false,
            [diesel, msg, ..] if diesel == "diesel" && msg == "msg" => true,
            [name, ..] => {
                name == PAYLOAD
                    || name == "dieselScope"
                    || self.definitions.constants.contains_key(name)
                    || self.names_set_before().any(|set| set == name)
            }
        };
        slot.kind() == SlotKind::This || !is_variable
    }

    /// The slots that any rule's patterns may read of a record.
    pub(crate) fn tested_slots(&self) -> impl Iterator<Item = usize> {
        let conditions = self
            .rules
            .iter()
            .flat_map(|rule| &rule.patterns)
            .filter_map(RulePattern::condition);
        let nodes = conditions
            .chain(self.program.bodies())
            .flat_map(|node| node.descendants());
        nodes
            .filter_map(|node| node.slot())
            .filter(|&slot| self.reads_record(slot))
    }

    /// The paths of a record that a rule's patterns ask for, and that it has no value of its own for.
    pub(crate) fn paths_wanted<'r>(&'r self, rule: &'r SpecRule) -> Vec<(&'r [String], &'r Span)> {
        let mut bound = Vec::new();
        if rule.binds || rule.parameters().next().is_some() {
            let excused = rule.pattern_bindings().filter(|own| own.excuses_absence());
            bound.extend(excused.filter_map(Binding::name));
        }
        let mut wanted = Vec::new();
        for pattern in &rule.patterns {
            match pattern {
                RulePattern::Carries(own) if own.is_optional || own.name == PAYLOAD => {}
                RulePattern::Carries(own) => {
                    wanted.push((std::slice::from_ref(&own.name), &own.span))
                }
                RulePattern::Condition(condition) => {
                    for node in condition.descendants() {
                        let slot = node.slot().filter(|&slot| self.reads_record(slot));
                        wanted
                            .extend(slot.map(|slot| (self.program.slots[slot].keys(), &node.span)));
                    }
                }
            }
        }
        wanted.retain(|(path, _)| {
            path.first()
                .is_none_or(|name| !bound.contains(&name.as_str()))
        });
        wanted
    }

    /// The names that any rule may look up in a record.
    pub(crate) fn field_names(&self) -> impl Iterator<Item = &String> {
        let carried = self
            .rules
            .iter()
            .flat_map(SpecRule::parameters)
            .map(|own| &own.name);
        self.program
            .slots
            .iter()
            .filter_map(|slot| slot.keys().first())
            .chain(carried)
    }
}
