//! One flow: takes a message through its contract, its rules and its executor.
//!
//! `deliver`, `handle` and the steps of a rule recurse once for each message that nests. What they call on the side is
//! never inlined, which keeps their frames small.

use jiff::Timestamp;

use super::matching::{Matches, RuleMatch};
use super::parallel::{Detached, Launcher};
use super::{
    Call, Clock, Disposition, Engine, Entry, Handler, Journal, Message, Overrides, RuleError,
    RuleErrorKind, Sender, TraceEvent, Variables, executors, matching,
};
use crate::budget;
use crate::expr::{Gap, STACK_GROWTH, STACK_MARGIN};
use crate::spec::{HOOKS, Phase, Route, SpecRule, Step};
use crate::syntax::{Delivery, FlowOrder, Span};
use crate::value::Value;

/// A message whose rules are running.
pub(super) struct Running<'a> {
    pub message: Message<'a>,
    /// Its `$flow`, and the messages that are held back for it.
    pub ordered: Option<(&'a FlowOrder, Vec<Held<'a>>)>,
    pub rule: Option<&'a SpecRule>,
    pub last_assigned: Option<Value<'a>>,
    pub last_doubt: Option<Gap<'a>>,
}

impl<'a> Running<'a> {
    pub fn new(message: Message<'a>) -> Self {
        Running {
            message,
            ordered: None,
            rule: None,
            last_assigned: None,
            last_doubt: None,
        }
    }
}

/// A message that waits for its `$flow`, and the doubt that its step ran under.
pub(super) type Held<'a> = (Message<'a>, Option<Gap<'a>>);

/// The rules for a message that a doubt alone kept from firing.
pub(super) type Stopped<'a> = Vec<(&'a SpecRule, Gap<'a>)>;

pub(crate) struct Flow<'a> {
    pub(super) engine: &'a Engine,
    pub(super) scope: Variables<'a>,
    pub(super) journal: Journal<'a>,
    pub(super) overrides: Overrides<'a>,
    pub(super) running: Vec<Running<'a>>,
    /// The messages above this one, in this flow and those that started it.
    pub(super) depth: usize,
    /// The depth of the next entry in the trace.
    pub(super) indent: usize,
    /// The number of messages that followed from the last send, with itself.
    pub(super) messages_sent: usize,
    pub(super) launcher: Option<Launcher<'a>>,
    pub(super) detached: Vec<Detached<'a>>,
    pub(super) result_doubt: Option<Gap<'a>>,
    /// The path for lack of which an expression last had no value.
    pub(super) last_absent: Option<Gap<'a>>,
}

impl<'a> Flow<'a> {
    pub fn new(engine: &'a Engine, clock: Clock) -> Self {
        Flow {
            engine,
            scope: Variables::new(&engine.spec().definitions().constants, clock),
            journal: Journal::default(),
            overrides: Overrides {
                has_mocks: engine.settings.has_mocks,
                ..Overrides::default()
            },
            running: Vec::new(),
            depth: 0,
            indent: 0,
            messages_sent: 0,
            launcher: None,
            detached: Vec::new(),
            result_doubt: None,
            last_absent: None,
        }
    }

