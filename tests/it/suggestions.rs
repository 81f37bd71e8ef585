//! What `test` proves of gaps in coverage and of surviving mutants, and the stories that it suggests for the rest.

use serde_json::Value;

use crate::scratch::{Ran, Scratch};

const BANDS: &str = "\
$when <exclusive> age.band (age < 18) => (payload = 'minor')
$when <exclusive> age.band (age >= 18) => (payload = 'adult')
";

const BOTH_BANDS: &str = "\
$send age.band (age = 17)
$expect (payload == 'minor')
$send age.band (age = 18)
$expect (payload == 'adult')
";

const ANYTHING: &str = "$given {}\n$expect (1 < 2)\n";

fn project(spec: &str, story: &str) -> Scratch {
    Scratch::new()
        .file("specs/a.spec", spec)
        .file("stories/a.story", story)
}

fn report(project: &Scratch) -> Value {
    let ran = project.run(&["test", "--coverage", "--mutate", "--format", "json"]);
    serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:?}"))
}

fn texts(list: &Value, key: &str) -> Vec<String> {
    let items = list.as_array().unwrap().iter();
    items
        .map(|item| item[key].as_str().unwrap().into())
        .collect()
}

#[track_caller]
fn shows(ran: Ran, status: i32, part: &str) {
    assert!(ran.status == status && ran.out.contains(part), "{ran:#?}");
}

/// Suggests a story for a spec that has none, and gives it once it has passed the strictest run.
#[track_caller]
fn completed(spec: &str) -> String {
    let project = Scratch::new().file("specs/a.spec", spec);
    let ran = project.run(&[
        "test",
        "--strict",
        "--fail-under",
        "100",
        "--suggest",
        "stories/all.story",
    ]);
    assert!(ran.status == 0 && ran.out.contains("Mutation:"), "{ran:#?}");
    project.read("stories/all.story")
}

#[test]
fn exclusive_rules_reach_full_coverage() {
    let project = project(BANDS, BOTH_BANDS);
    let args = [
        "test",
        "--strict",
        "--fail-under",
        "100",
        "--mutate",
        "--report",
        "lcov=lcov.info",
    ];
    shows(
        project.run(&args),
        0,
        "2 of 2 conditions; 1 impossible outcome left out)",
    );
    assert!(project.read("lcov.info").contains("BRF:3\nBRH:3\n"));
    let impossible = &report(&project)["coverage"]["impossible"];
    assert_eq!(texts(impossible, "text"), ["age >= 18"]);
    assert_eq!(impossible[0]["answer"], false);
}

#[test]
fn an_equivalent_mutant_is_left_out() {
    let spec = "$when cap (n: Number) => (payload = if n > 9 then 9 else n)";
    let story =
        "$send cap (n = 9.5)\n$expect (payload == 9)\n$send cap (n = 1)\n$expect (payload == 1)";
    let project = project(spec, story);
    shows(
        project.run(&["test", "--mutate"]),
        0,
        "3 of 3 changes (1 equivalent left out)",
    );
    assert_eq!(
        texts(&report(&project)["mutation"]["equivalent"], "change"),
        ["`n > 9` to `n >= 9`"]
    );
}

#[test]
fn nothing_that_a_story_could_show_is_left_out() {
    let specs = [
        // A story may mock the message in another way.
        "$when go => ask () => $if (payload > 5) big\n$mock ask => (payload = 1)",
        // It may override the `$val`.
        "$val is_on = false\n$when go => $if (is_on) big",
        // It may send the inner message, and call the function, with what no rule gives them.
        "$when go => inner (n = 1)\n$when inner (n > 5) => big",
        "$def is_big(n) = n > 5\n$when go => (payload = is_big(5))",
        // Text that spells 9 is passed on as text.
        "$when go (n) => (payload = if n > 9 then 9 else n)",
        // There are numbers between whole ones.
        "$when <exclusive> go (n <= 1) => small\n$when <exclusive> go (n >= 2) => big",
    ];
    for spec in specs {
        let report = report(&project(spec, ANYTHING));
        assert_eq!(
            report["coverage"]["impossible"],
            serde_json::json!([]),
            "{spec}"
        );
        assert_eq!(
            report["mutation"]["equivalent"],
            serde_json::json!([]),
            "{spec}"
        );
        completed(spec);
    }
}

