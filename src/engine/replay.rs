//! Rebuilds the variables at any point of a trace, to say why a rule or step did not run there.
//!
//! The engine notes nothing about what did not happen, so this costs nothing until it is asked.

use itertools::Itertools;

use super::matching::RuleMatch;
use super::{
    Disposition, Engine, Entry, Flow, Handler, Message, Overrides, Probe, TraceEvent, Variables,
    matching,
};
use crate::expr::{Explanation, Gap, Node, Program, Recorder};
use crate::spec::{Parameter, Route, RulePattern, SpecRule};
use crate::syntax::{Delivery, Diagnostic, nearest, spell_path};
use crate::value::Object;

#[derive(Clone)]
pub(crate) struct Replay<'a> {
    pub engine: &'a Engine,
    pub scope: Variables<'a>,
    overrides: Overrides<'a>,
    /// Each open message's depth in the trace, and the scope that a separate flow set aside.
    open: Vec<(usize, Option<Box<Variables<'a>>>)>,
}

/// A rule that did not fire.
pub(crate) struct Miss<'a> {
    pub handler: Handler<'a>,
    /// How many of its patterns held.
    pub passed: usize,
}

impl<'a> Replay<'a> {
    /// Starts where the flow now stands, between two sends.
    pub fn new(flow: &Flow<'a>) -> Self {
        Replay {
            engine: flow.engine,
            scope: flow.scope.clone(),
            overrides: flow.overrides.clone(),
            open: Vec::new(),
        }
    }

    /// Moves to just after the next entry.
    pub fn advance(&mut self, entry: &Entry<'a>) {
        while let Some((_, set_aside)) = self.open.pop_if(|(depth, _)| *depth >= entry.depth) {
            match set_aside {
                Some(scope) => self.scope = *scope,
                None => self.scope.leave(),
            }
        }
        self.scope.doubt_in_force = if let TraceEvent::Assigned { doubt, .. } = entry.event {
            doubt
        } else {
            None
        };
        match &entry.event {
            TraceEvent::Sent {
                disposition: Disposition::Executed,
                ..
            } => {}
            TraceEvent::Sent {
                message, delivery, ..
            } => {
                let mut set_aside = None;
                if *delivery != Delivery::SameFlow {
                    let separate = self.scope.separate();
                    set_aside = Some(Box::new(std::mem::replace(&mut self.scope, separate)));
                }
                self.open.push((entry.depth, set_aside));
                let route = self.engine.spec().route(&message.name);
                self.scope
                    .enter(message, route.and_then(Route::inputs).unwrap_or_default());
            }
            TraceEvent::Fired { .. } => self.scope.end_rule(),
            TraceEvent::Assigned {
                name,
                value,
                is_to_story: true,
                ..
            } => self
                .scope
                .set_in_story(name.clone(), value.clone(), entry.span, false),
            TraceEvent::Assigned { name, value, .. } => {
                self.scope.bind(name.clone(), value.clone(), true)
            }
            _ => {}
        }
        self.scope.doubt_in_force = None;
    }

