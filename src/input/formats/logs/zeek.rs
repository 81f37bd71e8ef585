//! Zeek's logs: rows under a header of `#` lines, which declare their names, types and punctuation.

use std::sync::Arc;

use super::NoRecord;
use super::columns::{Cell, ColumnSyntax, Splitter, cell_of};
use super::escapes::{Escapes, unescape};
use super::lines::{LineParser, find_line_end};
use crate::input::cutter::BlockReader;
use crate::input::error::ReadError;
use crate::input::formats::{FormatInfo, FormatReader, ParseRequest};
use crate::input::heading::{Heading, TableShape};
use crate::input::options::ReadOptions;
use crate::value::Value;

const OPENINGS: [&[u8]; 3] = [b"#separator ", b"#separator\t", b"#fields\t"];

/// The lines of a header on which the meaning of a row depends.
const DECLARATIONS: [&str; 6] = [
    "#separator",
    "#set_separator",
    "#empty_field",
    "#unset_field",
    "#fields",
    "#types",
];

/// Whether input that starts with `head` opens as a Zeek log does; none if it takes more to tell.
pub(in crate::input) fn has_zeek_header(head: &[u8], is_all: bool) -> Option<bool> {
    if OPENINGS.iter().any(|opening| head.starts_with(opening)) {
        return Some(true);
    }
    if !is_all && OPENINGS.iter().any(|opening| opening.starts_with(head)) {
        return None;
    }
    Some(false)
}

pub(in crate::input) struct ZeekReader(Arc<ZeekHeader>);

impl FormatReader for ZeekReader {
    const INFO: FormatInfo = FormatInfo {
        names: &["zeek"],
        output_extension: "log",
        is_list: true,
    };

    type Parser = LineParser;

    /// The header is left in the input, where its lines are comments.
    fn open(source: &mut BlockReader, _: &ReadOptions) -> Result<Self, ReadError> {
        let newline = find_line_end(source)?;
        let text = source.peek(|head, is_all| header_text(head, is_all, newline))?;
        let header = ZeekHeader::new(text.unwrap_or_default(), newline);
        Ok(ZeekReader(Arc::new(header)))
    }

    fn parser(&self, request: &ParseRequest<'_>) -> Result<LineParser, ReadError> {
        let splitter = ZeekSplitter(self.0.clone());
        let syntax = ColumnSyntax::new(splitter, &self.0.names, request.paths);
        Ok(LineParser::new(Box::new(syntax), true))
    }

    fn heading(&self, input: &Arc<str>) -> Option<Heading> {
        let header = &self.0;
        if header.names.is_empty() {
            return None;
        }
        let shape = TableShape {
            columns: header.names.clone(),
            delimiter: header.separator.bytes().next()?,
            newline: header.newline,
        };
        let text = header.text.trim_end_matches(char::from(header.newline));
        Some(Heading::new(input, Self::INFO.output_extension).with_table(shape, Some(text), 1))
    }
}

/// The `#` lines at the start, up to the end of the first log's header; none if it takes more to tell.
fn header_text(head: &[u8], is_all: bool, newline: u8) -> Option<String> {
    let mut length = 0;
    let mut has_fields = false;
    let mut has_ended = is_all;
    for line in head.split_inclusive(|&byte| byte == newline) {
        let is_header = line.starts_with(b"#") || line.trim_ascii().is_empty();
        if is_header && !is_all && !line.ends_with(&[newline]) {
            break;
        }
        let is_types = line.starts_with(b"#types");
        if is_header && (is_types || !has_fields) {
            length += line.len();
        }
        // Only `#types` follows `#fields` in a header.
        if !is_header || (has_fields && !line.trim_ascii().is_empty()) {
            has_ended = true;
            break;
        }
        has_fields |= line.starts_with(b"#fields");
    }
    if has_ended {
        Some(String::from_utf8_lossy(&head[..length]).into())
    } else {
        None
    }
}

struct ZeekHeader {
    /// Its lines as they came.
    text: String,
    newline: u8,
    separator: String,
    set_separator: String,
    empty: String,
    unset: String,
    names: Vec<String>,
    types: Vec<ColumnType>,
}

