//! Input that could be read in a way that was not meant, with nothing to show for it but a wrong count.

use verdict::record::{InputFormat, Reader};

use crate::scratch::{Scratch, on_file, pipe};

const TIME: &str = "[01/Mar/2026:10:00:00 +0100]";
const SYSLOG: &str = "Mar  1 09:00:00 gate sshd[1]: Failed password\n";

/// The address of a line of an access log, unless that is a bad record.
fn address_in(line: &str) -> Option<String> {
    let reader = Reader::default().format(InputFormat::Access);
    let records = reader.open_bytes("log", line).unwrap().values().ok()?;
    Some(records[0].get("ip")?.to_text().to_string())
}

#[test]
fn a_request_is_not_charged_to_the_line_that_it_ran_into() {
    for tail in ["", r#" "-" "p \"q\"""#, r#" "-" "p" "192.0.2.1" 0.3"#] {
        let first = format!(r#"192.0.2.7 - - {TIME} "GET /a HTTP/1.1" 200 12{tail}"#);
        for request in ["GET /b HTTP/1.1", "-", "", r"\x16\x03"] {
            let second = format!(r#"192.0.2.8 - - {TIME} "{request}" 500 12{tail}"#);
            // A client could have sent what stands here as its user's name.
            let ambiguous = "192.0.2.7 - ".len()..=first.find(':').unwrap();
            for end in (1..=first.len()).filter(|end| !ambiguous.contains(end)) {
                let line = format!("{}{second}", &first[..end]);
                // An address and a space are also how a virtual host is written.
                let expected = (&first[..end] == "192.0.2.7 ").then_some("192.0.2.8");
                assert_eq!(address_in(&line).as_deref(), expected, "{line}");
            }
        }
    }
}

#[test]
fn nothing_that_a_client_sends_makes_its_request_a_bad_record() {
    let other = format!(r#"192.0.2.8 - - {TIME} "GET /b HTTP/1.1" 500 12 "-" "p""#);
    let cuts = 0..=other.len();
    for sent in cuts.flat_map(|cut| [&other[..cut], &other[cut..]]) {
        for quote in [r#"\""#, r"\x22"] {
            let sent = sent.replace('"', quote);
            let user = sent.split(':').next().filter(|user| !user.is_empty());
            let user = user.unwrap_or("-");
            let next = " 200 1 ";
            let line = format!(
                r#"192.0.2.7 - {user} {TIME} "{sent}" 400 1 "{sent}" "{next}{sent}" "{sent}" "{next}""#
            );
            assert_eq!(address_in(&line).as_deref(), Some("192.0.2.7"), "{line}");
        }
    }
}

#[test]
fn a_prefix_of_grep_is_no_part_of_an_address() {
    let line = |client: &str| format!(r#"{client} - - {TIME} "GET / HTTP/1.1" 200 1"#);
    for client in [
        "access.log:192.0.2.7",
        "access.log-192.0.2.7",
        "12:192.0.2.7",
        "access.log:2001:db8::1",
        "access.log:pc.example",
        "access.log:shop.example:443 192.0.2.7",
    ] {
        let ran = pipe(line(client), &["get", "-i", "access", "ip"]);
        ran.gives(2, "").says("grep's file name");
    }
    for client in [
        "192.0.2.7:4711",
        "[2001:db8::1]:4711",
        "::ffff:192.0.2.7",
        "fe80::1%eth0",
        "7.2.0.192.pool.example",
        "192.0.2.xxx",
        "34600",
        "unix:",
        "a:b, 192.0.2.7",
    ] {
        assert_eq!(address_in(&line(client)).as_deref(), Some(client));
    }
}

#[test]
fn this_is_not_the_text_of_a_line_that_may_have_fields() {
    for rule in [
        "this contains 'Failed'",
        "this startsWith 'Mar'",
        "lower(this) contains 'failed'",
    ] {
        let ran = pipe(SYSLOG, &["filter", "-i", "syslog", rule]);
        ran.gives(2, "").says("write `@text`");
    }
    for command in ["filter", "get", "eval"] {
        let ran = pipe(SYSLOG, &[command, "-i", "mixed", "this contains 'Failed'"]);
        ran.gives(2, "").says("write `@text`");
    }
    let scratch = Scratch::new()
        .file(
            "a.spec",
            "$policy quiet require not (this contains 'Failed')",
        )
        .file("a.log", SYSLOG);
    let ran = scratch.run(&["audit", "-s", "a.spec", "-i", "syslog", "a.log"]);
    assert_eq!(ran.status, 2, "{ran:?}");
    ran.says("write `@text`");
    pipe(SYSLOG, &["filter", "-i", "text", "this contains 'Failed'"]).gives(0, SYSLOG);
    pipe("{\"a\":1}\n", &["get", "this contains 'a'"]).gives(0, "true\n");
}

#[test]
fn objects_that_are_read_as_plain_text_are_counted() {
    let log = "web | {\"a\":1} []\nsent {\"a\":1} twice\nempty {} here\n".repeat(40_000);
    let count = |rule| on_file("a.log", &log, &["filter", "-i", "mixed", "-c", rule]);
    count("a == 1")
        .gives(0, "40000\n")
        .says("40000 lines have fields that were not read, since they are not in a JSON object that ends the line, first at a.log:2");
    count("@text contains 'twice'")
        .gives(0, "40000\n")
        .says_nothing();
}

#[test]
fn fields_before_the_object_or_in_pairs_are_counted() {
    let args = ["filter", "-i", "mixed", "-c", "user == 'ann'"];
    let read = "web | {\"user\":\"ann\"}\n";
    for unread in [
        "web | boom {\"user\":\"ann\"} {\"uid\":1}",
        "web | a=1 user=ann",
    ] {
        pipe(format!("{read}{unread}"), &args)
            .gives(0, "1\n")
            .says("1 line has fields that were not read");
    }
    let other_key = pipe(format!("{read}web | ruser=ann"), &args).gives(0, "1\n");
    assert!(!other_key.err.contains("not read"), "{other_key:?}");
}

#[test]
fn mixed_says_that_no_line_had_json() {
    let args = ["filter", "-i", "mixed", "status == 500"];
    pipe(SYSLOG, &args)
        .gives(1, "")
        .says("no record has `status`")
        .says("no line ends with a JSON object")
        .says("`-i syslog`");
    let ran = pipe(format!("{SYSLOG}web | {{\"a\":1}}\n"), &args);
    assert!(!ran.err.contains("JSON"), "{}", ran.err);
}

#[test]
fn a_count_of_documents_that_wrap_their_records_names_the_path() {
    let trail = r#"{"Records":[{"op":"Put"},{"op":"Get"}]}"#;
    let scratch = Scratch::new()
        .file("trail/a.json", trail)
        .file("trail/b.json", trail)
        .file("trail/c.json", r#"{"Records":[]}"#)
        .file(
            "a.yaml",
            "log:\n  v: 1\n  entries:\n  - url: /a/long/path/to/a/page\n",
        )
        .file("a.ndjson", [trail; 3].join("\n"))
        .file(
            "order.json",
            r#"{"customer":"Ann Lee","items":[{"qty":1}]}"#,
        );
    let count = |args: &[&str]| scratch.run(&[&["stats", "{n: count()}"], args].concat());
    count(&["trail"])
        .gives(0, "{\"n\":3}\n")
        .says("`--each Records`");
    count(&["a.yaml"]).says("`--each log.entries`");
    let ran = scratch.run(&["filter", "-c", "true", "trail/a.json"]);
    ran.gives(0, "1\n").says("`--each Records`");
    count(&["trail", "--each", "Records"])
        .gives(0, "{\"n\":4}\n")
        .says_nothing();
    count(&["trail", "--where", "Records is defined"]).says_nothing();
    count(&["a.ndjson"]).says_nothing();
    count(&["order.json"]).says_nothing();
}

#[test]
fn a_list_that_is_taken_for_its_element_names_the_setting() {
    let list = r#"[{"a":1,"b":2}]"#;
    pipe(list, &["get", "this - 'a'"])
        .gives(2, "")
        .says("`--each this`");
    pipe(list, &["get", "this - 'a'", "--each", "this"]).gives(0, "{\"b\":2}\n");
}

#[test]
fn skipping_every_line_of_a_log_is_an_error() {
    for format in [["-i", "access"], ["-i", "logfmt"], ["--regex", "(?<a>z)"]] {
        for command in [
            ["stats", "count()"],
            ["filter", "true"],
            ["match", "SEQ(a x, b y)"],
        ] {
            let args = [&command[..], &format, &["--skip-bad"]].concat();
            pipe(SYSLOG, &args)
                .gives(2, "")
                .says("every line is a bad record");
        }
    }
    let count = |input: &str, format| {
        pipe(
            input,
            &["stats", "{n: count()}", "--skip-bad", "-i", format],
        )
    };
    count(&format!("{SYSLOG}a=1\n"), "logfmt").gives(0, "{\"n\":1}\n");
    count("", "access").gives(0, "{\"n\":0}\n");
    count(SYSLOG, "ndjson").gives(0, "{\"n\":0}\n");
}

#[test]
fn the_wrong_format_names_the_right_one() {
    let access = format!(r#"::1 - - {TIME} "GET / HTTP/1.1" 200 1"#);
    for (line, wrong, right) in [
        (SYSLOG, "access", "`-i syslog`"),
        (&access, "logfmt", "`-i access`"),
        ("a=1 b=2", "syslog", "`-i logfmt`"),
        (r#"{"a":1}"#, "logfmt", "`-i ndjson`"),
        (r#"web | {"a":1}"#, "access", "`-i mixed`"),
    ] {
        pipe(line, &["filter", "-i", wrong, "true"])
            .gives(2, "")
            .says(right);
    }
}

#[test]
fn a_schema_tells_a_time_from_text() {
    let ran = pipe(SYSLOG, &["schema", "-i", "syslog", "--format", "json"]);
    assert!(ran.out.contains("{time: date, host: string"), "{}", ran.out);
    let ran = pipe(
        SYSLOG,
        &["schema", "-i", "syslog", "--format", "json-schema"],
    );
    let schema: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(schema["properties"]["time"]["type"], "string");
}

#[test]
fn a_computed_key_with_no_value_is_not_blamed_on_its_field() {
    let pattern = r"SEQ(sshd a, sshd b) WHERE [capture(msg, 'from (\S+)')]";
    let args = ["match", "-i", "syslog", "--type-field", "app", pattern];
    pipe(SYSLOG, &args).says(r"1 event whose key `capture(msg, 'from (\S+)')` has no value");
}
