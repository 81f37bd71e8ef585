//! One page that needs no other file and no script: failures first, then every story and spec.

mod scenes;
mod specs;

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::summary::{coverage_counts, lacks, mutation_summary, story_summary, suggested_lines};
use super::{Report, ReportOutcome};
use crate::story::{StoryResult, Suggestion};
use crate::syntax::Diagnostic;
use crate::value::printable;
use specs::Specs;

struct Page<'r> {
    report: &'r Report<'r>,
    specs: Specs<'r>,
}

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let page = Page {
        report,
        specs: Specs::new(report),
    };
    writeln!(out, "{}", page.whole().into_string())
}

impl Page<'_> {
    fn whole(&self) -> Markup {
        let results = self.report.results;
        let (class, verdict) = match self.report.outcome() {
            ReportOutcome::Passed => ("passed", "Passed"),
            ReportOutcome::Failed | ReportOutcome::Error => ("failed", "Failed"),
        };
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (verdict) ": " (results.totals().to_string()) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    header {
                        p.brand { "verdict test" }
                        h1.(class) { (verdict) }
                        (self.figures())
                    }
                    main {
                        (section("errors", "Did not load", results.all_mistakes().map(|mistake| self.mistake(mistake))))
                        (section("failures", "Failures", self.failures()))
                        (section("mutation", "Changes that no story noticed", self.survivors()))
                        (section("gaps", "Gaps in coverage", self.gaps()))
                        (section("warnings", "Warnings", results.all_warnings().map(|warning| self.mistake(warning))))
                        (section("stories", "Stories", results.stories.iter().map(|story| self.story(story))))
                        (section("coverage", "Coverage", self.specs.listings()))
                    }
                }
            }
        }
    }

    fn figures(&self) -> Markup {
        let report = self.report;
        let results = self.report.results;
        let totals = results.totals();
        let mistakes = results.all_mistakes().count();
        let figure = |target: &str, is_bad: bool, value: String, caption: &str| {
            html! { a.figure.failed[is_bad] href={ "#" (target) } { strong { (value) } span { (caption) } } }
        };
        html! {
            nav {
                @if mistakes > 0 { (figure("errors", true, mistakes.to_string(), if mistakes == 1 { "error" } else { "errors" })) }
                (figure("stories", false, totals.passed.to_string(), "passed"))
                (figure("failures", totals.failed > 0, totals.failed.to_string(), "failed"))
                @if totals.skipped > 0 { (figure("stories", false, totals.skipped.to_string(), "skipped")) }
                @if let Some(coverage) = report.coverage() {
                    @let unmet = report.shortfall().and(report.least_coverage);
                    @let needed = unmet.map(|least| format!(", under {least}%")).unwrap_or_default();
                    @let value = format!("{}% covered{needed}", coverage.percent());
                    (figure("coverage", unmet.is_some(), value, &coverage_counts(coverage)))
                }
                @if let Some(mutation) = &results.mutation {
                    @let unnoticed = mutation.survivors.len();
                    (figure("mutation", unnoticed > 0, format!("{unnoticed} unnoticed"), &mutation_summary(mutation)))
                }
            }
        }
    }

    fn mistake(&self, mistake: &Diagnostic) -> Markup {
        let rendered = self.report.quote(&mistake.render(false));
        html! { pre.card { @for line in rendered.lines() { (printable(line)) "\n" } } }
    }

    fn failures(&self) -> impl Iterator<Item = Markup> {
        let scenes = self
            .report
            .results
            .stories
            .iter()
            .flat_map(|story| &story.scenes);
        scenes
            .filter(|scene| scene.is_failed())
            .map(|scene| self.failure(scene))
    }

    fn survivors(&self) -> impl Iterator<Item = Markup> {
        self.report.survivors().iter().map(|mutant| {
            html! { p.card.mutant { code { (self.report.quote(&mutant.change)) } (self.specs.link(&mutant.span)) } (self.suggested(&mutant.suggestion)) }
        })
    }

    /// The gaps in coverage that have a suggestion.
    fn gaps(&self) -> impl Iterator<Item = Markup> {
        let gaps = self.report.coverage().into_iter().flat_map(lacks);
        gaps.filter(|(item, _)| !item.suggestions.is_empty()).map(|(item, lack)| {
            html! {
                p.card.mutant { span { (lack) ": " code { (self.report.quote(&item.span.brief())) } } (self.specs.link(&item.span)) }
                (self.suggested(&item.suggestions))
            }
        })
    }

    fn suggested<'s>(&self, suggestions: impl IntoIterator<Item = &'s Suggestion>) -> Markup {
        let lines = suggested_lines(self.report, suggestions);
        html! { @if !lines.is_empty() { pre.suggestion { (lines.join("\n")) } } }
    }

    fn story(&self, story: &StoryResult) -> Markup {
        html! {
            details.card {
                summary { (mark(story.is_passed())) span.name { (story.name) } span.aside { (story_summary(story)) } }
                div.body {
                    @for mistake in story.mistakes.iter() { (self.mistake(mistake)) }
                    (self.scenes(&story.scenes))
                }
            }
        }
    }
}

/// Nothing, where there are no parts.
fn section(id: &str, title: &str, parts: impl Iterator<Item = Markup>) -> Markup {
    let mut parts = parts.peekable();
    html! { @if parts.peek().is_some() { section id=(id) { h2 { (title) } @for part in parts { (part) } } } }
}

fn mark(is_passed: bool) -> Markup {
    html! { @if is_passed { span.mark.passed title="passed" { "✓" } } @else { span.mark.failed title="failed" { "✗" } } }
}
