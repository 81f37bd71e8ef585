//! The Test Anything Protocol. Readers of version 14 accept 13, and `prove` may not know 14.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

use super::Report;
use super::cases::{Ending, groups};
use crate::syntax::Span;
use crate::value::printable;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let groups = groups(report);
    let cases = || {
        groups
            .iter()
            .flat_map(|group| group.cases.iter().map(move |case| (group, case)))
    };
    writeln!(out, "TAP version 13\n1..{}", cases().count())?;
    for (number, (group, case)) in (1..).zip(cases()) {
        let description = format!("{} › {}", group.name, case.name)
            .replace('\\', "\\\\")
            .replace('#', "\\#");
        let description = escape_unreadable(&description);
        match case.ending {
            Ending::Passed if !case.message.is_empty() => {
                writeln!(out, "ok {number} - {description}\n# {}", case.message)?
            }
            Ending::Passed => writeln!(out, "ok {number} - {description}")?,
            Ending::Skipped => {
                writeln!(out, "ok {number} - {description} # SKIP its $if is false")?
            }
            Ending::Failed | Ending::Unloaded => {
                writeln!(
                    out,
                    "not ok {number} - {description}\n  ---\n  message: {}",
                    quoted(&case.message)
                )?;
                if let Some(span) = case.span {
                    write_place(span, out)?;
                }
                writeln!(
                    out,
                    "  details: {}\n  ...",
                    quoted(&case.details.join("\n"))
                )?;
            }
        }
    }
    writeln!(out, "# {}", report.results.totals())
}

#[derive(Serialize)]
struct Place {
    file: String,
    line: usize,
}

fn write_place(span: &Span, out: &mut dyn Write) -> io::Result<()> {
    let place = Place {
        file: escape_unreadable(&printable(span.source().name())),
        line: span.line(),
    };
    writeln!(out, "  at:")?;
    for line in serde_yaml::to_string(&place)
        .map_err(io::Error::other)?
        .lines()
    {
        writeln!(out, "    {line}")?;
    }
    Ok(())
}

/// A JSON string is YAML too, and is plain enough for the part of YAML that `prove` reads.
fn quoted(text: &str) -> String {
    escape_unreadable(&Value::from(text).to_string())
}

/// JavaScript's readers end a line at either of the first two, and YAML's refuse the others.
fn escape_unreadable(text: &str) -> String {
    ['\u{2028}', '\u{2029}', '\u{fffe}', '\u{ffff}']
        .into_iter()
        .fold(text.to_owned(), |text, c| {
            if text.contains(c) {
                text.replace(c, &format!("\\u{:04x}", u32::from(c)))
            } else {
                text
            }
        })
}
