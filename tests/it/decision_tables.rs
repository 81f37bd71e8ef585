//! `$table`: its hit policies, parameters and errors, and the commands that see into it.

mod cells;
mod files;
mod mistyped;

use verdict::{Diagnostics, Scope, Source};

use crate::scratch::Scratch;

const RISK: &str = "\
$table risk (score: Int, existing: Boolean) : (category)
| score      | existing | category |
|------------|----------|----------|
| < 100      | -        | HIGH     |
| [100..120) | false    | HIGH     |
| [100..120) | true     | MEDIUM   |
| > 120      | -        | LOW      |
";

fn in_words(mistakes: Diagnostics) -> String {
    mistakes.to_string()
}

/// The value of an expression on an empty record as JSON, or all that is said of its error.
fn get(spec: &str, expression: &str) -> Result<String, String> {
    let mut scope = Scope::default();
    scope
        .import(&[Source::new("a.spec", spec)])
        .map_err(in_words)?;
    let rule = scope
        .expression(&Source::new("rule", expression))
        .map_err(in_words)?;
    let value = rule.evaluate_json(b"{}");
    value
        .map(|value| value.to_string())
        .map_err(|error| error.message)
}

#[track_caller]
fn gives(spec: &str, expression: &str, expected: &str) {
    assert_eq!(
        get(spec, expression).as_deref(),
        Ok(expected),
        "{expression} in\n{spec}"
    );
}

#[track_caller]
fn fails(spec: &str, expression: &str, part: &str) {
    let error = get(spec, expression).expect_err(spec);
    assert!(error.contains(part), "{part:?} is not in:\n{error}");
}

fn discounts(tag: &str) -> String {
    format!(
        "$table {tag} off (age) : (off)\n| age | off |\n|-|-|\n| <= 25 | 10% |\n| >= 21 | 5% |\n| >= 60 | 0.050 |"
    )
}

