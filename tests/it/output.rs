//! `--format`.

use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::live::LiveRun;
use crate::scratch::{Ran, Scratch, on_file, pipe};

fn converted(ndjson: &str, format: &str) -> Ran {
    on_file("a.ndjson", ndjson, &["get", "this", "--format", format])
}

#[test]
fn objects_become_dotted_columns_and_lists_stay_json() {
    let rows =
        "{\"a\": {\"b\": 1.50}, \"l\": [1, \"x\"]}\n{\"t\": \"x,\\ny\", \"a\": {\"c\": 1e3}}";
    converted(rows, "csv").gives(
        0,
        "a.b,a.c,l,t\n1.50,,\"[1,\"\"x\"\"]\",\n,1e3,,\"x,\ny\"\n",
    );
    converted(r#"{"a": "x,y", "b": "p\tq"}"#, "tsv").gives(0, "a\tb\nx,y\t\"p\tq\"\n");
}

#[test]
fn a_blank_needs_no_column_beside_an_object() {
    let rows = "{\"n\":1,\"u\":null}\n{\"n\":2,\"u\":{\"id\":7}}\n{\"n\":3,\"u\":{}}\n";
    converted(rows, "csv").gives(0, "n,u.id\n1,\n2,7\n3,\n");
    converted("{\"u\":5}\n{\"u\":{\"id\":7}}", "csv").gives(0, "u,u.id\n5,\n,7\n");
    converted("{\"u\":null}\n{\"u\":{}}", "csv").gives(0, "u\n\"\"\n{}\n");
}

#[test]
fn no_two_columns_have_one_name() {
    converted(r#"{"a.b":1,"a":{"b":2}}"#, "csv").gives(0, "['a.b'],a.b\n1,2\n");
    converted("{\"value\":1}\n2", "csv").gives(0, "value,value (2)\n,1\n2,\n");
}

#[test]
fn a_later_key_is_an_error() {
    let after = |count, last: &str| converted(&("{\"a\":null}\n".repeat(count) + last), "csv");
    assert!(after(999, r#"{"b":1}"#).out.starts_with("a,b\n"));
    let rows = format!("a\n{}", "\"\"\n".repeat(1000));
    for (last, what) in [
        (r#"{"b":1}"#, "`b`"),
        (r#"{"a":{"c":1}}"#, "`a.c`"),
        ("7", "a value"),
    ] {
        after(1000, last)
            .gives(2, &rows)
            .says(&format!("result 1001 has {what}"));
    }
}

#[test]
fn the_expression_names_the_columns() {
    let get = |rows, expression| pipe(rows, &["get", expression, "--format", "csv"]);
    let row = r#"{"a": {"b": 1}, "l": [], "items": [{"k": 1}, {"k": 2}]}"#;
    get(row, "a.b").gives(0, "a.b\n1\n");
    get(row, "[a.b, a.b + 1, a]").gives(0, "['a.b'],a.b + 1,a.b\n1,2,1\n");
    get(row, "items").gives(0, "k\n1\n2\n");
    get(row, "l").gives(0, "l\n[]\n");
    get("", "{x: a, y: b}").gives(0, "x,y\n");
    get("", "this").gives(0, "");
}

#[test]
fn a_json_array_is_converted_row_by_row() {
    let get = |format| {
        on_file(
            "a.json",
            r#"[{"n": 1}, {"n": 2}]"#,
            &["get", "this", "--format", format],
        )
    };
    get("csv").gives(0, "n\n1\n2\n");
    get("json").gives(0, "[\n{\"n\":1},\n{\"n\":2}\n]\n");
    get("yaml").gives(0, "---\n- \"n\": 1\n- \"n\": 2\n");
    converted("", "json").gives(0, "[]\n");
}

#[test]
fn cells_keep_their_spelling() {
    let table = "id,price,ok,big,plus\n007,1.50,TRUE,123456789012345678901234567890123,+1\n";
    on_file("a.csv", table, &["get", "this", "--format", "csv"]).gives(0, table);
}

#[test]
fn formulas_are_guarded_unless_raw() {
    let row = r#"{"=h": "=1+1", "b": "-2+3", "c": -2, "d": "-1.5e3", "e": " @x", "f": "-"}"#;
    converted(row, "csv").gives(0, "'=h,b,c,d,e,f\n'=1+1,'-2+3,-2,-1.5e3,\"' @x\",-\n");
    pipe(row, &["get", "this", "--format", "csv", "-r"])
        .gives(0, "=h,b,c,d,e,f\n=1+1,-2+3,-2,-1.5e3,\" @x\",-\n");
}

#[test]
fn a_table_is_aligned_and_safe_for_a_terminal() {
    let rows =
        "{\"k\\n\":\"日本\",\"n\":5,\"z\":null}\n{\"k\\n\":\"\\u001b\",\"n\":120,\"z\":\"x\"}";
    converted(rows, "table").gives(0, "k\\n       n  z\n日本      5\n\\u001b  120  x\n");
}

#[test]
fn yaml_quotes_what_any_version_would_misread() {
    let row = r#"{"a":["no","010","1:30","2026-03-01","~","web app"],"<<":{"e":1e5,"f":1.50,"g":NaN},"o":{}}"#;
    let yaml = r#"---
a:
  - "no"
  - "010"
  - "1:30"
  - "2026-03-01"
  - "~"
  - web app
"<<":
  e: 1.0e+5
  f: 1.50
  g: .nan
o: {}
"#;
    converted(row, "yaml").gives(0, yaml);
}

fn any_json() -> impl Strategy<Value = Json> {
    let text = || {
        prop_oneof![
            10 => "[a-c0-2 :#,'\"\\\\\n\t.~&*!|>%@`{}\\[\\]?=<\u{85}\u{a0}\u{2028}\u{feff}é😀-]{0,5}",
            3 => "(?i)(null|true|no|on|y|\\.inf|---|0x1f|1e3|1_0)",
            1 => "k{1100}",
        ]
    };
    let scalar = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        text().prop_map(Json::from),
        text().prop_map(Json::from),
    ];
    scalar.prop_recursive(4, 30, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Json::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded(8))]

    #[test]
    fn yaml_reads_back_as_the_same_values(values in prop::collection::vec(any_json(), 100)) {
        let rows: String = values.iter().map(|value| format!("{}\n", json!({"v": value}))).collect();
        let yaml = converted(&rows, "yaml").out;
        on_file("a.yaml", &yaml, &["get", "this"]).gives(0, &rows);
        for (document, value) in yaml.split("---\n").skip(1).zip(&values) {
            prop_assert_eq!(&serde_yaml::from_str::<Json>(document).unwrap()["v"], value);
        }
    }

    #[test]
    fn csv_reads_back_as_the_same_cells(rows in prop::collection::vec(["[a ,;\t\"\n\r=-]{0,4}"; 2], 100)) {
        let lines: String = rows.iter().map(|[a, b]| format!("{}\n", json!({"a": a, "b": b}))).collect();
        for (format, delimiter) in [("csv", b','), ("tsv", b'\t')] {
            let out = on_file("a.ndjson", &lines, &["get", "this", "-r", "--format", format]).out;
            let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(out.as_bytes());
            let read: Vec<[String; 2]> = reader.deserialize().map(Result::unwrap).collect();
            prop_assert_eq!(&read, &rows);
        }
    }
}

#[test]
fn the_rows_of_a_live_pipe_do_not_wait_for_a_thousand() {
    let scratch = Scratch::new();
    for args in [["get", "{n: n}"], ["match", "SEQ(a x) RETURN {n: x.n}"]] {
        let mut run = LiveRun::start(&scratch, &[&args[..], &["--format", "csv"]].concat());
        run.write("{\"type\":\"a\",\"n\":1}\n");
        assert_eq!([run.line(), run.line()], ["n", "1"]);
        run.write("{\"type\":\"a\",\"n\":2}\n");
        assert_eq!(run.line(), "2");
        run.close().gives(0, "");
    }
}

#[test]
fn filter_writes_its_matches_in_a_format() {
    let scratch = Scratch::new()
        .file("a.csv", "n,t\n1,=a\n2,b\n3,c\n")
        .file("b.ndjson", "{\"n\":1,\"u\":true}\n");
    let filter =
        |more: &[&str]| scratch.run(&[&["filter", "n == 1", "a.csv", "b.ndjson"], more].concat());
    filter(&["--format", "csv"]).gives(0, "n,t,u\n1,'=a,\n1,,true\n");
    filter(&["--format", "tsv", "-r", "-A", "1"]).gives(0, "n\tt\tu\n1\t=a\t\n2\tb\t\n1\t\ttrue\n");
    filter(&["--format", "json", "--select", "n"]).gives(0, "[\n1,\n1\n]\n");
    filter(&["--format", "csv", "-n"])
        .gives(2, "")
        .says("cannot be used with");
    filter(&["-r"]).gives(2, "").says("--select");
}

#[test]
fn a_record_that_fails_keeps_its_row() {
    let send = |good: usize| {
        Scratch::new()
            .file("a.spec", "$when a.b (n) => (payload = {due: n * 2})\n")
            .file(
                "in.csv",
                format!("id,n\n{}008,x\n009,1\n", "007,3\n".repeat(good)),
            )
            .run(&[
                "stream", "-s", "a.spec", "--send", "a.b", "--keep", "id", "--format", "csv",
                "in.csv",
            ])
    };
    let early = send(1).says("in.csv:3");
    assert!(
        early.out.starts_with("id,due,error\n007,6,\n008,,"),
        "{early:?}"
    );
    let rows = format!("id,due\n{}008,\n009,2\n", "007,6\n".repeat(1000));
    send(1000).gives(2, &rows).says("in.csv:1002");
}

#[cfg(target_os = "linux")]
#[test]
fn the_state_is_not_saved_before_the_rows_are_written() {
    let scratch = Scratch::new().file("a.ndjson", "{\"type\":\"a\",\"n\":1}\n");
    let run = "\"$0\" match 'SEQ(a x, a y) RETURN x.n' --state s --format csv a.ndjson";
    scratch.shell(run).gives(1, "");
    scratch
        .shell(&format!("{run} >/dev/full"))
        .gives(2, "")
        .says("the state stays as it was");
    scratch.shell(run).gives(0, "value\n1\n");
}
