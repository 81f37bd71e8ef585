//! Named text, and places in it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::line_ends::{self, Original};
use super::{Diagnostic, Diagnostics};
use crate::limits::RECORD_BYTES;

/// The text of a rule, spec or story, with the name that messages call it by.
///
/// It keeps the text as it was given, and reads it with `\n` line ends and no invisible marks at the start of a line.
/// So a rule means the same however its file was saved, and an edit can still be made in the file itself.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    /// None where the text was given just as it is read.
    original: Option<Original>,
    path: Option<PathBuf>,
    is_argument: bool,
    line_starts: OnceLock<Vec<usize>>,
    named: Mutex<Vec<PathBuf>>,
}

impl Source {
    /// Text that has no file, so nothing can be loaded from beside it.
    pub fn new(name: impl Into<String>, text: &str) -> Arc<Self> {
        Self::located(name.into(), text, None)
    }

    /// Text from a command line, where `//` after a value is more likely jq's default than a comment, and is refused.
    /// In it, `load()` reads below the working directory.
    pub fn argument(name: impl Into<String>, text: &str) -> Arc<Self> {
        Arc::new(Source {
            is_argument: true,
            ..Self::unshared(name.into(), text, None)
        })
    }

    /// Reads a file, honouring a byte-order mark.
    pub fn read(path: impl AsRef<Path>) -> Result<Arc<Self>, Diagnostics> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let text = read_text(path)
            .map_err(|error| Diagnostic::unplaced(format!("cannot read {name}: {error}")))?;
        Ok(Self::located(name, &text, Some(path.to_owned())))
    }

    pub(crate) fn located(name: String, text: &str, path: Option<PathBuf>) -> Arc<Self> {
        Arc::new(Self::unshared(name, text, path))
    }

    /// Text that is read just as it is, so that places which were noted in it stay right.
    pub(crate) fn verbatim(name: String, text: String, path: Option<PathBuf>) -> Arc<Self> {
        Arc::new(Source {
            text,
            ..Self::unshared(name, "", path)
        })
    }

    fn unshared(name: String, text: &str, path: Option<PathBuf>) -> Self {
        let (text, original) = line_ends::normalise(text);
        Source {
            name,
            text,
            original,
            path,
            is_argument: false,
            line_starts: OnceLock::new(),
            named: Mutex::default(),
        }
    }

    pub(crate) fn is_argument(&self) -> bool {
        self.is_argument
    }

    /// The file's path as it was given, or the name of text that has no file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, with `\n` line ends.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text as it was given, with its own line ends and any byte-order mark.
    pub fn original(&self) -> &str {
        self.original.as_ref().map_or(&self.text, Original::text)
    }

    /// The file that the text was read from.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Where a file that this one names lies; none for text that has no file.
    pub(crate) fn beside(&self, name: &str) -> Option<PathBuf> {
        let path = self.path()?.parent()?.join(name);
        self.named
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(path.clone());
        Some(path)
    }

    /// Its own file, and those that compiling it has looked for beside it.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        self.path
            .iter()
            .chain(
                self.named
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .iter(),
            )
            .cloned()
            .collect()
    }

    pub(crate) fn span(self: &Arc<Self>, start: usize, end: usize) -> Span {
        Span {
            source: self.clone(),
            start: start as u32,
            end: end as u32,
        }
    }

    pub(crate) fn whole(self: &Arc<Self>) -> Span {
        self.span(0, self.text.len())
    }

    /// A span without the space at its ends.
    pub(super) fn trimmed(self: &Arc<Self>, start: usize, end: usize) -> Span {
        let range = self.trimmed_range(start, end);
        self.span(range.start, range.end)
    }

    #[inline]
    pub(super) fn trimmed_range(&self, start: usize, end: usize) -> Range<usize> {
        if let [first, .., last] = self.text.as_bytes()[start.min(end)..end]
            && first.is_ascii_graphic()
            && last.is_ascii_graphic()
        {
            return start..end;
        }
        let text = self.text[start.min(end)..end].trim_start();
        let start = end - text.len();
        start..start + text.trim_end().len()
    }

    /// The number, from 1, and the start of the line that holds `offset`.
    fn line_at(&self, offset: usize) -> (usize, usize) {
        let after_newlines = || memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
        let starts = self
            .line_starts
            .get_or_init(|| std::iter::once(0).chain(after_newlines()).collect());
        let line = starts.partition_point(|&start| start <= offset);
        (line, starts[line - 1])
    }
}

/// The text of a file in UTF-8, or in the encoding that its byte-order mark names. The mark is kept.
fn read_text(path: &Path) -> io::Result<String> {
    let mut file = BufReader::new(std::fs::File::open(path)?);
    let mut text = String::new();
    if encoding_rs::Encoding::for_bom(file.fill_buf()?).is_some() {
        text.push('\u{feff}');
    }
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(file);
    if decoded
        .take(RECORD_BYTES as u64 + 1)
        .read_to_string(&mut text)?
        > RECORD_BYTES
    {
        return Err(io::Error::other(format!(
            "it is over the limit of {} MiB",
            RECORD_BYTES >> 20
        )));
    }
    Ok(text)
}

