//! Holds both ways to the faults against brute force and against each other, on seeded random tables.
//!
//! `VERDICT_TABLE_CASES` sets how many tables there are, and `VERDICT_TABLE_SEED` the seed of the first.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::{CheckedTable, Faults, Unreachable, classes, questions, wording};
use crate::analysis::UNKNOWN;
use crate::analysis::solver::Example;
use crate::syntax::HitPolicy;
use crate::value::Value;
use crate::{Scope, Source};

const NUMBERS: &[&str] = &[
    "< 1",
    "<= 1",
    "> 1",
    ">= 2",
    "< 2",
    "<= 2.5",
    "> 2.5",
    "[1..2]",
    "[1..3)",
    "(0..2]",
    "(1..2)",
    "1",
    "2",
    "02",
    "1, 3",
    "not 2",
    "!= 1",
    "== 2",
    "< 0, > 2",
    "not [1..2]",
    "null",
    ">= top",
    "\"2\"",
];
const LABELS: &[&str] = &[
    "a",
    "b",
    "c",
    "a, b",
    "not a",
    "not b, c",
    "null",
    "\"a\"",
    "!= 'b'",
    "1",
    "01",
    "true",
    "is defined",
    "is empty",
    "not null",
    "other",
];
const BOOLEANS: &[&str] = &[
    "true", "false", "TRUE", "not true", "== true", "!= false", "null",
];
const DATES: &[&str] = &[
    "< 2026-03-01",
    ">= 2026-03-01",
    "> 2026-03-02",
    "[2026-03-01..2026-03-02]",
    "2026-03-02",
    "not 2026-03-01",
];
const OTHERS: &[&str] = &[
    "startsWith 'a'",
    "not startsWith 'a'",
    "contains 'b'",
    "> x",
    "<= x",
    "> (x + 1)",
];

/// What follows a parameter's name, where `_` is that name, and the cells that suit it.
const PARAMETERS: &[(&str, &[&[&str]])] = &[
    ("", &[NUMBERS]),
    ("", &[LABELS]),
    ("", &[BOOLEANS]),
    ("", &[NUMBERS, LABELS, BOOLEANS]),
    (": Int", &[NUMBERS]),
    (": Number", &[NUMBERS]),
    (": Number", &[NUMBERS, LABELS]),
    (": String", &[LABELS]),
    (": String", &[NUMBERS, LABELS, BOOLEANS]),
    (": Boolean", &[BOOLEANS]),
    (": Date", &[DATES]),
    (": Int?", &[NUMBERS]),
    (" > 0", &[NUMBERS]),
    (" in [1..3]", &[NUMBERS]),
    (" in ['a', 'b']", &[LABELS]),
    ("", &[DATES]),
    ("", &[LABELS, OTHERS]),
    (": Number", &[NUMBERS, OTHERS]),
];

fn pool() -> Vec<Option<Value<'static>>> {
    let json = r#"[null, true, false, -1, 0, 0.5, 1, 1.5, 2, 2.25, 2.5, 2.75, 3, 4, 1767225600, [], [1], {}, {"a": 1},
        "2026-02-28", "2026-03-01", "2026-03-01T12:00:00Z", "2026-03-02", "2026-03-03", "5s", "10.0.0.1"]"#;
    let Value::List(list) = Value::from_json(json) else {
        unreachable!()
    };
    let mut values = list.iter().collect_vec();
    let texts = [
        "", "a", "b", "c", "ab", "z", "other", "1", "01", "1.0", "2", "02", " 2", "1.5", "3",
        "true", "TRUE", "True", "false", "1e0", "12e345",
    ];
    values.extend(texts.map(Value::from));
    values.extend(texts.map(|text| Value::Untyped(text.into())));
    values.extend(["01", "02", "07"].map(Value::leading_zero));
    values.extend(
        ["NaN", "Infinity", "1.000000000000000000000000000000001"]
            .map(|own| Value::Numeral(own.into())),
    );
    values.extend(Value::from("2026-03-01").as_time().map(Value::Time));
    values.push(Value::Duration(SignedDuration::from_secs(1)));
    values.into_iter().map(Some).chain([None]).collect()
}

