//! The built-in executors that are followed: errors, returns, `ctx.set`, `ctx.json`, and those that change nothing.

use super::Failure;
use super::flow::SymbolicFlow;
use super::messages::SymbolicMessage;
use crate::analysis::solver::{Condition, Solver, Symbolic};
use crate::engine::RuleErrorKind;
use crate::spec::PAYLOAD;

/// The arguments of `diesel.assert` that are no conditions.
const OF_ERROR: [&str; 3] = ["msg", "message", "code"];

impl<'a> SymbolicFlow<'_, 'a> {
    pub fn execute(&mut self, solver: &mut Solver, message: &SymbolicMessage<'a>) {
        // A name with a dot is a path to assign.
        let listed = message.listed.as_deref();
        let names = listed.filter(|names| names.iter().all(|name| !name.contains('.')));
        match (message.name.as_str(), listed, names) {
            (name, ..) if self.depth == 1 || self.start.engine().reaches_outside(name) => {
                self.give_up(solver, Condition::TRUE, message.span);
            }
            ("diesel.try" | "diesel.nop" | "do.this" | "ctx.echo" | "ctx.log", ..) => {}
            ("diesel.throw", ..) => self.throw(solver, message, Condition::TRUE),
            ("diesel.assert", Some(names), _) => self.assert(solver, message, names),
            ("diesel.rule.return", _, Some(names)) => {
                self.leave(solver, message, names, RuleErrorKind::RuleReturn);
            }
            ("diesel.flow.return", _, Some(names)) => {
                self.leave(solver, message, names, RuleErrorKind::FlowReturn);
            }
            ("ctx.set", _, Some(names)) => {
                for name in names {
                    let is_absent = message.lacks(solver, name);
                    let value = solver.field(&message.arguments, name);
                    let value = solver.merge(is_absent, &Symbolic::absent(), &value);
                    self.assign_in_story(solver, name, value);
                }
            }
            ("ctx.json", ..) => self.set_payload(solver, message.arguments.clone()),
            _ => self.give_up(solver, Condition::TRUE, message.span),
        }
    }

    fn throw(&mut self, solver: &mut Solver, message: &SymbolicMessage<'a>, when: Condition) {
        let usual_code = solver.constant(&500.into());
        let mut argument_or = |name, otherwise: Symbolic| {
            let value = solver.field(&message.arguments, name);
            let nothings = [solver.is_gap(&value), solver.is_null(&value)];
            let is_nothing = solver.any(nothings);
            solver.merge(is_nothing, &otherwise, &value)
        };
        let text = argument_or("message", Symbolic::absent());
        let failure = Failure {
            when,
            message: argument_or("msg", text),
            code: argument_or("code", usual_code),
        };
        self.unwind(solver, failure, RuleErrorKind::Thrown, true);
    }

    fn assert(&mut self, solver: &mut Solver, message: &SymbolicMessage<'a>, names: &[&str]) {
        let [yes, no] = [true, false].map(|own| solver.constant(&own.into()));
        let mut fails = solver.any(message.absent.iter().map(|(_, when)| *when));
        if names.iter().all(|name| OF_ERROR.contains(name)) {
            self.give_up(solver, Condition::TRUE, message.span);
        }
        for name in names.iter().filter(|name| !OF_ERROR.contains(name)) {
            let value = solver.field(&message.arguments, name);
            let is_true = solver.same(&value, &yes);
            let is_false = solver.same(&value, &no);
            fails = solver.or(fails, is_false);
            let is_open = solver.and(!is_true, !fails);
            self.give_up(solver, is_open, message.span);
        }
        self.throw(solver, message, fails);
    }

    /// Assigns the arguments, then leaves the rule or the flow.
    fn leave(
        &mut self,
        solver: &mut Solver,
        message: &SymbolicMessage<'a>,
        names: &[&str],
        kind: RuleErrorKind,
    ) {
        for name in names {
            let value = solver.field(&message.arguments, name);
            let is_given = !solver.is_gap(&value);
            self.only_if(solver, is_given, |flow, solver| {
                flow.assign(solver, name, value)
            });
        }
        let is_absent = message.lacks(solver, PAYLOAD);
        self.only_if(solver, is_absent, |flow, solver| {
            flow.set_payload(solver, Symbolic::absent());
        });
        self.raise(solver, Condition::TRUE, kind);
    }
}
