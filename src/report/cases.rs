//! A report as the flat list of tests that CI systems expect: one for each check, and for each other cause of failure.

use itertools::Itertools;

use super::Report;
use super::summary::suggested_lines;
use super::tree::plain_tree;
use crate::story::{Check, Mutant, Scene, Status, StoryResult};
use crate::syntax::{Diagnostic, Span};
use crate::value::printable;

/// A story, or a kind of trouble that belongs to no story. All its texts are single lines, safe to print.
pub(super) struct Group<'r> {
    pub name: &'r str,
    pub seconds: f64,
    pub cases: Vec<Case<'r>>,
}

pub(super) struct Case<'r> {
    pub name: String,
    pub span: Option<&'r Span>,
    pub ending: Ending,
    /// What went wrong, or how far a pass is proved.
    pub message: String,
    /// All that is known of that, the message included.
    pub details: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Passed,
    Skipped,
    Failed,
    Unloaded,
}

pub(super) fn groups<'r>(report: &Report<'r>) -> Vec<Group<'r>> {
    let apart = |name, cases: Vec<_>| {
        if cases.is_empty() {
            None
        } else {
            Some(Group {
                name,
                seconds: 0.0,
                cases,
            })
        }
    };
    let unloaded = report
        .results
        .mistakes
        .iter()
        .map(|mistake| of_mistake(report, mistake));
    let shortfall = report
        .shortfall()
        .map(|shortfall| failure("enough is covered".into(), None, shortfall));
    let warnings = report
        .refused_warnings()
        .map(|count| failure("there is no warning".into(), None, count));
    let survivors = report
        .survivors()
        .iter()
        .map(|mutant| of_survivor(report, mutant));
    (apart("loading", unloaded.collect()).into_iter())
        .chain(
            report
                .results
                .stories
                .iter()
                .map(|story| of_story(report, story)),
        )
        .chain(apart("coverage", shortfall.into_iter().collect()))
        .chain(apart("mutation", survivors.collect()))
        .chain(apart("warnings", warnings.into_iter().collect()))
        .collect()
}

fn of_story<'r>(report: &Report<'r>, story: &'r StoryResult) -> Group<'r> {
    let mistakes = story
        .mistakes
        .iter()
        .map(|mistake| of_mistake(report, mistake));
    let checks = story
        .scenes
        .iter()
        .flat_map(|scene| scene.checks.iter().map(move |check| of_check(scene, check)));
    Group {
        name: &story.name,
        seconds: story.duration.as_secs_f64(),
        cases: mistakes.chain(checks).collect(),
    }
}

/// The name leaves out the line, so that a test keeps its history when lines are added above it.
fn of_check<'r>(scene: &'r Scene, check: &'r Check) -> Case<'r> {
    let mut parts = scene
        .heading
        .iter()
        .chain(&scene.row)
        .chain([&scene.text, &check.text]);
    let name = parts.join(" › ");
    let span = Some(&check.span);
    let ending = match check.status {
        Status::Passed => Ending::Passed,
        Status::Skipped => Ending::Skipped,
        Status::Failed => {
            let mut details = scene
                .heading
                .iter()
                .chain(&scene.row)
                .cloned()
                .collect_vec();
            details.push(format!("{}: {}", check.span, check.text));
            details.extend(check.reasons.iter().map(|reason| format!("    {reason}")));
            if !scene.trace.lines.is_empty() {
                details.push(String::new());
            }
            details.extend(plain_tree(&scene.trace));
            let message = [&check.text]
                .into_iter()
                .chain(check.reasons.first())
                .join(": ");
            return Case {
                details,
                ..failure(name, span, message)
            };
        }
    };
    Case {
        name,
        span,
        ending,
        message: check.proof.iter().join(""),
        details: Vec::new(),
    }
}

fn of_mistake<'r>(report: &Report<'r>, mistake: &'r Diagnostic) -> Case<'r> {
    let message = report.quote(&printable(&mistake.message));
    Case {
        name: format!("did not load: {message}"),
        span: mistake.span.as_ref(),
        ending: Ending::Unloaded,
        message,
        details: report
            .quote(&mistake.render(false))
            .lines()
            .map(|line| printable(line).into())
            .collect(),
    }
}

fn of_survivor<'r>(report: &Report<'r>, mutant: &'r Mutant) -> Case<'r> {
    let name = format!("{}: {}", mutant.span, report.quote(&mutant.change));
    let mut case = failure(
        name.clone(),
        Some(&mutant.span),
        format!("no story noticed the change at {name}"),
    );
    case.details
        .extend(suggested_lines(report, &mutant.suggestion));
    case
}

fn failure(name: String, span: Option<&Span>, message: String) -> Case<'_> {
    Case {
        name,
        span,
        ending: Ending::Failed,
        details: vec![message.clone()],
        message,
    }
}
