//! Where the values of a file are written.
//!
//! Reading keeps no positions, so that it pays nothing for them. When one is wanted, the file is read again, by the
//! same cutter and parser, to learn where its records lie. The format then gives the `outline` of each record that is
//! asked about, and `lines` turns offsets into lines and columns. An `excerpt` is a line to show, without its
//! `secrets`.

mod excerpt;
mod lines;
mod outline;
mod secrets;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

pub use excerpt::Excerpt;
use lines::LineIndex;
pub(super) use outline::{Outline, OutlineShape};
use secrets::RecordSecrets;

use super::block::{Buffer, InputBlock};
use super::bytes::ByteSource;
use super::cutter::{BLOCK_BYTES, FIRST_BYTES};
use super::error::ReadError;
use super::formats::InputFormat;
use super::job::{Job, JobError};
use super::reader::Reader;
use super::record::Record;
use super::worker::BlockWorker;
use crate::value::Value;

/// One step of a path into a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathStep<'a> {
    /// A field of an object, or a column of a row.
    Key(&'a str),
    /// An element of a list, from 0.
    Index(usize),
}

/// Where a value is written. Lines and columns count from 1, and a column counts characters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The line that it starts on.
    pub line: u64,
    /// The column that it starts in.
    pub column: u64,
    /// The line that it ends on.
    pub end_line: u64,
    /// The column after its last character.
    pub end_column: u64,
    /// Its bytes in [`Positions::text`].
    pub range: Range<usize>,
    /// Whether the path leads to no value, so that this is the position of its nearest parent.
    pub is_parent: bool,
}

/// The positions of the values in one file. See [`Reader::positions`].
pub struct Positions {
    text: String,
    lines: LineIndex,
    records: Vec<LocatedRecord>,
    /// Where records lie under a path in YAML or TOML, `records` has the documents. This has each record's document and
    /// its outline there, since an alias needs the text around it.
    nested: Option<Vec<(usize, Outline)>>,
    worker: Box<dyn BlockWorker<Vec<Address>>>,
}

/// Where a record lies in the text, and what has been worked out about it so far.
struct LocatedRecord {
    range: Range<usize>,
    outline: OnceCell<Outline>,
    secrets: OnceCell<RecordSecrets>,
}

