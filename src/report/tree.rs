//! Draws a trace as a tree.

use std::io::{self, Write};

use colored::{ColoredString, Colorize};

use crate::engine::{Trace, TraceKind, TraceLine};
use crate::syntax::Span;

/// Deeper lines show their depth as a number, or a deep trace would be all margin.
const DEEPEST_DRAWN: usize = 40;

/// Writes a trace as a tree, with `margin` before each line.
pub fn write_tree(trace: &Trace, margin: &str, out: &mut dyn Write) -> io::Result<()> {
    for (branches, line) in rows(trace) {
        let aside = aside(line)
            .map(|aside| format!("  {}", aside.dimmed()))
            .unwrap_or_default();
        writeln!(out, "{margin}{}{}{aside}", branches.dimmed(), paint(line))?;
    }
    Ok(())
}

/// The tree's lines, never coloured.
pub(crate) fn plain_tree(trace: &Trace) -> impl Iterator<Item = String> {
    rows(trace).map(|(branches, line)| match aside(line) {
        Some(aside) => format!("{branches}{}  {aside}", line.text),
        None => branches + &line.text,
    })
}

/// What became of a message, where that is not plain from the lines below it.
pub(super) fn disposition(line: &TraceLine) -> Option<&'static str> {
    match line.kind {
        TraceKind::Output => Some("output"),
        TraceKind::Unmatched => Some("unmatched"),
        _ => None,
    }
}

/// Where a line came from, if that is worth showing.
pub(super) fn place(line: &TraceLine) -> Option<&Span> {
    match line.kind {
        TraceKind::Rule | TraceKind::Mock | TraceKind::Row | TraceKind::Error => line.span.as_ref(),
        _ => None,
    }
}

/// A line's disposition, place and remark, in brackets.
pub(super) fn aside(line: &TraceLine) -> Option<String> {
    let parts = [
        disposition(line).map(String::from),
        place(line).map(Span::to_string),
        line.remark.clone(),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        None
    } else {
        Some(format!("[{}]", parts.join(": ")))
    }
}

/// Each line, after the branches that lead to it.
fn rows(trace: &Trace) -> impl Iterator<Item = (String, &TraceLine)> {
    let mut rails: Vec<bool> = Vec::new();
    trace
        .lines
        .iter()
        .zip(later_siblings(&trace.lines))
        .map(move |(line, goes_on)| {
            rails.truncate(line.depth);
            let mut branches: String = rails
                .iter()
                .skip(1)
                .take(DEEPEST_DRAWN)
                .map(|goes_on| if *goes_on { "│  " } else { "   " })
                .collect();
            if line.depth > DEEPEST_DRAWN {
                branches += &format!("[{}] ", line.depth);
            }
            if line.depth > 0 {
                branches += if goes_on { "├─ " } else { "└─ " };
            }
            rails.push(goes_on);
            (branches, line)
        })
}

fn later_siblings(lines: &[TraceLine]) -> Vec<bool> {
    let mut seen_at_depth: Vec<bool> = Vec::new();
    let is_followed = |line: &TraceLine| {
        seen_at_depth.resize(line.depth + 1, false);
        std::mem::replace(&mut seen_at_depth[line.depth], true)
    };
    let mut followed: Vec<_> = lines.iter().rev().map(is_followed).collect();
    followed.reverse();
    followed
}

fn paint(line: &TraceLine) -> ColoredString {
    let text = line.text.as_str();
    match line.kind {
        TraceKind::Message | TraceKind::Executed => text.bold(),
        TraceKind::Output => text.cyan().bold(),
        TraceKind::Unmatched | TraceKind::Catch => text.yellow(),
        TraceKind::Rule | TraceKind::Row => text.blue(),
        TraceKind::Mock => text.magenta(),
        TraceKind::Assignment => text.normal(),
        TraceKind::Note => text.italic(),
        TraceKind::Error => text.red().bold(),
        TraceKind::Guard | TraceKind::Parallel | TraceKind::Folded => text.dimmed(),
    }
}
