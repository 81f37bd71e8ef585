//! Compiles specs into a [`Spec`], which the engine then runs and `analysis` looks into.
//!
//! `files` finds the documents, and `compile` takes each directive to its place. `rule_compiler` makes the `rules`,
//! whose names `routes` looks up, and whose conditions `index` and `preselect` narrow down. `queries` compiles what is
//! asked of events, and `policies` what is asked of records. `bindings`, `effects`, `symbols` and `dictionaries` each
//! answer one question for all who ask: which names a rule binds, what an executor may do, where a name stands, and
//! which names are spelt nearly as it is. Nothing here runs a step.

mod bindings;
mod compile;
mod dictionaries;
mod effects;
mod files;
mod index;
mod names;
mod overrides;
mod policies;
mod preselect;
pub(crate) mod queries;
mod routes;
mod rule_compiler;
mod rules;
mod symbols;
mod tested_paths;
mod thread_pool;
mod unread_arguments;
mod uses;
mod wildcards;

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

pub(crate) use bindings::Binding;
pub use effects::Effects;
pub(crate) use effects::{Assigns, Executors};
pub use files::read_specs;
pub(crate) use files::{Finder, NO_DOCUMENTS, files_below, has_extension};
pub(crate) use names::{AFTER, BEFORE, HOOKS, PAYLOAD, RESPONSE, root_name};
pub(crate) use overrides::vals_of;
pub(crate) use policies::{Policies, Policy, ValReading};
pub(crate) use routes::Route;
pub(crate) use rule_compiler::RuleCompiler;
pub(crate) use rules::{
    Action, Assignment, Contract, MessageName, Parameter, Phase, RulePattern, Sending, SpecRule,
    Step,
};
#[cfg(feature = "cli")]
pub(crate) use symbols::expressions_of;
pub(crate) use symbols::{SymbolKind, Symbols, Usage};
pub(crate) use thread_pool::in_parallel;
pub(crate) use uses::{Uses, from_working_folder, repository, used_paths};

use crate::expr::{Definitions, Index, Program};
use crate::syntax::{Document, Word};
use dictionaries::Dictionaries;
use queries::Queries;
use tested_paths::TestedPaths;
use wildcards::WildcardFinder;

/// A set of specs in compiled form. It does not change once it is made.
#[derive(Default)]
pub(crate) struct Spec {
    documents: Vec<Arc<Document>>,
    definitions: Definitions,
    program: Program,
    rules: Vec<SpecRule>,
    routes: HashMap<String, Route>,
    /// The rules whose names are patterns.
    wildcards: Vec<usize>,
    wildcard_finder: WildcardFinder,
    /// The names that the steps of patterns have.
    observed: HashSet<String>,
    may_wait: bool,
    has_effects: bool,
    queries: Queries,
    policies: Policies,
    /// Each place where a step, a pattern or a statement sends a message.
    sent: Vec<Word>,
    symbols: OnceLock<Symbols>,
    dictionaries: Dictionaries,
    executors: Executors,
    wildcard_index: Index,
    index_premises: index::Premises,
    wildcard_paths: TestedPaths,
    /// For each slot, whether it reads a record's field.
    record_slots: Vec<bool>,
    has_contracts: bool,
    has_hooks: bool,
    sends_any_name: bool,
    detaches: bool,
}

impl Spec {
    #[inline]
    pub(crate) fn documents(&self) -> &[Arc<Document>] {
        &self.documents
    }

    #[inline]
    pub(crate) fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    #[inline]
    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    /// The rules and mocks, in the order in which they fire.
    #[inline]
    pub(crate) fn rules(&self) -> &[SpecRule] {
        &self.rules
    }

    #[inline]
    pub(crate) fn routes(&self) -> &HashMap<String, Route> {
        &self.routes
    }

    #[inline]
    pub(crate) fn queries(&self) -> &Queries {
        &self.queries
    }

    #[inline]
    pub(crate) fn policies(&self) -> &Policies {
        &self.policies
    }

    /// They are gathered at the first need, since running the rules takes none.
    pub(crate) fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| {
            let items = self.documents.iter().flat_map(|spec| &spec.items);
            Symbols::of(items, &self.sent, &self.definitions)
        })
    }

    #[inline]
    pub(crate) fn executors(&self) -> &Executors {
        &self.executors
    }

    /// The names that the steps of patterns have.
    #[inline]
    pub(crate) fn observed(&self) -> &HashSet<String> {
        &self.observed
    }

    /// Whether some step may block, so that flows are worth a thread each.
    #[inline]
    pub(crate) fn may_wait(&self) -> bool {
        self.may_wait
    }

    /// Whether some step may do more than make outputs, so that the order of sends can be seen.
    #[inline]
    pub(crate) fn has_effects(&self) -> bool {
        self.has_effects
    }

    #[inline]
    pub(crate) fn has_contracts(&self) -> bool {
        self.has_contracts
    }

    /// Whether some rule is for `diesel.before` or `diesel.after`.
    #[inline]
    pub(crate) fn has_hooks(&self) -> bool {
        self.has_hooks
    }

    /// Whether some step sends a message whose name it calculates.
    #[inline]
    pub(crate) fn sends_any_name(&self) -> bool {
        self.sends_any_name
    }

    /// Whether some step starts a separate flow and goes on.
    #[inline]
    pub(crate) fn detaches(&self) -> bool {
        self.detaches
    }
}
