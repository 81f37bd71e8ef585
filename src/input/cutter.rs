//! Cuts an input into blocks of whole records.

use std::io;
use std::sync::Arc;

use memchr::{memchr, memrchr};

use super::advice::Advisor;
use super::block::{Buffer, InputBlock, RecordFrame, TextPosition};
use super::bytes::{ByteSource, Claim, ReadResult};
use super::error::{ParseError, ReadError};
use super::oversized::{LineSkipper, Skipped, Skipper};
use crate::limits::{HEADER_BYTES, RECORD_BYTES};

/// Large enough that handing a block over costs little, and small enough to stay in a core's cache.
pub(super) const BLOCK_BYTES: usize = 256 << 10;

/// A fair sample of how an input is written.
pub(super) const HEAD_BYTES: usize = 64 << 10;

/// The first read, which is all that a small document should pay for.
pub(super) const FIRST_BYTES: usize = 8 << 10;

/// Knows where the records of a format end. It sees an input's blocks one at a time and in order.
pub(super) trait Boundaries: Send {
    /// The length of the whole records at the start of `bytes`; at the end of the input, of all of them.
    /// A format that has to find each record for that adds them to `frames`.
    fn cut(&mut self, bytes: &mut [u8], at_end: bool, frames: &mut Vec<RecordFrame>) -> usize;

    /// Gives up on the record that `cut` last stopped at, which is past the size limit.
    fn skipper(&mut self) -> Box<dyn Skipper>;

    /// The byte that ends a line.
    fn newline(&self) -> u8 {
        b'\n'
    }

    /// Whether every newline ends a record.
    fn is_by_line(&self) -> bool {
        false
    }
}

/// The boundaries of an input whose format sets no others.
struct LineBoundaries;

impl Boundaries for LineBoundaries {
    fn cut(&mut self, bytes: &mut [u8], at_end: bool, _: &mut Vec<RecordFrame>) -> usize {
        if at_end {
            bytes.len()
        } else {
            memrchr(b'\n', bytes).map_or(0, |last| last + 1)
        }
    }

    fn skipper(&mut self) -> Box<dyn Skipper> {
        Box::new(LineSkipper)
    }

    fn is_by_line(&self) -> bool {
        true
    }
}

/// Reads an input a block at a time. Reading and cutting are apart, so that one thread can read while another cuts.
pub(super) struct BlockReader {
    pub byte_source: ByteSource,
    pub blocks: BlockCutter,
    /// Whether `peek` may have read whole records, which are to be cut before anything more is read.
    is_uncut: bool,
}

/// Cuts what has been read at the end of its last whole record, and keeps the rest for the next block.
pub(super) struct BlockCutter {
    pub name: Arc<str>,
    pub boundaries: Box<dyn Boundaries>,
    /// The bytes that have been read, and are not yet in a block.
    pending: Buffer,
    /// How much was pending when a search last found no whole record.
    searched: usize,
    position: TextPosition,
    /// How many bytes have been cut or passed over.
    offset: usize,
    count: u64,
    at_end: bool,
    has_cut_all: bool,
    /// Why the input ended early, to be told after the records before it.
    read_error: Option<io::Error>,
    /// It is there while the rest of a record past the size limit is being dropped.
    skipper: Option<Box<dyn Skipper>>,
}

impl BlockReader {
    pub fn new(name: Arc<str>, byte_source: ByteSource) -> Self {
        let blocks = BlockCutter {
            name,
            boundaries: Box::new(LineBoundaries),
            pending: Buffer::default(),
            searched: 0,
            position: TextPosition::START,
            offset: 0,
            count: 0,
            at_end: false,
            has_cut_all: false,
            read_error: None,
            skipper: None,
        };
        BlockReader {
            byte_source,
            blocks,
            is_uncut: false,
        }
    }

