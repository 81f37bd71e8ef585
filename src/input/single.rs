//! Reads records that come one at a time, as the text of a JSON value each.

use std::sync::Arc;

use super::advice::Advisor;
use super::block::TextPosition;
use super::error::{ParseError, ReadError, utf8};
use super::formats::json;
use super::record::{Content, Record};
use crate::json::{PADDING, Projection, Scanner, TextIndex};
use crate::vector::CHUNK;

/// A reader of single records, which gets faster as the layouts of its records repeat.
pub(crate) struct SingleJson {
    scanner: Scanner,
    index: TextIndex,
    padded: Vec<u8>,
}

impl SingleJson {
    /// A larger record gains less from padding than the copy costs.
    const LARGEST_PADDED: usize = 64 << 10;

    pub fn new(paths: impl IntoIterator<Item = impl AsRef<[String]>>) -> Self {
        SingleJson {
            scanner: Scanner::new(Projection::new(paths), true),
            index: TextIndex::default(),
            padded: Vec::new(),
        }
    }

    #[inline]
    pub fn record<'a>(
        &'a mut self,
        input: &'a Arc<str>,
        line: u64,
        json: &'a [u8],
    ) -> Result<Record<'a>, ReadError> {
        let (raw, scanner) = self.scan(json).map_err(|error| ReadError {
            line: Some(line),
            ..error_in(input, json, error)
        })?;
        Ok(Record {
            input,
            line,
            raw,
            content: Content::Json(scanner, 0),
            each: None,
            metadata: &[],
        })
    }

    /// The text of one valid value, and the scanner that has just passed over it.
    #[inline(always)]
    pub(crate) fn scan<'j>(&mut self, json: &'j [u8]) -> Result<(&'j str, &Scanner), ParseError> {
        let mut scanned = json;
        if json.len() <= Self::LARGEST_PADDED {
            self.padded.clear();
            self.padded.extend_from_slice(json);
            self.padded.extend_from_slice(&[0; PADDING + CHUNK]);
            // Whole chunks spare the index a copy of the last one.
            scanned = self.padded.as_chunks::<CHUNK>().0.as_flattened();
        }
        // Reading a fresh copy in chunks would stall, so this check stands between the two.
        let text = simdutf8::basic::from_utf8(json).or_else(|_| utf8(json))?;
        match self
            .scanner
            .scan(self.index.of(scanned), json::skip_space(json, 0))
        {
            Some(end) if json::skip_space(json, end) == json.len() => Ok((text, &self.scanner)),
            _ => Err(json::explain(text)),
        }
    }
}

#[cold]
pub(crate) fn error_in(input: &str, json: &[u8], error: ParseError) -> ReadError {
    TextPosition::START
        .after(&json[..error.offset], b'\n')
        .error(&input.into(), error.message(Advisor::DataOnly))
}

/// The records in JSON of any layout, each as plain JSON, or the first error.
#[cfg(feature = "serve")]
pub(crate) fn split_json<'j>(input: &str, json: &'j mut [u8]) -> Result<Vec<&'j str>, ReadError> {
    use super::cutter::Boundaries;
    use crate::value::Value;

    let mut frames = Vec::new();
    json::Framer::new(true).cut(json, true, &mut frames);
    let locate = |error| error_in(input, json, error);
    let text = utf8(json).map_err(locate)?;
    let checked = |range: std::ops::Range<usize>| {
        let record = &text[range.clone()];
        Value::parse_json(record)
            .map(|_| record)
            .map_err(|_| json::explain(record).within(range.start))
    };
    frames
        .into_iter()
        .map(|frame| frame.and_then(checked).map_err(locate))
        .collect()
}
