//! Nothing that was acknowledged is lost. Dropping a `Served` is `kill -9`.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;

use super::harness::{Connection, Receiver, Served, eventually, serve_command};
use crate::scratch::Scratch;

const PAIR: &str = "$pattern pair\n  SEQ(open o, close c) WHERE [id] RETURN {id: o.id}";

/// Opens keys until the service dies, and gives those that it acknowledged.
fn open_keys(
    mut connection: Connection,
    prefix: String,
    acknowledged: &AtomicUsize,
) -> Vec<String> {
    let open = |key: &String| {
        let reply = connection.call(
            "POST /events",
            &[],
            &json!({"type": "open", "id": key}).to_string(),
        );
        reply
            .map(|reply| reply.is(200, ""))
            .inspect(|_| _ = acknowledged.fetch_add(1, Ordering::Relaxed))
            .is_ok()
    };
    (0..1000)
        .map(|count| format!("{prefix}-{count}"))
        .take_while(open)
        .collect()
}

#[test]
fn every_acknowledged_event_has_its_actions_after_kills_under_load() {
    let (scratch, receiver, mut random) = (
        Scratch::new(),
        Receiver::down(),
        fastrand::Rng::with_seed(6),
    );
    let (args, mood, mut keys) = (
        ["--action-url", &receiver.url()],
        Arc::new(AtomicUsize::new(0)),
        Vec::new(),
    );
    for round in 0..12 {
        if round == 2 {
            let mood = mood.clone();
            receiver.listen(move |_| match mood.load(Ordering::Relaxed) {
                0 => Some(200),
                1 => Some(200).inspect(|_| thread::sleep(Duration::from_millis(30))),
                2 => Some(500),
                3 => Some(503),
                _ => None,
            });
        }
        mood.store(round % 5, Ordering::Relaxed);
        let served = Served::start(&scratch, &args);
        if round == 0 {
            served.add_rule("pair", PAIR);
            served.add_rule("each", "$when open (id) => opened (id)");
        }
        let (acknowledged, enough) = (&AtomicUsize::new(0), random.usize(1..150));
        thread::scope(|threads| {
            let connections = (0..6).map(|client| (served.connect(), format!("{round}-{client}")));
            let clients = connections.map(|(connection, name)| {
                threads.spawn(|| open_keys(connection, name, acknowledged))
            });
            let clients = clients.collect_vec();
            eventually(|| (acknowledged.load(Ordering::Relaxed) >= enough).then_some(()));
            drop(served);
            keys.extend(
                clients
                    .into_iter()
                    .flat_map(|client| client.join().unwrap()),
            );
        });
    }
    mood.store(0, Ordering::Relaxed);
    let served = Served::start(&scratch, &args);
    served.event(
        keys.iter()
            .map(|key| json!({"type": "close", "id": key}))
            .join("\n"),
    );
    served.settle();

    // An action may arrive twice, but then under one key.
    let taken = receiver.taken(0);
    let distinct = taken
        .iter()
        .unique_by(|action| action.header("idempotency-key"))
        .map(|action| &action.body);
    assert_eq!(distinct.clone().duplicates().collect_vec(), [""; 0]);
    let bodies: HashSet<_> = distinct.collect();
    for (key, message) in keys.iter().cartesian_product(["opened", "pair"]) {
        assert!(
            bodies.contains(&json!({"message": message, "args": {"id": key}}).to_string()),
            "{message} {key}"
        );
    }
}

#[test]
fn a_window_that_closes_while_the_service_is_down_fires_once() {
    let spec = "$pattern unpaid\n  SEQ(placed o, ~(paid p)) WHERE [id] WITHIN 1 second RETURN {id: o.id}\n$when last => done";
    let (scratch, receiver) = (
        Scratch::new().file("specs/main.spec", spec),
        Receiver::down(),
    );
    let args = ["--action-url", &receiver.url()];
    Served::start(&scratch, &args).event(json!({"type": "placed", "id": 7}));
    let served = Served::start(&scratch, &args);
    eventually(|| (served.metric("actions_pending") == 1).then_some(()));
    drop(served);
    let served = Served::start(&scratch, &[]);
    served.event(json!({"type": "last"}));
    assert_eq!(
        served
            .actions(2)
            .iter()
            .map(|action| &action["message"])
            .collect_vec(),
        ["unpaid", "done"]
    );
}

