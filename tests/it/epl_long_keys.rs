//! EPL state from the first release, which rounded long keys and let `+` join.

use verdict::epl::Runtime;
use xxhash_rust::xxh3::xxh3_64;

use crate::epl::{at, running, send, shown};

const MARK: &[u8] = b"verdict-epl\x01";
const ROUNDED: &str = "1.234567890123457e34";
const LONG: &str = "12345678901234567890123456789012345";
const NEIGHBOUR: &str = "12345678901234567890123456789012346";

fn meter(runtime: &mut Runtime, key: &str) -> Vec<String> {
    send(runtime, 0, &format!(r#"{{"type":"meter","k":{key}}}"#))
}

/// The body of a snapshot without its tail, which has a count, and three empty lists for each statement that selects.
fn body_without_tail(runtime: &Runtime, selects: usize) -> Vec<u8> {
    let saved = runtime.save();
    saved[MARK.len() + 8..saved.len() - 1 - 3 * selects].to_vec()
}

fn open(body: &[u8]) -> Runtime {
    Runtime::restore(&[MARK, &xxh3_64(body).to_le_bytes(), body].concat()).unwrap()
}

#[test]
fn the_first_key_that_rounds_to_a_stored_one_takes_its_group_over() {
    let sample = include_bytes!("data/stored-1/long-keys.bin");
    let start = memchr::memmem::find(sample, MARK).unwrap();
    let mut runtime = Runtime::restore(&sample[start..]).unwrap();
    for (key, count) in [
        (LONG, 2),
        (NEIGHBOUR, 1),
        (ROUNDED, 1),
        (LONG, 3),
        (NEIGHBOUR, 2),
        (ROUNDED, 2),
    ] {
        runtime = Runtime::restore(&runtime.save()).unwrap();
        assert_eq!(
            meter(&mut runtime, key),
            [format!(r#"{{"n":{count}}}"#)],
            "{key}"
        );
    }
}

#[test]
fn partitions_windows_and_keys_of_several_parts_go_on_too() {
    let mut old = running(&[
        "create context c partition by k from iotEvent",
        "context c insert into counts select k, count(*) as n from iotEvent#time(10) group by k, type",
        "context c select sum(n) as total from counts",
    ]);
    meter(&mut old, ROUNDED);
    let mut runtime = open(&body_without_tail(&old, 2));
    let rows = |key: &str, count: u8, total: u8| {
        [
            format!(r#"{{"k":{key},"n":{count}}}"#),
            format!(r#"{{"total":{total}}}"#),
        ]
    };
    assert_eq!(meter(&mut runtime, LONG), rows(LONG, 2, 3));
    assert_eq!(meter(&mut runtime, NEIGHBOUR), rows(NEIGHBOUR, 1, 1));
    let [long, long_total] = rows(LONG, 0, 3);
    let [neighbour, neighbour_total] = rows(NEIGHBOUR, 0, 1);
    assert_eq!(
        shown(runtime.advance(at(10_000))),
        [long, neighbour, long_total, neighbour_total]
    );
}

#[test]
fn a_key_that_this_release_stored_is_never_taken_over() {
    let mut runtime = running(&["select count(*) as n from iotEvent group by k"]);
    meter(&mut runtime, ROUNDED);
    let mut runtime = Runtime::restore(&runtime.save()).unwrap();
    assert_eq!(meter(&mut runtime, LONG), [r#"{"n":1}"#]);
}

#[test]
fn a_stored_statement_that_joins_with_plus_still_opens_and_joins() {
    let mut body = body_without_tail(&running(&["select type || '-x' as t from iotEvent"]), 1);
    let bars = memchr::memmem::find(&body, b"||").unwrap();
    body[bars..bars + 2].copy_from_slice(b"+ ");
    assert_eq!(meter(&mut open(&body), "1"), [r#"{"t":"meter-x"}"#]);
}
