//! Turns offsets in a text into lines and columns, in a time that does not depend on the length of a line.

use std::ops::Range;

use memchr::memchr_iter;

/// The characters of the text are counted ahead at steps of so many bytes.
const STRIDE: usize = 256;

pub(super) struct LineIndex {
    /// The offset at which each line starts.
    starts: Vec<usize>,
    /// How many characters lie before each multiple of [`STRIDE`].
    characters: Vec<usize>,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        // A lone CR ends a line only in a file that has no other line ends, as an old Macintosh export.
        let newline = if text.contains('\n') { b'\n' } else { b'\r' };
        let mut starts = vec![0];
        starts.extend(memchr_iter(newline, text.as_bytes()).map(|end| end + 1));
        let mut characters = vec![0];
        let mut count = 0;
        for stride in text.as_bytes().chunks(STRIDE) {
            count += bytecount::num_chars(stride);
            characters.push(count);
        }
        LineIndex { starts, characters }
    }

    /// The line that an offset is in, from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }

    /// The bytes of a line, without its end and any byte-order mark that joining files has left.
    pub fn line(&self, text: &str, line: usize) -> Range<usize> {
        let start = self.starts[line - 1];
        let end = self.starts.get(line).map_or(text.len(), |next| next - 1);
        let whole = &text[start..end];
        let mark = whole.len() - whole.strip_prefix('\u{feff}').unwrap_or(whole).len();
        start + mark..end - usize::from(whole.ends_with('\r'))
    }

    /// The line of an offset, and the character in it, both from 1.
    pub fn line_and_column(&self, text: &str, offset: usize) -> (u64, u64) {
        let before = |offset: usize| {
            let stride = offset / STRIDE;
            self.characters[stride]
                + bytecount::num_chars(&text.as_bytes()[stride * STRIDE..offset])
        };
        let line = self.line_of(offset);
        let column = before(offset).saturating_sub(before(self.line(text, line).start)) + 1;
        (line as u64, column as u64)
    }
}
