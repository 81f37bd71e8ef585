//! YAML 1.2. A stream is cut into documents, a document is parsed into events with their places, and a value is
//! built from the events.

mod build;
mod documents;
mod events;
mod mapping;
mod outline;
mod scalar;
pub(in crate::input) mod skipper;

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::input::block::{InputBlock, RecordFrame};
use crate::input::cutter::{BlockReader, Boundaries};
use crate::input::each::PathSearch;
use crate::input::each::built::BuiltDocument;
use crate::input::error::ReadError;
use crate::input::formats::{BlockParser, FormatInfo, FormatReader, ParseRequest};
use crate::input::job::Job;
use crate::input::options::ReadOptions;
use crate::input::oversized::Skipper;
use crate::input::positions::Outline;
use crate::input::record::Content;
use crate::input::worker::RecordSink;
use crate::value::Value;

const IS_A_LIST: &str = "this YAML document is a list, which is one record and has no fields; make each element \
    a document of its own, after `---`, or give the list as a JSON array";

pub(in crate::input) struct YamlReader;

impl FormatReader for YamlReader {
    const INFO: FormatInfo = FormatInfo {
        names: &["yaml", "yml"],
        output_extension: "yaml",
        is_list: false,
    };

    type Parser = YamlParser;

    fn open(source: &mut BlockReader, _: &ReadOptions) -> Result<Self, ReadError> {
        source.blocks.boundaries = Box::new(DocumentBoundaries);
        Ok(YamlReader)
    }

    fn parser(&self, request: &ParseRequest<'_>) -> Result<YamlParser, ReadError> {
        let reads_fields = request.paths.iter().any(|path| !path.is_empty());
        Ok(YamlParser {
            paths: request.paths.into(),
            search: request.search.cloned(),
            follows_others: request.follows_others,
            refuses_lists: reads_fields
                && !request.reads_only_paths
                && !request.options.whole_arrays,
        })
    }
}

struct DocumentBoundaries;

impl Boundaries for DocumentBoundaries {
    fn cut(&mut self, bytes: &mut [u8], at_end: bool, frames: &mut Vec<RecordFrame>) -> usize {
        documents::cut(bytes, at_end, frames)
    }

    fn skipper(&mut self) -> Box<dyn Skipper> {
        Box::new(skipper::DocumentSkipper { has_begun: false })
    }
}

#[derive(Clone)]
pub(in crate::input) struct YamlParser {
    paths: Arc<[Vec<String>]>,
    search: Option<Arc<PathSearch>>,
    follows_others: bool,
    /// Whether a list is a bad record. A job that only evaluates rules refuses it itself, with a rule that works.
    refuses_lists: bool,
}

impl BlockParser for YamlParser {
    fn parse<J: Job>(
        &mut self,
        block: &InputBlock,
        sink: &mut RecordSink<'_, J>,
    ) -> ControlFlow<()> {
        for span in block.frames.iter().flatten() {
            let line = sink.text.position(span.start).line;
            let arena = bumpalo::Bump::new();
            let parse = |raw| {
                Ok((
                    raw,
                    build::parse(raw, &arena).map_err(|error| error.within(span.start))?,
                ))
            };
            match sink.text.get(span.clone()).and_then(parse) {
                Ok((text, value)) if let Some(search) = &self.search => {
                    let document = BuiltDocument {
                        line,
                        text,
                        value: &value,
                        outline: self.outline(text),
                    };
                    document.visit_records(search, &self.paths, sink)?;
                }
                Ok((_, Value::List(_))) if self.refuses_lists => {
                    sink.refuse_line(line, || IS_A_LIST.into())
                }
                Ok((raw, value)) => {
                    let write = if line == 1 && !self.follows_others {
                        write_first
                    } else {
                        write_later
                    };
                    sink.visit(
                        line,
                        raw,
                        Content::Built {
                            value: &value,
                            paths: &self.paths,
                            write,
                        },
                    )?;
                }
                Err(error) => sink.refuse(|| error),
            }
        }
        ControlFlow::Continue(())
    }

    fn outline(&self, record: &str) -> Option<Outline> {
        outline::outline(record)
    }
}

/// Writes a document that no other can come before.
fn write_first(document: &str, _: &Value<'_>, out: &mut Vec<u8>) {
    out.extend_from_slice(document.strip_suffix('\n').unwrap_or(document).as_bytes());
}

/// Writes a document, marked off from any before it.
fn write_later(document: &str, value: &Value<'_>, out: &mut Vec<u8>) {
    if document
        .lines()
        .take_while(|line| !line.starts_with("---"))
        .any(|line| line.starts_with('%'))
    {
        // A directive can only follow a document that has been ended.
        out.extend_from_slice(b"...\n");
    } else if !documents::has_marker(document) {
        out.extend_from_slice(b"---\n");
    }
    write_first(document, value, out);
}
