//! `filter` on NDJSON: its flags, its warnings, threads and pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;

use crate::scratch::{PATIENCE, Scratch, on_file, pipe};

const LOG: &str = "{\"n\":1,\"at\":\"eu\"}\n{\"n\":2,\"at\":\"us\"}\n{\"n\":3,\"at\":\"us\"}\n";

#[test]
fn matches_come_out_byte_for_byte() {
    let log = " { \"n\" : 1.50 }\t\r\n\r\n\n{\"n\":0}\n{\"\\u006e\":2e0}";
    pipe(log, &["filter", "n > 1"])
        .gives(0, " { \"n\" : 1.50 }\t\r\n{\"\\u006e\":2e0}\n")
        .says_nothing();
}

#[test]
fn flags_are_those_of_grep() {
    let filter = |flags: &[&str]| pipe(LOG, &[&["filter", "n > 1"], flags].concat());
    filter(&["-v"]).gives(0, "{\"n\":1,\"at\":\"eu\"}\n");
    filter(&["-c"]).gives(0, "2\n");
    filter(&["-n", "-m", "1"]).gives(0, "2:{\"n\":2,\"at\":\"us\"}\n");
    filter(&["-c", "-m", "1"]).gives(0, "1\n");
    filter(&["-m", "0"]).gives(1, "");
    filter(&["-q"]).gives(0, "");
    pipe(LOG, &["filter", "-c", "n > 3"]).gives(1, "0\n");
    let scratch = Scratch::new().file("a", LOG).file("b", LOG);
    scratch
        .run(&["filter", "-c", "n > 1", "a", "b"])
        .gives(0, "a:2\nb:2\n");
    scratch
        .run(&["filter", "-nm1", "--select", "n", "n > 1", "a", "b"])
        .gives(0, "a:2:2\nb:2:2\n");
}

#[test]
fn select_and_count_by_give_values() {
    pipe(
        LOG,
        &["filter", "n > 2", "--select", "{at: upper(at), n: n / 2}"],
    )
    .gives(0, "{\"at\":\"US\",\"n\":1.5}\n");
    pipe(LOG, &["filter", "n > 1", "--select", "at", "-r"]).gives(0, "us\nus\n");
    pipe(LOG, &["filter", "n > 2", "--select", "zone"])
        .gives(0, "null\n")
        .says("no record has `zone`");
    pipe(
        format!("{LOG}{{}}"),
        &["filter", "true", "--count-by", "at"],
    )
    .gives(0, "2\t\"us\"\n1\t\"eu\"\n1\t(gap)\n");
}

#[test]
fn a_bad_line_is_reported_and_the_rest_are_judged() {
    let log =
        b"{\"n\":1,\"m\":\"cut\n{\"n\":2}\n{\"n\":3,\"m\":[01]}\n{\"n\":4,\"m\":\"\xff\"}\n{\"n\":5}}\n{\"n\":6}\n";
    let ran = on_file("a.log", log, &["filter", "n > 0"]).gives(2, "{\"n\":2}\n{\"n\":6}\n");
    ran.says("a.log:1:15: not valid JSON")
        .says("a.log:3:14:")
        .says("a.log:4:13: the text is not UTF-8")
        .says("a.log:5:8:");
    on_file("a.log", log, &["filter", "n > 0", "-c", "--skip-bad"])
        .gives(0, "2\n")
        .says("warning: a.log:1");
}

#[test]
fn twenty_bad_lines_are_shown_and_the_rest_counted() {
    let ran = pipe("oops\n".repeat(50) + LOG, &["filter", "-c", "true"])
        .gives(2, "3\n")
        .says("50 bad records");
    assert_eq!(ran.err.matches("not valid JSON").count(), 20);
}

#[test]
fn what_follows_the_last_wanted_match_does_not_count() {
    pipe("{\"n\":1}\noops\n", &["filter", "-m1", "n == 1"])
        .gives(0, "{\"n\":1}\n")
        .says_nothing();
    pipe("{\"n\":1}\n{}\n", &["filter", "-q", "--strict", "n == 1"])
        .gives(0, "")
        .says_nothing();
    let mixed = "{\"n\":\"x\"}\n{\"n\":1}\n{\"n\":[]}\n";
    let ran = pipe(mixed, &["filter", "-q", "n > 0 && gone != 1"]);
    assert!(
        !ran.says("`n` is text")
            .says("no record that was read has `gone`")
            .err
            .contains("list")
    );
    pipe("oops\n{\"n\":1}\n", &["filter", "-m1", "n == 1"]).gives(2, "{\"n\":1}\n");
}

