//! Finds the end of a document that is past the size limit.

use memchr::{memchr_iter, memrchr};

use crate::input::oversized::{Skipped, Skipper};

pub struct DocumentSkipper {
    /// Whether the bytes that were first found to hold no whole document have been dropped.
    pub has_begun: bool,
}

impl Skipper for DocumentSkipper {
    fn skip(&mut self, bytes: &[u8]) -> Skipped {
        // The document's own `---` must not be taken for the next one's.
        let start = if self.has_begun {
            0
        } else {
            memrchr(b'\n', bytes).unwrap_or(0)
        };
        self.has_begun = true;
        skip_document(bytes, start)
    }
}

/// A YAML document ends before a line that starts with a marker.
fn skip_document(bytes: &[u8], start: usize) -> Skipped {
    for newline in memchr_iter(b'\n', &bytes[start..]).map(|distance| start + distance) {
        match bytes[newline + 1..].first_chunk() {
            None => return Skipped::Within(newline),
            Some([b'-', b'-', b'-', next] | [b'.', b'.', b'.', next])
                if next.is_ascii_whitespace() =>
            {
                return Skipped::Ended(newline + 1);
            }
            Some(_) => {}
        }
    }
    Skipped::Within(bytes.len())
}
