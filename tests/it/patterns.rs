//! `verdict match`

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use itertools::Itertools;

use crate::scratch::{Ran, Scratch, on_file, pipe};

/// A record for each word, of that type, numbered from 1 and a second apart.
fn events(types: &str) -> String {
    let record = |(n, kind)| {
        format!(
            "{{\"type\":\"{kind}\",\"n\":{n},\"ts\":{}}}\n",
            1_700_000_000 + n
        )
    };
    (1..).zip(types.split(' ')).map(record).collect()
}

/// Records from `type key second`.
fn keyed(rows: &[&str]) -> String {
    let record =
        |(kind, key, second)| format!("{{\"type\":\"{kind}\",\"k\":{key},\"ts\":{second}}}\n");
    rows.iter()
        .filter_map(|row| row.split(' ').collect_tuple())
        .map(record)
        .collect()
}

fn timed(input: &str, pattern: &str, more: &[&str]) -> Ran {
    pipe(
        input,
        &[
            &["match", pattern, "--time", "ts", "--time-unit", "s"],
            more,
        ]
        .concat(),
    )
}

fn stocks(closing: &str) -> Ran {
    let quotes = [
        (100, 1010),
        (120, 990),
        (120, 1005),
        (121, 999),
        (120, 999),
        (125, 750),
        (120, 950),
        (120, 700),
    ];
    let rows = (1..)
        .zip(quotes)
        .map(|(n, (price, volume))| format!("{n},ACME,{price},{volume}\n"))
        .join("");
    let pattern = format!(
        "PATTERN SEQ(Stock+ a[ ], Stock b)
         WHERE skip_till_next_match(a[ ], b) {{
             [symbol] and a[1].volume > 1000 and a[i].price > avg(a[..i-1].price) and b.volume < 80%*{closing}.volume }}
         RETURN (a map (x => x.n)) + [b.n]"
    );
    on_file(
        "stocks.csv",
        format!("n,symbol,price,volume\n{rows}"),
        &["match", &pattern],
    )
}

#[test]
fn the_stock_pattern_of_the_paper_has_three_matches() {
    stocks("a[a.LEN]")
        .gives(0, "[1,2,3,4,5,6]\n[3,4,6]\n[1,2,3,4,5,6,7,8]\n")
        .says_nothing();
    stocks("a[1]").gives(0, "[1,2,3,4,5,6]\n[3,4,6]\n[1,2,3,4,5,6,7,8]\n[3,4,6,8]\n");
}

#[test]
fn a_match_has_its_events_as_they_came() {
    let input = "{\"type\": \"a\", \"price\": 1.50}\n{\"type\":\"b\",\"id\":123456789012345678901234567890123}\n";
    let expected = r#"{"x":[{"type":"a","price":1.50}],"y":{"type":"b","id":123456789012345678901234567890123}}"#;
    pipe(input, &["match", "seq(a+ x[], b y)"]).gives(0, &format!("{expected}\n"));
    pipe(input, &["match", "SEQ(b y, a x)"])
        .gives(1, "")
        .says_nothing();
    pipe(input, &["match", "-c", "SEQ(a x, b y)"]).gives(0, "1\n");
}

#[test]
fn each_strategy_passes_over_what_it_should() {
    let found = |strategy: &str, types: &str| {
        let pattern = format!("SEQ(a x, b+ y[], c z) WHERE {strategy} RETURN [x.n, y.n, z.n]");
        pipe(events(types), &["match", &pattern])
            .out
            .lines()
            .join(" ")
    };
    assert_eq!(
        found("skip_till_next_match", "a b b c c"),
        "[1,[2,3],4] [1,[2,3],5]"
    );
    assert_eq!(
        found("skip_till_any_match", "a b b c"),
        "[1,[2,3],4] [1,[2],4] [1,[3],4]"
    );
    assert_eq!(
        found("strict_contiguity {}", "a b d c a b c c"),
        "[5,[6],7]"
    );
}

#[test]
fn skipping_past_the_last_event_ends_the_other_runs() {
    let input = events(&["failed"; 10].join(" "));
    pipe(&input, &["match", "-c", "SEQ(failed{5} f[])"]).gives(0, "6\n");
    pipe(
        &input,
        &[
            "match",
            "SEQ(failed{5} f[]) AFTER MATCH SKIP PAST LAST RETURN f[0].n",
        ],
    )
    .gives(0, "1\n6\n");
}

