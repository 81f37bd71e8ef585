//! Frames, the story's variables and `payload`, and the writes to them.

use std::rc::Rc;

use indexmap::IndexMap;

use super::Context;
use super::cell::Cell;
use super::flow::SymbolicFlow;
use super::messages::SymbolicMessage;
use crate::analysis::solver::{Condition, Solver, Symbolic};
use crate::engine::Variables;
use crate::expr::{Slot, SlotKind};
use crate::spec::{PAYLOAD, Parameter};
use crate::syntax::Span;
use crate::value::Value;

pub(super) struct Frame<'a> {
    pub kind: FrameKind,
    pub message: Rc<SymbolicMessage<'a>>,
    /// Those that the message's `$msg` declares.
    pub inputs: &'a [Parameter],
    /// The doubt that was in force when the arguments were bound.
    pub doubt: Condition,
    pub variables: IndexMap<String, FrameVariable>,
    /// Counts the rules that have ended, whose variables replace no `$val` any longer.
    pub rule: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FrameKind {
    Message,
    /// For a `$msg`, whose arguments are looked up in place.
    Contract,
    /// For a rule's defaults and captures, within its message's frame.
    Rule,
}

pub(super) struct FrameVariable {
    pub cell: Cell,
    pub is_assigned: Condition,
    /// The last rule that bound it, and where it did.
    pub of_rule: (usize, Condition),
}

pub(super) struct StoryVariable {
    pub cell: Cell,
    pub is_declared: Condition,
    pub is_unanswered: Condition,
    /// Each with the count of writes to the story before it.
    pub writes: Vec<(usize, Condition)>,
}

pub(super) struct Payload {
    pub cell: Cell,
    pub doubt: Condition,
    pub is_unanswered: Condition,
    pub is_allowed_for: Condition,
    /// An absent path was last given to it.
    pub is_absent_path: Condition,
    pub writes: Vec<Condition>,
    /// The reads that come before any write.
    pub early_reads: Vec<Condition>,
}

impl Payload {
    pub fn of(solver: &mut Solver, start: &Variables<'_>) -> Self {
        let unanswered = start.unanswered.as_ref();
        Payload {
            cell: Cell::new(constant_or_absent(solver, start.payload.as_ref())),
            doubt: start.payload_doubt.is_some().into(),
            is_unanswered: unanswered.is_some().into(),
            is_allowed_for: unanswered.is_some_and(|own| own.is_allowed_for).into(),
            is_absent_path: Condition::FALSE,
            writes: Vec::new(),
            early_reads: Vec::new(),
        }
    }

    pub fn is_written_since(&self, solver: &mut Solver, writes: usize) -> Condition {
        solver.any(self.writes[writes..].iter().copied())
    }
}

fn constant_or_absent(solver: &mut Solver, value: Option<&Value<'_>>) -> Symbolic {
    value.map_or_else(Symbolic::absent, |value| solver.constant(value))
}

