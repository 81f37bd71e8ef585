//! `verdict lsp`, as an editor sees it. `editors/neovim/test.lua` has a real one.

mod client;
mod diagnostics;
mod features;
mod rename;

use serde_json::{Value as Json, json};

use crate::scratch::pipe;
use client::Client;

const SPEC: &str = "specs/a.spec";
const STORY: &str = "stories/a.story";

#[test]
fn the_status_says_whether_the_editor_asked_for_a_shutdown() {
    let mut client = Client::new(&[]);
    assert_eq!(client.request("shutdown", Json::Null), Ok(Json::Null));
    assert!(
        client
            .request("workspace/symbol", json!({"query": ""}))
            .is_err()
    );
    assert_eq!(client.exit(), 0);
    assert_eq!(Client::new(&[]).exit(), 1);
    pipe("", &["lsp", "--stdio"]).gives(1, "");
    pipe("hello\n", &["lsp"])
        .gives(2, "")
        .says("no `Content-Length`");
}

#[test]
fn a_bad_message_is_refused_and_the_session_goes_on() {
    let mut client = Client::new(&[(SPEC, "$def f(x) = x")]);
    assert!(
        client
            .request("no/such", json!({}))
            .unwrap_err()
            .contains("no method")
    );
    for method in [
        "hover",
        "rename",
        "references",
        "completion",
        "codeAction",
        "formatting",
    ] {
        assert!(
            client
                .request(&format!("textDocument/{method}"), json!([7]))
                .is_err()
        );
    }
    client.notify("textDocument/didChange", json!(7));
    let nowhere = json!({"line": 99, "character": 99});
    for uri in [
        client.uri(SPEC),
        client.uri("gone.spec"),
        "untitled:1".into(),
    ] {
        let params = json!({"textDocument": {"uri": uri}, "position": nowhere});
        assert_eq!(client.request("textDocument/hover", params), Ok(Json::Null));
    }
    assert!(client.shown[0].contains("cannot read textDocument/didChange"));
}

#[test]
fn text_that_is_no_unicode_keeps_its_positions_and_is_not_formatted() {
    for bad in [&b"\xff"[..], br"\ud83d"] {
        let mut client = Client::new(&[(SPEC, "$val  a = ['?', lenn(1)]")]);
        let document = json!({"uri": client.uri(SPEC), "languageId": "verdict", "version": 1, "text": client.text(SPEC)});
        let opening =
            json!({"method": "textDocument/didOpen", "params": {"textDocument": document}})
                .to_string();
        let (before, after) = opening.split_once('?').unwrap();
        client.open(SPEC);
        client.write(&[before.as_bytes(), bad, after.as_bytes()].concat());
        let refusal = client.request("textDocument/formatting", client.about(SPEC));
        assert!(refusal.unwrap_err().contains("not valid UTF-8"));
        assert!(client.diagnostics(SPEC, 1)[0].starts_with("lenn: "));
    }
}
