//! Findings as JUnit XML: a suite for each policy, with a case for each of its findings, or one case if it has none.

use std::io::{self, Write};

use itertools::Itertools;

use super::{place, relative_name, text};
use crate::audit::{AuditResults, AuditTotals, Finding, PolicyResult};
use crate::input::ReadError;
use crate::report::cases::Ending;
use crate::report::junit::{TestCase, TestSuite, write_suites};
use crate::report::summary::mistake_summary;
use crate::syntax::{Diagnostic, Severity};
use crate::value::printable;

pub(super) fn write(results: &AuditResults, out: &mut dyn Write) -> io::Result<()> {
    let suite = |name: &str, cases| TestSuite {
        name: printable(name).into(),
        seconds: 0.0,
        cases,
    };
    let mut suites = Vec::new();
    if !results.is_complete() {
        let unreadable = results.unreadable.iter().map(of_unreadable);
        suites.push(suite(
            "loading",
            results
                .mistakes
                .iter()
                .map(of_mistake)
                .chain(unreadable)
                .collect(),
        ));
    }
    let by_policy = results
        .findings
        .iter()
        .into_group_map_by(|finding| &finding.policy);
    for policy in &results.policies {
        let cases = match by_policy.get(&policy.name) {
            Some(findings) => findings
                .iter()
                .map(|finding| of_finding(finding, results.is_strict))
                .collect(),
            None => vec![without_findings(policy)],
        };
        suites.push(suite(&policy.name, cases));
    }
    write_suites(&suites, out)
}

/// JUnit has no warnings, so one that fails nothing is a case that passes and has output.
fn of_finding(finding: &Finding, is_strict: bool) -> TestCase {
    let fails = is_strict || finding.level == Severity::Error;
    TestCase {
        name: place(finding),
        file: Some(relative_name(&finding.file)),
        line: Some(finding.place.line),
        ending: if fails {
            Ending::Failed
        } else {
            Ending::Passed
        },
        message: printable(&finding.message).into(),
        details: text::render(finding, false),
    }
}

fn without_findings(policy: &PolicyResult) -> TestCase {
    let has_applied = policy.totals != AuditTotals::default();
    TestCase {
        name: printable(policy.title.as_ref().unwrap_or(&policy.name)).into(),
        file: Some(relative_name(policy.span.source().name())),
        line: Some(policy.span.line() as u64),
        ending: if has_applied {
            Ending::Passed
        } else {
            Ending::Skipped
        },
        message: String::new(),
        details: String::new(),
    }
}

fn of_unreadable(error: &ReadError) -> TestCase {
    TestCase {
        name: printable(&error.input).into(),
        file: Some(relative_name(&error.input)),
        line: error.line,
        ending: Ending::Unloaded,
        message: printable(&error.cause).into(),
        details: error.to_string(),
    }
}

fn of_mistake(mistake: &Diagnostic) -> TestCase {
    let span = mistake.span.as_ref();
    TestCase {
        name: printable(&mistake.message).into(),
        file: span.map(|span| relative_name(span.source().name())),
        line: span.map(|span| span.line() as u64),
        ending: Ending::Unloaded,
        message: mistake_summary(mistake),
        details: mistake.render(false),
    }
}
