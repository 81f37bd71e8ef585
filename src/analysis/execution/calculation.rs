//! Works out expressions over the flow's variables, with the messages that they send and the errors that they raise.

use std::fmt::Write;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::flow::SymbolicFlow;
use super::messages::SymbolicMessage;
use crate::analysis::solver::{Condition, Solver, Symbolic, SymbolicEnv, Truth};
use crate::engine::RuleErrorKind;
use crate::expr::{Code, Node, Program, Slot};
use crate::spec::PAYLOAD;

/// An expression, and the program that it belongs to.
#[derive(Clone, Copy)]
pub(super) struct Expression<'a> {
    pub program: &'a Program,
    pub node: &'a Node,
}

/// A condition that has been tested.
pub(super) struct Tested<'a> {
    pub expression: Expression<'a>,
    pub truth: Truth,
    /// The value of each slot that it read, by position.
    pub loaded: Vec<(usize, Symbolic)>,
    pub captures: Vec<Capture>,
    /// A test in it met the gap of an unanswered message.
    pub meets_unanswered: Condition,
    pub table_fails: Condition,
}

/// A name that is given a value under a condition.
pub(super) struct Capture {
    pub name: String,
    pub value: Symbolic,
    pub when: Condition,
}

impl<'a> Expression<'a> {
    /// Its nodes, and then those of the functions and tables that it calls.
    pub fn reached(self) -> Vec<&'a Node> {
        let mut nodes = self.node.descendants().collect_vec();
        let mut called = HashSet::default();
        let mut next = 0;
        while let Some(node) = nodes.get(next) {
            if let Code::Defined(index) = node.code
                && called.insert(index)
            {
                nodes.extend(
                    self.program
                        .body(index)
                        .into_iter()
                        .flat_map(Node::descendants),
                );
            }
            next += 1;
        }
        nodes
    }

    /// Expressions that are spelt alike here do the same with the same values, whatever their program.
    pub fn spelling(self) -> String {
        let mut spelling = String::new();
        for node in self.reached() {
            let _ = match &node.code {
                Code::Slot(slot) => write!(spelling, "{:?}", self.program.slots[*slot]),
                Code::Test(check) => write!(spelling, "{:?}", check.test),
                Code::Builtin(function, _) => write!(spelling, "{}", function.names[0]),
                Code::Defined(_) | Code::Table(_) => write!(spelling, "{}", node.span.text()),
                other => write!(spelling, "{other:?}"),
            };
            let _ = write!(spelling, "/{} ", node.operands.len());
        }
        spelling
    }
}

impl<'a> SymbolicFlow<'_, 'a> {
    /// Tests a condition. Where `is_real` fails, the engine asks only to tell why a rule did not match.
    pub fn test(
        &mut self,
        solver: &mut Solver,
        expression: Expression<'a>,
        is_real: Condition,
    ) -> Tested<'a> {
        let when = self.path.when;
        if has_unfollowed_captures(expression.node) {
            self.give_up(solver, Condition::TRUE, Some(&expression.node.span));
        }
        let mut env = FlowEnv::new(self, expression, is_real);
        let truth = solver.test(expression.program, expression.node, when, &mut env);
        let meets_unanswered = env.finish(solver, when, truth.doubt);
        Tested {
            expression,
            truth,
            loaded: env.loaded,
            captures: env.captures,
            table_fails: env.table_fails,
            meets_unanswered,
        }
    }

    /// The value of an expression, which may be any gap.
    pub fn evaluate(
        &mut self,
        solver: &mut Solver,
        expression: Expression<'a>,
        is_real: Condition,
    ) -> (Symbolic, Condition) {
        let when = self.path.when;
        let mut env = FlowEnv::new(self, expression, is_real);
        let value = solver.value(expression.program, expression.node, when, &mut env);
        let meets_unanswered = env.finish(solver, when, value.doubt);
        (value, meets_unanswered)
    }

    /// The value of an assignment or an argument. Any gap but an absent path is an error.
    pub fn calculate(&mut self, solver: &mut Solver, expression: Expression<'a>) -> Symbolic {
        let (value, meets_unanswered) = self.evaluate(solver, expression, Condition::TRUE);
        let is_error = solver.is_error(&value);
        let fails = solver.or(is_error, meets_unanswered);
        self.raise(solver, fails, RuleErrorKind::Thrown);
        solver.gaps_as_absent(&value).with_doubt(value.doubt)
    }
}

