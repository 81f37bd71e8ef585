//! TOML 1.1. An input is one document, and that is one record.

#[cfg_attr(not(feature = "toml"), path = "absent.rs")]
mod document;

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::input::block::{InputBlock, RecordFrame};
use crate::input::cutter::{BlockReader, Boundaries};
use crate::input::each::PathSearch;
use crate::input::each::built::{BuiltDocument, write_json};
use crate::input::error::ReadError;
use crate::input::formats::{BlockParser, FormatInfo, FormatReader, ParseRequest};
use crate::input::job::Job;
use crate::input::options::ReadOptions;
use crate::input::oversized::{Skipped, Skipper};
use crate::input::positions::Outline;
use crate::input::record::Content;
use crate::input::worker::RecordSink;

pub(in crate::input) struct TomlReader;

impl FormatReader for TomlReader {
    const INFO: FormatInfo = FormatInfo {
        names: &["toml"],
        output_extension: "ndjson",
        is_list: false,
    };

    type Parser = TomlParser;

    fn open(source: &mut BlockReader, _: &ReadOptions) -> Result<Self, ReadError> {
        source.blocks.boundaries = Box::new(WholeInput);
        Ok(TomlReader)
    }

    fn parser(&self, request: &ParseRequest<'_>) -> Result<TomlParser, ReadError> {
        Ok(TomlParser {
            paths: request.paths.into(),
            search: request.search.cloned(),
        })
    }
}

/// The one record ends with the input, and is there even if that is empty.
struct WholeInput;

impl Boundaries for WholeInput {
    fn cut(&mut self, bytes: &mut [u8], at_end: bool, frames: &mut Vec<RecordFrame>) -> usize {
        if !at_end {
            return 0;
        }
        frames.push(Ok(0..bytes.len()));
        bytes.len()
    }

    fn skipper(&mut self) -> Box<dyn Skipper> {
        Box::new(WholeInput)
    }
}

impl Skipper for WholeInput {
    fn skip(&mut self, bytes: &[u8]) -> Skipped {
        Skipped::Within(bytes.len())
    }
}

#[derive(Clone)]
pub(in crate::input) struct TomlParser {
    paths: Arc<[Vec<String>]>,
    search: Option<Arc<PathSearch>>,
}

impl BlockParser for TomlParser {
    fn parse<J: Job>(
        &mut self,
        block: &InputBlock,
        sink: &mut RecordSink<'_, J>,
    ) -> ControlFlow<()> {
        for span in block.frames.iter().flatten() {
            let text = sink.text.get(span.clone());
            match text.and_then(|raw| Ok((raw, document::parse(raw)?))) {
                Ok((text, value)) if let Some(search) = &self.search => {
                    let document = BuiltDocument {
                        line: block.start.line,
                        text,
                        value: &value,
                        outline: self.outline(text),
                    };
                    document.visit_records(search, &self.paths, sink)?;
                }
                Ok((raw, value)) => {
                    // TOML has no way to put two documents in one file, so a record is written as a line of JSON.
                    let content = Content::Built {
                        value: &value,
                        paths: &self.paths,
                        write: write_json,
                    };
                    sink.visit(block.start.line, raw, content)?;
                }
                Err(error) => sink.refuse(|| error),
            }
        }
        ControlFlow::Continue(())
    }

    fn outline(&self, record: &str) -> Option<Outline> {
        document::outline(record)
    }
}
