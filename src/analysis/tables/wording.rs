//! Puts the faults of a table in words. Each example is replayed first, however it was found.

use std::mem::discriminant;

use itertools::Itertools;

use super::{CheckedTable, Faults, MOST_SHOWN, Overlap, Question, Tally, Uncovered, Unreachable};
use crate::analysis::UNKNOWN;
use crate::analysis::solver::Example;
use crate::syntax::{Diagnostic, HitPolicy, Span};

/// The code of a finding that counts those which are not shown.
const MORE: &str = "more";

/// The help names no more rows than this.
const MOST_NAMED: usize = 5;

pub(super) fn findings(checked: &CheckedTable<'_>, faults: Faults) -> Vec<Diagnostic> {
    let unreachable = Tally {
        count: faults.unreachable.len(),
        shown: faults.unreachable.into_iter().take(MOST_SHOWN).collect(),
        may_be_more: false,
    };
    let mut found = Vec::new();
    found.extend(faults.gaps.shown.iter().map(|own| checked.gap(own)));
    found.extend(checked.more(&faults.gaps, "gap"));
    found.extend(faults.overlaps.shown.iter().map(|own| checked.overlap(own)));
    found.extend(checked.more(&faults.overlaps, "overlap"));
    found.extend(unreachable.shown.iter().map(|own| checked.unreachable(own)));
    found.extend(checked.more(&unreachable, "unreachable row"));
    for alike in faults
        .open
        .chunk_by(|(a, _), (b, _)| discriminant(a) == discriminant(b))
    {
        let (question, reason) = &alike[0];
        let help = match alike.len() {
            1 => reason.clone(),
            count => format!("{reason}; this is unknown of {count} rows in all"),
        };
        found.push(checked.unknown(*question).help(help));
    }
    found
}

pub(super) fn too_large(checked: &CheckedTable<'_>, most_rows: usize) -> Diagnostic {
    let message = format!("`{}` is too large to check", checked.name());
    let help = format!(
        "past {most_rows} rows, it takes cells that compare with constants, and not too many different ones"
    );
    Diagnostic::new(checked.header(), message)
        .with_code(UNKNOWN)
        .help(help)
}

impl CheckedTable<'_> {
    fn name(&self) -> &str {
        &self.table.name().text
    }

    fn header(&self) -> &Span {
        &self.source.directive.header
    }

    fn place(&self, row: usize) -> &Span {
        self.table.row(row).span()
    }

    fn gap(&self, gap: &Uncovered) -> Diagnostic {
        let trial = self.call.trial(&gap.example);
        if !trial.is_some_and(|trial| self.is_gap(&trial)) {
            return self.refuted(Question::Gap);
        }
        let message = format!("`{}` has no row for some inputs", self.name());
        let mut advice = Vec::new();
        if let Some(parameter) = gap
            .too_wide
            .and_then(|own| self.table.parameters().nth(own))
        {
            let remedy = match parameter.of_type {
                None => "a type or a condition",
                Some(_) => "a condition",
            };
            advice.push(format!(
                "give `{}` {remedy} that keeps such values out",
                parameter.name.text
            ));
        }
        advice.extend(
            gap.row
                .iter()
                .map(|row| format!("add the row: {}", row.text)),
        );
        let finding = Diagnostic::new(self.header(), message).with_code("gap");
        with_example(finding, &gap.example, advice.join(", or "))
    }

    fn overlap(&self, overlap: &Overlap) -> Diagnostic {
        let [above, row] = overlap.rows;
        let trial = self.call.trial(&overlap.example);
        if !trial.is_some_and(|trial| self.clash(&trial, overlap.rows)) {
            return self.refuted(Question::Overlap(row));
        }
        let other = self.place(above);
        let (message, help) = match self.table.policy() {
            HitPolicy::Any => (
                format!("this row and the one at {other} both hold, and disagree"),
                "narrow one of them, or give them one result",
            ),
            _ => (
                format!("this row and the one at {other} both hold"),
                "narrow one of them, or tag the table `<first>` if the upper one is to win",
            ),
        };
        let finding = Diagnostic::new(self.place(row), message).with_code("overlap");
        with_example(finding, &overlap.example, help.into())
    }

    fn unreachable(&self, fault: &Unreachable) -> Diagnostic {
        let (row, help) = match fault {
            Unreachable::Impossible(row) => (
                row,
                "no arguments that the parameters take pass all of its cells".into(),
            ),
            Unreachable::Covered(row, above) => {
                let named = above.iter().take(MOST_NAMED);
                let mut places = named.map(|own| self.place(*own)).join(", ");
                if above.len() > MOST_NAMED {
                    places += &format!(" and {} more", above.len() - MOST_NAMED);
                }
                (
                    row,
                    format!("wherever it holds, a row above it holds or is doubtful: {places}"),
                )
            }
        };
        Diagnostic::new(self.place(*row), "this row can never be reached")
            .with_code("unreachable")
            .help(help)
    }

    fn more<T>(&self, tally: &Tally<T>, kind: &str) -> Option<Diagnostic> {
        let hidden = tally.count - tally.shown.len();
        let plural = if hidden == 1 { "" } else { "s" };
        let count = match (hidden, tally.may_be_more) {
            (0, false) => return None,
            (0, true) => format!("may have more {kind}s"),
            (_, false) => format!("has {hidden} more {kind}{plural}"),
            (_, true) => format!("has at least {hidden} more {kind}{plural}"),
        };
        let finding = Diagnostic::new(self.header(), format!("`{}` {count}", self.name()));
        Some(
            finding
                .with_code(MORE)
                .help("mend those that are shown, and check again"),
        )
    }

    fn unknown(&self, question: Question) -> Diagnostic {
        let (place, what) = match question {
            Question::Gap => (self.header(), format!("`{}` has a gap", self.name())),
            Question::Overlap(row) => (self.place(row), "this row overlaps another".into()),
            Question::Reach(row) => (self.place(row), "this row can be reached".into()),
        };
        Diagnostic::new(place, format!("it is unknown whether {what}")).with_code(UNKNOWN)
    }

    fn refuted(&self, question: Question) -> Diagnostic {
        self.unknown(question)
            .help("an input was found that should show it, and does not")
    }
}

fn with_example(finding: Diagnostic, example: &Example, help: String) -> Diagnostic {
    let finding = finding.with_example(example.input.clone());
    let notes = example
        .notes()
        .into_iter()
        .map(|note| format!("in the example, {note}"));
    let help = notes
        .chain([help])
        .filter(|part| !part.is_empty())
        .join("; ");
    if help.is_empty() {
        finding
    } else {
        finding.help(help)
    }
}
