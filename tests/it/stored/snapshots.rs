//! Snapshots of streams and of EPL statements.
//!
//! An `.events` file has the events that its snapshot holds, the line `snapshot`, and the events that follow.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use verdict::epl::{Runtime, Selection};
use verdict::stream::{Stream, StreamOptions};
use verdict::{Engine, Scope, Source, Value};

use super::{assert_as_released, sample, sample_text};

/// The events after the snapshot, each with its line's number.
fn later_events(name: &str) -> Vec<(u64, String)> {
    let text = sample_text(name);
    let lines = (1..).zip(text.lines().map(String::from));
    lines
        .skip_while(|(_, line)| line != "snapshot")
        .skip(1)
        .collect()
}

/// Each output with its identity, by which receivers drop repeats, and then each problem.
fn finish_stream(mut stream: Stream, events: &str) -> Vec<String> {
    for (position, event) in later_events(events) {
        stream.push(event.as_bytes(), position, None).unwrap();
    }
    stream.finish(true);
    let outcome = stream.outcome();
    let outputs = outcome
        .outputs()
        .map(|own| format!("{:032x} {}", own.id, str::from_utf8(own.json).unwrap()));
    let errors = outcome
        .errors
        .iter()
        .map(|own| format!("problem at line {}", own.position.unwrap()));
    outputs.chain(errors).collect()
}

/// The stream of `NAME.spec`, with the state of `NAME.bin`.
fn restored(name: &str) -> Stream {
    let engine = Engine::builder()
        .spec("test.spec", &sample_text(&format!("{name}.spec")))
        .build()
        .unwrap();
    let mut stream = Stream::new(Arc::new(engine), StreamOptions::default()).unwrap();
    assert_eq!(stream.restore(&sample(&format!("{name}.bin"))).unwrap(), []);
    stream
}

/// The key 30 had passed the limit on runs, and is suspended. The one problem is a late event.
#[test]
fn the_runs_held_events_and_statements_of_a_spec_go_on() {
    assert_as_released(
        "runs.expected",
        &finish_stream(restored("runs"), "runs.events"),
    );
}

/// The first release gave this match. It is now an error, which still needs the stored run.
#[test]
fn a_run_of_events_without_a_key_is_not_lost_in_silence() {
    let mut stream = restored("runs");
    stream
        .push(br#"{"at":12,"type":"shut"}"#, 100, None)
        .unwrap();
    stream.finish(false);
    let outcome = stream.outcome();
    let [error] = &outcome.errors[..] else {
        panic!("not one problem")
    };
    assert!(
        error
            .diagnostic
            .message
            .contains("events without `k` would match")
    );
}

/// The first release stored such a key rounded.
#[test]
fn keys_of_over_28_digits_keep_their_runs_and_groups() {
    assert_as_released(
        "long-keys.expected",
        &finish_stream(restored("long-keys"), "long-keys.events"),
    );
}

/// The snapshot holds the rows of `cells.csv`.
#[test]
fn the_runs_of_a_lone_pattern_over_csv_cells_go_on() {
    let pattern = Source::new("pattern", &sample_text("cells.pattern"));
    let mut stream =
        Stream::matching(&pattern, &Scope::default(), StreamOptions::default()).unwrap();
    assert_eq!(stream.restore(&sample("cells.bin")).unwrap(), []);
    assert_as_released("cells.expected", &finish_stream(stream, "cells.events"));
}

fn rows(output: Selection) -> Vec<String> {
    assert_eq!(output.errors, []);
    output
        .rows
        .iter()
        .map(|row| format!("{} {}", row.rule, row.columns))
        .collect()
}

/// The statements' texts, and their rows until every window of time is empty.
fn finish_statements(mut runtime: Runtime) -> Vec<String> {
    let mut lines = runtime
        .names()
        .sorted()
        .map(|name| format!("{name}: {}", runtime.text(name).unwrap()))
        .collect_vec();
    for (_, json) in later_events("statements.events") {
        let millis = serde_json::from_str::<serde_json::Value>(&json).unwrap()["ms"]
            .as_i64()
            .unwrap();
        let time = Timestamp::from_millisecond(millis).unwrap();
        lines.extend(rows(runtime.push(&Value::parse_json(&json).unwrap(), time)));
    }
    lines.extend(rows(runtime.advance(Timestamp::from_second(8).unwrap())));
    lines
}

/// The statement `orphan` runs in a context that had been removed.
#[test]
fn the_windows_groups_contexts_and_timers_of_statements_go_on() {
    let runtime = Runtime::restore(&sample("statements.bin")).unwrap();
    assert_as_released("statements.expected", &finish_statements(runtime));
}
