//! Folders as inputs, and files that are read side by side.

use std::io::Write;

use flate2::write::GzEncoder;
use itertools::Itertools;

use crate::scratch::{Ran, Scratch};

pub fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn run(scratch: &Scratch, line: &str) -> Ran {
    scratch.run(&line.split(' ').collect_vec())
}

#[test]
fn a_folder_is_read_in_the_order_of_names_and_rotated_files_keep_their_format() {
    let scratch = Scratch::new()
        .file("logs/app.csv.10", "n\n4\n")
        .file("logs/app.csv.2.gz", gzip("n\n3\n"))
        .file("logs/app.csv", "n\n2\n")
        .file("logs/a/b.yaml-20260301", "n: 1\n")
        .file("logs/web.log", "{\"n\":5}\n");
    run(&scratch, "get n logs")
        .gives(0, "1\n2\n3\n4\n5\n")
        .says_nothing();
    run(&scratch, "filter -c n>0 logs/a").gives(0, "logs/a/b.yaml-20260301:1\n");
    run(&scratch, "eval n>0 logs/a").gives(0, "logs/a/b.yaml-20260301:1: true\n");
    run(&scratch, "schema logs/a").gives(0, "n  number  1  100%\n");
}

#[test]
fn what_is_left_out_is_named() {
    let scratch = Scratch::new()
        .file("logs/a.ndjson", "1\n")
        .file("logs/README", "Logs.\n")
        .file("logs/chart.PNG", "\0")
        .file("logs/.git/HEAD", "ref\n")
        .file("logs/._a.ndjson", "\0");
    run(&scratch, "get this logs")
        .gives(0, "1\n")
        .says("is hidden is left out: logs/._a.ndjson, logs/.git\n")
        .says("by its name is left out: logs/README, logs/chart.PNG\n");
    let scratch = scratch.file("logs/unknown.bin", "?\n");
    run(&scratch, "get this logs")
        .gives(2, "1\n")
        .says("error: logs/unknown.bin:1");
}

#[test]
fn a_file_beside_its_packed_copy_gets_a_warning() {
    let scratch = Scratch::new()
        .file("logs/a.1", "1\n")
        .file("logs/a.1.gz", gzip("2\n"));
    run(&scratch, "get this logs")
        .gives(0, "1\n2\n")
        .says("both logs/a.1 and logs/a.1.gz are read");
}

#[test]
fn a_folder_with_nothing_to_read_is_an_error() {
    let scratch = Scratch::new().file("logs/old/.keep", "");
    scratch
        .pipe("1\n", &["filter", "true", "logs"])
        .gives(2, "")
        .says("logs: the folder has no file to read");
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_no_file_is_read_twice() {
    let scratch = Scratch::new()
        .file("logs/day/b.csv", "n\n1\n")
        .file("elsewhere/c.csv", "n\n2\n");
    let links = "cd logs; ln -s day/b.csv a; ln -s day current; ln -s .. day/up; mkfifo pipe
        ln -s ../elsewhere x; ln -s ../elsewhere y; ln -s ../elsewhere/c.csv z.csv";
    scratch.shell(links).gives(0, "");
    run(&scratch, "get n logs")
        .gives(0, "1\n2\n")
        .says("is not a regular file is left out: logs/pipe")
        .says("is read under another name");
    scratch
        .shell("ln -s gone logs/broken.csv; $0 get n logs")
        .gives(2, "1\n2\n")
        .says("error: logs/broken.csv");
}

#[cfg(unix)]
#[test]
fn a_command_does_not_read_its_own_output() {
    let scratch = Scratch::new().file("logs/a.ndjson", "{\"k\":\"x\"}\n");
    for _ in 0..2 {
        run(&scratch, "split k logs --out logs/by --force").gives(0, "1\tlogs/by/x.ndjson\n");
    }
    scratch
        .shell("$0 get k logs/by >logs/by/z.ndjson 2>logs/by/zz; cat logs/by/z.ndjson")
        .gives(0, "\"x\"\n");
    assert!(scratch.read("logs/by/zz").contains("this command writes"));
}

const PAIR: &str = "SEQ(open a, shut b) RETURN [a.ts, b.ts]";

fn rotated_events() -> Scratch {
    Scratch::new()
        .file("logs/app.log", "{\"type\":\"shut\",\"ts\":1772323202}\n")
        .file(
            "logs/app.log.1.gz",
            gzip("{\"type\":\"open\",\"ts\":1772323201}\n"),
        )
}

#[test]
fn rotated_events_are_merged_by_time_or_refused() {
    let scratch = rotated_events();
    let found = "[1772323201,1772323202]\n";
    scratch
        .run(&["match", PAIR, "logs", "--time", "ts"])
        .gives(0, found);
    scratch
        .run(&["match", PAIR, "logs"])
        .gives(2, "")
        .says("logs/app.log comes before logs/app.log.1.gz");
    scratch
        .run(&["match", PAIR, "logs/app.log", "logs/app.log.1.gz"])
        .gives(1, "")
        .says("warning: logs/app.log comes before");
    let oldest_first = scratch.run(&["match", PAIR, "logs/app.log.1.gz", "logs/app.log"]);
    assert!(!oldest_first.gives(0, found).err.contains("comes before"));
}

/// Some files are too long for a thread to finish, some are cut short, and there are more than it may be ahead.
#[test]
fn files_side_by_side_give_what_one_thread_gives() {
    let mut random = fastrand::Rng::with_seed(16);
    let mut scratch = Scratch::new();
    let mut ts = 1_772_323_200;
    for number in 0..300 {
        let (lines, padding) = match number % 100 {
            7 => (60, 100_000),
            _ => (random.usize(..20), 10),
        };
        let mut text = String::new();
        for _ in 0..lines {
            ts += 1;
            let kind = random.choice(["open", "shut", "other"]).unwrap();
            let pad = "x".repeat(padding);
            text += &format!("{{\"type\":\"{kind}\",\"ts\":{ts},\"pad\":\"{pad}\"}}\n");
        }
        if number % 60 == 1 {
            text += "bad\n";
        }
        let mut packed = gzip(&text);
        if number == 150 {
            packed.pop();
        }
        scratch = match number % 2 {
            0 if number != 150 => scratch.file(&format!("logs/{number}.ndjson"), text),
            _ => scratch.file(&format!("logs/{number}.ndjson.gz"), packed),
        };
    }
    let pair = "SEQ(open a, shut b) WHERE b.ts == a.ts + 1 RETURN a.ts";
    let commands: [&[&str]; 5] = [
        &["filter", "true", "-n"],
        &["filter", "type == 'open'", "-m2", "-C1"],
        &["get", "ts"],
        &["match", pair],
        &["match", pair, "--time", "ts"],
    ];
    for command in commands {
        let run = |threads| scratch.run(&[command, &["logs", "-j", threads]].concat());
        let alone = run("1");
        let several = run("3");
        assert!(alone.out.lines().count() > 100, "{}", alone.err);
        assert!(alone.out == several.out, "{command:?}");
        assert_eq!((alone.status, alone.err), (several.status, several.err));
    }
    let times = run(&scratch, "get ts logs").out;
    let expected = (1_772_323_201..=ts).map(|ts| ts.to_string());
    assert!(times.lines().eq(expected));
}
