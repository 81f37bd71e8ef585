//! No answer is not the last answer: which messages could set `payload`, and the gap where one does not.

use foldhash::HashSet;

use super::matching::Matches;
use super::{Engine, Flow, Message, Overrides, RuleError};
use crate::expr::{Code, Gap, Node};
use crate::spec::{
    Action, HOOKS, MessageName, PAYLOAD, Phase, Route, Sending, SpecRule, Step, root_name,
};
use crate::syntax::{Delivery, Diagnostic};

/// A message that could have set `payload`, and that no rule answered.
#[derive(Clone)]
pub(crate) struct Unanswered<'a> {
    pub message: Message<'a>,
    /// The specs allow for it, as by asking with `??` or `is`, so the send may still have a result.
    pub is_allowed_for: bool,
}

impl Unanswered<'_> {
    /// The error for a use of the gap, or with none, for a reply.
    pub fn error(&self, gap: Option<Gap<'_>>) -> RuleError {
        let cause = format!("no rule answered {}", self.message.brief());
        let mistake = match gap {
            Some(gap) => Diagnostic::new(
                &gap.node.span,
                format!("`{}` has no value: {cause}", gap.node.span.brief()),
            ),
            None => Diagnostic {
                span: self.message.span.cloned(),
                ..Diagnostic::unplaced(cause)
            },
        };
        mistake
            .help(
                "add a rule for this case or a `<fallback>` rule, or ask with `??` or `is defined`",
            )
            .into()
    }
}

/// A walk through all that could follow from some steps.
struct PayloadSearch<'s, 'a> {
    engine: &'a Engine,
    overrides: &'s Overrides<'a>,
    seen: HashSet<&'s str>,
    waiting: Vec<&'s str>,
    goal: Goal,
}

/// What a search looks for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    SetsPayload,
    ReadsPayload,
}

impl<'s, 'a> PayloadSearch<'s, 'a> {
    fn new(flow: &'s Flow<'a>, goal: Goal) -> Self {
        PayloadSearch {
            engine: flow.engine,
            overrides: &flow.overrides,
            seen: HashSet::default(),
            waiting: Vec::new(),
            goal,
        }
    }

    fn follow(&mut self, name: &'s str) {
        if self.seen.insert(name) {
            self.waiting.push(name);
        }
    }

    /// Whether any message that is waiting, or that follows from one, meets the goal.
    fn finish(mut self) -> bool {
        while let Some(name) = self.waiting.pop() {
            let route = self.engine.spec().route(name);
            if self.goal == Goal::SetsPayload
                && route
                    .and_then(|route| route.effects)
                    .is_some_and(|effects| effects.sets_payload)
            {
                return true;
            }
            let of_specs = self.engine.spec().rules_for(name);
            let of_story = self
                .overrides
                .of_story
                .covering(name)
                .map(|handler| handler.rule);
            if of_specs.chain(of_story).any(|rule| self.visit_rule(rule)) {
                return true;
            }
        }
        false
    }

    fn visit_rule(&mut self, rule: &'s SpecRule) -> bool {
        let reads = |node: &Node| node.slot().is_some() && root_name(node) == PAYLOAD;
        let reads_payload = || {
            rule.parameters().any(|parameter| parameter.name == PAYLOAD)
                || rule.nodes().flat_map(Node::descendants).any(reads)
        };
        match self.goal {
            Goal::SetsPayload => self.visit(&rule.steps),
            Goal::ReadsPayload => {
                for name in Step::all(&rule.steps).flat_map(Step::names_sent) {
                    self.follow(name);
                }
                reads_payload()
            }
        }
    }

    /// Whether one of the steps itself sets `payload`. The messages that they send are left waiting.
    fn visit(&mut self, steps: &'s [Step]) -> bool {
        Step::all(steps).any(|step| {
            for node in step.values().into_iter().flat_map(Node::descendants) {
                if let Code::Send(name, _) = &node.code {
                    self.follow(name);
                }
            }
            match &step.action {
                Some(Action::Assign(assignments)) => assignments
                    .iter()
                    .any(|assignment| assignment.name == PAYLOAD),
                Some(Action::Send(sending, Delivery::SameFlow)) => self.visit_sending(sending),
                Some(Action::Send(_, Delivery::Awaited)) => true,
                Some(Action::Send(_, Delivery::Detached) | Action::Catch) | None => false,
            }
        })
    }

    fn visit_sending(&mut self, sending: &'s Sending) -> bool {
        self.follow(&sending.name);
        if !sending.effects.sends_by_name {
            return sending.assigned_names().any(|name| name == PAYLOAD);
        }
        let Some(name) = sending.text_of("msg") else {
            return true;
        };
        self.follow(name);
        false
    }
}

/// Whether a rule runs around a message's answer, and is not expected to give it.
pub(crate) fn stands_beside(rule: &SpecRule) -> bool {
    match rule.phase {
        Phase::Before | Phase::After => true,
        Phase::Fallback => false,
        Phase::Exclusive | Phase::Plain => {
            matches!(rule.name, MessageName::Pattern(..)) && !rule.is_mock
        }
    }
}

