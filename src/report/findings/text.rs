//! Findings for a person, in the style of rustc.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::audit::{AuditResults, Finding};
use crate::syntax::Severity;
use crate::value::printable;

/// An excerpt has been cut already, so the renderer is given room for any.
const WIDTH: usize = 4096;

pub(super) fn write(results: &AuditResults, out: &mut dyn Write) -> io::Result<()> {
    let renderer = if colored::control::SHOULD_COLORIZE.should_colorize() {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    for finding in &results.findings {
        writeln!(out, "{}\n", render(finding, renderer.clone()))?;
    }
    // The counts alone would read as a pass, in a file that is kept without stderr.
    match results.unreadable.len() + results.mistakes.len() {
        0 => {}
        1 => writeln!(out, "The audit is incomplete: it met 1 error.")?,
        count => writeln!(out, "The audit is incomplete: it met {count} errors.")?,
    }
    writeln!(out, "{}", printable(&results.summary()))
}

pub(super) fn render(finding: &Finding, renderer: Renderer) -> String {
    let level = match finding.level {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let title = level
        .primary_title(printable(&finding.message))
        .id(printable(&finding.policy));
    let line = finding.place.line as usize;
    // The column is given apart, since cutting and masking move the value within the excerpt.
    let origin = Origin::path(printable(&finding.file))
        .line(line)
        .char_column(finding.place.column as usize);
    let mut group = Group::with_title(title).element(origin);
    if let Some(excerpt) = &finding.place.excerpt {
        let up_to = |end: usize| printable(&excerpt.text[..end].replace('\t', "    ")).into_owned();
        let value = up_to(excerpt.value.start).len()..up_to(excerpt.value.end).len();
        let snippet = Snippet::source(up_to(excerpt.text.len())).line_start(line);
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(value)));
    }
    renderer.term_width(WIDTH).render(&[group])
}
