//! JSON in every layout, YAML, packing and encodings.

use std::io::Write;

use verdict::record::{Job, JobError, Reader, Record};

use crate::scratch::{Scratch, on_file, pipe};

const ALL: &[&str] = &["filter", "n > 0"];
const TWO: &str = "{\"n\":1}\n{\"n\":2}\n";

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn json_of_any_layout_gives_a_line_per_record() {
    let layouts = [
        "{\n  \"n\": 1\n}\n{\r\n\t\"n\": 2\r\n}",
        "{\"n\":1}{\"n\":2}",
        "[{\"n\":1},{\"n\":2}]",
        "\n[\n{\"n\":1}\n,\n{\"n\":2}\n]\n",
        "[{\"n\":1}]\n[]\n[{\"n\":2}]\n",
        "{\"n\":\n1} {\"n\":2}",
        "// all\n/* of [it\n */ [ {\"n\": 1, // one }\n}, {\"n\": /* \" */ 2,\n},\n] // end",
        "\u{feff}{\"n\":1}\n\u{feff}{\"n\":2}\n",
    ];
    for layout in layouts {
        pipe(layout, ALL).gives(0, TWO).says_nothing();
        on_file("A.JSON", layout, ALL).gives(0, TWO).says_nothing();
    }
}

#[test]
fn a_comment_mark_in_a_string_is_text() {
    let config = r#"{"url": "http://a/*b*/", "ends": ["\\", ",]",],}"#;
    on_file("a.jsonc", config, &["get", "this"]).gives(
        0,
        concat!(r#"{"url":"http://a/*b*/","ends":["\\",",]"]}"#, "\n"),
    );
}

#[test]
fn a_first_line_that_is_not_json_is_just_a_bad_line() {
    for first in [
        "[INFO] starting",
        "[1234] starting",
        "[2026-03-01] up",
        "{\"n\":",
        "{\"n\":1,",
        "{\"n\":\"cu",
        "1,\"m\":2}",
        "{",
    ] {
        pipe(format!("{first}\n{TWO}"), ALL)
            .gives(2, TWO)
            .says("stdin:1:");
    }
}

#[test]
fn a_cut_off_line_in_a_json_file_loses_no_other() {
    for cut in ["{\"n\":", "{\"n\":[1,", "{\"n\":\"cu", "{\"n\":3"] {
        on_file("log.json", format!("{TWO}{cut}\n{TWO}"), ALL)
            .gives(2, &TWO.repeat(2))
            .says("log.json:3:");
    }
}

#[test]
fn bad_json_is_refused_with_its_place() {
    let refused = |json: &str, out: &str, message: &str| {
        _ = on_file("a.json", json, ALL).gives(2, out).says(message)
    };
    refused(
        "{\n \"n\": 1\n \"m\": 2\n}",
        "",
        "a.json:3:2: not valid JSON: expected `,` or `}`",
    );
    refused("{\"n\": [1 2]}", "", "a.json:1:10:");
    refused(
        "{\"n\": -Infinity x}",
        "",
        "a.json:1:17: not valid JSON: expected `,` or `}`",
    );
    refused("{\"n\": [,]}", "", "a.json:1:8:");
    refused("{\"n\": 1 /* open", "", "a.json:1:");
    refused("[{\"n\":1},{\"n\":x},{\"n\":2}]", TWO, "a.json:1:15:");
    refused(
        "[{\"n\":1}\n{\"n\":2}]",
        TWO,
        "a.json:2:1: not valid JSON: expected `,` or `]`",
    );
    refused("[{\"n\":1},{\"n\":2}", TWO, "the array is cut off");
}

#[test]
fn an_array_of_many_blocks_keeps_its_order_and_lines() {
    let elements: Vec<_> = (0..30_000)
        .map(|n| format!("  {{\n    \"n\": {n}, /* ] */ \"s\": \"}},{{\"\n  }}"))
        .collect();
    let ran = on_file(
        "a.json",
        format!("[\n{}\n]", elements.join(",\n")),
        &["filter", "-n", "n % 1000 == 0", "--select", "n"],
    );
    ran.gives(
        0,
        &(0..30_000)
            .step_by(1000)
            .map(|n| format!("{}:{n}\n", 2 + 3 * n))
            .collect::<String>(),
    );
}

#[test]
fn data_nests_to_the_limit_and_no_deeper() {
    for name in ["a.ndjson", "a.json", "a.yaml"] {
        let nested = |depth: usize| format!("{}1{}\n", "{\"a\": ".repeat(depth), "}".repeat(depth));
        on_file(name, nested(128), &["eval", "this == this"]).gives(0, "true\n");
        for depth in [129, 100_000] {
            on_file(name, nested(depth), &["eval", "true"])
                .gives(2, "")
                .says("limit of 128");
        }
    }
}

#[test]
fn yaml_is_of_version_1_2_with_chained_merges() {
    let yaml = "a: &a {x: 1, y: 1}\nb: &b {y: 2, <<: *a}\nc: {<<: [*b, {y: 3, z: 3}]}\nd: [NO, on, 0.1, 010, ~, !Ref r]\n7: 2026-03-01";
    let value = "[{\"y\":2,\"x\":1,\"z\":3},[\"NO\",\"on\",0.1,\"010\",null,{\"!Ref\":\"r\"}],\"2026-03-01\"]\n";
    on_file("a.yml", yaml, &["get", "[c, d, this[7]]"]).gives(0, value);
}

#[test]
fn yaml_documents_come_out_as_they_came() {
    let yaml = "# first\nn: 1\n---\nn: 0\n---\n--- # last\nn: 2 # two\ntext: |\n  --- not a marker\n...\nn: 3";
    let matches =
        "# first\nn: 1\n--- # last\nn: 2 # two\ntext: |\n  --- not a marker\n...\n---\nn: 3\n";
    let scratch = Scratch::new().file("a.yaml", yaml);
    scratch
        .run(&["filter", "n > 0", "a.yaml", "a.yaml"])
        .gives(0, &format!("{matches}---\n{matches}"));
}

#[test]
fn a_bad_yaml_document_is_placed_and_the_rest_are_read() {
    on_file(
        "a.yaml",
        "n: 1\n---\né: é\nn: [1\nm: 2\n---\nn: 2\n",
        &["get", "n"],
    )
    .gives(2, "1\n2\n")
    .says("a.yaml:5:2: not valid YAML");
}

#[test]
fn yaml_aliases_cannot_explode() {
    let yaml = format!(
        "a: &a {}\nb: &b [{}]\nc: [{}]",
        "x".repeat(5000),
        "*a,".repeat(100),
        "*b,".repeat(100)
    );
    on_file("a.yaml", yaml, &["eval", "true"])
        .gives(2, "")
        .says("aliases expand past the limit");
}

#[test]
fn packed_input_is_unpacked() {
    let (two_members, zstd) = (
        [gzip("{\"n\":1}\n"), gzip("{\"n\":2}\n")].concat(),
        zstd::encode_all(TWO.as_bytes(), 1).unwrap(),
    );
    on_file("a.ndjson.gz", &two_members, ALL).gives(0, TWO);
    on_file("a.jsonl.zst", zstd.repeat(2), ALL).gives(0, &TWO.repeat(2));
    on_file("a.csv.gz", gzip("n\n1\n0\n"), ALL).gives(0, "n\n1\n");
    pipe(&two_members, ALL).gives(0, TWO);
    on_file("cut.gz", &two_members[..two_members.len() - 4], ALL)
        .gives(2, TWO)
        .says("cut.gz");
}

#[test]
fn a_row_that_a_damaged_archive_cuts_short_is_no_record() {
    let packed = gzip("n,m\n1,2\n3,45");
    on_file("a.csv.gz", &packed[..packed.len() - 4], ALL).gives(2, "n,m\n1,2\n");
}

#[test]
fn a_byte_order_mark_or_a_flag_names_the_encoding() {
    for (name, text) in [
        ("a.json", "{\"é\": \"à\"}"),
        ("a.yaml", "é: à\n"),
        ("a.csv", "é,b\r\nà,1\r\n"),
    ] {
        let marked = format!("\u{feff}{text}");
        let utf16 =
            |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<_>>();
        for bytes in [
            marked.clone().into_bytes(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ] {
            on_file(name, bytes, &["get", "-r", "é"]).gives(0, "à\n");
        }
        let latin: Vec<u8> = text.chars().map(|c| c as u8).collect();
        on_file(name, &latin, &["get", "-r", "é", "--encoding", "latin1"]).gives(0, "à\n");
        on_file(name, &latin, &["get", "-r", "é"])
            .gives(2, "")
            .says("--encoding");
    }
}

#[test]
fn another_format_on_stdin_gets_advice() {
    pipe("n,m\n1,2\n", ALL)
        .gives(2, "")
        .says("-i json|yaml|csv|tsv");
    pipe("n,m\n1,2\n", &["filter", "n > 0", "-i", "csv"]).gives(0, "n,m\n1,2\n");
}

#[test]
fn a_bad_record_takes_no_good_one_with_it() {
    let damaged = [
        "[\n{\"a\":1},\n{\"a\":9,\n{\"a\":2},\n{\"a\":3}\n]\n",
        "[\n  {\"a\":1},\n  {\"a\":\"x},\n  {\"a\":2},\n  {\"a\":3}\n]\n",
        "[{\"a\":1},,{\"a\":2},{\"a\":3}]",
        "{\"a\":9,\nINFO x\n {\"a\":1}\n {\"a\":2}\n2026 boot\n{\"a\":3}\n",
    ];
    for input in damaged {
        pipe(input, &["filter", "true", "--select", "a"]).gives(2, "1\n2\n3\n");
    }
}

#[test]
fn yaml_keys_keep_their_spelling_and_directives_their_place() {
    on_file("a.yaml", "1.10: a\n1.1: b\n", &["get", "this"])
        .gives(0, "{\"1.10\":\"a\",\"1.1\":\"b\"}\n");
    let files = Scratch::new()
        .file("a.yaml", "a: 1\n")
        .file("b.yaml", "%YAML 1.2\n---\na: 2\n");
    let joined = files.run(&["filter", "true", "a.yaml", "b.yaml"]).out;
    on_file("ab.yaml", joined, &["get", "a"]).gives(0, "1\n2\n");
}

#[test]
fn numbers_that_are_not_finite_lose_no_record() {
    let first = r#"{"n": 1, "loss": NaN, "deep": [{"x": [-Infinity, Infinity]}]}"#;
    let layouts = [
        format!("{first}\n{{\"n\":2}}\n"),
        format!("{first}{{\"n\":2}}"),
        format!("[{first},{{\"n\":2}}]"),
        "{\"x\": NaN,\n\"n\": 1,} {\"n\":2}".into(),
    ];
    for layout in layouts {
        pipe(&layout, &["filter", "n > 0", "--select", "n"])
            .gives(0, "1\n2\n")
            .says_nothing();
        on_file("a.json", &layout, &["filter", "n > 0", "--select", "n"])
            .gives(0, "1\n2\n")
            .says_nothing();
    }
    pipe("[NaN, 1, -Infinity]", &["filter", "-c", "true"]).gives(0, "3\n");
    assert_eq!(
        pipe(first, &["eval", "loss < 1"]).says("doubtful").status,
        2
    );
    assert!(
        verdict::Rule::compile("n == 1")
            .unwrap()
            .test_json(first.as_bytes())
            .unwrap()
            .holds()
    );
}

#[test]
fn nul_bytes_before_a_record_are_passed_over() {
    for hole in [1, 100, 700_000].map(|length| "\0".repeat(length)) {
        let log = format!("{hole}{{\"n\":1}}\n{hole}{{\"n\":2}}\n{hole}");
        pipe(&log, ALL).gives(0, TWO).says_nothing();
        on_file("a.ndjson", &log, ALL).gives(0, TWO).says_nothing();
        on_file("a.json", &log, ALL).gives(0, TWO).says_nothing();
        pipe(format!("{hole}[{{\"n\":1}},\n{{\"n\":2}}]"), ALL).gives(0, TWO);
        on_file("a.csv", format!("{hole}n,m\n1,2\n"), ALL).gives(0, "n,m\n1,2\n");
    }
    on_file("a.json", "{\"n\":\0 1}", ALL).gives(2, "");
}

#[cfg(unix)]
#[test]
fn a_record_past_the_limit_is_one_bad_record() {
    let input = r#"echo '{"n":1}'; head -c 270000000 /dev/zero | tr '\0' x; echo; echo '{"n":2}'"#;
    let ran = Scratch::new().shell(&format!("({input}) | \"$0\" filter -n 'n > 0'"));
    ran.gives(2, "1:{\"n\":1}\n3:{\"n\":2}\n")
        .says("stdin:2: a record is larger than the limit");
}

#[test]
fn only_input_that_another_format_may_mend_is_said_to_fit_one() {
    #[derive(Clone)]
    struct Nothing;

    impl Job for Nothing {
        type Output = ();

        fn visit(&mut self, _: &Record<'_>, (): &mut ()) -> Result<(), JobError> {
            Ok(())
        }
    }

    let fits = |content: &[u8]| {
        let scratch = Scratch::new().file("a.ndjson", content);
        let opened = Reader::default()
            .open(&scratch.path("a.ndjson").into())
            .unwrap();
        opened
            .run(Nothing)
            .unwrap()
            .any(|batch| batch.fits_other_format)
    };
    for other in [
        "n,m\n1,2\n",
        "n\tm\n1\t2\n",
        "name\nAna\n",
        "# note\nn: 1\n",
        "---\n- 1\n",
        "{\n\"n\": 1\n}\n",
    ] {
        assert!(fits(other.as_bytes()), "{other:?}");
    }
    let deep = "{\"a\":".repeat(200) + "1" + &"}".repeat(200);
    for bad in [
        b"{\"n\": 1\n".as_slice(),
        b"{\"n\": \"\xe9\"}\n",
        b"<a>1</a>\n",
        b"it has begun\n",
        b"\x01,\x02",
        deep.as_bytes(),
    ] {
        assert!(!fits(bad), "{}", bad.escape_ascii());
    }
}
