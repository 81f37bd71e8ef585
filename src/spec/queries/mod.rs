//! Compiles what specs ask of events: their `$pattern`s, their `$epl` statements and their `$events` options.
//!
//! Nothing here holds state or knows the time. The folder `events` runs what is compiled here.

pub(crate) mod epl;
mod field;
mod options;
pub(crate) mod pattern;

use std::sync::Arc;

pub(crate) use epl::Statements;
#[cfg(feature = "cli")]
pub(crate) use options::LONGEST_SETTING;
pub(crate) use options::{EVENT, EventOptions, TimeSource};
pub(crate) use pattern::NamedPattern;

use crate::expr::Definitions;
use crate::syntax::{Diagnostics, Directive, Item, Word};

/// All that a set of specs asks of events. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Queries {
    pub patterns: Vec<NamedPattern>,
    pub statements: Arc<Statements>,
    pub options: EventOptions,
}

impl Queries {
    /// Compiles the `$pattern`, `$epl` and `$events` among the items, and passes over the rest. Gives all that
    /// compiles, and the diagnostics of what does not.
    pub fn compile<'i>(
        items: impl Iterator<Item = &'i Item> + Clone,
        definitions: &Definitions,
    ) -> (Self, Diagnostics) {
        let mut diagnostics = Diagnostics::default();
        let mut patterns = Vec::new();
        let mut options = EventOptions::default();
        for item in items.clone() {
            match &item.directive {
                Directive::Pattern { name, query } => {
                    match NamedPattern::compile(name, query, definitions)
                        .and_then(NamedPattern::sending)
                    {
                        Ok(pattern) => patterns.push(pattern),
                        Err(more) => diagnostics.extend(more),
                    }
                }
                Directive::Events(declared) => {
                    for (name, value) in declared {
                        diagnostics.extend(options.declare(name, value, definitions).err());
                    }
                }
                _ => {}
            }
        }
        let (statements, more) = Statements::compile(items);
        diagnostics.extend(more);
        (
            Queries {
                patterns,
                statements: Arc::new(statements),
                options,
            },
            diagnostics,
        )
    }

    /// The messages that matches and rows send.
    pub fn sent(&self) -> impl Iterator<Item = &Word> {
        self.patterns
            .iter()
            .map(|pattern| &pattern.name)
            .chain(self.statements.iter().map(|(name, _)| name))
    }

    /// The types of event that the patterns' steps and negations name.
    pub fn observed(&self) -> impl Iterator<Item = &Word> {
        self.patterns
            .iter()
            .flat_map(|named| named.pattern.components())
            .map(|component| &component.kind)
    }
}
