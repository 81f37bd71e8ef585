//! From nodes to symbolic values: a walk that follows the evaluator's, down every branch at once.

use super::operation::{GapClass, Operation};
use super::shape::SHAPES;
use super::symbolic::Term;
use super::{Condition, Solver, Symbolic, SymbolicEnv, Truth};
use crate::expr::{Code, CompiledTest, Node, Program, STACK_GROWTH, STACK_MARGIN};
use crate::syntax::{Comparison, Each, Ends, Test, Verb};

/// The nodes that one translation visits. What is left is an unknown function.
const MOST_STEPS: usize = 400_000;

impl Solver {
    /// `Program::evaluate`. Where a table ends the evaluation, the result is a doubtful error.
    ///
    /// `when` is only for the `env` to hear: the result is that of any input.
    pub fn value<'a>(
        &mut self,
        program: &'a Program,
        node: &'a Node,
        when: Condition,
        env: &mut dyn SymbolicEnv<'a>,
    ) -> Symbolic {
        self.try_value(program, node, when, env).0
    }

    /// `Program::answer`. Where a table ends the evaluation, the result is a doubtful false.
    ///
    /// `when` is only for the `env` to hear: the result is that of any input.
    pub fn test<'a>(
        &mut self,
        program: &'a Program,
        node: &'a Node,
        when: Condition,
        env: &mut dyn SymbolicEnv<'a>,
    ) -> Truth {
        self.try_test(program, node, when, env).0
    }

    /// The same as `value`, and the condition under which a table ends the evaluation.
    pub fn try_value<'a>(
        &mut self,
        program: &'a Program,
        node: &'a Node,
        when: Condition,
        env: &mut dyn SymbolicEnv<'a>,
    ) -> (Symbolic, Condition) {
        let mut translator = Translator::new(self, program, node, when, env);
        let value = translator.value(node, Reach::START);
        translator.refuse_miss(&value, Reach::START);
        let fails = translator.finish();
        let value = self.map_cases(&value, |_, term| match term {
            Term::Gap(gap) if GapClass::OF_TABLE.contains(&gap) => Symbolic::error(),
            _ => term.into(),
        });
        let failure = Symbolic::error().with_doubt(Condition::TRUE);
        (self.merge(fails, &failure, &value), fails)
    }

    /// The same as `test`, and the condition under which a table ends the evaluation.
    pub fn try_test<'a>(
        &mut self,
        program: &'a Program,
        node: &'a Node,
        when: Condition,
        env: &mut dyn SymbolicEnv<'a>,
    ) -> (Truth, Condition) {
        let mut translator = Translator::new(self, program, node, when, env);
        let truth = translator.test(node, Reach::START);
        let fails = translator.finish();
        let choices = vec![(fails, Truth::DOUBTFUL), (!fails, truth)];
        (self.select_truth(choices), fails)
    }
}

/// How the evaluator gets to a node.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub when: Condition,
    /// The answer is known, and evaluation goes on only to make it sure.
    pub is_confirming: Condition,
}

impl Reach {
    pub const START: Reach = Reach {
        when: Condition::TRUE,
        is_confirming: Condition::FALSE,
    };
}

pub(super) struct Translator<'t, 'a> {
    pub solver: &'t mut Solver,
    pub program: &'a Program,
    pub env: &'t mut dyn SymbolicEnv<'a>,
    /// Those of the running function.
    pub locals: Vec<Symbolic>,
    /// The conditions under which a table ends the evaluation.
    pub failures: Vec<Condition>,
    root: &'a Node,
    /// The condition under which the root is evaluated.
    when: Condition,
    /// The doubts of the values so far.
    doubts: Vec<Condition>,
    /// How many calls of recursive functions are open.
    pub recursion: usize,
    steps: usize,
}

impl<'t, 'a> Translator<'t, 'a> {
    pub fn new(
        solver: &'t mut Solver,
        program: &'a Program,
        root: &'a Node,
        when: Condition,
        env: &'t mut dyn SymbolicEnv<'a>,
    ) -> Self {
        Translator {
            solver,
            program,
            env,
            locals: Vec::new(),
            failures: Vec::new(),
            root,
            when,
            doubts: Vec::new(),
            recursion: 0,
            steps: 0,
        }
    }

