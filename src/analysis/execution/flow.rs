//! One send from outside: its state, its branches and errors, its hooks and its result.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::cell::{Cell, PathCondition};
use super::messages::{Running, SymbolicMessage};
use super::variables::{Frame, Payload, StoryVariable};
use super::{Context, EndState, Execution, Failure, Sent, Setup, Unanswered};
use crate::analysis::solver::{Condition, Solver, Symbolic};
use crate::engine::{Flow, Handler, RuleErrorKind};
use crate::spec::{AFTER, BEFORE, HOOKS, PAYLOAD, Spec, SpecRule};
use crate::syntax::Span;

/// The rules, steps and cases of values that one execution goes through. What is left is not followed.
const MOST_WORK: usize = 1_000_000;

/// An error that is unwinding.
pub(super) struct Raised {
    pub failure: Failure,
    pub kind: RuleErrorKind,
    pub ends_all_rules: bool,
}

impl Raised {
    pub fn is_catchable(&self) -> bool {
        matches!(self.kind, RuleErrorKind::Thrown | RuleErrorKind::Contract)
    }
}

pub(super) struct SymbolicFlow<'s, 'a> {
    /// The state at the start, which also answers what depends on no input.
    pub start: &'s Flow<'a>,
    pub spec: &'a Spec,
    pub context: Context,
    pub only: Option<&'s [Handler<'a>]>,
    /// The name of the message from outside.
    pub name: String,
    pub path: PathCondition,
    pub raised: Vec<Raised>,
    pub frames: Vec<Frame<'a>>,
    pub running: Vec<Running<'a>>,
    pub depth: usize,
    pub story: HashMap<String, StoryVariable>,
    pub story_writes: usize,
    pub payload: Payload,
    pub doubt_in_force: Condition,
    pub doubt_of_flow: Condition,
    /// The value that the message from outside gives where it sets no `payload`, and its doubt.
    pub result: Cell,
    pub result_doubt: Condition,
    /// The last value that each name was given, in any frame.
    pub assigned: HashMap<String, Cell>,
    /// Those of the message from outside.
    pub arguments: Symbolic,
    pub matches: Vec<(&'a SpecRule, Condition)>,
    pub outputs: Vec<Sent>,
    pub messages: Vec<Sent>,
    pub errors: Vec<Failure>,
    pub work: usize,
    pub unanswered: Vec<Unanswered<'a>>,
    pub unfollowed: Vec<Condition>,
    pub unfollowed_in_matching: Condition,
    hits: HashMap<&'a Span, [Vec<Condition>; 2]>,
}

impl<'s, 'a> SymbolicFlow<'s, 'a> {
    pub fn new(solver: &mut Solver, setup: &'s Setup<'a>) -> Self {
        SymbolicFlow {
            start: &setup.flow,
            spec: setup.flow.engine().spec(),
            context: setup.context,
            only: setup.only.as_deref(),
            name: String::new(),
            path: PathCondition::new(),
            raised: Vec::new(),
            frames: Vec::new(),
            running: Vec::new(),
            depth: 0,
            story: HashMap::default(),
            story_writes: 0,
            payload: Payload::of(solver, setup.flow.variables()),
            doubt_in_force: Condition::FALSE,
            doubt_of_flow: Condition::FALSE,
            result: Cell::default(),
            result_doubt: Condition::FALSE,
            assigned: HashMap::default(),
            arguments: solver.input(),
            matches: Vec::new(),
            outputs: Vec::new(),
            messages: Vec::new(),
            errors: Vec::new(),
            work: 0,
            unanswered: Vec::new(),
            unfollowed: Vec::new(),
            unfollowed_in_matching: Condition::TRUE,
            hits: HashMap::default(),
        }
    }

