//! The text at a position reads as the value that the reader gave, in every format and layout.

use std::io::Write;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::{PathStep, Positions};
use crate::input::Reader;
use crate::value::Value;

/// The line, column and text of the value at a path such as `a.0.b`.
#[track_caller]
fn at(name: &str, file: impl AsRef<[u8]>, record: usize, path: &str) -> (u64, u64, String) {
    let positions = Reader::default().positions(name, file.as_ref()).unwrap();
    let steps = path.split_terminator('.');
    let steps = steps.map(|step| step.parse().map_or(PathStep::Key(step), PathStep::Index));
    let position = positions.locate(record, steps).unwrap();
    (
        position.line,
        position.column,
        positions.text()[position.range].into(),
    )
}

#[track_caller]
fn check(name: &str, file: impl AsRef<[u8]>, expected: &[(usize, &str, u64, u64, &str)]) {
    for &(record, path, line, column, text) in expected {
        assert_eq!(
            at(name, &file, record, path),
            (line, column, text.into()),
            "{path}"
        );
    }
}

#[test]
fn json_with_comments_arrays_and_duplicates() {
    let file = "// é\n[{\"é\": /* é */ 1, \"a\\u0062\": [NaN, {},],},\n {\"k\": 1, \"k\": 2}] {\"z\": null}";
    check(
        "a.json",
        file,
        &[
            (0, "é", 2, 16, "1"),
            (0, "ab.0", 2, 31, "NaN"),
            (0, "ab.1.absent.below", 2, 36, "{}"),
            (1, "k", 3, 16, "2"),
            (2, "z", 3, 26, "null"),
        ],
    );
}

#[test]
fn bad_records_do_not_count() {
    let file = b"\0\0{\"a\": 1}\r\n\n{\"a\": \xff}\n{\"a\":\n\xef\xbb\xbf {\"a\": 2}";
    check("a.ndjson", file, &[(1, "a", 5, 8, "2")]);
    check(
        "a.yaml",
        "a: [\n---\n---\n# none\n---\na: 2\n",
        &[(0, "a", 6, 4, "2")],
    );
    check("a.csv", "a,b\nx\n\na,b\ny,z\n", &[(0, "b", 5, 3, "z")]);
    let positions = Reader::default().positions("a.json", "1").unwrap();
    assert_eq!(positions.locate(1, []), None);
}

#[test]
fn yaml_aliases_and_merges_lead_to_their_anchors() {
    let file = "a: &a {x: 1, y: 2}\nb: &b\n  y: 3\n  z: &z 4\nc:\n  x: 5\n  <<: [*a, *b]\nd: *z\n*z : !Ref e\n";
    check(
        "a.yaml",
        file,
        &[
            (0, "c.x", 6, 6, "5"),
            (0, "c.y", 1, 17, "2"),
            (0, "c.z", 4, 9, "4"),
            (0, "c.absent", 6, 3, "x: 5\n  <<: [*a, *b]"),
            (0, "d", 4, 9, "4"),
        ],
    );
    check(
        "a.yaml",
        "k: &k key\n*k : !Ref e\n",
        &[(0, "key.!Ref", 2, 11, "e")],
    );
}

#[test]
fn yaml_blocks_and_values_that_are_left_out() {
    let file = "# top\nrun: |\n  one\n  two\n\nnone:\n\n# more\nlist:\n- 'a' # note\n-\n- [b: c] # note\nend: >-\n  x\n";
    check(
        "a.yaml",
        file,
        &[
            (0, "run", 3, 3, "one\n  two"),
            (0, "none", 6, 6, ""),
            (0, "list", 10, 1, "- 'a' # note\n-\n- [b: c]"),
            (0, "list.0", 10, 3, "'a'"),
            (0, "list.1", 11, 2, ""),
            (0, "list.2.0", 12, 4, "b: c"),
            (0, "end", 14, 3, "x"),
        ],
    );
    check("a.yaml", "a: 1\rb: 2\r", &[(0, "b", 2, 4, "2")]);
}

#[test]
fn cells_below_a_title_and_over_several_lines() {
    let file = "Stock\r\nSku;note;n;n\r\nK-1;\"a\r\nb\";é;\r\nK-2; \"c\" ;3;4\r\n";
    check(
        "a.csv",
        file,
        &[
            (0, "note", 3, 5, "\"a\r\nb\""),
            (0, "n", 4, 4, "é"),
            (0, "n (2)", 4, 6, ""),
            (1, "sku", 5, 1, "K-2"),
            (1, "note", 5, 6, "\"c\""),
            (1, "absent", 5, 1, "K-2; \"c\" ;3;4"),
        ],
    );
}

