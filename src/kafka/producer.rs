//! Writes to one topic, and knows when all of it has arrived.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use foldhash::HashMap;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{
    BaseRecord, DeliveryResult, Producer as _, ProducerContext, ThreadedProducer,
};
use rdkafka::{ClientContext, Message};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128;

use super::client::{ClientMonitor, POLL_INTERVAL, locked};
use super::stamp::{Stamp, stamped};
use super::{Address, ClientSettings, batch};
use crate::events::derived_identity;
use crate::events::stream::StreamOutcome;
use crate::settings::spelling;
use crate::syntax::Diagnostic;

const ID_HEADER: &str = "verdict-id";
const ERROR_HEADER: &str = "verdict-error";
const RETRY_DELAY: Duration = Duration::from_millis(1);

/// A topic that outputs go to, each with a `verdict-id` header.
pub struct Producer {
    client: ThreadedProducer<Deliveries>,
    pub(super) partitions: i32,
    /// The salt keeps these outputs' identities apart from those of other writers, whose records have the same positions.
    salt: u128,
}

struct Deliveries {
    monitor: ClientMonitor,
    error: Mutex<Option<KafkaError>>,
    /// Where the records went that were sent with `put`.
    offsets: Mutex<HashMap<Vec<u8>, i64>>,
}

/// A record, and 1 if its offset is wanted.
type OutgoingRecord<'a> = BaseRecord<'a, [u8], [u8], usize>;

impl Producer {
    /// Fails if no broker answers, or if the topic is not there and the brokers do not make it.
    pub fn connect(address: &Address, settings: &ClientSettings) -> Result<Self, Diagnostic> {
        let monitor = || ClientMonitor::new(address, settings);
        let deliveries = Deliveries {
            monitor: monitor(),
            error: Mutex::default(),
            offsets: Mutex::default(),
        };
        let defaults = [
            // Every replica that is in sync acknowledges, and retries keep their order.
            ("acks", "all"),
            ("enable.idempotence", "true"),
            // By default a whole GiB of outputs may wait for the brokers.
            ("queue.buffering.max.kbytes", "65536"),
        ];
        let config = settings.config(address, &defaults);
        let client: ThreadedProducer<Deliveries> = config
            .create_with_context(deliveries)
            .map_err(|error| monitor().kafka_error("cannot start", &error))?;
        let partitions = client
            .context()
            .monitor
            .find(client.client(), || thread::sleep(POLL_INTERVAL))?;
        Ok(Producer {
            client,
            partitions,
            salt: Uuid::new_v4().as_u128(),
        })
    }

    /// Connects a producer whose identities are the same in every process of a group.
    pub(super) fn for_group(
        address: &Address,
        settings: &ClientSettings,
        group: &str,
    ) -> Result<Self, Diagnostic> {
        Ok(Producer {
            salt: xxh3_128(group.as_bytes()),
            ..Self::connect(address, settings)?
        })
    }

    /// Queues the outputs. Those of one `input_partition` go to one partition, in order.
    pub fn send(&self, outcome: &StreamOutcome, input_partition: i32) -> Result<(), Diagnostic> {
        self.send_stamped(outcome, &[], input_partition)
    }

    /// Does as `send`, with a stamp for each output or for none.
    pub(super) fn send_stamped(
        &self,
        outcome: &StreamOutcome,
        stamps: &[Stamp],
        input_partition: i32,
    ) -> Result<(), Diagnostic> {
        for (index, output) in outcome.outputs().enumerate() {
            let id = stamped(output.id, stamps.get(index).copied());
            let headers = self.with_id(OwnedHeaders::new_with_capacity(1), id);
            self.queue(
                self.record(input_partition)
                    .payload(output.json)
                    .headers(headers),
            )?;
        }
        self.check()
    }

