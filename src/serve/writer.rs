//! The writer: the one thread that changes what must outlast the process.
//!
//! It works through the requests that are waiting, commits their log entries and actions together, and only then
//! answers them. If that fails, it reads its state again from the store, so what was refused has changed nothing.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::Service;
use super::action::HttpAction;
use super::monitor::Monitor;
use super::outbox::Outbox;
use super::reply::{HttpError, HttpResult};
use super::state::State;
use super::store::{Changes, Store, StoreError};
use crate::engine::{Engine, EngineBuilder};
use crate::settings::in_brackets;
use crate::syntax::{Diagnostic, Diagnostics};

/// How often the writer looks at the clock and the deliveries, while it has no requests.
const TICK: Duration = Duration::from_millis(20);
/// No further request joins a commit once the work for it has taken this long.
const BATCH_TIME: Duration = Duration::from_millis(10);
/// How long the writer leaves a store alone that has failed.
const STORE_RETRY_DELAY: Duration = Duration::from_secs(1);
/// How long the writer goes on delivering after it is told to stop.
const LAST_DELIVERIES: Duration = Duration::from_secs(2);
/// The log may grow to this, or to the size of the snapshot if that is more.
const LOG_BYTES: usize = 4 << 20;

pub(super) enum WriterCommand {
    Work(
        Box<dyn FnOnce(&mut StateWriter) -> HttpResult + Send>,
        oneshot::Sender<HttpResult>,
    ),
    /// The spec files have changed.
    Reload(Box<EngineBuilder>),
    Stop,
}

pub(super) struct StateWriter {
    pub service: Arc<Service>,
    pub monitor: Arc<Monitor>,
    pub state: State,
    pub store: Store,
    /// What the next commit will write.
    pub changes: Changes,
    /// The engine as of the last commit, which messages run on.
    pub published: Arc<RwLock<Arc<Engine>>>,
    outbox: Outbox,
    /// Why the state cannot be trusted, and when to read it again.
    outage: Option<(HttpError, Instant)>,
}

impl StateWriter {
    pub fn open(
        service: Arc<Service>,
        monitor: Arc<Monitor>,
        mut outbox: Outbox,
    ) -> Result<Self, Diagnostics> {
        let mut store = Store::new(&service.data);
        let state = recover(
            &service,
            service.read_specs(),
            &mut store,
            &mut outbox,
            &monitor,
        )?;
        let published = Arc::new(RwLock::new(state.rules.engine.clone()));
        let changes = Changes::default();
        let writer = StateWriter {
            service,
            monitor,
            state,
            store,
            changes,
            published,
            outbox,
            outage: None,
        };
        writer.publish();
        Ok(writer)
    }

    pub fn run(mut self, commands: &Receiver<WriterCommand>) -> Result<(), Diagnostic> {
        while self.run_batch(commands) {}
        let started = Instant::now();
        while self.outage.is_none() && self.outbox.is_busy() && started.elapsed() < LAST_DELIVERIES
        {
            std::thread::sleep(TICK);
            self.commit(false);
        }
        self.commit(self.store.sizes.log_bytes > 0);
        self.outage.map_or(Ok(()), |(error, _)| {
            Err(Diagnostic::unplaced(error.message))
        })
    }

    /// Runs the commands that wait, commits them together, and says whether to go on.
    fn run_batch(&mut self, commands: &Receiver<WriterCommand>) -> bool {
        let first = match commands.recv_timeout(TICK) {
            Err(RecvTimeoutError::Disconnected) => Some(WriterCommand::Stop),
            received => received.ok(),
        };
        if self
            .outage
            .as_ref()
            .is_some_and(|(_, until)| *until <= Instant::now())
        {
            self.restore();
        }
        if self.outage.is_none()
            && self.check_backlog().is_ok()
            && self.check_failed_events().is_ok()
        {
            let actions = self.state.tick(&self.monitor);
            self.queue(actions);
        }
        let started = Instant::now();
        let mut answers = Vec::new();
        let mut goes_on = true;
        for command in first.into_iter().chain(commands.try_iter()) {
            match command {
                WriterCommand::Work(work, caller) => {
                    let answer = match &self.outage {
                        Some((error, _)) => Err(error.clone()),
                        None => work(self),
                    };
                    answers.push((answer, caller));
                }
                WriterCommand::Reload(files) => self.reload(*files),
                WriterCommand::Stop => goes_on = false,
            }
            if started.elapsed() > BATCH_TIME {
                break;
            }
        }
        // A store that has failed is tried again even with no requests, or a failed health check would keep them away.
        let commit_error =
            self.commit(answers.is_empty() && self.monitor.is_store_down.load(Ordering::Relaxed));
        for (answer, caller) in answers {
            _ = caller
                .send(answer.and_then(|response| commit_error.clone().map_or(Ok(response), Err)));
        }
        goes_on
    }

    /// Refuses work that could lead to more actions, while too many wait.
    pub fn check_backlog(&self) -> Result<(), HttpError> {
        let pending = self.store.sizes.pending + self.changes.queued.len() as u64;
        let refused = self.store.sizes.failed_actions;
        if pending + refused < self.service.max_backlog {
            return Ok(());
        }
        Err(HttpError::unavailable(format!(
            "the backlog is full: {pending} actions are undelivered, and {refused} are kept at /actions/failed{}",
            in_brackets("max_backlog")
        )))
    }

    /// Refuses new events, while too many that failed are kept.
    pub fn check_failed_events(&self) -> Result<(), HttpError> {
        let kept = self.store.sizes.failed_events + self.state.failed.len() as u64;
        if kept < self.service.max_backlog {
            return Ok(());
        }
        Err(HttpError::unavailable(format!(
            "the backlog is full: {kept} events are kept at /events/failed{}",
            in_brackets("max_backlog")
        )))
    }

