//! Audits one file. It is read a block at a time, and once more as a whole only if it has a finding.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::hold::{Breach, PolicyOutcome};
use super::origin::{Segment, spell};
use super::results::{Finding, Place};
use super::tally::Tally;
use super::{AuditContext, AuditedRecord, Auditor};
use crate::input::{Input, InputFormat, Job, JobError, Positions, ReadError, Reader, Record};
use crate::settings::spelling;
use crate::spec::Policies;
use crate::value::Value;

/// What the threads of one run share.
pub(super) struct SharedAudit {
    pub policies: Arc<Policies>,
    pub auditor: Auditor,
    pub now: Timestamp,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum AuditedFile {
    Path(PathBuf),
    /// Input that cannot be read twice, under its name.
    Bytes(Arc<str>, Arc<[u8]>),
}

#[derive(Clone)]
struct AuditJob(Arc<SharedAudit>);

#[derive(Default)]
struct AuditedBlock {
    tally: Tally,
    documents: usize,
    breaches: Vec<UnplacedBreach>,
}

struct UnplacedBreach {
    breach: Breach,
    policy: usize,
    /// The number of its document in the block, and later in the file, and the line on which that starts.
    document: usize,
    line: u64,
}

impl Job for AuditJob {
    type Output = AuditedBlock;

    fn visit(&mut self, record: &Record<'_>, block: &mut AuditedBlock) -> Result<(), JobError> {
        let SharedAudit {
            policies,
            auditor,
            now,
        } = &*self.0;
        let context = AuditContext {
            file: Some(Value::from(&**record.input())),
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
            block.breaches.extend(unplaced);
        }
        block.documents += 1;
        Ok(())
    }
}

impl AuditedFile {
    pub fn audit(&self, shared: &Arc<SharedAudit>, reader: &Reader) -> Tally {
        let mut tally = Tally::default();
        let mut breaches = Vec::new();
        if let Err(error) = self.read(shared, reader, &mut tally, &mut breaches) {
            tally.unreadable.push(error);
        }
        if !breaches.is_empty() {
            let name = self.name();
            let positions = self.positions(&name, reader);
            let place = |breach| finding(breach, &shared.policies, &name, positions.as_ref());
            tally.findings.extend(breaches.into_iter().map(place));
            let findings = &mut tally.findings;
            findings.sort_by_key(|finding| (finding.place.line, finding.place.column));
        }
        tally
    }

    fn name(&self) -> Arc<str> {
        match self {
            AuditedFile::Path(path) => path.to_string_lossy().into(),
            AuditedFile::Bytes(name, _) => name.clone(),
        }
    }

    fn read(
        &self,
        shared: &Arc<SharedAudit>,
        reader: &Reader,
        tally: &mut Tally,
        breaches: &mut Vec<UnplacedBreach>,
    ) -> Result<(), ReadError> {
        let opened = match self {
            AuditedFile::Path(path) => reader.open(&Input::File(path.clone()))?,
            AuditedFile::Bytes(name, bytes) => reader.open_bytes(name, &**bytes)?,
        };
        tally.notes.extend(opened.title_note());
        tally.files = 1;
        let mut documents = 0;
        let mut bad = Vec::new();
        let mut more_bad = 0;
        let mut fits_other_format = false;
        for batch in opened.run(AuditJob(shared.clone()))? {
            let block = batch.output;
            breaches.extend(block.breaches.into_iter().map(|breach| UnplacedBreach {
                document: documents + breach.document,
                ..breach
            }));
            documents += block.documents;
            tally.add(block.tally);
            fits_other_format |= batch.fits_other_format;
            more_bad += batch.more_bad;
            bad.extend(batch.bad);
            more_bad += bad.drain(bad.len().min(SHOWN_BAD)..).count() as u64;
            bad.extend(batch.end);
        }
        if fits_other_format && documents == 0 {
            return Err(ReadError::new(&self.name(), None, unnamed_format()));
        }
        if more_bad > 0 {
            let cause = format!("{more_bad} more records cannot be read");
            bad.push(ReadError::new(&self.name(), None, cause));
        }
        tally.unreadable.extend(bad);
        Ok(())
    }

    fn positions(&self, name: &str, reader: &Reader) -> Option<Positions> {
        let bytes = match self {
            AuditedFile::Path(path) => std::fs::read(path).ok()?,
            AuditedFile::Bytes(_, bytes) => bytes.to_vec(),
        };
        reader.positions(name, bytes).ok()
    }
}

/// The bad records of a file that are described; the rest are only counted.
const SHOWN_BAD: usize = 20;

fn unnamed_format() -> String {
    let setting = spelling("input").unwrap_or_else(|| "the reader's format".into());
    let others = InputFormat::ALL.iter();
    let others = others.filter(|format| **format != InputFormat::Ndjson);
    let names = others.map(|format| format.name()).join(", ");
    format!("it is not NDJSON, and its name tells no other format; set {setting} to one of {names}")
}

fn finding(
    unplaced: UnplacedBreach,
    policies: &Policies,
    file: &Arc<str>,
    positions: Option<&Positions>,
) -> Finding {
    let Breach { mut message, path } = unplaced.breach;
    let policy = &policies.all[unplaced.policy];
    let steps = || path.iter().map(Segment::as_step);
    let mut place = Place {
        line: unplaced.line,
        column: 1,
        excerpt: None,
    };
    // A file that has changed since it was read may lack the record.
    if let Some(positions) = positions
        && let Some(position) = positions.locate(unplaced.document, steps())
    {
        message = positions.hide_secrets(unplaced.document, steps(), &message);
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
