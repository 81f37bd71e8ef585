//! Building, sorting and grouping values, and the functions for logs.

use super::{all_hold, all_say};
use crate::scratch::Scratch;

const RECORD: &str = r#"{"a": 1, "k": "z", "none": null, "first": 5, "sortBy": 6, "empty": [],
    "xs": [{"id": 1, "k": 10}, {"id": 2, "k": 9}, {"id": 3, "k": 10}]}"#;

#[test]
fn a_key_may_be_left_out_or_calculated() {
    all_hold(
        RECORD,
        "{a, k, first, sortBy,} == {a: 1, k: 'z', first: 5, sortBy: 6}
         {[k]: 2, [a + 1]: 3, a} == {z: 2, '2': 3, a: 1}
         [7] map (n => {n}) == [{n: 7}]",
    );
    all_say(
        RECORD,
        &[
            ("{a, a: 2} == {}", "given twice"),
            ("{b} == {}", "`b` is absent"),
            ("{[none]: 1} == {}", "`none` is null"),
            ("{[null]: 1} == {}", "is null"),
            ("{[xs]: 1} == {}", "is a list, not text or a number"),
        ],
    );
}

#[test]
fn minus_drops_keys() {
    all_hold(
        r#"{"a": 1, "b": 2, "k": "a", "a": 3}"#,
        "this - 'a' == {b: 2, k: 'a'}
         this - ['a', 'k', 'other'] == {b: 2}
         this - k - 'k' == {b: 2}
         this - [] == this",
    );
    all_say(
        RECORD,
        &[
            ("this - a == {}", "`a` is a number, not a key to drop"),
            ("this - ['k', 1] == {}", "holds a number, not text"),
            ("this - secret == {}", "`secret` is absent"),
            ("this - none == {}", "`none` is null"),
        ],
    );
}

#[test]
fn lists_are_sorted_and_grouped_by_a_key() {
    all_hold(
        RECORD,
        "xs sortBy (x.k) map (x.id) == [2, 1, 3]
         xs sortBy (e => -e.k) map (x.id) == [1, 3, 2]
         xs sortBy 'k' == xs sortBy (x.k)
         ['1.10', '1.9'] sortBy (version(x)) == ['1.9', '1.10']
         {b: 2, a: 1} sortBy (x.value) map (x.key) == ['a', 'b']
         xs groupBy (x.k) == {'10': [xs[0], xs[2]], '9': [xs[1]]}
         keys(xs groupBy 'k') == ['10', '9']
         empty sortBy (x) == [] && empty groupBy (x) == {}",
    );
    all_say(
        RECORD,
        &[
            ("xs sortBy (x.no) ?? [] == []", "`(x.no)` is absent"),
            ("[1, null] sortBy (x) == []", "is null"),
            ("[1, 'a'] sortBy (x) == []", "is text, not a number"),
            ("xs groupBy (x) == {}", "is an object, not text or a number"),
            ("a groupBy (x) == {}", "not a list"),
        ],
    );
}

#[test]
fn lists_have_ends_and_percentiles() {
    all_hold(
        RECORD,
        "first(xs).id == 1 && last(xs).id == 3 && first == 5
         (first(empty) ?? last(empty) ?? median(empty) ?? 0) == 0
         reverse(xs) map (x.id) == [3, 2, 1]
         median([3, 1, 2]) == 2 && median([0.1, '0.2']) == 0.15 && median([1s, 2s]) == 1500ms
         [0, 10, 99.9, 100] map (percentile([40, 10, 30, 20], x)) == [10, 13, 39.97, 40]",
    );
    all_say(
        RECORD,
        &[
            ("first(empty) == 1", "`empty` is empty"),
            ("median(a) == 1", "not a list"),
            ("median([1, null]) == 1", "holds null"),
            ("median([1, 1s]) == 1", "holds a duration"),
            ("percentile([1], 101) == 1", "from 0 to 100"),
            ("percentile([1], 95%) == 1", "counts to 100"),
        ],
    );
}

#[test]
fn text_is_captured_decoded_and_hashed() {
    all_hold(
        r#"{"m": "user=ann id=7"}"#,
        r#"capture(m, 'user=(\w+) (id)') == 'ann' && capture(m, '\d') == '7'
           capture(m, '(u)ser=(?<user>\w+)(?<port>:\d+)?') == {user: 'ann', port: null}
           capture(m, 'zz(.)') == null && capture(m, '(z)|u') == null
           capture(m, "\t?(\d)") > 6
           urldecode(urlencode('é +%/')) == 'é +%/' && urldecode('a+100%') == 'a+100%'
           sha256('') == 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855'
           distance(1, 2, 1, 2) == 0 && round(distance(0, 0, 0, 180)) == 20015
           distance(0, 179.5, 0, -179.5) == distance(0, 0, 1, 0)"#,
    );
    all_say(
        RECORD,
        &[
            ("capture(k, '(') == 1", "not a valid pattern"),
            ("urldecode('%c0%ae') == ''", "not percent-encoded UTF-8"),
            ("distance(139.7, 35.7, 0, 0) > 0", "not a latitude"),
        ],
    );
}

#[test]
fn a_spec_keeps_its_own_functions_of_the_new_names() {
    let spec = "$def first(a, b) = b\n$def percentile(a, b) = a * b\n$def distance(a) = a\n";
    let rule = "[first(1, 2), percentile(10, 50%), distance(3)]";
    let scratch = Scratch::new().file("a.spec", spec);
    scratch
        .pipe("{}", &["get", "-s", "a.spec", rule])
        .gives(0, "[2,5,3]\n");
}

#[cfg(unix)]
#[test]
fn a_command_line_loads_from_the_working_directory() {
    let scratch = Scratch::new()
        .file("in/ids.txt", "\u{feff}007\r\n\r\n \r\na b")
        .file("other.txt", "x\n");
    scratch
        .pipe("{}", &["get", "load('in/ids.txt')"])
        .gives(0, "[\"007\",\"a b\"]\n");
    let outside = r#"cd in && echo {} | "$0" get "load('../other.txt')""#;
    scratch.shell(outside).gives(2, "").says("--allow-read");
    scratch
        .shell(&format!("{outside} --allow-read .."))
        .gives(0, "[\"x\"]\n");
}

#[test]
fn other_text_loads_nothing() {
    all_say(
        "{}",
        &[(
            "load('Cargo.toml') == 1",
            "only in a file or on the command line",
        )],
    );
}
