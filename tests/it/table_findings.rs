//! What `check` finds in decision tables, and the formats of its findings.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::scratch::{Ran, Scratch};

/// A table `t` whose rows are given without their outer bars, the first being its headings.
fn table(header: &str, rows: &[&str]) -> String {
    let rule = rows[0].split('|').map(|_| "---").join("|");
    let lines = [rows[0], &rule]
        .into_iter()
        .chain(rows[1..].iter().copied());
    let lines = lines.map(|row| format!("| {row} |\n"));
    format!("$table {header} : (r)\n{}", lines.collect::<String>())
}

fn check(spec: &str, flags: &[&str]) -> Ran {
    let scratch = Scratch::new().file("a.spec", spec);
    scratch.run(&[&["check", "a.spec"], flags].concat())
}

fn lines(ran: &Ran) -> Vec<Value> {
    let lines = ran.out.lines().map(serde_json::from_str);
    lines.collect::<Result<_, _>>().unwrap()
}

fn findings(spec: &str) -> Vec<Value> {
    lines(&check(spec, &["--format", "json"]))
}

/// The code and the line of each finding.
fn places(spec: &str) -> Vec<String> {
    let place = |own: &Value| format!("{} {}", own["code"].as_str().unwrap(), own["at"]["line"]);
    findings(spec).iter().map(place).collect()
}

fn new_rows(found: &[Value]) -> Vec<&str> {
    let helps = found.iter().filter_map(|own| own["help"].as_str());
    helps
        .filter_map(|help| Some(help.split_once("add the row: ")?.1))
        .collect()
}

#[test]
fn a_gap_comes_with_an_example_and_a_row_that_closes_it() {
    let cases: [(&str, &[&str], &[&str]); 9] = [
        (
            "t (n: Int)",
            &["n | r", "< 5 | 1", "> 5 | 2"],
            &["| 5 | ? |"],
        ),
        ("t (n)", &["n | r", "< 5 | 1", "> 5 | 2"], &["| 5 | ? |"]),
        (
            "t (n: Number)",
            &["n | r", "<= 5 | 1", ">= 6 | 2"],
            &["| (5..6) | ? |"],
        ),
        (
            "t (n >= 0)",
            &["r | n", "1 | [1..2)", "2 | [2..3]"],
            &["| ? | [0..1), > 3 |"],
        ),
        (
            "t (c in ['a', 'b', 'x y'])",
            &["c | r", "a | 1"],
            &["| \"b\", \"x y\" | ? |"],
        ),
        (
            "t (c: String)",
            &["c | r | note", "a, b | 1 | two"],
            &["| not a, b | ? |  |"],
        ),
        (
            "t (day: Date, b: Boolean)",
            &[
                "day | b | r",
                "< 2026-03-01 | - | 1",
                ">= 2026-04-01 | - | 2",
                "[2026-03-01..2026-04-01) | true | 3",
            ],
            &["| [2026-03-01..2026-04-01) | false | ? |"],
        ),
        (
            "t (a: Number, b: Number)",
            &["a + b | r", "< 1 | 1", "> 2 | 2"],
            &["| [1..2] | ? |"],
        ),
        (
            "t (c: String)",
            &["c | r", "startsWith 'DE' | 1"],
            &["| not startsWith 'DE' | ? |"],
        ),
    ];
    for (header, rows, wanted) in cases {
        let spec = table(header, rows);
        let found = findings(&spec);
        assert_eq!(new_rows(&found), wanted, "{spec}");
        assert!(
            found
                .iter()
                .all(|own| own["code"] == "gap" && own["example"].is_object())
        );
        let filled = format!("{spec}{}\n", wanted.join("\n"));
        check(&filled, &["--strict"]).gives(0, "1 file: 0 errors, 0 warnings\n");
    }
}

#[test]
fn only_sure_inputs_within_the_parameters_count() {
    let sound: [(&str, &[&str]); 9] = [
        ("t (n)", &["n | r", "< 5 | 1", "5 | 2", "> 5 | 3"]),
        ("t (b)", &["b | r", "true | 1", "false, null | 2"]),
        ("t (n: Int)", &["n | r", "<= 5 | 1", ">= 6 | 2"]),
        ("t (n)", &["n | r", "< 5 | 1", ">= 5 | 2"]),
        ("t (n > 0)", &["n | r", "(0..5) | 1", ">= 5 | 2"]),
        ("t (a: Number, b: Number, a < b)", &["b - a | r", "> 0 | 1"]),
        ("<collect> t (n)", &["n | r", "< 5 | 1", "< 3 | 2"]),
        ("<first> t (n)", &["n | r", "< 3 | 1", "- | 2"]),
        ("<any> t (n)", &["n | r", "< 5 | 1", "> 3 | 1"]),
    ];
    for (header, rows) in sound {
        check(&table(header, rows), &["--strict"]).gives(0, "1 file: 0 errors, 0 warnings\n");
    }
}

