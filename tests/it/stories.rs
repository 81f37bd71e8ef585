//! `run` and `test`: what they print, and all that must not pass.

use crate::engine::passes;
use crate::scratch::{Ran, Scratch};

const SHOP: &str = "\
$when cart.checkout (total > 0, plan ?= 'free')
=> (due = if plan == 'pro' then total * 90% else total)
=> pay.charge (amount = due)
=> $if (payload == 'ok') mail.receipt (due)
=> $else cart.hold (reason = payload)
$mock pay.charge (amount <= 1000) => (payload = 'ok')
$mock pay.charge (amount > 1000) => (payload = 'declined')
$when cart.view => (shown = false)
$when cart.audit (user.rloe != 'admin') => audit.log
$when cart.divide (n) => (share = 1 / n)
$when cart.gift => pay.charge () => $if (payload == 'ok') mail.receipt
";

pub fn project(spec: &str, story: &str) -> Scratch {
    Scratch::new()
        .file("specs/shop.spec", spec)
        .file("stories/shop.story", story)
}

fn test(story: &str) -> Ran {
    project(SHOP, story).run(&["test"])
}

#[test]
fn the_examples_pass_and_notice_every_change() {
    let ran = assert_cmd::Command::new(env!("CARGO_BIN_EXE_verdict"))
        .args(["test", "--mutate", "--fail-under", "100"])
        .assert();
    ran.success().stderr("");
}

#[test]
fn a_failure_explains_itself() {
    let ran = test(
        "## Wrong argument
$send cart.checkout (total = 200, plan = 'pro')
$expect pay.charge (amount == 200)
$expect (due == 200)
$expect (dues == 180)
$expect not mail.receipt
$expect 2 times pay.charge
$expect mail.receipt then pay.charge
$expect cart.hold
$expect error

## The rule nearly fires
$send cart.checkout (total = 0)
$expect mail.receipt

## An error
$send cart.divide (n = 0)
$expect (share > 0)
",
    );
    assert_eq!(ran.status, 1);
    insta::assert_snapshot!(ran.out);
}

#[test]
fn nothing_passes_by_accident() {
    let checkout = "$send cart.checkout (total = 5)\n";
    let failures = [
        ("$send cart.view\n$expect (shown)", "`shown` is false"),
        ("$expect (dues != 1)", "did you mean `due`?"),
        ("$expect not (dues)", "did you mean `due`?"),
        (
            "$expect not pay.charge (amuont > 1)",
            "did you mean `amount`?",
        ),
        ("$expect mail.receipt (total == 5)", "`total` is absent"),
        (
            "$expect mail.receipt (due == 5 && total == 5)",
            "`total` is absent",
        ),
        (
            "$val total = 5\n$expect mail.receipt (total == 5)",
            "`total` is absent",
        ),
        ("$val none = 0\n$expect (none)", "`none` is 0"),
        ("$expect cart.checkout", "no cart.checkout was sent"),
        ("$expect (due == 5) $if (dues > 1)", "doubtful"),
        ("$send cart.view\n$expect (payload == 'ok')", "left over"),
        ("$send cart.view\n$expect (payload)", "left over"),
        (
            "$send cart.audit (user = {role: 'admin'})\n$expect audit.log",
            "did you mean `user.role`?",
        ),
        (
            "$send cart.divide (n = 0)\n$expect (n == 0)",
            "division by zero",
        ),
        (
            "$send cart.divide (n = 0)\n$expect error (code == 404)",
            "ended in error 500",
        ),
        (
            "$send cart.gift\n$expect pay.charge",
            "no rule answered pay.charge",
        ),
        (
            "$val big = 5000\n$send cart.checkout (total = bigg)",
            "did you mean `big`?",
        ),
        (
            "$send cart.checkout (total = 5, plan = pro)",
            "text goes in quotes",
        ),
        (
            "$cases\n|total|due|\n|-|-|\n|0|9|\n$send cart.checkout (row.asAttrs)\n$expect (due == row.due)",
            "with itself",
        ),
        (
            "$given {age: 17}\n$expect not (aeg >= 18)",
            "did you mean `age`?",
        ),
    ];
    for (story, reason) in failures {
        let ran = test(&format!("{checkout}$expect pay.charge\n{story}"));
        assert!(
            ran.status == 1 && ran.out.contains(reason) && ran.out.ends_with(" passed, 1 failed\n"),
            "{story}: {ran:#?}"
        );
    }
}

