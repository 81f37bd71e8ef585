//! What a rule needs of single slots, without which it cannot match.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use itertools::Itertools;

use super::lookup::{Lookup, LookupKind, number_key, text_key};
use super::needles::End;
use super::ranges::{Bounds, Range};
use crate::expr::{Code, Node, case};
use crate::syntax::{Comparison, Each, Ends, Test, Verb};
use crate::value::{Text, Value};

/// No more of the tests that an `and` joins are kept, which bounds the work of filing a rule.
const MOST_REQUIREMENTS: usize = 16;

/// A `$val`'s list that is longer than this is filed once, however many rules test it.
const SHORT_LIST: usize = 16;

#[derive(Clone, Debug)]
pub(crate) enum Requirement {
    Key(KeyTest),
    Range(Range),
    All(Vec<Requirement>),
    Any(Vec<Requirement>),
}

/// A key that a lookup must find.
#[derive(Clone, Debug)]
pub(crate) struct KeyTest {
    pub(super) lookup: Lookup,
    pub(super) key: u64,
    pub(super) source: KeySource,
}

/// What a lookup must be told, to find a key.
#[derive(Clone, Debug)]
pub(super) enum KeySource {
    /// The value gives the key by itself.
    Value,
    Needle(Text<'static>),
    /// The key stands for any one of these.
    List(Arc<[KeyTest]>),
}

/// Tells the two sides of a test apart.
pub(crate) trait Operands {
    /// The slot that a node reads, if the index will be given its value.
    fn slot(&mut self, node: &Node) -> Option<usize>;

    /// The same for the side of a comparison, where a number and the text that spells it are alike.
    fn compared_slot(&mut self, node: &Node) -> Option<usize> {
        self.slot(node)
    }

    /// The value that a node will have whenever the index is asked.
    fn constant(&mut self, node: &Node) -> Option<Value<'static>> {
        node.constant().cloned()
    }
}

impl<F: FnMut(&Node) -> Option<usize>> Operands for F {
    fn slot(&mut self, node: &Node) -> Option<usize> {
        self(node)
    }
}

/// Finds the requirements of any number of conditions.
#[derive(Default)]
pub(crate) struct Gatherer {
    /// What the tests of long lists require, by the slot that is tested, the list's slot and the test.
    lists: HashMap<(usize, usize, Test), Option<Requirement>>,
}

impl Gatherer {
    /// Adds what a condition needs.
    pub fn gather(
        &mut self,
        condition: &Node,
        operands: &mut dyn Operands,
        requirements: &mut Vec<Requirement>,
    ) {
        if let Code::And = condition.code {
            for term in &condition.operands {
                self.gather(term, operands, requirements);
            }
        } else if let Some(requirement) = self.requirement(condition, operands) {
            add(requirement, requirements);
        }
    }

    fn requirement(&mut self, node: &Node, operands: &mut dyn Operands) -> Option<Requirement> {
        match (&node.code, &node.operands[..]) {
            (Code::And, _) => {
                let mut parts = Vec::new();
                self.gather(node, operands, &mut parts);
                all(parts)
            }
            (Code::Or, choices) => any(choices
                .iter()
                .map(|choice| self.requirement(choice, operands))),
            (&Code::InRange { negated, ends }, [value, low, high]) if !negated => {
                let slot = operands.compared_slot(value)?;
                let low = operands.constant(low)?;
                between(slot, &low, &operands.constant(high)?, ends)
            }
            (Code::Test(check), [left, right]) if !check.test.negated => {
                self.of_test(check.test, left, right, operands)
            }
            (&Code::Each(each @ (Each::Exists | Each::All)), [list, body]) => {
                let (Code::Test(check), [left, right]) = (&body.code, &body.operands[..]) else {
                    return None;
                };
                if check.test.negated || !matches!(right.code, Code::Local(_)) {
                    return None;
                }
                let slot = operands.slot(left)?;
                match each {
                    Each::Exists => self.of_any_element(slot, check.test, list, operands),
                    _ => of_every_element(slot, check.test, &operands.constant(list)?),
                }
            }
            _ => None,
        }
    }

