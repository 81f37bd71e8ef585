//! Snapshots in a compacted topic.
//!
//! A snapshot is a zstd frame, cut into chunks with the keys `GROUP/TOPIC/PARTITION/ID/INDEX`. No key is used twice,
//! so neither compaction nor a member that has been replaced can spoil the snapshot that a commit points to.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use itertools::Itertools;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use uuid::Uuid;

use super::client::{FROM_FOLLOWERS, Listener, MOMENT, OUTAGE, REQUEST};
use super::commit::Pointer;
use super::{Address, Producer, Settings};
use crate::limits::KAFKA_CONNECT_SECONDS;
use crate::syntax::Diagnostic;

/// Half of what brokers allow a record by default.
const CHUNK_BYTES: usize = 512 << 10;
const ZSTD_LEVEL: i32 = 1;

/// The last part of the key that says that the group has made a commit. It outlives the group's offsets.
const STARTED: &str = "started";

pub(super) struct Store {
    producer: Producer,
    reader: BaseConsumer<Listener>,
    chunk_bytes: usize,
}

/// All that the topic holds for one partition of the input.
pub(super) struct Shelf {
    prefix: String,
    partition: i32,
    /// The key of each chunk that is not deleted, and an offset that it does not lie before.
    chunks: BTreeMap<String, i64>,
    pub is_started: bool,
    /// The size of the last snapshot that was saved, before packing.
    pub saved_bytes: usize,
}

/// A shelf that is being read, and the chunks of the snapshot that a commit points to.
pub(super) struct Loading {
    shelf: Shelf,
    /// None if the snapshot is in another topic, or in a partition that this one lacks.
    from: Option<i64>,
    wanted: Option<IndexMap<String, Option<Vec<u8>>>>,
}

impl Store {
    /// Makes the topic if it is not there.
    pub fn open(address: &Address, settings: &Settings, group: &str, partitions: i32) -> Result<Self, Diagnostic> {
        let mut config = settings.config(address, &[]);
        config.set("group.id", group).set("enable.auto.commit", "false").set("auto.offset.reset", "earliest");
        config.set("enable.partition.eof", "true").set("fetch.wait.max.ms", "10").remove(FROM_FOLLOWERS);
        // A topic that the brokers made unasked would not be compacted.
        config.set("allow.auto.create.topics", "false");
        let listener = || Listener::new(address, settings);
        let reader: BaseConsumer<Listener> =
            config.create_with_context(listener()).map_err(|error| listener().failure("cannot start", &error))?;
        let is_there =
            || reader.context().connect(reader.client(), || drop(reader.poll(MOMENT))).map(|count| count.is_some());
        if !is_there()? {
            create(&settings.config(address, &[]), &address.topic, partitions).map_err(|error| {
                let failure = listener().failure("cannot make the topic for snapshots", &error);
                failure.help("make it with `cleanup.policy=compact`, or name another with `--state-topic`")
            })?;
            // Other brokers learn of it a little later.
            let start = Instant::now();
            while !is_there()? && start.elapsed().as_secs() < KAFKA_CONNECT_SECONDS {
                std::thread::sleep(MOMENT);
            }
        }
        let largest = settings.get("message.max.bytes").and_then(|bytes| bytes.parse::<usize>().ok());
        let chunk_bytes = largest.map_or(CHUNK_BYTES, |bytes| CHUNK_BYTES.min(bytes / 2));
        Ok(Store { producer: Producer::connect(address, settings)?, reader, chunk_bytes })
    }

    fn topic(&self) -> &str {
        &self.reader.context().address.topic
    }

    /// An empty shelf for the partition `lane` of the input, which `load` is to fill.
    pub fn shelf(&self, prefix: String, lane: i32, pointer: Option<&Pointer>) -> Loading {
        let partition = pointer.map_or(lane % self.producer.partitions, |pointer| pointer.partition);
        let shelf = Shelf { prefix, partition, chunks: BTreeMap::new(), is_started: false, saved_bytes: 0 };
        let is_here =
            pointer.is_none_or(|pointer| pointer.topic == self.topic() && partition < self.producer.partitions);
        let from = is_here.then(|| pointer.map_or(0, |pointer| pointer.from));
        let wanted = pointer.map(|pointer| shelf.keys(pointer).into_iter().map(|key| (key, None)).collect());
        Loading { shelf, from, wanted }
    }

