//! `--each`: the records under a path.

use std::io::{self, Read};

use itertools::Itertools;
use serde_json::{Value as Json, json};
use verdict::record::{EachPath, Job, JobError, ReadError, Reader, Record};

use crate::folders::gzip;
use crate::live::LiveRun;
use crate::scratch::{Ran, Scratch, on_file, pipe};

fn run(name: &str, content: impl AsRef<[u8]>, line: &str) -> Ran {
    on_file(name, content, &line.split(' ').collect_vec())
}

/// Gives its bytes a few at a time, so that each read ends a block.
struct Trickle(io::Cursor<Vec<u8>>, usize);

impl Read for Trickle {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let size = room.len().min(self.1);
        self.0.read(&mut room[..size])
    }
}

#[derive(Clone)]
struct Collect;

impl Job for Collect {
    type Output = Vec<Json>;

    fn visit(&mut self, record: &Record<'_>, found: &mut Vec<Json>) -> Result<(), JobError> {
        found.push(serde_json::from_str(&record.json()).unwrap());
        Ok(())
    }
}

/// The records under `a.b`, and the errors.
fn read(name: &str, bytes: &[u8], size: usize) -> (Vec<Json>, Vec<ReadError>) {
    let reader = Reader::default().each("a.b".parse::<EachPath>().unwrap());
    let source = Trickle(io::Cursor::new(bytes.into()), size);
    let opened = reader.threads(1).open_stream(name, source).unwrap();
    let mut records = Vec::new();
    let mut errors = Vec::new();
    for batch in opened.run(Collect).unwrap() {
        records.extend(batch.output);
        errors.extend(batch.bad.into_iter().chain(batch.end));
    }
    (records, errors)
}

fn random_value(random: &mut fastrand::Rng, depth: u8) -> Json {
    match random.u8(if depth == 0 { 0..4 } else { 2..10 }) {
        0 => Json::Null,
        1 => json!(true),
        2 => json!(random.i32(-999..999)),
        3 => json!(random.choice(["", "é]", "\"a\":[{", "\\"])),
        4 | 5 => (0..random.u8(..4))
            .map(|_| random_value(random, depth - 1))
            .collect(),
        _ => {
            let mut keys = ["a", "b", "c"];
            random.shuffle(&mut keys);
            let keys = keys.into_iter().take(random.usize(..4));
            keys.map(|key| (key, random_value(random, depth - 1)))
                .collect()
        }
    }
}

fn model(value: &Json, keys: &[&str]) -> Vec<Json> {
    match (value, keys) {
        (Json::Null, _) => Vec::new(),
        (Json::Array(items), []) => items.clone(),
        (_, []) => vec![value.clone()],
        (Json::Array(items), _) => items.iter().flat_map(|item| model(item, keys)).collect(),
        (_, [key, rest @ ..]) => value.get(key).map_or(Vec::new(), |at| model(at, rest)),
    }
}

#[test]
fn every_layout_and_block_size_gives_the_records_of_a_plain_model() {
    let mut random = fastrand::Rng::with_seed(16);
    let mut total = 0;
    for _ in 0..600 {
        let mut documents = vec![json!({"a": {"b": []}})];
        documents.extend((0..3).map(|_| json!({"a": random_value(&mut random, 4), "z": 1})));
        documents.push(json!([random_value(&mut random, 4)]));
        let records = documents.iter().flat_map(|own| model(own, &["a", "b"]));
        let expected = (records.collect_vec(), Vec::new());
        total += expected.0.len();
        let pretty = |document| format!("\u{feff}/* }} */{document:#} // [\n");
        let layouts = [
            ("a.json", documents.iter().join("")),
            ("a.json", documents.iter().map(pretty).join("")),
            ("a.ndjson", documents.iter().join("\r\n")),
            ("a.yaml", documents.iter().join("\n---\n")),
            ("a", documents.iter().join("\n")),
        ];
        for (name, text) in layouts {
            let size = random.choice([1, 2, 7, 40, 9999]).unwrap();
            assert_eq!(read(name, text.as_bytes(), size), expected, "{size} {text}");
        }
    }
    assert!(total > 300);
}

#[test]
fn a_document_that_is_cut_or_damaged_anywhere_is_an_error() {
    let text = br#"{"x":{"y":[1.5,"s",null]},"a":[{"b":[{"n":[1]},22,"t"],"c":{}},7],"z":-3}"#;
    for size in [1, 5, 9999] {
        assert_eq!(read("a.json", text, size).1, []);
        for at in 1..text.len() {
            assert_ne!(read("a.json", &text[..at], size).1, [], "cut at {at}");
            for byte in *b"{}[]\":,x\xff\n" {
                let mut damaged = text.to_vec();
                damaged[at] = byte;
                let shown = String::from_utf8_lossy(&damaged);
                let has_trailing_comma = [",]", ",}", ",\n]"].iter().any(|end| shown.contains(end));
                let errors = read("a.json", &damaged, size).1;
                if serde_json::from_slice::<Json>(&damaged).is_err() && !has_trailing_comma {
                    assert_ne!(errors, [], "{shown}");
                }
            }
        }
    }
}

