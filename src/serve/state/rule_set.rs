//! The rules at work: the spec files and the rules that were posted.
//!
//! Specs run in a stream, whose clock follows the events' own times where `$events` says so. Posted EPL always follows
//! the wall clock, and has contexts and streams of its own, so it has a processor of its own. Only this file knows
//! that there are two.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;

use super::posted::{Mistakes, Posted, PostedRules, blame, compile_sound, parse, rule_of};
use super::stored::{Amendment, SavedFile, SavedRules};
use crate::engine::{Engine, EngineBuilder};
use crate::events::epl::{self, Runtime};
use crate::events::stream::{DefaultTime, Stream, StreamOptions, StreamOutcome};
use crate::input::ReadError;
use crate::record::{DoubtObserver, Doubts};
use crate::serve::Service;
use crate::syntax::{Diagnostic, Diagnostics, Source};
use crate::value::Value;

pub(in crate::serve) struct RuleSet {
    pub files: EngineBuilder,
    pub posted: PostedRules,
    /// The number of posted rules that have an error.
    pub broken: usize,
    /// The engine is made of the files and the posted specs.
    pub engine: Arc<Engine>,
    pub stream: Stream,
    options: StreamOptions,
    statements: Runtime,
    /// The engine is not that of the last `save`.
    pub has_new_engine: bool,
}

/// The warnings about runs that a change of rules has dropped.
pub(in crate::serve) type Warnings = Vec<Diagnostic>;

/// What came of an amendment that may be done in part.
#[derive(Default)]
pub(super) struct PartialAmendment {
    /// The parts that were done, in order.
    pub done: Vec<Amendment>,
    pub refused: Mistakes,
    pub warnings: Warnings,
}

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

impl RuleSet {
    pub(super) fn new(
        service: &Service,
        files: EngineBuilder,
        saved: Option<&SavedRules>,
    ) -> Result<(Self, Warnings), Diagnostics> {
        let posted = saved.iter().flat_map(|saved| &saved.posted);
        let mut posted: PostedRules = posted
            .map(|(name, text, at)| (name.clone(), Posted::new(name, text, *at)))
            .collect();
        let options = StreamOptions {
            name: "event".into(),
            default_time: DefaultTime::Arrival,
            max_runs: service.max_runs,
            max_ahead: service.max_ahead,
            suspends_keys: true,
            keeps_failed_sends: true,
            ..StreamOptions::default()
        };
        let specs = names(&posted, |rule| rule.spec.is_some());
        let (engine, mut stream) =
            compile_sound(&mut posted, specs, |rules| start(&files, rules, &options))?;
        let (warnings, statements) = match saved {
            Some(saved) => (
                stream.restore(&saved.stream)?,
                // Those that are left out get their errors below.
                Runtime::restore_sound(&saved.statements)?.0,
            ),
            None => Default::default(),
        };
        let mut rules = RuleSet {
            files,
            posted,
            broken: 0,
            engine,
            stream,
            options,
            statements,
            has_new_engine: true,
        };
        rules.start_missing_statements();
        Ok((rules, warnings))
    }

    /// Starts each posted statement that is not running, or gives it its error.
    fn start_missing_statements(&mut self) {
        // One may read the stream or the context of a later one.
        let mut has_started_any = true;
        while has_started_any {
            has_started_any = false;
            for (name, rule) in &mut self.posted {
                if rule.spec.is_some() || self.statements.text(name).is_some() {
                    continue;
                }
                match self
                    .statements
                    .prepare([(name.as_str(), rule.text.as_str())])
                {
                    Ok(change) => {
                        self.statements.apply(change, super::time(rule.changed_at));
                        rule.error = None;
                        has_started_any = true;
                    }
                    Err(diagnostics) => rule.error = Some(diagnostics),
                }
            }
        }
        self.count_broken();
    }

    /// Starts the broken specs that compile after a change of the others, which may have brought what they lacked.
    fn retry_broken_specs(&mut self) -> Warnings {
        let broken = names(&self.posted, |rule| {
            rule.spec.is_some() && rule.error.is_some()
        });
        if broken.is_empty() {
            return Warnings::new();
        }
        let started = compile_sound(&mut self.posted, broken, |rules| {
            start(&self.files, rules, &self.options)
        });
        self.count_broken();
        // The change itself is done, so it must not fail here. At worst the broken specs stay as they are.
        started
            .and_then(|(engine, _)| self.change_engine(engine))
            .unwrap_or_default()
    }