#[test]
fn a_table_is_a_function() {
    let calls =
        "[risk(99, true), risk(100, true), risk(119, false), risk(existing = false, score = 121)]";
    gives(RISK, calls, r#"["HIGH","MEDIUM","HIGH","LOW"]"#);
    let spec =
        format!("$val worst = risk(0, false)\n$def is_worst(n) = risk(n, true) == worst\n{RISK}");
    gives(&spec, "[5, 110] map (is_worst(x))", "[true,false]");
}

#[test]
fn several_outputs_make_an_object_in_the_declared_order() {
    let spec =
        "$table t (kg) : (fee, days: Int, zip: String)\n|zip|days|kg|fee|\n|1.10|2||(kg * 1.2)|";
    gives(spec, "t(10)", r#"{"fee":12,"days":2,"zip":"1.10"}"#);
    fails(
        &spec.replace("|2|", "|2.5|"),
        "1",
        "`days` must be a whole number, not 2.5",
    );
}

#[test]
fn the_hit_policy_says_what_several_rows_give() {
    let overlap = "`off(22)` has two rows for age = 22: a.spec:4 and a.spec:5";
    fails(&discounts(""), "off(22)", overlap);
    fails(&discounts("<unique>"), "off(22)", overlap);
    gives(&discounts("<first>"), "[off(22), off(70)]", "[0.1,0.05]");
    gives(&discounts("<any>"), "off(70)", "0.05");
    fails(
        &discounts("<any>"),
        "off(22)",
        "a.spec:4 gives 0.1, and a.spec:5 gives 0.05",
    );
    gives(
        &discounts("<collect>"),
        "[off(22), sum(off(70))]",
        "[[0.1,0.05],0.1]",
    );
    gives("$table <collect> t (a) : (b)\n|a|b|\n|1|2|", "t(5)", "[]");
}

#[test]
fn no_row_names_the_arguments_and_the_nearest_row() {
    let error = "`risk(120, true)` has no row for score = 120, existing = true; the nearest is a.spec:6, where `score` fails `[100..120)`";
    for use_of_it in [
        "%",
        "% == 'LOW'",
        "% != 'LOW'",
        "[%]",
        "{a: %}",
        "(% == 'LOW') ?? false",
        "([1] map (%)) ?? []",
    ] {
        let error = error.split_once(" has").unwrap().1;
        fails(RISK, &use_of_it.replace('%', "risk(120, true)"), error);
    }
    assert_eq!(get(RISK, "risk(120, true)"), Err(error.into()));
}

#[test]
fn a_default_covers_no_row_and_nothing_else() {
    gives(RISK, "risk(120, true) ?? 'REFER'", r#""REFER""#);
    gives(
        RISK,
        "[risk(120, true) is defined, risk(5, true) is defined]",
        "[false,true]",
    );
    let output = "$table t (a) : (b)\n|a|b|\n|-|(a + 1)|";
    let failures = [
        (&*discounts(""), "off(22)", "has two rows"),
        (&discounts("<any>"), "off(22)", "rows that disagree"),
        (
            &discounts(""),
            "off('young')",
            "cannot be sure of `<= 25` at a.spec:4 for age = \"young\"",
        ),
        (&discounts(""), "off(age)", "`age` is absent"),
        (&discounts(""), "off(null)", "`age` is null"),
        (&discounts(""), "off(1 / 0)", "division by zero"),
        (
            RISK,
            "risk(score, true)",
            "needs a whole number for `score` (a.spec:1), but `score` is absent",
        ),
        (RISK, "risk(score + 1, true)", "`score` is absent"),
        (RISK, "risk(1.5, true)", "and has 1.5"),
        (output, "t(a)", "has no output at a.spec:3"),
    ];
    for (spec, call, part) in failures {
        for covered in ["% ?? 0", "% is defined", "% is empty || true"] {
            fails(spec, &covered.replace('%', call), part);
        }
    }
}

#[test]
fn a_failure_makes_no_doubtful_answer_sure() {
    fails(
        RISK,
        "kind == 'loan' && (risk(score, true) ?? 'x') == 'LOW'",
        "`kind` is absent",
    );
}

#[test]
fn a_cell_that_is_surely_false_settles_its_row() {
    let spec = "$table t (kind, size) : (b)\n|size|kind|b|\n|< 5|box|1|\n|-|letter|2|";
    gives(spec, "t('letter', size)", "2");
    fails(spec, "t('box', size)", "cannot be sure of `< 5`");
}

#[test]
fn parameters_are_patterns() {
    let spec = "$table t (kg > 0, tier in ['gold', 'silver'], most?, most >= kg, n: Int ?= 3) : (b)\n|n|b|\n|-|(n)|";
    gives(
        spec,
        "[t(1, 'gold', none, null), t(1, 'gold', 1, 4)]",
        "[3,4]",
    );
    fails(
        spec,
        "t(0, 'gold', 1, 1)",
        "needs `kg > 0` (a.spec:1), and has kg = 0",
    );
    fails(
        spec,
        "t('x', 'gold', 1, 1)",
        "needs `kg > 0` (a.spec:1), but `kg` is text",
    );
    fails(
        spec,
        "t(1, 'tin', 1, 1)",
        "needs `tier in ['gold', 'silver']`",
    );
    fails(spec, "t(2, 'gold', 1, 1)", "needs `most >= kg`");
    fails(spec, "t(1)", "write `t(kg, tier, most, n)`");
}

#[test]
fn a_heading_is_a_name_in_any_case_an_expression_or_a_note() {
    let spec = "$table t (`unit price`, max_qty, o) : (`net fee`)
  | Unit Price | MAX QTY | `unit price` * max_qty | o.vip | Note | `net fee` |
  |---|---|---|---|---|---|
  | > 1 | < 5 | [4..8] | true | a, b \\| c | (sum([1, 2] map (x * `unit price`))) |";
    gives(spec, "t(2, 3, {vip: true})", "6");
    fails(
        spec,
        "t(3, 3, {vip: true})",
        "where `unit price` * max_qty fails `[4..8]`",
    );
}

#[test]
fn a_malformed_table_is_refused_with_advice() {
    let mistakes = [
        ("$table t (a)\n|a|b|\n|1|2|", "this table has no outputs"),
        ("$table t (a) : b\n|a|b|\n|1|2|", "a table starts as"),
        ("$table t (a) : (b) rows.csv", "a table starts as"),
        (
            "$table t (a) : (b)\n\nProse.\n\n|a|b|\n|-|-|\n|1|2|",
            "this table has no rows",
        ),
        ("$table t (a) : (b)\n|a|b|\n|-|-|", "this table has no rows"),
        (
            "$table t (a) : (b) 'r.csv'\n|a|b|\n|1|2|",
            "the rows of `t` are in 'r.csv'",
        ),
        ("$table t (a) : (b) 'r.csv'", "only a spec that is a file"),
        (
            "$table <frist> t (a) : (b)\n|a|b|\n|1|2|",
            "did you mean `first`?",
        ),
        (
            "$table <any, first> t (a) : (b)\n|a|b|\n|1|2|",
            "this is a second tag",
        ),
        ("$table t (a) : (a)\n|a|\n|1|", "`a` is given twice"),
        (
            "$table t (a + 1) : (b)\n|a|b|\n|1|2|",
            "expected a parameter",
        ),
        (
            "$table t (score) : (b)\n|scroe|b|\n|1|2|",
            "did you mean `score`?",
        ),
        (
            "$table t (a) : (b)\n|a|b|owner|\n|1|2|x|",
            "the column `owner` is no parameter or output of `t`",
        ),
        ("$table t (a) : (b, c)\n|a|b|\n|1|2|", "no column gives `c`"),
        (
            "$table t (a) : (b)\n|a|b|b|\n|1|2|3|",
            "two columns give `b`",
        ),
        (
            "$table t (a) : (b)\n|a|b|\n|1|2|3|\n|1|2|",
            "cells: 3 in this row, and 2 in the header",
        ),
        (
            "$table t (a) : (b)\n|a|b|\n|1|\n|1|2|",
            "give it a cell for each column",
        ),
        (
            "$table t (a) : (b)\n|a|b|\n|1|2|\nProse.\n|3|4|",
            "this row is cut off from its table",
        ),
        (
            "$val limit = 1\n$table t (a) : (b)\n|a|b|\n|< limti|2|",
            "did you mean `limit`?",
        ),
        (
            "$def t() = 1\n$table t (a) : (b)\n|a|b|\n|1|2|",
            "`t` is defined twice",
        ),
    ];
    for (spec, part) in mistakes {
        fails(spec, "1", part);
    }
}

#[test]
fn a_record_with_no_row_is_an_error_and_the_others_are_read() {
    let rule = "$when event (risk(score, existing) != 'HIGH') => offer (score)";
    let project = Scratch::new()
        .file("a.spec", format!("{RISK}\n{rule}"))
        .file("in.csv", "score,existing\n99,true\n120,true\n121,FALSE\n");
    let run = |args: &[&str]| project.run(&[args, &["-s", "a.spec", "in.csv"]].concat());
    let error = "in.csv:3: `risk(score, existing)` has no row for score = 120";
    run(&["get", "-r", "risk(score, existing)"])
        .gives(2, "HIGH\nLOW\n")
        .says(error);
    run(&["filter", "risk(score, existing) != 'HIGH'"])
        .gives(2, "score,existing\n121,FALSE\n")
        .says(error);
    run(&["stream"])
        .gives(2, "{\"message\":\"offer\",\"args\":{\"score\":121}}\n")
        .says(error);
}

#[test]
fn an_explanation_shows_the_chosen_row_or_the_nearest() {
    let project = Scratch::new().file("a.spec", RISK);
    let explain = |rule| {
        project
            .pipe(
                r#"{"n": 110}"#,
                &["eval", "--explain", "-s", "a.spec", rule],
            )
            .out
    };
    let chosen = explain("risk(n, true) == 'MEDIUM'");
    assert!(
        chosen.contains("a.spec:6: | [100..120) | true     | MEDIUM   | → true"),
        "{chosen}"
    );
    let nearest = explain("risk(n + 10, false) is defined");
    assert!(
        nearest.contains("a.spec:5: | [100..120) | false    | HIGH     | → false"),
        "{nearest}"
    );
    assert!(
        nearest.contains("[100..120) → false  ◀ decided"),
        "{nearest}"
    );
}

fn with_story(spec: &str, story: &str) -> Scratch {
    Scratch::new().file("a.spec", spec).file("a.story", story)
}

#[test]
fn a_trace_shows_the_row_and_a_rule_can_catch_a_failure() {
    let rule = "$when decide (n)\n=> (payload = risk(n, true))\n=> diesel.catch\n|=> (payload = exception.message)";
    let story = "$send decide (n = 110)\n$expect (payload == 'MEDIUM')\n$send decide (n = 120)\n$expect (payload contains 'has no row')";
    let ran =
        with_story(&format!("{RISK}\n{rule}"), story).run(&["run", "a.story", "-s", "a.spec"]);
    assert_eq!(ran.status, 0, "{ran:?}");
    let row =
        "├─ risk(n, true): | [100..120) | true | MEDIUM |  [a.spec:6]\n   └─ payload = \"MEDIUM\"";
    assert!(ran.out.contains(row), "{}", ran.out);
}

#[test]
fn a_story_may_have_a_table_of_its_own_and_override_a_val_in_a_cell() {
    let spec = "$val limit = 5\n$table <first> big (n) : (big)\n|n|big|\n|> limit|true|\n|-|false|";
    let story = "$table twice (n) : (m)\n|n|m|\n|-|(2 * n)|\n\n$given {}\n$expect (big(twice(3)))\n$val limit = 9\n$expect (not big(6))";
    let ran = with_story(spec, story).run(&["test", "a.story", "-s", "a.spec"]);
    assert!(ran.out.ends_with("2 passed, 0 failed\n"), "{ran:?}");
}

#[test]
fn coverage_counts_rows_and_cells() {
    let cover = |story: &str| {
        with_story(RISK, story).run(&["test", "a.story", "-s", "a.spec", "--fail-under", "100"])
    };
    let some = cover("$given {}\n$expect (risk(5, true) == 'HIGH')");
    assert_eq!(some.status, 1);
    for part in [
        "1 of 4 rows, 0 of 6 conditions",
        "a.spec:7: never chosen",
        "a.spec:4: never false: < 100",
    ] {
        assert!(some.out.contains(part), "{part} is not in {}", some.out);
    }
    let all = cover(
        "$given {}\n$expect (len([risk(5, true), risk(110, true), risk(110, false), risk(130, true)]) == 4)",
    );
    assert!(
        all.status == 0 && all.out.contains("4 of 4 rows, 6 of 6 conditions"),
        "{all:?}"
    );
}

#[test]
fn patterns_and_policies_call_tables_and_cover_them() {
    let table = "$table band (n) : (band)\n|n|band|\n|< 10|low|\n|>= 10|high|\n\n";
    let uses = [
        (
            "$pattern rise SEQ(r a, r b) WHERE band(a.n) == 'low' && band(b.n) == 'high'",
            "$send r (n = 1)\n$send r (n = 20)\n$expect rise",
        ),
        (
            "$policy small\n  require band(n) == 'low'",
            "$given {n: 1}\n$expect not small\n$given {n: 20}\n$expect small",
        ),
    ];
    for (spec, story) in uses {
        let ran = with_story(&format!("{table}{spec}"), story).run(&[
            "test",
            "a.story",
            "-s",
            "a.spec",
            "--coverage",
        ]);
        assert!(
            ran.status == 0 && ran.out.contains("2 of 2 rows"),
            "{ran:?}"
        );
        assert!(
            !ran.out.contains("a.spec:3") && !ran.out.contains("a.spec:4"),
            "{ran:?}"
        );
    }
}

#[test]
fn mutation_changes_each_kind_of_cell() {
    let spec = "$table <collect> t (a, b) : (c)\n|a|b|c|\n|not x, y|]1..5]|20%|\n|is empty|≥ 2026-03-01|TRUE|";
    let ran = with_story(spec, "$given {}\n$expect (1 == 1)")
        .run(&["test", "a.story", "-s", "a.spec", "--mutate"]);
    let changes: Vec<_> = ran
        .out
        .lines()
        .filter_map(|line| line.trim().strip_prefix("a.spec:"))
        .collect();
    let expected = [
        "3: unnoticed: `not x, y` to `x, y`",
        "3: unnoticed: `not x, y` to `not \"x~\", y`",
        "3: unnoticed: `not x, y` to `not x, \"y~\"`",
        "3: unnoticed: `]1..5]` to `[1..5]`",
        "3: unnoticed: `]1..5]` to `]2..5]`",
        "3: unnoticed: `]1..5]` to `]1..6]`",
        "3: unnoticed: `]1..5]` to `]1..5)`",
        "3: unnoticed: `20%` to `21%`",
        "4: unnoticed: `is empty` to `-`",
        "4: unnoticed: `≥ 2026-03-01` to `> 2026-03-01`",
        "4: unnoticed: `≥ 2026-03-01` to `≥ \"2026-03-02\"`",
        "4: unnoticed: `TRUE` to `false`",
    ];
    assert_eq!(changes, expected, "{ran:?}");
}

#[test]
fn a_contract_takes_conditions() {
    let spec = "$val kg = 0\n$msg ship (kg > 0, tier in ['gold'], most?, most >= kg)\n$when ship (kg) => (payload = kg)";
    let story = "\
$send ship (kg = 2, tier = 'gold')
$expect (payload == 2)
$send ship (kg = 0, tier = 'gold')
$expect error (code == 400, message == 'ship needs `kg > 0`, and `kg` is 0')
$send ship (kg = 'x', tier = 'gold')
$expect error (message == 'ship needs `kg > 0`, but `kg` is text, not a number')
$send ship (kg = 2)
$expect error (message == 'ship needs `tier`')
$send ship (kg = 2, tier = 'gold', most = 1)
$expect error (message contains '`most >= kg`')";
    let ran = with_story(spec, story).run(&["test", "a.story", "-s", "a.spec"]);
    assert!(ran.out.ends_with("5 passed, 0 failed\n"), "{ran:?}");
}

#[test]
fn no_expectation_passes_on_a_table_that_fails() {
    let story =
        "$given {}\n$expect (risk(120, true) != 'LOW')\n$expect not (risk(120, true) == 'LOW')";
    let ran = with_story(RISK, story).run(&["test", "a.story", "-s", "a.spec"]);
    assert!(ran.out.ends_with("0 passed, 2 failed\n"), "{ran:?}");
    assert!(
        ran.out.contains("where `score` fails `[100..120)`\n"),
        "{ran:?}"
    );
}
