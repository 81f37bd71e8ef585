//! The work of `filter` on each record, which runs on every core.
//!
//! A thread knows nothing of the batches beside its own. So with a limit or a context it lists each record that may
//! be wanted, and the printer picks among them.

use std::ops::Range;

use crate::input::OUTPUT_BYTES;
use crate::output::RowEncoder;
use crate::record::{
    CountedBlock, Doubts, Job, JobError, ReadError, Record, RecordQuery, ValueCounter,
};
use crate::{Value, printable};

/// How many records that can be no context are listed before they are dropped.
const SURPLUS: usize = 64;

#[derive(Clone)]
pub struct FilterJob {
    pub query: RecordQuery,
    pub yields: Yield,
    pub inverts: bool,
    pub limit: Option<u64>,
    pub context: Option<Context>,
    pub prefix: Prefix,
    pub encoder: RowEncoder,
}

/// What a match comes to.
#[derive(Clone)]
pub enum Yield {
    Record,
    Value(RecordQuery),
    CountBy(RecordQuery, Box<ValueCounter>),
    Nothing,
}

/// How many records are written on each side of a match.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub before: u64,
    pub after: u64,
}

/// What is put before a record.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Prefix {
    pub has_file: bool,
    pub has_line: bool,
}

#[derive(Default)]
pub struct FilterOutput {
    pub matches: u64,
    /// The text of the records. Those that are listed have no prefix yet.
    pub out: Vec<u8>,
    pub listed: Vec<OutputRecord>,
    /// With a context, the number of good records.
    pub records: u64,
    /// How many of `listed` stay, whatever follows. The others are needed only if a match is near.
    settled: usize,
    /// The number of the record after the last match.
    after_match: u64,
    bad: usize,
    pub counts: CountedBlock,
    pub doubts: Doubts,
}

/// A record that the printer may want.
#[derive(Clone)]
pub struct OutputRecord {
    /// With a context, how many good records of its batch came before it.
    pub number: u64,
    /// How many bad ones did.
    pub bad_before: usize,
    pub line: u64,
    pub is_match: bool,
    /// Where it lies in the batch's text.
    pub text: Range<usize>,
}

impl Job for FilterJob {
    type Output = FilterOutput;

    fn paths(&self) -> Vec<Vec<String>> {
        match &self.yields {
            Yield::Value(value) | Yield::CountBy(value, _) => {
                [self.query.paths(), value.paths()].concat()
            }
            Yield::Record | Yield::Nothing => self.query.paths(),
        }
    }

    fn reads_only_paths(&self) -> bool {
        true
    }

    #[inline(always)]
    fn visit(&mut self, record: &Record<'_>, found: &mut FilterOutput) -> Result<(), JobError> {
        if self.query.test(record, &mut found.doubts)? != self.inverts {
            return self.take_match(record, found);
        }
        if let Some(context) = self.context {
            self.take_context(context, record, found);
        }
        Ok(())
    }

    #[inline(always)]
    fn is_full(&self, found: &FilterOutput) -> bool {
        found.out.len() >= OUTPUT_BYTES
    }

    fn refused(&mut self, _: impl FnOnce() -> ReadError, found: &mut FilterOutput) {
        found.bad += 1;
    }

    fn end_block(&mut self, _number: u64, found: &mut FilterOutput) {
        if let Yield::CountBy(_, counter) = &mut self.yields {
            found.counts = counter.end_block();
        }
    }

    fn output_bytes(&self, found: &FilterOutput) -> Option<usize> {
        match self.yields {
            Yield::CountBy(..) => None,
            _ => Some(found.out.capacity() + size_of_val(found.listed.as_slice())),
        }
    }

    fn may_suffice(&self, found: &FilterOutput) -> bool {
        self.limit.is_some() && found.matches > 0
    }
}

impl FilterJob {
    /// Whether the printer has to pick among the records.
    pub fn lists_records(&self) -> bool {
        self.limit.is_some() || self.context.is_some()
    }

    fn take_match(
        &mut self,
        record: &Record<'_>,
        found: &mut FilterOutput,
    ) -> Result<(), JobError> {
        let is_listed = self.lists_records();
        let start = found.out.len();
        let begin = |out: &mut Vec<u8>| {
            if !is_listed {
                self.prefix.push(record.input(), record.line(), b':', out);
            }
        };
        match &mut self.yields {
            Yield::Nothing => {}
            Yield::Record => {
                begin(&mut found.out);
                record.write(&mut found.out);
            }
            Yield::Value(query) => {
                let value = query.value(record, &mut found.doubts)?;
                begin(&mut found.out);
                self.encoder
                    .push(&value.unwrap_or(Value::Null), &mut found.out);
            }
            Yield::CountBy(query, counter) => {
                counter.add(query.value(record, &mut found.doubts)?.as_ref());
            }
        }
        found.matches += 1;
        if is_listed {
            found.list(record, start, true);
            found.settled = found.listed.len();
            found.after_match = found.records;
        }
        Ok(())
    }

    /// Lists a record that does not match. One at either end of the batch may be the context of another batch's match.
    #[inline(never)]
    fn take_context(&mut self, context: Context, record: &Record<'_>, found: &mut FilterOutput) {
        let follows_match = found.records - found.after_match < context.after;
        if !follows_match && context.before == 0 {
            found.records += 1;
            return;
        }
        let start = found.out.len();
        match &self.yields {
            Yield::Value(query) => {
                let value = query.untallied_value(record).unwrap_or(Value::Null);
                self.encoder.push(&value, &mut found.out);
            }
            _ => record.write(&mut found.out),
        }
        found.list(record, start, false);
        if follows_match {
            found.settled = found.listed.len();
        } else {
            found.drop_surplus(usize::try_from(context.before).unwrap_or(usize::MAX));
        }
    }
}

impl FilterOutput {
    /// Lists the record whose text has just been written from `start` on.
    fn list(&mut self, record: &Record<'_>, start: usize, is_match: bool) {
        self.listed.push(OutputRecord {
            number: self.records,
            bad_before: self.bad,
            line: record.line(),
            is_match,
            text: start..self.out.len(),
        });
        self.records += 1;
    }

    /// Keeps only the last `wanted` of the records that are not settled, once the others are worth the move.
    fn drop_surplus(&mut self, wanted: usize) {
        let surplus = (self.listed.len() - self.settled).saturating_sub(wanted);
        if surplus < SURPLUS.max(wanted) {
            return;
        }
        let dropped = self.settled..self.settled + surplus;
        let text = self.listed[dropped.start].text.start..self.listed[dropped.end].text.start;
        self.listed.drain(dropped);
        self.out.drain(text.clone());
        for record in &mut self.listed[self.settled..] {
            record.text = record.text.start - text.len()..record.text.end - text.len();
        }
    }
}

impl Yield {
    /// Whether each match is written.
    pub fn is_written(&self) -> bool {
        matches!(self, Yield::Record | Yield::Value(_))
    }
}

impl Prefix {
    /// Appends its parts, each with `mark` after it.
    #[inline]
    pub fn push(self, file: &str, line: u64, mark: u8, out: &mut Vec<u8>) {
        if self.has_file {
            out.extend_from_slice(printable(file).as_bytes());
            out.push(mark);
        }
        if self.has_line {
            out.extend_from_slice(itoa::Buffer::new().format(line).as_bytes());
            out.push(mark);
        }
    }
}
