//! Runs the steps of a rule: guards, sends, assignments and catches.

use jiff::Timestamp;
use smallvec::SmallVec;

use super::answers::Unanswered;
use super::error::Cause;
use super::matching::{limit, refuse_unanswered};
use super::{Action, Assignment, Event, Flow, Message, PAYLOAD, Route, RuleError, Sender, Sending, Step};
use crate::expr::{Answer, Code, Env, Evaluated, Gap, GapKind, Node, Program, Recorder, Slot, excess, store};
use crate::syntax::{Delivery, Diagnostic, Each, Form, Span};
use crate::value::{Members, Object, Text, Value};

/// A value, or none where it is merely absent, and the doubt on the way to it.
type Calculated<'a> = (Option<Value<'a>>, Option<Gap<'a>>);

impl Step {
    pub(super) fn is_catch(&self) -> bool {
        matches!(self.action, Some(Action::Catch))
    }
}

impl<'a> Flow<'a> {
    /// While there is an error, steps are passed over until one catches it.
    pub(super) fn steps(
        &mut self,
        program: &'a Program,
        steps: &'a [Step],
        mut outcome: Result<(), RuleError>,
    ) -> Result<(), RuleError> {
        // What the tests so far of a chain of `if` and `else` have given.
        let mut chain = Answer { holds: false, doubt: None };
        for (position, step) in steps.iter().enumerate() {
            outcome = match outcome {
                Ok(()) if step.is_catch() || step.is_else && chain.holds => Ok(()),
                Ok(()) => self.test_guard(program, &steps[position..]).and_then(|answer| {
                    let earlier = if step.is_else { chain.doubt } else { None };
                    chain = Answer { holds: answer.holds, doubt: earlier.or(answer.doubt) };
                    if chain.holds { self.guarded_step(program, step, chain.doubt) } else { Ok(()) }
                }),
                Err(error) if error.is_catchable() && step.is_catch() => {
                    chain.holds = true;
                    self.catch(program, step, error)
                }
                Err(error) if error.is_catchable() => Err(error),
                Err(error) => return Err(error),
            }
            .map_err(|error| self.raised(error, Some(&step.span)));
        }
        outcome
    }

