//! Which files an audit reads, and in what order.

use crate::scratch::{Ran, Scratch};

fn project() -> Scratch {
    Scratch::new().file("specs/a.spec", "$policy small require n < 5 else @file")
}

fn failing_files(ran: &Ran) -> Vec<String> {
    let file = |line: &str| {
        let finding: serde_json::Value = serde_json::from_str(line).unwrap();
        assert_eq!(finding["file"], finding["message"]);
        finding["file"].as_str().unwrap().to_owned()
    };
    ran.out.lines().map(file).collect()
}

#[cfg(unix)]
#[test]
fn a_folder_is_walked_with_hidden_files_and_without_what_git_ignores() {
    for is_repository in [true, false] {
        let mut scratch = project()
            .file(".gitignore", "build/\n*.local.yaml\n")
            .file(".ignore", "b.json")
            .file("notes.txt", "n: 9")
            .file("b.json", r#"{"n": 9}"#)
            .file("c.toml", "n = 9");
        for name in [
            ".github/ci.yml",
            "a/b.YAML",
            "build/x.yaml",
            "a/x.local.yaml",
        ] {
            scratch = scratch.file(name, "n: 9");
        }
        if is_repository {
            scratch = scratch.file(".git/x.yaml", "n: 9");
        }
        scratch.shell("ln -s .. a/up; ln -s gone a/broken");
        let all = [".github/ci.yml", "a/b.YAML", "b.json", "c.toml"];
        for paths in [".", "", "-i yaml .", ". ./b.json"] {
            let ran = scratch.shell(&format!("\"$0\" audit {paths} --format json </dev/null"));
            assert_eq!(failing_files(&ran), all, "{paths}");
            assert_eq!(ran.status, 1, "{}", ran.err);
        }
        let named = scratch.run(&["audit", "build/x.yaml", "--format", "json"]);
        assert_eq!(failing_files(&named), ["build/x.yaml"]);
    }
}

#[test]
fn the_output_is_in_path_order_on_any_number_of_threads() {
    let names: Vec<_> = (0..1100).map(|n| format!("data/{n:04}.yaml")).collect();
    let scratch = names
        .iter()
        .fold(project(), |scratch, name| scratch.file(name, "n: 9"));
    for threads in ["1", "4"] {
        let ran = scratch.run(&["audit", "data", "--format", "json", "-j", threads]);
        assert_eq!(failing_files(&ran), names);
    }
}

#[test]
fn what_cannot_be_read_is_an_error_and_stops_nothing() {
    let scratch = project()
        .file("data/a.yaml", "n: [")
        .file("data/b.yaml", "n: 9")
        .file("empty/notes.txt", "");
    let paths = ["audit", "gone.yaml", "empty", "data", "--format", "json"];
    let ran = scratch
        .run(&paths)
        .says("gone.yaml: ")
        .says("data/a.yaml:")
        .says("empty: it has no file");
    assert_eq!(failing_files(&ran), ["data/b.yaml"]);
    assert_eq!(ran.status, 2);
    let skipping = scratch.run(&["audit", "data", "--skip-bad"]);
    assert_eq!(skipping.says("warning: data/a.yaml:").status, 1);
}

#[cfg(unix)]
#[test]
fn a_pipe_in_a_folder_is_refused_and_not_waited_for() {
    let scratch = project().file("data/a.yaml", "n: 1");
    let ran = scratch.shell("mkfifo data/b.json; ln -s gone data/c.json; \"$0\" audit data");
    assert_eq!(
        ran.says("b.json: it is not a regular file")
            .says("c.json: ")
            .status,
        2
    );
}

#[test]
fn stdin_is_audited_with_its_places() {
    let scratch = project();
    for (text, flags, place) in [
        ("n: 1\n---\nn: 9\n", &["-i", "yaml"][..], "stdin:3:4"),
        ("{\"n\": 1}\n{\"n\": 9}\n", &["-"], "stdin:2:7"),
        ("{\n  \"n\": 9\n}\n", &[], "stdin:2:8"),
    ] {
        let ran = scratch.pipe(text, &[&["audit"], flags].concat());
        assert!(ran.status == 1 && ran.out.contains(place), "{ran:?}");
    }
    assert_eq!(
        scratch.pipe("n: 9\n", &["audit"]).says("with -i,").status,
        2
    );
}
