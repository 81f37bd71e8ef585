//! A thread's work on a block: its format parses it, and the job takes the records.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::advice::Advisor;
use super::block::{BlockText, InputBlock};
use super::each::{EachPath, advise_on_size, setting_for_wrapper};
use super::error::{ParseError, ReadError, too_large};
use super::formats::BlockParser;
use super::job::{Batch, Job, JobError};
use super::metadata::Metadata;
use super::oddities::Oddities;
use super::positions::Outline;
use super::record::{Content, Record};
use crate::limits::RECORD_BYTES;
use crate::value::Value;

/// A format's parser together with a job. The pipeline calls it once a block, and all below that is static.
pub(super) trait BlockWorker<T>: Send {
    /// Works a block, but for the first `done` of its valid records and all that lies before them.
    fn work(&mut self, block: &InputBlock, done: u64) -> (Batch<T>, Progress);

    /// A copy for another thread.
    fn duplicate(&self) -> Box<dyn BlockWorker<T>>;

    /// See [`BlockParser::outline`].
    fn outline(&self, record: &str) -> Option<Outline>;
}

/// How far the work on a block has come.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    Finished,
    /// The output was full after this many valid records.
    Paused(u64),
}

/// A batch, and what is left of its block.
pub(super) struct BlockResult<T> {
    pub batch: Batch<T>,
    pub rest: Option<PausedBlock<T>>,
}

/// A block whose output was full before its end.
///
/// It is parsed anew for each further batch. That costs little beside making so much output, and no parser needs to
/// be able to pause.
pub(super) struct PausedBlock<T> {
    worker: Box<dyn BlockWorker<T>>,
    block: InputBlock,
    done: u64,
}

impl<T: Default> dyn BlockWorker<T> {
    /// The result for a block, given how the reading of it went. There is none after the last block.
    pub fn result(
        &mut self,
        read: Result<bool, ReadError>,
        block: &mut InputBlock,
    ) -> Option<BlockResult<T>> {
        let (batch, progress) = match read {
            Ok(false) => return None,
            Err(error) => (Batch::ending(error), Progress::Finished),
            Ok(true) => self.work(block, 0),
        };
        let rest = match progress {
            Progress::Finished => None,
            Progress::Paused(done) => Some(PausedBlock {
                worker: self.duplicate(),
                block: std::mem::take(block),
                done,
            }),
        };
        Some(BlockResult { batch, rest })
    }
}

impl<T> PausedBlock<T> {
    pub fn resume(mut self) -> BlockResult<T> {
        let (batch, progress) = self.worker.work(&self.block, self.done);
        let rest = match progress {
            Progress::Finished => None,
            Progress::Paused(done) => Some(PausedBlock { done, ..self }),
        };
        BlockResult { batch, rest }
    }
}

#[derive(Clone)]
pub(super) struct JobWorker<P, J> {
    pub input: Arc<str>,
    pub parser: P,
    pub job: J,
    pub advisor: Advisor,
    /// See [`Metadata::of_slots`].
    pub metadata: Vec<Option<Metadata>>,
    pub each: Option<EachPath>,
    /// Whether the job reads no field, whose absence would show that a document only wraps the records.
    pub names_no_field: bool,
}

impl<P: BlockParser, J: Job> BlockWorker<J::Output> for JobWorker<P, J> {
    fn work(&mut self, block: &InputBlock, done: u64) -> (Batch<J::Output>, Progress) {
        let mut sink = RecordSink {
            text: BlockText::new(&self.input, block),
            batch: Batch::default(),
            input: &self.input,
            metadata: &self.metadata,
            each: self.each.as_ref(),
            job: &mut self.job,
            advisor: self.advisor,
            to_skip: done,
            may_be_wrapper: self.names_no_field
                && self.each.is_none()
                && block.number == 0
                && done == 0,
            refused_by_job: 0,
            is_full: false,
        };
        if block.is_oversized {
            let cause = sink.too_large(&block.dropped_head) + P::OVERSIZE_HINT;
            sink.refuse_line(block.start.line, || cause);
        }
        _ = self.parser.parse(block, &mut sink);
        if !sink.is_full && !block.is_empty() {
            sink.job.end_block(block.number, &mut sink.batch.output);
        }
        sink.batch.assess(sink.job, block.buffer.len());
        if sink.is_full {
            let done = done + sink.batch.records + sink.refused_by_job;
            return (sink.batch, Progress::Paused(done));
        }
        (sink.batch, Progress::Finished)
    }