    /// The rules and mocks of the specs and of the story.
    pub fn rules(&self) -> Vec<&'a SpecRule> {
        self.engine
            .spec()
            .rules()
            .iter()
            .chain(
                self.overrides
                    .of_story
                    .all()
                    .iter()
                    .map(|handler| handler.rule),
            )
            .collect()
    }

    /// Every rule and mock for a message's name.
    pub fn handlers(&self, message: &Message<'a>) -> Vec<Handler<'a>> {
        let all = self.engine.spec().all_candidates(message.names());
        self.engine
            .handlers(message, &all, &self.overrides)
            .collect()
    }

    /// The rules for the message just sent that do not match it, the nearest first.
    pub fn misses(&mut self, message: &Message<'a>) -> Vec<Miss<'a>> {
        let handlers = self.handlers(message).into_iter();
        let miss = |handler| {
            Some(Miss {
                handler,
                passed: matching::attempt(handler, &mut self.scope, &mut Probe::default())
                    .ok()?
                    .err()?
                    .position,
            })
        };
        handlers
            .filter_map(miss)
            .sorted_by_key(|miss| usize::MAX - miss.passed)
            .collect()
    }

    /// The gaps that alone keep a rule from matching the message just sent.
    pub fn stopping_doubts(&mut self, handler: Handler<'a>) -> Vec<Gap<'a>> {
        matching::stopping_doubts(handler, &mut self.scope)
            .into_iter()
            .map(|doubt| doubt.gap)
            .collect()
    }

    /// The test that stopped a rule, and what it saw.
    pub fn why_missed(&mut self, miss: &Miss<'a>) -> String {
        self.scope.enter_rule();
        let mut found = RuleMatch {
            handler: miss.handler,
            variables: Vec::new(),
            doubt: None,
        };
        // Again, for the defaults and captures that the failing pattern saw.
        let _ = matching::first_false(&mut found, &mut self.scope, &mut Probe::default());
        let why = match &miss.handler.rule.patterns[miss.passed] {
            RulePattern::Condition(condition) => self.why(miss.handler.program, condition),
            RulePattern::Carries(parameter) => parameter.why_not(self.scope.arguments()),
        };
        self.scope.leave();
        why
    }

    /// The tests that decide a condition here, and the values that they see.
    pub fn why(&mut self, program: &'a Program, condition: &'a Node) -> String {
        let mut recorder = Recorder::default();
        let doubt = program
            .answer(condition, &mut self.scope.reading(program), &mut recorder)
            .ok()
            .and_then(|answer| answer.doubt);
        let why = recorder
            .explanation()
            .map_or_else(String::new, |explanation| explanation.in_a_sentence());
        match doubt.and_then(|gap| recorder.near(gap.node)) {
            Some(near) => format!("{why}; {}", Diagnostic::did_you_mean(near)),
            None => why,
        }
    }
}

impl Parameter {
    /// Why these arguments do not carry this parameter.
    pub(crate) fn why_not(&self, arguments: Option<&Object<'_>>) -> String {
        let name = &self.name;
        match (
            arguments.and_then(|arguments| arguments.get(name)),
            self.of_type,
        ) {
            (Some(value), Some(wanted)) if !value.is_null() => {
                format!("`{name}` is {}, not {wanted}", value.brief())
            }
            (Some(value), _) => format!("`{name}` is {}", value.brief()),
            (None, _) => {
                let near = nearest(
                    name,
                    arguments
                        .into_iter()
                        .flat_map(|arguments| arguments.iter().map(|(name, _)| name)),
                );
                format!(
                    "`{name}` is absent{}",
                    near.map_or_else(String::new, |near| format!(
                        "; {}",
                        Diagnostic::did_you_mean(spell_path(&[near]))
                    ))
                )
            }
        }
    }
}

impl Explanation {
    /// The tests that decided, outermost only.
    pub(crate) fn deciding_tests(&self) -> Vec<&Explanation> {
        match self.parts.iter().filter(|part| part.decided).collect_vec() {
            parts if !self.is_test && !parts.is_empty() => parts
                .into_iter()
                .flat_map(Explanation::deciding_tests)
                .collect(),
            _ => vec![self],
        }
    }

    /// The sides of a test that are not spelt out, and the paths that they read.
    pub(crate) fn inputs(&self) -> Vec<&Explanation> {
        let paths = self
            .descendants()
            .skip(1)
            .filter(|part| part.slot.is_some());
        self.parts
            .iter()
            .filter(|part| part.decided)
            .chain(paths)
            .unique_by(|part| part.span.text())
            .take(6)
            .collect()
    }

    /// "`n > 0` is false, with n = 0"
    pub(crate) fn in_a_sentence(&self) -> String {
        let tests = self.deciding_tests();
        let answers = tests
            .iter()
            .take(4)
            .map(|test| format!("`{}` is {}", test.span.brief(), test.brief))
            .join(" and ");
        let inputs = tests
            .iter()
            .take(4)
            .flat_map(|test| test.inputs())
            .unique_by(|part| part.span.text());
        match inputs.map(Explanation::as_equation).join(", ") {
            inputs if inputs.is_empty() => answers,
            inputs => format!("{answers}, with {inputs}"),
        }
    }

    /// "n = 0", or "n absent"
    pub(crate) fn as_equation(&self) -> String {
        match (&self.value, &self.element) {
            (Err(gap), _) if *gap == self.brief => gap.clone(),
            (Err(_), _) => format!("{} {}", self.span.brief(), self.brief),
            (Ok(_), Some((position, element))) => {
                format!(
                    "{} = {} for [{position}] {element}",
                    self.span.brief(),
                    self.brief
                )
            }
            (Ok(_), None) => format!("{} = {}", self.span.brief(), self.brief),
        }
    }
}
