//! Text that is borrowed from the input or shared.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

use super::size::spare_room;
use crate::budget;

/// A string that is cheap to clone.
#[derive(Clone)]
pub struct Text<'a>(TextStorage<'a>);

#[derive(Clone)]
enum TextStorage<'a> {
    Borrowed(&'a str),
    // One pointer wide, unlike `Arc<str>`, which keeps a value at three words.
    Shared(Arc<Counted>),
}

/// A string whose capacity counts against the budget.
struct Counted(String);

impl Counted {
    /// What the allocator and the `Arc` add to each string.
    const OVERHEAD: usize = 64;

    #[inline]
    fn new(text: String) -> Self {
        budget::hold(text.capacity() + Self::OVERHEAD);
        Counted(text)
    }

    #[inline]
    fn push(&mut self, more: &str) {
        let before = self.0.capacity();
        if before - self.0.len() < more.len() {
            self.0
                .reserve_exact(more.len().max(spare_room(self.0.len(), 1)));
            budget::hold(self.0.capacity() - before);
        }
        self.0.push_str(more);
    }

    fn into_string(mut self) -> String {
        budget::release(self.0.capacity());
        std::mem::take(&mut self.0)
    }
}

impl Drop for Counted {
    #[inline]
    fn drop(&mut self) {
        budget::release(self.0.capacity() + Self::OVERHEAD);
    }
}

impl<'a> Text<'a> {
    /// The same text, borrowing nothing.
    pub fn into_owned(self) -> Text<'static> {
        match self.0 {
            TextStorage::Borrowed(text) => text.to_owned().into(),
            TextStorage::Shared(text) => Text(TextStorage::Shared(text)),
        }
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        matches!(self.0, TextStorage::Borrowed(_))
    }

    /// A part of the text, which still borrows if the whole does.
    pub(crate) fn slice(&self, bytes: Range<usize>) -> Text<'a> {
        match &self.0 {
            TextStorage::Borrowed(text) => text[bytes].into(),
            TextStorage::Shared(text) => text.0[bytes].to_owned().into(),
        }
    }

    /// This text and then `more`. It appends in place where nothing else shares the text.
    pub(crate) fn append(mut self, more: &str) -> Self {
        if let TextStorage::Shared(shared) = &mut self.0
            && let Some(own) = Arc::get_mut(shared)
        {
            own.push(more);
            return self;
        }
        [&*self, more].concat().into()
    }
}

impl Deref for Text<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match &self.0 {
            TextStorage::Borrowed(text) => text,
            TextStorage::Shared(text) => &text.0,
        }
    }
}

impl Borrow<str> for Text<'_> {
    fn borrow(&self) -> &str {
        self
    }
}

impl AsRef<str> for Text<'_> {
    fn as_ref(&self) -> &str {
        self
    }
}

impl<'a> From<&'a str> for Text<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Text(TextStorage::Borrowed(text))
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        Text(TextStorage::Shared(Arc::new(Counted::new(text))))
    }
}

impl<'a> From<Cow<'a, str>> for Text<'a> {
    #[inline(always)]
    fn from(text: Cow<'a, str>) -> Self {
        match text {
            Cow::Borrowed(text) => text.into(),
            Cow::Owned(text) => text.into(),
        }
    }
}

impl From<Text<'_>> for String {
    fn from(text: Text<'_>) -> Self {
        match text.0 {
            TextStorage::Borrowed(text) => text.to_owned(),
            TextStorage::Shared(text) => {
                Arc::try_unwrap(text).map_or_else(|shared| shared.0.clone(), Counted::into_string)
            }
        }
    }
}

impl PartialEq for Text<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text<'_> {}

impl Hash for Text<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

/// Whether a text has only spaces and the visible characters of ASCII.
pub(crate) fn is_plain_ascii(text: &str) -> bool {
    // With no early exit, it is tested many bytes at a time.
    text.bytes().fold(true, |is_plain, byte| {
        is_plain & matches!(byte, b' '..=b'~')
    })
}

/// Escapes the characters that would move a terminal's cursor or reorder its text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if is_plain_ascii(text) || !text.contains(is_control) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' => escaped.extend(c.escape_default()),
            c if is_control(c) => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => escaped.push(c),
        }
    }
    escaped.into()
}
