//! What each way of writing a cell means, and which are refused.

use super::{fails, gives};

fn with_input(cell: &str) -> String {
    format!("$val limit = 7\n$table <collect> t (x) : (y)\n| x | y |\n|---|---|\n| {cell} | 1 |")
}

fn with_output(cell: &str) -> String {
    format!("$table t (x) : (y)\n| x | y |\n|---|---|\n| 2 | {cell} |")
}

#[test]
fn an_input_cell_holds_of_some_values_and_not_of_others() {
    #[rustfmt::skip]
    let cells = [
        ("-", "1, 'a', null, absent", ""), ("", "1, absent", ""), ("–", "1", ""),
        ("gold", "'gold'", "'Gold', null"), ("5", "5, 5.0, '5'", "6, null"), ("01234", "'01234'", "'1234'"),
        ("TRUE", "true", "false"), ("null", "null, absent", "'null', 0"), ("`< 5`", "4", "5"),
        ("\"a, b\"", "'a, b'", "'a'"), ("“a, b”, ‘c’", "'a, b', 'c'", "'a'"), ("a\\|b", "'a|b'", "'a'"),
        ("gold, silver", "'gold', 'silver'", "'tin'"), ("\"a\",\"b\"", "'b'", "'c'"), ("['a', 'b']", "'b'", "'c'"),
        ("O'Hare, Paris (FR)", "\"O'Hare\", 'Paris (FR)'", "'Paris'"), ("1,2,3", "2", "4"), ("1, 000", "0, 1", "1000"),
        ("2026-03-01", "'2026-03-01', time('2026-03-01')", "'2026-03-02'"),
        (">= 2026-03-01", "'2026-03-01T09:00:00Z'", "'2026-02-28'"), ("< 5min", "90s", "1h"),
        ("20%", "0.2", "20"), ("20 %", "0.2", "20"), ("−5", "-5", "5"), ("1_000", "1000", "1"),
        ("< 100", "99.9", "100"), ("≤ 5", "5", "6"), ("≥5", "5", "4"), ("=> 5", "5", "4"), ("> -5", "-4", "-5"),
        (">= limit + 1", "8", "7"), ("(limit)", "7", "8"), ("= 5", "5", "6"), ("limit", "'limit'", "'7'"),
        ("!= 'x'", "'y'", "'x'"), ("<> 5", "4", "5"), ("≠ 5", "4", "5"), ("< 5, > 10, 7", "4, 7, 11", "5, 10"),
        ("startsWith 'DE'", "'DE1'", "'AT1'"), ("startsWith ‘DE’", "'DE1'", "'AT1'"), ("~= 'a\\|b'", "'b'", "'c'"),
        ("is defined", "0", "null, absent"), ("is not empty", "'a'", "''"), ("in", "'in'", "'out'"),
        ("[1..5]", "1, 5", "0.9, 5.1"), ("[1..5)", "1", "5"), ("(1..5]", "5", "1"), ("(1..5)", "2", "1, 5"),
        ("]1..5]", "5", "1"), ("[1..5[", "1", "5"), ("]1..2[, ]3..4[", "1.5, 3.5", "2, 3"), ("[-5 .. -1]", "-3", "0"),
        ("[2026-01-01..2026-02-01)", "'2026-01-31'", "'2026-02-01'"), ("[0..limit]", "7", "8"),
        ("not gold, silver", "'tin'", "'gold', 'silver'"), ("not(\"a\", \"b\")", "'c'", "'b'"),
        ("not (1..5]", "1", "5"), ("not in ['a']", "'b'", "'a'"), ("NOT(< 5)", "5", "4"),
        ("192.168.100.200", "'192.168.100.200'", "'10.0.0.1'"), ("A-1, C++, N/A", "'A-1', 'C++', 'N/A'", "'A'"),
    ];
    for (cell, holding, failing) in cells {
        let spec = with_input(cell);
        for (arguments, expected) in [(holding, "[1]"), (failing, "[]")] {
            // The one comma within an argument is that of `'a, b'`.
            for argument in arguments.replace("a, b", "a\0b").split_terminator(", ") {
                gives(
                    &spec,
                    &format!("t({})", argument.replace('\0', ", ")),
                    expected,
                );
            }
        }
    }
}

