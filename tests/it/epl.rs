//! What EPL statements select.

use jiff::{SignedDuration, Timestamp};
use verdict::Value;
use verdict::epl::{Runtime, Selection};

pub fn at(millis: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000).unwrap() + SignedDuration::from_millis(millis)
}

/// Statements that are named `0`, `1` and so on.
#[track_caller]
pub fn running(statements: &[&str]) -> Runtime {
    let mut runtime = Runtime::default();
    let names: Vec<_> = (0..statements.len())
        .map(|number| number.to_string())
        .collect();
    post(
        &mut runtime,
        &names
            .iter()
            .map(String::as_str)
            .zip(statements.iter().copied())
            .collect::<Vec<_>>(),
    );
    runtime
}

#[track_caller]
pub fn post(runtime: &mut Runtime, rules: &[(&str, &str)]) {
    let change = runtime
        .prepare(rules.iter().copied())
        .unwrap_or_else(|mistakes| panic!("{mistakes}"));
    runtime.apply(change, at(0));
}

#[track_caller]
pub fn shown(output: Selection) -> Vec<String> {
    assert_eq!(output.errors, []);
    output
        .rows
        .iter()
        .map(|row| row.columns.to_string())
        .collect()
}

#[track_caller]
pub fn send(runtime: &mut Runtime, millis: i64, event: &str) -> Vec<String> {
    shown(runtime.push(&Value::parse_json(event).unwrap(), at(millis)))
}

/// The rows of events that come a second apart.
#[track_caller]
fn rows(statement: &str, events: &[&str]) -> Vec<String> {
    let mut runtime = running(&[statement]);
    (0..)
        .zip(events)
        .flat_map(|(second, event)| send(&mut runtime, second * 1000, event))
        .collect()
}

const NOTHING: [&str; 0] = [];

