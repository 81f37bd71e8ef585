//! The rules at work: the spec files and the rules that were posted.
//!
//! Specs run in a stream, whose clock follows the events' own times where `$events` says so. Posted EPL always follows
//! the wall clock, and has contexts and streams of its own, so it has a processor of its own. Only this file knows
//! that there are two.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;
use jiff::Timestamp;

use super::stored::{Amendment, SavedFile, SavedRules};
use crate::engine::{Engine, EngineBuilder};
use crate::events::epl::{self, Runtime};
use crate::events::stream::{DefaultTime, Stream, StreamOptions, StreamOutcome};
use crate::input::ReadError;
use crate::record::{DoubtObserver, Doubts};
use crate::serve::Service;
use crate::syntax::{Diagnostic, Diagnostics, Document, Role, Source, Span};
use crate::value::Value;

pub(in crate::serve) struct RuleSet {
    pub files: EngineBuilder,
    /// The posted rules by name, in the order in which they first came.
    pub posted: IndexMap<String, Posted>,
    /// The engine is made of the files and the posted specs.
    pub engine: Arc<Engine>,
    pub stream: Stream,
    statements: Runtime,
    /// The engine is not that of the last `save`.
    pub has_new_engine: bool,
}

pub(in crate::serve) struct Posted {
    pub text: String,
    /// The time of its last change, in epoch milliseconds.
    pub changed_at: i64,
    /// A rule in EPL has no spec.
    spec: Option<Arc<Document>>,
}

/// The warnings about runs that a change of rules has dropped.
pub(in crate::serve) type Warnings = Vec<Diagnostic>;

/// All that came of an event or of a move of the clock.
pub(super) struct Consequences {
    /// Why the specs did not take the event.
    pub unread: Option<ReadError>,
    pub of_specs: StreamOutcome,
    pub of_statements: epl::Selection,
}

/// Whether an event is new, or is read back from the log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Provenance {
    Live,
    Replay,
}

impl Posted {
    fn new(name: &str, text: &str, changed_at: i64) -> Self {
        // A source that is no file cannot `load` any.
        let trimmed = text.trim_start();
        let spec = if trimmed.starts_with('$') {
            Some(parse(&Source::new(name, trimmed)))
        } else {
            None
        };
        Posted {
            text: text.into(),
            changed_at,
            spec,
        }
    }
}

impl RuleSet {
    pub(super) fn new(
        service: &Service,
        files: EngineBuilder,
        saved: Option<&SavedRules>,
    ) -> Result<(Self, Warnings), Diagnostics> {
        let posted = saved.iter().flat_map(|saved| &saved.posted);
        let posted: IndexMap<_, _> = posted
            .map(|(name, text, at)| (name.clone(), Posted::new(name, text, *at)))
            .collect();
        let engine = build_with_stored(&files, &posted)?;
        let options = StreamOptions {
            name: "event".into(),
            default_time: DefaultTime::Arrival,
            max_runs: service.max_runs,
            max_ahead: service.max_ahead,
            suspends_keys: true,
            ..StreamOptions::default()
        };
        let mut stream = Stream::new(engine.clone(), options)?;
        let (warnings, statements) = match saved {
            Some(saved) => (
                stream.restore(&saved.stream)?,
                Runtime::restore(&saved.statements)?,
            ),
            None => Default::default(),
        };
        Ok((
            RuleSet {
                files,
                posted,
                engine,
                stream,
                statements,
                has_new_engine: true,
            },
            warnings,
        ))
    }

    pub(super) fn save(&mut self) -> SavedRules {
        self.has_new_engine = false;
        SavedRules {
            files: saved_files(&self.files),
            posted: self
                .posted
                .iter()
                .map(|(name, rule)| (name.clone(), rule.text.clone(), rule.changed_at))
                .collect(),
            stream: self.stream.snapshot(),
            statements: self.statements.save(),
        }
    }

    pub(super) fn push(
        &mut self,
        json: &str,
        position: u64,
        now: Timestamp,
        provenance: Provenance,
    ) -> Consequences {
        let mut unread = None;
        // Rules that remember nothing need no replay, and may make calls.
        if provenance == Provenance::Live || self.stream.is_stateful() {
            unread = self.stream.push(json.as_bytes(), position, Some(now)).err();
        }
        let of_statements = self.statements.push(&Value::from_json(json), now);
        Consequences {
            unread,
            of_specs: self.stream.outcome(),
            of_statements,
        }
    }

    /// Moves whatever follows the wall clock. After a stop, a timer fires once for all that it has missed.
    pub(super) fn advance(&mut self, now: Timestamp, is_after_stop: bool) -> Consequences {
        match (self.stream.is_on_arrival(), is_after_stop) {
            (true, true) => self.stream.resume(now),
            (true, false) => self.stream.advance(now),
            (false, _) => {}
        }
        let of_statements = if is_after_stop {
            self.statements.resume(now)
        } else {
            self.statements.advance(now)
        };
        Consequences {
            unread: None,
            of_specs: self.stream.outcome(),
            of_statements,
        }
    }

