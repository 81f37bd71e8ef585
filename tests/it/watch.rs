//! `test --watch`, beside someone who edits the files.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::scratch::{PATIENCE, Scratch};
use crate::stories::project;

const SPEC: &str = "$when double (n) => (payload = n * 2)";
const STORY: &str =
    "$cases '../data/rows.csv'\n$send double (n = row.n)\n$expect (payload == row.twice)";

struct Watching {
    child: Child,
    lines: Receiver<String>,
}

impl Watching {
    fn start(project: &Scratch, args: &[&str]) -> Self {
        let (output, input) = std::io::pipe().unwrap();
        let mut command = project.command(&[&["test", "--watch"], args].concat());
        let child = command
            .stdout(input.try_clone().unwrap())
            .stderr(input)
            .spawn()
            .unwrap();
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        Watching { child, lines }
    }

    /// Waits for a run that ends in these totals. An edit may be seen half done, so others may come first.
    #[track_caller]
    fn reaches(&self, totals: &str) {
        while self.lines.recv_timeout(PATIENCE).expect(totals) != totals {}
        while !self
            .lines
            .recv_timeout(PATIENCE)
            .unwrap()
            .starts_with("Watching")
        {}
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

/// Saves as editors do, by putting a new file in the old one's place.
fn save(project: &Scratch, name: &str, text: &str) {
    fs::write(project.path("draft"), text).unwrap();
    fs::rename(project.path("draft"), project.path(name)).unwrap();
}

#[test]
fn a_named_story_runs_again_when_it_its_spec_or_its_data_is_saved() {
    let project = project(SPEC, STORY).file("data/rows.csv", "n,twice\n1,2\n");
    let watching = Watching::start(&project, &["stories/shop.story"]);
    watching.reaches("1 passed, 0 failed");
    save(&project, "data/rows.csv", "n,twice\n1,2\n2,4\n");
    watching.reaches("2 passed, 0 failed");
    save(&project, "specs/shop.spec", &SPEC.replace('*', "+"));
    watching.reaches("1 passed, 1 failed");
    save(&project, "stories/shop.story", "$expct");
    watching.reaches("0 passed, 0 failed");
    save(
        &project,
        "stories/shop.story",
        "$send double (n = 2)\n$expect (payload == 4)",
    );
    watching.reaches("1 passed, 0 failed");
}

#[test]
fn files_and_folders_may_come_and_go() {
    let project = Scratch::new();
    let watching = Watching::start(&project, &[]);
    watching.reaches("0 passed, 0 failed");
    let project = project
        .file("stories/shop.story", STORY)
        .file("specs/shop.spec", SPEC);
    watching.reaches("0 passed, 0 failed");
    let project = project.file("data/rows.csv", "n,twice\n1,2\n");
    watching.reaches("1 passed, 0 failed");
    let project = project.file(
        "stories/new/more.story",
        "$send double (n = 2)\n$expect (payload == 5)",
    );
    watching.reaches("1 passed, 1 failed");
    fs::rename(project.path("stories/new"), project.path("old")).unwrap();
    watching.reaches("1 passed, 0 failed");
}

#[test]
fn its_own_reports_and_unrelated_files_start_no_run() {
    let project = project(SPEC, STORY).file("data/rows.csv", "n,twice\n1,2\n");
    let watching = Watching::start(
        &project,
        &[
            "--report",
            "text=stories/out/report.md",
            "--report",
            "json=data/r.json",
        ],
    );
    watching.reaches("1 passed, 0 failed");
    let project = project
        .file("stories/.shop.story.swp", "")
        .file("stories/.#shop.story", "")
        .file("stories/log", "");
    assert_eq!(
        watching.lines.recv_timeout(Duration::from_millis(500)).ok(),
        None
    );
    save(&project, "data/rows.csv", "n,twice\n1,3\n");
    watching.reaches("0 passed, 1 failed");
    assert!(
        project
            .read("stories/out/report.md")
            .ends_with("0 passed, 1 failed\n")
    );
}

#[test]
fn a_story_runs_again_when_the_file_of_a_table_is_saved() {
    let spec = "$table twice (n) : (m) '../data/twice.csv'";
    let project =
        project(spec, "$given {}\n$expect (twice(1) == 2)").file("data/twice.csv", "n,m\n1,2\n");
    let watching = Watching::start(&project, &["stories/shop.story"]);
    watching.reaches("1 passed, 0 failed");
    save(&project, "data/twice.csv", "n,m\n1,3\n");
    watching.reaches("0 passed, 1 failed");
}
