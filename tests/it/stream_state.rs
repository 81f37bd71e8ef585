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
