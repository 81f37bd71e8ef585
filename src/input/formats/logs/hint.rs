//! Tells which format of logs would read a line that another cannot.

use super::lines::push_without_colours;
use super::logfmt::LogfmtSyntax;
use super::mixed::MixedSyntax;
use super::{LineSyntax, access, has_zeek_header, syslog};
use crate::input::error::ParseError;
use crate::value::Value;

/// Adds to the error for a line of NDJSON the format that would read it, if there is one.
#[cold]
pub(in crate::input) fn with_format_hint(error: ParseError, written: &str) -> ParseError {
    let mut line = String::new();
    push_without_colours(written, &mut line);
    match remedies(line.trim_ascii_end()) {
        Some(remedies) => error.with_remedies(remedies),
        None => error,
    }
}

/// The same for a line of a log, which has no colour codes.
#[cold]
pub(super) fn with_other_format(error: ParseError, line: &str) -> ParseError {
    match other_format(line) {
        Some(remedies) => error.with_remedies(remedies),
        None => error,
    }
}

fn remedies(line: &str) -> Option<&'static [&'static str]> {
    let start = line.trim_ascii_start();
    // That is damaged JSON, which no other format would mend.
    if ["{\"", "{ ", "[{", "[\"", "\""]
        .iter()
        .any(|opener| start.starts_with(opener))
    {
        return None;
    }
    if let Some(remedies) = other_format(line) {
        return Some(remedies);
    }
    let is_mixed = MixedSyntax::new(&[]).read(line, line.as_bytes()).is_ok();
    if is_mixed && start.contains(' ') && !line.ends_with('}') {
        return Some(&["`<input> mixed` reads plain text among JSON, and `<input> text` any line"]);
    }
    None
}

/// Names the format that would find fields in a line.
#[cold]
pub(super) fn other_format(line: &str) -> Option<&'static [&'static str]> {
    let reads = |syntax: &mut dyn LineSyntax| syntax.read(line, line.as_bytes()).is_ok();
    let start = line.trim_ascii_start();
    if start.starts_with('{') && Value::parse_json(line).is_ok() {
        return Some(&["`<input> ndjson` reads JSON"]);
    }
    if has_zeek_header(line.as_bytes(), true) == Some(true) {
        return Some(&["`<input> zeek` reads a Zeek log"]);
    }
    if reads(&mut access::syntax(&[])) {
        return Some(&["`<input> access` reads an access log"]);
    }
    let mut mixed = MixedSyntax::new(&[]);
    if reads(&mut mixed) && mixed.scanner().is_some() {
        return Some(&["`<input> mixed` reads JSON after a prefix"]);
    }
    // Many logs start with a time in ISO 8601, and few of them go on with a host and an app.
    let mut syslog = syslog::syntax(&[], None);
    if reads(&mut syslog) {
        let app = syslog.value(line).get("app");
        let is_iso = start.starts_with(|c: char| c.is_ascii_digit());
        if !is_iso || app.is_some_and(|app| !app.is_null()) {
            return Some(&["`<input> syslog` reads syslog"]);
        }
    }
    let mut logfmt = LogfmtSyntax::new(&[]);
    if reads(&mut logfmt) && logfmt.is_mostly_pairs(line) {
        return Some(&["`<input> logfmt` reads pairs of keys and values"]);
    }
    None
}
