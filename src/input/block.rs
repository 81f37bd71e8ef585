//! A run of whole records, which one thread works through.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use memchr::memrchr;

use super::advice::Advisor;
use super::error::{ParseError, ReadError, utf8};

/// A line and a byte in it, both from 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct TextPosition {
    pub line: u64,
    pub column: u64,
}

impl TextPosition {
    pub const START: TextPosition = TextPosition { line: 1, column: 1 };

    /// The position after `bytes`, which start here.
    pub fn after(self, bytes: &[u8], newline: u8) -> TextPosition {
        let Some(last) = memrchr(newline, bytes) else {
            return TextPosition {
                column: self.column + bytes.len() as u64,
                ..self
            };
        };
        TextPosition {
            line: self.line + bytecount::count(bytes, newline) as u64,
            column: (bytes.len() - last) as u64,
        }
    }

    pub fn error(self, input: &Arc<str>, cause: String) -> ReadError {
        ReadError {
            column: Some(self.column),
            ..ReadError::new(input, self.line, cause)
        }
    }
}

/// Where a record lies, or what is wrong between two records.
pub(super) type RecordFrame = Result<Range<usize>, ParseError>;

/// Bytes that are read into, and kept initialised from one use to the next.
#[derive(Default)]
pub(super) struct Buffer {
    room: Vec<u8>,
    filled: Range<usize>,
}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
        &self.room[self.filled.clone()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.room[self.filled.clone()]
    }

    pub fn len(&self) -> usize {
        self.filled.len()
    }

    /// Empties it, and leaves room for this many bytes to be put in front.
    pub fn clear(&mut self, margin: usize) {
        self.filled = margin..margin;
        self.spare(0);
    }

    /// Adds what `read` puts at the start of room for `size` bytes.
    pub fn read(
        &mut self,
        size: usize,
        read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        read(self.spare(size)).inspect(|count| self.filled.end += count)
    }

    /// Drops the first `length` bytes.
    pub fn skip(&mut self, length: usize) {
        self.filled.start += length;
    }

    /// Frees the room that its bytes do not need.
    pub fn shrink(&mut self) {
        self.room = self.bytes().to_vec();
        self.filled = 0..self.room.len();
    }

    /// Takes the bytes of `earlier`, and puts them in front of its own.
    pub fn put_after(&mut self, earlier: &mut Buffer) {
        if let Some(start) = self.filled.start.checked_sub(earlier.len()) {
            self.room[start..self.filled.start].copy_from_slice(earlier.bytes());
            self.filled.start = start;
        } else {
            earlier.push(self.bytes());
            std::mem::swap(self, earlier);
        }
        earlier.clear(0);
    }

    /// Keeps the first `length` bytes, and gives the others to the empty `rest`.
    pub fn split(&mut self, length: usize, rest: &mut Buffer) {
        if length == 0 {
            return std::mem::swap(self, rest);
        }
        rest.push(&self.bytes()[length..]);
        self.filled.end = self.filled.start + length;
    }

    fn push(&mut self, bytes: &[u8]) {
        self.spare(bytes.len()).copy_from_slice(bytes);
        self.filled.end += bytes.len();
    }

    fn spare(&mut self, size: usize) -> &mut [u8] {
        let end = self.filled.end + size;
        if self.room.len() < end {
            self.room.resize(end, 0);
        }
        &mut self.room[self.filled.end..end]
    }
}

pub(super) struct InputBlock {
    pub buffer: Buffer,
    pub start: TextPosition,
    /// How many bytes of the decoded input came before it.
    pub offset: usize,
    /// The byte that ends its lines.
    pub newline: u8,
    /// How many blocks that were not empty came before it.
    pub number: u64,
    /// The records, in the formats where cutting the block had to find them anyway.
    pub frames: Vec<RecordFrame>,
    /// Whether it stands for a record past the size limit, whose bytes were dropped.
    pub is_oversized: bool,
    /// The start of that record, for advice.
    pub dropped_head: Vec<u8>,
}

impl Default for InputBlock {
    fn default() -> Self {
        InputBlock {
            buffer: Buffer::default(),
            start: TextPosition::START,
            offset: 0,
            newline: b'\n',
            number: 0,
            frames: Vec::new(),
            is_oversized: false,
            dropped_head: Vec::new(),
        }
    }
}

impl InputBlock {
    pub fn is_empty(&self) -> bool {
        self.buffer.len() == 0 && self.frames.is_empty() && !self.is_oversized
    }
}

/// Gives the text and the position of a block's records, which must be asked for in order.
pub(super) struct BlockText<'a> {
    input: &'a Arc<str>,
    pub bytes: &'a [u8],
    /// All of `bytes`, unless some record in them is not UTF-8.
    text: Option<&'a str>,
    newline: u8,
    offset: usize,
    position: TextPosition,
}

impl<'a> BlockText<'a> {
    pub fn new(input: &'a Arc<str>, block: &'a InputBlock) -> Self {
        let bytes = block.buffer.bytes();
        BlockText {
            input,
            bytes,
            text: crate::vector::utf8(bytes),
            newline: block.newline,
            offset: 0,
            position: block.start,
        }
    }

    #[inline(always)]
    pub fn get(&self, span: Range<usize>) -> Result<&'a str, ParseError> {
        match self.text {
            Some(text) => Ok(&text[span]),
            None => utf8(&self.bytes[span.clone()]).map_err(|error| error.within(span.start)),
        }
    }

    pub fn position(&mut self, offset: usize) -> TextPosition {
        let offset = offset.clamp(self.offset, self.bytes.len());
        self.position = self
            .position
            .after(&self.bytes[self.offset..offset], self.newline);
        self.offset = offset;
        self.position
    }

    /// Saves counting, for a caller that knows where `line` starts.
    #[inline]
    pub fn at_line(&mut self, offset: usize, line: u64) {
        self.offset = offset;
        self.position = TextPosition { line, column: 1 };
    }

    pub fn error(&mut self, error: ParseError, advisor: Advisor) -> ReadError {
        self.position(error.offset)
            .error(self.input, error.message(advisor))
    }
}
