//! Messages as REST.

use serde_json::json;

use super::harness::{Served, eventually};
use crate::scratch::Scratch;

fn with_spec(spec: &str, args: &[&str]) -> (Served, Scratch) {
    let scratch = Scratch::new().file("specs/main.spec", spec);
    (Served::start(&scratch, args), scratch)
}

#[test]
fn a_mock_is_an_endpoint_only_when_mocks_are_on() {
    let spec = "$mock user.get (id) => (payload = {id: id})";
    let (served, scratch) = with_spec(spec, &["--mocks"]);
    let reply = served
        .get("/diesel/mock/user/get?id=a")
        .is(200, r#"{"id":"a"}"#);
    assert_eq!(reply.header("content-type"), Some("application/json"));
    served
        .get("/diesel/react/user/get?id=b")
        .is(200, r#"{"id":"b"}"#);
    served
        .get("/diesel/rest/user/get?id=a")
        .refuses(501, "a mock would, under /diesel/mock");
    assert_eq!(scratch.list("."), ["specs"]);

    let served = Served::start(&scratch, &[]);
    served
        .get("/diesel/mock/user/get?id=a")
        .refuses(501, "with --mocks");
    served
        .get("/diesel/mock/user/get")
        .is(501, r#"{"error":"no rule answers user.get"}"#);
}

#[test]
fn arguments_come_from_the_query_a_form_and_json() {
    let (served, _scratch) = with_spec(
        "$when a.sum (x, y) => (payload = x + y)\n$when a.echo => (z = payload)",
        &[],
    );
    let form = ["Content-Type: application/x-www-form-urlencoded"];
    served.get("/diesel/react/a/sum?x=0.1&y=0.2").is(200, "0.3");
    served
        .call("POST /diesel/react/a/sum?x=1", &form, "y=2")
        .is(200, "3");
    served
        .call("POST /diesel/react/a/sum", &form, r#"{"x": 1, "y": 5}"#)
        .is(200, "6");
    served
        .send("POST /diesel/react/a/sum?x=1&y=1", json!({"y": 9}))
        .is(200, "10");
    served
        .send("POST /diesel/react/a/echo", "[1.00000000000000001]")
        .is(200, "[1.00000000000000001]");
    let reply = served
        .call(
            "POST /diesel/react/a/echo",
            &["Content-Type: text/html"],
            "<b>",
        )
        .is(200, "<b>");
    assert_eq!(
        reply.header("content-type"),
        Some("text/plain; charset=utf-8")
    );
    served
        .send("POST /diesel/react/a/sum", "{x")
        .refuses(400, "not valid JSON");
    served
        .send(
            "POST /diesel/react/a/sum",
            "[".repeat(200) + &"]".repeat(200),
        )
        .refuses(400, "limit of 128");
}

#[test]
fn the_reply_is_the_payload_or_an_output_or_the_last_value() {
    let spec = "$when a.payload => (payload = 1) => (z = 2)\n$msg a.output : (y)\n$when a.output => (y = 3) => (z = 4)\n\
        $when a.last => (y = 5) => (z = 6) => (diesel.http.response.status = 201)\n$when a.none => do.this";
    let (served, _scratch) = with_spec(spec, &[]);
    served.get("/diesel/react/a/payload").is(200, "1");
    served.get("/diesel/react/a/output").is(200, "3");
    served.get("/diesel/react/a/last").is(201, "6");
    served
        .send("POST /diesel/react/a/none", json!({"a": 1}))
        .is(200, "");
}

#[test]
fn the_example_service_answers() {
    let (served, _scratch) = with_spec(include_str!("../../../specs/rooms.spec"), &[]);
    served
        .get("/diesel/rest/room/quote?room=hall")
        .is(200, r#"{"room":"hall","price":60}"#);
    served
        .get("/diesel/rest/room/quote?room=hall&hours=x")
        .refuses(400, "`hours` of room.quote must be a number");
    served
        .get("/diesel/rest/rooms/hall")
        .is(200, r#"{"seats":40,"rate":60}"#);
    served
        .get("/diesel/rest/rooms/wine%20cellar")
        .refuses(404, "there is no room wine cellar");
    served
        .send("DELETE /diesel/rest/rooms/hall", "")
        .refuses(501, "no rule answers /rooms/hall");
}

#[test]
fn a_request_overrides_no_path_verb_constant_or_reply_setting() {
    let spec = "$val limit = 5\n$when diesel.rest => (diesel.http.response.status = 202, payload = [path, verb, limit])";
    let (served, _scratch) = with_spec(spec, &[]);
    let body = json!({"path": "/admin", "verb": "GET", "limit": 9, "diesel": {"http": {"response": {"header": {"x": 1}}}}});
    let reply = served
        .send("PUT /diesel/rest/a/b?path=/admin&verb=GET&limit=9", &body)
        .is(202, r#"["/a/b","PUT",5]"#);
    assert_eq!(reply.header("x"), None);
    served
        .send("PUT /diesel/react/diesel/rest", &body)
        .is(202, r#"["/diesel/rest","PUT",5]"#);
}

#[test]
fn rules_set_headers_and_users_text_adds_none() {
    let spec = "$when a.b (name, text) => a.head => (payload = 1)\n\
        $when a.head => (diesel.http.response.header[name] = text) => (diesel.http.response.contentType = \"text/csv\")\n\
        $when a.status (code) => (diesel.http.response.status = code)";
    let (served, _scratch) = with_spec(spec, &[]);
    let reply = served
        .get("/diesel/react/a/b?name=X-Who&text=me")
        .is(200, "1");
    assert_eq!(
        (reply.header("x-who"), reply.header("content-type")),
        (Some("me"), Some("text/csv"))
    );
    for query in [
        "name=X-Who&text=me%0D%0AX-More:%201",
        "name=a%0D%0Ab&text=1",
        "name=Content-Length&text=0",
    ] {
        served
            .get(&format!("/diesel/react/a/b?{query}"))
            .refuses(500, "which a reply cannot have");
    }
    served
        .get("/diesel/react/a/status?code=101")
        .refuses(500, "the status");
}

#[test]
fn an_uncaught_error_is_500_and_is_reported() {
    let (served, _scratch) = with_spec("$when a.b => diesel.throw (msg = \"out of stock\")", &[]);
    served.get("/diesel/react/a/b").refuses(500, "out of stock");
    served.says("main.spec:1");
    assert_eq!(
        (
            served.metric("rule_errors_total"),
            served.metric("requests_total{status=\"5xx\"}")
        ),
        (1, 1)
    );
}

#[test]
fn a_trace_needs_its_flag() {
    let (served, scratch) = with_spec("$when a.b (x) => (y = x * 2)", &[]);
    served
        .get("/diesel/react/a/b?x=2&resultMode=json")
        .refuses(403, "--allow-trace");
    let traced = Served::start(&scratch, &["--allow-trace"])
        .get("/diesel/react/a/b?x=2&resultMode=json")
        .json();
    assert_eq!(
        (&traced["values"], &traced["errors"]),
        (&json!({"y": 4}), &json!([]))
    );
    assert_eq!(
        (&traced["trace"][0]["name"], &traced["trace"][2]["text"]),
        (&json!("a.b"), &json!("y = 4"))
    );
}

#[test]
fn an_output_is_an_action() {
    let (served, _scratch) = with_spec(
        "$when a.b (to) => mail.send (to) => (payload = \"sent\")",
        &[],
    );
    served.get("/diesel/react/a/b?to=one%0Atwo").is(200, "sent");
    assert_eq!(
        served.actions(1),
        [json!({"message": "mail.send", "args": {"to": "one\ntwo"}})]
    );
}

#[test]
fn an_edit_reloads_and_a_broken_one_leaves_the_old_rules() {
    let (served, scratch) = with_spec("$when a.b => (payload = 1)", &[]);
    let answers = |path, body| eventually(|| (served.get(path).body == body).then_some(()));
    let scratch = scratch.file("specs/main.spec", "$when a.b => (payload = 2)");
    answers("/diesel/react/a/b", "2");
    let scratch = scratch.file("specs/main.spec", "$when a.b => (payload = 3 +)");
    served.says("the old rules stay");
    served.get("/diesel/react/a/b").is(200, "2");
    let scratch = scratch.file("specs/main.spec", "");
    served.says("main.spec is empty");
    served.get("/diesel/react/a/b").is(200, "2");
    let scratch = scratch.file("specs/more/new.spec", "$when c.d => (payload = 4)");
    answers("/diesel/react/c/d", "4");
    let spec = "$val rate = load('../rate.json')\n$when a.b => (payload = rate)";
    let scratch = scratch.file("rate.json", "5").file("specs/main.spec", spec);
    answers("/diesel/react/a/b", "5");
    let _scratch = scratch.file("rate.json", "6");
    answers("/diesel/react/a/b", "6");
}

#[test]
fn waiting_rules_hold_up_no_other_request() {
    let spec = "$when a.slow => ctx.sleep (duration = 1h)\n$when a.quick => (payload = 1)";
    let (served, _scratch) = with_spec(spec, &["--timeout", "2h"]);
    let mut waiting: Vec<_> = (0..64).map(|_| served.connect()).collect();
    waiting.iter_mut().for_each(|slow| {
        slow.write("GET /diesel/react/a/slow HTTP/1.1\r\n\r\n")
            .unwrap()
    });
    served.get("/diesel/react/a/quick").is(200, "1");
    served.get("/health").is(200, r#"{"status":"ok"}"#);
    served.event(json!({}));
}

#[cfg(unix)]
#[test]
fn sigterm_finishes_the_requests_in_hand() {
    let (mut served, _scratch) = with_spec(
        "$when a.b => ctx.sleep (duration = 300) => c.d => (payload = 1)",
        &[],
    );
    let (mut busy, _idle) = (served.connect(), served.connect());
    busy.write(
        "POST /diesel/react/a/b HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n",
    )
    .unwrap();
    assert_eq!(busy.read().unwrap().status(), 100);
    busy.write("{}").unwrap();
    assert_eq!(served.terminate(), Some(0));
    busy.read().unwrap().is(200, "1");
    assert_eq!(served.actions(1), [json!({"message": "c.d", "args": {}})]);
}

#[test]
fn a_doubtful_result_is_an_error() {
    let spec = "$when loan.decide => (payload = if score < 100 then 'DECLINE' else 'ACCEPT')";
    let (served, _scratch) = with_spec(spec, &[]);
    served
        .get("/diesel/react/loan/decide?score=50")
        .is(200, "DECLINE");
    served
        .get("/diesel/react/loan/decide")
        .refuses(500, "`score` is absent, so the result is doubtful");
    served
        .get("/diesel/react/loan/decide?score=n/a")
        .refuses(500, "so the result is doubtful");
    assert_eq!(served.metric("rule_errors_total"), 2);
}

#[test]
fn diesel_query_is_the_query_whatever_the_body_says() {
    let (served, _scratch) = with_spec("$when a.b => (payload = [x, dieselQuery.x])", &[]);
    served
        .send("POST /diesel/react/a/b?x=url", json!({"x": "body"}))
        .is(200, r#"["body","url"]"#);
}
