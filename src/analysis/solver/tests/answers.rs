//! Pairs of rules, and what comparing them gives.

use itertools::Itertools;

use super::generate::DEFINITIONS;
use super::{NOW, compile};
use crate::analysis::solver::{Conclusion, Condition, Example, Input, RecordEnv, Solver};

const TABLES: &str = "
$table risk (score: Int) : (category)
| score      | category |
|------------|----------|
| < 100      | HIGH     |
| [100..119] | MEDIUM   |
| >= 120     | LOW      |

$table band (kg: Number) : (fee)
| kg       | fee |
|----------|-----|
| <= 2     | 5   |
| [3..10]  | 9   |
| > 10     | 20  |
";

/// `same`, `unknown`, or the record on which they differ.
fn compared(old: &str, new: &str) -> String {
    let spec = format!("{DEFINITIONS}{TABLES}");
    let rules = [old, new].map(|text| compile(&spec, text, true).unwrap());
    let rules = rules.each_ref();
    let mut solver = Solver::new(Input::Record);
    solver.fix_clock(NOW);
    let mut env = RecordEnv(solver.input());
    let [(old, old_fails), (new, new_fails)] =
        rules.map(|rule| solver.try_test(&rule.program, &rule.node, Condition::TRUE, &mut env));
    let answers = |example: &Example| {
        rules.map(|rule| {
            let answer = example.answer(&rule.program, &rule.node).ok();
            answer.map(|answer| (answer.holds, answer.doubt.is_some()))
        })
    };
    let answers_differ = solver.xor(old.holds, new.holds);
    let doubts_differ = [
        solver.xor(old.doubt, new.doubt),
        solver.xor(old_fails, new_fails),
    ];
    let doubts_differ = solver.any(doubts_differ);
    let of_answers = solver.solve(answers_differ, |example| {
        let [old, new] = answers(example).map(|own| own.is_some_and(|(holds, _)| holds));
        old != new
    });
    let of_doubts = solver.solve(doubts_differ, |example| {
        !answers(example).iter().all_equal()
    });
    match (of_answers, of_doubts) {
        (Conclusion::Example(example), _) | (_, Conclusion::Example(example)) => {
            example.input.to_string()
        }
        (Conclusion::Unknown { .. }, _) | (_, Conclusion::Unknown { .. }) => "unknown".into(),
        _ => "same".into(),
    }
}

