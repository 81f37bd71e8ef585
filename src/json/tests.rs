//! Holds the scan against serde_json, on seeded records that are whole and damaged.

use fastrand::Rng;
use serde_json::value::RawValue;

use super::*;
use crate::limits::DATA_NESTING;
use crate::vector::AnyMachine;

const PATHS: &[&[&str]] = &[
    &[],
    &["a"],
    &["a", "b"],
    &["a", "b", "c"],
    &["b", "a"],
    &["é"],
    &["c\\"],
    &[""],
];
const KEYS: &[&str] = &[
    "a",
    "b",
    "c",
    r"\u0061",
    "é",
    r"\u00e9",
    r"c\\",
    "",
    "a key that is longer than one window is",
];
const SCALARS: &[&str] = &[
    "0",
    "-0",
    "12",
    "-1.50",
    "2e3",
    "1.5E-7",
    "1234567890123456789012345678901234567890.12345678901234567890123456789012",
    "true",
    "false",
    "null",
    r#""""#,
    r#""é ✓""#,
    r#""\"\\\/\b\f\n\r\t\u00E9\ud83d""#,
    r#""{\"a\":[1,2]} and text that runs on for more than two windows of 32 bytes\\""#,
];
const DAMAGE: &[u8] = b"{}[]\",:\\ \t\r\n\0\x1f\x7f01-+.eEutfnals/";

/// `shape` picks the keys and brackets and `filling` the scalars, so that layouts recur with other values.
fn write_value(shape: &mut Rng, filling: &mut Rng, depth: usize, out: &mut String) {
    let space = |shape: &mut Rng| {
        if shape.u8(..12) == 0 {
            [" ", "\t", "\r", "\n  "][shape.usize(..4)]
        } else {
            ""
        }
    };
    let (open, close) = match shape.usize(..depth + 3) {
        0 | 1 => ('{', '}'),
        2 => ('[', ']'),
        _ => return out.push_str(SCALARS[filling.usize(..SCALARS.len())]),
    };
    out.push(open);
    for index in 0..shape.usize(..5_usize.saturating_sub(depth).max(1)) {
        out.extend([if index > 0 { "," } else { "" }, space(shape)]);
        if open == '{' {
            out.extend([
                "\"",
                KEYS[shape.usize(..KEYS.len())],
                "\"",
                space(shape),
                ":",
                space(shape),
            ]);
        }
        write_value(shape, filling, depth + 1, out);
    }
    out.push_str(space(shape));
    out.push(close);
}

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..bytes.len());
    let byte = DAMAGE[rng.usize(..DAMAGE.len())];
    match rng.u8(..4) {
        0 => bytes[at] = byte,
        1 => bytes.insert(at, byte),
        2 => drop(bytes.remove(at)),
        _ => bytes.truncate(at),
    }
}

/// The text at each path according to serde_json; none for invalid JSON.
fn plainly(json: &str) -> Option<Vec<Option<&str>>> {
    let root: &RawValue = serde_json::from_str(json).ok()?;
    let member = |object: &'_ str, key: &str| {
        let fields: std::collections::HashMap<String, &RawValue> =
            serde_json::from_str(object).ok()?;
        let found = fields.get(key)?.get();
        let offset = found.as_ptr().addr() - json.as_ptr().addr();
        Some(&json[offset..offset + found.len()])
    };
    Some(
        PATHS
            .iter()
            .map(|path| {
                path.iter()
                    .try_fold(root.get(), |value, key| member(value, key))
            })
            .collect(),
    )
}

impl Scanner {
    fn scan_padded(&mut self, record: &str) -> Option<usize> {
        let padded = [record.as_bytes(), &[0; PADDING]].concat();
        self.scan(TextIndex::default().of(&padded), 0)
    }
}

