//! The findings of `check`, for programs. People are shown each `Diagnostic` as it renders itself.

use std::io::{self, Write};

use serde::Serialize;

use super::github::annotate;
use super::summary::mistake_summary;
use crate::analysis::UNKNOWN;
use crate::story::Findings;
use crate::syntax::{Diagnostic, Severity, Span};
use crate::value::{Value, printable};

/// How the findings of a check are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckFormat {
    /// A line of JSON for each finding.
    Json,
    /// Annotations for GitHub Actions, and then the counts.
    Github,
}

#[derive(Serialize)]
struct JsonFinding<'f> {
    code: &'f str,
    level: &'f str,
    message: &'f str,
    at: Option<&'f Span>,
    example: Option<&'f Value<'static>>,
    help: Option<&'f str>,
}

/// Writes the findings of a check, in many small pieces, so `out` should have a buffer.
pub fn write_check(
    findings: &Findings,
    format: CheckFormat,
    out: &mut dyn Write,
) -> io::Result<()> {
    match format {
        CheckFormat::Json => findings.all().try_for_each(|own| write_json(own, out)),
        CheckFormat::Github => {
            // GitHub shows only the first few annotations of a step, and these matter most.
            let lists = [&findings.mistakes, &findings.warnings, &findings.unproved];
            for finding in lists.into_iter().flat_map(|list| list.iter()) {
                write_annotation(finding, out)?;
            }
            writeln!(out, "{}", findings.summary())
        }
    }
}

fn write_json(finding: &Diagnostic, out: &mut dyn Write) -> io::Result<()> {
    let line = JsonFinding {
        code: finding.code,
        level: level(finding),
        message: &finding.message,
        at: finding.span.as_ref(),
        example: finding.example.as_deref(),
        help: finding.help.as_deref(),
    };
    serde_json::to_writer(&mut *out, &line)?;
    writeln!(out)
}

fn write_annotation(finding: &Diagnostic, out: &mut dyn Write) -> io::Result<()> {
    let span = finding.span.as_ref();
    // The log shows the message alone, so that names the place too.
    let place = span.map(|span| format!("{span}: "));
    let mut message = place.unwrap_or_default() + &mistake_summary(finding);
    if let Some(example) = &finding.example {
        message += &format!("\nexample: {}", printable(&example.to_string()));
    }
    annotate(level(finding), span, finding.code, &message, out)
}

fn level(finding: &Diagnostic) -> &'static str {
    match finding.severity {
        Severity::Error => "error",
        Severity::Warning if finding.code == UNKNOWN => "notice",
        Severity::Warning => "warning",
    }
}
