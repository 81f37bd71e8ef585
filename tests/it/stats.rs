//! `verdict stats`

use itertools::Itertools;

use crate::scratch::{Ran, Scratch, on_file, pipe};

/// Runs `stats` on records whose field `x` has each of these values.
fn of_values(values: &str, args: &[&str]) -> Ran {
    let record = |value| format!("{{\"x\":{value}}}\n");
    let records: String = values.split_whitespace().map(record).collect();
    pipe(records, &[&["stats"], args].concat())
}

#[track_caller]
fn gives(values: &str, expression: &str, expected: &str) -> Ran {
    let ran = of_values(values, &[&format!("{{v: {expression}}}")]);
    ran.gives(0, &format!("{{\"v\":{expected}}}\n"))
}

const REQUESTS: &str = r#"{"p": "/b", "ms": 0.1, "status": 500}
{"p": "/a", "ms": 10, "status": 200}
{"p": "/b", "ms": 0.2, "status": 200}
{"p": "/a", "ms": 30, "status": 503}
{"p": "/a", "ms": 20, "status": 200}
"#;

fn of_requests(args: &[&str]) -> Ran {
    pipe(REQUESTS, &[&["stats"], args].concat())
}

#[test]
fn rows_have_the_keys_and_then_the_columns() {
    let columns = "{n: count(), total: sum(ms), p75: percentile(ms, 75)}";
    let rows = r#"{"p":"/a","n":3,"total":60,"p75":25}
{"p":"/b","n":2,"total":0.3,"p75":0.175}
"#;
    of_requests(&[columns, "--by", "p"])
        .gives(0, rows)
        .says_nothing();
    of_requests(&["sum(ms)", "--where", "status >= 500"]).gives(0, "{\"sum(ms)\":30.1}\n");
}

#[test]
fn a_key_may_be_named_and_a_comparison_is_no_name() {
    let args = [
        "count()",
        "--by",
        "status == 200",
        "--by",
        "slow = ms >= 20",
        "--format",
        "csv",
    ];
    let rows =
        "status == 200,slow,count()\nfalse,false,1\nfalse,true,1\ntrue,false,2\ntrue,true,1\n";
    of_requests(&args).gives(0, rows);
    of_requests(&["{p: count()}", "--by", "p"])
        .gives(2, "")
        .says("two columns are named `p`");
}

#[test]
fn sort_puts_the_largest_first_and_null_last() {
    let csv = "k,x\nd,1\nc,\nb,10\na,1\ne,9\n";
    let sorted = |more: &[&str]| {
        let args = ["stats", "{s: sum(x)}", "--by", "k", "--format", "csv"];
        on_file("a.csv", csv, &[&args, more].concat())
    };
    sorted(&["--sort", "s"]).gives(0, "k,s\nb,10\ne,9\na,1\nd,1\nc,\n");
    sorted(&["--sort", "k", "--top", "2"]).gives(0, "k,s\ne,9\nd,1\n");
    sorted(&["--top", "1"]).gives(0, "k,s\na,1\n");
    sorted(&["--top", "0"]).gives(0, "k,s\n");
    sorted(&["--sort", "total"])
        .gives(2, "")
        .says("the columns are `k`, `s`");
}

