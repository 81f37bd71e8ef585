//! EPL's windows against a plain count of what they hold, and its snapshots.

use std::collections::BTreeSet;

use fastrand::Rng;
use verdict::Value;
use verdict::epl::Runtime;

use crate::epl::{at, post, running, send, shown};

#[derive(Clone, Copy)]
struct Reading {
    millis: i64,
    id: u8,
    x: Option<i64>,
}

fn readings(random: &mut Rng, count: usize) -> Vec<Reading> {
    let mut millis = 0;
    let reading = |_| {
        millis += random.choice([0, 100, 500, 1000, 4000]).unwrap();
        Reading {
            millis,
            id: random.u8(..3),
            x: random
                .i64(-4..9)
                .checked_mul(3)
                .filter(|_| random.u8(..5) > 0),
        }
    };
    (0..count).map(reading).collect()
}

fn json(&Reading { id, x, .. }: &Reading) -> String {
    serde_json::json!({"id": id, "x": x, "site": id % 2}).to_string()
}

#[test]
fn aggregates_agree_with_a_pass_over_the_window() {
    let columns = "x, count(*) as n, count(x) as c, sum(x) as s, min(x) as lo, max(x) as hi, avg(x) * count(x) - sum(x) < 1e-9 as a,
        count(distinct x) as dc, sum(distinct x) as ds";
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let (length, seconds) = (random.usize(1..12), random.i64(1..12));
        let view = [
            format!("#length({length})"),
            format!("#time({seconds} sec)"),
            String::new(),
        ];
        let kind = random.usize(..3);
        let mut runtime = running(&[&format!(
            "select {columns} from iotEvent{} where id < 2 group by id",
            view[kind]
        )]);
        let all = readings(&mut random, 80);
        for (place, reading) in all.iter().enumerate() {
            let is_in = |&(earlier, own): &(usize, &Reading)| {
                own.id == reading.id
                    && [
                        place - earlier < length,
                        reading.millis - own.millis < seconds * 1000,
                        true,
                    ][kind]
            };
            let window: Vec<_> = all[..=place]
                .iter()
                .enumerate()
                .filter(is_in)
                .map(|(_, own)| own.x)
                .collect();
            let xs: Vec<_> = window.iter().copied().flatten().collect();
            let distinct = BTreeSet::from_iter(xs.clone());
            let any = !xs.is_empty();
            let expected = serde_json::json!({
                "x": reading.x, "n": window.len(), "c": xs.len(), "s": any.then(|| xs.iter().sum::<i64>()),
                "lo": distinct.first(), "hi": distinct.last(), "a": any.then_some(true),
                "dc": distinct.len(), "ds": any.then(|| distinct.iter().sum::<i64>()),
            });
            let expected = Vec::from_iter((reading.id < 2).then(|| expected.to_string()));
            assert_eq!(
                send(&mut runtime, reading.millis, &json(reading)),
                expected,
                "seed {seed}, event {place}"
            );
        }
    }
}

const STATEFUL: [&str; 9] = [
    "create context sites partition by site from iotEvent(id is not null)",
    "context sites select id, avg(x / 7) as mean, max(x) as top from iotEvent#time(5 sec) group by id",
    "context sites insert into recent select window(*) as events, x from iotEvent#length(3) where x > 0",
    "context sites select sum(distinct x / 7) as total, count(distinct events) as kinds from recent#time(9 sec)",
    "select * from iotEvent#length(4)#uni(x / 3) output last every 3 events",
    "select id, min(x) as least, count(distinct x) as kinds from iotEvent group by id output last every 5 events",
    "insert into ticks select count(*) as tick from pattern [every timer:interval(1700 msec)]",
    "select sum(tick) as ticks, current_timestamp as now from ticks#time(4 sec)",
    "select x from iotEvent(id = 1)",
];

#[test]
fn a_snapshot_at_any_point_changes_no_output() {
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        let (mut steady, mut restored) = (running(&STATEFUL), running(&STATEFUL));
        for reading in readings(&mut random, 60) {
            let mut early = Vec::new();
            if random.bool() {
                early = restored
                    .advance(at(reading.millis - random.i64(0..900)))
                    .rows;
            }
            if random.u8(..3) == 0 {
                restored = Runtime::restore(&restored.save()).unwrap();
            }
            let event = json(&reading);
            let event = Value::parse_json(&event).unwrap();
            early.extend(restored.push(&event, at(reading.millis)).rows);
            assert_eq!(
                early,
                steady.push(&event, at(reading.millis)).rows,
                "seed {seed}"
            );
            assert_eq!(
                (restored.next_due(), restored.held()),
                (steady.next_due(), steady.held())
            );
        }
    }
}

