//! Outputs that are far larger than their records are passed on in parts.

use itertools::Itertools;
use verdict::kafka::{ClientSettings, Consumer, ConsumerOptions, Until};
use verdict::stream::{Stream, StreamOptions};
use verdict::{Scope, Source};

use super::cluster::{Cluster, PARTITIONS, PROMPT};

/// They fill several batches, so that a second thread takes them.
const RECORDS: usize = 3000;

#[test]
fn outputs_come_in_bounded_parts_and_are_committed_only_once_they_are_dealt_with() {
    let cluster = Cluster::new("");
    let record = |n| (n as i32 % PARTITIONS, format!("{{\"n\":{n}}}"));
    cluster.feed(&(0..RECORDS).map(record).collect_vec());
    let mut scope = Scope::default();
    scope.bind("text", &"x".repeat(40_000));
    let pattern = Source::new("pattern", "SEQ(event e) RETURN [e.n, $text]");
    let stream = Stream::matching(&pattern, &scope, StreamOptions::default()).unwrap();
    let mut settings = ClientSettings::new(|_| {});
    settings.set("-X", PROMPT[1]).unwrap();
    let mut options = ConsumerOptions::new(cluster.address("events").parse().unwrap(), "g");
    options.until = Until::End;
    options.commit_every = std::time::Duration::ZERO;

    let committed = || -> i64 {
        cluster
            .commits()
            .iter()
            .map(|(offset, _)| offset.max(&0))
            .sum()
    };
    let mut numbers = Vec::new();
    for outcome in Consumer::join(stream, options, &settings).unwrap() {
        let outcome = outcome.unwrap();
        assert!(outcome.text().len() < 17 << 20);
        assert!(committed() <= numbers.len() as i64);
        for output in outcome.outputs() {
            let start = std::str::from_utf8(&output.json[1..8]).unwrap();
            numbers.push(start.split(',').next().unwrap().parse::<usize>().unwrap());
        }
    }
    assert_eq!(committed(), RECORDS as i64);
    // This sort keeps the order within each partition.
    let by_partition = |n: &usize| n % PARTITIONS as usize;
    numbers.sort_by_key(by_partition);
    assert_eq!(
        numbers,
        (0..RECORDS).sorted_by_key(by_partition).collect_vec()
    );
}
