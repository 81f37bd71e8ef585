//! Plays a story's lines in order. The files below it play each sort of line.

mod cases;
#[cfg(feature = "solver")]
mod claims;
#[cfg(feature = "solver")]
mod forall;
mod given;
#[cfg(feature = "solver")]
mod inputs;
mod scenes;
mod sends;
#[cfg(all(test, feature = "solver"))]
mod tests;

use std::time::Instant;

use foldhash::HashMap;
use itertools::Itertools;
use jiff::Timestamp;

use super::events::{StoryAction, StoryEvents};
use super::evidence::Evidence;
use super::misspellings::{Misspellings, refuse_unknown_names};
use super::overall::MessageIndex;
use super::policies::StoryAudit;
use super::repeats::Repeats;
use super::script::{Act, Line, Script};
use super::suspicions::{SeenPaths, Suspicion};
use super::{Check, Scene, Status, StoryResult, Traces};
use crate::engine::{Engine, Flow, OwnRules, RuleError, Secrets};
use crate::spec::SpecRule;
use crate::syntax::{Diagnostic, Document, Span};
use crate::value::printable;

/// The virtual clock's time when a story starts: 2025-01-01T00:00:00Z.
pub(super) const START: Timestamp = Timestamp::constant(1_735_689_600, 0);

#[derive(Clone, Default)]
pub(super) struct Options {
    pub traces: Traces,
    pub needs_expectation: bool,
    pub counts_hits: bool,
    pub stops_at_failure: bool,
    /// Whether a story fails is all that is asked, and not why.
    pub is_terse: bool,
    /// Each expectation notes the values that it saw, for an update.
    pub observes: bool,
}

#[derive(Default)]
pub(super) struct Run {
    pub result: StoryResult,
    pub hits: HashMap<Span, [u64; 2]>,
    /// The most messages that followed from one send.
    pub most_messages: usize,
    /// The messages that the story and its own rules send, if hits were counted and its text names them all.
    pub sent: Option<Vec<String>>,
}

pub(super) fn run(engine: &Engine, document: &Document, options: &Options) -> Run {
    let started = Instant::now();
    let name = document.source.name();
    let mut run = match Script::compile(engine, document) {
        Ok(script) if script.has_expectation || !options.needs_expectation => {
            Player::new(engine, &script, options).play()
        }
        Ok(_) => unloaded(
            Diagnostic::unplaced(format!("{name} has no `$expect`, so it tests nothing")).into(),
        ),
        Err(mistakes) => unloaded(mistakes),
    };
    run.result.name = printable(name).into();
    run.result.duration = started.elapsed();
    run
}

/// Where a story's clock starts.
pub(super) fn start(engine: &Engine) -> Timestamp {
    engine.fixed_time().unwrap_or(START)
}

fn unloaded(mistakes: crate::Diagnostics) -> Run {
    Run {
        result: StoryResult {
            mistakes,
            ..StoryResult::default()
        },
        ..Run::default()
    }
}

/// Which expectations are judged. Below a `$given` of several records, a condition is about each record, and a
/// policy about the whole file.
#[derive(Clone, Copy, PartialEq)]
enum Judged {
    All,
    Conditions,
    Policies,
}

pub(super) struct Player<'a> {
    script: &'a Script,
    options: &'a Options,
    pub flow: Flow<'a>,
    events: StoryEvents,
    heading: Option<&'a str>,
    row: Option<String>,
    /// The number of the current row, from 1.
    row_number: usize,
    /// The scenes that an `$expect` could still look at, and what happened in each.
    scenes: Vec<Scene>,
    evidence: Vec<Evidence<'a>>,
    /// The first of them that is below the last heading, and the first that the current row opened.
    first_of_heading: usize,
    first_of_row: usize,
    /// The messages of the scenes below the last heading, as far as an `$expect overall` has needed them.
    message_index: MessageIndex<'a>,
    secrets: Secrets,
    misspellings: Misspellings<'a>,
    repeats: Repeats,
    seen_paths: SeenPaths,
    audit: StoryAudit<'a>,
    judged: Judged,
    /// The doubts that a later send may still excuse, each with the positions of its scene and its check.
    suspicions: Vec<(usize, usize, Suspicion)>,
    /// An expectation fails if it reads any doubtful value, as it does below a `$forall`.
    refuses_doubt: bool,
    is_stopped: bool,
    run: Run,
}

impl<'a> Player<'a> {
    fn new(engine: &'a Engine, script: &'a Script, options: &'a Options) -> Self {
        // A mock holds from the start of the story, until a later one with its header replaces it.
        let first_of_each = script.rules.iter().unique_by(|rule| {
            if rule.is_mock {
                header(rule)
            } else {
                rule.header.to_string()
            }
        });
        let own_rules = OwnRules::new(first_of_each, &script.program);
        let mut flow = Flow::for_story(engine, start(engine), own_rules);
        if options.counts_hits {
            flow.count_hits();
        }
        let mut run = Run::default();
        run.result.warnings = script.warnings.clone();
        let scenes = Vec::new();
        let evidence = Vec::new();
        let secrets = Secrets::default();
        Player {
            script,
            options,
            flow,
            events: StoryEvents::new(engine),
            heading: None,
            row: None,
            row_number: 0,
            scenes,
            evidence,
            first_of_heading: 0,
            first_of_row: 0,
            message_index: MessageIndex::default(),
            secrets,
            misspellings: Misspellings::default(),
            repeats: Repeats::default(),
            seen_paths: SeenPaths::default(),
            audit: StoryAudit::new(engine.spec().policies(), &script.policy_expectations),
            judged: Judged::All,
            suspicions: Vec::new(),
            refuses_doubt: false,
            is_stopped: false,
            run,
        }
    }

