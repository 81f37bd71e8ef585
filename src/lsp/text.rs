//! A file's text as the editor has it, and the positions in it.

use std::ops::Range;
use std::sync::Arc;

use gen_lsp_types as lsp;

use crate::syntax::Span;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// What the editor counts a line's length in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    pub fn length(self, text: &str) -> u32 {
        match self {
            Encoding::Utf8 => text.len() as u32,
            Encoding::Utf16 => text.encode_utf16().count() as u32,
        }
    }
}

#[derive(Debug)]
pub struct Text {
    pub content: Arc<str>,
    pub encoding: Encoding,
    line_starts: Vec<usize>,
}

impl Text {
    pub fn new(content: &str, encoding: Encoding) -> Self {
        let bytes = content.as_bytes();
        let line_ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        Text {
            content: content.into(),
            encoding,
            line_starts: [0].into_iter().chain(line_ends.map(|at| at + 1)).collect(),
        }
    }

    /// With other text in place of a range.
    pub fn edited(&self, range: lsp::Range, replacement: &str) -> Self {
        let start = self.offset(range.start);
        let end = self.offset(range.end).max(start);
        let content = [&self.content[..start], replacement, &self.content[end..]].concat();
        Text::new(&content, self.encoding)
    }

    /// The offsets of a line without its end. A line past the last is empty.
    pub fn line(&self, number: usize) -> Range<usize> {
        let start_of = |number| self.line_starts.get(number).copied();
        let start = start_of(number).unwrap_or(self.content.len());
        let next = start_of(number + 1).unwrap_or(self.content.len());
        let line = self.content[start..next].trim_end_matches(['\r', '\n']);
        start..start + line.len()
    }

    /// The number, from 0, of the line that holds an offset.
    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    /// A position past the end of its line is that end, and one within a character is its start.
    pub fn offset(&self, position: lsp::Position) -> usize {
        let line = self.line(position.line as usize);
        let mut column = 0;
        for (at, character) in self.content[line.clone()].char_indices() {
            column += self.encoding.length(character.encode_utf8(&mut [0; 4]));
            if column > position.character {
                return line.start + at;
            }
        }
        line.end
    }

    pub fn position(&self, offset: usize) -> lsp::Position {
        let line = self.line_at(offset);
        let before = &self.content[self.line_starts[line]..offset];
        lsp::Position::new(line as u32, self.encoding.length(before))
    }

    pub fn range(&self, offsets: Range<usize>) -> lsp::Range {
        lsp::Range::new(self.position(offsets.start), self.position(offsets.end))
    }

    /// Where a span of this file lies, or else its line.
    pub fn range_of(&self, span: &Span) -> lsp::Range {
        self.range(
            self.find(span)
                .unwrap_or_else(|| self.line(span.line() - 1)),
        )
    }

    /// The offsets of a span of this file, if its text stands here.
    pub fn find(&self, span: &Span) -> Option<Range<usize>> {
        let original = span.source().original();
        // An editor shows a file without its byte-order mark.
        let mut hidden = 0;
        if original.starts_with(BYTE_ORDER_MARK) && !self.content.starts_with(BYTE_ORDER_MARK) {
            hidden = BYTE_ORDER_MARK.len_utf8();
        }
        let offsets = span.original_range();
        let offsets = offsets.start.saturating_sub(hidden)..offsets.end.saturating_sub(hidden);
        if original.len() == self.content.len() + hidden
            && self.content.get(offsets.clone()) == Some(span.original_text())
        {
            return Some(offsets);
        }
        self.find_in_line(span)
    }

    /// A table's file is read with its cells unescaped, which keeps the lines and moves the columns.
    fn find_in_line(&self, span: &Span) -> Option<Range<usize>> {
        let wanted = span.text();
        let read = span.whole_lines();
        let line = self.line(span.line() - 1);
        let starts =
            |text: &str| -> Vec<_> { text.match_indices(wanted).map(|(at, _)| at).collect() };
        let as_read = starts(read.text());
        let as_written = starts(&self.content[line.clone()]);
        if as_read.len() != as_written.len() {
            return None;
        }
        let rank = as_read.binary_search(&(span.start() - read.start())).ok()?;
        let start = line.start + as_written[rank];
        Some(start..start + wanted.len())
    }
}
