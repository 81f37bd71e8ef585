//! Types every example letter by letter. What an editor sees is tested in `tests/it/lsp`.

use std::path::{Path, PathBuf};

use gen_lsp_types::{self as lsp, Uri};
use lsp_server::Request;
use serde_json::json;

use super::diagnostics::{self, Current};
use super::editor::Editor;
use super::requests::{answer_quickly, answer_slowly};
use super::snapshot::Snapshot;
use super::text::{Encoding, Text};
use crate::spec::in_parallel;
use crate::syntax::real_path;

/// One of these is asked at each letter, in turn, and all of them at the end of a line.
const METHODS: [&str; 8] = [
    "completion",
    "semanticTokens/full",
    "hover",
    "definition",
    "documentSymbol",
    "codeLens",
    "formatting",
    "prepareRename",
];

struct Example {
    path: PathBuf,
    text: String,
    /// The one spec that it goes with, since compiling all of them at each letter would be slow.
    spec: PathBuf,
}

fn files_in(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let wanted = paths.filter(|path| path.extension().is_some_and(|own| own == extension));
    wanted
        .map(|path| (real_path(&path), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn examples() -> Vec<Example> {
    let mut examples = Vec::new();
    for (path, text) in [files_in("specs", "spec"), files_in("stories", "story")].concat() {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let spec = Path::new("specs")
            .join(stem.split('-').next().unwrap())
            .with_extension("spec");
        examples.push(Example { path, text, spec });
    }
    for (_, page) in files_in("docs", "md") {
        for rest in page.split("\n```verdict\n").skip(1) {
            let text = &rest[..rest.find("```").unwrap()];
            let name = if text.contains("$expect") {
                "stories/typed.story"
            } else {
                "specs/typed.spec"
            };
            examples.push(Example {
                path: real_path(name.as_ref()),
                text: text.into(),
                spec: "specs/factorial.spec".into(),
            });
        }
    }
    examples.push(Example {
        path: real_path("specs/typed.md".as_ref()),
        text: "\u{feff}# É😀\r\n\u{200b}$when `é😀`.b (ü) => c.d (x = \"😀${ü.ß}\") /* 😀\r\n */\r$val é = '😀'".into(),
        spec: "specs/factorial.spec".into(),
    });
    examples
}

/// Gives the number of prefixes that had a mistake.
fn type_in(example: &Example) -> usize {
    let uri = Uri::from_file_path(&example.path).unwrap();
    let mut editor = Editor::default();
    editor.suite.specs = vec![example.spec.clone()];
    let mut broken = 0;
    for (turn, (end, next)) in example.text.char_indices().enumerate() {
        editor.open(uri.clone(), 1, &example.text[..end]);
        let snapshot = Snapshot::new(&editor);
        broken += diagnostics::mistakes(&snapshot).len().min(1);
        let position = editor.buffers[&uri].text.position(end);
        for (own_turn, method) in METHODS.into_iter().enumerate() {
            if next == '\n' || own_turn == turn % METHODS.len() {
                let params = json!({"textDocument": {"uri": uri}, "position": position});
                let request = Request::new(1.into(), format!("textDocument/{method}"), params);
                let answer = answer_quickly(&snapshot, &Current::default(), &request)
                    .unwrap_or_else(|| answer_slowly(&snapshot, &request));
                assert!(
                    answer.is_ok() || method == "prepareRename",
                    "{answer:?}: {}",
                    &example.text[..end]
                );
            }
        }
    }
    broken
}

#[test]
fn no_prefix_of_an_example_stops_the_server() {
    let examples = examples();
    let broken: usize = in_parallel(&examples, type_in).into_iter().sum();
    assert!(examples.len() > 40 && broken > 5000, "{broken}");
}

#[test]
fn positions_count_the_editors_units_on_lines_with_any_ends() {
    let content = "a😀é\r\nb\rc\n";
    for (encoding, width) in [(Encoding::Utf8, 7), (Encoding::Utf16, 4)] {
        let text = Text::new(content, encoding);
        assert_eq!(text.position(7), lsp::Position::new(0, width));
        assert_eq!(text.position(11), lsp::Position::new(2, 0));
        for (offset, _) in content.char_indices().filter(|&(offset, _)| offset != 8) {
            assert_eq!(text.offset(text.position(offset)), offset);
        }
        assert_eq!(text.offset(lsp::Position::new(0, 2)), 1);
        assert_eq!(text.offset(lsp::Position::new(0, 99)), 7);
        assert_eq!(text.offset(lsp::Position::new(99, 0)), content.len());
    }
}