    /// Tests the guard of the first of `steps`.
    fn test_guard(&mut self, program: &'a Program, steps: &'a [Step]) -> Result<Answer<'a>, RuleError> {
        let (step, later) = (&steps[0], &steps[1..]);
        let Some(guard) = &step.guard else { return Ok(Answer { holds: true, doubt: None }) };
        let mut reading = self.scope.testing(program);
        let answer = program.answer(guard, &mut reading, &mut self.journal.probe).map_err(limit)?;
        for (name, value) in reading.captures {
            self.under(answer.doubt, |flow| flow.assign(name, Some(value), Some(&guard.span)));
        }
        refuse_unanswered(answer, &self.scope, &mut self.journal.probe)?;
        let skipped =
            if answer.holds { &later[..later.iter().take_while(|step| step.is_else).count()] } else { &steps[..1] };
        if !skipped.is_empty() || answer.doubt.is_some() {
            self.note(Some(&step.span), || Event::Guarded {
                program,
                guard,
                holds: answer.holds,
                skipped,
                doubt: answer.doubt,
            });
        }
        if let Some(gap) = answer.doubt
            && (answer.holds || !self.is_optional(gap))
        {
            self.doubt_skipped(skipped, gap);
        }
        Ok(answer)
    }

    fn catch(&mut self, program: &'a Program, step: &'a Step, error: RuleError) -> Result<(), RuleError> {
        self.assign("exception".into(), Some(error.to_value()), Some(&step.span));
        let answer = self.test_guard(program, std::slice::from_ref(step))?;
        if !answer.holds {
            return Err(error);
        }
        self.note(Some(&step.span), || Event::Caught);
        self.guarded_step(program, step, answer.doubt)
    }

    #[inline]
    fn guarded_step(&mut self, program: &'a Program, step: &'a Step, doubt: Option<Gap<'a>>) -> Result<(), RuleError> {
        if let Some(gap) = doubt {
            self.doubt_exits(std::slice::from_ref(step), gap);
        }
        self.under(doubt, |flow| flow.step(program, step))
    }

    fn step(&mut self, program: &'a Program, step: &'a Step) -> Result<(), RuleError> {
        self.journal.probe.hit(&step.span, true);
        match &step.action {
            Some(Action::Assign(assignments)) => self.assign_all(program, assignments, false)?,
            Some(Action::Send(sending, delivery)) => {
                let message = self.message(program, sending)?;
                match (delivery, self.running.last_mut().and_then(|running| running.ordered.as_mut())) {
                    (Delivery::SameFlow, Some((order, held))) if order.names(&message.name) => {
                        held.push((message, self.scope.doubt_in_force))
                    }
                    (Delivery::SameFlow, _) => drop(self.deliver(message, Delivery::SameFlow)?),
                    (Delivery::Detached, _) => self.detach(message),
                    (Delivery::Awaited, _) => self.await_flow(message)?,
                }
            }
            Some(Action::Catch) | None => {}
        }
        self.steps(program, &step.nested, Ok(()))
    }

    pub(crate) fn message(&mut self, program: &'a Program, sending: &'a Sending) -> Result<Message<'a>, RuleError> {
        let Some(listed) = &sending.arguments else { return Ok(self.forwarded(sending)) };
        let (mut fields, mut absent) = (Members::with_capacity(listed.len()), Vec::new());
        let mut doubtful = Vec::new();
        for (name, node) in listed {
            let calculated = self.calculate(program, node)?;
            match (name, &calculated) {
                (Some(name), (_, Some(gap))) => doubtful.push((name.as_str().into(), *gap)),
                (None, (Some(Value::Object(spread)), Some(gap))) => {
                    doubtful.extend(spread.iter().map(|(name, _)| (name, *gap)))
                }
                _ => {}
            }
            match (name, calculated) {
                (_, (_, Some(gap))) if sending.form == Form::Assertion => {
                    return Err(self.gap_error(program, node, gap));
                }
                (Some(name), (Some(value), _)) => fields.insert(name.as_str().into(), value),
                (Some(name), (None, _)) => {
                    if name == PAYLOAD {
                        self.scope.payload_absence = self.last_absent;
                    }
                    absent.push(name.as_str());
                }
                (None, (Some(Value::Object(spread)), _)) => {
                    spread.iter().for_each(|(name, value)| fields.insert(name, value))
                }
                (None, _) => {
                    return Err(thrown(
                        &node.span,
                        format!("`{}` is not an object, so it cannot be spread", node.span.brief()),
                    ));
                }
            }
        }
        Ok(Message {
            absent: absent.into(),
            doubtful: doubtful.into(),
            span: Some(&sending.span),
            ..Message::new(sending.name.as_str(), fields.into())
        })
    }

    /// For a step that lists no arguments: those that its `$msg` declares, or the current message's.
    fn forwarded(&self, sending: &'a Sending) -> Message<'a> {
        let (name, span) = (Text::from(sending.name.as_str()), Some(&sending.span));
        let route = self.engine.routes.get(&sending.name);
        match (route.and_then(Route::inputs), self.running.last()) {
            (Some(declared), _) => {
                let visible =
                    declared.iter().filter_map(|input| Some((input.name.as_str(), self.scope.get(&input.name)?)));
                let doubt =
                    |input: &'a super::Parameter| Some((input.name.as_str().into(), self.scope.doubt_of(&input.name)?));
                let doubtful = declared.iter().filter_map(doubt).collect();
                Message { span, doubtful, ..Message::new(name, visible.collect()) }
            }
            (None, Some(current)) if sending.form != Form::Return => {
                Message { name, span, sender: Sender::Caller, ..current.message.clone() }
            }
            (None, _) => Message { span, ..Message::new(name, Object::default()) },
        }
    }

    /// Every right side is worked out before any name changes.
    pub(crate) fn assign_all(
        &mut self,
        program: &'a Program,
        assignments: &'a [Assignment],
        is_declared: bool,
    ) -> Result<(), RuleError> {
        let mut calculated = SmallVec::<[_; 2]>::new();
        for assignment in assignments {
            let mut keys = Vec::new();
            // A part that is set leaves the rest as doubtful as it was.
            let mut doubt_of_whole = None;
            for key in &assignment.keys {
                let (value, doubt) = self.calculate(program, key)?;
                keys.push(value.ok_or_else(|| self.gap_error(program, key, Gap::new(GapKind::Absent, key)))?);
                doubt_of_whole = doubt_of_whole.or(doubt).or(self.scope.doubt_of(&assignment.name));
                if let Some(unanswered) = &self.scope.unanswered
                    && assignment.name == PAYLOAD
                {
                    return Err(unanswered.error(None));
                }
            }
            let (value, doubt) = self.calculate(program, &assignment.value)?;
            if value.is_none() && keys.is_empty() && assignment.name == PAYLOAD {
                self.scope.payload_absence = self.last_absent;
            }
            calculated.push((keys, (value, doubt.or(doubt_of_whole))));
        }
        for (assignment, (keys, (new, doubt))) in assignments.iter().zip(calculated) {
            let Assignment { name, target, is_to_story, .. } = assignment;
            if let Some(running) = self.running.last_mut().filter(|_| name != "diesel") {
                running.last_assigned.clone_from(&new);
                running.last_doubt = doubt.or(self.scope.doubt_in_force);
            }
            // The status and the headers of a reply are part of its result.
            if *is_to_story && name == "diesel" {
                self.scope.doubt_of_flow = self.scope.doubt_of_flow.or(doubt).or(self.scope.doubt_in_force);
            }
            let whole = || if *is_to_story { self.scope.outermost(name) } else { self.scope.get(name) };
            let value = if keys.is_empty() { new } else { Some(stored(whole(), &keys, new, Some(target))?) };
            let (name, is_to_story) = (Text::from(name.as_str()), *is_to_story || is_declared);
            let in_force = self.scope.doubt_in_force;
            self.note(Some(target), || Event::Assigned {
                name: name.clone(),
                value: value.clone(),
                is_to_story,
                doubt: doubt.or(in_force),
            });
            self.under(doubt, |flow| {
                if is_to_story {
                    flow.scope.set_in_story(name, value, Some(target), is_declared)
                } else {
                    flow.scope.bind(name, value, true)
                }
            });
        }
        Ok(())
    }

    pub(super) fn assign(&mut self, name: Text<'a>, value: Option<Value<'a>>, span: Option<&'a Span>) {
        self.note(span, || Event::Assigned {
            name: name.clone(),
            value: value.clone(),
            is_to_story: false,
            doubt: None,
        });
        self.scope.bind(name, value, true);
    }

    pub(super) fn assign_in_story(&mut self, name: Text<'a>, value: Option<Value<'a>>, span: Option<&'a Span>) {
        self.note(span, || Event::Assigned {
            name: name.clone(),
            value: value.clone(),
            is_to_story: true,
            doubt: None,
        });
        self.scope.set_in_story(name, value, span, false);
    }

    /// Gives the payload of an HTTP call, or of its mock, to the variable that its `result` names.
    pub(super) fn assign_result(&mut self, name: Text<'a>, span: Option<&'a Span>) -> Result<(), RuleError> {
        if let Some(unanswered) = &self.scope.unanswered {
            return Err(unanswered.error(None));
        }
        let payload = self.scope.payload.clone();
        self.under(self.scope.payload_doubt, |flow| flow.assign(name, payload, span));
        Ok(())
    }

    /// Sends a message in this flow, and gives the payload if it set one.
    pub(super) fn ask(&mut self, message: Message<'a>) -> Result<Option<Value<'a>>, RuleError> {
        let writes = self.scope.payload_writes;
        self.deliver(message, Delivery::SameFlow)?;
        Ok(if self.scope.payload_writes > writes { self.scope.payload.clone() } else { None })
    }

    pub(crate) fn calculate(&mut self, program: &'a Program, node: &'a Node) -> Result<Calculated<'a>, RuleError> {
        let mut probe = self.journal.probe.like();
        let mut env = InStep { flow: self, program, failure: None, unanswered: Vec::new() };
        let evaluated = program.evaluate(node, &mut env, &mut probe);
        let InStep { failure, unanswered, .. } = env;
        let tested_unanswered = probe.unanswered;
        if let Some(lookups) = &mut probe.lookups
            && lookups.includes_slots
        {
            lookups.all.retain(|lookup| lookup.near.is_some() && !is_only_value(lookup.node, node));
        }
        self.journal.probe.absorb(probe);
        let evaluated = evaluated.map_err(|fault| failure.unwrap_or_else(|| limit(fault)))?;
        if !unanswered.is_empty() {
            let tested = evaluated.doubt.and(tested_unanswered);
            for gap in evaluated.outcome.as_ref().err().copied().into_iter().chain(tested) {
                if let Some((_, cause)) = unanswered.iter().rfind(|(used, _)| std::ptr::eq(*used, gap.node)) {
                    return Err(cause.error(Some(gap)));
                }
            }
        }
        match evaluated.outcome {
            Ok(value) => Ok((Some(value), evaluated.doubt)),
            Err(gap) if gap.is_merely_absent() => {
                self.last_absent = Some(gap);
                Ok((None, evaluated.doubt))
            }
            Err(gap) => Err(self.gap_error(program, node, gap)),
        }
    }

    fn gap_error(&mut self, program: &'a Program, node: &'a Node, gap: Gap<'a>) -> RuleError {
        let mut recorder = Recorder::default();
        // Again, only to look for a near spelling. Nothing is sent this time.
        let _ = program.evaluate(node, &mut self.scope.reading(program), &mut recorder);
        let error = RuleError::of(Cause::Thrown, recorder.diagnose(gap));
        if gap.kind == GapKind::Absent && gap.node.slot().is_some() { error.of_absent_path() } else { error }
    }
}

