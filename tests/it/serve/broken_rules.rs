//! Rules that do not compile, in a `PUT` or in the store, and the good ones beside them.

use std::io::Read;

use flate2::read::GzDecoder;
use serde_json::{Value as Json, json};

use super::harness::Served;
use crate::scratch::Scratch;

fn rules(pairs: &[(&str, &str)]) -> Json {
    pairs
        .iter()
        .map(|(name, text)| json!({"name": name, "text": text}))
        .collect()
}

fn names(served: &Served, is_wanted: impl Fn(&Json) -> bool) -> Json {
    let all = served.get("/rules").json();
    let wanted = all
        .as_array()
        .unwrap()
        .iter()
        .filter(|rule| is_wanted(rule));
    wanted.map(|rule| rule["name"].clone()).collect()
}

fn broken(served: &Served) -> Json {
    names(served, |rule| rule["error"].is_string())
}

#[test]
fn put_loads_every_good_rule_and_leaves_the_old_version_of_a_bad_one() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &["--max-age", "0s"]);
    served.add_rule("kept", "select 'old' as a from iotEvent");
    served.add_rule("blank", "$when c.d => (payload = 4)");
    served.add_rule("stale", "select 'stale' as a from iotEvent");
    let set = rules(&[
        ("reader", "context tenant select 'new' as a from iotEvent"),
        ("kept", "select from"),
        ("orphan", "context lost select id from iotEvent"),
        ("lost", "create context lost partition by"),
        (
            "tenant",
            "create context tenant partition by service from iotEvent",
        ),
        ("blank", ""),
        ("typo", "$wen"),
        ("spec", "$when a.b => (payload = 1)"),
    ]);
    let reply = served.send("PUT /rules", &set);
    assert_eq!(
        reply.json()["refused"],
        json!(["blank", "kept", "orphan", "lost", "typo"])
    );
    reply.refuses(400, "$wen");
    served.says("the change of rule `orphan` is refused");
    assert_eq!(served.metric("refused_rules_total"), 5);

    drop(served);
    let served = Served::start(&scratch, &[]);
    assert_eq!(
        names(&served, |_| true),
        json!(["kept", "blank", "reader", "tenant", "spec"])
    );
    served.get("/diesel/react/a/b").is(200, "1");
    served.get("/diesel/react/c/d").is(200, "4");
    served.event(json!({"service": "city"}));
    assert_eq!(
        served.actions(2),
        [json!({"a": "old"}), json!({"a": "new"})]
    );
}

#[test]
fn put_refuses_only_the_change_that_breaks_another_rule() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &[]);
    served.add_rule("twice", "$def twice(n) = 2 * n");
    served.add_rule("user", "$when a.b => (payload = twice(2))");
    let set = rules(&[
        ("twice", "$def other(n) = n"),
        ("new", "$when c.d => (payload = twice(3))"),
    ]);
    assert_eq!(
        served.send("PUT /rules", set).json()["refused"],
        json!(["twice"])
    );
    served.get("/diesel/react/a/b").is(200, "4");
    served.get("/diesel/react/c/d").is(200, "6");
}

/// The first release left this store. It accepted `0644` in `mode` and `250,000` in `limits`, whose function `user` calls.
fn old_store() -> Scratch {
    let mut store = Vec::new();
    let packed = include_bytes!("../data/store-outdated-rules.redb.gz");
    GzDecoder::new(&packed[..]).read_to_end(&mut store).unwrap();
    Scratch::new().file(".verdict/store.redb", store)
}

#[test]
fn a_stored_rule_that_no_longer_compiles_is_kept_until_it_is_replaced_or_deleted() {
    let scratch = old_store();
    let served = Served::start(&scratch, &[]);
    served.says("the stored rule `mode` no longer compiles");
    assert_eq!(broken(&served), json!(["mode", "limits", "user"]));
    served.event(json!({"type": "close", "id": 1}));
    assert_eq!(
        served.actions(2),
        [
            json!({"message": "pair", "args": {"id": 1}}),
            json!({"n": 2})
        ]
    );
    served.add_rule("other", "$when e.f => (payload = 5)");

    drop(served);
    let served = Served::start(&scratch, &[]);
    assert_eq!(served.metric("broken_rules"), 3);
    let mode = served.get("/rules/mode").json();
    assert!(mode["error"].as_str().unwrap().contains("0644"));
    served.send("POST /rules", &mode).refuses(400, "0644");
    served.add_rule("limits", "$def limits() = [250_000]");
    served.get("/diesel/react/a/b").is(200, "[250000]");
    assert_eq!(served.send("DELETE /rules/mode", "").json(), mode);
    assert_eq!(served.metric("broken_rules"), 0);

    drop(served);
    assert_eq!(broken(&Served::start(&scratch, &[])), json!([]));
}
