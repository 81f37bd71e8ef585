//! Annotations for GitHub Actions. Users' text stands only inside them, since any other line could hold a command.

use std::io::{self, Write};

use super::Report;
use super::cases::{Ending, groups};
use super::summary::{coverage_summary, lacks, mistake_summary, mutation_summary, suggested_lines};
use crate::syntax::Span;
use crate::value::printable;

/// GitHub cuts a message at this many characters, and no character is shorter than a byte.
const MOST_BYTES: usize = 4096;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    for case in groups(report).iter().flat_map(|group| &group.cases) {
        let title = match case.ending {
            Ending::Passed | Ending::Skipped => continue,
            Ending::Failed => "failed",
            Ending::Unloaded => "did not load",
        };
        annotate("error", case.span, title, &case.details.join("\n"), out)?;
    }
    for warning in report.results.all_warnings() {
        let place = warning
            .span
            .as_ref()
            .map(|span| format!("{span}: "))
            .unwrap_or_default();
        let message = place + &report.quote(&mistake_summary(warning));
        annotate(
            "warning",
            warning.span.as_ref(),
            "probably a mistake",
            &message,
            out,
        )?;
    }
    if let Some(coverage) = report.coverage() {
        for (item, lack) in lacks(coverage) {
            let message = format!(
                "{}: {lack}: {}",
                item.span,
                report.quote(&item.span.brief())
            );
            let lines = [vec![message], suggested_lines(report, &item.suggestions)].concat();
            annotate(
                "notice",
                Some(&item.span),
                "not covered",
                &lines.join("\n"),
                out,
            )?;
        }
        writeln!(out, "Coverage: {}", coverage_summary(coverage))?;
    }
    if let Some(mutation) = &report.results.mutation {
        writeln!(out, "Mutation: {}", mutation_summary(mutation))?;
    }
    writeln!(out, "{}", report.results.totals())
}

pub(super) fn annotate(
    level: &str,
    span: Option<&Span>,
    title: &str,
    message: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let annotation = Annotation {
        level,
        file: span.map(|span| span.source().name()),
        line: span.map(|span| span.line() as u64),
        column: None,
        title,
    };
    annotation.write(message, out)
}

/// All of an annotation but its message.
pub(super) struct Annotation<'a> {
    pub level: &'a str,
    pub file: Option<&'a str>,
    pub line: Option<u64>,
    pub column: Option<u64>,
    pub title: &'a str,
}

impl Annotation<'_> {
    pub fn write(&self, message: &str, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "::{} ", self.level)?;
        if let Some(file) = self.file {
            write!(out, "file={},", property(file))?;
        }
        if let Some(line) = self.line {
            write!(out, "line={line},")?;
        }
        if let Some(column) = self.column {
            write!(out, "col={column},")?;
        }
        writeln!(
            out,
            "title={}::{}",
            property(self.title),
            data(&shortened(message))
        )
    }
}

/// Leaves out the middle of a long message. It starts with the reason, and a trace ends with its error.
fn shortened(message: &str) -> String {
    const GAP: &str = "\n… cut to fit an annotation; the text report has it all …\n";
    if message.len() <= MOST_BYTES {
        return message.into();
    }
    let end_bytes = MOST_BYTES / 4;
    let start = &message[..message.floor_char_boundary(MOST_BYTES - end_bytes - GAP.len())];
    let end = &message[message.ceil_char_boundary(message.len() - end_bytes)..];
    [start, GAP, end].concat()
}

fn data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&printable(text))
        .replace(':', "%3A")
        .replace(',', "%2C")
}