#[test]
fn a_damaged_snapshot_is_refused() {
    let mut runtime = running(&STATEFUL[4..6]);
    send(&mut runtime, 0, r#"{"id":1,"x":2}"#);
    let bytes = runtime.save();
    for place in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[place] ^= 1;
        assert!(Runtime::restore(&damaged).is_err() && Runtime::restore(&bytes[..place]).is_err());
    }
}

#[test]
fn memory_follows_the_open_windows() {
    let mut runtime = running(&[
        "create context each partition by id from iotEvent",
        "context each select count(*) from iotEvent#time(10 msec) group by x having false",
        "select count(distinct id) from iotEvent#length(5) group by x having false",
    ]);
    for n in 0..3000 {
        send(&mut runtime, n, &format!(r#"{{"id":{n},"x":{n}}}"#));
    }
    assert_eq!(runtime.held(), 15);
    assert!(runtime.save().len() < 2000);
    assert!(shown(runtime.advance(at(4000))).is_empty());
    assert_eq!(runtime.held(), 5);
}

#[test]
fn the_index_leaves_out_no_statement_that_fires() {
    let constants = [
        "0", "1", "2", "2.5", "'2'", "'02'", "'a'", "'b'", "''", "true", "'true'", "'[1]'", "null",
    ];
    let fields = [
        "0", "1", "2.0", "2.5", "\"2\"", "\" 02\"", "\"a\"", "\"\"", "true", "false", "\"true\"",
        "[1]", "null",
    ];
    let subjects = [
        "@",
        "@?",
        "cast(@?, string)",
        "cast(@?, float)",
        "cast(cast(@?, String), double)",
        "cast(@, int)",
    ];
    let tests = [
        "~ = #",
        "~ = #",
        "# = ~",
        "~ != #",
        "~ > #",
        "# >= ~",
        "~ in (#, 'b')",
        "(~ = # or ~ = 1)",
        "not ~ = #",
    ];
    let mut random = Rng::with_seed(1);
    let (mut indexed, mut plain, mut fired) = (Runtime::default(), Runtime::default(), 0);
    for round in 0..600 {
        for _ in 0..if round == 0 {
            150
        } else {
            random.usize(..12) / 10
        } {
            let name = random.u8(..).to_string();
            let terms = (0..random.u8(1..4)).map(|_| {
                let subject = random
                    .choice(subjects)
                    .unwrap()
                    .replace('@', random.choice(["x", "y"]).unwrap());
                random
                    .choice(tests)
                    .unwrap()
                    .replace('~', &subject)
                    .replace('#', random.choice(constants).unwrap())
            });
            let condition = terms.collect::<Vec<_>>().join(" and ");
            // The index does not look at `having`.
            for (runtime, clause) in [(&mut indexed, "where"), (&mut plain, "having")] {
                runtime.remove(&(round % 256).to_string());
                post(
                    runtime,
                    &[(
                        &name,
                        &format!("select 1 from iotEvent {clause} {condition}"),
                    )],
                );
            }
        }
        let event = format!(
            r#"{{"x":{},"y":{}}}"#,
            random.choice(fields).unwrap(),
            random.choice(fields).unwrap()
        );
        let [found, expected] = [&mut indexed, &mut plain]
            .map(|own| own.push(&Value::parse_json(&event).unwrap(), at(0)).rows);
        assert_eq!(found, expected, "{event}");
        fired += found.len();
    }
    assert!(fired > 1000);
}

/// The sample is never written anew: a release that changes the format must still read it.
#[test]
fn a_stored_snapshot_still_opens() {
    let events: Vec<_> = (0..40)
        .map(|n| Reading {
            millis: n * 400,
            id: (n % 3) as u8,
            x: (n % 7 > 0).then_some(n % 5),
        })
        .collect();
    let mut steady = running(&STATEFUL);
    let (before, after) = events.split_at(23);
    before
        .iter()
        .for_each(|reading| drop(send(&mut steady, reading.millis, &json(reading))));
    let mut stored = Runtime::restore(include_bytes!("data/epl-1.bin")).unwrap();
    for reading in after {
        assert_eq!(
            send(&mut stored, reading.millis, &json(reading)),
            send(&mut steady, reading.millis, &json(reading))
        );
    }
}
