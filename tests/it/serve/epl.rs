//! EPL rules, posted as Perseo's front end posts them.

use serde_json::json;

use super::harness::{Receiver, Served, eventually};
use crate::scratch::Scratch;

const MEAN: &str = "select id, avg(temp?) as mean from iotEvent.win:length(3) having count(*) = 3";

#[test]
fn a_rule_in_its_tenants_context_posts_each_row() {
    let (scratch, receiver) = (Scratch::new(), Receiver::up());
    let served = Served::start(&scratch, &["--action-url", &receiver.url()]);
    let context = r#"create context ctxt$city$parks partition by service from iotEvent(service="city" and subservice="/parks")"#;
    let rule = r#"context ctxt$city$parks select *, "warm" as ruleName
        from pattern [every ev=iotEvent(type="Room" and cast(cast(temp?, String), float) > 27.5)]"#;
    let set = json!([{"name": "ctxt$city$parks", "text": context}, {"name": "warm@city/parks", "text": rule}]);
    served.send("PUT /perseo-core/rules", set).is(200, "{}");

    let event = |service, temp| json!({"id": "r1", "type": "Room", "service": service, "subservice": "/parks", "temp": temp});
    let events = json!([
        event("farm", "30"),
        event("city", "20"),
        event("city", "28")
    ]);
    served
        .call(
            "POST /perseo-core/events",
            &["Fiware-Service: city"],
            &events.to_string(),
        )
        .is(200, "");
    let action = &receiver.taken(1)[0];
    assert_eq!(
        action.json(),
        json!({"ev": event("city", "28"), "ruleName": "warm"})
    );
    assert_eq!(action.header("fiware-service"), Some("city"));
}

#[test]
fn a_timer_takes_its_headers_from_its_name() {
    let (scratch, receiver) = (Scratch::new(), Receiver::up());
    let served = Served::start(&scratch, &["--action-url", &receiver.url()]);
    let text = r#"select "beat@city/parks/north" as ruleName from pattern [every timer:interval(0.1 sec)]"#;
    served.add_rule("beat@city/parks/north", text);
    let action = &receiver.taken(2)[0];
    assert_eq!(action.json(), json!({"ruleName": "beat"}));
    assert_eq!(
        (
            action.header("fiware-service"),
            action.header("fiware-servicepath")
        ),
        (Some("city"), Some("/parks/north"))
    );
}

#[test]
fn a_window_outlasts_the_same_rule_a_broken_one_and_each_kill() {
    let (scratch, reading) = (Scratch::new(), |temp| json!({"id": "hall", "temp": temp}));
    let served = Served::start(&scratch, &[]);
    let rule = served.add_rule("mean", MEAN);
    served.event(reading(10));
    drop(served);

    let served = Served::start(&scratch, &[]);
    assert_eq!(served.add_rule("mean", MEAN), rule);
    served
        .send(
            "POST /rules",
            json!({"name": "mean", "text": "select from"}),
        )
        .refuses(400, "select from");
    let mixed =
        json!([{"name": "mean", "text": "select id from"}, {"name": "spec", "text": "$wen"}]);
    served.send("PUT /rules", mixed).refuses(400, "$wen");
    served.event(reading(20));
    drop(served);

    let served = Served::start(&scratch, &[]);
    served.event(reading(60));
    assert_eq!(served.actions(1), [json!({"id": "hall", "mean": 30})]);
}

#[test]
fn a_name_has_one_rule_whatever_its_language() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &[]);
    served.add_rule("other", "select n? as other from iotEvent(n? = 4)");
    for (n, text) in [
        (1, "select n? as a from iotEvent"),
        (2, "$when event => b"),
        (3, "select n? as c from iotEvent"),
    ] {
        served.add_rule("r", text);
        served.event(json!({"n": n}));
    }
    served.send("DELETE /rules/r", "");
    served.settle();
    let earlier = served.actions(3);
    assert_eq!(
        earlier,
        [
            json!({"a": 1}),
            json!({"message": "b", "args": {"n": 2}}),
            json!({"c": 3})
        ]
    );
    drop(served);

    let served = Served::start(&scratch, &[]);
    served.event(json!([{"n": 5}, {"n": 4}]));
    assert_eq!(served.actions(1), [json!({"other": 4})]);
}

#[test]
fn a_statement_in_a_spec_keeps_its_window_over_a_reload_and_a_kill() {
    let (spec, reading) = (
        format!("$epl room.mean\n  {MEAN}\n"),
        |temp| json!({"id": "hall", "temp": temp}),
    );
    let scratch = Scratch::new().file("specs/main.spec", &spec);
    let served = Served::start(&scratch, &[]);
    served.event(reading(10));
    let scratch = scratch.file(
        "specs/more.spec",
        "$when room.mean (mean > 25) => fan.on (id)",
    );
    served.says("reloaded");
    served.event(reading(20));
    drop(served);

    let served = Served::start(&scratch, &[]);
    served.event(reading(60));
    assert_eq!(
        served.actions(1),
        [json!({"message": "fan.on", "args": {"id": "hall"}})]
    );
}

#[test]
fn timers_need_no_event_and_fire_once_for_all_that_a_stop_missed() {
    let beat = "select current_timestamp as at from pattern [every timer:interval(0.1 sec)]";
    let scratch = Scratch::new().file("specs/main.spec", format!("$epl beat\n  {beat}"));
    let served = Served::start(&scratch, &[]);
    served.actions(1);
    served.add_rule("beat", beat);
    drop(served);
    let stopped = jiff::Timestamp::now().as_millisecond();
    std::thread::sleep(std::time::Duration::from_millis(600));

    let served = Served::start(&scratch, &[]);
    for path in ["/at", "/args/at"] {
        let times = || {
            served
                .actions(0)
                .iter()
                .filter_map(|action| action.pointer(path)?.as_i64())
                .collect::<Vec<_>>()
        };
        let times =
            eventually(|| Some(times()).filter(|times| times.last() > Some(&(stopped + 600))));
        assert!(
            times
                .iter()
                .filter(|time| (stopped..stopped + 600).contains(time))
                .count()
                <= 1,
            "{times:?}"
        );
    }
}

#[test]
fn a_posted_statement_s_doubts_are_on_stderr() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &[]);
    served.add_rule("warm", "select id from iotEvent(tmep? > 27)");
    served.add_rule("damp", "select id from iotEvent(wet? > 80)");
    served.event(json!({"id": "hall", "temp": 30, "wet": "very"}));
    served.says("did you mean `temp`?");
    served.says("`wet?` is text, not a number");
}