#[test]
fn expressions_have_epls_meaning() {
    let event = r#"{"id":"p1","n":7,"s":"7.5","t":"Tom's","nil":null,"o":{"k":[4,null]},"a b":1,"end":2,"on":true}"#;
    let cases = [
        ("n? + 1 * 2 - 4 % 3", "8"),
        ("n / 2", "3.5"),
        ("n / 0", "null"),
        ("-n?", "-7"),
        ("0.1 + .2 + 1e1 + 2L + 1.5f", "13.8"),
        ("e.o.k[0]", "4"),
        ("e.o?.k?.get(1) is null", "true"),
        ("cast(o?, java.util.Map).get('k').get(0)", "4"),
        ("o.missing.deeper?", "null"),
        ("`a b`? + end? + e.end", "5"),
        ("cast(cast(s?, String), float)", "7.5"),
        ("CAST(s? AS int)", "7"),
        ("cast(n?, string)", r#""7""#),
        ("cast(t?, double)", "null"),
        ("cast(gone?, string)", "null"),
        ("cast('true', boolean) and on?", "true"),
        (r#"t = 'Tom\'s' and t = "Tom\u0027s""#, "true"),
        ("gone? = 1", "null"),
        ("gone? != 'a'", "null"),
        ("nil? <> 1", "null"),
        ("nil? = null", "null"),
        ("gone? = nil?", "null"),
        ("o.k[1] != 1", "null"),
        ("not gone? > 1", "null"),
        ("gone? > 1 or n = 7", "true"),
        ("gone? > 1 or n = 8", "null"),
        ("gone? > 1 and n = 8", "false"),
        ("not (gone? > 1 and n = 8)", "true"),
        ("(gone? > 1) is null", "true"),
        ("nil? is null and gone? is null and n is not null", "true"),
        ("n in (1, 7)", "true"),
        ("n not in (1, -2)", "true"),
        ("n in (1, null)", "null"),
        ("n not in (gone?, 7)", "false"),
        ("gone? not in (1)", "null"),
        (r"id regexp 'p\d'", "true"),
        (r"id regexp 'p'", "false"),
        (r"n not regexp '\\d+'", "false"),
        ("gone? regexp '.*'", "null"),
        (
            "case when gone? > 1 then 'a' when n > 1 then 'b' else 'c' end",
            r#""b""#,
        ),
        ("case when not gone? > 1 then 1 end", "null"),
        ("case when n > 1 then gone? else 2 end", "null"),
        (
            "case n when 6 then 'six' when 7 then 'seven' end = 'seven'",
            "true",
        ),
        ("Math.pow(n, 2) + java.lang.Math.sqrt(4)", "51"),
        ("Math.PI > 3.14 and Math.PI < 3.15", "true"),
        ("max(n, 9, 8) + min(1, 2)", "10"),
        ("max(n, gone?)", "null"),
        (
            "current_timestamp - current_timestamp() + current_timestamp",
            "1800000000000",
        ),
        ("/* a comment */ 1 // and another\n", "1"),
    ];
    for (expression, value) in cases {
        let selected = rows(
            &format!("select {expression} as v from iotEvent as e"),
            &[event],
        );
        assert_eq!(selected, [format!(r#"{{"v":{value}}}"#)], "{expression}");
        let fired = rows(
            &format!("select 1 from iotEvent e where ({expression}) = true"),
            &[event],
        );
        assert_eq!(fired.len(), usize::from(value == "true"), "{expression}");
        if ["true", "false", "null"].contains(&value) {
            let fired = rows(&format!("select 1 from iotEvent({expression}) e"), &[event]);
            assert_eq!(fired.len(), usize::from(value == "true"), "{expression}");
        }
    }
}

#[test]
fn a_pattern_nests_the_event_under_its_tag() {
    let statement = r#"@Audit @Name("a)") SELECT *, *, "warm" as ruleName, ev.temp? as reading
        FROM PATTERN [every ev=iotEvent(type="Room" and cast(cast(temp?, String), float) > 27.5)];"#;
    let events = [
        r#"{"type":"Room","temp":"28"}"#,
        r#"{"type":"Room","temp":27.5}"#,
        r#"{"type":"Car","temp":30}"#,
    ];
    assert_eq!(
        rows(statement, &events),
        [r#"{"ev":{"type":"Room","temp":"28"},"ruleName":"warm","reading":"28"}"#]
    );
    assert_eq!(
        rows(
            "select ev.* from pattern [every (ev=iotEvent)]",
            &[r#"{"a":[1]}"#]
        ),
        [r#"{"a":[1]}"#]
    );
}

#[test]
fn columns_are_named_as_written_and_no_property_hides_one() {
    let event = [r#"{"ruleName":"forged","x":1}"#];
    assert_eq!(
        rows("select 'mine' as ruleName, * from ev=iotEvent", &event),
        [r#"{"ruleName":"mine","x":1}"#]
    );
    assert_eq!(
        rows("select x?, `x`, count(*), x y from iotEvent", &event),
        [r#"{"x?":1,"x":1,"count(*)":1,"y":1}"#]
    );
}

#[test]
fn declarations_stand_for_their_bodies() {
    let statement = "expression limit_ alias for {2 * 5} expression NUM {(v) => cast(cast(v, string), double)}
        expression mean {v => avg(NUM(v))} expression gap {(a, b) => a.x - b} expression high alias for {NUM(x?) > limit_}
        select mean(x?) as m, gap(e, 1) as g from iotEvent#length(limit_) e where high";
    assert_eq!(
        rows(statement, &[r#"{"x":11}"#, r#"{"x":1}"#, r#"{"x":"14"}"#]),
        [r#"{"m":11,"g":10}"#, r#"{"m":12.5,"g":13}"#]
    );
}

#[test]
fn where_comes_after_a_window_and_a_filter_before() {
    let events = [r#"{"x":5}"#, r#"{"x":0}"#, r#"{"x":7}"#];
    assert_eq!(
        rows(
            "select x, sum(x) as s from iotEvent(x > 0).win:length(2)",
            &events
        )[1],
        r#"{"x":7,"s":12}"#
    );
    assert_eq!(
        rows(
            "select x, sum(x) as s from iotEvent.win:length(2) where x > 0",
            &events
        )[1],
        r#"{"x":7,"s":7}"#
    );
}

#[test]
fn rows_about_groups_also_come_when_events_leave() {
    let mut runtime = running(&[
        "select id, count(*) as n, max(x?) as top from iotEvent.win:time(1 min 30 sec) group by id",
        "select * from iotEvent#time(90) group by id? having count(*) > 1",
    ]);
    assert_eq!(
        send(&mut runtime, 0, r#"{"id":"a","x":9}"#),
        [r#"{"id":"a","n":1,"top":9}"#]
    );
    assert_eq!(
        send(&mut runtime, 10, r#"{"id":"a","x":2}"#),
        [r#"{"id":"a","n":2,"top":9}"#, r#"{"id":"a","x":2}"#]
    );
    assert_eq!(runtime.next_due(), Some(at(90_000)));
    assert_eq!(shown(runtime.advance(at(89_999))), NOTHING);
    let output = runtime.advance(at(100_000));
    assert!(output.rows.iter().all(|row| row.is_timed));
    assert_eq!(
        shown(output),
        [
            r#"{"id":"a","n":1,"top":2}"#,
            r#"{"id":"a","n":0,"top":null}"#
        ]
    );
    assert_eq!((runtime.held(), runtime.next_due()), (0, None));
}

#[test]
fn having_can_name_a_column_and_count_distinct_values() {
    let statement = "select id, count(distinct (id?)) as n from ev=iotEvent.win:time(60 sec) having n > 1 and alert? = 'true'";
    let events = [
        r#"{"id":"a","alert":true}"#,
        r#"{"id":"a","alert":true}"#,
        r#"{"id":"b"}"#,
        r#"{"id":"b","alert":"true"}"#,
    ];
    assert_eq!(rows(statement, &events), [r#"{"id":"b","n":2}"#]);
}

#[test]
fn a_huge_value_leaves_no_trace_in_a_sum() {
    let events = [r#"{"x":1e40}"#, r#"{"x":1}"#, r#"{"x":2}"#];
    let selected = rows(
        "select sum(x) as a, sum(distinct x) as b from iotEvent#length(2)",
        &events,
    );
    assert_eq!(selected[2], r#"{"a":3,"b":3}"#);
}

#[test]
fn statistics_come_every_third_event() {
    let statement = "select 'r' as ruleName, * from ev=iotEvent.win:length(3).stat:uni(cast(x?, float)) output last every 3 events";
    let events = ["9", "9", "9", "2", "\"4\"", "6", "1"].map(|x| format!(r#"{{"x":{x}}}"#));
    assert_eq!(
        rows(statement, &events.each_ref().map(String::as_str)),
        [
            r#"{"datapoints":3,"total":27,"average":9,"stddev":0,"stddevpa":0,"variance":0,"ruleName":"r"}"#,
            r#"{"datapoints":3,"total":12,"average":4,"stddev":2,"stddevpa":1.632993161855452,"variance":4,"ruleName":"r"}"#,
        ]
    );
    let statement = "select s.average as a, variance from iotEvent#uni(x) s where total > 1";
    assert_eq!(
        rows(statement, &[r#"{"x":2}"#, r#"{"x":-1}"#]),
        [r#"{"a":2,"variance":null}"#]
    );
}

#[test]
fn output_last_gives_each_groups_latest_row() {
    let events = [
        r#"{"id":"b","x":1}"#,
        r#"{"id":"a","x":2}"#,
        r#"{"id":"b","x":3}"#,
        r#"{"id":"a","x":4}"#,
    ];
    assert_eq!(
        rows("select x from iotEvent output last every 2 events", &events),
        [r#"{"x":2}"#, r#"{"x":4}"#]
    );
    assert_eq!(
        rows(
            "select x from iotEvent group by id output last every 3 events",
            &events
        ),
        [r#"{"x":3}"#, r#"{"x":2}"#]
    );
    assert_eq!(
        rows(
            "select distinct 1 as x from iotEvent group by id output last every 3 events",
            &events
        )
        .len(),
        1
    );
}

#[test]
fn inserted_rows_reach_their_readers() {
    let mut runtime = running(&[
        "select pair.get(0).x as first from pairs having count(pair) > 1",
        "insert into pairs select window(e) as pair from iotEvent.win:length(2) as e",
    ]);
    assert_eq!(
        send(&mut runtime, 0, r#"{"x":1}"#),
        [r#"{"pair":[{"x":1}]}"#]
    );
    assert_eq!(
        send(&mut runtime, 0, r#"{"x":2}"#),
        [r#"{"pair":[{"x":1},{"x":2}]}"#, r#"{"first":1}"#]
    );
}

#[test]
fn a_timer_fires_at_each_interval() {
    let mut runtime = running(&[
        "context timed$a$ select *, current_timestamp() % 100000 as ms from pattern [every timer:interval(30 sec)]",
        "create context timed$a$ start @now",
    ]);
    assert_eq!(send(&mut runtime, 29_999, "{}"), NOTHING);
    assert_eq!(
        shown(runtime.advance(at(61_000))),
        [r#"{"ms":30000}"#, r#"{"ms":60000}"#]
    );
    assert_eq!(shown(runtime.resume(at(3_600_000))), [r#"{"ms":90000}"#]);
    assert_eq!(runtime.next_due(), Some(at(3_630_000)));
    assert!(runtime.remove("0"));
    assert_eq!(runtime.next_due(), None);
}

#[test]
fn a_jump_of_the_clock_fires_a_bounded_number_of_timers() {
    let output = running(&["select 1 from pattern [every timer:interval(1 msec)]"])
        .advance(at(1_000_000_000));
    assert_eq!(output.rows.len(), verdict::limits::EPL_CAUSED + 1);
    assert!(
        output.errors[0].message.contains("skips 999899999"),
        "{:?}",
        output.errors
    );
}

#[test]
fn contexts_keep_tenants_and_partitions_apart() {
    let mut runtime = running(&[
        r#"create context ctxt$a$ partition by subservice from iotEvent(service="a")"#,
        r#"create context ctxt$b$ as partition by service and subservice from iotEvent(service="b")"#,
        "expression one alias for {1} context ctxt$a$ insert into seen select sum(one) as a from iotEvent",
        "insert into seen context ctxt$b$ select count(*) as b from iotEvent",
        "context ctxt$a$ select sum(a) as of_a, count(b) as leaked from seen",
    ]);
    let mut event = |service, path| {
        send(
            &mut runtime,
            0,
            &format!(r#"{{"service":"{service}","subservice":"{path}"}}"#),
        )
    };
    assert_eq!(event("a", "/x"), [r#"{"a":1}"#, r#"{"of_a":1,"leaked":0}"#]);
    assert_eq!(event("b", "/x"), [r#"{"b":1}"#]);
    assert_eq!(event("a", "/y"), [r#"{"a":1}"#, r#"{"of_a":1,"leaked":0}"#]);
    assert_eq!(event("a", "/x"), [r#"{"a":2}"#, r#"{"of_a":3,"leaked":0}"#]);
    assert_eq!(event("c", "/x"), NOTHING);
}

#[test]
fn only_a_changed_statement_loses_its_state() {
    let (context, count) = (
        "create context c partition by s from iotEvent(s = 1)",
        "context c select count(*) as n from iotEvent",
    );
    let mut runtime = Runtime::default();
    post(
        &mut runtime,
        &[
            ("c", context),
            ("kept", count),
            ("changed", count),
            ("gone", count),
        ],
    );
    assert_eq!(send(&mut runtime, 0, r#"{"s":1}"#).len(), 3);
    post(
        &mut runtime,
        &[
            ("c", context),
            ("kept", count),
            ("changed", &count.replace("as n", "as m")),
        ],
    );
    assert!(runtime.remove("gone") && !runtime.remove("gone"));
    assert!(runtime.prepare([("kept", "select")]).is_err());
    assert_eq!(
        send(&mut runtime, 0, r#"{"s":1}"#),
        [r#"{"n":2}"#, r#"{"m":1}"#]
    );

    post(&mut runtime, &[("c", &context.replace("s = 1", "s = 2"))]);
    assert_eq!(send(&mut runtime, 0, r#"{"s":1}"#), NOTHING);
    assert!(runtime.remove("c"));
    let mut runtime = Runtime::restore(&runtime.save()).unwrap();
    assert_eq!(
        send(&mut runtime, 0, r#"{"s":2}"#),
        [r#"{"n":1}"#, r#"{"m":1}"#]
    );
    assert_eq!(send(&mut runtime, 0, r#"{"s":1}"#), NOTHING);
}

#[test]
fn long_flat_expressions_are_not_deep() {
    let arms: String = (0..2000)
        .map(|n| format!("when {n} then {} ", n * 2))
        .collect();
    let terms = (0..50_000)
        .map(|n| format!("x = {n}"))
        .collect::<Vec<_>>()
        .join(" or ");
    assert_eq!(
        rows(
            &format!("select case x {arms} end as y from iotEvent({terms})"),
            &[r#"{"x":1999}"#]
        ),
        [r#"{"y":3998}"#]
    );
}

/// Each row's `top`, for events that have these values as `x`.
#[track_caller]
fn tops(statement: &str, values: &[&str]) -> Vec<String> {
    let events: Vec<_> = values
        .iter()
        .map(|value| format!(r#"{{"x":{value}}}"#))
        .collect();
    let rows = rows(
        statement,
        &events.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    rows.iter()
        .map(|row| {
            Value::parse_json(row)
                .unwrap()
                .get("top")
                .unwrap()
                .to_text()
                .to_string()
        })
        .collect()
}

#[test]
fn min_and_max_follow_the_order_of_values() {
    let cases = [
        (["9", r#""10""#], "9", "10"),
        ([r#""pear""#, r#""apple""#], "apple", "pear"),
        ([r#""90s""#, r#""10min""#], "90s", "10min"),
        (
            [
                r#""2026-03-01T09:00:00+09:00""#,
                r#""2026-03-01T01:00:00Z""#,
            ],
            "2026-03-01T09:00:00+09:00",
            "2026-03-01T01:00:00Z",
        ),
        ([r#""16Gi""#, r#""512Mi""#], "null", "null"),
        ([r#""1.9.0""#, r#""1.10.0""#], "null", "null"),
        (["5", r#""n/a""#], "null", "null"),
    ];
    for ([a, b], least, greatest) in cases {
        for values in [[a, b], [b, a]] {
            assert_eq!(
                tops("select min(x) as top from iotEvent", &values)[1],
                least,
                "{values:?}"
            );
            assert_eq!(
                tops("select max(x) as top from iotEvent#length(2)", &values)[1],
                greatest,
                "{values:?}"
            );
        }
    }
}

#[test]
fn max_is_null_for_as_long_as_it_covers_values_with_no_order() {
    let sizes = [
        r#""16Gi""#,
        r#""512Mi""#,
        r#""256Mi""#,
        r#""128Mi""#,
        r#""640Mi""#,
    ];
    assert_eq!(
        tops("select max(x) as top from iotEvent", &sizes),
        ["16Gi", "null", "null", "null", "null"]
    );
    assert_eq!(
        tops("select max(x) as top from iotEvent#length(3)", &sizes),
        ["16Gi", "null", "null", "512Mi", "640Mi"]
    );
}

#[test]
fn the_functions_that_gaps_advise_can_be_called() {
    let cases = [
        ("max(quantity(x))", ["16Gi", "512Mi"], "17179869184"),
        ("max(version(x))", ["1.10.0", "1.9.0"], "1.10.0"),
        ("max(IP(x))", ["10.0.0.100", "10.0.0.50"], "10.0.0.100"),
        (
            "max(duration(x)) = duration('10h')",
            ["10:00", "9:30"],
            "true",
        ),
        ("max(codepoints(x))", ["a9", "a10"], "a9"),
        (
            "max(time(x, '%d/%m/%Y')) = '2026-02-01'",
            ["01/02/2026", "31/01/2026"],
            "true",
        ),
        ("max(replaceAll(x, '%', ''))", ["10%", "9%"], "10"),
        ("version(x) > version('1.9.0')", ["", "1.10.0"], "true"),
        ("cidr(x, '10.0.0.0/8')", ["", "10.1.2.3"], "true"),
        ("cidr(x, '10.0.0.0/8')", ["", "11.1.2.3"], "false"),
        ("not cidr(gone?, '10.0.0.0/8')", ["", ""], "null"),
        ("version(x)", ["", "none"], "null"),
    ];
    for (column, texts, expected) in cases {
        let values = texts.map(|text| format!(r#""{text}""#));
        let statement = format!("select {column} as top from iotEvent");
        assert_eq!(
            tops(&statement, &[&values[0], &values[1]])[1],
            expected,
            "{column}"
        );
    }
    assert_eq!(
        tops(
            "expression ip {(v) => v + 1} select ip(x) as top from iotEvent",
            &["1"]
        ),
        ["2"]
    );
}
