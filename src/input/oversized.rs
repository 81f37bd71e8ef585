//! Finds where a record past the size limit ends, while its bytes are dropped as they come.

use memchr::{memchr, memchr_iter};

use crate::input::formats::csv::Dialect;

/// Remembers as much of a record as it takes to know its end.
pub enum Skipper {
    Line,
    Json(JsonSkipper),
    Document,
    Row(RowSkipper),
}

/// How many bytes to drop, and whether the record ends with them.
#[derive(Debug, PartialEq)]
pub enum Skipped {
    Within(usize),
    Ended(usize),
}

impl Skipper {
    pub fn json(is_element: bool) -> Self {
        Skipper::Json(JsonSkipper { is_element, depth: 0, context: JsonState::Tokens, previous: 0, last_token: b',' })
    }

    pub fn row(dialect: Dialect) -> Self {
        Skipper::Row(RowSkipper { dialect, place: CellState::CellStart })
    }

    /// Passes over the next bytes. Those that are not dropped must be given again.
    pub fn skip(&mut self, bytes: &[u8]) -> Skipped {
        let end = match self {
            Skipper::Line => memchr(b'\n', bytes),
            Skipper::Json(json) => bytes.iter().position(|&byte| json.ends_before(byte)),
            Skipper::Row(row) => bytes.iter().position(|&byte| row.ends_before(byte)),
            Skipper::Document => return skip_document(bytes),
        };
        end.map_or(Skipped::Within(bytes.len()), Skipped::Ended)
    }
}

/// A YAML document ends before a line that starts with a marker.
fn skip_document(bytes: &[u8]) -> Skipped {
    for newline in memchr_iter(b'\n', bytes) {
        match bytes[newline + 1..].first_chunk() {
            None => return Skipped::Within(newline),
            Some([b'-', b'-', b'-', next] | [b'.', b'.', b'.', next]) if next.is_ascii_whitespace() => {
                return Skipped::Ended(newline + 1);
            }
            Some(_) => {}
        }
    }
    Skipped::Within(bytes.len())
}

pub struct JsonSkipper {
    is_element: bool,
    depth: usize,
    context: JsonState,
    previous: u8,
    last_token: u8,
}

#[derive(Clone, Copy)]
enum JsonState {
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
            (JsonState::Ended, _) => return true,
            (JsonState::String, b'\\') => JsonState::Escape,
            (JsonState::String, b'"' | b'\n') => self.after_value(),
            (JsonState::Escape, _) => JsonState::String,
            (JsonState::LineComment, b'\n') => JsonState::Tokens,
            (JsonState::BlockComment, b'/') if previous == b'*' => {
                self.previous = b' ';
                JsonState::Tokens
            }
            (JsonState::Tokens, b'/') if previous == b'/' => JsonState::LineComment,
            (JsonState::Tokens, b'*') if previous == b'/' => {
                self.previous = b' ';
                JsonState::BlockComment
            }
            (JsonState::Tokens, _) => return self.ends_before_token(byte, previous),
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
            b'"' => self.context = JsonState::String,
            b'/' | ..=b' ' => return false,
            _ => {}
        }
        self.last_token = byte;
        false
    }

    fn after_value(&self) -> JsonState {
        if self.depth == 0 { JsonState::Ended } else { JsonState::Tokens }
    }
}

pub struct RowSkipper {
    dialect: Dialect,
    place: CellState,
}

#[derive(Clone, Copy)]
enum CellState {
    CellStart,
    Plain,
    Quoted,
    /// After a quote that closes the cell, unless another follows.
    AfterQuote,
}

impl RowSkipper {
    fn ends_before(&mut self, byte: u8) -> bool {
        self.place = match (self.place, byte) {
            (CellState::Quoted, b'"') => CellState::AfterQuote,
            (CellState::Quoted, _) => CellState::Quoted,
            _ if byte == self.dialect.newline => return true,
            _ if byte == self.dialect.delimiter => CellState::CellStart,
            (CellState::CellStart, b' ') => CellState::CellStart,
            (CellState::CellStart | CellState::AfterQuote, b'"') if self.dialect.has_quotes => CellState::Quoted,
            _ => CellState::Plain,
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
                    Skipped::Within(length) => dropped += length,
                    Skipped::Ended(length) => break dropped + length,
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
