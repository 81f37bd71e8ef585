//! `verdict compare`: of rules, of specs, of revisions and on records.

use serde_json::{Value, json};

use crate::scratch::{Ran, Scratch};

const BANDS: &str = "\
$val adult = 18
$when <exclusive> age.band (age < adult) => (payload = 'minor')
$when <exclusive> age.band (age >= adult) => (payload = 'adult')
";

fn sides(old: &str, new: &str) -> Scratch {
    Scratch::new().file("old.spec", old).file("new.spec", new)
}

fn compare(old: &str, new: &str, flags: &[&str]) -> Ran {
    sides(old, new).run(&[&["compare", "old.spec", "new.spec"], flags].concat())
}

fn lines(ran: &Ran) -> Vec<Value> {
    let lines = ran.out.lines().map(serde_json::from_str);
    lines.collect::<Result<_, _>>().unwrap()
}

fn differences(old: &str, new: &str) -> Vec<Value> {
    let ran = compare(old, new, &["--format", "json"]);
    assert_eq!(ran.status, 1, "{}", ran.err);
    lines(&ran)
}

#[test]
fn two_rules_are_compared_on_every_record() {
    let rules = |old, new| Scratch::new().run(&["compare", "--rules", old, new]);
    rules("a > 1 && (b == 2 || b == 3)", "b in [3, 2] and 1 < a")
        .gives(0, "same: proved for every record\n");
    let ran = rules("not (age < 18)", "age >= 18");
    assert_eq!(ran.status, 1);
    assert!(ran.out.contains("when age is undefined") && ran.out.contains("example: {}"));
    let ran = rules("a * a >= 0", "a * a > -1");
    assert_eq!(ran.status, 2);
    assert!(
        ran.out.starts_with("unknown: `a * a` is beyond the solver"),
        "{}",
        ran.out
    );
}

#[test]
fn a_change_is_told_as_a_condition_with_an_example() {
    compare(BANDS, &BANDS.replace("18", "21"), &[]).gives(
        1,
        "message age.band: different\n  when age in [18..21)\n    example: {\"age\":18}\n    \
         old: \"adult\"\n    new: \"minor\"\n0 the same, 1 different, 0 unknown\n",
    );
}

#[test]
fn conditions_spell_out_variables_labels_and_whole_numbers() {
    let cases = [
        (
            "$when a.b (x: Number, y: Number)\n=> (sum = x + y)\n=> (payload = sum > 10)",
            ["> 10", "> 20"],
            "(x + y) > 10 and (x + y) <= 20",
        ),
        (
            "$def f(tier) = tier in ['gold']",
            ["'gold'", "'gold', 'silver', 'tin'"],
            "tier in [\"silver\", \"tin\"]",
        ),
        (
            "$table <first> t (n: Int) : (r)\n| n | r |\n|-|-|\n| < 120 | a |\n| - | b |",
            ["120", "125"],
            "n in [120..125)",
        ),
    ];
    for (old, [from, to], condition) in cases {
        let found = differences(old, &old.replace(from, to));
        let when = found[0]["when"].as_str().unwrap();
        assert_eq!(
            when.replace("\"tin\", \"silver\"", "\"silver\", \"tin\""),
            condition
        );
    }
}

#[test]
fn outputs_and_errors_are_part_of_a_result() {
    let alarm = "$when room.read (temp > 30) => alarm.ring (level = 1)";
    let found = differences(alarm, &alarm.replace("= 1", "= 2"));
    assert_eq!(
        found[0]["new_outputs"],
        json!([{"name": "alarm.ring", "arguments": {"level": 2}}])
    );
    let refusal = "$when a.b (x > 1) => diesel.throw (msg = 'no', code = 403)";
    let found = differences(refusal, &refusal.replace("403", "404"));
    assert_eq!(found[0]["new_error"], "no (code 404)");
}

#[test]
fn rules_that_became_a_table_are_proved_the_same() {
    let table = "$table band (age) : (r)\n| age | r |\n|-|-|\n| < 18 | minor |\n| >= 18 | adult |\n\n\
                 $when age.band (age) => (payload = band(age))";
    let rule = "$when age.band (age) => (payload = if age < 18 then 'minor' else 'adult')";
    compare(rule, table, &["--send", "age.band"]).gives(
        0,
        "message age.band: same: proved for every input\n1 the same, 0 different, 0 unknown\n",
    );
    assert_eq!(
        differences(rule, table),
        [json!({"name": "band", "change": "added", "example": null, "old": null, "new": null})]
    );
    assert_eq!(differences(table, rule)[0]["change"], "removed");
    assert_eq!(
        differences("$def f(a) = a", "$def f(a, b) = a")[0]["new"],
        "f(a, b)"
    );
    compare(rule, table, &["--send", "age.bnad"])
        .gives(2, "")
        .says("did you mean `age.band`?");
}

