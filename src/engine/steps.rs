//! Runs the steps of a rule: guards, sends, assignments and catches.

use super::matching::{limit, refuse_unanswered};
use super::{Flow, RuleError, TraceEvent};
use crate::expr::{Gap, Program, TestResult};
use crate::spec::{Action, Step};
use crate::syntax::Delivery;

impl<'a> Flow<'a> {
    /// While there is an error, steps are passed over until one catches it.
    /// A catch that is reached with no error is offered those of earlier rules, which were `set_aside`.
    pub(super) fn steps(
        &mut self,
        program: &'a Program,
        steps: &'a [Step],
        mut outcome: Result<(), RuleError>,
        set_aside: &mut Vec<RuleError>,
    ) -> Result<(), RuleError> {
        // What the tests so far of a chain of `if` and `else` have given.
        let mut chain = TestResult {
            holds: false,
            doubt: None,
        };
        for (position, step) in steps.iter().enumerate() {
            outcome = match outcome {
                Ok(()) if step.is_catch() && !set_aside.is_empty() => {
                    chain.holds = true;
                    self.catch_each(program, step, set_aside)
                }
                Ok(()) if step.is_catch() || step.is_else && chain.holds => Ok(()),
                Ok(()) => self
                    .test_guard(program, &steps[position..])
                    .and_then(|answer| {
                        let earlier = if step.is_else { chain.doubt } else { None };
                        chain = TestResult {
                            holds: answer.holds,
                            doubt: earlier.or(answer.doubt),
                        };
                        if chain.holds {
                            self.guarded_step(program, step, chain.doubt)
                        } else {
                            Ok(())
                        }
                    })
                    // A refusal that cannot be worked out must not let the later rules through.
                    .map_err(|error| {
                        if is_refusal(step) {
                            error.ending_all_rules()
                        } else {
                            error
                        }
                    }),
                Err(error) if error.is_catchable() && step.is_catch() => {
                    chain.holds = true;
                    match self.catch(program, step, &error) {
                        Ok(false) => Err(error),
                        caught => caught.map(drop),
                    }
                }
                Err(error) if error.is_catchable() => Err(error),
                Err(error) => return Err(error),
            }
            .map_err(|error| self.raised(error, Some(&step.span)));
        }
        outcome
    }

    /// Tests the guard of the first of `steps`.
    #[inline(never)]
    fn test_guard(
        &mut self,
        program: &'a Program,
        steps: &'a [Step],
    ) -> Result<TestResult<'a>, RuleError> {
        let step = &steps[0];
        let later = &steps[1..];
        let Some(guard) = &step.guard else {
            return Ok(TestResult {
                holds: true,
                doubt: None,
            });
        };
        let mut reading = self.scope.testing(program);
        let answer = program
            .answer(guard, &mut reading, &mut self.journal.probe)
            .map_err(limit)?;
        for (name, value) in reading.captures {
            self.under(answer.doubt, |flow| {
                flow.assign(name, Some(value), Some(&guard.span))
            });
        }
        refuse_unanswered(answer, &self.scope, &mut self.journal.probe)?;
        let skipped = if answer.holds {
            &later[..later.iter().take_while(|step| step.is_else).count()]
        } else {
            &steps[..1]
        };
        if !skipped.is_empty() || answer.doubt.is_some() {
            self.note(Some(&step.span), || TraceEvent::Guarded {
                program,
                guard,
                holds: answer.holds,
                skipped,
                doubt: answer.doubt,
            });
        }
        if let Some(gap) = answer.doubt
            && (answer.holds || !self.is_optional(gap))
        {
            self.doubt_skipped(skipped, gap);
        }
        Ok(answer)
    }

    /// Gives whether the step's guard let it catch the error.
    #[inline(never)]
    fn catch(
        &mut self,
        program: &'a Program,
        step: &'a Step,
        error: &RuleError,
    ) -> Result<bool, RuleError> {
        self.assign("exception".into(), Some(error.to_value()), Some(&step.span));
        let answer = self.test_guard(program, std::slice::from_ref(step))?;
        if answer.holds {
            self.note(Some(&step.span), || TraceEvent::Caught);
            self.guarded_step(program, step, answer.doubt)?;
        }
        Ok(answer.holds)
    }

    /// Takes out of `errors` each one that the step catches.
    #[cold]
    fn catch_each(
        &mut self,
        program: &'a Program,
        step: &'a Step,
        errors: &mut Vec<RuleError>,
    ) -> Result<(), RuleError> {
        let mut position = 0;
        while position < errors.len() {
            let error = errors.remove(position);
            if !self.catch(program, step, &error)? {
                errors.insert(position, error);
                position += 1;
            }
        }
        Ok(())
    }

    #[inline]
    fn guarded_step(
        &mut self,
        program: &'a Program,
        step: &'a Step,
        doubt: Option<Gap<'a>>,
    ) -> Result<(), RuleError> {
        if let Some(gap) = doubt {
            self.doubt_exits(std::slice::from_ref(step), gap);
        }
        self.under(doubt, |flow| flow.step(program, step))
    }

    fn step(&mut self, program: &'a Program, step: &'a Step) -> Result<(), RuleError> {
        self.journal.probe.hit(&step.span, true);
        match &step.action {
            Some(Action::Assign(assignments)) => self.assign_all(program, assignments, false)?,
            Some(Action::Send(sending, delivery)) => {
                let message = self.message(program, sending)?;
                match (
                    delivery,
                    self.running
                        .last_mut()
                        .and_then(|running| running.ordered.as_mut()),
                ) {
                    (Delivery::SameFlow, Some((order, held))) if order.names(&message.name) => {
                        held.push((message, self.scope.doubt_in_force))
                    }
                    (Delivery::SameFlow, _) => drop(self.deliver(message, Delivery::SameFlow)?),
                    (Delivery::Detached, _) => self.detach(message),
                    (Delivery::Awaited, _) => self.await_flow(message)?,
                }
            }
            Some(Action::Catch) | None => {}
        }
        if step.nested.is_empty() {
            return Ok(());
        }
        self.steps(program, &step.nested, Ok(()), &mut Vec::new())
    }
}

pub(crate) fn is_refusal(step: &Step) -> bool {
    matches!(&step.action, Some(Action::Send(sending, _)) if matches!(&*sending.name, "diesel.throw" | "diesel.assert"))
}
