//! The library's `Stream`: its snapshots, its identities, and a change of rules under way.

use std::sync::Arc;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use verdict::Engine;
use verdict::record::Reader;
use verdict::stream::{
    BlockStream, DefaultTime, Stream, StreamErrorKind, StreamOptions, StreamOutcome,
};

/// Holds every kind of state. The stored sample was made with this text, and state is kept by text.
const SPEC: &str = include_str!("data/state.spec");

fn engine(spec: &str) -> Arc<Engine> {
    Arc::new(Engine::builder().spec("test.spec", spec).build().unwrap())
}

fn stream(spec: &str) -> Stream {
    Stream::new(engine(spec), StreamOptions::default()).unwrap()
}

fn push(stream: &mut Stream, position: usize, (kind, key, value, at): (&str, u8, u8, usize)) {
    let record = format!(r#"{{"type":"{kind}","k":{key},"v":{value}.50,"at":{at}}}"#);
    stream
        .push(record.as_bytes(), position as u64, None)
        .unwrap();
}

/// Each output with its identity, and then each problem.
fn take(stream: &mut Stream) -> Vec<String> {
    let outcome = stream.outcome();
    let outputs = outcome.outputs().map(|output| {
        format!(
            "{:032x} {}",
            output.id,
            str::from_utf8(output.json).unwrap()
        )
    });
    outputs
        .chain(
            outcome
                .errors
                .iter()
                .map(|error| error.diagnostic.message.clone()),
        )
        .collect()
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_restore_or_a_reload_at_any_point_changes_no_output(
        events in prop::collection::vec((0..3_usize, 0..2_u8, 0..5_u8, 0..5_usize), 1..40),
    ) {
        let (mut steady, mut restored, mut reloaded) = (stream(SPEC), stream(SPEC), stream(SPEC));
        let (mut all, engine) = (Vec::new(), engine(&format!("$when nothing (other > 1) => at.all\n{SPEC}")));
        for (position, &(kind, key, value, delay)) in events.iter().enumerate() {
            let snapshot = restored.snapshot();
            restored = restored.sibling("stream");
            prop_assert_eq!(restored.restore(&snapshot).unwrap().len() + reloaded.change_engine(engine.clone()).unwrap().len(), 0);
            let [expected, one, other] = [&mut steady, &mut restored, &mut reloaded].map(|stream| {
                push(stream, position, (["a", "b", "c"][kind], key, value, position + 5 - delay));
                if position + 1 == events.len() {
                    stream.finish(true);
                }
                take(stream)
            });
            prop_assert_eq!((&one, &other), (&expected, &expected));
            all.extend(expected);
        }
        prop_assert!(all.iter().filter_map(|line| line.split_once(" {")).map(|(id, _)| id).all_unique(), "an identity is repeated");
    }
}

const BEFORE: [(&str, u8, u8, usize); 8] = [
    ("c", 1, 0, 1),
    ("a", 0, 4, 2),
    ("a", 1, 1, 3),
    ("b", 0, 1, 4),
    ("b", 0, 2, 5),
    ("b", 1, 4, 6),
    ("c", 0, 4, 9),
    ("a", 0, 3, 8),
];

fn sample() -> Stream {
    let mut stream = stream(SPEC);
    BEFORE
        .into_iter()
        .enumerate()
        .for_each(|(position, event)| push(&mut stream, position, event));
    stream.outcome();
    stream
}

fn go_on(mut stream: Stream) -> Vec<String> {
    for (position, event) in (BEFORE.len()..).zip([("b", 0, 4, 9), ("c", 1, 4, 9), ("a", 1, 4, 1)])
    {
        push(&mut stream, position, event);
    }
    stream.finish(true);
    take(&mut stream)
}

#[test]
fn a_stored_snapshot_of_format_1_opens_whole() {
    let mut restored = stream(SPEC);
    assert_eq!(
        restored
            .restore(include_bytes!("data/state-1.bin"))
            .unwrap(),
        []
    );
    let outputs = go_on(restored);
    assert_eq!(outputs, go_on(sample()));
    insta::assert_snapshot!(outputs.join("\n"));
}

#[test]
fn a_damaged_or_later_snapshot_is_refused_and_changes_nothing() {
    let (mut stream, good) = (sample(), sample().snapshot());
    for place in 0..good.len() {
        let mut flipped = good.clone();
        flipped[place] ^= 4;
        assert!(stream.restore(&flipped).is_err() && stream.restore(&good[..place]).is_err());
    }
    assert!(
        stream
            .restore(b"verdict-state\x63")
            .unwrap_err()
            .message
            .contains("has format 99")
    );
    assert_eq!(stream.snapshot(), good);
}

#[test]
fn editing_one_pattern_resets_only_that_one_and_says_so() {
    let edited = SPEC.replace("WITHIN 6 seconds", "WITHIN 7 seconds");
    let (mut restored, mut reloaded) = (stream(&edited), sample());
    let warnings = restored.restore(&sample().snapshot()).unwrap();
    assert_eq!(reloaded.change_engine(engine(&edited)).unwrap(), warnings);
    assert_eq!(
        warnings.iter().map(|warning| &warning.message).join(""),
        "the pattern `x.absent` has changed or gone, so its open runs are dropped: 4"
    );
    let others = |outputs: Vec<String>| {
        outputs
            .into_iter()
            .filter(|output| !output.contains("x.absent"))
            .collect_vec()
    };
    assert_eq!(others(go_on(restored)), others(go_on(sample())));
}

#[test]
fn a_runaway_key_is_suspended_for_a_window_and_the_others_go_on() {
    let spec = "$pattern x.y\n  SEQ(a+ x[], b y) WHERE skip_till_any_match {[k]} WITHIN 10 seconds RETURN {k: y.k}";
    let mut options = StreamOptions::default();
    options.max_runs = 20;
    options.suspends_keys = true;
    options.default_time = DefaultTime::Given;

    let mut stream = Stream::new(engine(spec), options).unwrap();
    let events = [
        &[("a", 1, 0)][..],
        &[("a", 2, 0); 9],
        &[("b", 2, 1), ("b", 1, 1), ("a", 2, 11), ("b", 2, 12)],
    ]
    .concat();
    for (position, (kind, key, second)) in (0..).zip(events) {
        let time = jiff::Timestamp::from_second(second).ok();
        stream
            .push(
                format!(r#"{{"type":"{kind}","k":{key}}}"#).as_bytes(),
                position,
                time,
            )
            .unwrap();
    }
    let outcome = stream.outcome();
    let messages = outcome
        .outputs()
        .map(|output| (output.position, output.message.unwrap()))
        .collect_vec();
    assert_eq!(
        messages,
        [
            (Some(11), (&br#""x.y""#[..], &br#"{"k":1}"#[..])),
            (Some(13), (br#""x.y""#, br#"{"k":2}"#))
        ]
    );
    let errors = outcome
        .errors
        .iter()
        .map(|error| (error.kind.clone(), error.position))
        .collect_vec();
    assert_eq!(
        (errors, stream.check()),
        (vec![(StreamErrorKind::Suspended, Some(5))], Ok(()))
    );
}

#[test]
fn a_bad_record_is_refused_and_changes_nothing() {
    let mut stream = sample();
    let mut refusal = |json: &[u8]| stream.push(json, 40, None).unwrap_err().to_string();
    assert_eq!(
        refusal(b"{\"at\":"),
        "stream:40:6: not valid JSON: the value is cut off"
    );
    assert_eq!(
        refusal(b"{}"),
        "stream:40: the event has no time: `at` is absent"
    );
    assert!(refusal(br#"{"at":"2999-01-01"}"#).contains("ahead of the clock"));
    assert_eq!(stream.snapshot(), sample().snapshot());
}

/// As `take` does, but without the places of problems, which differ between sources.
fn everything(outcome: &StreamOutcome) -> Vec<String> {
    let outputs = outcome
        .outputs()
        .map(|output| format!("{:x} {}", output.id, output.json.escape_ascii()));
    outputs
        .chain(
            outcome
                .errors
                .iter()
                .map(|error| format!("{:?} {:?}", error.kind, error.position)),
        )
        .collect()
}

#[test]
fn blocks_on_many_threads_give_what_single_records_do() {
    let mut random = fastrand::Rng::with_seed(3);
    let record = |number: i64| {
        let (kind, key, value) = (
            ["a", "b", "c"][random.usize(..3)],
            random.u8(..40),
            random.u8(..9),
        );
        let at = 1_700_000_000 + number / 3
            - if random.u8(..50) == 0 {
                random.i64(0..9)
            } else {
                0
            };
        let key = if key == 0 {
            String::new()
        } else {
            format!(r#""k":{key},"#)
        };
        format!(
            r#"{{"type":"{kind}",{key}"v":{value},"at":{at},"note":"{}"}}"#,
            "x".repeat(300)
        )
    };
    let records = (0..4000).map(record).collect_vec();
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("first.ndjson", &records[..3500]),
        ("second.ndjson", &records[3500..]),
    ]
    .map(|(name, records)| {
        std::fs::write(folder.path().join(name), records.join("\n")).unwrap();
        folder.path().join(name)
    });
    let patterns = "
$pattern rise
  SEQ(a x, b+ y[], c z) WHERE [k] and y.v > x.v WITHIN 60 seconds AFTER MATCH SKIP PAST LAST RETURN {v: z.v}
$pattern alone
  SEQ(c x, ~(a y)) WHERE [k] WITHIN 20 seconds RETURN {k: x.k}
$pattern unanswered
  SEQ(b x, ~(c y)) WHERE [k] WITHIN 21 seconds RETURN {share: 1 / x.v}
$when rise (v > 6) => steep (v)";
    let counted = "$pattern few\n  SEQ(a x, ~(b y)) WHERE [k] WITHIN 3 events RETURN {at: x.at}";
    for (lateness, spec) in [(0, patterns), (4, patterns), (0, counted), (4, "")] {
        let spec = format!(
            "$events (time = at, lateness = {lateness}s)\n{spec}\n$when b (v > 6) => big (v, at)"
        );
        let mut options = StreamOptions::default();
        options.keeps_late_records = lateness > 0;
        let stream = |spec| Stream::new(engine(spec), options.clone()).unwrap();
        let mut single = stream(&spec);
        (0..)
            .zip(&records)
            .for_each(|(position, record)| single.push(record.as_bytes(), position, None).unwrap());
        single.finish(true);

        let mut blocks = BlockStream::from(stream(&spec));
        for file in &files {
            let input = Reader::default().threads(4).open(&file.into()).unwrap();
            let preparer = blocks.preparer(&input);
            input
                .run(preparer)
                .unwrap()
                .for_each(|batch| blocks.take(batch.output));
        }
        blocks.finish(true);
        let expected = everything(&single.outcome());
        assert!(expected.len() > 300 && expected.iter().any(|line| line.starts_with("Late")));
        assert_eq!(everything(&blocks.outcome()), expected, "{spec}");
    }
}

#[test]
fn another_source_of_time_starts_the_clock_anew() {
    let spec = |time| {
        format!("$events (time = {time}, unit = s)\n$pattern p\n  SEQ(a x, b y) WITHIN 1 minute")
    };
    let mut stream = stream(&spec("sent"));
    stream
        .push(br#"{"type":"a","sent":5000}"#, 0, None)
        .unwrap();
    let warnings = stream.change_engine(engine(&spec("made"))).unwrap();
    assert!(warnings[0].message.contains("open runs") && stream.clock().is_none());
    stream.push(br#"{"type":"a","made":1}"#, 1, None).unwrap();
    stream.push(br#"{"type":"b","made":2}"#, 2, None).unwrap();
    assert_eq!(take(&mut stream).len(), 1);
}
