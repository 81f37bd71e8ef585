//! The report for a terminal.

use std::io::{self, Write};

use colored::{ColoredString, Colorize};
use itertools::Itertools;

use super::Report;
use super::summary::{coverage_summary, lacks, mutation_summary, story_summary, suggested_lines};
use super::tree::write_tree;
use crate::story::{Check, Coverage, Mutation, Results, Scene, Status, StoryResult};
use crate::syntax::Diagnostic;
use crate::value::printable;

/// Every trace, with each expectation's result in place, and then the totals.
pub(super) fn write_run(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    write_unloaded(report.results.all_mistakes(), out)?;
    for story in &report.results.stories {
        write_scenes(story.scenes.iter(), "", out)?;
    }
    write_totals(report.results, out)
}

/// A line for each story, the failed sends and the proofs or else all of them, coverage, mutants, and then the totals.
pub(super) fn write_test(
    report: &Report<'_>,
    shows_all: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let results = report.results;
    let is_shown = |scene: &&Scene| {
        shows_all || scene.is_failed() || scene.checks.iter().any(|check| check.proof.is_some())
    };
    write_unloaded(results.mistakes.iter(), out)?;
    for story in &results.stories {
        writeln!(
            out,
            "{} {}  {}",
            mark_of(story),
            story.name,
            format!("({})", story_summary(story)).dimmed()
        )?;
        let mut shown = story.scenes.iter().filter(is_shown).peekable();
        if shown.peek().is_some() {
            writeln!(out)?;
            write_scenes(shown, "  ", out)?;
        }
    }
    if results
        .stories
        .last()
        .is_some_and(|last| !shows_all && !last.scenes.iter().any(|scene| is_shown(&scene)))
    {
        writeln!(out)?;
    }
    report
        .coverage()
        .into_iter()
        .try_for_each(|coverage| write_coverage(report, coverage, out))?;
    results
        .mutation
        .iter()
        .try_for_each(|mutation| write_mutation(report, mutation, out))?;
    write_totals(results, out)
}

/// The mistakes themselves go to stderr, but this text may be read without it.
fn write_unloaded<'d>(
    mistakes: impl Iterator<Item = &'d Diagnostic>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let subjects = mistakes.map(|mistake| {
        mistake
            .span
            .as_ref()
            .map_or("the suite", |span| span.source().name())
    });
    subjects.unique().try_for_each(|subject| {
        writeln!(
            out,
            "{} {}  {}",
            mark(Status::Failed),
            printable(subject),
            "(did not load)".dimmed()
        )
    })
}

fn mark(status: Status) -> ColoredString {
    match status {
        Status::Passed => "✓".green(),
        Status::Failed => "✗".red().bold(),
        Status::Skipped => "-".yellow(),
    }
}

fn mark_of(story: &StoryResult) -> ColoredString {
    mark(if story.is_passed() {
        Status::Passed
    } else {
        Status::Failed
    })
}

fn write_scenes<'s>(
    scenes: impl Iterator<Item = &'s Scene>,
    margin: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut heading = &None;
    let mut row = &None;
    for scene in scenes {
        if let Some(title) = &scene.heading
            && scene.heading != *heading
        {
            writeln!(out, "{margin}{}\n", format!("## {title}").bold())?;
        }
        if let Some(cells) = &scene.row
            && (&scene.heading, &scene.row) != (heading, row)
        {
            writeln!(out, "{margin}{}", cells.dimmed())?;
        }
        heading = &scene.heading;
        row = &scene.row;
        // A send is the first line of its own trace, and a `$wait`, a `$feed` or a `$forall` is not.
        if scene.trace.lines.is_empty()
            || ["clock", "wait", "feed", "forall"]
                .iter()
                .any(|word| scene.text.trim_start_matches(['$', '.']).starts_with(word))
        {
            writeln!(out, "{margin}{}", scene.text.bold())?;
        }
        write_tree(&scene.trace, margin, out)?;
        scene
            .checks
            .iter()
            .try_for_each(|check| write_check(check, margin, out))?;
        writeln!(out)?;
    }
    Ok(())
}

fn write_check(check: &Check, margin: &str, out: &mut dyn Write) -> io::Result<()> {
    let start = format!("{margin}{}", mark(check.status));
    match check.status {
        Status::Passed if let Some(proof) = check.proof => writeln!(
            out,
            "{start} {}  {}",
            check.text,
            format!("[{proof}]").dimmed()
        )?,
        Status::Passed => writeln!(out, "{start} {}", check.text)?,
        Status::Skipped => writeln!(out, "{start} {}  {}", check.text, "[skipped]".dimmed())?,
        Status::Failed => writeln!(
            out,
            "{start} {}  {}",
            check.text.red(),
            format!("[{}]", check.span).dimmed()
        )?,
    }
    check
        .reasons
        .iter()
        .try_for_each(|reason| writeln!(out, "{margin}    {reason}"))
}

fn write_coverage(report: &Report<'_>, coverage: &Coverage, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{} {}", "Coverage:".bold(), coverage_summary(coverage))?;
    for (item, lack) in lacks(coverage) {
        writeln!(
            out,
            "  {}: {}: {}",
            item.span,
            lack.yellow(),
            report.quote(&item.span.brief())
        )?;
        for line in suggested_lines(report, &item.suggestions) {
            writeln!(out, "    {}", line.dimmed())?;
        }
    }
    writeln!(out)
}

fn write_mutation(report: &Report<'_>, mutation: &Mutation, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{} {}", "Mutation:".bold(), mutation_summary(mutation))?;
    for mutant in &mutation.survivors {
        writeln!(
            out,
            "  {}: {} {}",
            mutant.span,
            "unnoticed:".yellow(),
            report.quote(&mutant.change)
        )?;
        for line in suggested_lines(report, &mutant.suggestion) {
            writeln!(out, "    {}", line.dimmed())?;
        }
    }
    writeln!(out)
}

fn write_totals(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    let totals = results.totals().to_string();
    writeln!(
        out,
        "{}",
        if results.is_passed() {
            totals.green()
        } else {
            totals.red()
        }
        .bold()
    )
}
