//! Turns the bytes of a file into text, and edited text back into bytes of the same encoding.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The encoding of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileEncoding(pub &'static Encoding);

impl FileEncoding {
    /// UTF-8, unless the bytes start with the byte-order mark of another encoding.
    pub fn by_mark(bytes: &[u8]) -> Self {
        FileEncoding(Encoding::for_bom(bytes).map_or(UTF_8, |(encoding, _)| encoding))
    }

    /// The text with its byte-order mark; none if the bytes are not valid.
    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        let text = self
            .0
            .decode_without_bom_handling_and_without_replacement(bytes)?;
        Some(text.into_owned())
    }

    /// None if the encoding lacks one of the characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        if self.0 == UTF_16LE {
            return Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        if self.0 == UTF_16BE {
            return Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        let (bytes, _, has_lost) = self.0.encode(text);
        if has_lost { None } else { Some(bytes.into()) }
    }
}
