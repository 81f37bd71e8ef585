//! The lens on each `$send`, and the trace that it shows.

use gen_lsp_types as lsp;
use serde_json::json;

use super::snapshot::{File, Unit};
use crate::report::plain_tree;
use crate::story::{Scene, Status, Traces};
use crate::syntax::{Directive, Document, Span};

/// The command of a lens. Its argument is a file and a position, and its result is the trace.
pub const SHOW_TRACE: &str = "verdict.showTrace";

/// How many rows of `$cases` are shown.
const MOST_ROWS: usize = 20;

/// The keyword of each `$send`.
pub fn sends(story: &Document) -> impl Iterator<Item = Span> {
    let sends = story
        .items
        .iter()
        .filter(|item| matches!(item.directive, Directive::Send(_)));
    sends.filter_map(|item| Some(item.span.part(item.span.text().split_whitespace().next()?)))
}

pub fn lenses(story: &Document, file: &File) -> Vec<lsp::CodeLens> {
    let lens = |keyword: Span| {
        let range = file.text.range_of(&keyword);
        let place = json!({"textDocument": {"uri": file.uri}, "position": range.start});
        let command = lsp::Command::new(
            "Show trace".into(),
            None,
            SHOW_TRACE.into(),
            Some(vec![place]),
        );
        lsp::CodeLens::new(range, Some(command), None)
    };
    sends(story).map(lens).collect()
}

/// Runs the story, and words what followed from the `$send` on a line, which counts from 0.
pub fn trace(unit: &Unit, line: usize) -> Result<String, String> {
    let story = unit.story.as_ref().ok_or("this is no story")?;
    if let Some(mistake) = unit
        .project
        .mistakes
        .iter()
        .chain(&*unit.story_mistakes())
        .next()
    {
        return Err(format!("the story cannot run:\n{mistake}"));
    }
    let result = unit.project.engine.play(story, Traces::All);
    if let Some(mistake) = result.mistakes.first() {
        return Err(format!("the story cannot run:\n{mistake}"));
    }
    let mut scenes: Vec<_> = result
        .scenes
        .iter()
        .filter(|own| own.span.line() == line + 1)
        .collect();
    if scenes.is_empty() {
        return Err("nothing was sent from this line".into());
    }
    // The rows that failed are the ones to see.
    scenes.sort_by_key(|scene| !scene.is_failed());
    let mut shown: Vec<_> = scenes.iter().copied().take(MOST_ROWS).map(words).collect();
    if scenes.len() > MOST_ROWS {
        shown.push(format!("… and {} more", scenes.len() - MOST_ROWS));
    }
    Ok(shown.join("\n\n"))
}

fn words(scene: &Scene) -> String {
    let mut lines = Vec::from_iter(scene.row.clone());
    lines.extend(plain_tree(&scene.trace));
    for check in &scene.checks {
        lines.push(match check.status {
            Status::Passed => format!("✓ {}", check.text),
            Status::Failed => format!("✗ {}", check.text),
            Status::Skipped => format!("- {}  [skipped]", check.text),
        });
        lines.extend(check.reasons.iter().map(|reason| format!("    {reason}")));
    }
    lines.join("\n")
}
