//! Holds one record against one policy. Whatever cannot be decided is a finding, or else is remarked on.

use super::auditor::AuditedRecord;
use super::dead_ends::DeadEnd;
use super::env::{AuditContext, PolicyEnv, SlotBase};
use super::origin::{Origin, Segment};
use super::tracker::OriginTracker;
use crate::expr::{Code, Gap, GapKind, Node, Observer, Program, elements};
use crate::limits::BUILT_ITEMS;
use crate::spec::Policy;
use crate::syntax::{Span, word_characters};
use crate::value::Value;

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

/// An absent path that kept a policy from applying or let it pass, where its author may well expect otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SuspectSkip {
    pub path: Span,
    /// The key that the record has in place of the absent one.
    pub near: Option<String>,
    /// The policy did apply, and passed on a default.
    pub has_passed: bool,
}

impl PolicyOutcome {
    /// How often the policy applied.
    pub fn tests(&self) -> u64 {
        self.passed + self.waived + self.breaches.len() as u64
    }
}

/// Passes answers on, for coverage, and notes what went amiss in one clause.
struct WrongValueObserver<'o, 'a, O> {
    inner: &'o mut O,
    /// The first gap that is more than an absent value.
    wrong: Option<Gap<'a>>,
    absent_slots: Vec<&'a Node>,
    /// Those of the keys beyond slots, if there is anything to say of them.
    dead_ends: Vec<DeadEnd<'a>>,
}

impl<O> WrongValueObserver<'_, '_, O> {
    fn begin_clause(&mut self) {
        self.wrong = None;
        self.absent_slots.clear();
        self.dead_ends.clear();
    }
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

    fn missed(&mut self, node: &'a Node, _: &mut dyn FnMut() -> Option<String>) {
        let is_known = self.absent_slots.iter().any(|own| std::ptr::eq(*own, node));
        if node.slot().is_some() && !is_known {
            self.absent_slots.push(node);
        }
    }

    fn lacked(&mut self, node: &'a Node, container: &Value<'a>, key: &str) {
        let end = DeadEnd {
            node,
            container: container.clone(),
            key: key.into(),
            is_entry: false,
        };
        let is_known = || {
            self.dead_ends
                .iter()
                .any(|own| std::ptr::eq(own.node, node))
        };
        let is_subscript =
            matches!(container, Value::List(_)) && Value::parse_number(key).is_some();
        if !is_subscript && (end.obstacle().is_some() || !is_known() && end.near_key().is_some()) {
            self.dead_ends.retain(|own| !std::ptr::eq(own.node, node));
            self.dead_ends.push(end);
        }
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
                absent_slots: Vec::new(),
                dead_ends: Vec::new(),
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
            self.observer.begin_clause();
            let program = self.env.program;
            let answer = program.answer(term, &mut self.env, &mut self.observer)?;
            let doubt = answer.doubt.map(|gap| (gap, self.wrong_value(gap)));
            let blocked = self.obstacle().map(|(gap, cause)| (gap, Some(cause)));
            match blocked.or(doubt) {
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
        self.observer.begin_clause();
        let program = self.env.program;
        let evaluated = program.evaluate(over, &mut self.env, &mut self.observer)?;
        let listed = evaluated.outcome.and_then(|container| {
            let listed = elements(&container, over).map(Iterator::collect::<Vec<_>>)?;
            Ok((container, listed))
        });
        if let Some((gap, cause)) = self.obstacle() {
            self.undecided(Clause::Value(over), gap, &cause)?;
        } else if let Some(gap) = listed.as_ref().err().copied().or(evaluated.doubt) {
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
        self.observer.begin_clause();
        let answer = program.answer(require, &mut self.env, &mut self.observer)?;
        if !answer.holds || answer.doubt.is_some() {
            if !self.waive()? {
                let message = self.message(answer.doubt)?;
                self.add_breach(Clause::Condition(require), answer.doubt, message);
            }
        } else if let Some((gap, cause)) = self.obstacle() {
            if !self.waive()? {
                let message = format!("it cannot be told whether the policy holds: {cause}");
                self.add_breach(Clause::Condition(require), Some(gap), message);
            }
        } else {
            self.outcome.passed += 1;
            self.note_typos(require);
        }
        Ok(())
    }

    /// Notes the keys that the record has in place of those for which a clause took a default.
    fn note_typos(&mut self, clause: &Node) {
        let text = clause.span.text();
        let is_read = |key: &str| {
            let mut places = text.match_indices(key);
            places.any(|(start, _)| word_characters(&text[start..]) == key)
        };
        for end in &self.observer.dead_ends {
            let is_exact = end.node.span.text().contains(&format!("`{}`", end.key));
            if let Some(near) = end.near_key().filter(|near| !is_exact && !is_read(near)) {
                self.outcome.skips.push(SuspectSkip {
                    path: end.node.span.clone(),
                    near: Some(near),
                    has_passed: true,
                });
            }
        }
    }

    /// The first path of the clause just evaluated that led through something with no such keys, and the cause.
    fn obstacle(&mut self) -> Option<(Gap<'a>, String)> {
        // A record with no fields at all gets one remark, and not a finding from every policy.
        if !matches!(self.env.record, Value::Object(_)) {
            return None;
        }
        while let Some(node) = self.observer.absent_slots.pop() {
            let end = self.dead_end(node);
            self.observer.dead_ends.extend(end);
        }
        let mut ends = self.observer.dead_ends.iter();
        ends.find_map(|end| Some((end.gap(), end.obstacle()?)))
    }

    /// What is wrong with a value, where the doubt is more than that something is absent or null.
    fn wrong_value(&self, doubt: Gap<'a>) -> Option<String> {
        if doubt.is_missing() {
            self.observer.wrong.map(|gap| gap.to_string())
        } else {
            Some(doubt.to_string())
        }
    }

    /// Where the way of an absent slot ends.
    fn dead_end(&self, node: &'a Node) -> Option<DeadEnd<'a>> {
        let slot = &self.env.program.slots[node.slot()?];
        let keys = slot.keys().iter().enumerate();
        let on_the_way =
            keys.map_while(|(count, key)| Some((count, self.env.follow(slot, count)?, key)));
        let (count, container, key) = on_the_way.last()?;
        let is_entry = match self.env.base(slot) {
            SlotBase::Variable(level) => {
                count == 0 && matches!(self.loops.get(level)?.container, Value::Object(_))
            }
            _ => false,
        };
        Some(DeadEnd {
            node,
            container,
            key: key.clone(),
            is_entry,
        })
    }

    /// The record's key that is probably a typo for the absent one.
    fn near_key(&self, gap: Gap<'a>) -> Option<String> {
        let mut ends = self.observer.dead_ends.iter();
        ends.find(|end| std::ptr::eq(end.node, gap.node))?
            .near_key()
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
            has_passed: false,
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
