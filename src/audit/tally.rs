//! Adds up what came of the records, from a block to a file to the whole run, and words what is left to say.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use super::AuditedRecord;
use super::file::SharedAudit;
use super::hold::PolicyOutcome;
use super::results::{AuditResults, AuditTotals, Finding, PolicyResult};
use crate::input::{ReadError, Record};
use crate::spec::{Policies, Policy};
use crate::syntax::{Diagnostic, Diagnostics, Severity, Span};
use crate::value::Value;

#[derive(Default)]
pub(super) struct Tally {
    pub files: u64,
    pub findings: Vec<Finding>,
    pub unreadable: Vec<ReadError>,
    /// What the reader has guessed.
    pub notes: Vec<ReadError>,
    /// The records on which a policy passed a limit.
    stopped: Vec<ReadError>,
    records: u64,
    /// By policy. It is empty until there is a record.
    totals: Vec<AuditTotals>,
    /// Each is the position of a policy, and of a waiver in that.
    used_waivers: BTreeSet<(usize, usize)>,
    /// By policy, the records that it left alone for an absent path, and the first such path.
    skipped: BTreeMap<usize, (Span, RecordCount)>,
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
            if !matches!(record.value, Value::Object(_)) {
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
        if let Some((path, count)) = &outcome.skipped {
            let first = || (path.clone(), RecordCount::starting_at(document));
            self.skipped.entry(position).or_insert_with(first).1.count += count;
        }
        if let Some(limit) = &outcome.stopped {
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
        self.used_waivers.extend(next.used_waivers);
        if self.totals.is_empty() {
            self.totals = next.totals;
        } else {
            for (own, more) in self.totals.iter_mut().zip(next.totals) {
                *own += more;
            }
        }
        for (policy, (path, more)) in next.skipped {
            let known = self.skipped.entry(policy);
            let known = known.and_modify(|(_, own)| own.count += more.count);
            known.or_insert((path, more));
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
        AuditResults {
            mistakes: self.mistakes(shared),
            warnings: self.warnings(shared),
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
        let stopped = self.stopped.iter().map(ToString::to_string);
        mistakes.extend(
            stopped.map(|cause| Diagnostic::unplaced(cause).with_code("evaluation-stopped")),
        );
        if self
            .totals
            .iter()
            .all(|totals| *totals == AuditTotals::default())
        {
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
            if let Some((path, records)) = self.skipped.get(&position) {
                let message = format!(
                    "`{}` is absent, so `{}` did not apply to {records}",
                    path.brief(),
                    policy.name
                );
                let help = "give it a default with `??`, or test `is defined` first in `when`";
                let warning = Diagnostic::new(path, message).with_code("absent-path");
                warnings.push(warning.help(help));
            }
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
