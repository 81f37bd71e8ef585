//! Finds the records under a path in JSON documents of any size, and validates all the rest.
//!
//! It keeps only the stack of lists and objects that are open, so it can stop after any token and go on in the next
//! block. A value off the path is scanned whole where the block holds it, and is opened like the others where not.

mod window;

use std::sync::Arc;

use memchr::{memchr, memchr_iter};

use window::{Halt, Window};

use super::framer::{container_end, is_open_comment, next_token};
use super::skip_nuls;
use super::skipper::JsonSkipper;
use crate::input::block::RecordFrame;
use crate::input::cutter::Boundaries;
use crate::input::each::PathSearch;
use crate::input::error::{ParseError, too_deep};
use crate::input::oversized::Skipper;
use crate::json::{Projection, Scanner, TextIndex};
use crate::limits::DATA_NESTING;
use crate::syntax::{Diagnostic, spell_path};
use crate::value::Value;

const CUT_OFF: &str = "not valid JSON: the document is cut off";

pub struct PathFramer {
    search: Arc<PathSearch>,
    /// Whether each line is a document.
    is_by_line: bool,
    /// Records have a scanner to themselves, since it learns their layouts.
    record_scanner: Scanner,
    other_scanner: Scanner,
    index: TextIndex,
    open: Vec<Container>,
    due: Due,
    /// The byte before the block.
    previous: u8,
}

/// What a value is to the path.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// So many of the path's keys have led to it.
    OnPath(usize),
    Record,
    OffPath,
}

struct Container {
    closer: u8,
    /// The role of a list's elements, or that of an object itself.
    role: Role,
    /// Whether an object on the path has had the path's next key.
    has_key: bool,
}

/// What may come next.
#[derive(Clone, Copy, PartialEq)]
enum Due {
    Document,
    /// An element or a key, or the closer.
    Member,
    Colon(Role),
    Value(Role),
    CommaOrCloser,
    /// After a mistake outside the records, all is passed over until a document seems to begin.
    NextDocument,
}

impl Boundaries for PathFramer {
    fn cut(&mut self, bytes: &mut [u8], at_end: bool, frames: &mut Vec<RecordFrame>) -> usize {
        let mut index = std::mem::take(&mut self.index);
        index.of(bytes);
        let mut window = Window {
            block: bytes,
            index: &index,
            end: 0,
            is_last: true,
            frames,
        };
        let mut at = 0;
        while self.is_by_line
            && let Some(length) = memchr(b'\n', &window.block[at..])
        {
            window.end = at + length;
            at = self.read(&mut window, at) + 1;
        }
        window.end = window.block.len();
        window.is_last = at_end;
        let length = self.read(&mut window, at);
        self.index = index;
        self.previous = bytes[..length].last().copied().unwrap_or(self.previous);
        length
    }

    fn skipper(&mut self) -> Box<dyn Skipper> {
        // The framer goes on as if the value had ended.
        self.end_value();
        Box::new(JsonSkipper::new(!self.open.is_empty()))
    }
}

impl PathFramer {
    pub fn new(search: Arc<PathSearch>, is_by_line: bool) -> Self {
        PathFramer {
            search,
            is_by_line,
            record_scanner: Scanner::new(Projection::default(), !is_by_line),
            other_scanner: Scanner::new(Projection::default(), !is_by_line),
            index: TextIndex::default(),
            open: Vec::new(),
            due: Due::Document,
            previous: b'\n',
        }
    }

