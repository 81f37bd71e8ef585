//! The clock of files and pipes: merging by time, wild times, and idle input.

use jiff::Timestamp;

use crate::live::LiveRun;
use crate::scratch::{Scratch, pipe};

const EACH: &str = "SEQ(event e) RETURN e.n";

/// An event for each number, that many seconds after a fixed time.
fn events(numbers: impl IntoIterator<Item = i64>) -> String {
    let event = |n| format!("{{\"n\":{n},\"t\":{}}}\n", 1_700_000_000 + n);
    numbers.into_iter().map(event).collect()
}

#[test]
fn several_inputs_give_what_their_sorted_records_do() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut files = [String::new(), String::new(), "type,k,t\n".into()];
    let mut sorted = String::new();
    for t in 1_700_000_000..1_700_020_000 {
        let kind = ["x", "y"][random.usize(..2)];
        let k = random.u8(..20);
        let json = format!("{{\"type\":\"{kind}\",\"k\":{k},\"t\":{t}}}\n");
        match random.usize(..3) {
            2 => files[2] += &format!("{kind},{k},{t}\n"),
            file => files[file] += &json,
        }
        sorted += &json;
    }
    let args = [
        "match",
        "SEQ(x a, y b) WHERE [k] WITHIN 9 seconds RETURN [a.t, b.t]",
        "--time",
        "t",
    ];
    let whole = pipe(sorted, &args);
    assert!(whole.out.lines().count() > 1_000);
    let scratch = Scratch::new()
        .file("a.ndjson", &files[0])
        .file("c.csv", &files[2])
        .file("empty.ndjson", "");
    scratch
        .pipe(
            &files[1],
            &[&args[..], &["c.csv", "empty.ndjson", "-", "a.ndjson"]].concat(),
        )
        .gives(0, &whole.out)
        .says_nothing();
}

#[test]
fn equal_times_go_in_the_order_of_the_files_and_errors_name_their_own() {
    let scratch = Scratch::new()
        .file("a.ndjson", "{\"n\":\"a\",\"t\":1700000002}\nbad\n")
        .file("b.ndjson", events([1, 2, 3]));
    let ran = scratch.run(&[
        "match",
        EACH,
        "--time",
        "t",
        "a.ndjson",
        "b.ndjson",
        "none.ndjson",
    ]);
    let ran = ran.gives(2, "1\n\"a\"\n2\n3\n").says("none.ndjson");
    assert_eq!(ran.err.matches("a.ndjson:2").count(), 1);
}

#[cfg(unix)]
#[test]
fn files_that_follow_each_other_are_not_all_open_at_once() {
    let add = |scratch: Scratch, day: i64| {
        scratch.file(&format!("{day}.ndjson"), events(day * 400..(day + 1) * 400))
    };
    (0..100)
        .fold(Scratch::new(), add)
        .shell("ulimit -n 40; \"$0\" match -c 'SEQ(event e)' --time t *.ndjson")
        .gives(0, "40000\n");
}

#[test]
fn a_wild_time_is_a_bad_record_and_makes_no_other_late() {
    let scratch = Scratch::new()
        .file("a.ndjson", events([1, 900_000, 3, 5]))
        .file("b.ndjson", events([2, 4, 6]))
        .file("c.ndjson", events([2_000_000_000, 1, 2]));
    let with = |more: &[&str]| {
        scratch.run(&[&["match", EACH, "--time", "t", "--max-ahead", "1h"], more].concat())
    };
    with(&["a.ndjson"])
        .gives(2, "1\n3\n5\n")
        .says("a.ndjson:2: its time")
        .says("--max-ahead");
    with(&["a.ndjson", "--skip-bad", "--lateness", "2s"]).gives(0, "1\n3\n5\n");
    with(&["a.ndjson", "b.ndjson", "--skip-bad"]).gives(0, "1\n2\n3\n4\n5\n6\n");
    with(&["c.ndjson", "--skip-bad"]).gives(0, "1\n2\n");
    pipe(events([1, 900_000]), &["match", EACH, "--time", "t"]).gives(0, "1\n900000\n");
}

#[test]
fn an_absurd_duration_is_refused() {
    for flag in ["--max-ahead", "--lateness", "--idle"] {
        pipe("", &["match", EACH, "--time", "t", flag, "99999999d"])
            .gives(2, "")
            .says("at most 100 years");
    }
}

#[test]
fn a_quiet_pipe_releases_events_and_closes_windows() {
    let pattern = "SEQ(beat a, ~(beat b)) WHERE [id] WITHIN 200 ms RETURN a.id";
    let scratch = Scratch::new().file("old.ndjson", "{\"type\":\"boot\",\"t\":1700000000}\n");
    // The first has shards, the second has none, and the third merges.
    let runs = [&[][..], &["--strict"], &["old.ndjson", "-"]].map(|more| {
        let args = [
            "match",
            pattern,
            "--time",
            "t",
            "--lateness",
            "100ms",
            "--idle",
            "50ms",
        ];
        let mut run = LiveRun::start(&scratch, &[&args[..], more].concat());
        run.write(&format!(
            "{{\"type\":\"beat\",\"id\":7,\"t\":\"{}\"}}\n",
            Timestamp::now()
        ));
        run
    });
    for run in runs {
        assert_eq!(run.line(), "7");
        run.close().gives(0, "");
    }
}

#[test]
fn a_slow_replay_gives_what_a_fast_one_does() {
    let scratch = Scratch::new().file("other.ndjson", events([4]));
    for (inputs, out) in [
        (&[][..], "1\n2\n3\n"),
        (&["other.ndjson", "-"], "1\n2\n3\n4\n"),
    ] {
        let args = [
            "match",
            EACH,
            "--time",
            "t",
            "--lateness",
            "1s",
            "--idle",
            "1ms",
        ];
        let mut run = LiveRun::start(&scratch, &[&args[..], inputs].concat());
        run.write(&events([1, 3]));
        std::thread::sleep(std::time::Duration::from_millis(1_200));
        run.write(&events([2]));
        run.close().gives(0, out).says_nothing();
    }
}

#[test]
fn the_time_that_a_pipe_was_quiet_is_no_jump() {
    let args = ["match", EACH, "--time", "t", "--max-ahead", "500ms"];
    let scratch = Scratch::new();
    let mut run = LiveRun::start(&scratch, &args);
    let start = Timestamp::now();
    run.write(&format!("{{\"n\":1,\"t\":\"{start}\"}}\n"));
    assert_eq!(run.line(), "1");
    let quiet = std::time::Duration::from_millis(700);
    std::thread::sleep(quiet);
    run.write(&format!("{{\"n\":2,\"t\":\"{}\"}}\n", start + quiet));
    run.close().gives(0, "2\n");
}
