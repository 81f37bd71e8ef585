//! `$forall` in stories.

use crate::scratch::{Ran, Scratch};

const SPEC: &str = r#"
$val adult = 18
$when loan.decide (age, income)
=> (payload = if income > 900000 || age >= adult then "ACCEPT" else "DECLINE")
=> $if (payload == "ACCEPT") pay.out (amount = income * 10%)

$when area.of (w, h) => (payload = w * h)
$when share.of (n) => (payload = 100 / n)
$when quote.get (n) => snakk.json (url = "http://localhost:1/") => (payload = payload + n)
"#;

fn test(story: &str, flags: &[&str]) -> Ran {
    let scratch = Scratch::new().file("a.spec", SPEC).file("a.story", story);
    scratch.run(&[&["test", "a.story", "-s", "a.spec"], flags].concat())
}

#[track_caller]
fn shows(ran: Ran, status: i32, parts: &[&str]) {
    assert_eq!(ran.status, status, "{ran:?}");
    for part in parts {
        assert!(ran.out.contains(part), "{part:?} is not in {}", ran.out);
    }
}

const SOUND: &str = "$forall loan.decide (age < 18, income <= 900000)\n$expect not pay.out\n";

#[test]
fn a_proof_shows_in_every_format() {
    shows(
        test(SOUND, &["--strict"]),
        0,
        &["$expect not pay.out  [proved]"],
    );
    shows(test(SOUND, &["--format", "json"]), 0, &["\"proved\""]);
    shows(test(SOUND, &["--format", "tap"]), 0, &["\n# proved\n"]);
    shows(
        test(SOUND, &["--format", "junit"]),
        0,
        &["<system-out>proved"],
    );
}

#[test]
fn a_failure_is_a_send_with_its_trace() {
    let story = "$forall loan.decide (age == 17, income: Number)\n$expect not pay.out\n";
    let example = "example: $send loan.decide (age = 17, income = 900001)";
    shows(
        test(story, &[]),
        1,
        &[example, "pay.out (amount = 90000.1)"],
    );
}

#[test]
fn an_error_or_a_doubt_for_some_input_fails() {
    let story = "$forall share.of (n: Int)\n$expect not pay.out\n";
    shows(test(story, &[]), 1, &["example: $send share.of (n = 0)"]);
    let story =
        "$forall loan.decide (age < 18, income is object)\n$expect (payload == \"DECLINE\")\n";
    shows(test(story, &[]), 1, &["rests on a doubt"]);
}

#[test]
fn what_is_not_proved_fails_only_a_strict_run() {
    let story =
        "$forall area.of (w: Int, h: Int, w in [1..9], h in [1..9])\n$expect (payload > 0)\n";
    shows(
        test(story, &[]),
        0,
        &["inputs, not proved]", "`w * h` is beyond"],
    );
    shows(test(story, &["--strict"]), 1, &["not proved"]);
}

#[test]
fn it_sees_vals_and_mocks_and_calls_no_network() {
    shows(
        test(&format!("$val adult = 16\n{SOUND}"), &[]),
        1,
        &["example: "],
    );
    let story = "$forall quote.get (n: Int, n in [1..9])\n$expect (payload > 5)\n";
    shows(test(story, &[]), 1, &["add a `$mock`"]);
    let mocked = format!("$mock snakk.json => (payload = 5)\n\n{story}");
    shows(test(&mocked, &[]), 0, &["[proved]"]);
}

#[test]
fn one_that_tests_nothing_is_an_error() {
    let refused = [
        (
            "$forall area.of (w < 1, w > 2)\n$expect (payload > 0)",
            "no input fits",
        ),
        (
            "$val w = 1\n$val k = 1\n$forall area.of (k < 2)\n$expect (payload > 0)",
            "`k` is a variable",
        ),
        (
            "$forall area.of (w)\n$val k = 1\n$expect (payload > 0)",
            "cut off from its `$forall`",
        ),
        (
            "$forall area.* (w)\n$expect (payload > 0)",
            "the name of one message",
        ),
        (
            "$forall area.of (w)\n$expect overall not pay.out",
            "sees no other send",
        ),
    ];
    for (story, mistake) in refused {
        assert_eq!(test(story, &[]).says(mistake).status, 2);
    }
}
