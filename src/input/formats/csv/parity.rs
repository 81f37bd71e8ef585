//! The fast way through a table: counting quotes tells which delimiters and newlines are outside them.
//!
//! That is sound if each quote that opens stands at the start of a cell and each that closes at its end, and no line
//! within quotes looks like a row. All other text is left to [`CsvRows`](super::CsvRows).

use std::hint::select_unpredictable;

use super::Dialect;
use super::rows::{CsvRow, Rows};
use crate::vector::{CHUNK, Lanes, Machine, Vectorized};

/// A larger block holds one long row, whose index could take four times its size.
const LARGEST_INDEXED: usize = 1 << 22;

/// A bit for each mark in a chunk.
struct ChunkMarks {
    /// The delimiters and newlines outside quotes.
    cell_ends: u64,
    row_ends: u64,
    quoted_newlines: u64,
}

/// Goes through a text chunk by chunk.
struct QuoteCounter<'a> {
    dialect: Dialect,
    bytes: &'a [u8],
    /// All ones if the chunk before ends within quotes.
    was_within: u64,
    /// Whether its last byte is a quote, delimiter or newline, and whether it closes a cell.
    was_border: u64,
    was_closing: u64,
}

impl<'a> QuoteCounter<'a> {
    fn new(dialect: Dialect, bytes: &'a [u8]) -> Self {
        QuoteCounter {
            dialect,
            bytes,
            was_within: 0,
            was_border: 1,
            was_closing: 0,
        }
    }

    /// The marks of the next chunk, which starts at `at`; none if counting is not sound there.
    #[inline(always)]
    fn marks(&mut self, lanes: impl Lanes, at: usize) -> Option<ChunkMarks> {
        let QuoteCounter { dialect, bytes, .. } = *self;
        let [delimiters, newlines, quotes] = dialect.finder().find_with(lanes, bytes, at);
        let quotes = quotes & !newlines;
        let borders = quotes | newlines | delimiters;
        let within = lanes.prefix_parity(quotes) ^ self.was_within;
        let opening = quotes & within;
        let closing = quotes & !within;
        // A closing quote may also stand before `\r\n`, or at the end of what has been read.
        let mut strays = (closing << 1 | self.was_closing) & !borders;
        while strays != 0
            && matches!(
                bytes.get(at + strays.trailing_zeros() as usize..)?,
                [] | [b'\r'] | [b'\r', b'\n', ..]
            )
        {
            strays &= strays - 1;
        }
        if strays | (opening & !(borders << 1 | self.was_border)) != 0 {
            return None;
        }
        let mut unchecked = newlines & within;
        while unchecked != 0 {
            if dialect.starts_with_row(&bytes[at + unchecked.trailing_zeros() as usize + 1..]) {
                return None;
            }
            unchecked &= unchecked - 1;
        }
        self.was_within = (within >> 63).wrapping_neg();
        self.was_border = borders >> 63;
        self.was_closing = closing >> 63;
        Some(ChunkMarks {
            cell_ends: (delimiters | newlines) & !within,
            row_ends: newlines & !within,
            quoted_newlines: newlines & within,
        })
    }
}

impl Dialect {
    /// The length of the whole rows at the start of `bytes`, if counting quotes can tell.
    pub(super) fn cut_by_parity(self, machine: impl Machine, bytes: &[u8]) -> Option<usize> {
        machine.run(Cutting(QuoteCounter::new(self, bytes)))
    }
}

struct Cutting<'a>(QuoteCounter<'a>);

impl Vectorized for Cutting<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run(self, lanes: impl Lanes) -> Option<usize> {
        let Cutting(mut counter) = self;
        let mut length = 0;
        for at in (0..counter.bytes.len()).step_by(CHUNK) {
            let row_ends = counter.marks(lanes, at)?.row_ends;
            let after_last = at + CHUNK - row_ends.leading_zeros() as usize;
            length = select_unpredictable(row_ends != 0, after_last, length);
        }
        Some(length)
    }
}

/// Where the cells of a block end. The room is kept from one block to the next.
#[derive(Clone, Default)]
pub struct CellIndex {
    cell_ends: Vec<u32>,
    quoted_newlines: Vec<usize>,
}

