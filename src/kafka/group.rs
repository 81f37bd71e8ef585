//! Membership of a consumer group: the records, the changes of assignment, and the commits.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rdkafka::consumer::{
    BaseConsumer, CommitMode, Consumer as _, ConsumerContext, RebalanceProtocol,
};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use super::batch::RecordBatch;
use super::client::{ClientMonitor, FROM_FOLLOWERS, POLL_INTERVAL, REQUEST_TIMEOUT, locked};
use super::codes::is_stale_member;
use super::commit::Commit;
use super::{ClientSettings, ConsumerOptions, Until};
use crate::syntax::Diagnostic;

const COMMITTING: &str = "cannot commit";

/// Commits by their partition.
pub(super) type Commits = BTreeMap<i32, Commit>;

pub(super) struct GroupMember {
    client: Arc<BaseConsumer<MemberContext>>,
    /// This client asks for the partitions' ends. The member's own requests wait behind its fetches, and miss open transactions.
    watermark_client: OnceLock<KafkaResult<BaseConsumer>>,
    /// How many partitions the topic had at the start.
    pub partitions: i32,
}

/// A change of assignment. The group waits until it is accepted.
#[derive(Clone)]
pub(super) struct Rebalance {
    pub is_assignment: bool,
    pub partitions: Vec<i32>,
}

struct MemberContext {
    monitor: ClientMonitor,
    change: Mutex<Option<Rebalance>>,
    is_leaving: AtomicBool,
}

impl GroupMember {
    /// With `may_wait`, the rules may block on calls or sleeps.
    pub fn connect(
        options: &ConsumerOptions,
        settings: &ClientSettings,
        may_wait: bool,
    ) -> Result<Self, Diagnostic> {
        let ConsumerOptions {
            from: address,
            group: name,
            until,
            ..
        } = options;
        // By default a full queue stops fetching for a second, in which it is emptied ten times over.
        let mut defaults = vec![("fetch.queue.backoff.ms", "10")];
        // One record can close any number of windows. A member that was evicted for their time would be so again.
        if may_wait {
            defaults.push(("max.poll.interval.ms", "86400000"));
        }
        let mut config = settings.config(address, &defaults);
        if *until != Until::Stopped {
            config.remove(FROM_FOLLOWERS);
        }
        config
            .set("group.id", name)
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "false");
        config
            .set("auto.offset.reset", "error")
            .set("enable.partition.eof", "true");
        let monitor = || ClientMonitor::new(address, settings);
        let member = MemberContext {
            monitor: monitor(),
            change: Mutex::default(),
            is_leaving: AtomicBool::new(false),
        };
        let client: BaseConsumer<MemberContext> = config
            .create_with_context(member)
            .map_err(|error| monitor().kafka_error("cannot start", &error))?;
        // Only the first poll waits: while no broker answers, errors may come more often than once an interval.
        let serve = || {
            let mut wait = POLL_INTERVAL;
            while client.poll(std::mem::take(&mut wait)).is_some() {}
        };
        let partitions = client.context().monitor.find(client.client(), serve)?;
        Ok(GroupMember {
            client: Arc::new(client),
            watermark_client: OnceLock::new(),
            partitions,
        })
    }

    pub fn monitor(&self) -> &ClientMonitor {
        &self.client.context().monitor
    }

    fn topic(&self) -> &str {
        &self.monitor().address.topic
    }

    pub fn join(&self) -> Result<(), Diagnostic> {
        self.client
            .subscribe(&[self.topic()])
            .map_err(|error| self.monitor().kafka_error("cannot join the group", &error))
    }

    /// Adds the next thing that comes within the wait, and says whether any did. A change ends the wait at once.
    #[inline]
    pub fn poll(&self, wait: Duration, batch: &mut RecordBatch) -> Result<bool, Diagnostic> {
        match self.client.poll(wait) {
            Some(Ok(record)) => batch.add_record(&record),
            Some(Err(KafkaError::PartitionEOF(id))) => batch.add_end(id, self.position(id)),
            Some(Err(error)) => {
                return self
                    .monitor()
                    .warn_if_retriable("cannot read", &error)
                    .map(|()| false);
            }
            None => return Ok(false),
        }
        Ok(true)
    }

    /// Adds what has come already, until it is full.
    pub fn fill(&self, mut batch: RecordBatch) -> Result<RecordBatch, Diagnostic> {
        while !batch.is_full() && self.poll(Duration::ZERO, &mut batch)? {}
        Ok(batch)
    }

    pub fn change(&self) -> Option<Rebalance> {
        locked(&self.client.context().change).clone()
    }

    /// Whether the partitions that are being taken away may have another owner already.
    pub fn has_lost(&self) -> bool {
        self.client.assignment_lost()
    }

    /// Accepts the change. Partitions that are gained are read from their `starts`, or else from the beginning.
    pub fn accept(&self, starts: &Commits) -> Result<(), Diagnostic> {
        let change = locked(&self.client.context().change).take();
        let accepted = change.map_or(Ok(()), |change| change.accept(&self.client, starts));
        accepted.map_err(|error| {
            self.monitor()
                .kafka_error("cannot follow the group", &error)
        })
    }

    /// The offset of a partition's first record, and that after its last.
    pub fn watermarks(&self, partition: i32) -> KafkaResult<(i64, i64)> {
        self.client
            .fetch_watermarks(self.topic(), partition, REQUEST_TIMEOUT)
    }

    /// Whether the partition's leader answers, and has nothing from this offset on.
    pub fn ends_by(&self, partition: i32, offset: i64) -> Result<bool, Diagnostic> {
        let ClientMonitor {
            address, settings, ..
        } = self.monitor();
        let start = || {
            settings
                .config(address, &[])
                .set("isolation.level", "read_uncommitted")
                .create()
        };
        let answer = self
            .watermark_client
            .get_or_init(start)
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|watermark_client| {
                // Its errors would pile up, and the member hears the same.
                while watermark_client.poll(Duration::ZERO).is_some() {}
                Ok(watermark_client
                    .fetch_watermarks(self.topic(), partition, REQUEST_TIMEOUT)?
                    .1
                    <= offset)
            });
        answer.or_else(|error| {
            self.monitor()
                .warn_if_retriable("cannot find its end", &error)
                .map(|()| false)
        })
    }

    /// The offset after all that has been polled, which counts the markers of transactions too.
    fn position(&self, partition: i32) -> Option<i64> {
        absolute(
            self.client
                .position()
                .ok()?
                .find_partition(self.topic(), partition)?
                .offset(),
        )
    }

    pub fn committed(&self, partitions: &[i32]) -> Result<Commits, Diagnostic> {
        self.monitor().retry("cannot read the group's offsets", || {
            self.fetch_commits(partitions.iter().copied())
        })
    }

    fn fetch_commits(&self, partitions: impl IntoIterator<Item = i32>) -> KafkaResult<Commits> {
        let mut wanted = TopicPartitionList::new();
        for partition in partitions {
            wanted.add_partition(self.topic(), partition);
        }
        let mut commits = Commits::new();
        if wanted.count() > 0 {
            for entry in self
                .client
                .committed_offsets(wanted, REQUEST_TIMEOUT)?
                .elements()
            {
                entry.error()?;
                let commit = |offset| {
                    (
                        entry.partition(),
                        Commit {
                            offset,
                            metadata: entry.metadata().into(),
                        },
                    )
                };
                commits.extend(absolute(entry.offset()).map(commit));
            }
        }
        Ok(commits)
    }

    /// Gives those of the commits that are known to have been made. With `must_know`, the others are known not to be.
    pub fn commit(&self, mut commits: Commits, must_know: bool) -> Result<Commits, Diagnostic> {
        // The commits are read back, since librdkafka reports success unless every partition has failed.
        let partitions: Vec<_> = commits.keys().copied().collect();
        let kept = if must_know {
            let send = || match self.send_commits(&commits) {
                Err(error) if is_stale_member(&error) => Ok(()),
                sent => sent,
            };
            self.monitor()
                .retry(COMMITTING, send)
                .and_then(|()| self.committed(&partitions))?
        } else {
            let kept = self
                .send_commits(&commits)
                .and_then(|()| self.fetch_commits(partitions));
            kept.or_else(|error| {
                self.monitor()
                    .warn_if_retriable(COMMITTING, &error)
                    .map(|()| Commits::new())
            })?
        };
        commits.retain(|partition, commit| kept.get(partition) == Some(commit));
        Ok(commits)
    }

    fn send_commits(&self, commits: &Commits) -> KafkaResult<()> {
        let mut list = TopicPartitionList::new();
        for (&partition, Commit { offset, metadata }) in commits {
            let mut entry = list.add_partition(self.topic(), partition);
            entry.set_metadata(metadata);
            entry.set_offset(Offset::Offset(*offset))?;
        }
        self.monitor()
            .warn_if_slow(COMMITTING, || self.client.commit(&list, CommitMode::Sync))
    }
}

