//! What all clients share: the first contact with a cluster, and retries.

use std::fmt::Display;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::client::Client;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

use super::codes::{is_interrupted_login, is_retriable, is_unknown_topic};
use super::{Address, ClientSettings};
use crate::limits::{KAFKA_CONNECT_SECONDS, KAFKA_OUTAGE_SECONDS};
use crate::syntax::Diagnostic;

/// How long one request may take.
pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a request is retried.
pub(super) const RETRY_TIMEOUT: Duration = Duration::from_secs(KAFKA_OUTAGE_SECONDS);
/// How long one poll waits, and the pause before a retry.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The property that lets a client read from a follower, whose end is no proof that all has been read.
pub(super) const FROM_FOLLOWERS: &str = "client.rack";
/// The property that says how long a new topic may take to reach every broker.
const PROPAGATION: &str = "topic.metadata.propagation.max.ms";
/// How long a topic may be unknown before that is worth a warning.
const USUAL_PROPAGATION: Duration = Duration::from_secs(1);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(30);

/// Collects a client's errors, which librdkafka reports apart from the calls that they make fail.
pub(super) struct ClientMonitor {
    pub address: Address,
    pub settings: ClientSettings,
    history: Mutex<ErrorHistory>,
}

#[derive(Default)]
struct ErrorHistory {
    is_connected: bool,
    /// The last error that said more than that all brokers are down.
    last: Option<(Code, String)>,
    are_all_down: bool,
    /// Why a broker has refused the login.
    login_refusal: Option<String>,
    /// A broker that drops a login is there, so it is worth waiting for at the start.
    has_interrupted_login: bool,
    /// A topic that turns out to be unknown while it is in use has been deleted.
    is_topic_in_use: bool,
    last_error_at: Option<Instant>,
    last_warning_at: Option<Instant>,
}

impl ClientMonitor {
    pub fn new(address: &Address, settings: &ClientSettings) -> Self {
        ClientMonitor {
            address: address.clone(),
            settings: settings.clone(),
            history: Mutex::default(),
        }
    }

    /// Makes the first contact, and gives the number of the topic's partitions; none if there is no such topic.
    /// `serve` lets the client pass on its errors.
    pub fn connect<C: ClientContext>(
        &self,
        client: &Client<C>,
        serve: impl Fn(),
    ) -> Result<Option<i32>, Diagnostic> {
        let start = Instant::now();
        let mut wait = POLL_INTERVAL;
        loop {
            let metadata = client.fetch_metadata(Some(&self.address.topic), wait);
            let topic = metadata
                .as_ref()
                .ok()
                .and_then(|metadata| metadata.topics().first());
            let (error, partitions) = match topic {
                Some(topic) => (
                    topic.error().map(Code::from),
                    topic.partitions().len() as i32,
                ),
                None => (Some(Code::OperationTimedOut), 0),
            };
            let is_late = start.elapsed().as_secs() >= KAFKA_CONNECT_SECONDS;
            match error {
                None | Some(Code::UnknownTopicOrPartition) => {
                    locked(&self.history).is_connected = true;
                    return Ok(if partitions > 0 {
                        Some(partitions)
                    } else {
                        None
                    });
                }
                Some(code) if !is_retriable(code) => {
                    return Err(self.error("cannot use the topic", code));
                }
                Some(_) => serve(),
            }
            let history = locked(&self.history);
            if let Some(reason) = &history.login_refusal {
                return Err(self.error("the login was refused", reason));
            }
            if let Some(code) = error
                && topic.is_some()
                && is_late
            {
                return Err(self.error("cannot use the topic", code));
            }
            let is_unreachable =
                history.are_all_down && !history.has_interrupted_login && topic.is_none();
            match &history.last {
                Some((_, reason)) if is_unreachable || is_late => {
                    return Err(self.error("cannot reach a broker", reason));
                }
                None if is_late => {
                    return Err(self.error("cannot reach a broker", "none answered in time"));
                }
                _ => wait = REQUEST_TIMEOUT.min(wait * 2),
            }
        }
    }

