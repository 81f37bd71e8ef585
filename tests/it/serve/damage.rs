//! A store that was damaged while the service was down.

use std::fs;

use itertools::Itertools;
use serde_json::json;

use super::harness::{Receiver, Served, serve_command};
use crate::scratch::Scratch;

const STORE: &str = ".verdict/store.redb";
const LOCK: &str = ".verdict/lock";
const PAGE: usize = 4096;
const PAYMENTS: usize = 12;
const COPIES: usize = 40;

fn payment(number: usize) -> String {
    json!({"id": format!("payment-{number:04}")}).to_string()
}

/// Gives a folder whose store has a rule and undelivered actions, each from a commit of its own.
fn stopped_service(is_killed: bool) -> Scratch {
    let scratch = Scratch::new();
    let receiver = Receiver::down();
    let mut served = Served::start(&scratch, &["--action-url", &receiver.url()]);
    served.add_rule("paid", "select id from iotEvent");
    for number in 0..PAYMENTS {
        served.event(payment(number));
    }
    if !is_killed {
        assert_eq!(served.terminate(), Some(0));
    }
    scratch
}

/// Most of the file is unused, so the damage goes to pages that hold something.
fn damage(store: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let used = store.iter().positions(|byte| *byte != 0).collect_vec();
    let at = used[random.usize(..used.len())];
    match random.u8(..5) {
        0 => store.truncate(at),
        1 => store[at - at % PAGE..][..PAGE].fill(0),
        2 => store[random.usize(..320)] ^= 1 << random.u8(..8),
        3 => store[at] ^= random.u8(1..),
        _ => {
            let ids = store
                .windows(8)
                .positions(|bytes| bytes == b"payment-")
                .collect_vec();
            store[ids[random.usize(..ids.len())] + 11] ^= 1;
        }
    }
}

fn check_damaged_copies(is_killed: bool) {
    let original = stopped_service(is_killed);
    let mut random = fastrand::Rng::with_seed(7);
    let mut refusals = 0;
    for copy in 0..COPIES {
        let mut store = fs::read(original.path(STORE)).unwrap();
        damage(&mut store, &mut random);
        let scratch = Scratch::new()
            .file(STORE, store)
            .file(LOCK, fs::read(original.path(LOCK)).unwrap());
        let served = match Served::try_of(serve_command(&scratch, &[])) {
            Ok(served) => served,
            Err((status, err)) => {
                assert_eq!(status, Some(2), "copy {copy}: {err}");
                assert!(
                    err.starts_with(
                        "error: cannot open the store in .verdict: store.redb is damaged"
                    ),
                    "copy {copy}: {err}"
                );
                refusals += 1;
                continue;
            }
        };
        let is_repaired = served.stderr().contains("its last commit was dropped");
        let count = PAYMENTS - usize::from(is_repaired);
        served.settle();
        let delivered = served
            .actions(count)
            .iter()
            .map(ToString::to_string)
            .collect_vec();
        assert_eq!(
            delivered,
            (0..count).map(payment).collect_vec(),
            "copy {copy}"
        );
    }
    assert!(refusals > COPIES / 8, "only {refusals} copies were refused");
}

#[test]
fn after_a_stop_damage_is_refused_or_harmless() {
    check_damaged_copies(false);
}

#[test]
fn after_a_kill_damage_is_refused_harmless_or_reported() {
    check_damaged_copies(true);
}

#[test]
fn a_repair_that_drops_a_commit_says_so_even_for_a_copy_of_the_one_file() {
    let mut store = fs::read(stopped_service(true).path(STORE)).unwrap();
    let last = payment(PAYMENTS - 1);
    let at = store
        .windows(last.len())
        .position(|bytes| bytes == last.as_bytes());
    store[at.unwrap()] ^= 1;
    let scratch = Scratch::new().file(STORE, store);
    let served = Served::start(&scratch, &[]);
    served.says("its last commit was dropped");
    served.settle();
    assert_eq!(served.actions(PAYMENTS - 1).len(), PAYMENTS - 1);

    drop(served);
    assert!(!Served::start(&scratch, &[]).stderr().contains("dropped"));
}

#[test]
fn a_store_that_is_gone_is_refused_until_its_folder_is_gone_too() {
    let scratch = stopped_service(true);
    fs::remove_file(scratch.path(STORE)).unwrap();
    let Err((status, err)) = Served::try_of(serve_command(&scratch, &[])) else {
        panic!("it has started");
    };
    assert_eq!(status, Some(2));
    assert!(err.contains("store.redb is gone"), "{err}");
    assert!(err.contains("move the whole folder away"), "{err}");

    fs::rename(scratch.path(".verdict"), scratch.path("old")).unwrap();
    Served::start(&scratch, &[]).get("/rules").is(200, "[]");
}