impl<'a> SymbolicFlow<'_, 'a> {
    pub fn enter(
        &mut self,
        solver: &mut Solver,
        kind: FrameKind,
        message: &Rc<SymbolicMessage<'a>>,
        inputs: &'a [Parameter],
    ) {
        self.frames.push(Frame {
            kind,
            message: message.clone(),
            inputs,
            doubt: self.doubt_in_force,
            variables: IndexMap::new(),
            rule: 0,
        });
        if kind == FrameKind::Message && message.may_carry_payload {
            let given = solver.field(&message.arguments, PAYLOAD);
            let is_given = !solver.is_gap(&given);
            self.only_if(solver, is_given, |flow, solver| {
                flow.bind(solver, PAYLOAD, given);
            });
        }
        let is_absent = message.lacks(solver, PAYLOAD);
        self.only_if(solver, is_absent, |flow, solver| {
            flow.bind(solver, PAYLOAD, Symbolic::absent());
        });
    }

    pub fn enter_rule(&mut self) {
        let outer = self.frame();
        self.frames.push(Frame {
            kind: FrameKind::Rule,
            message: outer.message.clone(),
            variables: IndexMap::new(),
            ..*outer
        });
    }

    /// Closes a rule's frame, and keeps its assignments in the message's frame.
    pub fn leave_rule(&mut self, solver: &mut Solver) {
        let variables = self.frames.pop().map(|frame| frame.variables);
        for (name, mut variable) in variables.unwrap_or_default() {
            self.regardless(variable.is_assigned, |flow| {
                let value = variable.cell.read(solver, &flow.path);
                flow.bind_in_frame(solver, &name, value, true);
            });
        }
    }

    pub fn frame(&self) -> &Frame<'a> {
        self.frames.last().expect("rules run within a frame")
    }

    pub fn frame_mut(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("rules run within a frame")
    }

    /// Gives a name what an argument or a pattern has for it.
    pub fn bind(&mut self, solver: &mut Solver, name: &str, value: Symbolic) {
        let of_argument = self.doubt_of_argument(solver, name);
        self.under(solver, of_argument, |flow, solver| {
            flow.set(solver, name, value, false);
        });
    }

    /// Assigns a name in the current frame. The value takes the doubt in force, in place of its own.
    pub fn assign(&mut self, solver: &mut Solver, name: &str, value: Symbolic) {
        self.note_assigned(solver, name, value.clone().with_doubt(Condition::FALSE));
        self.set(solver, name, value, true);
    }

    pub fn assign_in_story(&mut self, solver: &mut Solver, name: &str, value: Symbolic) {
        self.note_assigned(solver, name, value.clone().with_doubt(Condition::FALSE));
        self.set_in_story(solver, name, value);
    }

    /// Notes what the trace would show.
    pub fn note_assigned(&mut self, solver: &mut Solver, name: &str, value: Symbolic) {
        if name != PAYLOAD {
            let cell = self.assigned.entry(name.into()).or_default();
            cell.write(solver, self.path.when, value);
        }
    }

    pub fn set(&mut self, solver: &mut Solver, name: &str, value: Symbolic, is_assigned: bool) {
        if name == PAYLOAD {
            self.set_payload(solver, value);
        } else {
            let value = value.with_doubt(self.doubt_in_force);
            self.bind_in_frame(solver, name, value, is_assigned);
        }
    }

    fn bind_in_frame(
        &mut self,
        solver: &mut Solver,
        name: &str,
        value: Symbolic,
        is_assigned: bool,
    ) {
        let when = self.path.when;
        let frame = self.frame_mut();
        let variable = frame.variables.entry(name.into()).or_insert(FrameVariable {
            cell: Cell::default(),
            is_assigned: Condition::FALSE,
            of_rule: (frame.rule, Condition::FALSE),
        });
        variable.cell.write(solver, when, value);
        variable.is_assigned = if is_assigned {
            solver.or(variable.is_assigned, when)
        } else {
            solver.and(variable.is_assigned, !when)
        };
        variable.of_rule = match variable.of_rule {
            (rule, earlier) if rule == frame.rule => (rule, solver.or(earlier, when)),
            _ => (frame.rule, when),
        };
    }

    pub fn set_payload(&mut self, solver: &mut Solver, value: Symbolic) {
        let when = self.path.when;
        let is_value = !solver.is_gap(&value);
        let is_set = solver.and(when, is_value);
        let payload = &mut self.payload;
        payload.is_absent_path = solver.and(payload.is_absent_path, !is_set);
        payload.is_unanswered = solver.and(payload.is_unanswered, !when);
        payload.doubt = solver.choose(when, self.doubt_in_force, payload.doubt);
        payload.writes.push(when);
        let value = value.with_doubt(Condition::FALSE);
        payload.cell.write(solver, when, value);
    }

    /// Notes that `payload` is about to be given an absent path, where this value is one.
    pub fn note_absence(&mut self, solver: &mut Solver, value: &Symbolic) {
        let is_absent = solver.is_gap(value);
        let when = solver.and(self.path.when, is_absent);
        self.payload.is_absent_path = solver.or(self.payload.is_absent_path, when);
    }

    pub fn set_in_story(&mut self, solver: &mut Solver, name: &str, value: Symbolic) {
        if name == PAYLOAD {
            return self.set_payload(solver, value);
        }
        let when = self.path.when;
        let value = value.with_doubt(self.doubt_in_force);
        let writes = self.story_writes;
        self.story_writes += 1;
        let variable = self.story_variable(solver, name);
        variable.cell.write(solver, when, value);
        variable.is_declared = solver.and(variable.is_declared, !when);
        variable.is_unanswered = solver.and(variable.is_unanswered, !when);
        variable.writes.push((writes, when));
    }

    /// Makes a variable doubtful, and leaves its value as it is.
    pub fn cast_doubt(&mut self, solver: &mut Solver, name: &str, is_in_story: bool) {
        let when = self.path.when;
        if name == PAYLOAD {
            self.payload.doubt = solver.or(self.payload.doubt, when);
        } else if is_in_story {
            let value = self.outermost(solver, name).with_doubt(Condition::TRUE);
            let variable = self.story_variable(solver, name);
            variable.cell.write(solver, when, value);
        } else {
            let value = self.get(solver, name).with_doubt(Condition::TRUE);
            self.bind_in_frame(solver, name, value, true);
        }
    }

    /// A variable of the story or a `$val`, which starts as it is in the setup.
    pub fn story_variable(&mut self, solver: &mut Solver, name: &str) -> &mut StoryVariable {
        if !self.story.contains_key(name) {
            let variable = self.at_start(solver, name);
            self.story.insert(name.into(), variable);
        }
        self.story.get_mut(name).expect("it has just been added")
    }

    fn at_start(&self, solver: &mut Solver, name: &str) -> StoryVariable {
        let start = self.start.variables();
        let is_known = match self.context {
            Context::Known => true,
            Context::Any { keeps_vals } => keeps_vals && self.is_val(name),
        };
        let own = start.story.get(name);
        let value = match self.place() {
            Some(place) if !is_known => solver.unknown_variable(place),
            _ => {
                let is_doubtful = own.is_some() && start.doubt_of(name).is_some();
                constant_or_absent(solver, start.outermost(name).as_ref())
                    .with_doubt(is_doubtful.into())
            }
        };
        let slot = Slot::new(SlotKind::Name, vec![name.into()]);
        StoryVariable {
            cell: Cell::new(value),
            is_declared: own.is_some_and(|own| own.is_declared).into(),
            is_unanswered: (own.is_some() && start.unanswered_in(&slot).is_some()).into(),
            writes: Vec::new(),
        }
    }

    /// Some place in the rules, to blame for what is not known of their context.
    pub fn place(&self) -> Option<&'a Span> {
        let running = self.running.last().and_then(|running| running.rule);
        let rule = running.or(self.spec.rules().first())?;
        Some(&rule.header)
    }

    /// Takes `payload` and the story's variables as unknown from here on.
    pub fn forget(&mut self, solver: &mut Solver, place: &Span) {
        self.story.clear();
        // A missing value stands for an unanswered message too.
        let value = solver.unknown_variable(place);
        self.payload.doubt = value.doubt;
        self.payload.is_unanswered = Condition::FALSE;
        self.payload.cell = Cell::new(value.with_doubt(Condition::FALSE));
        self.payload.cell.is_written = Condition::TRUE;
        self.payload.writes.push(self.path.when);
    }
}
