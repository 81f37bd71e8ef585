//! Findings as annotations for GitHub Actions.

use std::io::{self, Write};

use super::{level_name, place, relative_name};
use crate::audit::AuditResults;
use crate::report::github::{Annotation, annotate};
use crate::report::summary::mistake_summary;
use crate::value::printable;

pub(super) fn write(results: &AuditResults, out: &mut dyn Write) -> io::Result<()> {
    // GitHub shows only the first few annotations of a step, and these matter most.
    for mistake in results.mistakes.iter().chain(results.warnings.iter()) {
        let place = mistake.span.as_ref().map(|span| format!("{span}: "));
        let message = place.unwrap_or_default() + &mistake_summary(mistake);
        annotate(
            level_name(mistake.severity),
            mistake.span.as_ref(),
            "probably a mistake",
            &message,
            out,
        )?;
    }
    for error in &results.unreadable {
        let annotation = Annotation {
            level: "error",
            file: Some(&relative_name(&error.input)),
            line: error.line,
            column: None,
            title: "cannot be read",
        };
        annotation.write(&error.to_string(), out)?;
    }
    for finding in &results.findings {
        let annotation = Annotation {
            level: level_name(finding.level),
            file: Some(&relative_name(&finding.file)),
            line: Some(finding.place.line),
            column: Some(finding.place.column),
            title: &finding.policy,
        };
        // The log shows the message alone, so that names the place too.
        annotation.write(
            &format!("{}: {}", place(finding), printable(&finding.message)),
            out,
        )?;
    }
    writeln!(out, "{}", printable(&results.summary()))
}
