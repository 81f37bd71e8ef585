//! Cuts an input into blocks of whole records.

use std::io;
use std::sync::Arc;

use memchr::{memchr, memrchr};

use super::block::{Block, Buffer, TextPosition};
use super::bytes::{ByteSource, Claim, ReadResult};
use super::error::{ParseError, ReadError};
use super::formats::csv::Dialect;
use super::formats::json::Framer;
use super::formats::yaml;
use super::oversized::{Skipped, Skipper};
use crate::limits::{HEADER_BYTES, RECORD_BYTES};

/// Large enough that handing a block over costs little, and small enough to stay in a core's cache.
pub(super) const BLOCK_BYTES: usize = 256 << 10;

/// A fair sample of how an input is written.
pub(super) const HEAD_BYTES: usize = 64 << 10;

/// The first read, which is all that a small document should pay for.
const FIRST_BYTES: usize = 8 << 10;

/// Knows where the records of a format end.
pub(super) enum Cutter {
    Lines,
    Json(Box<Framer>),
    Yaml,
    Rows(Dialect),
}

impl Cutter {
    /// The length of the whole records at the start of `block`; at the end of the input, of all of it.
    fn cut(&mut self, block: &mut Block, at_end: bool) -> usize {
        let bytes = block.buffer.bytes_mut();
        match self {
            Cutter::Json(framer) => framer.cut(bytes, at_end, &mut block.frames),
            Cutter::Yaml => yaml::cut(bytes, at_end, &mut block.frames),
            _ if at_end => bytes.len(),
            Cutter::Lines => memrchr(b'\n', bytes).map_or(0, |last| last + 1),
            Cutter::Rows(dialect) => dialect.cut(bytes),
        }
    }
}

/// Reading and cutting are apart, so that one thread can read while another cuts.
pub(super) struct BlockReader {
    pub source_bytes: ByteSource,
    pub blocks: BlockCutter,
    /// Whether `peek` may have read whole records, which are to be cut before anything more is read.
    is_uncut: bool,
}

pub(super) struct BlockCutter {
    pub name: Arc<str>,
    pub cutter: Cutter,
    /// Read, and not yet in a block.
    pending: Buffer,
    /// How much was pending when a search last found no whole record.
    searched: usize,
    position: TextPosition,
    count: u64,
    at_end: bool,
    has_cut_all: bool,
    /// Why the input ended early, to be told after the records before it.
    failure: Option<io::Error>,
    /// It is there while the rest of a record past the size limit is being dropped.
    skipper: Option<Skipper>,
}

impl BlockReader {
    pub fn new(name: Arc<str>, source_bytes: ByteSource) -> Self {
        let (cutter, pending, position) = (Cutter::Lines, Buffer::default(), TextPosition::START);
        let blocks = BlockCutter {
            name,
            cutter,
            pending,
            searched: 0,
            position,
            count: 0,
            at_end: false,
            has_cut_all: false,
            failure: None,
            skipper: None,
        };
        BlockReader { source_bytes, blocks, is_uncut: false }
    }

    /// Shows `decide` ever more of the start of the input until it has seen enough, and tells it when that is all.
    pub fn peek<T>(&mut self, mut decide: impl FnMut(&[u8], bool) -> Option<T>) -> Result<Option<T>, ReadError> {
        let (BlockReader { source_bytes, blocks, is_uncut }, mut next_look) = (self, HEAD_BYTES);
        *is_uncut = true;
        loop {
            blocks.skip(leading_nuls(blocks.pending.bytes()));
            let filled = blocks.pending.len();
            if blocks.at_end || filled >= next_look || (source_bytes.is_live && (1..HEAD_BYTES).contains(&filled)) {
                let decision = decide(blocks.pending.bytes(), blocks.at_end);
                if blocks.at_end || decision.is_some() {
                    return Ok(decision);
                }
                if filled >= HEADER_BYTES {
                    let cause = format!(
                        "no header ends within the limit of {} MiB; is a quote not closed?",
                        HEADER_BYTES >> 20
                    );
                    return Err(ReadError::new(&blocks.name, None, cause));
                }
                next_look = HEAD_BYTES.max(2 * filled).min(HEADER_BYTES);
            }
            let size = if filled < FIRST_BYTES { FIRST_BYTES } else { HEAD_BYTES };
            let reading = source_bytes.claim(&mut blocks.pending, size).read(&mut blocks.pending);
            blocks.note(reading);
        }
    }

    /// Fills `block` with the next records, and says whether there were any more.
    pub fn next(&mut self, block: &mut Block) -> Result<bool, ReadError> {
        loop {
            let reading = if std::mem::take(&mut self.is_uncut) || self.blocks.at_end {
                block.buffer.clear(0);
                Ok(false)
            } else {
                let is_first = self.blocks.pending.len() < FIRST_BYTES && self.blocks.position.line == 1;
                claim(&mut self.source_bytes, block, if is_first { FIRST_BYTES } else { BLOCK_BYTES })
                    .read(&mut block.buffer)
            };
            let has_more = self.blocks.cut(block, reading)?;
            if !has_more || !block.is_empty() || self.blocks.has_cut_all {
                return Ok(has_more);
            }
        }
    }
}

