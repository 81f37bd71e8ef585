//! Finds the end of a JSON value that is past the size limit.

use crate::input::oversized::{Skipped, Skipper};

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

impl Skipper for JsonSkipper {
    fn skip(&mut self, bytes: &[u8]) -> Skipped {
        Skipped::until(bytes.iter().position(|&byte| self.ends_before(byte)), bytes)
    }
}

impl JsonSkipper {
    pub fn new(is_element: bool) -> Self {
        JsonSkipper {
            is_element,
            depth: 0,
            context: JsonState::Tokens,
            previous: 0,
            last_token: b',',
        }
    }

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
        if self.depth == 0 {
            JsonState::Ended
        } else {
            JsonState::Tokens
        }
    }
}