fn thrown(span: &Span, message: String) -> RuleError {
    RuleError::of(Cause::Thrown, Diagnostic::new(span, message))
}

/// `whole` with `new` at the end of `keys`.
pub(super) fn stored<'a>(
    whole: Option<Value<'a>>,
    keys: &[Value<'a>],
    new: Option<Value<'a>>,
    target: Option<&Span>,
) -> Result<Value<'a>, RuleError> {
    let mistake = |cause, why: String| {
        let what = target.map_or("the value".into(), |target| format!("`{}`", target.brief()));
        RuleError::of(cause, Diagnostic::unplaced(format!("{what} {why}")))
    };
    let why_not =
        || mistake(Cause::Thrown, "cannot be set: its path leads through no object, or past the end of a list".into());
    let value = store(whole.unwrap_or_default(), keys, new).ok_or_else(why_not)?;
    excess(&value).map_or(Ok(value), |limit| Err(mistake(Cause::Limit, limit.to_string())))
}

/// The surroundings of an expression in a step, which may send messages.
struct InStep<'f, 'a> {
    flow: &'f mut Flow<'a>,
    program: &'a Program,
    failure: Option<RuleError>,
    /// The parts that have no value, each with the message that was not answered.
    unanswered: Vec<(&'a Node, Unanswered<'a>)>,
}

