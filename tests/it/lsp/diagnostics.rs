//! Mistakes as one types, the findings of `check`, and a story's failures.

use serde_json::json;

use super::{Client, SPEC, STORY};

#[test]
fn an_unsaved_edit_shows_its_mistakes_in_other_files_until_it_is_undone_or_closed() {
    let user = "specs/b.spec";
    let mut client = Client::new(&[
        (SPEC, "$def net(x) = x / 2"),
        (user, "$when a.b (x) => (payload = net(x))"),
        (STORY, "$send a.b (x = 2)\n$expect (payload == 1)"),
    ]);
    client.open(SPEC);
    client.open(STORY);
    client.replace(SPEC, "net", "half");
    assert_eq!(
        client.diagnostics(user, 1),
        ["net: there is no function `net`"]
    );
    assert!(
        client.diagnostics(STORY, 1)[0].contains("its specs do not load\nhelp: specs/b.spec:1")
    );
    client.replace(SPEC, "half", "net");
    client.diagnostics(user, 0);
    client.replace(SPEC, "net", "half");
    client.diagnostics(user, 1);
    client.close(SPEC);
    client.diagnostics(user, 0);
    client.diagnostics(STORY, 0);
}

#[test]
fn a_quick_fix_mends_the_text_in_every_encoding_and_with_any_line_ends() {
    for encoding in ["utf-8", "utf-16"] {
        for (mark, end) in [("", "\n"), ("", "\r\n"), ("\u{feff}", "\r\n")] {
            let mut client = Client::with(
                &[(SPEC, "")],
                &[],
                json!({"general": {"positionEncodings": [encoding]}}),
            );
            for prose in [String::new(), format!("Größe 😀{end}{end}")] {
                let text = format!("{mark}{prose}$val a = ['é😀', uper('x')]{end}");
                client.open_with(SPEC, &text.replace("uper", "upper"));
                client.replace(SPEC, "upper", "uper");
                let range = json!({"start": {"line": 0, "character": 0}, "end": {"line": 9, "character": 0}});
                let params = json!({"textDocument": {"uri": client.uri(SPEC)}, "range": range});
                let actions = client.request("textDocument/codeAction", params).unwrap();
                assert!(client.diagnostics(SPEC, 1)[0].starts_with("uper: there is no function"));
                assert_eq!(actions[0]["title"], "Write `upper`");
                assert_eq!(
                    client.applied(&actions[0]["edit"])[SPEC],
                    text.replace("uper", "upper")
                );
            }
        }
    }
}

#[test]
fn the_files_are_those_that_check_would_take() {
    let mut client = Client::with(
        &[
            ("shared/sums.md", "```verdict\n$def half(x) = x / 2\n```"),
            (
                "team/own.spec",
                "$use \"../shared\"\n$when a.b (x) => (payload = [half(x), $region])",
            ),
            (
                STORY,
                "$use \"../team/own.spec\"\n$send a.b (x = 2)\n$expect (payload[0] == 1)",
            ),
            (SPEC, "$def broken("),
            ("README.md", "$HOME is prose here."),
        ],
        &["--arg", "region=emea"],
        json!({}),
    );
    client.open(STORY);
    client.open("README.md");
    client.replace(STORY, "a.b", "a.c");
    assert!(client.diagnostics(STORY, 1)[0].starts_with("a.c: "));
    client.diagnostics("README.md", 0);
    client.open("shared/sums.md");
    client.replace("shared/sums.md", "half(x)", "half()");
    assert!(client.diagnostics("team/own.spec", 1)[0].starts_with("half(x): "));
}

#[test]
fn a_file_that_was_never_saved_is_checked_with_its_specs() {
    let mut client = Client::new(&[(SPEC, "$def net(x) = x\n$when a.b => c.d")]);
    client.open_with("specs/new/b.spec", "$val a = net(1) + lenn(2)");
    assert!(client.diagnostics("specs/new/b.spec", 1)[0].starts_with("lenn: "));
    client.open_with("stories/new.story", "$send a.b\n$expect not c.d");
    assert!(client.diagnostics("stories/new.story", 1)[0].starts_with("$expect not c.d: "));
}

