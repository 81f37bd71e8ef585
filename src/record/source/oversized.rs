//! Finds where a record past the size limit ends, while its bytes are dropped as they come.

use memchr::{memchr, memchr_iter};

use crate::record::csv::Dialect;

/// Remembers as much of a record as it takes to know its end.
pub enum Skipper {
    Line,
    Json(JsonSkipper),
    Document,
    Row(RowSkipper),
}

/// How many bytes to drop, and whether the record ends with them.
#[derive(Debug, PartialEq)]
pub enum Progress {
    Within(usize),
    Ended(usize),
}

impl Skipper {
    pub fn json(is_element: bool) -> Self {
        Skipper::Json(JsonSkipper { is_element, depth: 0, context: Context::Tokens, previous: 0, last_token: b',' })
    }

    pub fn row(dialect: Dialect) -> Self {
        Skipper::Row(RowSkipper { dialect, place: Place::CellStart })
    }

    /// Passes over the next bytes. Those that are not dropped must be given again.
    pub fn skip(&mut self, bytes: &[u8]) -> Progress {
        let end = match self {
            Skipper::Line => memchr(b'\n', bytes),
            Skipper::Json(json) => bytes.iter().position(|&byte| json.ends_before(byte)),
            Skipper::Row(row) => bytes.iter().position(|&byte| row.ends_before(byte)),
            Skipper::Document => return skip_document(bytes),
        };
        end.map_or(Progress::Within(bytes.len()), Progress::Ended)
    }
}

/// A YAML document ends before a line that starts with a marker.
fn skip_document(bytes: &[u8]) -> Progress {
    for newline in memchr_iter(b'\n', bytes) {
        match bytes[newline + 1..].first_chunk() {
            None => return Progress::Within(newline),
            Some([b'-', b'-', b'-', next] | [b'.', b'.', b'.', next]) if next.is_ascii_whitespace() => {
                return Progress::Ended(newline + 1);
            }
            Some(_) => {}
        }
    }
    Progress::Within(bytes.len())
}

pub struct JsonSkipper {
    is_element: bool,
    depth: usize,
    context: Context,
    previous: u8,
    last_token: u8,
}

#[derive(Clone, Copy)]
enum Context {
    Tokens,
    String,
    Escape,
    LineComment,
    BlockComment,
    Ended,
}

impl JsonSkipper {
    fn ends_before(&mut self, byte: u8) -> bool {
        let previous = std::mem::replace(&mut self.previous, byte);
        self.context = match (self.context, byte) {
            (Context::Ended, _) => return true,
            (Context::String, b'\\') => Context::Escape,
            (Context::String, b'"' | b'\n') => self.after_value(),
            (Context::Escape, _) => Context::String,
            (Context::LineComment, b'\n') => Context::Tokens,
            (Context::BlockComment, b'/') if previous == b'*' => {
                self.previous = b' ';
                Context::Tokens
            }
            (Context::Tokens, b'/') if previous == b'/' => Context::LineComment,
            (Context::Tokens, b'*') if previous == b'/' => {
                self.previous = b' ';
                Context::BlockComment
            }
            (Context::Tokens, _) => return self.ends_before_token(byte, previous),
            (context, _) => context,
        };
        false
    }

    fn ends_before_token(&mut self, byte: u8, previous: u8) -> bool {
        let is_value_due = matches!(self.last_token, b'{' | b'[' | b',' | b':');
        match byte {
            b'\n' if self.depth == 0 => return true,
            b',' | b']' if self.depth == 0 && self.is_element => return true,
            // A record that was cut off must not swallow those on the lines below it.
            b'{' if previous == b'\n' && !self.is_element && !is_value_due => return true,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' if self.depth > 0 => {
                self.depth -= 1;
                self.context = self.after_value();
            }
            b'"' => self.context = Context::String,
            b'/' | ..=b' ' => return false,
            _ => {}
        }
        self.last_token = byte;
        false
    }

    fn after_value(&self) -> Context {
        if self.depth == 0 { Context::Ended } else { Context::Tokens }
    }
}

pub struct RowSkipper {
    dialect: Dialect,
    place: Place,
}

#[derive(Clone, Copy)]
enum Place {
    CellStart,
    Plain,
    Quoted,
    /// After a quote that closes the cell, unless another follows.
    AfterQuote,
}

impl RowSkipper {
    fn ends_before(&mut self, byte: u8) -> bool {
        self.place = match (self.place, byte) {
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, _) => Place::Quoted,
            _ if byte == self.dialect.newline => return true,
            _ if byte == self.dialect.delimiter => Place::CellStart,
            (Place::CellStart, b' ') => Place::CellStart,
            (Place::CellStart | Place::AfterQuote, b'"') if self.dialect.has_quotes => Place::Quoted,
            _ => Place::Plain,
        };
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Holds that `record` is dropped and `rest` is not, in reads of every size.
    #[track_caller]
    fn check(new: impl Fn() -> Skipper, record: &str, rest: &str) {
        let input = [record, rest].concat().into_bytes();
        for size in 1..=input.len() {
            let mut skipper = new();
            let mut dropped = 0;
            let mut read = 0;
            let end = loop {
                assert!(read < input.len(), "no end was found in reads of {size}");
                read = input.len().min(read + size);
                match skipper.skip(&input[dropped..read]) {
                    Progress::Within(length) => dropped += length,
                    Progress::Ended(length) => break dropped + length,
                }
            };
            assert_eq!(end, record.len(), "in reads of {size}");
        }
    }

    #[test]
    fn finds_the_next_record_in_every_format() {
        check(|| Skipper::Line, "{\"a\": 1}", "\n{}");
        check(|| Skipper::json(false), "{\"a\\\"}\": [\n{}, /*/ } */ 1], // }\n\"b\": \"\\\\\"}", "{}");
        check(|| Skipper::json(false), "{\"a\": \"cut off\n", "{}");
        check(|| Skipper::json(true), "\"a,]\"", ",2]");
        check(|| Skipper::json(true), "123", "]");
        check(|| Skipper::Document, "a: |\n  ---\n----\n\n", "---\nb: 1");
        check(|| Skipper::Document, "a: 1\n", "...\nb: 1");
        check(|| Skipper::row(Dialect::new(b',', b'\n')), "5\" nail,\"a\"\"\nb\",c", "\n1,2,3");
    }
}
