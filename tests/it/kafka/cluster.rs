//! A mock cluster with the topics `events`, `alerts` and `dead`, and processes of the group `g` at work on it.

use std::cell::Cell;
use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::message::{Headers, OwnedMessage};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::scratch::{PATIENCE, Ran, Scratch};

pub const PARTITIONS: i32 = 3;
pub const STATE: &str = "verdict-state-g";
const MOMENT: Duration = Duration::from_millis(10);
const REQUEST: Duration = Duration::from_secs(1);

/// The mock lets a member of such a group in at once, and makes those of the classic protocol wait.
pub const PROMPT: [&str; 2] = ["-X", "group.protocol=consumer"];

/// The classic protocol, with a dead member soon missed. A session must outlast the mock's first wait, of 3 s.
pub const WATCHFUL: [&str; 4] = [
    "-X",
    "session.timeout.ms=3500",
    "-X",
    "heartbeat.interval.ms=100",
];

pub struct Cluster {
    pub scratch: Scratch,
    /// The timestamp of the next event that is fed. Ids depend on it, so every cluster starts at the same.
    pub timestamp: Cell<i64>,
    producer: BaseProducer,
    consumer: BaseConsumer,
    pub mock: MockCluster<'static, DefaultProducerContext>,
}

/// Killed when it is dropped.
pub struct Process {
    child: Child,
    stderr: tempfile::NamedTempFile,
}

impl Cluster {
    /// Its folder has the spec as `rules.spec`.
    pub fn new(spec: &str) -> Self {
        let mock = MockCluster::new(2).unwrap();
        // Two partitions of the input share one of the others.
        for (topic, partitions) in [
            ("events", PARTITIONS),
            ("alerts", 2),
            ("dead", 2),
            (STATE, 2),
        ] {
            mock.create_topic(topic, partitions, 1).unwrap();
        }
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", mock.bootstrap_servers())
            .set("reconnect.backoff.max.ms", "100");
        // A request that a broker took down with it would hold up the next for a minute.
        config.set("socket.timeout.ms", "5000");
        let producer = config
            .clone()
            .set("enable.idempotence", "true")
            .create()
            .unwrap();
        config
            .set("group.id", "g")
            .set("enable.auto.commit", "false")
            .set("fetch.wait.max.ms", "10");
        let consumer = config
            .set("auto.offset.reset", "earliest")
            .create()
            .unwrap();
        Cluster {
            scratch: Scratch::new().file("rules.spec", spec),
            timestamp: Cell::new(1_700_000_000_000),
            producer,
            consumer,
            mock,
        }
    }

    pub fn address(&self, topic: &str) -> String {
        format!("kafka://{}/{topic}", self.mock.bootstrap_servers())
    }

