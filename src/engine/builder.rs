//! Gathers specs, executors and settings, and compiles them into an engine.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;

use super::{Engine, Executor, executors};
use crate::limits::{MESSAGE_DEPTH, MESSAGES_PER_SEND};
use crate::spec::{Executors, Spec, find_documents};
use crate::syntax::{Diagnostics, Document, Role, Source};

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
    pub allowed_folders: Vec<PathBuf>,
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
            allowed_folders: Vec::new(),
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
        self.documents.push(Arc::new(Document::parse(
            &Source::new(name, text),
            Some(Role::Spec),
        )));
        self
    }

    /// Adds a spec file, or all the specs below a folder in path order. A file is added only once.
    pub fn specs(mut self, path: impl AsRef<Path>) -> Self {
        let identity = |document: &Document| document.source.path()?.canonicalize().ok();
        let known: Vec<_> = self
            .documents
            .iter()
            .filter_map(|document| identity(document))
            .collect();
        let (documents, mistakes) = find_documents(path.as_ref(), Role::Spec);
        let is_new =
            |document: &Document| identity(document).is_none_or(|path| !known.contains(&path));
        self.documents
            .extend(documents.into_iter().filter(is_new).map(Arc::new));
        self.mistakes.extend(mistakes);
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
    /// working directory, and below the folder that holds the folder of their own file.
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
        let EngineBuilder {
            documents,
            mut mistakes,
            settings,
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
        let (spec, diagnostics) = Spec::compile(
            documents,
            declared,
            settings.start.unwrap_or_else(Timestamp::now),
            settings.allowed_folders.clone(),
        );
        mistakes.extend(diagnostics);
        mistakes.into_result()?;
        Ok(Engine {
            spec,
            executors,
            settings,
            threads: 0.into(),
            misspelt_questions: OnceLock::new(),
        })
    }
}
