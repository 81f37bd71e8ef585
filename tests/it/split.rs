//! `split`

use itertools::Itertools;
use serde_json::json;

use crate::scratch::Scratch;

const SPLIT: &[&str] = &["split", "k", "--out", "out"];

#[test]
fn each_record_lands_in_the_file_of_its_value() {
    let scratch = Scratch::new();
    let ran = scratch.pipe(
        "{\"k\":\"emea\"}\n{\"k\":0}\n{ \"k\":0.0 }\n{\"k\":true}\n{\"k\":null}\n{}\noops\n",
        SPLIT,
    );
    let counts = "2\tout/0.ndjson\n1\tout/_gap.ndjson\n1\tout/_null.ndjson\n1\tout/emea.ndjson\n1\tout/true.ndjson\n";
    ran.gives(2, counts).says("stdin:7");
    assert_eq!(scratch.read("out/0.ndjson"), "{\"k\":0}\n{ \"k\":0.0 }\n");
}

#[test]
fn any_value_gets_a_safe_file_of_its_own() {
    let long = "é".repeat(300);
    let values = json!([
        "a/b", "a%2Fb", "../up", "..", ".", "/abs", "a\\b", "", " ", "\0\n", "CON", "emea", "EMEA", "emea~2", "é", "e\u{301}",
        "_gap", "_null", "_empty", null, "null", 7, "7", [7], {"a": 7}, long, format!("{long}!"),
    ]);
    let records = values
        .as_array()
        .unwrap()
        .iter()
        .map(|value| format!("{}\n", json!({"k": value})))
        .collect_vec();
    let scratch = Scratch::new();
    assert_eq!(scratch.pipe(records.concat(), SPLIT).status, 0);
    let names = scratch.list("out");
    assert_eq!(scratch.list("."), ["out"]);
    assert!(
        names.iter().map(|name| name.to_lowercase()).all_unique(),
        "{names:?}"
    );
    assert!(
        names
            .iter()
            .all(|name| !name.starts_with('.') && name != "CON.ndjson"),
        "{names:?}"
    );
    itertools::assert_equal(
        names
            .iter()
            .map(|name| scratch.read(&format!("out/{name}")))
            .sorted(),
        records.into_iter().sorted(),
    );
}

#[test]
fn each_table_has_the_header_once() {
    let scratch = Scratch::new()
        .file("a.csv", "k,n\nx,1\ny,2\n")
        .file("b.csv", "k,n\nx,3\n,4")
        .file("c.csv", "n,k\n5,x\n");
    let ran = scratch.run(&[SPLIT, &["a.csv", "b.csv", "c.csv"]].concat());
    ran.gives(2, "1\tout/_null.csv\n2\tout/x.csv\n1\tout/y.csv\n")
        .says("c.csv: it has the columns n, k");
    assert_eq!(scratch.read("out/x.csv"), "k,n\nx,1\nx,3\n");
}

#[test]
fn yaml_documents_stay_apart() {
    let scratch = Scratch::new()
        .file("a.yaml", "k: x\n")
        .file("b.yaml", "k: x # again\n");
    scratch
        .run(&[SPLIT, &["a.yaml", "b.yaml"]].concat())
        .gives(0, "2\tout/x.yaml\n");
    assert_eq!(scratch.read("out/x.yaml"), "k: x\n---\nk: x # again\n");
}

#[test]
fn force_replaces_the_slots_and_nothing_else() {
    let scratch = Scratch::new()
        .file("out/x.csv", "old")
        .file("out/z.csv", "mine")
        .file("out/y.csv", "k\nx\ny\n");
    scratch
        .run(&[SPLIT, &["out/y.csv"]].concat())
        .gives(2, "")
        .says("--force");
    assert_eq!(scratch.read("out/x.csv"), "old");
    let ran = scratch.run(&[SPLIT, &["out/y.csv", "--force"]].concat());
    ran.gives(0, "1\tout/x.csv\n1\tout/y~2.csv\t\"y\"\n")
        .says("out/z.csv is not a slot of this run");
    assert_eq!(
        ["x", "y", "z"].map(|name| scratch.read(&format!("out/{name}.csv"))),
        ["k\nx\n", "k\nx\ny\n", "mine"]
    );
}

#[cfg(unix)]
#[test]
fn force_spares_the_file_that_stdin_is() {
    let scratch = Scratch::new().file("out/x.csv", "k\nx\ny\n");
    scratch
        .shell("$0 split k -i csv --out out --force < out/x.csv")
        .gives(0, "1\tout/x~2.csv\t\"x\"\n1\tout/y.csv\n");
    assert_eq!(scratch.read("out/x.csv"), "k\nx\ny\n");
}

#[cfg(unix)]
#[test]
fn force_does_not_write_through_a_link() {
    let scratch = Scratch::new()
        .file("precious", "kept")
        .file("out/notes", "");
    std::os::unix::fs::symlink(scratch.path("precious"), scratch.path("out/x.ndjson")).unwrap();
    scratch
        .pipe("{\"k\":\"x\"}", &[SPLIT, &["--force"]].concat())
        .gives(0, "1\tout/x.ndjson\n");
    assert_eq!(scratch.read("precious"), "kept");
}

#[cfg(unix)]
#[test]
fn thousands_of_slots_need_few_open_files() {
    let record = |n: usize| format!("{{\"k\":{},\"n\":{n}}}\n", n % 3000);
    let scratch = Scratch::new().file("a.ndjson", (0..60_000).map(record).collect::<String>());
    let ran = scratch.shell("ulimit -n 64 && $0 split k a.ndjson --out out");
    assert_eq!(
        (
            ran.status,
            ran.out
                .lines()
                .filter(|line| line.starts_with("20\t"))
                .count()
        ),
        (0, 3000),
        "{}",
        ran.err
    );
    assert_eq!(
        scratch.read("out/7.ndjson"),
        (7..60_000).step_by(3000).map(record).collect::<String>()
    );
}