impl CellIndex {
    /// The rows of a block, if counting quotes can tell them, and all are whole and have `width` cells.
    pub fn rows<'a>(
        &'a mut self,
        machine: impl Machine,
        bytes: &'a [u8],
        dialect: Dialect,
        width: usize,
    ) -> Option<IndexedRows<'a>> {
        if bytes.len() > LARGEST_INDEXED || width == 0 {
            return None;
        }
        self.quoted_newlines.clear();
        let counter = QuoteCounter::new(dialect, bytes);
        let counts = machine.run(Indexing {
            counter,
            index: self,
        })?;
        let cell_ends = &self.cell_ends[..counts.cells];
        // With the right number in all, no row is short or long if each has a newline in its place.
        let ends_row = |cells: &[u32]| bytes[cells[width - 1] as usize] == dialect.newline;
        let is_even = counts.cells == counts.rows * width
            && cell_ends.chunks_exact(width).all(ends_row)
            && *cell_ends.last()? as usize + 1 == bytes.len();
        if !is_even {
            return None;
        }
        // Whole cache lines, since every row writes these and other threads read their neighbours.
        let mut ends = Vec::with_capacity(width.next_multiple_of(8));
        ends.resize(width, 0);
        Some(IndexedRows {
            bytes,
            cell_ends,
            quoted_newlines: &self.quoted_newlines,
            start: 0,
            lines: 0,
            ends,
        })
    }
}

struct Indexing<'a> {
    counter: QuoteCounter<'a>,
    index: &'a mut CellIndex,
}

#[derive(Default)]
struct Counts {
    cells: usize,
    rows: usize,
}

impl Vectorized for Indexing<'_> {
    type Output = Option<Counts>;

    #[inline(always)]
    fn run(self, lanes: impl Lanes) -> Option<Counts> {
        let Indexing { mut counter, index } = self;
        let mut counts = Counts::default();
        for at in (0..counter.bytes.len()).step_by(CHUNK) {
            let marks = counter.marks(lanes, at)?;
            if index.cell_ends.len() < counts.cells + CHUNK {
                index.cell_ends.resize(counts.cells + 16 * CHUNK, 0);
            }
            let room = index.cell_ends[counts.cells..].first_chunk_mut()?;
            lanes.write_offsets(marks.cell_ends, at as u32, room);
            counts.cells += marks.cell_ends.count_ones() as usize;
            counts.rows += marks.row_ends.count_ones() as usize;
            let mut quoted = marks.quoted_newlines;
            while quoted != 0 {
                index
                    .quoted_newlines
                    .push(at + quoted.trailing_zeros() as usize);
                quoted &= quoted - 1;
            }
        }
        Some(counts)
    }
}

/// The rows of an indexed block.
pub struct IndexedRows<'a> {
    bytes: &'a [u8],
    /// The part of the index that is not yet passed.
    cell_ends: &'a [u32],
    quoted_newlines: &'a [usize],
    /// Where the next row starts, and the lines before it.
    start: usize,
    lines: u64,
    ends: Vec<usize>,
}

impl Rows for IndexedRows<'_> {
    #[inline(always)]
    fn next(&mut self) -> Option<CsvRow> {
        let (own, later) = self.cell_ends.split_at_checked(self.ends.len())?;
        let start = self.start;
        let end = *own.last()? as usize;
        for (relative, &absolute) in self.ends.iter_mut().zip(own) {
            *relative = absolute as usize - start;
        }
        if end > start && self.bytes[end - 1] == b'\r' {
            *self.ends.last_mut()? -= 1;
        }
        let row = CsvRow {
            start,
            end,
            lines_before: self.lines,
            bad_quote: None,
        };
        while let [newline, rest @ ..] = self.quoted_newlines
            && *newline < end
        {
            self.quoted_newlines = rest;
            self.lines += 1;
        }
        self.cell_ends = later;
        self.start = end + 1;
        self.lines += 1;
        Some(row)
    }

    #[inline(always)]
    fn ends(&self) -> &[usize] {
        &self.ends
    }
}