#[test]
fn a_proof_allows_for_earlier_rules_and_for_versions() {
    let impossible = |spec: &str| {
        texts(
            &report(&project(spec, ANYTHING))["coverage"]["impossible"],
            "text",
        )
    };
    let negative = "$when go (n > 0) => $if (n < 0) odd";
    assert_eq!(impossible(negative), ["$if (n < 0) odd", "n < 0"]);
    assert!(impossible(&format!("$when go => (n = -1)\n{negative}")).is_empty());
    // The version 1.6 lies between the two.
    let between = "$when go (v > 1.5 && v > 1.25) => late";
    assert_eq!(impossible(between), ["v > 1.25"]);
    assert!(
        impossible(&format!(
            "$when start (t) => go (v = version(t))\n{between}"
        ))
        .is_empty()
    );
}

#[test]
fn a_proof_must_hold_with_every_set_of_specs() {
    let (first, second) = BANDS.split_once('\n').unwrap();
    let project = Scratch::new()
        .file("minor.spec", first)
        .file("adult.spec", second)
        .file(
            "stories/both.story",
            format!("$use '../minor.spec'\n$use '../adult.spec'\n{BOTH_BANDS}"),
        );
    shows(
        project.run(&["test", "--fail-under", "100"]),
        0,
        "1 impossible outcome",
    );
    let project = project.file(
        "stories/one.story",
        format!("$use '../adult.spec'\n{ANYTHING}"),
    );
    shows(
        project.run(&["test", "--fail-under", "100"]),
        1,
        "never false: age >= 18\n    $send age.band (age = ",
    );
}

#[test]
fn each_suggestion_closes_its_own_gap_or_mutant() {
    let spec = "$def fee(n) = if n >= 3 then 1 else 0\n\
        $when go (n > 1) => ask () => $if (payload == 'ok') done (fee = fee(n))\n\
        $policy small\n  when kind == 'box'\n  require size < 5";
    let before = report(&project(spec, ANYTHING));
    let with = |suggestion: &Value| report(&project(spec, suggestion["story"].as_str().unwrap()));
    let same_place = |list: &Value, wanted: &Value, key: &str| {
        let mut all = list.as_array().unwrap().iter();
        all.find(|own| own["at"] == wanted["at"] && own[key] == wanted[key])
            .cloned()
    };
    let survivors = before["mutation"]["survivors"].as_array().unwrap();
    assert!(survivors.len() > 10);
    for mutant in survivors.iter().step_by(3) {
        let after = with(&mutant["suggestion"]);
        assert_eq!(after["totals"]["failed"], 0);
        assert_eq!(
            same_place(&after["mutation"]["survivors"], mutant, "change"),
            None
        );
    }
    for item in before["coverage"]["items"]
        .as_array()
        .unwrap()
        .iter()
        .step_by(3)
    {
        let after = with(&item["suggestions"][0]);
        assert_ne!(
            same_place(&after["coverage"]["items"], item, "kind").unwrap()["trues"],
            0
        );
    }
}

#[test]
fn every_report_has_the_suggestions() {
    let project = project(
        BANDS,
        "$send age.band (age = 30)\n$expect (payload == 'adult')",
    );
    let reports = ["html=r.html", "junit=r.xml", "github=r.github", "tap=r.tap"];
    let args = reports.into_iter().flat_map(|report| ["--report", report]);
    let ran = project.run(
        &["test", "--mutate"]
            .into_iter()
            .chain(args)
            .collect::<Vec<_>>(),
    );
    shows(
        ran,
        1,
        "`age < 18` to `age <= 18`\n    $send age.band (age = 18)\n    $expect (payload == \"adult\")\n",
    );
    for file in ["r.html", "r.xml", "r.github", "r.tap"] {
        assert!(
            project.read(file).contains("$send age.band (age = 18)"),
            "{file}"
        );
    }
}

#[test]
fn what_is_unknown_says_why() {
    let spec = "$pattern twice PATTERN SEQ(tick a, tick b) WHERE b.n > a.n WITHIN 1min";
    shows(
        project(spec, ANYTHING).run(&["test", "--coverage"]),
        0,
        "no example: events over time are beyond the solver",
    );
}

