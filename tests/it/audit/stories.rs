//! Policies in stories.

use super::{PINNED, PODS, audit};
use crate::scratch::{Ran, Scratch};

const LATEST: &str = "$given {kind: 'Pod', spec: {containers: [{name: 'w', image: 'a:latest'}]}}\n";
const FIXED: &str = "$given {kind: 'Pod', spec: {containers: [{name: 'w', image: 'a:1'}]}}\n";
const SERVICE: &str = "$given {kind: 'Service'}\n";

fn test(spec: &str, story: &str, flags: &[&str]) -> Ran {
    let scratch = Scratch::new()
        .file("specs/a.spec", spec)
        .file("stories/pods.yaml", PODS)
        .file("stories/a.story", story);
    scratch.run(&[&["test"], flags].concat())
}

#[test]
fn a_story_expects_findings_or_none() {
    for story in [
        format!("{LATEST}$expect pinned\n$expect pinned (message contains 'a:latest', level == 'error')"),
        format!("{LATEST}$expect not pinned (message contains 'db')"),
        format!("{FIXED}$expect not pinned\n$expect 0 times pinned"),
        format!("{SERVICE}$expect not pinned\n{FIXED}$expect (kind == 'Pod')"),
        format!("{LATEST}{LATEST}{SERVICE}$expect overall 2 times pinned"),
        "$given 'pods.yaml'\n$expect 1 times pinned (path == 'spec.containers[1].image')\n$expect (kind != 'Job')".into(),
    ] {
        let ran = test(PINNED, &story, &[]);
        assert_eq!(ran.status, 0, "{story}\n{ran:?}");
    }
}

#[test]
fn a_failure_says_what_the_policy_found() {
    for (story, said) in [
        (
            format!("{FIXED}$expect pinned"),
            "holds, and has no finding",
        ),
        (format!("{SERVICE}$expect pinned"), "does not apply"),
        (
            format!("{LATEST}$expect not pinned"),
            "spec.containers[0].image: w uses a:latest",
        ),
        (format!("{LATEST}$expect 2 times pinned"), "has 1 finding"),
        (
            format!("{LATEST}$expect pinned (message contains 'db')"),
            "`message contains 'db'` is false",
        ),
        (
            format!("{LATEST}$expect not pinned (mesage contains 'a')"),
            "did you mean `message`?",
        ),
        (
            format!("{SERVICE}$expect not pinned"),
            "applied to no record of this story",
        ),
        (
            format!("{SERVICE}$expect 0 times pinned"),
            "applied to no record of this story",
        ),
        (
            "$given 'pods.yaml'\n$expect not pinned".into(),
            "web uses nginx:latest",
        ),
        (
            "$given 'pods.yaml'\n$expect pinned\n$expect (kind == 'Pod')".into(),
            "record 1",
        ),
    ] {
        let ran = test(PINNED, &story, &[]);
        assert!(
            ran.status == 1 && ran.out.contains(said),
            "{story}\n{ran:?}"
        );
    }
    let unknown = test(PINNED, &format!("{FIXED}$expect not pined"), &[]);
    assert_eq!(unknown.says("did you mean `pinned`?").status, 2);
}

#[test]
fn a_misspelt_path_fails_a_story() {
    let spec = "$policy safe require not (spec.priviledged ?? false)";
    let ran = test(
        spec,
        "$given {spec: {privileged: false}}\n$expect not safe",
        &[],
    );
    assert!(
        ran.status == 1 && ran.out.contains("`privileged`"),
        "{ran:?}"
    );
}

#[test]
fn a_story_sets_the_vals_the_clock_and_the_file() {
    let spec = "$val most = 3\n$def is_few() = n <= most\n$policy few require is_few() && n <= most\n\
        $waive few (n == 9) until '2025-06-01' because 'Soon'\n\
        $policy here when kind == 'Pod' require @file == 'pods.yaml'";
    let story = "$given 'pods.yaml'\n$expect not here\n\
        $given {n: 5}\n$expect few\n$val most = 5\n$expect not few\n\
        $given {n: 9}\n$expect not few\n$clock '2025-07-01'\n$given {n: 9}\n$expect few";
    let ran = test(spec, story, &[]);
    assert_eq!(ran.status, 0, "{ran:?}");
}

#[test]
fn coverage_and_mutation_see_into_policies() {
    let flags = ["--fail-under", "100", "--mutate"];
    let weak = test(PINNED, &format!("{FIXED}$expect not pinned"), &flags);
    assert_eq!(weak.status, 1);
    for lack in [
        "never false: kind == 'Pod'",
        "never false: c.image notEndsWith ':latest'",
        "unnoticed: `':latest'`",
    ] {
        assert!(weak.out.contains(lack), "{}", weak.out);
    }
    let story =
        format!("{FIXED}$expect not pinned\n{LATEST}$expect pinned\n{SERVICE}$expect not pinned");
    let strong = test(PINNED, &story, &flags);
    assert_eq!(strong.status, 0, "{strong:?}");
    let unnamed = test(PINNED, &format!("{FIXED}$expect (kind == 'Pod')"), &flags);
    assert!(
        unnamed.out.contains("never fired: $policy pinned"),
        "{}",
        unnamed.out
    );
}

#[test]
fn a_policy_may_call_a_table() {
    let spec = "$table most (tier) : (cpu)\n| tier | cpu |\n|---|---|\n| gold | 8 |\n| free | 1 |\n\n\
        $policy fits require most(tier) >= cpu";
    let results = audit(spec, "{cpu: 2, tier: free}\n---\n{cpu: 2, tier: tin}");
    assert_eq!(results.findings[0].path, "tier");
    let mistakes = results.mistakes.to_string();
    assert!(
        mistakes.contains("a.yaml:2: `fits` cannot be decided"),
        "{mistakes}"
    );
    let story = "$given {tier: 'gold', cpu: 2}\n$expect not fits\n$given {tier: 'free', cpu: 2}\n$expect fits";
    let ran = test(spec, story, &["--fail-under", "100"]);
    assert_eq!(ran.status, 0, "{ran:?}");
}
