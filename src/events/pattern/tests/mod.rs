//! The matcher, held against a search through every choice of events.

mod brute_force;

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Arrival, PatternMatcher, Projected, Watcher};
use crate::expr::{Definitions, Node, Observer};
use crate::spec::queries::pattern::SequencePattern;
use crate::syntax::{Source, parse_query};
use crate::value::Value;
use brute_force::{PatternCase, TestEvent};

/// The numbers of each step's events.
type Found = Vec<Vec<usize>>;

fn compile(text: &str) -> Arc<SequencePattern> {
    let compiled = parse_query(&Source::new("test", text))
        .and_then(|query| SequencePattern::compile(&query, &Definitions::default()));
    Arc::new(compiled.unwrap_or_else(|diagnostics| panic!("{diagnostics}")))
}

/// Under this watcher, each partial match is a run of its own.
struct Unshared;

impl Observer<'_> for Unshared {}

impl Watcher for Unshared {
    const FOLLOWS_RUNS: bool = true;
}

fn push(matcher: &mut PatternMatcher, number: usize, event: &TestEvent) {
    push_watched(matcher, number, event, &mut ());
}

fn push_watched(
    matcher: &mut PatternMatcher,
    number: usize,
    event: &TestEvent,
    watcher: &mut impl Watcher,
) {
    let TestEvent {
        kind,
        key,
        value,
        time,
    } = *event;
    let json = format!(r#"{{"n":{number},"k":{key},"v":{value}}}"#);
    let record = Projected::new(&Value::from_json(&json), &matcher.pattern.paths);
    let arrival = Arrival {
        kind: matcher.pattern.kind(kind),
        is_record: true,
        identity: number as u128,
        fields: record.fields(),
    };
    matcher
        .push(&arrival, Timestamp::from_second(time).unwrap(), watcher)
        .unwrap();
}

fn found(matcher: &mut PatternMatcher) -> Vec<Found> {
    let number = |event: Value<'_>| {
        event
            .get("n")
            .unwrap()
            .as_number()
            .unwrap()
            .as_i64()
            .unwrap() as usize
    };
    let numbers = |(_, step)| {
        if let Value::List(list) = step {
            list.iter().map(number).collect()
        } else {
            vec![number(step)]
        }
    };
    let pattern = matcher.pattern.clone();
    let matches = matcher.matches().collect_vec();
    let steps = matches.iter().map(|found| found.steps(&pattern));
    steps
        .map(|steps| {
            if let Value::Object(steps) = steps {
                steps.iter().map(numbers).collect()
            } else {
                panic!()
            }
        })
        .collect()
}

/// The matches after each event and then on draining, with a snapshot and restore before the event `break_at`.
fn run(
    text: &str,
    events: &[TestEvent],
    break_at: usize,
    watcher: &mut impl Watcher,
) -> Vec<Vec<Found>> {
    let mut matcher = PatternMatcher::new(compile(text));
    let mut all = Vec::new();
    for (number, event) in events.iter().enumerate() {
        if number == break_at {
            let bytes = postcard::to_stdvec(&matcher.save()).unwrap();
            matcher =
                PatternMatcher::restore(compile(text), &postcard::from_bytes(&bytes).unwrap())
                    .unwrap();
        }
        push_watched(&mut matcher, number, event, watcher);
        all.push(found(&mut matcher));
    }
    matcher.drain(Timestamp::MAX, &mut ());
    all.push(found(&mut matcher));
    assert_eq!(matcher.held(), matcher.suppressed());
    all
}

proptest! {
    #![proptest_config(Config { cases: 6000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn agrees_with_brute_force_whenever_it_is_restored(case in PatternCase::any(), events in TestEvent::stream(4..11), break_at in 0..16_usize) {
        prop_assert_eq!(run(&case.text(), &events, break_at, &mut ()), case.matches(&events), "{}", case.text());
    }

    #[test]
    fn alerts_agree_with_brute_force(case in PatternCase::alert(), events in TestEvent::stream(6..12), break_at in 0..16_usize) {
        prop_assert_eq!(run(&case.text(), &events, break_at, &mut ()), case.matches(&events), "{}", case.text());
    }
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn sharing_lists_changes_no_match(
        case in PatternCase::any().prop_filter("too many runs", PatternCase::suits_long_streams),
        events in TestEvent::stream(60..90),
        break_at in 0..120_usize,
    ) {
        let text = case.text();
        prop_assert_eq!(run(&text, &events, break_at, &mut ()), run(&text, &events, usize::MAX, &mut Unshared), "{}", text);
    }

    #[test]
    fn shortcuts_change_no_match(
        case in PatternCase::alert().prop_filter("too many runs", PatternCase::suits_long_streams),
        events in TestEvent::stream(60..90),
        break_at in 0..120_usize,
    ) {
        let text = case.text();
        prop_assert_eq!(run(&text, &events, break_at, &mut ()), run(&text, &events, usize::MAX, &mut Unshared), "{}", text);
    }
}

/// A matcher that has taken this many events of the type `a`, a second apart and with four values.
fn flooded(text: &str, count: usize) -> PatternMatcher {
    let mut matcher = PatternMatcher::new(compile(text));
    for number in 0..count {
        let event = TestEvent {
            kind: "a",
            key: 0,
            value: number as i64 % 4,
            time: number as i64,
        };
        push(&mut matcher, number, &event);
        assert!(!matcher.has_matches(), "{text}");
    }
    matcher
}

