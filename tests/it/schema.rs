//! `schema`

use serde_json::json;

use crate::scratch::pipe;

const RECORDS: &str =
    r#"[{"id": "x", "id": 1, "lines": [{"qty": 1}, {"qty": null, "note": "a"}]}, {"id": 2}]"#;

fn parsed(records: &str, format: &str) -> serde_json::Value {
    serde_json::from_str(&pipe(records, &["schema", "--format", format]).out).unwrap()
}

#[test]
fn lists_each_path_with_its_types_and_share() {
    let table = "\
id             number         2  100%
lines          array          1   50%
lines[0]       object         2  100%
lines[0].qty   number | null  2  100%
lines[0].note  string         1   50%
";
    pipe(RECORDS, &["schema"]).gives(0, table);
    pipe("", &["schema"]).gives(2, "").says("no valid record");
}

#[test]
fn json_has_one_line_and_the_fields() {
    let schema = parsed(RECORDS, "json");
    assert_eq!(
        schema["schema"],
        "{id: number, lines?: [{qty: number | null, note?: string}]}"
    );
    assert_eq!(schema["fields"]["lines[0].qty"], "number | null");
}

#[test]
fn json_schema_requires_what_is_always_there() {
    let schema = parsed(RECORDS, "json-schema");
    assert_eq!(schema["required"], json!(["id"]));
    let line = json!({"qty": {"type": ["number", "null"]}, "note": {"type": "string"}});
    assert_eq!(
        schema["properties"]["lines"]["items"],
        json!({"type": "object", "properties": line, "required": ["qty"]})
    );
}

#[test]
fn every_path_can_be_pasted_into_a_rule() {
    let keys = [
        "a.b",
        "unit price",
        "if",
        "this",
        "7",
        "",
        "`",
        "$x",
        "${x}",
        "\"\\",
        "\n\u{1b}",
        "größe",
    ];
    let inner: serde_json::Map<_, _> = keys
        .iter()
        .map(|key| (key.to_string(), json!([[1]])))
        .collect();
    let record = serde_json::Value::from_iter(keys.map(|key| (key, inner.clone()))).to_string();
    let paths: Vec<_> = parsed(&record, "json")["fields"]
        .as_object()
        .unwrap()
        .keys()
        .map(|path| format!("({path} is defined)"))
        .collect();
    assert_eq!(paths.len(), keys.len() * (1 + 3 * keys.len()));
    pipe(&record, &["eval", &paths.join(" && ")]).gives(0, "true\n");
}

#[test]
fn ids_as_keys_are_cut_off_with_a_warning() {
    let records: String = (0..12_000)
        .map(|id| format!("{{\"stock\":{{\"w{id}\":1}}}}\n"))
        .collect();
    let ran = pipe(records, &["schema"]).says("only the first 10000 keys of `stock`");
    assert_eq!((ran.status, ran.out.lines().count()), (0, 10_001));
}
