//! How actions are delivered.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::harness::{Http, Receiver, Served, eventually, serve_command};
use crate::scratch::Scratch;

fn scratch() -> Scratch {
    Scratch::new().file("specs/main.spec", "$when event (n) => seen (n)")
}

fn number(action: &Http) -> u64 {
    action.json()["args"]["n"].as_u64().unwrap()
}

fn events(numbers: impl IntoIterator<Item = u64>) -> Json {
    numbers
        .into_iter()
        .map(|n| json!({"id": "one", "n": n}))
        .collect()
}

#[test]
fn an_action_has_the_headers_of_its_event() {
    let (scratch, receiver) = (scratch(), Receiver::up());
    let mut command = serve_command(&scratch, &[]);
    command.env("PERSEO_FE_URL", receiver.url());
    let served = Served::of(command);
    let given = [
        "fiware-correlator: c-1",
        "Fiware-Service: city",
        "Fiware-Servicepath: /parks",
        "X-Real-IP: 127.0.0.9",
    ];
    served
        .call(
            "POST /events",
            &[&given[..], &["Cookie: private"]].concat(),
            r#"{"n": 1}"#,
        )
        .is(200, "");
    served.event(json!({"n": 2}));

    let [first, second] = &receiver.taken(2)[..] else {
        panic!()
    };
    assert_eq!(first.first_line, "POST /actions/do HTTP/1.1");
    assert_eq!(first.body, r#"{"message":"seen","args":{"n":1}}"#);
    let names = [
        "fiware-correlator",
        "fiware-service",
        "fiware-servicepath",
        "x-real-ip",
        "cookie",
    ];
    assert_eq!(
        names.map(|name| first.header(name)),
        [
            Some("c-1"),
            Some("city"),
            Some("/parks"),
            Some("127.0.0.9"),
            None
        ]
    );
    assert_eq!(
        names.map(|name| second.header(name))[1..],
        [None, None, Some("127.0.0.1"), None]
    );
    assert_eq!(second.header("fiware-correlator").unwrap().len(), 36);
    assert_ne!(
        first.header("idempotency-key"),
        second.header("idempotency-key")
    );
}

#[test]
fn an_action_is_tried_again_under_the_same_key() {
    let (scratch, receiver, tries) = (scratch(), Receiver::down(), AtomicUsize::new(0));
    receiver.listen(move |_| {
        [Some(503), Some(500), None, Some(200)][tries.fetch_add(1, Ordering::Relaxed)]
    });
    let served = Served::start(&scratch, &["--action-url", &receiver.url()]);
    served.event(events([1]));
    served.settle();
    let tries = receiver.tries();
    assert_eq!((tries.len(), served.metric("action_retries_total")), (4, 3));
    assert!(
        tries
            .iter()
            .map(|(request, _)| request.header("idempotency-key").unwrap())
            .all_equal()
    );
}

#[test]
fn actions_keep_their_order_while_the_receiver_is_down_and_fill_the_backlog() {
    let (scratch, receiver) = (scratch(), Receiver::down());
    let served = Served::start(
        &scratch,
        &["--action-url", &receiver.url(), "--max-backlog", "50"],
    );
    served.event(events(0..50));
    served.says("will be tried again");
    served
        .send("POST /events", events([99]))
        .refuses(503, "the backlog is full");
    receiver.listen(|_| Some(200));
    served.settle();
    served.event(events([50]));
    assert_eq!(
        receiver.taken(51).iter().map(number).collect_vec(),
        (0..=50).collect_vec()
    );
}

#[test]
fn a_refused_action_is_kept_and_a_failing_one_blocks_nothing() {
    let (scratch, receiver, is_mended) = (
        scratch(),
        Receiver::down(),
        Arc::new(AtomicBool::new(false)),
    );
    let mended = is_mended.clone();
    receiver.listen(move |action| match number(action) {
        1 if !mended.load(Ordering::Relaxed) => Some(400),
        2 => Some(500),
        3 => Some(503),
        4 => Some(404),
        _ => Some(200),
    });
    let args = ["--action-url", &receiver.url()];
    let served = Served::start(&scratch, &args);
    served.event(events(1..=5));
    assert_eq!(number(&receiver.taken(1)[0]), 5);
    eventually(|| {
        (served.metric("actions_failed") == 2 && served.metric("actions_pending") == 2)
            .then_some(())
    });

    drop(served);
    let served = Served::start(&scratch, &args);
    let failed = served.get("/actions/failed").json();
    assert_eq!(
        failed[0]["body"],
        json!({"message": "seen", "args": {"n": 1}})
    );
    assert_eq!(failed[0]["error"], "the receiver answered 400 Bad Request");
    assert_eq!(
        served.send("DELETE /actions/failed?after=1", "").json(),
        json!([failed[1]])
    );
    is_mended.store(true, Ordering::Relaxed);
    assert_eq!(
        served.send("POST /actions/failed", "").json(),
        json!([failed[0]])
    );
    assert_eq!(
        receiver.taken(2)[1].header("idempotency-key"),
        failed[0]["key"].as_str()
    );
    served.get("/actions/failed").is(200, "[]");
}

#[test]
fn an_action_on_stdout_is_one_line() {
    let scratch = Scratch::new().file("specs/main.spec", "$when event => seen (all = this)");
    let served = Served::start(&scratch, &[]);
    served.event("{\r\n  \"a\": {\n\"b\": \"c\\nd\"},\n}");
    assert_eq!(
        served.actions(1),
        [json!({"message": "seen", "args": {"all": {"a": {"b": "c\nd"}}}})]
    );
}

#[test]
fn an_event_that_was_held_back_keeps_its_own_headers() {
    let scratch = Scratch::new().file(
        "late.spec",
        "$events (time = at, unit = s, lateness = 5s)\n$when pay => paid (at)",
    );
    let receiver = Receiver::up();
    let served = Served::start(
        &scratch,
        &["-s", "late.spec", "--action-url", &receiver.url()],
    );
    served
        .call(
            "POST /events",
            &["Fiware-Service: first"],
            r#"{"type": "pay", "at": 100}"#,
        )
        .is(200, "");
    served
        .call(
            "POST /events",
            &["Fiware-Service: second"],
            r#"{"type": "pay", "at": 110}"#,
        )
        .is(200, "");
    assert_eq!(receiver.taken(1)[0].header("fiware-service"), Some("first"));
}
