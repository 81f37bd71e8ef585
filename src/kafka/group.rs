//! Membership of a consumer group: the records, the changes of assignment, and the commits.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer as _, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use super::client::{FROM_FOLLOWERS, Listener, MOMENT, REQUEST, is_ousting, locked};
use super::commit::Commit;
use super::handful::Handful;
use super::{ConsumerOptions, Settings, Until};
use crate::syntax::Diagnostic;

const COMMITTING: &str = "cannot commit";

/// Commits by their partition.
pub(super) type Commits = BTreeMap<i32, Commit>;

pub(super) struct Group {
    client: Arc<BaseConsumer<Member>>,
    /// Asks for the partitions' ends. The member's own requests wait behind its fetches, and miss open transactions.
    lookout: OnceLock<KafkaResult<BaseConsumer>>,
    /// How many the topic had at the start.
    pub partitions: i32,
}

/// A change of assignment. The group waits until it is accepted.
#[derive(Clone)]
pub(super) struct Change {
    pub is_gain: bool,
    pub partitions: Vec<i32>,
}

struct Member {
    listener: Listener,
    change: Mutex<Option<Change>>,
    is_leaving: AtomicBool,
}

impl Group {
    /// With `may_wait`, the rules may block on calls or sleeps.
    pub fn connect(options: &ConsumerOptions, settings: &Settings, may_wait: bool) -> Result<Self, Diagnostic> {
        let ConsumerOptions { from: address, group: name, until, .. } = options;
        // By default a full queue stops fetching for a second, in which it is emptied ten times over.
        let mut defaults = vec![("fetch.queue.backoff.ms", "10")];
        // One record can close any number of windows. A member that was ousted for the time they took would do so again.
        defaults.extend(may_wait.then_some(("max.poll.interval.ms", "86400000")));
        let mut config = settings.config(address, &defaults);
        if *until != Until::Stopped {
            config.remove(FROM_FOLLOWERS);
        }
        config.set("group.id", name).set("enable.auto.commit", "false").set("enable.auto.offset.store", "false");
        config.set("auto.offset.reset", "error").set("enable.partition.eof", "true");
        let listener = || Listener::new(address, settings);
        let member = Member { listener: listener(), change: Mutex::default(), is_leaving: AtomicBool::new(false) };
        let client: BaseConsumer<Member> =
            config.create_with_context(member).map_err(|error| listener().failure("cannot start", &error))?;
        // Only the first poll waits: while no broker answers, errors may come more often than once a moment.
        let serve = || {
            let mut wait = MOMENT;
            while client.poll(std::mem::take(&mut wait)).is_some() {}
        };
        let partitions = client.context().listener.find(client.client(), serve)?;
        Ok(Group { client: Arc::new(client), lookout: OnceLock::new(), partitions })
    }

    pub fn listener(&self) -> &Listener {
        &self.client.context().listener
    }

    fn topic(&self) -> &str {
        &self.listener().address.topic
    }

    pub fn join(&self) -> Result<(), Diagnostic> {
        self.client.subscribe(&[self.topic()]).map_err(|error| self.listener().failure("cannot join the group", &error))
    }

    /// Adds the next thing that comes within the wait, and says whether any did. A change ends the wait at once.
    #[inline]
    pub fn poll(&self, wait: Duration, handful: &mut Handful) -> Result<bool, Diagnostic> {
        match self.client.poll(wait) {
            Some(Ok(record)) => handful.add_record(&record),
            Some(Err(KafkaError::PartitionEOF(id))) => handful.add_end(id, self.position(id)),
            Some(Err(error)) => return self.listener().outlast("cannot read", &error).map(|()| false),
            None => return Ok(false),
        }
        Ok(true)
    }

    /// Adds what has come already, until it is full.
    pub fn fill(&self, mut handful: Handful) -> Result<Handful, Diagnostic> {
        while !handful.is_full() && self.poll(Duration::ZERO, &mut handful)? {}
        Ok(handful)
    }

    pub fn change(&self) -> Option<Change> {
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
        accepted.map_err(|error| self.listener().failure("cannot follow the group", &error))
    }

    /// The offset of a partition's first record, and that after its last.
    pub fn extent(&self, partition: i32) -> KafkaResult<(i64, i64)> {
        self.client.fetch_watermarks(self.topic(), partition, REQUEST)
    }

