//! Holds each proof against brute force on seeded random specs. `VERDICT_SPECS` says how many.
//!
//! The brute force is one long story, which sends every message directly, calls the function and the table, mocks what
//! the rules ask, overrides the `$val`, and leaves variables behind.

use fastrand::Rng;
use itertools::Itertools;

use super::settle;
use crate::story::mutate::Mutator;
use crate::story::run::{self, Options, Run};
use crate::story::{Coverage, CoveredKind, Mutation, Results, Traces};
use crate::syntax::{Document, Role, Source};
use crate::{Engine, TraceKind};

/// No test of these is doubtful.
const NUMBERS: [&str; 12] = [
    "-1", "0", "0.5", "1", "1.5", "2", "2.5", "3", "3.5", "4", "9", "'2'",
];
const OTHERS: [&str; 8] = [
    "null", "{}.none", "'x'", "true", "[1]", "'1'", "'3.0'", "2s",
];
const SCENES: usize = 120;

struct Writer(Rng);

impl Writer {
    fn pick<'c>(&mut self, choices: &[&'c str]) -> &'c str {
        choices[self.0.usize(..choices.len())]
    }

    fn number(&mut self, names: &[&str]) -> String {
        let name = self.pick(names);
        match self.0.u8(..12) {
            0 => format!("{name} + {}", self.0.u8(..3)),
            1 => format!("{name} - {}", self.pick(names)),
            2 => format!("{name} * 1"),
            3 => format!("({name} ?? 1)"),
            4 => format!("(if {name} > 2 then 2 else {name})"),
            _ => name.into(),
        }
    }

    fn condition(&mut self, names: &[&str], depth: u8) -> String {
        match self.0.u8(..8) {
            0..3 if depth > 0 => {
                let [left, right] = [0, 1].map(|_| self.condition(names, depth - 1));
                format!("({left} {} {right})", self.pick(&["&&", "||"]))
            }
            3 if depth > 0 => format!("not ({})", self.condition(names, depth - 1)),
            4 => format!("{} in [1..3)", self.pick(names)),
            _ => {
                let sign = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
                let right = self.pick(&["0", "1", "2", "2", "3", "limit"]);
                format!("{} {sign} {right}", self.number(names))
            }
        }
    }

    fn step(&mut self, depth: usize) -> String {
        const NAMES: [&str; 6] = ["a", "a", "a", "b", "t", "payload"];
        let guard = match self.0.u8(..3) {
            0 => String::new(),
            _ => format!("$if ({}) ", self.condition(&NAMES, 1)),
        };
        let value = match self.0.u8(..6) {
            0 => "f(a, b)".into(),
            1 => "grade(a, b) ?? 0".into(),
            2 => self.0.u8(..4).to_string(),
            _ => self.number(&NAMES),
        };
        let action = match self.0.u8(..12) {
            0..3 => format!("({} = {value})", self.pick(&["a", "t", "payload"])),
            3 => "ask.it ()".into(),
            4 => format!("ctx.set ({} = {value})", self.pick(&["t", "a", "limit"])),
            5 => "diesel.throw (msg = 'no')".into(),
            6 => format!("inner.go (a = {value})"),
            7 => "(t = ask.it())".into(),
            8 => "diesel.catch".into(),
            _ => format!("out.put (v = {value})"),
        };
        let arrow = format!("\n{}=> ", "|".repeat(depth));
        let mut text = format!("{arrow}{guard}{action}");
        if depth == 0 && self.0.u8(..3) == 0 {
            text += &self.step(1);
        }
        if !guard.is_empty() && self.0.u8(..3) == 0 {
            text += &format!("{arrow}$else $if ({}) (t = 1)", self.condition(&NAMES, 0));
        }
        text
    }

    fn rule(&mut self) -> String {
        let tag = self.pick(&[
            "<exclusive>",
            "<exclusive>",
            "<exclusive>",
            "",
            "<before>",
            "<fallback>",
        ]);
        let name = self.pick(&["outer.go", "outer.go", "outer.go", "outer.go", "outer.*"]);
        let parameter = self.pick(&["", "", "a, ", "a: Int, ", "a ?= 2, ", "limit, "]);
        let condition = self.condition(&["a", "a", "a", "b"], 1);
        let steps = (0..self.0.u8(1..4)).map(|_| self.step(0)).join("");
        format!("$when {tag} {name} ({parameter}{condition}){steps}")
    }

    fn spec(&mut self) -> String {
        let contract = self.pick(&[
            "",
            "",
            "$msg outer.go (a: Int)",
            "$msg outer.go (a > 0, b ?= 1)",
        ]);
        let function = format!(
            "$def f(x, y) = if {} then x else 2",
            self.condition(&["x", "x", "y"], 2)
        );
        let cells = ["-", "< 2", ">= 2", "[1..3)", "<= 1", "> 3", "2"];
        let row = |_| {
            format!(
                "| {} | {} | {} |",
                self.pick(&cells),
                self.pick(&cells),
                self.0.u8(..2)
            )
        };
        let rows = (0..3).map(row).join("\n");
        let table = format!(
            "$table {} grade (x{}, y) : (z)\n| x | y | z |\n|---|---|---|\n{rows}",
            self.pick(&["<first>", "<first>", "<unique>", "<any>"]),
            self.pick(&["", ": Int", ": Number"])
        );
        let inner = format!(
            "$when inner.go ({}) => out.inner (b)",
            self.condition(&["a", "b", "t"], 1)
        );
        let policy = format!(
            "$policy sound\n  when {}\n  each e in list\n  require {}",
            self.condition(&["a"], 1),
            self.condition(&["a", "e"], 1)
        );
        let rules = (0..3).map(|_| self.rule()).join("\n\n");
        [
            "$val limit = 2\n$mock ask.it => (payload = 1)",
            contract,
            &function,
            &table,
            &inner,
            &policy,
            &rules,
        ]
        .join("\n\n")
    }

    fn story(&mut self, values: &[&str]) -> Document {
        let mut text = String::from(
            "$mock ask.it => (payload = reply)\n$val payload = 1\n$val t = 1\n\
             $when call.f => (payload = f(a, b))\n$when call.grade => (payload = grade(a, b) ?? 7)\n",
        );
        for _ in 0..SCENES {
            let [a, b, t, limit, reply] = [0; 5].map(|_| self.pick(values));
            text += &format!("$val limit = {limit}\n$val reply = {reply}\n$val payload = {t}\n");
            let rest = self.pick(&["", ", t = 2", ", limit = 3"]);
            for message in ["outer.go", self.pick(&["inner.go", "call.f", "call.grade"])] {
                text += &format!(
                    "$send {message} (a = {a}, b = {b}{rest})\n$expect (payload is defined)\n"
                );
            }
            text += &format!("$given {{a: {a}, list: [{b}]}}\n$expect sound\n");
        }
        Document::parse(&Source::new("all.story", &text), Some(Role::Story))
    }
}

