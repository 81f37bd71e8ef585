//! What all clients share: the first contact with a cluster, and telling trouble that passes from trouble that stays.

use std::fmt::Display;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::client::Client;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

use super::{Address, Settings};
use crate::limits::{KAFKA_CONNECT_SECONDS, KAFKA_OUTAGE_SECONDS};
use crate::syntax::Diagnostic;

/// How long one request may take.
pub(super) const REQUEST: Duration = Duration::from_secs(5);
pub(super) const OUTAGE: Duration = Duration::from_secs(KAFKA_OUTAGE_SECONDS);
pub(super) const MOMENT: Duration = Duration::from_millis(100);
/// The property that lets a client read from a follower, whose end is no proof that all has been read.
pub(super) const FROM_FOLLOWERS: &str = "client.rack";
const BETWEEN_WARNINGS: Duration = Duration::from_secs(30);

/// Hears a client's errors, which come apart from the calls that they spoil.
pub(super) struct Listener {
    pub address: Address,
    pub settings: Settings,
    heard: Mutex<Heard>,
}

#[derive(Default)]
struct Heard {
    is_connected: bool,
    /// The last error that said more than that all brokers are down.
    last: Option<(Code, String)>,
    are_all_down: bool,
    troubled: Option<Instant>,
    warned: Option<Instant>,
}

impl Listener {
    pub fn new(address: &Address, settings: &Settings) -> Self {
        Listener { address: address.clone(), settings: settings.clone(), heard: Mutex::default() }
    }

    /// Makes the first contact, and gives the number of the topic's partitions; none if there is no such topic.
    /// `serve` lets the client pass on its errors.
    pub fn connect<C: ClientContext>(&self, client: &Client<C>, serve: impl Fn()) -> Result<Option<i32>, Diagnostic> {
        let (start, mut wait) = (Instant::now(), MOMENT);
        loop {
            let metadata = client.fetch_metadata(Some(&self.address.topic), wait);
            let topic = metadata.as_ref().ok().and_then(|metadata| metadata.topics().first());
            let (error, partitions) = match topic {
                Some(topic) => (topic.error().map(Code::from), topic.partitions().len() as i32),
                None => (Some(Code::OperationTimedOut), 0),
            };
            let is_late = start.elapsed().as_secs() >= KAFKA_CONNECT_SECONDS;
            match error {
                None | Some(Code::UnknownTopicOrPartition) => {
                    locked(&self.heard).is_connected = true;
                    return Ok(Some(partitions).filter(|count| *count > 0));
                }
                Some(code) if !is_passing(code) => return Err(self.error("cannot use the topic", code)),
                Some(_) => serve(),
            }
            let heard = locked(&self.heard);
            match &heard.last {
                Some((Code::Authentication, reason)) => return Err(self.error("the login was refused", reason)),
                Some((_, reason)) if heard.are_all_down || is_late => {
                    return Err(self.error("cannot reach a broker", reason));
                }
                None if is_late => return Err(self.error("cannot reach a broker", "none answered in time")),
                _ => wait = REQUEST.min(wait * 2),
            }
        }
    }

    /// The same, for a topic that must be there.
    pub fn find<C: ClientContext>(&self, client: &Client<C>, serve: impl Fn()) -> Result<i32, Diagnostic> {
        let absent = || Diagnostic::unplaced(format!("{}: there is no such topic", self.address));
        self.connect(client, serve)?.ok_or_else(absent)
    }

    /// Asks again, for as long as an outage may last.
    pub fn insist<T>(&self, what: &str, request: impl Fn() -> KafkaResult<T>) -> Result<T, Diagnostic> {
        let start = Instant::now();
        loop {
            match request() {
                Err(error) if start.elapsed() < OUTAGE => self.outlast(what, &error)?,
                answer => return answer.map_err(|error| self.failure(what, &error)),
            }
            thread::sleep(MOMENT);
        }
    }

