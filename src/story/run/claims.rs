//! Judges expectations over every input at once, as `expect` and `evidence` do for one.
//!
//! Each condition here holds only where the real judge surely agrees. What is left over is tried as an example.

use itertools::Itertools;

use crate::analysis::execution::Execution;
use crate::analysis::solver::{Condition, Solver, Symbolic, SymbolicEnv};
use crate::engine::Variables;
use crate::expr::{Node, Program, Slot, SlotKind};
use crate::spec::{PAYLOAD, Parameter, RulePattern};
use crate::story::script::{Expectation, Matcher, Subject};
use crate::syntax::{Span, Type};

/// How many messages times counts are gone through for one expectation.
const MOST_COUNTS: usize = 200_000;

/// Where a test surely holds, and where it surely does not.
#[derive(Clone, Copy)]
struct Answer {
    yes: Condition,
    no: Condition,
}

pub(super) struct Claim {
    pub passes: Condition,
    pub is_skipped: Condition,
}

pub(super) struct SymbolicJudge<'j, 'a> {
    program: &'a Program,
    scope: &'j Variables<'a>,
    execution: &'j Execution<'a>,
    /// For each error, whether an `$expect error` has taken it up.
    taken_up: Vec<Condition>,
    /// The doubts of the values that the current expectation has read.
    doubts: Vec<Condition>,
}

impl<'j, 'a> SymbolicJudge<'j, 'a> {
    pub fn new(
        program: &'a Program,
        scope: &'j Variables<'a>,
        execution: &'j Execution<'a>,
    ) -> Self {
        SymbolicJudge {
            program,
            scope,
            execution,
            taken_up: vec![Condition::FALSE; execution.errors.len()],
            doubts: Vec::new(),
        }
    }

    pub fn judge(
        &mut self,
        solver: &mut Solver,
        expectation: &'a Expectation,
        span: &Span,
    ) -> Claim {
        let guard = match &expectation.guard {
            Some(guard) => self.condition(solver, guard, None),
            None => Answer {
                yes: Condition::TRUE,
                no: Condition::FALSE,
            },
        };
        let holds = match &expectation.subject {
            Subject::Values(patterns) => {
                let answer = self.all(solver, patterns, None);
                if expectation.negated {
                    answer.no
                } else {
                    answer.yes
                }
            }
            Subject::Error(patterns) => {
                self.error(solver, patterns, expectation.negated, guard.yes, span)
            }
            Subject::Messages(matchers) => self.messages(solver, matchers, expectation),
            Subject::Findings(_) => Condition::FALSE,
        };
        let doubt = solver.any(self.doubts.drain(..));
        Claim {
            passes: solver.all([guard.yes, holds, !doubt]),
            is_skipped: guard.no,
        }
    }

    /// Holds wherever the send ends in an error that no expectation so far takes up.
    pub fn unexpected_error(&self, solver: &mut Solver) -> Condition {
        let errors = self.execution.errors.iter().zip(&self.taken_up);
        let ways = errors.map(|(error, is_taken_up)| solver.and(error.when, !*is_taken_up));
        let ways = ways.collect_vec();
        solver.any(ways)
    }

    fn all(
        &mut self,
        solver: &mut Solver,
        patterns: &'a [RulePattern],
        subject: Option<&Symbolic>,
    ) -> Answer {
        let answers = patterns.iter().map(|pattern| match pattern {
            RulePattern::Condition(node) => self.condition(solver, node, subject),
            RulePattern::Carries(parameter) => self.carries(solver, parameter, subject),
        });
        let answers = answers.collect_vec();
        Answer {
            yes: solver.all(answers.iter().map(|answer| answer.yes)),
            no: solver.any(answers.iter().map(|answer| answer.no)),
        }
    }

