//! How a request's path and method find a route.

use super::harness::Served;
use crate::scratch::Scratch;

const SPEC: &str = r#"
$when diesel.rest (path, verb) => (payload = verb + " " + path)
$when a.empty => (diesel.http.response.status = 204) => (payload = "unsent")
"#;

fn start(args: &[&str]) -> (Scratch, Served) {
    let scratch = Scratch::new().file("specs/main.spec", SPEC);
    let served = Served::start(&scratch, args);
    (scratch, served)
}

#[test]
fn a_path_is_routed_however_it_is_spelt() {
    let (_scratch, served) = start(&[]);
    for path in [
        "/rules/",
        "/%72ules",
        "/perseo-core/rules/",
        "/perseo%2Dcore%2Frules",
    ] {
        served.get(path).is(200, "[]");
    }
    served.get("/diesel/rest").is(200, "GET /");
    served
        .get("/diesel%2Frest/50%25/a%3Fb/%2541/")
        .is(200, "GET /50%/a?b/%41/");
    served
        .get("/diesel/restless")
        .refuses(404, "there is no route /diesel/restless");
    served.get("/rules/%FF").refuses(400, "not UTF-8");
}

#[test]
fn a_wrong_method_is_told_the_right_ones() {
    let (_scratch, served) = start(&[]);
    let reply = served
        .send("PUT /perseo-core/rules/x", "")
        .is(405, r#"{"error":"/rules/* takes GET, DELETE, not PUT"}"#);
    assert_eq!(reply.header("allow"), Some("GET, DELETE"));
}

#[test]
fn an_options_request_that_is_no_preflight_reaches_the_rules() {
    let (_scratch, served) = start(&["--cors", "*"]);
    let reply = served
        .call(
            "OPTIONS /diesel/rest/x",
            &["Origin: https://app.example"],
            "",
        )
        .is(200, "OPTIONS /x");
    assert_eq!(
        reply.header("access-control-allow-origin"),
        Some("https://app.example")
    );
}

#[test]
fn a_reply_with_no_content_has_no_length() {
    let (_scratch, served) = start(&[]);
    assert_eq!(
        served
            .get("/diesel/react/a/empty")
            .is(204, "")
            .header("content-length"),
        None
    );
}