#[derive(Clone, Copy)]
struct ColumnType {
    scalar: ScalarType,
    is_list: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum ScalarType {
    Bool,
    Text,
    /// A number, or any cell of a log that declares no types.
    Untyped,
}

impl ColumnType {
    /// Reads a type such as `count` or `set[string]`.
    fn named(name: &str) -> Self {
        let element = name
            .split_once('[')
            .map(|(_, rest)| rest.trim_end_matches(']'));
        let scalar = match element.unwrap_or(name) {
            "bool" => ScalarType::Bool,
            "string" | "enum" | "addr" | "subnet" | "pattern" | "func" | "file" => ScalarType::Text,
            _ => ScalarType::Untyped,
        };
        ColumnType {
            scalar,
            is_list: element.is_some(),
        }
    }
}

impl ZeekHeader {
    fn new(text: String, newline: u8) -> Self {
        let lines = || {
            text.split(['\r', '\n'])
                .map(|line| line.trim_end_matches(' '))
        };
        let separator = lines()
            .find_map(|line| line.strip_prefix("#separator")?.strip_prefix([' ', '\t']))
            .map(|written| String::from(unescape(written.trim(), Escapes::Bytes)))
            .filter(|separator| !separator.is_empty())
            .unwrap_or_else(|| "\t".into());
        let declared = |name: &str| {
            lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(&*separator))
        };
        let word = |name, default| {
            let written = declared(name).filter(|written| !written.is_empty());
            String::from(unescape(written.unwrap_or(default), Escapes::Bytes))
        };
        let words = |name| {
            declared(name)
                .into_iter()
                .flat_map(|all| all.split(&*separator))
        };
        let names: Vec<_> = words("#fields").map(String::from).collect();
        let types = words("#types").chain(std::iter::repeat(""));
        ZeekHeader {
            set_separator: word("#set_separator", ","),
            empty: word("#empty_field", "(empty)"),
            unset: word("#unset_field", "-"),
            types: types.take(names.len()).map(ColumnType::named).collect(),
            names,
            separator: separator.clone(),
            text: text.clone(),
            newline,
        }
    }

    /// What a `#` line comes to. Logs that were joined with `cat` must declare the same.
    fn judge_comment(&self, line: &str) -> NoRecord {
        let is_declaration = DECLARATIONS.iter().any(|name| {
            let rest = line.strip_prefix(name);
            rest.is_some_and(|rest| rest.starts_with(|c: char| !c.is_alphanumeric()))
        });
        let is_known = |known: &str| known.trim_ascii() == line.trim_ascii();
        if is_declaration && !self.text.split(['\r', '\n']).any(is_known) {
            return NoRecord::End(
                "this header differs from the first, under which its rows would be misread; keep the two logs apart",
            );
        }
        NoRecord::Comment
    }

    fn scalar<'a>(&self, scalar: ScalarType, text: &'a str) -> Value<'a> {
        match (scalar, text) {
            _ if text == self.unset => Value::Null,
            _ if text == self.empty => "".into(),
            (ScalarType::Bool, "T") => true.into(),
            (ScalarType::Bool, "F") => false.into(),
            (ScalarType::Text, _) => Value::Text(unescape(text, Escapes::Bytes)),
            _ => Value::Untyped(unescape(text, Escapes::Bytes)),
        }
    }
}

#[derive(Clone)]
struct ZeekSplitter(Arc<ZeekHeader>);

impl Splitter for ZeekSplitter {
    fn split(&mut self, line: &str, cells: &mut [Cell]) -> Result<(), NoRecord> {
        let header = &*self.0;
        if line.starts_with('#') {
            // Only on a pipe can lines that end with a lone return have been left as one.
            if line.contains('\r') && has_zeek_header(line.as_bytes(), true) == Some(true) {
                return Err(NoRecord::End(
                    "its lines end with CR alone; convert them to LF",
                ));
            }
            return Err(header.judge_comment(line));
        }
        if header.names.is_empty() {
            return Err(NoRecord::End("this row has no `#fields` line above it"));
        }
        let mut found = 0;
        let mut note = |text| {
            if let Some(cell) = cells.get_mut(found) {
                *cell = cell_of(text, line);
            }
            found += 1;
        };
        match header.separator.as_bytes() {
            // Searching for a character is much quicker than for a text.
            &[byte] => line.split([char::from(byte)]).for_each(&mut note),
            _ => line.split(&*header.separator).for_each(&mut note),
        }
        if found != cells.len() {
            let cause = format!(
                "the row has {found} cell{}, where `#fields` has {}",
                if found == 1 { "" } else { "s" },
                cells.len()
            );
            return Err(NoRecord::bad(0, cause));
        }
        Ok(())
    }

    fn value<'a>(&'a self, column: usize, text: &'a str) -> Value<'a> {
        let header = &*self.0;
        let ColumnType { scalar, is_list } = header.types[column];
        if !is_list || text == header.unset {
            return header.scalar(scalar, text);
        }
        let mut elements = Vec::new();
        if text != header.empty {
            let written = text.split(&*header.set_separator);
            elements.extend(written.map(|element| header.scalar(scalar, element)));
        }
        Value::List(elements.into_iter().collect())
    }
}