#[test]
fn an_absence_matches_when_any_key_moves_the_clock() {
    let input = keyed(&["order 1 0", "order 2 5", "paid 2 15", "order 3 16"]);
    let pattern = "SEQ(order o, ~(paid p)) WHERE [k] WITHIN 10 seconds RETURN o.k";
    timed(&input, pattern, &[])
        .gives(0, "1\n")
        .says("the pattern has 1 pending")
        .says("--drain");
    timed(&input, pattern, &["--drain"])
        .gives(0, "1\n3\n")
        .says_nothing();
}

#[test]
fn keys_are_equal_as_values_are_and_missing_ones_are_counted() {
    let input =
        keyed(&["a 7 0", "a \"07\" 0", "a null 0", "b \"7\" 0", "b 7.0 0"]) + "{\"type\":\"b\"}\n";
    pipe(input, &["match", "SEQ(a x, b y) WHERE [k] RETURN x.k"])
        .gives(2, "7\n")
        .says("stdin:6: events without `k` would match")
        .says("saw 2 events without `k`");
}

#[test]
fn lateness_puts_events_in_order_and_keeps_that_of_equals() {
    let input = keyed(&["a 1 10", "a 2 8", "a 3 10", "a 4 13", "a 5 8"]);
    timed(&input, "SEQ(a x) RETURN x.k", &["--lateness", "5s"])
        .gives(0, "2\n5\n1\n3\n4\n")
        .says_nothing();
}

#[test]
fn a_late_event_is_never_lost_in_silence() {
    let (input, pattern) = (keyed(&["a 1 10", "a 2 8", "a 3 11"]), "SEQ(a x) RETURN x.k");
    timed(&input, pattern, &[])
        .gives(2, "1\n3\n")
        .says("stdin:2: the event is 2s too late")
        .says("1 late event");
    timed(&input, pattern, &["--late", "ignore"])
        .gives(0, "1\n3\n")
        .says("1 late event");

    let scratch = Scratch::new()
        .file("in.ndjson", &input)
        .file("late.ndjson", "earlier\n");
    let keeping = |file| {
        scratch.run(&[
            "match",
            pattern,
            "--time",
            "ts",
            "--time-unit",
            "s",
            "--late",
            file,
            "in.ndjson",
        ])
    };
    keeping("late.ndjson").gives(0, "1\n3\n");
    assert_eq!(
        scratch.read("late.ndjson"),
        "earlier\n".to_owned() + &keyed(&["a 2 8"])
    );
    keeping("in.ndjson")
        .gives(2, "")
        .says("it is also an input");
    keeping("no/such/folder")
        .gives(2, "")
        .says("cannot write late events");
}

#[test]
fn a_record_without_a_good_time_is_bad() {
    let input = keyed(&[
        "a 1 \"2024-03-01T09:00:00Z\"",
        "a 2 12",
        "a 3 \"soon\"",
        "a 4 1709283601000",
    ]) + "{\"type\":\"a\"}\n";
    pipe(input, &["match", "SEQ(a x) RETURN x.k", "--time", "ts"])
        .gives(2, "1\n4\n")
        .says("stdin:2: `ts` is 12, which is in the years 2001 to 2100 in no unit")
        .says("stdin:3: `ts` is \"soon\", not a time")
        .says("stdin:5: the event has no time: `ts` is absent");
}

#[test]
fn a_live_event_cannot_drag_the_clock_into_the_future() {
    let (input, args) = (
        keyed(&["a 1 \"2999-01-01\"", "a 2 \"2024-01-01\""]),
        ["match", "SEQ(a x) RETURN x.k", "--time", "ts"],
    );
    pipe(&input, &args)
        .gives(2, "2\n")
        .says("is more than 1h ahead of the clock");
    on_file("in.ndjson", &input, &args)
        .gives(2, "1\n")
        .says("too late");
}

#[test]
fn the_wall_clock_ticks_while_the_input_is_idle() {
    let scratch = Scratch::new();
    let mut command = scratch.command(&[
        "match",
        "SEQ(a x, ~(b y)) WITHIN 50 ms RETURN x.n",
        "--time",
        "arrival",
    ]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut stdin, mut line) = (child.stdin.take().unwrap(), String::new());
    stdin.write_all(events("a").as_bytes()).unwrap();
    BufReader::new(child.stdout.take().unwrap())
        .read_line(&mut line)
        .unwrap();
    drop(stdin);
    assert_eq!(
        (line.as_str(), child.wait().unwrap().code()),
        ("1\n", Some(0))
    );
}

