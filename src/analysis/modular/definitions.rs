//! Walks a function, called with any arguments, and a policy, held against any record.

use super::{Walk, element_key, reached};
use crate::analysis::solver::Condition;
use crate::expr::{Code, Compiler, Node, Program};
use crate::syntax::{Expr, Op};

impl Walk<'_, '_> {
    pub fn function(&mut self, name: &str) {
        let definition = &self.spec.definitions().functions[name];
        let span = &definition.name.span;
        let mut arguments = Vec::new();
        for (position, parameter) in definition.parameters.iter().enumerate() {
            arguments.push(Expr::new(
                Op::Supplied(position),
                Vec::new(),
                parameter.span.clone(),
            ));
            // An argument is not the field of that name, which a function that this one calls may read.
            let argument = if self.scope.is_open() {
                self.scope
                    .unknown(self.solver, &format!("parameter {position}"), &[])
            } else {
                self.scope.argument(self.solver, &parameter.text)
            };
            self.scope.supplied.push(argument);
        }
        let call = Op::Call {
            name: definition.name.clone(),
            labels: vec![None; arguments.len()],
        };
        let call = Expr::new(call, arguments, span.clone());
        // A table's lack of a row ends an evaluation as its failures do, but only the lack is covered by `??`.
        let fallback = Expr::new(Op::Literal(false.into()), Vec::new(), span.clone());
        let covered = Expr::new(Op::Default, vec![call.clone(), fallback], span.clone());
        let mut compiler = Compiler::new(self.spec.definitions());
        compiler.vals_are_variables = true;
        let [call, covered] = [call, covered].map(|expr| compiler.value(&expr));
        let Ok(program) = compiler.finish() else {
            self.scope.summary.is_partial = true;
            return;
        };
        let mut results = vec![self.value(&program, &call, Condition::TRUE)];
        if self.scope.is_open() && program.tables().next().is_some() {
            results.push(self.value(&program, &covered, Condition::TRUE));
        }
        self.finish("", Condition::TRUE, results);
    }

    pub fn policy(&mut self, position: usize) {
        let policies = self.spec.policies();
        let policy = &policies.all[position];
        let program = &policies.program;
        let mut truths = Vec::new();
        let mut when = Condition::TRUE;
        for term in &policy.when {
            let truth = self.test(program, term, when);
            let may_hold = self.solver.or(truth.holds, truth.doubt);
            when = self.solver.and(when, may_hold);
            truths.push(truth);
        }
        let (holds, flags) = self.conjunction(&truths);
        self.finish("", Condition::TRUE, flags);
        // A policy of which it cannot be told whether it applies has a finding too.
        let may_apply = when;
        when = holds;
        for (level, each) in policy.each.iter().enumerate() {
            let troubles = self.scope.summary.troubles.len();
            let list = self.value(program, &each.over, when);
            let element = if self.scope.is_open() {
                self.scope.unknown(self.solver, &element_key(level), &[])
            } else if joins_lists(program, &each.over) {
                // Whoever puts the element into the record makes the lists too.
                self.scope.summary.troubles.truncate(troubles);
                self.scope.argument(self.solver, &element_key(level))
            } else {
                self.solver.first_member(&list)
            };
            self.finish("", when, vec![list]);
            let is_there = !self.solver.is_gap(&element);
            when = self.solver.and(when, is_there);
            self.scope.supplied.push(element);
        }
        let fires = if self.scope.is_open() {
            may_apply
        } else {
            when
        };
        self.scope.reach(&policy.header, true, fires);
        let truth = self.test(program, &policy.require, when);
        let result = self.solver.boolean(truth);
        self.finish("", when, vec![result]);
        // A story sees only the findings, so they stand for the variables.
        let is_met = self.solver.and(truth.holds, !truth.doubt);
        let has_finding = self.solver.and(when, !is_met);
        let has_finding = self.flag(has_finding);
        self.scope
            .summary
            .variables
            .insert("finding".into(), has_finding);
    }
}

/// Whether an expression may join lists with `+`, whose elements the solver does not follow.
pub(crate) fn joins_lists(program: &Program, list: &Node) -> bool {
    let is_sum = |node: &&Node| matches!(node.code, Code::Arithmetic(_));
    reached(program, list).iter().any(is_sum)
}
