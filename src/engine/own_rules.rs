//! The rules and mocks that a story adds to those of the specs.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::Handler;
use crate::expr::Program;
use crate::spec::{MessageName, SpecRule};

/// Each send of a story keeps a copy, so a copy shares them until one is replaced.
#[derive(Clone, Default)]
pub(crate) struct OwnRules<'a>(Option<Shared<'a>>);

#[derive(Clone)]
struct Shared<'a> {
    /// In firing order.
    handlers: Arc<[Handler<'a>]>,
    positions: Arc<Positions<'a>>,
}

#[derive(Default)]
struct Positions<'a> {
    /// By the name as it is written.
    named: HashMap<&'a str, Vec<usize>>,
    wildcards: Vec<usize>,
}

impl<'a> OwnRules<'a> {
    pub fn new(rules: impl Iterator<Item = &'a SpecRule>, program: &'a Program) -> Self {
        let mut handlers = Vec::new();
        let mut positions = Positions::default();
        for (position, rule) in rules.sorted_by_key(|rule| rule.phase).enumerate() {
            handlers.push(Handler {
                rule,
                program,
                is_of_story: true,
            });
            let named = positions.named.entry(rule.name.written()).or_default();
            named.push(position);
            if let MessageName::Pattern(..) = rule.name {
                positions.wildcards.push(position);
            }
        }
        if handlers.is_empty() {
            return OwnRules(None);
        }
        OwnRules(Some(Shared {
            handlers: handlers.into(),
            positions: Arc::new(positions),
        }))
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// In firing order.
    #[inline]
    pub fn all(&self) -> &[Handler<'a>] {
        self.0.as_ref().map_or(&[], |shared| &shared.handlers)
    }

    /// The positions of those whose name is written so.
    #[inline]
    pub fn named(&self, name: &str) -> &[usize] {
        let shared = self.0.as_ref();
        let named = shared.and_then(|shared| shared.positions.named.get(name));
        named.map_or(&[], Vec::as_slice)
    }

    /// Those for a message's name, in firing order.
    pub fn covering(&self, name: &str) -> impl Iterator<Item = Handler<'a>> {
        self.covering_any([name].into_iter())
    }

    /// Those for any of a message's names, in firing order.
    #[inline]
    pub fn covering_any<'n, N: Iterator<Item = &'n str> + Clone>(
        &self,
        names: N,
    ) -> impl Iterator<Item = Handler<'a>> + use<'a, '_, N> {
        let mut positions = SmallVec::<[usize; 4]>::new();
        if let Some(shared) = &self.0 {
            positions.extend_from_slice(&shared.positions.wildcards);
            for name in names.clone() {
                positions.extend_from_slice(self.named(name));
            }
            positions.sort_unstable();
            positions.dedup();
            positions.retain(|own| {
                names
                    .clone()
                    .any(|name| shared.handlers[*own].rule.name.covers(name))
            });
        }
        positions.into_iter().map(|position| self.all()[position])
    }

    /// Puts a rule in place of the one at a position, which has the same name.
    pub fn replace(&mut self, position: usize, rule: &'a SpecRule) {
        if let Some(shared) = &mut self.0
            && !std::ptr::eq(shared.handlers[position].rule, rule)
        {
            Arc::make_mut(&mut shared.handlers)[position].rule = rule;
        }
    }
}
