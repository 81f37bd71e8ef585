//! Opens a scene for each send, adds its checks, and finishes it once no expectation can look at it.

use super::{Player, failure};
use crate::engine::{RuleError, Trace};
use crate::story::evidence::{Evidence, Happened};
use crate::story::expect::Judge;
use crate::story::script::Expectation;
use crate::story::{Check, Scene, Status, Traces};
use crate::syntax::Span;
use crate::value::{Value, printable};

impl<'a> Player<'a> {
    pub(super) fn start_heading(&mut self, title: &'a str) {
        self.close(0..self.scenes.len().saturating_sub(1));
        self.events.observations.forget_runs();
        self.heading = Some(title);
        self.first_of_heading = self.scenes.len();
        self.message_index.truncate(0);
    }

    pub(super) fn open(&mut self, span: &Span, evidence: Evidence<'a>, checks: Vec<Check>) {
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

    pub(super) fn expect(&mut self, expectation: &'a Expectation, span: &Span) {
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

    /// A directive of the story itself went wrong, which no `$expect error` can have meant.
    pub fn fail(&mut self, error: &RuleError, span: &Span, keeps_scene: bool) {
        let check = failure(error.diagnostic(), span);
        match self.scenes.last_mut() {
            Some(scene) if keeps_scene => scene.checks.push(check),
            _ => self.open(span, Evidence::new(Value::Null, None), vec![check]),
        }
    }

    /// Finishes scenes that no `$expect` can look at any more.
    pub(super) fn close(&mut self, range: std::ops::Range<usize>) {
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

    /// Fails the expectations that passed on a doubt which the story has not shown that it means.
    pub(super) fn fail_on_suspicions(&mut self) {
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
}
