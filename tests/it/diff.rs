//! `diff`

use crate::scratch::Scratch;

fn documents() -> Scratch {
    Scratch::new()
        .file("a.json", r#"{"n": 1.0, "db": {"port": "80", "tags": [1, 2]}, "x.y": {"z": 1}, "e": {}, "f": {}}"#)
        .file("b.yaml", "db: {tags: [2, 1], port: 80}\nn: 1\nx.y: 5\ne: {}\nf: {g: null}\n")
}

#[test]
fn lists_the_leaves_that_differ() {
    let lines = "~ db.port: \"80\" -> 80\n~ db.tags: [1,2] -> [2,1]\n- `x.y`.z: 1\n+ `x.y`: 5\n+ f.g: null\n";
    documents()
        .run(&["diff", "a.json", "b.yaml"])
        .gives(1, lines);
    documents().run(&["diff", "b.yaml", "b.yaml"]).gives(0, "");
}

#[test]
fn json_names_every_leaf() {
    let lists = r#"{"matching":["n","e"],"differing":["db.port","db.tags"],"added":["`x.y`","f.g"],"removed":["`x.y`.z"]}"#;
    documents()
        .run(&["diff", "a.json", "b.yaml", "--format", "json"])
        .gives(1, &format!("{lists}\n"));
}

#[test]
fn a_bad_or_empty_document_is_an_error() {
    documents()
        .pipe("{", &["diff", "a.json", "-"])
        .gives(2, "")
        .says("stdin:1");
    documents()
        .pipe("", &["diff", "a.json", "-"])
        .gives(2, "")
        .says("no document");
}

#[test]
fn files_of_records_are_compared_record_by_record() {
    let files = Scratch::new()
        .file("a.csv", "id,n\n1,5\n2,6\n")
        .file("b.csv", "id,n\n1,5\n2,7\n3,8\n");
    files
        .run(&["diff", "a.csv", "b.csv"])
        .gives(1, "~ this[1].n: 6 -> 7\n+ this[2].id: 3\n+ this[2].n: 8\n");
    let files = files.file("one.ndjson", "{\"a\":1}\n");
    files
        .pipe("{\"a\":1}\n", &["diff", "-", "one.ndjson"])
        .gives(0, "");
}