    /// Does as `connect`, for a topic that must be there. Brokers that are still making a topic say that there is none,
    /// so that answer is believed only after a while.
    pub fn find<C: ClientContext>(
        &self,
        client: &Client<C>,
        serve: impl Fn(),
    ) -> Result<i32, Diagnostic> {
        let given = self.settings.get(PROPAGATION);
        let patience = match given.and_then(|text| text.parse().ok()) {
            Some(milliseconds) => Duration::from_millis(milliseconds),
            None => Duration::from_secs(KAFKA_CONNECT_SECONDS),
        };
        let start = Instant::now();
        loop {
            if let Some(partitions) = self.connect(client, &serve)? {
                return Ok(partitions);
            }
            let absent = format!("{}: there is no such topic", self.address);
            if start.elapsed() >= patience {
                return Err(Diagnostic::unplaced(absent));
            }
            if start.elapsed() >= USUAL_PROPAGATION {
                self.warn(Diagnostic::unplaced(format!(
                    "{absent} yet; waiting up to {patience:?}, in case it is being made"
                )));
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Until its partitions are in use, a broker may not have heard of them yet.
    pub fn set_topic_in_use(&self, is_in_use: bool) {
        locked(&self.history).is_topic_in_use = is_in_use;
    }

    /// Retries a request while its errors are retriable, for up to `RETRY_TIMEOUT`.
    pub fn retry<T>(
        &self,
        what: &str,
        request: impl Fn() -> KafkaResult<T>,
    ) -> Result<T, Diagnostic> {
        let start = Instant::now();
        loop {
            match request() {
                Err(error) if start.elapsed() < RETRY_TIMEOUT => {
                    self.warn_if_retriable(what, &error)?
                }
                answer => return answer.map_err(|error| self.kafka_error(what, &error)),
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Warns if a request takes long, since a client may hear no error while it waits for a leader or a coordinator.
    pub fn warn_if_slow<T>(&self, what: &str, request: impl FnOnce() -> T) -> T {
        thread::scope(|threads| {
            let (_until_answered, answered) = channel::<()>();
            threads.spawn(move || {
                if answered.recv_timeout(REQUEST_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
                    self.warn(self.error(what, "still waiting for a broker"));
                }
            });
            request()
        })
    }

    /// Warns of an error that a retry may get past, and fails at any other.
    pub fn warn_if_retriable(&self, what: &str, error: &KafkaError) -> Result<(), Diagnostic> {
        let code = error.rdkafka_error_code();
        if !code.is_some_and(|code| self.may_pass(code)) {
            return Err(self.kafka_error(what, error));
        }
        self.warn(self.kafka_error(what, error));
        Ok(())
    }

    fn may_pass(&self, code: Code) -> bool {
        let history = locked(&self.history);
        match code {
            Code::Authentication => history.login_refusal.is_none(),
            _ if is_unknown_topic(code) => !history.is_topic_in_use,
            _ => is_retriable(code),
        }
    }

    pub fn kafka_error(&self, what: &str, error: &KafkaError) -> Diagnostic {
        let last = locked(&self.history)
            .last
            .clone()
            .filter(|(code, _)| Some(*code) == error.rdkafka_error_code());
        self.error(
            what,
            last.map_or_else(|| self.settings.explain(error), |(_, reason)| reason),
        )
    }

    pub fn error(&self, what: &str, reason: impl Display) -> Diagnostic {
        Diagnostic::unplaced(format!("{}: {what}: {reason}", self.address))
    }

    /// Whether the brokers have given no error for this long.
    pub fn has_been_healthy(&self, length: Duration) -> bool {
        locked(&self.history)
            .last_error_at
            .is_none_or(|last_error_at| last_error_at.elapsed() >= length)
    }

    fn warn(&self, warning: Diagnostic) {
        let mut history = locked(&self.history);
        history.last_error_at = Some(Instant::now());
        if history.is_connected
            && history
                .last_warning_at
                .is_none_or(|last_warning_at| last_warning_at.elapsed() >= BETWEEN_WARNINGS)
        {
            history.last_warning_at = history.last_error_at;
            self.settings.warn(warning);
        }
    }
}

impl ClientContext for ClientMonitor {
    fn error(&self, error: KafkaError, reason: &str) {
        match error.rdkafka_error_code() {
            None | Some(Code::PartitionEOF) => {}
            Some(Code::AllBrokersDown) => locked(&self.history).are_all_down = true,
            Some(code) => {
                let is_interrupted = is_interrupted_login(code, reason);
                let reason = self.settings.hide(reason);
                let mut history = locked(&self.history);
                history.last = Some((code, reason.clone()));
                history.has_interrupted_login |= is_interrupted;
                if code == Code::Authentication && !is_interrupted {
                    history.login_refusal = Some(reason.clone());
                }
                drop(history);
                if is_interrupted || is_retriable(code) {
                    self.warn(self.error("trying again", reason));
                }
            }
        }
    }
}

impl ConsumerContext for ClientMonitor {}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
