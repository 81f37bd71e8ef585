//! Coverage as an lcov tracefile: a rule is a function, and a condition is two branches.
//!
//! genhtml refuses a file whose counts disagree. A line must have run if and only if one of its branches was taken, and
//! a function if and only if one of the lines up to the next function has.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;

use super::Report;
use super::summary::by_spec;
use crate::story::{Covered, CoveredKind};
use crate::value::printable;

/// How often each line ran, by its number.
type Lines = BTreeMap<usize, u64>;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    for items in report.results.coverage.iter().flat_map(by_spec) {
        let of_kind = |kind| items.iter().filter(|item| item.kind == kind).collect_vec();
        let lines = line_counts(items);
        let write_parts = |out: &mut dyn Write| {
            write_rules(&agreeing(&of_kind(CoveredKind::Rule), &lines), out)?;
            write_conditions(&of_kind(CoveredKind::Condition), &lines, out)
        };
        write_record(items[0].span.source().name(), write_parts, &lines, out)?;
    }
    // The format has no errors, so the line of each mistake counts as one that never ran.
    let mistakes = report
        .results
        .all_mistakes()
        .filter_map(|mistake| mistake.span.as_ref());
    for (file, spans) in &mistakes.chunk_by(|span| span.source().name()) {
        let lines = spans.map(|span| (span.line(), 0)).collect();
        write_record(file, |_| Ok(()), &lines, out)?;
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

/// A line with conditions has run as often as they were tested, and any other as often as its part that ran least.
/// The first line of a rule that never fired has not run, and nor has a row that was never chosen.
fn line_counts(items: &[Covered]) -> Lines {
    let count = |parts: &[Covered]| {
        let is_unfired = |part: &Covered| {
            matches!(part.kind, CoveredKind::Rule | CoveredKind::Row) && part.trues == 0
        };
        if parts.iter().any(is_unfired) {
            return 0;
        }
        let conditions = parts
            .iter()
            .filter(|part| part.kind == CoveredKind::Condition);
        let tested = conditions.map(runs).max();
        tested.or(parts.iter().map(runs).min()).unwrap_or(0)
    };
    items
        .chunk_by(|a, b| a.span.line() == b.span.line())
        .map(|parts| (parts[0].span.line(), count(parts)))
        .collect()
}

/// The rules whose counts agree with the lines below them. One that never fired may stand above a `$def` that ran.
fn agreeing<'c>(rules: &[&'c Covered], lines: &Lines) -> Vec<&'c Covered> {
    let mut kept = Vec::new();
    let mut end = usize::MAX;
    for &rule in rules.iter().rev() {
        let start = rule.span.line();
        let has_run = lines.range(start..end).any(|(_, runs)| *runs > 0);
        if has_run == (rule.trues > 0) {
            kept.push(rule);
            end = start;
        }
    }
    kept.reverse();
    kept
}

fn write_record(
    file: &str,
    write_parts: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    lines: &Lines,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "TN:\nSF:{}", printable(file))?;
    write_parts(out)?;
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

fn write_conditions(conditions: &[&Covered], lines: &Lines, out: &mut dyn Write) -> io::Result<()> {
    let has_run = |condition: &Covered| runs(condition) > 0 && lines[&condition.span.line()] > 0;
    for on_one_line in conditions.chunk_by(|a, b| a.span.line() == b.span.line()) {
        for (block, condition) in on_one_line.iter().enumerate() {
            for (answer, taken) in condition.counts() {
                let branch = u8::from(!answer);
                let taken = if has_run(condition) {
                    taken.to_string()
                } else {
                    "-".into()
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
        .filter(|condition| has_run(condition))
        .flat_map(|condition| condition.counts())
        .filter(|(_, taken)| *taken > 0);
    let all = conditions.iter().flat_map(|condition| condition.counts());
    writeln!(out, "BRF:{}\nBRH:{}", all.count(), taken.count())
}
