//! The settings of a consumer.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::Address;

/// The settings of a [`Consumer`](super::Consumer). Start from [`ConsumerOptions::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConsumerOptions {
    /// The topic to read.
    pub from: Address,
    /// The topic for the outputs. With none, the caller writes them.
    pub to: Option<Address>,
    /// The consumer group.
    pub group: String,
    /// The topic for snapshots, in the cluster of `from`. It is `verdict-state-GROUP` unless one is given.
    pub state_topic: Option<String>,
    /// What becomes of a record that the stream refuses.
    pub bad_records: BadRecords,
    /// When the run ends.
    pub until: Until,
    /// How long a partition that is caught up waits for a record before its clock moves on.
    pub idle: Duration,
    /// The time between checkpoints.
    pub commit_every: Duration,
    /// Once this is set, the run makes a checkpoint and ends.
    pub stop: Arc<AtomicBool>,
}

impl ConsumerOptions {
    /// The defaults for a group that reads a topic until it is stopped, or meets a bad record.
    pub fn new(from: Address, group: impl Into<String>) -> Self {
        ConsumerOptions {
            from,
            to: None,
            group: group.into(),
            state_topic: None,
            bad_records: BadRecords::Stop,
            until: Until::Stopped,
            idle: Duration::from_secs(10),
            commit_every: Duration::from_secs(5),
            stop: Arc::default(),
        }
    }
}

/// What becomes of a record that a stream refuses.
#[derive(Clone, Debug)]
pub enum BadRecords {
    /// The run ends with an error, and the group stays at that record.
    Stop,
    /// It is passed over with a warning.
    Skip,
    /// It goes to this topic.
    DeadLetter(Address),
}

/// When a [`Consumer`](super::Consumer) ends, unless it is stopped first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// It ends only when it is stopped.
    Stopped,
    /// It ends once the group has committed all that the topic had at the start. Open runs stay with the group.
    End,
    /// It ends as with `End`, and every window closes there.
    Drained,
}
