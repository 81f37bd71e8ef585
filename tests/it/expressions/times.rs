//! Times, their spellings and the calendar.

use super::{all_hold, all_say};
use crate::scratch::Scratch;

#[test]
fn the_last_day_of_9999_is_a_time() {
    all_hold(
        r#"{"until": "9999-12-31T23:59:59Z", "west": "9999-12-31T23:59:59.999-08:00"}"#,
        r#"until > time('2030-01-01') && until > now() && year(until) == 9999 && time(until) - 1s < until && west > until
           "${time(until)}" == until && time("${time(west)}") == west && format_time(until, '%F %T') == '9999-12-31 23:59:59'
           time('Fri, 31 Dec 9999 23:59:59 GMT') == until && time('31/12/9999 23:59:59', '%d/%m/%Y %T') == until"#,
    );
}

#[test]
fn a_date_is_that_date_in_every_zone() {
    all_hold(
        r#"{"d": "2026-07-01"}"#,
        "[d, time(d), d as date, date(2026, 7, 1), time('1.7.2026', '%d.%m.%Y')] all (day(x, 'America/New_York') == 1)
         day(d + 1d, 'America/New_York') == 2 && day(add_months(d, 1), '-05:00') == 1 && weekday(d, 'Pacific/Honolulu') == 3
         format_time(d, '%F', 'America/New_York') == d && day('2026-07-01T00:00:00Z', 'America/New_York') == 30",
    );
}

#[test]
fn the_times_of_logs_need_no_format() {
    let spellings = [
        "2026-03-01 10:00:00 +0100",
        "2026-03-01 10:00:00.000 +01:00",
        "2026-03-01 09:00:00 UTC",
        "2026-03-01 10:00:00 +0100 CET",
        "Sun, 01 Mar 2026 09:00:00 GMT",
        "Sun, 1 Mar 2026 04:00:00 EST",
        "1 Mar 2026 10:00 +0100 (CET)",
        "01/Mar/2026:10:00:00 +0100",
        "[01/Mar/2026:10:00:00 +0100]",
        "1772355600",
    ];
    for spelling in spellings {
        let record = format!(r#"{{"t": "{spelling}"}}"#);
        all_hold(
            &record,
            "time(t) == '2026-03-01T09:00:00Z' && t > '2026-03-01T08:59:59Z' && t < time('2026-03-02')",
        );
    }
    all_say(
        "{}",
        &[(
            "time('Sun, 01 Mar 2026 10:00:00 CET') < now()",
            "not a time",
        )],
    );
}

#[test]
fn formats_read_what_they_say() {
    all_hold(
        "{}",
        "time('01/02/26', '%d/%m/%y') == '2026-02-01' && time('0001-01-01', '%F') < '1000-01-01'
         time('03/2026', '%m/%Y') == '2026-03-01' && time('2026', '%Y') == '2026-01-01' && time('2026 060', '%Y %j') == '2026-03-01'
         ['GMT', 'UTC'] all (time(\"2026-03-01 09:00 ${x}\", '%F %R %Z') == '2026-03-01T09:00:00Z')",
    );
    all_say(
        r#"{"t": "01/02/26"}"#,
        &[
            ("time(t, '%d/%m/%Y') < now()", "`%y`"),
            (
                "time('2026-03-01 09:00 CET', '%F %R %Z') < now()",
                "in that format",
            ),
            ("time(t, 'yyyy-MM-dd') < now()", "not a format"),
            ("time(t, '%H:%M') < now()", "needs a year"),
            ("time(t, '%Y-%M-%d') < now()", "not a format"),
            ("format_time(now(), 'yyyy') == ''", "not a format"),
            ("format_time(now(), '%K') == ''", "not a format"),
        ],
    );
}

#[test]
fn a_time_plus_text_is_later_or_a_gap() {
    let record = r#"{"d": "2026-01-31", "local": "31/01/2026"}"#;
    all_hold(
        record,
        "d + '1d' == '2026-02-01' && '2h' + time(d) == '2026-01-31T02:00:00Z' && d + 'P1W' == '2026-02-07'
         '2026-01-31 ' + '09:00' == '2026-01-31 09:00'",
    );
    all_say(
        record,
        &[
            ("time(d) + 'soon' > d", "no duration"),
            ("d + '1 month' > d", "no duration"),
            ("d + 30 > d", "no duration"),
            ("local + 1d > d", "not a time"),
            ("time(d) % 1min == 0s", "floor(t, 1min)"),
        ],
    );
}

#[test]
fn months_follow_the_calendar() {
    all_hold(
        "{}",
        "add_months('2024-01-31', 1) == '2024-02-29' && add_months('2026-03-31T10:00:00Z', -13) == '2025-02-28T10:00:00Z'
         months_between('2026-01-15', '2026-03-15') == 2 && months_between('2026-01-31', '2026-02-28') == 1
         months_between('2026-03-14', '2026-01-15') == -1 && months_between('2026-01-15', '2026-01-01') == 0
         floor('1969-12-31T23:59:59Z', 1h) == '1969-12-31T23:00:00Z' && ceil('2026-03-01T09:05:00Z', 5m) == '2026-03-01T09:05:00Z'",
    );
    all_say(
        "{}",
        &[
            ("date(2026, 2, 30) < now()", "in range"),
            ("floor(now(), 0s) < now()", "in range"),
        ],
    );
}

#[cfg(unix)]
#[test]
fn zones_need_no_files() {
    let command = r#"mkdir none; echo '{}' | TZDIR=none "$0" get "hour('2026-07-01T12:00:00Z', 'Europe/Lisbon')""#;
    Scratch::new().shell(command).gives(0, "13\n");
}