impl<'a> Env<'a> for InStep<'_, 'a> {
    #[inline]
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        self.flow.scope.read(&self.program.slots[slot])
    }

    fn load_unsure(&mut self, node: &'a Node, slot: usize) -> Option<Evaluated<'a>> {
        let unsure = self.flow.scope.read_unsure(node, &self.program.slots[slot])?;
        if unsure.outcome.as_ref().is_err_and(|gap| gap.kind == GapKind::Unanswered)
            && let Some(cause) = self.flow.scope.unanswered_at(node)
        {
            self.unanswered.push((node, Unanswered::clone(cause)));
        }
        Some(unsure)
    }

    fn has_beside(&mut self, slot: &Slot, key: &str) -> bool {
        self.flow.scope.load(&slot.beside(key)).is_some()
    }

    fn now(&mut self) -> Timestamp {
        self.flow.scope.clock.now()
    }

    fn uuid(&mut self) -> uuid::Uuid {
        self.flow.scope.clock.uuid()
    }

    fn near(&mut self, slot: &Slot) -> Option<String> {
        self.flow.scope.near_in_message(slot)
    }

    fn send(&mut self, call: &'a Node, name: &'a str, arguments: Object<'a>, doubt: Option<Gap<'a>>) -> Evaluated<'a> {
        let labels = if let Code::Send(_, labels) = &call.code { &labels[..] } else { &[] };
        let absent =
            labels.iter().flatten().map(String::as_str).filter(|label| arguments.get(label).is_none()).collect();
        let message = Message { absent, span: Some(&call.span), ..Message::new(name, arguments) };
        let writes = self.flow.scope.payload_writes;
        let payload = match self.flow.under(doubt, |flow| flow.ask(message.clone())) {
            Ok(payload) => payload,
            Err(error) => {
                self.failure = Some(error);
                return Evaluated { outcome: Err(Gap::new(GapKind::SendFailed, call)), doubt: None };
            }
        };
        let scope = &mut self.flow.scope;
        let doubt = scope.payload_doubt;
        let cause = match &mut scope.unanswered {
            _ if scope.payload_writes == writes => Unanswered { message, is_allowed_for: true },
            Some(unanswered) if payload.is_none() => {
                unanswered.is_allowed_for = true;
                Unanswered::clone(unanswered)
            }
            _ => return Evaluated { outcome: payload.ok_or(Gap::new(GapKind::Absent, call)), doubt },
        };
        self.unanswered.push((call, cause));
        Evaluated { outcome: Err(Gap::new(GapKind::Unanswered, call)), doubt }
    }
}

/// Whether `part` stands in `whole` itself, and in none of its tests.
fn is_only_value(part: &Node, whole: &Node) -> bool {
    let holds_part = |node: &Node| node.descendants().any(|node| std::ptr::eq(node, part));
    let tests_part = |node: &Node| match node.code {
        Code::If => holds_part(&node.operands[0]),
        Code::Each(Each::Filter) => holds_part(&node.operands[1]),
        _ => node.is_logical() && holds_part(node),
    };
    holds_part(whole) && !whole.descendants().any(tests_part)
}
