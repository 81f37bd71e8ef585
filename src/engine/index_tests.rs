//! The index, held against trying every rule.

use fastrand::Rng;
use itertools::Itertools;

use crate::engine::{Clock, Engine, Flow, Hits, Message};
use crate::expr::WrongTypes;
use crate::value::{Object, Value};

const DEFINITIONS: &str = "
$val limit = 1
$val bounds = {low: 0, high: 2.5}
$val word = 'ab'
$val short = ['a', 2]
$val long = ['a', 'AB', '2', 1, 'bc', 'é', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l', 'm', 'n']
$val words = ['ab', 'B', 'bc', 'ß', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l', 'm', 'n', 'o']
$table rate (n: Number) : (rate)
| n | rate |
|-----|---|
| < 2 | 1 |
$def charged(n) = rate(n) > 0
";

#[rustfmt::skip]
const CONSTANTS: &[&str] = &[
    "0", "1", "2", "2.0", "2.5", "-1", "'2'", "'02'", "'a'", "'ab'", "''", "true", "'true'", "null", "1767225600",
    "'2026-01-01'", "'5s'", "5s", "9007199254740993", "0.1000000000000000000001", "0.1", "'10.0.0.1'", "'10.0.0.0/8'",
    "'12e345'", "'1234567890123456789012345678901234567890'", "limit", "limit + 1", "bounds.high", "bounds.lacking",
    "word",
];

#[rustfmt::skip]
const NEEDLES: &[&str] = &[
    "'a'", "'ab'", "'abc'", "'b'", "'bc'", "'AB'", "'B'", "''", "'2'", "2", "'ss'", "'É'", "'true'", "'10.0.0.1'", "word",
];

/// `@` is a path, `#` a constant and `%` a needle.
#[rustfmt::skip]
const TESTS: &[&str] = &[
    "@ == #", "@ == #", "# == @", "@ != #", "@ < #", "@ >= #", "# <= @", "# > @", "@ in [#, #]", "[#, #] contains @",
    "@ in [0..2]", "@ in (0..2)", "@ in [bounds.low..bounds.high)", "@ in short", "@ in long", "@ notIn long",
    "@ startsWith %", "@ startsWithCI %", "@ endsWith %", "@ endsWithCI %", "@ contains %", "@ containsCI %",
    "@ equalsCI %", "@ inCI [%, %]", "([%, %] exists (w => @ containsCI w))", "([%, %] all (w => @ contains w))",
    "(words exists (w => @ endsWithCI w))", "(words exists (w => @ contains w))", "([0, 2] all (n => @ > n))",
    "@ + 1 > 2", "@",
];

/// These make most sends end in the same way, or change what the other tests read.
const RARE_TESTS: &[&str] = &["z ~= '(?<x>.).*'", "z ~= '(?<word>.).*'", "charged(@)"];

#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "2", " 2", "02", "2.50", "a", "ab", "abc", "AB", "xabcab", "Straße", "é", "", "true", "2026-01-01T00:00:00Z", "5s",
    "10.0.0.1", "10.0.0.0/8", "12e345", "1234567890123456789012345678901234567890",
];

#[rustfmt::skip]
const JSON: &[&str] = &[
    "0", "1", "2", "2.5", "-1", "-0.0", "true", "null", "[1]", "[2, null]", "[]", r#"["ab", "B"]"#, r#"["2", 2]"#,
    r#"["10.0.0.0/8"]"#, r#"{"ab": 1}"#, "9007199254740992", "0.1", "0.1000000000000000000002", "1e999", "1767225600",
];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A spec draws on only a few tests and constants, so that its rules share them.
struct Vocabulary {
    tests: Vec<&'static str>,
    constants: Vec<&'static str>,
    needles: Vec<&'static str>,
}

impl Vocabulary {
    fn new(rng: &mut Rng) -> Self {
        let mut some = |all| (0..rng.usize(1..8)).map(|_| pick(rng, all)).collect();
        Vocabulary {
            tests: some(TESTS),
            constants: some(CONSTANTS),
            needles: some(NEEDLES),
        }
    }

    fn condition(&self, rng: &mut Rng, depth: usize) -> String {
        let form = match rng.usize(..if depth == 0 { 4 } else { 9 }) {
            0 if rng.usize(..40) == 0 => pick(rng, RARE_TESTS),
            ..4 => pick(rng, &self.tests),
            4 | 5 => "(? && ?)",
            6 | 7 => "(? || ?)",
            _ => "not (?)",
        };
        let mut fill = |letter| match letter {
            '@' => pick(rng, &["x", "x", "y", "this.y", "z", "this.limit"]).into(),
            '#' => pick(rng, &self.constants).into(),
            '%' => pick(rng, &self.needles).into(),
            '?' if depth > 0 && form.len() < 9 => self.condition(rng, depth - 1),
            other => other.to_string(),
        };
        form.chars().map(&mut fill).collect()
    }

    fn rule(&self, rng: &mut Rng, number: usize) -> String {
        let mut rarely = |choices| match rng.usize(..6) {
            0 => pick(rng, choices),
            _ => "",
        };
        let tag = rarely(&["<exclusive>", "<fallback>", "<before>"]);
        let parameter = rarely(&["x ?= 1, ", "y: String, ", "limit, ", "z?, "]);
        let name = pick(rng, &["a.b", "a.b", "a.b", "a.*", "event"]);
        let count = rng.usize(1..4);
        let terms = (0..count).map(|_| self.condition(rng, 2)).join(", ");
        format!(
            "$when {tag} {name} ({parameter}{terms})\n=> out.r{number}\n=> (payload = {number})"
        )
    }
}

fn spec(rng: &mut Rng) -> String {
    let vocabulary = Vocabulary::new(rng);
    let count = pick(rng, &[1, 2, 4, 12, 40, 150]);
    let surroundings = match rng.usize(..12) {
        0 => "$msg a.b (x?, y?, z?, limit?)",
        1 => "$when diesel.before => (dieselScope.limit = 2)",
        _ => "",
    };
    let mut rules = (0..count).map(|number| vocabulary.rule(rng, number));
    format!("{DEFINITIONS}\n{surroundings}\n{}", rules.join("\n"))
}

fn field(rng: &mut Rng) -> Option<Value<'static>> {
    match rng.usize(..24) {
        ..3 => None,
        3 => Some(Value::Duration(jiff::SignedDuration::from_secs(5))),
        4 => Value::from("2026-01-01").as_time().map(Value::Time),
        5 => Some(Value::leading_zero("02")),
        6..9 => Some(Value::Untyped(pick(rng, TEXTS).into())),
        9..16 => Some(pick(rng, TEXTS).into()),
        _ => Some(Value::from_json(pick(rng, JSON))),
    }
}

