//! What the index may rely on of a rule, so that passing the rule over gives what trying it would.

use foldhash::HashSet;
use jiff::Timestamp;

use super::{Binding, PAYLOAD, RulePattern, Spec, SpecRule};
use crate::expr::{Code, Env, Gatherer, Node, Operands, Program, Requirement, SlotKind};
use crate::value::Value;

/// What the indexes of all routes rest on.
#[derive(Default)]
pub(super) struct Premises {
    /// The `$val`s whose values are filed. Where one is overridden, the indexes do not hold.
    pub vals: HashSet<String>,
    /// For each slot, whether an `and` joins a test of it to another test. Where the slot has no value, the doubt of
    /// the whole may still be the other test's wrong type.
    pub joined_slots: Vec<bool>,
}

/// Gives the requirements of each rule.
pub(super) fn requirements_of(spec: &Spec) -> (Vec<Vec<Requirement>>, Premises) {
    let routes = spec.routes.values();
    let inputs = routes.flat_map(|route| route.inputs().unwrap_or_default());
    let mut operands = RuleOperands {
        spec,
        inputs: inputs.map(|input| input.name.as_str()).collect(),
        bindings: Vec::new(),
        premises: Premises {
            joined_slots: vec![false; spec.program.slots.len()],
            ..Premises::default()
        },
    };
    let may_fail = functions_with_tables(&spec.program);
    let mut gatherer = Gatherer::default();
    let mut all = Vec::with_capacity(spec.rules.len());
    for rule in &spec.rules {
        let mut requirements = Vec::with_capacity(rule.patterns.len());
        let mut defaults = rule.parameters().flat_map(|own| &own.default);
        if operands.begin(rule) && !defaults.any(|default| calls_any(default, &may_fail)) {
            let conditions = || rule.patterns.iter().filter_map(RulePattern::condition);
            // A table that fails is an error, which a later test must not keep from being raised.
            let terms = conditions().flat_map(terms_of);
            for term in terms.take_while(|term| !calls_any(term, &may_fail)) {
                gatherer.gather(term, &mut operands, &mut requirements);
            }
            for condition in conditions() {
                mark_joined(condition, &mut operands.premises.joined_slots);
            }
        }
        all.push(requirements);
    }
    (all, operands.premises)
}

fn terms_of(condition: &Node) -> &[Node] {
    match condition.code {
        Code::And => &condition.operands,
        _ => std::slice::from_ref(condition),
    }
}

/// The positions of the tables, and of the functions that lead to one.
fn functions_with_tables(program: &Program) -> HashSet<usize> {
    let mut callers = vec![Vec::new(); program.definitions.len()];
    let mut waiting = Vec::new();
    for (caller, defined) in program.definitions.iter().enumerate() {
        match &defined.body {
            Some(body) if body.table().is_some() => waiting.push(caller),
            body => {
                for callee in body.iter().flat_map(calls_in) {
                    callers[callee].push(caller);
                }
            }
        }
    }
    let mut found = HashSet::default();
    while let Some(function) = waiting.pop() {
        if found.insert(function) {
            waiting.append(&mut callers[function]);
        }
    }
    found
}

fn calls_in(node: &Node) -> impl Iterator<Item = usize> {
    node.descendants().filter_map(|node| match node.code {
        Code::Defined(function) => Some(function),
        _ => None,
    })
}

fn calls_any(node: &Node, functions: &HashSet<usize>) -> bool {
    !functions.is_empty() && calls_in(node).any(|function| functions.contains(&function))
}

fn mark_joined(node: &Node, joined_slots: &mut [bool]) {
    match node.code {
        Code::Or => {
            for choice in &node.operands {
                mark_joined(choice, joined_slots);
            }
        }
        Code::And if !tests_one_slot(&node.operands) => {
            for slot in node.descendants().filter_map(Node::slot) {
                joined_slots[slot] = true;
            }
        }
        _ => {}
    }
}

