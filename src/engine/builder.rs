//! Gathers specs, executors and settings, and compiles them into an engine.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;

use super::{Engine, Executor, executors};
use crate::limits::{MESSAGE_DEPTH, MESSAGES_PER_SEND};
use crate::record::scope::Scope;
use crate::spec::{Executors, Finder, Spec, Uses};
use crate::syntax::{Diagnostics, Document, Overlay, Role, Source};

/// The specs and settings of an [`Engine`]. Mistakes in the specs are all reported by [`build`](Self::build).
#[derive(Clone, Default)]
pub struct EngineBuilder {
    pub(crate) documents: Vec<Arc<Document>>,
    uses: Uses,
    mistakes: Diagnostics,
    pub(crate) settings: Settings,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub has_mocks: bool,
    pub allowed_hosts: Vec<String>,
    pub allowed_folders: Vec<PathBuf>,
    pub max_depth: usize,
    pub max_messages: usize,
    pub max_time: Option<Duration>,
    /// What `now()` is where no event has a time, and where a story's clock starts.
    pub now: Option<Timestamp>,
    /// The values of `$name`s.
    pub arguments: Vec<(String, String)>,
    /// The texts that stand in for the files of specs, stories and tables.
    pub overlay: Overlay,
    pub(super) executors: Vec<(String, Arc<dyn Executor>)>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            has_mocks: false,
            allowed_hosts: Vec::new(),
            allowed_folders: Vec::new(),
            max_depth: MESSAGE_DEPTH,
            max_messages: MESSAGES_PER_SEND,
            max_time: None,
            now: None,
            arguments: Vec::new(),
            overlay: Overlay::default(),
            executors: Vec::new(),
        }
    }
}

impl Settings {
    /// What the specs may use besides their own definitions.
    pub fn scope(&self) -> Scope {
        let mut scope = Scope::default();
        for (name, text) in &self.arguments {
            scope.bind(name, text);
        }
        for folder in &self.allowed_folders {
            scope.allow_read(folder);
        }
        if let Some(loader) = &mut scope.definitions.loader {
            loader.overlay = self.overlay.clone();
        }
        scope.now = self.now;
        scope
    }
}

impl EngineBuilder {
    /// Adds a spec from its text. It has no folder, so it cannot `load()` or `$use` files.
    pub fn spec(self, name: &str, text: &str) -> Self {
        let document = Document::parse(&Source::new(name, text), Some(Role::Spec));
        self.add(&mut Finder::default(), vec![Arc::new(document)])
    }

    /// Adds a spec file, or all the specs below a folder in path order, each after those that it names in a
    /// `$use`. A file is added only once.
    pub fn specs(self, path: impl AsRef<Path>) -> Self {
        self.find_specs(&mut Finder::default(), path.as_ref())
    }

    /// The same, with a finder that may have read some of them already.
    pub(crate) fn find_specs(mut self, finder: &mut Finder, path: &Path) -> Self {
        let (documents, mistakes) = finder.find(path, Role::Spec);
        self.mistakes.extend(mistakes);
        self.add(finder, documents)
    }

    pub(crate) fn add(mut self, finder: &mut Finder, specs: Vec<Arc<Document>>) -> Self {
        let readable = &self.settings.allowed_folders;
        let taken = self
            .uses
            .follow(finder, specs, readable, &mut self.mistakes);
        self.documents.extend(taken);
        self
    }

    /// Binds `$name` to untyped text, as [`Scope::bind`](crate::Scope::bind) does.
    pub fn bind(mut self, name: &str, text: &str) -> Self {
        self.settings.arguments.push((name.into(), text.into()));
        self
    }

    /// Fixes what `now()` gives, but for events that have a time of their own. A story's clock starts there.
    pub fn fix_clock(mut self, now: Timestamp) -> Self {
        self.settings.now = Some(now);
        self
    }

    /// Handles the messages of this name that no mock or rule does, in place of any built-in executor.
    pub fn executor(mut self, name: &str, executor: impl Executor + 'static) -> Self {
        self.settings
            .executors
            .push((name.to_owned(), Arc::new(executor)));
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

    /// Lets `load()`, `$feed`, `$given` and `$cases` read below a folder. Without this they read only below the
    /// working directory, and below the folder that holds the folder of their own file. It holds for the `$use`s of
    /// the specs that are added later.
    pub fn allow_read(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.allowed_folders.push(folder.into());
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

    /// How long one send may take. It stops messages and expressions, and cuts sleeps and HTTP calls short.
    pub(crate) fn max_time(mut self, time: Duration) -> Self {
        self.settings.max_time = Some(time);
        self
    }

    /// Compiles the specs.
    pub fn build(self) -> Result<Engine, Diagnostics> {
        let (engine, mistakes) = self.build_partly();
        mistakes.into_result().map(|()| engine)
    }

    /// An engine that comes with mistakes lacks some rules, so it is to be looked into and never run.
    pub(crate) fn build_partly(self) -> (Engine, Diagnostics) {
        let EngineBuilder {
            documents,
            mut mistakes,
            settings,
            ..
        } = self;
        let mut declared = Executors::default();
        let mut executors = Vec::new();
        for (name, executor) in executors::built_in().chain(settings.executors.iter().cloned()) {
            let position = declared.declare(&name, executor.effects());
            match executors.get_mut(position) {
                Some(replaced) => *replaced = executor,
                None => executors.push(executor),
            }
        }
        let (spec, diagnostics) = Spec::compile(documents, declared, settings.scope());
        mistakes.extend(diagnostics);
        let engine = Engine {
            spec,
            executors,
            settings,
            threads: 0.into(),
            misspelt_questions: OnceLock::new(),
        };
        (engine, mistakes)
    }
}
