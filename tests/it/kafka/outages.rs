//! Errors that pass, and topics that change under a run.

use rdkafka::mocking::MockCluster;
use rdkafka::types::{RDKafkaApiKey as Request, RDKafkaRespErr as Error};

use super::cluster::{Cluster, PARTITIONS, PROMPT, Process, STATE};
use super::topics::{ECHO, event, output};
use crate::scratch::Scratch;

#[test]
fn retriable_fetch_errors_are_outlasted_and_skip_nothing() {
    let errors = [
        Error::RD_KAFKA_RESP_ERR_UNKNOWN,
        Error::RD_KAFKA_RESP_ERR_INVALID_MSG,
        Error::RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT,
        Error::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS,
        Error::RD_KAFKA_RESP_ERR_FETCH_SESSION_ID_NOT_FOUND,
        Error::RD_KAFKA_RESP_ERR_INVALID_FETCH_SESSION_EPOCH,
        Error::RD_KAFKA_RESP_ERR_LISTENER_NOT_FOUND,
        Error::RD_KAFKA_RESP_ERR_THROTTLING_QUOTA_EXCEEDED,
        Error::RD_KAFKA_RESP_ERR_INCONSISTENT_TOPIC_ID,
    ];
    let cluster = Cluster::new(ECHO);
    // With one leader, no fetch succeeds before all the errors are used up.
    for partition in 0..PARTITIONS {
        cluster
            .mock
            .partition_leader("events", partition, Some(1))
            .unwrap();
    }
    cluster.feed(&[(0, event("a", 1)), (0, event("a", 2))]);
    cluster.mock.request_errors(Request::Fetch, &errors);
    cluster
        .run(&["-X", "fetch.error.backoff.ms=10"])
        .gives(0, "")
        .says("warning: kafka://");
    assert_eq!(
        cluster.values("alerts"),
        [1, 2].map(|key| output("seen", key))
    );
}

#[test]
fn a_fetch_that_is_not_allowed_stops_the_run() {
    let cluster = Cluster::new(ECHO);
    cluster.feed(&[(0, event("a", 1))]);
    let refusals = [Error::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED; 10];
    cluster.mock.request_errors(Request::Fetch, &refusals);
    cluster.run(&[]).gives(2, "").says("/events: cannot read: ");
}

#[test]
fn a_topic_that_is_still_being_made_is_waited_for() {
    for topic in ["events", "alerts", "dead"] {
        let cluster = Cluster::new(ECHO);
        cluster.feed(&[(0, event("a", 1))]);
        let answer = |error| cluster.mock.topic_error(topic, error).unwrap();
        answer(Error::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
        let args = [
            "--until-end",
            "--dead-letter",
            "dead",
            "-X",
            "topic.metadata.propagation.max.ms=600000",
        ];
        let mut process = cluster.start(&[&PROMPT[..], &args].concat());
        process.until("it waits", |process| {
            process
                .said()
                .contains(&format!("/{topic}: there is no such topic yet"))
        });
        answer(Error::RD_KAFKA_RESP_ERR_NO_ERROR);
        process.end().gives(0, "");
        assert_eq!(cluster.values("alerts"), [output("seen", 1)]);
    }
}

#[test]
fn a_leader_that_has_not_heard_of_its_partition_yet_is_waited_for() {
    let cluster = Cluster::new(ECHO);
    cluster.feed(&[(0, event("a", 1))]);
    let errors = [Error::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART; 12];
    cluster.mock.request_errors(Request::ListOffsets, &errors);
    cluster.run(&[]).gives(0, "");
    assert_eq!(cluster.values("alerts"), [output("seen", 1)]);
}

/// The mock cannot add partitions, so a cluster whose topic has two takes the place of one whose topic has one.
#[test]
fn a_statement_is_checked_again_when_partitions_are_added() {
    let [before, after] = [1, 2].map(|partitions| {
        let mock = MockCluster::new(1).unwrap();
        mock.create_topic("events", partitions, 1).unwrap();
        mock.create_topic(STATE, 1, 1).unwrap();
        mock
    });
    after.broker_down(1).unwrap();
    let spec = "$epl twice\n  select k from iotEvent.win:length(9) group by k having count(*) = 2";
    let scratch = Scratch::new().file("rules.spec", spec);
    let from = format!(
        "kafka://{},{}/events",
        before.bootstrap_servers(),
        after.bootstrap_servers()
    );
    let args = [
        "stream",
        "-s",
        "rules.spec",
        "--from",
        &from,
        "--group",
        "g",
        "--commit-every",
        "1h",
    ];
    let quick = [
        "-X",
        "reconnect.backoff.max.ms=100",
        "-X",
        "topic.metadata.refresh.interval.ms=100",
    ];
    let mut process = Process::start(scratch.command(&[&args[..], &PROMPT, &quick].concat()));
    process.until("it has joined", |process| {
        process.said().contains("now reading partition 0")
    });
    before.broker_down(1).unwrap();
    after.broker_up(1).unwrap();
    process
        .end()
        .gives(2, "")
        .says("would see each partition of the topic alone");
}