    fn of_test(
        &mut self,
        test: Test,
        left: &Node,
        right: &Node,
        operands: &mut dyn Operands,
    ) -> Option<Requirement> {
        let with_verb = |verb| Test { verb, ..test };
        let equality = with_verb(Verb::Compare(Comparison::Equal));
        match test.verb {
            Verb::In => {
                let slot = operands.compared_slot(left)?;
                if let Some(Value::List(list)) = operands.constant(right)
                    && let Some((low, high)) = list.bounds()
                {
                    let ends = Ends {
                        has_low: true,
                        has_high: true,
                    };
                    return between(slot, low, high, ends);
                }
                self.of_any_element(slot, equality, right, operands)
            }
            Verb::Compare(comparison) => match operands.compared_slot(left) {
                Some(slot) => against(slot, test, &operands.constant(right)?),
                None => {
                    let mirrored = with_verb(Verb::Compare(comparison.mirrored()));
                    let slot = operands.compared_slot(right)?;
                    against(slot, mirrored, &operands.constant(left)?)
                }
            },
            verb => match operands.slot(left) {
                Some(slot) => against(slot, test, &operands.constant(right)?),
                None if verb == Verb::Contains => {
                    self.of_any_element(operands.slot(right)?, equality, left, operands)
                }
                None => None,
            },
        }
    }

    /// What it takes for a slot to pass a test with some element of a list.
    fn of_any_element(
        &mut self,
        slot: usize,
        test: Test,
        list: &Node,
        operands: &mut dyn Operands,
    ) -> Option<Requirement> {
        let Value::List(elements) = operands.constant(list)? else {
            return None;
        };
        if elements.bounds().is_some() {
            return None;
        }
        let choices = || any(elements.iter().map(|own| against(slot, test, &own)));
        match list.slot() {
            Some(list) if elements.get(SHORT_LIST).is_some() => {
                let known = self.lists.entry((slot, list, test));
                known.or_insert_with(|| shared(choices()?)).clone()
            }
            _ => choices(),
        }
    }
}

fn of_every_element(slot: usize, test: Test, list: &Value<'static>) -> Option<Requirement> {
    let Value::List(elements) = list else {
        return None;
    };
    let mut parts = Vec::new();
    for element in elements.iter().take(MOST_REQUIREMENTS) {
        if let Some(part) = against(slot, test, &element) {
            add(part, &mut parts);
        }
    }
    all(parts)
}

/// What it takes for a slot to pass a test with a constant on its right.
fn against(slot: usize, test: Test, constant: &Value<'static>) -> Option<Requirement> {
    let folded;
    let constant = if test.folds_case {
        folded = case::fold(constant);
        &folded
    } else {
        constant
    };
    let mut source = KeySource::Value;
    let (kind, key) = match (test.verb, constant) {
        (Verb::Compare(Comparison::Equal), _) => LookupKind::equal_to(constant)?,
        (Verb::Compare(comparison), &Value::Number(number)) if !test.folds_case => {
            let bounds = match comparison {
                Comparison::Less => Bounds::below(number, false),
                Comparison::AtMost => Bounds::below(number, true),
                _ => Bounds::above(number, comparison == Comparison::AtLeast),
            };
            return Some(Requirement::Range(Range { slot, bounds }));
        }
        (Verb::Contains, &Value::Number(own)) => (LookupKind::ContainsNumber, number_key(own)),
        (verb, Value::Text(text)) if !text.is_empty() => {
            source = KeySource::Needle(text.clone());
            match verb {
                Verb::Contains => (LookupKind::ContainsText, text_key(text.as_bytes())),
                Verb::StartsWith => (LookupKind::Affix(End::Front), End::Front.key(text)),
                Verb::EndsWith => (LookupKind::Affix(End::Back), End::Back.key(text)),
                _ => return None,
            }
        }
        _ => return None,
    };
    let lookup = Lookup {
        slot,
        kind,
        folds_case: test.folds_case,
    };
    Some(Requirement::Key(KeyTest {
        lookup,
        key,
        source,
    }))
}

