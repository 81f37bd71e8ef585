//! Text that is borrowed from the input or shared.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

/// A string that is cheap to clone.
#[derive(Clone)]
pub struct Text<'a>(TextStorage<'a>);

#[derive(Clone)]
enum TextStorage<'a> {
    Borrowed(&'a str),
    // One pointer wide, unlike `Arc<str>`, which keeps a value at three words.
    Shared(Arc<String>),
}

impl<'a> Text<'a> {
    /// The same text, borrowing nothing.
    pub fn into_owned(self) -> Text<'static> {
        match self.0 {
            TextStorage::Borrowed(text) => text.to_owned().into(),
            TextStorage::Shared(text) => Text(TextStorage::Shared(text)),
        }
    }

    /// A part of the text, which still borrows if the whole does.
    pub(crate) fn slice(&self, bytes: Range<usize>) -> Text<'a> {
        match &self.0 {
            TextStorage::Borrowed(text) => text[bytes].into(),
            TextStorage::Shared(text) => text[bytes].to_owned().into(),
        }
    }
}

impl Deref for Text<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match &self.0 {
            TextStorage::Borrowed(text) => text,
            TextStorage::Shared(text) => text,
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
        Text(TextStorage::Shared(Arc::new(text)))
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
            TextStorage::Shared(text) => Arc::unwrap_or_clone(text),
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

/// Escapes the characters that would move a terminal's cursor or reorder its text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_control) {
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