    /// Adds the doubts that the posted statements have met to a tally, as those of the event at this position.
    pub(super) fn count_doubts(&mut self, doubts: &mut Doubts, position: u64) {
        if let Some(met) = self.statements.take_doubts() {
            let input = &"event".into();
            met.count(&mut DoubtObserver {
                doubts,
                input,
                line: position,
                serial: position,
                searches: false,
            });
        }
    }

    /// Whether one event can change what comes of another.
    pub fn is_stateful(&self) -> bool {
        self.stream.is_stateful() || self.statements.names().next().is_some()
    }

    /// Goes on with other spec files, or fails and changes nothing.
    pub fn change_files(&mut self, files: EngineBuilder) -> Result<Warnings, Diagnostics> {
        let warnings = self.change_engine(build_with_stored(&files, &self.posted)?)?;
        self.files = files;
        Ok(warnings)
    }

    fn change_engine(&mut self, engine: Arc<Engine>) -> Result<Warnings, Diagnostics> {
        let warnings = self.stream.change_engine(engine.clone())?;
        self.engine = engine;
        self.has_new_engine = true;
        Ok(warnings)
    }

    /// Does all of it, or fails and changes nothing.
    pub fn amend(
        &mut self,
        amendment: &Amendment,
        now: Timestamp,
    ) -> Result<Warnings, Diagnostics> {
        let posted = |(name, text): &(String, String)| {
            (name.clone(), Posted::new(name, text, now.as_millisecond()))
        };
        let put: IndexMap<_, _> = amendment.put.iter().map(posted).collect();
        let removed: HashSet<_> = amendment.removed.iter().collect();
        let in_epl = put.iter().filter(|(_, rule)| rule.spec.is_none());
        let change = self
            .statements
            .prepare(in_epl.map(|(name, rule)| (name.as_str(), rule.text.as_str())))?;

        let replaced = put
            .keys()
            .chain(&amendment.removed)
            .filter_map(|name| self.posted.get(name));
        let mut warnings = Warnings::new();
        if put.values().chain(replaced).any(|rule| rule.spec.is_some()) {
            let kept = self
                .posted
                .iter()
                .filter(|(name, _)| !removed.contains(name));
            let added = put
                .iter()
                .filter(|(name, _)| !self.posted.contains_key(*name))
                .map(|(_, rule)| rule);
            let rules = kept
                .map(|(name, rule)| put.get(name).unwrap_or(rule))
                .chain(added);
            warnings = self.change_engine(build(&self.files, rules)?)?;
        }
        self.statements.apply(change, now);
        let in_specs = put
            .iter()
            .filter(|(_, rule)| rule.spec.is_some())
            .map(|(name, _)| name);
        for name in in_specs.chain(&amendment.removed) {
            self.statements.remove(name);
        }
        match &amendment.removed[..] {
            [] => {}
            [name] => _ = self.posted.shift_remove(name),
            _ => self.posted.retain(|name, _| !removed.contains(name)),
        }
        self.posted.extend(put);
        Ok(warnings)
    }
}

impl SavedRules {
    /// Its spec files with the settings of the present ones, if they differ.
    pub fn earlier_files(&self, present: &EngineBuilder) -> Option<EngineBuilder> {
        let document = |(name, path, text): &SavedFile| {
            parse(&Source::located(name.clone(), text, path.clone()))
        };
        if saved_files(present) == self.files {
            return None;
        }
        let mut earlier = present.clone();
        earlier.documents = self.files.iter().map(document).collect();
        Some(earlier)
    }
}

fn parse(source: &Arc<Source>) -> Arc<Document> {
    Arc::new(Document::parse(source, Some(Role::Spec)))
}

fn build<'r>(
    files: &EngineBuilder,
    posted: impl Iterator<Item = &'r Posted>,
) -> Result<Arc<Engine>, Diagnostics> {
    let mut builder = files.clone();
    builder
        .documents
        .extend(posted.filter_map(|rule| rule.spec.clone()));
    builder.build().map(Arc::new)
}

/// Builds with rules that were posted earlier, and says of each diagnostic in one that it lies in no file.
fn build_with_stored(
    files: &EngineBuilder,
    posted: &IndexMap<String, Posted>,
) -> Result<Arc<Engine>, Diagnostics> {
    let explain = |diagnostic: Diagnostic| {
        let source = diagnostic
            .span
            .as_ref()
            .map(Span::source)
            .filter(|source| source.path().is_none());
        match source.and_then(|source| posted.get_key_value(source.name())) {
            Some((name, _)) => diagnostic.help(format!(
                "`{name}` was posted, and is in the store; with the earlier spec files running, replace it or delete it"
            )),
            None => diagnostic,
        }
    };
    build(files, posted.values())
        .map_err(|diagnostics| diagnostics.into_iter().map(explain).collect())
}

fn saved_files(files: &EngineBuilder) -> Vec<SavedFile> {
    let sources = files.documents.iter().map(|document| &document.source);
    let path = |source: &Source| {
        source
            .path()
            .filter(|path| path.to_str().is_some())
            .map(PathBuf::from)
    };
    sources
        .map(|source| (source.name().into(), path(source), source.text().into()))
        .collect()
}
