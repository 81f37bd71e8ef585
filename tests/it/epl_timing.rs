//! When EPL's schedules, batches and `output first` give their rows.

use jiff::Timestamp;
use verdict::epl::Runtime;

use crate::epl::{at, running, send, shown};

/// The first instants of a schedule that starts at `start`. It is saved and restored before each.
fn instants(arguments: &str, start: &str, count: usize) -> Vec<String> {
    let statement = format!("select 1 from pattern [every timer:at({arguments})]");
    let mut runtime = Runtime::default();
    runtime.apply(
        runtime.prepare([("rule", &statement[..])]).unwrap(),
        start.parse::<Timestamp>().unwrap(),
    );
    let mut found = Vec::new();
    for _ in 0..count {
        runtime = Runtime::restore(&runtime.save()).unwrap();
        let due = runtime.next_due().unwrap();
        assert_eq!(shown(runtime.advance(due)).len(), 1);
        found.push(due.strftime("%m-%d %T").to_string());
    }
    found
}

#[test]
fn a_schedule_fires_at_each_instant_that_it_allows() {
    // The start is a Friday.
    let cases = [
        (
            "*, *, *, *, *",
            ["01-15 08:01:00", "01-15 08:02:00", "01-15 08:03:00"],
        ),
        (
            "*/25, 8:9, *, *, *",
            ["01-15 08:25:00", "01-15 08:50:00", "01-15 09:00:00"],
        ),
        (
            "*, *, *, *, *, [10, 58:59]",
            ["01-15 08:00:10", "01-15 08:00:58", "01-15 08:00:59"],
        ),
        (
            "0, 7, *, *, [0, 2]",
            ["01-17 07:00:00", "01-19 07:00:00", "01-24 07:00:00"],
        ),
        (
            "0, 0, */10, *, *",
            ["01-20 00:00:00", "01-30 00:00:00", "02-10 00:00:00"],
        ),
        (
            "0, 0, [16, 20], *, 1",
            ["01-16 00:00:00", "01-18 00:00:00", "01-20 00:00:00"],
        ),
        (
            "0, 0, 1:31, *, 1",
            ["01-18 00:00:00", "01-25 00:00:00", "02-01 00:00:00"],
        ),
        (
            "0, 0, last, *, *",
            ["01-31 00:00:00", "02-28 00:00:00", "03-31 00:00:00"],
        ),
        (
            "0, 0, 29, 2, *",
            ["02-29 00:00:00", "02-29 00:00:00", "02-29 00:00:00"],
        ),
        (
            "0, 9, 1, 3:5, *, 0, 'Europe/Madrid'",
            ["03-01 08:00:00", "04-01 07:00:00", "05-01 07:00:00"],
        ),
        (
            "0, 9, *, *, *, 0, 'GMT-4:30'",
            ["01-15 13:30:00", "01-16 13:30:00", "01-17 13:30:00"],
        ),
    ];
    for (arguments, expected) in cases {
        assert_eq!(
            instants(arguments, "2027-01-15T08:00:00Z", 3),
            expected,
            "{arguments}"
        );
    }
}

#[test]
fn a_daily_schedule_fires_once_on_the_days_that_clocks_change() {
    let nightly = "30, 2, *, *, *, 0, 'Europe/Madrid'";
    assert_eq!(
        instants(nightly, "2027-03-27T12:00:00Z", 2),
        ["03-28 01:30:00", "03-29 00:30:00"]
    );
    assert_eq!(
        instants(nightly, "2027-10-30T12:00:00Z", 2),
        ["10-31 01:30:00", "11-01 01:30:00"]
    );
}

#[test]
fn a_schedule_fires_once_for_all_that_it_missed_in_a_stop() {
    let mut runtime = running(&["select 1 from pattern [every timer:at(*, *, *, *, *)]"]);
    assert_eq!(shown(runtime.resume(at(630_000))).len(), 1);
    assert_eq!(runtime.next_due(), Some(at(660_000)));
}

#[test]
fn a_schedule_that_cannot_be_meant_is_refused() {
    let cases = [
        ("0, 0, *, *", "five to seven"),
        ("60, *, *, *, *", "from 0 to 59"),
        ("0, 0, *, *, 7", "from 0 to 6"),
        ("*/0, *, *, *, *", "from 1 to 60"),
        ("0, [1, 22:5], *, *, *", "allows no value"),
        ("0, 0, 30, 2, *", "no such day"),
        ("0, 0, *, *, *, 0, 'Mars'", "a time zone"),
    ];
    for (arguments, message) in cases {
        let statement = format!("select 1 from pattern [every timer:at({arguments})]");
        let mistakes = Runtime::default()
            .prepare([("rule", &statement[..])])
            .unwrap_err();
        assert!(mistakes[0].message.contains(message), "{mistakes}");
    }
}

