//! The one evaluator: a walk over compiled nodes that keeps track of doubt.

use smallvec::SmallVec;

use super::functions::Arguments;
use super::gap::{Expected, within_limits};
use super::reuse::{Kept, Reuse};
use super::table::Miss;
use super::{
    Code, Env, Function, Gap, GapKind, Node, Observer, Outcome, Program, arithmetic, cast,
};
use crate::budget::{self, Budget, Charge};
use crate::limits::{BUILT_BYTES, CALL_DEPTH};
use crate::syntax::{Each, Type};
use crate::value::{Kind, Object, Value};

/// Whether a condition holds, and the gap that makes that doubtful.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TestResult<'a> {
    pub holds: bool,
    pub doubt: Option<Gap<'a>>,
}

/// A value or a gap, and the gap that a test on the way to it met.
#[derive(Clone, Debug)]
pub(crate) struct Evaluated<'a> {
    pub outcome: Outcome<'a>,
    pub doubt: Option<Gap<'a>>,
}

impl Program {
    /// Tests a condition. It fails only where a limit is passed, or a message or a table fails.
    #[inline(always)]
    pub fn answer<'a>(
        &'a self,
        node: &'a Node,
        env: &mut impl Env<'a>,
        observer: &mut impl Observer<'a>,
    ) -> Result<TestResult<'a>, Gap<'a>> {
        // Most conditions are one plain test or a chain of them, which take less than setting up an evaluator does.
        let is_chain = matches!(node.code, Code::And | Code::Or) && !observer.records();
        let mut terms = if is_chain {
            &node.operands[..]
        } else {
            std::slice::from_ref(node)
        };
        while let (
            [
                term @ Node {
                    code: Code::Test(check),
                    ..
                },
                later @ ..,
            ],
            false,
        ) = (terms, observer.records())
            && let Some(holds) = check.at_once(term, env)
        {
            observer.answered(term, holds);
            if holds == matches!(node.code, Code::Or) || later.is_empty() {
                if is_chain {
                    observer.answered(node, holds);
                }
                return Ok(TestResult { holds, doubt: None });
            }
            terms = later;
        }
        self.answer_in_full(
            node,
            if is_chain { Some(terms) } else { None },
            env,
            observer,
        )
    }

    /// `terms` are those of a chain that are still to be tested.
    #[inline(never)]
    fn answer_in_full<'a>(
        &'a self,
        node: &'a Node,
        terms: Option<&'a [Node]>,
        env: &mut dyn Env<'a>,
        observer: &mut dyn Observer<'a>,
    ) -> Result<TestResult<'a>, Gap<'a>> {
        let mut evaluator = Evaluator::new(self, env, observer);
        let holds = match terms {
            None => evaluator.test(node),
            Some(terms) => {
                let holds =
                    evaluator.settle(matches!(node.code, Code::Or), terms.iter(), Evaluator::test);
                evaluator.observer.answered(node, holds);
                holds
            }
        };
        match (&evaluator.fatal_gap, &evaluator.doubt) {
            // Apart, since copying a gap that is not there stalls the processor.
            (None, None) => Ok(TestResult { holds, doubt: None }),
            (fatal_gap, &doubt) => {
                std::hint::cold_path();
                fatal_gap.map_or(Ok(TestResult { holds, doubt }), Err)
            }
        }
    }

    /// Works out a value. It fails only where a limit is passed, or a message or a table fails.
    #[inline(always)]
    pub fn evaluate<'a>(
        &'a self,
        node: &'a Node,
        env: &mut impl Env<'a>,
        observer: &mut impl Observer<'a>,
    ) -> Result<Evaluated<'a>, Gap<'a>> {
        // A bare path is the commonest expression of all.
        if let Code::Slot(slot) = node.code
            && !observer.records()
            && let Some(value) = env.load(slot)
        {
            return Ok(Evaluated {
                outcome: Ok(value),
                doubt: None,
            });
        }
        self.evaluate_in_full(node, env, observer)
    }

    #[inline(never)]
    fn evaluate_in_full<'a>(
        &'a self,
        node: &'a Node,
        env: &mut dyn Env<'a>,
        observer: &mut dyn Observer<'a>,
    ) -> Result<Evaluated<'a>, Gap<'a>> {
        let mut evaluator = Evaluator::new(self, env, observer);
        let outcome = evaluator.value(node);
        if let Err(gap) = &outcome {
            evaluator.refuse_miss(*gap);
        }
        match (&evaluator.fatal_gap, &evaluator.doubt) {
            (None, None) => Ok(Evaluated {
                outcome,
                doubt: None,
            }),
            (fatal_gap, &doubt) => {
                std::hint::cold_path();
                fatal_gap.map_or(Ok(Evaluated { outcome, doubt }), Err)
            }
        }
    }
}