    /// Gives the condition under which a table ends the evaluation, and tells the `env` of it.
    pub fn finish(mut self) -> Condition {
        let fails = self.solver.any(self.failures.drain(..));
        if fails != Condition::FALSE {
            let when = self.heard(fails);
            self.env.failed(self.solver, self.root, when);
        }
        fails
    }

    /// A condition as the `env` is to hear it.
    pub fn heard(&mut self, when: Condition) -> Condition {
        self.solver.and(self.when, when)
    }

    pub fn answered(&mut self, node: &'a Node, when: Condition, holds: Condition) {
        let when = self.heard(when);
        self.env.answered(self.solver, node, when, holds);
    }

    fn tested(&mut self, node: &'a Node, when: Condition, truth: Truth) {
        let when = self.heard(when);
        self.env.tested(self.solver, node, when, truth);
    }

    pub fn only_if(&mut self, reach: Reach, condition: Condition) -> Reach {
        Reach {
            when: self.solver.and(reach.when, condition),
            ..reach
        }
    }

    /// Makes the node the one to blame for what is not decided from here on.
    pub fn blame(&mut self, node: &Node) {
        self.solver.place = Some(node.span.clone());
    }

    pub fn has_steps_for(&self, count: usize) -> bool {
        self.steps.saturating_add(count) <= MOST_STEPS
    }

    pub fn test(&mut self, node: &'a Node, reach: Reach) -> Truth {
        let truth = self.test_quietly(node, reach);
        self.tested(node, reach.when, truth);
        truth
    }

