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

#[test]
fn a_key_pairs_records_in_any_order_and_format() {
    let files = Scratch::new().file("a.csv", "id,n\n1,5\n2,6\n3,7\n").file(
        "b.json",
        r#"[{"id":4,"n":1},{"id":3,"n":7},{"id":2,"n":9}]"#,
    );
    let lines = "~ this[id == 2].n: 6 -> 9\n- this[id == 1].id: 1\n- this[id == 1].n: 5\n\
                 + this[id == 4].id: 4\n+ this[id == 4].n: 1\n";
    files
        .run(&["diff", "a.csv", "b.json", "--key", "id"])
        .gives(1, lines);
    files
        .run(&["diff", "a.csv", "a.csv", "--key", "[id, n]"])
        .gives(0, "");
}

#[test]
fn a_key_that_is_absent_or_repeated_is_an_error() {
    let files = Scratch::new().file("a.csv", "id\n1\n");
    let against = |records| {
        files
            .pipe(records, &["diff", "a.csv", "-", "--key", "id"])
            .gives(2, "")
    };
    against("{\"id\":1}\n{}\n").says("stdin:2: the record has no key");
    against("{\"id\":1}\n{\"id\":1}\n").says("stdin:2: an earlier record has the key 1");
    against("{\"id\":2}\n{\"id\":2}\n").says("stdin:2: an earlier record has the key 2");
}

#[test]
fn records_are_compared_as_they_are_read_up_to_a_bad_one() {
    Scratch::new()
        .file("a.ndjson", "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n")
        .pipe(
            "{\"n\":1}\n{\"n\":0}\nbad\n{\"n\":0}\n",
            &["diff", "a.ndjson", "-"],
        )
        .gives(2, "~ this[1].n: 2 -> 0\n")
        .says("stdin:3");
}
