//! A store of each format is kept in `tests/it/data`, and every release must open them all whole.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::json;

use super::harness::{Receiver, Served, eventually};
use crate::scratch::Scratch;

const SAMPLES: [&[u8]; 1] = [include_bytes!("../data/store-1.redb.gz")];
const STORE: &str = ".verdict/store.redb";

fn scratch() -> Scratch {
    Scratch::new().file(
        "specs/main.spec",
        "$pattern pair\n  SEQ(open o, close c) WHERE [id] RETURN {note: o.note}",
    )
}

/// Has something of every kind in its snapshot, its log, its outbox and its failed actions.
fn make_store() -> Vec<u8> {
    let (scratch, receiver) = (scratch(), Receiver::down());
    receiver.listen(|action| {
        ["refused", "waiting"]
            .iter()
            .zip([400, 500])
            .find(|(word, _)| action.body.contains(**word))
            .map_or(Some(200), |(_, status)| Some(status))
    });
    let served = Served::start(&scratch, &["--action-url", &receiver.url()]);
    served.add_rule(
        "context",
        "create context C partition by service from iotEvent",
    );
    served.add_rule(
        "sum",
        "context C select sum(n?) as total from iotEvent(n? > 0)#length(3) having count(*) = 3",
    );
    served.event(
        json!([{"type": "open", "id": 1, "note": "in the snapshot"}, {"service": "a", "n": 0.1}]),
    );
    served.add_rule("spec", "$when say (word) => said (word)");

    served.add_rule(
        "timer",
        "select 1 as beat from pattern [every timer:interval(0.1 sec)]",
    );
    receiver.taken(1);
    served.send("DELETE /rules/timer", "");
    served.add_rule("logged", "select id from iotEvent(type = 'last')");
    served.event(
        json!([{"type": "open", "id": 2, "note": "in the log"}, {"service": "a", "n": 0.2}]),
    );
    let words = json!([{"type": "say", "word": "refused"}, {"type": "say", "word": "waiting"}]);
    served
        .call(
            "POST /events",
            &["Fiware-Service: city"],
            &words.to_string(),
        )
        .is(200, "");
    eventually(|| {
        (served.metric("actions_failed") == 1 && served.metric("actions_pending") == 1)
            .then_some(())
    });
    drop(served);
    std::fs::read(scratch.path(STORE)).unwrap()
}

fn check_store(store: &[u8]) {
    let (scratch, receiver) = (scratch().file(STORE, store), Receiver::up());
    let served = Served::start(&scratch, &["--action-url", &receiver.url()]);
    let rules = served.get("/rules").json();
    assert!(
        rules
            .as_array()
            .unwrap()
            .iter()
            .map(|rule| &rule["name"])
            .eq(&["context", "sum", "spec", "logged"])
    );
    assert_eq!(
        served.get("/actions/failed").json()[0]["body"]["args"]["word"],
        "refused"
    );
    assert_eq!(receiver.taken(1)[0].header("fiware-service"), Some("city"));

    let closing = [1, 2].map(|id| json!({"type": "close", "id": id}));
    for event in closing.into_iter().chain([
        json!({"service": "a", "n": 1}),
        json!({"type": "last", "id": "z"}),
    ]) {
        served.event(event);
        served.settle();
    }
    let expected = [
        r#"{"message":"said","args":{"word":"waiting"}}"#,
        r#"{"message":"pair","args":{"note":"in the snapshot"}}"#,
        r#"{"message":"pair","args":{"note":"in the log"}}"#,
        r#"{"total":1.3}"#,
        r#"{"id":"z"}"#,
    ];
    assert_eq!(
        receiver
            .taken(5)
            .iter()
            .map(|action| &action.body)
            .collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn the_stores_of_all_releases_open_whole() {
    for sample in SAMPLES {
        let mut store = Vec::new();
        GzDecoder::new(sample).read_to_end(&mut store).unwrap();
        check_store(&store);
    }
}

/// Leaves the store in `target/tmp`, to be added to the samples when the format changes.
#[test]
fn the_store_of_this_release_opens_whole() {
    let store = make_store();
    check_store(&store);
    let file =
        std::fs::File::create(concat!(env!("CARGO_TARGET_TMPDIR"), "/store.redb.gz")).unwrap();
    GzEncoder::new(file, Compression::best())
        .write_all(&store)
        .unwrap();
}
