//! One valid record, of any format.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use memchr::memchr;

use super::each::EachPath;
use super::formats::csv::{CellUse, CsvTable};
use super::formats::logs::LogLine;
use super::metadata::{Metadata, add_missing};
use crate::json::Scanner;
use crate::value::{Object, Value};

/// A valid record, which borrows from the block that it was read in.
pub struct Record<'a> {
    pub(super) input: &'a Arc<str>,
    pub(super) line: u64,
    /// The text as it came, up to its last newline. For a line of a log, it is the text that was read.
    pub(super) raw: &'a str,
    pub(super) content: Content<'a>,
    /// See [`Metadata::of_slots`].
    pub(super) metadata: &'a [Option<Metadata>],
    /// The path that it lies under, unless it is a whole document.
    pub(super) each: Option<&'a EachPath>,
}

/// How a record is held. Formats share these forms, and a new format needs no new one.
pub(super) enum Content<'a> {
    /// A line of NDJSON: the scanner that has just passed over it, and its offset in what was scanned.
    Line(&'a Scanner, usize),
    /// The same for a value of JSON in any other layout.
    Json(&'a Scanner, usize),
    /// A value that its format has built in full.
    Built {
        value: &'a Value<'a>,
        /// The job's paths, by which its slots are looked up in the value.
        paths: &'a [Vec<String>],
        /// Appends the record, given as it came and as its value, to an output, without the last newline.
        write: fn(&str, &Value<'_>, &mut Vec<u8>),
    },
    /// The table, and the offset at which each cell ends.
    Row(&'a CsvTable, &'a [usize]),
    /// A line of a log, in any syntax.
    Log(&'a LogLine<'a>),
}

/// A record's JSON, and where the scan found the wanted paths in it.
#[derive(Clone, Copy)]
pub(crate) struct Scanned<'a> {
    pub json: &'a str,
    /// Whether any string among its values has an escape.
    pub has_escape: bool,
    scanner: &'a Scanner,
    start: usize,
}

impl<'a> Scanned<'a> {
    /// The same as `object.get(key)`, with no search where that is this record and the key is a wanted one.
    #[inline]
    pub fn get(&self, object: &Object<'a>, key: &str) -> Option<Value<'a>> {
        let is_own = object
            .json()
            .is_some_and(|json| std::ptr::eq(json, self.json));
        if is_own && let Some(known) = self.scanner.field(key, self.json, self.start) {
            return known;
        }
        object.get(key)
    }

    #[inline(always)]
    pub fn span(&self, slot: usize) -> Option<Range<usize>> {
        self.scanner
            .span(slot)
            .map(|span| span.start - self.start..span.end - self.start)
    }
}

impl<'a> Record<'a> {
    /// The name of the input.
    pub fn input(&self) -> &'a Arc<str> {
        self.input
    }

    /// The line that the record starts on, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The value at the job's path of this index, unless the record has none there.
    ///
    /// Where it has no such key, `@file` and `@line` give its place. In a log, `@text` gives its line, and `@prefix`
    /// what stands before its JSON.
    #[inline(always)]
    pub fn slot(&self, slot: usize) -> Option<Value<'a>> {
        match self.metadata.get(slot) {
            Some(&Some(metadata)) => self.own_or(slot, metadata),
            _ => self.own(slot),
        }
    }

    #[inline(never)]
    fn own_or(&self, slot: usize, metadata: Metadata) -> Option<Value<'a>> {
        self.own(slot).or_else(|| self.describe(metadata))
    }

    #[inline(always)]
    fn own(&self, slot: usize) -> Option<Value<'a>> {
        match self.content {
            Content::Line(scanner, offset) | Content::Json(scanner, offset) => {
                scanner.value(slot, self.raw, offset)
            }
            Content::Row(table, ends) => table.slot(slot, self.raw, ends),
            Content::Built { value, paths, .. } => in_document(value, &paths[slot]),
            Content::Log(line) => line.slot(slot),
        }
    }

    /// The value of a name of metadata, whatever keys the record has.
    pub(crate) fn describe(&self, metadata: Metadata) -> Option<Value<'a>> {
        match (metadata, &self.content) {
            (Metadata::File, _) => Some((&**self.input).into()),
            (Metadata::Line, _) => Some(self.line.into()),
            (Metadata::Text, Content::Log(line)) => Some(line.text.into()),
            (Metadata::Prefix, Content::Log(line)) => line.prefix().map(Value::from),
            _ => None,
        }
    }

    /// The metadata that the job's paths name, by its names. It is for jobs that work on the whole value.
    pub(crate) fn metadata(&self) -> Object<'a> {
        if self.metadata.is_empty() {
            return Object::default();
        }
        let wanted = self.metadata.iter().flatten();
        let known = wanted.filter_map(|&own| Some((own.name(), self.describe(own)?)));
        known.collect()
    }

    /// Whether [`with_metadata`](Self::with_metadata) may differ from the value.
    #[inline(always)]
    pub(crate) fn adds_metadata(&self) -> bool {
        !self.metadata.is_empty() || self.is_plain_text()
    }

    /// The whole record, with the [`metadata`](Self::metadata) as further keys, for where only a value can go.
    /// A line of plain text becomes an object, which always has its `@text`.
    pub(crate) fn with_metadata(&self) -> Value<'a> {
        if !self.adds_metadata() {
            return self.value();
        }
        let mut fields = match self.value() {
            Value::Object(fields) => fields,
            _ if self.is_plain_text() => {
                let text = self.describe(Metadata::Text);
                Object::from_iter(text.map(|text| (Metadata::Text.name(), text)))
            }
            other => return other,
        };
        add_missing(&mut fields, &self.metadata());
        Value::Object(fields)
    }

    /// Whether it is a line of a log that has no fields.
    #[inline(always)]
    pub(crate) fn is_plain_text(&self) -> bool {
        matches!(self.content, Content::Log(line) if line.is_plain_text())
    }

    /// Whether it is a line of a log in which `this` is the fields, wherever a line has any.
    pub(crate) fn is_of_log_with_fields(&self) -> bool {
        matches!(self.content, Content::Log(line) if line.may_have_fields())
    }

    /// The whole record, in the formats where records may lie under a path.
    #[inline(always)]
    pub(super) fn document(&self) -> Option<Value<'a>> {
        match self.content {
            Content::Line(scanner, offset) | Content::Json(scanner, offset) => {
                Some(Value::from_json(self.scanned_by(scanner, offset).json))
            }
            Content::Built { value, .. } => Some(value.clone()),
            Content::Row(..) | Content::Log(_) => None,
        }
    }

    /// The bytes of the input that it was read from.
    pub(super) fn bytes(&self) -> &'a [u8] {
        match self.content {
            Content::Log(line) => line.bytes,
            _ => self.raw.as_bytes(),
        }
    }

    /// For a record that is JSON: where its slots lie in that.
    #[inline(always)]
    pub(crate) fn scanned(&self) -> Option<Scanned<'a>> {
        let (scanner, offset) = match self.content {
            // The scan knows nothing of metadata.
            _ if !self.metadata.is_empty() => return None,
            Content::Line(scanner, offset) | Content::Json(scanner, offset) => (scanner, offset),
            Content::Log(line) => (line.scanner()?, 0),
            _ => return None,
        };
        Some(self.scanned_by(scanner, offset))
    }

    #[inline(always)]
    fn scanned_by(&self, scanner: &'a Scanner, offset: usize) -> Scanned<'a> {
        let Range { start, end } = scanner.whole();
        Scanned {
            json: &self.raw[start - offset..end - offset],
            has_escape: scanner.has_escape(),
            scanner,
            start,
        }
    }

    /// The whole record.
    #[inline]
    pub fn value(&self) -> Value<'a> {
        match self.content {
            Content::Line(scanner, offset) | Content::Json(scanner, offset) => {
                let span = scanner.whole();
                Value::from_json(&self.raw[span.start - offset..span.end - offset])
            }
            Content::Row(table, ends) => table.object(self.raw, ends),
            Content::Built { value, .. } => value.clone(),
            Content::Log(line) => line.value(),
        }
    }

    /// Whether the record is a list.
    #[inline(always)]
    pub(crate) fn is_list(&self) -> bool {
        match self.content {
            Content::Line(scanner, offset) | Content::Json(scanner, offset) => {
                self.raw.as_bytes().get(scanner.whole().start - offset) == Some(&b'[')
            }
            Content::Row(..) | Content::Log(_) => false,
            Content::Built { value, .. } => matches!(value, Value::List(_)),
        }
    }

    /// For a table's row, whether the header has a column of exactly this name.
    pub(crate) fn has_column(&self, name: &str) -> Option<bool> {
        let Content::Row(table, _) = self.content else {
            return None;
        };
        Some(table.has_column(name))
    }

    /// Why the record met a wrong type, if that is how its table writes numbers or dates.
    pub(crate) fn notation_advice(&self, usage: impl Fn(usize) -> CellUse) -> Option<String> {
        let Content::Row(table, ends) = self.content else {
            return None;
        };
        table.notation_advice(self.raw, ends, usage)
    }

    /// The record as JSON on one line: as it came, where it came so.
    pub fn json(&self) -> Cow<'a, str> {
        match self.content {
            Content::Line(scanner, offset) | Content::Json(scanner, offset)
                if memchr(b'\n', self.raw.as_bytes()).is_none() =>
            {
                self.scanned_by(scanner, offset).json.into()
            }
            _ => self.value().to_string().into(),
        }
    }

    /// Appends the record as it came, and a newline. JSON that took several lines is put on one.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        match self.content {
            Content::Line(..) => out.extend_from_slice(self.raw.as_bytes()),
            Content::Json(..) => out.extend_from_slice(self.json().as_bytes()),
            Content::Row(table, _) => {
                out.extend_from_slice(self.raw.as_bytes());
                return out.push(table.dialect.newline);
            }
            Content::Built { write, value, .. } => write(self.raw, value, out),
            Content::Log(line) => {
                out.extend_from_slice(line.bytes);
                return out.push(line.newline);
            }
        }
        out.push(b'\n');
    }
}

/// This is not inlined, to keep the faster formats' code small.
#[inline(never)]
fn in_document<'a>(document: &Value<'a>, path: &[String]) -> Option<Value<'a>> {
    document.clone().at(path)
}
