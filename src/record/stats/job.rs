//! The work on each record: its key and the aggregates' arguments go into the block.

use super::aggregate::{Class, Reading};
use super::argument::{ArgumentSink, LeftOut};
use super::block::{Block, BlockBuilder};
use super::encoding::{SEPARATOR, plain_key, push_key};
use super::misplaced::MisplacedAggregates;
use super::usable::{Findings, Met, Need};
use crate::expr::{Code, GapKind, Node};
use crate::input::CellUse;
use crate::record::query::usable;
use crate::record::rule::Rule;
use crate::record::{DoubtObserver, Doubts, Job, JobError, Record, RecordQuery};
use crate::syntax::{Diagnostic, Span};
use crate::value::{Time, Value};

/// The [`Job`] of a [`Stats`](super::Stats).
#[derive(Clone, Debug)]
pub struct StatsJob {
    condition: Option<RecordQuery>,
    keys: Vec<KeyField>,
    /// `count()` has no field.
    arguments: Vec<(Option<Field>, Reading)>,
    paths: Vec<Vec<String>>,
    /// The next query's slots follow those of this one.
    last_query: Option<RecordQuery>,
    misplaced: MisplacedAggregates,
    is_strict: bool,
    builder: BlockBuilder,
    key: Vec<u8>,
    /// Tells one record from the next, for the tally of doubts.
    serial: u64,
    /// One for each key, and then for each argument that has a field.
    pub(super) needs: Vec<Need>,
    /// The slots that are needed, and that no record has had.
    absent_slots: Vec<usize>,
    has_read_record: bool,
}

/// A key or an argument, compiled.
pub(super) struct FieldRule {
    pub rule: Rule,
    pub allows_absence: bool,
}

/// What a block of records came to, for [`Totals::add`](super::Totals::add).
#[derive(Debug, Default)]
pub struct StatsBlock {
    pub(super) block: Block,
    pub(super) doubts: Doubts,
    pub(super) findings: Findings,
}

/// An expression that is evaluated on each record.
#[derive(Clone, Debug)]
struct Field {
    query: RecordQuery,
    span: Span,
    /// The job's slot, if the expression is a plain path.
    slot: Option<usize>,
    /// Whether the query has met the path in a record. Until then it must see each, to warn of a misspelling.
    is_found: bool,
    /// Whether to report an absent or null value, which takes the other terms of a calculation with it.
    reports_missing: bool,
    /// Whether it ends in a look-up, so that a null is the data's and not the expression's own choice.
    is_path: bool,
    /// Tells one evaluation from the next, for the tally of doubts.
    serial: u64,
    met: Met,
}

#[derive(Clone, Debug)]
struct KeyField {
    field: Field,
    /// The last key that was a time, with its bytes. Writing one is slow, and a log has many records in a minute.
    last_time: Option<Time>,
    last_time_bytes: Vec<u8>,
}

impl StatsJob {
    pub(super) fn new(
        condition: Option<Rule>,
        keys: Vec<FieldRule>,
        arguments: Vec<(Option<FieldRule>, Reading)>,
        is_strict: bool,
    ) -> Self {
        let mut job = StatsJob {
            condition: None,
            keys: Vec::new(),
            arguments: Vec::new(),
            paths: Vec::new(),
            last_query: None,
            misplaced: MisplacedAggregates::default(),
            is_strict,
            builder: BlockBuilder::new(arguments.len() * Class::ALL.len()),
            key: Vec::new(),
            serial: 0,
            needs: Vec::new(),
            absent_slots: Vec::new(),
            has_read_record: false,
        };
        job.condition = condition.map(|rule| job.field(rule).query);
        for rule in keys {
            let field = job.needed_field(rule);
            job.keys.push(KeyField {
                field,
                last_time: None,
                last_time_bytes: Vec::new(),
            });
        }
        for (rule, reading) in arguments {
            let field = rule.map(|rule| job.argument_field(rule, reading));
            job.arguments.push((field, reading));
        }
        job
    }

    fn argument_field(&mut self, mut own: FieldRule, reading: Reading) -> Field {
        // A count of 0 is an answer.
        let is_count = reading == Reading::Presence;
        own.allows_absence |= is_count;
        // A cast has no other term that an absent value could take with it.
        let mut node = &own.rule.node;
        if let Code::Cast(_) = node.code {
            node = &node.operands[0];
        }
        let reports_missing = !is_bare_path(node);
        let mut field = self.needed_field(own);
        field.reports_missing = reports_missing;
        field.met.value = is_count;
        field
    }

