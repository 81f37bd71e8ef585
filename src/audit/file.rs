//! Audits one file. It is read a block at a time, and once more as a whole only if it has a finding.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::hold::{Breach, PolicyOutcome};
use super::origin::{Segment, spell};
use super::results::{Finding, Place};
use super::source::{AuditedInput, is_placed_by_line};
use super::tally::{SHOWN_ERRORS, Tally};
use super::{AuditContext, AuditedRecord, Auditor};
use crate::input::{InputFormat, Job, JobError, Positions, ReadError, Reader, Record};
use crate::record::this::{searches_this, this_is_no_text};
use crate::settings::spelling;
use crate::spec::{Policies, Policy};
use crate::value::Value;

/// What the threads of one run share.
pub(super) struct SharedAudit {
    pub policies: Arc<Policies>,
    pub auditor: Auditor,
    pub now: Timestamp,
}

#[derive(Clone)]
struct AuditJob {
    shared: Arc<SharedAudit>,
    format: InputFormat,
    reader: Reader,
    /// Whether the input is a log, and a policy has `this contains …`.
    searches_this: bool,
}

/// What came of a block of a file, or of all its blocks so far.
#[derive(Default)]
struct AuditedBlock {
    tally: Tally,
    documents: usize,
    unplaced: Vec<UnplacedBreach>,
}

struct UnplacedBreach {
    breach: Breach,
    policy: usize,
    /// The number of its document, and the line on which that starts.
    document: usize,
    line: u64,
}

pub(super) fn audit_file(
    input: &AuditedInput,
    shared: &Arc<SharedAudit>,
    reader: &Reader,
) -> Tally {
    let AuditedBlock {
        mut tally,
        unplaced,
        ..
    } = match read(input, shared, reader) {
        Ok(whole) => whole,
        Err(error) => return Tally::unreadable(error),
    };
    if !unplaced.is_empty() {
        let name = input.name();
        let bytes = input.read_again();
        let positions = bytes.and_then(|bytes| reader.positions(&name, bytes).ok());
        let place = |breach: UnplacedBreach| breach.place(shared, &name, positions.as_ref());
        tally.findings.extend(unplaced.into_iter().map(place));
    }
    let findings = &mut tally.findings;
    findings.sort_by_key(|finding| (finding.place.line, finding.place.column));
    tally
}

fn read(
    input: &AuditedInput,
    shared: &Arc<SharedAudit>,
    reader: &Reader,
) -> Result<AuditedBlock, ReadError> {
    let opened = input.open(reader)?;
    let mut whole = AuditedBlock::default();
    whole.tally.notes.extend(opened.title_note());
    whole.tally.files = 1;
    let Policies { all, program, .. } = &*shared.policies;
    let is_log = opened.format().is_log() || opened.format() == InputFormat::Zeek;
    let job = AuditJob {
        searches_this: is_log && searches_this(all.iter().flat_map(Policy::nodes), program),
        shared: shared.clone(),
        format: opened.format(),
        reader: reader.for_line_of(opened.format()),
    };
    let mut more_bad = 0;
    let mut fits_other_format = false;
    for batch in opened.run(job)? {
        whole.add(batch.output);
        fits_other_format |= batch.fits_other_format;
        let bad = &mut whole.tally.unreadable;
        bad.extend(batch.bad);
        more_bad += batch.more_bad + bad.drain(bad.len().min(SHOWN_ERRORS)..).count() as u64;
        bad.extend(batch.end);
    }
    if fits_other_format && whole.documents == 0 {
        return Err(ReadError::new(&input.name(), None, unnamed_format()));
    }
    if more_bad > 0 {
        let cause = format!("{more_bad} more records cannot be read");
        let error = ReadError::new(&input.name(), None, cause);
        whole.tally.unreadable.push(error);
    }
    Ok(whole)
}

fn unnamed_format() -> String {
    let setting = spelling("input").unwrap_or_else(|| "the reader's format".into());
    let others = InputFormat::ALL.iter();
    let others = others.filter(|format| **format != InputFormat::Ndjson);
    let names = others.map(|format| format.name()).join(", ");
    format!("it is not NDJSON; name its format with {setting}, as one of {names}")
}

impl Job for AuditJob {
    type Output = AuditedBlock;

    fn visit(&mut self, record: &Record<'_>, block: &mut AuditedBlock) -> Result<(), JobError> {
        if self.searches_this && record.is_of_log_with_fields() {
            return Err(this_is_no_text());
        }
        let SharedAudit {
            policies,
            auditor,
            now,
        } = &*self.shared;
        let context = AuditContext {
            file: Some(Value::from(&**record.input())),
            document: Some(record),
            vals: Value::Null,
            now: *now,
        };
        let records = AuditedRecord::all_of(record.value());
        block.tally.add_records(&records, record);
        for policy in 0..policies.all.len() {
            let mut outcome = PolicyOutcome::default();
            auditor.hold(
                (policies, policy),
                &records,
                &context,
                &mut (),
                &mut outcome,
            );
            block.tally.add_outcome(policies, policy, &outcome, record);
            let unplaced = outcome.breaches.into_iter().map(|breach| UnplacedBreach {
                breach,
                policy,
                document: block.documents,
                line: record.line(),
            });
            block.unplaced.extend(unplaced);
        }
        block.documents += 1;
        if is_placed_by_line(self.format) && !block.unplaced.is_empty() {
            self.place_in_line(record, block);
        }
        Ok(())
    }
}

impl AuditJob {
    fn place_in_line(&self, record: &Record<'_>, block: &mut AuditedBlock) {
        let mut line = Vec::new();
        record.write(&mut line);
        let positions = self.reader.positions("", line).ok();
        for mut breach in block.unplaced.drain(..) {
            breach.document = 0;
            let mut finding = breach.place(&self.shared, record.input(), positions.as_ref());
            finding.place.line = record.line();
            block.tally.findings.push(finding);
        }
    }
}

impl AuditedBlock {
    fn add(&mut self, next: AuditedBlock) {
        for mut breach in next.unplaced {
            breach.document += self.documents;
            self.unplaced.push(breach);
        }
        self.documents += next.documents;
        self.tally.add(next.tally);
    }
}

impl UnplacedBreach {
    fn place(
        self,
        shared: &SharedAudit,
        file: &Arc<str>,
        positions: Option<&Positions>,
    ) -> Finding {
        let Breach { mut message, path } = self.breach;
        let policy = &shared.policies.all[self.policy];
        let steps = || path.iter().map(Segment::as_step);
        let mut place = Place {
            line: self.line,
            column: 1,
            excerpt: None,
        };
        // A file that has changed since it was read may lack the record.
        if let Some(positions) = positions
            && let Some(position) = positions.locate(self.document, steps())
        {
            message = positions.hide_secrets(self.document, steps(), &message);
            place = Place {
                line: position.line,
                column: position.column,
                excerpt: Some(positions.excerpt(&position)),
            };
        }
        Finding {
            policy: policy.name.clone(),
            title: policy.title.clone(),
            level: policy.level,
            message,
            file: file.clone(),
            path: spell(&path),
            place,
        }
    }
}
