//! The index, held against trying every rule.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::engine::{Clock, Engine, Flow, Hits, Message};
use crate::value::{Object, Value};

#[rustfmt::skip]
const CONSTANTS: &[&str] = &[
    "0", "1", "2", "2.0", "2.5", "-1", "'2'", "'02'", "'a'", "'ab'", "''", "true", "'true'", "null", "1767225600",
    "'2026-01-01'", "'5s'", "5s", "9007199254740993", "0.1000000000000000000001", "0.1",
];

fn condition() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let forms = select(&[
        "@ == #", "@ == #", "# == @", "@ != #", "@ < #", "@ >= #", "# <= @", "# > @", "@ > # && @ <= ^", "@ in [#, ^]",
        "@ in [0..2]", "(@ == # || @ == ^)", "(@ == # || y == ^)", "@ startsWith 'a'", "@ startsWith 'ab'",
        "@ startsWith ''", "@ startsWithCI 'A'", "@ equalsCI 'AB'", "not (@ == #)", "z ~= '(?<x>.).*'",
    ][..]);
    let paths = select(&["x", "x", "y", "this.y", "z", "limit", "this.limit"][..]);
    (forms, paths, select(CONSTANTS), select(CONSTANTS)).prop_map(|(form, path, one, other)| {
        form.replace('@', path)
            .replace('#', one)
            .replace('^', other)
    })
}

fn rule() -> impl Strategy<Value = String> {
    let tags = select(
        &[
            "",
            "",
            "",
            "",
            "",
            "",
            "<exclusive>",
            "<fallback>",
            "<before>",
        ][..],
    );
    let names = select(&["a.b", "a.b", "a.b", "a.*", "event"][..]);
    let defaults = select(&["", "", "", "", "x ?= 1, ", "y: String, "][..]);
    (
        tags,
        names,
        defaults,
        prop::collection::vec(condition(), 1..4),
    )
        .prop_map(|(tag, name, default, terms)| {
            format!("$when {tag} {name} ({default}{})", terms.join(", "))
        })
}

fn field() -> impl Strategy<Value = Option<Value<'static>>> {
    let texts = [
        "2",
        " 2",
        "02",
        "2.50",
        "a",
        "ab",
        "abc",
        "AB",
        "",
        "true",
        "2026-01-01T00:00:00Z",
        "5s",
    ];
    let json = [
        "0",
        "1",
        "2",
        "2.5",
        "-1",
        "-0.0",
        "true",
        "null",
        "[1]",
        "9007199254740992",
        "0.1",
        "1e999",
    ];
    let mut values = vec![
        None,
        Some(Value::Duration(jiff::SignedDuration::from_secs(5))),
    ];
    values.push(Value::from("2026-01-01").as_time().map(Value::Time));
    values.extend(
        texts
            .iter()
            .flat_map(|&text| [Some(text.into()), Some(Value::Untyped(text.into()))]),
    );
    values.extend(json.map(|json| Some(Value::from_json(json))));
    select(values)
}

/// Counting coverage tries every rule.
fn fired(engine: &Engine, record: &Object<'static>, tries_all: bool) -> Vec<String> {
    let mut flow = Flow::new(engine, Clock::Real);
    if tries_all {
        flow.journal.probe.hits = Some(Hits::default());
    }
    flow.send(Message::record(Some("a.b".into()), record.clone()));
    flow.journal
        .outputs
        .iter()
        .map(|output| output.name.to_string())
        .collect()
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_same_rules_fire_as_when_all_are_tried(
        rules in prop::collection::vec(rule(), 1..60),
        records in prop::collection::vec([field(), field(), field(), field()], 30),
    ) {
        let spec = rules.iter().enumerate().map(|(number, rule)| format!("{rule} => out.r{number}")).join("\n");
        let engine = Engine::builder().spec("test", &format!("$val limit = 1\n{spec}")).build().unwrap();
        for fields in records {
            let record = ["x", "y", "z", "limit"].into_iter().zip(fields).filter_map(|(key, value)| Some((key, value?))).collect();
            let expected = fired(&engine, &record, true);
            prop_assert_eq!(&fired(&engine, &record, false), &expected, "{:?}", record);
            let load = |slot: usize| Value::Object(record.clone()).at(engine.spec().program().slots[slot].keys());
            prop_assert!(expected.is_empty() || engine.may_fire_observed("a.b", &load, &mut ()), "{:?}", record);
        }
    }
}

#[test]
fn few_of_many_rules_are_offered() {
    let rule = |n: usize| match n % 4 {
        0 => format!("kind == 'k', id == {n}"),
        1 => format!("kind == 'k', id in [{n}, -{n}]"),
        2 => format!(
            "zone == {}, level >= {1} && level < {1} + 1",
            n % 100,
            n / 100
        ),
        _ => format!("path startsWith '/p{n}/'"),
    };
    let spec = (0..4000)
        .map(|n| format!("$when a.b ({}) => out.put", rule(n)))
        .join("\n");
    let engine = Engine::builder().spec("test", &spec).build().unwrap();
    let record =
        Value::from_json(r#"{"kind": "k", "id": 8, "zone": 6, "level": 3.5, "path": "/p11/x"}"#);
    let load = |slot: usize| {
        record
            .clone()
            .at(engine.spec().program().slots[slot].keys())
    };
    assert_eq!(
        engine
            .spec()
            .candidates(["a.b"].into_iter(), Some(&load))
            .to_vec(),
        [8, 11, 306]
    );
}