fn random_table(random: &mut Rng) -> String {
    let names = &["x", "y", "z"][..[1, 1, 2, 2, 2, 3][random.usize(..6)]];
    let kinds = names
        .iter()
        .map(|_| PARAMETERS[random.usize(..PARAMETERS.len())]);
    let kinds = kinds.collect_vec();
    let parameters = names
        .iter()
        .zip(&kinds)
        .map(|(name, kind)| format!("{name}{}", kind.0));
    let policy = ["unique", "first", "first", "any", "collect"][random.usize(..5)];
    let mut text = format!(
        "$val top = 2\n$table <{policy}> t ({}) : (r)\n| {} | r |\n|{}---|\n",
        parameters.format(", "),
        names.join(" | "),
        "---|".repeat(names.len())
    );
    for _ in 0..random.usize(1..=6) {
        for (_, families) in &kinds {
            let family = families[random.usize(..families.len())];
            let cell = family[random.usize(..family.len())];
            text += &format!("| {} ", if random.usize(..4) == 0 { "-" } else { cell });
        }
        text += &format!("| {} |\n", random.usize(1..=2));
    }
    text
}

fn with_table<T>(text: &str, work: impl FnOnce(&CheckedTable<'_>) -> T) -> T {
    let mut scope = Scope::default();
    let imported = scope.import(&[Source::new("t.spec", text)]);
    imported.unwrap_or_else(|mistakes| panic!("{text}{mistakes}"));
    let definitions = &scope.definitions;
    CheckedTable::with(definitions, &definitions.functions["t"], None, work).unwrap()
}

#[derive(Debug, Default, PartialEq)]
struct Facts {
    has_gap: bool,
    overlaps: BTreeSet<[usize; 2]>,
    reached: BTreeSet<usize>,
}

impl Facts {
    fn of(faults: &Faults, rows: usize) -> Self {
        let mut reached: BTreeSet<_> = (0..rows).collect();
        for Unreachable::Impossible(row) | Unreachable::Covered(row, _) in &faults.unreachable {
            reached.remove(row);
        }
        Facts {
            has_gap: faults.gaps.count > 0,
            overlaps: faults.overlaps.shown.iter().map(|own| own.rows).collect(),
            reached,
        }
    }

    /// Tries every value of the pool for one or two parameters, and random ones for three.
    fn by_brute_force(checked: &CheckedTable<'_>, random: &mut Rng) -> Self {
        let pool = pool();
        let table = checked.table;
        let names = table
            .parameters()
            .map(|own| own.name.text.clone())
            .collect_vec();
        let inputs = match names.len() {
            1 | 2 => names
                .iter()
                .map(|_| &pool)
                .multi_cartesian_product()
                .collect_vec(),
            _ => (0..4000)
                .map(|_| (0..3).map(|_| &pool[random.usize(..pool.len())]).collect())
                .collect(),
        };
        let mut facts = Facts::default();
        for input in inputs {
            let arguments = names.iter().cloned().zip(input);
            let example = Example {
                input: Value::Object(
                    arguments
                        .filter_map(|(name, own)| Some((name, own.clone()?)))
                        .collect(),
                ),
                now: Timestamp::UNIX_EPOCH,
            };
            let Some(trial) = checked.call.trial(&example) else {
                continue;
            };
            let answers = (0..table.rows().len())
                .map(|row| checked.answer(&trial, row))
                .collect_vec();
            let first = answers.iter().position(|own| *own != Some(false));
            let holding = answers
                .iter()
                .positions(|own| *own == Some(true))
                .collect_vec();
            facts.has_gap |= first.is_none() && table.policy() != HitPolicy::Collect;
            let is_reached =
                |row: &&usize| table.policy() != HitPolicy::First || Some(**row) == first;
            facts.reached.extend(holding.iter().filter(is_reached));
            if matches!(table.policy(), HitPolicy::Unique | HitPolicy::Any) {
                let pairs = holding.into_iter().array_combinations();
                facts
                    .overlaps
                    .extend(pairs.filter(|rows| checked.clash(&trial, *rows)));
            }
        }
        facts
    }

    fn include(&self, seen: &Facts) -> bool {
        self.has_gap >= seen.has_gap
            && self.overlaps.is_superset(&seen.overlaps)
            && self.reached.is_superset(&seen.reached)
    }
}

/// The rows that are offered cover their examples, and overlap no other row on a usual value.
fn check_new_rows(text: &str, faults: &Faults) {
    let offered = faults.gaps.shown.iter();
    let offered = offered
        .filter_map(|gap| Some((gap, gap.row.as_ref()?)))
        .collect_vec();
    let rows = offered.iter().map(|(_, row)| format!("{}\n", row.text));
    let filled = text.to_owned() + &rows.collect::<String>();
    with_table(&filled, |checked| {
        let first_new = checked.table.rows().len() - offered.len();
        for (position, (gap, _)) in offered.iter().enumerate() {
            let trial = checked.call.trial(&gap.example).unwrap();
            let answers = (0..checked.table.rows().len()).map(|row| checked.answer(&trial, row));
            let holding = answers.positions(|own| own == Some(true)).collect_vec();
            assert!(
                holding.contains(&(first_new + position)),
                "{filled}{}",
                gap.example.input
            );
        }
        if checked.table.policy() == HitPolicy::Unique
            && !text.contains("02")
            && !text.contains("01")
        {
            let overlaps = classes::faults(checked).map(|own| own.overlaps.shown);
            for overlap in overlaps
                .iter()
                .flatten()
                .filter(|own| own.rows[1] >= first_new)
            {
                let Value::Object(arguments) = &overlap.example.input else {
                    unreachable!()
                };
                let is_odd = |value: Value<'_>| {
                    !matches!(value, Value::Number(_) | Value::Bool(_) | Value::Time(_))
                        && !matches!(value, Value::Text(text) if text.len() == 1 && text.starts_with(char::is_alphabetic))
                };
                let has_odd = arguments.iter().any(|(_, own)| is_odd(own));
                let has_absent = arguments.len() < checked.table.parameters().len();
                assert!(has_odd || has_absent, "{filled}{}", overlap.example.input);
            }
        }
    });
}