/// The rows until nothing is due, each after its second. Each event has its second, its `id` and its `x`.
/// The rows must be the same if the runtime is saved and restored at every step.
#[track_caller]
fn timeline(statements: &[&str], events: &[(i64, &str, i64)]) -> Vec<String> {
    let [plain, restored] = [false, true].map(|restores| {
        let mut runtime = running(statements);
        let mut found = Vec::new();
        for second in 0..100 {
            let mut rows = shown(runtime.advance(at(second * 1000)));
            for (_, id, x) in events.iter().filter(|event| event.0 == second) {
                rows.extend(send(
                    &mut runtime,
                    second * 1000,
                    &format!(r#"{{"id":"{id}","x":{x}}}"#),
                ));
            }
            found.extend(
                rows.iter()
                    .map(|row| format!("{second} {}", row.replace('"', ""))),
            );
            if restores {
                runtime = Runtime::restore(&runtime.save()).unwrap();
            }
        }
        assert_eq!(runtime.next_due(), None);
        found
    });
    assert_eq!(plain, restored);
    plain
}

const EVENTS: [(i64, &str, i64); 5] = [
    (3, "a", 1),
    (5, "b", 2),
    (12, "a", 4),
    (13, "a", 8),
    (47, "b", 16),
];

#[test]
fn a_batch_gives_its_rows_when_it_ends() {
    let cases: [(&str, &[&str]); 7] = [
        (
            "select x from iotEvent.win:time_batch(10 sec) where x > 1",
            &["13 {x:2}", "13 {x:4}", "23 {x:8}", "53 {x:16}"],
        ),
        (
            "select distinct id from iotEvent#time_batch(1 min)",
            &["63 {id:a}", "63 {id:b}"],
        ),
        (
            "select count(*) as n, sum(x) as s from iotEvent#time_batch(10)",
            &[
                "13 {n:3,s:7}",
                "23 {n:1,s:8}",
                "33 {n:0,s:null}",
                "53 {n:1,s:16}",
                "63 {n:0,s:null}",
            ],
        ),
        (
            "select id, count(*) as n from iotEvent(x < 16)#time_batch(10) group by id",
            &[
                "13 {id:a,n:2}",
                "13 {id:b,n:1}",
                "23 {id:a,n:1}",
                "23 {id:b,n:0}",
                "33 {id:a,n:0}",
            ],
        ),
        (
            "select x, window(x) as w from iotEvent(x < 8)#time_batch(10) group by id",
            &["13 {x:1,w:[1,4]}", "13 {x:2,w:[2]}", "13 {x:4,w:[1,4]}"],
        ),
        (
            "select max(x) as m from iotEvent#time_batch(10, 0L) having m > 0",
            &["10 {m:2}", "20 {m:8}", "50 {m:16}"],
        ),
        (
            "select total from iotEvent#time_batch(10)#uni(x) where datapoints > 1",
            &["13 {total:7}"],
        ),
    ];
    for (statement, expected) in cases {
        assert_eq!(timeline(&[statement], &EVENTS), expected, "{statement}");
    }
}

#[test]
fn each_partition_has_batches_and_pauses_of_its_own() {
    let context = "create context c partition by id from iotEvent";
    assert_eq!(
        timeline(
            &[context, "context c select * from iotEvent#time_batch(10)"],
            &EVENTS
        ),
        [
            "13 {id:a,x:1}",
            "13 {id:a,x:4}",
            "15 {id:b,x:2}",
            "23 {id:a,x:8}",
            "55 {id:b,x:16}"
        ]
    );
    assert_eq!(
        timeline(
            &[
                context,
                "context c select x from iotEvent output first every 1 min"
            ],
            &EVENTS
        ),
        ["3 {x:1}", "5 {x:2}"]
    );
}

#[test]
fn output_first_gives_a_row_at_once_and_then_pauses() {
    let events = [
        (3, "a", 1),
        (5, "b", 2),
        (20, "a", 3),
        (24, "a", 4),
        (24, "b", 5),
        (30, "a", 6),
    ];
    let cases: [(&str, &[&str]); 7] = [
        (
            "select x from iotEvent output first every 10 sec",
            &["3 {x:1}", "20 {x:3}", "24 {x:4}"],
        ),
        (
            "select x from iotEvent group by id output first every 10 sec",
            &["3 {x:1}", "5 {x:2}", "20 {x:3}", "24 {x:5}", "30 {x:6}"],
        ),
        (
            "select x from iotEvent output first every 4 events",
            &["3 {x:1}", "24 {x:5}"],
        ),
        (
            "select x from iotEvent where x > 4 output first every 1 events",
            &["24 {x:5}", "30 {x:6}"],
        ),
        (
            "select x from iotEvent group by id output first every 2 events",
            &["3 {x:1}", "5 {x:2}", "24 {x:4}"],
        ),
        (
            "select sum(x) as s from iotEvent having s in (3, 6, 15) output first every 3 events",
            &["5 {s:3}", "24 {s:15}"],
        ),
        (
            "select count(*) as n from iotEvent#time(1) having n > 0 output first every 1 min",
            &["3 {n:1}"],
        ),
    ];
    for (statement, expected) in cases {
        assert_eq!(timeline(&[statement], &events), expected, "{statement}");
    }
}

#[test]
fn pauses_that_have_ended_are_dropped() {
    let mut runtime = running(&["select id from iotEvent group by id output first every 10 sec"]);
    for second in 0..1000 {
        send(
            &mut runtime,
            second * 1000,
            &format!(r#"{{"id":{second}}}"#),
        );
        assert!(runtime.held() <= 20);
    }
}