#[test]
fn a_missing_row_is_not_the_same_as_another_failure() {
    let old = "$table t (n: Int) : (r)\n| n | r |\n|-|-|\n| < 1 | a |\n";
    let found = differences(old, &format!("{old}| >= 1 | a |\n| >= 1 | b |\n"));
    assert_eq!(found[0]["when"], "n >= 1");
}

#[test]
fn a_function_keeps_its_arguments_apart_from_the_record() {
    let old = "$def field() = x\n$def f(x) = x == field()";
    let found = differences(old, "$def field() = x\n$def f(x) = x == x");
    assert_eq!(found[0]["name"], "f");
}

#[test]
fn what_is_not_modelled_is_the_same_only_if_all_that_it_reads_is() {
    let spec = "$val limits = load('limits.json')\n$val other = 1\n$def is_big(n) = n > limits.top\n\
                $policy small\n  require not is_big(size)\n";
    let run = |new: &str, top: &str| {
        let scratch = Scratch::new()
            .file("old/a.spec", spec)
            .file("old/limits.json", r#"{"top": 5}"#)
            .file("new/a.spec", new)
            .file("new/limits.json", format!(r#"{{"top": {top}}}"#));
        scratch
            .run(&["compare", "old", "new", "--send", "small"])
            .status
    };
    assert_eq!(
        run(&format!("# Notes\n\n{}", spec.replace("= 1", "= 2")), "5"),
        0
    );
    assert_eq!(run(spec, "6"), 2);
    assert_eq!(run(&spec.replace("n > ", "n >= "), "5"), 2);
    assert_eq!(
        run(&format!("{spec}\n$waive small because 'It is old'"), "5"),
        2
    );

    let pattern =
        "$val most = 5\n$pattern a.late\n  PATTERN SEQ(a x, b y) WHERE y.n > most WITHIN 5 minutes";
    assert_eq!(compare(pattern, pattern, &[]).status, 0);
    assert_eq!(
        compare(pattern, &pattern.replace("= 5", "= 6"), &[]).status,
        2
    );
}

#[test]
fn a_message_reads_hooks_wildcards_and_all_that_it_sends() {
    let spec = "$when a.b (x) => c.d\n$when c.d (x > 1) => (payload = 1)\n";
    let changes = [
        spec.replace("> 1", "> 2"),
        format!("{spec}$when c.* => (payload = 2)"),
        format!("{spec}$when diesel.before => diesel.throw (msg = 'closed')"),
        format!("{spec}$msg c.d (x: Int)"),
    ];
    for new in changes {
        assert_eq!(compare(spec, &new, &["--send", "a.b"]).status, 1, "{new}");
    }
}

#[test]
fn arguments_and_the_clock_reach_both_sides() {
    let old = "$def f(n) = n > $top";
    assert_eq!(
        compare(old, "$def f(n) = n >= $top", &["--arg", "top=5"]).status,
        1
    );
    assert_eq!(
        compare(old, "$def f(n) = $top < n", &["--arg", "top=5"]).status,
        0
    );
    let [old, new] = ["2026", "2027"].map(|year| format!("$def f() = now() > '{year}-01-01'"));
    assert_eq!(compare(&old, &new, &["--now", "2025-01-01"]).status, 0);
    assert!(
        compare(&old, &new, &[])
            .out
            .contains("where the time is 202")
    );
}

#[cfg(unix)]
#[test]
fn a_revision_has_the_used_specs_and_the_table_files_of_its_time() {
    let scratch = Scratch::new()
        .file(
            "team/specs/a.spec",
            "$use \"../../shared\"\n$when a.b (kg) => (payload = fee(kg))",
        )
        .file(
            "shared/fee.spec",
            "$table <first> fee (kg: Number) : (r) \"data/the fees.csv\"",
        )
        .file("shared/data/the fees.csv", "kg,r\n< 2,5\n-,9\n");
    let commit =
        "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a";
    assert_eq!(scratch.shell(commit).status, 0);
    let run =
        |scratch: &Scratch, rest: &str| scratch.shell(&format!("cd team && \"$0\" compare {rest}"));
    assert_eq!(run(&scratch, "git:HEAD specs").status, 0);

    let scratch = scratch
        .file("shared/data/the fees.csv", "kg,r\n< 3,5\n-,9\n")
        .file("team/new.spec", "$def f() = 1");
    let found = lines(&run(
        &scratch,
        "git:HEAD specs/a.spec --send a.b --format json",
    ));
    assert_eq!(found[0]["when"], "kg in [2..3)");
    assert_eq!((&found[0]["old"], &found[0]["new"]), (&json!(9), &json!(5)));
    assert_eq!(scratch.shell("git diff --cached --name-only").out, "");
    run(&scratch, "git:nowhere specs")
        .gives(2, "")
        .says("has no revision `nowhere`");
    run(&scratch, "git:--help specs")
        .gives(2, "")
        .says("has no revision `--help`");
    run(&scratch, "git:HEAD new.spec")
        .gives(2, "")
        .says("there is no spec at new.spec in git:HEAD");
}

#[test]
fn records_are_counted_by_kind_and_listed_by_their_kept_fields() {
    let scratch =
        sides(BANDS, &BANDS.replace("18", "21")).file("a.csv", "id,age\n1,17\n2,18\n3,20\n4,40\n");
    let run = |flags: &[&str]| {
        scratch.run(&[&["compare", "old.spec", "new.spec", "--data"], flags].concat())
    };
    run(&["a.csv"])
        .gives(1, "adult -> minor: 2\n2 of 4 records changed\n")
        .says_nothing();
    run(&["a.csv", "--keep", "id"]).gives(
        1,
        "id = 2: \"adult\" -> \"minor\"\nid = 3: \"adult\" -> \"minor\"\nadult -> minor: 2\n2 of 4 records changed\n",
    );
    let ran = run(&["a.csv", "--keep", "id,nmae", "--format", "json"]).says("no record has `nmae`");
    let first = &lines(&ran)[0];
    assert_eq!(
        (&first["id"], &first["line"], &first["new"]),
        (&json!(2), &json!(3), &json!("minor"))
    );

    let piped = |records: &str, flags: &[&str]| {
        scratch.pipe(
            records,
            &[&["compare", "old.spec", "new.spec", "--data", "-"], flags].concat(),
        )
    };
    piped("{\"age\": 30}\n", &[]).gives(0, "0 of 1 record changed\n");
    assert_eq!(
        piped("{\"aeg\": 19}\n", &[])
            .says("nothing was compared")
            .status,
        2
    );
    assert_eq!(piped("{\"age\": 19}\n{oops\n", &[]).status, 2);
    let many: String = (0..30_000)
        .map(|n| format!("{{\"age\": {}}}\n", n % 30))
        .collect();
    for threads in ["1", "3"] {
        piped(&many, &["-j", threads]).gives(
            1,
            "adult -> minor: 3,000\n3,000 of 30,000 records changed\n",
        );
    }
}

#[test]
fn amounts_do_not_make_a_kind_each() {
    let spec = "$when a.b (n) => (payload = {fee: n * 2, band: 'a'})\n$def f(n) = n";
    let scratch = sides(spec, &spec.replace("* 2", "* 3").replace("= n", "= n + 1"));
    let records: String = (1..=2000).map(|n| format!("{{\"n\": {n}}}\n")).collect();
    let run = |name| {
        scratch.pipe(
            &records,
            &[
                "compare", "old.spec", "new.spec", "--data", "-", "--send", name,
            ],
        )
    };
    run("a.b").gives(1, "fee higher: 2,000\n2,000 of 2,000 records changed\n");
    assert!(
        run("f")
            .out
            .ends_with("20 -> 21: 1\nother changes: 1,980\n2,000 of 2,000 records changed\n")
    );
}

#[test]
fn a_variable_that_a_message_leaves_is_part_of_its_result() {
    for step in ["ctx.set (cap = 100)", "(dieselScope.cap = 100)"] {
        let old =
            format!("$when limit.raise => {step}\n$when loan.ask (n) => (payload = n <= cap)");
        let found = differences(&old, &old.replace("100", "999"));
        assert_eq!(found[0]["old_variables"], json!({"cap": 100}));
        assert_eq!(found[0]["new_variables"], json!({"cap": 999}));
        assert_eq!(compare(&old, &old.replace("100", "99 + 1"), &[]).status, 0);
    }
}

#[cfg(unix)]
#[test]
fn a_revision_has_its_own_copy_of_a_shared_spec() {
    let project = Scratch::new()
        .file("specs/a.spec", "$val top ?= 1\n$def f(n) = n > top")
        .file("env/prod.spec", "$val top = 2");
    let ran = project.shell(
        "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm a && \
         echo '$val top = 3' > env/prod.spec && \"$0\" compare git:HEAD specs -s env/prod.spec",
    );
    assert_eq!(ran.status, 1, "{ran:?}");
}
