//! Annotations for GitHub Actions. Users' text stands only inside them, since any other line could hold a command.

use std::io::{self, Write};

use super::Report;
use super::cases::{Ending, groups};
use super::summary::{coverage_summary, lacks, mistake_summary, mutation_summary};
use crate::syntax::Span;
use crate::value::printable;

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
            annotate("notice", Some(&item.span), "not covered", &message, out)?;
        }
        writeln!(out, "Coverage: {}", coverage_summary(coverage))?;
    }
    if let Some(mutation) = &report.results.mutation {
        writeln!(out, "Mutation: {}", mutation_summary(mutation))?;
    }
    writeln!(out, "{}", report.results.totals())
}

fn annotate(
    level: &str,
    span: Option<&Span>,
    title: &str,
    message: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "::{level} ")?;
    if let Some(span) = span {
        write!(
            out,
            "file={},line={},",
            property(&printable(span.source().name())),
            span.line()
        )?;
    }
    writeln!(out, "title={title}::{}", data(message))
}

fn data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