#[test]
fn an_input_cell_that_could_mean_two_things_is_refused_where_it_stands() {
    let cells = [
        ("1,000", "for one, or `1, 000` for several"),
        ("a, 4,5", "write `4.5` for one"),
        ("< 1,000", "write `1000` or `1` for"),
        ("[0..1,5]", "write `1.5`"),
        ("1 000", "write `1000`"),
        ("10-20", "write `[10..20]` with both ends"),
        ("10 – 20", "write `[10..20]`"),
        ("1..5", "write `[1..5]`"),
        ("1 to 5", "write `[1..5]`"),
        ("[1, 5)", "write `[1..5)` for an interval"),
        ("[1;5]", "write `[1..5]` for an interval"),
        ("[1...5]", "three dots"),
        ("[1..]", "lacks a bound"),
        ("[1..5", "both of its brackets"),
        ("[5..1]", "the lower bound comes first"),
        ("$100", "has a currency sign"),
        ("< 5 €", "has a currency sign"),
        ("01/03/2026", "write a date as `2026-03-01`"),
        ("> 01/03/2026", "write a date as `2026-03-01`"),
        ("Oct-20", "could be a date or text"),
        ("date(\"2026-03-01\")", "a date as `2026-03-01`"),
        ("18+", "write `>= 18`"),
        ("Under 18", "write `< 18`"),
        ("*", "write `-` for anything"),
        ("x > 5", "without its left side"),
        ("a or b", "a comma between"),
        ("a; b", "a comma between"),
        ("Not started", "write `not started` for anything else"),
        ("a, not b", "`not` starts a cell"),
        ("in progress", "text goes in double quotes"),
        ("startsWith DE", "text goes in double quotes: `\"DE\"`"),
        (">= 5, < 10", "could mean one of these or all"),
        ("!= 1, != 2", "could mean one of these or all"),
        (">= 5 and < 10", "write an interval"),
        ("<", "has no right side"),
        ("a,", "a value is missing"),
        ("\"a", "never closed"),
        ("#REF!", "a spreadsheet's formula"),
    ];
    for (cell, advice) in cells {
        fails(&with_input(cell), "1", advice);
        fails(&with_input(cell), "1", "--> a.spec:5:");
    }
}

#[test]
fn an_output_cell_is_untyped_text_a_literal_or_a_calculation() {
    #[rustfmt::skip]
    let cells = [
        ("HIGH", r#""HIGH""#), ("4.9", "4.9"), ("TRUE", "true"), ("007", r#""007""#), ("20%", "0.2"), ("", "null"),
        ("null", "null"), ("'5'", r#""5""#), ("“5”", r#""5""#), ("Yes, if asked", r#""Yes, if asked""#),
        ("10-20", r#""10-20""#), ("x", r#""x""#), ("[1, x]", "[1,2]"), ("{a: 1}", r#"{"a":1}"#),
        ("(x * 1.2)", "2.4"), ("\"${x} kg\"", r#""2 kg""#),
    ];
    for (cell, expected) in cells {
        gives(&with_output(cell), "t(2)", expected);
    }
}

#[test]
fn an_output_cell_that_could_mean_two_things_is_refused() {
    let cells = [
        ("x * 1.2", "write `(x * 1.2)`"),
        ("=B2*2", "could be a calculation or text"),
        ("(12.50)", "write `12.50` or `-12.50`"),
        ("(none)", "text goes in double quotes"),
        ("-", "write `null` for no value"),
        ("4,9", "write `4.9`"),
        ("1,250", "write `1250` or `1.250`"),
        ("$5", "has a currency sign"),
        ("1.3.2026", "could be a date or text"),
    ];
    for (cell, advice) in cells {
        fails(&with_output(cell), "1", advice);
    }
}

#[test]
fn no_cell_makes_the_reader_panic() {
    #[rustfmt::skip]
    const PARTS: [&str; 30] = [
        "1", "000", ",", ".", "..", "-", "–", " ", "[", "]", "(", ")", "'", "\"", "“", "”", "’", "\\", "not ", "<", "≤",
        "=", "%", "€", "x", "é", "`", "in ", "_", "${",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut read = 0;
    for _ in 0..3000 {
        let cell: String = (0..random.usize(1..7))
            .map(|_| PARTS[random.usize(..PARTS.len())])
            .collect();
        for spec in [with_input(&cell), with_output(&cell)] {
            read += usize::from(super::get(&spec, "t(2)").is_ok());
        }
    }
    assert!((600..5400).contains(&read), "{read}");
}