/// The outputs, the errors, the result and its doubt. Counting coverage tries every rule.
fn outcome<'a>(engine: &'a Engine, message: Message<'a>, tries_all: bool) -> [String; 4] {
    let mut flow = Flow::new(engine, Clock::Real);
    if tries_all {
        flow.journal.probe.hits = Some(Hits::default());
    }
    let result = flow.send(message);
    let doubt = flow.doubt_of_result();
    [
        flow.journal.outputs.iter().map(|own| &own.name).join(" "),
        flow.journal
            .errors
            .iter()
            .map(|own| own.message())
            .join(" "),
        format!("{result:?}"),
        doubt.map(|own| own.message().into()).unwrap_or_default(),
    ]
}

/// `VERDICT_INDEX_CASES` sets the number of specs.
#[test]
fn a_send_ends_as_when_every_rule_is_tried() {
    let cases = std::env::var("VERDICT_INDEX_CASES").map_or(120, |count| count.parse().unwrap());
    let mut doubtful = 0;
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        let spec = spec(rng);
        let engine = Engine::builder().spec("test", &spec).build().unwrap();
        for _ in 0..20 {
            let keys = ["x", "y", "z", "limit"].into_iter();
            let fields: Object = keys.filter_map(|key| Some((key, field(rng)?))).collect();
            let case = || format!("seed {seed}: {fields:?}\n{spec}");

            let message = Message::new("a.b", fields.clone());
            let expected = outcome(&engine, message.clone(), true);
            assert_eq!(outcome(&engine, message, false), expected, "{}", case());
            doubtful += u64::from(!expected[3].is_empty());

            let record = Message::record(Some("a.b".into()), fields.clone());
            let expected = outcome(&engine, record.clone(), true);
            let indexed = outcome(&engine, record, false);
            assert_eq!(indexed[..3], expected[..3], "{}", case());

            let slots = &engine.spec().program().slots;
            let load = |slot: usize| Value::Object(fields.clone()).at(slots[slot].keys());
            let may_fire = engine.may_fire_observed("a.b", &load, &mut ());
            assert!(may_fire || expected[..2] == ["", ""], "{}", case());
        }
    }
    assert!((cases..19 * cases).contains(&doubtful), "{doubtful}");
}

