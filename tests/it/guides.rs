//! The tutorial and the guides are followed step by step, each in an empty folder.

use crate::manual::{GUIDES, fits};
use crate::scratch::Scratch;

/// What a reader's own machine has: verdict on the path, a name for git, and no `CI`.
const SET_UP: &str = "PATH=\"$(dirname \"$0\"):$PATH\"; exec 2>&1; unset CI; \
    export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=reader GIT_COMMITTER_NAME=reader EMAIL=reader@example.com";

/// A block below "Save this as `NAME`:" is written to that file, and each command of a `console` block is run.
fn follow(page: &str) {
    let text = std::fs::read_to_string(page).unwrap();
    let mut scratch = Scratch::new();
    let mut commands = 0;
    for [prose, block] in text.split("\n```").collect::<Vec<_>>().as_chunks().0 {
        let (mark, block) = block.split_once('\n').unwrap();
        let saved = prose.trim_end().strip_suffix("`:");
        if let Some((_, name)) = saved.and_then(|prose| prose.rsplit_once("ave this as `")) {
            scratch = scratch.file(name, format!("{block}\n"));
        } else if mark == "console" {
            for example in format!("\n{block}").split("\n$ ").skip(1) {
                let lines: Vec<_> = example.lines().collect();
                let ran = scratch.shell(&format!("{SET_UP}; {}", lines[0]));
                let printed: Vec<_> = ran.out.trim_end().lines().collect();
                assert!(fits(&lines[1..], &printed), "{}\n{}", lines[0], ran.out);
                commands += 1;
            }
        } else {
            assert_ne!(mark, "verdict", "this is never saved:\n{block}");
        }
    }
    assert!(commands >= 3);
    scratch.run(&["fmt", "--check"]).gives(0, "");
}

#[test]
fn the_tutorial_works() {
    follow(GUIDES[0]);
}

#[test]
fn the_guide_to_a_policy_gate_works() {
    follow(GUIDES[1]);
}

#[test]
fn the_guide_to_a_detection_works() {
    follow(GUIDES[2]);
}
