//! Patterns and virtual time in stories.

use crate::scratch::{Ran, Scratch};

const SPEC: &str = "
$events (time = at, unit = s, lateness = 2s)
$val least = 5
$pattern x.rise
  SEQ(a{2} p[], ~(c n), b q) WHERE [k] and q.v > least WITHIN 10 seconds RETURN {k: q.k}
$pattern x.quiet
  SEQ(d p, ~(c n)) WITHIN 1 minute
$pattern x.next
  SEQ(e p, e q) WHERE strict_contiguity
$when x.rise => out.rise (k, at = now())
$when slow => ctx.sleep (duration = 61000)
$when tick (n) => ctx.set (total = (total ?? 0) + n) => out.total (total, before = payload ?? 0) => (payload = n)
";

fn test(story: &str, more: &[&str]) -> Ran {
    let scratch = Scratch::new()
        .file("specs/x.spec", SPEC)
        .file("stories/x.story", story);
    scratch
        .file(
            "stories/day.csv",
            "type,k,v,at\na,1,0,101\nb,1,9,103\na,1,0,102\n",
        )
        .run(&[&["test"], more].concat())
}

#[track_caller]
fn passes(story: &str) {
    let ran = test(story, &[]);
    assert_eq!((ran.status, ran.err.as_str()), (0, ""), "{}", ran.out);
}

#[track_caller]
fn fails(story: &str, lines: &[&str]) {
    let ran = test(story, &[]);
    assert_eq!(ran.status, 1, "{}{}", ran.out, ran.err);
    lines
        .iter()
        .for_each(|line| assert!(ran.out.contains(line), "{line:?} is not in {}", ran.out));
}

#[test]
fn a_feed_is_put_in_order_and_moves_the_clock() {
    passes(
        "$feed \"day.csv\"\n$expect out.rise (k == 1, at == '1970-01-01T00:01:43Z')\n$wait 1s\n$expect (now() == '1970-01-01T00:01:44Z')",
    );
}

#[test]
fn a_sent_record_is_read_as_the_events_options_say() {
    passes(
        "$send event (type = 'a', k = 1, at = 11)\n$send event (type = 'b', k = 1, v = 6, at = 12)
$send event (type = 'a', k = 1, at = 10)\n$expect x.rise
$send event (type = 'a', at = 5)\n$expect error (message == 'the event is 7s too late for the clock, which is at 1970-01-01T00:00:12Z')
$send event (type = 'tick', n = 1)\n$expect out.total",
    );
    fails(
        "$feed [{type: 'a'}, 3]\n$expect not x.rise",
        &[
            "record 1: the event has no time",
            "record 2: an event is an object",
        ],
    );
}

#[test]
fn each_record_starts_afresh_as_in_a_stream() {
    passes(
        "$feed [{type: 'tick', n: 1, at: 1}, {type: 'tick', n: 2, at: 2}]\n$expect out.total (total == 2, before == 0)",
    );
}

#[test]
fn sleeping_and_setting_the_clock_close_windows() {
    passes(
        "$send d\n$send slow\n$expect x.quiet\n$send d\n$clock '2030-01-01'\n$expect x.quiet\n$clock '2020-01-01'\n$send d\n$wait 2min\n$expect x.quiet",
    );
    fails(
        "$send d\n$clock '2020-01-01'\n$expect not x.quiet",
        &["the clock cannot go back"],
    );
    fails(
        "$wait 5\n$clock 'noon'\n$expect not x.quiet",
        &["expected a duration", "expected a time"],
    );
}

#[test]
fn a_story_overrides_a_constant_that_a_pattern_reads() {
    passes(
        "$send a\n$send a\n$send b (v = 3)\n$expect not x.rise\n$val least = 2\n$send b (v = 3)\n$expect x.rise",
    );
}

#[test]
fn each_row_of_cases_starts_from_the_same_runs() {
    passes(
        "$send a\n$cases\n| v |\n|---|\n| 6 |\n| 7 |\n\n$send a\n$send b (v = row.v)\n$expect 1 times x.rise",
    );
}

#[test]
fn a_failure_shows_how_far_the_nearest_run_got() {
    let opening = "the pattern at specs/x.spec:4 did not match";
    fails(
        "$send c\n$expect out.rise",
        &[opening, "no event has started or moved a run"],
    );
    fails(
        "$send a\n$send b (v = 9)\n$expect out.rise",
        &[opening, "its nearest run has 1 of 2 for `a{2} p[]`"],
    );
    let refused = "it failed on {\"v\":5}: `q.v > least` is false, with q.v = 5, least = 5";
    fails(
        "$send a\n$send a\n$send b (v = 5)\n$expect x.rise",
        &["has 2 for `a{2} p[]`, none for `b q`", refused],
    );
    fails(
        "$send a\n$send a\n$send c (id = 4)\n$send b (v = 9)\n$expect x.rise",
        &["`~(c n)` forbids {\"id\":4}"],
    );
    fails(
        "$send a\n$send a\n$wait 11s\n$send b (v = 9)\n$expect x.rise",
        &["its window closed, after 2025-01-01T00:00:10Z"],
    );
    fails(
        "$send d\n$wait 1min\n$expect x.quiet",
        &["it matches once its window has closed, after 2025-01-01T00:01:00Z"],
    );
    fails(
        "$send e\n$send d (id = 1)\n$expect x.next",
        &["must be contiguous, and {\"id\":1} came between"],
    );
}

#[test]
fn an_event_in_a_story_is_the_event_that_a_stream_would_see() {
    passes("$send event (type = 'tick', n = 1, at = 100)\n$expect out.total");
    passes(
        "$val total = 10\n$feed [{type: 'tick', n: 1, at: 100}]\n$expect out.total (total == 1)",
    );
    let rise = |last: u32| {
        format!(
            "$send a (k = 1, at = 100)\n$send a (k = 1, at = 101)\n$send b (k = 1, v = 9, at = {last})\n"
        )
    };
    passes(&(rise(110) + "$expect out.rise"));
    passes(&(rise(111) + "$expect not out.rise"));
}

#[test]
fn what_would_keep_a_pattern_from_being_tested_is_pointed_out() {
    let run = |spec: &str, story: &str| crate::stories::project(spec, story).run(&["test"]);
    run(
        "$pattern p.q\n  SEQ(a x) WHERE x.amont != 0",
        "$send a (amount = 0)\n$expect p.q",
    )
    .says("came with `amount`");
    let untimed = run(
        "$pattern p.q\n  SEQ(a x, b y) WITHIN 1 minute",
        "$feed [{type: 'a'}, {type: 'b'}]\n$expect p.q",
    );
    assert!(
        untimed.status == 1 && untimed.out.contains("these events have none"),
        "{untimed:?}"
    );
    let endless = run(
        "$pattern a\n  SEQ(a x)",
        "$send a\n$expect error (message contains '100 rounds')",
    );
    assert_eq!(endless.status, 0, "{endless:?}");
}