#[test]
fn strings_end_where_serde_json_says_wherever_the_chunks_are_cut() {
    let pieces = [
        "a",
        "n",
        "u",
        "0",
        "\\",
        "\\",
        r"\\",
        r"\n",
        r#"\""#,
        r"\t",
        r"\b",
        r"\/",
        r"\u00e9",
        r"\uAbCg",
        "\"",
        "\t",
        "text that is long enough to reach another chunk",
    ];
    let mut rng = Rng::with_seed(1);
    let mut valid = 0;
    let mut index = TextIndex::default();
    let mut scanner = Scanner::new(Projection::new([["a"]]), false);
    for turn in 0..20_000 {
        let inner: String = (0..rng.usize(..9))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect();
        let record = format!(r#"{{"a":"{inner}"}}"#);
        // A bad line before it, with an open string or escape, must make no difference.
        let before = format!(
            "{}{}\n",
            " ".repeat(rng.usize(..64)),
            pieces[rng.usize(..pieces.len())]
        );
        let block = format!("{before}{record}\n{}", " ".repeat(rng.usize(..2) * PADDING));
        let text = index.of_with(AnyMachine::ALL[turn % 3], block.as_bytes());
        let is_valid = scanner.scan(text, before.len()) == Some(before.len() + record.len());
        let expected = serde_json::from_str::<serde_json::Value>(&record).ok();
        assert_eq!(is_valid, expected.is_some(), "{block:?}");
        if let Some(expected) = expected {
            assert_eq!(
                scanner.value(0, &block, 0),
                Some(Value::from(&expected["a"]))
            );
            valid += 1;
        }
    }
    assert!((3000..17_000).contains(&valid), "{valid} are valid");
}

#[test]
fn agrees_with_serde_json() {
    let mut predicted = 0;
    let mut refused = 0;
    let following = "\n{\"a\":\"a record that comes after this one\"}".repeat(4);
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let spans_lines = seed & 1 == 0;
        let machine = AnyMachine::ALL[seed as usize % 3];
        let mut index = TextIndex::default();
        let is_paused = seed % 5 == 0;
        let mut scanner = Scanner::new(Projection::new(PATHS), spans_lines);
        for _ in 0..150 {
            let mut record = String::new();
            write_value(
                &mut Rng::with_seed(seed * 4 + rng.u64(..4)),
                &mut rng,
                0,
                &mut record,
            );
            let mut record = record.into_bytes();
            if rng.u8(..3) == 0 {
                damage(&mut record, &mut rng);
            }
            let Ok(record) = str::from_utf8(&record).map(str::trim_ascii) else {
                continue;
            };
            let block = format!(
                "  {record}{}",
                if rng.u8(..4) == 0 { "" } else { &following }
            );
            let text = index.of_with(machine, block.as_bytes());

            scanner.paused_for = is_paused.into();
            let prediction = Prediction {
                layouts: &scanner.layouts,
                text,
                start: 2,
                spans: &mut scanner.spans,
            };
            predicted += usize::from(Baseline.run(prediction).is_some());
            let end = scanner.scan_with(machine, text, 2);
            let found = (end == Some(2 + record.len())).then(|| {
                (0..PATHS.len())
                    .map(|slot| {
                        let json = scanner
                            .projection
                            .find(slot, &scanner.spans)
                            .map(|span| &block[span]);
                        assert_eq!(scanner.value(slot, record, 2), json.map(Value::from_json));
                        json
                    })
                    .collect()
            });
            refused += usize::from(found.is_none());
            assert_eq!(
                found,
                plainly(record).filter(|_| spans_lines || !record.contains('\n')),
                "{seed}: {record:?}"
            );
        }
    }
    assert!(
        predicted > 10_000 && refused > 10_000,
        "too few of a kind: {predicted} predicted, {refused} refused"
    );
}

#[test]
fn refuses_nesting_past_the_limit_however_often_it_has_seen_less() {
    let mut scanner = Scanner::new(Projection::new(PATHS), false);
    for depth in [DATA_NESTING - 1, DATA_NESTING, DATA_NESTING + 1].repeat(3) {
        let record = format!("{}1{}", "[1,".repeat(depth), "]".repeat(depth));
        assert_eq!(
            scanner.scan_padded(&record).is_some(),
            depth <= DATA_NESTING
        );
    }
}

#[test]
fn finds_fields_among_keys_that_never_repeat() {
    let mut scanner = Scanner::new(Projection::new([["a"]]), false);
    for id in 0..PAUSES_BEFORE_RESET * (RECORDS_PER_PAUSE + 2) + 2000 {
        let record = format!(r#"{{"{id}":1,"a":{id}}}"#);
        assert_eq!(scanner.scan_padded(&record), Some(record.len()));
        assert_eq!(scanner.value(0, &record, 0), Some(id.into()));
    }
}

#[test]
fn takes_the_words_for_numbers_that_are_not_finite_as_parse_json_does() {
    let words = [
        "1",
        "NaN",
        "Infinity",
        "-Infinity",
        "-NaN",
        "nan",
        "Na",
        "NaN1",
        "1NaN",
        "Inf",
        "+Infinity",
        "\"NaN\"",
    ];
    let mut scanner = Scanner::new(Projection::new([["a"]]), false);
    for word in words.repeat(3) {
        let record = format!(r#"{{"b":[{{"c":{word}}}],"a":{word}}}"#);
        let is_valid = scanner.scan_padded(&record) == Some(record.len());
        assert_eq!(
            is_valid,
            ["1", "\"NaN\""].contains(&word) || Value::NON_FINITE.contains(&word),
            "{record}"
        );
        assert_eq!(is_valid, Value::parse_json(&record).is_ok(), "{record}");
        if is_valid {
            assert_eq!(&record[scanner.span(0).unwrap()], word);
        }
    }
}
