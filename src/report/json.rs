//! One JSON document. Its shape is declared here, apart from the results, so that it changes only on purpose.

use std::io::{self, Write};

use serde::Serialize;

use super::{Report, ReportOutcome};
use crate::engine::{TraceKind, TraceLine};
use crate::story::{self, CoveredKind, Status, StoryResult, Suggestion, Totals};
use crate::syntax::{Diagnostic, Span};
use crate::value::Value;

#[derive(Serialize)]
struct JsonDocument<'r> {
    status: ReportOutcome,
    totals: Totals,
    errors: Vec<Mistake<'r>>,
    warnings: Vec<Mistake<'r>>,
    stories: Vec<Story<'r>>,
    coverage: Option<JsonCoverage<'r>>,
    mutation: Option<JsonMutation<'r>>,
}

#[derive(Serialize)]
struct JsonPlace<'r> {
    file: &'r str,
    line: usize,
    column: usize,
}

#[derive(Serialize)]
struct Mistake<'r> {
    message: String,
    help: Option<String>,
    at: Option<JsonPlace<'r>>,
}

#[derive(Serialize)]
struct Story<'r> {
    name: &'r str,
    status: ReportOutcome,
    totals: Totals,
    seconds: f64,
    scenes: Vec<JsonScene<'r>>,
}

#[derive(Serialize)]
struct JsonScene<'r> {
    heading: Option<&'r str>,
    row: Option<&'r str>,
    text: &'r str,
    at: JsonPlace<'r>,
    checks: Vec<JsonCheck<'r>>,
    trace: Vec<JsonLine<'r>>,
}

#[derive(Serialize)]
struct JsonCheck<'r> {
    status: Status,
    text: &'r str,
    at: JsonPlace<'r>,
    reasons: &'r [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    proved: Option<bool>,
    /// How many inputs it held for, where it is not proved.
    #[serde(skip_serializing_if = "Option::is_none")]
    inputs: Option<usize>,
}

#[derive(Serialize)]
pub(crate) struct JsonLine<'r> {
    depth: usize,
    kind: TraceKind,
    text: &'r str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'r str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'r Value<'static>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remark: Option<&'r str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<JsonPlace<'r>>,
}

#[derive(Serialize)]
struct JsonCoverage<'r> {
    percent: f64,
    fail_under: Option<f64>,
    items: Vec<JsonCovered<'r>>,
    impossible: Vec<JsonOutcome<'r>>,
}

#[derive(Serialize)]
struct JsonOutcome<'r> {
    kind: CoveredKind,
    text: String,
    at: JsonPlace<'r>,
    answer: bool,
}

#[derive(Serialize)]
struct JsonCovered<'r> {
    kind: CoveredKind,
    text: String,
    at: JsonPlace<'r>,
    trues: u64,
    falses: u64,
    lack: Option<&'static str>,
    suggestions: Vec<Suggestion>,
}

#[derive(Serialize)]
struct JsonMutation<'r> {
    tried: usize,
    survivors: Vec<JsonMutant<'r>>,
    equivalent: Vec<JsonMutant<'r>>,
    skipped: usize,
}

#[derive(Serialize)]
struct JsonMutant<'r> {
    change: String,
    at: JsonPlace<'r>,
    suggestion: Option<Suggestion>,
}

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let results = report.results;
    let document = JsonDocument {
        status: report.outcome(),
        totals: results.totals(),
        errors: results
            .all_mistakes()
            .map(|error| mistake(report, error))
            .collect(),
        warnings: results
            .all_warnings()
            .map(|warning| mistake(report, warning))
            .collect(),
        stories: results.stories.iter().map(story).collect(),
        coverage: report.coverage().map(|coverage| JsonCoverage {
            percent: coverage.percent(),
            fail_under: report.least_coverage,
            items: coverage
                .items
                .iter()
                .map(|item| covered(report, item))
                .collect(),
            impossible: (coverage.impossible.iter())
                .map(|own| outcome(report, own))
                .collect(),
        }),
        mutation: (results.mutation.as_ref()).map(|mutation| JsonMutation {
            tried: mutation.tried,
            survivors: mutants(report, &mutation.survivors),
            equivalent: mutants(report, &mutation.equivalent),
            skipped: mutation.skipped(),
        }),
    };
    serde_json::to_writer(&mut *out, &document)?;
    writeln!(out)
}

