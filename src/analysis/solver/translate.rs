//! From nodes to symbolic values: a walk that follows the evaluator's, down every branch at once.

use itertools::Itertools;

use super::operation::{GapClass, Operation};
use super::shape::SHAPES;
use super::symbolic::{MOST_PAIRS, Term};
use super::{Condition, Solver, Symbolic, SymbolicEnv, Truth};
use crate::expr::{Code, CompiledTest, Gap, Node, Program, STACK_GROWTH, STACK_MARGIN};
use crate::syntax::{Arithmetic, Comparison, Each, Ends, Test, Verb};
use crate::value::Value;

/// The nodes that one translation visits. What is left is an unknown function.
const MOST_STEPS: usize = 400_000;
/// How deep recursion is followed, on unknown arguments and on constants.
const DEEPEST_RECURSION: [usize; 2] = [6, 64];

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
    recursion: usize,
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
        self.answered(node, reach.when, truth.holds);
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
                translator.answered(term, reach.when, truth.holds);
                truth
            };
            given.extend([truth.holds, truth.doubt]);
            truth
        });
        self.answered(node, reach.when, truth.holds);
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

    fn undashed(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let path = &node.operands[0];
        let (value, is_dashed) = match &path.code {
            Code::Key(key) => {
                let container = self.value(&path.operands[0], reach);
                let fields = dashed_keys(node).map(|own| self.solver.field(&container, own));
                let fields = fields.collect_vec();
                let are_absent = fields
                    .iter()
                    .map(|own| self.solver.is_gap(own))
                    .collect_vec();
                (
                    self.solver.field(&container, key),
                    !self.solver.all(are_absent),
                )
            }
            _ => (self.value(path, reach), self.has_dashed_key(node)),
        };
        self.solver.hope(!is_dashed);
        let doubt = if path.slot().is_some() {
            Condition::FALSE
        } else {
            value.doubt
        };
        let gap = Symbolic::from(Term::Gap(GapClass::InElement)).with_doubt(doubt);
        self.solver.merge(is_dashed, &gap, &value)
    }

    /// Whether the object that holds the slot of a `Code::Undashed` has one of its keys.
    pub fn has_dashed_key(&mut self, node: &'a Node) -> Condition {
        let slot = node.operands[0].slot().map(|own| &self.program.slots[own]);
        let keys = dashed_keys(node);
        let keys = keys.filter_map(|key| Some(self.env.has_beside(self.solver, slot?, key)));
        let keys = keys.collect_vec();
        self.solver.any(keys)
    }

    fn index(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let mut turns = Turns::new(reach);
        let [container, subscript] =
            [0, 1].map(|own| turns.value(self, &node.operands[own], |gap| gap));
        self.blame(node);
        let operation = Operation::of(node);
        let result = if container.cases.len() * subscript.cases.len() > MOST_PAIRS {
            self.solver.unknown_value(&node.span)
        } else {
            self.solver.map_cases(&container, |solver, container| {
                solver.map_cases(&subscript, |solver, subscript| {
                    solver
                        .ask(&operation, &[container, subscript])
                        .unwrap_or_else(|| {
                            let is_wrong = solver.is(subscript, SHAPES.list | SHAPES.object);
                            let member = solver.member(container, subscript);
                            solver.merge(is_wrong, &Symbolic::error(), &member)
                        })
                })
            })
        };
        turns.finish(self, result)
    }

    fn first_present(&mut self, choices: &'a [Node], mut reach: Reach) -> Symbolic {
        let mut results = Vec::new();
        let mut doubts = Vec::new();
        let mut is_next = Condition::TRUE;
        for (position, choice) in choices.iter().enumerate() {
            let value = self.value(choice, reach);
            doubts.push(self.solver.and(is_next, value.doubt));
            if position + 1 == choices.len() {
                results.push((is_next, value.sure()));
                break;
            }
            let is_missing = |term| matches!(term, Term::Gap(gap) if gap.at(choice).is_missing());
            let is_passed = self
                .solver
                .in_cases(&value, |solver, term| match is_missing(term) {
                    true => Condition::TRUE,
                    false => solver.is(term, SHAPES.null),
                });
            let is_taken = self.solver.and(is_next, !is_passed);
            for (guard, term) in value.cases.into_iter().filter(|(_, own)| !is_missing(*own)) {
                results.push((self.solver.and(is_taken, guard), term.into()));
            }
            is_next = self.solver.and(is_next, is_passed);
            reach = self.only_if(reach, is_passed);
            if is_next == Condition::FALSE {
                break;
            }
        }
        let doubt = self.solver.any(doubts);
        self.solver.select(results).with_doubt(doubt)
    }

    /// The value where it is no gap, with no doubt. It has a meaning only there.
    pub fn without_gaps(&mut self, value: &Symbolic) -> Symbolic {
        let cases = value
            .cases
            .iter()
            .filter(|(_, term)| !matches!(term, Term::Gap(_)));
        self.solver
            .select(cases.map(|&(guard, term)| (guard, term.into())))
    }

    fn apply(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let mut turns = Turns::new(reach);
        let operands = node.operands.iter().enumerate();
        let operands = operands.map(|(position, operand)| match (&node.code, position) {
            (Code::Slice, 0) => turns.value(self, operand, |gap| gap),
            (Code::Slice | Code::Range, _) => {
                let bound = turns.value(self, operand, Gap::calculated);
                turns.require_whole(self, node, &bound);
                bound
            }
            _ => turns.value(self, operand, Gap::calculated),
        });
        let operands = operands.collect_vec();
        self.blame(node);
        let result = self.solver.apply(&Operation::of(node), &operands);
        turns.finish(self, result)
    }

    fn calculate(&mut self, node: &'a Node, signs: &[Arithmetic], reach: Reach) -> Symbolic {
        let mut turns = Turns::new(reach);
        let mut left = turns.value(self, &node.operands[0], Gap::calculated);
        for (sign, right_node) in signs.iter().zip(&node.operands[1..]) {
            let right = turns.value(self, right_node, Gap::calculated);
            let operation = Operation {
                node,
                operands: vec![&node.operands[0], right_node],
                sign: Some(*sign),
            };
            self.blame(node);
            let result = self.solver.calculate(&operation, *sign, &left, &right);
            left = turns.pass(self, &result, node, |gap| gap);
        }
        turns.finish(self, left)
    }

    fn list(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let mut turns = Turns::new(reach);
        let members = node.operands.iter().map(|item| {
            let member = self.member(item, turns.reach);
            turns.pass(self, &member, item, |gap| gap)
        });
        let members = members.collect_vec();
        let list = self.solver.list(members);
        turns.finish(self, list)
    }

    fn object(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let pairs = node.operands.as_chunks().0;
        let keys = pairs
            .iter()
            .map(|[key, _]| Some(key.constant()?.as_str()?.to_owned()));
        let Some(keys) = keys
            .collect::<Option<Vec<_>>>()
            .filter(|own| own.iter().all_unique())
        else {
            return self.unfollowed(node, reach);
        };
        let mut turns = Turns::new(reach);
        let fields = keys.into_iter().zip(pairs).map(|(key, [_, field])| {
            let member = self.member(field, turns.reach);
            (key, turns.pass(self, &member, field, |gap| gap))
        });
        let fields = fields.collect_vec();
        let object = self.solver.object(fields);
        turns.finish(self, object)
    }

    /// A member that is merely absent is null, and doubtful.
    pub fn member(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let value = self.value(node, reach);
        self.solver.map_cases(&value, |solver, term| match term {
            Term::ABSENT => solver.constant(&Value::Null).with_doubt(Condition::TRUE),
            _ => term.into(),
        })
    }

    fn call(&mut self, node: &'a Node, index: usize, reach: Reach) -> Symbolic {
        let defined = &self.program.definitions[index];
        let Some(body) = &defined.body else {
            return Symbolic::absent();
        };
        let is_cut = self
            .solver
            .and(reach.is_confirming, defined.is_recursive.into());
        let mut inner = self.only_if(reach, !is_cut);
        if defined.is_recursive {
            inner.is_confirming = Condition::FALSE;
        }
        let arguments = node
            .operands
            .iter()
            .map(|own| self.value(own, inner))
            .collect_vec();
        let are_known = arguments.iter().all(|own| self.solver.known(own).is_some());
        let doubt = self.solver.any(arguments.iter().map(|own| own.doubt));
        let arguments = arguments.iter().map(Symbolic::sure).collect();
        let outer_locals = std::mem::replace(&mut self.locals, arguments);
        self.recursion += usize::from(defined.is_recursive);
        let result =
            if defined.is_recursive && self.recursion > DEEPEST_RECURSION[usize::from(are_known)] {
                self.unfollowed(body, inner)
            } else if let Some(table) = body.table() {
                self.call_table(table, inner).result
            } else {
                self.value(body, inner)
            };
        self.recursion -= usize::from(defined.is_recursive);
        self.locals = outer_locals;
        let result = self.solver.doubted(result, doubt);
        self.solver.merge(is_cut, &Symbolic::absent(), &result)
    }

    fn send(
        &mut self,
        node: &'a Node,
        name: &'a str,
        labels: &[Option<String>],
        reach: Reach,
    ) -> Symbolic {
        let mut turns = Turns::new(self.only_if(reach, !reach.is_confirming));
        let empty = self.solver.object([]);
        let mut arguments = empty.clone();
        for (label, operand) in labels.iter().zip(&node.operands) {
            let value = self.value(operand, turns.reach);
            let more = self
                .solver
                .map_cases(&value, |solver, term| match (term, label) {
                    (Term::ABSENT, None) => empty.clone(),
                    (Term::Gap(gap), _) if gap != GapClass::Absent => term.into(),
                    (_, Some(_)) => empty.clone(),
                    (_, None) => {
                        let choices = [
                            (solver.is(term, SHAPES.object), term.into()),
                            (solver.is(term, SHAPES.null), Symbolic::missing()),
                            (
                                solver.is(term, SHAPES.all - SHAPES.object - SHAPES.null),
                                Symbolic::error(),
                            ),
                        ];
                        solver.select(choices)
                    }
                });
            let mut more = turns.pass(self, &more, operand, |gap| gap);
            if let Some(label) = label {
                more = self.solver.object([(label.clone(), value.sure())]);
            }
            self.blame(node);
            arguments = self.solver.spread(&arguments, &more);
        }
        let doubt = self.solver.any(turns.doubts.clone());
        let when = self.heard(turns.reach.when);
        let payload = self
            .env
            .send(self.solver, node, name, arguments.with_doubt(doubt), when);
        let result = turns.finish(self, payload);
        self.solver
            .merge(reach.is_confirming, &Symbolic::absent(), &result)
    }
}

