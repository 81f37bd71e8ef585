//! The examples in the README and `docs/` are run, and their output compared.

use std::path::{Path, PathBuf};

use crate::scratch::Scratch;

/// The pages that start in an empty folder, and that `guides` follows.
pub const GUIDES: [&str; 3] = [
    "docs/tutorial.md",
    "docs/guide-policy-gate.md",
    "docs/guide-detection.md",
];

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir("docs")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    docs.filter(|page| !GUIDES.iter().any(|guide| page == *guide))
        .chain(["README.md".into()])
        .collect()
}

/// The text of each fenced block with this mark.
fn blocks(page: &Path, mark: &str) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    text.split(&format!("\n```{mark}\n"))
        .skip(1)
        .map(|rest| rest[..rest.find("\n```").unwrap()].to_owned())
        .collect()
}

fn with_examples() -> Scratch {
    let files = ["specs", "stories"]
        .into_iter()
        .flat_map(walkdir::WalkDir::new)
        .map(|entry| entry.unwrap().into_path());
    files
        .filter(|path| path.is_file())
        .fold(Scratch::new(), |scratch, path| {
            scratch.file(path.to_str().unwrap(), std::fs::read(&path).unwrap())
        })
}

/// A line `...` stands for any lines.
pub fn fits(expected: &[&str], actual: &[&str]) -> bool {
    match (expected, actual) {
        (["...", rest @ ..], _) => (0..=actual.len()).any(|skipped| fits(rest, &actual[skipped..])),
        ([wanted, rest @ ..], [line, more @ ..]) => {
            wanted.trim_end() == line.trim_end() && fits(rest, more)
        }
        _ => expected.is_empty() && actual.is_empty(),
    }
}

#[cfg(unix)]
#[test]
fn console_examples_print_what_they_show() {
    let (mut wrong, mut count) = (Vec::new(), 0);
    for page in pages() {
        let scratch = with_examples();
        for example in blocks(&page, "console").iter().flat_map(|block| {
            format!("\n{block}")
                .split("\n$ ")
                .skip(1)
                .map(String::from)
                .collect::<Vec<_>>()
        }) {
            let lines: Vec<_> = example.trim_end().lines().collect();
            let (command, expected) =
                lines.split_at(1 + lines.iter().take_while(|line| line.ends_with('\\')).count());
            let ran = scratch.shell(&format!(
                "PATH=\"$(dirname \"$0\"):$PATH\"; exec 2>&1; {}",
                command.join("\n")
            ));
            if !fits(expected, &ran.out.trim_end().lines().collect::<Vec<_>>()) {
                wrong.push(format!(
                    "{}: {}\n{}",
                    page.display(),
                    command.join("\n"),
                    ran.out
                ));
            }
            count += 1;
        }
    }
    assert!(wrong.is_empty() && count > 10, "{}", wrong.join("\n"));
}

/// A block with an `$expect` is a story, and passes with the page's other blocks and `specs/` as its specs.
#[test]
fn spec_examples_load_and_story_examples_pass() {
    for page in pages() {
        let (stories, specs): (Vec<_>, Vec<_>) = blocks(&page, "verdict")
            .into_iter()
            .partition(|block| block.contains("$expect"));
        let is_quoted = |block: &&String| {
            walkdir::WalkDir::new("specs")
                .into_iter()
                .flatten()
                .any(|file| {
                    std::fs::read_to_string(file.path())
                        .is_ok_and(|spec| spec.contains(block.lines().next().unwrap()))
                })
        };
        let own: Vec<_> = specs
            .iter()
            .filter(|block| !is_quoted(block))
            .map(String::as_str)
            .collect();
        let scratch = with_examples().file("specs/page.spec", own.join("\n\n"));
        let checked = scratch.run(&["check", "specs"]);
        assert_eq!(checked.status, 0, "{}: {}", page.display(), checked.err);
        stories.iter().fold(scratch, |scratch, story| {
            let scratch = scratch.file("stories/page.story", story);
            let ran = scratch.run(&["test", "stories/page.story"]);
            assert_eq!(ran.status, 0, "{}: {}{}", page.display(), ran.out, ran.err);
            scratch
        });
    }
}

#[test]
fn the_table_of_functions_is_their_own_declarations() {
    let page = std::fs::read_to_string("docs/expressions.md").unwrap();
    let row = |function: &verdict::Function| {
        let aliases: String = function.names[1..]
            .iter()
            .map(|alias| format!(", `{alias}`"))
            .collect();
        let example = if function.example.is_empty() {
            String::new()
        } else {
            format!("`{}`", function.example)
        };
        format!(
            "| `{}`{aliases} | {} | {example} |\n",
            function.signature(),
            function.about
        )
    };
    let table: String = verdict::functions().map(row).collect();
    assert!(page.contains(&table), "the table should be:\n{table}");
}
