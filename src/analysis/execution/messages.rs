//! Takes a message through its contract, its rules and its executor.

use std::rc::Rc;

use itertools::Itertools;

use super::cell::Cell;
use super::flow::{Raised, SymbolicFlow};
use super::matching::{RuleMatch, Selection};
use super::variables::FrameKind;
use super::{Context, Sent, Unanswered};
use crate::analysis::solver::{Condition, Solver, Symbolic};
use crate::engine::{RuleErrorKind, stands_beside};
use crate::expr::{STACK_GROWTH, STACK_MARGIN};
use crate::spec::{HOOKS, Phase, Route, SpecRule, Step};
use crate::syntax::Span;

/// How often a message may stand within itself: where that depends on the input, and where it does not.
const DEEPEST_RECURSION: [usize; 2] = [4, 64];
/// The messages of one execution.
const MOST_MESSAGES: usize = 50_000;

#[derive(Clone)]
pub(super) struct SymbolicMessage<'a> {
    pub name: String,
    /// An object, with no doubt.
    pub arguments: Symbolic,
    /// The names of all its arguments, if a step has listed them.
    pub listed: Option<Vec<&'a str>>,
    /// The arguments that were listed, and where they had no value.
    pub absent: Vec<(&'a str, Condition)>,
    pub doubtful: Vec<(&'a str, Condition)>,
    pub may_carry_payload: bool,
    pub span: Option<&'a Span>,
}

impl<'a> SymbolicMessage<'a> {
    pub fn new(name: &str, arguments: Symbolic, span: Option<&'a Span>) -> Self {
        SymbolicMessage {
            name: name.into(),
            arguments,
            listed: None,
            absent: Vec::new(),
            doubtful: Vec::new(),
            may_carry_payload: true,
            span,
        }
    }

    pub fn lists(&self, name: &str) -> bool {
        self.listed.as_ref().is_some_and(|own| own.contains(&name))
    }

    /// Whether an argument was listed and had no value.
    pub fn lacks(&self, solver: &mut Solver, name: &str) -> Condition {
        any_named(solver, &self.absent, name)
    }

    pub fn doubt_of(&self, solver: &mut Solver, name: &str) -> Condition {
        any_named(solver, &self.doubtful, name)
    }

    /// Whether any argument is doubtful.
    pub fn doubt(&self, solver: &mut Solver) -> Condition {
        solver.any(self.doubtful.iter().map(|(_, doubt)| *doubt))
    }

    fn sent(&self, when: Condition) -> Sent {
        Sent {
            when,
            name: self.name.clone(),
            arguments: self.arguments.clone(),
        }
    }
}

fn any_named(solver: &mut Solver, all: &[(&str, Condition)], name: &str) -> Condition {
    solver.any(all.iter().filter(|(own, _)| *own == name).map(|own| own.1))
}

/// A message whose rules are running.
pub(super) struct Running<'a> {
    pub message: Rc<SymbolicMessage<'a>>,
    pub when: Condition,
    pub rule: Option<&'a SpecRule>,
    pub last_assigned: Cell,
    pub last_doubt: Condition,
}