    /// Sends a message from outside and waits for all that follows. Gives its resulting value; its
    /// errors go to the journal. Ask [`doubt_of_result`](Self::doubt_of_result) before handing the value out.
    pub fn send(&mut self, message: Message<'a>) -> Option<Value<'a>> {
        self.with_budget(|flow| {
            let value = flow.send_within_budget(message)?;
            // Whoever sent the message will write this out.
            flow.hold_written(&value)
                .map_err(|error| flow.end_with(error))
                .ok()?;
            Some(value)
        })
    }

    fn send_within_budget(&mut self, message: Message<'a>) -> Option<Value<'a>> {
        self.result_doubt = None;
        self.scope.doubt_of_flow = None;
        self.scope.payload_absence = None;
        self.scope.is_result_wanted = message.sender == Sender::Caller;
        self.journal.near_spellings.clear();
        let mut writes = self.scope.payload_writes;
        let value = self.with_threads(|flow| {
            if flow.has_hooks_for(&message) {
                flow.run_with_hooks(message, &mut writes)
            } else {
                flow.run_to_end(message, Delivery::SameFlow)
            }
        });
        self.keep_result(writes);
        let is_unanswered = self.scope.unanswered.is_some() && self.scope.payload.is_none();
        if self.scope.payload_writes > writes && !is_unanswered {
            self.result_doubt = self.scope.payload_doubt;
            return self.scope.payload.clone();
        }
        // A doubt may be why no payload was set.
        self.result_doubt = self.result_doubt.or(self.scope.payload_doubt);
        value
    }

    /// Whether a rule or mock would fire on a message. Nothing runs.
    pub fn would_fire(&mut self, message: Message<'a>) -> bool {
        !self.handlers_that_would_fire(message).is_empty()
    }

    pub fn handlers_that_would_fire(&mut self, mut message: Message<'a>) -> Vec<Handler<'a>> {
        let contract = self
            .engine
            .spec()
            .route(&message.name)
            .and_then(|route| route.contract.as_ref());
        if contract.is_some_and(|contract| self.admit(&mut message, contract).is_err()) {
            return Vec::new();
        }
        self.scope.enter(
            &message,
            contract
                .and_then(|contract| contract.inputs.as_deref())
                .unwrap_or_default(),
        );
        let mut matches = Matches::new();
        let selected = self.select(&message, None, &mut matches);
        self.scope.leave();
        if selected.is_ok() {
            matches.iter().map(|found| found.handler).collect()
        } else {
            Vec::new()
        }
    }

    /// The number of messages that followed from the last send, with itself.
    pub fn messages_sent(&self) -> usize {
        self.messages_sent
    }

    pub(super) fn run_to_end(
        &mut self,
        message: Message<'a>,
        delivery: Delivery,
    ) -> Option<Value<'a>> {
        let value = self.deliver(message, delivery).unwrap_or_else(|error| {
            self.end_with(error);
            None
        });
        self.join_detached();
        value
    }

    pub(super) fn end_with(&mut self, error: RuleError) {
        if !error.is_return() {
            budget::hold(error.message().len());
            self.journal.errors.push(error);
        }
    }

    pub(super) fn note(&mut self, span: Option<&'a Span>, event: impl FnOnce() -> TraceEvent<'a>) {
        if self.journal.is_traced {
            self.note_rows();
            self.add_entry(span, event());
        }
    }

    /// Notes the rows that tables have chosen since the last entry. Those of a story's own lines belong to no send.
    #[inline]
    fn note_rows(&mut self) {
        let Some(rows) = self.journal.probe.rows.as_mut().map(std::mem::take) else {
            return;
        };
        if self.indent > 0 {
            for (call, row) in rows {
                self.add_entry(Some(&row.span), TraceEvent::ChoseRow { call });
            }
        }
    }

    fn add_entry(&mut self, span: Option<&'a Span>, event: TraceEvent<'a>) {
        budget::hold(size_of::<Entry>() + event.text_bytes());
        self.journal.entries.push(Entry {
            depth: self.indent,
            span,
            event,
        });
    }

    /// Puts an error into the trace where it was raised, and not again as it unwinds.
    pub(crate) fn raised(&mut self, mut error: RuleError, span: Option<&'a Span>) -> RuleError {
        if error.settle(span) {
            self.name_time_limit(&mut error);
            self.note(span, || TraceEvent::Failed(error.clone()));
        }
        error
    }

    /// Handles a message. Gives its first declared output, else the last value that its rules assigned.
    pub(super) fn deliver(
        &mut self,
        mut message: Message<'a>,
        delivery: Delivery,
    ) -> Result<Option<Value<'a>>, RuleError> {
        let span = message.span;
        let route = self.engine.spec().route(&message.name);
        self.check_limits(&message)
            .map_err(|error| self.raised(error, span))?;
        let also = message
            .names()
            .nth(1)
            .and_then(|name| self.engine.spec().route(name));
        let mut contracts = route
            .into_iter()
            .chain(also)
            .filter_map(|route| route.contract.as_ref());
        let admitted = contracts.try_for_each(|contract| self.admit(&mut message, contract));
        if admitted.is_ok()
            && (self.depth > 0 || message.sender == Sender::Pattern)
            && self.engine.spec().observed().contains(&*message.name)
        {
            budget::hold(size_of::<Message>());
            self.journal.observed.push(message.to_owned());
        }
        if route
            .and_then(|route| route.effects)
            .is_some_and(|effects| effects.calls_http)
        {
            self.journal.http_calls.push(message.arguments.clone());
        }
        let at = if let Clock::Virtual { now, .. } = self.scope.clock {
            now
        } else {
            Timestamp::UNIX_EPOCH
        };
        self.note(span, || TraceEvent::Sent {
            message: message.clone(),
            delivery,
            disposition: Disposition::Handled,
            at,
        });
        self.depth += 1;
        self.indent += 1;
        let result_name = executors::result_name(&message, route.and_then(|route| route.effects));
        let writes = self.scope.payload_writes;
        let mut outcome = admitted.and_then(|()| {
            crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || self.handle(message, route))
        });
        if let Some(name) = result_name
            && outcome.is_ok()
            && self.scope.payload_writes > writes
        {
            outcome = self.assign_result(name, span).map(|()| None);
        }
        let outcome = outcome.map_err(|error| self.raised(error, span));
        self.note_rows();
        self.depth -= 1;
        self.indent -= 1;
        outcome
    }