/// A stretch of a source. It displays as `file:line`.
#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

/// A source's name and a range in it.
pub(crate) type SpanIdentity = (String, Range<usize>);

impl Span {
    /// What is the same for this place each time that its file is read.
    pub(crate) fn identity(&self) -> SpanIdentity {
        (self.source.name.clone(), self.range())
    }

    /// Its range, as keys that order the places of all sources. Two tables may read one file, so a source is known by
    /// its address.
    pub(crate) fn places(&self) -> Range<(usize, usize)> {
        let source = Arc::as_ptr(&self.source).addr();
        (source, self.start())..(source, self.end())
    }

    /// The source that this is part of.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The offsets in the source's text, in bytes.
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The text itself.
    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    /// The offsets in the source's original text, in bytes. An edit to the file uses these.
    pub fn original_range(&self) -> Range<usize> {
        match &self.source.original {
            Some(original) => original.offset(self.start())..original.offset(self.end()),
            None => self.range(),
        }
    }

    /// The text as the file has it.
    pub fn original_text(&self) -> &str {
        &self.source.original()[self.original_range()]
    }

    pub(crate) fn start(&self) -> usize {
        self.start as usize
    }

    pub(crate) fn end(&self) -> usize {
        self.end as usize
    }

    /// The number of the first line, from 1.
    pub fn line(&self) -> usize {
        self.source.line_at(self.range().start).0
    }

    /// The column of the first character, from 1.
    pub fn column(&self) -> usize {
        self.source.text[self.whole_lines().range().start..self.range().start]
            .chars()
            .count()
            + 1
    }

    /// The text on one line, short and safe to print.
    pub fn brief(&self) -> String {
        const LONGEST: usize = 100;
        if self.range().len() <= LONGEST && crate::value::is_plain_ascii(self.text()) {
            return self.text().trim_ascii().into();
        }
        let lines = self
            .text()
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty());
        let mut chars = lines
            .flat_map(|line| " ".chars().chain(line.chars()))
            .skip(1);
        let shown: String = chars.by_ref().take(LONGEST).collect();
        format!(
            "{}{}",
            crate::value::printable(&shown),
            if chars.next().is_some() { "…" } else { "" }
        )
    }

    /// The place of `text`, which is a slice of its own text, without the space at its ends.
    pub(crate) fn part(&self, text: &str) -> Span {
        let start = text.as_ptr().addr() - self.source.text.as_ptr().addr();
        self.source.trimmed(start, start + text.len())
    }

    /// From the start of this to the end of `last`.
    pub(crate) fn to(&self, last: &Span) -> Span {
        Span {
            end: last.end,
            ..self.clone()
        }
    }

    /// From the end of this to the start of `next`.
    pub(crate) fn until(&self, next: &Span) -> Span {
        Span {
            start: self.end.min(next.start),
            end: next.start,
            source: self.source.clone(),
        }
    }

    pub(crate) fn contains(&self, inner: &Span) -> bool {
        Arc::ptr_eq(&self.source, &inner.source)
            && self.start <= inner.start
            && inner.end <= self.end
    }

    /// Its text, with other text in place of a part of it.
    pub(crate) fn text_with(&self, part: &Span, replacement: &str) -> String {
        let mut text = self.text().to_owned();
        text.replace_range(
            part.start() - self.start()..part.end() - self.start(),
            replacement,
        );
        text
    }

    /// The source with other text in place of this.
    pub(crate) fn replaced(&self, replacement: &str) -> Arc<Source> {
        let mut text = self.source.text.clone();
        text.replace_range(self.range(), replacement);
        Source::located(self.source.name.clone(), &text, self.source.path.clone())
    }

    pub(crate) fn whole_lines(&self) -> Span {
        let Range { start, end } = self.range();
        let rest = &self.source.text[end..];
        self.source.span(
            self.source.line_at(start).1,
            end + rest.find('\n').unwrap_or(rest.len()),
        )
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source) && self.range() == other.range()
    }
}

impl Eq for Span {}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Arc::as_ptr(&self.source), self.start, self.end).hash(state);
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Span", 5)?;
        fields.serialize_field("file", self.source.name())?;
        fields.serialize_field("line", &self.line())?;
        fields.serialize_field("column", &self.column())?;
        fields.serialize_field("start", &self.original_range().start)?;
        fields.serialize_field("end", &self.original_range().end)?;
        fields.end()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}",
            crate::value::printable(&self.source.name),
            self.line()
        )
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} `{}`", self.brief())
    }
}
