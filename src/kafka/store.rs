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

use super::client::{ClientMonitor, FROM_FOLLOWERS, POLL_INTERVAL, REQUEST_TIMEOUT, RETRY_TIMEOUT};
use super::commit::SnapshotPointer;
use super::{Address, ClientSettings, Producer};
use crate::settings::spelling;
use crate::syntax::Diagnostic;

/// This is half of what brokers allow a record by default.
const CHUNK_BYTES: usize = 512 << 10;
const ZSTD_LEVEL: i32 = 1;

/// The last part of the key that says that the group has made a commit. It outlives the group's offsets.
const STARTED: &str = "started";

pub(super) struct SnapshotStore {
    producer: Producer,
    reader: BaseConsumer<ClientMonitor>,
    chunk_bytes: usize,
}

/// All that the topic holds for one partition of the input.
pub(super) struct SnapshotIndex {
    prefix: String,
    partition: i32,
    /// The key of each chunk that is not deleted, and an offset that it does not lie before.
    chunks: BTreeMap<String, i64>,
    pub is_started: bool,
    /// The size of the last snapshot that was saved, before packing.
    pub saved_bytes: usize,
}

/// An index that is being read, and the chunks of the snapshot that a commit points to.
pub(super) struct SnapshotLoad {
    index: SnapshotIndex,
    /// The offset to read from. There is none if the snapshot is in another topic, or in a partition that this one lacks.
    from: Option<i64>,
    wanted: Option<IndexMap<String, Option<Vec<u8>>>>,
}

impl SnapshotStore {
    /// Makes the topic if it is not there.
    pub fn open(
        address: &Address,
        settings: &ClientSettings,
        group: &str,
        partitions: i32,
    ) -> Result<Self, Diagnostic> {
        let mut config = settings.config(address, &[]);
        config
            .set("group.id", group)
            .set("enable.auto.commit", "false")
            .set("auto.offset.reset", "earliest");
        config
            .set("enable.partition.eof", "true")
            .set("fetch.wait.max.ms", "10")
            .remove(FROM_FOLLOWERS);
        // A topic that the brokers made unasked would not be compacted.
        config.set("allow.auto.create.topics", "false");
        let monitor = || ClientMonitor::new(address, settings);
        let reader: BaseConsumer<ClientMonitor> = config
            .create_with_context(monitor())
            .map_err(|error| monitor().kafka_error("cannot start", &error))?;
        let serve = || drop(reader.poll(POLL_INTERVAL));
        if reader.context().connect(reader.client(), serve)?.is_none() {
            create(&settings.config(address, &[]), &address.topic, partitions).map_err(
                |error| {
                    let error =
                        monitor().kafka_error("cannot make the topic for snapshots", &error);
                    let other = spelling("state_topic")
                        .map(|setting| format!(", or name another with `{setting}`"));
                    error.help(format!(
                        "make it with `cleanup.policy=compact`{}",
                        other.unwrap_or_default()
                    ))
                },
            )?;
            reader.context().find(reader.client(), serve)?;
        }
        let largest = settings
            .get("message.max.bytes")
            .and_then(|bytes| bytes.parse::<usize>().ok());
        let chunk_bytes = largest.map_or(CHUNK_BYTES, |bytes| CHUNK_BYTES.min(bytes / 2));
        Ok(SnapshotStore {
            producer: Producer::connect(address, settings)?,
            reader,
            chunk_bytes,
        })
    }

    fn topic(&self) -> &str {
        &self.reader.context().address.topic
    }

    /// Starts an empty index for a partition of the input, which `load` is to fill.
    pub fn start_load(
        &self,
        prefix: String,
        input_partition: i32,
        pointer: Option<&SnapshotPointer>,
    ) -> SnapshotLoad {
        let partition = pointer.map_or(input_partition % self.producer.partitions, |pointer| {
            pointer.partition
        });
        let index = SnapshotIndex {
            prefix,
            partition,
            chunks: BTreeMap::new(),
            is_started: false,
            saved_bytes: 0,
        };
        let is_here = pointer.is_none_or(|pointer| {
            pointer.topic == self.topic() && partition < self.producer.partitions
        });
        let from = if is_here {
            Some(pointer.map_or(0, |pointer| pointer.from))
        } else {
            None
        };
        let wanted = pointer.map(|pointer| {
            index
                .keys(pointer)
                .into_iter()
                .map(|key| (key, None))
                .collect()
        });
        SnapshotLoad {
            index,
            from,
            wanted,
        }
    }

