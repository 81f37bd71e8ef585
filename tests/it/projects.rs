//! `$use`, defaults, `--arg`, `--now` and `--keep`.

use crate::scratch::{Ran, Scratch};

fn project(files: &[(&str, &str)]) -> Scratch {
    files.iter().fold(Scratch::new(), |scratch, (name, text)| {
        scratch.file(name, text)
    })
}

#[track_caller]
fn assert_prints(ran: Ran, out: &str) {
    assert_eq!((ran.status, ran.out.trim_end()), (0, out), "{}", ran.err);
}

#[track_caller]
fn assert_refuses(ran: Ran, cause: &str) {
    assert!(ran.status == 2 && ran.err.contains(cause), "{ran:?}");
}

#[test]
fn a_spec_is_taken_once_and_before_those_that_use_it() {
    let scratch = project(&[
        (
            "shared/log.spec",
            "$use \"../a\"\n$def twice(n) = n * 2\n$when go => out.shared",
        ),
        (
            "a/one.spec",
            "$use \"../shared\"\n$use \"../shared/log.spec\"\n$when go => out.one",
        ),
        (
            "b/two.spec",
            "$use '../shared/'\n$use \"two.spec\"\n$when go => out.two",
        ),
    ]);
    let ran = scratch.pipe(
        r#"{"type":"go"}"#,
        &["stream", "-s", "a", "-s", "b", "-s", "./shared"],
    );
    let names: Vec<_> = ran
        .out
        .lines()
        .map(|line| line.split('"').nth(3).unwrap())
        .collect();
    assert_eq!(names, ["out.shared", "out.one", "out.two"], "{}", ran.err);
    let ran = scratch.pipe(
        "{}",
        &["get", "-s", "b", "-s", "shared/log.spec", "twice(4)"],
    );
    assert_prints(ran, "8");
}

#[test]
fn a_use_that_brings_nothing_is_refused() {
    for (path, cause) in [
        ("\"lib/rates\"", "write \"lib/rates.spec\""),
        ("\"nowhere\"", "cannot read"),
        ("\"data\"", "has no spec"),
        ("\"data/a.csv\"", "has no spec"),
        ("lib", "a path goes in quotes"),
        ("\"${x}\"", "expected text in quotes"),
    ] {
        let scratch = project(&[("lib/rates.spec", ""), ("data/a.csv", "a\n1")])
            .file("a.spec", format!("$use {path}"));
        let ran = scratch.run(&["check", "a.spec"]);
        assert!(ran.err.contains("a.spec:1"), "{ran:?}");
        assert_refuses(ran, cause);
    }
}

#[cfg(unix)]
#[test]
fn a_use_stays_in_the_repository() {
    let scratch = project(&[
        ("shared/a.spec", "$val n = 1"),
        ("teams/a/specs/a.spec", "$use \"../../../shared\""),
    ]);
    let get = "cd teams/a; echo {} | \"$0\" get -s specs n";
    assert_refuses(scratch.shell(get), "outside the project");
    assert_prints(
        scratch.shell(&format!("{get} --allow-read ../../shared")),
        "1",
    );
    assert_prints(scratch.file(".git/HEAD", "").shell(get), "1");
}

#[test]
fn one_plain_val_replaces_a_default_in_either_order() {
    let scratch = project(&[
        (
            "a.spec",
            "$val top ?= 100\n$val half = top / 2\n$val fee ?= {a: 1, b: 2}\n$val host ?= $host",
        ),
        ("prod.spec", "$val top = 8\n$val fee.b = 3\n$val host = 'p'"),
        ("other.spec", "$val top = 9"),
        ("again.spec", "$val top ?= 9"),
    ]);
    let get = |args: &[&str]| scratch.pipe("{}", &[&["get", "[half, fee, host]"], args].concat());
    assert_prints(
        get(&["-s", "a.spec", "--arg", "host=d"]),
        r#"[50,{"a":1,"b":2},"d"]"#,
    );
    assert_prints(
        get(&["-s", "a.spec", "-s", "prod.spec"]),
        r#"[4,{"a":1,"b":3},"p"]"#,
    );
    assert_prints(
        get(&["-s", "prod.spec", "-s", "a.spec"]),
        r#"[4,{"a":1,"b":3},"p"]"#,
    );
    for third in ["other.spec", "again.spec"] {
        assert_refuses(
            get(&["-s", "a.spec", "-s", "prod.spec", "-s", third]),
            "defined twice",
        );
    }
}

/// Runs `get` and `stream`, which load specs in different ways, with a spec that overrides defaults.
fn with_overrides(overrides: &str) -> [Ran; 2] {
    let defaults = "$val limit ?= 100\n$val fees ?= {card: 1, wire: {abroad: 2}}\n$when go => (payload = limit)";
    let scratch = project(&[("a.spec", defaults), ("prod.spec", overrides)]);
    [&["get", "limit"][..], &["stream", "--send", "go"]]
        .map(|args| scratch.pipe("{}", &[args, &["-s", "a.spec", "-s", "prod.spec"]].concat()))
}

#[test]
fn a_misspelt_override_is_refused() {
    for (overrides, cause) in [
        ("$val limt = 400", "did you mean `limit`?"),
        ("$val Limit = 400", "did you mean `limit`?"),
        ("$val fess.card = 3", "did you mean `fees`?"),
        ("$val fees.crad = 3", "did you mean `card`?"),
        ("$val fees.wire.abraod = 3", "did you mean `abroad`?"),
        ("val limit = 400", "a directive starts with `$`"),
        ("val fees.card ?= 4", "a directive starts with `$`"),
        ("use \"x\"", "a directive starts with `$`"),
    ] {
        for ran in with_overrides(overrides) {
            assert!(ran.err.contains("--> prod.spec:1:"), "{ran:?}");
            assert_refuses(ran, cause);
        }
    }
}