#[test]
fn a_mistake_costs_no_more_records_than_it_must() {
    let cut_line = "{\"r\":[{\"n\":1},{\"n\":{\"m\":2\n{\"r\":[{\"n\":3}]}\n";
    for name in ["a.json", "a.ndjson"] {
        run(name, cut_line, "get n --each r")
            .gives(2, "1\n3\n")
            .says(&format!("{name}:1:"));
    }
    run(
        "a.json",
        r#"{"r":[{"n":x},{"n":2} {"n":3}]}"#,
        "get n --each r",
    )
    .gives(2, "2\n3\n")
    .says("a.json:1:12: not valid JSON")
    .says("a.json:1:23: not valid JSON: expected `,` or `]`");
    run(
        "a.json",
        r#"{"x":no,"r":[1]}{"r":[2]}"#,
        "get this --each r",
    )
    .gives(2, "2\n")
    .says("the rest of this document is not read");
    run("a.json", r#"{"r":[1],"\u0072":[2]}"#, "get this --each r")
        .gives(2, "1\n2\n")
        .says("the key `r` is repeated");
    let deep = format!("{{\"x\":{}", "[".repeat(100_000));
    run("a.json", deep, "get this --each r")
        .gives(2, "")
        .says("nests deeper");
}

#[test]
fn a_large_document_is_read_on_several_threads_and_checked_to_its_end() {
    let records = (0..60_000).map(|n| format!(r#"{{"n":{n}}}"#)).join(",");
    let document = format!(r#"{{"before":[{records}],"Records":[{records}],"after":[{records}]}}"#);
    let line = "filter -c n%3==0 --each Records -j 3";
    run("trail", &document, line).gives(0, "20000\n");
    run("trail.json.gz", gzip(document.repeat(2)), line).gives(0, "40000\n");
    run("trail.json", &document[..document.len() - 1], line)
        .gives(2, "20000\n")
        .says("the document is cut off");
}

#[test]
fn a_record_has_its_own_line_in_every_format() {
    let files = [
        ("a.json", "{\"items\": [\n{\"n\": 1},\n\n{\n\"n\": 2}]}"),
        ("a.yaml", "items:\n- n: 1\n\n- n: 2\n"),
        ("a.toml", "\n[[items]]\nn = 1\n[[items]]\nn = 2\n"),
    ];
    for (name, text) in files {
        run(name, text, "filter n>1 -n --each items").gives(0, "4:{\"n\":2}\n");
        run(name, text, "get @line --each items").gives(0, "2\n4\n");
        let scratch = Scratch::new()
            .file(name, text)
            .file("p.spec", "$policy small \"Small\"\n  require n < 2\n");
        let line = if name == "a.yaml" { 4 } else { 5 };
        let audit = scratch.run(&["audit", name, "-s", "p.spec", "--each", "items"]);
        assert!(audit.out.contains(&format!("{name}:{line}:")), "{audit:?}");
    }
}

#[test]
fn a_path_that_no_document_has_is_an_error() {
    let document = r#"{"log":{"entries":[1],"pages":[]}}"#;
    for name in ["a.json", "a.ndjson", "a.yaml"] {
        run(name, document, "filter true --skip-bad --each log.entires")
            .gives(2, "")
            .says("no document has `log.entires`; did you mean `log.entries`?");
        run(name, document, "filter true --each log.rows")
            .gives(2, "")
            .says("there is `log.entries`, `log.pages`");
        run(name, "\n", "filter true --each log")
            .gives(2, "")
            .says("there is no document in it");
        run(name, document, "filter true --each log.pages.rows")
            .gives(1, "")
            .says_nothing();
    }
    run("a.csv", "log\n1\n", "filter true --each log")
        .gives(2, "")
        .says("it is read as csv");

    let scratch = Scratch::new()
        .file("in/a.json", "{}")
        .file("in/b.json", r#"{"r":[1]}"#);
    let run = |command| scratch.run(&[command, "true", "in", "--each", "r"]);
    run("filter")
        .gives(0, "1\n")
        .says("warning: in/a.json: no document has `r`");
    assert_eq!(run("eval").status, 2);
}

#[test]
fn records_on_a_pipe_do_not_wait_for_the_end_of_their_document() {
    let scratch = Scratch::new();
    let mut live = LiveRun::start(&scratch, &["get", "n", "--each", "r", "-i", "json"]);
    live.write("{\"x\":1}");
    live.write("{\"r\":[{\"n\":1}");
    assert_eq!(live.line(), "1");
    live.write("]}");
    live.close().gives(0, "");
    pipe("{\"x\":1}\n", &["get", "n", "--each", "r"]).says("no document so far has `r`");
}

#[test]
fn a_rule_for_the_records_of_a_list_is_pointed_to_the_flag() {
    let document = r#"{"a":[{"my rows":[{},{"op":"Put"}]}]}"#;
    for command in ["filter", "get", "eval"] {
        for each in ["", " --each a"] {
            run("a.json", document, &format!("{command} op=='Put'{each}"))
                .says("read those with --each 'a.`my rows`'");
        }
    }
    on_file(
        "a.json",
        r#"{"r":[{"type":"x"}]}"#,
        &["match", "SEQ(x a, x b)"],
    )
    .says("`--each r`");
    let flags = ["filter", "-c", "op == 'Put'", "--each", "a.`my rows`"];
    on_file("a.json", document, &flags).gives(0, "1\n");
}

#[test]
fn every_command_takes_it() {
    let scratch = Scratch::new()
        .file("a.yaml", "r:\n- {type: x, n: 1}\n- {type: y, n: 2}\n")
        .file("b.json", r#"{"r": [{"type": "x", "n": 3}], "more": 1}"#);
    let run = |args: &[&str]| scratch.run(&[args, &["--each", "r"]].concat());
    run(&["schema", "b.json"]).gives(0, "type  string  1  100%\nn     number  1  100%\n");
    run(&["split", "type", "a.yaml", "b.json", "--out", "by"])
        .gives(0, "2\tby/x.ndjson\n1\tby/y.ndjson\n");
    run(&["match", "SEQ(x a, y b) RETURN b.n", "a.yaml"]).gives(0, "2\n");
    let diff = run(&["diff", "a.yaml", "b.json"]);
    assert!(diff.out.starts_with("~ this[0].n: 1 -> 3\n"), "{diff:?}");
}
