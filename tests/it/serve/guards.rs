//! The safe defaults. Every connection is to 127.0.0.1, also where the service listens on all addresses.

use serde_json::json;

use super::harness::{Served, serve_command};
use crate::scratch::Scratch;

const SPEC: &str = "$msg a.open\n$when a.open => (payload = 1)\n$when a.inner => (payload = 2)";
const EVERYWHERE: [&str; 2] = ["--listen", "0.0.0.0:0"];

fn scratch() -> Scratch {
    Scratch::new().file("specs/main.spec", SPEC)
}

#[test]
fn it_listens_on_loopback_unless_it_has_a_token_or_is_told_to() {
    assert!(
        scratch()
            .run(&["serve", "--help"])
            .out
            .contains("[default: 127.0.0.1:8080]")
    );
    let scratch = scratch();
    let refused = serve_command(&scratch, &EVERYWHERE)
        .env("VERDICT_TOKEN", "")
        .output()
        .unwrap();
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("VERDICT_TOKEN, or pass --no-auth"));
}

#[test]
fn a_token_guards_all_but_health() {
    let scratch = scratch();
    let mut command = serve_command(&scratch, &EVERYWHERE);
    command.env("VERDICT_TOKEN", "s3cret");
    let served = Served::of(command);
    for path in [
        "/diesel/react/a/open",
        "/rules",
        "/perseo-core/rules",
        "/metrics",
        "/actions/failed",
    ] {
        served.get(path).refuses(401, "Authorization: Bearer");
    }
    served
        .call("GET /rules", &["Authorization: Bearer s3cre"], "")
        .refuses(401, "wrong");
    served
        .call(
            "GET /rules",
            &["Authorization: Bearer s3cret", "Host: rules.example"],
            "",
        )
        .is(200, "[]");
    assert_eq!(served.get("/health").status(), 200);
}

#[test]
fn off_loopback_only_declared_messages_are_reached() {
    let scratch = scratch();
    let served = Served::start(&scratch, &[&EVERYWHERE[..], &["--no-auth"]].concat());
    served
        .call("GET /diesel/react/a/open", &["Host: perseo-core:8080"], "")
        .is(200, "1");
    served
        .call("GET /diesel/react/a/open", &["Host: rules.example"], "")
        .refuses(403, "Host");
    served
        .get("/diesel/react/a/inner")
        .refuses(403, "$msg a.inner");
    served
        .get("/diesel/rest/a/inner")
        .refuses(403, "$msg diesel.rest");
    served
        .send("POST /events", json!({"type": "a.inner"}))
        .refuses(403, "$msg a.inner");
    served.event(json!([{"type": "a.open"}, {"type": "Room"}]));
    Served::start(&scratch, &[])
        .get("/diesel/react/a/inner")
        .is(200, "2");
}

#[test]
fn a_foreign_page_is_refused() {
    let scratch = scratch();
    let served = Served::start(&scratch, &[]);
    for header in [
        "Origin: https://other.example",
        "Origin: http://localhost:1",
        "Origin: null",
        "Sec-Fetch-Site: cross-site",
        "Sec-Fetch-Site: same-site",
        "Host: other.example",
        "Host: localhost.other.example",
        "Host: 0.0.0.0",
    ] {
        let rule = json!({"name": "r", "text": "$when r => s"}).to_string();
        served
            .call("POST /rules", &[header], &rule)
            .refuses(403, header.split(':').next().unwrap());
    }
    for header in [
        "Sec-Fetch-Site: none",
        "Origin: http://localhost",
        "Host: 127.0.0.1:1",
        "Host: [::1]:1",
    ] {
        served.call("GET /rules", &[header], "").is(200, "[]");
    }
}

