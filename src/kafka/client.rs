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
            match &history.last {
                Some((Code::Authentication, reason)) => {
                    return Err(self.error("the login was refused", reason));
                }
                Some((_, reason)) if history.are_all_down || is_late => {
                    return Err(self.error("cannot reach a broker", reason));
                }
                None if is_late => {
                    return Err(self.error("cannot reach a broker", "none answered in time"));
                }
                _ => wait = REQUEST_TIMEOUT.min(wait * 2),
            }
        }
    }

    /// Does as `connect`, for a topic that must be there.
    pub fn find<C: ClientContext>(
        &self,
        client: &Client<C>,
        serve: impl Fn(),
    ) -> Result<i32, Diagnostic> {
        let absent = || Diagnostic::unplaced(format!("{}: there is no such topic", self.address));
        self.connect(client, serve)?.ok_or_else(absent)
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
        if !error.rdkafka_error_code().is_some_and(is_retriable) {
            return Err(self.kafka_error(what, error));
        }
        self.warn(self.kafka_error(what, error));
        Ok(())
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
                let reason = self.settings.hide(reason);
                locked(&self.history).last = Some((code, reason.clone()));
                if is_retriable(code) {
                    self.warn(self.error("trying again", reason));
                }
            }
        }
    }
}

impl ConsumerContext for ClientMonitor {}

/// Whether a retry may get past an error.
///
/// Any other error ends the run: after some, such as a batch that does not decompress, librdkafka skips records.
fn is_retriable(code: Code) -> bool {
    use Code::*;
    let of_network = [
        BrokerTransportFailure,
        AllBrokersDown,
        Resolve,
        SSL,
        NetworkException,
        BrokerNotAvailable,
    ];
    let of_time = [
        OperationTimedOut,
        TimedOutQueue,
        RequestTimedOut,
        PollExceeded,
        DestroyBroker,
    ];
    let of_leader = [
        LeaderNotAvailable,
        NotLeaderForPartition,
        OffsetNotAvailable,
        KafkaStorageError,
    ];
    let of_epoch = [FencedLeaderEpoch, UnknownLeaderEpoch, UnstableOffsetCommit];
    let of_coordinator = [
        WaitingForCoordinator,
        NotCoordinator,
        CoordinatorNotAvailable,
        CoordinatorLoadInProgress,
    ];
    [
        &of_network[..],
        &of_time,
        &of_leader,
        &of_epoch,
        &of_coordinator,
        &STALE_MEMBER,
    ]
    .iter()
    .any(|codes| codes.contains(&code))
}

/// Whether the group has refused a member that is out of date, so that a retry is of no use.
pub(super) fn is_stale_member(error: &KafkaError) -> bool {
    error
        .rdkafka_error_code()
        .is_some_and(|code| STALE_MEMBER.contains(&code))
}

const STALE_MEMBER: [Code; 6] = {
    use Code::*;
    [
        RebalanceInProgress,
        UnknownMemberId,
        AssignmentLost,
        StaleMemberEpoch,
        FencedMemberEpoch,
        IllegalGeneration,
    ]
};

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