    /// Takes the tokens from `at` on, and gives the offset of the first that is not whole.
    fn read(&mut self, window: &mut Window<'_>, mut at: usize) -> usize {
        let mut last_end = at;
        loop {
            if self.due == Due::NextDocument {
                at = self.pass_to_document(window, at);
                if self.due == Due::NextDocument {
                    break;
                }
            }
            at = next_token(&mut window.block[..window.end], at, window.is_last);
            if at == window.end {
                break;
            }
            match self.take_token(window, at) {
                Ok(end) => {
                    at = end;
                    last_end = end;
                }
                Err(Halt::NeedsMore) if !window.is_last => return at,
                Err(Halt::NeedsMore) => {
                    self.give_up(window, ParseError::new(at, CUT_OFF));
                    at = window.end;
                }
                Err(Halt::Invalid(mut error)) => {
                    if !self.open.is_empty() && error.cause != CUT_OFF {
                        error.cause += ", so the rest of this document is not read";
                    }
                    // Passing the token ensures progress, unless the next document may begin with it.
                    at += usize::from(window.bytes()[at] != b'{' || self.open.is_empty());
                    self.give_up(window, error);
                }
            }
        }
        if window.is_last {
            if !self.open.is_empty() {
                self.give_up(window, ParseError::new(last_end, CUT_OFF));
            }
            self.due = Due::Document;
        }
        at
    }

    fn give_up(&mut self, window: &mut Window<'_>, error: ParseError) {
        window.frames.push(Err(error));
        self.open.clear();
        self.due = Due::NextDocument;
    }

    /// Passes over bytes until a `{` starts a line or has the path's first key after it.
    fn pass_to_document(&mut self, window: &Window<'_>, from: usize) -> usize {
        if self.is_by_line {
            return window.end;
        }
        for at in memchr_iter(b'{', &window.bytes()[from..]).map(|offset| from + offset) {
            let before = window.bytes()[..at].last().unwrap_or(&self.previous);
            match self.begins_with_path(window, at) {
                Ok(false) if *before != b'\n' => continue,
                Ok(_) => self.due = Due::Document,
                Err(_) => {}
            }
            return at;
        }
        window.end
    }

    /// Whether an object starts here whose first key is that of the path.
    fn begins_with_path(&self, window: &Window<'_>, at: usize) -> Result<bool, Halt> {
        window.begins_with_key(at, self.search.path.keys().first())
    }

    /// Takes the token or the whole value at `at`, and gives its end.
    #[inline]
    fn take_token(&mut self, window: &mut Window<'_>, at: usize) -> Result<usize, Halt> {
        let byte = window.bytes()[at];
        let (closer, role) = self
            .open
            .last()
            .map_or((0, Role::OnPath(0)), |open| (open.closer, open.role));
        let invalid = |cause: &str| ParseError::new(at, format!("not valid JSON: {cause}"));
        match (self.due, byte) {
            (_, b'/') if is_open_comment(&window.bytes()[at..]) => return Err(Halt::NeedsMore),
            // A mark from joining files may be split between two blocks.
            (_, 0xef) if !window.is_last && window.end - at < 3 => {
                return Err(Halt::NeedsMore);
            }
            (Due::Document, 0) => return Ok(skip_nuls(window.bytes(), at)),
            (Due::Document | Due::NextDocument, _) => {
                self.search.began_document();
                return self.take_value(window, at, role);
            }
            (Due::Value(role), _) => return self.take_value(window, at, role),
            (Due::Member | Due::CommaOrCloser, _) if byte == closer => self.close(),
            (Due::CommaOrCloser, b',') => self.due = Due::Member,
            (Due::Colon(role), b':') => self.due = Due::Value(role),
            (Due::Member, b'"') if closer == b'}' => return self.take_key(window, at),
            (Due::Member, b',') if role == Role::Record => {
                let error = invalid("there is no value before this `,`");
                window.frames.push(Err(error));
            }
            (Due::Member, _) if closer == b']' && byte != b'}' => {
                return self.take_value(window, at, role);
            }
            _ if self.begins_with_path(window, at)? => {
                return Err(ParseError::new(at, CUT_OFF).into());
            }
            (Due::CommaOrCloser, _) if role == Role::Record && byte != b'}' => {
                window.frames.push(Err(invalid("expected `,` or `]`")));
                self.due = Due::Member;
                return Ok(at);
            }
            (Due::Colon(_), _) => return Err(invalid("expected `:`").into()),
            (Due::Member, _) if closer == b'}' => return Err(invalid("expected a key").into()),
            _ if closer == b'}' => return Err(invalid("expected `,` or `}`").into()),
            _ => return Err(invalid("expected `,` or `]`").into()),
        }
        Ok(at + 1)
    }