#[test]
fn runaway_runs_stop_the_command_and_name_the_key() {
    let input = keyed(&[&["a 1 0", "b 1 0"][..], &["a 2 0"; 12], &["a 3 0", "b 3 0"]].concat());
    let pattern = "SEQ(a+ x[], b y) WHERE skip_till_any_match { [k] } RETURN y.k";
    let ran = pipe(input, &["match", pattern, "--max-runs", "1000"]).gives(2, "1\n");
    ran.says("stdin:12: more than the limit of 1000 runs")
        .says("has 1023 for k = \"2\"");
}

#[test]
fn likely_slips_are_warned_of() {
    pipe(events("a b"), &["match", "SEQ(a x, c y)"])
        .gives(1, "")
        .says("no record has the type `c`");
    pipe(events("a"), &["match", "SEQ(a x) WHERE x.tpye == 'a'"])
        .says("did you mean `type`")
        .says("no record has `x.tpye`");
    pipe(events("a a"), &["match", "SEQ(a x) WHERE x.type > 1"])
        .says("`x.type` is text, not a number, in 2 records, first at stdin:1");
    pipe(events("a"), &["match", "SEQ(a x) RETURN 1 / (x.n - 1)"])
        .gives(2, "")
        .says("stdin:1: `(x.n - 1)` is zero");
}

#[test]
fn a_pattern_may_use_a_file_functions_constants_and_arguments() {
    let scratch = Scratch::new().file("lib.spec", "$val step = 2\n$def odd(e) = e.n % 2 == 1").file(
        "p.txt",
        "// Odd pairs\nPATTERN SEQ(a x, event y)\nWHERE odd(x) AND y.n == x.n + step AND y.n > $least\nRETURN y.n\n",
    );
    scratch
        .pipe(
            events("a a a a b"),
            &["match", "-f", "p.txt", "-s", "lib.spec", "--arg", "least=3"],
        )
        .gives(0, "5\n");
}

#[test]
fn now_is_the_time_of_the_event_or_else_the_fixed_one() {
    timed(
        &keyed(&["a 1 -1.5", "a 1 90"]),
        "SEQ(a x) RETURN now()",
        &[],
    )
    .gives(0, "\"1969-12-31T23:59:58.5Z\"\n\"1970-01-01T00:01:30Z\"\n");
    pipe(
        events("a"),
        &["match", "SEQ(a x) RETURN now()", "--now", "2026-03-01"],
    )
    .gives(0, "\"2026-03-01T00:00:00Z\"\n");
}

#[test]
fn a_table_s_header_is_a_schema() {
    let on_table = |pattern| on_file("in.csv", "Temp,k\n1,010\n2,10\n", &["match", pattern]);
    on_table("SEQ(R a, R b) WHERE [k] and b.temp > a.temp RETURN b")
        .gives(0, "{\"Temp\":2,\"k\":10}\n")
        .says_nothing();
    on_table("SEQ(R a) WHERE a.heat > 1")
        .gives(2, "")
        .says("heat")
        .says("Temp");
}

#[test]
fn threads_and_blocks_change_nothing() {
    let record = |n: u64| {
        format!(
            "{{\"t\":\"{}\",\"k\":{},\"ts\":{n}}}\n",
            ["a", "b", "c"][(n * n / 7 % 3) as usize],
            n * 31 % 97
        )
    };
    let scratch = Scratch::new().file("in.ndjson", (0..60_000).map(record).collect::<String>());
    let pattern = "SEQ(a x, b+ y[], ~(c z)) WHERE [k] WITHIN 400 ms RETURN [x.ts, y.LEN]";
    let run = |threads| {
        scratch
            .run(&[
                "match",
                pattern,
                "--type-field=t",
                "--time=ts",
                "--time-unit=ms",
                "-j",
                threads,
                "in.ndjson",
            ])
            .out
    };
    assert!(run("1").lines().count() > 1000);
    assert_eq!(run("1"), run("3"));
}

