//! What is read of a record, and what a dead letter keeps of it.

use itertools::Itertools;
use rdkafka::Message;
use rdkafka::message::{Header, Headers, OwnedHeaders};
use rdkafka::producer::BaseRecord;

use super::cluster::{Cluster, header, value};
use super::topics::{ECHO, event, output};

#[test]
fn a_dead_letter_keeps_its_own_headers_and_timestamp() {
    let own: [(&str, Option<&[u8]>); 3] = [
        ("trace", Some(b"\xff\x00")),
        ("empty", None),
        ("trace", Some(b"again")),
    ];
    let record = |value, timestamp, headers: &[(&str, Option<&[u8]>)]| {
        let mut all = OwnedHeaders::new();
        for &(key, value) in headers {
            all = all.insert(Header { key, value });
        }
        BaseRecord::to("events")
            .partition(0)
            .payload(value)
            .timestamp(timestamp)
            .headers(all)
    };
    let cluster = Cluster::new(ECHO);
    let good = event("a", 1);
    cluster.send([
        record(good.as_str(), 1_600_000_000_001, &[("good", None)]),
        record("{oops", 1_600_000_000_002, &own),
        record("{bare", 1_600_000_000_003, &[]),
    ]);
    cluster.run(&["--dead-letter", "dead"]).gives(0, "");

    let dead = cluster.read("dead");
    let timestamps = dead
        .iter()
        .map(|record| record.timestamp().to_millis().unwrap());
    assert_eq!(
        timestamps.collect_vec(),
        [1_600_000_000_002, 1_600_000_000_003]
    );
    for (record, own) in dead.iter().zip([&own[..], &[]]) {
        let headers = record.headers().unwrap().iter();
        let headers = headers
            .map(|header| (header.key, header.value))
            .collect_vec();
        let (kept, added) = headers.split_at(own.len());
        assert_eq!(kept, own);
        let added = added.iter().map(|(key, _)| *key).collect_vec();
        assert_eq!(added, ["verdict-id", "verdict-error"]);
    }
}

#[test]
fn json_in_schema_registry_s_frame_is_read_and_nothing_else_in_it() {
    // The second id ends in the byte of a brace.
    let good = [
        format!("\0\0\0\0\x07{}", event("a", 1)),
        format!("\0\0\0\x01{{\n {}", event("a", 2)),
        event("a", 3),
    ];
    let bad = [
        "\0\0\0\0\x07\x02a\x08",
        "\0\0\0\0\x0742",
        "\0\0\0\0\x07",
        "\0\0\0\0\x07{oops",
        "\0\0",
    ];
    let cluster = Cluster::new(ECHO);
    cluster.feed(&good.map(|value| (0, value)));
    cluster.feed(&bad.map(|value| (0, value)));
    cluster.run(&["--dead-letter", "dead"]).gives(0, "");
    assert_eq!(
        cluster.values("alerts"),
        [1, 2, 3].map(|key| output("seen", key))
    );

    let dead = cluster.read("dead");
    assert_eq!(dead.iter().map(value).collect_vec(), bad);
    let names_avro = dead
        .iter()
        .map(|record| header(record, "verdict-error").contains("Avro"));
    assert_eq!(names_avro.collect_vec(), [true, true, true, false, false]);
}
