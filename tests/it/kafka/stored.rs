//! A consumer takes over from the very bytes that the first release left in a group's commits and its state topic.
//!
//! In `kafka.json`, partition 0 has a snapshot in several chunks and the time of its last record. Partition 1 has had
//! no record. Partition 2 has a snapshot, and its idle clock has moved since. The state topic also has the marks that
//! the group has started, and older snapshots with their tombstones. `kafka-stateless.json` is of a spec with no state.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use serde::Deserialize;

use super::cluster::{Cluster, PROMPT, STATE, header, value};
use crate::scratch::PATIENCE;
use crate::stored::{assert_as_released, sample};

#[derive(Deserialize)]
struct Sample {
    spec: String,
    /// Each with its partition.
    events: Vec<(i32, String)>,
    /// The offset and the metadata of each partition.
    commits: Vec<(i64, String)>,
    /// Each record's partition, key and value in base64. A tombstone has no value.
    state: Vec<(i32, String, Option<String>)>,
}

impl Sample {
    fn read(name: &str) -> Self {
        serde_json::from_slice(&sample(name)).unwrap()
    }

    /// A cluster with its events and its state topic, each record at the offset that it had.
    fn cluster(&self) -> Cluster {
        let cluster = Cluster::new(&self.spec);
        cluster.feed(&self.events);
        let producer: BaseProducer = config(&cluster)
            .set("enable.idempotence", "true")
            .create()
            .unwrap();
        for (partition, key, value) in &self.state {
            let bytes = value
                .as_ref()
                .map(|value| BASE64_STANDARD.decode(value).unwrap());
            let mut record = BaseRecord::to(STATE).partition(*partition).key(key);
            record.payload = bytes.as_ref();
            producer.send(record).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
        cluster
    }

    /// The same, with its commits.
    fn committed_cluster(&self) -> Cluster {
        let cluster = self.cluster();
        let mut list = TopicPartitionList::new();
        for (partition, (offset, metadata)) in (0..).zip(&self.commits) {
            let mut entry = list.add_partition("events", partition);
            entry.set_offset(Offset::Offset(*offset)).unwrap();
            entry.set_metadata(metadata);
        }
        let consumer: BaseConsumer = config(&cluster).set("group.id", "g").create().unwrap();
        consumer.commit(&list, CommitMode::Sync).unwrap();
        cluster
    }
}

fn config(cluster: &Cluster) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", cluster.mock.bootstrap_servers());
    config
}

/// Each with its identity, by which receivers drop repeats.
fn outputs(cluster: &Cluster) -> Vec<String> {
    let records = cluster.read("alerts");
    records
        .iter()
        .map(|record| format!("{} {}", value(record), header(record, "verdict-id")))
        .sorted()
        .collect()
}

#[test]
fn open_matches_are_completed_and_a_moved_clock_stays_moved() {
    let cluster = Sample::read("kafka.json").committed_cluster();
    cluster.feed(&[
        (0, r#"{"type":"paid","k":1,"at":1700000005}"#),
        (0, r#"{"type":"paid","k":2,"at":1700000005}"#),
        (1, r#"{"type":"placed","k":4,"at":1700000005}"#),
        // This would be in time to prevent a match, had the clock not moved.
        (2, r#"{"type":"pong","k":3,"at":1700000000}"#),
        (2, r#"{"type":"paid","k":3,"at":1700000009}"#),
    ]);
    let ran = cluster.run(&["--late", "ignore", "--drain"]).gives(0, "");
    assert!(
        !ran.err.contains("no runs are open") && !ran.err.contains("dropped"),
        "{}",
        ran.err
    );
    assert_as_released("kafka.expected", &outputs(&cluster));
}

/// Only the commits say since when the partitions have been idle.
#[test]
fn absences_fire_with_no_further_record() {
    let cluster = Sample::read("kafka.json").committed_cluster();
    let mut process =
        cluster.start(&[&PROMPT[..], &["--idle", "100ms", "--commit-every", "20ms"]].concat());
    process.until("the absences fire", |_| cluster.count("alerts") >= 4);
    process.stop().gives(0, "");
    assert_as_released("kafka-idle.expected", &outputs(&cluster));
}

#[test]
fn the_state_topic_shows_that_offsets_have_expired() {
    let cluster = Sample::read("kafka.json").cluster();
    cluster
        .run(&[])
        .gives(2, "")
        .says("the group has read it before");
}

#[test]
fn a_group_without_state_goes_on_at_its_offsets() {
    let cluster = Sample::read("kafka-stateless.json").committed_cluster();
    cluster.feed(&[(0, r#"{"type":"placed","k":2}"#)]);
    cluster.run(&[]).gives(0, "");
    assert_as_released("kafka-stateless.expected", &outputs(&cluster));
}
