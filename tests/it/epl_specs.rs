//! `$epl` in specs, stories and streams.

use std::sync::Arc;

use verdict::Engine;
use verdict::stream::{Stream, StreamOptions};

use crate::scratch::{Ran, Scratch};

const SPEC: &str = r#"
$events (time = at, unit = s)
$epl sites.context create context sites partition by site from iotEvent(type != "noise")
$epl x.total
  context sites

  // What is still open.
  select sum(v?) as total from iotEvent(type = "sale")#time(10 sec)
$epl x.tick
  select count(*) as n from pattern [every timer:interval(1 min)]
$epl x.big
  select * from pattern [every ev=iotEvent(type in ("sale", "refund") and v? > 100)]
$pattern x.twice
  SEQ(x.big a, x.big b) WITHIN 5 seconds RETURN {gap: b.ev.v - a.ev.v}
$when x.tick => out.tick (n, at = now())
"#;

fn test(story: &str, more: &[&str]) -> Ran {
    Scratch::new()
        .file("specs/x.spec", SPEC)
        .file("stories/x.story", story)
        .run(&[&["test"], more].concat())
}

#[track_caller]
fn passes(story: &str) {
    let ran = test(story, &[]);
    assert_eq!((ran.status, ran.err.as_str()), (0, ""), "{}", ran.out);
}

#[test]
fn a_send_is_an_event_whose_type_is_its_name() {
    passes(
        "$send sale (v = 200)\n$expect x.big (ev.type == 'sale')\n$send iotEvent (type = 'refund', v = 300)\n$expect x.twice (gap == 100)",
    );
    test("$send sail (v = 1)\n$expect x.big", &[]).says("nothing handles `sail`");
    test("$send sale (v = 1)\n$expect not x.bigg", &[]).says("x.big");
}

#[test]
fn waiting_fires_timers_and_empties_windows() {
    passes("$wait 59s\n$expect not x.tick\n$wait 61s\n$expect 2 times x.tick");
    passes(
        "$clock \"2031-01-01T00:00:10Z\"\n$expect not x.tick\n$wait 1min\n$expect out.tick (at == '2031-01-01T00:01:10Z')",
    );
    passes(
        "$wait 30s\n$clock \"1999-01-01T00:00:00Z\"\n$wait 59s\n$expect not x.tick\n$wait 1s\n$expect x.tick",
    );
    passes(
        "$send sale (v = 2)\n$wait 1s\n$send sale (v = 3)\n$expect x.total (total == 5)\n$wait 9s\n$expect x.total (total == 3)",
    );
}

#[test]
fn each_case_starts_from_the_same_windows() {
    passes(
        "$send sale (v = 2)\n$cases\n| v |\n|---|\n| 3 |\n| 4 |\n\n$send sale (v = row.v)\n$expect x.total (total == 2 + row.v)",
    );
}

#[test]
fn a_failure_names_the_test_that_stopped_the_statement() {
    let ran = test("$send sale (v = 7)\n$expect x.big", &["--coverage"]);
    assert!(
        ran.out.contains("x.spec:11 selected no row: it failed on"),
        "{}",
        ran.out
    );
    assert!(
        ran.out.contains("`v? > 100` is false, with v? = 7"),
        "{}",
        ran.out
    );
    assert!(
        ran.out.contains("never true") && ran.out.contains("never fired"),
        "{}",
        ran.out
    );
}

#[test]
fn mutation_changes_a_statement_in_its_own_language() {
    let ran = test("$send sale (v = 500)\n$expect x.big", &["--mutate"]);
    for change in [
        r#"to `type = "noise"`"#,
        "to `v? >= 100`",
        "`10 sec` to `11sec`",
    ] {
        assert!(ran.out.contains(change), "{change} is not in {}", ran.out);
    }
}

