//! What stops a run, and what it says.

use std::io::{Read, Write};
use std::net::TcpListener;

use itertools::Itertools;
use rdkafka::producer::BaseRecord;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};

use super::cluster::{Cluster, STATE};
use super::topics::{ECHO, PAIRS, event};
use crate::scratch::{Ran, Scratch, pipe};

const PASSWORD: &str = "correct-horse";

fn login(protocol: &str, mechanism: &str) -> String {
    format!(
        "# A login\nsecurity.protocol={protocol}\nsasl.mechanism={mechanism}\nsasl.username=ann\nsasl.password={PASSWORD}\n"
    )
}

/// Runs with the address as the source, and as the sink.
fn at_both_ends(address: &str, config: &str) -> [Ran; 2] {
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

/// The mock has no SASL, so this answers the three requests of a login, the last with a refusal that quotes it.
fn refuse_logins(listener: TcpListener) {
    let numbers = |numbers: &[i16]| {
        numbers
            .iter()
            .flat_map(|number| number.to_be_bytes())
            .collect_vec()
    };
    for mut client in listener.incoming().flatten() {
        let mut length = [0; 4];
        while client.read_exact(&mut length).is_ok() {
            let mut request = vec![0; u32::from_be_bytes(length) as usize];
            _ = client.read_exact(&mut request);
            let body = match request[..4] {
                // ApiVersions: only version 0, which lists itself, Metadata, SaslHandshake and SaslAuthenticate.
                [0, 18, 0, 0] => numbers(&[0, 0, 4, 3, 0, 4, 17, 0, 1, 18, 0, 0, 36, 0, 0]),
                [0, 18, ..] => numbers(&[35, 0, 1, 18, 0, 0]),
                [0, 17, ..] => [numbers(&[0, 0, 1, 5]), b"PLAIN".into()].concat(),
                _ => {
                    let reason = format!("wrong password {PASSWORD}");
                    [
                        numbers(&[58, reason.len() as i16]),
                        reason.into(),
                        vec![0; 4],
                    ]
                    .concat()
                }
            };
            _ = client.write_all(
                &[
                    &(4 + body.len() as u32).to_be_bytes(),
                    &request[4..8],
                    &body,
                ]
                .concat(),
            );
        }
    }
}

#[test]
fn a_refused_login_is_an_error_without_the_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("kafka://{}/events", listener.local_addr().unwrap());
    std::thread::spawn(|| refuse_logins(listener));
    for ran in at_both_ends(&address, &login("sasl_plaintext", "PLAIN")) {
        ran.says("the login was refused: ")
            .says("wrong password ***");
    }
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
