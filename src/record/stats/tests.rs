//! Seeded comparisons of the fast paths with plain models.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use fastrand::Rng;
use itertools::Itertools;

use super::block::Run;
use super::byte_set::ByteList;
use super::encoding::{decode, push_key};
use super::order::ordered;
use super::packed::Packed;
use super::sort_key::{push_ascending, push_descending};
use super::total::Sums;
use super::workers::Workers;
use super::{Stats, StatsBuilder};
use crate::record::Reader;
use crate::value::{Key, Number, Tag, Value};
use crate::{Scope, Source};

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A number of up to 19 digits and 6 places, so that some do not fit in a word.
fn amount(rng: &mut Rng) -> Number {
    let size = pick(rng, &[10, 10, 1000, 100_000, 100_000, i64::MAX]);
    Number::from_short(rng.i64(-size..size), rng.u8(..=6))
}

/// Each group's records in input order, as their values of `x` if they have one.
type Model = BTreeMap<String, Vec<Option<Number>>>;

/// The same records as NDJSON and as CSV, and their groups.
fn records(rng: &mut Rng, count: usize, groups: usize) -> ([String; 2], Model) {
    let mut json = String::new();
    let mut csv = String::from("k,x,padding\n");
    let mut model = Model::new();
    for _ in 0..count {
        let group = rng.usize(..groups);
        let key = format!("{}{group}", ["/a/long/common/start/", "/"][group % 2]);
        let value = if rng.u8(..8) == 0 {
            None
        } else {
            Some(amount(rng))
        };
        let field = match value {
            Some(number) if rng.u8(..8) == 0 => format!(r#","x":"{number}""#),
            Some(number) => format!(r#","x":{number}"#),
            None => pick(rng, &["", r#","x":null"#]).into(),
        };
        json += &format!("{{\"k\":\"{key}\"{field}}}\n");
        csv += &format!("{key},{},-\n", value.iter().join(""));
        model.entry(key).or_default().push(value);
    }
    ([json, csv], model)
}

const COLUMNS: &str = "{all: count(), n: count(x), sum: sum(x), avg: avg(x), min: min(x), max: max(x),
    median: median(x), p: percentile(x, 97.5), distinct: distinct(x as number), first: first(x) as number, last: last(x) as number}";

fn modelled_row(key: &str, records: &[Option<Number>]) -> Vec<Value<'static>> {
    let values = records.iter().flatten().copied().collect_vec();
    let sorted = values.iter().copied().sorted().collect_vec();
    let sum = values.iter().copied().reduce(|a, b| a.add(b).unwrap());
    let per_mille = |rank: usize| {
        let position = sorted.len().checked_sub(1)? * rank;
        let low = sorted[position / 1000];
        let high = sorted[position.div_ceil(1000)];
        low.add(
            high.sub(low)?
                .mul(Number::from_short(position as i64 % 1000, 3))?,
        )
    };
    let columns = [
        Some(records.len().into()),
        Some(values.len().into()),
        sum,
        sum.and_then(|sum| sum.div(values.len().into())),
        sorted.first().copied(),
        sorted.last().copied(),
        per_mille(500),
        per_mille(975),
        Some(sorted.iter().dedup().count().into()),
        values.first().copied(),
        values.last().copied(),
    ];
    let columns = columns.map(|column| column.map_or(Value::Null, Value::Number));
    [key.to_owned().into()].into_iter().chain(columns).collect()
}

fn rows(builder: StatsBuilder, name: &str, text: &str, threads: usize) -> Vec<Vec<Value<'static>>> {
    let stats = builder.threads(threads).build(&Scope::default()).unwrap();
    let input = Reader::default().threads(threads).open_bytes(name, text);
    let rows = stats.run(input.unwrap()).unwrap();
    assert!(rows.warnings().is_empty(), "{:?}", rows.warnings());
    let row = |row| rows.values(row).map(Value::into_owned).collect();
    (0..rows.len()).map(row).collect()
}

#[test]
fn every_aggregate_agrees_with_a_plain_model_on_any_number_of_threads() {
    let mut rng = Rng::with_seed(1);
    for (count, groups) in [(40, 12), (12_000, 3), (20_000, 12_000)] {
        let ([json, csv], model) = records(&mut rng, count, groups);
        let modelled = model.iter().map(|(key, values)| modelled_row(key, values));
        let mut expected = modelled.collect_vec();
        let builder = Stats::builder(Source::new("columns", COLUMNS)).by(Source::new("key", "k"));
        for (name, text, threads) in [("a.ndjson", &json, 1), ("a.csv", &csv, 3)] {
            let found = rows(builder.clone(), name, text, threads);
            assert_eq!(found.len(), expected.len());
            for (found, expected) in found.iter().zip(&expected) {
                assert_eq!(found, expected);
            }
        }
        expected.sort_by_key(|row| std::cmp::Reverse(row[3].as_number()));
        expected.truncate(10);
        assert_eq!(
            rows(builder.sort("sum").top(10), "a.ndjson", &json, 2),
            expected
        );
    }
}

#[test]
fn a_sum_keeps_every_digit() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let mut listed = ByteList::default();
        let mut values = Vec::new();
        // In units of 1e-15, which need up to 37 digits.
        let mut exact: i128 = 0;
        for _ in 0..rng.usize(1..30) {
            let size = pick(&mut rng, &[100, 1 << 40, i64::MAX]);
            let digits = rng.i64(-size..size);
            let places = rng.u8(..=15);
            exact += i128::from(digits) * 10_i128.pow(u32::from(15 - places));
            let spelling = if rng.bool() {
                format!("{digits}e-{places}")
            } else {
                Number::from_short(digits, places).to_string()
            };
            values.push(match Packed::short(digits, places) {
                Some(short) if rng.bool() => short,
                _ => Packed::listed(listed.push(spelling.as_bytes())),
            });
        }
        let mut sums = Sums::default();
        sums.grow(2);
        for values in values.chunks(4) {
            let listed = &listed;
            sums.add(1, Run { values, listed });
        }
        assert_eq!(sums.sum(0), Value::from(0));
        let expected = format!("{exact}e-15");
        let found = sums.sum(1);
        let order = found.order(&Value::parse_number(&expected).unwrap());
        assert_eq!(order, Some(Ordering::Equal), "{found} is not {expected}");
    }
}

