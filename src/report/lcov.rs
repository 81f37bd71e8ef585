//! Coverage as an lcov tracefile: a rule is a function, and a condition is two branches.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;

use super::Report;
use super::summary::by_spec;
use crate::story::{Covered, CoveredKind};
use crate::value::printable;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    for items in report.results.coverage.iter().flat_map(by_spec) {
        let of_kind = |kind| items.iter().filter(|item| item.kind == kind).collect_vec();
        let write_parts = |out: &mut dyn Write| {
            write_rules(&of_kind(CoveredKind::Rule), out)?;
            write_conditions(&of_kind(CoveredKind::Condition), out)
        };
        write_record(
            items[0].span.source().name(),
            write_parts,
            items.iter().map(|item| (item.span.line(), runs(item))),
            out,
        )?;
    }
    // The format has no errors, so the line of each mistake counts as one that never ran.
    let mistakes = report
        .results
        .all_mistakes()
        .filter_map(|mistake| mistake.span.as_ref());
    for (file, spans) in &mistakes.chunk_by(|span| span.source().name()) {
        write_record(file, |_| Ok(()), spans.map(|span| (span.line(), 0)), out)?;
    }
    Ok(())
}

fn runs(item: &Covered) -> u64 {
    if item.kind == CoveredKind::Condition {
        item.trues + item.falses
    } else {
        item.trues
    }
}

/// A line has run as often as the part of it that ran least.
fn write_record(
    file: &str,
    write_parts: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    runs: impl Iterator<Item = (usize, u64)>,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "TN:\nSF:{}", printable(file))?;
    write_parts(out)?;
    let lines: BTreeMap<_, _> = runs.into_grouping_map().min().into_iter().collect();
    lines
        .iter()
        .try_for_each(|(line, runs)| writeln!(out, "DA:{line},{runs}"))?;
    writeln!(
        out,
        "LF:{}\nLH:{}\nend_of_record",
        lines.len(),
        lines.values().filter(|runs| **runs > 0).count()
    )
}

fn write_rules(rules: &[&Covered], out: &mut dyn Write) -> io::Result<()> {
    rules
        .iter()
        .try_for_each(|rule| writeln!(out, "FN:{},{}", rule.span.line(), name(rule)))?;
    rules
        .iter()
        .try_for_each(|rule| writeln!(out, "FNDA:{},{}", rule.trues, name(rule)))?;
    writeln!(
        out,
        "FNF:{}\nFNH:{}",
        rules.len(),
        rules.iter().filter(|rule| rule.trues > 0).count()
    )
}

/// Rules share names and functions may not, so the line is added. A comma would end the name.
fn name(rule: &Covered) -> String {
    let header = rule.span.text().split('(').next().unwrap_or_default();
    let words = header
        .split_whitespace()
        .skip(usize::from(header.starts_with(['$', '.'])))
        .take_while(|word| !word.starts_with(['$', '=', '{']))
        .join(" ");
    format!(
        "{}:{}",
        printable(&words).replace(',', ";"),
        rule.span.line()
    )
}

fn write_conditions(conditions: &[&Covered], out: &mut dyn Write) -> io::Result<()> {
    for on_one_line in conditions.chunk_by(|a, b| a.span.line() == b.span.line()) {
        for (block, condition) in on_one_line.iter().enumerate() {
            for (branch, taken) in [condition.trues, condition.falses].into_iter().enumerate() {
                let taken = if runs(condition) == 0 {
                    "-".into()
                } else {
                    taken.to_string()
                };
                writeln!(
                    out,
                    "BRDA:{},{block},{branch},{taken}",
                    condition.span.line()
                )?;
            }
        }
    }
    let taken = conditions
        .iter()
        .flat_map(|condition| [condition.trues, condition.falses])
        .filter(|taken| *taken > 0);
    writeln!(out, "BRF:{}\nBRH:{}", 2 * conditions.len(), taken.count())
}
