//! What a translation asks of its surroundings, and what it tells them.

use super::{Condition, Solver, Symbolic, Truth};
use crate::expr::{Node, Slot};

/// The symbolic counterpart of `Env` and `Observer`.
///
/// `when` is the condition under which the evaluator gets to that point. It includes the one that the translation
/// was started with.
pub(crate) trait SymbolicEnv<'a> {
    /// The value of a slot, which is `program.slots[position]`. Its doubt passes to whatever reads it.
    fn load(&mut self, solver: &mut Solver, slot: &Slot, position: usize) -> Symbolic;

    /// Whether the object that holds a slot has this other key.
    fn has_beside(&mut self, _solver: &mut Solver, _slot: &Slot, _key: &str) -> Condition {
        Condition::FALSE
    }

    /// Sends the message of a `Code::Send`, and gives its payload. `arguments` is an object, with their doubt.
    ///
    /// A failure ends the evaluation, which the translation does not follow: keep its condition here.
    fn send(
        &mut self,
        solver: &mut Solver,
        call: &'a Node,
        _name: &'a str,
        _arguments: Symbolic,
        _when: Condition,
    ) -> Symbolic {
        solver.unknown_value(&call.span)
    }

    /// The translation did not follow this `Code::Send`, as in a lambda over an unknown list. Under `when` it may be
    /// sent any number of times, with any arguments.
    fn send_unfollowed(&mut self, _solver: &mut Solver, _call: &'a Node, _when: Condition) {}

    /// A table ends the evaluation of `root` under `when`, so that `Program::evaluate` or `Program::answer` fails.
    /// It is called at most once, at the end of a translation.
    fn failed(&mut self, solver: &mut Solver, root: &'a Node, when: Condition);

    /// Takes a named group of `~=` or a capture of `~path`.
    fn capture(&mut self, _solver: &mut Solver, _name: &str, _value: Symbolic, _when: Condition) {}

    /// `Observer::answered`. It is called for each way of reaching the node, such as each call of its function.
    /// A table's row is answered true where it is chosen, and each of its cells wherever that is sure.
    fn answered(
        &mut self,
        _solver: &mut Solver,
        _node: &'a Node,
        _when: Condition,
        _holds: Condition,
    ) {
    }

    /// It is called in place of `answered` where the doubt of the answer is known too.
    fn tested(&mut self, solver: &mut Solver, node: &'a Node, when: Condition, truth: Truth) {
        self.answered(solver, node, when, truth.holds);
    }
}

/// Every slot is a path in this value. `Solver::try_test` and `Solver::try_value` say where a table fails.
pub(crate) struct RecordEnv(pub Symbolic);

impl SymbolicEnv<'_> for RecordEnv {
    fn failed(&mut self, _solver: &mut Solver, _root: &Node, _when: Condition) {}

    fn load(&mut self, solver: &mut Solver, slot: &Slot, _position: usize) -> Symbolic {
        solver.path(&self.0, slot.keys())
    }

    fn has_beside(&mut self, solver: &mut Solver, slot: &Slot, key: &str) -> Condition {
        let other = solver.path(&self.0, slot.beside(key).keys());
        !solver.is_gap(&other)
    }
}