    /// Queues a record as it came. Its id and what is wrong with it follow its own `headers`.
    pub(super) fn send_dead_letter(
        &self,
        topic: &str,
        bad: &batch::ConsumedRecord<&[u8]>,
        headers: OwnedHeaders,
        stamp: Option<Stamp>,
        error: &str,
    ) -> Result<(), Diagnostic> {
        let place = format!("{topic}/{}:{}", bad.partition, bad.offset);
        let id = stamped(xxh3_128(place.as_bytes()), stamp);
        let headers = self.with_id(headers, id).insert(Header {
            key: ERROR_HEADER,
            value: Some(error),
        });
        let record = self.record(bad.partition).headers(headers);
        self.queue(OutgoingRecord {
            key: bad.key,
            payload: bad.payload,
            timestamp: bad.milliseconds,
            ..record
        })
    }

    /// Queues the value of a key, or with none, its deletion.
    pub(super) fn put(
        &self,
        input_partition: i32,
        key: &[u8],
        value: Option<&[u8]>,
    ) -> Result<(), Diagnostic> {
        self.queue(OutgoingRecord {
            payload: value,
            delivery_opaque: value.is_some().into(),
            ..self.record(input_partition).key(key)
        })
    }

    /// The offset of each value that has arrived since the last call, where the broker told it.
    pub(super) fn take_offsets(&self) -> HashMap<Vec<u8>, i64> {
        std::mem::take(&mut locked(&self.client.context().offsets))
    }

    /// Waits until the brokers have acknowledged all that was sent. librdkafka gives up after `message.timeout.ms`.
    pub fn flush(&self) -> Result<(), Diagnostic> {
        if self.client.in_flight_count() > 0 {
            self.client
                .context()
                .monitor
                .warn_if_slow("cannot write", || {
                    while self.client.flush(RETRY_DELAY).is_err() {}
                });
        }
        self.check()
    }

    fn record(&self, input_partition: i32) -> OutgoingRecord<'_> {
        let topic = &self.client.context().monitor.address.topic;
        OutgoingRecord::with_opaque_to(topic, 0)
            .partition(input_partition.rem_euclid(self.partitions))
    }

    fn with_id(&self, headers: OwnedHeaders, identity: u128) -> OwnedHeaders {
        let mut buffer = Uuid::encode_buffer();
        let text = Uuid::from_u128(derived_identity(self.salt, identity))
            .simple()
            .encode_lower(&mut buffer);
        headers.insert(Header {
            key: ID_HEADER,
            value: Some(&*text),
        })
    }

    fn queue(&self, mut record: OutgoingRecord<'_>) -> Result<(), Diagnostic> {
        loop {
            match self.client.send(record) {
                Ok(()) => return Ok(()),
                Err((KafkaError::MessageProduction(Code::QueueFull), back))
                    if self.client.in_flight_count() > 0 =>
                {
                    record = back;
                }
                Err((error, _)) => return Err(self.write_error(&error)),
            }
            self.check()?;
            thread::sleep(RETRY_DELAY);
        }
    }

    fn check(&self) -> Result<(), Diagnostic> {
        locked(&self.client.context().error)
            .as_ref()
            .map_or(Ok(()), |error| Err(self.write_error(error)))
    }

    fn write_error(&self, error: &KafkaError) -> Diagnostic {
        let diagnostic = self
            .client
            .context()
            .monitor
            .kafka_error("cannot write", error);
        if error.rdkafka_error_code() != Some(Code::MessageSizeTooLarge) {
            return diagnostic;
        }
        let setting = spelling("properties")
            .map(|setting| setting + " ")
            .unwrap_or_default();
        diagnostic.help(format!(
            "raise `{setting}message.max.bytes` and the topic's `max.message.bytes`"
        ))
    }
}

impl ClientContext for Deliveries {
    fn error(&self, error: KafkaError, reason: &str) {
        ClientContext::error(&self.monitor, error, reason);
    }
}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, wants_offset: usize) {
        match result {
            Ok(record) if wants_offset > 0 => {
                locked(&self.offsets)
                    .insert(record.key().unwrap_or_default().into(), record.offset());
            }
            Ok(_) => {}
            Err((error, _)) => _ = locked(&self.error).get_or_insert_with(|| error.clone()),
        }
    }
}