    pub fn send<'a>(&self, records: impl IntoIterator<Item = BaseRecord<'a, str, str>>) {
        records.into_iter().for_each(|record| {
            self.producer
                .send(record)
                .map_err(|(error, _)| error)
                .unwrap()
        });
        wait_until("the test's records arrive", || {
            self.producer.flush(MOMENT).is_ok()
        });
    }

    /// Adds events, each to its partition.
    pub fn feed(&self, events: &[(i32, impl AsRef<str>)]) {
        self.send(events.iter().map(|(id, json)| {
            BaseRecord::to("events")
                .partition(*id)
                .timestamp(self.timestamp.replace(self.timestamp.get() + 1))
                .payload(json.as_ref())
        }));
    }

    fn extents(&self, topic: &str) -> Vec<(i64, i64)> {
        let extent = |id| insist(|| self.consumer.fetch_watermarks(topic, id, REQUEST).ok());
        (0..if topic == "events" { PARTITIONS } else { 2 })
            .map(extent)
            .collect()
    }

    /// How many records a topic has been given.
    pub fn count(&self, topic: &str) -> usize {
        self.extents(topic)
            .iter()
            .map(|(_, high)| *high as usize)
            .sum()
    }

    /// All that a topic holds, a partition after another.
    pub fn read(&self, topic: &str) -> Vec<OwnedMessage> {
        let (mut list, mut records, mut count) = (TopicPartitionList::new(), Vec::new(), 0);
        let extents = self.extents(topic);
        for (id, (low, high)) in (0..).zip(&extents) {
            list.add_partition_offset(topic, id, Offset::Offset(*low))
                .unwrap();
            count += (high - low) as usize;
        }
        self.consumer.assign(&list).unwrap();
        while records.len() < count {
            let record = insist(|| Some(self.consumer.poll(MOMENT * 10)?.ok()?.detach()));
            records.extend(
                (record.offset() < extents[record.partition() as usize].1).then_some(record),
            );
        }
        self.consumer.unassign().unwrap();
        records.sort_by_key(|record| (record.partition(), record.offset()));
        records
    }

    pub fn values(&self, topic: &str) -> Vec<String> {
        self.read(topic).iter().map(value).collect()
    }

    /// The group's offset and its metadata, for each partition. The offset is 0 where there is none.
    pub fn commits(&self) -> Vec<(i64, String)> {
        let mut list = TopicPartitionList::new();
        list.add_partition_range("events", 0, PARTITIONS - 1);
        let list = insist(|| self.consumer.committed_offsets(list.clone(), REQUEST).ok());
        let entries = list.elements();
        entries
            .iter()
            .map(|entry| {
                (
                    entry.offset().to_raw().unwrap().max(0),
                    entry.metadata().into(),
                )
            })
            .collect()
    }

    /// Makes a commit for the first partition, in a group that has had no member.
    pub fn commit(&self, offset: i64, metadata: &str) {
        let mut list = TopicPartitionList::new();
        let mut entry = list.add_partition("events", 0);
        entry.set_offset(Offset::Offset(offset)).unwrap();
        entry.set_metadata(metadata);
        self.consumer.commit(&list, CommitMode::Sync).unwrap();
    }

    pub fn is_caught_up(&self) -> bool {
        self.commits()
            .iter()
            .map(|(offset, _)| *offset as usize)
            .sum::<usize>()
            == self.count("events")
    }

    fn command(&self, args: &[&str]) -> Command {
        let (from, to) = (self.address("events"), self.address("alerts"));
        let topics = [
            "stream",
            "-s",
            "rules.spec",
            "--from",
            &from,
            "--to",
            &to,
            "--group",
            "g",
        ];
        let quick = [
            "-X",
            "fetch.wait.max.ms=20",
            "-X",
            "reconnect.backoff.max.ms=100",
        ];
        self.scratch.command(&[&topics[..], &quick, args].concat())
    }

    /// Takes `rules.spec` from `events` to `alerts`, until it is stopped.
    pub fn start(&self, args: &[&str]) -> Process {
        Process::start(self.command(args))
    }

    /// The same, to the end of `events`.
    pub fn run(&self, args: &[&str]) -> Ran {
        self.start(&[&PROMPT[..], &["--until-end"], args].concat())
            .end()
    }
}

impl Process {
    pub fn start(mut command: Command) -> Self {
        let stderr = tempfile::NamedTempFile::new().unwrap();
        let file = File::options().append(true).open(&stderr).unwrap();
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(file);
        Process {
            child: command.spawn().unwrap(),
            stderr,
        }
    }

    pub fn said(&self) -> String {
        std::fs::read_to_string(&self.stderr).unwrap()
    }

    /// Waits for something that it should bring about, and fails at once if it ends instead.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        wait_until(what, || {
            assert!(
                self.child.try_wait().unwrap().is_none(),
                "it ended before {what}: {}",
                self.said()
            );
            holds(self)
        });
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn stop(self) -> Ran {
        self.signal("TERM");
        self.end()
    }

    pub fn end(mut self) -> Ran {
        let status = insist(|| self.child.try_wait().unwrap());
        Ran {
            status: status
                .code()
                .unwrap_or_else(|| panic!("it ended by {status}")),
            out: String::new(),
            err: self.said(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("a process said: {}", self.said());
        }
    }
}

pub fn value(record: &OwnedMessage) -> String {
    String::from_utf8_lossy(record.payload().unwrap()).into()
}

pub fn header(record: &OwnedMessage, name: &str) -> String {
    let header = record
        .headers()
        .unwrap()
        .iter()
        .find(|header| header.key == name)
        .unwrap();
    String::from_utf8_lossy(header.value.unwrap()).into()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(MOMENT);
    }
}

#[track_caller]
fn insist<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let mut answer = None;
    wait_until("there is an answer", || {
        answer = attempt();
        answer.is_some()
    });
    answer.unwrap()
}
