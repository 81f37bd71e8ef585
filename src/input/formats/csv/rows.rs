//! Splits text into rows and cells.
//!
//! The `csv` crate copies every cell and reads an unclosed quote as one long cell. This gives offsets, so
//! that only the cells which a rule names are read, and makes that quote a bad row.

use memchr::{memchr, memrchr};

use super::Dialect;
use super::stray::DECIDING_LINES;
use crate::input::error::ParseError;
use crate::vector::{CHUNK, Finder};

pub struct CsvRow {
    pub start: usize,
    /// At the newline.
    pub end: usize,
    pub lines_before: u64,
    /// The offset of a quote that makes the row bad, and why.
    pub(super) bad_quote: Option<(usize, BadQuote)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BadQuote {
    /// It is never closed, or only past lines that look like rows. Which of the two cannot be told within one block.
    NotClosed,
    TextFollows,
}

impl BadQuote {
    #[cold]
    fn error(self, offset: usize) -> ParseError {
        match self {
            BadQuote::NotClosed => ParseError::new(offset, "this quote is not closed in its row").with_remedies(&[
                "`<no_quotes>` reads quotes as text, and `<quotes>` lets a cell hold lines that look like rows",
                "to keep it as text, put the cell in quotes and write this one twice",
            ]),
            BadQuote::TextFollows => ParseError::new(offset, "text follows the closing quote").with_remedies(&[
                "within quotes, write one twice, or read quotes as text with `<no_quotes>`",
                "within quotes, write one twice",
            ]),
        }
    }
}

impl CsvRow {
    #[inline]
    pub fn error(&self) -> Option<ParseError> {
        self.bad_quote.map(|(offset, cause)| cause.error(offset))
    }
}

/// The rows of a block, one after another.
pub trait Rows {
    fn next(&mut self) -> Option<CsvRow>;

    /// Where each cell of the latest row ends, from the row's start.
    fn ends(&self) -> &[usize];
}

impl Rows for CsvRows<'_> {
    #[inline(always)]
    fn next(&mut self) -> Option<CsvRow> {
        CsvRows::next(self)
    }

    #[inline(always)]
    fn ends(&self) -> &[usize] {
        &self.ends
    }
}

/// Reads any text, however its quotes stand.
pub struct CsvRows<'a> {
    bytes: &'a [u8],
    dialect: Dialect,
    finder: Finder<3>,
    /// Whether the end of `bytes` ends a row.
    at_end: bool,
    /// Where the next row starts, and the lines before it.
    start: usize,
    lines: u64,
    /// Where each cell of the latest row ends, from the row's start.
    pub ends: Vec<usize>,
}

