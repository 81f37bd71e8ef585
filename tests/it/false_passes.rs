//! A story never passes on a slip.

use crate::scratch::Scratch;
use crate::stories::project;

const PATTERN: &str = "$pattern big.pair\n  PATTERN SEQ(pay a, pay b) WHERE a.amount > aml(b) WITHIN 1 hour\n$def aml(b) = 5";

const LIMITS: &str = "$val lim = {gold: 1}\n$when go (n > lim[tier]) => flag => (payload = 'no')\n$when <fallback> go => (payload = 'yes')";

#[test]
fn these_fail() {
    for (spec, story, said) in [
        (
            "$when go (amuont > 1) => flag",
            "$send go (amount = 5)\n$expect not flag",
            "did you mean `amount`?",
        ),
        (
            "$when go (amuont) => flag",
            "$send go (amount = 5)\n$expect not flag",
            "came with `amount`",
        ),
        (
            "$when go (amuont == 1) => flag\n$when go => ok",
            "$send go (amount = 1)\n$expect ok",
            "did you mean `amount`?",
        ),
        (
            "$when go (xs exists (p => p.rooot)) => flag => ok\n$when go => ok",
            "$send go (xs = [{root: true}])\n$expect ok",
            "`p.root`",
        ),
        (
            "$when go => (x = reasn is empty)",
            "$send go (reason = 'a')\n$expect (x)",
            "did you mean `reason`?",
        ),
        (
            "$when go (n > limit) => flag",
            "$send go (n = 5)\n$expect not flag",
            "`limit` is absent",
        ),
        (
            "$when go (n > limit) => mid\n$when mid => flag",
            "$send go (n = 5)\n$expect 0 times flag",
            "`limit` is absent",
        ),
        (
            "$when go => $if (user.level > 1) flag",
            "$send go (user = {})\n$expect not flag",
            "`user.level` is absent",
        ),
        (
            "$when go (vip == true) => flag",
            "$send go (vip = 'yes')\n$expect not flag",
            "`vip` is text",
        ),
        (
            "$when go => (big = n > limit) => $if (big) flag",
            "$send go (n = 5)\n$expect not flag",
            "`limit` is absent",
        ),
        (
            "$when go => (payload = n > limit)",
            "$send go (n = 5)\n$expect (payload == false)",
            "`limit` is absent",
        ),
        (
            "$when go => (payload = {reasons: [1]})",
            "$send go\n$expect (payload.reason is empty)",
            "`payload.reasons`",
        ),
        (
            "$when go => out (notes = 1)",
            "$send go\n$expect out (this.note == null)",
            "did you mean",
        ),
        (
            "$when go => mail.sned => ok\n$when mail.send => a.b",
            "$send go\n$expect ok",
            "did you mean `mail.send`?",
        ),
        (
            PATTERN,
            "$send pay (amount = 'x')\n$send pay (amount = 'y')\n$expect not big.pair",
            "a doubt stopped a pattern",
        ),
        (
            "$when go (a) => (x = a * rate)",
            "$send go (a = 1)\n$expect error",
            "`rate` is absent",
        ),
        (
            "$val max_amount = 5\n$when go => ok",
            "$val max_amont = 10\n$send go\n$expect ok",
            "`max_amount`?",
        ),
        (
            "$when go (n: Number) => flag",
            "$send go (n = '1')\n$expect not flag",
            "`n` is text",
        ),
        (
            LIMITS,
            "$send go (n = 9, tier = 'tin')\n$expect (payload == 'yes')",
            "`lim[tier]` is absent",
        ),
        (
            LIMITS,
            "$send go (n = 9, tier = 'tin')\n$expect not flag",
            "`lim[tier]` is absent",
        ),
        (
            PATTERN,
            "$send pay (amonut = 9)\n$expect not big.pair",
            "came with `amonut`",
        ),
    ] {
        let ran = project(spec, story).run(&["test"]);
        assert!(
            ran.status == 1 && ran.out.contains(said),
            "{spec}\n{story}: {ran:#?}"
        );
    }
}

#[test]
fn an_absence_that_the_story_means_passes() {
    for (spec, story) in [
        (
            "$when go (name == 'Jo') => flag",
            "$send go\n$expect not flag\n$send go (name = 'Jo')\n$expect flag",
        ),
        (
            "$when go (name?, name == 'Jo') => flag",
            "$send go (names = 1)\n$expect not flag",
        ),
        (
            "$msg go (name?)\n$when go => $if (name == 'Jo') flag",
            "$send go\n$expect not flag",
        ),
        (
            "$when go (name == 'Jo') => flag",
            "$send go (name = null)\n$expect not flag",
        ),
        (
            "$when go (n > limit, n < 0) => flag",
            "$send go (n = 5)\n$expect not flag",
        ),
        (
            "$when go (kind == 'bulk', items > 1) => flag",
            "$send go (kind = 'one', item = 3)\n$expect not flag",
        ),
        (
            "$when go (gone > 1) => other\n$when go (n > 9) => flag",
            "$send go (n = 5)\n$expect not flag",
        ),
        (
            "$msg mail.sned\n$when go => mail.sned\n$when mail.send => a.b",
            "$send go\n$expect mail.sned",
        ),
    ] {
        let ran = project(spec, story).run(&["test"]);
        assert_eq!(ran.status, 0, "{spec}\n{story}: {ran:#?}");
    }
}

