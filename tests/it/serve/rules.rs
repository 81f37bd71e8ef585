//! Perseo's API for rules and events.

use serde_json::{Value as Json, json};

use super::harness::{Served, serve_command};
use crate::scratch::Scratch;

const PAIR: &str = "$pattern pair\n  SEQ(open o, close c) WHERE [id] RETURN {id: o.id}";

fn names(served: &Served) -> Json {
    served
        .get("/rules")
        .json()
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| rule["name"].clone())
        .collect()
}

#[test]
fn rules_are_posted_shown_and_deleted() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &[]);
    let (name, text) = ("a$b@city/parks/", "$when a.b => (payload = 1)");
    let rule = served.add_rule(name, text);
    let time = rule["timeLastStateChange"].as_i64().unwrap();
    assert_eq!(
        rule,
        json!({"name": name, "text": text, "state": false, "timeLastStateChange": time})
    );
    assert!((0..600_000).contains(&(jiff::Timestamp::now().as_millisecond() - time)));
    assert_eq!(
        served.get("/perseo-core/rules/a$b@city/parks/").json(),
        rule
    );
    assert_eq!(served.get("/rules/a%24b%40city%2Fparks%2F").json(), rule);
    assert_eq!(served.get("/perseo-core/rules/").json(), json!([rule]));
    served.get("/diesel/react/a/b").is(200, "1");

    assert_eq!(
        served.send(&format!("DELETE /rules/{name}"), "").json(),
        rule
    );
    served
        .send(&format!("DELETE /rules/{name}"), "")
        .is(200, "{}");
    served.get("/rules/x").is(404, r#"{"error":"x not found"}"#);
    served.get("/diesel/react/a/b").refuses(501, "no rule");
}

