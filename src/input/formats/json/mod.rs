//! JSON of any layout: where its records lie, and why a bad one is bad.

mod framer;
mod open_list;
mod outline;
mod path_framer;
pub(in crate::input) mod skipper;

use std::ops::ControlFlow;

use memchr::memchr_iter;
use serde::de::IgnoredAny;

pub(in crate::input) use framer::{Framer, next_token};
pub(in crate::input) use open_list::open_list;
pub(super) use outline::outline;
pub(in crate::input) use path_framer::PathFramer;

use crate::input::block::InputBlock;
use crate::input::cutter::BlockReader;
use crate::input::error::{ParseError, ReadError, too_deep};
use crate::input::formats::{BlockParser, FormatInfo, FormatReader, ParseRequest};
use crate::input::job::Job;
use crate::input::options::ReadOptions;
use crate::input::positions::Outline;
use crate::input::record::Content;
use crate::input::worker::RecordSink;
use crate::json::{Projection, Scanner, TextIndex};
use crate::value::Value;

/// Files that are joined with `cat` keep this mark in the middle.
pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(in crate::input) struct JsonReader;

impl FormatReader for JsonReader {
    const INFO: FormatInfo = FormatInfo {
        names: &["json", "jsonc"],
        output_extension: "ndjson",
        is_list: false,
    };

    type Parser = JsonParser;

    fn open(source: &mut BlockReader, options: &ReadOptions) -> Result<Self, ReadError> {
        source.blocks.boundaries = Box::new(Framer::new(!options.whole_arrays));
        Ok(JsonReader)
    }

    fn parser(&self, request: &ParseRequest<'_>) -> Result<JsonParser, ReadError> {
        Ok(JsonParser {
            scanner: Scanner::new(Projection::new(request.paths), true),
            index: TextIndex::default(),
        })
    }
}

#[derive(Clone)]
pub(in crate::input) struct JsonParser {
    scanner: Scanner,
    index: TextIndex,
}

impl BlockParser for JsonParser {
    fn parse<J: Job>(
        &mut self,
        block: &InputBlock,
        sink: &mut RecordSink<'_, J>,
    ) -> ControlFlow<()> {
        let scanner = &mut self.scanner;
        let text = self.index.of(sink.text.bytes);
        for frame in &block.frames {
            match frame
                .clone()
                .and_then(|span| Ok((sink.text.get(span.clone())?, span)))
            {
                Ok((raw, span)) if scanner.scan(text, span.start) == Some(span.end) => {
                    let line = sink.text.position(span.start).line;
                    sink.visit(line, raw, Content::Json(scanner, span.start))?;
                }
                Ok((raw, span)) => sink.refuse(|| explain(raw).within(span.start)),
                Err(error) => sink.refuse(|| error),
            }
        }
        ControlFlow::Continue(())
    }

    fn outline(&self, record: &str) -> Option<Outline> {
        outline(record)
    }
}

/// The offset after any space at `at`, line breaks included.
#[inline]
pub(in crate::input) fn skip_space(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..]
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'))
        .count()
}

/// Rotation leaves NUL bytes where a log's old records were.
pub(super) fn skip_nuls(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..].iter().take_while(|&&byte| byte == 0).count()
}

/// Why the scan refused `json`, in the words of serde_json.
pub(in crate::input) fn explain(json: &str) -> ParseError {
    let mut masked = json.as_bytes().to_vec();
    Value::mask_non_finite(&mut masked);
    let Err(error) = serde_json::from_slice::<IgnoredAny>(&masked) else {
        return ParseError::new(0, too_deep());
    };
    let line_start = error
        .line()
        .checked_sub(2)
        .and_then(|skipped| memchr_iter(b'\n', json.as_bytes()).nth(skipped));
    let offset = (line_start.map_or(0, |newline| newline + 1) + error.column()).saturating_sub(1);
    let message = error.to_string();
    let cause = match message.rsplit_once(" at line ") {
        _ if error.is_eof() => "the value is cut off",
        Some((cause, _)) if cause.starts_with("control character") => {
            "a string is not closed, or has a control character"
        }
        Some((cause, _)) => cause,
        None => &message,
    };
    ParseError::new(offset, format!("not valid JSON: {cause}"))
}