#[test]
fn a_file_that_was_never_saved_has_the_findings_of_check() {
    let mut client = Client::new(&[(SPEC, "$when a.b => c.d")]);
    client.open_with("specs/new.spec", "$when z.z (q > 3 && q < 1) => y.y");
    assert!(client.diagnostics("specs/new.spec", 1)[0].contains("never"));
    client.open_with(
        "stories/new.story",
        "$when z.y (q > 3 && q < 1) => y.y\n$send a.b\n$expect c.d",
    );
    assert!(client.diagnostics("stories/new.story", 1)[0].contains("never"));
}

#[test]
fn a_mistake_in_a_tables_file_is_shown_there_saved_or_not() {
    let rows = "specs/rows.csv";
    let mut client = Client::new(&[
        (SPEC, "$table t (a, b) : (c) \"rows.csv\""),
        (
            rows,
            "\u{feff}a,b,c\r\n\"\"\"é\"\"\",> lenn(1),1\r\n-,-,2\r\n",
        ),
    ]);
    client.open(SPEC);
    assert!(client.diagnostics(rows, 1)[0].starts_with("lenn: "));
    client.close(SPEC);
    client.open(rows);
    client.replace(rows, "lenn", "abss");
    assert!(client.diagnostics(rows, 1)[0].starts_with("abss: "));
}

#[test]
fn the_findings_of_check_follow_with_their_examples_and_go_with_the_next_edit() {
    let table = "$table t (n: Int) : (out)\n| n | out |\n|-|-|\n| < 5 | a |\n| > 5 | b |\n";
    let mut client = Client::new(&[(SPEC, "")]);
    client.open(SPEC);
    client.replace(SPEC, "", table);
    assert!(client.diagnostics(SPEC, 1)[0].contains("example: {\"n\":5}"));
    client.replace(SPEC, "> 5", ">= 5");
    client.diagnostics(SPEC, 0);
}

#[test]
fn saving_shows_failed_expectations_in_place_and_errors_at_their_sends() {
    let mut client = Client::new(&[
        (SPEC, "$when a.b (x) => (payload = 6 / x)"),
        (
            STORY,
            "$cases\n| x | y |\n|-|-|\n| 2 | 3 |\n| 3 | 2 |\n\n$send a.b (x = row.x)\n$expect (payload == row.y)\n# End\n",
        ),
    ]);
    client.open(STORY);
    client.replace(STORY, "| 3 | 2 |", "| 3 | 7 |");
    client.diagnostics(STORY, 0);
    client.save(STORY);
    let failed = client.diagnostics(STORY, 1).remove(0);
    assert!(
        failed.starts_with("$expect (payload == row.y): ") && failed.contains("row 2"),
        "{failed}"
    );

    client.replace(STORY, "| 3 | 7 |", "| 3 | 2 |");
    client.replace(STORY, "# End\n", "# End\n$send a.b (x = 0)\n");
    client.save(STORY);
    let failed = client.diagnostics(STORY, 1).remove(0);
    assert!(
        failed.starts_with("$send a.b (x = 0): ") && failed.contains("a.spec:1"),
        "{failed}"
    );
}

#[test]
fn a_slow_story_holds_up_no_mistake_and_its_outdated_failures_are_dropped() {
    let spec = "$def fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2)\n$when a.b (n) => (payload = fib(n))";
    let mut client = Client::new(&[
        (SPEC, spec),
        (STORY, "$send a.b (n = 25)\n$expect (payload == 1)"),
    ]);
    client.open(STORY);
    client.diagnostics(STORY, 0);
    client.replace(STORY, "25", "lenn(1)");
    assert!(client.diagnostics(STORY, 1)[0].starts_with("lenn: "));
    client.replace(STORY, "lenn(1)", "3");
    client.save(STORY);
    assert!(client.diagnostics(STORY, 1)[0].contains("payload = 2"));
}

#[test]
fn a_story_in_an_editor_calls_no_host() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let spec = format!(
        "$when a.b => snakk.text (url = 'http://{}/')",
        listener.local_addr().unwrap()
    );
    let mut client = Client::new(&[(SPEC, &spec), (STORY, "$send a.b\n$expect snakk.text")]);
    client.open(STORY);
    assert!(client.diagnostics(STORY, 1)[0].contains("not allowed"));
    let trace = client
        .request("textDocument/hover", client.at(STORY, "$‸send"))
        .unwrap();
    assert!(trace.to_string().contains("not allowed"));
    assert_eq!(
        listener.accept().unwrap_err().kind(),
        std::io::ErrorKind::WouldBlock
    );
    assert_eq!(
        client
            .scratch
            .run(&["lsp", "--allow-net", "127.0.0.1"])
            .status,
        2
    );
}
