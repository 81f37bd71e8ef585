//! Events and actions that fail, and rules that do not end.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::harness::{Receiver, Served, eventually};
use crate::scratch::Scratch;

const RATE: &str = "$when e (n) => rate.set (v = 10 / n)";

fn with_spec(text: &str) -> Scratch {
    Scratch::new().file("specs/main.spec", text)
}

fn column(served: &Served, path: &str, name: &str) -> Json {
    let rows = served.get(path).json();
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

fn wait_for_refusals(served: &Served, count: u64) {
    eventually(|| (served.metric("actions_failed") == count).then_some(()));
}

#[test]
fn a_failed_event_is_kept_retried_and_forgotten() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &[]);
    served.add_rule("rate", RATE);
    let events = json!([{"type": "e", "n": 0, "k": 1}, {"type": "e", "n": 5}, {"type": "e", "n": 0, "k": 2}]);
    served
        .call(
            "POST /events",
            &["Fiware-Service: city"],
            &events.to_string(),
        )
        .is(200, "");
    served.settle();

    drop(served);
    let served = Served::start(&scratch, &[]);
    let failed = served.get("/events/failed").json();
    assert_eq!(
        column(&served, "/events/failed", "body"),
        json!([events[0], events[2]])
    );
    assert!(failed[0]["error"].as_str().unwrap().contains("zero"));
    assert_eq!(failed[0]["late"], false);
    assert_eq!(failed[0]["headers"]["fiware-service"], "city");
    assert_eq!(served.metric("events_failed"), 2);
    assert_eq!(
        served.send("DELETE /events/failed?after=1", "").json(),
        json!([failed[1]])
    );

    assert_eq!(
        served.send("POST /events/failed", "").json(),
        json!([failed[0]])
    );
    assert_eq!(column(&served, "/events/failed", "id"), json!([3]));
    served.add_rule("rate", "$when e (k) => mended (k)");
    assert_eq!(served.send("POST /events/failed", "").status(), 200);
    assert_eq!(
        served.actions(1),
        [json!({"message": "mended", "args": {"k": 1}})]
    );
    served.get("/events/failed").is(200, "[]");
}

#[test]
fn late_events_are_kept_and_so_are_held_ones_that_fail_after_a_restart() {
    let scratch = with_spec(&format!(
        "$events (time = at, unit = s, lateness = 5s)\n{RATE}\n$pattern p\n  SEQ(x a, y b)"
    ));
    let event = |at: u32, n: u32| json!({"type": "e", "at": at, "n": n});
    let served = Served::start(&scratch, &[]);
    // The first goes into the snapshot, and the second into the log.
    served.event(event(100, 0));
    served.event(event(101, 0));

    drop(served);
    let served = Served::start(&scratch, &[]);
    served.event(event(200, 1));
    served.event(event(50, 1));
    assert_eq!(
        column(&served, "/events/failed", "body"),
        json!([event(100, 0), event(101, 0), event(50, 1)])
    );
    assert_eq!(
        column(&served, "/events/failed", "late"),
        json!([false, false, true])
    );
}

#[test]
fn failed_events_and_refused_actions_fill_the_backlog() {
    let scratch = with_spec(RATE);
    let receiver = Receiver::down();
    receiver.listen(|_| Some(400));
    let served = Served::start(
        &scratch,
        &["--action-url", &receiver.url(), "--max-backlog", "2"],
    );
    let event = |n: u32| json!({"type": "e", "n": n});
    served.event(json!([event(0), event(0)]));
    served
        .send("POST /events", event(1))
        .refuses(503, "2 events are kept at /events/failed");
    served.send("DELETE /events/failed", "");
    served.event(json!([event(1), event(1)]));
    wait_for_refusals(&served, 2);
    served
        .send("POST /events", event(1))
        .refuses(503, "2 are kept at /actions/failed");
    served.send("DELETE /actions/failed", "");
    served.event(event(1));
}

#[test]
fn one_event_that_runs_out_of_time_is_undone() {
    let scratch = with_spec(
        "$when slow => began => ctx.sleep (duration = 5000) => slept\n$when quick => done",
    );
    let served = Served::start(&scratch, &["--timeout", "300ms"]);
    served
        .send("POST /events", json!({"type": "slow"}))
        .refuses(413, "this event took more than 300ms");
    served.event(json!({"type": "quick"}));
    assert_eq!(
        served.actions(1),
        [json!({"message": "done", "args": {"type": "quick"}})]
    );
    served.get("/events/failed").is(200, "[]");
}

#[cfg(unix)]
#[test]
fn a_second_signal_ends_it_while_an_event_is_stuck() {
    let receiver = Receiver::up();
    let scratch = with_spec(&format!(
        "$when slow => snakk.text (url = \"{}\") => ctx.sleep (duration = 3000000)",
        receiver.url()
    ));
    let mut served = Served::start(&scratch, &["--timeout", "1h", "--allow-net", "127.0.0.1"]);
    let mut connection = served.connect();
    let request =
        "POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 15\r\n\r\n{\"type\":\"slow\"}";
    connection.write(request).unwrap();
    receiver.taken(1);
    served.signal();
    eventually(|| (!served.is_listening()).then_some(()));
    assert_eq!(served.terminate(), Some(0));
}