impl<'a> SymbolicFlow<'_, 'a> {
    pub fn deliver(&mut self, solver: &mut Solver, mut message: SymbolicMessage<'a>) {
        let route = self.spec.route(&message.name);
        if self.passes_limit(&message) {
            return self.give_up(solver, Condition::TRUE, message.span.or(self.place()));
        }
        if self.context != Context::Known
            && route.is_none_or(|route| route.executor.is_none())
            && let Some(span) = message.span
        {
            let fails = solver.unknown_condition(span);
            self.forget(solver, span);
            return self.raise(solver, fails, RuleErrorKind::Thrown);
        }
        if self.context != Context::Known
            && self.depth == 0
            && let Some(place) = self.place()
        {
            self.forget(solver, place);
        }
        let when = self.path.when;
        if let Some(inputs) = route.and_then(Route::inputs) {
            self.admit(solver, &mut message, inputs);
        }
        if self.depth > 0 {
            self.messages.push(message.sent(when));
        } else if message.name == self.name {
            self.arguments = message.arguments.clone();
        }
        if route.is_some_and(|route| route.effects.is_some_and(|effects| effects.calls_http)) {
            // A mock's answer goes to the variable that `result` names.
            let result = solver.field(&message.arguments, "result");
            let is_named = !solver.is_gap(&result);
            self.give_up(solver, is_named, message.span);
        }
        if self.path.when != Condition::FALSE {
            self.depth += 1;
            crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || {
                self.handle(solver, Rc::new(message), route);
            });
            self.depth -= 1;
        }
    }

    fn passes_limit(&self, message: &SymbolicMessage<'a>) -> bool {
        let engine = self.start.engine();
        let outer = self.running.iter();
        let outer = outer.filter(|running| running.message.name == message.name);
        let outer = outer.map(|running| running.when).collect_vec();
        outer.iter().dedup().count() > DEEPEST_RECURSION[0]
            || outer.len() > DEEPEST_RECURSION[1]
            || self.depth >= engine.max_depth()
            || self.messages.len() + HOOKS.len() + 1 >= engine.max_messages().min(MOST_MESSAGES)
    }

    fn handle(
        &mut self,
        solver: &mut Solver,
        message: Rc<SymbolicMessage<'a>>,
        route: Option<&'a Route>,
    ) {
        let has_rules = self.start.has_rules(route);
        let mut selection = Selection::default();
        if has_rules {
            let inputs = route.and_then(Route::inputs).unwrap_or_default();
            self.enter(solver, FrameKind::Message, &message, inputs);
            selection = self.select(solver, &message.name);
        }
        let matches = selection.matches.iter();
        if self.depth == 1 && message.name == self.name {
            let when = self.path.when;
            let own = matches
                .clone()
                .map(|own| (own.handler.rule, solver.and(when, own.when)));
            self.matches = own.collect();
            self.unfollowed_in_matching = solver.any(self.unfollowed.iter().copied());
        }
        let has_matched = solver.any(matches.map(|found| found.when));
        let is_output = !self.start.handles(&message.name);
        if is_output && self.depth > 1 && self.path.when != Condition::FALSE {
            self.outputs.push(message.sent(self.path.when));
        }
        self.only_if(solver, has_matched, |flow, solver| {
            flow.run_rules(solver, &message, route, &selection);
        });
        if has_rules {
            self.frames.pop();
        }
        self.only_if(solver, !has_matched, |flow, solver| {
            if route.is_some_and(|route| route.executor.is_some()) {
                let doubt = message.doubt(solver);
                return flow.under(solver, doubt, |flow, solver| flow.execute(solver, &message));
            }
            flow.leave_unmatched(solver, &message, route, is_output);
            flow.withdraw_outputs(solver, route, flow.story_writes);
            flow.doubt_stopped(solver, &selection, false);
        });
    }

    fn leave_unmatched(
        &mut self,
        solver: &mut Solver,
        message: &SymbolicMessage<'a>,
        route: Option<&'a Route>,
        is_output: bool,
    ) {
        let name = message.name.as_str();
        let awaits_answer = self.start.has_rules(route)
            && !HOOKS.contains(&name)
            && self.start.could_answer(name, route);
        let is_observed = self.depth == 1 && self.spec.observed().contains(name);
        let is_mocked = route.is_some_and(|route| route.is_mocked);
        if awaits_answer && is_output && !is_observed && is_mocked {
            self.leave_to_outside(solver);
        } else if awaits_answer {
            self.leave_unanswered(solver, message);
        } else if is_output && self.depth > 1 && self.start.is_misspelt_question(name) {
            self.leave_to_outside(solver);
        }
    }

    fn run_rules(
        &mut self,
        solver: &mut Solver,
        message: &Rc<SymbolicMessage<'a>>,
        route: Option<&'a Route>,
        selection: &Selection<'a>,
    ) {
        let when = self.path.when;
        if let Some(order) = route.and_then(|route| route.order.as_ref()) {
            let place = order.words().first().map(|word| &word.span);
            self.give_up(solver, Condition::TRUE, place);
        }
        self.running.push(Running {
            message: message.clone(),
            when,
            rule: None,
            last_assigned: Cell::default(),
            last_doubt: Condition::FALSE,
        });
        let writes = self.payload.writes.len();
        let story_writes = self.story_writes;
        self.fire_all(solver, &selection.matches);
        self.regardless(when, |flow| flow.doubt_stopped(solver, selection, true));
        let output = self.export(solver, route);
        let Some(mut running) = self.running.pop() else {
            return;
        };
        self.regardless(when, |flow| {
            flow.withdraw_outputs(solver, route, story_writes)
        });
        let mut is_unanswered = Condition::FALSE;
        if !HOOKS.contains(&&*message.name) {
            let is_written = self.payload.is_written_since(solver, writes);
            let awaits_answer = self.awaits_answer(solver, route, &selection.matches);
            let may_withhold = self.may_withhold_answer(solver, &selection.matches);
            is_unanswered = solver.and(awaits_answer, !is_written);
            self.only_if(solver, is_unanswered, |flow, solver| {
                flow.leave_unanswered(solver, message)
            });
            let is_withheld = solver.all([may_withhold, !is_written, !awaits_answer]);
            self.only_if(solver, is_withheld, Self::leave_to_outside);
        }
        if self.depth == 1 {
            self.only_if(solver, !is_unanswered, |flow, solver| {
                let last = running.last_assigned.merged(solver);
                let is_last = solver.is_gap(&output);
                let value = solver.merge(is_last, &last.with_doubt(running.last_doubt), &output);
                flow.result_doubt = flow.updated(solver, flow.result_doubt, value.doubt);
                flow.result.write(solver, flow.path.when, value);
            });
        }
    }

    /// Whether only rules that stand beside the answer have matched, where another could have given it.
    fn awaits_answer(
        &self,
        solver: &mut Solver,
        route: Option<&'a Route>,
        matches: &[RuleMatch<'a>],
    ) -> Condition {
        let (beside, answering): (Vec<_>, Vec<_>) =
            (matches.iter()).partition(|found| stands_beside(found.handler.rule));
        if beside.is_empty() || !self.start.has_answering_rule(route) {
            return Condition::FALSE;
        }
        !solver.any(answering.iter().map(|found| found.when))
    }

    fn may_withhold_answer(&self, solver: &mut Solver, matches: &[RuleMatch<'a>]) -> Condition {
        let mut any = |test: &dyn Fn(&'a SpecRule) -> bool| {
            let own = matches
                .iter()
                .filter(|found| !stands_beside(found.handler.rule) && test(found.handler.rule));
            solver.any(own.map(|found| found.when))
        };
        let withholds = any(&|rule| self.start.withholds_answer(rule));
        if withholds == Condition::FALSE {
            return withholds;
        }
        let amends = any(&|rule| self.start.reads_payload(rule));
        solver.and(withholds, !amends)
    }

    fn leave_to_outside(&mut self, solver: &mut Solver) {
        let is_set = self.has_payload(solver);
        let when = solver.and(self.path.when, is_set);
        self.payload.is_unanswered = solver.or(self.payload.is_unanswered, when);
        self.payload.is_allowed_for = solver.or(self.payload.is_allowed_for, when);
    }

    fn leave_unanswered(&mut self, solver: &mut Solver, message: &SymbolicMessage<'a>) {
        let when = self.path.when;
        // Whether a recursion ends on its base case depends on what its callers know, as that a number is whole.
        let recurs = self
            .running
            .iter()
            .any(|own| own.message.name == message.name);
        if let Some(span) = message.span.filter(|_| !recurs) {
            let name = message.name.clone();
            self.unanswered.push(Unanswered { when, name, span });
        }
        self.set_payload(solver, Symbolic::absent());
        self.payload.is_unanswered = solver.or(self.payload.is_unanswered, when);
        let is_allowed_for = (self.depth == 1).into();
        self.payload.is_allowed_for =
            self.updated(solver, self.payload.is_allowed_for, is_allowed_for);
        if let Some(first) = self.running.first_mut() {
            first.last_assigned.write(solver, when, Symbolic::absent());
        }
    }

    /// Where the message came from outside, an error that nobody raised on purpose ends only its own rule.
    fn fire_all(&mut self, solver: &mut Solver, matches: &[RuleMatch<'a>]) {
        let entry = self.path.when;
        let is_from_outside = self.depth == 1 && !HOOKS.contains(&&*self.frame().message.name);
        let mut is_set_aside = Condition::FALSE;
        let mut may_be_caught = Condition::FALSE;
        for found in matches {
            let rule = found.handler.rule;
            if rule.steps.iter().any(Step::is_catch) {
                // It would be offered the errors of earlier rules.
                let is_offered = solver.and(may_be_caught, found.when);
                self.regardless(is_offered, |flow| {
                    flow.give_up(solver, Condition::TRUE, Some(&rule.header));
                });
            }
            let first = self.raised.len();
            self.only_if(solver, found.when, |flow, solver| {
                let when = flow.path.when;
                flow.fire(solver, found);
                let raised = flow.raised[first..].iter().filter(|own| own.is_catchable());
                let fails = solver.any(raised.map(|error| error.failure.when));
                may_be_caught = solver.or(may_be_caught, fails);
                let sets_aside = is_from_outside && rule.phase != Phase::Before;
                let ended = flow.take_raised(first, |error| {
                    error.kind == RuleErrorKind::RuleReturn
                        || sets_aside && error.is_catchable() && !error.ends_all_rules
                });
                let resumed = solver.any(ended.iter().map(|error| error.failure.when));
                if flow.raised.len() == first {
                    flow.path.when = when;
                } else {
                    flow.path.set(solver.or(flow.path.when, resumed), when);
                }
                for error in ended.into_iter().filter(Raised::is_catchable) {
                    is_set_aside = solver.or(is_set_aside, error.failure.when);
                    flow.errors.push(error.failure);
                }
            });
        }
        self.path
            .set(solver.and(self.path.when, !is_set_aside), entry);
    }

    fn fire(&mut self, solver: &mut Solver, found: &RuleMatch<'a>) {
        let rule = found.handler.rule;
        self.hit(&rule.header, true, self.path.when);
        if let Some(running) = self.running.last_mut() {
            running.rule = Some(rule);
        }
        self.doubt_exits(solver, &rule.steps, found.doubt);
        if rule.binds {
            self.enter_rule();
        }
        for variable in &found.variables {
            self.only_if(solver, variable.when, |flow, solver| {
                let value = variable.value.clone().with_doubt(Condition::FALSE);
                flow.note_assigned(solver, &variable.name, value.clone());
                flow.bind(solver, &variable.name, value);
            });
        }
        self.under(solver, found.doubt, |flow, solver| {
            flow.steps(solver, found.handler.program, &rule.steps);
        });
        if rule.binds {
            self.leave_rule(solver);
        }
        self.frame_mut().rule += 1;
    }
}
