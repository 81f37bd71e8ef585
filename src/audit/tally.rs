//! Adds up what came of the records, from a block to a file to the whole run, and words what is left to say.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use itertools::Itertools;

use super::AuditedRecord;
use super::file::SharedAudit;
use super::hold::{PolicyOutcome, SuspectSkip};
use super::results::{AuditResults, AuditTotals, Finding, PolicyResult};
use crate::input::{ReadError, Record};
use crate::spec::{Policies, Policy};
use crate::syntax::{Diagnostic, Diagnostics, Severity};
use crate::value::Value;

/// The errors of one kind that are described; the rest are only counted.
pub(super) const SHOWN_ERRORS: usize = 20;

#[derive(Default)]
pub(super) struct Tally {
    pub files: u64,
    pub findings: Vec<Finding>,
    pub unreadable: Vec<ReadError>,
    /// What the reader has guessed.
    pub notes: Vec<ReadError>,
    /// The first few tests that passed a limit or met a table's failure, and the number of them all.
    stopped: Vec<ReadError>,
    stops: usize,
    records: u64,
    /// By policy. It is empty until there is a record.
    totals: Vec<AuditTotals>,
    /// Each is the position of a policy, and of a waiver in that.
    used_waivers: BTreeSet<(usize, usize)>,
    /// The documents that a policy, by its position, has left alone for want of a path.
    skips: IndexMap<(usize, SuspectSkip), RecordCount, RandomState>,
    /// The records that have no fields for a policy to apply to.
    scalars: Option<RecordCount>,
}

#[derive(Clone)]
struct RecordCount {
    count: u64,
    first: (Arc<str>, u64),
}

impl RecordCount {
    fn starting_at(record: &Record<'_>) -> Self {
        RecordCount {
            count: 0,
            first: (record.input().clone(), record.line()),
        }
    }
}

impl fmt::Display for RecordCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, line) = &self.first;
        match self.count {
            1 => write!(f, "1 record, at {file}:{line}"),
            count => write!(f, "{count} records, first at {file}:{line}"),
        }
    }
}

impl Tally {
    pub fn unreadable(error: ReadError) -> Self {
        Tally {
            unreadable: vec![error],
            ..Tally::default()
        }
    }