    /// Also gives the condition under which `payload` is read before anything has set it.
    pub fn send(
        mut self,
        solver: &mut Solver,
        name: &str,
        may_carry_payload: bool,
    ) -> (Execution<'a>, Condition) {
        let message = SymbolicMessage {
            may_carry_payload,
            ..SymbolicMessage::new(name, solver.input(), None)
        };
        self.name = name.into();
        let has_hooks = self.context == Context::Known && !HOOKS.contains(&name);
        if has_hooks {
            self.hook(solver, BEFORE);
            self.result = Cell::default();
        }
        let is_sent = self.path.when;
        let writes = self.payload.writes.len();
        if is_sent != Condition::FALSE {
            self.deliver(solver, message);
        }
        self.end_with_errors();
        let result = self.result.merged(solver);
        let result_doubt = self.result_doubt;
        if has_hooks {
            self.keep_result(solver, is_sent, writes);
            self.hook(solver, AFTER);
            self.end_with_errors();
        }
        let is_written = self.keep_result(solver, is_sent, writes);
        let reads_payload = solver.any(self.payload.early_reads.drain(..));
        let result = result.with_doubt(result_doubt);
        let mut execution = self.finish(solver, result, is_written);
        if may_carry_payload {
            execution.end.payload_argument = solver.field(&execution.end.arguments, PAYLOAD);
        }
        (execution, reads_payload)
    }

    fn hook(&mut self, solver: &mut Solver, name: &str) {
        if self.start.handles(name) {
            let arguments = solver.object([]);
            self.deliver(solver, SymbolicMessage::new(name, arguments, None));
        }
    }

    /// Ends the unwinding, and goes on with every input.
    fn end_with_errors(&mut self) {
        let errors = self.raised.drain(..).filter(Raised::is_catchable);
        self.errors.extend(errors.map(|error| error.failure));
        self.path.when = Condition::TRUE;
    }

    /// Gives whether `payload` was written since the message was sent, or at all where a hook kept it back.
    fn keep_result(&mut self, solver: &mut Solver, is_sent: Condition, writes: usize) -> Condition {
        let since = self.payload.is_written_since(solver, writes);
        let is_written = solver.choose(is_sent, since, self.payload.cell.is_written);
        let is_set = self.has_payload(solver);
        let is_kept = solver.and(is_set, is_written);
        self.payload.is_unanswered = solver.and(self.payload.is_unanswered, !is_kept);
        is_written
    }