    /// Adds a field for which some record must give a value.
    fn needed_field(&mut self, own: FieldRule) -> Field {
        let first_slot = self.paths.len();
        let field = self.field(own.rule);
        let slots = first_slot..self.paths.len();
        if !own.allows_absence {
            self.absent_slots.extend(slots.clone());
        }
        self.needs.push(Need {
            span: field.span.clone(),
            slots,
            allows_absence: own.allows_absence,
        });
        field
    }

    fn findings(&self) -> Findings {
        let keys = self.keys.iter().map(|KeyField { field, .. }| Met {
            value: field.is_found,
            ..field.met
        });
        let arguments = self.arguments.iter().flat_map(|(field, _)| field);
        Findings {
            met: keys.chain(arguments.map(|field| field.met)).collect(),
            absent_slots: self.has_read_record.then(|| self.absent_slots.clone()),
        }
    }

    /// Adds a rule's paths to the job's.
    fn field(&mut self, rule: Rule) -> Field {
        let first_slot = self.paths.len();
        let slot = rule.node.slot().map(|slot| first_slot + slot);
        let span = rule.node.span.clone();
        let is_path = rule.node.is_path();
        self.misplaced
            .extend(MisplacedAggregates::in_rule(&rule, first_slot));
        let mut query = RecordQuery::from(rule).strict(self.is_strict);
        if let Some(last) = &self.last_query {
            query = query.after(last);
        }
        self.paths.extend(query.paths());
        self.last_query = Some(query.clone());
        Field {
            query,
            span,
            slot,
            is_found: false,
            reports_missing: false,
            is_path,
            serial: 0,
            met: Met::default(),
        }
    }

    /// Puts a record that the condition has let through in the block.
    fn take(&mut self, record: &Record<'_>, doubts: &mut Doubts) -> Result<(), JobError> {
        self.serial += 1;
        let keys_before = self.builder.key_count();
        let key = self.key_number(record, doubts)?;
        let taken = self.take_arguments(key, record, doubts);
        if taken.is_err() {
            // A bad record counts for nothing, even in the arguments that it did have.
            self.builder.undo(keys_before, self.serial);
        }
        taken
    }

    /// The number of the record's key in the block.
    #[inline(always)]
    fn key_number(&mut self, record: &Record<'_>, doubts: &mut Doubts) -> Result<u32, JobError> {
        if let [only] = &self.keys[..]
            && let Some(value) = &only.field.plain_value(record)
            && let Some((letter, text)) = plain_key(value)
        {
            return Ok(self.builder.split_key(letter, text));
        }
        self.key.clear();
        for key in &mut self.keys {
            if !self.key.is_empty() {
                self.key.push(SEPARATOR);
            }
            key.push(record, doubts, &mut self.key)?;
        }
        Ok(self.builder.key(&self.key))
    }

    #[inline]
    fn take_arguments(
        &mut self,
        key: u32,
        record: &Record<'_>,
        doubts: &mut Doubts,
    ) -> Result<(), JobError> {
        let columns = self.builder.columns.as_chunks_mut().0;
        for ((field, reading), columns) in self.arguments.iter_mut().zip(columns) {
            let mut sink = ArgumentSink {
                columns,
                key,
                serial: self.serial,
                record,
            };
            let Some(field) = field else {
                sink.count();
                continue;
            };
            if field.met.value
                && let Some(value) = &field.plain_value(record)
                && sink.take_short(value, *reading)
            {
                continue;
            }
            let taken = match &field.value(record, doubts)? {
                Some(value) if !value.is_null() => {
                    let taken = sink.take(value, *reading);
                    taken.map_err(|reason| (reason, value.clone().into_owned()))
                }
                _ => continue,
            };
            field.met.value |= taken.is_ok();
            if let Err((reason, value)) = taken {
                field.met.fault = true;
                let observer = DoubtObserver {
                    doubts,
                    input: record.input(),
                    line: record.line(),
                    serial: self.serial,
                    searches: false,
                };
                field.report(reason, &value, record, self.is_strict, observer)?;
            }
        }
        Ok(())
    }
}

impl Job for StatsJob {
    type Output = StatsBlock;

    fn paths(&self) -> Vec<Vec<String>> {
        self.paths.clone()
    }

    fn reads_only_paths(&self) -> bool {
        true
    }

    #[inline]
    fn visit(&mut self, record: &Record<'_>, output: &mut StatsBlock) -> Result<(), JobError> {
        if let Some(call) = self.misplaced.find(record) {
            return Err(misplaced(call));
        }
        self.has_read_record = true;
        if !self.absent_slots.is_empty() {
            self.absent_slots
                .retain(|slot| record.slot(*slot).is_none());
        }
        if let Some(condition) = &mut self.condition
            && !condition.test(record, &mut output.doubts)?
        {
            return Ok(());
        }
        self.take(record, &mut output.doubts)
    }

