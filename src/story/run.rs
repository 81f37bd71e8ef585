//! Plays a story's lines in order, each row of its cases from the same starting state.

#[cfg(feature = "solver")]
mod claims;
#[cfg(feature = "solver")]
mod forall;
#[cfg(feature = "solver")]
mod inputs;
#[cfg(all(test, feature = "solver"))]
mod tests;

use std::time::Instant;

use foldhash::HashMap;
use itertools::Itertools;
use jiff::Timestamp;

use super::events::{StoryAction, StoryEvents};
use super::evidence::{Evidence, Happened};
use super::expect::Judge;
use super::misspellings::{self, Misspellings, refuse_unknown_names};
use super::overall::MessageIndex;
use super::policies::StoryAudit;
use super::repeats::Repeats;
use super::script::{Act, Expectation, Line, Row, Script};
use super::suspicions::{SeenPaths, Suspicion};
use super::{Check, Scene, Status, StoryResult, Traces};
use crate::engine::{
    Engine, Entry, Flow, Handler, Lookups, OwnRules, Replay, RuleError, SceneNotes, Secrets,
    Sender, Trace, TraceEvent,
};
use crate::expr::{Gap, Node};
use crate::spec::SpecRule;
use crate::syntax::{Diagnostic, Document, Severity, Span};
use crate::value::{Value, printable};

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

    /// Fails the expectations that passed on a doubt which the story has not shown that it means.
    fn fail_on_suspicions(&mut self) {
        for (name, variable) in &self.flow.variables().story {
            self.seen_paths
                .add(0, name, variable.value.as_ref().unwrap_or(&Value::Null));
        }
        for (scene, check, suspicion) in self.suspicions.drain(..) {
            let check = &mut self.run.result.scenes[scene].checks[check];
            if check.status == Status::Passed && !self.seen_paths.excuses(&suspicion) {
                check.status = Status::Failed;
                check.reasons = vec![
                    printable(&suspicion.reason).into(),
                    suspicion.advice().into(),
                ];
            }
        }
        if self.options.traces == Traces::Failed {
            for scene in self
                .run
                .result
                .scenes
                .iter_mut()
                .filter(|scene| !scene.is_failed())
            {
                scene.trace = Trace::default();
            }
        }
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

    fn start_heading(&mut self, title: &'a str) {
        self.close(0..self.scenes.len().saturating_sub(1));
        self.events.observations.forget_runs();
        self.heading = Some(title);
        self.first_of_heading = self.scenes.len();
        self.message_index.truncate(0);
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

    /// Opens a scene for all that a cue makes the engine do.
    fn record(&mut self, cue: StoryAction<'a>, span: &Span) {
        let message = if let StoryAction::Send(message) = &cue {
            Some(message)
        } else {
            None
        };
        let arguments = message
            .map(|message| message.arguments.clone())
            .unwrap_or_default();
        self.flow.begin_scene(self.misspellings.searches(message));
        let start = Replay::new(&self.flow);
        let writes = self.flow.variables().payload_writes;
        self.events.play(cue, &mut self.flow, span);
        self.run.most_messages = self.run.most_messages.max(self.flow.messages_sent());
        let SceneNotes {
            entries,
            errors,
            wrong_types,
            lookups,
            has_doubted,
        } = self.flow.end_scene();
        self.secrets.gather(&entries);
        let news = self.repeats.news(&entries);
        self.seen_paths
            .gather(news.iter().map(|&position| &entries[position]));
        // A hook may stand before the story's own message.
        let is_own = |entry: &Entry<'_>| {
            entry.depth == 0
                && entry
                    .span
                    .is_some_and(|sent| span.range().contains(&sent.range().start))
        };
        let own = &entries[entries.iter().position(is_own).unwrap_or(entries.len())..];
        // With the defaults that its `$msg` added.
        let arguments = match own.first() {
            Some(Entry {
                event: TraceEvent::Sent { message, .. },
                ..
            }) if message.sender == Sender::Caller => {
                self.run
                    .result
                    .warnings
                    .extend(misspellings::mocked_send(own, &start));
                message.arguments.clone()
            }
            _ => arguments,
        };
        let failures = self.find_mistakes(&entries, &news, &wrong_types, lookups, &start, span);
        let happened = Happened {
            entries,
            start,
            errors: errors
                .into_iter()
                .map(|error| (error, false.into()))
                .collect(),
            has_set_payload: self.flow.variables().payload_writes > writes,
            has_doubted,
            runs: self.events.observations.runs.clone(),
        };
        self.open(
            span,
            Evidence::new(Value::Object(arguments), Some(happened)),
            failures,
        );
    }

    /// Gives a failure for each mistake that keeps a send from testing what it seems to, and warns of the others.
    fn find_mistakes(
        &mut self,
        entries: &[Entry<'a>],
        news: &[usize],
        wrong_types: &[Gap<'a>],
        lookups: Option<Lookups<'a>>,
        start: &Replay<'a>,
        send: &Span,
    ) -> Vec<Check> {
        let mut found = self.misspellings.of_unmatched(entries, wrong_types, send);
        found.extend(self.misspellings.find(entries, news, start));
        found.append(&mut self.events.observations.misspellings);
        if let Some(lookups) = lookups {
            found.extend(misspellings::misspelt_paths(lookups, entries, start));
            found.extend(misspellings::misspelt_messages(entries, start));
        }
        let mut failures = Vec::new();
        for diagnostic in found.into_iter().unique() {
            match diagnostic.severity {
                Severity::Error => failures.push(failure(&diagnostic, send)),
                Severity::Warning => self.run.result.warnings.push(diagnostic),
            }
        }
        failures
    }

    fn given(
        &mut self,
        record: &'a Node,
        file: Option<&'a str>,
        span: &Span,
    ) -> Result<(), RuleError> {
        let record = self.flow.calculate(&self.script.program, record)?.0;
        let arguments = record.ok_or_else(|| RuleError::new("the record is absent"))?;
        let given = self.give(arguments, file);
        self.open(span, given, Vec::new());
        Ok(())
    }

    fn give(&mut self, records: Value<'a>, file: Option<&'a str>) -> Evidence<'a> {
        let given = Evidence {
            file,
            ..Evidence::new(records, None)
        };
        self.audit.give(&given, self.flow.variables_mut());
        given
    }

    /// Plays the lines below a `$given` once for each record of its file, and once for the file's policies.
    fn given_each(
        &mut self,
        records: &'a [Value<'static>],
        file: &'a str,
        below: &'a [Line],
        span: &Span,
    ) {
        let scope = self.flow.variables().clone();
        let heading = self.heading;
        let whole = Value::List(records.iter().map(Value::borrowed).collect());
        let whole = self.give(whole, Some(file));
        let expects = |is_of_policy: bool| {
            Line::all(below).any(
                |line| matches!(&line.act, Act::Expect(own) if own.is_of_policy() == is_of_policy),
            )
        };
        if expects(false) || !expects(true) {
            self.judged = Judged::Conditions;
            for (number, record) in (1..).zip(records) {
                self.flow.variables_mut().clone_from(&scope);
                self.heading = heading;
                self.open(span, Evidence::new(record.borrowed(), None), Vec::new());
                if let Some(scene) = self.scenes.last_mut() {
                    scene.text = format!("{} (record {number})", scene.text);
                }
                self.lines(below);
            }
        }
        if expects(true) {
            self.judged = Judged::Policies;
            self.flow.variables_mut().clone_from(&scope);
            self.heading = heading;
            self.open(span, whole, Vec::new());
            self.lines(below);
        }
        self.judged = Judged::All;
    }

    /// A directive of the story itself went wrong, which no `$expect error` can have meant.
    pub fn fail(&mut self, error: &RuleError, span: &Span, keeps_scene: bool) {
        let check = failure(error.diagnostic(), span);
        match self.scenes.last_mut() {
            Some(scene) if keeps_scene => scene.checks.push(check),
            _ => self.open(span, Evidence::new(Value::Null, None), vec![check]),
        }
    }

    fn open(&mut self, span: &Span, evidence: Evidence<'a>, checks: Vec<Check>) {
        if !self.script.has_overall {
            self.close(self.first_of_row..self.scenes.len());
        }
        let heading = self.heading.map(String::from);
        let row = self.row.clone();
        self.scenes.push(Scene {
            heading,
            row,
            text: span.brief(),
            span: span.clone(),
            trace: Trace::default(),
            checks,
        });
        self.evidence.push(evidence);
    }

    fn expect(&mut self, expectation: &'a Expectation, span: &Span) {
        let last = self.evidence.len().saturating_sub(1);
        let mut evidence = &self.evidence[last..];
        let mut index = None;
        if expectation.overall && self.first_of_heading < last {
            evidence = &self.evidence[self.first_of_heading..];
            self.message_index.extend(evidence);
            index = Some(&self.message_index);
        }
        let (scope, probe) = self.flow.variables_and_probe();
        let mut judge = Judge {
            program: &self.script.program,
            scope,
            probe,
            evidence,
            index,
            audit: &mut self.audit,
            is_terse: self.options.is_terse,
            warnings: &mut self.run.result.warnings,
            suspicions: Vec::new(),
            doubt: None,
        };
        let (status, reasons) = match (judge.judge(expectation), judge.doubt) {
            ((Status::Passed, _), Some(gap)) if self.refuses_doubt => {
                let reason = format!("it reads a value that rests on a doubt: {gap}");
                (Status::Failed, vec![printable(&reason).into()])
            }
            (judged, _) => judged,
        };
        let mut observed = None;
        if self.options.observes {
            let seen = judge.observe(expectation, status, self.row_number);
            observed = Some(Box::new(seen));
        }
        let suspicions = judge.suspicions;
        let Some((scene, evidence)) = self.scenes.last_mut().zip(self.evidence.last_mut()) else {
            return;
        };
        let unexcused = suspicions
            .into_iter()
            .filter(|suspicion| !self.seen_paths.excuses_for_good(suspicion));
        evidence
            .suspicions
            .extend(unexcused.map(|suspicion| (scene.checks.len(), suspicion)));
        let text = match &self.row {
            Some(row) if scene.row.is_none() => format!("{} for {row}", span.brief()),
            _ => span.brief(),
        };
        // Most scenes have one check, and all of them are kept.
        if scene.checks.is_empty() {
            scene.checks.reserve_exact(1);
        }
        scene.checks.push(Check {
            text,
            span: span.clone(),
            status,
            reasons,
            proof: None,
            observed,
        });
    }

    fn cases(&mut self, rows: &'a [Row], lines: &'a [Line], span: &'a Span) {
        let scope = self.flow.variables().clone();
        let overrides = self.flow.own_rules_mut().clone();
        let first = lines
            .iter()
            .find(|line| !matches!(line.act, Act::Val(_) | Act::Mock(_)));
        if first.is_some_and(Line::opens_scene) && !self.script.has_overall {
            self.close(0..self.scenes.len());
        }
        self.first_of_row = self.scenes.len();
        let bookmark = self.events.bookmark();
        for (number, row) in (1..).zip(rows) {
            self.flow.own_rules_mut().clone_from(&overrides);
            self.row_number = number;
            match self.row_value(row) {
                Ok(value) => {
                    self.row = Some(describe_row(number, &value));
                    self.flow.variables_mut().set_in_story(
                        "row".into(),
                        Some(value),
                        Some(span),
                        true,
                    );
                    self.lines(lines);
                }
                Err(error) => self.fail(&error, span, false),
            }
            self.close(self.first_of_row..self.scenes.len());
            self.flow.variables_mut().clone_from(&scope);
            self.events.go_back(&bookmark);
        }
        // A mock that reads the row means nothing once the rows are over.
        let own_rules = self.flow.own_rules_mut();
        for (position, before) in overrides.all().iter().enumerate() {
            let active = own_rules.all()[position];
            if !std::ptr::eq(active.rule, before.rule) && reads_row(&active) {
                own_rules.replace(position, before.rule);
            }
        }
        self.row = None;
        self.first_of_row = 0;
    }

    fn row_value(&mut self, row: &'a Row) -> Result<Value<'a>, RuleError> {
        let mut value = row.value.borrowed();
        for (column, cell) in &row.calculated {
            if let (Value::Object(cells), (Some(calculated), _)) =
                (&mut value, self.flow.calculate(&self.script.program, cell)?)
            {
                cells.extend([(column.as_str(), calculated)]);
            }
        }
        Ok(value)
    }

    /// Finishes scenes that no `$expect` can look at any more.
    fn close(&mut self, range: std::ops::Range<usize>) {
        self.first_of_heading = self.first_of_heading.min(range.start);
        self.message_index
            .truncate(range.start - self.first_of_heading);
        for (mut scene, evidence) in self
            .scenes
            .drain(range.clone())
            .zip(self.evidence.drain(range))
        {
            if self.is_stopped {
                continue;
            }
            let may_fail = !evidence.suspicions.is_empty();
            let position = self.run.result.scenes.len();
            self.suspicions.extend(
                evidence
                    .suspicions
                    .into_iter()
                    .map(|(check, doubt)| (position, check, doubt)),
            );
            if let Some(Happened {
                entries,
                start,
                errors,
                ..
            }) = evidence.happened
            {
                // An error that comes of a misspelling is not the one that the story meant.
                let unexpected = errors.iter().filter(|(error, is_expected)| {
                    !is_expected.get() || error.diagnostic().has_suggestion
                });
                scene
                    .checks
                    .extend(unexpected.map(|(error, _)| failure(error.diagnostic(), &scene.span)));
                if self.options.traces != Traces::Failed
                    || (may_fail || scene.is_failed()) && !self.options.is_terse
                {
                    scene.trace =
                        Trace::new(&entries, start, self.options.traces != Traces::Unfolded);
                }
            }
            self.is_stopped = self.options.stops_at_failure && scene.is_failed();
            self.run.result.scenes.push(scene);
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

fn reads_row(mock: &Handler<'_>) -> bool {
    (mock.rule.nodes().flat_map(Node::descendants))
        .filter_map(Node::slot)
        .any(|slot| {
            mock.program.slots[slot]
                .keys()
                .first()
                .is_some_and(|name| name == "row")
        })
}

fn describe_row(number: usize, row: &Value<'_>) -> String {
    const MOST_CELLS: usize = 12;
    let mut text = String::with_capacity(100);
    text.extend(["row ", itoa::Buffer::new().format(number), ": "]);
    let Value::Object(cells) = row else {
        return text + &row.brief();
    };
    for (position, (column, cell)) in cells.iter().take(MOST_CELLS).enumerate() {
        let comma = if position == 0 { "" } else { ", " };
        text.extend([comma, &printable(&column), " = ", &cell.brief()]);
    }
    text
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
