//! Findings for a person, in the style of rustc.

use std::io::{self, Write};

use colored::{Color, Colorize};
use unicode_width::UnicodeWidthStr;

use super::{level_name, place};
use crate::audit::{AuditResults, Finding};
use crate::syntax::Severity;
use crate::value::printable;

pub(super) fn write(results: &AuditResults, out: &mut dyn Write) -> io::Result<()> {
    for finding in &results.findings {
        writeln!(out, "{}\n", render(finding, true))?;
    }
    // The counts alone would read as a pass, in a file that is kept without stderr.
    match results.unreadable.len() + results.mistakes.len() {
        0 => {}
        1 => writeln!(out, "The audit is incomplete: it met 1 error.")?,
        count => writeln!(out, "The audit is incomplete: it met {count} errors.")?,
    }
    writeln!(out, "{}", printable(&results.summary()))
}

/// This does not use annotate-snippets, which would take the column from the excerpt. Cuts and masks move it there.
pub(super) fn render(finding: &Finding, may_colour: bool) -> String {
    let paint = |text: &str, colour: Color| {
        if may_colour {
            text.color(colour).bold().to_string()
        } else {
            text.into()
        }
    };
    let colour = match finding.level {
        Severity::Error => Color::BrightRed,
        Severity::Warning => Color::Yellow,
    };
    let label = format!(
        "{}[{}]",
        level_name(finding.level),
        printable(&finding.policy)
    );
    let number = finding.place.line.to_string();
    let margin = " ".repeat(number.len());
    let mut lines = vec![
        format!("{}: {}", paint(&label, colour), printable(&finding.message)),
        format!(
            "{margin}{} {}",
            paint("-->", Color::BrightBlue),
            place(finding)
        ),
    ];
    if let Some(excerpt) = &finding.place.excerpt {
        let shown = |text: &str| printable(&text.replace('\t', "    ")).into_owned();
        let indent = " ".repeat(shown(&excerpt.text[..excerpt.value.start]).width());
        let underline = "^".repeat(shown(&excerpt.text[excerpt.value.clone()]).width().max(1));
        let gutter = |label: &str| paint(&format!("{label} |"), Color::BrightBlue);
        lines.extend([
            gutter(&margin),
            format!("{} {}", gutter(&number), shown(&excerpt.text)),
            format!("{} {indent}{}", gutter(&margin), paint(&underline, colour)),
        ]);
    }
    lines.join("\n")
}
