//! What failed is what `POST /events/failed` sends again.

use serde_json::{Value as Json, json};

use super::harness::Served;
use crate::scratch::Scratch;

fn serving(spec: &str) -> (Scratch, Served) {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &[]);
    served.add_rule("main", spec);
    (scratch, served)
}

fn event(kind: &str, n: u32) -> Json {
    json!({"type": kind, "id": "hall", "n": n, "at": 1_700_000_000 + n})
}

fn retry(served: &Served) {
    assert_eq!(served.send("POST /events/failed", "").status(), 200);
}

#[test]
fn a_match_or_row_is_kept_and_sent_again_whether_an_event_or_the_clock_caused_it() {
    let queries = [
        "$pattern found\n  SEQ(a x, b y) RETURN {n: x.n}",
        "$pattern found\n  SEQ(a x, ~(c y)) WITHIN 5 seconds RETURN {n: x.n}",
        "$epl found\n  select n from iotEvent where type = 'a'",
    ];
    for query in queries {
        let spec = |divisor: u32| {
            format!("$events (time = at)\n{query}\n$when found (n) => alert (n, v = n / {divisor})")
        };
        let (scratch, served) = serving(&spec(0));
        served.event(json!([event("a", 1), event("b", 60)]));
        drop(served);

        let served = Served::start(&scratch, &[]);
        retry(&served);
        let failed = served.get("/events/failed").json();
        assert_eq!(failed.as_array().unwrap().len(), 1, "{query}");
        assert_eq!(failed[0]["message"], "found");
        assert_eq!(failed[0]["body"], json!({"n": 1}));

        served.add_rule("main", &spec(1));
        retry(&served);
        served.get("/events/failed").is(200, "[]");
        served.settle();
        assert_eq!(
            served.actions(1),
            [json!({"message": "alert", "args": {"n": 1, "v": 1}})]
        );
    }
}

#[test]
fn patterns_see_a_retried_event_and_each_message_that_it_causes_once() {
    for options in ["", "$events (time = at)"] {
        let spec = |divisor: u32| {
            format!(
                "{options}
$pattern counted
  SEQ(a+ x[], end z) RETURN {{events: x.n}}
$pattern followed
  SEQ(step+ x[], end z) RETURN {{steps: x.v}}
$when a (n) => step (v = 10 / {divisor})
$when a (n) => step (v = n)
$when step => ctx.log (text = 'step')"
            )
        };
        let (scratch, served) = serving(&spec(0));
        served.add_rule("rows", "select n from iotEvent where type = 'a'");
        served.event(json!([event("a", 1), event("other", 60)]));
        retry(&served);
        served.add_rule("main", &spec(1));
        retry(&served);
        served.get("/events/failed").is(200, "[]");
        served.settle();
        assert_eq!(served.actions(1), [json!({"n": 1})]);
        drop(served);

        let served = Served::start(&scratch, &[]);
        served.event(event("end", 61));
        served.settle();
        assert_eq!(
            served.actions(3),
            [
                json!({"message": "counted", "args": {"events": [1]}}),
                json!({"message": "followed", "args": {"steps": [1, 10]}}),
                json!({"message": "followed", "args": {"steps": [10]}}),
            ]
        );
    }
}

#[test]
fn what_a_retry_cannot_mend_stays_and_fires_no_rule() {
    let (_scratch, served) = serving(
        "$events (time = at)\n$pattern found\n  SEQ(a x) RETURN {v: 1 / (x.n - 9)}\n$when a (n) => seen (n)",
    );
    served.event(json!([event("a", 9), event("a", 1)]));
    let before = served.get("/events/failed").json();
    retry(&served);
    let after = served.get("/events/failed").json();
    for (row, n) in [(0, 9), (1, 1)] {
        assert_eq!(after[row]["body"], event("a", n));
        assert_eq!(after[row]["late"], n == 1);
        assert_eq!(after[row]["error"], before[row]["error"]);
    }
    served.settle();
    assert_eq!(served.actions(2).len(), 2);
}
