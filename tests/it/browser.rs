//! The HTML report in headless Chromium: `cargo test --features browser-tests`.

use serde_json::{Value, json};

use crate::reports::{MARKUP, MIXED, SHOP};
use crate::scratch::{PATIENCE, Scratch};
use crate::stories::project;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom";

/// What `reader.html` notes as it uses the page.
fn observe(project: Scratch) -> Value {
    let project = project.file("reader.html", include_str!("data/reader.html"));
    let is_root = project.shell("id -u").out.trim() == "0";
    let mut chromium = assert_cmd::Command::new("chromium");
    chromium
        .args(FLAGS.split_whitespace())
        .args(is_root.then_some("--no-sandbox"));
    chromium
        .arg(format!(
            "--user-data-dir={}",
            project.path("profile").display()
        ))
        .arg(project.path("reader.html"));
    let output = chromium
        .timeout(PATIENCE)
        .output()
        .expect("`chromium` must be on PATH");
    let dom = String::from_utf8_lossy(&output.stdout);
    let noted = dom
        .split_once("<output>")
        .and_then(|(_, rest)| rest.split_once("</output>"))
        .expect(&dom)
        .0;
    serde_json::from_str(&percent_encoding::percent_decode_str(noted).decode_utf8_lossy())
        .expect(noted)
}

#[test]
fn the_page_shows_failures_first_folds_and_colours_the_specs() {
    let heading = format!("a {MARKUP} z");
    let project = project(
        &format!("{heading}\n\n{SHOP}"),
        &MIXED.replace("Receipts", &heading),
    );
    assert_eq!(
        project
            .run(&["test", "--report", "html=report.html"])
            .status,
        1
    );
    assert_eq!(
        observe(project),
        json!({
            "title": "Failed: 3 passed, 1 failed, 1 skipped",
            "sections": ["failures", "gaps", "stories", "coverage"],
            "failures": [heading],
            "firstLineOfSpec": heading,
            "foreignElements": 0,
            "requests": 0,
            "outputIsShown": [true, false, true],
            "passedTraceIsShown": [false, true],
            "ruleLinksTo": "$when cart.checkout (total > 0)",
            "partly": ["total > 0", "payload == 'ok'"],
            "missed": ["$else cart.hold", "$when cart.view", "(shown = true)"],
            "tints": 3,
            "isDark": [false, true],
            "overflowsAPhone": false,
        })
    );
}