#[test]
fn keys_are_told_apart_and_written_as_their_json_is() {
    let cells = "|7|07|7.0|1.50|-0| 7|+7|1e5|1e+5|true|TRUE|False|trap|a|a\"b|é|/x|null|10.0.0.1|NaN|123456789012345678901234567890.5";
    let json = r#"null 7 7.0 1.5 "7" "07" "a" "a\"b" "" true "true" [1,2] {"a":1} NaN 1e400"#;
    let cells = cells.split('|').map(|cell| Value::Untyped(cell.into()));
    let values = cells.chain(json.split(' ').map(Value::from_json));
    let written = |value: Value<'_>| {
        let mut key = Vec::new();
        let mut json = Vec::new();
        push_key(&value, &mut key);
        Key::write_as_json(&value, &mut json);
        assert_eq!(decode(&key).to_string().as_bytes(), json);
        (key, json)
    };
    for [a, b] in values
        .map(written)
        .collect_vec()
        .iter()
        .array_combinations()
    {
        assert_eq!(a.0 == b.0, a.1 == b.1, "{}", String::from_utf8_lossy(&a.1));
    }
}

fn assert_in_order(values: &[Value<'_>]) {
    let bytes = |push: fn(&Value<'_>, &mut Vec<u8>), value| {
        let mut bytes = Vec::new();
        push(value, &mut bytes);
        bytes
    };
    for [a, b] in values.iter().array_combinations() {
        let smaller = bytes(push_ascending, a);
        let larger = bytes(push_ascending, b);
        assert!(
            smaller < larger && !larger.starts_with(&smaller),
            "{a} < {b}"
        );
        let is_reversed = bytes(push_descending, a) > bytes(push_descending, b);
        assert_eq!(is_reversed, !b.is_null(), "{a} > {b}");
    }
}

#[test]
fn sort_keys_follow_the_values() {
    let json = r#"false true -Infinity -1e300 -1e200 -10 -9.5 -9 "-0.05" -1e-200 0 1e-300 1e-200 0.05 0.5 "007" 9 10
        9007199254740992 9007199254740993 123456789012345678901234567890123 1e126 1e127 1e128 Infinity NaN
        "1969-12-31" "2026-03-01T10:00:00+02:00" "2026-03-01T09:00:00Z" "2026-03-01T09:00:00.5Z"
        "-1s" "900ms" "1.2s" "9.0.0.1" "10.0.0.1" "::1" "" "A" "a" "a\u0000" "ab" "é" [1] {"a":1} null"#;
    assert_in_order(&json.split_whitespace().map(Value::from_json).collect_vec());

    let versions = "0.9 1.0-1 1.0-2 1.0-2.1 1.0-10 1.0-r 1.0-r9 1.0-r9.1 1.0-r9a 1.0-r10 1.0-rc 1.0 1.0.1 1.9 1.10";
    let version = |text: &str| Value::tagged(Tag::Version, text.into());
    let versions = versions.split(' ').map(version).collect_vec();
    assert!(versions.is_sorted_by_key(Value::as_version));
    assert_in_order(&versions);

    let mut rng = Rng::with_seed(3);
    let numbers = (0..100).map(|_| amount(&mut rng)).sorted().dedup();
    assert_in_order(&numbers.map(Value::Number).collect_vec());
}

#[test]
fn sorting_by_words_agrees_with_sorting_whole_keys() {
    let mut rng = Rng::with_seed(4);
    let mut lists = vec![ByteList::default(); 4];
    let mut expected = Vec::new();
    for _ in 0..30_000 {
        let mut key = vec![b'a'; pick(&mut rng, &[0, 7, 8, 20, 20, 20, 300])];
        key.extend((0..rng.usize(..12)).map(|_| rng.u8(1..4)));
        key.push(0);
        lists[rng.usize(..4)].push(&key);
        expected.push(key);
    }
    expected.sort();
    for (most, threads) in [(usize::MAX, 1), (usize::MAX, 3), (100, 1), (0, 1)] {
        let entries = ordered(&lists, most, &Workers::new(threads));
        let key =
            |entry: &super::order::Entry| lists[entry.partition as usize].get(entry.group as usize);
        assert!(entries.iter().map(key).eq(expected.iter().take(most)));
    }
}