#[test]
fn a_flood_is_one_run_and_its_snapshot_has_each_event_once() {
    for text in [
        "SEQ(a{5,} x[], b y) WHERE [k] WITHIN 1 hour AFTER MATCH SKIP PAST LAST",
        "SEQ(a+ x[], ~(c n), b y) WHERE x.v < 9 and x[i].n > x[i-1].n and x.LEN > 9 RETURN sum(x.v)",
        "SEQ(a+ x[], b y) WHERE y.v != x[1].v",
        "SEQ(~(c n), a+ x[]) WHERE count(unique(x.v)) >= 5 WITHIN 1 hour",
    ] {
        let matcher = flooded(text, 2000);
        let saved = matcher.save();
        assert_eq!((saved.runs(), saved.lists.len()), (1, 2000), "{text}");
        let restored = PatternMatcher::restore(compile(text), &saved).unwrap();
        assert_eq!(restored.held(), matcher.held(), "{text}");
    }
}

#[test]
fn a_flood_before_a_trailing_negation_has_one_pending_match_for_each_start() {
    for ending in ["SUPPRESS 1 hour", "AFTER MATCH SKIP PAST LAST"] {
        let text = format!("SEQ(a{{5,}} x[], ~(b n)) WHERE [k] WITHIN 1 hour {ending}");
        let mut matcher = flooded(&text, 2000);
        assert_eq!(matcher.pending(), 1996);
        assert!(matcher.held() < 3 * 2000, "{text}");
        matcher.advance(Timestamp::from_second(7000).unwrap(), &mut ());
        assert_eq!(found(&mut matcher), [[[0, 1, 2, 3, 4]]]);
    }
}

#[test]
fn full_lists_that_can_never_leave_are_dropped() {
    let matcher = flooded("SEQ(a{5} x[], b y) WHERE count(unique(x.v)) >= 5", 2000);
    assert!(matcher.held() < 10);
}

/// Counts the conditions that are tested.
struct Tests(usize);

impl<'a> Observer<'a> for Tests {
    fn answered(&mut self, _node: &'a Node, _holds: bool) {
        self.0 += 1;
    }
}

impl Watcher for Tests {}

#[test]
fn full_lists_are_not_tested_for_matches_that_would_be_suppressed() {
    let text = "SEQ(a{5} x[], b y) WHERE [k] and y.n > x[x.LEN].n SUPPRESS 10 seconds";
    let event = |time| TestEvent {
        kind: if time % 2 == 0 { "a" } else { "b" },
        key: 0,
        value: 0,
        time,
    };
    let mut tests = Tests(0);
    let matches = run(text, &(0..2000).map(event).collect_vec(), 1000, &mut tests);
    assert_eq!(matches.concat().len(), 200);
    assert!((200..1000).contains(&tests.0), "{}", tests.0);
}

#[test]
fn full_lists_share_their_links() {
    let saved = flooded("SEQ(a{100} x[], b y)", 2000).save();
    assert!(saved.lists.len() < 3 * 2000);
}

#[test]
fn a_sliding_window_lets_go_of_old_events() {
    let saved = flooded("SEQ(a+ x[], b y) WITHIN 100 seconds", 2000).save();
    assert!(saved.events.len() < 250);
}

#[test]
fn suppressed_keys_are_forgotten_when_their_time_is_over() {
    let mut matcher = PatternMatcher::new(compile("SEQ(a x) WHERE [n] SUPPRESS 10 seconds"));
    for number in 0..100 {
        let time = number as i64;
        matcher.advance(Timestamp::from_second(time).unwrap(), &mut ());
        push(
            &mut matcher,
            number,
            &TestEvent {
                kind: "a",
                key: 0,
                value: 0,
                time,
            },
        );
    }
    assert_eq!(matcher.held(), 10);
    assert_eq!(matcher.matches().len(), 100);
}

#[test]
fn a_long_list_is_saved_restored_and_dropped_without_recursion() {
    let pattern = compile("SEQ(a x, b+ y[], c z) WHERE y[i].v <= avg(y[..i-1].v)");
    let mut matcher = PatternMatcher::new(pattern.clone());
    for number in 0..50_000 {
        push(
            &mut matcher,
            number,
            &TestEvent {
                kind: if number == 0 { "a" } else { "b" },
                key: 0,
                value: 1,
                time: 0,
            },
        );
    }
    let mut matcher = PatternMatcher::restore(pattern, &matcher.save()).unwrap();
    push(
        &mut matcher,
        50_000,
        &TestEvent {
            kind: "c",
            key: 0,
            value: 0,
            time: 0,
        },
    );
    assert_eq!(
        found(&mut matcher),
        [[vec![0], (1..50_000).collect(), vec![50_000]]]
    );
}

#[test]
fn keys_are_freed_when_their_windows_close() {
    let mut matcher = PatternMatcher::new(compile("SEQ(a x, ~(c n)) WHERE [k] WITHIN 10 seconds"));
    let mut matches = 0;
    for number in 0..20_000 {
        push(
            &mut matcher,
            number,
            &TestEvent {
                kind: "a",
                key: number,
                value: 0,
                time: number as i64,
            },
        );
        matches += matcher.matches().len();
    }
    assert_eq!(
        (matches, matcher.held(), matcher.pending()),
        (19_989, 11, 11)
    );
    assert!(matcher.table.partitions.len() < 5_000);
}

#[test]
fn an_event_is_tested_only_against_the_runs_that_a_join_ties_it_to() {
    let event = |number: usize| TestEvent {
        kind: if number < 1000 { "a" } else { "b" },
        key: 999 - number % 1000,
        value: 0,
        time: 0,
    };
    let events = (0..2000).map(event).collect_vec();
    let mut tests = Tests(0);
    let matches = run("SEQ(a x, b y) WHERE x.k == y.k", &events, 1500, &mut tests);
    assert_eq!((matches.concat().len(), tests.0), (1000, 1000));
}
