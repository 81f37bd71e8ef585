//! Holds one record against one policy. Whatever cannot be decided is a finding, or else is remarked on.

use super::auditor::AuditedRecord;
use super::env::{AuditContext, PolicyEnv, SlotBase};
use super::origin::{Origin, Segment};
use super::tracker::OriginTracker;
use super::typos::is_typo;
use crate::expr::{Code, Expected, Gap, GapKind, Node, Observer, Program, elements};
use crate::limits::BUILT_ITEMS;
use crate::spec::Policy;
use crate::syntax::Span;
use crate::value::{Kind, Value};

/// A test that did not hold, before its place in the file is known.
#[derive(Debug)]
pub(crate) struct Breach {
    pub message: String,
    /// The path of the value that decided.
    pub path: Vec<Segment>,
}

/// What came of holding records against one policy.
#[derive(Debug, Default)]
pub(crate) struct PolicyOutcome {
    pub passed: u64,
    pub waived: u64,
    pub breaches: Vec<Breach>,
    /// The positions of the waivers that waived something.
    pub used_waivers: Vec<usize>,
    pub skips: Vec<SuspectSkip>,
    /// Why the record is undecided: an evaluation passed a limit, or a table failed.
    pub stopped: Option<String>,
}

/// An absent path that kept a policy from applying, where its author may well expect it to apply.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SuspectSkip {
    pub path: Span,
    /// The key that the record has in place of the absent one.
    pub near: Option<String>,
}

impl PolicyOutcome {
    /// How often the policy applied.
    pub fn tests(&self) -> u64 {
        self.passed + self.waived + self.breaches.len() as u64
    }
}

/// Passes answers on, for coverage, and notes the first gap that is more than an absent value.
struct WrongValueObserver<'o, 'a, O> {
    inner: &'o mut O,
    wrong: Option<Gap<'a>>,
}

impl<'a, O: Observer<'a>> Observer<'a> for WrongValueObserver<'_, 'a, O> {
    fn answered(&mut self, node: &'a Node, holds: bool) {
        self.inner.answered(node, holds);
    }

    fn counts_answers(&self) -> bool {
        self.inner.counts_answers()
    }

    fn chose(&mut self, call: &'a Node, row: &'a Node) {
        self.inner.chose(call, row);
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        if !gap.is_missing() {
            self.wrong.get_or_insert(gap);
        }
    }
}

/// An `each` that is under way.
struct RunningLoop<'a> {
    container: Value<'a>,
    position: usize,
    /// The container's origin, which is worked out at the first finding in it.
    origin: Option<Origin>,
}

