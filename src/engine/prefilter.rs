//! Tells from a record's scanned fields that no rule would fire on it, so that it needs no flow.

use jiff::Timestamp;

use super::Engine;
use super::message::names;
use crate::expr::{Env, Gap, Node, Observer, Slot, WrongTypes};
use crate::spec::{PAYLOAD, Route, RulePattern, SpecRule};
use crate::value::Value;

impl Engine {
    /// False only where sending a record would do nothing. `load` gives its `tested_slots`, so that most
    /// records need no flow. `observer` is told of the paths beyond slots that the tests found and missed.
    #[inline]
    pub(crate) fn may_fire_observed<'a>(
        &'a self,
        name: &str,
        load: &impl Fn(usize) -> Option<Value<'a>>,
        observer: &mut impl Observer<'a>,
    ) -> bool {
        let has_contract = |name| {
            self.spec
                .route(name)
                .is_some_and(|route: &Route| route.contract.is_some())
        };
        self.spec.has_hooks()
            || self.spec.has_contracts() && names(name, true).any(has_contract)
            || self
                .spec
                .candidates(names(name, true), load, WrongTypes::Few)
                .iter()
                .any(|&rule| self.may_match(&self.spec.rules()[rule], load, observer))
    }

    fn may_match<'a>(
        &'a self,
        rule: &'a SpecRule,
        load: &impl Fn(usize) -> Option<Value<'a>>,
        observer: &mut impl Observer<'a>,
    ) -> bool {
        if rule.is_mock {
            return false;
        }
        if rule.binds {
            return true;
        }
        for condition in rule.patterns.iter().filter_map(RulePattern::condition) {
            let mut env = PrefilterEnv {
                engine: self,
                load,
                is_unsure: false,
            };
            let mut observer = WrongTypeObserver {
                has_met_wrong_type: false,
                observer: &mut *observer,
            };
            match self
                .spec
                .program()
                .answer(condition, &mut env, &mut observer)
            {
                Ok(answer) if !env.is_unsure && !observer.has_met_wrong_type => {
                    if !answer.holds {
                        return false;
                    }
                }
                _ => return true,
            }
        }
        true
    }
}

/// A record's fields and the `$val`s. An answer that rests on anything else is left to a flow.
struct PrefilterEnv<'g, 'a, L> {
    engine: &'a Engine,
    load: &'g L,
    is_unsure: bool,
}

impl<'a, L: Fn(usize) -> Option<Value<'a>>> Env<'a> for PrefilterEnv<'_, 'a, L> {
    #[inline]
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        if self.engine.spec().reads_record(slot) {
            return (self.load)(slot);
        }
        let (name, keys) = self.engine.spec().program().slots[slot]
            .keys()
            .split_first()?;
        let constant = if name == PAYLOAD {
            None
        } else {
            self.engine.spec().definitions().constants.get(name)
        };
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
struct WrongTypeObserver<'o, O> {
    has_met_wrong_type: bool,
    observer: &'o mut O,
}

impl<'a, O: Observer<'a>> Observer<'a> for WrongTypeObserver<'_, O> {
    #[inline]
    fn found(&mut self, node: &'a Node) {
        self.observer.found(node);
    }

    #[inline]
    fn missed(&mut self, node: &'a Node, near: &mut dyn FnMut() -> Option<String>) {
        if node.slot().is_none() {
            self.observer.missed(node, near);
        }
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        self.has_met_wrong_type |= !gap.is_missing();
    }
}