    fn condition(
        &mut self,
        solver: &mut Solver,
        node: &'a Node,
        subject: Option<&Symbolic>,
    ) -> Answer {
        let program = self.program;
        let slots = node.descendants().filter_map(Node::slot);
        let slots = slots.map(|slot| program.slots[slot].keys()).collect_vec();
        let reads_subject = slots.iter().map(|keys| match (subject, keys.first()) {
            (Some(subject), Some(name)) => {
                let argument = solver.field(subject, name);
                !solver.is_gap(&argument)
            }
            _ => Condition::TRUE,
        });
        let reads_subject = reads_subject.collect_vec();
        let is_narrow = !solver.any(reads_subject);
        let mut env = ClaimEnv {
            judge: self,
            subject,
            is_narrow,
            is_leftover: Condition::FALSE,
        };
        let truth = solver.test(program, node, Condition::TRUE, &mut env);
        let mut is_sure = solver.and(!truth.doubt, !env.is_leftover);
        if let ([[name], [row, column]] | [[row, column], [name]], None) = (&slots[..], subject)
            && row == "row"
            && name == column
            && name != PAYLOAD
        {
            // Unless a rule has assigned the name, this may compare the row with itself.
            let assigned = self.execution.end.assigned.get(name);
            is_sure = solver.and(is_sure, assigned.map_or(Condition::FALSE, |own| own.0));
        }
        Answer {
            yes: solver.and(is_sure, truth.holds),
            no: solver.and(is_sure, !truth.holds),
        }
    }

    /// A bare name holds where it has a value that is not false.
    fn carries(
        &mut self,
        solver: &mut Solver,
        parameter: &Parameter,
        subject: Option<&Symbolic>,
    ) -> Answer {
        let mut env = ClaimEnv {
            judge: self,
            subject: None,
            is_narrow: Condition::FALSE,
            is_leftover: Condition::FALSE,
        };
        let value = match subject {
            Some(subject) => solver.field(subject, &parameter.name),
            None => env.get(solver, &parameter.name),
        };
        let is_unanswered = solver.is_error(&value);
        let is_sure = solver.and(!env.is_leftover, !is_unanswered);
        let (fits, misfits) = if let Some(of_type) = parameter.of_type {
            let (fits, _) = solver.admit(of_type, &value);
            (fits, !fits)
        } else {
            let nothings = [solver.is_gap(&value), solver.is_null(&value)];
            let is_nothing = solver.any(nothings);
            let truth = solver.truth(&value);
            let mut is_false = solver.and(!truth.holds, !truth.doubt);
            let mut may_be_false = is_false;
            if subject.is_some() {
                // Of a message, an argument of 0 is there.
                let no = solver.constant(&false.into());
                let (is_number, _) = solver.admit(Type::Number, &value);
                may_be_false = solver.and(is_false, !is_number);
                is_false = solver.same(&value, &no);
            }
            (
                solver.and(!is_nothing, !may_be_false),
                solver.or(is_nothing, is_false),
            )
        };
        Answer {
            yes: solver.and(is_sure, fits),
            no: solver.and(is_sure, misfits),
        }
    }

    fn error(
        &mut self,
        solver: &mut Solver,
        patterns: &'a [RulePattern],
        is_negated: bool,
        is_judged: Condition,
        span: &Span,
    ) -> Condition {
        let mut ways = Vec::new();
        for (position, error) in self.execution.errors.iter().enumerate() {
            let exception = error.exception(solver, span);
            let answer = self.all(solver, patterns, Some(&exception));
            let is_taken_up = solver.and(is_judged, answer.yes);
            self.taken_up[position] = solver.or(self.taken_up[position], is_taken_up);
            ways.push(solver.and(error.when, if is_negated { !answer.no } else { answer.yes }));
        }
        solver.any(ways).is(!is_negated)
    }

    fn messages(
        &mut self,
        solver: &mut Solver,
        matchers: &'a [Matcher],
        expectation: &Expectation,
    ) -> Condition {
        let sent = self.execution.messages.iter();
        let sent = sent.filter(|sent| matchers.iter().any(|own| own.name.covers(&sent.name)));
        let sent = sent.collect_vec();
        let times = expectation.times.unwrap_or(0);
        let most = times
            .saturating_add(1)
            .saturating_mul(matchers.len())
            .min(sent.len());
        if most * sent.len() > MOST_COUNTS {
            return solver.unknown_condition(&matchers[0].span);
        }
        // For each count, whether just so many messages have matched in turn. The last stands for more too.
        let mut counts = vec![Condition::FALSE; most + 1];
        counts[0] = Condition::TRUE;
        let mut doubts = Vec::new();
        for message in sent {
            let mut fits = Vec::new();
            for matcher in matchers {
                if matcher.name.covers(&message.name) {
                    let answer = self.all(solver, &matcher.patterns, Some(&message.arguments));
                    doubts.push(solver.all([message.when, !answer.yes, !answer.no]));
                    fits.push(solver.and(message.when, answer.yes));
                } else {
                    fits.push(Condition::FALSE);
                }
            }
            for count in (0..most).rev() {
                let fits = fits[count % matchers.len()];
                let goes_on = solver.and(counts[count], fits);
                counts[count + 1] = solver.or(counts[count + 1], goes_on);
                counts[count] = solver.and(counts[count], !fits);
            }
        }
        let counts = counts.into_iter().enumerate();
        let wanted = counts.filter(|(count, _)| {
            let rounds = count / matchers.len();
            expectation
                .times
                .map_or(rounds > 0, |times| rounds == times)
                != expectation.negated
        });
        let holds = solver.any(wanted.map(|(_, is_count)| is_count));
        if expectation.times.is_none() && !expectation.negated {
            return holds;
        }
        let is_doubtful = solver.any(doubts);
        solver.and(holds, !is_doubtful)
    }