    pub fn queue(&mut self, actions: impl IntoIterator<Item = HttpAction>) {
        self.changes.queued.extend(
            actions
                .into_iter()
                .map(|action| (self.outbox.next_key(Duration::ZERO), action)),
        );
    }

    /// Undoes all since the last commit, for a request that has got halfway.
    pub fn roll_back(&mut self) {
        let error = HttpError::unavailable(
            "another request passed a limit and was undone, and this one with it",
        );
        self.outage = Some((error, Instant::now()));
    }

    /// Writes the changes, or gives the reason why they were not written.
    fn commit(&mut self, wants_snapshot: bool) -> Option<HttpError> {
        let mut changes = std::mem::take(&mut self.changes);
        if let Some((error, _)) = &self.outage {
            return Some(error.clone());
        }
        changes.entries = self.state.take_log();
        changes.failed_events.added = std::mem::take(&mut self.state.failed);
        self.outbox.settle(&mut changes);
        if wants_snapshot || !changes.is_empty() {
            let sizes = self.store.sizes;
            let is_long = sizes.log_bytes > LOG_BYTES.max(sizes.snapshot_bytes);
            if wants_snapshot
                || is_long
                || !self.store.exists()
                || !self.state.can_replay(&changes.entries)
            {
                changes.snapshot = Some(self.state.snapshot());
            }
            if let Err(error) = self.store.commit(&changes) {
                return Some(self.fail(store_error(&self.service, "write", &error).into()));
            }
            self.monitor.is_store_down.store(false, Ordering::Relaxed);
            self.outbox.saved(&self.monitor);
        }
        self.publish();
        if self.store.sizes.pending > 0
            && let Err(error) = self.outbox.dispatch(&self.store)
        {
            self.fail(store_error(&self.service, "read", &error).into());
        }
        None
    }

    fn publish(&self) {
        *self
            .published
            .write()
            .unwrap_or_else(PoisonError::into_inner) = self.state.rules.engine.clone();
        let metrics = &self.monitor.metrics;
        metrics.pending.set(self.store.sizes.pending);
        metrics.failed_actions.set(self.store.sizes.failed_actions);
        metrics.failed_events.set(self.store.sizes.failed_events);
        metrics.broken_rules.set(self.state.rules.broken as u64);
        metrics.rules.set(self.state.rules.posted.len() as u64);
        metrics.runs.set(self.state.rules.stream.runs() as u64);
    }

    fn fail(&mut self, diagnostics: Diagnostics) -> HttpError {
        if !self.monitor.is_store_down.swap(true, Ordering::Relaxed) {
            self.monitor.show_all(&diagnostics);
        }
        let error = HttpError::unavailable(
            diagnostics
                .first()
                .map_or("", |diagnostic| &diagnostic.message),
        );
        self.outage = Some((error.clone(), Instant::now() + STORE_RETRY_DELAY));
        error
    }

    fn restore(&mut self) {
        match recover(
            &self.service,
            self.state.rules.files.clone(),
            &mut self.store,
            &mut self.outbox,
            &self.monitor,
        ) {
            Ok(state) => {
                self.state = state;
                self.outage = None;
            }
            Err(diagnostics) => drop(self.fail(diagnostics)),
        }
    }

    fn reload(&mut self, files: EngineBuilder) {
        // An editor empties a file before it writes it, and the open runs must outlast that.
        let known = self.state.rules.engine.spec().documents();
        let is_known = |source: &crate::Source| {
            known
                .iter()
                .any(|old| (old.source.name(), old.source.text()) == (source.name(), source.text()))
        };
        let changed: Vec<_> = files
            .documents
            .iter()
            .map(|spec| &spec.source)
            .filter(|source| !is_known(source))
            .collect();
        let reloaded = match changed.first() {
            Some(first) if changed.iter().all(|source| source.text().is_empty()) => {
                Err(Diagnostic::unplaced(format!("{} is empty", first.name())).into())
            }
            _ => self.state.rules.change_files(files),
        };
        match reloaded {
            Ok(warnings) => {
                self.monitor.metrics.reloads.inc();
                self.monitor.show_all(&warnings);
                self.monitor.show_all(&self.state.rules.engine.warnings());
                self.monitor.info("reloaded the specs");
            }
            Err(diagnostics) => {
                self.monitor.metrics.broken_reloads.inc();
                self.monitor.show_all(&diagnostics);
                self.monitor
                    .warn("the edit did not load, so the old rules stay");
            }
        }
    }
}

fn recover(
    service: &Service,
    files: EngineBuilder,
    store: &mut Store,
    outbox: &mut Outbox,
    monitor: &Monitor,
) -> Result<State, Diagnostics> {
    let unopened = |error| store_error(service, "open", &error);
    // Opening checks the whole file, which the undoing of a request has no need of.
    if !store.exists() || monitor.is_store_down.load(Ordering::Relaxed) {
        let has_lost_commit = store.open().map_err(unopened)?;
        if has_lost_commit {
            monitor.warn(format!(
                "the store in {} was repaired, and its last commit was dropped as damaged or unfinished; \
                 the events and rules of that commit are lost, and actions may be delivered again",
                service.data.display()
            ));
        }
    }
    let stored = store.read().map_err(unopened)?;
    outbox.resume(store).map_err(unopened)?;
    State::recover(service, files, stored, monitor)
}

pub(super) fn store_error(service: &Service, verb: &str, error: &StoreError) -> Diagnostic {
    Diagnostic::unplaced(format!(
        "cannot {verb} the store in {}: {error}",
        service.data.display()
    ))
}
