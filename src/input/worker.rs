//! A thread's work on a block: its format parses it, and the job takes the records.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::advice::Advisor;
use super::block::{BlockText, InputBlock};
use super::error::{ParseError, ReadError, too_large};
use super::formats::BlockParser;
use super::job::{Batch, Job, JobError};
use super::record::{Content, Record};
use crate::limits::RECORD_BYTES;

/// A format's parser together with a job. The pipeline calls it once a block, and all below that is static.
pub(super) trait BlockWorker<T>: Send {
    /// The result for a block, given how the reading of it went. There is none after the last block.
    fn batch(&mut self, read: Result<bool, ReadError>, block: &InputBlock) -> Option<Batch<T>>;

    /// A copy for another thread.
    fn duplicate(&self) -> Box<dyn BlockWorker<T>>;
}

#[derive(Clone)]
pub(super) struct JobWorker<P, J> {
    pub input: Arc<str>,
    pub parser: P,
    pub job: J,
    pub advisor: Advisor,
}

impl<P: BlockParser, J: Job> BlockWorker<J::Output> for JobWorker<P, J> {
    fn batch(
        &mut self,
        read: Result<bool, ReadError>,
        block: &InputBlock,
    ) -> Option<Batch<J::Output>> {
        match read {
            Ok(false) => return None,
            Err(error) => return Some(Batch::ending(error)),
            Ok(true) => {}
        }
        let mut sink = RecordSink {
            text: BlockText::new(&self.input, block),
            batch: Batch::default(),
            input: &self.input,
            job: &mut self.job,
            advisor: self.advisor,
        };
        if block.is_oversized {
            sink.refuse_line(block.start.line, || too_large() + P::OVERSIZE_HINT);
        }
        _ = self.parser.parse(block, &mut sink);
        if !block.is_empty() {
            sink.job.end_block(block.number, &mut sink.batch.output);
        }
        Some(sink.batch)
    }

    fn duplicate(&self) -> Box<dyn BlockWorker<J::Output>> {
        Box::new(self.clone())
    }
}

/// Takes what a parser finds in a block, in order. A break means that the input is to be read no further.
pub(super) struct RecordSink<'a, J: Job> {
    pub text: BlockText<'a>,
    pub batch: Batch<J::Output>,
    input: &'a Arc<str>,
    job: &'a mut J,
    advisor: Advisor,
}

impl<J: Job> RecordSink<'_, J> {
    /// Gives a valid record to the job.
    #[inline(always)]
    pub fn visit(&mut self, line: u64, raw: &str, content: Content<'_>) -> ControlFlow<()> {
        let visited = match raw.len() {
            ..=RECORD_BYTES => self.job.visit(
                &Record {
                    input: self.input,
                    line,
                    raw,
                    content,
                },
                &mut self.batch.output,
            ),
            _ => Err(JobError::Bad(too_large())),
        };
        match visited {
            Ok(()) => self.batch.records += 1,
            Err(JobError::Bad(cause)) => self.refuse_line(line, || cause),
            Err(JobError::End(cause)) => return self.end(line, cause),
        }
        ControlFlow::Continue(())
    }

    /// Reports a bad record, by an offset in the block. Only the first few are described.
    #[cold]
    pub fn refuse(&mut self, error: impl FnOnce() -> ParseError) {
        self.batch
            .refuse(self.job, || self.text.error(error(), self.advisor));
    }

    /// Reports a record that is bad as a whole.
    #[cold]
    pub fn refuse_line(&mut self, line: u64, cause: impl FnOnce() -> String) {
        self.batch
            .refuse(self.job, || ReadError::new(self.input, line, cause()));
    }

    /// Ends the input with an error.
    #[cold]
    pub fn end(&mut self, line: u64, cause: impl ToString) -> ControlFlow<()> {
        self.batch.end = Some(ReadError::new(self.input, line, cause));
        ControlFlow::Break(())
    }
}