#[test]
fn a_bad_rule_is_refused_and_changes_nothing() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &["--max-age", "0s"]);
    let rule = served.add_rule("r", "$when a.b => (payload = 1)");
    served
        .send("POST /rules", json!({"text": "x"}))
        .is(400, r#"{"error":"missing name"}"#);
    served
        .send("POST /rules", json!({"name": "r", "text": " "}))
        .is(400, r#"{"error":"missing text"}"#);
    served
        .send("POST /rules", json!({"name": "r@a\r\nb: c", "text": PAIR}))
        .refuses(400, "control character");
    served
        .send("POST /rules", "{")
        .refuses(400, "not valid JSON");
    served
        .send(
            "POST /rules",
            json!({"name": "r", "text": "$when a.b => (payload = lne(1))"}),
        )
        .refuses(400, "lne");
    served.send("PUT /rules", json!({})).refuses(400, "array");
    assert_eq!(served.get("/rules").json(), json!([rule]));
    served.get("/diesel/react/a/b").is(200, "1");
}

#[test]
fn put_keeps_the_state_of_the_same_rules_and_removes_only_old_ones() {
    let (scratch, set) = (Scratch::new(), json!([{"name": "pair", "text": PAIR}]));
    let served = Served::start(&scratch, &["--max-age", "1h"]);
    let pair = served.add_rule("pair", PAIR);
    served.event(json!({"type": "open", "id": 1}));
    served.add_rule("young", "$when a.b => c.d");
    served.send("PUT /rules", &set).is(200, "{}");
    assert_eq!(names(&served), json!(["pair", "young"]));

    drop(served);
    let mut command = serve_command(&scratch, &[]);
    command.env("MAX_AGE", "0");
    let served = Served::of(command);
    served.send("PUT /rules", &set).is(200, "{}");
    assert_eq!(served.get("/rules").json(), json!([pair]));
    served.event(json!({"type": "close", "id": 1}));
    assert_eq!(
        served.actions(1),
        [json!({"message": "pair", "args": {"id": 1}})]
    );
}

#[test]
fn events_come_singly_or_in_batches_that_are_taken_whole() {
    let scratch = Scratch::new().file(
        "specs/main.spec",
        "$events (time = at)\n$when event (n) => seen (n)",
    );
    let served = Served::start(&scratch, &[]);
    let event = |n: u32| format!(r#"{{"n": {n}, "at": "2024-03-01T09:00:00Z",}}"#);
    served.event(event(1));
    for (second, cause) in [
        ("{\"n\": }", "body:2"),
        ("7", "event 2: an event is an object"),
        ("{}", "event 2: the event has no time"),
        (r#"{"at": "2999-01-01T00:00:00Z"}"#, "ahead of the clock"),
    ] {
        served
            .send("POST /events", format!("{}\n{second}", event(0)))
            .refuses(400, cause);
    }
    served.send("POST /events", "").refuses(400, "empty");
    served.event(format!("[{}, {},]", event(2), event(3)));
    served
        .send(
            "POST /perseo-core/events",
            format!("{}\n{}\n", event(4), event(5)),
        )
        .is(200, "");
    assert_eq!(
        served
            .actions(5)
            .iter()
            .map(|action| action["args"]["n"].clone())
            .collect::<Json>(),
        json!([1, 2, 3, 4, 5])
    );
    assert_eq!(served.metric("events_total"), 5);
}

#[test]
fn a_batch_that_runs_out_of_time_is_undone() {
    let spec = format!("{PAIR}\n$when slow => ctx.sleep (duration = 600) => slept");
    let scratch = Scratch::new().file("specs/main.spec", spec);
    let served = Served::start(&scratch, &["--timeout", "1s"]);
    served.event(json!({"type": "open", "id": 1}));
    let batch =
        json!([{"type": "open", "id": 2}, {"type": "slow"}, {"type": "slow"}, {"type": "slow"}]);
    served.send("POST /events", batch).refuses(413, "--timeout");
    served.event(json!([{"type": "close", "id": 2}, {"type": "close", "id": 1}]));
    assert_eq!(
        served.actions(1),
        [json!({"message": "pair", "args": {"id": 1}})]
    );
}

#[test]
fn a_runaway_key_is_suspended_and_the_others_go_on() {
    let scratch = Scratch::new().file("specs/main.spec", PAIR);
    let served = Served::start(&scratch, &["--max-runs", "10"]);
    served.event(json!({"type": "open", "id": "calm"}));
    served.event(Json::from(vec![json!({"type": "open", "id": "wild"}); 10]));
    served.says("wild");
    served.event(json!({"type": "close", "id": "calm"}));
    assert_eq!(
        (
            &served.actions(1)[0]["args"]["id"],
            served.metric("suspensions_total")
        ),
        (&json!("calm"), 1)
    );
}

#[test]
fn the_version_and_the_log_level() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &[]);
    served
        .get("/perseo-core/version")
        .is(200, env!("CARGO_PKG_VERSION"));
    served.get("/admin/log").is(200, r#"{"level":"INFO"}"#);
    served
        .send("PUT /admin/log?level=LOUD", "")
        .is(400, r#"{"errorMessage":"invalid log level"}"#);
    served
        .send("PUT /perseo-core/admin/log?level=DEBUG", "")
        .is(200, r#"{"level":"DEBUG"}"#);
    served.get("/nowhere").refuses(404, "no route");
    served.says("GET /nowhere 404");
    assert_eq!(
        served
            .get("/events")
            .is(405, r#"{"error":"/events takes POST, not GET"}"#)
            .header("allow"),
        Some("POST")
    );
}

#[test]
fn a_posted_rule_that_keeps_edited_specs_from_loading_is_named() {
    let scratch = Scratch::new().file("a.spec", "$def twice(n) = 2 * n");
    let mut served = Served::start(&scratch, &["-s", "a.spec"]);
    served.add_rule("double", "$when a.b (n) => (payload = twice(n))");
    served.terminate();
    let scratch = scratch.file("a.spec", "$val n = 1");
    let ran = serve_command(&scratch, &["-s", "a.spec"]).output().unwrap();
    assert!(String::from_utf8_lossy(&ran.stderr).contains("`double` was posted"));
}
