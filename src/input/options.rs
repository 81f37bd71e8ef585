//! The reader's settings. Advice names each by its method, unless the program spells it otherwise.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::advice::Advisor;
use super::each::EachPath;
use super::formats::InputFormat;
use super::formats::csv::{CsvOptions, Delimiter};
use super::formats::logs::LogOptions;
use super::interrupt::Interrupt;
use super::origin::Encoding;
use super::reader::Reader;
use crate::value::DecimalMark;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub(super) format: Option<InputFormat>,
    pub(super) encoding: Option<Encoding>,
    pub(super) csv: CsvOptions,
    pub(super) log: LogOptions,
    pub(super) whole_arrays: bool,
    pub(super) each: Option<EachPath>,
    pub(super) progress: Arc<AtomicU64>,
    pub(super) advisor: Advisor,
    pub(super) interrupt: Interrupt,
}

impl Reader {
    /// A reader for a file that a spec or a story names. No setting reaches it, so advice says how to change the file.
    pub(crate) fn without_settings() -> Self {
        let mut reader = Reader::default();
        reader.options.advisor = Advisor::DataOnly;
        reader
    }

    /// Sets the format, whatever the name of an input says.
    pub fn format(mut self, format: impl Into<Option<InputFormat>>) -> Self {
        self.options.format = format.into();
        self
    }

    /// Sets the encoding of input that has no byte-order mark and is not UTF-8.
    pub fn encoding(mut self, encoding: impl Into<Option<Encoding>>) -> Self {
        self.options.encoding = encoding.into();
        self
    }

    /// Makes a top-level JSON array one record. By default each of its elements is one.
    pub fn whole_arrays(mut self, are_whole: bool) -> Self {
        self.options.whole_arrays = are_whole;
        self
    }

    /// Takes the records from under a path in each document, and opens every list on the way. A JSON document may then
    /// be of any size. An input ends with an error if its documents lack the path.
    ///
    /// ```
    /// use verdict::record::{EachPath, Reader};
    ///
    /// let reader = Reader::default().each("pages.rows".parse::<EachPath>()?);
    /// let document = r#"{"pages": [{"rows": [1, 2]}, {"rows": [3]}]}"#;
    /// assert_eq!(reader.open_bytes("reply.json", document)?.values()?.len(), 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn each(mut self, path: impl Into<Option<EachPath>>) -> Self {
        self.options.each = path.into();
        self
    }

    /// Sets the number of threads. The default, 0, is one per core, up to 16.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    pub(crate) fn thread_count(&self) -> usize {
        super::pipeline::thread_count(self.threads)
    }

    /// Adds the bytes that are read, before any unpacking, to a count that another thread can watch.
    pub fn progress(mut self, bytes: Arc<AtomicU64>) -> Self {
        self.options.progress = bytes;
        self
    }

    /// Ends every input once `flag` is set.
    #[cfg(feature = "cli")]
    pub(crate) fn interrupted_by(mut self, flag: Arc<std::sync::atomic::AtomicBool>) -> Self {
        self.options.interrupt = Interrupt(Some(flag));
        self
    }

    /// Names the columns of a table that has no header.
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.csv.columns = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Trusts a table's header, however much it looks like a row or a title. [`columns`](Self::columns) then renames it.
    pub fn header(mut self, has_header: bool) -> Self {
        self.options.csv.has_header = has_header;
        self
    }

    /// Sets the character between cells. By default it is the one that gives rows of equal width.
    pub fn delimiter(mut self, delimiter: impl Into<Option<Delimiter>>) -> Self {
        self.options.csv.delimiter = delimiter.into();
        self
    }

    /// Passes over this many lines above a table's header.
    pub fn skip_lines(mut self, lines: usize) -> Self {
        self.options.csv.skip_lines = lines;
        self
    }

    /// Reads a cell such as `1.234,5` as a number.
    pub fn decimal_comma(mut self) -> Self {
        self.options.csv.decimal_mark = Some(DecimalMark::Comma);
        self
    }

    /// Reads a cell such as `1,234.5` as a number.
    pub fn decimal_point(mut self) -> Self {
        self.options.csv.decimal_mark = Some(DecimalMark::Point);
        self
    }

    /// Reads the cells that a short row lacks as empty.
    pub fn ragged(mut self, is_ragged: bool) -> Self {
        self.options.csv.ragged = is_ragged;
        self
    }

    /// Reads the quotes in a table as text.
    pub fn no_quotes(mut self, are_text: bool) -> Self {
        self.options.csv.no_quotes = are_text;
        self
    }

    /// Lets a quoted cell hold lines that look like rows.
    pub fn quotes(mut self, are_trusted: bool) -> Self {
        self.options.csv.trusts_quotes = are_trusted;
        self
    }
}