#[test]
fn a_500_from_perseo_is_final_and_its_reply_is_kept_but_not_logged() {
    let scratch = with_spec(RATE);
    let receiver = Receiver::down();
    receiver.listen_with(|_| Some(500), "", "a loop at ?token=hunter22");
    let url = format!(
        "{}/actions/do?token=hunter22",
        receiver.url().replace("//", "//me:hunter22@")
    );
    let served = Served::start(&scratch, &["--action-url", &url]);
    served.event(json!({"type": "e", "n": 1}));
    wait_for_refusals(&served, 1);
    assert_eq!(
        column(&served, "/actions/failed", "error"),
        json!(["the receiver answered 500 Internal Server Error: a loop at ?token=hunter22"])
    );
    assert_eq!(receiver.tries().len(), 1);
    served.says("is kept at /actions/failed");
    assert!(!served.stderr().contains("hunter22"));
}

#[test]
fn a_name_that_does_not_resolve_is_waited_for() {
    let scratch = with_spec(RATE);
    // The label is too long for DNS, so no query leaves the machine.
    let url = format!("http://me:hunter22@{}.invalid/", "a".repeat(70));
    let served = Served::start(&scratch, &["--action-url", &url]);
    served.event(json!({"type": "e", "n": 1}));
    served.says("will be tried again");
    assert!(!served.stderr().contains("hunter22"));
}

#[test]
fn an_action_follows_only_a_redirect_that_keeps_its_verb_and_its_host() {
    let target = Receiver::up();
    let elsewhere = target.url().replace("127.0.0.1", "localhost");
    for (status, location, refusals) in [
        (302, target.url(), 1),
        (307, elsewhere, 1),
        (308, target.url(), 0),
    ] {
        let scratch = with_spec(RATE);
        let receiver = Receiver::down();
        receiver.listen_with(
            move |_| Some(status),
            &format!("Location: {location}/moved\r\n"),
            "",
        );
        let served = Served::start(&scratch, &["--action-url", &receiver.url()]);
        served.event(json!({"type": "e", "n": 5}));
        served.settle();
        wait_for_refusals(&served, refusals);
    }
    let [moved] = &target.taken(1)[..] else {
        panic!()
    };
    assert_eq!(moved.first_line, "POST /moved HTTP/1.1");
    assert_eq!(moved.json()["args"]["v"], 2);
}

#[test]
fn each_event_of_a_batch_gets_its_own_correlator_unless_it_brings_one() {
    let scratch = with_spec("$when e => first => second");
    let receiver = Receiver::up();
    let served = Served::start(&scratch, &["--action-url", &receiver.url()]);
    let batch = json!([{"type": "e"}, {"type": "e"}]).to_string();
    served.event(&batch);
    served.call("POST /events", &["fiware-correlator: c-1"], &batch);
    let actions = receiver.taken(8);
    let correlators = actions
        .iter()
        .map(|action| action.header("fiware-correlator"));
    let runs = correlators.dedup_with_count().map(|(count, _)| count);
    assert_eq!(runs.collect_vec(), [2, 2, 4]);
}

#[test]
fn the_credentials_of_a_call_are_masked_in_the_log_and_in_kept_errors() {
    let receiver = Receiver::up();
    let scratch = with_spec(&format!(
        r#"$when e (pin)
  => ctx.log (text = "with ${{pin}}")
  => snakk.text (url = "{}", verb = "POST", body = {{password: pin}})
  => diesel.throw (msg = "refused ${{pin}}")"#,
        receiver.url()
    ));
    let served = Served::start(&scratch, &["--allow-net", "127.0.0.1"]);
    served.event(json!({"type": "e", "pin": 48151623}));
    served.get("/diesel/react/e?pin=48151623");
    eventually(|| (served.stderr().matches("with ***").count() == 2).then_some(()));
    served.says("refused ***");
    assert!(!served.stderr().contains("48151623"));
    assert_eq!(
        column(&served, "/events/failed", "error"),
        json!(["event:1: refused ***"])
    );
}

#[test]
fn one_event_whose_expression_runs_out_of_time_is_undone() {
    let scratch = with_spec(
        "$when e => began\n$when e (xs) => sum.is (v = count(xs filter (a => count(xs filter (b => b >= a)) > 0)))",
    );
    let served = Served::start(&scratch, &["--timeout", "1s"]);
    served
        .send("POST /events", json!({"type": "e", "xs": vec![1; 100_000]}))
        .refuses(413, "was undone");
    assert_eq!(served.metric("actions_pending"), 0);
    served.get("/events/failed").is(200, "[]");
}
