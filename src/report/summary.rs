//! The phrases and groupings that several formats share.

use itertools::Itertools;

use crate::story::{Coverage, Covered, CoveredKind, Mutation, StoryResult};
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
    counts
        .into_iter()
        .filter(|((_, all), name)| *all > 0 || *name != "rows")
        .map(|((covered, all), name)| format!("{covered} of {all} {name}"))
        .join(", ")
}

pub(super) fn mutation_summary(mutation: &Mutation) -> String {
    format!(
        "the stories noticed {} of {} changes",
        mutation.tried - mutation.survivors.len(),
        mutation.tried
    )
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
