//! The one result that every report is written from.

use std::fmt;
use std::time::Duration;

use super::observe::Observed;
use super::{Coverage, Mutation};
use crate::engine::{Secrets, Trace};
use crate::syntax::{Diagnostics, Span};

/// The outcome of a suite.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Results {
    /// In path order.
    pub stories: Vec<StoryResult>,
    /// What kept stories from being found or their specs from loading.
    pub mistakes: Diagnostics,
    /// Probable mistakes in the specs.
    pub warnings: Diagnostics,
    /// Where it was asked for.
    pub coverage: Option<Coverage>,
    /// Where it was asked for, and every story passed.
    pub mutation: Option<Mutation>,
}

/// How to close a gap in coverage, or to notice a change to the rules.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Suggestion {
    /// The lines of a story that does so. They have been run, and are safe to print.
    Story(String),
    /// Why none was found, though one may exist. Safe to print.
    Unknown(String),
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Suggestion::Story(lines) => f.write_str(lines),
            Suggestion::Unknown(reason) => write!(f, "no example: {reason}"),
        }
    }
}

/// A story that closes gaps in coverage and notices changes to the rules. It passes as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SuggestedStory {
    /// Its first lines ask for a review.
    pub text: String,
    /// The number of its `$send`s and `$given`s that have expectations.
    pub examples: usize,
}

/// The outcome of one story.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StoryResult {
    /// Its path.
    pub name: String,
    /// One for each `$send` or `$given` that ran.
    pub scenes: Vec<Scene>,
    /// What kept it from loading, in which case it has no scenes.
    pub mistakes: Diagnostics,
    /// Probable mistakes that failed nothing.
    pub warnings: Diagnostics,
    /// How long it took, on the real clock.
    pub duration: Duration,
    /// Hidden in its scenes already, and kept for the reports that quote the specs.
    pub(crate) secrets: Secrets,
    /// Whether a warning says that a send met a misspelt name or a value of the wrong type.
    pub(crate) has_suspect_send: bool,
}

/// A `$send`, `$forall` or `$given`, and the expectations below it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scene {
    /// The nearest heading above it.
    pub heading: Option<String>,
    /// The row of the `$cases` that it ran for: its number and its cells.
    pub row: Option<String>,
    /// The directive, short and safe to print.
    pub text: String,
    /// Where the directive stands.
    pub span: Span,
    /// What followed from it. Empty for a `$given`, and where the trace was not asked for.
    pub trace: Trace,
    /// Its expectations, then its unexpected errors.
    pub checks: Vec<Check>,
}

/// An expectation, or an error that none expected.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// The expectation or the error, short and safe to print.
    pub text: String,
    /// Where it stands.
    pub span: Span,
    /// How it came out.
    pub status: Status,
    /// Why it failed: a line that says what happened, then lines on what was seen. Safe to print.
    pub reasons: Vec<String>,
    /// How far it is known to hold, if it stands below a `$forall` and has passed.
    pub proof: Option<Proof>,
    /// What an expectation saw, where the run is for an update.
    pub(crate) observed: Option<Box<Observed>>,
}

/// How far an expectation below a `$forall` is known to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Proof {
    /// It holds for every input that fits the patterns.
    Proved,
    /// It is not proved, and the check's reasons say what stood in the way.
    Held {
        /// How many inputs it held for.
        inputs: usize,
    },
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Proof::Proved => f.write_str("proved"),
            Proof::Held { inputs: 1 } => f.write_str("held for 1 input, not proved"),
            Proof::Held { inputs } => write!(f, "held for {inputs} inputs, not proved"),
        }
    }
}

/// How a [`Check`] came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It holds.
    Passed,
    /// It does not hold, or its answer is doubtful.
    Failed,
    /// Its `$if` was false.
    Skipped,
}

/// Counts of checks, which display as `N passed, N failed`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Totals {
    /// Expectations that hold.
    pub passed: usize,
    /// Expectations that do not, and unexpected errors.
    pub failed: usize,
    /// Expectations whose `$if` was false.
    pub skipped: usize,
}

impl Results {
    /// Over all the stories.
    pub fn totals(&self) -> Totals {
        self.stories.iter().flat_map(StoryResult::checks).collect()
    }

    /// All that did not load: specs, paths and stories.
    pub fn all_mistakes(&self) -> impl Iterator<Item = &crate::Diagnostic> {
        self.mistakes
            .iter()
            .chain(self.stories.iter().flat_map(|story| story.mistakes.iter()))
    }

    /// The warnings of the specs and the stories.
    pub fn all_warnings(&self) -> impl Iterator<Item = &crate::Diagnostic> {
        self.warnings
            .iter()
            .chain(self.stories.iter().flat_map(|story| story.warnings.iter()))
    }

    /// Whether everything loaded and nothing failed.
    pub fn is_passed(&self) -> bool {
        self.mistakes.is_empty() && self.stories.iter().all(StoryResult::is_passed)
    }
}

impl StoryResult {
    /// The checks of all its scenes.
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.scenes.iter().flat_map(|scene| &scene.checks)
    }

    /// Over all its scenes.
    pub fn totals(&self) -> Totals {
        self.checks().collect()
    }

    /// Whether it loaded and nothing failed.
    pub fn is_passed(&self) -> bool {
        self.mistakes.is_empty() && !self.scenes.iter().any(Scene::is_failed)
    }
}

impl Scene {
    /// Whether any of its checks failed.
    pub fn is_failed(&self) -> bool {
        self.checks
            .iter()
            .any(|check| check.status == Status::Failed)
    }
}

impl<'c> FromIterator<&'c Check> for Totals {
    fn from_iter<I: IntoIterator<Item = &'c Check>>(checks: I) -> Self {
        let mut totals = Totals::default();
        for check in checks {
            *match check.status {
                Status::Passed => &mut totals.passed,
                Status::Failed => &mut totals.failed,
                Status::Skipped => &mut totals.skipped,
            } += 1;
        }
        totals
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)?;
        if self.skipped > 0 {
            write!(f, ", {} skipped", self.skipped)
        } else {
            Ok(())
        }
    }
}