impl Reader {
    /// Finds where the records lie in the bytes of a file, which are read as [`open_bytes`](Self::open_bytes) reads
    /// them. It holds all of the file's text, and takes time in proportion to that, however often it is asked.
    ///
    /// ```
    /// use verdict::record::{PathStep, Reader};
    ///
    /// let positions = Reader::default().positions("pods.yaml", "a: 1\n---\nports: [80, 443]\n")?;
    /// let port = positions.locate(1, [PathStep::Key("ports"), PathStep::Index(1)]).unwrap();
    /// assert_eq!((port.line, port.column), (3, 13));
    /// assert_eq!(&positions.text()[port.range], "443");
    /// # Ok::<(), verdict::record::ReadError>(())
    /// ```
    pub fn positions(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Result<Positions, ReadError> {
        let bytes: Arc<[u8]> = bytes.into().into();
        let source = || {
            ByteSource::in_order(
                name,
                Box::new(Cursor::new(bytes.clone())),
                false,
                &self.options,
            )
        };
        let text = decoded(source().map_err(|error| ReadError::new(&name.into(), None, error))?);
        let mut opened = self.start(name.into(), source())?;
        let is_built = matches!(opened.format(), InputFormat::Yaml | InputFormat::Toml);
        let search = opened.search.take_if(|_| is_built);
        let mut worker = opened.worker(Addresses {
            keeps_values: search.is_some(),
        })?;
        let mut nested = search.as_ref().map(|_| Vec::new());
        let mut records = Vec::new();
        let mut block = InputBlock::default();
        // The records before an error count, as they did when the file was first read.
        while opened.source.next(&mut block).unwrap_or(false) {
            let base = block.buffer.bytes().as_ptr().addr();
            let offset = |address: usize| block.offset + (address - base);
            for Address { memory, value } in worker.work(&block, 0).0.output {
                let range = offset(memory.start)..offset(memory.end);
                if let (Some(search), Some(value), Some(nested)) = (&search, &value, &mut nested) {
                    let outline = outline_of(&*worker, &text[range.clone()]);
                    for record in search.records_in(value) {
                        nested.push((records.len(), outline.nearest(record.steps).0.clone()));
                    }
                }
                records.push(LocatedRecord {
                    range,
                    outline: OnceCell::new(),
                    secrets: OnceCell::new(),
                });
            }
        }
        Ok(Positions {
            lines: LineIndex::new(&text),
            text,
            records,
            nested,
            worker,
        })
    }
}

impl Positions {
    /// The text of the file, unpacked and decoded. A byte that is not UTF-8 is `?`.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The position of the value at `path`, or of its nearest parent. Records count from 0, and bad ones do not count.
    /// There is none for a record that the file does not have.
    ///
    /// What a YAML alias or merge repeats is where its anchor is. A TOML table is where its header or key is.
    pub fn locate<'p>(
        &self,
        record: usize,
        path: impl IntoIterator<Item = PathStep<'p>>,
    ) -> Option<Position> {
        let (document, root) = self.root(record)?;
        let start = self.records[document].range.start;
        let (outline, is_parent) = root.nearest(path);
        let range = start + outline.range.start..start + outline.range.end;
        let (line, column) = self.lines.line_and_column(&self.text, range.start);
        let (end_line, end_column) = self.lines.line_and_column(&self.text, range.end);
        Some(Position {
            line,
            column,
            end_line,
            end_column,
            range,
            is_parent,
        })
    }

    /// The index in `records` that holds a record, and the record's outline there.
    fn root(&self, record: usize) -> Option<(usize, &Outline)> {
        match &self.nested {
            Some(nested) => nested.get(record).map(|(document, root)| (*document, root)),
            None => Some((record, self.outline(record)?.1)),
        }
    }

    /// The offset at which a record starts, and its outline.
    fn outline(&self, record: usize) -> Option<(usize, &Outline)> {
        let LocatedRecord { range, outline, .. } = self.records.get(record)?;
        let text = self.text.get(range.clone())?;
        let outline = outline.get_or_init(|| outline_of(&*self.worker, text));
        Some((range.start, outline))
    }
}

fn outline_of(worker: &dyn BlockWorker<Vec<Address>>, text: &str) -> Outline {
    let whole = || Outline::scalar(0..text.trim_end().len(), text);
    worker.outline(text).unwrap_or_else(whole)
}

/// All that can be read of a source. Each byte that is not UTF-8 becomes one that is, which keeps the offsets.
fn decoded(mut source: ByteSource) -> String {
    let mut buffer = Buffer::default();
    // The room is filled with zeros first, which for a whole block takes longer than parsing a small file does.
    let mut size = FIRST_BYTES;
    while let Ok(false) = source.claim(&mut buffer, size).read(&mut buffer) {
        size = BLOCK_BYTES;
    }
    let mut text = String::with_capacity(buffer.len());
    for chunk in buffer.bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text
}

/// Notes where each record lies in memory, from which its offset in its block follows.
#[derive(Clone)]
struct Addresses {
    keeps_values: bool,
}

struct Address {
    memory: Range<usize>,
    value: Option<Value<'static>>,
}

impl Job for Addresses {
    type Output = Vec<Address>;

    fn reads_only_paths(&self) -> bool {
        true
    }

    fn visit(&mut self, record: &Record<'_>, found: &mut Self::Output) -> Result<(), JobError> {
        let bytes = record.bytes().as_ptr_range();
        found.push(Address {
            memory: bytes.start.addr()..bytes.end.addr(),
            value: self.keeps_values.then(|| record.value().into_owned()),
        });
        Ok(())
    }
}
