//! Logs as they arrive, and the names of metadata.

use crate::scratch::{Ran, Scratch, on_file, pipe};

const NOW: &str = "2026-06-01T00:00:00Z";

fn get(format: &str, expression: &str, lines: impl AsRef<[u8]>) -> Ran {
    pipe(lines, &["get", "-i", format, "--now", NOW, expression])
}

/// Holds each line to what the expression gives on it.
#[track_caller]
fn reads(format: &str, expression: &str, cases: &[(&str, &str)]) {
    let lines: String = cases.iter().map(|(line, _)| format!("{line}\n")).collect();
    let out: String = cases.iter().map(|(_, out)| format!("{out}\n")).collect();
    get(format, expression, &lines).gives(0, &out);
    get(format, expression, lines.replace('\n', "\r\n")).gives(0, &out);
}

/// Holds that each line is a bad record for its reason, and that the good line after it is read.
#[track_caller]
fn refuses(format: &str, good: &str, cases: &[(&str, &str)]) {
    for (line, cause) in cases {
        let ran = pipe(
            format!("{line}\n{good}\n"),
            &["filter", "-i", format, "true"],
        );
        ran.gives(2, &format!("{good}\n"))
            .says("stdin:1:")
            .says(cause);
    }
}

#[test]
fn mixed_reads_the_object_that_ends_a_line() {
    #[rustfmt::skip]
    reads("mixed", "[@prefix, this]", &[
        (r#"{"a":1}"#, r#"["",{"a":1}]"#),
        (r#"web-1  | { "a": {"b":1} }  "#, r#"["web-1  |",{"a":{"b":1}}]"#),
        (r#"[pod/web] {main} {"z":0} {"a":1}"#, r#"["[pod/web] {main} {\"z\":0}",{"a":1}]"#),
        ("\u{1b}[36mweb |\u{1b}[0m {\"a\":\u{1b}[1;32m1}\u{1b}[0m", r#"["web |",{"a":1}]"#),
        (r#"web | {"a":1} [] []"#, r#"["web |",{"a":1}]"#),
        (r#"web | {"a":1} {}"#, r#"["web |",{"a":1}]"#),
        (r#"web | {"a":1}, "#, r#"["web |",{"a":1}]"#),
    ]);
}

#[test]
fn prose_with_braces_is_plain_text() {
    for line in [
        "\tat main.run(App.java:3)",
        "func main() {",
        "Order{id=7, items={a=1}}",
        r#"Parameters: {"id"=>"7"}"#,
        r#"the tags are {"a", "b"}"#,
        r#"SyntaxError: unexpected "{""#,
        r#"expected {"name": <text>} but got null"#,
        r#"sent {"a":1} twice"#,
        r#"rows: [{"a":1},{"a":2}]"#,
    ] {
        let ran = pipe(line, &["get", "-i", "mixed", "-r", "this"]);
        ran.gives(0, &format!("{line}\n")).says_nothing();
    }
}

#[test]
fn damaged_json_after_a_prefix_is_a_bad_record() {
    #[rustfmt::skip]
    refuses("mixed", "plain", &[
        (r#"web | {"a":{"b":1}"#, "1:18: not valid JSON: the value is cut off"),
        (r#"web | {"lev"#, "cut off"),
        (r#"web | {"level":"errweb | {"level":"info"}"#, "not valid JSON"),
        (r#"web | {"a":1,}"#, "not valid JSON"),
        (r#"web | {"a":1}{"a":2}"#, "two JSON objects"),
        (r#"web | {"a":1},{"a":2},"#, "two JSON objects"),
        (r#"web | {"a":1,} [] []"#, "not valid JSON"),
        (r#"web | {"a":1}panic: boom"#, "are two lines joined?"),
    ]);
}

#[test]
fn logfmt_reads_pairs() {
    #[rustfmt::skip]
    reads("logfmt", "this", &[
        (r#"a=1  b="x \"y\"\n\u00e9\xc3\xa9\d"	c=/p?q=1"#, r#"{"a":1,"b":"x \"y\"\néé\\d","c":"/p?q=1"}"#),
        (r#"a= b="" debug c=5""#, r#"{"a":null,"b":null,"debug":true,"c":"5\""}"#),
        ("a=1 dry-run cache.hit", r#"{"a":1,"dry-run":true,"cache":{"hit":true}}"#),
        ("a='x' b='tis c=1", r#"{"a":"'x'","b":"'tis","c":1}"#),
        ("debug a=1", r#"{"debug":true,"a":1}"#),
        ("a=1 a=2 a", r#"{"a":2}"#),
        ("h.s=503 n=007 h.m=GET .x=1 y.=2", r#"{"h":{"s":503,"m":"GET"},"n":"007",".x":1,"y.":2}"#),
        ("a.b=2 a=1", r#"{"a.b":2,"a":1}"#),
        ("\u{1b}[36mlevel\u{1b}[0m=info", r#"{"level":"info"}"#),
    ]);
    #[rustfmt::skip]
    reads("logfmt", "[a, a.b ?? null]", &[
        ("a=1 a.b=2", "[1,2]"),
        ("a.b=2 ab=3", r#"[{"b":2},2]"#),
        (r#"a=1 m="x a=2 a.b=3""#, "[1,null]"),
    ]);
    #[rustfmt::skip]
    refuses("logfmt", "a=1", &[
        (r#"a=1 msg="cut of"#, "1:9: not valid logfmt: this quote is not closed"),
        (r#"a="x"y"#, "text follows the closing quote"),
        ("a=1 =2", "no key"),
        ("pid=1 msg='op=login res=failed'", "1:11: not valid logfmt: single quotes do not join words"),
        ("web-1 | a=1", "a regex can read pairs after a prefix"),
        ("panic: out of memory", "no key=value"),
        ("panic: bad index i=5 in loop", "1:1: not valid logfmt: this word is neither"),
        ("Dec 10 06:55:46 gate sshd[2]: uid=0 euid=0 tty=ssh a=1 b=2 c=3", "1:5: not valid logfmt"),
        ("retrying in delay=5s", "most words"),
        ("i=5 is out of range", "most words"),
        (r#"{"a":"b=c"}"#, "a quote may only open a value"),
    ]);
}

#[test]
fn a_key_of_very_many_dots_nests_within_the_limit() {
    let ran = get("logfmt", "this", format!("{}z=1", "a.".repeat(100_000)));
    pipe(ran.out, &["filter", "-c", "true"]).gives(0, "1\n");
}

#[test]
fn access_logs_are_read_as_servers_write_them() {
    let at = "[01/Mar/2026:10:00:00 +0100]";
    #[rustfmt::skip]
    reads("access", "this", &[
        (
            &format!(r#"192.0.2.7 - ann {at} "GET /a?q=1 HTTP/1.1" 404 12 "-" "a \"b\" \x22c\x22""#),
            r#"{"ip":"192.0.2.7","user":"ann","time":"2026-03-01T09:00:00Z","method":"GET","path":"/a?q=1","protocol":"HTTP/1.1","status":404,"bytes":12,"referer":null,"agent":"a \"b\" \"c\""}"#,
        ),
        (
            &format!(r#"shop.example:443 2001:db8::1 - - {at} "\x16\x03\xa5" 400 - 0.25"#),
            r#"{"ip":"2001:db8::1","user":null,"time":"2026-03-01T09:00:00Z","method":null,"path":null,"protocol":null,"status":400,"bytes":0,"vhost":"shop.example:443","request":"\u0016\u0003\\xa5","extra":0.25}"#,
        ),
    ]);
    #[rustfmt::skip]
    reads("access", "[ip, user, path, protocol, agent ?? null, extra ?? null]", &[
        (&format!(r#"::1 - Ann [x] Lee {at} "GET /a b HTTP/2.0" 200 1"#), r#"["::1","Ann [x] Lee","/a b","HTTP/2.0",null,null]"#),
        (&format!(r#"h.example - "" {at} "GET /" 200 1 "r" "a" "192.0.2.1" 3"#), r#"["h.example","","/",null,"a","\"192.0.2.1\" 3"]"#),
        (&format!(r#"192.0.2.1, 192.0.2.2 - - {at} "-" 408 0 "-" "a"b""#), r#"["192.0.2.1, 192.0.2.2",null,null,null,"a\"b",null]"#),
        (r#"::1 - - [2026-03-01T10:00:00+01:00] "" 400 0"#, r#"["::1",null,null,null,null,null]"#),
    ]);
    let good = format!(r#"::1 - - {at} "GET / HTTP/1.1" 200 1"#);
    #[rustfmt::skip]
    refuses("access", &good, &[
        ("hello", "expected a [time]"),
        (&format!(r#"{good} "-" "Mozil"#), "is the line cut off?"),
        (&good.replace("01/Mar", "30/Feb"), "1:10: not a line of an access log: expected a time"),
        (&good.replace("200", "OK"), "a status"),
        (&good.replace("200 1", "200"), "a number of bytes"),
        (&good.replace("::1", "192.0.2.1 shop.example"), "a regex can read other fields"),
        (&good.replace("::1", "192.0.2.1 (192.0.2.9)"), "a regex can read other fields"),
        (&format!("web-1 | {good}"), "an address"),
        (&format!("Mar 1 09:00:00 gate nginx: {good}"), "an address"),
    ]);
}

#[test]
fn syslog_is_read_as_daemons_write_it() {
    #[rustfmt::skip]
    reads("syslog", "[host, app, pid, msg]", &[
        ("Mar  1 09:00:00 gate sshd(pam_unix)[19939]: a: b", r#"["gate","sshd(pam_unix)",19939,"a: b"]"#),
        ("Mar 01 09:00:00 gate kernel: [1.5] up", r#"["gate","kernel",null,"[1.5] up"]"#),
        ("Mar 1 09:00:00 gate last message repeated 3 times", r#"["gate",null,null,"last message repeated 3 times"]"#),
        ("Mar  1 09:00:00 --- last message repeated 1 time ---", r#"[null,null,null,"--- last message repeated 1 time ---"]"#),
        ("Mar  1 09:00:00 gate syslogd 1.4.1: restart.", r#"["gate","syslogd",null,"1.4.1: restart."]"#),
        ("Mar  1 09:00:00 gate from 192.0.2.1: hi", r#"["gate",null,null,"from 192.0.2.1: hi"]"#),
        ("Mar  1 09:00:00 mac Photo Booth[7]: hi", r#"["mac","Photo Booth",7,"hi"]"#),
        ("Mar  1 09:00:00 mac launchd[1] (a.b[2]): gone", r#"["mac","launchd",1,"(a.b[2]): gone"]"#),
        ("Mar  1 09:00:00 TEST sshd[2]: a: b", r#"["TEST","sshd",2,"a: b"]"#),
        ("Mar  1 09:00:00 mail.info sshd[2]: hi", r#"["mail.info","sshd",2,"hi"]"#),
        ("<190>1 - host app web.1 - [ERROR] hi", r#"["host","app","web.1","[ERROR] hi"]"#),
        ("<158>1 - host heroku router - at=info", r#"["host","heroku","router","at=info"]"#),
        ("<13>Mar  1 09:00:00 su: -", r#"[null,"su",null,"-"]"#),
        ("2026-03-01T09:00:00.5+01:00 fe80:: cron[3]:", r#"["fe80::","cron",3,""]"#),
    ]);
    #[rustfmt::skip]
    reads("syslog", "this", &[
        (
            "<165>1 2026-03-01T09:00:00Z gate app w1 ID1 [a@1 k=\"v\\]\\n\" ip=\"1\" ip=\"2\"][b] \u{feff}hello",
            r#"{"time":"2026-03-01T09:00:00Z","host":"gate","app":"app","pid":"w1","msg":"hello","facility":20,"severity":5,"msgid":"ID1","data":{"a@1":{"k":"v]\\n","ip":[1,2]},"b":{}}}"#,
        ),
        ("<0>1 - - - - - -", r#"{"time":null,"host":null,"app":null,"pid":null,"msg":"","facility":0,"severity":0}"#),
    ]);
    #[rustfmt::skip]
    reads("syslog", "[host, app, facility, severity, msg]", &[
        ("Mar  1 09:00:00 gate auth.info sshd[2]: hi", r#"["gate","sshd",4,6,"hi"]"#),
        ("Mar  1 09:00:00 gate kern.warn kernel: up", r#"["gate","kernel",0,4,"up"]"#),
        ("Mar  1 09:00:00 <local7.err> gate su[2]: no", r#"["gate","su",23,3,"no"]"#),
    ]);
    #[rustfmt::skip]
    refuses("syslog", "Mar  1 09:00:00 gate a: b", &[
        ("Mar  1 09:00:00 2026 gate sshd[2]: hi", "no year or zone"),
        ("Mar  1 09:00:00 CET gate kernel: hi", "no year or zone"),
        ("Mar  1 09:00:00 +0100 gate kernel: hi", "no year or zone"),
        ("\tat main.run", "expected a time"),
        ("Feb 30 09:00:00 gate a: b", "expected a time"),
        ("2026-03-01 09:00:00 gate a: b", "expected a time"),
        ("<192>Mar  1 09:00:00 gate a: b", "a priority"),
        ("<1>1 - gate app", "the pid"),
        ("<1>1 - gate app - - [a k=\"v", "structured data"),
    ]);
}

#[test]
fn a_missing_year_is_the_latest_that_is_not_in_the_future() {
    for (now, stamp, time) in [
        (
            "2026-01-01T00:10:00Z",
            "Dec 31 23:59:60",
            "2025-12-31T23:59:59Z",
        ),
        (
            "2026-01-01T00:10:00Z",
            "Jan  1 00:00:01.25",
            "2026-01-01T00:00:01.25Z",
        ),
        (
            "2026-03-01T09:00:00Z",
            "Mar  2 09:00:00",
            "2025-03-02T09:00:00Z",
        ),
        (
            "2026-06-01T00:00:00Z",
            "Feb 29 12:00:00",
            "2024-02-29T12:00:00Z",
        ),
        (
            "2026-06-01T00:00:00Z",
            "Dec  1 2019 12:00:00",
            "2019-12-01T12:00:00Z",
        ),
        // The new year has begun in the east.
        (
            "2025-12-31T20:00:00Z",
            "Jan  1 05:00:00",
            "2026-01-01T05:00:00Z",
        ),
    ] {
        let args = ["get", "-r", "-i", "syslog", "--now", now, "time"];
        pipe(format!("{stamp} gate a: b"), &args).gives(0, &format!("{time}\n"));
    }
}

#[test]
fn a_time_is_one_to_functions_and_to_patterns() {
    let log = "Mar  1 09:00:00 gate sshd[1]: Failed\nMar  1 09:00:20 gate sshd[2]: Failed\nMar  1 09:05:00 gate sshd[3]: Failed\n";
    let expression = "[hour(time), floor(time, 1min), time > '2026-03-01T09:01:00Z']";
    let ran = get("syslog", expression, log);
    assert_eq!(
        ran.out.lines().nth(1),
        Some(r#"[9,"2026-03-01T09:00:00Z",false]"#)
    );
    let pattern = "SEQ(sshd a, sshd b) WHERE [host] WITHIN 1min RETURN [a.@line, b.pid, b.time]";
    let args = [
        "match",
        "-i",
        "syslog",
        "--now",
        NOW,
        "--type-field",
        "app",
        "--time",
        "time",
        pattern,
    ];
    pipe(log, &args).gives(0, "[1,2,\"2026-03-01T09:00:20Z\"]\n");
}

#[test]
fn a_regex_gives_its_named_groups() {
    let pattern = r"took (?<db.ms>\d+) ms(?: for (?<user>\w+))?";
    let ran = pipe(
        "took 31 ms for ann\nidle\nit took 5 ms\n",
        &["get", "--regex", pattern, "this"],
    );
    ran.gives(
        2,
        "{\"db\":{\"ms\":31},\"user\":\"ann\"}\n{\"db\":{\"ms\":5},\"user\":null}\n",
    )
    .says("stdin:2:1: the line does not fit the regex");
    on_file(
        "a.csv",
        "took 7 ms\n",
        &["get", "--regex", pattern, "db.ms + 1"],
    )
    .gives(0, "8\n");
    pipe("", &["get", "--regex", r"(\d+)", "this"])
        .gives(2, "")
        .says("no named group");
    pipe("", &["get", "--regex", "(?<a>", "this"])
        .gives(2, "")
        .says("unclosed group");
}

#[test]
fn text_has_lines_and_no_fields() {
    for content in ["a\n\nb", "a\r\n\r\nb\r\n", "a\r\rb\r"] {
        let ran = on_file("a.txt", content, &["get", "[this, @text, @line]"]);
        ran.gives(0, "[\"a\",\"a\",1]\n[\"\",\"\",2]\n[\"b\",\"b\",3]\n");
    }
    let ran = on_file("a.txt", "{\"n\":1}\n", &["filter", "n == 1"]);
    ran.gives(2, "")
        .says("plain text, which has no field n")
        .says("`-i` names another format");
    on_file("a.txt", "n;m\n1;2\n", &["get", "m", "--delimiter", ";"]).gives(0, "2\n");
}

#[test]
fn filter_writes_lines_byte_for_byte() {
    let cases: [(&str, &[u8]); 5] = [
        ("text", b" caf\xe9 \r\n\n"),
        (
            "mixed",
            b"\x1b[1mw\xe9b\x1b[0m | { \"a\": \"\xff\" } \r\ncaf\xe9\n",
        ),
        ("logfmt", b"a=caf\xe9  b\r\n"),
        ("syslog", b"Mar  1 09:00:00 gate a: caf\xe9\n"),
        (
            "access",
            b"::1 - - [01/Mar/2026:10:00:00 +0100] \"GET /\xe9 HTTP/1.1\" 200 1\n",
        ),
    ];
    for (format, lines) in cases {
        let scratch = Scratch::new().file("a.log", lines);
        let rule = "@text == '' || @text contains '\u{fffd}'";
        let output = scratch
            .command(&["filter", "-i", format, rule, "a.log"])
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &*output.stdout),
            (Some(0), lines),
            "{format}"
        );
    }
}

#[test]
fn lines_keep_their_numbers_across_blocks() {
    let lines: String = (1..=60_000)
        .map(|n| format!("n={n} msg=\"a b c\"\n"))
        .collect();
    let ran = on_file("a.logfmt", lines, &["filter", "-c", "n == @line"]);
    ran.gives(0, "60000\n");
}

const ZEEK_HEADER: &str = "#separator \\x09\n#set_separator\t;\n#empty_field\t(empty)\n#unset_field\t-\n#path\tconn\n\
    #fields\tts\tid.orig_h\tid.orig_p\tlocal\tnote\ttags\n#types\ttime\taddr\tport\tbool\tstring\tset[string]\n";
const ZEEK_ROWS: [&str; 2] = [
    "1772355600.5\t192.0.2.1\t53\tT\t\"1\\x09\\\\\ta;b\\x3bc\n",
    "1772355601.5\t192.0.2.2\t-\tF\t(empty)\t(empty)\n",
];

#[test]
fn a_zeek_log_declares_itself() {
    let log = [
        ZEEK_HEADER,
        ZEEK_ROWS[0],
        "#close\t2026\n",
        ZEEK_HEADER,
        ZEEK_ROWS[1],
    ]
    .concat();
    let whole = r#"{"ts":1772355600.5,"id":{"orig_h":"192.0.2.1","orig_p":53},"local":true,"note":"\"1\t\\","tags":["a","b;c"]}
{"ts":1772355601.5,"id":{"orig_h":"192.0.2.2","orig_p":null},"local":false,"note":"","tags":[]}
"#;
    on_file("conn.log", &log, &["get", "this"]).gives(0, whole);
    on_file("conn.log", &log, &["get", "this", "-i", "tsv"]).gives(0, whole);
    pipe(&log, &["get", "this"]).gives(0, whole);
    for end in ["\r\n", "\r"] {
        on_file("conn.log", log.replace('\n', end), &["get", "this"]).gives(0, whole);
    }
    pipe(&log, &["get", "[hour(ts), @line]"]).gives(0, "[9,8]\n[9,17]\n");
    pipe(&log, &["filter", "id.orig_p == 53"]).gives(0, &[ZEEK_HEADER, ZEEK_ROWS[0]].concat());
    pipe(log.replace("#separator ", "#separator\t"), &["get", "this"]).gives(0, whole);
    pipe("#fields\ta\tb\n1\t-\n", &["get", "this"]).gives(0, "{\"a\":1,\"b\":null}\n");
    pipe(ZEEK_HEADER, &["filter", "-c", "true"]).gives(1, "0\n");
}

#[test]
fn a_zeek_row_is_never_read_under_the_wrong_header() {
    let other = ZEEK_HEADER.replace("note", "query");
    let log = [ZEEK_HEADER, "1\t2\n", ZEEK_ROWS[0], &other, ZEEK_ROWS[1]].concat();
    pipe(log, &["filter", "-c", "true"])
        .gives(2, "1\n")
        .says("stdin:8:1: the row has 2 cells, where `#fields` has 6")
        .says("stdin:15: this header differs from the first");
    get("zeek", "this", ZEEK_ROWS[0])
        .gives(2, "")
        .says("no `#fields` line");
}

#[test]
fn the_error_on_a_line_that_is_not_json_names_its_format() {
    for (line, format) in [
        ("level=warn msg=x", "`-i logfmt`"),
        (r#"[pod/web] {"a":1}"#, "`-i mixed` reads JSON"),
        (r#"2026-03-01T09:00:00Z {"a":1}"#, "`-i mixed` reads JSON"),
        (
            r#"::1 - - [01/Mar/2026:10:00:00 +0100] "GET /?a=1 HTTP/1.1" 200 1"#,
            "`-i access`",
        ),
        ("Mar  1 09:00:00 gate sshd[1]: uid=0 tty=ssh", "`-i syslog`"),
        ("2026-03-01T09:00:00Z INFO started on port=80", "`-i text`"),
    ] {
        pipe(line, &["filter", "true"]).gives(2, "").says(format);
    }
    let ran = pipe("{\"a\": \"b=c d=e\n", &["filter", "true"]);
    assert!(!ran.err.contains("-i "), "{}", ran.err);
}

#[test]
fn every_format_tells_a_records_place() {
    for (name, content, line) in [
        ("a.ndjson", "\n{\"n\":1}\n", 2),
        ("a.json", "\n\n{\n\"n\":1}", 3),
        ("a.yaml", "n: 1\n", 1),
        ("a.toml", "n = 1\n", 1),
        ("a.csv", "n\n1\n", 2),
        ("a.logfmt", "\nn=1\n", 2),
    ] {
        let ran = on_file(name, content, &["get", "[@file, @line, this]"]);
        ran.gives(0, &format!("[\"{name}\",{line},{{\"n\":1}}]\n"))
            .says_nothing();
    }
    pipe("{\"@line\":null}\n[]\n", &["get", "@line"]).gives(0, "null\n2\n");
    on_file("a.csv", "@line,n\nx,1\n", &["get", "@line"]).gives(0, "\"x\"\n");
}

#[test]
fn every_command_reads_logs_and_their_metadata() {
    let spec = "$when event => $if (@line > 1) seen.at (place = \"${@file}:${@line}\")\n\n\
        $policy quiet require not (@text contains 'oops') && (n ?? 0) < 2 else \"line ${@line}\"\n";
    let scratch = Scratch::new()
        .file("a.spec", spec)
        .file("a.log", "web | {\"n\":1}\noops\nweb | {\"n\":2}\n")
        .file("b.log", "web | {\"n\":1}\noops\nweb | {\"n\":3}\n")
        .file("a.csv", "n\n1\n");
    let run = |args: &[&str]| scratch.run(&[args, &["-i", "mixed"]].concat());
    let out = |args: &[&str]| {
        let ran = run(args);
        assert!(ran.status < 2, "{ran:?}");
        ran.out
    };
    assert!(out(&["stream", "-s", "a.spec", "a.log"]).contains("a.log:2"));
    assert!(
        scratch
            .run(&["stream", "-s", "a.spec", "a.csv"])
            .out
            .contains("a.csv:2")
    );
    let audited = out(&["audit", "-s", "a.spec", "a.log"]);
    for part in ["line 2", "a.log:2:1", "line 3", "a.log:3:12"] {
        assert!(audited.contains(part), "{audited}");
    }
    assert!(out(&["diff", "--key", "@line", "a.log", "b.log"]).contains("@line == 3"));
    assert!(out(&["schema", "a.log"]).contains("number"));
    assert!(out(&["eval", "@line < 3", "a.log"]).contains("false"));
    out(&["split", "@prefix ?? 'plain'", "-o", "parts", "a.log"]);
    assert_eq!(scratch.read("parts/plain.log"), "oops\n");
    let compared = out(&[
        "compare",
        "--rules",
        "@line > 1",
        "@line > 2",
        "--data",
        "a.log",
    ]);
    assert!(compared.contains("1 of 3"), "{compared}");
    let kind = "if @text contains 'oops' then 'crash' else 'entry'";
    run(&[
        "match",
        "--type-field",
        kind,
        "SEQ(crash a, entry b) RETURN [a.@text, b.n]",
        "a.log",
    ])
    .gives(0, "[\"oops\",2]\n");
}

#[test]
fn an_audit_of_a_folder_leaves_its_notes_alone() {
    let scratch = Scratch::new()
        .file("a.spec", "$policy small require n < 5")
        .file("data/a.json", "{\"n\":1}")
        .file("data/notes.txt", "hello\n");
    let ran = scratch.run(&["audit", "-s", "a.spec", "data"]);
    assert_eq!(ran.status, 0, "{ran:?}");
}