impl<'a> CsvRows<'a> {
    pub fn new(bytes: &'a [u8], dialect: Dialect, at_end: bool) -> Self {
        CsvRows {
            bytes,
            dialect,
            finder: dialect.finder(),
            at_end,
            start: 0,
            lines: 0,
            ends: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn next(&mut self) -> Option<CsvRow> {
        let bytes = self.bytes;
        let start = self.start;
        let lines_before = self.lines;
        self.ends.clear();
        let mut marks = Marks::new(bytes, start, &self.finder);
        let mut bad_quote = None;
        let mut lines = 1;
        let end = loop {
            let Some(at) = marks.next_stop(|delimiter| self.ends.push(delimiter - start)) else {
                if !self.at_end || start >= bytes.len() {
                    return None;
                }
                break bytes.len();
            };
            if bytes[at] != b'"' {
                break at;
            }
            if bad_quote.is_none()
                && self.opens_cell(at)
                && let Err(cause) = self
                    .pass_quoted(at, &mut marks)?
                    .map(|quoted| lines += quoted)
            {
                // The row ends with its line, so that those below it are not lost.
                marks = Marks::new(bytes, at + 1, &self.finder);
                // In TSV, a cell such as `"Big" Rui` is just text.
                if cause == BadQuote::NotClosed || self.dialect.delimiter != b'\t' {
                    bad_quote = Some((at, cause));
                }
            }
        };
        self.ends
            .push(end - start - usize::from(end > start && bytes[end - 1] == b'\r'));
        self.start = end + 1;
        self.lines += lines;
        Some(CsvRow {
            start,
            end,
            lines_before,
            bad_quote,
        })
    }

    /// A quote within a cell, as in `5" nail`, is text.
    #[inline]
    fn opens_cell(&self, quote: usize) -> bool {
        let delimiter = self.dialect.delimiter;
        let before = self.bytes[self.start..quote]
            .iter()
            .rfind(|&&byte| byte != b' ' || byte == delimiter);
        before.is_none_or(|&byte| byte == delimiter)
    }

    /// Moves past the quoted cell that has just opened, and gives its newlines or why it is bad; none if more must
    /// be read to tell.
    #[inline(always)]
    fn pass_quoted(&self, opening: usize, marks: &mut Marks<'_>) -> Option<Result<u64, BadQuote>> {
        let Dialect {
            delimiter, newline, ..
        } = self.dialect;
        let mut lines = 0;
        let ends_cell = |byte: u8| byte == delimiter || byte == newline;
        while let Some(at) = marks.next_stop(drop) {
            match &self.bytes[at..] {
                [b'"', b'"', ..] => _ = marks.next_stop(drop),
                [b'"', rest @ ..] => {
                    match rest
                        .iter()
                        .find(|&&byte| ends_cell(byte) || !matches!(byte, b' ' | b'\r'))
                    {
                        Some(&byte) if ends_cell(byte) => {}
                        Some(_) if lines > 0 => return Some(Err(BadQuote::NotClosed)),
                        Some(_) => return Some(Err(BadQuote::TextFollows)),
                        None if self.at_end => {}
                        None => return None,
                    }
                    if lines > 0 && self.spans_rows(opening, at)? {
                        return Some(Err(BadQuote::NotClosed));
                    }
                    return Some(Ok(lines));
                }
                _ if lines == DECIDING_LINES && self.spans_rows(opening, at)? => {
                    return Some(Err(BadQuote::NotClosed));
                }
                _ => lines += 1,
            }
        }
        if self.at_end {
            Some(Err(BadQuote::NotClosed))
        } else {
            None
        }
    }

    /// Whether the lines from that of `first` to that of `last` look like rows; none if the last is not all there.
    #[inline(never)]
    fn spans_rows(&self, first: usize, last: usize) -> Option<bool> {
        let newline = self.dialect.newline;
        let start = memrchr(newline, &self.bytes[..first]).map_or(0, |before| before + 1);
        let end = match memchr(newline, &self.bytes[last..]) {
            Some(distance) => last + distance,
            None if self.at_end => self.bytes.len(),
            None => return None,
        };
        Some(self.dialect.are_rows(&self.bytes[start..end]))
    }
}

/// The delimiters of a text, and its stops: quotes and newlines.
struct Marks<'a> {
    bytes: &'a [u8],
    finder: &'a Finder<3>,
    /// The current chunk's offset, and a bit for each mark in it that is not yet passed.
    at: usize,
    delimiters: u64,
    stops: u64,
}

impl<'a> Marks<'a> {
    #[inline(always)]
    fn new(bytes: &'a [u8], at: usize, finder: &'a Finder<3>) -> Self {
        let [delimiters, newlines, quotes] = finder.find(bytes, at);
        Marks {
            bytes,
            finder,
            at,
            delimiters,
            stops: newlines | quotes,
        }
    }

    /// The offset of the next stop. `passed` is given the offset of each delimiter before it.
    #[inline(always)]
    fn next_stop(&mut self, mut passed: impl FnMut(usize)) -> Option<usize> {
        loop {
            let mut before = self.delimiters & self.stops.wrapping_sub(1) & !self.stops;
            self.delimiters ^= before;
            while before != 0 {
                passed(self.at + before.trailing_zeros() as usize);
                before &= before - 1;
            }
            if self.stops != 0 {
                let stop = self.at + self.stops.trailing_zeros() as usize;
                self.stops &= self.stops - 1;
                return Some(stop);
            }
            if self.at + CHUNK >= self.bytes.len() {
                return None;
            }
            *self = Marks::new(self.bytes, self.at + CHUNK, self.finder);
        }
    }
}