#[test]
fn stories_come_from_nothing() {
    let story = completed(BANDS);
    assert!(story.starts_with("# Suggested examples: please review\n"));
    assert_eq!(story.matches("$send").count(), 2, "{story}");
}

#[test]
fn realistic_specs_are_completed() {
    for name in ["loans", "clusters"] {
        completed(&std::fs::read_to_string(format!("benches/specs/{name}.spec")).unwrap());
    }
}

#[test]
fn scenes_do_not_disturb_each_other() {
    completed(
        "$when count (n > 0) => ctx.set (total = (total ?? 0) + n)\n$when quiet (n) => $if (n > 1) (payload = 1)",
    );
    completed("$when order.made (n > 0) => order.saved (id = uuid(), n)");
}

#[test]
fn odd_names_and_text_are_written_as_a_story_reads_them() {
    let story = completed(
        "$when `order-paid` (`unit price` > 1, note == \"a\\\"\\\\\\n$${x}\\u001b\") => `send-mail` (note)",
    );
    assert!(!story.contains('\u{1b}'));
}

#[test]
fn an_http_call_is_mocked_and_its_credentials_stay_out() {
    let spec = "$when go (n > 1)\n=> snakk.json (url = 'http://127.0.0.1:1/', headers = {Authorization: $token})\n=> $if (payload.ok) done";
    let project = Scratch::new().file("specs/a.spec", spec);
    project.run(&["test", "--arg", "token=open-sesame", "--suggest", "s.story"]);
    let story = project.read("s.story");
    assert!(
        story.contains("$mock snakk.json") && story.contains("$expect done"),
        "{story}"
    );
    assert!(!story.contains("open-sesame"), "{story}");
}

#[test]
fn no_file_is_destroyed() {
    let project = project(BANDS, ANYTHING);
    let suggest = |file| project.run(&["test", "--suggest", file]);
    suggest("stories/a.story")
        .gives(2, "")
        .says("is there already");
    suggest("specs/a.spec").gives(2, "").says("ends in .story");
    assert_eq!(
        [
            project.read("stories/a.story"),
            project.read("specs/a.spec")
        ],
        [ANYTHING, BANDS]
    );
    assert_eq!(
        suggest("stories/b.story").says("Wrote 2 examples").status,
        0
    );
    assert_eq!(
        suggest("stories/c.story").says("nothing to suggest").status,
        0
    );
    assert_eq!(project.list("stories"), ["a.story", "b.story"]);
}

#[test]
fn nothing_is_suggested_while_a_story_fails_or_there_are_no_specs() {
    let failing = project(
        BANDS,
        "$send age.band (age = 1)\n$expect (payload == 'adult')",
    );
    assert_eq!(
        failing
            .run(&["test", "--suggest", "s.story"])
            .says("nothing was suggested")
            .status,
        1
    );
    assert!(!failing.path("s.story").exists());
    assert_eq!(
        Scratch::new()
            .run(&["test", "--suggest", "s.story"])
            .says("no `specs` folder")
            .status,
        2
    );
}

#[test]
fn a_comment_waives_the_mutants_of_its_line() {
    let run = |comment: &str| {
        let spec =
            format!("$when go\n=> note (text = '// mutate: skip')\n=> wait (ms = 250) {comment}\n");
        project(&spec, "$send go\n$expect note (text == '// mutate: skip')")
            .run(&["test", "--mutate", "--strict"])
    };
    shows(run(""), 1, "2 of 4 changes");
    shows(
        run("// mutate: skip, any delay will do"),
        0,
        "2 of 2 changes (2 skipped left out)",
    );
    shows(run("//Mutate: skip - any delay will do"), 0, "2 skipped");
    assert_eq!(run("// mutate: skip").says("gives no reason").status, 2);
    assert_eq!(run("// mutate: skip, ").says("a.spec:3").status, 2);
    assert_eq!(run("// mutate: off, why not").says("only `skip`").status, 2);
    assert_eq!(
        run("\n// mutate: skip, too low")
            .says("waives nothing")
            .status,
        1
    );
}

#[test]
fn a_comment_waives_a_row_of_a_table() {
    let spec = "$table f (n) : (r)\n| n | r | note |\n|---|---|---|\n| > 1 | 5 | // mutate: skip, a guess |\n";
    shows(
        project(spec, ANYTHING).run(&["test", "--mutate"]),
        0,
        "3 skipped",
    );
}