/// Whether all the terms test the same slot against a constant, as the two ends of a range do.
fn tests_one_slot(terms: &[Node]) -> bool {
    let slot_of = |term: &Node| match (&term.code, &term.operands[..]) {
        (Code::Test(_), [left, right]) if right.constant().is_some() => left.slot(),
        _ => None,
    };
    let first = terms.first().and_then(slot_of);
    first.is_some() && terms.iter().all(|term| slot_of(term) == first)
}

struct RuleOperands<'s> {
    spec: &'s Spec,
    /// The parameters of every `$msg`, which replace a `$val` of the same name.
    inputs: HashSet<&'s str>,
    /// What the patterns of the rule at hand bind.
    bindings: Vec<Binding<'s>>,
    premises: Premises,
}

impl<'s> RuleOperands<'s> {
    /// Turns to a rule, and says whether it can be passed over. One that binds `payload` sets that even where it does
    /// not match, and one whose captures are calculated may bind any name.
    fn begin(&mut self, rule: &'s SpecRule) -> bool {
        self.bindings.clear();
        if rule.binds {
            self.bindings.extend(rule.pattern_bindings());
        }
        self.bindings.iter().all(|own| match own.name() {
            Some(PAYLOAD) => !own.needs_frame(),
            name => name.is_some(),
        })
    }

    /// The name of the `$val` that a slot reads, unless a message may replace it.
    fn val_of(&self, slot: usize) -> Option<&'s str> {
        let slot = &self.spec.program.slots[slot];
        let name = slot.keys().first()?.as_str();
        let is_val = slot.kind() == SlotKind::Name
            && self.spec.definitions.constants.contains_key(name)
            && ![PAYLOAD, "diesel", "dieselScope"].contains(&name)
            && !self.inputs.contains(name)
            && self.bindings.iter().all(|own| own.name() != Some(name));
        if is_val { Some(name) } else { None }
    }

    /// Whether a node gives the same whenever its operands and the `$val`s do.
    fn is_fixed(&self, node: &Node) -> bool {
        match node.code {
            Code::Slot(slot) => self.val_of(slot).is_some(),
            Code::Const(_) | Code::List | Code::Template | Code::Key(_) | Code::Index => true,
            Code::Arithmetic(_) | Code::Negate | Code::Cast(_) => true,
            _ => false,
        }
    }
}

impl Operands for RuleOperands<'_> {
    /// Only slots that read the same before the rule is tried, and the same in a record as in its message.
    fn slot(&mut self, node: &Node) -> Option<usize> {
        let position = node.slot().filter(|&slot| self.spec.reads_record(slot))?;
        let slot = &self.spec.program.slots[position];
        let changes = |own: &Binding<'_>| {
            own.changes_value() && own.name() == slot.keys().first().map(String::as_str)
        };
        if slot.kind() != SlotKind::This && self.bindings.iter().any(changes) {
            return None;
        }
        Some(position)
    }

    fn constant(&mut self, node: &Node) -> Option<Value<'static>> {
        if let Some(constant) = node.constant() {
            return Some(constant.clone());
        }
        if !node.descendants().all(|part| self.is_fixed(part)) {
            return None;
        }
        for slot in node.descendants().filter_map(Node::slot) {
            let name = self.val_of(slot)?;
            if !self.premises.vals.contains(name) {
                self.premises.vals.insert(name.into());
            }
        }
        let mut vals = Vals(self.spec);
        if let Some(slot) = node.slot() {
            return vals.value(slot);
        }
        let evaluated = self.spec.program.evaluate(node, &mut vals, &mut ()).ok()?;
        if evaluated.doubt.is_some() {
            return None;
        }
        evaluated.outcome.ok().map(Value::into_owned)
    }
}

/// The `$val`s as the specs give them.
struct Vals<'s>(&'s Spec);

impl Vals<'_> {
    fn value(&self, slot: usize) -> Option<Value<'static>> {
        let (name, keys) = self.0.program.slots[slot].keys().split_first()?;
        self.0.definitions.constants.get(name)?.clone().at(keys)
    }
}

impl<'s> Env<'s> for Vals<'s> {
    fn load(&mut self, slot: usize) -> Option<Value<'s>> {
        self.value(slot)
    }

    fn now(&mut self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }
}
