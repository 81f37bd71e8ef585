//! Stories and streams drive one event processor, so the same events must give both the same messages.

use std::fmt::Write;
use std::sync::Arc;

use fastrand::Rng;
use jiff::Timestamp;
use verdict::stream::{Stream, StreamOptions};
use verdict::{Engine, Value};

const START: i64 = 1_700_000_000;

/// A rule, two patterns and two statements all end in `out.seen`. One pattern takes what a rule sends.
const RULES: &str = r#"
$when a (v > 7) => high (k, v)
$when b (v == 0) => out.seen (by = "rule", k, n = v, at = now())
$pattern m.pair
  SEQ(high x, b y) WHERE [k] WITHIN 6 seconds RETURN {by: "pair", k: x.k, n: x.v + y.v}
$pattern m.alone
  SEQ(a x, ~(c y)) WHERE [k] WITHIN 4 seconds RETURN {by: "alone", k: x.k, n: x.v}
$epl m.total
  select "total" as `by`, k, sum(v) as n from iotEvent(type = "c")#time(5 sec) group by k having n > 4
$epl m.tick
  select "tick" as `by`, 0 as k, count(*) as n from pattern [every timer:interval(9 sec)]
$when m.pair => out.seen (by, k, n, at = now())
$when m.alone => out.seen (by, k, n, at = now())
$when m.total => out.seen (by, k, n, at = now())
$when m.tick => out.seen (by, k, n, at = now())
"#;

/// The records are out of order by no more than `lateness`. The latest of their times comes with them.
fn records(random: &mut Rng, lateness: i64) -> (Vec<String>, i64) {
    let mut clock = START;
    let mut latest = 0;
    let mut records = Vec::new();
    for _ in 0..40 {
        clock += random.i64(0..3);
        let at = clock - random.i64(0..=lateness);
        latest = latest.max(at);
        let kind = random.choice(["a", "b", "c"]).unwrap();
        records.push(format!(
            r#"{{"type": "{kind}", "k": {}, "v": {}, "at": {at}}}"#,
            random.u8(..3),
            random.u8(..10)
        ));
    }
    (records, latest)
}

/// The arguments of each `out.seen`, in order.
fn streamed(engine: &Arc<Engine>, records: &[String], end: i64) -> Vec<Value<'static>> {
    let mut stream = Stream::new(engine.clone(), StreamOptions::default()).unwrap();
    for (position, record) in (0..).zip(records) {
        stream.push(record.as_bytes(), position, None).unwrap();
    }
    stream.advance(Timestamp::from_second(end).unwrap());
    let outcome = stream.outcome();
    assert!(outcome.errors.is_empty(), "{:?}", outcome.errors);
    let seen = outcome
        .outputs()
        .map(|output| output.message.unwrap())
        .filter(|(name, _)| *name == br#""out.seen""#);
    seen.map(|(_, json)| {
        Value::parse_json(str::from_utf8(json).unwrap())
            .unwrap()
            .into_owned()
    })
    .collect()
}

/// The `out.seen` lines of the story's traces, in order.
fn told(engine: &Engine, records: &[String], wait: i64) -> Vec<String> {
    let story = format!(
        "$feed [{}]\n$expect out.seen\n$wait {wait}s\n$expect out.seen\n",
        records.join(", ")
    );
    let result = engine.run_story("events.story", &story);
    assert!(result.is_passed(), "{result:#?}");
    let lines = result.scenes.iter().flat_map(|scene| &scene.trace.lines);
    lines
        .map(|line| line.text.clone())
        .filter(|text| text.starts_with("out.seen"))
        .collect()
}

fn as_trace_line(arguments: &Value<'_>) -> String {
    let mut line = String::from("out.seen (");
    for name in ["by", "k", "n"] {
        write!(line, "{name} = {}, ", arguments.get(name).unwrap()).unwrap();
    }
    format!("{line}at = {})", arguments.get("at").unwrap().to_text())
}

#[test]
fn a_story_and_a_stream_give_the_same_messages_in_the_same_order() {
    const WAIT: i64 = 20;
    let mut sources = std::collections::BTreeSet::new();
    for seed in 0..30 {
        let mut random = Rng::with_seed(seed);
        let lateness = random.i64(0..4);
        let spec = format!("$events (time = at, lateness = {lateness}s){RULES}");
        let engine = Arc::new(
            Engine::builder()
                .spec("events.spec", &spec)
                .build()
                .unwrap(),
        );
        let (records, latest) = records(&mut random, lateness);

        let outputs = streamed(&engine, &records, latest + WAIT);
        let expected: Vec<_> = outputs.iter().map(as_trace_line).collect();
        assert_eq!(told(&engine, &records, WAIT), expected, "seed {seed}");
        sources.extend(
            outputs
                .iter()
                .map(|output| output.get("by").unwrap().to_text().to_string()),
        );
    }
    assert_eq!(
        Vec::from_iter(sources),
        ["alone", "pair", "rule", "tick", "total"]
    );
}
