//! `get`

use crate::scratch::pipe;

#[test]
fn prints_a_line_of_exact_json_per_record() {
    let records = "{\"a\": {\"id\": 18446744073709551615, \"s\": \"x\\ny\"}}\n{\"a\": null}\n";
    pipe(records, &["get", "a"]).gives(0, "{\"id\":18446744073709551615,\"s\":\"x\\ny\"}\nnull\n");
    pipe("[{\"s\": \"x\\ty\"}]", &["get", "-r", "this[0].s"]).gives(0, "x\ty\n");
    pipe("{}", &["get", "0.1 + 0.2"]).gives(0, "0.3\n");
}

#[test]
fn a_gap_is_an_error_with_a_near_spelling() {
    let ran = pipe(
        "{\"total\":1}\n{\"totl\":2}\n{\"total\":3}\n",
        &["get", "total"],
    );
    ran.gives(2, "1\n3\n")
        .says("stdin:2: `total` is absent; did you mean `totl`?");
    pipe("{}", &["get", "if n > 1 then 'a' else 'b'"])
        .gives(2, "")
        .says("`n` is absent");
}

#[test]
fn a_file_in_the_rule_s_place_is_an_error_and_specs_may_be_a_folder() {
    let files = crate::scratch::Scratch::new()
        .file("a.json", "{\"n\": 2}")
        .file("specs/f.spec", "$def twice(x) = x * 2");
    files
        .run(&["get", "a.json"])
        .gives(2, "")
        .says("the rule comes first");
    files
        .run(&["get", "-s", "specs", "twice(n)", "a.json"])
        .gives(0, "4\n");
}