#[test]
fn doubts_are_summed_up_at_the_end() {
    let log = "{\"ms\":1,\"d\":1}\n{\"ms\":\"slow\",\"d\":0}\n{\"ms\":\"slow\",\"d\":1,\"xs\":[{\"k\":1}]}\n";
    pipe(
        log,
        &[
            "filter",
            "-c",
            "ms > 5 || 1 / d > 5 || xs exists (x => x.size > 1) || (false && gone)",
        ],
    )
    .gives(1, "0\n")
    .says("`ms` is text, not a number, in 2 records, first at stdin:2")
    .says("division by zero, in 1 record, at stdin:2")
    .says("no record has `x.size`")
    .says("no record has `gone`");
    pipe(
        "{\"a\":1}\n{\"a\":2,\"b\":1}\n",
        &["filter", "-c", "a == 1 && b == 1"],
    )
    .gives(1, "0\n")
    .says_nothing();
}

#[test]
fn strict_stops_at_the_first_doubtful_record() {
    let log = "{\"total\":1}\n{\"totl\":1}\n{\"total\":1}\n";
    let ran =
        pipe(log, &["filter", "--strict", "--skip-bad", "total == 1"]).gives(2, "{\"total\":1}\n");
    ran.says("stdin:2: `total` is absent; did you mean `totl`?");
}

#[test]
fn any_number_of_threads_keeps_the_order_and_the_line_numbers() {
    let line = |n: usize| match n {
        15_000 => "oops\n".into(),
        9_999 => format!("{{\"n\":{n},\"pad\":\"{}\"}}\n", "long ".repeat(500_000)),
        _ => format!("{{\"n\":{n},\"pad\":\"{}\"}}\n", "é".repeat(n % 97)),
    };
    let log: String = (1..20_000).map(line).collect();
    let expected: String = (3..20_000)
        .step_by(3)
        .filter(|&n| n != 15_000)
        .map(|n| format!("{n}:{}", line(n)))
        .collect();
    for threads in ["1", "2", "7"] {
        let args = ["filter", "-n", "-j", threads, "n % 3 == 0"];
        for ran in [pipe(&log, &args), on_file("big.ndjson", &log, &args)] {
            assert!(
                ran.says(":15000:1: not valid JSON").out == expected,
                "with {threads} threads"
            );
        }
    }
}

#[test]
fn a_live_pipe_gets_each_match_at_once_and_need_not_end() {
    let inputs = [
        ("ndjson", "", "{\"n\":1}\n"),
        ("json", "[\n", "{\"n\":1},\n"),
        ("csv", "n,m\n", "1,2\n"),
    ];
    for (format, start, record) in inputs {
        let scratch = Scratch::new();
        let mut command = scratch.command(&["filter", "-m3", "n == 1", "--select", "n"]);
        command.args(["-i", format].iter().filter(|_| format != "ndjson"));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut stdin, stdout) = (
            child.stdin.take().unwrap(),
            BufReader::new(child.stdout.take().unwrap()),
        );
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            stdout
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        stdin.write_all(start.as_bytes()).unwrap();
        for _ in 0..3 {
            stdin.write_all(record.as_bytes()).unwrap();
            assert_eq!(lines.recv_timeout(PATIENCE).as_deref(), Ok("1"), "{format}");
        }
        assert_eq!(
            lines.recv_timeout(PATIENCE),
            Err(mpsc::RecvTimeoutError::Disconnected)
        );
        assert!(child.wait().unwrap().success());
    }
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_ends_quietly() {
    Scratch::new()
        .shell("yes '{\"n\":1}' 2>/dev/null | $0 filter 'n == 1' | head -n 1")
        .gives(0, "{\"n\":1}\n")
        .says_nothing();
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_one_error() {
    let scratch = Scratch::new().file("a", LOG).file("b", "{}");
    for command in [
        "filter true a",
        "filter -c true a",
        "get n a",
        "eval true a",
        "schema a",
        "diff a b",
        "man",
        "completions zsh",
    ] {
        let ran = scratch
            .shell(&format!("$0 {command} > /dev/full"))
            .gives(2, "")
            .says("No space left");
        assert_eq!(ran.err.lines().count(), 1, "{command}");
    }
}

#[cfg(unix)]
#[test]
fn the_output_is_not_read_as_input() {
    let scratch = Scratch::new().file("a", LOG);
    scratch
        .shell("$0 filter true a >> a")
        .gives(2, "")
        .says("also the output");
    assert_eq!(scratch.read("a"), LOG);
}
