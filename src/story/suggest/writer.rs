//! Puts suggested scenes together as one story that passes.

use itertools::Itertools;

use super::scene::{SuggestedScene, is_clean};
use super::trial::{run_text, val_line};
use crate::engine::Engine;
use crate::value::printable;

const OPENING: &str = "\
# Suggested examples: please review

These examples record what the rules do today, which may not be what they should do. Read each expectation.
Where one is wrong, you have found a fault in the rules. Keep the others, and give them headings of your own.";

const ABOUT_RULES: &str =
    "These lines serve some of the sends below. A mock answers only a send that carries its reply.";

/// The story, and the number of its scenes. None where there is no scene.
pub(super) fn write(engine: &Engine, scenes: &[SuggestedScene]) -> Option<(String, usize)> {
    let titles = scenes
        .iter()
        .map(|scene| &scene.trial.title)
        .unique()
        .collect_vec();
    let order = |scene: &&SuggestedScene| {
        // A `payload` lasts from send to send, and so does an overridden `$val`.
        let needs_no_payload = scene
            .expectations()
            .iter()
            .any(|line| line.contains("(payload is undefined)"));
        let overrides = !scene.observation.overridden_vals.is_empty();
        (
            overrides,
            !needs_no_payload,
            titles.iter().position(|title| **title == scene.trial.title),
        )
    };
    let mut scenes = scenes.iter().sorted_by_cached_key(order).collect_vec();
    // Each scene has passed alone, but one may still depend on what another leaves behind, such as the time.
    while !scenes.is_empty() {
        let (text, starts) = text_of(engine, &scenes);
        let run = run_text(engine, &text);
        if is_clean(&run) {
            return Some((text, scenes.len()));
        }
        let result = run.result;
        let failed = result
            .scenes
            .iter()
            .filter(|scene| scene.is_failed())
            .map(|scene| &scene.span);
        let remarks = result.warnings.iter().chain(result.mistakes.iter());
        let spans = failed.chain(remarks.filter_map(|remark| remark.span.as_ref()));
        let own = spans.filter(|span| span.source().text() == text);
        let faulty = own.filter_map(|span| {
            starts
                .partition_point(|start| *start <= span.start())
                .checked_sub(1)
        });
        let mut faulty = faulty.sorted().dedup().collect_vec();
        if faulty.is_empty() {
            faulty.push(scenes.len() - 1);
        }
        for position in faulty.into_iter().rev() {
            scenes.remove(position);
        }
    }
    None
}

/// The text, and the offset at which each scene starts.
fn text_of(engine: &Engine, scenes: &[&SuggestedScene]) -> (String, Vec<usize>) {
    let mut text = format!("{OPENING}\n");
    let rules = scenes
        .iter()
        .flat_map(|scene| &scene.trial.rules)
        .unique()
        .join("\n");
    if !rules.is_empty() {
        text += &format!("\n{ABOUT_RULES}\n\n{rules}\n");
    }
    let mut starts = Vec::new();
    let mut title = None;
    for scene in scenes {
        if title.replace(&scene.trial.title) != Some(&scene.trial.title) {
            text += &format!("\n## {}\n", printable(&scene.trial.title));
        }
        starts.push(text.len());
        let lines = [vec![purpose(scene)], scene.lines(), undoing(engine, scene)].concat();
        text += &format!("\n{}\n", lines.join("\n"));
    }
    (text, starts)
}

fn purpose(scene: &SuggestedScene) -> String {
    match &scene.purposes[..] {
        [] => "//".into(),
        [only] => format!("// This {only}."),
        [first, others @ ..] => format!("// This {first}, and {} more.", others.len()),
    }
}

/// The lines that take back what a scene has written to the story.
fn undoing(engine: &Engine, scene: &SuggestedScene) -> Vec<String> {
    let constants = &engine.spec().definitions().constants;
    let vals = scene.observation.overridden_vals.iter();
    let mut lines = vals
        .map(|name| val_line(name, &constants[name]))
        .collect_vec();
    if scene.observation.has_written {
        lines.push("$send ctx.clear ()".into());
    }
    lines
}
