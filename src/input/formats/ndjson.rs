//! NDJSON: a JSON value on each line.

use std::ops::ControlFlow;

use memchr::memchr;

use super::json::{BYTE_ORDER_MARK, explain, outline, skip_nuls};
use super::logs::with_format_hint;
use super::sniff::fits_other_format;
use crate::input::block::InputBlock;
use crate::input::cutter::BlockReader;
use crate::input::error::ReadError;
use crate::input::formats::{BlockParser, FormatInfo, FormatReader, ParseRequest};
use crate::input::job::Job;
use crate::input::options::ReadOptions;
use crate::input::positions::Outline;
use crate::input::record::Content;
use crate::input::worker::RecordSink;
use crate::json::{IndexedText, Projection, Scanner, TextIndex};

pub(in crate::input) struct NdjsonReader;

impl FormatReader for NdjsonReader {
    const INFO: FormatInfo = FormatInfo {
        names: &["ndjson", "jsonl", "ldjson"],
        output_extension: "ndjson",
        is_list: true,
    };

    type Parser = NdjsonParser;

    fn open(_: &mut BlockReader, _: &ReadOptions) -> Result<Self, ReadError> {
        Ok(NdjsonReader)
    }

    fn parser(&self, request: &ParseRequest<'_>) -> Result<NdjsonParser, ReadError> {
        Ok(NdjsonParser {
            scanner: Scanner::new(Projection::new(request.paths), false),
            index: TextIndex::default(),
        })
    }
}

#[derive(Clone)]
pub(in crate::input) struct NdjsonParser {
    scanner: Scanner,
    index: TextIndex,
}

impl BlockParser for NdjsonParser {
    fn parse<J: Job>(
        &mut self,
        block: &InputBlock,
        sink: &mut RecordSink<'_, J>,
    ) -> ControlFlow<()> {
        let text = self.index.of(sink.text.bytes);
        let flow = parse_lines(&mut self.scanner, text, block.start.line, sink);
        if block.number == 0 && !sink.batch.bad.is_empty() {
            sink.batch.fits_other_format = fits_other_format(block.buffer.bytes());
        }
        flow
    }

    fn outline(&self, record: &str) -> Option<Outline> {
        outline(record)
    }
}

#[inline(never)]
fn parse_lines<J: Job>(
    scanner: &mut Scanner,
    text: IndexedText<'_>,
    mut line: u64,
    sink: &mut RecordSink<'_, J>,
) -> ControlFlow<()> {
    let bytes = text.bytes();
    let mut at = 0;
    while at < bytes.len() {
        let (start, first) = line_start(bytes, at);
        sink.text.at_line(start, line);
        let valid_end = scanner
            .scan(text, first)
            .and_then(|end| line_end(bytes, end));
        let end = valid_end
            .unwrap_or_else(|| memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |at| start + at));
        match sink.text.get(start..end) {
            Ok(raw) if valid_end.is_some() => {
                sink.visit(line, raw, Content::Line(scanner, start))?
            }
            Ok(raw) if raw[first - start..].trim_ascii().is_empty() => {}
            Ok(raw) => {
                sink.refuse(|| with_format_hint(explain(&raw[first - start..]).within(first), raw))
            }
            Err(error) => sink.refuse(|| error),
        }
        at = end + 1;
        line += 1;
    }
    ControlFlow::Continue(())
}

/// Where a line starts after any NUL bytes and byte-order mark, and where its value does.
#[inline(always)]
fn line_start(bytes: &[u8], at: usize) -> (usize, usize) {
    if bytes[at] == b'{' {
        return (at, at);
    }
    let at = skip_nuls(bytes, at);
    let start = if bytes[at..].starts_with(BYTE_ORDER_MARK) {
        at + BYTE_ORDER_MARK.len()
    } else {
        at
    };
    (start, skip_blanks(bytes, start))
}

/// The end of the line, if there is only space between `at` and it.
#[inline(always)]
fn line_end(bytes: &[u8], at: usize) -> Option<usize> {
    if bytes.get(at) == Some(&b'\n') {
        return Some(at);
    }
    Some(skip_blanks(bytes, at)).filter(|&end| matches!(bytes.get(end), None | Some(b'\n')))
}

fn skip_blanks(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..]
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'))
        .count()
}