/// Claims bytes for a block, with room before them for the start of a record that is not unusually long.
pub(super) fn claim(source_bytes: &mut ByteSource, block: &mut Block, size: usize) -> Claim {
    block.buffer.clear(size / 16);
    source_bytes.claim(&mut block.buffer, size)
}

fn leading_nuls(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| byte == 0).count()
}

impl BlockCutter {
    /// Passes over the first `length` bytes, which `peek` has shown.
    pub fn skip(&mut self, length: usize) {
        let length = length.min(self.pending.len());
        self.position = self.position.after(&self.pending.bytes()[..length], self.newline());
        self.pending.skip(length);
    }

    /// Places an error in what `peek` has shown.
    pub fn error(&self, error: ParseError, has_flags: bool) -> ReadError {
        self.position
            .after(&self.pending.bytes()[..error.offset], self.newline())
            .error(&self.name, error.message(has_flags))
    }

    /// Whether the next block would be none.
    pub fn is_spent(&self) -> bool {
        self.has_cut_all && self.failure.is_none()
    }

    /// Makes whole records, perhaps none, of the bytes that were just read into `block`. False after the last.
    pub fn cut(&mut self, block: &mut Block, reading: ReadResult) -> Result<bool, ReadError> {
        if self.has_cut_all {
            let failure = self.failure.take();
            return failure.map_or(Ok(false), |error| Err(ReadError::new(&self.name, self.position.line, error)));
        }
        self.note(reading);
        let fresh = block.buffer.len();
        block.buffer.put_after(&mut self.pending);
        block.frames.clear();
        if self.skipper.is_some() {
            self.drop_oversized(&mut block.buffer);
        }
        // The hole that rotation leaves in a log may be larger than any record.
        if let Cutter::Lines = self.cutter {
            block.buffer.skip(leading_nuls(block.buffer.bytes()));
        }
        let filled = block.buffer.len();
        let old = filled.saturating_sub(fresh);
        // Searching a huge record anew after each read would take quadratic time.
        let may_have_ended = match self.cutter {
            _ if self.skipper.is_some() => false,
            _ if self.at_end || filled <= 2 * BLOCK_BYTES || filled > RECORD_BYTES => true,
            Cutter::Lines => memchr(b'\n', &block.buffer.bytes()[old..]).is_some(),
            _ => filled >= 2 * self.searched,
        };
        let mut length = 0;
        if may_have_ended {
            length = self.cutter.cut(block, self.at_end && self.failure.is_none());
            self.searched = filled - length;
        }
        self.has_cut_all = self.at_end;
        block.start = self.position;
        block.number = self.count;
        block.is_oversized = length == 0 && filled > RECORD_BYTES;
        if block.is_oversized {
            self.begin_dropping(&mut block.buffer);
        }
        block.buffer.split(length, &mut self.pending);
        self.count += u64::from(!block.is_empty());
        self.position = self.position.after(block.buffer.bytes(), self.newline());
        Ok(true)
    }

    /// Gives up on the record that fills `buffer`, and frees its memory.
    #[cold]
    fn begin_dropping(&mut self, buffer: &mut Buffer) {
        self.skipper = Some(match &mut self.cutter {
            Cutter::Lines => Skipper::Line,
            Cutter::Json(framer) => Skipper::json(framer.give_up_value()),
            Cutter::Rows(dialect) => Skipper::row(*dialect),
            Cutter::Yaml => {
                // The document's own `---` must not be taken for the next one's.
                let whole_lines = memrchr(b'\n', buffer.bytes()).unwrap_or(0);
                self.drop_bytes(buffer, whole_lines);
                Skipper::Document
            }
        });
        self.drop_oversized(buffer);
        self.searched = 0;
        buffer.shrink();
    }

    /// Drops as much of `buffer` as belongs to the record past the limit.
    #[cold]
    fn drop_oversized(&mut self, buffer: &mut Buffer) {
        let Some(skipper) = &mut self.skipper else { return };
        match skipper.skip(buffer.bytes()) {
            Skipped::Within(length) => self.drop_bytes(buffer, length),
            Skipped::Ended(length) => {
                self.skipper = None;
                self.drop_bytes(buffer, length);
            }
        }
    }

    fn drop_bytes(&mut self, buffer: &mut Buffer, length: usize) {
        self.position = self.position.after(&buffer.bytes()[..length], self.newline());
        buffer.skip(length);
    }

    fn note(&mut self, reading: ReadResult) {
        self.at_end |= reading.map_err(|error| self.failure = Some(error)).unwrap_or(true);
    }

    fn newline(&self) -> u8 {
        if let Cutter::Rows(dialect) = &self.cutter { dialect.newline } else { b'\n' }
    }
}