    /// Fills all the indexes at once, since each partition that is read alone costs a wait for its end.
    pub fn load<'l>(
        &self,
        loads: impl Iterator<Item = &'l mut SnapshotLoad>,
    ) -> Result<(), Diagnostic> {
        const READING: &str = "cannot read snapshots";
        let mut unread = loads
            .filter(|loading| loading.from.is_some())
            .into_group_map_by(|own| own.index.partition);
        let monitor = self.reader.context();
        let mut starts = TopicPartitionList::new();
        for (&partition, loads) in &unread {
            let from = loads
                .iter()
                .filter_map(|loading| loading.from)
                .min()
                .filter(|from| *from > 0);
            let start = from.map_or(Offset::Beginning, Offset::Offset);
            starts
                .add_partition_offset(self.topic(), partition, start)
                .map_err(|error| monitor.kafka_error(READING, &error))?;
        }
        self.reader
            .assign(&starts)
            .map_err(|error| monitor.kafka_error(READING, &error))?;
        let mut last_record_at = Instant::now();
        while !unread.is_empty() {
            match self.reader.poll(POLL_INTERVAL) {
                Some(Ok(record)) => {
                    let key = record
                        .key()
                        .and_then(|key| str::from_utf8(key).ok())
                        .unwrap_or_default();
                    for loading in unread.get_mut(&record.partition()).into_iter().flatten() {
                        loading.take(key, record.offset(), record.payload());
                    }
                    last_record_at = Instant::now();
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => _ = unread.remove(&partition),
                Some(Err(error)) => monitor.warn_if_retriable(READING, &error)?,
                None if last_record_at.elapsed() > RETRY_TIMEOUT => {
                    return Err(monitor.error(READING, "no broker answered in time"));
                }
                None => {}
            }
        }
        self.reader
            .unassign()
            .map_err(|error| monitor.kafka_error(READING, &error))
    }

    /// Queues a snapshot. Its pointer is good once it has been through `locate`.
    pub fn save(
        &self,
        index: &mut SnapshotIndex,
        snapshot: &[u8],
    ) -> Result<SnapshotPointer, Diagnostic> {
        let frame =
            zstd::bulk::compress(snapshot, ZSTD_LEVEL).expect("bytes can be compressed in memory");
        let id = Uuid::new_v4().simple().to_string();
        let chunks = frame.chunks(self.chunk_bytes);
        let pointer = SnapshotPointer {
            topic: self.topic().into(),
            partition: index.partition,
            from: 0,
            id,
            chunks: chunks.len(),
        };
        index.saved_bytes = snapshot.len();
        let floor = index.chunks.values().max().copied().unwrap_or(0);
        for (key, chunk) in index.keys(&pointer).into_iter().zip(chunks) {
            self.producer
                .put(index.partition, key.as_bytes(), Some(chunk))?;
            index.chunks.insert(key, floor);
        }
        Ok(pointer)
    }

    /// Waits for all that was queued, and tells each pointer where its index starts.
    pub fn locate<'a>(
        &self,
        saved: impl Iterator<Item = (&'a mut SnapshotIndex, &'a mut SnapshotPointer)>,
    ) -> Result<(), Diagnostic> {
        self.flush()?;
        let arrived = self.producer.take_offsets();
        for (index, pointer) in saved {
            for (key, offset) in &mut index.chunks {
                *offset = arrived
                    .get(key.as_bytes())
                    .map_or(*offset, |told| *told.max(offset));
            }
            pointer.from = index.chunks.values().min().copied().unwrap_or(0);
        }
        Ok(())
    }

    /// Deletes all but the snapshot that a commit of ours now points to.
    pub fn delete_stale(
        &self,
        index: &mut SnapshotIndex,
        kept: Option<&SnapshotPointer>,
    ) -> Result<(), Diagnostic> {
        if !std::mem::replace(&mut index.is_started, true) {
            self.producer.put(
                index.partition,
                format!("{}{STARTED}", index.prefix).as_bytes(),
                Some(b"1"),
            )?;
        }
        let kept = kept.map(|pointer| index.keys(pointer)).unwrap_or_default();
        for (key, _) in index.chunks.extract_if(.., |key, _| !kept.contains(key)) {
            self.producer.put(index.partition, key.as_bytes(), None)?;
        }
        Ok(())
    }

    pub fn flush(&self) -> Result<(), Diagnostic> {
        self.producer.flush()
    }
}

impl SnapshotLoad {
    fn take(&mut self, key: &str, offset: i64, value: Option<&[u8]>) {
        match (key.strip_prefix(&self.index.prefix), value) {
            (None, _) => {}
            (Some(STARTED), _) => self.index.is_started = true,
            (Some(_), None) => _ = self.index.chunks.remove(key),
            (Some(_), Some(chunk)) => {
                self.index.chunks.insert(key.into(), offset);
                if let Some(wanted) = self.wanted.as_mut().and_then(|wanted| wanted.get_mut(key)) {
                    *wanted = Some(chunk.into());
                }
            }
        }
    }

    /// The index, and the snapshot if it is whole.
    pub fn finish(self) -> (SnapshotIndex, Option<Vec<u8>>) {
        let chunks = self
            .wanted
            .and_then(|wanted| wanted.into_values().collect::<Option<Vec<_>>>());
        (
            self.index,
            chunks.and_then(|chunks| zstd::decode_all(&chunks.concat()[..]).ok()),
        )
    }
}

impl SnapshotIndex {
    fn keys(&self, pointer: &SnapshotPointer) -> Vec<String> {
        (0..pointer.chunks)
            .map(|chunk| format!("{}{}/{chunk}", self.prefix, pointer.id))
            .collect()
    }
}

fn create(config: &ClientConfig, topic: &str, partitions: i32) -> Result<(), KafkaError> {
    const BROKERS_DEFAULT: TopicReplication<'_> = TopicReplication::Fixed(-1);
    // Compaction leaves the open segment alone, and that is 1 GiB by default.
    let topic = NewTopic::new(topic, partitions, BROKERS_DEFAULT)
        .set("cleanup.policy", "compact")
        .set("segment.bytes", "67108864");
    let options = AdminOptions::new()
        .operation_timeout(Some(REQUEST_TIMEOUT))
        .request_timeout(Some(REQUEST_TIMEOUT + Duration::from_secs(2)));
    let admin: AdminClient<_> = config.create()?;
    match pollster::block_on(admin.create_topics([&topic], &options))?.pop() {
        // After a timeout the brokers go on making it.
        None | Some(Ok(_) | Err((_, Code::TopicAlreadyExists | Code::RequestTimedOut))) => Ok(()),
        Some(Err((_, code))) => Err(KafkaError::Global(code)),
    }
}
