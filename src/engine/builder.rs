//! Gathers specs, executors and settings, and compiles them into an engine.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use jiff::Timestamp;

use super::executors::{self, Executor};
use super::rules::Lowering;
use super::{Engine, HOOKS, Name, Route, find_documents};
use crate::expr::{Definitions, Index};
use crate::limits::{MESSAGE_DEPTH, MESSAGES_PER_SEND};
use crate::spec::queries::{EventOptions, Sequence, Statements};
use crate::syntax::{Diagnostic, Diagnostics, Directive, Document, Item, Role, Source, Word};

/// The specs and settings of an [`Engine`]. Mistakes in the specs are all reported by [`build`](Self::build).
#[derive(Clone, Default)]
pub struct EngineBuilder {
    pub(crate) documents: Vec<Arc<Document>>,
    mistakes: Diagnostics,
    pub(crate) settings: Settings,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub has_mocks: bool,
    pub allowed_hosts: Vec<String>,
    pub max_depth: usize,
    pub max_messages: usize,
    pub max_time: Option<Duration>,
    /// What `now()` is in a `$val`, if not the time of the build.
    pub start: Option<Timestamp>,
    pub(super) executors: Vec<(String, Arc<dyn Executor>)>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            has_mocks: false,
            allowed_hosts: Vec::new(),
            max_depth: MESSAGE_DEPTH,
            max_messages: MESSAGES_PER_SEND,
            max_time: None,
            start: None,
            executors: Vec::new(),
        }
    }
}

impl EngineBuilder {
    /// Adds a spec from its text. It has no folder, so it cannot `load()` files.
    pub fn spec(mut self, name: &str, text: &str) -> Self {
        self.documents.push(Arc::new(Document::parse(&Source::new(name, text), Some(Role::Spec))));
        self
    }

    /// Adds a spec file, or all the specs below a folder in path order. A file is added only once.
    pub fn specs(mut self, path: impl AsRef<Path>) -> Self {
        let identity = |document: &Document| document.source.path()?.canonicalize().ok();
        let known: Vec<_> = self.documents.iter().filter_map(|document| identity(document)).collect();
        let (documents, mistakes) = find_documents(path.as_ref(), Role::Spec);
        let is_new = |document: &Document| identity(document).is_none_or(|path| !known.contains(&path));
        self.documents.extend(documents.into_iter().filter(is_new).map(Arc::new));
        self.mistakes.extend(mistakes);
        self
    }

    /// Handles the messages of this name that no mock or rule does, in place of any built-in executor.
    pub fn executor(mut self, name: &str, executor: impl Executor + 'static) -> Self {
        self.settings.executors.push((name.to_owned(), Arc::new(executor)));
        self
    }

    /// Whether the specs' `$mock`s stand in for their rules outside stories too.
    pub fn mocks(mut self, are_on: bool) -> Self {
        self.settings.has_mocks = are_on;
        self
    }

    /// Lets `snakk.json` and `snakk.text` call a host, given as `host` or `host:port`.
    pub fn allow_net(mut self, host: &str) -> Self {
        self.settings.allowed_hosts.push(host.to_ascii_lowercase());
        self
    }

    /// How deeply messages may nest.
    pub fn max_depth(mut self, depth: usize) -> Self {
        self.settings.max_depth = depth;
        self
    }

    /// How many messages may follow from one send.
    pub fn max_messages(mut self, count: usize) -> Self {
        self.settings.max_messages = count;
        self
    }

    /// How long one send may take. It is checked at each message, and cuts sleeps and HTTP calls short.
    pub(crate) fn max_time(mut self, time: Duration) -> Self {
        self.settings.max_time = Some(time);
        self
    }

