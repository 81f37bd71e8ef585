//! The parser that all logs share: it finds the lines, and makes text of them whatever their bytes are.

use std::borrow::Cow;
use std::ops::ControlFlow;

use memchr::{memchr, memrchr};

use super::hint::{other_format, with_other_format};
use super::line_ends::{ESCAPE, LineEnds};
use super::{LineKind, LineSyntax, NoRecord};
use crate::input::block::{InputBlock, RecordFrame};
use crate::input::cutter::{BlockReader, Boundaries};
use crate::input::error::ReadError;
use crate::input::formats::BlockParser;
use crate::input::formats::json::{BYTE_ORDER_MARK, skip_nuls};
use crate::input::job::Job;
use crate::input::oversized::{Skipped, Skipper};
use crate::input::positions::Outline;
use crate::input::record::Content;
use crate::input::worker::RecordSink;
use crate::json::{PADDING, Scanner};
use crate::limits::HEADER_BYTES;
use crate::value::Value;
use crate::vector::Widest;

/// A line that its syntax has just read.
pub(in crate::input) struct LogLine<'a> {
    syntax: &'a dyn LineSyntax,
    /// The line as it came, up to its newline.
    pub bytes: &'a [u8],
    pub newline: u8,
    /// The line without its end, with U+FFFD for bytes that are not UTF-8.
    pub text: &'a str,
    /// The same without colour codes, which is what the syntax has read.
    pub plain: &'a str,
}

impl<'a> LogLine<'a> {
    #[inline]
    pub fn slot(&self, slot: usize) -> Option<Value<'a>> {
        self.syntax.slot(slot, self.plain)
    }

    #[inline]
    pub fn value(&self) -> Value<'a> {
        self.syntax.value(self.plain)
    }

    /// See [`LineSyntax::scanner`].
    #[inline]
    pub fn scanner(&self) -> Option<&'a Scanner> {
        self.syntax.scanner()
    }

    /// See [`LineSyntax::is_plain_text`].
    #[inline]
    pub fn is_plain_text(&self) -> bool {
        self.syntax.is_plain_text()
    }

    /// Whether its format gives lines fields, though this one may have none.
    pub fn may_have_fields(&self) -> bool {
        !self.syntax.is_verbatim()
    }

    /// What stands before the line's JSON, without outer space.
    pub fn prefix(&self) -> Option<&'a str> {
        Some(self.plain[..self.scanner()?.whole().start].trim_ascii())
    }
}

pub(in crate::input) struct LineParser {
    syntax: Box<dyn LineSyntax>,
    /// The latest line that had to be copied to be read, and then padding.
    copy: String,
    ends: LineEnds,
    /// Whether the error for a bad line says which format would read it.
    names_other_format: bool,
}

impl LineParser {
    pub fn new(syntax: Box<dyn LineSyntax>, names_other_format: bool) -> Self {
        LineParser {
            syntax,
            copy: String::new(),
            ends: LineEnds::default(),
            names_other_format,
        }
    }
}

impl Clone for LineParser {
    fn clone(&self) -> Self {
        LineParser::new(self.syntax.duplicate(), self.names_other_format)
    }
}

impl BlockParser for LineParser {
    #[inline(never)]
    fn parse<J: Job>(
        &mut self,
        block: &InputBlock,
        sink: &mut RecordSink<'_, J>,
    ) -> ControlFlow<()> {
        let LineParser {
            syntax,
            copy,
            ends,
            names_other_format,
        } = self;
        let bytes = sink.text.bytes;
        let newline = block.newline;
        let is_verbatim = syntax.is_verbatim();
        let (ends, has_escape) = ends.of(Widest, bytes, newline);
        let may_have_colours = has_escape && !is_verbatim;
        syntax.start_block(bytes);
        let mut next = 0;
        for (&end, number) in ends.iter().zip(block.start.line..) {
            let start = line_start(bytes, next);
            if start == bytes.len() {
                break;
            }
            let end = end as usize;
            next = end + 1;
            let written = without_returns(&bytes[start..end]);
            let text = match sink.text.get(start..start + written.len()) {
                Ok(text) => Cow::Borrowed(text),
                Err(_) => String::from_utf8_lossy(written),
            };
            let is_copied = matches!(text, Cow::Owned(_))
                || (may_have_colours && memchr(ESCAPE, written).is_some());
            let (plain, padded_copy) = if is_copied {
                let (plain, padded) = copy_plain(&text, is_verbatim, copy);
                (plain, Some(padded))
            } else {
                (&*text, None)
            };
            if !is_verbatim && plain.trim_ascii_start().is_empty() {
                continue;
            }
            let read = match padded_copy {
                Some(padded) => syntax.read(plain, padded),
                None => syntax.read_in_block(plain, bytes, start),
            };
            match read {
                Ok(kind) => {
                    if kind.is_plain_text()
                        && let Some(oddities) = sink.oddities()
                    {
                        if block.number == 0 && oddities.plain_lines == 0 {
                            oddities.other_format = other_format(plain);
                        }
                        oddities.plain_lines += 1;
                    }
                    if let LineKind::WithUnreadFields | LineKind::AfterUnreadFields = kind {
                        sink.note_unread_fields(number);
                    }
                    let line = LogLine {
                        syntax: &**syntax,
                        bytes: &bytes[start..end],
                        newline,
                        text: &text,
                        plain,
                    };
                    sink.visit(number, plain, Content::Log(&line))?;
                }
                Err(NoRecord::Comment) => {}
                Err(NoRecord::Bad(mut error)) => {
                    // An offset in a copy is none in the input.
                    let offset = if is_copied { 0 } else { error.offset };
                    sink.text.at_line(start, number);
                    error.offset = start + offset;
                    if *names_other_format {
                        sink.refuse(|| with_other_format(*error, plain));
                    } else {
                        sink.refuse(|| *error);
                    }
                }
                Err(NoRecord::End(cause)) => return sink.end(number, cause),
            }
        }
        ControlFlow::Continue(())
    }

