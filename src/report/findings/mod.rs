//! The reports of an audit, a file for each format.
//!
//! Findings come with their secrets already masked, since that takes the whole record.

mod github;
mod junit;
mod sarif;
mod text;

use std::io::{self, Write};

use serde::Serialize;

use crate::audit::{AuditResults, Finding};
use crate::syntax::Severity;
use crate::value::printable;

/// How the results of an audit are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AuditFormat {
    /// Each finding with its value underlined, and then the counts. It is coloured as the `colored` crate decides.
    Text,
    /// A line of JSON for each finding.
    Json,
    /// Annotations for GitHub Actions.
    Github,
    /// JUnit XML, with a suite for each policy.
    Junit,
    /// SARIF 2.1.0, as GitHub code scanning takes it.
    Sarif,
}

/// Writes the results of an audit, in many small pieces, so `out` should have a buffer.
///
/// Text and JSON leave unreadable files, mistakes and warnings for the caller to show. The other formats hold them.
pub fn write_audit(
    results: &AuditResults,
    format: AuditFormat,
    out: &mut dyn Write,
) -> io::Result<()> {
    match format {
        AuditFormat::Text => text::write(results, out),
        AuditFormat::Json => write_json(results, out),
        AuditFormat::Github => github::write(results, out),
        AuditFormat::Junit => junit::write(results, out),
        AuditFormat::Sarif => sarif::write(results, out),
    }
}

#[derive(Serialize)]
struct JsonFinding<'r> {
    policy: &'r str,
    level: Severity,
    message: &'r str,
    file: &'r str,
    line: u64,
    column: u64,
    path: &'r str,
}

fn write_json(results: &AuditResults, out: &mut dyn Write) -> io::Result<()> {
    for finding in &results.findings {
        let line = JsonFinding {
            policy: &finding.policy,
            level: finding.level,
            message: &finding.message,
            file: &finding.file,
            line: finding.place.line,
            column: finding.place.column,
            path: &finding.path,
        };
        serde_json::to_writer(&mut *out, &line)?;
        writeln!(out)?;
    }
    Ok(())
}

/// `file:line:column`, safe to print.
fn place(finding: &Finding) -> String {
    format!(
        "{}:{}:{}",
        printable(&finding.file),
        finding.place.line,
        finding.place.column
    )
}

/// A file's name as CI systems match it against a repository: from the working folder, with `/` and no `./`.
fn relative_name(file: &str) -> String {
    let mut path = std::path::Path::new(file);
    if path.is_absolute()
        && let Ok(folder) = std::env::current_dir()
    {
        path = path.strip_prefix(folder).unwrap_or(path);
    }
    let name = path.strip_prefix(".").unwrap_or(path).to_string_lossy();
    name.replace(std::path::MAIN_SEPARATOR, "/")
}

/// GitHub and SARIF have the same words for the levels.
fn level_name(level: Severity) -> &'static str {
    match level {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}
