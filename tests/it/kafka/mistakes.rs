//! What stops a run, and what it says.

use std::net::TcpListener;

use rdkafka::producer::BaseRecord;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};

use super::cluster::{Cluster, STATE};
use super::topics::{ECHO, PAIRS, event};
use crate::scratch::{Ran, Scratch, pipe};

pub const PASSWORD: &str = "correct-horse";

pub fn login(protocol: &str, mechanism: &str) -> String {
    format!(
        "# A login\nsecurity.protocol={protocol}\nsasl.mechanism={mechanism}\nsasl.username=ann\nsasl.password={PASSWORD}\n"
    )
}

/// Runs with the address as the source, and as the sink.
pub fn at_both_ends(address: &str, config: &str) -> [Ran; 2] {
    let scratch = Scratch::new().file("client.properties", config);
    [&["--group", "g", "--from"][..], &["--to"]].map(|end| {
        let ran = scratch.run(
            &[
                &["match", "SEQ(a x)", "--kafka-config", "client.properties"],
                end,
                &[address],
            ]
            .concat(),
        );
        assert!(!ran.err.contains(PASSWORD), "{}", ran.err);
        ran.gives(2, "")
    })
}

fn closed_port() -> String {
    format!(
        "kafka://{}/events",
        TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
    )
}

#[test]
fn an_unreachable_broker_is_one_error_with_or_without_tls_and_sasl() {
    for config in [
        String::new(),
        login("sasl_ssl", "SCRAM-SHA-512"),
        login("sasl_plaintext", "PLAIN"),
    ] {
        for ran in at_both_ends(&closed_port(), &config) {
            assert_eq!(
                ran.says("/events: cannot reach a broker: ")
                    .says("refused")
                    .err
                    .lines()
                    .count(),
                1
            );
        }
    }
}

#[test]
fn acknowledgements_cannot_be_weakened_by_any_name() {
    let properties = [
        "acks=0",
        "acks = 1",
        "topic.acks=0",
        "request.required.acks=0",
        "topic.request.required.acks=1",
        "enable.idempotence=false",
        "enable.idempotence=0",
        "enable.idempotence=",
    ];
    let address = closed_port();
    for property in properties {
        for ran in at_both_ends(&address, &format!("\u{feff}# Quick\r\n{property}\r\n")) {
            ran.says("client.properties:2: `")
                .says("outputs could be lost");
        }
        pipe("", &["match", "SEQ(a x)", "--to", &address, "-X", property])
            .gives(2, "")
            .says("outputs could be lost");
    }
}

#[test]
fn acknowledgements_may_be_set_to_what_they_are() {
    let cluster = Cluster::new(ECHO);
    let config = "acks=all\ntopic.request.required.acks=-1\nenable.idempotence=True";
    std::fs::write(cluster.scratch.path("client.properties"), config).unwrap();
    cluster.feed(&[(0, event("a", 1))]);
    cluster
        .run(&["--kafka-config", "client.properties"])
        .gives(0, "");
    assert_eq!(cluster.count("alerts"), 1);
}

#[test]
fn a_wrong_setting_is_refused_by_its_line_and_not_repeated() {
    let cases = [
        (
            format!("\nsasl.password {PASSWORD}"),
            "client.properties:2: expected `key=value`",
        ),
        (
            format!("sasl.password: {PASSWORD}=="),
            "client.properties:1: expected `key=value`",
        ),
        (
            format!("sasl.pasword={PASSWORD}"),
            "No such configuration property: \"sasl.pasword\"",
        ),
        (
            "enable.auto.commit=true".into(),
            "`enable.auto.commit` cannot be set",
        ),
    ];
    for (config, error) in cases {
        _ = at_both_ends(&closed_port(), &config).map(|ran| ran.says(error));
    }
    let address = closed_port().replace("//", &format!("//ann:{PASSWORD}@"));
    _ = at_both_ends(&address, "").map(|ran| ran.says("holds no login"));
}

#[test]
fn flags_that_cannot_work_are_refused_before_any_contact() {
    let topic = &closed_port();
    let cases = [
        (&["--from", topic][..], "needs `--group NAME`"),
        (&[topic], "read it with `--from"),
        (&["--to", "out.ndjson"], "is not the address of a topic"),
        (
            &["--to", &format!("{topic}/more")],
            "is not the name of a topic",
        ),
        (
            &["--from", topic, "--group", "g", "day.ndjson"],
            "and not both",
        ),
        (
            &["--from", topic, "--group", "g", "--drain"],
            "without `--until-end`",
        ),
        (
            &["--from", topic, "--group", "g", "--to", topic],
            "is named twice",
        ),
        (
            &["--from", topic, "--group", "g", "--dead-letter", "events"],
            "is named twice",
        ),
    ];
    for (args, error) in cases {
        pipe("", &[&["match", "SEQ(a x)"], args].concat())
            .gives(2, "")
            .says(error);
    }
}

#[test]
fn an_absent_topic_is_an_error() {
    let cluster = Cluster::new(ECHO);
    let ran = cluster.scratch.run(&[
        "match",
        "SEQ(a x)",
        "--group",
        "g",
        "--from",
        &cluster.address("evnets"),
        "-X",
        "topic.metadata.propagation.max.ms=100",
    ]);
    ran.gives(2, "").says("/evnets: there is no such topic");
}

#[test]
fn a_missing_snapshot_is_an_error() {
    let cluster = Cluster::new(PAIRS);
    cluster.feed(&[(0, event("a", 1))]);
    cluster.run(&[]).gives(0, "");
    push_out(&cluster, STATE);
    cluster
        .run(&[])
        .gives(2, "")
        .says("partition 0: its snapshot, which was in the topic `verdict-state-g`, is missing");
}

#[test]
fn an_expired_offset_is_an_error() {
    let cluster = Cluster::new(ECHO);
    cluster.feed(&[(0, event("a", 1))]);
    cluster.commit(0, "");
    push_out(&cluster, "events");
    cluster
        .run(&[])
        .gives(2, "")
        .says("partition 0: the group is at offset 0, and the topic now has only");
}

#[test]
fn a_group_that_has_lost_its_offsets_does_not_start_again_unasked() {
    let cluster = Cluster::new(PAIRS);
    cluster.send([BaseRecord::to(STATE)
        .partition(1)
        .key("g/events/1/started")
        .payload("1")]);
    cluster
        .run(&[])
        .gives(2, "")
        .says("partition 1: the group has read it before");
}

#[test]
fn a_later_release_s_commit_is_left_alone() {
    let cluster = Cluster::new(PAIRS);
    cluster.commit(0, "verdict/2 {}");
    cluster.run(&[]).gives(2, "").says("a later release");
    assert_eq!(cluster.commits()[0].1, "verdict/2 {}");
}

#[test]
fn an_output_that_is_refused_is_not_committed() {
    let cluster = Cluster::new(ECHO);
    cluster.feed(&[(0, event("a", 1))]);
    cluster.mock.request_errors(
        RDKafkaApiKey::Produce,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE],
    );
    cluster
        .run(&[])
        .gives(2, "")
        .says("/alerts: cannot write: ")
        .says("message.max.bytes");
    assert_eq!(cluster.commits()[0].0, 0);
    cluster.run(&[]).gives(0, "");
    assert_eq!(cluster.count("alerts"), 1);
}

/// The mock keeps the last 5 MiB of a partition.
fn push_out(cluster: &Cluster, topic: &str) {
    let filler = "0".repeat(900_000);
    cluster.send((0..7).map(|_| {
        BaseRecord::to(topic)
            .partition(0)
            .key("filler")
            .payload(filler.as_str())
    }));
}
