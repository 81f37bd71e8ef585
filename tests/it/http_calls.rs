//! `snakk.json` and `snakk.text`, against a real server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use crate::stories::project;

/// Answers each path in its own way, and passes on the text of every request.
pub fn serve() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (seen, requests)) = (listener.local_addr().unwrap().to_string(), mpsc::channel());
    std::thread::spawn(move || {
        let mut unanswered = Vec::new();
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> = stream
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let length = head
                .iter()
                .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                .unwrap_or(0);
            let body = std::io::read_to_string(stream.by_ref().take(length)).unwrap();
            let path = head[0].split(' ').nth(1).unwrap();
            let (status, reply) = match path.split_once("/to/") {
                Some((_, elsewhere)) => (format!("302 Found\r\nlocation: http://{elsewhere}"), ""),
                None if let Some(code) = path.strip_prefix("/moved/") => {
                    (format!("{code} Moved\r\nlocation: /new"), "")
                }
                None if path == "/gone" => ("404 Not Found".into(), "no such thing"),
                None if path == "/text" => ("200 OK".into(), "plain"),
                None => ("200 OK".into(), r#"{"price": 0.10000000000000000001}"#),
            };
            let _ = seen.send(format!("{}\n\n{body}", head.join("\n")));
            if path == "/slow" {
                unanswered.push(stream);
                continue;
            }
            write!(
                stream.get_mut(),
                "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{reply}",
                reply.len()
            )
            .unwrap();
        }
    });
    (address, requests)
}

fn run(story: &str, allowed: &[&str]) -> String {
    let flags = allowed.iter().flat_map(|host| ["--allow-net", host]);
    let spec = "$when call (url, token) => snakk.json (url, headers = {Authorization: \"Bearer ${token}\"})";
    let ran = project(spec, story).run(
        &["run", "stories/shop.story"]
            .into_iter()
            .chain(flags)
            .collect::<Vec<_>>(),
    );
    assert_eq!(ran.status, 0, "{ran:#?}");
    ran.out
}

#[test]
fn a_call_sets_the_payload_and_the_status() {
    let (host, requests) = serve();
    let story = format!(
        "$send snakk.json (url = 'http://{host}/price', verb = 'put', body = {{sku: 'tea'}}, headers = {{'X-Shop': 7}})
$expect (payload.price > 0.1, snakk.response.code == 200)
$send snakk.text (url = 'http://{host}/text')
$expect (payload == 'plain')
$send snakk.json (url = 'http://{host}/gone')
$expect (snakk.response.code == 404, payload == 'no such thing')
$send snakk.json (url = 'http://{host}/text')
$expect error (message contains 'not JSON')
$send snakk.text (url = 'http://{host}/slow', timeout = 50ms)
$expect error (message contains 'timeout')"
    );
    run(&story, &["127.0.0.1"]);
    let request = requests.recv().unwrap();
    assert!(
        request.starts_with("PUT /price ")
            && request.contains("x-shop: 7")
            && request.ends_with("\n\n{\"sku\":\"tea\"}"),
        "{request}"
    );
}

#[test]
fn only_allowed_hosts_are_called_even_by_a_redirect() {
    let ((first, _), (second, at_second)) = (serve(), serve());
    let refused = |url: String| {
        format!(
            "$send call (url = '{url}', token = 'abcdef')\n$expect error (message contains '--allow-net')"
        )
    };
    run(&refused(format!("http://{second}/")), &[]);
    run(&refused(format!("http://{first}@{second}/")), &[&first]);
    run(&refused(format!("http://{first}/to/{second}/")), &[&first]);
    assert!(at_second.try_recv().is_err());

    run(
        &format!(
            "$send call (url = 'http://{first}/to/{second}/', token = 'abcdef')\n$expect (payload.price > 0)"
        ),
        &[&first, &second],
    );
    assert!(!at_second.recv().unwrap().contains("abcdef"));
}

#[test]
fn text_cannot_add_a_header() {
    let (host, requests) = serve();
    run(
        &format!(
            "$send call (url = 'http://{host}/', token = \"a\\r\\nX-More: 1\")\n$expect error (message contains 'cannot hold')"
        ),
        &[&host],
    );
    assert!(requests.try_recv().is_err());
}

#[test]
fn credentials_stay_out_of_traces() {
    let (host, requests) = serve();
    let long = "t0ken".repeat(40);
    let story = format!(
        "$send call (url = 'http://me:pa55word@{host}/?api_key=k3y-k3y&page=2', token = '{long}')\n$expect (payload.price > 0)"
    );
    let trace = run(&story, &[&host]);
    assert!(requests.recv().unwrap().contains(&long));
    assert!(
        trace.contains("page=2")
            && !["t0ken", "pa55word", "k3y"]
                .iter()
                .any(|secret| trace.contains(secret)),
        "{trace}"
    );
}

#[test]
fn a_redirect_keeps_every_verb_but_post() {
    let (host, requests) = serve();
    for (code, verb, expected) in [
        (301, "PUT", "PUT"),
        (302, "DELETE", "DELETE"),
        (302, "POST", "GET"),
        (303, "PUT", "GET"),
        (307, "POST", "POST"),
    ] {
        let story = format!(
            "$send snakk.text (url = 'http://{host}/moved/{code}', verb = '{verb}', body = 'tea')
$expect (snakk.response.code == 200)"
        );
        run(&story, &[&host]);
        let second = requests.iter().nth(1).unwrap();
        assert!(second.starts_with(&format!("{expected} /new ")), "{second}");
        assert_eq!(second.ends_with("tea"), expected != "GET", "{second}");
    }
}

#[test]
fn a_credential_is_masked_in_any_form() {
    for (secret, arguments) in [
        ("48151623", "body = {password: s as number}"),
        ("48151623", "body = {users: [{tokens: [s as number]}]}"),
        ("hunter2", "body = 'user=ann&password=' + s + '&x=1'"),
        ("hun ter2", "body = 'client_secret=' + urlencode(s)"),
        ("hunter2", "body = {password: s} as string"),
        (
            "hunter2",
            "body = '<login><password>' + s + '</password></login>'",
        ),
        ("hunter2", "headers = {'X-JWT': s}"),
        ("eyJhbGci.eyJzdWIi.c2ln", "headers = {'X-Assertion': s}"),
        (
            "hunter2",
            "headers = {Authorization: 'Basic ' + base64encode('ann:' + s)}",
        ),
        ("hunter2", "headers = {Cookie: 'sid=' + s + '; theme=dark'}"),
    ] {
        let spec = format!(
            "$mock snakk.json => (payload = 1)
$when call (s)
  => ctx.log (line = 'using ' + s)
  => snakk.json (url = 'http://shop.invalid/', {arguments})
  => diesel.throw (msg = 'refused ' + s)"
        );
        let engine = verdict::Engine::builder()
            .spec("a.spec", &spec)
            .mocks(true)
            .build()
            .unwrap();
        let arguments = || [("s", verdict::Value::from(secret))];
        let traced = serde_json::to_string(&engine.send("call", arguments()).trace).unwrap();
        assert!(
            traced.contains("using ***") && !traced.contains(secret),
            "{traced}"
        );
        let untraced = engine.send_untraced("call", arguments());
        assert_eq!(untraced.errors[0].message(), "refused ***");
    }
}