fn check(cases: &[(&str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|(old, new, expected)| {
        let found = compared(old, new);
        (found != *expected).then(|| format!("`{old}` and `{new}`: {found}, not {expected}"))
    });
    let wrong = wrong.collect_vec();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The simplest record on which the condition holds, or `never`.
fn example_of(text: &str) -> String {
    let rule = compile(&format!("{DEFINITIONS}{TABLES}"), text, true).unwrap();
    let mut solver = Solver::new(Input::Record);
    solver.fix_clock(super::NOW);
    let mut env = RecordEnv(solver.input());
    let truth = solver.test(&rule.program, &rule.node, Condition::TRUE, &mut env);
    let conclusion = solver.solve(truth.holds, |example| {
        let answer = example.answer(&rule.program, &rule.node);
        answer.is_ok_and(|answer| answer.holds)
    });
    match conclusion {
        Conclusion::Example(example) => example.input.to_string(),
        Conclusion::Proved => "never".into(),
        Conclusion::Unknown { obstacle, .. } => obstacle.to_string(),
    }
}

fn check_examples(cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(text, expected)| {
        let found = example_of(text);
        (found != *expected).then(|| format!("`{text}`: {found}, not {expected}"))
    });
    let wrong = wrong.collect_vec();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[rustfmt::skip]
fn proves_that_two_spellings_of_a_rule_are_the_same() {
    check(&[
        ("a > 1 && (b == 2 || b == 3)", "b in [3, 2] and 1 < a", "same"),
        ("not (a > 1 && b > 2)", "not (a > 1) || not (b > 2)", "same"),
        ("pay in [0..12570]", "pay >= 0 && pay <= 12570", "same"),
        ("x is null", "x is not defined", "same"),
        ("a - b > 0 && a is number && b is number", "a is number && b is number && a > b", "same"),
        ("twice(x) > 10", "x * 3 > 15", "same"),
        ("s startsWith 'ab'", "s ~= '(?s)ab.*'", "same"),
        ("s ~= 'a+' || s ~= 'a*b'", "s ~= 'a*(a|b)'", "same"),
        ("not (xs exists (x > 5))", "not (xs exists (y => 5 < y))", "same"),
        ("a * b > 5", "5 < b * a", "same"),
        ("at > now() - 1h", "now() - 60min < at", "same"),
        ("(xs flatMap (x.ys)) sizeGT 2", "(xs flatMap (e => e.ys)) sizeGT 2", "same"),
    ]);
}

#[test]
#[rustfmt::skip]
fn finds_the_value_that_a_reader_forgets() {
    check(&[
        ("not (age < 18)", "age >= 18", "{}"),
        ("x != null", "has(x)", r#"{"x":null}"#),
        ("x > 2", "x >= 3", r#"{"x":2.1}"#),
        ("x == 7", "x is number && x == 7", r#"{"x":"7"}"#),
        ("x == ''", "x == '' && x is defined", r#"{"x":null}"#),
        ("debt + loan > income * 35%", "debt + loan >= income * 35%", r#"{"debt":0,"loan":35,"income":100}"#),
        ("at > '2026-03-01'", "at >= '2026-03-01'", r#"{"at":"2026-03-01"}"#),
        ("s startsWith 'ab'", "s ~= 'ab.*'", r#"{"s":"ab\n"}"#),
        ("xs all (x > 0)", "xs exists (x > 0)", r#"{"xs":[]}"#),
        ("x is number && x / 3 * 3 == x", "x is number", r#"{"x":1}"#),
    ]);
}

#[test]
#[rustfmt::skip]
fn proves_that_tests_cannot_hold_together() {
    check_examples(&[
        ("x > 5 && x < 3", "never"),
        ("a - b > 0 && b - c > 0 && c - a > 0", "never"),
        ("x % 2 == 0 && x % 4 == 1", "never"),
        ("floor(x) > 2 && x < 3", "never"),
        ("x / 12 > 1000 && x < 11000", "never"),
        ("a == b && a is string && b is string && a startsWith 'x' && b startsWith 'y'", "never"),
        ("s startsWith 'ab' && s notContains 'b'", "never"),
        ("s ~= 'a|b' && s notIn ['a', 'b']", "never"),
        ("s < 'm' && s == 'z'", "never"),
        ("at < '2026-01-01' && at > '2026-02-01'", "never"),
        ("took < 1s && took > 1min", "never"),
        ("xs exists (x > 5) && xs all (x < 3)", "never"),
        ("xs is empty && xs exists (x > 5)", "never"),
        ("xs is array && xs all (x.n > 0) && xs[0].n < 0", "never"),
        ("orders exists (o => o.lines exists (l => l > 9)) && orders all (o => o.lines all (l => l < 9))", "never"),
        ("a.b == 1 && a is array", "never"),
        ("rates[k] > 2.5", "never"),
        ("score is number && score % 1 == 0 && (risk(score) ?? 'none') == 'none'", "never"),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_example_is_well_typed_small_round_and_on_a_boundary() {
    check_examples(&[
        ("age >= 18 || vip", r#"{"vip":true}"#),
        ("total > 100 && region in ['emea', 'apac']", r#"{"total":101,"region":"emea"}"#),
        ("x > 0.1 && x < 0.2", r#"{"x":0.11}"#),
        ("user.name endsWith '.com' && user.name contains '@'", r#"{"user":{"name":"@.com"}}"#),
        ("lines exists (l => l.qty > 4)", r#"{"lines":[{"qty":5}]}"#),
        ("'a' in tags && 'b' in tags", r#"{"tags":["b","a"]}"#),
        ("sum(lines map (l => l.qty)) > 10", r#"{"lines":[{"qty":11}]}"#),
        ("a + b + c == 5", r#"{"a":0,"b":0,"c":5}"#), ("took > 5s", r#"{"took":"6s"}"#),
        ("due < now() - 30d", r#"{"due":"2026-01-30"}"#),
        ("lower(name) == 'bob'", r#"{"name":"bob"}"#),
        ("name equalsCI 'Bob'", r#"{"name":"bob"}"#),
        ("(band(kg) ?? 0) == 0", r#"{"kg":2.1}"#),
        ("income / 12 > 1000", r#"{"income":12001}"#),
    ]);
}

#[test]
fn what_is_not_decided_is_searched_and_then_named() {
    assert!(example_of("price * qty > 100").starts_with('{'));
    assert_eq!(example_of("x * x < 0"), "`x * x` is beyond the solver");
    assert_eq!(
        compared("x / 3 + 1000 - 1000 == x / 3", "x / 3 == x / 3")
            .chars()
            .next(),
        Some('{')
    );
}

#[test]
fn a_list_with_more_tests_than_stand_ins_gives_no_false_proof() {
    let tests = (1..=9)
        .map(|number| format!("xs exists (x == {number})"))
        .join(" && ");
    let chain =
        "xs contains 0 && xs all (a => a == 8 || xs exists (b => b is number && b - a == 1))";
    for text in [&tests, chain] {
        let rule = compile("", text, true).unwrap();
        let mut solver = Solver::new(Input::Record);
        let mut env = RecordEnv(solver.input());
        let truth = solver.test(&rule.program, &rule.node, Condition::TRUE, &mut env);
        assert!(!solver.is_impossible(truth.holds), "{text}");
    }
}

#[test]
fn a_table_is_proved_complete_and_free_of_overlaps() {
    let cell = |column: usize, row: usize, count: usize| match row % count {
        0 => "< 10".to_owned(),
        last if last == count - 1 => format!(">= {}", last * 10),
        band if column == 0 => format!("[{}..{}]", band * 10, band * 10 + 9),
        band => format!("[{}..{})", band * 10, band * 10 + 10),
    };
    let counts = [3, 3, 2, 2, 2, 2];
    let table = |left_out: usize| {
        let rows = (0..144).filter(|row| *row != left_out).map(|row| {
            let place = |column: usize| row / counts[..column].iter().product::<usize>();
            let mut cells = (0..6).map(|column| cell(column, place(column), counts[column]));
            format!("| {} | not x | {} |", cells.join(" | "), row % 7)
        });
        format!(
            "$table t (a: Int, b: Number, c: Number, d: Number, e: Number, f: Number, g != 'x') : (out)\n\
             | a | b | c | d | e | f | g | out |\n|-|-|-|-|-|-|-|-|\n{}\n",
            rows.collect_vec().join("\n")
        )
    };
    for (left_out, is_complete) in [(usize::MAX, true), (77, false)] {
        let rule = compile(&table(left_out), "t(a, b, c, d, e, f, g)", false).unwrap();
        let mut solver = Solver::new(Input::Message);
        let input = solver.input();
        let arguments = ["a", "b", "c", "d", "e", "f", "g"].map(|name| solver.field(&input, name));
        let table = rule.program.tables().next().unwrap();
        let call = solver.call_table(&rule.program, table, &arguments, &mut RecordEnv(input));
        let rows = call.rows.iter().map(|row| row.truth.holds).collect_vec();
        let overlap = solver.at_least_two(&rows);
        let overlap = solver.and(call.is_bound, overlap);
        assert!(solver.is_impossible(overlap));
        let has_row = solver.any(rows);
        let gap = solver.all([call.is_bound, !has_row, !call.fails]);
        assert_eq!(solver.is_impossible(gap), is_complete);
    }
}