/// Whether a condition binds names that the solver does not report one by one.
fn has_unfollowed_captures(node: &Node) -> bool {
    let captures = |node: &Node| matches!(&node.code, Code::Test(check) if check.captures);
    match &node.code {
        _ if node.is_connective() => node.operands.iter().any(has_unfollowed_captures),
        Code::Test(check) if check.captures && check.constant.is_none() => true,
        Code::Test(check) if check.capture_names().contains(&PAYLOAD) => true,
        _ => node.descendants().skip(1).any(captures),
    }
}

/// The surroundings of one expression.
struct FlowEnv<'f, 's, 'a> {
    flow: &'f mut SymbolicFlow<'s, 'a>,
    expression: Expression<'a>,
    is_real: Condition,
    loaded: Vec<(usize, Symbolic)>,
    captures: Vec<Capture>,
    /// Where each slot and each send is the gap of an unanswered message.
    unanswered: HashMap<Source, Condition>,
    /// A test surely meets such a gap, and may meet one.
    meets_unanswered: [Vec<Condition>; 2],
    table_fails: Condition,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Slot(usize),
    Send(*const Node),
}

impl<'f, 's, 'a> FlowEnv<'f, 's, 'a> {
    fn new(
        flow: &'f mut SymbolicFlow<'s, 'a>,
        expression: Expression<'a>,
        is_real: Condition,
    ) -> Self {
        FlowEnv {
            flow,
            expression,
            is_real,
            loaded: Vec::new(),
            captures: Vec::new(),
            unanswered: HashMap::default(),
            meets_unanswered: Default::default(),
            table_fails: Condition::FALSE,
        }
    }

    /// Gives where the result is doubtful and a test met an unanswered message, which the engine refuses.
    fn finish(&mut self, solver: &mut Solver, when: Condition, doubt: Condition) -> Condition {
        let span = &self.expression.node.span;
        if self.flow.path.when != when {
            // The tests after a send that has failed are still counted, with answers that mean nothing.
            let is_counted = solver.unknown_condition(span);
            let has_failed = solver.all([when, !self.flow.path.when, is_counted]);
            for node in self.expression.reached() {
                self.flow.hit(&node.span, false, has_failed);
                self.flow.hit(&node.span, true, has_failed);
            }
        }
        let fails = solver.and(self.table_fails, self.is_real);
        let mut parts = self.expression.node.descendants();
        if fails != Condition::FALSE && parts.any(|node| matches!(node.code, Code::Send(..))) {
            // The solver does not say whether the table fails before the message is sent.
            self.flow
                .regardless(when, |flow| flow.give_up(solver, fails, Some(span)));
        }
        self.flow.raise(solver, fails, RuleErrorKind::Thrown);
        let [surely, maybe] = std::mem::take(&mut self.meets_unanswered).map(|own| solver.any(own));
        let is_open = solver.all([doubt, maybe, !surely]);
        self.flow.give_up(solver, is_open, Some(span));
        solver.all([doubt, surely, self.is_real])
    }

    /// Where a node itself is the gap of an unanswered message.
    fn is_unanswered(&self, node: &Node) -> Condition {
        let source = node.slot().map_or(Source::Send(node), Source::Slot);
        let known = self.unanswered.get(&source);
        known.copied().unwrap_or(Condition::FALSE)
    }

    /// Where the value of a node may be such a gap, passed on.
    fn may_pass_on_unanswered(&self, solver: &mut Solver, node: &Node) -> Condition {
        let operands = match node.code {
            Code::Default => &node.operands[node.operands.len() - 1..],
            Code::Local(_) | Code::TakeLocal(_) | Code::Defined(_) => {
                return solver.any(self.unanswered.values().copied());
            }
            _ if node.is_logical() => &[],
            _ => &node.operands[..],
        };
        let ways = operands
            .iter()
            .map(|own| self.may_pass_on_unanswered(solver, own));
        let ways = ways.chain([self.is_unanswered(node)]).collect_vec();
        solver.any(ways)
    }

    fn note_test(&mut self, solver: &mut Solver, node: &Node, when: Condition) {
        let operands = match node.code {
            _ if node.is_connective() => return,
            _ if node.is_logical() => &node.operands[..],
            _ => std::slice::from_ref(node),
        };
        let is_question = matches!(node.code, Code::Is { .. });
        let is_plain = matches!(
            node.code,
            Code::Test(_) | Code::InRange { .. } | Code::Slot(_)
        );
        if is_question && operands[0].operands.is_empty() && operands[0].slot().is_some() {
            return;
        }
        if is_plain && operands[1..].iter().all(|own| own.constant().is_some()) {
            let meets = solver.and(when, self.is_unanswered(&operands[0]));
            self.meets_unanswered[0].push(meets);
        }
        for operand in operands {
            let passes_on = self.may_pass_on_unanswered(solver, operand);
            self.meets_unanswered[1].push(solver.and(when, passes_on));
        }
    }

