//! The meaning of every operator, verb and function.

mod fixes;
mod look_alikes;
mod lookups;
mod order;
mod reshaping;
mod serialising;
mod times;

use proptest::prelude::*;
use verdict::{Rule, Value};

use crate::seeded;

/// Whether the rule holds and whether that is sure, the same by the quick path and the recorded one.
#[track_caller]
fn answer(rule: &str, record: &str) -> (bool, bool) {
    let compiled = Rule::compile(rule).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    let quick = compiled
        .test_json(record.as_bytes())
        .unwrap_or_else(|error| panic!("{rule}: {error}"));
    let quick = (quick.holds(), quick.sure().is_ok());
    let recorded = compiled
        .explain(&Value::parse_json(record).unwrap().into_owned())
        .unwrap();
    assert_eq!(quick, (recorded.holds, recorded.doubt.is_none()), "{rule}");
    quick
}

#[track_caller]
fn each_line(rules: &str, record: &str, expected: (bool, bool)) {
    let lines = rules.lines().map(str::trim).filter(|rule| !rule.is_empty());
    let wrong: Vec<_> = lines
        .map(|rule| (rule, answer(rule, record)))
        .filter(|(_, answer)| *answer != expected)
        .collect();
    assert!(wrong.is_empty(), "not {expected:?}: {wrong:#?}");
}

#[track_caller]
fn all_hold(record: &str, rules: &str) {
    each_line(rules, record, (true, true));
}

/// Each rule is doubtful or refused, and says why with the words beside it.
#[track_caller]
fn all_say(record: &str, cases: &[(&str, &str)]) {
    for (rule, words) in cases {
        let said = match Rule::compile(rule) {
            Ok(compiled) => compiled
                .test_json(record.as_bytes())
                .unwrap()
                .sure()
                .expect_err(rule)
                .to_string(),
            Err(mistakes) => mistakes.to_string(),
        };
        assert!(said.contains(words), "{rule}: {said}");
    }
}

#[test]
fn every_function_has_a_true_example() {
    for function in verdict::functions().filter(|function| function.names[0] != "load") {
        assert!(function.example.contains(function.names[0]));
        all_hold("{}", function.example);
    }
}

#[test]
fn every_function_gives_the_type_that_it_declares() {
    use verdict::{Arity, SignatureType as Type};
    fn sample(of_type: Type) -> &'static str {
        match of_type {
            Type::Boolean => "true",
            Type::List => "[1]",
            Type::Object => "{a: 1}",
            Type::Time => "time('2026-03-01')",
            Type::Duration => "1h",
            Type::Text => "'text'",
            Type::Path => "a.b",
            Type::Lambda => "(a, b) => b",
            Type::OneOf(types) => sample(types[0]),
            _ => "2",
        }
    }
    fn names(of_type: Type) -> &'static str {
        match of_type {
            Type::Boolean => "['boolean']",
            Type::Number | Type::WholeNumber => "['number']",
            Type::Text => "['string']",
            Type::List => "['array']",
            Type::Time => "['date']",
            Type::Duration => "['duration']",
            Type::OneOf(types) => names(types[0]),
            other => panic!("no function gives {other:?}"),
        }
    }
    for function in verdict::functions().filter(|function| function.result != Type::Any) {
        let name = function.names[0];
        let required = function
            .parameters
            .iter()
            .filter(|parameter| parameter.arity != Arity::Optional);
        let arguments = required.map(|parameter| match name {
            "version" | "ip" | "cidr" => "'10.0.0.1'",
            "quantity" => "'1k'",
            "format_time" if parameter.name == "format" => "'%Y'",
            "duration" => "'1h'",
            "time" => "'2026-03-01'",
            "base64decode" => "'YQ=='",
            _ => sample(parameter.of_type),
        });
        let call = format!("{name}({})", arguments.collect::<Vec<_>>().join(", "));
        all_hold(
            "{}",
            &format!("typeOf({call}) in {}", names(function.result)),
        );
    }
}

