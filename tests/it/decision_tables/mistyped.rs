//! Data and cells that are not what they seem, and must give no wrong answer.

use super::{fails, gives};
use crate::scratch::Scratch;

/// The result is the position of the first of the cells that holds, or else `none`.
fn first_of(parameter: &str, cells: &[&str]) -> String {
    let row = |(position, cell)| format!("|{cell}|{position}|\n");
    let rows: String = cells.iter().enumerate().map(row).collect();
    format!("$table <first> t ({parameter}) : (o)\n|x|o|\n{rows}|-|none|")
}

const NONE: &str = r#""none""#;

#[test]
fn a_column_of_booleans_or_numbers_is_not_sure_of_other_text() {
    let columns: [&[&str]; 8] = [
        &["TRUE"],
        &["false", "null", "true"],
        &["not true"],
        &["3"],
        &["3, 4"],
        &["1, 2, 3, 4, 5, 6"],
        &["-1.5", "is empty", "20%", "> 5"],
        &["not 3"],
    ];
    for cells in columns {
        for text in ["'Y'", "'n/a'", "'3,0'", "'$3'"] {
            fails(
                &first_of("x", cells),
                &format!("t({text})"),
                "cannot be sure",
            );
        }
    }
    let calls = "[t(true), t('true '), t('False'), t(null)]";
    gives(&first_of("x", &["TRUE"]), calls, r#"[0,0,"none","none"]"#);
    gives(
        &first_of("x", &["3"]),
        "[t(3), t('3.0'), t(4)]",
        r#"[0,0,"none"]"#,
    );
}

#[test]
fn a_mistyped_cell_of_a_record_is_an_error() {
    Scratch::new()
        .file("a.spec", first_of("x", &["TRUE"]))
        .file("in.csv", "id,x\na,1\nb,#N/A\nc,True\nd,\n")
        .run(&["get", "-r", "-s", "a.spec", "t(x)", "in.csv"])
        .gives(2, "0\nnone\n")
        .says("in.csv:2: `t(x)` cannot be sure of `TRUE`")
        .says("in.csv:3: `t(x)` cannot be sure of `TRUE`");
}

#[test]
fn a_column_with_words_or_ids_stays_text() {
    let columns: [&[&str]; 7] = [
        &["3", "n/a"],
        &["3", "'n/a'"],
        &["TRUE", "unknown"],
        &["3", "startsWith 'A'"],
        &["100", "007"],
        &["+4930123"],
        &["1.1", "1.10"],
    ];
    for cells in columns {
        gives(&first_of("x", cells), "t('other')", NONE);
    }
    gives(&first_of("x", &["1.1", "1.10"]), "t('1.10')", "1");
    gives(&first_of("x: String", &["3"]), "t('3.0')", NONE);
}

#[test]
fn a_section_heading_is_no_row_that_always_holds() {
    let get = |rows: &str| {
        Scratch::new()
            .file("a.spec", "$table <first> t (x) : (o) 'r.csv'")
            .file("r.csv", format!("o,x,note\n{rows}"))
            .pipe("{}", &["get", "-r", "-s", "a.spec", "t(9)"])
    };
    get("low,< 5,\nPremium customers,,\nhigh,>= 5,\n")
        .gives(2, "")
        .says("`Premium customers` could be a heading")
        .says("--> r.csv:3:1");
    get("low,< 5,\n,,Premium customers\nhigh,>= 5,\n").gives(0, "high\n");
    get("any,-,\nhigh,>= 5,\n").gives(0, "any\n");
    get("low,< 5,\nother,,\n,,\n,,The end\n").gives(0, "other\n");
}

#[test]
fn a_calculated_output_is_held_to_its_type() {
    let table = |of_type, cell| format!("$table t (x) : (o: {of_type})\n|x|o|\n|-|{cell}|");
    gives(&table("Int", "(x / 2)"), "t(4)", "2");
    fails(
        &table("Int", "(x / 2)"),
        "t(3) ?? 0",
        "is a number, not a whole number",
    );
    fails(
        &table("Number", "(x)"),
        "t('abc')",
        "has no output at a.spec:3",
    );
    gives(&table("Number", "(x)"), "t(null)", "null");
    let several = "$table t (x) : (a, b: Boolean)\n|x|a|b|\n|-|1|(x)|";
    gives(several, "t(true)", r#"{"a":1,"b":true}"#);
    fails(several, "t(2)", "is a number, not a boolean");
}

#[test]
fn three_zeros_after_a_point_need_another_decimal_in_their_column() {
    for cell in ["< 25.000", "25.000", "[0..25.000)", "1, 25.000"] {
        fails(
            &first_of("x", &[cell, "> 30"]),
            "1",
            "write `25` or `25000`",
        );
    }
    let output = "$table t (x) : (o)\n|x|o|\n|< 0.5|100.000|";
    fails(output, "1", "write `100` or `100000`");
    gives(&first_of("x", &["< 0.125", "< 25.000"]), "t(26)", NONE);
    for cell in ["< 0.000", "< 25.00", "< 1.250", "< 25.000%", "> 1000.000"] {
        gives(&first_of("x", &[cell]), "t(26)", NONE);
    }
    gives(&first_of("x: String", &["25.000"]), "t('25.000')", "0");
}

#[test]
fn a_misspelt_argument_that_takes_a_default_is_a_warning() {
    Scratch::new()
        .file("a.spec", first_of("x ?= 0", &["< 5"]))
        .pipe(
            r#"{"score":700}"#,
            &["eval", "-s", "a.spec", "t(scroe) == 0"],
        )
        .gives(0, "true\n")
        .says("did you mean `score`?");
}

#[test]
fn a_bare_cell_matches_the_ordinary_spelling_and_its_own() {
    for (cell, ordinary) in [("New\u{a0}York", "New York"), ("Cafe\u{301}", "Caf\u{e9}")] {
        let calls = format!("[t('{ordinary}'), t('{cell}')]");
        gives(&first_of("x", &[cell]), &calls, "[0,0]");
        let output = format!("$table t (x) : (o)\n|x|o|\n|-|{cell}|");
        gives(&output, &format!("t(1) == '{ordinary}'"), "true");
    }
    gives(&first_of("x", &["is\u{a0}defined"]), "t(1)", "0");
    fails(&first_of("x", &["under\u{a0}18"]), "1", "write `< 18`");
}

#[test]
fn a_record_that_no_rule_answers_names_the_fields_that_it_lacks() {
    let spec = "$when a.b (kind == 'p', x, y, z?) => (payload = 1)\n$when a.b (kind == 'q', x > 0) => (payload = 2)";
    let ran = Scratch::new()
        .file("a.spec", spec)
        .file("in.csv", "kind,x,y\np,1,\nq,,1\nr,,\n")
        .run(&["stream", "-s", "a.spec", "--send", "a.b", "in.csv"]);
    for line in [
        "in.csv:2: no rule answers a.b; the nearest is a.spec:1, where `y` is empty\"",
        "in.csv:3: no rule answers a.b; the nearest is a.spec:2, where `x` is empty\"",
        "in.csv:4: no rule answers a.b\"",
    ] {
        assert!(ran.out.contains(line), "{line} is not in {ran:?}");
    }
}
