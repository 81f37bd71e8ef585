//! Works out the expected values that would make failed expectations pass. It writes no file.
//!
//! - `places` finds, in a story's text, the literals and columns that are only expected values.
//! - `story::observe` notes what each `==` saw while the story ran.
//! - `inputs` and `others` tell which cells are also inputs, in these stories or in the rest of the project.
//! - `wishes` gathers that for each literal and cell, over all its runs. One changes only if they all want one sure value.
//! - `story_file` and `csv_file` spell the values, with `spelling`, and read their own result to check it.

mod csv_file;
mod inputs;
mod others;
mod places;
mod spelling;
mod story_file;
mod wishes;

use std::ops::Range;
use std::path::PathBuf;

use itertools::Itertools;

use super::run::{self, Options};
use super::{Suite, Traces};
use crate::spec::{Finder, in_parallel};
use crate::syntax::{Diagnostic, Diagnostics, Span};
use wishes::Wishes;

/// What an update would do.
#[derive(Default)]
pub(crate) struct Update {
    pub files: Vec<FileUpdate>,
    /// A warning for each failure that stays, with the reason.
    pub unmended: Diagnostics,
}

pub(crate) struct FileUpdate {
    pub path: PathBuf,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    /// A line for each value, safe to print.
    pub changes: Vec<String>,
}

/// New text for a part of a file's text.
struct Edit {
    range: Range<usize>,
    text: String,
}

impl Suite {
    /// Runs the stories, and gives their files with new expected values. None if anything does not load, since that
    /// story might want another value in a file that it shares.
    pub(crate) fn update(&self) -> Option<Update> {
        let options = Options {
            traces: Traces::Failed,
            needs_expectation: true,
            is_terse: true,
            observes: true,
            ..Options::default()
        };
        let mut mistakes = Diagnostics::default();
        let finder = &mut Finder::default();
        let groups = self.groups(finder, &mut mistakes);
        mistakes.into_result().ok()?;
        let mut wishes = Wishes::default();
        for (specs, stories) in groups {
            let engine = self.builder(finder, &specs).build().ok()?;
            let of_specs = inputs::Reads::of_specs(engine.spec());
            let runs = in_parallel(&stories, |story| run::run(&engine, story, &options).result);
            for (story, result) in stories.into_iter().zip(runs) {
                if !result.mistakes.is_empty() {
                    return None;
                }
                let places = places::Places::of(&story, engine.spec(), &of_specs);
                let selected = self.selected(&story);
                wishes.add(story, &places, result, &selected);
            }
        }
        if wishes.changes_file_of_rows() {
            others::add_readers(self, finder, &mut wishes);
        }
        let mut update = wishes.settle();
        update.unmended = update
            .unmended
            .into_iter()
            .unique()
            .collect::<Diagnostics>()
            .sorted();
        Some(update)
    }
}

impl Update {
    fn refuse(&mut self, check: &Span, reason: &str) {
        let warning = Diagnostic::new(check, format!("this was not updated: {reason}"));
        self.unmended
            .push(warning.with_code("not-updated").warning());
    }
}

/// The text with the edits made. They do not overlap.
fn edited<'e>(text: &str, edits: impl Iterator<Item = &'e Edit>) -> String {
    let mut new = String::with_capacity(text.len());
    let mut done = 0;
    for edit in edits.sorted_by_key(|edit| edit.range.start) {
        new += &text[done..edit.range.start];
        new += &edit.text;
        done = edit.range.end;
    }
    new + &text[done..]
}