#[test]
fn numbers_are_exact() {
    all_hold(
        r#"{"big": 18446744073709551615, "least": -9223372036854775808, "tiny": 1e-20, "huge": 1e400}"#,
        "0.1 + 0.2 == 0.3 && 1.10 * 3 == 3.3 && 250 == 250.0 && 250 == 2.5e2
         7. == 7 && .5 == 0.5 && 01 == 1 && 2e3 == 2000 && 1E-2 == 0.01 && -0 == 0
         7 / 2 == 3.5 && 7 div 2 == 3 && -7 div 2 == -3 && 7.5 div 2 == 3 && -7 % 4 == -3 && 7 % -4 == 3 && 5.5 % 2 == 1.5
         big + 1 == 18446744073709551616 && big - 1 != big && -least == 9223372036854775808
         least div -1 == 9223372036854775808 && least % -1 == 0 && abs(least) > 0
         big * big > 3.4e38 && big * big < 3.5e38
         tiny * tiny == 1e-40 && tiny / 1e20 > 0 && 1e-14 * 3e-14 == 3e-28 && huge > 1e308
         0.1234567890123456789012345678 != 0.1234567890123456789012345679
         200 * 90% - 5 == 175 && 7%2 == 1 && 7%(2) == 1 && 50% == 0.5
         round(2.5) == 3 && round(-2.5) == -3 && round(1.005, 2) == 1.01 && round(1250, -2) == 1300
         pow(2, 64) == 18446744073709551616 && pow(2, -2) == 0.25 && pow(9, 0.5) == 3 && pow(0, 0) == 1
         2 + 3 * 4 == 14 && 10 - 3 - 2 == 5 && 24 / 4 / 2 == 3 && -2 * -3 == 6
         \"${200 * 90%}\" == '180' && \"${1.50}\" == '1.5'",
    );
}

#[test]
fn paths_reach_any_key() {
    all_hold(
        r#"{"a": [[1, 2], {"b": 3}], "unit price": 4, "if": 5, "@t": 6, "k": "unit price", "m": {"2.50": 7, "$ref": 8, "not": 9}, "s": "añb"}"#,
        "a.0.1 == 2 && a[0][-1] == 2 && a [ 1 ].b == 3
         `unit price` == 4 && this['unit price'] == 4 && this[k] == 4 && this.`unit price` == 4
         `if` == 5 && this.if == 5 && @t == 6 && m.$ref == 8 && m.not == 9 && m[2.5] == 7
         a[0][0..0] == [1] && a[0][1..] == [2] && a[0][..0] == [1] && a[0][5..9] == [] && a[0][-2..-1] == [1, 2]
         s[1..2] == 'ñb' && this sizeEQ 7 && this is object",
    );
}

