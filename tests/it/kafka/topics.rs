//! Reading and writing topics when nothing fails.

use itertools::Itertools;
use rdkafka::Message;
use rdkafka::producer::BaseRecord;

use super::cluster::{Cluster, PROMPT, STATE, header, value};

pub const PAIRS: &str = "
$pattern paired
  SEQ(a x, b y) WHERE [k] RETURN {k: x.k}";
pub const ECHO: &str = "$when a (k)\n=> seen (k)";

pub fn event(kind: &str, key: usize) -> String {
    format!(r#"{{"type":"{kind}","k":{key}}}"#)
}

pub fn output(message: &str, key: usize) -> String {
    format!(r#"{{"message":"{message}","args":{{"k":{key}}}}}"#)
}

#[test]
fn rules_without_state_need_no_topic_for_it_and_go_on_where_they_stopped() {
    let cluster = Cluster::new(ECHO);
    cluster.feed(&[(0, event("a", 1)), (0, event("b", 2)), (1, event("a", 3))]);
    cluster
        .run(&["--state-topic", "absent"])
        .gives(0, "")
        .says_nothing();
    cluster.feed(&[(0, event("a", 4))]);
    cluster
        .run(&["--state-topic", "absent"])
        .gives(0, "")
        .says_nothing();
    assert_eq!(
        cluster.values("alerts"),
        [1, 4, 3].map(|key| output("seen", key))
    );
}

#[test]
fn match_reads_a_topic_by_its_timestamps_and_skips_tombstones() {
    let cluster = Cluster::new("");
    let events = [("a", 1, 0), ("a", 2, 1), ("b", 2, 60), ("b", 1, 61)]
        .map(|(kind, key, at)| (event(kind, key), at));
    let record = |second: i64| {
        BaseRecord::to("events")
            .partition(1)
            .timestamp((1_700_000_000 + second) * 1000)
    };
    cluster.send(
        [record(0).key("gone")].into_iter().chain(
            events
                .iter()
                .map(|(json, at)| record(*at).payload(json.as_str())),
        ),
    );
    let (pattern, from) = (
        "SEQ(a x, b y) WHERE [k] WITHIN 1 minute RETURN x.k",
        cluster.address("events"),
    );
    let args = [
        "match",
        pattern,
        "--from",
        &from,
        "--group",
        "g",
        "--until-end",
    ];
    cluster
        .scratch
        .run(&[&args[..], &PROMPT].concat())
        .gives(0, "2\n");
}

#[test]
fn a_pipe_goes_to_a_topic_in_every_codec_and_comes_back() {
    let (cluster, codecs) = (
        Cluster::new(ECHO),
        ["none", "gzip", "snappy", "lz4", "zstd"],
    );
    let lines = |codec| {
        (0..50)
            .map(move |key| event("a", codec * 100 + key) + "\n")
            .collect::<String>()
    };
    for (index, codec) in codecs.iter().enumerate() {
        let (to, codec) = (
            cluster.address("events"),
            format!("compression.type={codec}"),
        );
        let ran = cluster.scratch.pipe(
            lines(index),
            &["match", "SEQ(a x) RETURN x", "--to", &to, "-X", &codec],
        );
        ran.gives(0, "").says_nothing();
    }
    let written = cluster.read("events");
    assert_eq!(
        written.iter().map(|record| value(record) + "\n").join(""),
        (0..codecs.len()).map(lines).join("")
    );
    assert!(
        written
            .iter()
            .map(|record| header(record, "verdict-id"))
            .all_unique()
    );
    cluster.run(&[]).gives(0, "");
    assert_eq!(cluster.count("alerts"), written.len());
}

#[test]
fn a_bad_record_stops_the_group_there_until_it_has_somewhere_to_go() {
    let cluster = Cluster::new(PAIRS);
    let (first, last) = (event("a", 1), event("b", 1));
    cluster.send([&first, "{oops", &last].map(|json| {
        BaseRecord::to("events")
            .partition(2)
            .key("k1")
            .payload(json)
    }));
    cluster
        .run(&[])
        .gives(2, "")
        .says("/events: partition 2, offset 1: ")
        .says("--dead-letter");
    assert_eq!((cluster.commits()[2].0, cluster.count("alerts")), (1, 0));

    cluster.run(&["--dead-letter", "dead"]).gives(0, "");
    assert_eq!(cluster.values("alerts"), [output("paired", 1)]);
    let [dead] = &cluster.read("dead")[..] else {
        panic!("there is not one dead letter")
    };
    assert_eq!(
        (dead.key(), value(dead).as_str()),
        (Some(&b"k1"[..]), "{oops")
    );
    assert!(header(dead, "verdict-error").contains("partition 2, offset 1"));
}

#[test]
fn a_snapshot_goes_in_chunks_and_only_the_last_is_kept() {
    let (cluster, mut random) = (Cluster::new(PAIRS), fastrand::Rng::with_seed(1));
    let keys = (0..600).map(|_| random.usize(..1 << 31)).collect_vec();
    for (kind, keys) in [("a", &keys[..300]), ("a", &keys[300..]), ("b", &keys[..])] {
        cluster.feed(&keys.iter().map(|key| (0, event(kind, *key))).collect_vec());
        cluster.run(&["-X", "message.max.bytes=2000"]).gives(0, "");
    }
    assert_eq!(
        cluster.values("alerts"),
        keys.iter().map(|key| output("paired", *key)).collect_vec()
    );

    let records = cluster.read(STATE);
    assert!(
        records
            .iter()
            .filter_map(Message::payload)
            .filter(|chunk| chunk.len() == 1000)
            .count()
            > 4
    );
    let compacted = records
        .iter()
        .rev()
        .unique_by(|record| record.key())
        .filter(|record| record.payload().is_some());
    let keys = compacted.map(|record| str::from_utf8(record.key().unwrap()).unwrap());
    let ids = keys
        .filter(|key| !key.ends_with("/started"))
        .map(|key| key.split('/').nth(3).unwrap())
        .unique();
    assert!(
        cluster.commits()[0]
            .1
            .contains(ids.exactly_one().ok().unwrap())
    );
}

#[test]
fn editing_one_pattern_resets_only_that_one() {
    let other =
        |steps| format!("{PAIRS}\n$pattern other\n  SEQ({steps}) WHERE [k] RETURN {{k: x.k}}");
    let cluster = Cluster::new(&other("a x, b y"));
    cluster.feed(&[(0, event("a", 1))]);
    cluster.run(&[]).gives(0, "").says("stays with the group");
    std::fs::write(cluster.scratch.path("rules.spec"), other("a x, b z")).unwrap();
    cluster.feed(&[(0, event("b", 1))]);
    cluster
        .run(&[])
        .gives(0, "")
        .says("partition 0: the pattern `other` has changed or gone");
    assert_eq!(cluster.values("alerts"), [output("paired", 1)]);
}

#[test]
fn a_key_in_two_partitions_is_an_error() {
    let cluster = Cluster::new(PAIRS);
    cluster.feed(&[(0, event("a", 7)), (1, event("b", 7))]);
    cluster
        .run(&["--commit-every", "1h"])
        .gives(2, "")
        .says(r#"the events with k = "7" are in two partitions"#)
        .says("`--split-keys`");
    cluster.run(&["--split-keys"]).gives(0, "");
    assert_eq!(cluster.count("alerts"), 0);
}

#[test]
fn a_key_s_partition_is_known_after_a_restart() {
    let cluster = Cluster::new(PAIRS);
    cluster.feed(&[(1, event("a", 7))]);
    cluster.run(&[]).gives(0, "");
    cluster.feed(&[(0, event("b", 7))]);
    cluster.run(&[]).gives(2, "").says("are in two partitions");
}

#[test]
fn a_drained_group_takes_the_next_events_in_time() {
    let cluster = Cluster::new(
        "$events (time = at)\n$pattern paired\n  SEQ(a x, b y) WHERE [k] WITHIN 1 hour RETURN {k: x.k}",
    );
    let timed = |kind, key, at| {
        (
            0,
            format!(
                r#"{{"type":"{kind}","k":{key},"at":{}}}"#,
                1_700_000_000 + at
            ),
        )
    };
    cluster.feed(&[timed("a", 1, 0)]);
    cluster.run(&["--drain"]).gives(0, "");
    cluster.feed(&[timed("a", 2, 600), timed("b", 2, 601)]);
    cluster.run(&["--drain"]).gives(0, "");
    assert_eq!(cluster.values("alerts"), [output("paired", 2)]);
}

#[test]
fn a_statement_s_window_outlasts_a_run_once_it_may_be_split() {
    let cluster = Cluster::new(
        "$epl twice\n  select k from iotEvent.win:length(9) group by k having count(*) = 2",
    );
    cluster
        .run(&[])
        .gives(2, "")
        .says("would see each partition of the topic alone")
        .says("`--split-keys`");
    for _ in 0..2 {
        cluster.feed(&[(1, event("a", 1))]);
        cluster.run(&["--split-keys"]).gives(0, "");
    }
    assert_eq!(cluster.values("alerts"), [output("twice", 1)]);
}

#[test]
fn a_sent_record_that_is_passed_over_keeps_its_line() {
    let cluster = Cluster::new("$when a.b (n) => (payload = n)");
    let records = [r#"{"n":1}"#, "{oops", "{}", r#"{"n":4}"#];
    cluster.send(records.map(|json| BaseRecord::to("events").partition(0).key("k").payload(json)));
    cluster.run(&["--send", "a.b", "--skip-bad"]).gives(2, "");
    let is_error = cluster
        .values("alerts")
        .iter()
        .map(|line| line.starts_with(r#"{"error":"#))
        .collect_vec();
    assert_eq!(is_error, [false, true, true, false]);
}
