//! `--state`

use crate::live::LiveRun;
use crate::scratch::Scratch;

const PAIR: &str = "SEQ(open a, close b) WHERE [id] RETURN b.id";

#[test]
fn two_runs_give_what_one_does_wherever_the_input_is_cut() {
    let mut random = fastrand::Rng::with_seed(1);
    let row = |n: u64| {
        let kind = ["open", "close"][random.usize(..2)];
        format!(
            "{kind},{},{},{n}\n",
            random.u8(..9),
            1_700_000_000 + n + random.u64(..5)
        )
    };
    let rows: Vec<_> = (0..120).map(row).collect();
    let table = |rows: &[String]| format!("type,id,t,n\n{}", rows.concat());
    for result in ["", "RETURN [a.n, b.n]"] {
        let pattern =
            format!("SEQ(open a, close b, ~(open c)) WHERE [id] WITHIN 20 seconds {result}");
        let args = [
            "match",
            &pattern,
            "-i",
            "csv",
            "--time",
            "t",
            "--lateness",
            "5s",
        ];
        let whole = Scratch::new().pipe(table(&rows), &[&args[..], &["--drain"]].concat());
        assert!(whole.out.lines().count() > 10, "{whole:?}");
        for cut in [1, 40, 77, 119] {
            let scratch = Scratch::new();
            let first = scratch.pipe(
                table(&rows[..cut]),
                &[&args[..], &["--state", "st"]].concat(),
            );
            let second = scratch.pipe(
                table(&rows[cut..]),
                &[&args[..], &["--state", "st", "--drain"]].concat(),
            );
            assert_eq!(first.out + &second.out, whole.out);
        }
    }
}

#[test]
fn a_statements_window_goes_on() {
    let scratch = Scratch::new().file(
        "a.spec",
        "$epl r.sum\n  select sum(n?) as n from iotEvent#length(5)\n",
    );
    let args = ["stream", "-s", "a.spec", "--state", "st"];
    scratch
        .pipe("{\"n\":2}", &args)
        .gives(0, "{\"message\":\"r.sum\",\"args\":{\"n\":2}}\n");
    scratch
        .pipe("{\"n\":3}", &args)
        .gives(0, "{\"message\":\"r.sum\",\"args\":{\"n\":5}}\n");
}

#[test]
fn a_second_process_is_refused() {
    let scratch = Scratch::new();
    let args = ["match", "SEQ(event e) RETURN e.n", "--state", "st"];
    let mut first = LiveRun::start(&scratch, &args);
    first.write("{\"n\":1}\n");
    assert_eq!(first.line(), "1");
    scratch
        .run(&args)
        .gives(2, "")
        .says("st: it is in use by another process");
    first.close().gives(0, "");
    scratch.run(&args).gives(1, "");
}

#[test]
fn a_damaged_state_is_refused_by_name_and_left_alone() {
    let scratch = Scratch::new();
    let args = ["match", PAIR, "--state", "st"];
    scratch
        .pipe(r#"{"type":"open","id":1}"#, &args)
        .gives(1, "");
    let path = scratch.path("st/snapshot");
    let sound = std::fs::read(&path).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for damaged in [&flipped[..], &sound[..sound.len() - 1], b""] {
        std::fs::write(&path, damaged).unwrap();
        scratch.run(&args).gives(2, "").says("st/snapshot");
        assert_eq!(std::fs::read(&path).unwrap(), damaged);
    }
}

#[test]
fn a_run_that_stops_or_has_another_clock_leaves_the_state_as_it_was() {
    let scratch = Scratch::new();
    let with = |more: &[&'static str]| [&["match", PAIR, "--state", "st"], more].concat();
    let open = |id| format!("{{\"type\":\"open\",\"id\":{id}}}\n");
    scratch.pipe(open(1), &with(&[])).gives(1, "");
    scratch
        .pipe(open(2) + &open(3), &with(&["--max-runs", "2"]))
        .gives(2, "")
        .says("stays as it was");
    scratch
        .run(&with(&["--time", "t"]))
        .gives(2, "")
        .says("had no time of their own");
    let closes = (open(1) + &open(2)).replace("open", "close");
    scratch.pipe(closes, &with(&[])).gives(0, "1\n");
}

#[test]
fn an_input_that_cannot_be_read_leaves_the_state_as_it_was() {
    let event = |kind, t| format!("{{\"type\":\"{kind}\",\"id\":1,\"t\":170000000{t}}}\n");
    for time in [&["--time", "t"][..], &[]] {
        let scratch = Scratch::new()
            .file("open.ndjson", event("open", 1))
            .file("close.ndjson", event("close", 2))
            .file("folder/.hidden", "")
            .file("other.csv", "type,name\nopen,1\n");
        let run = |files: &[&str]| {
            scratch.run(&[&["match", PAIR, "--state", "st"], time, files].concat())
        };
        run(&["open.ndjson"]).gives(1, "");
        for bad in ["typo.ndjson", "folder"] {
            run(&["close.ndjson", bad]).gives(2, "").says(bad);
        }
        // A table that lacks a column opens, and is refused only when it is read.
        run(&["close.ndjson", "other.csv"])
            .gives(2, "1\n")
            .says("stays as it was");
        run(&["close.ndjson"]).gives(0, "1\n");
    }
}

#[test]
fn a_state_that_is_gone_is_refused_until_its_folder_is_gone_too() {
    let scratch = Scratch::new();
    let run = || scratch.pipe("{}", &["match", PAIR, "--state", "st"]);
    run().gives(1, "");
    std::fs::remove_file(scratch.path("st/snapshot")).unwrap();
    run().gives(2, "").says("st/snapshot: it is gone");
    std::fs::remove_dir_all(scratch.path("st")).unwrap();
    run().gives(1, "");
}

#[cfg(unix)]
#[test]
fn a_signal_names_the_first_unread_line_of_each_merged_file() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    const LINES: u64 = 20_000;
    let file = |name: &str, start: u64| -> String {
        let line = |n| format!("{{\"at\":\"{name}:{n}\",\"t\":{}}}\n", start + n / 3);
        (1..=LINES).map(line).collect()
    };
    let scratch = Scratch::new()
        .file("a", file("a", 1_700_000_000))
        .file("b", file("b", 1_700_000_001))
        .file("c", file("c", 1_800_000_000));
    let args = [
        "match",
        "SEQ(event e) RETURN e",
        "--time",
        "t",
        "a",
        "b",
        "c",
    ];
    let mut command = scratch.command(&args);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // Its output is more than a pipe holds, so it cannot finish before the signal.
    let mut out = BufReader::new(child.stdout.take().unwrap());
    out.fill_buf().unwrap();
    crate::live::signal(&child, "TERM");
    let out = std::io::read_to_string(out).unwrap();
    let ended = child.wait_with_output().unwrap();
    let unread = |name: &str| {
        let line = 1 + out.matches(&format!("\"{name}:")).count();
        format!("warning: {name}:{line}: a signal ended the input here\n")
    };
    assert_eq!(ended.status.code(), Some(143));
    assert_eq!(
        String::from_utf8(ended.stderr).unwrap(),
        unread("a") + &unread("b") + "warning: c: it was not read, because of a signal\n"
    );
}