/// Its surroundings are trait objects, since a copy of it for each of their pairs would be a fifth of the program.
pub(super) struct Evaluator<'a, 'h> {
    pub program: &'a Program,
    pub env: &'h mut dyn Env<'a>,
    pub observer: &'h mut dyn Observer<'a>,
    /// See [`Observer::records`].
    pub records: bool,
    /// The first gap that the answer so far depends on.
    pub doubt: Option<Gap<'a>>,
    pub fatal_gap: Option<Gap<'a>>,
    /// The answer is known, and evaluation goes on only to make it sure, so nothing may be sent.
    pub is_confirming: bool,
    pub locals: SmallVec<[Outcome<'a>; 8]>,
    /// Where the running function's locals start.
    pub base: usize,
    calls: usize,
    /// It is made at the first need, where the evaluation is part of no send.
    pub own_budget: Option<Budget>,
    /// Large slots that a loop reads, parsed once.
    pub unpacked: Vec<(usize, Value<'a>)>,
    pub miss: Option<Box<Miss<'a>>>,
    /// The turns that loops have taken.
    pub turns: usize,
    pub kept: Option<Box<Kept<'a>>>,
}

impl<'a, 'h> Evaluator<'a, 'h> {
    #[inline]
    pub(super) fn new(
        program: &'a Program,
        env: &'h mut dyn Env<'a>,
        observer: &'h mut dyn Observer<'a>,
    ) -> Self {
        if env.budget().is_none() {
            budget::begin();
        }
        Evaluator {
            program,
            env,
            records: observer.records(),
            observer,
            doubt: None,
            fatal_gap: None,
            is_confirming: false,
            locals: SmallVec::new(),
            base: 0,
            calls: 0,
            own_budget: None,
            unpacked: Vec::new(),
            miss: None,
            turns: 0,
            kept: None,
        }
    }

    /// Goes on with the evaluation where the observer does not see it.
    #[inline]
    pub fn unobserved<T>(&mut self, run: impl FnOnce(&mut Evaluator<'a, '_>) -> T) -> T {
        let mut quiet = Evaluator {
            program: self.program,
            env: self.env,
            observer: &mut (),
            records: false,
            doubt: self.doubt,
            fatal_gap: self.fatal_gap,
            is_confirming: self.is_confirming,
            locals: std::mem::take(&mut self.locals),
            base: self.base,
            calls: self.calls,
            own_budget: self.own_budget.take(),
            unpacked: Vec::new(),
            miss: None,
            turns: 0,
            kept: None,
        };
        let result = run(&mut quiet);
        self.doubt = quiet.doubt;
        self.fatal_gap = quiet.fatal_gap;
        self.locals = quiet.locals;
        self.own_budget = quiet.own_budget;
        result
    }

    #[inline(always)]
    pub fn test(&mut self, node: &'a Node) -> bool {
        let holds = match &node.code {
            _ if self.records => self.recorded_test(node),
            Code::Test(check) => self.check(node, check),
            _ => self.decide(node),
        };
        self.observer.answered(node, holds);
        holds
    }

    #[inline(always)]
    pub fn value(&mut self, node: &'a Node) -> Outcome<'a> {
        match &node.code {
            _ if self.records => self.recorded(node, |evaluator| evaluator.compute(node)),
            Code::Slot(slot) => self.load(node, *slot),
            _ => self.compute(node),
        }
    }

    /// The value of something that is calculated with.
    #[inline]
    pub fn operand(&mut self, node: &'a Node) -> Outcome<'a> {
        self.value(node).map_err(Gap::calculated)
    }

    fn recorded_test(&mut self, node: &'a Node) -> bool {
        let mut holds = false;
        let _ = self.recorded(node, |evaluator| {
            let outcome = evaluator.compute_quietly(node);
            holds = evaluator.truth(node, &outcome);
            outcome
        });
        holds
    }

    fn recorded(
        &mut self,
        node: &'a Node,
        run: impl FnOnce(&mut Self) -> Outcome<'a>,
    ) -> Outcome<'a> {
        self.observer.enter(node);
        let outer = self.doubt.take();
        let outcome = crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || run(self));
        self.observer.leave(node, &outcome, self.doubt);
        self.doubt = outer.or(self.doubt);
        outcome
    }

    /// The answer of a test that met a gap.
    #[cold]
    pub fn doubtful(&mut self, gap: Gap<'a>, holds: bool) -> bool {
        self.refuse_miss(gap);
        self.note_doubt();
        if !gap.is_of_table() {
            self.observer.doubted(gap);
        }
        self.doubt.get_or_insert(gap);
        holds
    }

    fn decide(&mut self, node: &'a Node) -> bool {
        let operands = &node.operands[..];
        match &node.code {
            Code::And => self.settle(false, operands.iter(), Self::test),
            Code::Or => self.settle(true, operands.iter(), Self::test),
            Code::Xor => operands
                .iter()
                .fold(false, |odd, operand| odd != self.test(operand)),
            Code::Not => !self.test(&operands[0]),
            Code::Test(check) => self.check(node, check),
            Code::InRange { negated, ends } => self.is_in_interval(node, *ends) != *negated,
            Code::Is { question, negated } => self.ask(&operands[0], *question) != *negated,
            Code::Each(each @ (Each::Exists | Each::All)) if self.plan_of(node).is_none() => {
                self.quantify(node, *each == Each::Exists)
            }
            _ => {
                let outcome = self.compute(node);
                self.truth(node, &outcome)
            }
        }
    }

    #[inline]
    fn truth(&mut self, node: &'a Node, outcome: &Outcome<'a>) -> bool {
        match outcome {
            Ok(value) => cast::truth(value).unwrap_or_else(|| {
                self.doubtful(Gap::wrong(node, value, Expected::Condition), false)
            }),
            Err(gap) => self.doubtful(*gap, false),
        }
    }

    /// "Or" where `decisive` is true, else "and". One sure decisive answer settles it, wherever it stands.
    #[inline]
    pub fn settle<T>(
        &mut self,
        decisive: bool,
        items: impl Iterator<Item = T>,
        test: impl Fn(&mut Self, T) -> bool,
    ) -> bool {
        let outer = self.doubt.take();
        let was_confirming = self.is_confirming;
        let mut answer = !decisive;
        let mut doubt = None;
        for item in items {
            let is_decisive = test(self, item) == decisive;
            if self.doubt.is_none() {
                if is_decisive {
                    answer = decisive;
                    doubt = None;
                    break;
                }
                continue;
            }
            if is_decisive && answer != decisive {
                answer = decisive;
                doubt = None;
                self.is_confirming = true;
            }
            // A term that is no condition at all says more than an absent one before it.
            let latest = self.doubt.take();
            if doubt.is_none()
                || latest.is_some_and(Gap::is_no_condition) && doubt.is_some_and(Gap::is_missing)
            {
                doubt = latest;
            }
            if self.fatal_gap.is_some() {
                break;
            }
        }
        self.doubt = outer.or(doubt);
        self.is_confirming = was_confirming;
        answer
    }

    /// How the node's result may be used again, unless the observer is to see each evaluation.
    #[inline(always)]
    fn plan_of(&self, node: &'a Node) -> Option<&'a Reuse> {
        let reuse = node.reuse.as_deref()?;
        if self.records || self.observer.counts_answers() {
            None
        } else {
            Some(reuse)
        }
    }

    #[inline(always)]
    fn compute(&mut self, node: &'a Node) -> Outcome<'a> {
        match self.plan_of(node) {
            Some(reuse) => self.reusing(node, reuse),
            None => self.compute_afresh(node),
        }
    }

    pub fn compute_afresh(&mut self, node: &'a Node) -> Outcome<'a> {
        let outcome = self.compute_quietly(node);
        match &outcome {
            Ok(Value::Bool(holds)) if node.is_logical() => self.observer.answered(node, *holds),
            _ => {}
        }
        outcome
    }

    #[inline(always)]
    pub fn compute_quietly(&mut self, node: &'a Node) -> Outcome<'a> {
        let operands = &node.operands[..];
        let outcome = match &node.code {
            Code::Const(value) => return Ok(value.borrowed()),
            Code::Slot(slot) => return self.load(node, *slot),
            Code::Local(index) => return self.locals[self.base + index].clone(),
            Code::TakeLocal(index) => {
                return std::mem::replace(&mut self.locals[self.base + index], Ok(Value::Null));
            }
            Code::Key(key) => self.key(node, key),
            Code::Undashed(keys) => self.undashed(&operands[0], keys),
            Code::Index => self.index(node),
            Code::Slice => self.slice(node),
            Code::Template => self.template(node),
            Code::List => self.list(node),
            Code::Range => self.range(node),
            Code::Object => self.object(node),
            Code::If => {
                let branch = if self.test(&operands[0]) {
                    &operands[1]
                } else {
                    &operands[2]
                };
                self.value(branch)
            }
            Code::Default => self.first_present(operands),
            Code::Each(Each::Fold) => self.fold(node),
            Code::Each(each @ (Each::Map | Each::Filter | Each::FlatMap | Each::IndexBy)) => {
                self.transform(node, *each)
            }
            Code::Each(Each::GroupBy) => self.group(node),
            Code::Each(Each::SortBy) => self.sort(node),
            Code::Arithmetic(signs) => self.calculate(node, signs),
            Code::Cast(to) => self.convert(node, *to),
            Code::Admit(of_type) => self.admitted(&operands[0], *of_type),
            Code::Negate => self
                .operand(&operands[0])
                .and_then(|value| arithmetic::negate(&value, &operands[0])),
            Code::Sure => self.sure(node),
            Code::Now => Ok(Value::Time(self.env.now().into())),
            Code::Invalid | Code::Table(_) => Err(Gap::new(GapKind::Absent, node)),
            Code::Uuid => Ok(self.env.uuid().to_string().into()),
            Code::Builtin(function, _) => self.call_builtin(node, function),
            Code::Defined(index) => self.call_defined(node, *index),
            Code::Send(name, labels) => self.send(node, name, labels),
            Code::Or => return self.either(node),
            Code::Xor | Code::And | Code::Not => return Ok(self.decide(node).into()),
            Code::Test(_) | Code::InRange { .. } | Code::Is { .. } => {
                return Ok(self.decide(node).into());
            }
            Code::Each(each @ (Each::Exists | Each::All)) => {
                return Ok(self.quantify(node, *each == Each::Exists).into());
            }
        };
        match &outcome {
            Ok(Value::Text(_) | Value::List(_) | Value::Object(_)) => self.check_budget(node)?,
            Err(gap) if gap.is_fatal() => {
                self.fatal_gap.get_or_insert(*gap);
            }
            _ => {}
        }
        outcome
    }

    /// The value of an "or". Of `nick || name` on text it is a gap, since a default was meant.
    fn either(&mut self, node: &'a Node) -> Outcome<'a> {
        let holds = self.decide(node);
        match self.doubt {
            Some(gap)
                if gap.is_no_condition()
                    && node
                        .operands
                        .iter()
                        .any(|term| std::ptr::eq(term, gap.node)) =>
            {
                Err(gap)
            }
            _ => Ok(holds.into()),
        }
    }

    fn first_present(&mut self, choices: &'a [Node]) -> Outcome<'a> {
        for choice in &choices[..choices.len() - 1] {
            match self.value(choice) {
                Ok(value) if value.is_null() => {}
                Err(gap) if gap.is_missing() => {}
                outcome => return outcome,
            }
        }
        self.value(&choices[choices.len() - 1])
    }

    fn sure(&mut self, node: &'a Node) -> Outcome<'a> {
        let outer = self.doubt.take();
        let outcome = self.value(&node.operands[0]);
        let value = outcome.inspect_err(|gap| self.refuse_miss(*gap)).ok();
        let doubt = std::mem::replace(&mut self.doubt, outer);
        value
            .filter(|value| doubt.is_none() && !value.is_null())
            .ok_or(Gap::new(GapKind::Absent, node))
    }

    fn template(&mut self, node: &'a Node) -> Outcome<'a> {
        let mut text = String::new();
        let mut charge = Charge::default();
        for part in &node.operands {
            let value = self.operand(part)?;
            let length = text.len().saturating_add(value.text_bytes());
            if length > BUILT_BYTES {
                return Err(Gap::new(GapKind::TooLarge, node));
            }
            charge.raise_to(length);
            self.check_budget(node)?;
            text.push_str(&value.to_text());
        }
        within_limits(text.into(), node)
    }

    fn convert(&mut self, node: &'a Node, to: Type) -> Outcome<'a> {
        let operand = &node.operands[0];
        let value = self.operand(operand)?;
        let _room = self.reserve_cast(&value, to, node)?;
        cast::cast(value, to, operand)
    }

    fn call_builtin(&mut self, node: &'a Node, function: &Function) -> Outcome<'a> {
        let mut values = SmallVec::<[Value<'a>; 3]>::new();
        for operand in &node.operands {
            values.push(self.operand(operand)?);
            self.check_budget(node)?;
        }
        let _room = self.reserve_call(function, &values, node)?;
        Arguments {
            node,
            values: &values,
        }
        .call()
    }

    fn call_defined(&mut self, node: &'a Node, index: usize) -> Outcome<'a> {
        let defined = &self.program.definitions[index];
        // The doubtful test that has decided the answer may be the one that ends the recursion.
        let body = if self.is_confirming && defined.is_recursive {
            None
        } else {
            defined.body.as_ref()
        };
        let body = body.ok_or(Gap::new(GapKind::Absent, node))?;
        self.step(node)?;
        if self.calls >= CALL_DEPTH {
            return Err(Gap::new(GapKind::TooManyCalls, node));
        }
        let mut arguments = SmallVec::<[_; 8]>::new();
        for operand in &node.operands {
            arguments.push(self.value(operand));
            self.check_budget(node)?;
        }
        let caller_base = std::mem::replace(&mut self.base, self.locals.len());
        self.locals.extend(arguments.drain(..));
        self.calls += 1;
        let outcome = crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || match body.table() {
            Some(table) => self.call_table(node, table),
            None => self.value(body),
        });
        self.calls -= 1;
        self.locals
            .truncate(std::mem::replace(&mut self.base, caller_base));
        outcome
    }

    fn send(&mut self, node: &'a Node, name: &'a str, labels: &'a [Option<String>]) -> Outcome<'a> {
        if self.is_confirming {
            return Err(Gap::new(GapKind::Absent, node));
        }
        let outer = self.doubt.take();
        let arguments = self.arguments(node, labels);
        let doubt = self.doubt;
        self.doubt = outer.or(doubt);
        let arguments = arguments?;
        self.step(node)?;
        let answer = self.env.send(node, name, arguments, doubt);
        self.forget_results();
        self.doubt = self.doubt.or(answer.doubt);
        answer.outcome
    }

    fn arguments(
        &mut self,
        node: &'a Node,
        labels: &'a [Option<String>],
    ) -> Result<Object<'a>, Gap<'a>> {
        let mut arguments = Object::default();
        for (label, operand) in labels.iter().zip(&node.operands) {
            self.check_budget(node)?;
            match (label, self.value(operand)) {
                (_, Err(gap)) if gap.is_merely_absent() => {}
                (_, Err(gap)) => return Err(gap),
                (Some(label), Ok(value)) => arguments.extend([(label.as_str(), value)]),
                (None, Ok(Value::Object(fields))) => arguments.extend(fields.iter()),
                (None, Ok(other)) => {
                    return Err(Gap::wrong(operand, &other, Expected::A(Kind::Object)));
                }
            }
        }
        Ok(arguments)
    }
}

/// Room for one expression at the limit of nesting, even in a build that is not optimised.
pub(crate) const STACK_MARGIN: usize = if cfg!(debug_assertions) {
    4 << 20
} else {
    512 << 10
};
pub(crate) const STACK_GROWTH: usize = 16 << 20;
