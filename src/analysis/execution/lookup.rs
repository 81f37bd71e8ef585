//! Finds the value of a name or a slot, with its doubt.

use super::Context;
use super::flow::SymbolicFlow;
use super::variables::FrameKind;
use crate::analysis::solver::{Condition, Solver, Symbolic};
use crate::expr::{Slot, SlotKind};
use crate::spec::PAYLOAD;

impl SymbolicFlow<'_, '_> {
    pub fn is_val(&self, name: &str) -> bool {
        self.spec.definitions().constants.contains_key(name)
    }

    /// One of the current message's arguments, without its doubt.
    pub fn argument(&mut self, solver: &mut Solver, name: &str) -> Symbolic {
        if name == PAYLOAD && !self.frame().message.may_carry_payload {
            self.payload.early_reads.push(self.path.when);
        }
        solver.field(&self.frame().message.arguments, name)
    }

    pub fn doubt_of_argument(&self, solver: &mut Solver, name: &str) -> Condition {
        self.doubt_in_frame(solver, self.frames.len() - 1, name)
    }

    fn doubt_in_frame(&self, solver: &mut Solver, frame: usize, name: &str) -> Condition {
        let message = &self.frames[frame].message;
        match self.place() {
            Some(place) if self.context != Context::Known && message.span.is_none() => {
                solver.unknown_fact(&format!("argument {name} is doubtful"), &[], place)
            }
            _ => message.doubt_of(solver, name),
        }
    }

    pub fn has_payload(&mut self, solver: &mut Solver) -> Condition {
        let payload = self.payload.cell.read(solver, &self.path);
        self.work += payload.case_count();
        !solver.is_gap(&payload)
    }

    /// The story's value for a name, or else the specs'.
    pub fn outermost(&mut self, solver: &mut Solver, name: &str) -> Symbolic {
        self.story_variable(solver, name);
        let variable = self.story.get_mut(name);
        variable.map_or_else(Symbolic::absent, |own| own.cell.read(solver, &self.path))
    }

    pub fn get(&mut self, solver: &mut Solver, name: &str) -> Symbolic {
        let value = if name == PAYLOAD {
            self.get_payload(solver)
        } else if self.is_val(name) {
            self.get_val(solver, name)
        } else {
            self.get_variable(solver, name)
        };
        self.work += value.case_count();
        value
    }

    fn get_payload(&mut self, solver: &mut Solver) -> Symbolic {
        let cell = &mut self.payload.cell;
        if cell.written_on(&self.path).is_none() {
            let is_early = solver.and(self.path.when, !cell.is_written);
            self.payload.early_reads.push(is_early);
        }
        let mut payload = cell.read(solver, &self.path);
        if self.frame().kind == FrameKind::Contract {
            let is_gap = solver.is_gap(&payload);
            let argument = self.argument(solver, PAYLOAD);
            payload = solver.merge(is_gap, &argument, &payload);
        }
        payload.with_doubt(self.payload.doubt)
    }

    /// The name of a `$val` means that `$val`, unless the running rule or its `$msg` binds the name.
    fn get_val(&mut self, solver: &mut Solver, name: &str) -> Symbolic {
        let mut value = self.outermost(solver, name);
        if self.is_input(name) {
            let doubt = self.doubt_of_argument(solver, name);
            let argument = self.argument(solver, name).with_doubt(doubt);
            let is_gap = solver.is_gap(&argument);
            value = solver.merge(is_gap, &value, &argument);
        }
        if let Some(frame) = self.frames.last_mut()
            && let Some(own) = frame.variables.get_mut(name)
            && own.of_rule.0 == frame.rule
        {
            let bound = own.cell.read(solver, &self.path);
            if self.path.implies(own.of_rule.1) {
                return bound;
            }
            value = solver.merge(own.of_rule.1, &bound, &value);
        }
        value
    }

    fn is_input(&self, name: &str) -> bool {
        self.frame().inputs.iter().any(|input| input.name == name)
    }

    fn get_variable(&mut self, solver: &mut Solver, name: &str) -> Symbolic {
        let (is_bound, mut value) = self.bound(solver, name);
        if is_bound != Condition::TRUE {
            let outer = self.outermost(solver, name);
            value = solver.merge(is_bound, &value, &outer);
        }
        if self.frame().kind != FrameKind::Contract {
            return value;
        }
        let argument = self.argument(solver, name);
        let is_given = !solver.is_gap(&argument);
        let mut doubt = value.doubt;
        if self.is_input(name) {
            let is_own = solver.and(is_given, !is_bound);
            let of_argument = self.doubt_of_argument(solver, name);
            doubt = solver.choose(is_own, of_argument, doubt);
        }
        let is_declared = self.story_variable(solver, name).is_declared;
        let is_absent = self.frame().message.lacks(solver, name);
        let is_nearer = solver.all([is_given, !is_declared, !is_absent]);
        solver.merge(is_nearer, &argument, &value).with_doubt(doubt)
    }

