//! Logs, in which a line is a record.
//!
//! `lines` is the one parser of them all. It finds the lines of a block, makes text of each, and has a
//! [`LineSyntax`] read it. A syntax only notes where the fields lie, and makes a value when one is asked for.
//!
//! `mixed`, `logfmt` and `text` are syntaxes of their own. `access`, `syslog`, `zeek` and `pattern` split a line into
//! fields that are known beforehand, and share `columns` for the rest.

mod access;
mod address;
mod columns;
mod dotted;
mod escapes;
mod hint;
mod line_ends;
mod lines;
mod logfmt;
mod mixed;
mod pattern;
mod priority;
mod stamps;
mod syslog;
#[cfg(test)]
mod tests;
mod text;
mod zeek;

use std::marker::PhantomData;

use jiff::Timestamp;

pub(in crate::input) use access::AccessFormat;
pub(in crate::input) use hint::with_format_hint;
pub(in crate::input) use lines::LogLine;
pub(in crate::input) use logfmt::LogfmtFormat;
pub(in crate::input) use mixed::MixedFormat;
pub use pattern::LinePattern;
pub(in crate::input) use syslog::SyslogFormat;
pub(in crate::input) use text::TextFormat;
pub(in crate::input) use zeek::{ZeekReader, has_zeek_header};

use super::{FormatInfo, FormatReader, InputFormat, ParseRequest};
use crate::input::cutter::BlockReader;
use crate::input::error::{ParseError, ReadError};
use crate::input::options::ReadOptions;
use crate::input::positions::Outline;
use crate::input::reader::Reader;
use crate::json::Scanner;
use crate::value::Value;
use lines::{LineParser, find_line_end};

/// What cannot be told from a log itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct LogOptions {
    /// What finds the fields of a line of text.
    pub pattern: Option<LinePattern>,
    /// The time from which a missing year is worked out. Left out, it is the wall clock's.
    pub now: Option<Timestamp>,
}

impl Reader {
    /// Reads lines of text, whose fields are the pattern's named groups. It overrides any format.
    ///
    /// ```
    /// let pattern = r"took (?<ms>\d+) ms".parse::<verdict::record::LinePattern>()?;
    /// let reader = verdict::record::Reader::default().regex(pattern);
    /// let records = reader.open_bytes("app.log", "the query took 31 ms\n")?.values()?;
    /// assert_eq!(records[0].to_string(), r#"{"ms":31}"#);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn regex(mut self, pattern: impl Into<Option<LinePattern>>) -> Self {
        self.options.log.pattern = pattern.into();
        self
    }

    /// Fixes the clock from which the year of a syslog line is worked out.
    pub fn fix_clock(mut self, now: impl Into<Option<Timestamp>>) -> Self {
        self.options.log.now = now.into();
        self
    }

    /// A reader for a line that this one has read in `format`, and has written as it came.
    pub(crate) fn for_line_of(&self, format: InputFormat) -> Reader {
        let mut reader = Reader::default().format(format);
        reader.options.log = self.options.log.clone();
        reader
    }
}

/// A format of logs that has no header.
pub(in crate::input) trait LogFormat {
    /// See [`FormatInfo::names`].
    const NAMES: &'static [&'static str];
    /// See [`FormatInfo::output_extension`].
    const OUTPUT_EXTENSION: &'static str = "log";

    /// Makes the syntax for a job, or says why the format cannot give what the job asks for.
    fn syntax(request: &ParseRequest<'_>) -> Result<Box<dyn LineSyntax>, String>;
}

pub(in crate::input) struct LogReader<F>(PhantomData<F>);

impl<F: LogFormat> FormatReader for LogReader<F> {
    const INFO: FormatInfo = FormatInfo {
        names: F::NAMES,
        output_extension: F::OUTPUT_EXTENSION,
        is_list: true,
    };
    const IS_LOG: bool = true;

    type Parser = LineParser;

    fn open(source: &mut BlockReader, _: &ReadOptions) -> Result<Self, ReadError> {
        find_line_end(source)?;
        Ok(LogReader(PhantomData))
    }

    fn parser(&self, request: &ParseRequest<'_>) -> Result<LineParser, ReadError> {
        let syntax = F::syntax(request);
        let syntax = syntax.map_err(|cause| ReadError::new(request.input, None, cause))?;
        // Whoever writes a regex knows that it picks some lines, and needs no other format.
        let names_other_format = request.options.log.pattern.is_none();
        Ok(LineParser::new(syntax, names_other_format))
    }
}

/// How a line is written. It remembers the line that it has read last, which the other methods are given again.
///
/// It is a trait object, so that the loop over lines is compiled once for each job and not for each format too.
pub(in crate::input) trait LineSyntax: Send {
    /// Reads a line, which has no line end. `padded` starts with the line, and may go on past a line end.
    fn read(&mut self, line: &str, padded: &[u8]) -> Result<LineKind, NoRecord>;

    /// The same for a line that lies at `start` in the block that was started last.
    fn read_in_block(
        &mut self,
        line: &str,
        block: &[u8],
        start: usize,
    ) -> Result<LineKind, NoRecord> {
        self.read(line, &block[start..])
    }

    /// The value at the job's path of this index.
    fn slot<'a>(&'a self, slot: usize, line: &'a str) -> Option<Value<'a>>;

    /// The whole record.
    fn value<'a>(&'a self, line: &'a str) -> Value<'a>;

    /// Where the values are written. With none, all are where the line is.
    fn outline(&self, line: &str) -> Option<Outline>;

    /// A copy for another thread.
    fn duplicate(&self) -> Box<dyn LineSyntax>;

    /// For a line with JSON, the scanner that has just passed over it.
    fn scanner(&self) -> Option<&Scanner> {
        None
    }

    /// Whether the line has no fields, so that its value is its text.
    fn is_plain_text(&self) -> bool {
        false
    }

    /// Whether a blank line is a record too, and colour codes are part of a line.
    fn is_verbatim(&self) -> bool {
        false
    }

    /// Is called before the lines of each block.
    fn start_block(&mut self, _block: &[u8]) {}
}

/// What a line that is a record has turned out to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::input) enum LineKind {
    /// It has all that the format's lines have.
    Ordinary,
    /// It is plain text, among lines that may have JSON.
    WithoutJson,
    /// It is plain text too, but has an object or a pair within it that the job might want.
    WithUnreadFields,
    /// It ends with an object, and has another before that one.
    AfterUnreadFields,
}

impl LineKind {
    #[inline]
    fn is_plain_text(self) -> bool {
        matches!(self, LineKind::WithoutJson | LineKind::WithUnreadFields)
    }
}

/// Why a line is no record.
#[derive(Debug)]
pub(in crate::input) enum NoRecord {
    Comment,
    Bad(Box<ParseError>),
    /// The lines from here on would be misread.
    End(&'static str),
}

impl NoRecord {
    #[cold]
    fn bad(offset: usize, cause: impl ToString) -> Self {
        ParseError::new(offset, cause).into()
    }
}

impl From<ParseError> for NoRecord {
    fn from(error: ParseError) -> Self {
        NoRecord::Bad(Box::new(error))
    }
}