    pub fn add_records(&mut self, records: &[AuditedRecord<'_>], document: &Record<'_>) {
        for record in records {
            self.records += record.count();
            if !matches!(record.value, Value::Object(_)) && !document.is_plain_text() {
                let scalars = self
                    .scalars
                    .get_or_insert_with(|| RecordCount::starting_at(document));
                scalars.count += 1;
            }
        }
    }

    /// Takes all of an outcome but its breaches, which have no place yet.
    pub fn add_outcome(
        &mut self,
        policies: &Policies,
        position: usize,
        outcome: &PolicyOutcome,
        document: &Record<'_>,
    ) {
        let policy = &policies.all[position];
        self.totals
            .resize(policies.all.len(), AuditTotals::default());
        let totals = &mut self.totals[position];
        totals.passed += outcome.passed;
        totals.waived += outcome.waived;
        match policy.level {
            Severity::Error => totals.failed += outcome.breaches.len() as u64,
            Severity::Warning => totals.warned += outcome.breaches.len() as u64,
        }
        let waivers = outcome.used_waivers.iter();
        self.used_waivers
            .extend(waivers.map(|&waiver| (position, waiver)));
        for skip in outcome.skips.iter().unique() {
            let first = || RecordCount::starting_at(document);
            let known = self.skips.entry((position, skip.clone()));
            known.or_insert_with(first).count += 1;
        }
        self.stops += usize::from(outcome.stopped.is_some());
        if let Some(limit) = &outcome.stopped
            && self.stops <= SHOWN_ERRORS
        {
            let cause = format!("`{}` cannot be decided: {limit}", policy.name);
            self.stopped
                .push(ReadError::new(document.input(), document.line(), cause));
        }
    }

    /// Takes in the tally of the records that come next.
    pub fn add(&mut self, next: Tally) {
        self.files += next.files;
        self.records += next.records;
        self.findings.extend(next.findings);
        self.unreadable.extend(next.unreadable);
        self.notes.extend(next.notes);
        self.stopped.extend(next.stopped);
        self.stopped.truncate(SHOWN_ERRORS);
        self.stops += next.stops;
        self.used_waivers.extend(next.used_waivers);
        if self.totals.is_empty() {
            self.totals = next.totals;
        } else {
            for (own, more) in self.totals.iter_mut().zip(next.totals) {
                *own += more;
            }
        }
        for (skip, more) in next.skips {
            let known = self.skips.entry(skip);
            known
                .and_modify(|own| own.count += more.count)
                .or_insert(more);
        }
        match (&mut self.scalars, next.scalars) {
            (Some(own), Some(more)) => own.count += more.count,
            (own @ None, more) => *own = more,
            (Some(_), None) => {}
        }
    }

    pub fn into_results(mut self, shared: &SharedAudit, is_strict: bool) -> AuditResults {
        let policies = &shared.policies.all;
        self.totals.resize(policies.len(), AuditTotals::default());
        let result = |(policy, totals): (&Policy, &AuditTotals)| PolicyResult {
            name: policy.name.clone(),
            title: policy.title.clone(),
            level: policy.level,
            span: policy.header.clone(),
            totals: *totals,
        };
        let mut mistakes = self.mistakes(shared);
        let mut warnings = self.warnings(shared);
        let doubts = self.doubts(shared).into_iter();
        if is_strict {
            mistakes.extend(doubts);
        } else {
            warnings.extend(doubts.map(Diagnostic::warning));
        }
        AuditResults {
            mistakes,
            warnings,
            policies: policies.iter().zip(&self.totals).map(result).collect(),
            findings: self.findings,
            unreadable: self.unreadable,
            files: self.files,
            records: self.records,
            is_strict,
        }
    }

    fn mistakes(&self, shared: &SharedAudit) -> Diagnostics {
        let positions = 0..shared.policies.all.len();
        let misspelt = positions.flat_map(|policy| shared.auditor.misspelt_paths(policy));
        let mut mistakes = misspelt.collect::<Diagnostics>().sorted();
        let mut stopped = self.stopped.iter().map(ToString::to_string).collect_vec();
        if self.stops > SHOWN_ERRORS {
            stopped.push(format!(
                "{} more tests cannot be decided",
                self.stops - SHOWN_ERRORS
            ));
        }
        mistakes.extend(
            stopped
                .into_iter()
                .map(|cause| Diagnostic::unplaced(cause).with_code("evaluation-stopped")),
        );
        let is_untested = |totals: &AuditTotals| *totals == AuditTotals::default();
        if self.stops == 0 && self.totals.iter().all(is_untested) {
            let help = match self.records {
                0 => "there was no record",
                _ => "no record meets a policy's `when` and has an element for its `each`",
            };
            let mistake =
                Diagnostic::unplaced("no policy applied to anything, so nothing was tested");
            mistakes.push(mistake.with_code("nothing-applied").help(help));
        }
        mistakes
    }

    /// The absent paths that may have let records through untested.
    fn doubts(&self, shared: &SharedAudit) -> Vec<Diagnostic> {
        let mut doubts = Vec::new();
        for ((position, skip), records) in &self.skips {
            // The error says all there is to say where the policy is the one that is misspelt.
            if shared.auditor.misspelt_paths(*position).next().is_none() {
                doubts.push(describe_skip(
                    &shared.policies.all[*position],
                    skip,
                    records,
                ));
            }
        }
        doubts
    }

    fn warnings(&self, shared: &SharedAudit) -> Diagnostics {
        let mut warnings = Vec::new();
        warnings.extend(
            self.notes
                .iter()
                .map(|note| Diagnostic::unplaced(note.to_string())),
        );
        if let Some(scalars) = &self.scalars {
            let message = format!("there is a lone value, and no object with fields, in {scalars}");
            warnings.push(Diagnostic::unplaced(message));
        }
        for (position, policy) in shared.policies.all.iter().enumerate() {
            for (number, waiver) in policy.waivers.iter().enumerate() {
                let warning = |message| Diagnostic::new(&waiver.span, message);
                if waiver.has_expired(shared.now) {
                    let expired = warning("this waiver has expired, and waives nothing");
                    warnings.push(
                        expired
                            .with_code("expired-waiver")
                            .help("remove it, or give it a later date"),
                    );
                } else if !self.used_waivers.contains(&(position, number)) {
                    let unused = warning("this waiver waived nothing");
                    warnings.push(
                        unused
                            .with_code("unused-waiver")
                            .help("remove it, unless it is for files that were not audited"),
                    );
                }
            }
        }
        warnings.into_iter().map(Diagnostic::warning).collect()
    }
}

fn describe_skip(policy: &Policy, skip: &SuspectSkip, records: &RecordCount) -> Diagnostic {
    let (outcome, advice) = if skip.has_passed {
        ("passed", "put the policy's key in backquotes")
    } else {
        (
            "did not apply to",
            "give it a default with `??`, or test `is defined` first in `when`",
        )
    };
    let message = format!(
        "`{}` is absent, so `{}` {outcome} {records}",
        skip.path.brief(),
        policy.name
    );
    let help = match &skip.near {
        Some(near) => format!("that record has `{near}`; if that is no typo, {advice}"),
        None => advice.into(),
    };
    Diagnostic::new(&skip.path, message)
        .with_code("absent-path")
        .help(help)
}