#[test]
fn cors_lets_one_origin_in() {
    let scratch = scratch();
    let served = Served::start(&scratch, &["--cors", "https://app.example/"]);
    let page = [
        "Origin: https://app.example",
        "Sec-Fetch-Site: cross-site",
        "Access-Control-Request-Method: PUT",
    ];
    let asked = served
        .call("OPTIONS /diesel/react/a/open", &page, "")
        .is(204, "");
    assert_eq!(asked.header("access-control-allow-methods"), Some("PUT"));
    let reply = served
        .call("GET /diesel/react/a/open", &page[..2], "")
        .is(200, "1");
    assert_eq!(
        reply.header("access-control-allow-origin"),
        Some("https://app.example")
    );
    served
        .call("GET /rules", &["Host: app.example"], "")
        .is(200, "[]");
    served
        .call("GET /rules", &["Origin: http://app.example"], "")
        .refuses(403, "Origin");
}

#[test]
fn no_request_reaches_an_executor() {
    let scratch = Scratch::new().file(
        "specs/main.spec",
        "$when ctx.* (never) => do.this\n$when last => done",
    );
    let served = Served::start(&scratch, &[]);
    served
        .get("/diesel/react/ctx/log?line=reached")
        .refuses(403, "executor");
    served
        .get("/diesel/rest/ctx/log?line=reached")
        .refuses(501, "no rule");
    served.event(json!([{"type": "diesel.throw", "msg": "reached"}, {"type": "last"}]));
    assert_eq!(
        (served.actions(1).len(), served.metric("rule_errors_total")),
        (1, 0)
    );
}

#[test]
fn a_posted_rule_loads_no_file() {
    let scratch = scratch().file("secret.json", "[1]");
    let served = Served::start(&scratch, &[]);
    for path in ["secret.json".into(), scratch.path("secret.json")] {
        let text = format!(
            "$val found = load({})\n$when a.b => (payload = found)",
            json!(path)
        );
        served
            .send("POST /rules", json!({"name": "specs/r", "text": text}))
            .refuses(400, "load");
    }
}

#[test]
fn an_oversized_request_is_refused() {
    let scratch = scratch();
    let served = Served::start(&scratch, &[]);
    let mut declared = served.connect();
    declared
        .write("POST /events HTTP/1.1\r\nContent-Length: 8388609\r\n\r\n")
        .unwrap();
    declared.read().unwrap().refuses(413, "limit of 8 MiB");

    let mut chunked = served.connect();
    let head = "POST /events HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n800001\r\n";
    chunked
        .write(head.to_owned() + &" ".repeat(0x80_0001))
        .unwrap();
    chunked.read().unwrap().refuses(413, "limit of 8 MiB");

    let mut long = served.connect();
    _ = long.write(format!(
        "GET /health HTTP/1.1\r\nX-Long: {}\r\n\r\n",
        "a".repeat(40_000)
    ));
    assert_eq!(long.read().unwrap().status(), 431);
}

#[test]
fn slow_clients_and_slow_rules_run_out_of_time() {
    let spec =
        "$when a.wait (time) => ctx.sleep (duration = time)\n$when a.spin => a.spin => a.spin";
    let scratch = Scratch::new().file("specs/main.spec", spec);
    let served = Served::start(&scratch, &["--timeout", "1s"]);
    let (mut in_head, mut in_body) = (served.connect(), served.connect());
    in_head.write("GET /health HTTP/1.1\r\nHo").unwrap();
    in_body
        .write("POST /events HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
        .unwrap();
    served
        .get("/diesel/react/a/wait?time=1d")
        .refuses(500, "--timeout");
    served.get("/diesel/react/a/spin").refuses(500, "limit of");
    in_body.read().unwrap().refuses(408, "--timeout");
    assert_eq!(
        in_head.read().unwrap_err().kind(),
        std::io::ErrorKind::UnexpectedEof
    );
}

#[test]
fn specs_are_served_only_when_they_are_asked_for() {
    let scratch = scratch();
    let start = |flags: &[&str]| {
        let mut command = scratch.command(&[&["serve", "--listen", "127.0.0.1:0"], flags].concat());
        command.env_clear();
        Served::of(command)
    };
    start(&[])
        .get("/diesel/react/a/open")
        .refuses(501, "there are no specs");
    start(&["--mocks"]).get("/diesel/react/a/open").is(200, "1");
}