    /// The `env` hears only of the tests within it.
    pub fn test_quietly(&mut self, node: &'a Node, reach: Reach) -> Truth {
        self.steps += 1;
        if node.is_logical() && self.has_steps_for(0) {
            return crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || {
                self.decide(node, reach)
            });
        }
        let value = self.value(node, reach);
        self.refuse_miss(&value, reach);
        self.solver.truth(&value)
    }

    pub fn value(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        self.steps += 1;
        let value = if self.has_steps_for(0)
            || node.operands.is_empty() && !matches!(node.code, Code::Defined(_))
        {
            crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || self.compute(node, reach))
        } else {
            self.unfollowed(node, reach)
        };
        if value.doubt != Condition::FALSE {
            self.doubts.push(value.doubt);
        }
        value
    }

    fn decide(&mut self, node: &'a Node, reach: Reach) -> Truth {
        let operands = &node.operands[..];
        match &node.code {
            Code::And | Code::Or => {
                let decisive = matches!(node.code, Code::Or);
                let terms = operands.iter().map(|term| (Condition::TRUE, term));
                self.settle(decisive, terms, reach, Self::test)
            }
            Code::Xor => operands.iter().fold(Truth::sure(false), |odd, operand| {
                let next = self.test(operand, reach);
                Truth {
                    holds: self.solver.xor(odd.holds, next.holds),
                    doubt: self.solver.or(odd.doubt, next.doubt),
                }
            }),
            Code::Not => self.test(&operands[0], reach).negated_if(true),
            Code::Test(check) => self.check(node, check, reach),
            Code::InRange { negated, ends } => {
                self.interval(node, *ends, reach).negated_if(*negated)
            }
            Code::Is { question, .. } => {
                let subject = self.value(&operands[0], reach);
                let operation = Operation::of(node);
                let truth = self.solver.test_cases(&subject.sure(), |solver, term| {
                    solver.question(&operation, *question, term)
                });
                let uncovered = self.only_if(reach, truth.doubt);
                self.refuse_miss(&subject, uncovered);
                Truth {
                    doubt: self.solver.or(truth.doubt, subject.doubt),
                    ..truth
                }
            }
            Code::Each(each @ (Each::Exists | Each::All)) => {
                self.quantify(node, *each == Each::Exists, reach)
            }
            _ => {
                let value = self.unfollowed(node, reach);
                self.solver.truth(&value)
            }
        }
    }

    /// "Or" where `decisive` is true, else "and", over the items that are there.
    pub fn settle<T>(
        &mut self,
        decisive: bool,
        items: impl IntoIterator<Item = (Condition, T)>,
        mut reach: Reach,
        mut test: impl FnMut(&mut Self, T, Reach) -> Truth,
    ) -> Truth {
        let mut parts: [Vec<Condition>; 3] = Default::default();
        for (is_there, item) in items {
            let own_reach = self.only_if(reach, is_there);
            let truth = test(self, item, own_reach);
            let decides = self.solver.and(is_there, truth.holds.is(decisive));
            let settles = self.solver.and(decides, !truth.doubt);
            parts[0].push(decides);
            parts[1].push(settles);
            parts[2].push(self.solver.and(is_there, truth.doubt));
            if settles == Condition::TRUE {
                break;
            }
            reach = self.only_if(reach, !settles);
            let decides_in_doubt = self.solver.and(decides, truth.doubt);
            reach.is_confirming = self.solver.or(reach.is_confirming, decides_in_doubt);
        }
        let parts = parts.map(|part| self.solver.any(part));
        self.settled(decisive, parts)
    }

    /// The answer, from whether any item decides it, any does so surely, and any is doubtful.
    pub fn settled(&mut self, decisive: bool, [decides, settles, doubts]: [Condition; 3]) -> Truth {
        Truth {
            holds: decides.is(decisive),
            doubt: self.solver.and(!settles, doubts),
        }
    }

    fn check(&mut self, node: &'a Node, check: &'a CompiledTest, reach: Reach) -> Truth {
        let [left, right] = [0, 1].map(|side| self.value(&node.operands[side], reach));
        self.refuse_miss(&left, reach);
        let has_left = !self.solver.is_gap(&left);
        let beside_value = self.only_if(reach, has_left);
        self.refuse_miss(&right, beside_value);
        self.blame(node);
        let operation = Operation::of(node);
        let constants = [0, 1].map(|side| node.operands[side].constant().is_some());
        let truth =
            self.solver
                .remembered_test(check.test, constants, [&left, &right], |solver, a, b| {
                    solver.verb(&operation, check.test, a, b)
                });
        let shapes = if check.test.verb == Verb::Path {
            SHAPES.cell
        } else {
            SHAPES.text
        };
        for name in check.capture_names() {
            let operands = [left.clone(), right.clone()];
            let group = format!("{:?} group {name}", check.test.verb);
            let value =
                self.solver
                    .undecided_result(&group, &operands, shapes, &[GapClass::Absent]);
            let is_absent = self.solver.is_gap(&value);
            let when = self
                .solver
                .all([self.when, reach.when, truth.holds, !is_absent]);
            self.env.capture(self.solver, name, value, when);
        }
        truth
    }

    fn interval(&mut self, node: &'a Node, ends: Ends, mut reach: Reach) -> Truth {
        let value = self.value(&node.operands[0], reach);
        let comparisons = [
            if ends.has_low {
                Comparison::AtLeast
            } else {
                Comparison::Greater
            },
            if ends.has_high {
                Comparison::AtMost
            } else {
                Comparison::Less
            },
        ];
        self.refuse_miss(&value, reach);
        let mut fails = self.solver.is_gap(&value);
        let mut holds = Condition::TRUE;
        let mut doubt = value.doubt;
        for (bound, comparison) in node.operands[1..].iter().zip(comparisons) {
            reach = self.only_if(reach, !fails);
            let limit = self.value(bound, reach);
            self.refuse_miss(&limit, reach);
            self.blame(node);
            let test = Test {
                verb: Verb::Compare(comparison),
                negated: false,
                folds_case: false,
            };
            let side = self.solver.remembered_test(
                test,
                [false; 2],
                [&value.sure(), &limit.sure()],
                |solver, a, b| solver.order(a, b, comparison),
            );
            fails = self.solver.or(fails, side.doubt);
            holds = self.solver.all([holds, side.holds]);
            doubt = self.solver.any([doubt, limit.doubt, side.doubt]);
        }
        Truth { holds, doubt }
    }

    fn compute(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let operands = &node.operands[..];
        match &node.code {
            Code::Const(value) => self.solver.constant(value),
            Code::Slot(slot) => self
                .env
                .load(self.solver, &self.program.slots[*slot], *slot),
            Code::Local(index) | Code::TakeLocal(index) => self.locals[*index].clone(),
            Code::Key(key) => {
                let container = self.value(&operands[0], reach);
                self.solver.field(&container, key)
            }
            Code::Undashed(_) => self.undashed(node, reach),
            Code::Index => self.index(node, reach),
            Code::If => {
                let test = self.test(&operands[0], reach);
                self.doubts.push(test.doubt);
                let [yes, no] = [(1, test.holds), (2, !test.holds)].map(|(branch, is_taken)| {
                    if is_taken == Condition::FALSE {
                        return Symbolic::absent();
                    }
                    let reach = self.only_if(reach, is_taken);
                    self.value(&operands[branch], reach)
                });
                let value = self.solver.merge(test.holds, &yes, &no);
                self.solver.doubted(value, test.doubt)
            }
            Code::Default => self.first_present(operands, reach),
            Code::List => self.list(node, reach),
            Code::Object => self.object(node, reach),
            Code::Each(Each::Fold) => self.fold(node, reach),
            Code::Each(each @ (Each::Map | Each::Filter)) => self.transform(node, *each, reach),
            Code::Arithmetic(signs) => self.calculate(node, signs, reach),
            Code::Slice
            | Code::Template
            | Code::Range
            | Code::Cast(_)
            | Code::Negate
            | Code::Builtin(..) => self.apply(node, reach),
            Code::Admit(of_type) => {
                let value = self.value(&operands[0], reach);
                let is_null = self.solver.is_null(&value);
                let (_, admitted) = self.solver.admit(*of_type, &value);
                self.solver.merge(is_null, &value, &admitted)
            }
            Code::Sure => {
                let value = self.value(&operands[0], reach);
                self.refuse_miss(&value, reach);
                let reasons = [
                    value.doubt,
                    self.solver.is_gap(&value),
                    self.solver.is_null(&value),
                ];
                let is_unsure = self.solver.any(reasons);
                let value = self.without_gaps(&value);
                self.solver.merge(is_unsure, &Symbolic::absent(), &value)
            }
            Code::Now => self.solver.now(),
            Code::Defined(index) => self.call(node, *index, reach),
            Code::Send(name, labels) => self.send(node, name, labels, reach),
            Code::Or => self.either(node, reach),
            _ if node.is_logical() => {
                let truth = self.test(node, reach);
                self.solver.boolean(truth)
            }
            _ => self.unfollowed(node, reach),
        }
    }

    /// The value of an "or". It may be a gap where a term is no condition at all, and which gap came first decides.
    fn either(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let mut wrong_terms = Vec::new();
        let mut given = self.doubts.clone();
        let terms = node.operands.iter().map(|term| (Condition::TRUE, term));
        let truth = self.settle(true, terms, reach, |translator, term, reach| {
            let truth = if term.is_logical() {
                translator.test(term, reach)
            } else {
                let value = translator.value(term, reach);
                translator.refuse_miss(&value, reach);
                let solver = &mut *translator.solver;
                let is_no_condition = solver.truth(&value.sure()).doubt;
                let parts = [
                    is_no_condition,
                    !solver.is_gap(&value),
                    !solver.is_null(&value),
                ];
                wrong_terms.push(solver.all(parts));
                let truth = solver.truth(&value);
                translator.tested(term, reach.when, truth);
                truth
            };
            given.extend([truth.holds, truth.doubt]);
            truth
        });
        self.tested(node, reach.when, truth);
        let value = self.solver.boolean(truth);
        let has_wrong_term = self.solver.any(wrong_terms);
        if has_wrong_term == Condition::FALSE {
            return value;
        }
        self.blame(node);
        let name = format!("{} in {}", node.span.text(), self.root.span.text());
        let is_blamed = self.solver.fact(&name, &[], &given);
        let is_gap = self.solver.all([truth.doubt, has_wrong_term, is_blamed]);
        self.solver.merge(
            is_gap,
            &Symbolic::error().with_doubt(Condition::TRUE),
            &value,
        )
    }
}