    #[inline]
    fn take_value(
        &mut self,
        window: &mut Window<'_>,
        at: usize,
        role: Role,
    ) -> Result<usize, Halt> {
        let byte = window.bytes()[at];
        let is_container = matches!(byte, b'[' | b'{');
        let is_at_path = role == Role::OnPath(self.search.path.keys().len());
        if is_at_path {
            self.search.found();
        }
        let end = match role {
            _ if is_at_path && byte == b'[' => return self.open(at, byte, Role::Record),
            _ if is_at_path && byte == b'n' => self.valid_scalar(window, at)?.len() + at,
            _ if is_at_path => self.take_record(window, at)?,
            Role::Record => self.take_record(window, at)?,
            Role::OnPath(_) if is_container => return self.open(at, byte, role),
            Role::OnPath(step) => {
                let scalar = self.valid_scalar(window, at)?;
                if scalar != "null" {
                    self.search.missed(step);
                }
                at + scalar.len()
            }
            Role::OffPath if is_container => match window.scan(&mut self.other_scanner, at) {
                Some(end) if simdutf8::basic::from_utf8(&window.bytes()[at..end]).is_ok() => end,
                _ => return self.open(at, byte, role),
            },
            Role::OffPath => at + self.valid_scalar(window, at)?.len(),
        };
        self.end_value();
        Ok(end)
    }

    /// Frames a record, valid or not. The parser judges it, on another thread.
    #[inline]
    fn take_record(&mut self, window: &mut Window<'_>, at: usize) -> Result<usize, Halt> {
        let end = if matches!(window.bytes()[at], b'[' | b'{') {
            let end = window.scan(&mut self.record_scanner, at);
            end.or_else(|| container_end(window.bytes_mut(), at, self.open.is_empty()))
                .ok_or(Halt::NeedsMore)?
        } else {
            window.scalar_end(at, self.open.is_empty())?
        };
        let length = window.bytes()[at..end].trim_ascii_end().len();
        window.frames.push(Ok(at..at + length));
        Ok(end)
    }

    fn take_key(&mut self, window: &mut Window<'_>, at: usize) -> Result<usize, Halt> {
        let quoted = self.valid_scalar(window, at)?;
        let end = at + quoted.len();
        let mut role = Role::OffPath;
        if let Some(object) = self.open.last_mut()
            && let Role::OnPath(step) = object.role
        {
            let key = Value::from_json(quoted);
            let key = key.as_str().unwrap_or_default();
            if key != self.search.path.keys()[step] {
                self.search.passed(step, key);
            } else {
                role = Role::OnPath(step + 1);
                // Elsewhere the last of two keys wins, but the records of the first are gone by now.
                if std::mem::replace(&mut object.has_key, true) {
                    let key = Diagnostic::quoted(&spell_path(&[key]));
                    let error = ParseError::new(at, format!("the key {key} is repeated"));
                    window.frames.push(Err(error));
                }
            }
        }
        self.due = Due::Colon(role);
        Ok(end)
    }

    fn open(&mut self, at: usize, opener: u8, role: Role) -> Result<usize, Halt> {
        if self.open.len() == DATA_NESTING {
            return Err(ParseError::new(at, too_deep()).into());
        }
        self.open.push(Container {
            closer: if opener == b'[' { b']' } else { b'}' },
            role,
            has_key: false,
        });
        self.due = Due::Member;
        Ok(at + 1)
    }

    fn close(&mut self) {
        if let Some(Container {
            closer: b'}',
            role: Role::OnPath(step),
            has_key: false,
        }) = self.open.pop()
        {
            self.search.missed(step);
        }
        self.end_value();
    }

    fn end_value(&mut self) {
        self.due = if self.open.is_empty() {
            Due::Document
        } else {
            Due::CommaOrCloser
        };
    }

    fn valid_scalar<'w>(&mut self, window: &'w Window<'_>, at: usize) -> Result<&'w str, Halt> {
        window.valid_scalar(&mut self.other_scanner, at, self.open.is_empty())
    }
}
