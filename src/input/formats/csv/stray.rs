//! Tells a stray quote, which would swallow the rows below it, from a quoted cell of several lines.

use memchr::{memchr, memchr_iter};

use super::Dialect;

/// A quote that is still open after this many lines that look like rows is a stray one. A pipe need then not wait,
/// and memory need not grow, until the next quote comes.
pub const DECIDING_LINES: u64 = 100;

impl Dialect {
    /// Whether the lines that a quote spans look like rows. Among many, a few may be damaged.
    pub(super) fn are_rows(self, lines: &[u8]) -> bool {
        let mut lines = lines
            .split(|&byte| byte == self.newline)
            .filter(|line| !line.trim_ascii().is_empty());
        if !lines.next().is_some_and(|first| self.is_row(first)) {
            return false;
        }
        let mut rows = 1;
        let mut others = 0;
        for line in lines {
            if self.is_row(line) {
                rows += 1;
            } else {
                others += 1;
            }
        }
        rows > 1 && rows >= 3 * others
    }

    /// Whether the first line of `bytes` is whole, and looks like a row.
    pub(super) fn starts_with_row(self, bytes: &[u8]) -> bool {
        memchr(self.newline, bytes).is_some_and(|end| self.is_row(&bytes[..end]))
    }

    /// Whether a line, taken alone, has a full row's cells.
    fn is_row(self, line: &[u8]) -> bool {
        let Some(width) = self.row_width.map(|width| width.get() as usize) else {
            return false;
        };
        if bytecount::count(line, self.delimiter) + 1 < width {
            return false;
        }
        let mut rest = line.strip_suffix(b"\r").unwrap_or(line);
        let mut cells = 1;
        // The cells up to the last with text, since a delimiter may end every line.
        let mut filled_cells = 1;
        // The commas of prose, as in `Springfield, IL`, have a space after them.
        let mut prose_marks = 0;
        while let Some(end) = self.cell_end(rest) {
            rest = &rest[end + 1..];
            cells += 1;
            match rest.first() {
                Some(b' ') if !self.is_spaced && self.delimiter != b'\t' => prose_marks += 1,
                Some(&byte) if byte != self.delimiter => filled_cells = cells - prose_marks,
                _ => {}
            }
        }
        let firm_cells = cells - prose_marks;
        (filled_cells..=firm_cells).contains(&width) || (cells == width && firm_cells > 1)
    }

    /// The offset of the delimiter after the first cell, whose quotes count only if they are closed in `line`.
    fn cell_end(self, line: &[u8]) -> Option<usize> {
        let mut from = 0;
        if line.starts_with(b"\"")
            && let Some(closing) = memchr_iter(b'"', line).nth(1)
            && line
                .get(closing + 1)
                .is_none_or(|&next| next == self.delimiter)
        {
            from = closing;
        }
        memchr(self.delimiter, &line[from..]).map(|distance| from + distance)
    }
}