#[test]
fn what_tests_nothing_is_an_error() {
    let none = "✗ the suite  (did not load)\n0 passed, 0 failed\n";
    let project = project(SHOP, "$send cart.view").file("empty/notes.md", "# Notes");
    assert_eq!(project.run(&["test"]).says("has no `$expect`").status, 2);
    assert_eq!(project.run(&["run", "stories/shop.story"]).status, 0);
    project
        .run(&["test", "empty"])
        .gives(2, none)
        .says("no story in empty");
    project
        .run(&["test", "gone"])
        .gives(2, none)
        .says("cannot read gone");
    project
        .run(&["test", "--filter", "nothing"])
        .gives(2, none)
        .says("selects no");
    project
        .run(&["test", "-s", "gone.spec"])
        .gives(2, none)
        .says("cannot read gone.spec");
    assert_eq!(
        test("$given 'gone.json'\n$expect (a)")
            .says("gone.json")
            .status,
        2
    );
}

#[test]
fn a_story_that_does_not_load_leaves_the_others_to_run() {
    let ran = project(SHOP, "$send cart.view (")
        .file("stories/z.story", "$send cart.view\n$expect not (shown)")
        .run(&["test"]);
    ran.gives(2, "✗ stories/shop.story  (did not load)\n✓ stories/z.story  (1 passed)\n\n1 passed, 0 failed\n")
        .says("stories/shop.story:1:17");
}

#[test]
fn markdown_is_a_story_or_a_spec_by_its_directives() {
    let project = Scratch::new()
        .file(
            "team/specs/deep/rules.md",
            "# Rules\r\n\r\n```verdict\r\n$when a.b\r\n=> c.d\r\n```\r\n",
        )
        .file("team/docs/guide.md", "# No directives")
        .file(
            "team/docs/more/flow.md",
            "\u{feff}$when c.d => e.f\n$send a.b\n$expect c.d then e.f",
        );
    project.run(&["test", "team"]).gives(
        0,
        "✓ team/docs/more/flow.md  (1 passed)\n\n1 passed, 0 failed\n",
    );
    assert_eq!(
        project
            .file("team/docs/slip.md", "$sned a.b")
            .run(&["test", "team"])
            .says("`$send`")
            .status,
        2
    );
}

#[test]
fn cases_start_from_the_same_state() {
    passes(
        "$when add (n: Number) => ctx.set (total = total + n)\n$when list => (payload = [1, 2])",
        "$val total = 10
         $cases
         | n   | sum | note | tags     |
         |-----|:---:|------|----------|
         | 1   | 11  | 010  | ['a\\|b'] |
         | 2.5 | 12.5|      | ['a\\|b'] |

         $send add (n = row.n)
         $expect (total == row.sum, row.tags == ['a|b'])
         $expect (row.note == null && row.note == '' || row.note == 10 && row.note == '010' && row.note != '10')
         # After
         $send add (n = 1)
         $send add (n = 1)
         $expect (total == 12)
         $expect overall 2 times ctx.set
         $expect 1 times ctx.set
         # One send for all the rows
         $send list
         $cases
         n | m
         1 | 2
         $expect (payload == [row.n, row.m])",
    );
}

