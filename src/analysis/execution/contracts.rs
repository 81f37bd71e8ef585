//! Holds a message to its `$msg`: its inputs on the way in, and its outputs on the way out.

use std::rc::Rc;

use super::calculation::Expression;
use super::flow::SymbolicFlow;
use super::messages::SymbolicMessage;
use super::variables::FrameKind;
use crate::analysis::solver::{Condition, Solver, Symbolic};
use crate::engine::RuleErrorKind;
use crate::spec::{PAYLOAD, Parameter, Route};

fn outputs(route: Option<&Route>) -> &[Parameter] {
    let contract = route.and_then(|route| route.contract.as_ref());
    contract.map_or(&[], |contract| &contract.outputs)
}

impl<'a> SymbolicFlow<'_, 'a> {
    /// Checks the arguments against a `$msg`, and adds its defaults.
    pub fn admit(
        &mut self,
        solver: &mut Solver,
        message: &mut SymbolicMessage<'a>,
        inputs: &'a [Parameter],
    ) {
        for input in inputs {
            self.enter(solver, FrameKind::Contract, &Rc::new(message.clone()), &[]);
            let given = self.argument(solver, &input.name);
            let (is_changed, value) = self.take_declared(solver, input, &given);
            self.frames.pop();
            // An earlier input may have refused the message, which a story still sees.
            let is_changed = solver.and(is_changed, self.path.when);
            if is_changed == Condition::FALSE {
                continue;
            }
            let value = solver.merge(is_changed, &value, &given);
            message.arguments = solver.with_field(&message.arguments, &input.name, &value);
            if !message.lists(&input.name) {
                message.listed = None;
            }
            for (_, is_absent) in message.absent.iter_mut().filter(|own| own.0 == input.name) {
                *is_absent = solver.and(*is_absent, !is_changed);
            }
        }
        for input in inputs.iter().filter(|input| !input.conditions.is_empty()) {
            self.enter(
                solver,
                FrameKind::Contract,
                &Rc::new(message.clone()),
                inputs,
            );
            self.hold_to_conditions(solver, input);
            self.frames.pop();
        }
    }

    fn hold_to_conditions(&mut self, solver: &mut Solver, input: &'a Parameter) {
        let program = self.spec.program();
        let value = self.argument(solver, &input.name);
        let nothings = [solver.is_gap(&value), solver.is_null(&value)];
        let is_nothing = solver.any(nothings);
        self.only_if(solver, !is_nothing, |flow, solver| {
            for node in &input.conditions {
                let truth = flow
                    .test(solver, Expression { program, node }, Condition::TRUE)
                    .truth;
                let fails = solver.or(!truth.holds, truth.doubt);
                flow.raise(solver, fails, RuleErrorKind::Contract);
            }
        });
    }

    /// Whether a declared input or output changes a value, and the value as it then is.
    fn take_declared(
        &mut self,
        solver: &mut Solver,
        declared: &'a Parameter,
        given: &Symbolic,
    ) -> (Condition, Symbolic) {
        let taken = self.take(
            solver,
            self.spec.program(),
            declared,
            given,
            Condition::TRUE,
        );
        let is_refused = solver.or(taken.is_missing, taken.is_wrong_type);
        self.raise(solver, is_refused, RuleErrorKind::Contract);
        (taken.is_changed, taken.value)
    }

    /// Writes the outputs that a `$msg` declares to the story, and gives the first.
    pub fn export(&mut self, solver: &mut Solver, route: Option<&'a Route>) -> Symbolic {
        let mut first = Symbolic::absent();
        for output in outputs(route) {
            let assigned = self.assigned_in_frame(solver, &output.name);
            let doubt = assigned.doubt;
            let mut value = assigned.with_doubt(Condition::FALSE);
            let is_assigned = !solver.is_gap(&value);
            let is_exported = solver.or(is_assigned, output.default.is_some().into());
            self.only_if(solver, is_exported, |flow, solver| {
                let is_null = solver.is_null(&value);
                flow.only_if(solver, !is_null, |flow, solver| {
                    let (_, taken) = flow.take_declared(solver, output, &value);
                    value = solver.merge(is_null, &value, &taken);
                });
                if output.name != PAYLOAD {
                    flow.under(solver, doubt, |flow, solver| {
                        flow.assign_in_story(solver, &output.name, value.clone());
                    });
                }
            });
            let is_first = solver.is_gap(&first);
            first = solver.merge(is_first, &value.with_doubt(doubt), &first);
        }
        first
    }

    /// What the current frame itself has assigned to a name.
    fn assigned_in_frame(&mut self, solver: &mut Solver, name: &str) -> Symbolic {
        if name == PAYLOAD {
            let payload = self.payload.cell.read(solver, &self.path);
            return payload.with_doubt(self.payload.doubt);
        }
        let Some(variable) = self.frame_mut().variables.get_mut(name) else {
            return Symbolic::absent();
        };
        let value = variable.cell.merged(solver);
        solver.merge(variable.is_assigned, &value, &Symbolic::absent())
    }

    /// Makes a gap of each output that a `$msg` declares and that was not written after `writes`.
    pub fn withdraw_outputs(
        &mut self,
        solver: &mut Solver,
        route: Option<&'a Route>,
        writes: usize,
    ) {
        for output in outputs(route).iter().filter(|own| own.name != PAYLOAD) {
            let name = output.name.as_str();
            let start = self.start.variables();
            let was_untouched_val = start.is_constant(name) && !start.story.contains_key(name);
            let variable = self.story_variable(solver, name);
            let is_untouched_val = solver.and(was_untouched_val.into(), !variable.cell.is_written);
            let since = variable
                .writes
                .iter()
                .rev()
                .take_while(|own| own.0 >= writes);
            let is_written = solver.any(since.map(|(_, when)| *when));
            let is_withdrawn = solver.and(!is_untouched_val, !is_written);
            self.only_if(solver, is_withdrawn, |flow, solver| {
                flow.withdraw(solver, output)
            });
        }
    }

    fn withdraw(&mut self, solver: &mut Solver, output: &Parameter) {
        let name = output.name.as_str();
        let old = self.outermost(solver, name);
        let is_set = !solver.is_gap(&old);
        self.only_if(solver, is_set, |flow, solver| {
            flow.assign_in_story(solver, name, Symbolic::absent());
        });
        if output.is_optional {
            return;
        }
        let doubt = solver.and(!is_set, old.doubt);
        self.under(solver, doubt, |flow, solver| {
            flow.set_in_story(solver, name, Symbolic::absent());
        });
        let when = self.path.when;
        let variable = self.story_variable(solver, name);
        variable.is_unanswered = solver.or(variable.is_unanswered, when);
    }
}
