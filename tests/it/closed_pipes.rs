//! The status of a command whose reader has left.

use std::process::Stdio;

use crate::scratch::Scratch;

/// Runs a command whose stdout is closed from the start. Gives its status and its stderr.
fn unread(args: &[&str]) -> (i32, String) {
    let scratch = Scratch::new()
        .file("good.ndjson", "{\"n\":1}\n{\"n\":2}\n")
        .file("other.ndjson", "{\"n\":3}\n")
        .file("bad.ndjson", "{\"n\":\n{\"n\":2}\n")
        .file(
            "a.spec",
            "$when event => a.b (share = 1 / (n - 1))\n$when c.d (n) => (payload = n)",
        );
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = scratch
        .command(args)
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

const RECORD_COMMANDS: [&[&str]; 7] = [
    &["filter", "n > 0"],
    &["filter", "-c", "n > 0"],
    &["get", "n"],
    &["split", "n", "--out", "parts"],
    &["match", "SEQ(event e)"],
    &["match", "-c", "SEQ(event e)"],
    &["stream", "-s", "a.spec", "--send", "c.d"],
];

#[test]
fn a_record_command_exits_with_the_status_so_far() {
    for command in RECORD_COMMANDS {
        assert_eq!(
            unread(&[command, &["good.ndjson"]].concat()),
            (0, String::new()),
            "{command:?}"
        );
        assert_eq!(
            unread(&[command, &["bad.ndjson"]].concat()).0,
            2,
            "{command:?}"
        );
    }
    assert_eq!(unread(&["schema", "bad.ndjson"]).0, 2);
    assert_eq!(unread(&["stream", "-s", "a.spec", "good.ndjson"]).0, 2);
    assert_eq!(unread(&["filter", "-c", "n > 9", "good.ndjson"]).0, 1);
    assert_eq!(
        unread(&["match", "-c", "SEQ(event e) WHERE e.n > 9", "good.ndjson"]).0,
        1
    );
}

#[test]
fn an_answer_about_all_the_input_is_no_pass_unless_it_was_given() {
    assert_eq!(
        unread(&["eval", "n > 0", "good.ndjson"]),
        (2, String::new())
    );
    assert_eq!(
        unread(&["diff", "good.ndjson", "other.ndjson"]),
        (2, String::new())
    );
}

#[test]
fn help_may_be_left_unread() {
    for command in [&["--help"][..], &["man"], &["completions", "bash"]] {
        assert_eq!(unread(command), (0, String::new()), "{command:?}");
    }
}