    /// Finds the handlers that fire on the message whose frame is current. Gives those that a doubt alone stopped.
    #[inline(never)]
    fn select(
        &mut self,
        message: &Message<'a>,
        route: Option<&Route>,
        matches: &mut Matches<'a>,
    ) -> Result<Stopped<'a>, RuleError> {
        let paths = self.engine.spec().tested_paths(route);
        let has = |keys: &[String]| self.scope.has_argument(keys);
        let searches_slots = self.journal.probe.searches_slots();
        let lacks_path =
            (self.scope.is_result_wanted || searches_slots) && paths.is_any_absent(has);
        self.scope.may_be_misspelt = self.scope.is_result_wanted
            && (!self.overrides.of_story.is_empty()
                || lacks_path
                    && paths.may_be_misspelt(self.engine.spec(), &message.arguments, has));
        let is_searched =
            searches_slots && (message.sender == Sender::Record || paths.reads_more || lacks_path);
        // The index knows nothing of doubtful variables, and coverage counts the conditions that are false too.
        let tries_all = self.journal.probe.hits.is_some()
            || is_searched
            || self.scope.may_be_misspelt
            || self.scope.is_unsure();
        let candidates = if tries_all {
            self.engine.spec().all_candidates(message.names())
        } else {
            self.engine.candidates(message, &self.scope)
        };
        let handlers = self.engine.handlers(message, &candidates, &self.overrides);
        let mut doubted = Vec::new();
        matching::select(
            &message.name,
            handlers,
            &mut self.scope,
            &mut self.journal.probe,
            matches,
            &mut doubted,
        )?;
        let mut stopped = Stopped::new();
        for handler in doubted {
            stopped.extend(
                self.doubt_of_miss(handler, matches)
                    .map(|gap| (handler.rule, gap)),
            );
        }
        Ok(stopped)
    }

    /// Whether any rule could fire on a message with this route.
    #[inline]
    pub fn has_rules(&self, route: Option<&Route>) -> bool {
        !self.engine.spec().rule_positions(route).is_empty() || !self.overrides.of_story.is_empty()
    }

    fn handle(
        &mut self,
        message: Message<'a>,
        route: Option<&'a Route>,
    ) -> Result<Option<Value<'a>>, RuleError> {
        let entry = self.journal.entries.len().wrapping_sub(1);
        let is_record = message.sender == Sender::Record;
        // Most outputs are such that no rule could fire on them, and need no frame.
        let has_rules = self.has_rules(route);
        let mut matches = Matches::new();
        let mut stopped = Stopped::new();
        if has_rules || is_record {
            self.scope
                .enter(&message, route.and_then(Route::inputs).unwrap_or_default());
            let selected = self.select(&message, route, &mut matches);
            // An executor has no frame of its own, so what it assigns is its caller's.
            if selected.is_err() || matches.is_empty() {
                self.scope.leave();
            }
            stopped = selected?;
        }
        let engine = self.engine;
        let executor = match route.and_then(|route| route.executor) {
            Some(position) if matches.is_empty() && !is_record => Some(&engine.executors[position]),
            _ => None,
        };
        let is_from_outside = self.depth == 1 && message.sender != Sender::Pattern;
        let disposition = if executor.is_some() {
            Disposition::Executed
        } else if is_from_outside
            && matches.is_empty()
            && self.engine.spec().observed().contains(&*message.name)
        {
            Disposition::Handled
        } else if !is_record && !self.overrides.handle(&message.name, route) {
            Disposition::Output
        } else if matches.is_empty() {
            Disposition::Unmatched
        } else {
            Disposition::Handled
        };
        if let Some(Entry {
            event: TraceEvent::Sent {
                disposition: noted, ..
            },
            ..
        }) = self.journal.entries.get_mut(entry)
        {
            *noted = disposition;
        }
        // What comes from outside and finds no rule is no output.
        let is_output = disposition == Disposition::Output
            && (self.depth > 1 || message.sender == Sender::Pattern);
        if is_output {
            budget::hold(size_of::<Message>() + message.arguments.json_bytes());
            if let Err(error) = self.check_budget() {
                if !matches.is_empty() {
                    self.scope.leave();
                }
                return Err(error);
            }
        }
        if let Some(executor) = executor {
            #[cfg(feature = "solver")]
            if self.overrides.is_dry && engine.reaches_outside(&message.name) {
                return Err(RuleError::of_dry_run());
            }
            let doubt = message.doubtful.first().map(|(_, gap)| *gap);
            return self
                .under(doubt, |flow| {
                    executor.execute(&mut Call::new(flow, &message))
                })
                .map(|()| None);
        }
        let awaits_answer =
            has_rules && !is_record && self.awaits_answer(&message, route, &matches);
        if matches.is_empty() {
            if awaits_answer
                && disposition == Disposition::Output
                && route.is_some_and(|route| route.is_mocked)
            {
                self.leave_to_outside(&message);
            } else if awaits_answer {
                self.leave_unanswered(message.clone());
            } else if is_output
                && self.scope.payload.is_some()
                && self.is_misspelt_question(&message.name)
            {
                self.leave_to_outside(&message);
            }
            self.withdraw_outputs(&message, route, self.scope.story_writes);
            if is_output {
                self.journal.outputs.push(message);
            }
            self.doubt_stopped(&stopped, false);
            return Ok(None);
        }
        if is_output {
            self.journal.outputs.push(message.clone());
        }

        let ordered = route
            .and_then(|route| route.order.as_ref())
            .map(|order| (order, Vec::new()));
        let has_order = ordered.is_some();
        self.running.push(Running {
            ordered,
            ..Running::new(message)
        });
        let writes = self.scope.payload_writes;
        let story_writes = self.scope.story_writes;
        let may_withhold_answer = self.may_withhold_answer(&matches);
        let mut fired = self.fire_all(&mut matches);
        if fired.is_ok() && has_order {
            fired = self.run_ordered();
        }
        self.doubt_stopped(&stopped, true);
        let output = fired.and_then(|()| self.export(route));
        let Some(running) = self.running.pop() else {
            return Ok(None);
        };
        self.scope.leave();
        self.withdraw_outputs(&running.message, route, story_writes);
        let output = output?;
        if awaits_answer && self.scope.payload_writes == writes {
            self.leave_unanswered(running.message);
            return Ok(None);
        }
        if may_withhold_answer
            && self.scope.payload_writes == writes
            && !HOOKS.contains(&&*running.message.name)
        {
            self.leave_to_outside(&running.message);
        }
        let (value, doubt) = output.map_or(
            (running.last_assigned, running.last_doubt),
            |(value, doubt)| (Some(value), doubt),
        );
        if self.depth == 1 {
            self.result_doubt = doubt;
        }
        Ok(value)
    }

    /// Fires the rules of the current message in turn.
    ///
    /// Where the message came from outside, an error that nobody raised on purpose ends only its own rule, unless that
    /// is a `<before>` rule. The message fails all the same, with every error that no later rule caught.
    #[inline]
    fn fire_all(&mut self, matches: &mut Matches<'a>) -> Result<(), RuleError> {
        let mut set_aside = Vec::new();
        let mut fired = Ok(());
        for found in matches.drain(..) {
            let phase = found.handler.rule.phase;
            fired = match self.fire(found, fired, &mut set_aside) {
                Err(error) if !self.is_from_outside() => Err(error),
                Err(error) if phase == Phase::Before => Err(error.ending_all_rules()),
                Err(error) if error.ends_only_its_rule() => {
                    set_aside.push(error);
                    Ok(())
                }
                outcome => outcome,
            };
        }
        if set_aside.is_empty() {
            return fired;
        }
        set_aside.extend(fired.err());
        let last = set_aside.pop();
        for error in set_aside {
            self.end_with(error);
        }
        last.map_or(Ok(()), Err)
    }

    /// Whether the current message was sent by no rule, and is no hook.
    fn is_from_outside(&self) -> bool {
        matches!(&self.running[..], [only] if self.depth == 1 && !HOOKS.contains(&&*only.message.name))
    }

    /// Runs a rule's steps. After an error, only a rule that can catch it runs. It may also catch those `set_aside`.
    fn fire(
        &mut self,
        found: RuleMatch<'a>,
        so_far: Result<(), RuleError>,
        set_aside: &mut Vec<RuleError>,
    ) -> Result<(), RuleError> {
        let RuleMatch {
            handler,
            variables,
            doubt,
        } = found;
        let rule = handler.rule;
        if so_far
            .as_ref()
            .is_err_and(|error| !error.is_catchable() || !rule.steps.iter().any(Step::is_catch))
        {
            return so_far;
        }
        self.note(Some(&rule.header), || TraceEvent::Fired { handler, doubt });
        self.journal.probe.hit(&rule.header, true);
        self.journal.has_fired = true;
        if let Some(running) = self.running.last_mut() {
            running.rule = Some(rule);
        }
        if let Some(gap) = doubt {
            self.doubt_exits(&rule.steps, gap);
        }
        self.indent += 1;
        if rule.binds {
            self.scope.enter_rule();
        }
        for (name, value) in variables {
            self.note(Some(&rule.header), || TraceEvent::Assigned {
                name: name.clone(),
                value: Some(value.clone()),
                is_to_story: false,
                doubt: None,
            });
            self.scope.bind(name, Some(value), false);
        }
        let outcome = self.under(doubt, |flow| {
            flow.steps(handler.program, &rule.steps, so_far, set_aside)
        });
        if rule.binds {
            self.scope.leave_rule();
        }
        self.scope.end_rule();
        self.indent -= 1;
        outcome.or_else(|error| {
            if error.cause() == RuleErrorKind::RuleReturn {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}
