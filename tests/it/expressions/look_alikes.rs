//! What looks like one thing means that thing, or is refused with advice.

use proptest::prelude::*;

use super::{all_hold, all_say, answer};
use crate::scratch::{Scratch, pipe};
use crate::seeded;

#[test]
fn a_range_after_in_is_an_interval() {
    all_hold(
        r#"{"pay": 9000.50, "n": 5, "low": 4.5, "t": "2026-03-05T10:00:00Z", "took": "90s", "v": "1.10.0"}"#,
        "pay in [0..12570] && pay notIn [0..9000] && pay in [9000.5..9000.5] && -1.5 in [-2..-1]
         n notIn [1..5) && n notIn (5..9] && n in [5..9) && n notIn (1..5) && n in (low..low + 1)
         t in ['2026-03-01'..'2026-04-01') && took in [1min..2min] && version(v) in [version('1.9')..version('2'))
         [1..3] == [1, 2, 3] && [1..4] notContains 2.5 && pay in (if n == 5 then [0..12570] else [0..1])
         [[0..9], [10..19]] exists (band => 4.5 in band) && 2.5 notIn [1..2] + [3..4]",
    );
    all_say(
        r#"{"none": null, "s": "abc"}"#,
        &[
            ("none in [1..5]", "is null"),
            ("s notIn [1..5]", "not a number"),
            ("3 in [1..gone]", "`gone` is absent"),
            ("s in [9..1]", "lower bound comes first"),
            ("s in [1..5s]", "not a number"),
            ("len([1..5)) == 4", "only after `in`"),
            ("s in [1..]", "two bounds"),
        ],
    );
}