#[test]
fn classes_and_the_solver_agree_with_brute_force() {
    let setting = |name: &str| {
        std::env::var(name)
            .ok()
            .map(|own| own.parse::<u64>().unwrap())
    };
    let first = setting("VERDICT_TABLE_SEED").unwrap_or(0);
    let count = setting("VERDICT_TABLE_CASES").unwrap_or(50);
    let mut plain = 0;
    let mut undecided = 0;
    for seed in first..first + count {
        let mut random = Rng::with_seed(seed);
        let text = random_table(&mut random);
        with_table(&text, |checked| {
            let seen = Facts::by_brute_force(checked, &mut random);
            let mut decided = Vec::new();
            let by_classes = classes::faults(checked);
            plain += u64::from(by_classes.is_some());
            for faults in by_classes.into_iter().chain([questions::faults(checked)]) {
                let facts = Facts::of(&faults, checked.table.rows().len());
                check_new_rows(&text, &faults);
                if !faults.open.is_empty() {
                    undecided += 1;
                    assert!(
                        facts.reached.is_superset(&seen.reached),
                        "seed {seed}\n{text}"
                    );
                    continue;
                }
                assert!(
                    facts.include(&seen),
                    "seed {seed}\n{text}{facts:?}\n{seen:?}"
                );
                let findings = wording::findings(checked, faults);
                assert!(
                    findings.iter().all(|own| own.code != UNKNOWN),
                    "seed {seed}\n{text}"
                );
                decided.push(facts);
            }
            assert!(decided.iter().all_equal(), "seed {seed}\n{text}{decided:?}");
        });
    }
    println!(
        "{count} tables, {plain} plain, {undecided} with a question that the solver left open"
    );
    assert!(count < 50 || plain > count / 2 && undecided < count / 5);
}
