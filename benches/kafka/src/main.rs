//! `serve TOPIC:PARTITIONS… < RECORDS` starts a mock cluster, gives the first topic each line's `PARTITION JSON` up to
//! an empty line, prints its brokers, and runs until stdin ends.
//!
//! `consume BROKERS TOPIC GROUP PARTITIONS` reads a topic to its end, and prints its records and their bytes.

use std::error::Error;
use std::io::{self, BufRead};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message};

type Fallible = Result<(), Box<dyn Error>>;

fn main() -> Fallible {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match &args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve", topics @ ..] => serve(topics),
        ["consume", brokers, topic, group, partitions] => {
            consume(brokers, topic, group, partitions.parse()?)
        }
        _ => Err("expected `serve` or `consume`".into()),
    }
}

fn serve(topics: &[&str]) -> Fallible {
    let cluster = MockCluster::new(1)?;
    let topics: Vec<_> = topics
        .iter()
        .filter_map(|topic| topic.split_once(':'))
        .collect();
    for (name, partitions) in &topics {
        cluster.create_topic(name, partitions.parse()?, 1)?;
    }
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", cluster.bootstrap_servers())
        .set("queue.buffering.max.messages", "0");
    let producer: BaseProducer = config
        .set("linger.ms", "500")
        .set("enable.idempotence", "true")
        .create()?;
    let mut lines = io::stdin().lock().lines().map_while(Result::ok);
    for line in lines.by_ref().take_while(|line| !line.is_empty()) {
        let (partition, json) = line.split_once(' ').ok_or("expected a partition")?;
        let record = BaseRecord::<str, str>::to(topics[0].0)
            .partition(partition.parse()?)
            .payload(json);
        producer.send(record).map_err(|(error, _)| error)?;
    }
    producer.flush(Duration::from_secs(60))?;
    println!("{}", cluster.bootstrap_servers());
    lines.for_each(drop);
    Ok(())
}

fn consume(brokers: &str, topic: &str, group: &str, mut partitions: usize) -> Fallible {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", brokers)
        .set("group.id", group)
        .set("group.protocol", "consumer");
    config
        .set("auto.offset.reset", "earliest")
        .set("enable.auto.commit", "false")
        .set("enable.partition.eof", "true");
    config
        .set("enable.auto.offset.store", "false")
        .set("fetch.queue.backoff.ms", "10")
        .set("fetch.wait.max.ms", "10");
    let consumer: BaseConsumer = config.create()?;
    consumer.subscribe(&[topic])?;
    let (mut records, mut bytes) = (0, 0);
    while partitions > 0 {
        match consumer.poll(Duration::from_millis(100)) {
            Some(Ok(record)) => {
                (records, bytes) = (records + 1, bytes + record.payload().map_or(0, <[u8]>::len))
            }
            Some(Err(KafkaError::PartitionEOF(_))) => partitions -= 1,
            Some(Err(error)) => return Err(error.into()),
            None => {}
        }
    }
    println!("{records} {bytes}");
    Ok(())
}
