//! Dropping keys, sorting and converting with `get` and `filter --select`, where a slip must not pass.

use crate::scratch::{on_file, pipe};

const USER: &str = "{\"name\":\"Ann\",\"salary\":5,\"u\":{\"pw\":\"x\"}}\n";
const TABLE: &str = "name,salary\nAnn,5\n";

#[test]
fn a_key_that_was_surely_meant_is_never_kept() {
    for (expression, advice) in [
        ("this - name", "put its name in quotes"),
        ("this - u.pw", "put its name in quotes"),
        ("this - salary", "in quotes"),
        ("this - 'Salary'", "differs only in case"),
        ("this - ['name', 'SALARY']", "differs only in case"),
        ("this - 'u.pw'", "names a nested key"),
    ] {
        pipe(USER, &["get", expression]).gives(2, "").says(advice);
        let ran = pipe(USER, &["filter", "true", "--select", expression]).says(advice);
        assert!(!ran.out.contains("Ann"), "{}", ran.out);
    }
    let ran = pipe(USER, &["get", "this - 'salary' + {u: u - 'pw'}"]);
    ran.gives(0, "{\"name\":\"Ann\",\"u\":{}}\n").says_nothing();
}

#[test]
fn a_table_must_have_the_column_to_drop() {
    for expression in [
        "this - salary",
        "this - 'Salary'",
        "this - ['name', 'salry']",
    ] {
        on_file("a.csv", TABLE, &["get", expression]).gives(2, "");
    }
    let ran = on_file(
        "a.csv",
        TABLE,
        &["filter", "true", "--select", "this - 'salry'"],
    );
    ran.gives(2, "").says("did you mean `salary`?");
    on_file("a.csv", TABLE, &["get", "this - 'salary'"]).gives(0, "{\"name\":\"Ann\"}\n");
}

#[test]
fn a_key_that_no_record_had_is_named() {
    for command in [&["get"][..], &["filter", "true", "--select"]] {
        let ran = pipe(USER, &[command, &["this - ['name', 'salry']"]].concat());
        ran.says("no record has `salry`")
            .says("did you mean `salary`?");
        let records = format!("{{\"a\":1}}\n{USER}");
        pipe(records, &[command, &["this - 'salary'"]].concat()).says_nothing();
    }
}

#[test]
fn sort_by_refuses_what_less_than_does() {
    for list in [
        r#"["$9.00", "$100.00", "$20.00"]"#,
        r#"["9", "10", "n/a", "100"]"#,
    ] {
        let record = format!("{{\"xs\": {list}}}");
        let ran = pipe(record, &["get", "xs sortBy (x)"]);
        ran.gives(2, "").says("no sure order");
    }
    let record = r#"{"xs": ["pear", "a9", "a10"]}"#;
    let ran = pipe(record, &["get", "xs sortBy (codepoints(x))"]);
    ran.gives(0, "[\"a10\",\"a9\",\"pear\"]\n");
}

#[test]
fn a_boolean_cell_keeps_its_spelling_in_a_table() {
    let csv = "a,b\nTrue,FALSE\n";
    on_file("a.csv", csv, &["get", "this", "--format", "csv"]).gives(0, csv);
    on_file("a.csv", csv, &["get", "this"]).gives(0, "{\"a\":true,\"b\":false}\n");
}

#[test]
fn advice_on_a_date_names_only_formats_that_fit() {
    let csv = "id,d\n1,5/19/2006 0:00:00\n";
    let fitting = "time(d, '%m/%d/%Y %H:%M:%S')";
    let ran = on_file("a.csv", csv, &["get", "time(d, '%m/%d/%Y')"]).gives(2, "");
    ran.says(&format!(
        "does not fit the whole of it, but `{fitting}` does"
    ));
    on_file("a.csv", csv, &["get", fitting]).gives(0, "\"2006-05-19T00:00:00Z\"\n");
}

#[test]
fn a_path_in_an_object_needs_a_key() {
    pipe(USER, &["get", "{name, u.pw}"])
        .gives(2, "")
        .says("write `{pw: u.pw}`");
    pipe(USER, &["get", "{u.pw: 1}"])
        .gives(2, "")
        .says("`'u.pw'`");
}
