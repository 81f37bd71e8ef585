//! `verdict fmt` on files. The style itself is tested beside the formatter.

use crate::scratch::{Scratch, pipe};

const LOOSE: &str = "$val größe=1\n";
const NEAT: &str = "$val größe = 1\n";

#[test]
fn specs_stories_and_markdown_are_rewritten_and_nothing_else() {
    let names = ["specs/a.spec", "specs/deep/b.md", "stories/c.story"];
    let others = ["specs/.hidden.spec", "specs/notes.txt", "elsewhere.spec"];
    let scratch = names
        .iter()
        .chain(&others)
        .fold(Scratch::new(), |scratch, name| scratch.file(name, LOOSE));
    let listed = names.join("\n") + "\n";
    scratch
        .run(&["fmt"])
        .gives(0, &listed)
        .says("3 files formatted, 0 unchanged");
    assert_eq!(names.map(|name| scratch.read(name)), [NEAT; 3]);
    assert_eq!(others.map(|name| scratch.read(name)), [LOOSE; 3]);
    scratch.run(&["fmt", "--check"]).gives(0, "");
}

#[test]
fn check_prints_a_diff_and_changes_nothing() {
    let scratch = Scratch::new().file("a.spec", LOOSE);
    let diff = format!("--- a.spec\n+++ a.spec\n@@ -1 +1 @@\n-{LOOSE}+{NEAT}");
    scratch.run(&["fmt", "--check", "a.spec"]).gives(1, &diff);
    assert_eq!(scratch.read("a.spec"), LOOSE);
}

#[test]
fn a_dash_is_stdin() {
    pipe(LOOSE, &["fmt", "-"]).gives(0, NEAT).says_nothing();
    pipe(NEAT, &["fmt", "--check", "-"]).gives(0, "");
    assert_eq!(pipe(LOOSE, &["fmt", "--check", "-"]).status, 1);
    pipe("$val a = (", &["fmt", "-"])
        .gives(2, "")
        .says("stdin:1");
    pipe(LOOSE, &["fmt", "-", "a.spec"]).gives(2, "");
}

#[test]
fn a_file_with_a_mistake_stays_and_the_others_are_formatted() {
    let broken = "$val a=1\n$val b=(\n";
    let scratch = Scratch::new().file("a.spec", broken).file("b.spec", LOOSE);
    let ran = scratch.run(&["fmt", ".", "gone.spec"]).gives(2, "b.spec\n");
    ran.says("a.spec:2")
        .says("cannot read gone.spec")
        .says("2 refused");
    assert_eq!(
        [scratch.read("a.spec"), scratch.read("b.spec")],
        [broken, NEAT]
    );
}

#[test]
fn an_encoding_is_kept_or_the_file_is_refused() {
    let little = |text: &str| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let big = |text: &str| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect::<Vec<_>>()
    };
    let latin = b"caf\xe9\n\n$val a=1\n".to_vec();
    let cut = [little(LOOSE), vec![b'x']].concat();
    for (before, status, after) in [
        (little(LOOSE), 0, little(NEAT)),
        (big(LOOSE), 0, big(NEAT)),
        (latin.clone(), 2, latin),
        (cut.clone(), 2, cut),
    ] {
        let scratch = Scratch::new().file("a.spec", before);
        assert_eq!(scratch.run(&["fmt", "a.spec"]).status, status);
        assert_eq!(std::fs::read(scratch.path("a.spec")).unwrap(), after);
    }
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = Scratch::new()
        .file("real/a.spec", LOOSE)
        .file("locked.spec", LOOSE);
    scratch.shell("chmod 640 real/a.spec && chmod 444 locked.spec && ln -s real/a.spec link.spec && mkfifo pipe.spec");
    let ran = scratch.run(&["fmt", "."]).gives(2, "link.spec\n");
    ran.says("locked.spec: it is read-only")
        .says("pipe.spec: it is not a regular file");
    assert!(scratch.path("link.spec").is_symlink());
    assert_eq!(
        [scratch.read("real/a.spec"), scratch.read("locked.spec")],
        [NEAT, LOOSE]
    );
    let mode = scratch
        .path("real/a.spec")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o640);
    assert_eq!(scratch.list("real"), ["a.spec"]);
}