    /// Reads for all the shelves at once, since each partition that is read alone costs a wait for its end.
    pub fn load<'l>(&self, shelves: impl Iterator<Item = &'l mut Loading>) -> Result<(), Diagnostic> {
        const READING: &str = "cannot read snapshots";
        let mut unread = shelves.filter(|loading| loading.from.is_some()).into_group_map_by(|own| own.shelf.partition);
        let (listener, mut starts) = (self.reader.context(), TopicPartitionList::new());
        let added = unread.iter().try_for_each(|(&partition, shelves)| {
            let from = shelves.iter().filter_map(|loading| loading.from).min().filter(|from| *from > 0);
            starts.add_partition_offset(self.topic(), partition, from.map_or(Offset::Beginning, Offset::Offset))
        });
        added.and_then(|()| self.reader.assign(&starts)).map_err(|error| listener.failure(READING, &error))?;
        let mut heard = Instant::now();
        while !unread.is_empty() {
            match self.reader.poll(MOMENT) {
                Some(Ok(record)) => {
                    let key = record.key().and_then(|key| str::from_utf8(key).ok()).unwrap_or_default();
                    for loading in unread.get_mut(&record.partition()).into_iter().flatten() {
                        loading.take(key, record.offset(), record.payload());
                    }
                    heard = Instant::now();
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => _ = unread.remove(&partition),
                Some(Err(error)) => listener.outlast(READING, &error)?,
                None if heard.elapsed() > OUTAGE => return Err(listener.error(READING, "no broker answered in time")),
                None => {}
            }
        }
        self.reader.unassign().map_err(|error| listener.failure(READING, &error))
    }

    /// Queues a snapshot. Its pointer is good once it has been through `locate`.
    pub fn save(&self, shelf: &mut Shelf, snapshot: &[u8]) -> Result<Pointer, Diagnostic> {
        let frame = zstd::bulk::compress(snapshot, ZSTD_LEVEL).expect("bytes can be compressed in memory");
        let (id, chunks) = (Uuid::new_v4().simple().to_string(), frame.chunks(self.chunk_bytes));
        let pointer =
            Pointer { topic: self.topic().into(), partition: shelf.partition, from: 0, id, chunks: chunks.len() };
        shelf.saved_bytes = snapshot.len();
        let floor = shelf.chunks.values().max().copied().unwrap_or(0);
        for (key, chunk) in shelf.keys(&pointer).into_iter().zip(chunks) {
            self.producer.put(shelf.partition, key.as_bytes(), Some(chunk))?;
            shelf.chunks.insert(key, floor);
        }
        Ok(pointer)
    }

    /// Waits for all that was queued, and tells each pointer where its shelf starts.
    pub fn locate<'a>(&self, saved: impl Iterator<Item = (&'a mut Shelf, &'a mut Pointer)>) -> Result<(), Diagnostic> {
        self.flush()?;
        let arrived = self.producer.take_offsets();
        for (shelf, pointer) in saved {
            for (key, offset) in &mut shelf.chunks {
                *offset = arrived.get(key.as_bytes()).map_or(*offset, |told| *told.max(offset));
            }
            pointer.from = shelf.chunks.values().min().copied().unwrap_or(0);
        }
        Ok(())
    }

    /// Deletes all but the snapshot that a commit of ours now points to.
    pub fn sweep(&self, shelf: &mut Shelf, kept: Option<&Pointer>) -> Result<(), Diagnostic> {
        if !std::mem::replace(&mut shelf.is_started, true) {
            self.producer.put(shelf.partition, format!("{}{STARTED}", shelf.prefix).as_bytes(), Some(b"1"))?;
        }
        let kept = kept.map(|pointer| shelf.keys(pointer)).unwrap_or_default();
        let mut stale = shelf.chunks.extract_if(.., |key, _| !kept.contains(key));
        stale.try_for_each(|(key, _)| self.producer.put(shelf.partition, key.as_bytes(), None))
    }

    pub fn flush(&self) -> Result<(), Diagnostic> {
        self.producer.flush()
    }
}

impl Loading {
    fn take(&mut self, key: &str, offset: i64, value: Option<&[u8]>) {
        match (key.strip_prefix(&self.shelf.prefix), value) {
            (None, _) => {}
            (Some(STARTED), _) => self.shelf.is_started = true,
            (Some(_), None) => _ = self.shelf.chunks.remove(key),
            (Some(_), Some(chunk)) => {
                self.shelf.chunks.insert(key.into(), offset);
                if let Some(wanted) = self.wanted.as_mut().and_then(|wanted| wanted.get_mut(key)) {
                    *wanted = Some(chunk.into());
                }
            }
        }
    }

    /// The shelf, and the snapshot if it is whole.
    pub fn finish(self) -> (Shelf, Option<Vec<u8>>) {
        let chunks = self.wanted.and_then(|wanted| wanted.into_values().collect::<Option<Vec<_>>>());
        (self.shelf, chunks.and_then(|chunks| zstd::decode_all(&chunks.concat()[..]).ok()))
    }
}

impl Shelf {
    fn keys(&self, pointer: &Pointer) -> Vec<String> {
        (0..pointer.chunks).map(|index| format!("{}{}/{index}", self.prefix, pointer.id)).collect()
    }
}

fn create(config: &ClientConfig, topic: &str, partitions: i32) -> Result<(), KafkaError> {
    const BROKERS_DEFAULT: TopicReplication<'_> = TopicReplication::Fixed(-1);
    // Compaction leaves the open segment alone, and that is 1 GiB by default.
    let topic = NewTopic::new(topic, partitions, BROKERS_DEFAULT)
        .set("cleanup.policy", "compact")
        .set("segment.bytes", "67108864");
    let options =
        AdminOptions::new().operation_timeout(Some(REQUEST)).request_timeout(Some(REQUEST + Duration::from_secs(2)));
    let admin: AdminClient<_> = config.create()?;
    match pollster::block_on(admin.create_topics([&topic], &options))?.pop() {
        Some(Err((_, code))) if code != Code::TopicAlreadyExists => Err(KafkaError::Global(code)),
        _ => Ok(()),
    }
}