    /// Shows `decide` ever more of the start of the input until it has seen enough, and tells it when that is all.
    pub fn peek<T>(
        &mut self,
        mut decide: impl FnMut(&[u8], bool) -> Option<T>,
    ) -> Result<Option<T>, ReadError> {
        let BlockReader {
            byte_source,
            blocks,
            is_uncut,
        } = self;
        let mut next_look = HEAD_BYTES;
        *is_uncut = true;
        loop {
            blocks.skip(leading_nuls(blocks.pending.bytes()));
            let filled = blocks.pending.len();
            if blocks.at_end
                || filled >= next_look
                || (byte_source.is_live && (1..HEAD_BYTES).contains(&filled))
            {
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
            let size = if filled < FIRST_BYTES {
                FIRST_BYTES
            } else {
                HEAD_BYTES
            };
            let reading = byte_source
                .claim(&mut blocks.pending, size)
                .read(&mut blocks.pending);
            blocks.note(reading);
        }
    }

    /// Fills `block` with the next records, and says whether there were any more.
    pub fn next(&mut self, block: &mut InputBlock) -> Result<bool, ReadError> {
        loop {
            let reading = if std::mem::take(&mut self.is_uncut) || self.blocks.at_end {
                block.buffer.clear(0);
                Ok(false)
            } else {
                let is_first = self.blocks.pending.len() < FIRST_BYTES
                    && self.blocks.position.line == 1
                    && self.blocks.count == 0;
                claim(
                    &mut self.byte_source,
                    block,
                    if is_first { FIRST_BYTES } else { BLOCK_BYTES },
                )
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
pub(super) fn claim(byte_source: &mut ByteSource, block: &mut InputBlock, size: usize) -> Claim {
    block.buffer.clear(size / 16);
    byte_source.claim(&mut block.buffer, size)
}

fn leading_nuls(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| byte == 0).count()
}

impl BlockCutter {
    /// Passes over the first `length` bytes, which `peek` has shown.
    pub fn skip(&mut self, length: usize) {
        let length = length.min(self.pending.len());
        self.position = self
            .position
            .after(&self.pending.bytes()[..length], self.newline());
        self.offset = self.offset.wrapping_add(length);
        self.pending.skip(length);
    }

    /// Places an error in what `peek` has shown.
    pub fn error(&self, error: ParseError, advisor: Advisor) -> ReadError {
        self.position
            .after(&self.pending.bytes()[..error.offset], self.newline())
            .error(&self.name, error.message(advisor))
    }

    /// Whether the next block would be none.
    pub fn is_spent(&self) -> bool {
        self.has_cut_all && self.read_error.is_none()
    }

    /// Makes whole records, perhaps none, of the bytes that were just read into `block`. False after the last.
    pub fn cut(&mut self, block: &mut InputBlock, reading: ReadResult) -> Result<bool, ReadError> {
        if self.has_cut_all {
            let read_error = self.read_error.take();
            return read_error.map_or(Ok(false), |error| {
                Err(ReadError::new(&self.name, self.position.line, error))
            });
        }
        self.note(reading);
        let fresh = block.buffer.len();
        block.buffer.put_after(&mut self.pending);
        block.frames.clear();
        if self.skipper.is_some() {
            self.drop_oversized(&mut block.buffer);
        }
        // The hole that rotation leaves in a log may be larger than any record.
        if self.boundaries.is_by_line() {
            let nuls = leading_nuls(block.buffer.bytes());
            self.drop_bytes(&mut block.buffer, nuls);
        }
        let filled = block.buffer.len();
        let old = filled.saturating_sub(fresh);
        // Searching a huge record anew after each read would take quadratic time.
        let may_have_ended = if self.skipper.is_some() {
            false
        } else if self.at_end || filled <= 2 * BLOCK_BYTES || filled > RECORD_BYTES {
            true
        } else if self.boundaries.is_by_line() {
            memchr(b'\n', &block.buffer.bytes()[old..]).is_some()
        } else {
            filled >= 2 * self.searched
        };
        let mut length = 0;
        if may_have_ended {
            let is_complete = self.at_end && self.read_error.is_none();
            length = self
                .boundaries
                .cut(block.buffer.bytes_mut(), is_complete, &mut block.frames);
            self.searched = filled - length;
        }
        self.has_cut_all = self.at_end;
        block.newline = self.newline();
        block.start = self.position;
        block.offset = self.offset;
        block.number = self.count;
        block.is_oversized = length == 0 && filled > RECORD_BYTES;
        if block.is_oversized {
            block.dropped_head = block.buffer.bytes()[..HEAD_BYTES].to_vec();
            self.begin_dropping(&mut block.buffer);
        }
        block.buffer.split(length, &mut self.pending);
        self.count += u64::from(!block.is_empty());
        self.position = self.position.after(block.buffer.bytes(), self.newline());
        self.offset = self.offset.wrapping_add(length);
        Ok(true)
    }

    /// Gives up on the record that fills `buffer`, and frees its memory.
    #[cold]
    fn begin_dropping(&mut self, buffer: &mut Buffer) {
        self.skipper = Some(self.boundaries.skipper());
        self.drop_oversized(buffer);
        self.searched = 0;
        buffer.shrink();
    }

    /// Drops as much of `buffer` as belongs to the record past the limit.
    #[cold]
    fn drop_oversized(&mut self, buffer: &mut Buffer) {
        let Some(skipper) = &mut self.skipper else {
            return;
        };
        match skipper.skip(buffer.bytes()) {
            Skipped::Within(length) => self.drop_bytes(buffer, length),
            Skipped::Ended(length) => {
                self.skipper = None;
                self.drop_bytes(buffer, length);
            }
        }
    }

    fn drop_bytes(&mut self, buffer: &mut Buffer, length: usize) {
        self.position = self
            .position
            .after(&buffer.bytes()[..length], self.newline());
        self.offset = self.offset.wrapping_add(length);
        buffer.skip(length);
    }

    fn note(&mut self, reading: ReadResult) {
        match reading {
            Ok(has_ended) => self.at_end |= has_ended,
            Err(error) => {
                self.read_error = Some(error);
                self.at_end = true;
            }
        }
    }

    fn newline(&self) -> u8 {
        self.boundaries.newline()
    }
}
