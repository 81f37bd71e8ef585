//! How a table is punctuated: where its whole rows end, and what its cells say.

use std::borrow::Cow;
use std::num::NonZeroU32;

use memchr::{memchr, memrchr};

use super::CsvRows;
use crate::vector::{Finder, Widest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub delimiter: u8,
    /// `\n`, or the lone `\r` of a Macintosh export.
    pub newline: u8,
    /// Whether spaces around a cell are only layout, as they are under the header `a, b, c`.
    pub is_spaced: bool,
    /// Whether quotes enclose cells. If not, they are text.
    pub has_quotes: bool,
    /// The number of cells by which a line within quotes is known for a row. With none, no line is.
    pub row_width: Option<NonZeroU32>,
}

impl Dialect {
    pub fn new(delimiter: u8, newline: u8) -> Self {
        Dialect {
            delimiter,
            newline,
            is_spaced: false,
            has_quotes: true,
            row_width: None,
        }
    }

    pub(super) fn finder(self) -> Finder<3> {
        // Looking for the newline twice finds no quote, and spares the search a branch.
        Finder::new([
            self.delimiter,
            self.newline,
            if self.has_quotes { b'"' } else { self.newline },
        ])
    }

    /// The length of the whole rows at the start of `bytes`.
    pub fn cut(self, bytes: &[u8]) -> usize {
        let after_last_newline = |bytes| memrchr(self.newline, bytes).map_or(0, |last| last + 1);
        if !self.has_quotes {
            return after_last_newline(bytes);
        }
        let Some(quote) = memchr(b'"', bytes) else {
            return after_last_newline(bytes);
        };
        let start = after_last_newline(&bytes[..quote]);
        start
            + self
                .cut_by_parity(Widest, &bytes[start..])
                .unwrap_or_else(|| self.cut_by_rows(&bytes[start..]))
    }

    pub(super) fn cut_by_rows(self, bytes: &[u8]) -> usize {
        let mut rows = CsvRows::new(bytes, self, false);
        std::iter::from_fn(|| rows.next())
            .last()
            .map_or(0, |row| row.end + 1)
    }

    /// The text of the cell at `index`, in a row whose cells end at `ends`, if it is written just as it is.
    #[inline(always)]
    pub fn plain_cell<'a>(self, row: &'a str, ends: &[usize], index: usize) -> Option<&'a str> {
        // Neither a quote nor space comes after `"` in ASCII.
        written(row, ends, index).filter(|cell| {
            !self.is_spaced && cell.as_bytes().first().is_none_or(|&first| first > b'"')
        })
    }

    /// The text of any cell. One that a short row lacks is empty.
    pub fn cell<'a>(self, row: &'a str, ends: &[usize], index: usize) -> Cow<'a, str> {
        let cell = written(row, ends, index).unwrap_or_default();
        let trimmed = cell.trim_ascii();
        match trimmed
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
        {
            Some(_) if !self.has_quotes => if self.is_spaced { trimmed } else { cell }.into(),
            Some(quoted) if !quoted.contains('"') => quoted.into(),
            Some(quoted) if quoted.split("\"\"").all(|part| !part.contains('"')) => {
                quoted.replace("\"\"", "\"").into()
            }
            _ if self.is_spaced => trimmed.into(),
            _ => cell.into(),
        }
    }

    pub fn cells<'a>(self, row: &'a str, ends: &[usize]) -> impl Iterator<Item = Cow<'a, str>> {
        (0..ends.len()).map(move |index| self.cell(row, ends, index))
    }
}

#[inline(always)]
fn written<'a>(row: &'a str, ends: &[usize], index: usize) -> Option<&'a str> {
    let start = ends.get(index.wrapping_sub(1)).map_or(0, |end| end + 1);
    Some(
        row.split_at_checked(*ends.get(index)?)?
            .0
            .split_at_checked(start)?
            .1,
    )
}