#[test]
fn text_is_read_as_it_is_quoted() {
    all_hold(
        r#"{"n": 2, "m": {"a": "x"}, "s": "a\tb", "data": "${n}", "none": null}"#,
        r#"s == "a\tb" && s != 'a\tb' && "\d" == '\d' && "\b" == '\b' && "\u00e9" == 'é' && "\ud83d\ude00" == '😀'
           "${n + 1}${m["a"]}" == '3x' && "$${n}" == '${n}' && "${data}" == '${n}' && "${none} ${[1]}" == 'null [1]'
           """say "hi"""" == 'say "hi"' && """${n}""" == '2' && "" == ''
           'it's' == "it's" && (if n == 2 then 'a'else 'b') == 'a'
           n == 2 /* two */ && [1, 2,] == [1..2] && {k: 1, "k 2": n,} == {'k 2': 2.0, k: 1} // the end"#,
    );
}

#[test]
fn verbs_have_negative_and_caseless_forms() {
    all_hold(
        r#"{"s": "Straße 12", "tags": ["VIP", 7], "m": {"Key": 1}, "p": "/bins/7/a/b"}"#,
        r#"s contains 'ße' && s startsWith 'Str' && s endsWith '12' && s endsWith 12
           s notContains 'x' && s containsNot 'x' && s not contains 'x' && s notStartsWith 'str' && s notEndsWith '1'
           s containsCI 'STRASSE' && s startsWithCI 'sT' && s endsWithCI 'SSE 12' && s equalsCI 'STRASSE 12'
           s notContainsCI 'x' && s notStartsWithCI 'x' && s notEndsWithCI 'x' && s notEqualsCI 'x'
           tags contains 'VIP' && tags contains '7' && tags containsCI 'vip' && tags notContains 'vip'
           m contains 'Key' && m containsCI 'KEY' && m notContains 'key'
           'vip' inCI tags && 'vip' notIn tags && 'vip' not in tags && 'vi' notInCI tags && 7 is in tags
           3 in [1..1000000000000] && 2.5 in [1..4] && '3' in [1..4]
           s sizeEQ 9 && s sizeNE 10 && tags sizeLT 3 && tags sizeLE 2 && m sizeGT 0 && m sizeGE 1
           s ~= 'S.*\d' && s matches 'S|Straße 12' && s not matches 'Str'
           p ~path '/bins/:id/*rest' && not (p ~path '/bins/:id') && '/bins/7/' ~path '/bins/:id'
           s is 'Straße 12' && s not 'x' && s is not 'x' AND NOT false OR false"#,
    );
}

#[test]
fn questions_are_never_doubtful() {
    all_hold(
        r#"{"none": null, "s": "", "xs": [], "o": {}, "n": 0, "b": false, "t": "7"}"#,
        "gone is undefined && none is undefined && n is defined && b is defined && gone is null && none is null
         gone is empty && none is empty && s is empty && xs is empty && o is empty && n is not empty && t is nzlen
         n is number && t is not number && t is string && b is boolean && xs is array && o is object && o is json
         gone is not number && gone not defined && (1 / n) is undefined && has(none) && not has(gone.deeper)
         (gone ?? none ?? 5) == 5 && (n ?? 5) == 0 && (gone + 1 ?? 5) == 5 && (gone || 'x') == 'x' && (gone || {}) == {}
         gone == null && null == gone && gone in [1, null] && none != 7 && none notIn [7]",
    );
}

#[test]
fn lists_and_objects_are_gone_through() {
    all_hold(
        r#"{"xs": [3, 1, 2], "o": {"a": 1, "b": 2}, "ls": [{"id": "p", "v": [1]}, {"id": "q", "v": [2, 3]}], "payload": 10}"#,
        "xs map (x * 2) == [6, 2, 4] && xs filter (v => v > 1) == [3, 2] && ls flatMap (x.v) == [1, 2, 3]
         xs exists (x == 2) && xs all (x > 0) && ls all (l => l.v exists (v => v <= len(l.v)))
         o map (x.key) == ['a', 'b'] && o all (x.value > 0) && o as array == [{key: 'a', value: 1}, {key: 'b', value: 2}]
         xs fold (v => payload + v) == 16 && reduce(xs, [], (all, v) => if v > 1 then all + [v] else all) == [3, 2]
         (ls indexBy (x.id)).q.v == [2, 3] && keys(ls indexBy 'id') == ['p', 'q']
         xs mkString '-' == '3-1-2' && 'a,b' split ',' == ['a', 'b'] && split('ab', '') == ['a', 'b']
         xs + [4] == [3, 1, 2, 4] && o + {b: 3, c: 4} == {a: 1, b: 3, c: 4} && 'n' + 1 + true == 'n1true'
         sort(['10', '9']) == ['9', '10'] && sort(['10', '9', 'a']) == ['10', '9', 'a'] && sort([]) == []
         min(['2025-06-01T01:00:00+02:00', '2025-05-31T23:30:00Z']) == '2025-06-01T01:00:00+02:00'
         sum([]) == 0 && (avg([]) ?? 0) == 0 && math.max(1, 2) == 2 && math.sum(xs) == 6 && sizeOf(x = xs) == 3
         '7' as number + 1 == 8 && 7.9 as int == 7 && 7 as string + 'a' == '7a' && 'true' as boolean && '[1]' as json == [1]",
    );
}

#[test]
fn times_compare_as_instants() {
    all_hold(
        r#"{"t": "2025-06-01T12:00:00+02:00", "s": 1748772000, "ms": 1748772000000, "ns": 1748772000000000000}"#,
        "time(t) == s && time(t) == ms && time(ns) == t && t as date == '2025-06-01 10:00:00'
         t != '2025-06-01T10:00:00Z' && t <= '2025-06-01T10:00:00Z' && t > '2025-06-01' && s > '2025-06-01'
         time(t) + 90min == '2025-06-01T11:30:00Z' && t + 1d == '2025-06-02T10:00:00Z' && time(t) - 250ms < t
         time(t) - time('2025-06-01') == 10h && 2h / 30min == 4 && 30s * 2 == 1min && 1.5h == 90min && abs(-1s) == 1s
         \"${90min} ${1500ms} ${time(s)}\" == '90min 1500ms 2025-06-01T10:00:00Z' && sum([1s, 2s]) == 3s
         hour(t) == 10 && hour(t, 'Asia/Tokyo') == 19 && time('0', '%s') == '1970-01-01' && years_between('2008-02-29', '2026-03-01') == 18",
    );
}

#[test]
fn a_test_of_a_gap_is_doubtful_and_its_negation_is_its_complement() {
    let record = r#"{"none": null, "s": "abc", "n": 7, "zero": 0, "xs": [{"q": 1}, {}], "t": "4"}"#;
    let false_but_doubtful = "gone == 7
        s == 7
        gone in [7]
        s in [7]
        s in [1, 2, 3, 4, 5, 6, 7]
        s in [1..9]
        gone < 7
        none >= 7
        s < 7
        none contains 'a'
        none equalsCI 'a'
        n startsWith '7'
        n sizeEQ 1
        n / zero > 0
        n % zero == 0
        none + 1 == 1
        t + 1 == 5
        upper(gone) == ''
        sqrt(-1) == 0
        n
        gone == other
        n < time('2025-01-01')
        (if gone > 1 then 1 else 2) == 1
        xs all (x.q > 0)
        xs exists (x.q > 1)
        count(xs filter (x.q > 0)) == 2
        [gone] == [1]
        gone > 1 || n == 0
        gone > 1 && n == 7
        gone > 1 xor false
        (s filter (x > 1)) is empty
        sum([1, none]) == 1
        (n / zero ?? 5) == 5";
    each_line(false_but_doubtful, record, (false, false));
    let negated: String = false_but_doubtful
        .lines()
        .map(|rule| format!("not ({rule})\n"))
        .collect();
    each_line(&negated, record, (true, false));
    each_line(
        "gone > 1 && n == 0 \n n == 0 && gone > 1 \n xs all (x.q > 1) \n none == 7 \n s == null \n s in [7, 'x']",
        record,
        (false, true),
    );
    all_hold(
        record,
        "gone > 1 || n == 7 \n n == 7 || gone > 1 \n xs exists (x.q > 0)",
    );
}

#[test]
fn flat_chains_are_not_nesting() {
    let chain = |term: &str, operator: &str| vec![term; 50_000].join(operator);
    all_hold(
        r#"{"n": 1}"#,
        &format!(
            "{} || n == 1\n{} == 50000",
            chain("n == 0", " || "),
            chain("n", " + ")
        ),
    );
}

#[test]
fn nesting_works_up_to_its_limit() {
    let rule = format!("{}n{} == 1", "abs(".repeat(254), ")".repeat(254));
    let ran = crate::scratch::pipe("{\"n\": -1}", &["filter", "-c", &rule]);
    ran.gives(0, "1\n");
}

#[test]
fn what_a_rule_builds_is_bounded() {
    let limits = [
        ("len([1..n * 1000000]) > 0", "10000000 items"),
        ("reduce([1..n], 'ab', (s, v) => s + s) == ''", "256 MiB"),
        ("reduce([1..n], [], (xs, v) => [xs, xs]) == []", "256 MiB"),
        (
            "reduce([1..n * 2], [], (xs, v) => [xs]) == []",
            "limit of 128",
        ),
    ];
    for (rule, limit) in limits {
        let error = Rule::compile(rule)
            .unwrap()
            .test_json(br#"{"n": 100}"#)
            .unwrap_err();
        assert!(error.message.contains(limit), "{rule}: {error}");
    }
}

fn scalar() -> impl Strategy<Value = &'static str> {
    const SCALARS: [&str; 16] = [
        "1", "1.0", "2", "\"1\"", "\"01\"", "\"2\"", "\"a\"", "\"A\"", "\"b\"", "\"\"", "\"true\"",
        "true", "false", "null", "[1]", "1e40",
    ];
    prop::sample::select(&SCALARS[..])
}

proptest! {
    #![proptest_config(seeded(400))]

    /// A constant right side is indexed or folded at compile time; one from the record is not.
    #[test]
    fn a_constant_list_answers_as_one_from_the_record(value in scalar(), list in prop::collection::vec(scalar(), 0..9)) {
        let list = format!("[{}]", list.join(","));
        let record = format!(r#"{{"x": {value}, "list": {list}}}"#);
        for verb in ["in", "inCI"] {
            prop_assert_eq!(answer(&format!("x {verb} {list}"), &record), answer(&format!("x {verb} list"), &record));
        }
    }

    #[test]
    fn a_constant_text_answers_as_one_from_the_record(text in "[abAß.]{0,40}", part in "[abAß.]{0,3}") {
        let record = format!(r#"{{"x": "{text}", "part": "{part}"}}"#);
        for verb in ["contains", "containsCI", "startsWithCI", "equalsCI", "~=", "<"] {
            prop_assert_eq!(answer(&format!("x {verb} '{part}'"), &record), answer(&format!("x {verb} part"), &record));
        }
    }

    #[test]
    fn decimals_add_and_multiply_as_integers_do(a in -1_000_000_000_000_i128..1_000_000_000_000, b in -1_000_000_000_000_i128..1_000_000_000_000, places in 0..12) {
        let record = format!(r#"{{"a": {a}e-{places}, "b": {b}e-{places}}}"#);
        let rule = format!("a + b == {}e-{places} && a * b == {}e-{} && (a < b) == {}", a + b, a * b, 2 * places, a < b);
        prop_assert_eq!(answer(&rule, &record), (true, true));
    }

    #[test]
    fn no_text_makes_the_compiler_panic(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..12)) {
        match Rule::compile(&pieces.concat()) {
            Ok(rule) => prop_assert_eq!(rule.test_json(br#"{"a": [1, "x"]}"#).err(), None),
            Err(mistakes) => prop_assert!(mistakes.to_string().starts_with("error: ")),
        }
    }
}

const PIECES: [&str; 34] = [
    "a", "é", "1", ".", "..", " ", "\n", "(", ")", "[", "]", "{", "}", "'", "\"", "\"\"\"", "`",
    "${", "$", "%", "=", "=>", "-", ",", ":", "/*", "\\", " is ", " not ", " map ", " in ", "if ",
    "?", "len",
];

#[test]
fn a_replacement_loses_no_text() {
    all_hold(
        "{}",
        r"replaceAll('abc', '(b)', '$1x$1_') == 'abxb_c' && replaceAll('abc', '(?<n>b)', '${n}$0') == 'abbc'
          replaceAll('abc', 'b', '$5.00') == 'a$5.00c' && replaceAll('abc', '(b)', '\$1 $$1 $ ${x}') == 'a$1 $1 $ ${x}c'
          'abc' ~= '(?x) a b c # letters' && {null: 1, 2: 2} == {'null': 1, '2': 2}",
    );
}

#[test]
fn text_that_spells_a_duration_moves_a_time() {
    all_hold(
        "{}",
        "time('2026-01-02') + '1d' == time('2026-01-03') && 'by ' + time('2026-01-02') startsWith 'by 2026'",
    );
}

#[test]
fn a_long_number_is_not_taken_for_the_whole_one_that_it_rounds_to() {
    let record = r#"{"n": 1.00000000000000000000000000000000001}"#;
    assert_eq!(answer("n", record), (false, false));
    let spec = "$when a (n: Int) => (payload = 1)\n$when <fallback> a => (payload = 2)";
    let project = crate::scratch::Scratch::new().file("a.spec", spec);
    let ran = project.pipe(record, &["stream", "-s", "a.spec", "--send", "a"]);
    assert_ne!(ran.out, "1\n");
    assert_eq!(
        project
            .pipe(r#"{"n": 1}"#, &["stream", "-s", "a.spec", "--send", "a"])
            .out,
        "1\n"
    );
}

#[test]
fn a_time_on_a_half_day_clock_has_no_order_from_either_side() {
    let record = r#"{"a": "01:00 PM", "b": "09:00 xx"}"#;
    assert!(!answer("a < b", record).1 && !answer("b > a", record).1);
}
