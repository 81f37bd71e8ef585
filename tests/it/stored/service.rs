//! A store that was left by `kill -9`, with a snapshot and a log after it.
//!
//! Both hold posted statements, and events in the open runs and windows of spec files, posted specs and statements.
//! The log also holds a replaced rule, a deleted one, and an absence that has fired and must not fire again. Two
//! actions were refused, and two are undelivered, of which one was put off.

use std::io::Read;

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde_json::json;

use self::harness::{Http, Receiver, Served};
use super::{assert_as_released, sample, sample_text};
use crate::scratch::Scratch;

#[allow(
    dead_code,
    clippy::duplicate_mod,
    reason = "the service's tests keep their harness private"
)]
#[path = "../serve/harness.rs"]
mod harness;

/// With its headers if it was stored. Those of a new action are random.
fn shown(action: &Http) -> String {
    if action.header("fiware-service") != Some("city") {
        return action.body.clone();
    }
    let names = [
        "idempotency-key",
        "fiware-correlator",
        "fiware-servicepath",
        "x-real-ip",
    ];
    format!(
        "{} {}",
        action.body,
        names.map(|name| action.header(name).unwrap()).join(" ")
    )
}

fn check_store(spec: &str) {
    let mut store = Vec::new();
    GzDecoder::new(&sample("store.redb.gz")[..])
        .read_to_end(&mut store)
        .unwrap();
    let scratch = Scratch::new()
        .file("specs/main.spec", spec)
        .file(".verdict/store.redb", store);
    let receiver = Receiver::up();
    let served = Served::start(&scratch, &["--action-url", &receiver.url()]);

    let mut lines = Vec::new();
    for path in ["/rules", "/actions/failed"] {
        lines.extend(
            served
                .get(path)
                .json()
                .as_array()
                .unwrap()
                .iter()
                .map(ToString::to_string),
        );
    }
    assert_eq!(served.send("POST /actions/failed", "").status(), 200);
    for event in sample_text("store.events")
        .lines()
        .skip_while(|line| *line != "kill")
        .skip(1)
    {
        served.event(event);
    }
    served.settle();
    // Actions about different entities have no order.
    lines.extend(receiver.taken(1).iter().map(shown).sorted());
    assert_as_released("store.expected", &lines);
    assert_eq!(served.get("/actions/failed").json(), json!([]));
}

#[test]
fn its_rules_runs_windows_and_actions_go_on() {
    check_store(&sample_text("store.spec"));
}

/// The log is then replayed on the spec files that the store holds.
#[test]
fn it_opens_whole_after_an_edit_of_the_spec_files() {
    check_store(&format!(
        "{}\n$when other => more",
        sample_text("store.spec")
    ));
}
