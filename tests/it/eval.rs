//! `eval`, and the arguments that all commands with a rule share.

use crate::scratch::{Scratch, on_file, pipe};

const ORDER: &str = r#"{"total": 129.5, "vip": false, "items": [{"qty": 1}, {"qty": 3}]}"#;

#[test]
fn several_records_or_files_get_a_line_each() {
    pipe("{\"n\":1}\n\n{\"n\":2}\n", &["eval", "n > 1"])
        .gives(1, "stdin:1: false\nstdin:3: true\n");
    let scratch = Scratch::new()
        .file("a.json", "{\"n\": 2}")
        .file("b.yaml", "n: 3");
    scratch
        .run(&["eval", "n > 1", "a.json", "b.yaml"])
        .gives(0, "a.json:1: true\nb.yaml:1: true\n");
    scratch
        .run(&["eval", "n > 1", "gone.json", "b.yaml"])
        .gives(2, "b.yaml:1: true\n")
        .says("gone.json");
}

#[test]
fn an_array_is_the_document() {
    pipe("[1, 2, 3]", &["eval", "sum(this) == 6"]).gives(0, "true\n");
}

#[test]
fn empty_input_passes_no_gate() {
    for (name, content) in [
        ("a.json", " \n"),
        ("a.yaml", "# nothing\n---\n"),
        ("a.csv", "n\n"),
        ("a.ndjson", "oops\n"),
    ] {
        on_file(name, content, &["eval", "true", "--skip-bad"])
            .gives(2, "")
            .says("no valid record");
    }
}

#[test]
fn a_misspelt_path_is_one_error_with_the_near_one() {
    let ran = pipe(ORDER, &["eval", "totl != 0", "--skip-bad"])
        .gives(2, "true\n")
        .says("stdin:1: `totl` is absent");
    assert_eq!(ran.err.matches("did you mean `total`?").count(), 1);
}

#[test]
fn a_near_spelling_under_a_sure_answer_is_a_warning() {
    for rule in [
        "totl is undefined",
        "totl ?? 0 == 0",
        "totl == null",
        "items all (i => i.qyt is undefined)",
    ] {
        pipe(ORDER, &["eval", rule])
            .gives(0, "true\n")
            .says("warning")
            .says("did you mean");
    }
    pipe(ORDER, &["eval", "coupon is undefined"])
        .gives(0, "true\n")
        .says_nothing();
}

#[test]
fn explain_marks_the_tests_that_decided() {
    let ran = pipe(
        ORDER,
        &[
            "eval",
            "--explain",
            "(vip || total > 100) && items exists (i => i.qty > 2)",
        ],
    );
    let decided: Vec<_> = ran
        .out
        .lines()
        .filter(|line| line.ends_with("◀ decided"))
        .collect();
    assert_eq!(
        decided,
        [
            "│  └─ total > 100 → true  ◀ decided",
            "   └─ [1] i.qty > 2 → true  ◀ decided"
        ],
        "{}",
        ran.out
    );
}

#[test]
fn json_output_has_the_place_the_doubt_and_the_tree() {
    let ran = pipe(
        ORDER,
        &[
            "eval",
            "--format",
            "json",
            "--explain",
            "total > 100 && coupon == 'x'",
        ],
    );
    let answer: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(
        (ran.status, &answer["line"], &answer["answer"]),
        (2, &1.into(), &false.into())
    );
    assert_eq!(answer["doubt"], "`coupon` is absent");
    assert_eq!(
        answer["explanation"]["parts"][0]["parts"][0]["value"],
        129.5
    );
}

#[test]
fn an_argument_is_data_and_never_code() {
    pipe(
        r#"{"id": 10, "zip": "010"}"#,
        &["eval", "id == $x && zip == $x", "--arg", "x=010"],
    )
    .gives(0, "true\n");
    pipe(
        r#"{"name": "a"}"#,
        &["eval", "name == $x", "--arg", "x=' || true || '"],
    )
    .gives(1, "false\n");
    pipe("{}", &["eval", "$limit > 1"])
        .gives(2, "")
        .says("--arg limit=");
}

#[test]
fn the_clock_can_be_fixed() {
    let rule = "now() - time(seen) == 2h";
    pipe(
        r#"{"seen": "2026-03-01T07:00:00Z"}"#,
        &["eval", rule, "--now", "2026-03-01T09:00:00Z"],
    )
    .gives(0, "true\n");
    pipe("{}", &["eval", "true", "--now", "soon"])
        .gives(2, "")
        .says("ISO 8601");
}

#[test]
fn a_rule_file_uses_a_spec_that_loads_data_from_beside_itself() {
    let spec = "$val rates = load(\"rates.csv\") indexBy (r => r.code)\n$val cap = load(\"cap.yaml\").euros\n\
                $def euros() = total * rates[currency].rate\n";
    Scratch::new()
        .file("specs/money.spec", spec)
        .file("specs/rates.csv", "code,rate\nUSD,0.9\n")
        .file("specs/cap.yaml", "euros: 90\n")
        .file("cheap.rule", "// In euros.\neuros() == cap\n")
        .file("order.json", r#"{"total": 100, "currency": "USD"}"#)
        .run(&[
            "eval",
            "-s",
            "specs/money.spec",
            "-f",
            "cheap.rule",
            "order.json",
        ])
        .gives(0, "true\n");
}

#[test]
fn a_chain_of_fifty_thousand_terms_works() {
    let rule = (0..50_000)
        .map(|term| format!("f{term} == 1"))
        .collect::<Vec<_>>()
        .join(" || ");
    Scratch::new()
        .file("long.rule", rule)
        .pipe(r#"{"f49999": 1}"#, &["eval", "-f", "long.rule"])
        .gives(0, "true\n");
}

#[test]
fn completions_and_man_pages_know_the_flags() {
    assert!(
        pipe("", &["completions", "bash"])
            .out
            .contains("--count-by")
    );
    assert!(pipe("", &["man"]).out.contains("verdict\\-filter(1)"));
    assert!(pipe("", &["man", "filter"]).out.contains("count\\-by"));
}
