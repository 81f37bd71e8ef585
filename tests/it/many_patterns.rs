//! Many patterns are preselected, and those with a join are split by it. Neither may change a match.

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use verdict::Engine;
use verdict::stream::{Stream, StreamOptions};

/// `#` is a number. The equalities of `k` and `j` make joins, or only seem to.
const SEQUENCES: &[(&str, &[&str])] = &[
    (
        "SEQ(a x, b y)",
        &[
            "x.k == y.k",
            "y.j == x.k",
            "x.k == y.k and [j]",
            "[k]",
            "[lower(j)]",
            "y.v > x.v",
        ],
    ),
    ("SEQ(a x, a y)", &["x.k == y.k", "x.k == y.j", "[k]"]),
    ("SEQ(event x, b y)", &["x.k == y.k", "x.j == y.k", "[k]"]),
    ("SEQ(a x, event y)", &["x.k == y.k", "[k, j]"]),
    (
        "SEQ(a x, b y, c z)",
        &[
            "x.k == y.k and z.j == y.k",
            "x.k == z.k and y.k == z.k",
            "x.k == y.k",
            "[k]",
        ],
    ),
    (
        "SEQ(a x, b{1,3} r[], c z)",
        &[
            "r.k == x.k and z.k == x.k",
            "r[1].k == x.k and r[i].k == r[i-1].k and z.k == r[r.LEN].k",
            "r[1].k == x.k and z.k == x.k",
            "r.k == x.k and z.k == r[2].k",
            "r.k == x.k and z.k == r.k",
        ],
    ),
    (
        "SEQ(a{2,} x[], b y)",
        &[
            "x[i].k == x[i-1].k and y.k == x[1].k",
            "x[i].k == x[1].k and y.k == x.k",
            "y.k == x.k",
            "[k]",
        ],
    ),
    (
        "SEQ(a+ x[], ~(c n))",
        &["x[i].k == x[i-1].k and n.k == x[1].k", "[k]"],
    ),
    (
        "SEQ(a x, ~(c n))",
        &["n.k == x.k", "n.j == x.k and n.v > #", "[k]"],
    ),
    (
        "SEQ(a x, ~(c n), b y)",
        &[
            "y.k == x.k and n.k == y.k",
            "y.k == x.k and n.k == x.k",
            "y.k == x.k",
            "[k]",
        ],
    ),
    (
        "SEQ(~(c n), a x)",
        &["n.k == x.k", "[k] and n.v == #", "[k] and n.v == x.v"],
    ),
];

const FIRST_TERMS: &[&str] = &[
    "x.v == #",
    "x.v > #",
    "x.v in [#, 1]",
    "x.v != #",
    "x.j endsWithCI 'B'",
];

const STRATEGIES: &[&str] = &[
    "skip_till_next_match",
    "skip_till_next_match",
    "skip_till_next_match",
    "skip_till_any_match",
    "partition_contiguity",
    "strict_contiguity",
];

const ENDINGS: &[&str] = &[
    "WITHIN 4 seconds",
    "WITHIN 7 seconds",
    "WITHIN 4 events",
    "WITHIN 7 seconds AFTER MATCH SKIP PAST LAST",
    "WITHIN 7 seconds SUPPRESS 3 seconds",
];

