//! `verdict init`, and the commands that point to it.

use crate::scratch::Scratch;

const WORKFLOW: &str = ".github/workflows/verdict.yml";
const ON_PATH: &str = "PATH=\"$(dirname \"$0\"):$PATH\"";

#[test]
fn the_next_commands_and_those_of_the_workflow_pass() {
    let scratch = Scratch::new();
    let ran = scratch.run(&["init", "new/app"]);
    assert_eq!((ran.status, &*ran.err), (0, ""));
    let text = ran.out + &scratch.read(&format!("new/app/{WORKFLOW}"));
    let commands: Vec<_> = text
        .lines()
        .map(|line| line.trim().trim_start_matches("- run: "))
        .filter(|line| line.starts_with("verdict "))
        .collect();
    assert_eq!(commands.len(), 6);
    for command in commands {
        let ran = scratch.shell(&format!("{ON_PATH}; cd new/app && {command}"));
        assert_eq!(ran.status, 0, "{command}: {ran:?}");
    }
}

#[test]
fn the_workflow_fetches_the_source_that_it_is_told_of() {
    let scratch = Scratch::new();
    scratch.run(&["init"]);
    let step = scratch
        .run(&["get", "jobs.rules.steps[1].run", WORKFLOW])
        .out;
    let scratch = scratch.file("fetch.sh", serde_json::from_str::<String>(&step).unwrap());
    let commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m";
    let tagged = scratch.shell(&format!(
        "export GIT_CONFIG_GLOBAL=/dev/null; git init -q source && cd source && {commit} one && git tag v1 && {commit} two && git rev-parse v1"
    ));
    let fetch = "RUNNER_TEMP=temp GITHUB_OUTPUT=output bash -e fetch.sh";
    let unset = scratch.shell(&format!("VERDICT_GIT= {fetch}"));
    assert_eq!(unset.status, 1);
    assert!(
        unset
            .out
            .starts_with("::error::Set the repository variable VERDICT_GIT")
    );
    scratch
        .shell(&format!("VERDICT_GIT=source VERDICT_TAG=v1 {fetch}"))
        .gives(0, "");
    assert_eq!(scratch.read("output"), format!("commit={}", tagged.out));
}

#[test]
fn nothing_is_overwritten_or_left_half_done() {
    let scratch = Scratch::new().file("data/orders.csv", "mine");
    scratch
        .run(&["init"])
        .gives(2, "")
        .says("data/orders.csv is there already");
    assert_eq!(scratch.list(""), ["data"]);
    assert_eq!(scratch.read("data/orders.csv"), "mine");

    let scratch = Scratch::new().file("data", "a file");
    scratch
        .run(&["init"])
        .gives(2, "")
        .says("cannot write data/orders.csv");
    assert!(scratch.list("specs").is_empty());
}

#[test]
fn a_workflow_that_github_would_not_see_is_pointed_out() {
    let scratch = Scratch::new().file(".git/HEAD", "");
    scratch
        .run(&["init", "rules"])
        .says("only the workflows at the top");
    scratch.run(&["init"]).says_nothing();
}

#[test]
fn a_command_that_finds_nothing_points_to_init() {
    for command in [
        "test",
        "test .",
        "check",
        "check .",
        "fmt",
        "fmt .",
        "audit .",
        "stream -s specs",
    ] {
        let args: Vec<_> = command.split(' ').collect();
        let ran = Scratch::new().run(&args).says("`verdict init`");
        assert_eq!(ran.status, 2, "{command}");
    }
}