#[test]
fn each_row_is_reported_on_its_own() {
    let story = "$cases 'rows.csv'\n$send cart.checkout (total = row.total)\n$expect (due == row.due) $if (row.due is defined)";
    let ran = project(SHOP, story)
        .file("stories/rows.csv", "total;due\n1;1\n2;3\n4;\n")
        .run(&["test"]);
    assert!(
        ran.out.contains("row 2: total = 2, due = 3") && !ran.out.contains("row 1"),
        "{}",
        ran.out
    );
    assert!(ran.out.ends_with("\n1 passed, 1 failed, 1 skipped\n"));
}

#[test]
fn filter_and_fail_fast_narrow_the_run() {
    let project = project(
        SHOP,
        "# First\n$send cart.view\n$expect (shown)\n# Second\n$send cart.view\n$expect not (shown)\n# Third\n$send cart.view\n$expect (shown)",
    );
    let last_line = |flags: &[&str]| {
        project
            .run(&[&["test"], flags].concat())
            .out
            .lines()
            .last()
            .map(String::from)
            .unwrap()
    };
    assert_eq!(last_line(&[]), "1 passed, 2 failed");
    assert_eq!(last_line(&["--filter", "second"]), "1 passed, 0 failed");
    assert_eq!(last_line(&["--filter", "shop.story"]), "1 passed, 2 failed");
    assert_eq!(last_line(&["--fail-fast"]), "0 passed, 1 failed");
}

#[test]
fn near_spellings_are_pointed_out() {
    let spec = "$when go => mail.sned => (coupon = 1)\n$when mail.send => (x = 1)";
    let ran = project(
        spec,
        "$mock mail.snde\n$send go\n$expect (cuopon is undefined)",
    )
    .run(&["test"]);
    assert!(
        ran.out.contains("did you mean `coupon`?") && ran.out.ends_with("\n0 passed, 2 failed\n"),
        "{}",
        ran.out
    );
    ran.says("did you mean `mail.send`?")
        .says("nothing sends `mail.snde`");
}

#[test]
fn huge_and_deep_traces_are_folded() {
    let spec = "$when down (n > 0) => down (n = n - 1)\n$when wide => ctx.foreach (list = [1..5000], item = 'n', msg = 'one')\n$when loop => loop";
    let project = project(spec, "$send down (n = 5000)\n$send wide\n$send loop");
    let ran = project.run(&["run", "stories/shop.story"]);
    assert!(
        ran.out.lines().count() < 300
            && ran.out.contains("… 4984 more messages")
            && ran.out.contains("one (n = 5000)"),
        "{}",
        ran.out
    );
    assert!(ran.out.contains("the cycle is loop → loop") && ran.status == 1);
    assert!(
        project
            .run(&["run", "stories/shop.story", "--unfold"])
            .out
            .contains("[10000] └─ down (n = 0)")
    );
}

#[test]
fn control_characters_in_data_are_escaped() {
    let ran = project(
        "$when go (s) => ctx.echo (s) => diesel.throw (msg = s)",
        "# \u{1b}[2J\n$send go (s = \"\\u001b[31m\\u009b\\r\")\n$expect (s == '\u{1b}')",
    )
    .run(&["test"]);
    assert!(
        ran.status == 1 && !ran.out.contains(['\u{1b}', '\u{9b}', '\r']),
        "{:?}",
        ran.out
    );
}

#[test]
fn coverage_lists_what_never_ran() {
    let project = project(
        SHOP,
        "$send cart.checkout (total = 5)\n$expect mail.receipt",
    );
    insta::assert_snapshot!(project.run(&["test", "--coverage"]).out);
    assert_eq!(
        project
            .run(&["test", "--fail-under", "50"])
            .says("under 50%")
            .status,
        1
    );
    assert_eq!(project.run(&["test", "--fail-under", "20"]).status, 0);
}