/// Whether a node is tested, or its value is taken.
#[derive(Clone, Copy)]
enum Clause<'a> {
    Condition(&'a Node),
    Value(&'a Node),
}

pub(super) struct PolicyRun<'r, 'a, O> {
    policy: &'a Policy,
    env: PolicyEnv<'r, 'a>,
    /// Where the record lies in its document.
    root: &'r [Segment],
    loops: Vec<RunningLoop<'a>>,
    turns: usize,
    observer: WrongValueObserver<'r, 'a, O>,
    outcome: &'r mut PolicyOutcome,
}

impl<'r, 'a, O: Observer<'a>> PolicyRun<'r, 'a, O> {
    pub fn new(
        program: &'a Program,
        policy: &'a Policy,
        context: &'r AuditContext<'a>,
        record: &'r AuditedRecord<'a>,
        observer: &'r mut O,
        outcome: &'r mut PolicyOutcome,
    ) -> Self {
        PolicyRun {
            policy,
            env: PolicyEnv::new(program, context, &record.value),
            root: &record.path,
            loops: Vec::new(),
            turns: 0,
            observer: WrongValueObserver {
                inner: observer,
                wrong: None,
            },
            outcome,
        }
    }

    /// Gives the number of the terms of `when` that surely hold before the first that does not.
    pub fn run(mut self) -> usize {
        let mut held = 0;
        if let Err(limit) = self.test_when(&mut held) {
            self.outcome.stopped.get_or_insert(limit.to_string());
        }
        held
    }

    /// Like each of the steps below, it fails only where an evaluation does.
    fn test_when(&mut self, held: &mut usize) -> Result<(), Gap<'a>> {
        let mut undecided = None;
        let mut absent = None;
        for (position, term) in self.policy.when.iter().enumerate() {
            self.observer.wrong = None;
            let program = self.env.program;
            let answer = program.answer(term, &mut self.env, &mut self.observer)?;
            match answer.doubt.map(|gap| (gap, self.wrong_value(gap))) {
                None if answer.holds => *held += usize::from(*held == position),
                Some((gap, Some(cause))) => _ = undecided.get_or_insert((term, gap, cause)),
                Some((gap, None)) if answer.holds || self.near_key(gap).is_some() => {
                    _ = absent.get_or_insert(gap)
                }
                _ => return Ok(()),
            }
        }
        match (undecided, absent) {
            (Some((term, gap, cause)), _) => self.undecided(Clause::Condition(term), gap, &cause),
            (None, Some(gap)) => {
                self.skip(gap);
                Ok(())
            }
            (None, None) => self.test_each(),
        }
    }

    fn test_each(&mut self) -> Result<(), Gap<'a>> {
        let Some(each) = self.policy.each.get(self.loops.len()) else {
            return self.test_require();
        };
        let over = &each.over;
        self.observer.wrong = None;
        let program = self.env.program;
        let evaluated = program.evaluate(over, &mut self.env, &mut self.observer)?;
        let listed = evaluated.outcome.and_then(|container| {
            let listed = elements(&container, over).map(Iterator::collect::<Vec<_>>)?;
            Ok((container, listed))
        });
        if let Some(gap) = listed.as_ref().err().copied().or(evaluated.doubt) {
            match self.wrong_value(gap) {
                Some(cause) => self.undecided(Clause::Value(over), gap, &cause)?,
                None if listed.is_ok() => {}
                None if self.is_joined(over, gap) || self.near_key(gap).is_some() => self.skip(gap),
                None => {}
            }
        }
        let Ok((container, listed)) = listed else {
            return Ok(());
        };
        let level = self.loops.len();
        self.loops.push(RunningLoop {
            container,
            position: 0,
            origin: None,
        });
        for (position, element) in listed.into_iter().enumerate() {
            self.turns += 1;
            if self.turns > BUILT_ITEMS {
                return Err(Gap::new(GapKind::TooLarge, over));
            }
            self.loops[level].position = position;
            self.env.variables.push(element);
            self.test_each()?;
            self.env.variables.pop();
        }
        self.loops.pop();
        Ok(())
    }

    fn test_require(&mut self) -> Result<(), Gap<'a>> {
        let require = &self.policy.require;
        let program = self.env.program;
        let answer = program.answer(require, &mut self.env, &mut self.observer)?;
        if answer.holds && answer.doubt.is_none() {
            self.outcome.passed += 1;
        } else if !self.waive()? {
            let message = self.message(answer.doubt)?;
            self.add_breach(Clause::Condition(require), answer.doubt, message);
        }
        Ok(())
    }

    /// What is wrong with a value, where the doubt is more than that something is absent or null.
    fn wrong_value(&self, doubt: Gap<'a>) -> Option<String> {
        match self.observer.wrong {
            _ if !doubt.is_missing() => Some(doubt.to_string()),
            Some(gap) => Some(gap.to_string()),
            None => self.blocked_path(doubt),
        }
    }

    /// The last value on the way to an absent slot, and the key that it lacks.
    fn dead_end(&self, gap: Gap<'a>) -> Option<(Value<'a>, &'a str)> {
        let slot = &self.env.program.slots[gap.node.slot()?];
        let keys = slot.keys().iter().enumerate();
        let on_the_way =
            keys.map_while(|(count, key)| Some((self.env.follow(slot, count)?, &**key)));
        on_the_way.last().filter(|_| gap.kind == GapKind::Absent)
    }

    /// The record's key that is probably a typo for the absent one.
    fn near_key(&self, gap: Gap<'a>) -> Option<String> {
        let (Value::Object(object), key) = self.dead_end(gap)? else {
            return None;
        };
        let mut keys = object.entries().map(|(own, _)| own);
        keys.find(|own| is_typo(own, key)).map(String::from)
    }

    /// The cause, where a path is absent because it leads through text, a list or the like.
    fn blocked_path(&self, gap: Gap<'a>) -> Option<String> {
        // A record with no fields at all gets one remark, and not a finding from every policy.
        if !matches!(self.env.record, Value::Object(_)) {
            return None;
        }
        let kind = self.dead_end(gap)?.0.kind();
        if matches!(kind, Kind::Object | Kind::Null) {
            return None;
        }
        Some(format!(
            "`{}` leads through {kind}, not {}",
            gap.node.span.brief(),
            Expected::A(Kind::Object)
        ))
    }

    /// Whether the absent list is one of several that `+` joins, so that the others go untested with it.
    fn is_joined(&self, over: &'a Node, gap: Gap<'a>) -> bool {
        let is_blamed = |operand: &Node| {
            operand
                .descendants()
                .any(|node| std::ptr::eq(node, gap.node))
        };
        gap.is_calculated
            && std::iter::once(over)
                .chain(self.env.program.bodies())
                .flat_map(Node::descendants)
                .any(|node| matches!(node.code, Code::Arithmetic(_)) && is_blamed(node))
    }

    fn skip(&mut self, gap: Gap<'a>) {
        self.outcome.skips.push(SuspectSkip {
            path: gap.node.span.clone(),
            near: self.near_key(gap),
        });
    }

    fn undecided(
        &mut self,
        clause: Clause<'a>,
        doubt: Gap<'a>,
        cause: &str,
    ) -> Result<(), Gap<'a>> {
        let gap = match self.observer.wrong {
            Some(wrong) if doubt.is_missing() => wrong,
            _ => doubt,
        };
        if !self.waive()? {
            let message = format!("it cannot be told whether the policy applies: {cause}");
            self.add_breach(clause, Some(gap), message);
        }
        Ok(())
    }

    /// Counts the finding as waived, if some waiver surely covers it.
    fn waive(&mut self) -> Result<bool, Gap<'a>> {
        let program = self.env.program;
        let mut is_waived = false;
        for (position, waiver) in self.policy.waivers.iter().enumerate() {
            if waiver.has_expired(self.env.context.now) {
                continue;
            }
            if let Some(condition) = &waiver.condition {
                let answer = program.answer(condition, &mut self.env, &mut ())?;
                if !answer.holds || answer.doubt.is_some() {
                    continue;
                }
            }
            is_waived = true;
            if !self.outcome.used_waivers.contains(&position) {
                self.outcome.used_waivers.push(position);
            }
        }
        self.outcome.waived += u64::from(is_waived);
        Ok(is_waived)
    }

    /// The message quotes no value unless `else` does, since it may be a secret.
    fn message(&mut self, doubt: Option<Gap<'a>>) -> Result<String, Gap<'a>> {
        let mut message = self.policy.title.as_deref().map(String::from);
        if let Some(node) = &self.policy.message {
            let program = self.env.program;
            match program.evaluate(node, &mut self.env, &mut ())?.outcome {
                Ok(value) => message = Some(value.to_text().into()),
                Err(own) if doubt.is_none() => {
                    let fallback = message.unwrap_or_else(|| self.does_not_hold());
                    return Ok(format!("{fallback} (in its message, {own})"));
                }
                Err(_) => {}
            }
        }
        Ok(match (message, doubt) {
            (Some(message), Some(gap)) => format!("{message} ({gap})"),
            (Some(message), None) => message,
            (None, Some(gap)) => gap.to_string(),
            (None, None) => self.does_not_hold(),
        })
    }

    fn does_not_hold(&self) -> String {
        format!("`{}` does not hold", self.policy.require.span.brief())
    }

    fn add_breach(&mut self, clause: Clause<'a>, gap: Option<Gap<'a>>, message: String) {
        let mut variables = Vec::new();
        for level in 0..self.loops.len() {
            let over = Clause::Value(&self.policy.each[level].over);
            let known = self.loops[level].origin.take();
            let origin = known.unwrap_or_else(|| self.track(over, None, &variables));
            let running = &mut self.loops[level];
            let element = &self.env.variables[level];
            variables.push(origin.element(&running.container, running.position, element));
            running.origin = Some(origin);
        }
        let decided = self.track(clause, gap, &variables);
        let mut nearest_first = variables.into_iter().chain([decided]).rev();
        let path = nearest_first.find_map(|origin| origin.path);
        self.outcome.breaches.push(Breach {
            message,
            path: path.unwrap_or_else(|| self.root.to_vec()),
        });
    }

    /// Evaluates a clause again, for the origin of `gap` or else of its result.
    fn track(&mut self, clause: Clause<'a>, gap: Option<Gap<'a>>, variables: &[Origin]) -> Origin {
        let program = self.env.program;
        let bases = PolicyEnv::new(program, self.env.context, self.env.record);
        let record = Origin::at(self.root.to_vec());
        let of_slot = |position: usize| {
            let slot = &program.slots[position];
            let base = match bases.base(slot) {
                SlotBase::Record => Some(&record),
                SlotBase::Variable(level) => variables.get(level),
                SlotBase::Other(_) => None,
            };
            let base = base.cloned().unwrap_or_default();
            slot.keys().iter().fold(base, |origin, key| origin.key(key))
        };
        let mut tracker = OriginTracker::new(of_slot, gap);
        match clause {
            Clause::Condition(node) => _ = program.answer(node, &mut self.env, &mut tracker),
            Clause::Value(node) => _ = program.evaluate(node, &mut self.env, &mut tracker),
        }
        tracker.finish()
    }
}