    /// Warns if a request takes long, since a client may hear no error while it waits for a leader or a coordinator.
    pub fn watch<T>(&self, what: &str, request: impl FnOnce() -> T) -> T {
        thread::scope(|threads| {
            let (_until_answered, answered) = channel::<()>();
            threads.spawn(move || {
                if answered.recv_timeout(REQUEST) == Err(RecvTimeoutError::Timeout) {
                    self.trouble(self.error(what, "still waiting for a broker"));
                }
            });
            request()
        })
    }

    /// Warns of an error that may pass, and fails at any other.
    pub fn outlast(&self, what: &str, error: &KafkaError) -> Result<(), Diagnostic> {
        if !error.rdkafka_error_code().is_some_and(is_passing) {
            return Err(self.failure(what, error));
        }
        self.trouble(self.failure(what, error));
        Ok(())
    }

    pub fn failure(&self, what: &str, error: &KafkaError) -> Diagnostic {
        let last = locked(&self.heard).last.clone().filter(|(code, _)| Some(*code) == error.rdkafka_error_code());
        self.error(what, last.map_or_else(|| self.settings.explain(error), |(_, reason)| reason))
    }

    pub fn error(&self, what: &str, reason: impl Display) -> Diagnostic {
        Diagnostic::unplaced(format!("{}: {what}: {reason}", self.address))
    }

    /// Whether the brokers have given no trouble for this long.
    pub fn has_been_calm(&self, length: Duration) -> bool {
        locked(&self.heard).troubled.is_none_or(|troubled| troubled.elapsed() >= length)
    }

    fn trouble(&self, warning: Diagnostic) {
        let mut heard = locked(&self.heard);
        heard.troubled = Some(Instant::now());
        if heard.is_connected && heard.warned.is_none_or(|warned| warned.elapsed() >= BETWEEN_WARNINGS) {
            heard.warned = heard.troubled;
            self.settings.warn(warning);
        }
    }
}

impl ClientContext for Listener {
    fn error(&self, error: KafkaError, reason: &str) {
        match error.rdkafka_error_code() {
            None | Some(Code::PartitionEOF) => {}
            Some(Code::AllBrokersDown) => locked(&self.heard).are_all_down = true,
            Some(code) => {
                let reason = self.settings.hide(reason);
                locked(&self.heard).last = Some((code, reason.clone()));
                if is_passing(code) {
                    self.trouble(self.error("trying again", reason));
                }
            }
        }
    }
}

impl ConsumerContext for Listener {}

/// Any other error ends the run: after some, such as a batch that does not decompress, librdkafka skips records.
fn is_passing(code: Code) -> bool {
    use Code::*;
    let of_network = [BrokerTransportFailure, AllBrokersDown, Resolve, SSL, NetworkException, BrokerNotAvailable];
    let of_time = [OperationTimedOut, TimedOutQueue, RequestTimedOut, PollExceeded, DestroyBroker];
    let of_leader = [LeaderNotAvailable, NotLeaderForPartition, OffsetNotAvailable, KafkaStorageError];
    let of_epoch = [FencedLeaderEpoch, UnknownLeaderEpoch, UnstableOffsetCommit];
    let of_coordinator = [WaitingForCoordinator, NotCoordinator, CoordinatorNotAvailable, CoordinatorLoadInProgress];
    [&of_network[..], &of_time, &of_leader, &of_epoch, &of_coordinator, &OF_GROUP]
        .iter()
        .any(|codes| codes.contains(&code))
}

/// Whether the group has refused a member that is out of date, so that asking again is of no use.
pub(super) fn is_ousting(error: &KafkaError) -> bool {
    error.rdkafka_error_code().is_some_and(|code| OF_GROUP.contains(&code))
}

const OF_GROUP: [Code; 6] = {
    use Code::*;
    [RebalanceInProgress, UnknownMemberId, AssignmentLost, StaleMemberEpoch, FencedMemberEpoch, IllegalGeneration]
};

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