    /// Whether the partition's leader answers, and has nothing from this offset on.
    pub fn ends_by(&self, partition: i32, offset: i64) -> Result<bool, Diagnostic> {
        let Listener { address, settings, .. } = self.listener();
        let start = || settings.config(address, &[]).set("isolation.level", "read_uncommitted").create();
        let answer = self.lookout.get_or_init(start).as_ref().map_err(Clone::clone).and_then(|lookout| {
            // Its errors would pile up, and the member hears the same.
            while lookout.poll(Duration::ZERO).is_some() {}
            Ok(lookout.fetch_watermarks(self.topic(), partition, REQUEST)?.1 <= offset)
        });
        answer.or_else(|error| self.listener().outlast("cannot find its end", &error).map(|()| false))
    }

    /// The offset after all that has been polled, which counts the markers of transactions too.
    fn position(&self, partition: i32) -> Option<i64> {
        absolute(self.client.position().ok()?.find_partition(self.topic(), partition)?.offset())
    }

    pub fn committed(&self, partitions: &[i32]) -> Result<Commits, Diagnostic> {
        self.listener().insist("cannot read the group's offsets", || self.fetch_commits(partitions.iter().copied()))
    }

    fn fetch_commits(&self, partitions: impl IntoIterator<Item = i32>) -> KafkaResult<Commits> {
        let mut wanted = TopicPartitionList::new();
        partitions.into_iter().for_each(|partition| _ = wanted.add_partition(self.topic(), partition));
        let mut commits = Commits::new();
        if wanted.count() > 0 {
            for entry in self.client.committed_offsets(wanted, REQUEST)?.elements() {
                entry.error()?;
                let commit = |offset| (entry.partition(), Commit { offset, metadata: entry.metadata().into() });
                commits.extend(absolute(entry.offset()).map(commit));
            }
        }
        Ok(commits)
    }

    /// Gives those of the commits that are known to have been made. With `must_know`, the others are known not to be.
    pub fn commit(&self, mut commits: Commits, must_know: bool) -> Result<Commits, Diagnostic> {
        // They are read back, since librdkafka reports success unless every partition has failed.
        let partitions: Vec<_> = commits.keys().copied().collect();
        let kept = if must_know {
            let send = || self.send_commits(&commits).or_else(|error| is_ousting(&error).then_some(()).ok_or(error));
            self.listener().insist(COMMITTING, send).and_then(|()| self.committed(&partitions))?
        } else {
            let kept = self.send_commits(&commits).and_then(|()| self.fetch_commits(partitions));
            kept.or_else(|error| self.listener().outlast(COMMITTING, &error).map(|()| Commits::new()))?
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
        self.listener().watch(COMMITTING, || self.client.commit(&list, CommitMode::Sync))
    }
}

impl Drop for Group {
    /// Leaves the group, so that its partitions move at once.
    fn drop(&mut self) {
        self.client.context().is_leaving.store(true, Ordering::Relaxed);
        _ = self.accept(&Commits::new());
        _ = self.client.close_queue();
        let start = Instant::now();
        while !self.client.closed() {
            if start.elapsed() > REQUEST {
                // Dropping the client would wait for a broker without end.
                return std::mem::forget(self.client.clone());
            }
            self.client.poll(Duration::from_millis(1));
        }
    }
}

impl Change {
    fn accept(&self, client: &BaseConsumer<Member>, starts: &Commits) -> KafkaResult<()> {
        let (topic, mut list) = (&client.context().listener.address.topic, TopicPartitionList::new());
        for partition in &self.partitions {
            let start = starts.get(partition).map_or(Offset::Beginning, |commit| Offset::Offset(commit.offset));
            list.add_partition_offset(topic, *partition, start)?;
        }
        match (matches!(client.rebalance_protocol(), RebalanceProtocol::Cooperative), self.is_gain) {
            (true, true) => client.incremental_assign(&list),
            (true, false) => client.incremental_unassign(&list),
            (false, true) => client.assign(&list),
            (false, false) => client.unassign(),
        }
    }
}

impl ClientContext for Member {
    fn error(&self, error: KafkaError, reason: &str) {
        ClientContext::error(&self.listener, error, reason);
    }
}

impl ConsumerContext for Member {
    fn rebalance(&self, client: &BaseConsumer<Self>, kind: RDKafkaRespErr, list: &mut TopicPartitionList) {
        let partitions = list.elements().iter().map(|entry| entry.partition()).collect();
        let change = Change { is_gain: kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS, partitions };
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
