//! The names that the specs have, by sort, for whoever looks up a name or a near spelling of one.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::{Spec, SymbolKind, Usage};
use crate::syntax::{Dictionary, ParsedAssignment, Span};

/// Each is made at the first need, since most runs have no misspelling to look for.
#[derive(Default)]
pub(super) struct Dictionaries {
    handled: OnceLock<Dictionary>,
    sent: OnceLock<Dictionary>,
    constants: OnceLock<Dictionary>,
    #[cfg(feature = "solver")]
    constants_hash: OnceLock<u128>,
    vals: OnceLock<Dictionary>,
    read: OnceLock<Dictionary>,
    made_from: OnceLock<HashMap<String, Vec<String>>>,
    rule_positions: OnceLock<HashMap<Span, usize>>,
}

impl Spec {
    /// The messages that a rule, a mock or an executor has by their very name.
    pub(super) fn handled_names(&self) -> &Dictionary {
        self.dictionaries.handled.get_or_init(|| {
            let routes = self.routes.iter();
            let handled = routes.filter(|(_, route)| route.is_handled || route.is_mocked);
            handled.map(|(name, _)| name).collect()
        })
    }

    /// The messages that steps, patterns and statements send.
    pub(crate) fn sent_names(&self) -> &Dictionary {
        let names = || self.sent.iter().map(|name| &name.text).collect();
        self.dictionaries.sent.get_or_init(names)
    }

    /// The `$val`s, and the arguments with their `$`.
    pub(crate) fn constant_names(&self) -> &Dictionary {
        let names = || self.definitions.constants.keys().collect();
        self.dictionaries.constants.get_or_init(names)
    }

    /// It is the same for two sets of specs just where those names are.
    #[cfg(feature = "solver")]
    pub(crate) fn constants_hash(&self) -> u128 {
        *self.dictionaries.constants_hash.get_or_init(|| {
            let names = self.definitions.constants.keys();
            let hashes = names.map(|name| xxhash_rust::xxh3::xxh3_128(name.as_bytes()));
            hashes.fold(0, u128::wrapping_add)
        })
    }

    /// The `$val`s alone.
    pub(crate) fn val_names(&self) -> &Dictionary {
        let names = || self.vals().map(|val| &val.name.text).collect();
        self.dictionaries.vals.get_or_init(names)
    }

    /// The variables that any expression reads.
    pub(crate) fn read_names(&self) -> &Dictionary {
        self.dictionaries.read.get_or_init(|| {
            let read = self.symbols().all(SymbolKind::Val, Usage::Reference);
            read.map(|name| &name.text).collect()
        })
    }

    /// The `$val`s that read a name, in the order in which they are written.
    pub(crate) fn vals_made_from(&self, name: &str) -> &[String] {
        let made_from = self.dictionaries.made_from.get_or_init(|| {
            let mut made_from = HashMap::<_, Vec<_>>::default();
            for val in self.vals() {
                for read in self.definitions.names_read(&val.value) {
                    let made = made_from.entry(read.to_owned()).or_default();
                    made.push(val.name.text.clone());
                }
            }
            made_from
        });
        made_from.get(name).map_or(&[], Vec::as_slice)
    }

    /// The position of the rule that has this header.
    #[expect(
        clippy::mutable_key_type,
        reason = "a span is hashed by its place, which never changes"
    )]
    pub(crate) fn rule_position(&self, header: &Span) -> Option<usize> {
        let headers = self.rules.iter().map(|rule| rule.header.clone());
        let positions = &self.dictionaries.rule_positions;
        let positions = positions.get_or_init(|| headers.zip(0..).collect());
        positions.get(header).copied()
    }

    fn vals(&self) -> impl Iterator<Item = &ParsedAssignment> {
        self.documents.iter().flat_map(|spec| super::vals_of(spec))
    }
}