fn place(span: &Span) -> JsonPlace<'_> {
    JsonPlace {
        file: span.source().name(),
        line: span.line(),
        column: span.column(),
    }
}

fn mistake<'r>(report: &Report<'_>, mistake: &'r Diagnostic) -> Mistake<'r> {
    Mistake {
        message: report.quote(&mistake.message),
        help: mistake.help.as_ref().map(|help| report.quote(help)),
        at: mistake.span.as_ref().map(place),
    }
}

fn story(story: &StoryResult) -> Story<'_> {
    let status = match (story.mistakes.is_empty(), story.is_passed()) {
        (false, _) => ReportOutcome::Error,
        (_, false) => ReportOutcome::Failed,
        _ => ReportOutcome::Passed,
    };
    let seconds = story.duration.as_secs_f64();
    let scenes = story.scenes.iter().map(scene).collect();
    Story {
        name: &story.name,
        status,
        totals: story.totals(),
        seconds,
        scenes,
    }
}

fn scene(scene: &story::Scene) -> JsonScene<'_> {
    JsonScene {
        heading: scene.heading.as_deref(),
        row: scene.row.as_deref(),
        text: &scene.text,
        at: place(&scene.span),
        checks: scene.checks.iter().map(check).collect(),
        trace: scene.trace.lines.iter().map(line).collect(),
    }
}

fn check(check: &story::Check) -> JsonCheck<'_> {
    JsonCheck {
        status: check.status,
        text: &check.text,
        at: place(&check.span),
        reasons: &check.reasons,
        proved: check.proof.map(|proof| proof == story::Proof::Proved),
        inputs: match check.proof {
            Some(story::Proof::Held { inputs }) => Some(inputs),
            _ => None,
        },
    }
}

pub(crate) fn line(line: &TraceLine) -> JsonLine<'_> {
    JsonLine {
        depth: line.depth,
        kind: line.kind,
        text: &line.text,
        name: line.name.as_deref(),
        value: line.value.as_ref(),
        remark: line.remark.as_deref(),
        at: line.span.as_ref().map(place),
    }
}

fn covered<'r>(report: &Report<'_>, item: &'r story::Covered) -> JsonCovered<'r> {
    let text = report.quote(&item.span.brief());
    JsonCovered {
        kind: item.kind,
        text,
        at: place(&item.span),
        trues: item.trues,
        falses: item.falses,
        lack: item.lack(),
        suggestions: (item.suggestions.iter())
            .map(|own| suggestion(report, own))
            .collect(),
    }
}

fn outcome<'r>(report: &Report<'_>, outcome: &'r story::Outcome) -> JsonOutcome<'r> {
    JsonOutcome {
        kind: outcome.kind,
        text: report.quote(&outcome.span.brief()),
        at: place(&outcome.span),
        answer: outcome.answer,
    }
}

fn mutants<'r>(report: &Report<'_>, mutants: &'r [story::Mutant]) -> Vec<JsonMutant<'r>> {
    let of_mutant = |mutant: &'r story::Mutant| JsonMutant {
        change: report.quote(&mutant.change),
        at: place(&mutant.span),
        suggestion: (mutant.suggestion.as_ref()).map(|own| suggestion(report, own)),
    };
    mutants.iter().map(of_mutant).collect()
}

fn suggestion(report: &Report<'_>, suggestion: &Suggestion) -> Suggestion {
    match suggestion {
        Suggestion::Story(lines) => Suggestion::Story(report.quote(lines)),
        Suggestion::Unknown(reason) => Suggestion::Unknown(report.quote(reason)),
    }
}