#[test]
fn the_log_is_replayed_on_the_specs_that_first_saw_it() {
    let scratch = Scratch::new()
        .file("specs/pair.spec", PAIR)
        .file("specs/old.spec", "$when start (id) => open (id)");
    let served = Served::start(&scratch, &[]);
    (1..=2).for_each(|id| served.event(json!({"type": "start", "id": id})));
    served.settle();
    drop(served);
    let scratch = scratch.file("specs/old.spec", "");
    let served = Served::start(&scratch, &[]);
    served.event(json!({"type": "close", "id": 2}));
    assert_eq!(
        served.actions(1),
        [json!({"message": "pair", "args": {"id": 2}})]
    );
}

#[test]
fn a_restart_repeats_no_http_call() {
    let called = Receiver::up();
    let spec = format!(
        "{PAIR}\n$when open => snakk.text (url = \"{}\")",
        called.url()
    );
    let (scratch, host) = (
        Scratch::new().file("specs/main.spec", spec),
        called.url().replace("http://", ""),
    );
    let served = Served::start(&scratch, &["--allow-net", &host]);
    (1..=3).for_each(|id| served.event(json!({"type": "open", "id": id})));
    drop(served);
    let served = Served::start(&scratch, &["--allow-net", &host]);
    assert_eq!((served.metric("runs"), called.tries().len()), (3, 3));
}

#[test]
fn a_long_log_becomes_a_snapshot() {
    let scratch = Scratch::new().file("specs/main.spec", PAIR);
    let served = Served::start(&scratch, &[]);
    for id in 0..30 {
        served.event(
            json!([{"type": "open", "id": id}, {"type": "noise", "text": "a".repeat(1 << 20)}]),
        );
    }
    drop(served);
    assert!(
        std::fs::metadata(scratch.path(".verdict/store.redb"))
            .unwrap()
            .len()
            < 30 << 20
    );
    assert_eq!(Served::start(&scratch, &[]).metric("runs"), 30);
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_503_and_loses_nothing() {
    let scratch = Scratch::new().file("specs/main.spec", PAIR);
    let (inner, mut limited) = (
        serve_command(&scratch, &[]),
        std::process::Command::new("sh"),
    );
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 2048; exec \"$0\" \"$@\""])
        .arg(inner.get_program());
    limited
        .args(inner.get_args())
        .current_dir(scratch.path("."))
        .env_clear();
    let served = Served::of(limited);
    served.event(json!({"type": "open", "id": 1}));
    let large = json!({"type": "open", "id": 2, "text": "a".repeat(3 << 20)});
    served
        .send("POST /events", large)
        .refuses(503, "cannot write the store");

    let closing = json!([{"type": "close", "id": 2}, {"type": "close", "id": 1}]);
    eventually(|| (served.send("POST /events", &closing).status() == 200).then_some(()));
    assert_eq!(
        served.actions(1),
        [json!({"message": "pair", "args": {"id": 1}})]
    );
}

#[test]
fn health_fails_while_the_store_cannot_be_written() {
    let scratch = Scratch::new();
    let served = Served::start(&scratch, &[]);
    let scratch = scratch.file(".verdict", "in the way");
    served
        .send("POST /rules", json!({"name": "pair", "text": PAIR}))
        .refuses(503, "cannot write the store");
    served.get("/health").refuses(503, "the store");
    std::fs::remove_file(scratch.path(".verdict")).unwrap();
    eventually(|| (served.get("/health").status() == 200).then_some(()));
    served.get("/rules").is(200, "[]");
}

#[test]
fn a_store_that_is_in_use_damaged_or_newer_is_left_alone() {
    let scratch = Scratch::new();
    let refusal = |scratch: &Scratch| {
        String::from_utf8(serve_command(scratch, &[]).output().unwrap().stderr).unwrap()
    };
    let served = Served::start(&scratch, &[]);
    served.add_rule("pair", PAIR);
    assert!(refusal(&scratch).contains("another process has it open"));
    drop(served);

    let database = redb::Database::open(scratch.path(".verdict/store.redb")).unwrap();
    let writing = database.begin_write().unwrap();
    writing
        .open_table(redb::TableDefinition::<&str, u64>::new("facts"))
        .unwrap()
        .insert("format", 99)
        .unwrap();
    writing.commit().unwrap();
    drop(database);
    assert!(refusal(&scratch).contains("it has format 99"));

    let scratch = scratch.file(".verdict/store.redb", "not a store");
    assert!(refusal(&scratch).contains("cannot open the store in .verdict"));
    assert_eq!(scratch.read(".verdict/store.redb"), "not a store");
}
