//! A JSON object after any prefix, or else plain text.
//!
//! The object is the one that ends the line, but for empty brackets or a comma. Braces before it belong to the prefix,
//! and a line that ends otherwise is plain text. But what starts as an object, and is never closed or is closed only
//! by the line's end, must be valid.

use std::cell::LazyCell;

use memchr::{memchr, memchr_iter};

use super::{LineKind, LineSyntax, LogFormat, NoRecord};
use crate::input::formats::ParseRequest;
use crate::input::formats::json::{explain, outline, skip_space};
use crate::input::metadata::Metadata;
use crate::input::positions::Outline;
use crate::json::{IndexedText, Projection, Scanner, TextIndex};
use crate::value::Value;

pub(in crate::input) struct MixedFormat;

impl LogFormat for MixedFormat {
    const NAMES: &'static [&'static str] = &["mixed"];

    fn syntax(request: &ParseRequest<'_>) -> Result<Box<dyn LineSyntax>, String> {
        let is_field = |path: &Vec<String>| !path.is_empty() && Metadata::at(path).is_none();
        let fields = request.paths.iter().filter(|path| is_field(path));
        Ok(Box::new(MixedSyntax {
            wants_fields: !request.reads_only_paths || request.paths.iter().any(is_field),
            wanted_keys: fields.map(|path| path.join(".")).collect(),
            ..MixedSyntax::new(request.paths)
        }))
    }
}

#[derive(Clone)]
pub(super) struct MixedSyntax {
    scanner: Scanner,
    block_index: TextIndex,
    line_index: TextIndex,
    has_object: bool,
    /// Whether the job would miss the fields of an object that is not read.
    wants_fields: bool,
    /// The job's paths, as logfmt would spell them.
    wanted_keys: Vec<String>,
    /// For each slot, whether it is the record itself.
    is_whole: Vec<bool>,
}

impl MixedSyntax {
    pub fn new(paths: &[Vec<String>]) -> Self {
        MixedSyntax {
            scanner: Scanner::new(Projection::new(paths), false),
            block_index: TextIndex::default(),
            line_index: TextIndex::default(),
            has_object: false,
            wants_fields: false,
            wanted_keys: Vec::new(),
            is_whole: paths.iter().map(Vec::is_empty).collect(),
        }
    }

    /// Remembers what the latest line is, and gives what that means to the job.
    #[inline(always)]
    fn note(&mut self, kind: LineKind, line: &str) -> LineKind {
        self.has_object = !kind.is_plain_text();
        match kind {
            LineKind::WithUnreadFields if !self.wants_fields => LineKind::WithoutJson,
            LineKind::AfterUnreadFields if !self.wants_fields => LineKind::Ordinary,
            LineKind::WithoutJson if self.has_wanted_pair(line) => LineKind::WithUnreadFields,
            kind => kind,
        }
    }

    /// Whether a word of the line is like `level=error`, with a key that the job reads.
    #[inline(never)]
    fn has_wanted_pair(&self, line: &str) -> bool {
        let mut starts = memchr_iter(b'=', line.as_bytes()).map(|equals| &line[..equals]);
        starts.any(|before| {
            let mut rests = self
                .wanted_keys
                .iter()
                .filter_map(|key| before.strip_suffix(key));
            rests.any(|rest| rest.is_empty() || rest.ends_with([' ', '\t']))
        })
    }
}

impl LineSyntax for MixedSyntax {
    fn start_block(&mut self, block: &[u8]) {
        self.block_index.of(block);
    }

    fn read(&mut self, line: &str, padded: &[u8]) -> Result<LineKind, NoRecord> {
        let text = self.line_index.of(padded);
        let kind = find_object(&mut self.scanner, line, text, 0)?;
        Ok(self.note(kind, line))
    }

    fn read_in_block(
        &mut self,
        line: &str,
        block: &[u8],
        start: usize,
    ) -> Result<LineKind, NoRecord> {
        let text = self.block_index.again(block);
        let kind = find_object(&mut self.scanner, line, text, start)?;
        Ok(self.note(kind, line))
    }

    fn slot<'a>(&'a self, slot: usize, line: &'a str) -> Option<Value<'a>> {
        if self.has_object {
            self.scanner.value(slot, line, 0)
        } else if self.is_whole[slot] {
            Some(line.into())
        } else {
            None
        }
    }

    fn value<'a>(&'a self, line: &'a str) -> Value<'a> {
        match self.scanner() {
            Some(scanner) => Value::from_json(&line[scanner.whole()]),
            None => line.into(),
        }
    }

