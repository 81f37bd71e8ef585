//! The phrases and groupings that several formats share.

use itertools::Itertools;

use super::Report;
use crate::story::{Coverage, Covered, CoveredKind, Mutation, StoryResult, Suggestion};
use crate::syntax::Diagnostic;
use crate::value::printable;

pub(super) fn story_summary(story: &StoryResult) -> String {
    let totals = story.totals();
    let counts = [
        (totals.passed, "passed"),
        (totals.failed, "failed"),
        (totals.skipped, "skipped"),
    ];
    let mut counted = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"));
    if story.mistakes.is_empty() {
        counted.join(", ")
    } else {
        "did not load".into()
    }
}

pub(super) fn coverage_summary(coverage: &Coverage) -> String {
    format!("{}% ({})", coverage.percent(), coverage_counts(coverage))
}

pub(super) fn coverage_counts(coverage: &Coverage) -> String {
    let kinds = [
        (CoveredKind::Rule, "rules"),
        (CoveredKind::Step, "steps"),
        (CoveredKind::Row, "rows"),
        (CoveredKind::Condition, "conditions"),
    ];
    let counts = kinds.map(|(kind, name)| (coverage.count(kind), name));
    let counted = counts
        .into_iter()
        .filter(|((_, all), name)| *all > 0 || *name != "rows")
        .map(|((covered, all), name)| format!("{covered} of {all} {name}"))
        .join(", ");
    match coverage.impossible.len() {
        0 => counted,
        1 => format!("{counted}; 1 impossible outcome left out"),
        count => format!("{counted}; {count} impossible outcomes left out"),
    }
}

pub(super) fn mutation_summary(mutation: &Mutation) -> String {
    let noticed = format!(
        "the stories noticed {} of {} changes",
        mutation.tried - mutation.survivors.len(),
        mutation.tried
    );
    let counts = [
        (mutation.equivalent.len(), "equivalent"),
        (mutation.skipped(), "skipped"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    match counts
        .map(|(count, why)| format!("{count} {why}"))
        .join(" and ")
    {
        left_out if left_out.is_empty() => noticed,
        left_out => format!("{noticed} ({left_out} left out)"),
    }
}

/// The lines of some suggestions, without the credentials of the run.
pub(super) fn suggested_lines<'s>(
    report: &Report<'_>,
    suggestions: impl IntoIterator<Item = &'s Suggestion>,
) -> Vec<String> {
    let text = suggestions.into_iter().dedup().join("\n");
    report.quote(&text).lines().map(String::from).collect()
}

/// A mistake's message and help, on one line.
pub(super) fn mistake_summary(mistake: &Diagnostic) -> String {
    [&mistake.message]
        .into_iter()
        .chain(&mistake.help)
        .map(|part| printable(part))
        .join(": ")
}

/// What is not covered, and what was never seen of it.
pub(super) fn lacks(coverage: &Coverage) -> impl Iterator<Item = (&Covered, &'static str)> {
    coverage
        .items
        .iter()
        .filter_map(|item| Some((item, item.lack()?)))
}

/// The items of each spec that has any.
pub(super) fn by_spec(coverage: &Coverage) -> impl Iterator<Item = &[Covered]> {
    coverage
        .items
        .chunk_by(|a, b| a.span.source().name() == b.span.source().name())
}