fn play(engine: &Engine, story: &Document) -> Run {
    let options = Options {
        traces: Traces::All,
        counts_hits: true,
        is_terse: true,
        ..Options::default()
    };
    let run = run::run(engine, story, &options);
    assert!(
        run.result.mistakes.is_empty(),
        "{}",
        run.result.mistakes.render(false)
    );
    run
}

/// For each scene, its messages, assignments and errors, and how its checks came out.
fn effects(run: &Run) -> Vec<String> {
    let of_scene = |scene: &crate::story::Scene| {
        let lines = scene
            .trace
            .lines
            .iter()
            .filter(|line| line.value.is_some() || line.kind == TraceKind::Error);
        let lines = lines.map(|line| match line.kind {
            TraceKind::Error => "error".into(),
            _ => format!("{:?} {:?}", line.name, line.value),
        });
        let statuses = scene
            .checks
            .iter()
            .map(|check| format!("{:?}", check.status));
        format!("{}: {}", scene.text, lines.chain(statuses).join("; "))
    };
    run.result.scenes.iter().map(of_scene).collect()
}

#[test]
fn no_story_refutes_a_proof() {
    let count = std::env::var("VERDICT_SPECS").map_or(3, |count| count.parse().unwrap());
    let mut proofs = [0, 0];
    for seed in 0..count {
        let mut writer = Writer(Rng::with_seed(seed));
        let text = writer.spec();
        let specs = Engine::builder().spec("random.spec", &text);
        let engine = specs
            .clone()
            .build()
            .unwrap_or_else(|own| panic!("{text}\n{}", own.render(false)));
        let mut coverage = Coverage::default();
        coverage.add(&engine, &[]);
        let mutator = Mutator {
            specs: &specs,
            unchanged: &engine,
        };
        let mutants = mutator.mutants();
        let mut mutation = Mutation::default();
        mutation.survivors = mutants.iter().map(|own| own.mutant.clone()).collect();
        mutation.tried = mutants.len();
        let mut results = Results {
            coverage: Some(coverage),
            mutation: Some(mutation),
            ..Results::default()
        };
        settle(&mut results, std::slice::from_ref(&specs), false, None);

        let stories = [
            writer.story(&NUMBERS),
            writer.story(&[&NUMBERS[..], &OTHERS].concat()),
        ];
        let runs = stories.each_ref().map(|story| play(&engine, story));
        for outcome in results.coverage.unwrap().impossible {
            proofs[0] += 1;
            // A condition is proved never to be surely so, and only the first story has no doubts.
            let judges = if outcome.kind == CoveredKind::Condition {
                1
            } else {
                2
            };
            for run in &runs[..judges] {
                let hits = run
                    .hits
                    .get(&outcome.span)
                    .map_or(0, |own| own[usize::from(outcome.answer)]);
                assert_eq!(hits, 0, "seed {seed}: {outcome:?} in\n{text}");
            }
        }
        for mutant in results.mutation.unwrap().equivalent {
            proofs[1] += 1;
            let placed = mutants.iter().find(|own| own.mutant.id() == mutant.id());
            let changed = mutator.build(placed.unwrap()).unwrap();
            for (story, run) in stories.iter().zip(&runs) {
                for (old, new) in effects(run).iter().zip_eq(&effects(&play(&changed, story))) {
                    assert_eq!(
                        old, new,
                        "seed {seed}: {} at {} in\n{text}",
                        mutant.change, mutant.span
                    );
                }
            }
        }
    }
    println!("{} outcomes and {} mutants", proofs[0], proofs[1]);
    assert!(proofs.iter().all(|own| *own >= count), "{proofs:?}");
}