#[test]
fn text_that_spells_a_number_is_an_input_too() {
    // Beside a word, the cell `5` is untyped, and equals only text that is spelt as it is.
    let rows = ["n | r", "< 5 | 1", "5 | 2", "> 5 | 3", "gold | 4"];
    let found = findings(&table("t (n)", &rows));
    assert_eq!(found[0]["example"], json!({"n": "05"}));
    assert!(
        found[0]["help"]
            .as_str()
            .unwrap()
            .contains("give `n` a type")
    );
}

#[test]
fn rows_that_overlap_or_disagree_are_named() {
    let rows = ["age | r", "<= 25 | 1", ">= 21 | 2", ">= 60 | 2"];
    assert_eq!(places(&table("t (age)", &rows)), ["overlap 5", "overlap 6"]);
    let found = findings(&table("<any> t (age)", &rows));
    assert_eq!(found.len(), 1);
    assert_eq!(
        found[0]["message"],
        "this row and the one at a.spec:4 both hold, and disagree"
    );
    assert_eq!(found[0]["example"], json!({"age": 21}));

    let calculated = [
        "n | r",
        "<= 2 | (n + n)",
        ">= 2 | (n + 2)",
        ">= 3 | (n + 1)",
    ];
    assert_eq!(
        places(&table("<any> t (n: Number)", &calculated)),
        ["overlap 6"]
    );
}

#[test]
fn a_row_can_be_hidden_by_several_others() {
    for heading in ["n", "n + 1"] {
        let headings = format!("{heading} | r");
        let rows = [
            &*headings,
            "< 5 | 1",
            "> 20 | 1",
            "[5..10] | 2",
            "[3..8] | 3",
            "- | 4",
        ];
        let found = findings(&table("<first> t (n: Number)", &rows));
        assert_eq!((found.len(), &found[0]["at"]["line"]), (1, &json!(7)));
        assert!(
            found[0]["help"]
                .as_str()
                .unwrap()
                .ends_with(": a.spec:4, a.spec:6")
        );
    }
    let rows = ["n | r", "<= 1 | 1", "(1..2) | 2", ">= 2 | 3"];
    assert_eq!(places(&table("t (n: Int)", &rows)), ["unreachable 5"]);
    // A null makes the first row doubtful, which ends the call.
    let rows = ["n | r", "< 1 | 1", "null | 2", "- | 3"];
    assert_eq!(places(&table("<first> t (n)", &rows)), ["unreachable 5"]);
}

#[test]
fn what_is_not_proved_is_said_and_fails_a_strict_check() {
    let spec = table("t (a: Number)", &["a * a | r", ">= 0 | 1"]);
    check(&spec, &[])
        .gives(0, "1 file: 0 errors, 0 warnings, 1 not proved\n")
        .says("it is unknown whether `t` has a gap")
        .says("`a * a` is beyond the solver");
    assert_eq!(check(&spec, &["--strict"]).status, 1);
}

#[test]
fn findings_are_bounded_and_the_rest_are_counted() {
    let rows = ["n | r"].into_iter().chain(["- | 1"; 10]).collect_vec();
    let found = findings(&table("t (n)", &rows));
    assert_eq!(found.len(), 21);
    assert_eq!(found[0]["message"], "`t` has 25 more overlaps");

    let diagonal = (1..=30).map(|n| format!("{n} | {n} | 1")).collect_vec();
    let rows = ["a | b | r"]
        .into_iter()
        .chain(diagonal.iter().map(String::as_str));
    let found = findings(&table("t (a: Int, b: Int)", &rows.collect_vec()));
    assert_eq!(found[20]["message"], "`t` has 11 more gaps");
}

#[test]
fn the_rows_of_a_file_are_checked_and_offered_in_its_format() {
    let scratch = Scratch::new()
        .file(
            "a.spec",
            "$val top = 10\n$table t (c: String, kg > 0) : (r) \"t.csv\"",
        )
        .file("t.csv", "c,kg,r\n\"a, b\",<= top,1\na,>= 10,2\nb,> 10,3\n");
    let found = lines(&scratch.run(&["check", "a.spec", "--format", "json"]));
    assert_eq!(new_rows(&found), ["\"not a, b\",-,?"]);
    assert_eq!(
        found[1]["message"],
        "this row and the one at t.csv:2 both hold"
    );
    assert_eq!(found[1]["example"], json!({"c": "a", "kg": 10}));
}

#[test]
fn github_gets_annotations_and_json_gets_mistakes_too() {
    check(
        &table("t (n: Int)", &["n | r", "< 5 | 1"]),
        &["--format", "github"],
    )
    .gives(
        1,
        "::warning file=a.spec,line=1,title=gap::a.spec:1: `t` has no row for some inputs: \
             add the row: | >= 5 | ? |%0Aexample: {\"n\":5}\n1 file: 0 errors, 1 warning\n",
    )
    .says_nothing();
    let ran = check("$when a.b (lenn(x) > 1) => c.d", &["--format", "json"]);
    assert_eq!(ran.status, 2);
    let found = lines(&ran);
    assert_eq!(
        (&found[0]["code"], &found[0]["level"]),
        (&json!("unknown-function"), &json!("error"))
    );
}