#[test]
fn mutation_lists_the_changes_that_no_story_noticed() {
    let spec = "$when age.check (age >= 18 && country == 'PT') => allow => audit (fee = age * 2)\n$when count (n > 0) => count (n = n - 1)";
    let story = "$send age.check (age = 30, country = 'PT')\n$expect allow\n$send count (n = 2)\n$expect 2 times count";
    let ran = project(spec, story).run(&["test", "--mutate"]);
    assert_eq!(ran.status, 1);
    insta::assert_snapshot!(ran.out);
    assert_eq!(
        project(spec, "$send count (n = 0)\n$expect count")
            .run(&["test", "--mutate"])
            .says("must pass first")
            .status,
        1
    );
}

#[test]
fn a_slip_that_keeps_a_test_from_testing_is_pointed_out() {
    let slips = [
        (
            "$when go (total > 1) => flag",
            "$send go (totl = 5)\n$expect not flag",
            "came with `totl` and no `total`",
            1,
        ),
        (
            "$when go => $if (statsu != 'x') ok",
            "$send go (status = 'x')\n$expect ok",
            "did you mean `status`?",
            1,
        ),
        (
            "$when go (n > 0) => hold",
            "$send go (n = '1,500')\n$expect not hold",
            "no rule fired",
            1,
        ),
        (
            "$val k = 2\n$when go => (x = k)",
            "$send go (k = 5)\n$expect (x == 5)",
            "and not this argument",
            1,
        ),
        (
            "$when go => ask",
            "$cases\n|v|\n|-|\n|1|\n$mock ask => (x = row.w)\n$send go\n$expect ask",
            "no row has `w`",
            2,
        ),
        (
            "$when go => ok",
            "$cases\n|v|\n|-|\n|1|\n$send go\n$expect ok\n\n|2|",
            "cut off",
            2,
        ),
        (
            "$when go => (fee = totl * 2)",
            "$send go (total = 5)\n$expect error",
            "did you mean `total`?",
            1,
        ),
        (
            "$when *.* => (x = 1)\n$when a.paid => ok",
            "$send a.piad\n$expect not ok",
            "did you mean `a.paid`?",
            1,
        ),
        (
            "$when go => diesel.return => ok",
            "$send go\n$expect ok",
            "nothing handles `diesel.return`",
            0,
        ),
        (
            "$when go => ok",
            "$send go\n$expect ok $if (false)",
            "was skipped",
            2,
        ),
        (
            "$val a = 1\n$val b = a * 2",
            "$val a = 2\n$given {}\n$expect (b == 2)",
            "stays as it is",
            0,
        ),
        (
            "$when go (gone != 1, statsu != 'x') => ok",
            "$send go (status = 'x')\n$expect ok",
            "no `statsu`",
            1,
        ),
        (
            "$when go => ok",
            "$send go\n$expect ok (total == total)",
            "with itself",
            2,
        ),
        (
            "$when go => ok",
            "$send go\n# Next\n$expect overall ok",
            "no `$send` between",
            2,
        ),
    ];
    for (spec, story, said, status) in slips {
        let ran = project(spec, story).run(&["test"]);
        let is_said = ran.err.contains(said) || status == 1 && ran.out.contains(said);
        assert!(ran.status == status && is_said, "{story}: {ran:#?}");
    }
    let misnamed = project("$when go => ok", "$send go\n$expect ok")
        .file("stories/b.spec", "$send go\n$expect no");
    assert_eq!(misnamed.run(&["test"]).says("never run").status, 2);
    let sound =
        || project("$when go => ok", "$send go\n$expect ok").file("stories/data.store", "{}");
    for name in [
        "stories/b.stroy",
        "stories/b.stories",
        "stories/b.story.txt",
        "specs/b.spce",
    ] {
        assert_eq!(
            sound()
                .file(name, "$when a => b")
                .run(&["test"])
                .says("is never read")
                .status,
            2,
            "{name}"
        );
    }
    let literate = sound().file("specs/b.md", "$when a => b\n\n$send a\n$expect b");
    assert_eq!(
        literate.run(&["test"]).says("not among the specs").status,
        0
    );
}

