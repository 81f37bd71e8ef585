//! Where the documents of a stream lie. The markers mean the same within a scalar, so lines alone tell.

use memchr::memchr2;

use crate::input::block::RecordFrame;

/// Files that were joined keep their byte-order marks.
const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, PartialEq)]
enum LineKind {
    /// It is blank or a comment.
    Blank,
    /// It starts with `%`.
    Directive,
    /// It starts with `---`.
    Start {
        has_content: bool,
    },
    /// It starts with `...`.
    End {
        has_content: bool,
    },
    Content,
}

impl LineKind {
    fn of(line: &[u8]) -> Self {
        match line.strip_prefix(BOM).unwrap_or(line) {
            [b'-', b'-', b'-', rest @ ..] if ends_marker(rest) => LineKind::Start {
                has_content: !is_blank(rest),
            },
            [b'.', b'.', b'.', rest @ ..] if ends_marker(rest) => LineKind::End {
                has_content: !is_blank(rest),
            },
            [b'%', ..] => LineKind::Directive,
            text if is_blank(text) => LineKind::Blank,
            _ => LineKind::Content,
        }
    }
}

fn ends_marker(rest: &[u8]) -> bool {
    matches!(rest, [] | [b' ' | b'\t' | b'\r' | b'\n', ..])
}

fn is_blank(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [] | [b'#', ..])
}

/// The lines with their ends, which are LF, CRLF or CR. A last line that may still grow is left out.
fn lines(mut rest: &[u8], at_end: bool) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = match memchr2(b'\n', b'\r', rest) {
            Some(at) if rest[at..].starts_with(b"\r\n") => at + 2,
            Some(at) if rest[at..] != *b"\r" => at + 1,
            _ if at_end && !rest.is_empty() => rest.len(),
            _ => return None,
        };
        rest.split_off(..length)
    })
}

/// What has been seen of a document.
#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Nothing,
    Directives,
    Marker,
    Content,
}

impl Seen {
    fn after(self, line: LineKind) -> Self {
        match line {
            LineKind::Blank | LineKind::End { has_content: false } => self,
            LineKind::Directive if matches!(self, Seen::Nothing | Seen::Directives) => {
                Seen::Directives
            }
            LineKind::Start { has_content: false } => Seen::Marker,
            _ => Seen::Content,
        }
    }

    /// Directives that no document follows are kept, for the parser to refuse.
    fn is_empty(self) -> bool {
        matches!(self, Seen::Nothing | Seen::Marker)
    }
}

/// Adds the whole documents at the start of `bytes` to `frames`, and gives their length. Empty ones are left out.
pub(super) fn cut(bytes: &[u8], at_end: bool, frames: &mut Vec<RecordFrame>) -> usize {
    let mut start = 0;
    let mut finish = |seen: Seen, end: usize| {
        if !seen.is_empty() {
            frames.push(Ok(start..end));
        }
        start = end;
    };
    let mut at = 0;
    let mut seen = Seen::Nothing;
    for text in lines(bytes, at_end) {
        let line = LineKind::of(text);
        let starts_another = match seen {
            Seen::Nothing | Seen::Directives => false,
            // The parser takes a byte-order mark only at the start of what it is given.
            Seen::Marker if text.starts_with(BOM) => true,
            Seen::Marker | Seen::Content => matches!(line, LineKind::Start { .. }),
        };
        if starts_another {
            finish(seen, at);
            seen = Seen::Nothing;
        }
        seen = seen.after(line);
        at += text.len();
        if matches!(line, LineKind::End { .. }) {
            finish(seen, at);
            seen = Seen::Nothing;
        }
    }
    if at_end {
        finish(seen, at);
    }
    start
}

/// Whether the document opens with `---`.
pub(super) fn has_marker(document: &str) -> bool {
    let mut lines = lines(document.as_bytes(), true).map(LineKind::of);
    matches!(
        lines.find(|line| !matches!(line, LineKind::Blank | LineKind::Directive)),
        Some(LineKind::Start { .. })
    )
}
