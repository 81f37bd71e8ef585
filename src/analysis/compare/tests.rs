//! Holds each verdict against brute force, on seeded random specs and a small change to each.
//!
//! `VERDICT_COMPARE_CASES` sets how many there are, and `VERDICT_COMPARE_SEED` the seed of the first.

use std::sync::Arc;

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use jiff::Timestamp;

use super::{Comparison, SpecPair};
use crate::analysis::solver::Example;
use crate::value::Value;
use crate::{Engine, Rule};

const TESTS: &[&str] = &[
    "x < 1",
    "x <= 1",
    "x >= 1",
    "not (x < 1)",
    "x > top",
    "x in [1..2]",
    "y == 'a'",
    "y != 'b'",
    "y in ['a', 'b']",
    "(x ?? 0) > 1",
    "y is defined",
    "x + 1 > top",
    "big(x)",
    "t(x, y) == 'hi'",
    "(t(x, y) ?? 'lo') == 'lo'",
];
const RESULTS: &[&str] = &[
    "'hi'",
    "'lo'",
    "1",
    "x",
    "x + 1",
    "t(x, y)",
    "top",
    "{a: t(x, y)}",
];
const NUMBERS: &[&str] = &["-", "< 1", ">= 1", "> 1", "[1..2]", "2", "<= top"];
const LABELS: &[&str] = &["-", "a", "b", "not a", "a, b"];
const OUTPUTS: &[&str] = &["hi", "lo", "'hi'", "1", "(0 + 1)", "(x)"];

/// The text of a spec, as the choices for each piece of it.
#[rustfmt::skip]
const PIECES: &[&[&str]] = &[
    &["$val top = "], &["1", "2", "1 + 1"], &["\n$def big(x) = x "], &["> top", ">= 2", "> 2"],
    &["\n$table "], &["<first>", "<first>", "<unique>", "<any>", "<collect>"], &[" t (x"], &["", ": Number", ": Int"],
    &[", y) : (r)\n| x | y | r |\n|---|---|---|\n| "], NUMBERS, &[" | "], LABELS, &[" | "], OUTPUTS,
    &[" |\n| "], NUMBERS, &[" | "], LABELS, &[" | "], OUTPUTS,
    &[" |\n\n$when "], &["", "<exclusive> "], &["m.go ("], TESTS, &[") => (payload = "], RESULTS,
    &[")\n$when "], &["", "<exclusive> ", "<fallback> "], &["m.go ("], TESTS, &[")\n"],
    &["=> (payload = 'lo')", "=> m.inner (x = x)", "=> out.note (y = y)", "=> diesel.throw (msg = 'no')"],
    &["\n$when m.inner ("], &["x", "x > 1", "big(x)"], &[") => (payload = "], &["'hi'", "x", "top"], &[")\n"],
];

fn inputs() -> Vec<Value<'static>> {
    let pool = |json: &'static str| {
        let Value::List(list) = Value::from_json(json) else {
            unreachable!()
        };
        let cells = ["", "1", "a"].map(|cell| Value::Untyped(cell.into()));
        list.iter()
            .chain(cells)
            .map(Some)
            .chain([None])
            .collect_vec()
    };
    let xs = pool(r#"[0, 0.5, 1, 1.5, 2, 2.5, 3, "2", "2.0", "hi", null, true, []]"#);
    let ys = pool(r#"["a", "b", "c", 1, null, {}]"#);
    let input = |(x, y)| {
        let fields = [("x", x), ("y", y)].into_iter();
        Value::Object(
            fields
                .filter_map(|(key, own): (_, Option<_>)| Some((key, own?)))
                .collect(),
        )
    };
    iproduct!(xs, ys).map(input).collect()
}

/// Whether a condition is surely true of an input whose fields have their usual types.
fn meets(condition: &str, example: &Example) -> bool {
    let is_usual = matches!(example.input.get("x"), Some(Value::Number(_)))
        && matches!(example.input.get("y"), Some(Value::Text(_)));
    let Ok(rule) = Rule::compile(condition) else {
        return false;
    };
    let answer = example.answer(&rule.program, &rule.node);
    is_usual && answer.is_ok_and(|answer| answer.holds && answer.doubt.is_none())
}

/// A condition takes for granted that an `Int` is whole.
fn is_fraction(input: &Value<'_>) -> bool {
    let x = input.get("x").and_then(|own| own.as_number());
    x.is_some_and(|x| x.as_i64().is_none())
}

#[test]
fn every_verdict_holds_against_brute_force() {
    let setting = |name: &str| {
        std::env::var(name)
            .ok()
            .map(|own| own.parse::<u64>().unwrap())
    };
    let first = setting("VERDICT_COMPARE_SEED").unwrap_or(0);
    let inputs = inputs();
    let mut counts = [0; 4];
    for seed in first..first + setting("VERDICT_COMPARE_CASES").unwrap_or(20) {
        let mut random = Rng::with_seed(seed);
        let old = PIECES
            .iter()
            .map(|own| own[random.usize(..own.len())])
            .collect_vec();
        let mut new = old.clone();
        while new == old {
            let position = random.usize(..PIECES.len());
            new[position] = PIECES[position][random.usize(..PIECES[position].len())];
        }
        let texts = [old.concat(), new.concat()];
        let engines = texts.each_ref().map(|text| {
            let built = Engine::builder().spec("a.spec", text).build();
            Arc::new(built.unwrap_or_else(|mistakes| panic!("{text}{mistakes}")))
        });
        let pair = SpecPair::new(&engines);
        for part in pair.parts() {
            let context = format!("seed {seed}, {}\n{}", part.name, texts.join("\n"));
            let comparison = pair.compare(&part, None);
            let (tally, conditions) = match &comparison {
                Comparison::Unchanged => (0, Vec::new()),
                Comparison::Proved { .. } => (1, Vec::new()),
                Comparison::Different { kinds, .. } => {
                    assert!(
                        kinds
                            .iter()
                            .all(|own| !own.outcomes[0].is_same(&own.outcomes[1])),
                        "{context}"
                    );
                    (2, kinds.iter().flat_map(|own| &own.conditions).collect())
                }
                _ => (3, Vec::new()),
            };
            counts[tally] += 1;
            let versions = pair.versions(&part).ok().unwrap();
            for input in &inputs {
                let example = Example {
                    input: input.clone(),
                    now: Timestamp::UNIX_EPOCH,
                };
                let [old, new] = versions.replay(&example).unwrap();
                if !old.is_same(&new) {
                    assert!(tally > 1, "{context}{input}: {old} and {new}");
                } else if !(is_fraction(input) && old.error.is_some())
                    && let Some(condition) = conditions.iter().find(|own| meets(own, &example))
                {
                    panic!("{context}{input} meets `{condition}`, and both give {old}");
                }
            }
        }
    }
    let [unchanged, proved, different, unknown] = counts;
    println!("{unchanged} unchanged, {proved} proved, {different} different, {unknown} unknown");
    assert!(unchanged > 0 && proved > 0 && different > 4 * unknown);
}