impl<'a> Flow<'a> {
    /// Whether a message could be answered, and is matched by no rule but those that stand beside the
    /// answer: `<before>` and `<after>` rules, and wildcard ones where it has rules of its own.
    #[inline]
    pub(super) fn awaits_answer(
        &self,
        message: &Message<'a>,
        route: Option<&Route>,
        matches: &Matches<'a>,
    ) -> bool {
        if !matches
            .iter()
            .all(|found| stands_beside(found.handler.rule))
            || HOOKS.contains(&&*message.name)
        {
            return false;
        }
        if matches.is_empty() {
            return self.could_answer(&message.name, route);
        }
        self.has_answering_rule(route)
    }

    /// Whether a message has a rule of its own that could set `payload`.
    pub fn has_answering_rule(&self, route: Option<&Route>) -> bool {
        let mut rules = route
            .into_iter()
            .flat_map(|route| &route.rules)
            .map(|&position| &self.engine.spec().rules()[position]);
        rules.any(|rule| {
            !rule.is_mock && !stands_beside(rule) && self.could_set_payload(&rule.steps)
        })
    }

    /// Whether a rule, a mock or an executor for this message could set `payload`, itself or through others.
    pub fn could_answer(&self, name: &str, route: Option<&Route>) -> bool {
        let search = || {
            let mut search = PayloadSearch::new(self, Goal::SetsPayload);
            search.follow(name);
            search.finish()
        };
        match route {
            Some(route) if self.overrides.of_story.is_empty() => {
                *route.could_answer.get_or_init(search)
            }
            _ => search(),
        }
    }

    pub fn could_set_payload(&self, steps: &'a [Step]) -> bool {
        let mut search = PayloadSearch::new(self, Goal::SetsPayload);
        search.visit(steps) || search.finish()
    }

    /// Whether a guard may keep these rules from setting `payload`. Rules that read it only amend an earlier answer.
    #[inline]
    pub(super) fn may_withhold_answer(&self, matches: &Matches<'a>) -> bool {
        let rules = || {
            matches
                .iter()
                .map(|found| found.handler.rule)
                .filter(|rule| !stands_beside(rule))
        };
        rules().any(|rule| self.withholds_answer(rule))
            && (matches.len() == 1 || !rules().any(|rule| self.reads_payload(rule)))
    }

    pub fn withholds_answer(&self, rule: &'a SpecRule) -> bool {
        let is_conditional = |step: &&Step| {
            step.guard.is_some() || step.is_else || step.is_catch() || step.returns()
        };
        let could_answer = |step: &'a Step| {
            let skipped = if step.returns() {
                &rule.steps[..]
            } else {
                std::slice::from_ref(step)
            };
            self.could_set_payload(skipped)
        };
        let search = || {
            Step::all(&rule.steps)
                .filter(is_conditional)
                .any(could_answer)
                && !self.reads_payload(rule)
        };
        if self.overrides.of_story.is_empty() {
            *rule.may_withhold_answer.get_or_init(search)
        } else {
            search()
        }
    }

    pub fn reads_payload(&self, rule: &'a SpecRule) -> bool {
        let mut search = PayloadSearch::new(self, Goal::ReadsPayload);
        search.visit_rule(rule) || search.finish()
    }

    /// Whether an output is named nearly as a message whose rules could set `payload`.
    pub fn is_misspelt_question(&self, name: &str) -> bool {
        let engine = self.engine;
        let is_misspelt = |name: &&str| {
            engine
                .spec()
                .near_handled(name)
                .is_some_and(|near| self.could_answer(near, engine.spec().route(near)))
        };
        let search = || {
            let sent = engine.spec().sent_names().iter();
            sent.filter(is_misspelt).map(String::from).collect()
        };
        engine.misspelt_questions.get_or_init(search).contains(name)
    }

    /// The message gave no answer and leaves the result alone, but what was set before it is not to be
    /// read as its answer.
    pub(super) fn leave_to_outside(&mut self, message: &Message<'a>) {
        if self.scope.payload.is_some() {
            self.scope.unanswered = Some(Box::new(Unanswered {
                message: message.clone(),
                is_allowed_for: true,
            }));
        }
    }

    /// A `payload` that was set after `writes` is the result of the send, whatever went unanswered later.
    #[inline]
    pub(super) fn keep_result(&mut self, writes: usize) {
        if self.scope.payload.is_some() && self.scope.payload_writes > writes {
            self.scope.unanswered = None;
        }
    }

    /// Makes `payload` a gap. What was assigned before it is no result either.
    #[cold]
    pub(super) fn leave_unanswered(&mut self, message: Message<'a>) {
        self.scope.set_in_story(PAYLOAD.into(), None, None, false);
        // Whoever sent the first message sees for itself that it has no result.
        let is_allowed_for = self.depth == 1;
        self.scope.unanswered = Some(Box::new(Unanswered {
            message,
            is_allowed_for,
        }));
        if let Some(first) = self.running.first_mut() {
            first.last_assigned = None;
        }
    }
}