    fn outline(&self, record: &str) -> Option<Outline> {
        let line = record.trim_end_matches('\r');
        let mut syntax = self.syntax.duplicate();
        syntax.read(line, line.as_bytes()).ok()?;
        syntax.outline(line)
    }
}

/// Where a line starts after the NUL bytes that rotation leaves, and the byte-order mark that `cat` does.
#[inline(always)]
fn line_start(bytes: &[u8], at: usize) -> usize {
    if bytes
        .get(at)
        .is_none_or(|&first| first != 0 && first != BYTE_ORDER_MARK[0])
    {
        return at;
    }
    let at = skip_nuls(bytes, at);
    if bytes[at..].starts_with(BYTE_ORDER_MARK) {
        at + BYTE_ORDER_MARK.len()
    } else {
        at
    }
}

/// A terminal may add its own return to that of CRLF.
#[inline(always)]
fn without_returns(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b'\r'] = line {
        line = rest;
    }
    line
}

/// Copies a line into `copy`, and gives it without and with padding.
#[inline(never)]
fn copy_plain<'c>(line: &str, keeps_colours: bool, copy: &'c mut String) -> (&'c str, &'c [u8]) {
    copy.clear();
    if keeps_colours {
        copy.push_str(line);
    } else {
        push_without_colours(line, copy);
    }
    let length = copy.len();
    copy.extend(std::iter::repeat_n('\n', PADDING));
    (&copy[..length], copy.as_bytes())
}

/// Leaves out a terminal's control sequences, such as `ESC [ 1;31 m`.
pub(super) fn push_without_colours(mut text: &str, out: &mut String) {
    while let Some(at) = memchr(ESCAPE, text.as_bytes()) {
        let (before, rest) = text.split_at(at);
        out.push_str(before);
        text = match control_sequence_length(rest.as_bytes()) {
            Some(length) => &rest[length..],
            None => {
                out.push(char::from(ESCAPE));
                &rest[1..]
            }
        };
    }
    out.push_str(text);
}

fn control_sequence_length(bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(&[ESCAPE, b'['])?;
    let parameters = rest.iter().position(|byte| !matches!(byte, b'0'..=b'?'))?;
    if rest[parameters].is_ascii_alphabetic() {
        Some(2 + parameters + 1)
    } else {
        None
    }
}

/// Makes a lone return the end of a line, in an input that has no line feed. Gives the byte that ends lines.
pub(super) fn find_line_end(source: &mut BlockReader) -> Result<u8, ReadError> {
    // A pipe's first line need not be waited for here, where nothing else can be done meanwhile.
    if source.byte_source.is_live {
        return Ok(b'\n');
    }
    let ends_with_return = source.peek(|head, is_all| {
        if head.contains(&b'\n') {
            Some(false)
        } else if is_all || head.len() >= HEADER_BYTES {
            Some(head.contains(&b'\r'))
        } else {
            None
        }
    })?;
    if ends_with_return == Some(true) {
        source.blocks.boundaries = Box::new(ReturnBoundaries);
    }
    Ok(source.blocks.boundaries.newline())
}

/// Lines that end with a lone return, as a Macintosh export's do.
struct ReturnBoundaries;

impl Boundaries for ReturnBoundaries {
    fn cut(&mut self, bytes: &mut [u8], at_end: bool, _: &mut Vec<RecordFrame>) -> usize {
        if at_end {
            bytes.len()
        } else {
            memrchr(b'\r', bytes).map_or(0, |last| last + 1)
        }
    }

    fn skipper(&mut self) -> Box<dyn Skipper> {
        Box::new(ReturnBoundaries)
    }

    fn newline(&self) -> u8 {
        b'\r'
    }
}

impl Skipper for ReturnBoundaries {
    fn skip(&mut self, bytes: &[u8]) -> Skipped {
        Skipped::until(memchr(b'\r', bytes).map(|at| at + 1), bytes)
    }
}
