//! Writes the results of stories and audits for people and for CI.
//!
//! ```
//! use verdict::report::{Format, ReportOutcome, Report};
//! use verdict::story::Suite;
//!
//! let results = Suite { stories: vec!["stories/checkout.story".into()], ..Suite::default() }.run();
//! let (report, mut tap) = (Report::new(&results), Vec::new());
//! report.write(Format::Tap, &mut tap)?;
//! assert_eq!(report.outcome(), ReportOutcome::Passed);
//! assert!(tap.ends_with(b"# 5 passed, 0 failed\n"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod cases;
mod check;
mod findings;
mod github;
mod html;
mod json;
mod junit;
mod lcov;
mod mermaid;
mod summary;
mod tap;
mod text;
mod tree;

use std::io::{self, Write};

use crate::engine::Secrets;
use crate::story::{Coverage, Mutant, Results};
pub use check::{CheckFormat, write_check};
pub use findings::{AuditFormat, write_audit};
pub(crate) use json::{JsonLine, line as json_line};
pub(crate) use tree::plain_tree;
pub use tree::write_tree;

/// How a [`Report`] is written. The two for a terminal are coloured as the `colored` crate decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A line for each story, and the traces of failed sends.
    Text {
        /// Shows the sends that passed too.
        shows_all: bool,
    },
    /// Every trace as a tree, with each expectation's result in place.
    Trace,
    /// One document with all that is known.
    Json,
    /// JUnit XML, with a test case for each expectation.
    Junit,
    /// The Test Anything Protocol, version 13.
    Tap,
    /// Annotations for GitHub Actions.
    Github,
    /// One page that needs no other file.
    Html,
    /// Coverage as an lcov tracefile.
    Lcov,
    /// The traces as a Mermaid sequence diagram.
    Mermaid,
}

/// How a whole run came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReportOutcome {
    /// All is well.
    Passed,
    /// A check failed, a change to the rules went unnoticed, coverage is too low, or a strict run has warnings.
    Failed,
    /// Something did not load.
    Error,
}

/// Results, ready to be written in any [`Format`].
#[derive(Clone, Debug)]
pub struct Report<'r> {
    results: &'r Results,
    least_coverage: Option<f64>,
    is_strict: bool,
    secrets: Secrets,
}

impl<'r> Report<'r> {
    /// A report that accepts any coverage.
    pub fn new(results: &'r Results) -> Self {
        let mut secrets = Secrets::default();
        for story in results.stories.iter() {
            secrets.absorb(story.secrets.clone());
        }
        Report {
            results,
            least_coverage: None,
            is_strict: false,
            secrets,
        }
    }

    /// Makes coverage below this percentage a failure.
    pub fn fail_under(self, least_coverage: Option<f64>) -> Self {
        Report {
            least_coverage,
            ..self
        }
    }

    /// Makes any warning a failure.
    pub fn strict(self, is_strict: bool) -> Self {
        Report { is_strict, ..self }
    }

    /// Says so if it is strict and there are warnings.
    pub fn refused_warnings(&self) -> Option<String> {
        match self.results.all_warnings().count() {
            _ if !self.is_strict => None,
            0 => None,
            1 => Some("there is 1 warning, and the run is strict".into()),
            count => Some(format!("there are {count} warnings, and the run is strict")),
        }
    }

    /// What it reports.
    pub fn results(&self) -> &'r Results {
        self.results
    }

    /// The verdict on the whole run.
    pub fn outcome(&self) -> ReportOutcome {
        if self.results.all_mistakes().next().is_some() {
            ReportOutcome::Error
        } else if self.results.is_passed()
            && self.survivors().is_empty()
            && self.shortfall().is_none()
            && self.refused_warnings().is_none()
        {
            ReportOutcome::Passed
        } else {
            ReportOutcome::Failed
        }
    }

    /// Says so if coverage is too low.
    pub fn shortfall(&self) -> Option<String> {
        let percent = self.coverage()?.percent();
        let least = self.least_coverage?;
        if percent < least {
            Some(format!("coverage is {percent}%, which is under {least}%"))
        } else {
            None
        }
    }

    /// Writes in many small pieces, so `out` should have a buffer.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text { shows_all } => text::write_test(self, shows_all, out),
            Format::Trace => text::write_run(self, out),
            Format::Json => json::write(self, out),
            Format::Junit => junit::write(self, out),
            Format::Tap => tap::write(self, out),
            Format::Github => github::write(self, out),
            Format::Html => html::write(self, out),
            Format::Lcov => lcov::write(self, out),
            Format::Mermaid => mermaid::write(self, out),
        }
    }

    /// None while specs are missing from it, since all of nothing is covered.
    fn coverage(&self) -> Option<&'r Coverage> {
        if self.results.mistakes.is_empty() {
            self.results.coverage.as_ref()
        } else {
            None
        }
    }

    fn survivors(&self) -> &'r [Mutant] {
        self.results
            .mutation
            .as_ref()
            .map_or(&[], |mutation| &mutation.survivors)
    }

    /// Text from a spec or story, without the credentials that the run's HTTP calls carried.
    fn quote(&self, source: &str) -> String {
        let mut text = source.to_owned();
        self.secrets.hide(&mut text);
        text
    }
}