pub(super) fn dashed_keys(node: &Node) -> impl Iterator<Item = &str> {
    let keys = match &node.code {
        Code::Undashed(keys) => &keys[..],
        _ => &[],
    };
    keys.iter().map(|dashed| dashed.key.as_str())
}

/// Operands that are evaluated in turn, until one is a gap.
pub(super) struct Turns {
    pub reach: Reach,
    /// No operand so far is a gap.
    goes_on: Condition,
    gaps: Vec<(Condition, Symbolic)>,
    doubts: Vec<Condition>,
}

impl Turns {
    pub fn new(reach: Reach) -> Self {
        Turns {
            reach,
            goes_on: Condition::TRUE,
            gaps: Vec::new(),
            doubts: Vec::new(),
        }
    }

    pub fn value<'a>(
        &mut self,
        translator: &mut Translator<'_, 'a>,
        node: &'a Node,
        passed_on: fn(Gap<'a>) -> Gap<'a>,
    ) -> Symbolic {
        let value = translator.value(node, self.reach);
        self.pass(translator, &value, node, passed_on)
    }

    /// Takes the value's doubt and its gaps, and gives what it is where evaluation goes on.
    pub fn pass<'a>(
        &mut self,
        translator: &mut Translator<'_, 'a>,
        value: &Symbolic,
        node: &'a Node,
        passed_on: fn(Gap<'a>) -> Gap<'a>,
    ) -> Symbolic {
        let solver = &mut *translator.solver;
        self.doubts.push(solver.and(self.goes_on, value.doubt));
        for &(guard, term) in &value.cases {
            if let Term::Gap(gap) = term {
                let gap = Term::Gap(GapClass::of(passed_on(gap.at(node))));
                self.gaps
                    .push((solver.and(self.goes_on, guard), gap.into()));
            }
        }
        let is_value = !solver.is_gap(value);
        self.goes_on = solver.and(self.goes_on, is_value);
        self.reach = translator.only_if(self.reach, is_value);
        translator.without_gaps(value)
    }

    /// A bound of a slice or range that is no whole number is a gap before the next is evaluated.
    fn require_whole<'a>(
        &mut self,
        translator: &mut Translator<'_, 'a>,
        node: &'a Node,
        bound: &Symbolic,
    ) {
        translator.blame(node);
        let checked = translator.solver.map_cases(bound, |solver, term| {
            let constant = solver.constant_of(term);
            if constant.is_some_and(|own| own.as_number().and_then(|own| own.as_i64()).is_some()) {
                return term.into();
            }
            let is_whole = solver.fact("is an index", &[term], &[]);
            solver.hope(is_whole);
            let is_null = solver.is(term, SHAPES.null);
            let gap = solver.merge(is_null, &Symbolic::missing(), &Symbolic::error());
            solver.merge(is_whole, &term.into(), &gap)
        });
        self.pass(translator, &checked, node, |gap| gap);
    }

    /// The first gap, or else `result`.
    pub fn finish(mut self, translator: &mut Translator<'_, '_>, result: Symbolic) -> Symbolic {
        let solver = &mut *translator.solver;
        self.gaps.push((self.goes_on, result));
        let result = solver.select(self.gaps);
        let doubt = solver.any(self.doubts);
        solver.doubted(result, doubt)
    }
}