    /// A read of an unanswered `payload` allows for it.
    fn allow_for_payload(&mut self, solver: &mut Solver, position: usize) {
        let root = self.expression.node;
        let first = std::iter::successors(Some(root), |node| node.operands.first()).last();
        let is_read = if first.and_then(Node::slot) == Some(position) {
            Condition::TRUE
        } else {
            solver.unknown_condition(&root.span)
        };
        let when = solver.and(self.flow.path.when, is_read);
        let payload = &mut self.flow.payload;
        payload.is_allowed_for = solver.or(payload.is_allowed_for, when);
    }
}

impl<'a> SymbolicEnv<'a> for FlowEnv<'_, '_, 'a> {
    fn load(&mut self, solver: &mut Solver, slot: &Slot, position: usize) -> Symbolic {
        let mut value = self.flow.load(solver, slot);
        let is_unanswered = self.flow.is_unanswered(solver, slot);
        if is_unanswered != Condition::FALSE {
            let gap = Symbolic::missing().with_doubt(value.doubt);
            value = solver.merge(is_unanswered, &gap, &value);
            let earlier = self
                .unanswered
                .insert(Source::Slot(position), is_unanswered);
            if earlier.is_some_and(|earlier| earlier != is_unanswered) {
                let span = &self.expression.node.span;
                self.flow.give_up(solver, Condition::TRUE, Some(span));
            }
            if slot.keys()[0] == PAYLOAD {
                self.allow_for_payload(solver, position);
            }
        }
        self.loaded.push((position, value.clone()));
        value
    }

    fn has_beside(&mut self, solver: &mut Solver, slot: &Slot, key: &str) -> Condition {
        let other = self.flow.load(solver, &slot.beside(key));
        !solver.is_gap(&other)
    }

    fn send(
        &mut self,
        solver: &mut Solver,
        call: &'a Node,
        name: &'a str,
        arguments: Symbolic,
        when: Condition,
    ) -> Symbolic {
        let doubt = arguments.doubt;
        let labels = match &call.code {
            Code::Send(_, labels) => &labels[..],
            _ => &[],
        };
        let arguments = arguments.with_doubt(Condition::FALSE);
        let mut message = SymbolicMessage::new(name, arguments, Some(&call.span));
        for label in labels.iter().flatten() {
            let value = solver.field(&message.arguments, label);
            message.absent.push((label, solver.is_gap(&value)));
        }
        message.listed = labels.iter().map(Option::as_deref).collect();
        let mut answer = Symbolic::absent();
        let mut is_unanswered = Condition::FALSE;
        self.flow.only_if(solver, when, |flow, solver| {
            let writes = flow.payload.writes.len();
            flow.under(solver, doubt, |flow, solver| flow.deliver(solver, message));
            let is_written = flow.payload.is_written_since(solver, writes);
            let is_set = flow.has_payload(solver);
            let payload = &mut flow.payload;
            let is_withdrawn = solver.all([is_written, payload.is_unanswered, !is_set]);
            let is_asked = solver.and(flow.path.when, is_withdrawn);
            payload.is_allowed_for = solver.or(payload.is_allowed_for, is_asked);
            is_unanswered = solver.or(!is_written, is_withdrawn);
            let value = payload.cell.read(solver, &flow.path);
            let value = solver.merge(is_unanswered, &Symbolic::missing(), &value);
            answer = value.with_doubt(payload.doubt);
        });
        let earlier = self.unanswered.insert(Source::Send(call), is_unanswered);
        if let Some(earlier) = earlier {
            // A lambda has sent it before, and a test may yet meet that gap.
            self.meets_unanswered[1].push(earlier);
        }
        answer
    }

    fn send_unfollowed(&mut self, solver: &mut Solver, call: &'a Node, when: Condition) {
        self.flow.give_up(solver, when, Some(&call.span));
    }

    fn failed(&mut self, _solver: &mut Solver, _root: &'a Node, when: Condition) {
        self.table_fails = when;
    }

    fn capture(&mut self, solver: &mut Solver, name: &str, value: Symbolic, when: Condition) {
        self.flow.only_if(solver, when, |flow, solver| {
            flow.bind(solver, name, value.clone());
        });
        let name = name.to_owned();
        self.captures.push(Capture { name, value, when });
    }

    fn answered(&mut self, solver: &mut Solver, node: &'a Node, when: Condition, holds: Condition) {
        self.flow.work += 1;
        for answer in [false, true] {
            let when = solver.all([when, self.is_real, holds.is(answer)]);
            self.flow.hit(&node.span, answer, when);
        }
        if !self.unanswered.is_empty() {
            self.note_test(solver, node, when);
        }
    }
}
