//! A signal ends the input, and what a command holds is written.

use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use crate::live::{LiveRun, signal, wait_until};
use crate::scratch::Scratch;

/// Starts a command, and writes more blank lines than a pipe holds, so that it is surely reading.
fn reading(scratch: &Scratch, args: &[&str], records: &str) -> LiveRun {
    let mut run = LiveRun::start(scratch, args);
    run.write(records);
    run.write(&format!("{}\n", " ".repeat(999)).repeat(2_000));
    run
}

#[test]
fn counts_and_schemas_are_written_and_half_a_record_is_left_out() {
    let scratch = Scratch::new();
    let records = "{\"k\":1}\n{\"k\":1}\n{\"k\":2}\n";
    let commands: [(&[&str], &str); 4] = [
        (&["filter", "k > 0", "-c"], "3\n"),
        (&["filter", "k > 0", "--count-by", "k"], "2\t1\n1\t2\n"),
        (&["schema"], "k  number  3  100%\n"),
        (&["match", "-c", "SEQ(event a, event b) WHERE [k]"], "1\n"),
    ];
    for (args, out) in commands {
        for (name, status) in [("INT", 130), ("TERM", 143)] {
            let mut run = reading(&scratch, args, records);
            run.write("{\"k\":");
            let ran = run.signal(name).gives(status, out);
            assert_eq!(
                ran.err,
                "warning: stdin:2004: a signal ended the input here\n"
            );
        }
    }
}

#[test]
fn split_writes_while_the_pipe_is_idle_and_lists_its_files_at_a_signal() {
    let scratch = Scratch::new();
    let mut run = LiveRun::start(&scratch, &["split", "k", "--out", "o"]);
    run.write(
        &(1..=250)
            .map(|k| format!("{{\"k\":{k}}}\n"))
            .collect::<String>(),
    );
    let is_written = |k| {
        scratch
            .path(format!("o/{k}.ndjson"))
            .metadata()
            .is_ok_and(|file| file.len() > 0)
    };
    wait_until(|| (1..=250).all(is_written));
    let ran = run.signal("TERM");
    assert_eq!((ran.status, ran.out.lines().count()), (143, 250));
}

#[test]
fn events_that_wait_go_through_or_into_the_state() {
    let scratch = Scratch::new();
    let args = [
        "match",
        "SEQ(event e) RETURN e.n",
        "--time",
        "t",
        "--lateness",
        "1h",
    ];
    let records = "{\"n\":2,\"t\":1700000002}\n{\"n\":1,\"t\":1700000001}\n";
    reading(&scratch, &args, records)
        .signal("TERM")
        .gives(143, "1\n2\n");

    let args = [&args[..], &["--state", "st"]].concat();
    reading(&scratch, &args, records)
        .signal("TERM")
        .gives(143, "");
    scratch
        .run(&[&args[..], &["--drain"]].concat())
        .gives(0, "1\n2\n");
}

#[test]
fn a_named_pipe_without_a_writer_is_given_up() {
    let scratch = Scratch::new();
    scratch.shell("mkfifo pipe").gives(0, "");
    let scratch = scratch.file("first.ndjson", "{\"k\":1}\n");
    let run = LiveRun::start(
        &scratch,
        &["get", "k", "first.ndjson", "pipe", "first.ndjson"],
    );
    assert_eq!(run.line(), "1");
    run.signal("INT")
        .gives(130, "")
        .says("first.ndjson: it was not read");
}

#[test]
fn a_file_ends_early_and_a_second_signal_ends_a_blocked_write() {
    // This ends early in the second block, whose rest is more than a pipe holds. So the command is blocked on it.
    const READ_FIRST: usize = 50_000;
    let record = format!("{{\"k\":\"{}\"}}\n", "x".repeat(1_000));
    let scratch = Scratch::new().file("big.ndjson", record.repeat(20_000));
    let start = || {
        let mut command = scratch.command(&["filter", "k != null", "big.ndjson", "-j", "2"]);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        child
            .stdout
            .as_mut()
            .unwrap()
            .read_exact(&mut vec![0; READ_FIRST])
            .unwrap();
        signal(&child, "TERM");
        child
    };

    let output = start().wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(143));
    let written = READ_FIRST + output.stdout.len();
    assert!(written.is_multiple_of(record.len()) && written / record.len() < 20_000);

    let mut child = start();
    wait_until(|| {
        std::thread::sleep(Duration::from_millis(150));
        signal(&child, "INT");
        child.try_wait().unwrap().is_some()
    });
    assert_eq!(child.wait().unwrap().code(), Some(130));
}