#[cfg(feature = "toml")]
#[test]
fn a_toml_table_is_where_its_header_or_key_is() {
    let file = "# top\nx.y = 1\n[a.b]\nc = [1, {d = 'é'}]\n[[e]]\n[[e]]\nf = 2026-03-01\n";
    check(
        "a.toml",
        file,
        &[
            (0, "absent", 2, 1, file[6..].trim()),
            (0, "x.absent", 2, 1, "x"),
            (0, "a.b.absent", 3, 1, "[a.b]"),
            (0, "a.b.c.1.d", 4, 14, "'é'"),
            (0, "e.1.absent", 6, 1, "[[e]]"),
            (0, "e.1.f", 7, 5, "2026-03-01"),
        ],
    );
    check("a.toml", "", &[(0, "absent", 1, 1, "")]);
}

#[test]
fn records_in_many_blocks_and_on_one_long_line() {
    let padding = "é".repeat(200);
    let records = || (0..2000).map(|n| format!(r#"{{"p":"{padding}","n":{n:4}}}"#));
    check(
        "a.json",
        format!("[{}]", records().join(",")),
        &[(1999, "n", 1, 1999 * 218 + 214, "1999")],
    );
    check(
        "a.ndjson",
        records().join("\n\0"),
        &[(1999, "n", 2000, 214, "1999")],
    );
    check(
        "a.yaml",
        records().join("\n---\n"),
        &[(1999, "n", 3999, 213, "1999")],
    );
}

/// The excerpt for a key of the first record, with the value in `<>`.
fn shown(name: &str, file: &str, key: &str) -> String {
    let positions = Reader::default().positions(name, file).unwrap();
    let position = positions
        .locate(0, key.split('.').map(PathStep::Key))
        .unwrap();
    let mut excerpt = positions.excerpt(&position);
    excerpt.text.insert(excerpt.value.end, '>');
    excerpt.text.insert(excerpt.value.start, '<');
    excerpt.text
}

#[test]
fn an_excerpt_masks_every_secret_on_its_line() {
    for (name, file, key, expected) in [
        (
            "a.yaml",
            "password: two words # c",
            "password",
            "password: <***> # c",
        ),
        ("a.yaml", "apiKey: |\n  one\n  two\n", "apiKey", "  <***>"),
        (
            "a.yaml",
            "auth: {image: a, db_pass: b}",
            "auth.image",
            "auth: {image: <a>, db_pass: ***}",
        ),
        ("a.yaml", "a: &a x\ntoken: *a", "a", "a: &a <***>"),
        (
            "a.yaml",
            "{name: DB_PASSWORD, value: x}",
            "name",
            "{name: <DB_PASSWORD>, value: ***}",
        ),
        ("a.yaml", "a: 1 # token = x", "a", "a: <1> # token = ***"),
        (
            "a.yaml",
            "a: [TOKEN=x, 'pg://u:p@h']",
            "a",
            "a: <[TOKEN=***, 'pg://u:***@h']>",
        ),
        (
            "a.yaml",
            "{secretName: a, useToken: true}",
            "useToken",
            "{secretName: a, useToken: <true>}",
        ),
        (
            "a.json",
            r#"[{"a":1,"pwd":2,"pwd":3},{"keys":{"b":["x"]}}]"#,
            "a",
            r#"[{"a":<1>,"pwd":***,"pwd":***},{"keys":{"b":[***]}}]"#,
        ),
        (
            "a.json",
            r#"[{"a":1},{"token":"x",?}]"#,
            "a",
            r#"[{"a":<1>},{"token":"***",?}]"#,
        ),
        ("a.csv", "user,password\nann,\"x,y\"\n", "user", "<ann>,***"),
    ] {
        assert_eq!(shown(name, file, key), expected);
    }
}

#[test]
fn a_long_line_is_cut_around_the_value() {
    let long = "é".repeat(5000);
    let file = format!(r#"{{"token":"{long}","a":1,"b":"{long}"}}"#);
    assert_eq!(
        shown("a.json", &file, "a"),
        format!(r#"…***,"a":<1>,"b":"{}…"#, "é".repeat(56))
    );
}

#[test]
fn a_message_loses_the_secrets_of_its_record() {
    let file = "pwd: ab\ntoken: 'a \"long\" token that is cut'\nenv: [API_KEY=k-123]\n";
    let positions = Reader::default().positions("a.yaml", file).unwrap();
    let hide = |key, message| positions.hide_secrets(0, [PathStep::Key(key)], message);
    assert_eq!(hide("pwd", "ab is absurd"), "*** is absurd");
    assert_eq!(hide("env", "ab has k-123"), "ab has ***");
    assert_eq!(hide("env", r#""a \"long\" token that is cut""#), r#""***""#);
    assert_eq!(
        hide("env", r#"a "long" token that i… is bad"#),
        "***… is bad"
    );
}

const WORDS: [&str; 9] = [
    "a",
    "é",
    "b c",
    "x: y",
    "\"q\"",
    "1,2",
    "two\nlines",
    "# no",
    "😀",
];

fn word(rng: &mut Rng) -> String {
    format!("{}{}", WORDS[rng.usize(..WORDS.len())], rng.u32(..1000))
}

fn random(rng: &mut Rng, depth: usize) -> Json {
    match rng.u8(..if depth < 3 { 6 } else { 3 }) {
        0 => json!(rng.i32(..)),
        1 => json!(rng.bool()),
        2 => json!(word(rng)),
        3 => (0..rng.u8(..4)).map(|_| random(rng, depth + 1)).collect(),
        _ => object(rng, depth),
    }
}

fn object(rng: &mut Rng, depth: usize) -> Json {
    let most = if depth == 0 { 16 } else { 4 };
    (0..rng.u8(1..most))
        .map(|_| (word(rng), random(rng, depth + 1)))
        .collect()
}

/// Writes what follows a `:` or `-`, in block style or in flow style.
fn yaml(rng: &mut Rng, value: &Json, indent: usize) -> String {
    let margin = " ".repeat(indent);
    match value {
        Json::Object(fields) if rng.bool() => fields
            .iter()
            .map(|(key, value)| {
                format!("\n{margin}{}:{}", json!(key), yaml(rng, value, indent + 2))
            })
            .join(""),
        Json::Array(items) if !items.is_empty() && rng.bool() => items
            .iter()
            .map(|item| format!("\n{margin}-{}", yaml(rng, item, indent + 2)))
            .join(""),
        Json::String(text) if text.starts_with(['a', 'é', 'b']) => format!(" {text} # é"),
        flow => format!(" {flow} # é"),
    }
}

fn inline_toml(value: &Json) -> String {
    match value {
        Json::Object(_) => format!("{{{}}}", toml_pairs(value, ", ")),
        Json::Array(items) => format!("[{}]", items.iter().map(inline_toml).join(", # é\n")),
        scalar => scalar.to_string(),
    }
}

fn toml_pairs(object: &Json, separator: &str) -> String {
    let fields = object.as_object().unwrap().iter();
    fields
        .map(|(key, value)| format!("{} = {}", json!(key), inline_toml(value)))
        .join(separator)
}

fn table(rng: &mut Rng, delimiter: u8) -> String {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .from_writer(b"Title\n\n".to_vec());
    writer.write_record(["one", "two", "three"]).unwrap();
    for _ in 0..8 {
        writer
            .write_record([word(rng), word(rng), word(rng)])
            .unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn random_file(rng: &mut Rng, format: &str) -> String {
    let records = (0..rng.u8(1..4)).map(|_| object(rng, 0)).collect_vec();
    let mut records = records.iter();
    match format {
        "json" if rng.bool() => format!("[{}, ]", records.join(", /* é */")),
        "json" => records
            .map(|record| format!("{record:#}").replace(",\n", ", // é\n"))
            .join(""),
        "ndjson" => records.join("\n\n "),
        "yaml" => records
            .map(|record| yaml(rng, record, 0))
            .join("\n---\n# empty\n---\n"),
        "toml" => toml_pairs(records.next().unwrap(), " # é\n"),
        "csv" => table(rng, b','),
        _ => table(rng, b'\t'),
    }
}

/// The file as some system may have saved it.
fn saved(rng: &mut Rng, mut text: String) -> Vec<u8> {
    if rng.bool() {
        text = text.replace('\n', "\r\n");
    }
    let marked = format!("\u{feff}{text}");
    match rng.u8(..5) {
        0 => marked.into(),
        1 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        2 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        #[cfg(feature = "gzip")]
        3 => {
            let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            packed.write_all(text.as_bytes()).unwrap();
            packed.finish().unwrap()
        }
        _ => text.into(),
    }
}

/// Reads the text of one value that stood in `column`.
fn read_again(format: &str, text: &str, column: u64) -> Value<'static> {
    let file = match format {
        "yaml" => format!("v:\n{}{text}", " ".repeat(column as usize - 1)).replace('\n', "\n "),
        "toml" => format!("v = {text}"),
        "csv" | "tsv" => format!("w\tv\nw\t{text}"),
        _ => format!("{{\"v\": {text}}}"),
    };
    let name = match format {
        "ndjson" => "a.json".into(),
        "csv" => "a.tsv".into(),
        other => format!("a.{other}"),
    };
    Reader::default()
        .open_bytes(&name, file)
        .unwrap()
        .values()
        .unwrap()[0]
        .get("v")
        .unwrap()
}

fn check_value(
    format: &str,
    positions: &Positions,
    record: usize,
    path: &[PathStep<'_>],
    value: &Value<'_>,
) {
    let position = positions.locate(record, path.iter().copied()).unwrap();
    let text = positions.text();
    let counted = |offset: usize| {
        let lines = text[..offset].split('\n').collect_vec();
        (
            lines.len() as u64,
            lines[lines.len() - 1].chars().count() as u64 + 1,
        )
    };
    assert_eq!(
        (position.line, position.column),
        counted(position.range.start)
    );
    assert_eq!(
        (position.end_line, position.end_column),
        counted(position.range.end)
    );
    assert!(!position.is_parent);
    let below = |step| [path, &[step]].concat();
    let parent = positions
        .locate(record, below(PathStep::Key("absent")))
        .unwrap();
    assert!(parent.is_parent && parent.range == position.range);
    // A row and a TOML document are not written as values are.
    if !path.is_empty() || matches!(format, "json" | "ndjson" | "yaml") {
        let again = read_again(format, &text[position.range], position.column);
        assert_eq!(again.to_string(), value.to_string(), "{path:?} in {text}");
    }
    match value {
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                check_value(
                    format,
                    positions,
                    record,
                    &below(PathStep::Index(index)),
                    &item,
                );
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields.iter() {
                check_value(
                    format,
                    positions,
                    record,
                    &[path, &[PathStep::Key(&key)]].concat(),
                    &field,
                );
            }
        }
        _ => {}
    }
}

#[test]
fn the_text_at_a_position_reads_as_the_value() {
    let mut rng = Rng::with_seed(1);
    let mut formats = vec!["json", "ndjson", "yaml", "csv", "tsv"];
    if cfg!(feature = "toml") {
        formats.push("toml");
    }
    let reader = Reader::default().quotes(true);
    for format in formats.repeat(20) {
        let name = format!("a.{format}");
        let text = random_file(&mut rng, format);
        let file = saved(&mut rng, text);
        let records = reader
            .open_bytes(&name, file.clone())
            .unwrap()
            .values()
            .unwrap();
        let positions = reader.positions(&name, file).unwrap();
        assert!(!records.is_empty() && positions.locate(records.len(), []).is_none());
        for (record, value) in records.iter().enumerate() {
            check_value(format, &positions, record, &[], value);
        }
    }
}

/// Holds that each value has a position of its own, and an excerpt whose underline lies in its text.
fn check_excerpts(positions: &Positions, record: usize, path: &[PathStep<'_>], value: &Value<'_>) {
    let position = positions.locate(record, path.iter().copied()).unwrap();
    let excerpt = positions.excerpt(&position);
    assert!(
        !position.is_parent && excerpt.text.get(excerpt.value).is_some(),
        "{path:?} in {:?}",
        positions.text()
    );
    let check = |step: PathStep<'_>, member| {
        check_excerpts(positions, record, &[path, &[step]].concat(), &member)
    };
    match value {
        Value::List(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| check(PathStep::Index(index), item)),
        Value::Object(fields) => {
            // A YAML key that is a list or mapping has no position.
            for (key, field) in fields
                .iter()
                .filter(|(key, _)| !key.starts_with(['[', '{']))
            {
                check(PathStep::Key(&key), field);
            }
        }
        _ => {}
    }
}

#[test]
fn whatever_reads_has_positions() {
    let pieces = [
        "a", "é", "pwd", "1", ": ", ":", "- ", "? ", "\n", "\n", "\n  ", "\r\n", "\r", " ", "\t",
        ",", "[", "]", "{", "}", "\"", "\"b\"", "''", " #", "&x ", "*x ", "<<: ", "!t ", "|", ">+",
        "---", "\u{feff}", "=", ".", "/**/",
    ];
    let mut rng = Rng::with_seed(2);
    let reader = Reader::default().threads(1).header(true);
    let mut values = 0;
    for name in ["a.yaml", "a.yaml", "a.yaml", "a.json", "a.toml", "a.csv"].repeat(600) {
        let file: String = (0..rng.u8(1..12))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect();
        let Ok(records) = reader
            .open_bytes(name, &*file)
            .and_then(|opened| opened.values())
        else {
            continue;
        };
        let positions = reader.positions(name, file).unwrap();
        for (record, value) in records.iter().enumerate() {
            check_excerpts(&positions, record, &[], value);
            values += 1;
        }
    }
    assert!(values > 500);
}
