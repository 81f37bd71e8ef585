//! EPL's operators, functions and methods, where they differ from the rule language's.

use verdict::epl::Runtime;

use crate::epl::{running, send};

const EVENT: &str = r#"{"id":"p_1%","n":7,"a":"20","b":"3","nil":null,"o":{"k":[4,null]},"two":"a\nb","first":1,"escape":2,"ms":1709210096007}"#;

/// Each expression has its value as a column, and fires a filter just where that is true.
#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    let rows = |statement: String| send(&mut running(&[&statement]), 0, EVENT);
    for (expression, value) in cases {
        let selected = rows(format!("select {expression} as v from iotEvent e"));
        assert_eq!(selected, [format!(r#"{{"v":{value}}}"#)], "{expression}");
        if ["true", "false"].contains(value) {
            let fired = rows(format!("select 1 from iotEvent({expression}) e"));
            assert_eq!(fired.len(), usize::from(*value == "true"), "{expression}");
        }
    }
}

#[test]
fn plus_adds_and_bars_join() {
    assert_values(&[
        ("a? + b?", "23"),
        ("'20' + '30'", "50"),
        ("n - a + b + 1", "-9"),
        ("id + id", "null"),
        ("o.k + o.k", "null"),
        ("a + gone?", "null"),
        ("ms.toDate() + duration('1 hour') > ms.toDate()", "true"),
        ("a || b || '!'", r#""203!""#),
        ("a || n + 1", r#""208""#),
        ("a || b = '203'", "true"),
        ("a || nil?", "null"),
        ("gone? || a", "null"),
    ]);
}

#[test]
fn a_plus_on_text_is_refused_with_its_rewrite() {
    for sum in ["id + '-x'", "cast(a?, String) + cast(b?, String)"] {
        let statement = format!("select {sum} from iotEvent");
        let mistakes = Runtime::default()
            .prepare([("rule", &statement[..])])
            .unwrap_err();
        assert!(mistakes.to_string().contains("write `||`"), "{mistakes}");
    }
}

#[test]
fn what_was_made_text_is_ordered_as_text() {
    assert_values(&[
        ("a < b", "false"),
        ("cast(a, string) < cast(b, string)", "true"),
        ("cast(a, string) < b", "true"),
        ("'10' < cast(n, string)", "true"),
        ("a || '' < '3'", "true"),
        ("coalesce(cast(gone?, string), '20') < '3'", "true"),
        ("case when n > 1 then cast(a, string) end < '3'", "true"),
        ("cast(a, string) between '1' and '3'", "true"),
        ("max(cast(a, string), cast(b, string))", r#""3""#),
        ("cast(a, string) > 3", "true"),
        ("cast(cast(a, string), double) > 3", "true"),
        ("cast(gone?, string) < 'a'", "null"),
    ]);
    let mut runtime = running(&[
        "select max(cast(x, string)) as t, cast(max(cast(x, string)), int) as n from iotEvent",
    ]);
    send(&mut runtime, 0, r#"{"x":9}"#);
    let mut runtime = Runtime::restore(&runtime.save()).unwrap();
    assert_eq!(send(&mut runtime, 0, r#"{"x":10}"#), [r#"{"t":"9","n":9}"#]);
}

#[test]
fn nulls_are_asked_about_by_case_coalesce_and_exists() {
    assert_values(&[
        ("case gone? when 1 then 1 when null then 2 else 3 end", "2"),
        ("case n when null then 2 else 3 end", "3"),
        ("case gone? when nil? then 2 else 3 end", "2"),
        ("case gone? when n then 2 else 3 end", "3"),
        ("case 7 when gone? then 1 when n then 2 end", "2"),
        ("coalesce(gone?, nil?, cast(id, int), n, 1)", "7"),
        ("coalesce(gone?, null)", "null"),
        ("coalesce(gone? > 1, true)", "true"),
        (
            "exists(n?) and exists(nil?) and exists(e.o.k) and exists(o.k[1])",
            "true",
        ),
        (
            "exists(gone?) or exists(gone?.deeper) or exists(n.x) or exists(o.k[2])",
            "false",
        ),
        ("not exists(gone?)", "true"),
    ]);
}

#[test]
fn between_takes_its_ends_in_either_order() {
    assert_values(&[
        (
            "n between 7 and 9 and n between 1 and 7 and n between 7 and 7",
            "true",
        ),
        ("n between 9 and 1", "true"),
        ("n between b and a", "true"),
        ("n between 8 and 9", "false"),
        ("n not between 1 and 6", "true"),
        ("n not between 1 and 3 + 4", "false"),
        ("gone? between 1 and 9", "false"),
        ("gone? not between 1 and 9", "false"),
        ("n between gone? and 9", "false"),
        ("n not between null and 9", "true"),
        ("id not between 1 and 9", "null"),
    ]);
}

#[test]
fn like_covers_the_whole_text() {
    assert_values(&[
        ("id like 'p%' and id like '_%1_' and id like '%'", "true"),
        (
            "id like 'p' or id like 'P%' or id like 'p.1.' or id like '(%'",
            "false",
        ),
        (r"id like 'p\_1\%'", "true"),
        (r"a like '2\_'", "false"),
        ("id like 'p!_1!%' escape '!'", "true"),
        ("id not like '%!_' ESCAPE '!'", "true"),
        ("two like 'a_b'", "true"),
        ("n like '7'", "true"),
        ("'x20y' like '%' || a || '_'", "true"),
        ("gone? like '%'", "null"),
        ("gone? not like 'a'", "null"),
        ("id like gone?", "null"),
        ("first + escape", "3"),
    ]);
}

#[test]
fn math_gives_javas_results() {
    assert_values(&[
        ("Math.hypot(b, 4)", "5"),
        (
            "Math.sin(Math.toRadians(90)) + Math.cos(0) + Math.tan(0)",
            "2",
        ),
        ("Math.toDegrees(Math.atan2(1, 0))", "90"),
        (
            "Math.log10(1000) + Math.log(Math.E) + Math.exp(0) + Math.cbrt(27)",
            "8",
        ),
        ("Math.log(0)", "null"),
        ("Math.acos(2)", "null"),
        ("Math.sin(gone?)", "null"),
        (
            "Math.round(2.5) || Math.round(-2.5) || Math.round(-2.6) || Math.round(4)",
            r#""3-2-34""#,
        ),
        ("Math.rint(2.5)", "2"),
        (
            "Math.signum(-0.1) || Math.signum(0) || Math.copySign(3, -1)",
            r#""-10-3""#,
        ),
        (
            "Math.floorDiv(-7, 2) || Math.floorDiv(7, -2) || Math.floorDiv(-7, -2)",
            r#""-4-43""#,
        ),
        ("Math.floorMod(-7, 3) || Math.floorMod(7, -3)", r#""2-2""#),
        ("Math.floorMod(1, 0)", "null"),
    ]);
}

#[test]
fn a_time_is_written_by_javas_patterns() {
    assert_values(&[
        ("ms.toDate()", r#""2024-02-29T12:34:56.007Z""#),
        ("current_timestamp.toDate()", r#""2027-01-15T08:00:00Z""#),
        ("n.toDate()", r#""1970-01-01T00:00:00.007Z""#),
        (
            r#"ms.format("yyyy-MM-dd'T'HH:mm:ss.SSSXXX")"#,
            r#""2024-02-29T12:34:56.007Z""#,
        ),
        (
            "ms.toDate().format('EEE EEEE d MMM MMMM yy u D F')",
            r#""Thu Thursday 29 Feb February 24 4 60 5""#,
        ),
        (
            "n.format('H k K h a S z Z')",
            r#""0 24 0 12 AM 7 UTC +0000""#,
        ),
        (r#"ms.format("h 'o''clock' '' %")"#, r#""12 o'clock ' %""#),
        ("'2024-02-29T23:00:00-02:00'.format('M/d')", r#""3/1""#),
        (
            "current_timestamp().format('HH') between '07' and '09'",
            "true",
        ),
        ("id.toDate()", "null"),
        ("gone?.format('y')", "null"),
    ]);
}

#[test]
fn a_pattern_may_have_a_name_after_its_window() {
    let rows = |statement| send(&mut running(&[statement]), 0, r#"{"x":2}"#);
    assert_eq!(
        rows(
            "select w.ev.x? as a, sum(ev.x?) as b, w.* from pattern [every ev=iotEvent].win:length(2) as w"
        ),
        [r#"{"ev":{"x":2},"a":2,"b":2}"#]
    );
    assert_eq!(
        rows("select w.total as t from pattern [every ev=iotEvent]#length(2)#uni(ev.x) w"),
        [r#"{"t":2}"#]
    );
}