#[test]
fn a_near_name_that_is_meant_is_taken() {
    for overrides in [
        "$val limits = [1]\n$def most() = max(limits)",
        "$val limits ?= [1]",
        "$val limit = 100\n$val limits = [1]",
        "$val fees.cash = 0",
        "$val fees.card = 2\n$val fees.cart = 3",
        "use \"quotes\" for text\n\nval is short for value, as in x = 1",
    ] {
        for ran in with_overrides(overrides) {
            assert_prints(ran, "100");
        }
    }
}

#[test]
fn arguments_and_the_clock_reach_every_command() {
    let scratch = project(&[
        (
            "specs/a.spec",
            "$val start = now()\n$when ask => (payload = [$n + 1, start, now()])\n$when event => out (at = now())",
        ),
        (
            "stories/a.story",
            "$send ask\n$expect (payload[0] == 3, year(payload[1]) == 2031, year(payload[2]) == 2031)",
        ),
    ]);
    let flags = ["--arg", "n=2", "--now", "2031-05-01T00:00:00Z"];
    for command in [&["test"][..], &["run", "stories/a.story"], &["check"]] {
        let ran = scratch.run(&[command, &flags].concat());
        assert_eq!(ran.status, 0, "{ran:?}");
        assert_refuses(scratch.run(command), "--arg n=VALUE");
    }
    let stream = |more: &[&str]| {
        let args = [&["stream", "-s", "specs"], more, &flags].concat();
        scratch.pipe(r#"{"ts":"2020-01-01T00:00:00Z"}"#, &args)
    };
    let out_at = |time| format!(r#"{{"message":"out","args":{{"at":"{time}T00:00:00Z"}}}}"#);
    assert_prints(
        stream(&["--send", "ask"]),
        r#"[3,"2031-05-01T00:00:00Z","2031-05-01T00:00:00Z"]"#,
    );
    assert_prints(stream(&[]), &out_at("2031-05-01"));
    assert_prints(stream(&["--time", "ts"]), &out_at("2020-01-01"));
}

#[test]
fn a_story_fails_only_for_the_specs_that_it_loads() {
    let scratch = project(&[
        ("specs/good.spec", "$when a => (payload = 1)"),
        ("specs/broken.spec", "$when b => (payload = "),
        (
            "stories/good.story",
            "$use \"../specs/good.spec\"\n$send a\n$expect (payload == 1)",
        ),
        ("stories/all.story", "$send a\n$expect (payload == 1)"),
    ]);
    assert_eq!(scratch.run(&["test", "stories/good.story"]).status, 0);
    assert_eq!(scratch.run(&["check", "stories/good.story"]).status, 0);
    let ran = scratch.run(&["test"]);
    assert!(ran.out.contains("1 passed"), "{ran:?}");
    assert_refuses(ran, "broken.spec");
}

#[test]
fn stories_that_share_a_spec_cover_it_together() {
    let scratch = project(&[
        ("shared/a.spec", "$def adult(age) = age >= 18"),
        ("a/specs/a.spec", "$use \"../../shared\""),
        ("b/specs/b.spec", "$use \"../../shared\""),
        ("a/a.story", "$given {}\n$expect (adult(18), adult(19))"),
        ("b/b.story", "$given {}\n$expect (!adult(17))"),
    ]);
    let ran = scratch.run(&["test", "a", "b", "--fail-under", "100", "--mutate"]);
    assert_eq!(ran.status, 0, "{ran:?}");
}

#[test]
fn kept_fields_come_before_each_result_and_each_error() {
    let scratch = project(&[
        (
            "a.spec",
            "$when half (n > 0) => (payload = n / 2)\n$when both (n) => (payload = {n: n, id: 7})",
        ),
        ("a.csv", "ID,Full Name,n\n007,Ann,4\n7,,0\n"),
        (
            "a.ndjson",
            "{\"id\":7,\"a\":{\"b\":1},\"n\":2}\n{\"id\":8,\"n\":2}\n",
        ),
    ]);
    let send = |message, keep, file| {
        scratch.run(&[
            "stream", "-s", "a.spec", "--send", message, "--keep", keep, file,
        ])
    };
    let ran = send("half", "id, Full Name", "a.csv");
    let lines: Vec<_> = ran.out.lines().collect();
    assert_eq!(lines[0], r#"{"id":"007","Full Name":"Ann","result":2}"#);
    assert!(lines[1].starts_with(r#"{"id":7,"Full Name":"#), "{ran:?}");
    assert!(lines[1].contains(r#","error":"a.csv:3: "#), "{ran:?}");

    let ran = send("both", "id,a.b", "a.ndjson");
    let lines: Vec<_> = ran.out.lines().collect();
    assert_eq!(lines[0], r#"{"id":7,"a.b":1,"n":2}"#);
    assert!(
        lines[1].starts_with(r#"{"id":8,"a.b":null,"error":"#),
        "{ran:?}"
    );
    assert_refuses(ran, "another `id`");

    let ran = send("half", "Id", "a.ndjson");
    assert!(ran.err.contains("did you mean `id`"), "{ran:?}");
}

#[test]
fn check_looks_into_the_specs_that_are_used() {
    let scratch = project(&[
        (
            "shared/a.spec",
            "$table t (n: Int) : (r)\n| n | r |\n|---|---|\n| < 1 | a |",
        ),
        ("specs/a.spec", "$use \"../shared\""),
    ]);
    let ran = scratch.run(&["check"]);
    assert!(ran.status == 1 && ran.err.contains("has no row"), "{ran:?}");
}