#[test]
fn given_judges_each_record_of_a_file() {
    let story = "$given 'a.yaml'\n$expect (n < 3)\n$given {n: 1}\n$expect (n == 1)";
    let ran = project("", story)
        .file("stories/a.yaml", "n: 1\n---\nn: 5\n---\nn: 2\n")
        .run(&["test"]);
    assert!(
        ran.out.contains("(record 2)") && ran.out.ends_with("\n3 passed, 1 failed\n"),
        "{}",
        ran.out
    );
    assert_eq!(
        project("", "$given 'a.csv'\n$expect (n)")
            .file("stories/a.csv", "n\n")
            .run(&["test"])
            .says("no records")
            .status,
        2
    );
}

#[test]
fn check_and_a_strict_test_fail_on_these_warnings() {
    for (spec, story, said) in [
        (
            "$when go => ok",
            "$cases\n|n|fee|\n|-|-|\n|1|2|\n$send go (n = row.n)\n$expect ok",
            "reads the column `fee`",
        ),
        (
            "$when go => a.b\n$mock go (n > 0) => ok",
            "$send go (n = 1)\n$expect ok",
            "tests only the mock",
        ),
    ] {
        let project = project(spec, story);
        assert_eq!(project.run(&["test"]).says(said).status, 0);
        assert_eq!(project.run(&["check"]).says(said).status, 1);
        let strict = project
            .run(&["test", "--strict", "--format", "tap"])
            .says("there is 1 warning");
        assert!(strict.status == 1 && strict.out.contains("not ok"));
    }
}

#[test]
fn a_sample_shows_slips_in_lambdas_patterns_and_statements() {
    let sample = r#"{"type": "pay", "amount": 1, "user": "a", "pods": [{"privileged": true}]}"#;
    for (spec, said) in [
        (
            "$when event (pods exists (p => p.priviledged == true)) => a.b",
            "did you mean `p.privileged`?",
        ),
        (
            "$def bad(p) = p.priviledged\n$when event (pods exists (bad(x))) => a.b",
            "did you mean `p.privileged`?",
        ),
        (
            "$when event (pods[0].priviledged) => a.b",
            "did you mean `pods[0].privileged`?",
        ),
        (
            "$when event (pods all (x.privileged == 'no')) => a.b",
            "a type that this can test",
        ),
        (
            "$pattern a.b\n  PATTERN SEQ(pay a, pay b) WHERE b.amonut > 1",
            "did you mean `amount`?",
        ),
        (
            "$epl a.b\n  select count(distinct usre) as n from iotEvent",
            "did you mean `user`?",
        ),
    ] {
        let scratch = Scratch::new().file("a.spec", spec).file("a.json", sample);
        assert_eq!(
            scratch
                .run(&["check", "a.spec", "--sample", "a.json"])
                .says(said)
                .status,
            1,
            "{spec}"
        );
    }
}

#[test]
fn a_line_below_a_directive_is_not_dropped() {
    let check = |below: &str| {
        Scratch::new()
            .file("a.spec", format!("$def net() = base\n{below}\n"))
            .run(&["check", "a.spec"])
    };
    for below in [
        "- discount",
        "* 2",
        "/ 12",
        "+fee",
        "% 7",
        "> 5",
        "== 1",
        "// why\n- discount",
        "in [1, 2]",
    ] {
        assert_eq!(
            check(below)
                .says("indent it, or put a blank line above")
                .status,
            2,
            "{below}"
        );
    }
    for below in [
        "  - discount",
        "\n- a bullet",
        "---",
        "**Note** this",
        "<!-- a note -->",
        "in short, prose",
    ] {
        assert_eq!(check(below).status, 0, "{below}");
    }
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_hides_no_failure() {
    let project = project(
        "$when go (n > 1 && n < 0) => ok",
        "$send go (n = 1)\n$expect ok",
    );
    for args in [&["test"][..], &["check"], &["run", "stories/shop.story"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            project
                .command(args)
                .stdout(writer)
                .output()
                .unwrap()
                .status
                .code(),
            Some(1),
            "{args:?}"
        );
    }
}