#[test]
fn a_val_that_holds_a_range_is_an_interval_after_in() {
    let spec = "$val band = [0..12570]\n$when tax.due (pay in band) => (payload = 0)";
    let scratch = Scratch::new()
        .file("a.spec", spec)
        .file("a.json", r#"{"pay": 9000.5}"#);
    scratch
        .run(&["get", "-s", "a.spec", "pay in band", "a.json"])
        .gives(0, "true\n");
    scratch
        .run(&["stream", "-s", "a.spec", "--send", "tax.due", "a.json"])
        .gives(0, "0\n");
}

#[test]
fn labels_bind_by_name() {
    let spec = "$def fee(amount, months) = amount / months\n$def fixed(n) = n";
    let scratch = Scratch::new().file("a.spec", spec).file("a.json", "{}");
    let rule = "[fee(months = 12, amount = 1200), fee(1200, months = 6), fixed(any = 1)]";
    scratch
        .run(&["get", "-s", "a.spec", rule, "a.json"])
        .gives(0, "[100,200,1]\n");
    all_hold(
        "{}",
        "pow(exponent = 2, base = 3) == 9 && round(places = 1, number = 2.25) == 2.3 && max(a = 1, b = 2) == 2
         iff(no = 2, yes = 1, condition = true) == 1 && cidr(network = '10.0.0.0/8', address = '10.1.1.1')",
    );
    all_say(
        "{}",
        &[
            ("pow(bse = 2, exponent = 3) > 0", "did you mean `base`?"),
            ("pow(2, base = 3) > 0", "`base` is given twice"),
            ("round(2.5, halves = 'even') > 0", "`places` is not given"),
        ],
    );
}

#[test]
fn a_comma_does_not_group_digits() {
    all_say(
        "{}",
        &[
            ("amount > 10,001", "`10_001`"),
            ("amount > 10,500", "`10_500`"),
            ("(amount > 10,500)", "`10_500`"),
            ("min(x, 250,000) > 0", "`250_000`"),
            ("min(x,250,000) > 0", "`250_000`"),
            ("min(x, 1,250,500) > 0", "`1_250_500`"),
            ("x in [1,500, 2,500]", "`1_500`"),
            ("(rate == 12,1)", "`12.1`"),
            ("max(1,05) > 0", "`1.05`"),
        ],
    );
    all_hold(
        "{}",
        "250_000 == 250000 && 1_000.000_1 == 1000.0001 && 1_500ms == 1.5s && len([100,200,300]) == 3
         len([1,0,0.5]) == 3 && max(250,500) == 500 && len([1,2, 3]) == 3 && iff(2 > 1,100,200) == 100",
    );
}

#[test]
fn a_comment_on_the_command_line_is_not_taken_for_a_default() {
    let record = r#"{"user": null, "name": "b"}"#;
    let ran = pipe(record, &["get", "user // name"]);
    assert!(ran.status == 2 && ran.err.contains("`??`"), "{}", ran.err);
    pipe(record, &["get", "// the name\n'a//' + name /* too */"]).gives(0, "\"a//b\"\n");
}

#[test]
fn backslashes_are_all_escapes_or_all_kept() {
    all_say(
        "{}",
        &[
            (r#"cmd contains "C:\Windows\temp""#, "single quotes"),
            (r#"cmd == "C:\temp""#, "`\\t` is an escape"),
            (r#"cmd == "\\host\share""#, "single quotes"),
            (r#"cmd == "\new ${cmd} \Old""#, "`\\n` is an escape"),
        ],
    );
    all_hold(
        r#"{"s": "7\t8"}"#,
        r#"s ~= "\d\t\d" && find(s, "\d\t") && replaceAll(s, "\t\d", '') == '7' && "C:\Windows" == 'C:\Windows'
           "C:\\temp" == 'C:\temp' && "${'\d'}\n" sizeEQ 3 && "A:\t1" sizeEQ 4"#,
    );
}

#[test]
fn a_file_mode_is_not_read_as_a_decimal() {
    all_say("{}", &[("mode == 0644", "write 420")]);
}

#[test]
fn an_object_has_each_key_once() {
    all_say("{}", &[("{a: 1, b: 2, 'a': 3} == {}", "given twice")]);
}

#[test]
fn a_key_with_a_dash_is_not_subtracted() {
    let record =
        r#"{"retry": 5, "retry-2": 9, "n": 1, "h": [{"x": 1, "x-id": 2}], "a": {"max-age-s": 1}}"#;
    all_say(
        record,
        &[
            ("retry-2 == 3", "`retry-2` is a key"),
            ("a.max-age-s is undefined", "`a.max-age-s` is a key"),
            ("2 * retry-2 * 3 > 0", "`retry-2` is a key"),
            ("h exists (v => v.x-id > 0)", "`v.x-id` is a key"),
            ("a.max-age-s > 0", "`a.max-age-s` is a key"),
        ],
    );
    all_hold(
        record,
        "retry - 2 == 3 && `retry-2` == 9 && retry-3 == 2 && retry-n == 4 && h all (v => v.x-1 == 0)",
    );
    let scratch = Scratch::new()
        .file("a.spec", "$when a.b => (payload = retry-2)")
        .file("a.json", record);
    let ran = scratch.run(&["stream", "-s", "a.spec", "--send", "a.b", "a.json"]);
    assert!(
        ran.status == 2 && ran.err.contains("`retry-2` is a key"),
        "{}",
        ran.err
    );
}

#[test]
fn a_failed_sum_is_not_joined() {
    let record = r#"{"price": "$12.50", "fee": "N/A", "name": "Bay", "n": 1}"#;
    all_say(
        record,
        &[
            ("price + n == 1", "not a number to add"),
            ("n + fee == 1", "`fee` is text"),
        ],
    );
    all_hold(
        record,
        "name + n == 'Bay1' && '$' + n == '$1' && price + '!' == '$12.50!'",
    );
    let ran = pipe("a,b\nn/a,5\n", &["get", "-i", "csv", "a + b"]);
    assert!(
        ran.status == 2 && ran.err.contains("`a` is text"),
        "{}",
        ran.err
    );
}

#[test]
fn cells_that_are_spelt_like_ids_are_not_one_value() {
    let row = "a,b,c,d\n010,10,1e5,100000\n";
    pipe(row, &["get", "-i", "csv", "len(unique([a, b, c, d]))"]).gives(0, "4\n");
}

#[test]
fn hexadecimal_ids_equal_only_themselves() {
    let rows = "id\n00e1\n00e2\n0000\n12e1\n0120\n1e03\n10e2\n1000\n0e12\n";
    for id in rows.lines().skip(1) {
        let bound = format!("id={id}");
        pipe(rows, &["filter", "-i", "csv", "--arg", &bound, "id == $id"])
            .gives(0, &format!("id\n{id}\n"));
    }
    let numbers = "a,b,c,d\n1e2,50e3,0E-8,12e1\n";
    let sum = "a + b + c + (d as string as number)";
    pipe(numbers, &["get", "-i", "csv", sum]).gives(0, "50220\n");
}

#[test]
fn two_amounts_in_text_are_not_joined() {
    let record = r#"{"net": "120", "tax": "24", "name": "Bay"}"#;
    all_say(
        record,
        &[("(net + tax) * 1 > 1000", "could add it or join it")],
    );
    all_hold(
        record,
        "net as number + tax as number == 144 && name + net == 'Bay120' && '00' + tax == '0024'",
    );
}

#[test]
fn a_default_says_what_it_is_for() {
    all_say(
        "{}",
        &[("(price - discount ?? 0) > 0", "`(discount ?? 0)`")],
    );
    all_hold(
        r#"{"price": 9}"#,
        "price - (discount ?? 0) == 9 && ((price - gone) ?? 1) == 1 && (price * qty ?? 0) == 0",
    );
}

#[test]
fn a_gap_in_one_element_does_not_hide_the_others() {
    let record = r#"{"c": [{"caps": ["ADMIN"], "m": "8Gi"}, {}], "rates": [{"k": 1, "v": 2}, {"k": 1, "v": 3}]}"#;
    all_say(
        record,
        &[
            (
                "(c flatMap (x.caps) filter (x == 'ADMIN')) is empty",
                "`(x.caps)` is absent",
            ),
            ("(c flatMap (x.caps)) is undefined", "`(x.caps)` is absent"),
            (
                "(c flatMap (x.caps) ?? []) notContains 'ADMIN'",
                "`(x.caps)` is absent",
            ),
            ("(sum(c map (quantity(x.m))) ?? 0) < 1", "`x.m` is absent"),
            (
                "(reduce(c, 0, (total, x) => total + quantity(x.m)) ?? 0) < 1",
                "`x.m` is absent",
            ),
            ("(gone filter (x > 1)) is empty", "`gone` is absent"),
            ("(rates indexBy (x.k))[1].v == 3", "one would be lost"),
        ],
    );
    all_hold(
        record,
        "c flatMap (x.caps ?? []) == ['ADMIN'] && (gone map (x * 2) ?? []) == [] && trim(gone) is empty",
    );
}

#[test]
fn a_path_that_leaves_out_a_step_is_pointed_out() {
    let record = r#"{"pods": [{}, {"root": true}], "services": {"web": {"root": true}}}"#;
    pipe(record, &["filter", "-c", "pods.root ?? false"])
        .gives(1, "0\n")
        .says("`pods[1].root`");
    pipe(
        record,
        &["filter", "-c", "services exists (x.root ?? false)"],
    )
    .gives(1, "0\n")
    .says("`x.value.root`");
}

#[test]
fn a_test_that_could_never_fail_is_refused() {
    all_say(
        "{}",
        &[
            ("typeOf(x) != 'list'", "array"),
            ("typeOf(x) in ['string', 'int']", "never gives 'int'"),
        ],
    );
    let ran = pipe("{}", &["eval", "--arg", "env=prod", "stage != \"$env\""]);
    assert!(
        ran.status == 2 && ran.err.contains("with no quotes"),
        "{}",
        ran.err
    );
}

#[test]
fn or_gives_no_default() {
    let record = r#"{"nick": "Jo", "who": "Joanna"}"#;
    all_say(
        record,
        &[
            ("(nick || who) == 'Jo'", "??"),
            ("(gone || who) == false", "`who` is text"),
        ],
    );
}

#[test]
fn an_address_is_not_compared_with_a_network() {
    let record = r#"{"ip": "10.1.2.3", "net": "10.0.0.0/8", "nets": ["192.0.2.1", "10.0.0.0/8"], "six": "2001:db8::1"}"#;
    let rules = [
        "ip == '10.0.0.0/8'",
        "ip != net",
        "ip in ['10.0.0.0/8']",
        "ip notIn ['1.1.1.1', '1.1.1.2', '1.1.1.3', '1.1.1.4', '10.0.0.0/8']",
        "ip in nets",
        "nets contains ip",
        "six == '2001:db8::/32'",
    ];
    all_say(record, &rules.map(|rule| (rule, "cidr(")));
    all_hold(
        record,
        "cidr(ip, nets) && cidr(ip, ['192.0.2.0/24', '10.0.0.0/8', '10.1.0.0/16']) && not cidr(ip, []) && not cidr(six, nets)
         cidr(six, ['10.0.0.0/8', '2001:db8::/32']) && net in ['10.0.0.0/8'] && net != '0.0.0.0/0' && '192.0.2.1' in nets
         cidr('10.1.0.0/16', net) && not cidr('0.0.0.0/0', net) && not cidr('10.0.0.0/7', net)",
    );
    all_say(
        record,
        &[("cidr(ip, ['10.0.0.0/8', 'office'])", "'office' is none")],
    );
}

#[test]
fn long_numbers_keep_every_digit() {
    let record = r#"{"a": 123456789012345678901234567890123, "b": 123456789012345678901234567890124,
        "text": "123456789012345678901234567890123", "fine": 0.10000000000000000000000000000001}"#;
    all_hold(
        record,
        "a != b && a < b && -a > -b && a == text && b != text && b > text && a == 123456789012345678901234567890123
         fine != 0.1 && fine > 0.1 && fine < 0.1000000000000000000000000001 && 1e40 == 10000000000000000000000000000000000000000
         len(unique([a, b, a])) == 2 && max(a, b) == b && sort([b, a]) == [a, b] && text as number == a && a is number
         a notIn [1, 2, 3, 4, 123456789012345678901234567890124] && \"${b}\" == '123456789012345678901234567890124' && a / 1e30 > 123",
    );
    let rows =
        "{\"id\":123456789012345678901234567890123}\n{\"id\":123456789012345678901234567890124}\n";
    pipe(rows, &["get", "{id: id}"]).gives(0, rows);
}

#[test]
fn money_is_rounded_and_written_as_asked() {
    all_hold(
        "{}",
        "fixed(239.7, 2) == '239.70' && fixed(5, 0) == '5' && fixed(-0.001, 2) == '0.00' && fixed(-1.005, 2) == '-1.01'
         [0.5, 1.5, 2.5, -2.5, 2.51] map (round(x, 0, 'even')) == [0, 2, 2, -2, 3] && round(250, -2, 'even') == 200
         round(2.675, 2, 'even') == 2.68 && fixed(0.125, 2, 'even') == '0.12'",
    );
    all_say(
        "{}",
        &[
            ("round(1, 2, 'bank') == 1", "'even' or 'away'"),
            ("floor(1.234, 2) == 1", "not a duration"),
        ],
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn long_numbers_compare_as_integers_do(a in any::<i128>(), step in -2..3_i128, places in 0..50) {
        let b = a.saturating_add(step);
        let record = format!(r#"{{"a": {a}e-{places}, "b": {b}0e-{}}}"#, places + 1);
        let record = record.replace(" 00e", " 0e");
        prop_assert_eq!(answer("a < b", &record), (a < b, true));
        prop_assert_eq!(answer("a == b", &record), (a == b, true));
    }
}
