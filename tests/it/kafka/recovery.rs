//! Whatever befalls a group, its outputs are those of one run that nothing befell, once repeats are taken out.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;
use itertools::Itertools;
use rdkafka::types::{RDKafkaApiKey as Request, RDKafkaRespErr as Error};

use super::cluster::{Cluster, PARTITIONS, PROMPT, Process, STATE, WATCHFUL, header, value};
use super::topics::PAIRS;

const SPEC: &str = "
$events (time = at, lateness = 3s)

$pattern burst
  SEQ(a{3} xs[], b y) WHERE [k] WITHIN 200 seconds AFTER MATCH SKIP PAST LAST RETURN {first: xs[0].n, last: y.n}

$pattern unanswered
  SEQ(b x, ~(c y)) WHERE [k] WITHIN 60 seconds RETURN {n: x.n}

$pattern clean
  SEQ(c x, ~(a y), b z) WHERE [k] WITHIN 90 seconds RETURN {from: x.n, to: z.n}

$when c (n)
=> seen (n)

$when burst (first, last)
=> alarm (first)
=> alarm (last)";

/// Some events are too late even for the spec's lateness.
const LATE: [&str; 2] = ["--late", "ignore"];
/// A pause in the feeding would else move the clocks, and make the next events late.
const NEVER_IDLE: [&str; 2] = ["--idle", "1h"];
const OFTEN: [&str; 2] = ["--commit-every", "20ms"];
const NEVER: [&str; 2] = ["--commit-every", "1h"];

/// Each with its partition.
static EVENTS: LazyLock<Vec<(i32, String)>> = LazyLock::new(|| {
    let mut random = Rng::with_seed(7);
    let event = |number: i64| {
        let (key, kind) = (
            random.i32(..).rem_euclid(18),
            ["a", "a", "b", "c"][random.usize(..4)],
        );
        let at = 1_700_000_000 + number
            - if random.u8(..40) == 0 {
                30
            } else {
                random.i64(0..4)
            };
        (
            key % PARTITIONS,
            format!(r#"{{"type":"{kind}","k":{key},"n":{number},"at":{at}}}"#),
        )
    };
    (0..3000).map(event).collect()
});

/// The outputs of a run that nothing interrupts, which are those of a file for each partition.
static UNINTERRUPTED: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let cluster = Cluster::new(SPEC);
    cluster.feed(&EVENTS);
    cluster
        .run(&[&LATE[..], &["--drain"]].concat())
        .gives(0, "")
        .says("late events");
    let outputs = outputs(&cluster);
    let of_file = |partition| {
        let lines = EVENTS
            .iter()
            .filter(|(id, _)| *id == partition)
            .map(|(_, json)| json)
            .join("\n");
        cluster
            .scratch
            .pipe(
                lines,
                &[&["stream", "-s", "rules.spec", "--drain"], &LATE[..]].concat(),
            )
            .out
    };
    let of_files = (0..PARTITIONS).map(of_file).join("");
    assert_eq!(
        outputs.values().sorted().collect_vec(),
        of_files.lines().sorted().collect_vec()
    );
    for message in ["unanswered", "clean", "seen", "alarm"] {
        assert!(
            of_files.matches(message).count() > 100,
            "the events hardly test {message}"
        );
    }
    outputs
});

/// By their identity, which never stands for two.
fn outputs(cluster: &Cluster) -> BTreeMap<String, String> {
    let pairs = cluster
        .read("alerts")
        .iter()
        .map(|record| (header(record, "verdict-id"), value(record)))
        .collect_vec();
    let outputs: BTreeMap<_, _> = pairs.iter().cloned().collect();
    assert!(pairs.iter().all(|(id, value)| outputs[id] == *value));
    outputs
}

/// A cluster that gets the events bit by bit.
struct Trial {
    cluster: Cluster,
    protocol: Vec<&'static str>,
    fed: usize,
    random: Rng,
}

