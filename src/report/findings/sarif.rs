//! Findings as SARIF 2.1.0. A policy is a rule, a finding is a result, and any other trouble is a notification.

use std::io::{self, Write};
use std::path::Path;

use foldhash::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::{level_name, relative_name};
use crate::audit::{AuditResults, Finding, PolicyResult};
use crate::input::ReadError;
use crate::report::summary::mistake_summary;
use crate::syntax::Diagnostic;
use crate::value::printable;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// All but a URI's unreserved characters and `/`. A `:` must go too, or `a:b.yaml` would have the scheme `a`.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'/');

#[derive(Serialize)]
struct SarifLog<'r> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [SarifRun<'r>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifRun<'r> {
    tool: Json,
    invocations: [Json; 1],
    column_kind: &'static str,
    #[serde(serialize_with = "serialize_results")]
    results: &'r AuditResults,
}

pub(super) fn write(results: &AuditResults, out: &mut dyn Write) -> io::Result<()> {
    let rules: Vec<_> = results.policies.iter().map(rule).collect();
    let mistakes = results.mistakes.iter().chain(results.warnings.iter());
    let unreadable = results.unreadable.iter().map(of_unreadable);
    let notifications: Vec<_> = mistakes.map(of_mistake).chain(unreadable).collect();
    let run = SarifRun {
        tool: json!({"driver": {"name": "verdict", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules}}),
        invocations: [json!({
            "executionSuccessful": results.is_complete(),
            "toolExecutionNotifications": notifications,
        })],
        column_kind: "unicodeCodePoints",
        results,
    };
    let log = SarifLog {
        schema: SCHEMA,
        version: "2.1.0",
        runs: [run],
    };
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

/// Makes the JSON of one finding at a time, since there may be very many.
fn serialize_results<S: Serializer>(
    results: &AuditResults,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let names = results.policies.iter().map(|policy| &*policy.name);
    let rules: HashMap<&str, usize> = names.zip(0..).collect();
    serializer.collect_seq(
        results
            .findings
            .iter()
            .map(|finding| result(finding, &rules)),
    )
}

fn rule(policy: &PolicyResult) -> Json {
    let title = policy.title.as_ref().unwrap_or(&policy.name);
    json!({
        "id": &*policy.name,
        "shortDescription": message(title),
        "fullDescription": message(title),
        "help": message(&format!("The policy `{}` is defined at {}.", policy.name, policy.span)),
        "defaultConfiguration": {"level": level_name(policy.level)},
    })
}

fn result(finding: &Finding, rules: &HashMap<&str, usize>) -> Json {
    let place = &finding.place;
    let mut result = json!({
        "ruleId": &*finding.policy,
        "level": level_name(finding.level),
        "message": message(&finding.message),
        "locations": [location(&finding.file, Some(place.line), Some(place.column))],
    });
    if let Some(index) = rules.get(&*finding.policy) {
        result["ruleIndex"] = json!(index);
    }
    result
}

/// The column of a read error counts bytes, so it is only in the message.
fn of_unreadable(error: &ReadError) -> Json {
    json!({
        "level": "error",
        "message": message(&error.to_string()),
        "locations": [location(&error.input, error.line, None)],
    })
}

fn of_mistake(mistake: &Diagnostic) -> Json {
    let spans = mistake.span.iter();
    let locations =
        spans.map(|span| location(span.source().name(), Some(span.line() as u64), None));
    json!({
        "level": level_name(mistake.severity),
        "message": message(&mistake_summary(mistake)),
        "locations": locations.collect::<Vec<_>>(),
    })
}

fn location(file: &str, line: Option<u64>, column: Option<u64>) -> Json {
    let mut physical = json!({"artifactLocation": {"uri": uri(file)}});
    for (key, number) in [("startLine", line), ("startColumn", column)] {
        if let Some(number) = number {
            physical["region"][key] = json!(number);
        }
    }
    json!({"physicalLocation": physical})
}

/// A relative reference, unless the file is named by an absolute path outside the working folder.
fn uri(file: &str) -> String {
    let name = relative_name(file);
    let escaped = utf8_percent_encode(name.trim_start_matches('/'), ESCAPED);
    if Path::new(&name).is_absolute() {
        format!("file:///{escaped}")
    } else {
        escaped.to_string()
    }
}

/// In SARIF's plain text, `{0}` is a placeholder and `[text](target)` is a link.
fn message(text: &str) -> Json {
    let mut text = printable(text).replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        text = text
            .replace('\\', r"\\")
            .replace('[', r"\[")
            .replace(']', r"\]");
    }
    json!({"text": text})
}