#[test]
fn code_that_lost_its_mark_is_not_prose() {
    let story = |line: &str| {
        test(&format!(
            "$send cart.checkout (total = 5)\n$expect mail.receipt\n{line}"
        ))
        .status
    };
    let slips = [
        "expect cart.hold",
        "\nexpect not a.b",
        "\nsend a.b (x = 1)",
        "not a.b",
        "$ expct cart.hold",
    ];
    for line in slips
        .into_iter()
        .chain(["$$expect a.b", "$\texpect a.b", "- [ ] $expect a.b"])
    {
        assert_eq!(story(line), 2, "{line}");
    }
    for prose in [
        "\nsend it to a.b",
        "when cart.hold is sent, we wait",
        "$$ x^2 $$",
        "not always",
    ] {
        assert_eq!(story(prose), 0, "{prose}");
    }
    for (step, status) in [("else c.d", 0), ("if (true) c.d", 2), ("= > c.d", 2)] {
        let spec = format!("$when go => $if (false) a.b\n{step}");
        assert_eq!(
            project(&spec, "$send go\n$expect c.d")
                .run(&["test"])
                .status,
            status,
            "{step}"
        );
    }
    let rows = "$cases\nv | w\n-|-\n1 | 1\n\n2 | 3\n\n$given {}\n$expect (row.v == row.w)\n\n| a |\n|---|\n| table |";
    assert!(test(rows).out.ends_with("\n1 passed, 1 failed\n"));
}

#[test]
fn a_filter_takes_in_subheadings() {
    let story = "# Refunds\n$send cart.view\n## Partial\n$send cart.view\n$expect (shown)\n# Other\n$send cart.view\n$expect not (shown)";
    assert!(
        project(SHOP, story)
            .run(&["test", "--filter", "refunds"])
            .out
            .ends_with("\n0 passed, 1 failed\n")
    );
}

#[test]
fn a_limit_is_one_error_however_many_flows_meet_it() {
    let ran = project("$when go ==> go ==> go", "$send go").run(&[
        "run",
        "stories/shop.story",
        "--max-depth",
        "50",
    ]);
    assert!(ran.out.ends_with("\n0 passed, 1 failed\n"), "{}", ran.out);
}

#[test]
fn defaults_and_mocks_last_as_long_as_they_should() {
    passes(
        "$msg go (n ?= 1)\n$when go => ask",
        "$mock ask () => (payload = 'plain')
         $cases
         | v |
         | 5 |
         $mock ask => (payload = row.v)
         $send go
         $expect (payload == 5, n == 1)
         # After
         $send go
         $expect (payload == 'plain')",
    );
}

#[test]
fn a_story_among_the_specs_is_run_too() {
    let project = project("$when a => b", "$send a\n$expect b")
        .file("specs/more.story", "$send a\n$expect not b");
    assert!(
        project
            .run(&["test"])
            .out
            .ends_with("\n1 passed, 1 failed\n")
    );
}

#[test]
fn overall_sees_the_sends_of_its_heading_and_of_its_own_row() {
    let story = "
$send ask (n = 1)
$send ask (n = 2)
$expect overall 2 times told
$expect overall told (n == 1)
$expect overall not other

$cases
| n |
|---|
| 3 |
| 4 |

$send ask (n = row.n)
$expect overall 3 times told
$expect overall told (n == 3)

# Another heading
$send ask (n = 5)
$send ask (n = 0)
$expect overall 1 times told
$expect overall told (n == 1)
$expect overall not other
";
    let spec = "$when ask (n > 0) => told (n)\n$when ask (n == 0) => other";
    let engine = verdict::Engine::builder().spec("a.spec", spec).build();
    let result = engine.unwrap().run_story("a.story", story);
    let failed = result
        .checks()
        .filter(|check| check.status != verdict::story::Status::Passed);
    let lines: Vec<_> = failed.map(|check| check.span.line()).collect();
    assert_eq!((lines, result.totals().passed), (vec![16, 22, 23], 7));
}