fn between(slot: usize, low: &Value<'_>, high: &Value<'_>, ends: Ends) -> Option<Requirement> {
    let (&Value::Number(low), &Value::Number(high)) = (low, high) else {
        return None;
    };
    let bounds = Bounds::above(low, ends.has_low).intersection(Bounds::below(high, ends.has_high));
    Some(Requirement::Range(Range { slot, bounds }))
}

/// Adds one more that must be met. Two ranges of one slot become one.
fn add(new: Requirement, requirements: &mut Vec<Requirement>) {
    match new {
        Requirement::All(parts) => {
            for part in parts {
                add(part, requirements);
            }
            return;
        }
        Requirement::Range(new) => {
            for old in requirements.iter_mut() {
                if let Requirement::Range(old) = old
                    && old.slot == new.slot
                {
                    old.bounds = old.bounds.intersection(new.bounds);
                    return;
                }
            }
        }
        _ => {}
    }
    if requirements.len() < MOST_REQUIREMENTS {
        requirements.push(new);
    }
}

fn all(mut parts: Vec<Requirement>) -> Option<Requirement> {
    match parts.len() {
        0 | 1 => parts.pop(),
        _ => Some(Requirement::All(parts)),
    }
}

/// Nothing is required unless each choice requires something.
fn any(choices: impl Iterator<Item = Option<Requirement>>) -> Option<Requirement> {
    let mut flat = Vec::new();
    for choice in choices {
        match choice? {
            Requirement::Any(inner) => flat.extend(inner),
            choice => flat.push(choice),
        }
    }
    match flat.len() {
        0 | 1 => flat.pop(),
        _ => Some(Requirement::Any(flat)),
    }
}

/// Puts one key in place of all the choices that have one lookup.
fn shared(choices: Requirement) -> Option<Requirement> {
    let Requirement::Any(choices) = choices else {
        return Some(choices);
    };
    let mut tests = Vec::new();
    for choice in choices {
        let Requirement::Key(test) = choice else {
            return None;
        };
        tests.push(test);
    }
    tests.sort_by_key(|test| test.lookup.kind);
    let lists = tests.chunk_by(|a, b| a.lookup == b.lookup).map(|members| {
        let keys = members.iter().map(|member| member.key).collect_vec();
        Some(Requirement::Key(KeyTest {
            lookup: members[0].lookup,
            key: FixedState::default().hash_one(keys),
            source: KeySource::List(members.into()),
        }))
    });
    any(lists)
}

/// These let an analysis tell that two rules exclude each other.
#[cfg(feature = "solver")]
impl Requirement {
    /// The slot, and two doubles that its number must lie between.
    pub fn range(&self) -> Option<(usize, (f64, f64))> {
        let Requirement::Range(Range { slot, bounds }) = self else {
            return None;
        };
        let Bounds { low, high } = bounds.widened();
        Some((*slot, (low, high)))
    }

    /// The slot, and hashes of the texts and numbers of which it must equal one.
    pub fn equal_keys(&self) -> Option<(usize, Vec<u64>)> {
        let choices = match self {
            Requirement::Any(choices) => choices,
            only => std::slice::from_ref(only),
        };
        let mut slots = Vec::new();
        let mut keys = Vec::new();
        for choice in choices {
            let Requirement::Key(KeyTest {
                lookup,
                key,
                source: KeySource::Value,
            }) = choice
            else {
                return None;
            };
            if !lookup.kind.is_equality() || lookup.folds_case {
                return None;
            }
            slots.push(lookup.slot);
            keys.push(*key);
        }
        Some((slots.into_iter().all_equal_value().ok()?, keys))
    }
}