#[test]
fn mistakes_are_underlined_with_advice() {
    let mistakes = [
        "SEQ(a x, b y) WITHIN 5 minutes",
        "SEQ(a x, ~(b y))",
        "SEQ(~(b y)) WITHIN 5 events",
        "SEQ(a+ r[]) WHERE r[0].v > 1",
        "SEQ(a+ r[]) WHERE r[i].v > 1",
        "SEQ(a+ r[]) WHERE r[i+1].v > r[i].v",
        "SEQ(a+ r[]) RETURN r[r.LEN]",
        "SEQ(a+ r[]) RETURN r[..].n",
        "SEQ(a r[], b* s[], c{3,2} t[], ~(d+ u), e r)",
        "SEQ(a x) WHERE temp > 1 and [x.id]",
        "SEQ(a x) WHERE x.v = 1",
        "SEQ(a x) WHERE skip_till_next(y) { x.v > 1 } WITHIN 3 weeks AFTER MATCH SKIP",
        "SEQ(a x, ~(b n), ~(c m), d y) WHERE n.v == m.v RETURN n",
        "SEQ(a+ p[], b+ q[], c z) WHERE p.v + q.v > z.v",
        "SEQ(a, b)",
        "a x -> b y",
        "SEQ(a x) WITHIN 5 events WHERE x.v > 1",
    ];
    let shown = mistakes
        .map(|pattern| pipe("", &["match", pattern]).gives(2, "").err)
        .join("");
    insta::assert_snapshot!(shown);
}

#[test]
fn runs_that_are_never_live_together_do_not_pass_the_limit_together() {
    let burst = |key, at| format!("{{\"type\":\"a\",\"k\":\"{key}\",\"ts\":{at}}}\n").repeat(16);
    let pattern = "SEQ(a+ x[], c y) WHERE skip_till_any_match {[k]} WITHIN 10 seconds";
    for (first, second) in [("ann", "bob"), ("bob", "ann")] {
        let args = ["match", pattern, "--time", "ts", "--max-runs", "100000"];
        pipe(
            burst(first, 1_700_000_000) + &burst(second, 1_700_000_100),
            &args,
        )
        .gives(1, "")
        .says("no record has");
        pipe(
            burst(first, 1_700_000_000) + &burst(second, 1_700_000_001),
            &args,
        )
        .gives(2, "")
        .says("has 65535 for k");
    }
}

#[test]
fn a_doubt_names_its_first_record_among_many_keys() {
    let input: String = (1..=6)
        .map(|key| format!("{{\"k\":{key},\"v\":\"x\"}}\n"))
        .collect();
    pipe(input, &["match", "SEQ(a x, a y) WHERE [k] and x.v > 1"])
        .says("in 6 records, first at stdin:1");
}

#[test]
fn cells_that_no_number_holds_are_keys_of_their_own() {
    let long = "1234567890".repeat(4);
    let rows = format!(
        "type,k\na,12e345\nb,99e999\na,0e1234\nb,0e9876\na,{long}1\nb,{long}2\na,0.0E+00\nb,0\n"
    );
    pipe(
        rows,
        &[
            "match",
            "SEQ(a x, b y) WHERE [k] RETURN y.k as string",
            "-i",
            "csv",
        ],
    )
    .gives(0, "\"0\"\n");
}

#[test]
fn long_lists_count_against_the_limit_on_runs() {
    let events = "{\"type\":\"a\"}\n".repeat(400);
    let run = |pattern| pipe(&events, &["match", pattern, "--max-runs", "1000", "-c"]);
    let unshared = "SEQ(a+ x[], b y) WHERE x[i].type == x[1].type";
    assert_eq!(run(unshared).says("--max-runs").status, 2);
    pipe(
        &events,
        &[
            "match",
            &format!("{unshared} WITHIN 100 events"),
            "--max-runs",
            "1000",
            "-c",
        ],
    )
    .gives(1, "0\n");
    run("SEQ(a+ x[], b y)").gives(1, "0\n");
    pipe(&events, &["match", "SEQ(a+ x[], b y)", "--max-runs", "300"])
        .gives(2, "")
        .says("--max-runs");
}

#[test]
fn a_flood_of_failures_is_one_match() {
    let input = keyed(&[&["bad 1 0"; 20_000][..], &["ok 1 1"]].concat());
    let pattern = "SEQ(bad{5,} f[], ok s) WHERE [k] WITHIN 10 minutes AFTER MATCH SKIP PAST LAST RETURN f.LEN";
    timed(&input, pattern, &[]).gives(0, "20000\n");
}

#[test]
fn distinct_values_are_counted_as_unique_counts_them() {
    let input = keyed(&["a 7 0", "a 7.0 0", "a \"7\" 0", "a null 0", "b 1 0"]);
    let pattern = "SEQ(a+ x[], b y) WHERE count(unique(x.k)) > 1 \
                   RETURN [count(unique(x.k)), count(unique(x map (e => e.k)))]";
    timed(&input, pattern, &[]).gives(0, "[3,3]\n[3,3]\n[2,2]\n");
}

