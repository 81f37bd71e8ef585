//! Text is ordered only where code points cannot mislead.

use proptest::prelude::*;

use super::{all_hold, all_say, answer};
use crate::seeded;

#[test]
fn text_that_could_mislead_has_no_order_and_is_given_advice() {
    let pairs = [
        ("16Gi", "512Mi", "quantity("),
        ("16Gi", "64Mi", "quantity("),
        ("500m", "2", "quantity("),
        ("9 MB", "1 GB", "quantity("),
        ("1.10.2", "1.9.0", "version("),
        ("1.2.3", "1.2.3-rc1", "version("),
        ("v9", "v10", "version("),
        ("10.0.0.100", "10.0.0.50", "ip("),
        ("9:00", "10:00", "duration("),
        ("2 days", "10 hours", "duration("),
        ("$5.00", "$20.00", "replaceAll("),
        ("$2", "$1,000", "replaceAll("),
        ("-$5.00", "$3.00", "replaceAll("),
        ("-5 C", "-3 C", "replaceAll("),
        ("12:30 PM", "01:30 PM", "no sure order"),
        ("31/01/2026", "01/02/2026", "time("),
        ("12/2025", "01/2026", "time("),
        ("Mar 2026", "Apr 2026", "time("),
        ("Q4 2025", "Q1 2026", "time("),
        ("2026-3-1", "2026-10-1", "time("),
        ("yesterday", "2026-03-01T09:00:00Z", "a time"),
        ("N/A", "10", "codepoints("),
        ("file9", "file10", "codepoints("),
    ];
    for (a, b, advice) in pairs {
        let record = format!(r#"{{"a": "{a}", "b": "{b}"}}"#);
        all_say(
            &record,
            &[
                ("a < b", advice),
                ("max(a, b) == a", ""),
                ("min([b, a]) == a", ""),
                ("b >= a", ""),
            ],
        );
    }
}

#[test]
fn text_keeps_its_order_where_that_is_plain() {
    all_hold(
        "{}",
        "'apple' < 'pear' && 'Studio 54' >= 'M' && 'A-0107' < 'A-0213' && 'A-9' < 'B-10' && 'item' < 'item2' && '' < 'a'
         '2026-03-05T10:00:00Z' >= '2026-03' && '2026-03' < '2026-04' && '09:00' < '09:30:15' && '$15.00' < '$20.00'
         '9' < '10' && '16Gi' <= '16Gi' && 'Market 7' < 'Mayor 5' && max('Ann', 'Bob', 'Al') == 'Bob'
         sort(['512Mi', '16Gi']) == ['16Gi', '512Mi']",
    );
}

#[test]
fn functions_give_text_its_own_order() {
    all_hold(
        r#"{"v": "v1.10.2", "m": "16Gi", "a": "10.0.0.100"}"#,
        "version(v) > version('1.9.0') && version(v) > '1.9' && version('1.9') == 'v1.9.0+build.7' && version(v) < 2
         version('1.0.0-alpha') < '1.0.0-alpha.1' && version('1.0.0-rc.2') < '1.0.0-rc.11' && version('1.0.0-rc.1') < '1.0.0'
         max(['1.9.0', '1.10.0'] map (version(x))) == '1.10.0' && version(v) in ['1', '2', '3', '4', '1.10.2']
         sort([version('1.10'), version('1.9')]) == ['1.9', '1.10'] && version(v) startsWith 'v1'
         version('3.1.4-r9') < '3.1.4-r10' && version('5.15.0-91-generic') < '5.15.0-101-generic'
         version(v) in ['1.9'..'1.20'] && ip(a) in ['10.0.0.5'..'10.0.0.100']
         quantity(m) == 17179869184 && quantity('1.5 GB') == 1500000000 && quantity('100m') == 0.1 && quantity(2) == 2
         quantity('1E') == 1e18 && quantity('1E3') == 1000 && quantity('2kB') == 2000 && quantity('1KiB') == 1024
         ip(a) > ip('10.0.0.50') && ip(a) in [ip('10.0.0.9')..ip('10.0.0.200')]
         ip('::ffff:10.0.0.1') == '10.0.0.1' && ip('2001:DB8:0::1') == '2001:db8::1' && cidr(ip(a), '10.0.0.0/8')
         codepoints('10') < '9' && codepoints(m) < codepoints('512Mi') && duration('9:00') < duration('10:00')",
    );
    all_say(
        r#"{"n": 1.10}"#,
        &[
            ("version('latest') > version('1')", "not a version"),
            ("version(n) > version('1.9')", "a version in text"),
            ("version('1.2') > 'latest'", "not a version"),
            ("quantity('2g') > 1", "not a quantity"),
            ("ip('10.0.0') > ip('10.0.0.1')", "not an IP address"),
            ("duration('1 month') > 1d", "not a duration"),
        ],
    );
}

#[test]
fn durations_are_read_as_people_write_them() {
    all_hold(
        "{}",
        "1h30m == 90min && 15m == 900s && '2m30.5s' == 150500ms && '850µs' < 1ms && '850us' == 0.85ms && '1h 30m' == 90m
         'PT5M' == 5min && 'P1DT12H' == 36h && 'PT10M' > 'PT5M' && '12h30m' > '4h' && '-5s' < 0s && 5s + '1m' == 65s",
    );
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_sure_order_of_versions_or_sizes_is_the_right_one(
        a in "[0-9]{1,2}\\.[0-9]{1,2}\\.[0-9]|[1-9][0-9]{0,2}[KMG]i",
        b in "[0-9]{1,2}\\.[0-9]{1,2}\\.[0-9]|[1-9][0-9]{0,2}[KMG]i",
    ) {
        let record = format!(r#"{{"a": "{a}", "b": "{b}"}}"#);
        if let (holds, true) = answer("a < b", &record) {
            let rule = if a.contains('.') { "version(a) < version(b)" } else { "quantity(a) < quantity(b)" };
            prop_assert_eq!(answer(rule, &record), (holds, true));
        }
    }
}