    fn count_broken(&mut self) {
        self.broken = self
            .posted
            .values()
            .filter(|rule| rule.error.is_some())
            .count();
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
        let mut warnings = self.change_engine(build_with_stored(&files, &self.posted)?)?;
        self.files = files;
        warnings.extend(self.retry_broken_specs());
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
        let changes_specs = put.values().chain(replaced).any(|rule| rule.spec.is_some());
        if changes_specs {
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
                .chain(added)
                .filter(|rule| rule.error.is_none());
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
        if changes_specs {
            warnings.extend(self.retry_broken_specs());
        }
        if self.broken > 0 {
            self.start_missing_statements();
        }
        Ok(warnings)
    }

    /// Does as much of an amendment as compiles. A rule that is refused stays as it was.
    pub(super) fn amend_in_part(
        &mut self,
        mut together: Amendment,
        now: Timestamp,
    ) -> PartialAmendment {
        let mut outcome = PartialAmendment::default();
        let mut singles = Vec::new();
        let putting = |rule: (String, String)| {
            (
                rule.0.clone(),
                Amendment {
                    put: vec![rule],
                    removed: Vec::new(),
                },
            )
        };
        let removing = |name: String| {
            (
                name.clone(),
                Amendment {
                    put: Vec::new(),
                    removed: vec![name],
                },
            )
        };
        loop {
            let diagnostics = match self.amend(&together, now) {
                Ok(warnings) => {
                    outcome.warnings = warnings;
                    outcome.done.push(together);
                    break;
                }
                Err(diagnostics) => diagnostics,
            };
            let listed: HashSet<_> = together.put.iter().map(|(name, _)| name.as_str()).collect();
            let blamed = blame(&diagnostics, |name| listed.contains(name));
            if blamed.is_empty() {
                singles.extend(together.put.into_iter().map(putting));
                singles.extend(together.removed.into_iter().map(removing));
                break;
            }
            let bad = together
                .put
                .extract_if(.., |(name, _)| blamed.contains_key(name));
            singles.extend(bad.map(putting));
        }
        // A rule may have been blamed for another's mistake, or may need another that comes after it.
        loop {
            let count = singles.len();
            outcome.refused.clear();
            for (name, single) in std::mem::take(&mut singles) {
                match self.amend(&single, now) {
                    Ok(warnings) => {
                        outcome.warnings.extend(warnings);
                        outcome.done.push(single);
                    }
                    Err(diagnostics) => {
                        outcome.refused.insert(name.clone(), diagnostics);
                        singles.push((name, single));
                    }
                }
            }
            if singles.len() == count {
                return outcome;
            }
        }
    }

    /// Does an amendment from the log again. A rule of it that no longer compiles is kept with its error.
    pub(super) fn replay(&mut self, amendment: Amendment, now: Timestamp) {
        let put = amendment.put.clone();
        let mut refused = self.amend_in_part(amendment, now).refused;
        for (name, text) in put {
            let Some(error) = refused.swap_remove(&name) else {
                continue;
            };
            self.statements.remove(&name);
            let mut rule = Posted::new(&name, &text, now.as_millisecond());
            rule.error = Some(error);
            self.posted.insert(name, rule);
            self.broken += 1;
        }
        if self.broken > 0 {
            self.count_broken();
        }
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

fn names(posted: &PostedRules, is_wanted: impl Fn(&Posted) -> bool) -> IndexSet<String> {
    let wanted = posted.iter().filter(|(_, rule)| is_wanted(rule));
    wanted.map(|(name, _)| name.clone()).collect()
}

fn start(
    files: &EngineBuilder,
    posted: Vec<&Posted>,
    options: &StreamOptions,
) -> Result<(Arc<Engine>, Stream), Diagnostics> {
    let engine = build(files, posted.into_iter())?;
    let stream = Stream::new(engine.clone(), options.clone())?;
    Ok((engine, stream))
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
    posted: &PostedRules,
) -> Result<Arc<Engine>, Diagnostics> {
    let explain = |diagnostic: Diagnostic| {
        match rule_of(&diagnostic).and_then(|name| posted.get_key_value(name)) {
            Some((name, _)) => diagnostic.help(format!(
                "`{name}` was posted, and is in the store; with the earlier spec files running, replace it or delete it"
            )),
            None => diagnostic,
        }
    };
    build(files, posted.values().filter(|rule| rule.error.is_none()))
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
