//! What is known under each message name, and which names nothing handles.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::tested_paths::TestedPaths;
use super::{Effects, Parameter, Spec, SpecRule};
use crate::expr::Index;
use crate::syntax::{Diagnostic, Diagnostics, FlowOrder, Word, nearest};

/// All that is known under one exact message name.
#[derive(Default)]
pub(crate) struct Route {
    /// Its own rules and the wildcard ones that cover it, in firing order.
    pub rules: Vec<usize>,
    pub(super) index: Index,
    pub(super) tested_paths: TestedPaths,
    /// A rule or an executor has this very name.
    pub is_handled: bool,
    pub is_mocked: bool,
    pub contract: Option<super::Contract>,
    pub order: Option<FlowOrder>,
    /// The position of its executor among those that were declared.
    pub executor: Option<usize>,
    /// What that executor may do.
    pub effects: Option<Effects>,
    /// Whether its rules could set `payload`, worked out at the first need.
    pub could_answer: OnceLock<bool>,
}

impl Route {
    /// Those that its `$msg` declares, if that has a list of them.
    pub fn inputs(&self) -> Option<&[Parameter]> {
        self.contract.as_ref()?.inputs.as_deref()
    }
}

impl Spec {
    #[inline]
    pub(crate) fn route(&self, name: &str) -> Option<&Route> {
        self.routes.get(name)
    }

    /// The positions of a route's rules. Without a route they are the wildcard ones, which may not cover its name.
    #[inline]
    pub(crate) fn rule_positions<'s>(&'s self, route: Option<&'s Route>) -> &'s [usize] {
        route.map_or(&self.wildcards, |route| &route.rules)
    }

    /// The rules and mocks that cover a name, in firing order.
    pub(crate) fn rules_for(&self, name: &str) -> impl Iterator<Item = &SpecRule> + use<'_> {
        let (own, wildcards) = match self.route(name) {
            Some(route) => (&route.rules[..], Vec::new()),
            None => (&[][..], self.wildcard_finder.covering(&self.rules, name)),
        };
        let positions = own.iter().copied().chain(wildcards);
        positions.map(|position| &self.rules[position])
    }

    #[inline]
    pub(crate) fn tested_paths<'s>(&'s self, route: Option<&'s Route>) -> &'s TestedPaths {
        route.map_or(&self.wildcard_paths, |route| &route.tested_paths)
    }

    /// Probable mistakes that do not stop the specs from loading: outputs named nearly as a rule is.
    pub(crate) fn warnings<'s>(&'s self) -> Diagnostics {
        // Thousands of rules may send one name.
        let mut searched = HashMap::default();
        let warning = |name: &'s Word| {
            let near = *searched
                .entry(&name.text)
                .or_insert_with(|| self.near_handled(&name.text));
            let is_reserved = ["diesel.", "ctx.", "snakk."]
                .iter()
                .any(|prefix| name.text.starts_with(prefix));
            if near.is_none() && (!is_reserved || self.could_handle(&name.text)) {
                return None;
            }
            let message = format!("nothing handles `{}`, so it is an output", name.text);
            Some(Diagnostic::new(&name.span, message).suggest(near).warning())
        };
        self.sent.iter().filter_map(warning).collect()
    }

    /// The handled name that an unhandled one is probably a misspelling of.
    pub(crate) fn near_handled(&self, name: &str) -> Option<&str> {
        let route = self.routes.get(name);
        let is_meant = route
            .is_some_and(|route| route.is_handled || route.is_mocked || route.contract.is_some());
        if is_meant || self.observed.contains(name) {
            return None;
        }
        // `order.closed` is what `order.close` announces, and no misspelling of it.
        let is_past_tense = |of: &&str| {
            name.strip_prefix(of)
                .is_some_and(|ending| matches!(ending, "d" | "ed" | "n"))
        };
        let handled = self.handled_names().candidates(name).into_iter();
        nearest(name, handled.filter(|handled| !is_past_tense(handled)))
    }

    /// Whether any rule, mock, executor or pattern could take a message of this name.
    pub(crate) fn could_handle(&self, name: &str) -> bool {
        self.routes
            .get(name)
            .is_some_and(|route| route.is_handled || route.is_mocked)
            || self.observed.contains(name)
            || !self.wildcard_finder.covering(&self.rules, name).is_empty()
    }
}
