//! Questions to `verdict stats` that would have a believable answer, but a wrong one.

use crate::scratch::{Ran, Scratch, on_file, pipe};

const RIDES: &str = r#"{"s": 404, "name": "Ann", "fare": 10, "tip": 1, "cur": "USD", "legs": [{"km": 2}]}
{"s": 200, "name": "Bo", "fare": 20, "tip": null, "cur": "GBP", "legs": []}
{"s": 200, "name": "Ann", "fare": 30, "tip": 3, "cur": "EUR", "note": 5}
"#;

fn of_rides(args: &[&str]) -> Ran {
    pipe(RIDES, &[&["stats"], args].concat())
}

#[track_caller]
fn gives(expression: &str, expected: &str) -> Ran {
    of_rides(&[&format!("{{v: {expression}}}")]).gives(0, &format!("{{\"v\":{expected}}}\n"))
}

/// Runs `stats` on a table whose column `v` has these cells, with the row's number in `k`.
fn of_cells(cells: &[&str], args: &[&str]) -> Ran {
    let mut csv = String::from("k,v\n");
    for (row, cell) in cells.iter().enumerate() {
        csv += &format!("{row},\"{cell}\"\n");
    }
    on_file("a.csv", csv, &[&["stats"], args].concat())
}

#[test]
fn one_equals_sign_is_no_test() {
    for expression in [
        "count(s=404)",
        "sum(s=404)",
        "distinct(s=fare)",
        "percentile(s=1, 5)",
    ] {
        let ran = of_rides(&[expression]).gives(2, "");
        ran.says("`=` is not a test; write `==`");
    }
    gives("count(s==404)", "1");
}