#[test]
fn suppress_gives_a_key_one_match_in_its_time() {
    let input = keyed(&["a 1 0", "a 2 1", "a 1 9", "a 1 10", "a 2 10", "a 1 19"]);
    for clauses in [
        "SUPPRESS 10 seconds",
        "WITHIN 1s suppress 10s AFTER MATCH SKIP PAST LAST",
        "WITHIN 1s AFTER MATCH SKIP PAST LAST SUPPRESS 10 seconds",
    ] {
        let pattern = format!("SEQ(a x) WHERE [k] {clauses} RETURN [x.k, x.ts]");
        timed(&input, &pattern, &[]).gives(0, "[1,0]\n[2,1]\n[1,10]\n");
    }
    for length in ["5 events", "0 seconds", "5"] {
        timed(&input, &format!("SEQ(a x) SUPPRESS {length}"), &[])
            .gives(2, "")
            .says("not a length of time");
    }
    timed(
        &input,
        "SEQ(a x) WHERE [k] SUPPRESS 1 hour RETURN x.k",
        &["--max-runs", "1"],
    )
    .says("has 2 suppressed keys");
}

#[test]
fn suppress_needs_events_with_a_time() {
    pipe(events("a a"), &["match", "SEQ(a x) SUPPRESS 1 hour"])
        .gives(2, "")
        .says("the events have none");
}

#[test]
fn a_partition_may_be_computed() {
    let input = keyed(&["a \"Ann\" 0", "a \"Bob\" 1", "b \"ANN\" 2"]);
    let run = |input: &str, key| {
        timed(
            input,
            &format!("SEQ(a x, b y) WHERE [{key}] RETURN x.k"),
            &[],
        )
    };
    run(&input, "lower(k)").gives(0, "\"Ann\"\n");
    run(&input, "ip ?? upper(k)").gives(0, "\"Ann\"\n");
    run(&input, "lower(user)")
        .gives(2, "")
        .says("events without `lower(user)` would match");
    run(&input, "lower(x.k)")
        .gives(2, "")
        .says("write it without a step");
    run(&input, "'k'")
        .gives(2, "")
        .says("the same for every event");
    run(&input, "k + uuid()")
        .gives(2, "")
        .says("not on `uuid()`");
}

#[test]
fn a_call_that_could_be_about_each_element_or_the_list_is_refused_with_a_spelling_that_works() {
    let input = ["Ann", "ann", "Bob", "Cy"]
        .map(|user| format!("{{\"type\":\"a\",\"user\":\"{user}\",\"n\":2}}\n"))
        .concat();
    let run = |condition: &str| {
        let pattern = format!("SEQ(a{{4}} f[]) WHERE {condition}");
        pipe(&input, &["match", "-c", &pattern])
    };
    for (call, whole, value) in [
        (
            "unique(lower(f.user))",
            "unique(f map (x => lower(x.user)))",
            "['ann', 'bob', 'cy']",
        ),
        (
            "unique([f.n, f.n])",
            "unique(f map (x => [x.n, x.n]))",
            "[[2, 2]]",
        ),
        ("unique(f.n)", "unique(f[..].n)", "[2]"),
        ("len(f.user)", "f.LEN", "4"),
        ("sum(f.n * 8)", "sum(f map (x => x.n * 8))", "64"),
        ("max((f.n + 1) * 2)", "max(f map (x => (x.n + 1) * 2))", "6"),
        (
            "count(f.user == 'Cy')",
            "count(f filter (x => x.user == 'Cy'))",
            "1",
        ),
        (
            "count(f.n filter (x > 1))",
            "count(f[..].n filter (x > 1))",
            "4",
        ),
    ] {
        run(&format!("{call} == {value}"))
            .gives(2, "")
            .says(&format!("write `{whole}`"));
        run(&format!("{whole} == {value}")).gives(0, "1\n");
    }
    let spray = run("count(unique(lower(f.user))) >= 3").gives(2, "");
    assert_eq!(spray.err.matches("error").count(), 1);
    for of_each in [
        "len(f[1].user) >= 2 and len(f[i].user) >= 2",
        "len(lower(f.user)) >= 2",
        "max(f.n, 1) == 2 and sum([f.n, f.n]) == 4",
        "count([1, 2] filter (x == f.n)) == 1",
    ] {
        run(of_each).gives(0, "1\n");
    }
}