    fn outline(&self, line: &str) -> Option<Outline> {
        // With space for the prefix, the object's offsets are those in the line.
        let object = self.scanner()?.whole();
        outline(&(" ".repeat(object.start) + &line[object]))
    }

    fn duplicate(&self) -> Box<dyn LineSyntax> {
        Box::new(self.clone())
    }

    fn is_plain_text(&self) -> bool {
        !self.has_object
    }

    fn scanner(&self) -> Option<&Scanner> {
        if self.has_object {
            Some(&self.scanner)
        } else {
            None
        }
    }
}

/// Scans the object that ends a line, if there is one. The line starts at `offset` in `text`.
#[inline(always)]
fn find_object(
    scanner: &mut Scanner,
    line: &str,
    text: IndexedText<'_>,
    offset: usize,
) -> Result<LineKind, NoRecord> {
    let bytes = without_padding(line.as_bytes());
    let content_end = LazyCell::new(|| without_filler(bytes).len());
    let mut kind = LineKind::WithoutJson;
    let mut from = 0;
    let mut last_object_end = None;
    while let Some(distance) = memchr(b'{', &bytes[from..]) {
        let start = from + distance;
        from = start + 1;
        if !may_open_object(bytes, start) {
            continue;
        }
        let end = scanner.scan(text, offset + start).map(|end| end - offset);
        match end.filter(|&end| end <= bytes.len()) {
            Some(end) if end == bytes.len() || end >= *content_end => {
                if last_object_end.is_some_and(|last| matches!(&bytes[last..start], b"" | b",")) {
                    let cause = "two JSON objects share the line, and one would be lost";
                    return Err(NoRecord::bad(start, cause));
                }
                scanner.count_from(offset);
                return Ok(match kind {
                    LineKind::WithUnreadFields => LineKind::AfterUnreadFields,
                    _ => LineKind::Ordinary,
                });
            }
            // Another writer has broken into the line.
            Some(end)
                if bytes[end].is_ascii_alphanumeric() && bytes[start..end].contains(&b'"') =>
            {
                let cause = "text follows the JSON object with no space; are two lines joined?";
                return Err(NoRecord::bad(end, cause));
            }
            Some(end) => {
                if bytes[start..end].contains(&b'"') {
                    kind = LineKind::WithUnreadFields;
                }
                last_object_end = Some(end);
                from = end;
            }
            None if !has_first_key(bytes, start) => {}
            None => match closing_brace(bytes, start) {
                Some(closing) if closing + 1 < *content_end => from = closing + 1,
                _ => return Err(explain(&line[start..]).within(start).into()),
            },
        }
    }
    Ok(kind)
}

/// The line without what says nothing at its end: a comma, and the brackets that Monolog writes for no context.
fn without_filler(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b' ' | b'\t' | b',']
    | [rest @ .., b' ', b'[', b']']
    | [rest @ .., b' ', b'{', b'}'] = line
    {
        line = rest;
    }
    line
}

/// The line without the space and the NUL bytes at its end.
#[inline]
fn without_padding(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b' ' | b'\t' | 0] = line {
        line = rest;
    }
    line
}

/// Whether a key or the closing brace follows the brace at `start`, and it is not just quoted, as in `expected "{"`.
#[inline]
fn may_open_object(line: &[u8], start: usize) -> bool {
    let is_quoted = line[..start].ends_with(b"\"") && line[start + 1..].starts_with(b"\"");
    !is_quoted && matches!(line.get(skip_space(line, start + 1)), Some(b'"' | b'}'))
}

/// Whether a key and its colon follow the brace at `start`, or as much of them as the line has room for.
/// Ruby's `{"id"=>1}` and Python's `{"a", "b"}` have none.
fn has_first_key(line: &[u8], start: usize) -> bool {
    match string_end(line, skip_space(line, start + 1)) {
        Some(end) => matches!(line.get(skip_space(line, end)), None | Some(b':')),
        None => true,
    }
}

/// The offset of the brace that closes the one at `start`, whatever stands between them.
fn closing_brace(line: &[u8], start: usize) -> Option<usize> {
    let mut depth = 0_usize;
    let mut at = start;
    loop {
        match line.get(at)? {
            b'"' => {
                at = string_end(line, at)?;
                continue;
            }
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(at),
            b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// The offset after the string that opens at `quote`.
fn string_end(line: &[u8], quote: usize) -> Option<usize> {
    super::escapes::closing_quote(line, quote + 1).map(|closing| closing + 1)
}