    fn play(mut self) -> Run {
        self.lines(&self.script.lines);
        self.close(0..self.scenes.len());
        self.fail_on_suspicions();
        if !self.run.result.mistakes.is_empty() {
            return unloaded(self.run.result.mistakes);
        }
        if !self.is_stopped {
            self.audit.finish(&mut self.run.result.scenes);
        }
        let Player {
            script,
            options,
            mut run,
            secrets,
            flow,
            events,
            ..
        } = self;
        for scene in run.result.scenes.iter_mut() {
            scene.trace.hide(&secrets);
            let of_checks = scene
                .checks
                .iter_mut()
                .flat_map(|check| check.reasons.iter_mut().chain([&mut check.text]));
            for text in of_checks.chain(&mut scene.row).chain([&mut scene.text]) {
                secrets.hide(text);
            }
        }
        if run
            .result
            .checks()
            .all(|check| check.status == Status::Skipped)
        {
            let span = run.result.checks().map(|check| check.span.clone()).next();
            run.result.warnings.extend(span.map(|span| {
                Diagnostic::new(&span, "every expectation of this story was skipped").warning()
            }));
        }
        if options.counts_hits {
            run.sent = script.names_sent();
        }
        run.result.secrets = secrets;
        run.result.warnings.extend(events.observations.warnings);
        run.result.warnings = run.result.warnings.sorted();
        run.hits = flow
            .into_hits()
            .into_iter()
            .map(|(span, counts)| (span.clone(), counts))
            .collect();
        for (span, [falses, trues]) in events.observations.hits {
            let counts = run.hits.entry(span).or_default();
            *counts = [counts[0] + falses, counts[1] + trues];
        }
        run
    }

    fn lines(&mut self, mut lines: &'a [Line]) {
        while let Some((Line { act, span }, below)) = lines.split_first()
            && !self.is_stopped
        {
            lines = below;
            self.events.is_expected = matches!(
                below.first(),
                Some(Line {
                    act: Act::Expect(_),
                    ..
                })
            );
            if let Err(error) = self.act(act, span, &mut lines) {
                self.fail(&error, span, matches!(act, Act::Val(_)));
            }
        }
    }

    /// It takes from `below` the lines that it plays itself.
    fn act(
        &mut self,
        act: &'a Act,
        span: &'a Span,
        below: &mut &'a [Line],
    ) -> Result<(), RuleError> {
        let program = &self.script.program;
        match act {
            Act::Heading(title) => self.start_heading(title),
            Act::Mock(position) => self.replace_mock(&self.script.rules[*position]),
            Act::Val(assignment) => {
                let mut misspelt = self.script.misspelt_vals.iter();
                if let Some(mistake) = misspelt.find(|mistake| {
                    mistake
                        .span
                        .as_ref()
                        .is_some_and(|name| name.range().start == assignment.target.range().start)
                }) {
                    return Err(mistake.clone().into());
                }
                self.flow
                    .assign_all(program, std::slice::from_ref(assignment), true)?;
            }
            Act::Send(sending) => {
                refuse_unknown_names(sending, program, self.flow.variables())?;
                self.flow
                    .message(program, sending)
                    .map(|message| self.record(StoryAction::Send(message), span))?
            }
            #[cfg(feature = "solver")]
            Act::ForAll(matcher) => {
                let is_expectation = |line: &&Line| matches!(line.act, Act::Expect(_));
                let (own, rest) = below.split_at(below.iter().take_while(is_expectation).count());
                *below = rest;
                self.for_all(matcher, span, own);
            }
            #[cfg(not(feature = "solver"))]
            Act::ForAll(_) => return Err(RuleError::new("`$forall` takes the feature `solver`")),
            Act::Time(timing, value) => {
                let value = self.flow.calculate(program, value)?.0.unwrap_or_default();
                self.record(timing.cue(value, self.flow.now())?, span);
            }
            Act::Given(record, file) => self.given(record, file.as_deref(), span)?,
            Act::GivenEach(records, file) => {
                let (own, rest) =
                    below.split_at(below.iter().take_while(|line| !line.opens_scene()).count());
                *below = rest;
                self.given_each(records, file, own, span);
            }
            Act::Expect(expectation) => match (self.judged, expectation.is_of_policy()) {
                (Judged::Conditions, true) | (Judged::Policies, false) => {}
                _ => self.expect(expectation, span),
            },
            Act::Cases(rows, lines) => self.cases(rows, lines, span),
        }
        Ok(())
    }

    fn replace_mock(&mut self, mock: &'a SpecRule) {
        if !mock.is_mock {
            return;
        }
        let own_rules = self.flow.own_rules_mut();
        let mut named = own_rules.named(mock.name.written()).iter().copied();
        let own_header = header(mock);
        let is_same = |&position: &usize| {
            let active = own_rules.all()[position].rule;
            active.is_mock && header(active) == own_header
        };
        if let Some(position) = named.find(is_same) {
            own_rules.replace(position, mock);
        }
    }
}

/// A mock's header, however it is spaced.
fn header(rule: &SpecRule) -> String {
    let mut is_quoted = false;
    let is_kept = |c: &char| {
        is_quoted ^= matches!(c, '"' | '\'');
        is_quoted || !c.is_whitespace()
    };
    rule.header
        .text()
        .chars()
        .skip(1)
        .filter(is_kept)
        .collect::<String>()
        .replace("()", "")
}

fn failure(mistake: &Diagnostic, otherwise: &Span) -> Check {
    Check {
        text: format!("error: {}", printable(&mistake.message)),
        span: mistake.span.as_ref().unwrap_or(otherwise).clone(),
        status: Status::Failed,
        reasons: mistake
            .help
            .iter()
            .map(|help| printable(help).into())
            .collect(),
        proof: None,
        observed: None,
    }
}
