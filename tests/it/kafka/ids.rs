//! An id stands for one output, even once its topic has been made anew. A second cluster is such a topic.

use itertools::Itertools;

use super::cluster::{Cluster, header};
use super::topics::{ECHO, event};

/// It has outputs of a record, a match, a window that closes and a statement, some of them held for lateness.
const SPEC: &str = "
$events (lateness = 1s)
$pattern paired
  SEQ(a x, b y) WHERE [k] RETURN {k: x.k}
$pattern alone
  SEQ(a x, ~(c y)) WHERE [k] WITHIN 1 hour RETURN {k: x.k}
$epl selected
  select k from iotEvent where k = 2
$when b (k)
=> seen (k)";

const EVENTS: [(i32, &str); 4] = [
    (0, r#"{"type":"a","k":1}"#),
    (0, r#"{"type":"b","k":1}"#),
    (0, "{oops"),
    (0, r#"{"type":"d","k":2}"#),
];
const DEAD: [&str; 2] = ["--dead-letter", "dead"];

fn ids(cluster: &Cluster) -> Vec<String> {
    let records = [cluster.read("alerts"), cluster.read("dead")].concat();
    records
        .iter()
        .map(|record| header(record, "verdict-id"))
        .sorted()
        .collect()
}

/// The ids of a topic whose first record has this timestamp, and which is read in runs of this many records.
fn ids_from(timestamp: i64, records_per_run: usize) -> Vec<String> {
    let cluster = Cluster::new(SPEC);
    cluster.timestamp.set(timestamp);
    for events in EVENTS.chunks(records_per_run) {
        cluster.feed(events);
        cluster.run(&DEAD).gives(0, "");
    }
    cluster.run(&["--drain"]).gives(0, "");
    ids(&cluster)
}

#[test]
fn ids_change_with_timestamps_and_not_with_restarts() {
    let old = ids_from(1_700_000_000_000, EVENTS.len());
    assert_eq!(old.len(), 5);
    assert_eq!(ids_from(1_700_000_000_000, 1), old);
    let new = ids_from(1_700_000_060_000, EVENTS.len());
    assert_eq!(old.iter().chain(&new).unique().count(), 10);
}

/// The ids of a spec without state, for a group that starts at this offset.
fn echoed(keys: [usize; 2], offset: i64) -> Vec<String> {
    let cluster = Cluster::new(ECHO);
    cluster.feed(&keys.map(|key| (0, event("a", key))));
    cluster.commit(offset, "");
    cluster.run(&[]).gives(0, "");
    let records = cluster.read("alerts");
    records
        .iter()
        .map(|record| header(record, "verdict-id"))
        .collect()
}

#[test]
fn a_record_keeps_its_id_wherever_reading_starts_and_another_value_does_not_get_it() {
    let whole = echoed([1, 2], 0);
    assert_eq!(echoed([1, 2], 1), whole[1..]);
    let corrected = echoed([1, 3], 0);
    assert_eq!(corrected[0], whole[0]);
    assert_ne!(corrected[1], whole[1]);
}
