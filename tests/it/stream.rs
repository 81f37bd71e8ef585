//! `verdict stream`

use crate::scratch::{Ran, Scratch};

fn stream(spec: &str, input: &str, more: &[&str]) -> Ran {
    Scratch::new()
        .file("test.spec", spec)
        .pipe(input, &[&["stream", "-s", "test.spec"], more].concat())
}

/// The lines of outputs, from each one's name and arguments.
fn outputs(messages: &[(&str, &str)]) -> String {
    messages
        .iter()
        .map(|(name, arguments)| format!("{{\"message\":\"{name}\",\"args\":{arguments}}}\n"))
        .collect()
}

#[test]
fn a_record_answers_to_its_type_and_to_event() {
    let spec = "
$when order.paid (total > 10) => mail.receipt (total)
$when event (urgent == true) => pager.call (what = this.type ?? 'untyped')
$when <fallback> event => log.other
$when *.paid => books.enter ()";
    let input = r#"{"type":"order.paid","total":20,"urgent":true}
{"urgent":true}
{"type":"order.lost", "id": 1.50}
"#;
    let expected = [
        ("mail.receipt", r#"{"total":20}"#),
        ("pager.call", r#"{"what":"order.paid"}"#),
        ("books.enter", "{}"),
        ("pager.call", r#"{"what":"untyped"}"#),
        ("log.other", r#"{"type":"order.lost","id":1.50}"#),
    ];
    stream(spec, input, &[])
        .gives(0, &outputs(&expected))
        .says_nothing();
}

#[test]
fn data_calls_no_executor_shadows_no_constant_and_meets_no_mock() {
    let spec = "$val limit = 5\n$when event (n > limit) => a.b (n)\n$mock a.b => (payload = 1)\n$when x.y => c.d (left = payload ?? 0)";
    let input = r#"{"type":"diesel.throw","msg":"boom","n":0}
{"n":9,"limit":100}
{"type":"x.y","n":0}
"#;
    stream(spec, input, &[])
        .gives(
            0,
            &outputs(&[("a.b", r#"{"n":9}"#), ("c.d", r#"{"left":0}"#)]),
        )
        .says_nothing();
    stream(spec, input, &["--trace"])
        .says("$when event (n > limit)")
        .says("[unmatched")
        .gives(0, &stream(spec, input, &[]).out);
}

#[test]
fn an_error_in_one_record_is_reported_and_the_run_goes_on() {
    let spec = "$msg sale (qty: Number)\n$when event => unit.price (of = 10 / qty)";
    stream(
        spec,
        "{\"qty\":0}\nnot json\n[1]\n{\"type\":\"sale\",\"qty\":\"x\"}\n{\"qty\":2}\n",
        &["-i", "ndjson"],
    )
    .gives(2, &outputs(&[("unit.price", r#"{"of":5}"#)]))
    .says("stdin:1: `qty` is zero")
    .says("test.spec:2")
    .says("stdin:2:")
    .says("stdin:3: an event is an object")
    .says("stdin:4: `qty` of sale must be a number");
}

#[test]
fn send_writes_the_payload_of_each_record() {
    let spec = "$when cart.price (total > 100) => (payload = total * 90%)";
    stream(
        spec,
        "total\n200\n50\n",
        &["--send", "cart.price", "-i", "csv"],
    )
    .gives(
        2,
        "180\n{\"error\":\"stdin:3: no rule answers cart.price\"}\n",
    );
    stream(spec, "", &["--send", "cart.prise"])
        .gives(2, "")
        .says("did you mean `cart.price`?");
}

#[test]
fn a_sent_record_that_fails_keeps_its_line() {
    let spec = "
$when a.b (n, kind == 'share') => (payload = 10 / n)
$when a.b (kind == 'size') => (payload = if n > 1 then 'big' else 'small')
$when a.b (kind == 'none') => (payload = null)
$when a.b (kind == 'mute') => c.d";
    let rows = [
        (r#"{"kind":"share","n":5}"#, "2"),
        (
            r#"{"kind":"share","n":0}"#,
            r#"{"error":"stdin:2: `n` is zero, which makes a division by zero"}"#,
        ),
        (
            r#"{"kind":"size"}"#,
            r#"{"error":"stdin:3: `n` is absent, so the result is doubtful"}"#,
        ),
        (
            r#"{"kind":"other"}"#,
            r#"{"error":"stdin:4: no rule answers a.b"}"#,
        ),
        (
            r#"{"kind":"mute"}"#,
            r#"{"error":"stdin:5: the rules for a.b set no payload"}"#,
        ),
        (r#"{"kind":"none"}"#, "null"),
        (r#"{"kind":"size","n":2}"#, r#""big""#),
    ];
    let input: String = rows
        .iter()
        .map(|(record, _)| format!("{record}\n"))
        .collect();
    let lines: String = rows.iter().map(|(_, line)| format!("{line}\n")).collect();
    stream(spec, &input, &["--send", "a.b"])
        .gives(2, &lines)
        .says("stdin:3:")
        .says("stdin:4:")
        .says("stdin:5:");
}

#[test]
fn a_bad_record_that_was_to_be_sent_keeps_its_line() {
    for (format, input) in [
        ("ndjson", "{\"n\":1}\n{oops\n\n[7]\n".repeat(30)),
        (
            "json",
            format!("[{}]", ["{\"n\":1},{\"n\":},7"; 30].join(",")),
        ),
        ("csv", format!("n,m\n{}", "1,2\n1\n1,2,3\n".repeat(30))),
        ("yaml", "---\nn: 1\n---\nn: [\n---\n7\n".repeat(30)),
    ] {
        for (flags, status) in [(&[][..], 2), (&["--skip-bad"], 0)] {
            let ran = stream(
                "$when a.b => (payload = n)",
                &input,
                &[&["--send", "a.b", "-i", format], flags].concat(),
            );
            let starts: String = ran
                .out
                .lines()
                .map(|line| line.split(':').next().unwrap())
                .collect();
            assert_eq!(
                (ran.status, starts),
                (status, r#"1{"error"{"error""#.repeat(30)),
                "{format}: {}",
                ran.err
            );
        }
    }
}

#[test]
fn misspelt_paths_and_wrong_types_are_warned_of() {
    let ran = stream(
        "$when event (tmep > 1) => a.b\n$when event (size > 1) => c.d",
        "{\"temp\":5,\"size\":\"big\"}\n",
        &[],
    );
    ran.gives(0, "")
        .says("did you mean `temp`?")
        .says("`size` is text, not a number, in 1 record, at stdin:1");
    let optional =
        |input| stream("$when event (tier ?= 'basic') => do.this", input, &[]).gives(0, "");
    optional("{\"teir\":\"gold\"}\n").says("did you mean `teir`?");
    optional("{\"qty\":1}\n").says_nothing();
}

const CHAINED: &str = "
$events (type = kind, time = at, unit = s)
$when reading (temp > 90) => sensor.hot (id, when = now())
$when sensor.hot => do.this
$pattern sensor.overheated
  SEQ(sensor.hot{2} h[]) WHERE [id] WITHIN 1 minute RETURN {id: h[0].id, since: h[0].when}
$pattern sensor.abandoned
  SEQ(sensor.overheated o, ~(reset r)) WHERE [id] WITHIN 5min
$when sensor.abandoned => pager.call (id = o.id, at = now())
";

#[test]
fn patterns_see_what_rules_and_other_patterns_send() {
    let input = r#"{"kind":"reading","id":1,"temp":95,"at":0}
{"kind":"reading","id":1,"temp":99,"at":60}
{"kind":"other","at":1000}
"#;
    let overheated = (
        "sensor.overheated",
        r#"{"id":1,"since":"1970-01-01T00:00:00Z"}"#,
    );
    let expected = outputs(&[
        overheated,
        ("pager.call", r#"{"id":1,"at":"1970-01-01T00:06:00Z"}"#),
    ]);
    let ran = stream(CHAINED, input, &[])
        .gives(0, &expected)
        .says("no record has the type `reset`");
    assert_eq!(ran.err.matches("warning:").count(), 1);
    stream(CHAINED, &input.replace("kind", "k"), &["--type-field", "k"]).gives(0, &expected);
}

#[test]
fn a_type_that_many_patterns_lack_is_warned_of_once() {
    let spec = "$pattern a.one SEQ(a x, b y)\n$pattern a.two SEQ(b x, b y)\n";
    let ran = stream(spec, "{\"type\":\"a\"}\n", &[]);
    assert_eq!(ran.err.matches("no record has the type `b`").count(), 1);
}

#[test]
fn a_late_event_still_reaches_the_rules() {
    let spec =
        "$events (time = at, unit = s)\n$when a => seen.a (at)\n$pattern twice.a\n  SEQ(a x, a y)";
    let seen = outputs(&[("seen.a", r#"{"at":5}"#), ("seen.a", r#"{"at":1}"#)]);
    stream(
        spec,
        "{\"type\":\"a\",\"at\":5}\n{\"type\":\"a\",\"at\":1}\n",
        &[],
    )
    .gives(2, &seen)
    .says("1 late event");
}

#[test]
fn a_pattern_that_feeds_itself_ends_in_an_error() {
    let ran = stream(
        "$pattern a.b\n  SEQ(a.b x) RETURN {}\n$when a.b => do.this",
        "{\"type\":\"a.b\"}\n",
        &["--max-messages", "50"],
    );
    ran.gives(2, "")
        .says("more than the limit of 50 messages at once; the last is a.b");
}

#[test]
fn options_and_windows_are_checked_before_any_input() {
    stream("$events (tiem = ts)", "", &[])
        .gives(2, "")
        .says("did you mean `time`?");
    stream("$events (time = 'ts', lateness = 5)", "", &[])
        .says("without quotes")
        .says("expected a duration");
    stream(
        "$events (time = a)\n$events (time = a)\n$events (time = b)",
        "",
        &[],
    )
    .gives(2, "")
    .says("test.spec:3");
    stream("$pattern a.b\n  SEQ(a x, b y) WITHIN 1h", "", &[])
        .gives(2, "")
        .says("this window is in time");
    stream("$pattern a.b\nPATTERN SEQ(a x)", "", &[])
        .gives(2, "")
        .says("indent it");
    stream("$pattern a.b\n  SEQ(a x) RETURN 1", "{\"type\":\"a\"}", &[])
        .gives(2, "")
        .says("not an object");
}

#[test]
fn many_rules_on_many_threads_keep_the_order() {
    let spec: String = (0..2000)
        .map(|n| format!("$when event (id == {n}) => hit.r{n} (at)\n"))
        .collect();
    let id = |at: usize| at * 7919 % 20_000;
    let input: String = (0..60_000)
        .map(|at| format!("{{\"id\":{},\"at\":{at},\"pad\":\"{at:020}\"}}\n", id(at)))
        .collect();
    let hit = |at| outputs(&[(&format!("hit.r{}", id(at)), &format!("{{\"at\":{at}}}"))]);
    stream(&spec, &input, &["-j", "3"]).gives(
        0,
        &(0..60_000)
            .filter(|&at| id(at) < 2000)
            .map(hit)
            .collect::<String>(),
    );
}

#[test]
fn a_table_s_columns_may_differ_in_case_and_a_missing_one_is_named() {
    let spec = "$when price (tier, total > 0, rate ?= 2) => (payload = tier + '/' + total * rate)";
    let send = |rows| stream(spec, rows, &["--send", "price", "-i", "csv"]);
    send("Tier,TOTAL\npro,5\n")
        .gives(0, "\"pro/10\"\n")
        .says_nothing();
    send("teir,total\npro,5\n")
        .gives(2, "{\"error\":\"stdin:2: no rule answers price; the nearest is test.spec:1, where `tier` is absent\"}\n")
        .says("did you mean `teir`");
    send("tier,totl\npro,5\n").says("no record has `total`");
    stream("$when paid => a.b ()", "Type\npaid\n", &["-i", "csv"])
        .gives(0, &outputs(&[("a.b", "{}")]));
}

#[test]
fn records_that_no_rule_is_for_are_worth_a_warning() {
    let spec = "$when price (total > 9) => a.b";
    stream(spec, r#"{"total":10}"#, &[])
        .gives(0, "")
        .says("no rule is for any of the records");
    stream(spec, r#"{"type":"other"} {"type":"price","total":1}"#, &[])
        .gives(0, "")
        .says_nothing();
}

#[test]
fn a_parameter_takes_its_field_though_a_constant_has_the_name() {
    let (steps, input) = (
        "=> (payload = qty * rate)",
        "{\"qty\":1,\"rate\":50}\n{\"qty\":1}\n",
    );
    for (head, prices) in [
        ("$when p.q (qty)", "2\n2\n"),
        ("$when p.q (qty, rate?)", "50\n2\n"),
        ("$when p.q (rate ?= 3, rate > 2)", "50\n3\n"),
        ("$msg p.q (qty, rate ?= 3)\n$when p.q (rate > 2)", "50\n3\n"),
    ] {
        stream(
            &format!("$val rate = 2\n{head} {steps}"),
            input,
            &["--send", "p.q"],
        )
        .gives(0, prices);
    }
}