/// The rules that are offered for a record, of `count` with these conditions.
fn offered(count: usize, condition: impl Fn(usize) -> String, record: &str) -> Vec<usize> {
    let mut rules = (0..count).map(|n| format!("$when a.b ({}) => out.put", condition(n)));
    let spec = format!("{DEFINITIONS}\n{}", rules.join("\n"));
    let engine = Engine::builder().spec("test", &spec).build().unwrap();
    let slots = &engine.spec().program().slots;
    let load = |slot: usize| Value::from_json(record).at(slots[slot].keys());
    let names = ["a.b"].into_iter();
    let offered = engine.spec().candidates(names, &load, WrongTypes::Few);
    offered.to_vec()
}

#[test]
fn only_the_rule_that_matches_is_offered_of_each_kind() {
    let record = r#"{"kind": "k", "id": 37, "user": "U37.", "path": "/p37/x.37", "tags": ["t37"], "ports": [37],
        "row": 3, "column": 7, "level": 37.5, "name": "AB"}"#;
    let conditions = [
        "kind == 'k', id == @",
        "kind == 'k', id in [@, -@]",
        "id == '@'",
        "id == limit + @ - 1",
        "user == 'U@.' || id == -@ - 1",
        "user equalsCI 'u@.'",
        "user inCI ['u@.', 'v@.']",
        "name in long, id == @",
        "level > @, level < @ + 1",
        "level in (@..@ + 1)",
        "level > @, id < @ + 1",
        "level > 1, (id < -@ - 1 || id in [@..@])",
        "row in [@ // 10..@ // 10], column > @ % 10 - 1, column < @ % 10 + 1",
        "path startsWith '/p@/'",
        "path startsWithCI '/P@/'",
        "path endsWith '.@'",
        "path endsWithCI 'X.@'",
        "path contains 'p@/'",
        "path containsCI 'P@/'",
        "tags contains 't@'",
        "ports contains @",
        "['P@/', 'Q@/'] exists (part => path containsCI part)",
        "['/x', 'p@/'] all (part => path contains part)",
        "(path contains '/x' || kind == 'j') && (user endsWithCI 'u@.' || id == -1) && not (kind == 'i')",
        "(kind == 'k' && path contains 'p@/') || (kind == 'j' && level > @)",
    ];
    for condition in conditions {
        let numbered = |n: usize| {
            let condition = condition.replace("@ // 10", &(n / 10).to_string());
            condition.replace('@', &n.to_string())
        };
        assert_eq!(offered(200, numbered, record), [37], "{condition}");
    }
}

#[test]
fn a_wrong_type_in_a_record_reaches_a_few_rules() {
    for test in ["== 'u@'", "> @", "contains 'u@'", "endsWith 'u@'"] {
        let condition = |n: usize| format!("x {}", test.replace('@', &n.to_string()));
        let count = offered(200, condition, r#"{"x": true}"#).len();
        assert!((1..=4).contains(&count), "{test}: {count}");
        assert_eq!(offered(200, condition, r#"{"x": null}"#), [0; 0], "{test}");
    }
}

#[test]
fn a_long_affix_is_found() {
    let long = "a".repeat(300);
    let condition = |n: usize| format!("x startsWith '{}'", &long[..100 * (n + 1)]);
    let record = |length: usize| format!(r#"{{"x": "{}"}}"#, &long[..length]);
    assert_eq!(offered(3, condition, &record(300)), [0, 1, 2]);
    assert_eq!(offered(3, condition, &record(200)), [0, 1]);
}