impl Drop for GroupMember {
    /// Leaves the group, so that its partitions move at once.
    fn drop(&mut self) {
        self.client
            .context()
            .is_leaving
            .store(true, Ordering::Relaxed);
        _ = self.accept(&Commits::new());
        _ = self.client.close_queue();
        let start = Instant::now();
        while !self.client.closed() {
            if start.elapsed() > REQUEST_TIMEOUT {
                // Dropping the client would wait for a broker without end.
                return std::mem::forget(self.client.clone());
            }
            self.client.poll(Duration::from_millis(1));
        }
    }
}

impl Rebalance {
    fn accept(&self, client: &BaseConsumer<MemberContext>, starts: &Commits) -> KafkaResult<()> {
        let topic = &client.context().monitor.address.topic;
        let mut list = TopicPartitionList::new();
        for partition in &self.partitions {
            let start = starts
                .get(partition)
                .map_or(Offset::Beginning, |commit| Offset::Offset(commit.offset));
            list.add_partition_offset(topic, *partition, start)?;
        }
        match (
            matches!(client.rebalance_protocol(), RebalanceProtocol::Cooperative),
            self.is_assignment,
        ) {
            (true, true) => client.incremental_assign(&list),
            (true, false) => client.incremental_unassign(&list),
            (false, true) => client.assign(&list),
            (false, false) => client.unassign(),
        }
    }
}

impl ClientContext for MemberContext {
    fn error(&self, error: KafkaError, reason: &str) {
        ClientContext::error(&self.monitor, error, reason);
    }
}

impl ConsumerContext for MemberContext {
    fn rebalance(
        &self,
        client: &BaseConsumer<Self>,
        kind: RDKafkaRespErr,
        list: &mut TopicPartitionList,
    ) {
        let partitions = list
            .elements()
            .iter()
            .map(|entry| entry.partition())
            .collect();
        let change = Rebalance {
            is_assignment: kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS,
            partitions,
        };
        if self.is_leaving.load(Ordering::Relaxed) {
            _ = change.accept(client, &Commits::new());
        } else {
            *locked(&self.change) = Some(change);
        }
    }
}

fn absolute(offset: Offset) -> Option<i64> {
    offset.to_raw().filter(|offset| *offset >= 0)
}
