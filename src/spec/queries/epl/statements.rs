//! The `$epl` statements of the specs.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use xxhash_rust::xxh3::xxh3_128;

use super::{Change, CompiledSelect, Contexts, EVENTS};
use crate::syntax::{Diagnostics, Directive, Item, Word};

#[derive(Debug, Default)]
pub(crate) struct Statements {
    pub compiled: Change,
    /// The message that each sends. Several may send one, so a statement is known by its text too.
    messages: HashMap<Arc<str>, Word>,
}

impl Statements {
    /// Gives those that compile, and the diagnostics of the others.
    pub fn compile<'i>(items: impl Iterator<Item = &'i Item>) -> (Self, Diagnostics) {
        let mut texts = IndexMap::new();
        let mut messages = HashMap::default();
        let mut copies = HashMap::default();
        for item in items {
            let Directive::Epl { name, text } = &item.directive else {
                continue;
            };
            let copy = copies
                .entry((&name.text, text.text()))
                .and_modify(|copy| *copy += 1)
                .or_insert(1);
            let key = Arc::<str>::from(format!(
                "{} {:x} {copy}",
                name.text,
                xxh3_128(text.text().as_bytes())
            ));
            texts.insert(key.clone(), text.clone());
            messages.insert(key, name.clone());
        }
        let (compiled, diagnostics) =
            Change::compile(texts, &Contexts::default(), std::iter::empty());
        (Statements { compiled, messages }, diagnostics)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// Each statement that selects, with the message that it sends.
    pub fn iter(&self) -> impl Iterator<Item = (&Word, &CompiledSelect)> {
        self.compiled
            .selects
            .iter()
            .map(|(key, select)| (self.message_of(key), &**select))
    }

    /// Whether any could take a message that a story sends under this name.
    pub fn may_take(&self, name: &str, type_path: &[String]) -> bool {
        self.iter()
            .any(|(_, select)| name == EVENTS || select.may_take(type_path, name))
    }

    /// The message that the statement with this key sends.
    pub fn message_of(&self, key: &str) -> &Word {
        &self.messages[key]
    }
}