    /// Whether any frame binds a name, and the value in the nearest that does.
    fn bound(&mut self, solver: &mut Solver, name: &str) -> (Condition, Symbolic) {
        let mut bindings = Vec::new();
        for position in (0..self.frames.len()).rev() {
            if let Some(own) = self.frames[position].variables.get_mut(name) {
                let is_sure = own.cell.written_on(&self.path).is_some();
                let is_bound = if is_sure {
                    Condition::TRUE
                } else {
                    own.cell.is_written
                };
                bindings.push((is_bound, own.cell.read(solver, &self.path)));
                if is_sure {
                    break;
                }
            }
            let frame = &self.frames[position];
            if frame.kind == FrameKind::Rule {
                continue;
            }
            let of_argument = self.doubt_in_frame(solver, position, name);
            let doubt = solver.or(of_argument, frame.doubt);
            let is_absent = frame.message.lacks(solver, name);
            bindings.push((is_absent, Symbolic::absent().with_doubt(doubt)));
            if frame.kind == FrameKind::Message {
                if frame.message.lists(name) {
                    let argument = solver.field(&frame.message.arguments, name);
                    bindings.push((Condition::TRUE, argument.with_doubt(doubt)));
                    break;
                }
                let argument = solver.field(&frame.message.arguments, name);
                bindings.push((!solver.is_gap(&argument), argument.with_doubt(doubt)));
            }
        }
        let is_bound = solver.any(bindings.iter().map(|(when, _)| *when));
        let possible = bindings.into_iter().rev();
        let mut possible = possible.filter(|(when, _)| *when != Condition::FALSE);
        // The outermost needs no condition, since the value counts only where some frame binds the name.
        let outermost = possible
            .next()
            .map_or_else(Symbolic::absent, |(_, own)| own);
        let value = possible.fold(outermost, |outer, (when, own)| {
            solver.merge(when, &own, &outer)
        });
        (is_bound, value)
    }

    /// The value of a slot, whether or not it is unanswered.
    pub fn load(&mut self, solver: &mut Solver, slot: &Slot) -> Symbolic {
        let (value, keys) = match slot.keys() {
            [] => (self.all_arguments(solver), &[][..]),
            [name, keys @ ..] if slot.kind() == SlotKind::This => {
                let doubt = self.doubt_of_argument(solver, name);
                (self.argument(solver, name).with_doubt(doubt), keys)
            }
            [scope, name, keys @ ..] if scope == "dieselScope" => {
                (self.outermost(solver, name), keys)
            }
            [name, keys @ ..] if slot.kind() == SlotKind::Val => {
                (self.outermost(solver, name), keys)
            }
            [diesel, msg, keys @ ..] if diesel == "diesel" && msg == "msg" => {
                (self.current_message(solver, keys), keys)
            }
            [name, keys @ ..] => (self.get(solver, name), keys),
        };
        solver.path(&value, keys)
    }

    fn all_arguments(&mut self, solver: &mut Solver) -> Symbolic {
        let message = &self.frame().message;
        let doubt = message.doubt(solver);
        message.arguments.clone().with_doubt(doubt)
    }

    /// The value of `diesel.msg`, with the doubt of the part that `keys` lead to.
    fn current_message(&mut self, solver: &mut Solver, keys: &[String]) -> Symbolic {
        let arguments = self.all_arguments(solver);
        let doubt = match keys.first() {
            Some(key) if key == "attrs" => arguments.doubt,
            _ => self.outermost(solver, "diesel").doubt,
        };
        let name = self.frame().message.name.as_str();
        let (entity, action) = name.rsplit_once('.').unwrap_or(("", name));
        let names = [("ea", name), ("entity", entity), ("action", action)];
        let names = names.map(|(key, text)| (key.to_owned(), solver.constant(&text.into())));
        let fields = names.into_iter().chain([("attrs".to_owned(), arguments)]);
        solver.object(fields).with_doubt(doubt)
    }

    /// Whether a slot would read the answer of a message that gave none.
    pub fn is_unanswered(&mut self, solver: &mut Solver, slot: &Slot) -> Condition {
        match slot.keys() {
            _ if slot.kind() == SlotKind::This => Condition::FALSE,
            [name, ..] if name == PAYLOAD => self.payload.is_unanswered,
            [scope, name, ..] if scope == "dieselScope" => {
                self.story_variable(solver, name).is_unanswered
            }
            [name, ..] => {
                let is_unanswered = self.story_variable(solver, name).is_unanswered;
                if is_unanswered == Condition::FALSE {
                    return is_unanswered;
                }
                let (is_bound, _) = self.bound(solver, name);
                let value = self.get(solver, name);
                let is_gap = solver.is_gap(&value);
                solver.all([is_unanswered, !is_bound, is_gap])
            }
            [] => Condition::FALSE,
        }
    }
}