#[test]
fn mistakes_are_shown_in_the_spec() {
    let check = |spec: &str| Scratch::new().file("x.md", spec).run(&["check", "x.md"]);
    check("# A\n\n$epl a.b\n  select *\n  from iotEvent order by id\n")
        .says("x.md:5:17")
        .says("`order by`");
    check("$epl a.b\n  select * from iotEvent\nwhere x > 1\n")
        .says("neither in the statement nor apart from it");
    check("$epl select * from iotEvent\n").says("expected the name of the message");
    check("$epl a.b\n\nselect * from iotEvent\n").says("the statement is empty");
    let timeless = Scratch::new().file(
        "x.spec",
        "$epl a.b\n  select count(*) from iotEvent#time(5)",
    );
    timeless
        .pipe("{}", &["stream", "-s", "x.spec"])
        .gives(2, "")
        .says("this statement counts time");
}

const SALES: [&str; 4] = [
    r#"{"type":"sale","site":1,"v":2,"at":100}"#,
    r#"{"type":"sale","site":1,"v":3,"at":105}"#,
    r#"{"type":"sale","site":2,"at":110}"#,
    r#"{"type":"noise","v":"?","at":160}"#,
];

const SENT: &str = r#"{"message":"x.total","args":{"total":2}}
{"message":"x.total","args":{"total":5}}
{"message":"x.total","args":{"total":3}}
{"message":"x.total","args":{"total":null}}
{"message":"x.total","args":{"total":null}}
{"message":"x.total","args":{"total":null}}
{"message":"out.tick","args":{"n":1,"at":"1970-01-01T00:02:40Z"}}
"#;

#[test]
fn a_stream_runs_on_the_events_time() {
    Scratch::new()
        .file("x.spec", SPEC)
        .pipe(SALES.join("\n"), &["stream", "-s", "x.spec"])
        .gives(0, SENT)
        .says_nothing();
}

fn engine(spec: &str) -> Arc<Engine> {
    Arc::new(Engine::builder().spec("x.spec", spec).build().unwrap())
}

#[test]
fn a_snapshot_or_another_edit_keeps_a_statements_windows() {
    let (mut stream, mut sent) = (
        Stream::new(engine(SPEC), StreamOptions::default()).unwrap(),
        Vec::new(),
    );
    for (position, sale) in (0..).zip(SALES) {
        stream.push(sale.as_bytes(), position, None).unwrap();
        sent.extend(stream.outcome().text());
        let snapshot = stream.snapshot();
        stream = Stream::new(
            engine(&SPEC.replace("100", "101")),
            StreamOptions::default(),
        )
        .unwrap();
        assert_eq!(stream.restore(&snapshot).unwrap(), []);
        assert_eq!(stream.change_engine(engine(SPEC)).unwrap(), []);
    }
    assert_eq!(String::from_utf8(sent).unwrap(), SENT);
    let warnings = stream
        .change_engine(engine(&SPEC.replace("1 min", "2 min")))
        .unwrap();
    assert_eq!(
        warnings[0].message,
        "the statement `x.tick` has changed or gone, so its windows are dropped"
    );
}

#[test]
fn a_max_of_texts_with_no_order_is_reported_as_a_doubt() {
    let scratch = Scratch::new()
        .file("x.spec", "$epl x.top select max(size) as top from iotEvent")
        .file("x.ndjson", "{\"size\":\"16Gi\"}\n{\"size\":\"512Mi\"}\n");
    let ran = scratch.run(&["stream", "-s", "x.spec", "x.ndjson"]);
    assert!(ran.out.ends_with("{\"top\":null}}\n"), "{}", ran.out);
    let doubt = "`max(size)` holds text with no sure order here; compare `quantity(…)` of each";
    assert!(
        ran.err.contains(doubt) && ran.err.contains("x.ndjson:2"),
        "{}",
        ran.err
    );

    let ran = scratch.run(&["stream", "--strict", "-s", "x.spec", "x.ndjson"]);
    assert_eq!(ran.status, 2);
    assert!(ran.err.contains(doubt), "{}", ran.err);
}
