//! A thread's work: turns a block into records, and feeds them to its job.

use std::ops::ControlFlow;
use std::sync::Arc;

use memchr::memchr;

use super::block::{Block, BlockText};
use super::error::{ParseError, ReadError, too_large};
use super::formats::csv::{CsvRows, CsvTable};
use super::formats::{json, yaml};
use super::job::{Batch, Job, JobError};
use super::record::{Content, Record};
use crate::json::Scanner;
use crate::limits::RECORD_BYTES;

/// Turns the bytes of one format into records.
#[derive(Clone)]
pub(super) enum Parser {
    Lines(Scanner),
    Json(Scanner),
    /// With the paths, and whether this input is the first of its run.
    Yaml(Arc<[Vec<String>]>, bool),
    Rows(Arc<CsvTable>),
}

#[derive(Clone)]
pub(super) struct Worker<J> {
    pub input: Arc<str>,
    pub parser: Parser,
    pub job: J,
    /// Whether advice may name the reader's flags.
    pub has_flags: bool,
}

impl<J: Job> Worker<J> {
    /// The result for a block, given how the reading of it went.
    pub fn batch(&mut self, read: Result<bool, ReadError>, block: &Block) -> Option<Batch<J::Output>> {
        match read {
            Ok(false) => return None,
            Err(error) => return Some(Batch::ending(error)),
            Ok(true) => {}
        }
        let newline = if let Parser::Rows(table) = &self.parser { table.dialect.newline } else { b'\n' };
        let text = BlockText::new(&self.input, block, newline);
        let mut sink = RecordSink {
            input: &self.input,
            text,
            job: &mut self.job,
            batch: Batch::default(),
            has_flags: self.has_flags,
        };
        if block.is_oversized {
            let hint = if let Parser::Rows(_) = self.parser { "; is a quote not closed?" } else { "" };
            sink.batch.refuse(sink.job, || ReadError::new(&self.input, block.start.line, too_large() + hint));
        }
        _ = match &mut self.parser {
            Parser::Lines(scanner) => sink.lines(scanner, block.start.line),
            Parser::Json(scanner) => sink.values(scanner, block),
            Parser::Yaml(paths, is_first_input) => sink.documents(paths, *is_first_input, block),
            Parser::Rows(table) => sink.rows(table, block.start.line),
        };
        if block.number == 0 && !sink.batch.bad.is_empty() && matches!(self.parser, Parser::Lines(_)) {
            sink.batch.fits_other_format = json::fits_other_format(block.buffer.bytes());
        }
        if !block.is_empty() {
            sink.job.end_block(block.number, &mut sink.batch.output);
        }
        Some(sink.batch)
    }
}

struct RecordSink<'a, J: Job> {
    input: &'a Arc<str>,
    text: BlockText<'a>,
    job: &'a mut J,
    batch: Batch<J::Output>,
    has_flags: bool,
}

impl<J: Job> RecordSink<'_, J> {
    #[inline(never)]
    fn lines(&mut self, scanner: &mut Scanner, first_line: u64) -> ControlFlow<()> {
        let bytes = self.text.bytes;
        let (mut at, mut line) = (0, first_line);
        while at < bytes.len() {
            let (start, first) = json::line_start(bytes, at);
            self.text.at_line(start, line);
            let valid_end = scanner.scan(bytes, first).and_then(|end| json::line_end(bytes, end));
            let end = valid_end.unwrap_or_else(|| memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |at| start + at));
            match self.text.text(start..end) {
                Ok(raw) if valid_end.is_some() => self.visit(line, raw, Content::Line(scanner, start))?,
                Ok(raw) if raw[first - start..].trim_ascii().is_empty() => {}
                Ok(raw) => self.refuse(|| json::explain(&raw[first - start..]).within(first)),
                Err(error) => self.refuse(|| error),
            }
            (at, line) = (end + 1, line + 1);
        }
        ControlFlow::Continue(())
    }

    fn values(&mut self, scanner: &mut Scanner, block: &Block) -> ControlFlow<()> {
        for frame in &block.frames {
            match frame.clone().and_then(|span| Ok((self.text.text(span.clone())?, span))) {
                Ok((raw, span)) if scanner.scan(self.text.bytes, span.start) == Some(span.end) => {
                    let line = self.text.position(span.start).line;
                    self.visit(line, raw, Content::Json(scanner, span.start))?;
                }
                Ok((raw, span)) => self.refuse(|| json::explain(raw).within(span.start)),
                Err(error) => self.refuse(|| error),
            }
        }
        ControlFlow::Continue(())
    }

    fn documents(&mut self, paths: &[Vec<String>], is_first_input: bool, block: &Block) -> ControlFlow<()> {
        for span in block.frames.iter().flatten() {
            let line = self.text.position(span.start).line;
            let arena = bumpalo::Bump::new();
            let parse = |raw| Ok((raw, yaml::parse(raw, &arena).map_err(|error| error.within(span.start))?));
            match self.text.text(span.clone()).and_then(parse) {
                Ok((raw, value)) => {
                    let is_first = is_first_input && line == 1;
                    self.visit(line, raw, Content::Document { value: &value, paths, is_first })?;
                }
                Err(error) => self.refuse(|| error),
            }
        }
        ControlFlow::Continue(())
    }

    #[inline(never)]
    fn rows(&mut self, table: &CsvTable, first_line: u64) -> ControlFlow<()> {
        let mut rows = CsvRows::new(self.text.bytes, table.dialect, true);
        while let Some(row) = rows.next() {
            let line = first_line + row.lines_before;
            self.text.at_line(row.start, line);
            match row.error().map_or_else(|| self.text.text(row.start..row.end), Err) {
                Ok(raw) if table.is_padding(raw, &rows.ends) => {}
                Ok(raw) if table.is_reordered_header(raw, &rows.ends) => {
                    let cause =
                        "this is the header again, with its columns in another order; keep the two tables apart";
                    self.batch.end = Some(ReadError::new(self.input, line, cause));
                    return ControlFlow::Break(());
                }
                Ok(raw) if table.fits(raw, &rows.ends) => self.visit(line, raw, Content::Row(table, &rows.ends))?,
                Ok(raw) => {
                    self.batch.refuse(self.job, || ReadError::new(self.input, line, table.width_error(raw, &rows.ends)))
                }
                Err(error) => self.refuse(|| error),
            }
        }
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn visit(&mut self, line: u64, raw: &str, content: Content<'_>) -> ControlFlow<()> {
        let visited = match raw.len() {
            ..=RECORD_BYTES => {
                self.job.visit(&Record { input: self.input, line, raw, content }, &mut self.batch.output)
            }
            _ => Err(JobError::Bad(too_large())),
        };
        match visited {
            Ok(()) => self.batch.records += 1,
            Err(JobError::Bad(cause)) => self.batch.refuse(self.job, || ReadError::new(self.input, line, cause)),
            Err(JobError::End(cause)) => {
                self.batch.end = Some(ReadError::new(self.input, line, cause));
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }

    #[cold]
    fn refuse(&mut self, error: impl FnOnce() -> ParseError) {
        self.batch.refuse(self.job, || self.text.error(error(), self.has_flags));
    }
}
