//! The help of all commands, and the flags that they share.

use std::collections::{BTreeMap, BTreeSet};

use crate::scratch::{Scratch, pipe};

/// The name and summary of each command under the headings of the top-level help.
fn grouped_commands() -> Vec<(String, String)> {
    let help = pipe("", &["--help"]).out;
    help.lines()
        .take_while(|line| *line != "Options:")
        .filter_map(|line| line.strip_prefix("  ")?.split_once("  "))
        .map(|(name, about)| (name.into(), about.trim().into()))
        .collect()
}

#[test]
fn every_command_is_in_one_group() {
    // The man page lists the commands that there are, and knows nothing of the groups.
    let page = pipe("", &["man"]).out;
    let mut all: Vec<_> = page
        .lines()
        .filter_map(|line| line.strip_prefix("verdict\\-")?.strip_suffix("(1)"))
        .chain(["help"])
        .collect();
    let commands = grouped_commands();
    let mut grouped: Vec<_> = commands.iter().map(|(name, _)| name.as_str()).collect();
    all.sort();
    grouped.sort();
    assert!(all.len() > 10);
    assert_eq!(grouped, all);
}

#[test]
fn a_command_s_help_starts_with_its_summary_and_has_examples() {
    for (name, about) in grouped_commands() {
        if name != "help" {
            let help = pipe("", &[&name, "-h"]).out;
            assert!(help.starts_with(&about), "{name}");
            assert!(help.contains("\nExamples:\n"), "{name}");
        }
    }
}

#[test]
fn a_letter_stands_for_one_flag_in_every_command() {
    let mut flags = BTreeMap::<String, BTreeSet<String>>::new();
    for (name, _) in grouped_commands() {
        for line in pipe("", &["help", &name]).out.lines() {
            if let Some((letter, rest)) = line.trim().split_once(", --")
                && letter.len() == 2
            {
                let long = rest.split(' ').next().unwrap();
                flags.entry(letter.into()).or_default().insert(long.into());
            }
        }
    }
    assert!(flags.len() > 10);
    flags.retain(|_, longs| longs.len() > 1);
    assert!(flags.is_empty(), "{flags:?}");
}

#[test]
fn the_key_of_diff_sees_specs_and_arguments() {
    let files = Scratch::new()
        .file("keys.spec", "$def key(row, column) = row[column]")
        .file("a.csv", "id,n\n1,5\n2,6\n")
        .file("b.csv", "id,n\n2,6\n1,5\n");
    assert_eq!(files.run(&["diff", "a.csv", "b.csv"]).status, 1);
    let keyed = ["--key", "key(this, $column)", "--arg", "column=id"];
    files
        .run(&[&["diff", "a.csv", "b.csv", "-s", "keys.spec"], &keyed[..]].concat())
        .gives(0, "");
}

#[test]
fn the_sample_of_check_is_read_as_any_input_is() {
    let ran = Scratch::new()
        .file("specs/a.spec", "$when login (uesr == 'ann')")
        .file("day.out", "login ann\nlogin bob\n")
        .run(&[
            "check",
            "--sample",
            "day.out",
            "--regex",
            r"(?<type>\w+) (?<user>\w+)",
        ]);
    assert_eq!(ran.says("did you mean `user`?").status, 1);
}

#[test]
fn a_strict_run_fails_on_a_warning_as_a_strict_test_does() {
    let files = Scratch::new()
        .file("specs/a.spec", "$when a => b\n$when x => diesel.later")
        .file("stories/a.story", "$send a\n$expect b");
    for command in ["run", "test"] {
        assert_eq!(files.run(&[command, "stories/a.story"]).status, 0);
        let strict = files.run(&[command, "stories/a.story", "--strict"]);
        assert_eq!(strict.says("the run is strict").status, 1);
    }
}