/// The first two of each are the usual ones.
const KEYS: &[&[&str]] = &[
    &["1", "2", "1.0", r#""1""#, r#""01""#, "null"],
    &[r#""ab""#, r#""b""#, r#""""#, "null"],
    &["1", "2", r#""b""#, "true", r#""true""#, "[1]"],
];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Gives the pattern, and the same with each equality under `not (… != …)`, which no join looks through.
fn pattern(random: &mut Rng, number: usize) -> [String; 2] {
    let (sequence, conditions) = pick(random, SEQUENCES);
    let condition = format!(
        "{} and {}",
        pick(random, FIRST_TERMS),
        pick(random, conditions)
    );
    let condition = condition.replace('#', &random.u8(..4).to_string());
    let hide = |term: &str| match term.split_once(" == ") {
        Some((left, right)) => format!("not ({left} != {right})"),
        None => term.into(),
    };
    let hidden = condition.split(" and ").map(hide).join(" and ");
    let strategy = pick(random, STRATEGIES);
    let ending = pick(random, ENDINGS);
    [condition, hidden].map(|condition| {
        format!("$pattern m.p{number}\n  {sequence} WHERE {strategy} {{ {condition} }} {ending}\n")
    })
}

fn records(random: &mut Rng) -> Vec<String> {
    let keys = pick(random, KEYS);
    let mut time = 1_700_000_000;
    let record = |number| {
        time += random.i64(0..2);
        let mut field = |name| match random.usize(..16) {
            0 => String::new(),
            1 | 2 => format!(r#""{name}":{},"#, pick(random, keys)),
            _ => format!(r#""{name}":{},"#, pick(random, &keys[..2])),
        };
        let fields = field("k") + &field("j");
        let kind = pick(random, &["a", "a", "b", "b", "c", "d"]);
        let value = random.u8(..4);
        format!(r#"{{"type":"{kind}",{fields}"v":{value},"n":{number},"at":{time}}}"#)
    };
    (0..60).map(record).collect()
}

/// The outputs after each record and at the end, with a restart before the record `break_at`.
fn outputs(patterns: &str, records: &[String], break_at: usize) -> Vec<Vec<String>> {
    let spec = format!("$events (time = at)\n{patterns}");
    let engine = Arc::new(Engine::builder().spec("many.spec", &spec).build().unwrap());
    let new = || Stream::new(engine.clone(), StreamOptions::default()).unwrap();
    let taken = |stream: &mut Stream| {
        let text = String::from_utf8(stream.outcome().text().to_vec()).unwrap();
        text.lines().map(String::from).collect()
    };
    let mut stream = new();
    let mut all = Vec::new();
    for (position, record) in records.iter().enumerate() {
        if position == break_at {
            let snapshot = stream.snapshot();
            stream = new();
            stream.restore(&snapshot).unwrap();
        }
        stream
            .push(record.as_bytes(), position as u64, None)
            .unwrap();
        all.push(taken(&mut stream));
    }
    stream.finish(true);
    all.push(taken(&mut stream));
    all
}

/// `VERDICT_PATTERN_CASES` sets the number of specs.
#[test]
fn each_of_many_patterns_matches_as_it_does_alone_and_without_its_join() {
    let cases = std::env::var("VERDICT_PATTERN_CASES").map_or(60, |count| count.parse().unwrap());
    let mut matches = 0;
    for seed in 0..cases {
        let random = &mut Rng::with_seed(seed);
        let patterns = (0..10).map(|number| pattern(random, number)).collect_vec();
        let records = records(random);
        let spec = patterns.iter().map(|[own, _]| own).join("");
        let together = outputs(&spec, &records, random.usize(..90));
        for (number, [pattern, plain]) in patterns.iter().enumerate() {
            let mut own = together.clone();
            for lines in &mut own {
                lines.retain(|line| line.starts_with(&format!(r#"{{"message":"m.p{number}""#)));
            }
            let expected = outputs(plain, &records, usize::MAX);
            assert_eq!(own, expected, "seed {seed}: {pattern}");
            matches += expected.concat().len() as u64;
        }
    }
    assert!(matches > 20 * cases, "{matches}");
}

#[test]
fn events_without_the_key_are_counted_for_each_of_many_patterns() {
    let folder = tempfile::tempdir().unwrap();
    let pattern = |n| format!("$pattern m.p{n}\n  SEQ(a x, t{n} y) WHERE [k] and x.v == {n}\n");
    std::fs::write(folder.path().join("a.spec"), (0..9).map(pattern).join("")).unwrap();
    let output = assert_cmd::Command::new(env!("CARGO_BIN_EXE_verdict"))
        .current_dir(&folder)
        .args(["stream", "-s", "a.spec"])
        .write_stdin(r#"{"type":"a","v":-1} {"type":"t3"} {"type":"t4","k":1} {"type":"other"}"#)
        .output()
        .unwrap();
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert!(
        warnings.contains("`m.p3` saw 2 events without `k`"),
        "{warnings}"
    );
    assert!(
        warnings.contains("`m.p4` saw 1 event without `k`"),
        "{warnings}"
    );
}