impl Trial {
    fn new(seed: u64, protocol: &[&'static str]) -> Self {
        Trial {
            cluster: Cluster::new(SPEC),
            protocol: protocol.into(),
            fed: 0,
            random: Rng::with_seed(seed),
        }
    }

    fn start(&self, args: &[&str]) -> Process {
        self.cluster
            .start(&[&self.protocol, &LATE[..], &NEVER_IDLE, args].concat())
    }

    fn feed(&mut self) {
        let start = self.fed;
        self.fed += self.random.usize(100..250);
        self.cluster.feed(&EVENTS[start..self.fed]);
    }

    fn feed_until_committed(&mut self, process: &mut Process) {
        self.feed();
        process.until("the group catches up", |_| self.cluster.is_caught_up());
    }

    fn feed_until_some_output(&mut self, process: &mut Process) {
        let wanted = self.cluster.count("alerts") + self.random.usize(1..30);
        self.feed();
        process.until("outputs come", |_| self.cluster.count("alerts") >= wanted);
    }

    /// Runs to the end of the events, and gives the number of repeats.
    fn finish(self) -> usize {
        self.cluster.feed(&EVENTS[self.fed..]);
        self.cluster
            .start(&[&self.protocol, &LATE[..], &["--until-end", "--drain"]].concat())
            .end()
            .gives(0, "");
        let (outputs, expected) = (outputs(&self.cluster), &*UNINTERRUPTED);
        let missing = expected
            .iter()
            .filter(|(id, value)| outputs.get(*id) != Some(value))
            .collect_vec();
        let extra = outputs
            .iter()
            .filter(|(id, _)| !expected.contains_key(*id))
            .collect_vec();
        let counts = (missing.len(), extra.len());
        assert_eq!(
            counts,
            (0, 0),
            "first missing: {:?}\nfirst extra: {:?}",
            missing.first(),
            extra.first()
        );
        self.cluster.count("alerts") - outputs.len()
    }
}

#[test]
fn kills_at_random_points_lose_and_invent_nothing() {
    let mut trial = Trial::new(1, &WATCHFUL);
    for pace in [OFTEN, NEVER, OFTEN, OFTEN] {
        let mut process = trial.start(&pace);
        if pace == OFTEN {
            trial.feed_until_committed(&mut process);
        }
        trial.feed_until_some_output(&mut process);
    }
    assert!(
        trial.finish() > 0,
        "no kill fell between an output and its commit"
    );
}

#[test]
fn a_kill_between_a_snapshot_and_its_commit_loses_nothing() {
    let mut trial = Trial::new(2, &WATCHFUL);
    let mut process = trial.start(&OFTEN);
    trial.feed_until_committed(&mut process);
    let refusals = [Error::RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS; 10_000];
    trial
        .cluster
        .mock
        .request_errors(Request::OffsetCommit, &refusals);
    let (commits, chunks) = (trial.cluster.commits(), trial.cluster.count(STATE));
    trial.feed_until_some_output(&mut process);
    process.until("a commit fails", |process| {
        process.said().contains("cannot commit")
    });
    drop(process);
    assert!(trial.cluster.commits() == commits && trial.cluster.count(STATE) > chunks);
    trial
        .cluster
        .mock
        .clear_request_errors(Request::OffsetCommit);
    assert!(trial.finish() > 0);
}

/// The second process takes its partitions' runs from the first, and hands all on when it is left alone.
fn join_and_leave(mut trial: Trial) {
    let mut first = trial.start(&OFTEN);
    trial.feed_until_committed(&mut first);
    let mut second = trial.start(&OFTEN);
    trial.feed();
    second.until("it has a partition", |second| {
        second.said().contains("now reading partition")
    });
    trial.feed_until_committed(&mut second);
    trial.feed_until_some_output(&mut first);
    first.stop().gives(0, "");
    trial.feed_until_committed(&mut second);
    second.stop().gives(0, "");
    trial.finish();
}

#[test]
fn runs_move_with_their_partitions_in_an_eager_rebalance() {
    join_and_leave(Trial::new(3, &WATCHFUL));
}

#[test]
fn runs_move_with_their_partitions_in_a_cooperative_rebalance() {
    join_and_leave(Trial::new(
        4,
        &[
            &WATCHFUL[..],
            &["-X", "partition.assignment.strategy=cooperative-sticky"],
        ]
        .concat(),
    ));
}

#[test]
fn a_member_that_wakes_after_it_was_replaced_spoils_nothing() {
    let mut trial = Trial::new(5, &WATCHFUL);
    let mut sleeper = trial.start(&OFTEN);
    trial.feed_until_committed(&mut sleeper);
    trial.feed_until_some_output(&mut sleeper);
    sleeper.signal("STOP");
    let mut heir = trial.start(&OFTEN);
    trial.feed_until_committed(&mut heir);
    trial.feed_until_committed(&mut heir);
    sleeper.signal("CONT");
    heir.stop().gives(0, "");
    trial.feed_until_committed(&mut sleeper);
    sleeper.stop().gives(0, "");
    trial.finish();
}

#[test]
fn brokers_that_go_down_and_requests_that_fail_are_outlasted() {
    let mut trial = Trial::new(6, &PROMPT);
    let mut process = trial.start(&OFTEN);
    trial.feed_until_committed(&mut process);
    for brokers in [&[1][..], &[1, 2]] {
        trial.feed_until_some_output(&mut process);
        brokers
            .iter()
            .for_each(|id| trial.cluster.mock.broker_down(*id).unwrap());
        process.until("it notices", |process| {
            process.said().contains("warning: kafka://")
        });
        brokers
            .iter()
            .for_each(|id| trial.cluster.mock.broker_up(*id).unwrap());
        trial.feed_until_committed(&mut process);
    }
    // The errors go to whoever asks first, which must not be the test as it feeds.
    process.signal("STOP");
    trial.feed();
    let (cut, mock) = (Error::RD_KAFKA_RESP_ERR__TRANSPORT, &trial.cluster.mock);
    mock.request_errors(
        Request::Produce,
        &[Error::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS, cut, cut],
    );
    mock.request_errors(
        Request::Fetch,
        &[Error::RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION, cut],
    );
    mock.request_errors(
        Request::OffsetCommit,
        &[Error::RD_KAFKA_RESP_ERR_NOT_COORDINATOR, cut],
    );
    process.signal("CONT");
    process.until("the group catches up", |_| trial.cluster.is_caught_up());
    process.stop().gives(0, "");
    trial.finish();
}

#[test]
fn a_stop_does_not_wait_for_brokers_that_are_down() {
    let cluster = Cluster::new(PAIRS);
    let mut process = cluster.start(&[&WATCHFUL[..], &NEVER].concat());
    process.until("it has joined", |process| {
        process.said().contains("now reading")
    });
    [1, 2]
        .into_iter()
        .for_each(|id| cluster.mock.broker_down(id).unwrap());
    process.until("it notices", |process| {
        process.said().contains("warning: kafka://")
    });
    // librdkafka fails a commit soon if it knows that the coordinator is gone, and otherwise holds on to it.
    let ran = process.stop();
    assert!(ran.status == 0 || ran.says("stopped without a last checkpoint").status == 2);
}

#[test]
fn an_idle_partition_s_absences_fire_alike_before_and_after_a_kill() {
    let spec = "$events (time = at)\n$pattern unpaid\n  SEQ(a x, ~(b y)) WHERE [k] WITHIN 1 second RETURN {k: x.k}";
    let events = [(0, "a", 1), (0, "a", 2), (0, "b", 2), (1, "a", 3)];
    let events = events.map(|(id, kind, key)| {
        (
            id,
            format!(r#"{{"type":"{kind}","k":{key},"at":1700000000}}"#),
        )
    });
    let (cluster, drained) = (Cluster::new(spec), Cluster::new(spec));
    [&cluster, &drained]
        .iter()
        .for_each(|cluster| cluster.feed(&events));
    drained.run(&["--drain"]).gives(0, "");

    // Checkpoints are far enough apart for the kill to fall after a move of the clock, and before its snapshot.
    let mut process = cluster.start(
        &[
            &WATCHFUL[..],
            &["--idle", "100ms", "--commit-every", "1500ms"],
        ]
        .concat(),
    );
    process.until("the absences fire", |_| cluster.count("alerts") >= 2);
    drop(process);
    // This would have prevented a match, had the group not known that the clock has moved.
    cluster.feed(&[(0, r#"{"type":"b","k":1,"at":1700000000}"#)]);
    cluster
        .start(&[&WATCHFUL[..], &["--until-end"]].concat())
        .end()
        .gives(2, "")
        .says("events/0:3: the event is");
    assert_eq!(
        (outputs(&cluster).len(), outputs(&cluster)),
        (2, outputs(&drained))
    );
}
