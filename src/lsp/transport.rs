//! Reads the protocol's messages.
//!
//! A buffer may hold bytes that are no UTF-8, or half of a surrogate pair, and editors send them as they are.
//! lsp-server's own reader would end the session there.

use std::io::{self, BufRead, Read};

use lsp_server::Message;

/// Stands for what is no character. It is one unit in every encoding, so the positions after it stay right.
pub const SUBSTITUTE: char = '\u{1a}';
const ESCAPED_SUBSTITUTE: &str = "\\u001a";

const LONGEST_HEADER: u64 = 1024;

/// The next message, or none at the end of the input.
pub fn read(input: &mut dyn BufRead) -> io::Result<Option<Message>> {
    let mut length = None;
    loop {
        let mut header = String::new();
        if (&mut *input).take(LONGEST_HEADER).read_line(&mut header)? == 0 {
            return Ok(None);
        }
        if header.trim().is_empty() {
            break;
        }
        let (name, value) = header
            .split_once(':')
            .ok_or_else(|| io::Error::other("a message has no `Content-Length`"))?;
        if name.eq_ignore_ascii_case("Content-Length") {
            length = value.trim().parse().ok();
        }
    }
    let length = length.ok_or_else(|| io::Error::other("a message has no `Content-Length`"))?;
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    let message = serde_json::from_slice(&body).or_else(|_| serde_json::from_str(&mended(&body)));
    message.map(Some).map_err(io::Error::other)
}

/// JSON with a substitute for each byte that is no UTF-8, and for each lone surrogate.
fn mended(json: &[u8]) -> String {
    let mut mended = String::with_capacity(json.len());
    for chunk in json.utf8_chunks() {
        let mut rest = chunk.valid();
        while let Some(at) = rest.find('\\') {
            mended += &rest[..at];
            rest = &rest[at..];
            let length = match (code_unit(rest), rest.get(6..).and_then(code_unit)) {
                (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 12,
                (Some(0xD800..0xE000), _) => {
                    mended += ESCAPED_SUBSTITUTE;
                    rest = &rest[6..];
                    continue;
                }
                _ => rest.ceil_char_boundary(2),
            };
            mended += &rest[..length];
            rest = &rest[length..];
        }
        mended += rest;
        mended += &ESCAPED_SUBSTITUTE.repeat(chunk.invalid().len());
    }
    mended
}

/// The value of the `\uXXXX` that starts a text.
fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}