    /// Compiles the specs.
    pub fn build(self) -> Result<Engine, Diagnostics> {
        let EngineBuilder { documents, mut mistakes, settings } = self;
        let items = || documents.iter().flat_map(|document| &document.items);
        mistakes.extend(documents.iter().flat_map(|document| document.mistakes.iter().cloned()));
        let mut definitions = Definitions { loader: Some(crate::record::scope::load), ..Definitions::default() };
        mistakes.extend(
            definitions.import(items(), settings.start.unwrap_or_else(Timestamp::now)).err().into_iter().flatten(),
        );

        let mut lowering = Lowering::new(&definitions);
        lowering.compiler.reach_all_functions();
        let (mut rules, mut routes) = (Vec::new(), HashMap::<String, Route>::default());
        let (mut sequences, mut events) = (Vec::new(), EventOptions::default());
        for Item { directive, span } in items() {
            let repeated = |name: &Word| Diagnostic::new(&name.span, format!("`{}` has two of these", name.text));
            match directive {
                Directive::Rule(rule) => rules.push(lowering.rule(rule)),
                Directive::Contract(contract) => {
                    let route = routes.entry(contract.name.text.clone()).or_default();
                    mistakes
                        .extend(route.contract.replace(lowering.contract(contract)).map(|_| repeated(&contract.name)));
                }
                Directive::Flow { name, order } => {
                    let route = routes.entry(name.text.clone()).or_default();
                    mistakes.extend(route.order.replace(order.clone()).map(|_| repeated(name)));
                }
                Directive::Sequence { name, query } => {
                    match Sequence::compile(name, query, &definitions).and_then(Sequence::sending) {
                        Ok(sequence) => sequences.push(sequence),
                        Err(more) => mistakes.extend(more),
                    }
                }
                Directive::Events(options) => {
                    mistakes.extend(
                        options.iter().filter_map(|(name, value)| events.declare(name, value, &definitions).err()),
                    );
                }
                Directive::Heading(_) | Directive::Epl { .. } | Directive::Val(_) | Directive::Def(_) => {}
                _ => mistakes.push(Diagnostic::new(span, "this belongs in a story, and the file is read as a spec")),
            }
        }
        let statements = Statements::compile(items()).map_err(|more| mistakes.extend(more)).unwrap_or_default();
        rules.sort_by_key(|rule| rule.phase);
        for (name, executor) in executors::built_in().chain(settings.executors.iter().cloned()) {
            let route = routes.entry(name).or_default();
            (route.executor, route.is_handled) = (Some(executor), true);
        }
        let mut wildcards = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            match &rule.name {
                Name::Exact(name) => {
                    let route = routes.entry(name.clone()).or_default();
                    route.rules.push(index);
                    *(if rule.is_mock { &mut route.is_mocked } else { &mut route.is_handled }) = true;
                }
                Name::Pattern(..) => wildcards.push(index),
            }
        }
        for (name, route) in routes.iter_mut().filter(|_| !wildcards.is_empty()) {
            route.rules.extend(wildcards.iter().filter(|&&index| rules[index].name.covers(name)));
            route.rules.sort_unstable();
        }

        let is_declared =
            |name: &str| routes.contains_key(name) || wildcards.iter().any(|&index| rules[index].name.covers(name));
        let (mut sent, sends_any_name, detaches) = (lowering.sent(), lowering.sends_any_name, lowering.detaches);
        sent.extend(sequences.iter().map(|sequence| sequence.name.clone()));
        sent.extend(statements.iter().map(|(name, _)| name.clone()));
        let program = lowering.finish(is_declared).map_err(|more| mistakes.extend(more)).unwrap_or_default();
        mistakes.into_result()?;
        let may_block =
            |name: &Word| executors::waits(&name.text) || settings.executors.iter().any(|(own, _)| *own == name.text);
        let may_wait = sends_any_name || sent.iter().any(may_block);
        let may_log = sent.iter().any(|name| executors::logs(&name.text));
        let threads = 0.into();
        let steps = sequences.iter().flat_map(|sequence| sequence.pattern.components());
        let mut engine = Engine {
            wildcard_index: Index::default(),
            wildcard_paths: Default::default(),
            misspelt_questions: Default::default(),
            record_slots: Vec::new(),
            has_contracts: routes.values().any(|route| route.contract.is_some()),
            has_hooks: HOOKS.iter().any(|hook| routes.contains_key(*hook)),
            observed: steps.map(|step| step.kind.text.clone()).collect(),
            sequences,
            statements: Arc::new(statements),
            events,
            documents,
            definitions,
            program,
            rules,
            routes,
            wildcards,
            sent,
            sends_any_name,
            may_wait,
            has_effects: may_wait || may_log,
            detaches,
            threads,
            settings,
        };
        engine.build_indexes();
        engine.misspelt_arguments().into_result()?;
        Ok(engine)
    }
}