    /// The story's value for a name after the send, or else the specs'.
    fn outermost(&self, solver: &mut Solver, name: &str) -> Symbolic {
        match (
            self.execution.end.story.get(name),
            self.scope.outermost(name),
        ) {
            (Some(value), _) => value.clone().with_doubt(Condition::FALSE),
            (None, Some(value)) => solver.constant(&value),
            (None, None) => Symbolic::absent(),
        }
    }
}

/// `ExpectationEnv`.
struct ClaimEnv<'e, 'j, 'a> {
    judge: &'e mut SymbolicJudge<'j, 'a>,
    subject: Option<&'e Symbolic>,
    is_narrow: Condition,
    is_leftover: Condition,
}

impl ClaimEnv<'_, '_, '_> {
    fn get(&mut self, solver: &mut Solver, name: &str) -> Symbolic {
        let own = self
            .subject
            .map_or_else(Symbolic::absent, |subject| solver.field(subject, name));
        let is_outer = solver.is_gap(&own);
        if is_outer == Condition::FALSE {
            return own;
        }
        if self.judge.scope.is_constant(name) {
            let constant = self.judge.outermost(solver, name);
            return solver.merge(is_outer, &constant, &own);
        }
        let is_read = solver.and(is_outer, !self.is_narrow);
        let outer = if name == PAYLOAD {
            self.payload(solver, is_read)
        } else {
            self.variable(solver, name)
        };
        self.judge.doubts.push(solver.and(is_read, outer.doubt));
        solver.merge(is_read, &outer.with_doubt(Condition::FALSE), &own)
    }

    fn payload(&mut self, solver: &mut Solver, is_read: Condition) -> Symbolic {
        let Execution {
            end, is_unanswered, ..
        } = self.judge.execution;
        let is_set = !solver.is_gap(&end.payload);
        let is_leftover = solver.all([is_read, is_set, !end.has_set_payload, !*is_unanswered]);
        self.is_leftover = solver.or(self.is_leftover, is_leftover);
        let value = solver.merge(is_set, &end.payload, &end.payload_argument);
        let gap = if self.subject.is_some() {
            Symbolic::absent()
        } else {
            Symbolic::missing()
        };
        solver
            .merge(*is_unanswered, &gap, &value)
            .with_doubt(end.payload.doubt)
    }

    /// A name's last value, else the send's argument, else the story's.
    fn variable(&mut self, solver: &mut Solver, name: &str) -> Symbolic {
        let end = &self.judge.execution.end;
        let unassigned = (Condition::FALSE, Symbolic::absent());
        let (is_assigned, assigned) = end.assigned.get(name).unwrap_or(&unassigned);
        let argument = solver.field(&end.arguments, name);
        let is_outer = solver.is_gap(&argument);
        let outer = self.judge.outermost(solver, name);
        let earlier = solver.merge(is_outer, &outer, &argument);
        solver.merge(*is_assigned, assigned, &earlier)
    }
}

impl<'a> SymbolicEnv<'a> for ClaimEnv<'_, '_, 'a> {
    fn load(&mut self, solver: &mut Solver, slot: &Slot, _position: usize) -> Symbolic {
        let (value, keys) = match (slot.kind(), slot.keys()) {
            (SlotKind::This, keys) | (_, keys @ []) => {
                let record = self.subject.unwrap_or(&self.judge.execution.end.arguments);
                (record.clone(), keys)
            }
            (_, [scope, name, keys @ ..]) if scope == "dieselScope" => {
                (self.judge.outermost(solver, name), keys)
            }
            (SlotKind::Val, [name, keys @ ..]) => (self.judge.outermost(solver, name), keys),
            (_, [name, keys @ ..]) => (self.get(solver, name), keys),
        };
        solver.path(&value, keys)
    }

    fn failed(&mut self, _solver: &mut Solver, _root: &'a Node, _when: Condition) {}
}
