//! Reading YAML.

use crate::scratch::{Ran, on_file};

fn get(yaml: &str, expression: &str) -> Ran {
    on_file("a.yaml", yaml, &["get", "--", expression])
}

/// Asserts the JSON of each document, one to a line.
#[track_caller]
fn reads(yaml: &str, json: &str) {
    get(yaml, "this")
        .gives(0, &format!("{json}\n"))
        .says_nothing();
}

#[track_caller]
fn refuses(yaml: &str, message: &str) {
    get(yaml, "this").gives(2, "").says(message);
}

#[test]
fn numbers_are_exact() {
    get(
        "a: 12345678901234567.89\nb: 12345678901234567.88\n",
        "a - b",
    )
    .gives(0, "0.01\n");
    let long = "1234567890123456789012345678901234567890";
    get(&format!("a: {long}1\nb: {long}2\n"), "[a == b, a]")
        .gives(0, &format!("[false,{long}1]\n"));
    reads(
        "[0x1F, 0o644, 1e3, +12, .5, -5., 0, 01.5]",
        "[31,420,1000,12,0.5,-5,0,1.5]",
    );
}

#[test]
fn only_the_core_schema_gives_a_type() {
    reads(
        "[~, null, NULL, True, FALSE, 'true', \"1\"]",
        r#"[null,null,null,true,false,"true","1"]"#,
    );
    for text in [
        "yes", "NO", "on", "tRue", "1_000", "12:30", "0b11", "-0x1F", "0x", "1.2.3", "1e", ".",
        "NaN", "inf",
    ] {
        reads(&format!("a: {text}"), &format!(r#"{{"a":"{text}"}}"#));
    }
}

#[test]
fn a_leading_zero_is_text_and_no_number() {
    reads("[0644, -010, 089]", r#"["0644","-010","089"]"#);
    get("mode: 0440", "mode == '0440'").gives(0, "true\n");
    for test in ["mode >= 420", "mode == 440", "mode + 1 > 0"] {
        assert_eq!(
            on_file("a.yaml", "mode: 0440", &["eval", test]).status,
            2,
            "{test}"
        );
    }
}

#[test]
fn infinity_and_nan_decide_nothing() {
    for number in [".inf", "-.INF", ".nan"] {
        assert_eq!(
            on_file("a.yaml", format!("a: {number}"), &["eval", "a > 1"]).status,
            2,
            "{number}"
        );
        get(&format!("a: {number}\nb: 1"), "b").gives(0, "1\n");
    }
}

#[test]
fn an_alias_is_the_latest_anchor_of_its_name() {
    get("a: &x 1\nb: *x\nc: &x 2\nd: &y 3\ne: *x\n", "[b, e]").gives(0, "[1,2]\n");
    get("a: &x [&x 1]\nb: *x\n", "b").gives(0, "1\n");
    reads(
        "a: &php8.3 1.10\n*php8.3 : [::1, :8080]",
        r#"{"a":1.1,"1.10":["::1",":8080"]}"#,
    );
    refuses("a: &x [*x]", "a.yaml:1:8: an alias stands inside");
    get("a: &x 1\n---\na: *x\n", "a")
        .gives(2, "1\n")
        .says("a.yaml:3:4:");
}

#[test]
fn a_repeated_key_is_a_bad_record() {
    refuses(
        "é: {é: 1, é: 2}",
        "a.yaml:1:13: not valid YAML: the key \"é\" is repeated",
    );
    refuses("1: a\n\"1\": b\n", "a.yaml:2:1:");
    refuses("a:\na:\n", "a.yaml:2:1:");
    refuses("<<: {a: 1}\na: 2\na: 3\n", "a.yaml:3:1:");
    refuses("<<: {a: 1}\n<<: {b: 1}\n", "write `<<: [*a, *b]`");
    let many: String = (0..50).map(|n| format!("k{n}: 1\n")).collect();
    refuses(&format!("{many}k7: 2\n"), "a.yaml:51:1:");
}

#[test]
fn only_a_plain_key_merges() {
    reads(
        "a: 1\n<<: [{a: 2, b: 2, c: 2}, {b: 3, d: 3}]\nc: 1\n",
        r#"{"a":1,"b":2,"c":1,"d":3}"#,
    );
    reads("!!merge <<: {a: 1}", r#"{"a":1}"#);
    for key in ["'<<'", "\"<<\"", "!!str <<"] {
        reads(&format!("{key}: {{a: 1}}"), r#"{"<<":{"a":1}}"#);
    }
    refuses("<<: 1", "merges only mappings");
    refuses("<<: !include base.yaml", "the tag `!include`");
}

#[test]
fn a_local_tag_is_kept() {
    reads(
        "- &r !Ref Db\n- *r\n- !GetAZs ''\n- !n 5",
        r#"[{"!Ref":"Db"},{"!Ref":"Db"},{"!GetAZs":""},{"!n":5}]"#,
    );
    reads("!If [a, !Ref b]", r#"{"!If":["a",{"!Ref":"b"}]}"#);
    reads(
        "a: !override\n  b: 1\nc: !reset\n",
        r#"{"a":{"!override":{"b":1}},"c":{"!reset":null}}"#,
    );
    reads("!!python/tuple [1]", r#"{"!!python/tuple":[1]}"#);
}

#[test]
fn a_core_tag_is_obeyed() {
    reads(
        "[!!str 1, ! 2, !!int '3', !!float 4, !!bool 'true', !!null '', !!str ]",
        r#"["1","2",3,4,true,null,""]"#,
    );
    for wrong in [
        "!!int 1.5",
        "!!bool 1",
        "!!null a",
        "!!map [1]",
        "!!str {a: 1}",
        "!!seq a",
    ] {
        refuses(wrong, "the type that its tag names");
    }
}

#[test]
fn a_list_is_a_key_as_json_and_a_template_is_refused() {
    reads("[a, 1]: b", r#"{"[\"a\",1]":"b"}"#);
    refuses(
        "image: {{ .Values.image }}",
        "a.yaml:1:8: `{{` opens a template",
    );
    refuses(&format!("{}a", "? ".repeat(100)), "limit of 4096 bytes");
}

#[test]
fn nesting_is_limited_through_aliases_and_blocks() {
    let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(100), "]".repeat(100));
    refuses(
        &format!("a: &a {}\nb: {}", nested("1"), nested("*a")),
        "limit of 128",
    );
    refuses(&"- ".repeat(100_000), "limit of 128");
}

#[test]
fn aliases_are_limited_by_what_they_add() {
    let repeated = |times| {
        format!(
            "a: &a {}\nb: [{}]",
            "x".repeat(1 << 16),
            "*a,".repeat(times)
        )
    };
    get(&repeated(256), "len(b)").gives(0, "256\n");
    refuses(&repeated(257), "aliases expand past the limit of 16 MiB");
    let doubled: String = (0..60)
        .map(|n| format!("- &a{} [*a{n}, *a{n}]\n", n + 1))
        .collect();
    refuses(
        &format!("- &a0\n{doubled}"),
        "aliases expand past the limit of 16 MiB",
    );
}

#[test]
fn loose_indentation_in_brackets_and_quotes_is_read() {
    reads(
        "a:\n  b: [\n  1,\n  2\n]\n  c: \"x\n  y\"\n",
        r#"{"a":{"b":[1,2],"c":"x y"}}"#,
    );
}

#[test]
fn a_no_break_space_is_named() {
    refuses(
        "spec:\n\u{a0}\u{a0}hostPID: true\n",
        "a.yaml:2:1: a no-break or wide space",
    );
    refuses("a:\u{a0}1\nb: 2\n", "a no-break space");
    reads("a: 5\u{a0}kg", "{\"a\":\"5\u{a0}kg\"}");
}

#[test]
fn documents_are_told_apart_however_they_are_saved() {
    let stream = "# note\n---\n---\na: 1\n...\n%YAML 1.2\n---\na: 2\n--- {a: 3}\n...\na: 4\n---\n";
    for newline in ["\n", "\r\n", "\r"] {
        get(&stream.replace('\n', newline), "a").gives(0, "1\n2\n3\n4\n");
    }
    get("\u{feff}---\na: 1\n\u{feff}---\na: 2\n", "a").gives(0, "1\n2\n");
    get("\u{feff}a: 1\n---\n\u{feff}a: 2\n", "a").gives(0, "1\n2\n");
}

#[test]
fn nothing_between_documents_is_lost_in_silence() {
    for lost in [
        "%a: 1\n",
        "---\n%a: 1\n",
        "---\n... a: 1\n",
        "{a: 1}\n{a: 2}\n",
        "a: 1\n\0\na: 2\n",
    ] {
        refuses(lost, "not valid YAML");
    }
}

#[test]
fn a_stream_of_many_blocks_keeps_its_documents_and_lines() {
    let stream: String = (0..40_000)
        .map(|n| format!("---\r\nn: {n}\r\ntext: |\r\n  ---\r\n"))
        .collect();
    let ran = on_file(
        "a.yaml",
        stream + "---\r\nn: 1\r\nn: 2\r\n",
        &["filter", "-c", "n >= 0"],
    );
    ran.gives(2, "40000\n").says("a.yaml:160003:1:");
}

#[test]
fn a_large_document_reads_as_a_small_one_does() {
    let items = [
        "{a: [1.50, -2e3, 0.1234567890123456789012345, ~, true, {}], \"b\\n\": \"\\\"\\té\", 1.10: !Ref '7'}",
        "{mode: 0644}",
        "[.nan, 1234567890123456789012345678901234567890]",
        "&base {a: 1}",
        "{<<: *base, b: [*base]}",
    ];
    let small = format!("- {}\n", items.join("\n- ")).repeat(20);
    let large = format!("{small}#{}\n", " ".repeat(1 << 20));
    for expression in [
        "this",
        "this[95].a map (typeOf(x))",
        "this[96].mode > 1",
        "this[99].b[0].a",
    ] {
        let expected = get(&small, expression);
        assert!(
            !expected.out.is_empty() || expected.err.contains("mode"),
            "{expected:?}"
        );
        get(&large, expression).gives(expected.status, &expected.out);
    }
}

#[test]
fn a_list_is_no_record_without_a_match() {
    let plays = "- name: web\n  become: true\n- name: db\n  become: false\n";
    let filter = |rule: &str| on_file("a.yaml", plays, &["filter", "-c", rule]);
    filter("become == true")
        .gives(2, "0\n")
        .says("is a list")
        .says("`this exists (x.become == true)`");
    filter("this exists (x.become == true)").gives(0, "1\n");
    filter("(become) && name != 'db'")
        .gives(2, "0\n")
        .says("`this exists ((x.become) && x.name != 'db')`");
    for rule in [
        "become is undefined",
        "become ?? false",
        "this exists (become == true)",
    ] {
        filter(rule).gives(2, "0\n").says("is a list");
    }
    filter("this is object && become").gives(1, "0\n");
    on_file(
        "a.yaml",
        format!("become: true\n---\n{plays}"),
        &["filter", "-c", "become"],
    )
    .gives(2, "1\n");
    on_file("a.yaml", plays, &["split", "name", "--out", "parts"])
        .gives(2, "")
        .says("`this map (x.name)`");
    on_file("a.yaml", plays, &["match", "SEQ(a x, b y)"])
        .gives(2, "")
        .says("is a list");
    on_file("a.ndjson", "[{\"n\": 1}]\n", &["filter", "n == 1"])
        .gives(2, "")
        .says("is a list");
}