    fn finish(
        mut self,
        solver: &mut Solver,
        result: Symbolic,
        is_written: Condition,
    ) -> Execution<'a> {
        let Payload {
            doubt,
            is_unanswered,
            is_allowed_for,
            is_absent_path,
            ..
        } = self.payload;
        let payload = self.payload.cell.merged(solver);
        let is_gap = solver.is_gap(&payload);
        let is_withdrawn = solver.and(is_unanswered, is_gap);
        let is_payload = solver.and(is_written, !is_withdrawn);
        let doubts = [
            solver.and(is_unanswered, !is_allowed_for),
            solver.all([is_absent_path, is_gap, !is_unanswered]),
            solver.and(!is_payload, result.doubt),
            self.doubt_of_flow,
            doubt,
        ];
        let is_doubtful = solver.any(doubts);
        let value = solver.merge(is_payload, &payload, &result.with_doubt(Condition::FALSE));
        let assigned = self.assigned.into_iter();
        let assigned = assigned.map(|(name, mut own)| (name, (own.is_written, own.merged(solver))));
        let assigned = assigned.collect();
        let story = self.story.into_iter();
        let mut written = BTreeMap::new();
        let story = story.map(|(name, mut own)| {
            let value = own.cell.merged(solver);
            let left = solver.merge(own.cell.is_written, &value, &Symbolic::absent());
            written.insert(name.clone(), left.with_doubt(Condition::FALSE));
            (name, value)
        });
        let story = story.collect();
        Execution {
            value: solver.merge(is_doubtful, &Symbolic::absent(), &value),
            is_doubtful,
            is_unanswered,
            outputs: self.outputs,
            messages: self.messages,
            errors: self.errors,
            unfollowed: solver.any(self.unfollowed),
            matches: self.matches,
            end: EndState {
                payload: payload.with_doubt(solver.or(doubt, self.doubt_of_flow)),
                has_set_payload: self.payload.cell.is_written,
                payload_argument: Symbolic::absent(),
                arguments: self.arguments,
                assigned,
                story,
                written,
            },
            unfollowed_in_matching: self.unfollowed_in_matching,
            unanswered: self.unanswered,
            work: self.work,
            hits: self.hits,
        }
    }

    /// Runs something for the inputs that meet a condition, and then goes on with the others too.
    pub fn only_if(
        &mut self,
        solver: &mut Solver,
        condition: Condition,
        run: impl FnOnce(&mut Self, &mut Solver),
    ) {
        let outer = self.path.when;
        self.path.narrow(solver, condition);
        let inner = self.path.when;
        if inner != Condition::FALSE {
            run(self, solver);
        }
        if self.path.when == inner {
            self.path.when = outer;
        } else {
            let others = solver.and(outer, !condition);
            self.path.set(solver.or(others, self.path.when), outer);
        }
    }

    /// Runs something that raises no error for the inputs of `when`, whether or not they are unwinding.
    pub fn regardless(&mut self, when: Condition, run: impl FnOnce(&mut Self)) {
        if when != Condition::FALSE {
            let outer = std::mem::replace(&mut self.path.when, when);
            run(self);
            self.path.when = outer;
        }
    }

    /// Runs something that rests on a doubt, which passes to all that it assigns.
    pub fn under(
        &mut self,
        solver: &mut Solver,
        doubt: Condition,
        run: impl FnOnce(&mut Self, &mut Solver),
    ) {
        let outer = self.doubt_in_force;
        self.doubt_in_force = solver.or(outer, doubt);
        run(self, solver);
        self.doubt_in_force = outer;
    }

    /// Raises an error that the engine words.
    pub fn raise(&mut self, solver: &mut Solver, condition: Condition, kind: RuleErrorKind) {
        if condition == Condition::FALSE {
            return;
        }
        let code = if kind == RuleErrorKind::Contract {
            400
        } else {
            500
        };
        let failure = Failure {
            when: condition,
            code: solver.constant(&code.into()),
            message: Symbolic::absent(),
        };
        self.unwind(solver, failure, kind, false);
    }

    pub fn unwind(
        &mut self,
        solver: &mut Solver,
        failure: Failure,
        kind: RuleErrorKind,
        ends_all_rules: bool,
    ) {
        let when = solver.and(self.path.when, failure.when);
        if when != Condition::FALSE {
            self.path.narrow(solver, !failure.when);
            self.raised.push(Raised {
                failure: Failure { when, ..failure },
                kind,
                ends_all_rules,
            });
        }
    }

    /// Takes out some of the errors that were raised from the position `first` on.
    pub fn take_raised(&mut self, first: usize, is_taken: impl Fn(&Raised) -> bool) -> Vec<Raised> {
        let taken = self.raised.extract_if(first.., |error| is_taken(error));
        taken.collect()
    }

    /// Gives up on the inputs of this path that meet a condition. They run on, to no meaning.
    pub fn give_up(&mut self, solver: &mut Solver, condition: Condition, place: Option<&Span>) {
        let when = solver.and(self.path.when, condition);
        if when != Condition::FALSE {
            // The solver blames the place of an unknown condition that an answer rests on.
            let blame = place.map_or(Condition::TRUE, |place| solver.unknown_condition(place));
            self.unfollowed.push(solver.and(when, blame));
        }
    }

    /// Counts a rule or a step, and gives up on it once there have been too many.
    pub fn can_afford(&mut self, solver: &mut Solver, place: &Span) -> bool {
        self.work += 1;
        if self.work > MOST_WORK {
            // The inputs that are unwinding may miss their catch.
            self.regardless(Condition::TRUE, |flow| {
                flow.give_up(solver, Condition::TRUE, Some(place));
            });
        }
        self.work <= MOST_WORK
    }

    pub fn hit(&mut self, span: &'a Span, holds: bool, when: Condition) {
        if when != Condition::FALSE {
            self.hits.entry(span).or_default()[usize::from(holds)].push(when);
        }
    }

    /// Sets a flag of the state for the inputs of this path.
    pub fn updated(&self, solver: &mut Solver, old: Condition, new: Condition) -> Condition {
        solver.choose(self.path.when, new, old)
    }
}
