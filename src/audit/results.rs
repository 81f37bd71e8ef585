//! The one result that every report of an audit is written from.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use crate::input::{Excerpt, ReadError};
use crate::syntax::{Diagnostics, Severity, Span};

/// The outcome of an audit.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditResults {
    /// The findings that were not waived, by file and then by place.
    pub findings: Vec<Finding>,
    /// The files, or records in them, that could not be read.
    pub unreadable: Vec<ReadError>,
    /// The other reasons not to trust the audit: a misspelt path, a limit that was passed, or that no policy applied to anything.
    pub mistakes: Diagnostics,
    /// Probable mistakes that fail nothing, such as a waiver that waived nothing.
    pub warnings: Diagnostics,
    /// Every policy, in the order of the specs.
    pub policies: Vec<PolicyResult>,
    /// How many files were read.
    pub files: u64,
    /// How many records they held.
    pub records: u64,
    /// Whether a finding of a `<warn>` policy fails the audit too.
    pub is_strict: bool,
}

/// One record, or one element in it, that breaks a policy.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The policy's name.
    pub policy: Arc<str>,
    /// The policy's title.
    pub title: Option<Arc<str>>,
    /// A warning for a `<warn>` policy, and else an error.
    pub level: Severity,
    /// What is wrong, with the record's secrets masked. It may hold any character of the data.
    pub message: String,
    /// The name of the input.
    pub file: Arc<str>,
    /// The path of the value that decided, as a rule writes it: `spec.containers[1].image`.
    pub path: String,
    /// Where that value stands, or its nearest parent if it is absent.
    pub place: Place,
}

/// A place in an input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The line, from 1.
    pub line: u64,
    /// The character in that line, from 1.
    pub column: u64,
    /// The text there, unless the input could not be read again.
    pub excerpt: Option<Excerpt>,
}

/// One policy, and how it fared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PolicyResult {
    /// Its name.
    pub name: Arc<str>,
    /// Its title.
    pub title: Option<Arc<str>>,
    /// The level of its findings.
    pub level: Severity,
    /// Where it is defined.
    pub span: Span,
    /// How its tests came out.
    pub totals: AuditTotals,
}

/// Counts of tests, of which a policy makes one on each record or element that it applies to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct AuditTotals {
    /// The findings that are errors.
    pub failed: u64,
    /// The findings that are warnings.
    pub warned: u64,
    /// The findings that a waiver covers.
    pub waived: u64,
    /// The tests that hold.
    pub passed: u64,
}

impl AuditResults {
    /// The counts over all the policies.
    pub fn totals(&self) -> AuditTotals {
        let mut totals = AuditTotals::default();
        for policy in &self.policies {
            totals += policy.totals;
        }
        totals
    }

    /// The policies that applied to nothing.
    pub fn unapplied(&self) -> impl Iterator<Item = &PolicyResult> {
        self.policies
            .iter()
            .filter(|policy| policy.totals == AuditTotals::default())
    }

    /// Whether all was read, and the policies tested what they seem to.
    pub fn is_complete(&self) -> bool {
        self.unreadable.is_empty() && self.mistakes.is_empty()
    }

    /// Whether the audit is complete, and no finding fails it.
    pub fn is_passed(&self) -> bool {
        let totals = self.totals();
        self.is_complete() && totals.failed == 0 && !(self.is_strict && totals.warned > 0)
    }

    /// The last line of a report: `2 files: 1 failed, 0 warned, 1 waived, 7 passed; applied to nothing: has_owner`.
    pub fn summary(&self) -> String {
        let plural = if self.files == 1 { "" } else { "s" };
        let mut line = format!("{} file{plural}: {}", self.files, self.totals());
        let unapplied = self.unapplied().map(|policy| &policy.name).join(", ");
        if !unapplied.is_empty() {
            line = format!("{line}; applied to nothing: {unapplied}");
        }
        line
    }
}

impl std::ops::AddAssign for AuditTotals {
    fn add_assign(&mut self, more: Self) {
        self.failed += more.failed;
        self.warned += more.warned;
        self.waived += more.waived;
        self.passed += more.passed;
    }
}

impl fmt::Display for AuditTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} failed, {} warned, {} waived, {} passed",
            self.failed, self.warned, self.waived, self.passed
        )
    }
}
