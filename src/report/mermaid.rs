//! Traces as a Mermaid sequence diagram. The participant that gets `pay.charge` is `pay`.

use std::io::{self, Write};

use indexmap::IndexSet;

use super::Report;
use super::summary::mistake_summary;
use super::tree::aside;
use crate::engine::{Trace, TraceKind, TraceLine};
use crate::story::{Scene, Status};
use crate::value::printable;

/// The story is participant 0, and these follow it.
type Receivers<'r> = IndexSet<&'r str>;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let scenes = || {
        report
            .results
            .stories
            .iter()
            .flat_map(|story| &story.scenes)
    };
    let receivers: Receivers<'_> = scenes()
        .flat_map(|scene| &scene.trace.lines)
        .filter_map(receiver)
        .collect();
    writeln!(out, "sequenceDiagram\n  actor p0 as story")?;
    for (number, name) in (1..).zip(&receivers) {
        writeln!(out, "  participant p{number} as {}", escape(name))?;
    }
    let everyone = if receivers.is_empty() {
        "p0".into()
    } else {
        format!("p0,p{}", receivers.len())
    };
    for mistake in report.results.all_mistakes() {
        let place = mistake
            .span
            .as_ref()
            .map(|span| format!(" {span}"))
            .unwrap_or_default();
        note(
            &everyone,
            &format!(
                "✗{place} did not load: {}",
                report.quote(&mistake_summary(mistake))
            ),
            out,
        )?;
    }
    let mut above: Option<&Scene> = None;
    for scene in scenes() {
        let heading = if above.is_none_or(|above| above.heading != scene.heading) {
            scene.heading.as_ref()
        } else {
            None
        };
        let row = if above.is_none_or(|above| above.row != scene.row) {
            scene.row.as_ref()
        } else {
            None
        };
        let given = if scene.trace.lines.is_empty() {
            Some(&scene.text)
        } else {
            None
        };
        for title in [heading, row, given].into_iter().flatten() {
            note(&everyone, title, out)?;
        }
        write_trace(&scene.trace, &receivers, out)?;
        for check in &scene.checks {
            let mark = match check.status {
                Status::Passed if let Some(proof) = check.proof => &format!("✓ ({proof})"),
                Status::Passed => "✓",
                Status::Failed => "✗",
                Status::Skipped => "skipped",
            };
            note(&everyone, &format!("{mark} {}", check.text), out)?;
        }
        above = Some(scene);
    }
    writeln!(out, "  %% {}", report.results.totals())
}

fn write_trace(trace: &Trace, receivers: &Receivers<'_>, out: &mut dyn Write) -> io::Result<()> {
    // Who is at work at each depth.
    let mut working: Vec<usize> = Vec::new();
    for line in &trace.lines {
        working.truncate(line.depth);
        let from = working.last().copied().unwrap_or(0);
        let to = receiver(line)
            .and_then(|name| receivers.get_index_of(name))
            .map_or(from, |index| index + 1);
        working.push(to);
        let text = [line.text.clone()]
            .into_iter()
            .chain(aside(line))
            .collect::<Vec<_>>()
            .join(" ");
        match line.kind {
            TraceKind::Message | TraceKind::Executed => {
                writeln!(out, "  p{from}->>p{to}: {}", escape(&text))?
            }
            TraceKind::Output => writeln!(out, "  p{from}-)p{to}: {}", escape(&line.text))?,
            TraceKind::Unmatched => writeln!(out, "  p{from}-xp{to}: {}", escape(&line.text))?,
            TraceKind::Rule | TraceKind::Mock | TraceKind::Guard => {}
            _ => note(&format!("p{from}"), &text, out)?,
        }
    }
    Ok(())
}

fn receiver(line: &TraceLine) -> Option<&str> {
    if !line.kind.is_message() {
        return None;
    }
    let name = line.name.as_deref()?;
    Some(name.rsplit_once('.').map_or(name, |(receiver, _)| receiver))
}

fn note(over: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "  Note over {over}: {}", escape(text))
}

/// Mermaid reads these as a line break, a comment, a setting, markup or mathematics.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        match c {
            '#' | ';' | '%' | ':' | '<' | '>' | '&' | '`' | '\\' | '\u{2028}' | '\u{2029}' => {
                escaped += &format!("#{};", u32::from(c));
            }
            '$' if escaped.ends_with('$') => escaped += "#36;",
            _ => escaped.push(c),
        }
    }
    if escaped.trim().is_empty() {
        "#32;".into()
    } else {
        escaped
    }
}