#[test]
fn what_reads_no_field_is_refused() {
    for (flag, text, advice) in [
        ("--by", "s=404", "write `s == 404`"),
        ("--by", "name='Ann'", "write `name == 'Ann'`"),
        ("--by", "'State Name'", "backquotes: `State Name`"),
        ("--by", "State Name", "backquotes: `State Name`"),
        ("--by", "$column", "`this[$column]`"),
        ("--where", r#""name" == "Ann""#, "backquotes: `name`"),
        ("--where", "s > 1 && lower('name') == 'ann'", "`name`"),
    ] {
        let ran = of_rides(&["count()", flag, text, "--arg", "column=s"]);
        ran.gives(2, "").says(advice);
    }
    for expression in [r#"distinct("name")"#, "count('tip')", "sum(2019)", "sum(1)"] {
        of_rides(&[expression]).gives(2, "").says("reads no field");
    }
    gives("[count(1), count(true)]", "[3,3]");
    for condition in ["true", "$all == 1 || s == 404"] {
        let ran = of_rides(&["count()", "--where", condition, "--arg", "all=1"]);
        ran.gives(0, "{\"count()\":3}\n");
    }
    let ran = of_rides(&["{n: distinct(this[$column])}", "--arg", "column=s"]);
    ran.gives(0, "{\"n\":2}\n");
}

#[test]
fn only_a_bare_path_is_left_out_quietly() {
    gives("sum(fare * {USD: 1, EUR: 1.1}[cur])", "43")
        .says("is absent, so the aggregate left the record out, in 1 record, at stdin:2");
    gives("sum({USD: 1, GBP: null, EUR: 2}[cur])", "3").says("is null, so the aggregate left");
    gives("sum(fare + tip)", "44").says("`tip` is null, so the aggregate left the record out");
    gives("sum(fare + note)", "35").says("in 2 records, first at stdin:1");
    gives("count(note != 5)", "0").says("in 2 records");
    gives("[sum(tip), sum(legs[0].km), count(note > 1)]", "[4,2,1]").says_nothing();
    gives("sum(fare + (tip ?? 0))", "64").says_nothing();

    let rates = Scratch::new().file("fx.csv", "cur,rate\nUSD,1\nEUR,2\n");
    let total = "{v: sum(fare * (load('fx.csv') indexBy (x.cur))[cur].rate)}";
    let ran = rates.pipe(RIDES, &["stats", total]);
    ran.gives(0, "{\"v\":70}\n").says("in 1 record, at stdin:2");
}

#[test]
fn it_is_an_error_if_no_record_gave_a_usable_value() {
    for args in [
        &["sum(fair)"][..],
        &["distinct(nmae)"],
        &["sum(fare * rate)"],
        &["sum(legs[0].miles)"],
        &["sum(tip > 0)"],
        &["sum(name) ?? 0"],
        &["sum(fair)", "--where", "s == 500"],
        &["count()", "--by", "nmae"],
        &["count()", "--by", "name=Ann"],
    ] {
        of_rides(args).gives(2, "").says("no record gave a usable");
    }
    let ran = of_rides(&["count()", "--by", "floor(fare, 10)"]);
    ran.gives(2, "").says("`floor(x / 10) * 10`");

    gives("count(fair)", "0").says("no record has `fair`");
    gives("sum(fair) ?? 0", "0").says("no record has `fair`");
    gives("sum(fair ?? null)", "null");
    for column in ["{v: sum(note)}", "{v: sum(tip)}"] {
        of_rides(&[column, "--where", "name == 'Bo'"]).gives(0, "{\"v\":null}\n");
    }
}

#[test]
fn a_path_in_one_input_is_enough() {
    let scratch = Scratch::new()
        .file("a.ndjson", "{\"y\":1}\n")
        .file("b.ndjson", "{\"x\":null}\n")
        .file("c.ndjson", "");
    let ran = scratch.run(&["stats", "{v: sum(x)}", "a.ndjson", "b.ndjson", "c.ndjson"]);
    ran.gives(0, "{\"v\":null}\n");
    let ran = scratch.run(&["stats", "{v: sum(x)}", "a.ndjson", "c.ndjson"]);
    ran.gives(2, "");
}

#[test]
fn strict_says_it_once() {
    let ran = of_rides(&["sum(faer)", "--strict"]).gives(2, "");
    assert_eq!(ran.err.lines().count(), 1, "{}", ran.err);
}

#[test]
fn rows_are_sorted_only_where_that_is_sure() {
    let by_column = [
        "{v: first(v)}",
        "--by",
        "k",
        "--sort",
        "v",
        "--format",
        "csv",
    ];
    for cells in [
        &["9,791", "46,897"][..],
        &["5", "NA", "7"],
        &["$9.00", "$100.00"],
    ] {
        for args in [&by_column[..], &["count()", "--by", "v", "--sort", "v"]] {
            of_cells(cells, args).gives(2, "").says("no sure order");
        }
    }
    of_cells(&["9", "", "10"], &by_column).gives(0, "k,v\n2,10\n0,9\n1,\n");
    of_cells(&["apple", "pear"], &by_column).gives(0, "k,v\n1,pear\n0,apple\n");
}

#[test]
fn an_amount_in_a_ledger_is_an_error_with_a_rule_that_reads_it() {
    for (cell, number) in [
        ("(5.00)", "-5"),
        ("20-", "-20"),
        ("−3", "-3"),
        ("$(1,005.00)", "-1005"),
        ("12 EUR", "12"),
        ("1'200", "1200"),
    ] {
        let ran = of_cells(&["1", cell, "2"], &["{s: sum(v)}"])
            .gives(2, "{\"s\":1}\n")
            .says("a.csv: the records below that point were not read");
        let (_, advice) = ran.err.split_once("write `").unwrap();
        let (rule, _) = advice.split_once('`').unwrap();
        let ran = of_cells(&[cell], &[&format!("{{s: sum({rule})}}")]);
        ran.gives(0, &format!("{{\"s\":{number}}}\n"));
    }
    let ran = of_cells(&["1", "5 CR"], &["{s: sum(v)}"]);
    ran.gives(2, "{\"s\":1}\n").says("with only its sign");
    let ran = of_cells(&["1", "see 5", "2"], &["{s: sum(v)}"]);
    ran.gives(0, "{\"s\":3}\n").says("at a.csv:3: \"see 5\"");
}

#[test]
fn first_and_last_refuse_a_folder_of_rotated_files() {
    let scratch = Scratch::new()
        .file("logs/b.csv", "x\n2\n")
        .file("logs/b.csv.1", "x\n1\n");
    let ran = scratch.run(&["stats", "last(x)", "logs"]);
    ran.gives(2, "").says("list the files oldest first");
    let ran = scratch.run(&["stats", "last(x)", "logs/b.csv.1", "logs/b.csv"]);
    ran.gives(0, "{\"last(x)\":2}\n").says_nothing();
    let ran = scratch.run(&["stats", "sum(x)", "logs"]);
    ran.gives(0, "{\"sum(x)\":3}\n");
}

#[test]
fn habits_of_sql_get_a_hint_that_works() {
    for (expression, hint) in [
        ("count(distinct(name))", "distinct(name)"),
        ("count(DISTINCT name)", "distinct(name)"),
        ("p95(fare)", "percentile(fare, 95)"),
        ("sum(fare), avg(tip)", "{sum1: sum(fare), avg2: avg(tip)}"),
        ("sum(fare) as t", "{t: sum(fare)}"),
    ] {
        let ran = of_rides(&[expression]).gives(2, "");
        ran.says(&format!("`{hint}`"));
        assert_eq!(of_rides(&[hint]).status, 0, "{hint}");
    }
    let scratch = Scratch::new().file("app.log", RIDES);
    let ran = scratch.run(&["stats", "app.log", "count()"]);
    ran.gives(2, "").says("`verdict stats 'count()' app.log`");
}