    fn end_block(&mut self, _number: u64, output: &mut StatsBlock) {
        output.block = self.builder.finish();
        output.findings = self.findings();
    }

    fn output_bytes(&self, output: &StatsBlock) -> Option<usize> {
        Some(output.block.size())
    }
}

/// Whether a node only reads a path whose keys and indexes are written out.
fn is_bare_path(node: &Node) -> bool {
    match (&node.code, &node.operands[..]) {
        (Code::Slot(_), _) => true,
        (Code::Key(_), [container]) => is_bare_path(container),
        (Code::Index, [container, index]) => index.constant().is_some() && is_bare_path(container),
        _ => false,
    }
}

#[cold]
fn misplaced(call: &Span) -> JobError {
    JobError::End(format!(
        "{} has only this record's one value here; an aggregate cannot stand in a condition, a key or another aggregate",
        Diagnostic::quoted(&call.brief())
    ))
}

impl Field {
    #[inline(always)]
    fn value<'a>(
        &'a mut self,
        record: &Record<'a>,
        doubts: &mut Doubts,
    ) -> Result<Option<Value<'a>>, JobError> {
        if let Some(value) = self.plain_value(record) {
            return Ok(Some(value));
        }
        self.evaluate(record, doubts)
    }

    /// The value of a bare path that some record has had, which needs no evaluation.
    #[inline(always)]
    fn plain_value<'a>(&self, record: &Record<'a>) -> Option<Value<'a>> {
        if self.is_found {
            record.slot(self.slot?)
        } else {
            None
        }
    }

    #[inline(never)]
    fn evaluate<'a>(
        &'a mut self,
        record: &Record<'a>,
        doubts: &mut Doubts,
    ) -> Result<Option<Value<'a>>, JobError> {
        let evaluated = self.query.evaluate(record, doubts)?;
        // A test that fails on an absent value counts for nothing, as it does in a condition.
        let is_false = matches!(evaluated.outcome, Ok(Value::Bool(false)));
        let gap = match usable(evaluated) {
            Ok(value) if value.is_null() && self.reports_missing && self.is_path => None,
            Ok(value) => {
                self.is_found = true;
                return Ok(Some(value));
            }
            Err(gap) => Some(gap),
        };
        let mut missing = Some((&self.span, GapKind::Null));
        if let Some(gap) = gap {
            self.met.fault |= !gap.is_missing();
            self.met.failed_lookup |= gap.kind == GapKind::Absent && gap.node.slot().is_none();
            missing = Some((&gap.node.span, gap.kind)).filter(|_| gap.is_missing() && !is_false);
        }
        if self.reports_missing
            && let Some((span, kind)) = missing
        {
            self.serial += 1;
            let mut observer = DoubtObserver {
                doubts,
                input: record.input(),
                line: record.line(),
                serial: self.serial,
                searches: false,
            };
            observer.count_incomplete(span, kind);
        }
        Ok(None)
    }

    /// Counts a value that its aggregate could not take, or ends the input where that must not pass.
    #[cold]
    fn report(
        &self,
        reason: LeftOut,
        value: &Value<'_>,
        record: &Record<'_>,
        is_strict: bool,
        mut observer: DoubtObserver<'_>,
    ) -> Result<(), JobError> {
        let usage = |slot| {
            if Some(slot) == self.slot {
                CellUse::AsOther
            } else {
                CellUse::Unknown
            }
        };
        if let Some(advice) = record.notation_advice(usage) {
            return Err(JobError::End(advice));
        }
        if is_strict {
            let gap = match reason {
                LeftOut::WrongType(kind, need) => GapKind::WrongType(kind, need),
                LeftOut::OutOfRange => GapKind::OutOfRange,
            };
            let quoted = Diagnostic::quoted(&self.span.brief());
            return Err(JobError::End(format!("{quoted} {gap}")));
        }
        match reason {
            LeftOut::WrongType(..) => observer.count_left_out_value(&self.span, value),
            LeftOut::OutOfRange => observer.count_at(&self.span, GapKind::OutOfRange),
        }
        Ok(())
    }
}

impl KeyField {
    /// Appends the record's value. A gap is the same key as null.
    #[inline]
    fn push(
        &mut self,
        record: &Record<'_>,
        doubts: &mut Doubts,
        key: &mut Vec<u8>,
    ) -> Result<(), JobError> {
        match &self.field.value(record, doubts)? {
            Some(value @ Value::Time(time)) => {
                if self.last_time != Some(*time) {
                    self.last_time = Some(*time);
                    self.last_time_bytes.clear();
                    push_key(value, &mut self.last_time_bytes);
                }
                key.extend_from_slice(&self.last_time_bytes);
            }
            Some(value) => push_key(value, key),
            None => push_key(&Value::Null, key),
        }
        Ok(())
    }
}
