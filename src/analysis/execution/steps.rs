//! Runs the steps of a rule: guards, catches, assignments and sends.

use itertools::Itertools;

use super::calculation::Expression;
use super::flow::{Raised, SymbolicFlow};
use super::messages::SymbolicMessage;
use crate::analysis::solver::{Condition, Solver, Symbolic, Truth};
use crate::engine::{RuleErrorKind, is_refusal};
use crate::expr::{Node, Program};
use crate::spec::{Action, Assignment, PAYLOAD, RESPONSE, Route, Sending, Step};
use crate::syntax::{Delivery, Form, Type};
use crate::value::Value;

impl<'a> SymbolicFlow<'_, 'a> {
    pub fn steps(&mut self, solver: &mut Solver, program: &'a Program, steps: &'a [Step]) {
        let entry = self.path.when;
        let first_error = self.raised.len();
        // What the tests so far of a chain of `if` and `else` have given.
        let mut chain = Truth::sure(false);
        for (position, step) in steps.iter().enumerate() {
            if !self.can_afford(solver, &step.span) {
                return;
            }
            if step.is_catch() {
                let others = self.path.when;
                let is_offered = self.catch(solver, program, step, first_error);
                chain.holds = solver.or(chain.holds, is_offered);
                self.path.set(solver.or(others, self.path.when), entry);
                continue;
            }
            let earlier = if step.is_else {
                chain
            } else {
                Truth::sure(false)
            };
            let first_own_error = self.raised.len();
            self.only_if(solver, !earlier.holds, |flow, solver| {
                let answer = flow.test_guard(solver, program, &steps[position..]);
                let doubt = solver.or(earlier.doubt, answer.doubt);
                chain = Truth {
                    holds: solver.or(earlier.holds, answer.holds),
                    doubt,
                };
                flow.only_if(solver, answer.holds, |flow, solver| {
                    flow.guarded_step(solver, program, step, doubt);
                });
            });
            if is_refusal(step) {
                for error in &mut self.raised[first_own_error..] {
                    error.ends_all_rules = true;
                }
            }
        }
    }

    /// Tests the guard of the first of `steps`.
    fn test_guard(
        &mut self,
        solver: &mut Solver,
        program: &'a Program,
        steps: &'a [Step],
    ) -> Truth {
        let Some(node) = &steps[0].guard else {
            return Truth::sure(true);
        };
        let tested = self.test(solver, Expression { program, node }, Condition::TRUE);
        let Truth { holds, doubt } = tested.truth;
        self.under(solver, doubt, |flow, solver| {
            for capture in &tested.captures {
                flow.only_if(solver, capture.when, |flow, solver| {
                    flow.assign(solver, &capture.name, capture.value.clone());
                });
            }
        });
        self.raise(solver, tested.meets_unanswered, RuleErrorKind::Thrown);
        if doubt != Condition::FALSE {
            let is_optional = self.is_optional(solver, &tested);
            let elses = steps[1..].iter().take_while(|step| step.is_else).count();
            let skips_elses = solver.and(doubt, holds);
            let skips_own = solver.all([doubt, !holds, !is_optional]);
            self.doubt_skipped(solver, &steps[1..=elses], skips_elses);
            self.doubt_skipped(solver, &steps[..1], skips_own);
        }
        tested.truth
    }

    /// Offers a step the errors from the position `first` on, and gives where there is one. The path is then that of
    /// the inputs whose error it has caught.
    fn catch(
        &mut self,
        solver: &mut Solver,
        program: &'a Program,
        step: &'a Step,
        first: usize,
    ) -> Condition {
        let errors = self.take_raised(first, Raised::is_catchable);
        let is_offered = solver.any(errors.iter().map(|error| error.failure.when));
        self.path.when = is_offered;
        if is_offered == Condition::FALSE {
            return is_offered;
        }
        let exceptions = errors.iter().map(|error| &error.failure);
        let exceptions = exceptions.map(|own| (own.when, own.exception(solver, &step.span)));
        let exceptions = exceptions.collect_vec();
        let exception = solver.select(exceptions);
        self.assign(solver, "exception", exception);
        let answer = self.test_guard(solver, program, std::slice::from_ref(step));
        for mut error in errors {
            error.failure.when = solver.all([error.failure.when, self.path.when, !answer.holds]);
            if error.failure.when != Condition::FALSE {
                self.raised.push(error);
            }
        }
        self.path.narrow(solver, answer.holds);
        self.guarded_step(solver, program, step, answer.doubt);
        is_offered
    }

    fn guarded_step(
        &mut self,
        solver: &mut Solver,
        program: &'a Program,
        step: &'a Step,
        doubt: Condition,
    ) {
        self.doubt_exits(solver, std::slice::from_ref(step), doubt);
        self.hit(&step.span, true, self.path.when);
        self.under(solver, doubt, |flow, solver| {
            match &step.action {
                Some(Action::Assign(assignments)) => flow.assign_all(solver, program, assignments),
                Some(Action::Send(sending, Delivery::SameFlow)) => {
                    let message = flow.message(solver, program, sending);
                    flow.only_if(solver, Condition::TRUE, |flow, solver| {
                        flow.deliver(solver, message);
                    });
                }
                Some(Action::Send(..)) => flow.give_up(solver, Condition::TRUE, Some(&step.span)),
                Some(Action::Catch) | None => {}
            }
            flow.steps(solver, program, &step.nested);
        });
    }

    /// Every right side is worked out before any name changes.
    fn assign_all(
        &mut self,
        solver: &mut Solver,
        program: &'a Program,
        assignments: &'a [Assignment],
    ) {
        let mut values = Vec::new();
        for Assignment {
            name,
            keys,
            value: node,
            ..
        } in assignments
        {
            let mut doubt_of_whole = Condition::FALSE;
            if !keys.is_empty() {
                doubt_of_whole = self.get(solver, name).doubt;
                if name == PAYLOAD {
                    self.raise(solver, self.payload.is_unanswered, RuleErrorKind::Thrown);
                }
            }
            let value = self.calculate(solver, Expression { program, node });
            if keys.is_empty() && name == PAYLOAD {
                self.note_absence(solver, &value);
            }
            values.push(solver.doubted(value, doubt_of_whole));
        }
        for (assignment, value) in assignments.iter().zip(values) {
            self.under(solver, value.doubt, |flow, solver| {
                flow.assign_one(solver, assignment, value.with_doubt(Condition::FALSE));
            });
        }
    }

    fn assign_one(&mut self, solver: &mut Solver, assignment: &'a Assignment, mut value: Symbolic) {
        let name = assignment.name.as_str();
        let when = self.path.when;
        let doubt = self.doubt_in_force;
        if name == RESPONSE[0] {
            let is_doubtful = solver.and(when, doubt);
            self.doubt_of_flow = solver.or(self.doubt_of_flow, is_doubtful);
        } else if let Some(running) = self.running.last_mut() {
            running.last_assigned.write(solver, when, value.clone());
            running.last_doubt = solver.choose(when, doubt, running.last_doubt);
        }
        if !assignment.keys.is_empty() {
            let whole = if assignment.is_to_story {
                self.outermost(solver, name)
            } else {
                self.get(solver, name)
            };
            value = self.stored(
                solver,
                whole.with_doubt(Condition::FALSE),
                &assignment.keys,
                value,
            );
        }
        self.note_assigned(solver, name, value.clone().with_doubt(doubt));
        if assignment.is_to_story {
            self.set_in_story(solver, name, value);
        } else {
            self.set(solver, name, value, true);
        }
    }

    /// `whole` with `new` at the end of `keys`.
    fn stored(
        &mut self,
        solver: &mut Solver,
        whole: Symbolic,
        keys: &[Node],
        mut new: Symbolic,
    ) -> Symbolic {
        let Some(Value::Text(key)) = keys[0].constant() else {
            self.give_up(solver, Condition::TRUE, Some(&keys[0].span));
            return whole;
        };
        if keys.len() > 1 {
            let part = solver.field(&whole, key);
            new = self.stored(solver, part, &keys[1..], new);
        }
        let changed = solver.with_field(&whole, key, &new);
        let fails = solver.is_error(&changed);
        self.raise(solver, fails, RuleErrorKind::Thrown);
        solver.gaps_as_absent(&changed)
    }

    fn message(
        &mut self,
        solver: &mut Solver,
        program: &'a Program,
        sending: &'a Sending,
    ) -> SymbolicMessage<'a> {
        let Some(listed) = &sending.arguments else {
            return self.forwarded(solver, sending);
        };
        let mut message =
            SymbolicMessage::new(&sending.name, solver.object([]), Some(&sending.span));
        for (name, node) in listed {
            let value = self.calculate(solver, Expression { program, node });
            if sending.form == Form::Assertion {
                self.raise(solver, value.doubt, RuleErrorKind::Thrown);
            }
            let doubt = value.doubt;
            let value = value.with_doubt(Condition::FALSE);
            let more = match name {
                Some(name) => {
                    if name == PAYLOAD {
                        self.note_absence(solver, &value);
                    }
                    message.doubtful.push((name, doubt));
                    message.absent.push((name, solver.is_gap(&value)));
                    solver.object([(name.clone(), value)])
                }
                None => {
                    let (is_object, object) = solver.admit(Type::Json, &value);
                    self.raise(solver, !is_object, RuleErrorKind::Thrown);
                    self.give_up(solver, doubt, Some(&node.span));
                    let nothing = solver.object([]);
                    solver.merge(is_object, &object, &nothing)
                }
            };
            message.arguments = solver.spread(&message.arguments, &more);
        }
        message.listed = listed.iter().map(|(name, _)| name.as_deref()).collect();
        message
    }

    /// For a step that lists no arguments: those that its `$msg` declares, or the current message's.
    fn forwarded(&mut self, solver: &mut Solver, sending: &'a Sending) -> SymbolicMessage<'a> {
        let span = Some(&sending.span);
        let declared = self.spec.route(&sending.name).and_then(Route::inputs);
        if let (None, Some(current)) = (declared, self.running.last())
            && sending.form != Form::Return
        {
            return SymbolicMessage {
                name: sending.name.clone(),
                span,
                ..SymbolicMessage::clone(&current.message)
            };
        }
        let mut fields = Vec::new();
        let mut doubtful = Vec::new();
        for input in declared.unwrap_or_default() {
            let value = self.get(solver, &input.name);
            doubtful.push((input.name.as_str(), value.doubt));
            fields.push((input.name.clone(), value.with_doubt(Condition::FALSE)));
        }
        SymbolicMessage {
            listed: fields.is_empty().then(Vec::new),
            doubtful,
            ..SymbolicMessage::new(&sending.name, solver.object(fields), span)
        }
    }
}