#[test]
fn any_expression_may_stand_over_the_aggregates() {
    gives("1 2 6", "max(max(x) - min(x), 2)", "5");
    gives("1 2 6", "max([sum(x), count()])", "9");
    gives("1 2 6", "round(count(x > 1) / count() * 100, 1)", "66.7");
    gives("[1,2] [3]", "sum(sum(x))", "6");
    gives(r#"{"a":1} {"a":2}"#, "last(x).a", "2");
    gives("null", "avg(x) ?? 0", "0").says_nothing();
    gives("null", "if avg(x) > 1 then 'slow' else 'fast'", "null").says_nothing();
    gives("null", "1 / count(x)", "null").says("division by zero, in 1 row");
    let spec = "$def share(part, whole) = part / whole\n$def failed() = status >= 500\n";
    let columns = "{s: share(count(failed()), count()), p: percentile(ms, $p), at: now()}";
    let args = [
        "stats",
        columns,
        "-s",
        "a.spec",
        "--arg",
        "p=100",
        "--now",
        "2026-01-01T00:00:00Z",
    ];
    let ran = Scratch::new().file("a.spec", spec).pipe(REQUESTS, &args);
    ran.gives(0, "{\"s\":0.4,\"p\":30,\"at\":\"2026-01-01T00:00:00Z\"}\n");
}

#[test]
fn absent_and_null_values_are_left_out() {
    let all =
        "[count(), count(x), sum(x), avg(x), min(x), median(x), distinct(x), first(x), last(x)]";
    gives("null 4 null 2 null", all, "[5,2,6,3,2,3,2,4,2]").says_nothing();
    gives("null", all, "[1,0,null,null,null,null,0,null,null]").says_nothing();
    gives("", all, "[0,0,null,null,null,null,0,null,null]").says_nothing();
    gives("true false 0 \"\"", "count(x)", "3");
    of_values("", &["count()", "--by", "x"]).gives(0, "");
}

#[test]
fn sums_are_exact_past_28_digits() {
    gives("0.1 0.2 \"0.3\"", "sum(x)", "0.6").says_nothing();
    gives(
        "9223372036854775807 9223372036854775807",
        "sum(x)",
        "18446744073709551614",
    );
    gives("1e30 0.001 -1e30", "sum(x)", "0.001");
    gives(
        "-1e30 0.001",
        "sum(x)",
        "-999999999999999999999999999999.999",
    );
    gives("1 1e999 1e-999999999999", "sum(x)", "1").says("no result in range, in 2 records");
    let long = "100000000000000000000000000000001";
    gives(&format!("1e32 {long}"), "max(x)", long);
}

#[test]
fn durations_and_times_are_taken_as_such() {
    let took = r#""1.2s" "300ms" "1m30s""#;
    let expected = r#"["91500ms","30500ms","1200ms","300ms","90s",30.5]"#;
    gives(
        took,
        "[sum(x), avg(x), median(x), min(x), max(x), avg(x) / 1s]",
        expected,
    )
    .says_nothing();
    let times = r#""2026-03-01T09:00:00Z" "2026-03-01T10:00:00+02:00" "2026-03-01T09:00:00.5Z""#;
    let expected = r#"["2026-03-01T10:00:00+02:00","2026-03-01T09:00:00.5Z","3600500ms"]"#;
    gives(times, "[min(x), max(x), max(x) - min(x)]", expected).says_nothing();
}

#[test]
fn wrong_types_are_counted_and_reported() {
    gives("1 \"n/a\" 2 \"-\" true", "sum(x)", "3")
        .says("`x` is text, which the aggregate left out, in 2 records, first at stdin:2")
        .says("`x` is a boolean");
    gives("1 NaN", "avg(x)", "1").says("NaN or infinite");
    gives("\"-\" \"-\" 9 10", "max(x)", "10").says("`x` is text and not a number");
    gives("\"1s\" 5 \"2s\"", "sum(x)", "\"3s\"")
        .says("is a number and not a duration")
        .says("stdin:2");
    of_values("1 \"-\"", &["sum(x)", "--strict"])
        .gives(2, "")
        .says("stdin:2: `x` is text");
    of_values("1 \"2s\"", &["sum(x)", "--strict"]).gives(2, "");
}

#[test]
fn text_is_ordered_only_where_that_is_sure() {
    gives(r#""pear" "apple""#, "min(x)", "\"apple\"");
    of_values(r#""v1.9.0" "v1.10.0""#, &["max(x)"])
        .gives(2, "")
        .says("version(…)");
    gives(r#""v1.9.0" "v1.10.0""#, "max(version(x))", "\"v1.10.0\"");
}

#[test]
fn cells_keep_their_spelling_as_keys_and_count_as_numbers() {
    let csv = "id,x\n007,007\n7,1.50\n1.50, 2\n1.5,\n,1\n10,1\n";
    let rows = r#"{"id":1.5,"s":null}
{"id":1.50,"s":2}
{"id":7,"s":1.5}
{"id":"007","s":7}
{"id":10,"s":1}
{"id":null,"s":1}
"#;
    on_file("a.csv", csv, &["stats", "{s: sum(x)}", "--by", "id"])
        .gives(0, rows)
        .says_nothing();
    let ran = on_file("a.csv", "id;x\na;1,5\nb;2\n", &["stats", "sum(x)"]);
    ran.gives(2, "").says("--decimal-comma");
}

#[test]
fn absent_and_null_keys_are_one_group_and_other_types_are_not() {
    let records = "{\"k\":\"7\"}\n{}\n{\"k\":7.0}\n{\"k\":null}\n{\"k\":7}\n{\"k\":true}\n";
    let rows =
        "{\"k\":true,\"n\":1}\n{\"k\":7,\"n\":2}\n{\"k\":\"7\",\"n\":1}\n{\"k\":null,\"n\":2}\n";
    pipe(records, &["stats", "{n: count()}", "--by", "k"]).gives(0, rows);
}

#[test]
fn a_misspelt_path_is_named() {
    for args in [
        &["sum(mss)"][..],
        &["count(mss)"],
        &["count()", "--by", "mss"],
        &["count()", "--where", "mss > 1"],
    ] {
        of_requests(args).says("no record has `mss`");
        of_requests(&[args, &["--strict"]].concat()).gives(2, "");
    }
    of_requests(&["avg(stauts)"]).says("did you mean `status`");
    on_file("a.csv", "ms,k\n1,a\n", &["stats", "sum(mss)"])
        .gives(2, "")
        .says("no column is named");
}

#[test]
fn mistakes_in_the_expression_are_refused() {
    for (expression, message) in [
        ("ms", "`ms` is outside any aggregate"),
        ("{n: count(), p: p}", "`p` is outside any aggregate"),
        ("max(ms, 1)", "`ms` is outside any aggregate"),
        ("count", "call it"),
        ("count(*)", "`count()` counts the records"),
        ("1 + 1", "there is no aggregate here"),
        ("mean(ms)", "there is no function `mean`"),
        ("sum()", "write `sum(x)`"),
        ("percentile(ms)", "write `percentile(x, 95)`"),
        ("percentile(ms, 101)", "from 0 to 100"),
        ("percentile(ms, status)", "the same for every record"),
        ("[1, 2] map (ms => sum(ms))", "parameter of a lambda"),
        ("max(avg(ms))", "`avg(ms)` has only this record's one value"),
    ] {
        of_requests(&[expression]).gives(2, "").says(message);
    }
    let ran = of_requests(&["count()", "--where", "ms > avg(ms)"]);
    ran.gives(2, "").says("cannot stand in a condition");
    of_requests(&["count()", "--by", "p,ms"]).says("give each key its own `--by`");
    of_requests(&["percentile(ms, 0.95)"]).says("near the least value");
}

#[test]
fn get_points_to_stats_where_it_has_no_list() {
    let ran = pipe("{\"ms\":4}\n{\"ms\":6}\n", &["get", "avg(ms)"]);
    ran.gives(0, "4\n6\n").says("verdict stats 'avg(ms)'");
    let ran = pipe("{\"ms\":4}\n", &["get", "percentile(ms, 95)"]);
    ran.gives(2, "").says("verdict stats 'percentile(ms, 95)'");
    let ran = pipe("{\"ms\":[4,6]}\n", &["get", "avg(ms)"]);
    ran.gives(0, "5\n").says_nothing();
}

#[test]
fn count_by_lists_equal_counts_as_they_were_met_and_a_gap_apart_from_null() {
    let records = "{\"k\":\"z\"}\n{}\n{\"k\":null}\n{\"k\":\"a\"}\n{\"k\":7}\n{\"k\":7.0}\n";
    let ran = pipe(records, &["filter", "true", "--count-by", "k"]);
    ran.gives(0, "2\t7\n1\t\"z\"\n1\t(gap)\n1\tnull\n1\t\"a\"\n");
}

#[test]
fn logfmt_has_durations() {
    let log = "path=/a took=1.2s\npath=/a took=800ms\n";
    let ran = pipe(
        log,
        &["stats", "{mean: avg(took)}", "--by", "path", "-i", "logfmt"],
    );
    ran.gives(0, "{\"path\":\"/a\",\"mean\":\"1s\"}\n");
}

#[test]
fn a_bad_record_counts_for_nothing() {
    let ran = pipe(
        "{\"x\":1}\nnonsense\n{\"x\":2}\n",
        &["stats", "{s: sum(x)}"],
    );
    ran.gives(2, "{\"s\":3}\n").says("stdin:2");
    let table = "$table price (x) : (fee)\n| x | fee |\n|---|---|\n| 1 | 5 |\n";
    let args = [
        "stats",
        "{n: count(), s: sum(price(x))}",
        "--by",
        "k",
        "-s",
        "a.spec",
        "--skip-bad",
    ];
    let records = "{\"k\":1,\"x\":1}\n{\"k\":1,\"x\":2}\n{\"k\":2,\"x\":2}\n{\"k\":3,\"x\":1}\n";
    let ran = Scratch::new().file("a.spec", table).pipe(records, &args);
    ran.gives(0, "{\"k\":1,\"n\":1,\"s\":5}\n{\"k\":3,\"n\":1,\"s\":5}\n");
}

#[test]
fn inputs_are_taken_in_order_and_one_that_is_missing_is_owned_up_to() {
    let scratch = Scratch::new()
        .file("a.csv", "x\n1\n2\n")
        .file("b.ndjson", "{\"x\":3}\n");
    let columns = "{first: first(x), last: last(x)}";
    let ran = scratch.run(&["stats", columns, "b.ndjson", "a.csv"]);
    ran.gives(0, "{\"first\":3,\"last\":2}\n");
    let ran = scratch.run(&["stats", columns, "a.csv", "c.csv"]);
    ran.gives(2, "{\"first\":1,\"last\":2}\n")
        .says("only the records that could be read");
}

#[test]
fn many_large_groups_come_out_whole_and_in_order() {
    // Long keys fill the room for waiting blocks, so that they are merged several times.
    let key = |index: usize| format!("k{:0100}", index * 7919 % 70_000);
    let record = |index: usize| format!("{},{index}\n", key(index));
    let csv = format!("k,x\n{}", (0..100_000).map(record).join(""));
    let args = ["stats", "{a: first(x), z: last(x)}", "--by", "k", "-j", "3"];
    let ran = on_file("a.csv", csv, &args);
    let row = |first: usize| {
        let again = first + 70_000;
        let last = if again < 100_000 { again } else { first };
        format!("{{\"k\":\"{}\",\"a\":{first},\"z\":{last}}}\n", key(first))
    };
    let expected: String = (0..70_000).map(row).sorted().collect();
    assert!(ran.out == expected, "{}", ran.err);
}