    fn duplicate(&self) -> Box<dyn BlockWorker<J::Output>> {
        Box::new(self.clone())
    }

    fn outline(&self, record: &str) -> Option<Outline> {
        self.parser.outline(record)
    }
}

/// Takes what a parser finds in a block, in order. A break means that the parser is to stop.
pub(super) struct RecordSink<'a, J: Job> {
    pub text: BlockText<'a>,
    pub batch: Batch<J::Output>,
    input: &'a Arc<str>,
    metadata: &'a [Option<Metadata>],
    each: Option<&'a EachPath>,
    job: &'a mut J,
    advisor: Advisor,
    /// The valid records still to come that an earlier batch has had.
    to_skip: u64,
    /// Whether the next record is to be looked at for a list of the real ones.
    may_be_wrapper: bool,
    refused_by_job: u64,
    is_full: bool,
}

impl<J: Job> RecordSink<'_, J> {
    /// Gives a valid record to the job.
    #[inline(always)]
    pub fn visit(&mut self, line: u64, raw: &str, content: Content<'_>) -> ControlFlow<()> {
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return ControlFlow::Continue(());
        }
        let record = Record {
            input: self.input,
            line,
            raw,
            content,
            metadata: self.metadata,
            each: self.each,
        };
        if self.may_be_wrapper {
            self.note_wrapper(record.document());
        }
        let visited = match raw.len() {
            ..=RECORD_BYTES => self.job.visit(&record, &mut self.batch.output),
            _ => Err(JobError::Bad(self.too_large(raw.as_bytes()))),
        };
        match visited {
            Ok(()) => self.batch.records += 1,
            Err(JobError::Bad(cause)) => {
                self.refused_by_job += 1;
                self.refuse_line(line, || cause);
            }
            Err(JobError::End(cause)) => return self.end(line, cause),
        }
        if self.job.is_full(&self.batch.output) {
            self.is_full = true;
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    #[cold]
    fn note_wrapper(&mut self, document: Option<Value<'_>>) {
        self.may_be_wrapper = false;
        let setting = document.and_then(|document| setting_for_wrapper(document, self.advisor));
        self.batch.oddities.wrappers = u64::from(setting.is_some());
        self.batch.oddities.each_setting = setting;
    }

    /// The tally for the next record, unless an earlier batch has had that.
    #[inline]
    pub fn oddities(&mut self) -> Option<&mut Oddities> {
        if self.to_skip == 0 {
            Some(&mut self.batch.oddities)
        } else {
            None
        }
    }

    /// Counts a line that has fields in what is read as text.
    pub fn note_unread_fields(&mut self, line: u64) {
        let input = self.input.clone();
        if let Some(oddities) = self.oddities() {
            oddities.unread_fields += 1;
            oddities.first_unread_fields.get_or_insert((input, line));
        }
    }

    /// The error for a record past the size limit, which starts with these bytes.
    #[cold]
    fn too_large(&self, head: &[u8]) -> String {
        too_large() + &advise_on_size(head, self.each, self.advisor).unwrap_or_default()
    }

    /// Reports a bad record, by an offset in the block. Only the first few are described.
    #[cold]
    pub fn refuse(&mut self, error: impl FnOnce() -> ParseError) {
        if self.to_skip == 0 {
            self.batch
                .refuse(self.job, || self.text.error(error(), self.advisor));
        }
    }

    /// Reports a record that is bad as a whole.
    #[cold]
    pub fn refuse_line(&mut self, line: u64, cause: impl FnOnce() -> String) {
        if self.to_skip == 0 {
            self.batch
                .refuse(self.job, || ReadError::new(self.input, line, cause()));
        }
    }

    /// Ends the input with an error.
    #[cold]
    pub fn end(&mut self, line: u64, cause: impl ToString) -> ControlFlow<()> {
        self.batch.end = Some(ReadError::new(self.input, line, cause));
        ControlFlow::Break(())
    }
}
