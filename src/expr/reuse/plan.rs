//! Finds what a node's result depends on, while it is compiled.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::{ConstantResult, Reuse};
use crate::expr::{Code, Compiler, Node, SlotKind};
use crate::value::Value;

/// The part of a compiler that plans for reuse.
#[derive(Default)]
pub(in crate::expr) struct Planner {
    /// The first parameter of the innermost lambda around the node at hand.
    pub element: Option<usize>,
    /// What each function that is compiled reads, if it does nothing else.
    functions: HashMap<usize, Inputs>,
    kept_bytes: Arc<AtomicUsize>,
}

/// All that a result depends on.
#[derive(Default)]
struct Inputs {
    locals: BTreeSet<usize>,
    /// The slots that are named as a `$val` is.
    vals: BTreeSet<usize>,
    /// Whether it reads anything else, which stays the same only within one evaluation.
    reads_record: bool,
    /// Whether it loops, calls a function, or reads a list or object.
    may_be_long: bool,
}

impl Compiler<'_> {
    /// Notes how the node's result may be used again, where that could save much work.
    pub(in crate::expr) fn plan_reuse(&self, node: &mut Node, is_in_function: bool) {
        let is_call = match node.code {
            Code::Each(_) | Code::Builtin(..) | Code::Defined(_) => true,
            Code::Arithmetic(_) | Code::Cast(_) | Code::Slice | Code::Template => false,
            Code::List | Code::Range | Code::Object => false,
            _ => return,
        };
        let Some(inputs) = self.inputs_of(node, self.locals.len()) else {
            return;
        };
        let may_repeat = match self.planner.element {
            Some(element) => inputs.locals.last().is_none_or(|last| *last < element),
            // A loop may call the function with some of the same arguments each time.
            None => is_in_function && is_call,
        };
        let mut reuse = Reuse {
            locals: None,
            constant: None,
        };
        if inputs.locals.is_empty() && !inputs.reads_record && inputs.may_be_long {
            let usual = |slot: &usize| Some((*slot, self.usual_value(*slot)?));
            reuse.constant = Some(ConstantResult {
                vals: inputs.vals.iter().filter_map(usual).collect(),
                value: OnceLock::new(),
                kept_bytes: self.planner.kept_bytes.clone(),
            });
        }
        if may_repeat {
            reuse.locals = Some(inputs.locals.into_iter().collect());
        }
        if reuse.locals.is_some() || reuse.constant.is_some() {
            node.reuse = Some(Box::new(reuse));
        }
    }

    /// Notes what the body of a function reads, for the nodes that call it.
    pub(in crate::expr) fn plan_function(&mut self, position: usize, body: &Node) {
        if let Some(inputs) = self.inputs_of(body, 0) {
            self.planner.functions.insert(position, inputs);
        }
    }

    /// Gives none for a node that has an effect or may vary by itself. Locals from `outer_locals` on are its own.
    fn inputs_of(&self, node: &Node, outer_locals: usize) -> Option<Inputs> {
        let mut inputs = Inputs::default();
        for part in node.descendants() {
            match &part.code {
                // The rows that a table chooses are traced.
                Code::Send(..) | Code::Uuid | Code::Table(_) | Code::Invalid => return None,
                Code::Test(check) if check.captures => return None,
                Code::Local(index) | Code::TakeLocal(index) if *index < outer_locals => {
                    inputs.locals.insert(*index);
                }
                Code::Slot(slot) if let Some(usual) = self.usual_value(*slot) => {
                    inputs.vals.insert(*slot);
                    inputs.may_be_long |= matches!(usual, Value::List(_) | Value::Object(_));
                }
                Code::Slot(_) | Code::Now => inputs.reads_record = true,
                Code::Undashed(_) => inputs.reads_record |= part.operands[0].slot().is_some(),
                Code::Each(_) => inputs.may_be_long = true,
                // A recursive function is not there yet when its own call is compiled, and so never is.
                Code::Defined(position) => {
                    let called = self.planner.functions.get(position)?;
                    inputs.vals.extend(&called.vals);
                    inputs.reads_record |= called.reads_record;
                    inputs.may_be_long = true;
                }
                _ => {}
            }
        }
        Some(inputs)
    }

    /// What a slot holds if it reads a `$val` that nothing has overridden.
    fn usual_value(&self, slot: usize) -> Option<Value<'static>> {
        let slot = &self.slots[slot];
        if !matches!(slot.kind(), SlotKind::Name | SlotKind::Val) {
            return None;
        }
        let (name, keys) = slot.keys().split_first()?;
        self.definitions.constants.get(name)?.clone().at(keys)
    }
}
