//! Holds every proof about seeded random specs against brute force through the real engine.
//!
//! `VERDICT_ORACLE_SPECS` sets how many specs there are, and `VERDICT_ORACLE_SEED` the seed of the first.

use std::collections::BTreeMap;

use fastrand::Rng;
use itertools::Itertools;

use super::generate::{ENTRY, Generator};
use crate::analysis::execution::{Execution, Outcome, Setup, findings, spell_send, spell_value};
use crate::analysis::solver::{Condition, Example, Input, Solver, Symbolic};
use crate::engine::Engine;
use crate::story::{Proof, Status};
use crate::value::Value;

const USUAL_SPECS: u64 = 8;
const INPUTS: usize = 60;
/// How many of the inputs are also put to the solver, which must allow what the engine did with them.
const PINNED: usize = 4;

struct Case {
    text: String,
    engine: Engine,
    examples: Vec<Example>,
}

/// How many claims of each sort were held against the engine.
type Tally = BTreeMap<&'static str, usize>;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().expect("a whole number"))
}

fn engine_of(text: &str) -> Option<Engine> {
    let builder = Engine::builder().max_depth(12).max_messages(300);
    builder.mocks(true).spec("a.spec", text).build().ok()
}

#[test]
fn proofs_about_random_specs_hold_in_the_engine() {
    let first = setting("VERDICT_ORACLE_SEED", 0);
    let mut tally = Tally::new();
    for seed in first..first + setting("VERDICT_ORACLE_SPECS", USUAL_SPECS) {
        let generator = &mut Generator(Rng::with_seed(seed));
        let (directives, engine) = std::iter::repeat_with(|| generator.spec())
            .find_map(|spec| engine_of(&spec.join("\n\n")).map(|engine| (spec, engine)))
            .unwrap();
        let examples = (0..INPUTS).map(|_| Example {
            input: generator.arguments_from_outside(),
            now: Default::default(),
        });
        let case = Case {
            text: format!("seed {seed}\n{}", directives.join("\n\n")),
            examples: examples.collect(),
            engine,
        };
        *tally.entry("specs").or_default() += 1;
        hold_execution(&case, &mut tally);
        hold_comparison(
            &case,
            &generator.changed(&directives).join("\n\n"),
            &mut tally,
        );
        hold_property(&case, generator, &mut tally);
        hold_findings(&case, &mut tally);
    }
    println!("{tally:?}");
    assert!(
        tally["sends"] > 0 && tally["outcomes proved impossible"] > 0,
        "{tally:?}"
    );
}

/// Holds for one input, as far as the specs can read it.
fn pinned(solver: &mut Solver, example: &Example) -> Condition {
    let names = ["x", "y", "v", "out", "limit", "payload"].map(|name| vec![name]);
    let mut parts = Vec::new();
    for path in names
        .into_iter()
        .chain([vec!["z"], vec!["z", "k"], vec!["z", "x"]])
    {
        let unknown = solver.path(&solver.input(), &path);
        let known = path
            .iter()
            .try_fold(example.input.clone(), |value, key| value.get(key));
        parts.push(is(solver, &unknown, known.as_ref()));
    }
    solver.all(parts)
}

fn is(solver: &mut Solver, unknown: &Symbolic, known: Option<&Value<'_>>) -> Condition {
    let known = known.map_or_else(Symbolic::absent, |known| solver.constant(known));
    solver.same(unknown, &known)
}

/// The parts of a real outcome, each as a condition on the execution.
fn parts_of(
    solver: &mut Solver,
    execution: &Execution<'_>,
    real: &Outcome,
) -> Vec<(String, Condition)> {
    let mut parts = vec![
        (
            "value".to_owned(),
            is(solver, &execution.value, real.value.as_ref()),
        ),
        (
            "doubt".into(),
            execution.is_doubtful.is(real.doubt.is_some()),
        ),
        (
            "failure".into(),
            execution.fails(solver).is(!real.errors.is_empty()),
        ),
    ];
    for error in &real.errors {
        let ways = execution.errors.iter().map(|own| {
            let has_code = is(solver, &own.code, Some(error.code()));
            solver.and(own.when, has_code)
        });
        let ways = ways.collect_vec();
        parts.push((error.to_string(), solver.any(ways)));
    }
    for name in ["told.one", "heard.two"] {
        let sent = execution.outputs.iter().filter(|sent| sent.name == name);
        let sent = sent.map(|sent| sent.when).collect_vec();
        let count = real.outputs.iter().filter(|(own, _)| own == name).count();
        parts.push((name.into(), solver.any(sent.iter().copied()).is(count > 0)));
        parts.push((name.into(), solver.at_least_two(&sent).is(count > 1)));
    }
    for (name, arguments) in &real.outputs {
        let sent = execution.outputs.iter().filter(|sent| sent.name == *name);
        let ways = sent.map(|sent| {
            let x = solver.field(&sent.arguments, "x");
            let has_x = is(solver, &x, arguments.get("x").as_ref());
            solver.and(sent.when, has_x)
        });
        let ways = ways.collect_vec();
        parts.push((format!("x of {name}"), solver.any(ways)));
    }
    parts
}

fn hold_execution(case: &Case, tally: &mut Tally) {
    let Case {
        text,
        engine,
        examples,
    } = case;
    let solver = &mut Solver::new(Input::Message);
    let setup = Setup::new(engine);
    let execution = setup.execute(solver, ENTRY);
    let mut reached = Vec::new();
    for (position, example) in examples.iter().enumerate() {
        let (counted, hits) = setup.replay_counting(ENTRY, example).unwrap();
        let hits = hits.into_iter().flat_map(|(span, counts)| {
            let answers = [false, true]
                .into_iter()
                .filter(move |own| counts[usize::from(*own)] > 0);
            answers.map(move |holds| (span, holds))
        });
        let hits = hits.collect_vec();
        reached.extend(hits.iter().copied());
        if position >= PINNED {
            continue;
        }
        let real = setup.replay(ENTRY, example).unwrap();
        let mut parts = parts_of(solver, &execution, &real);
        parts.extend(parts_of(solver, &execution, &counted));
        for (span, holds) in hits {
            parts.push((
                format!("{span} `{}` is {holds}", span.brief()),
                execution.follows_to(solver, span, holds),
            ));
        }
        let is_input = pinned(solver, example);
        let mut is_denied = |parts: &[(String, Condition)]| {
            let all = solver.all(parts.iter().map(|(_, part)| *part));
            let possibly = execution.possibly(solver, all);
            let goal = solver.and(is_input, possibly);
            solver.is_impossible(goal)
        };
        if is_denied(&parts) {
            let wrong = parts
                .iter()
                .filter(|part| is_denied(std::slice::from_ref(part)));
            let wrong = wrong.map(|(name, _)| name).collect_vec();
            panic!("{text}\n\n{example:?}\n{real:?}\n{counted:?}\nis denied: {wrong:?}");
        }
        *tally.entry("sends").or_default() += 1;
    }
    let rules = engine.spec().rules().iter();
    let guards = rules.flat_map(|rule| rule.nodes().filter(|node| node.is_logical()));
    let outcomes = guards.flat_map(|node| [(&node.span, false), (&node.span, true)]);
    for (span, holds) in outcomes.chain(
        engine
            .spec()
            .rules()
            .iter()
            .map(|rule| (&rule.header, true)),
    ) {
        let goal = execution.reaches(solver, span, holds);
        if solver.is_impossible(goal) {
            assert!(
                !reached.contains(&(span, holds)),
                "{text}\n\n{span} is {holds}"
            );
            *tally.entry("outcomes proved impossible").or_default() += 1;
        }
    }
}

fn hold_comparison(case: &Case, changed: &str, tally: &mut Tally) {
    let Some(other) = engine_of(changed) else {
        return;
    };
    let solver = &mut Solver::new(Input::Message);
    let setups = [&case.engine, &other].map(Setup::new);
    let [old, new] = setups.each_ref().map(|setup| setup.execute(solver, ENTRY));
    let differ = old.differs(solver, &new);
    let mut differing = case
        .examples
        .iter()
        .filter(|example| setups[0].replay(ENTRY, example) != setups[1].replay(ENTRY, example));
    match differing.next() {
        Some(example) => {
            let is_input = pinned(solver, example);
            let goal = solver.and(differ, is_input);
            assert!(
                !solver.is_impossible(goal),
                "{}\n\nand\n\n{changed}\n\n{example:?}",
                case.text
            );
            *tally.entry("pairs that differ").or_default() += 1;
        }
        None if solver.is_impossible(differ) => {
            *tally.entry("pairs proved the same").or_default() += 1
        }
        None => *tally.entry("pairs left open").or_default() += 1,
    }
}

/// A property that is proved passes as an ordinary `$send` of each input that fits.
fn hold_property(case: &Case, generator: &mut Generator, tally: &mut Tally) {
    let patterns = generator.narrow_patterns();
    let expectations = (0..4).map(|_| generator.expectation());
    let expectations = expectations.filter(|own| {
        let story = format!("$send {ENTRY} ()\n{own}");
        case.engine.run_story("a.story", &story).mistakes.is_empty()
    });
    let expectations = expectations.collect_vec().join("\n");
    let mock = generator.rule(1).replacen("$when", "$mock", 1);
    let start = if generator.0.bool() {
        format!("{mock}\n\n$val limit = 3\n$send m.b (x = 1)\n")
    } else {
        String::new()
    };
    let story = format!("{start}$forall {ENTRY} ({patterns})\n{expectations}");
    let result = case.engine.run_story("a.story", &story);
    let proved = result
        .checks()
        .filter(|check| check.proof == Some(Proof::Proved));
    let proved = proved.map(|check| check.span.line()).collect_vec();
    *tally.entry("properties proved").or_default() += proved.len();
    if proved.is_empty() {
        return;
    }
    let filter = engine_of(&format!("$when fits.it ({patterns}) => (payload = true)")).unwrap();
    let inputs = std::iter::repeat_with(|| generator.arguments_from_outside()).take(40 * INPUTS);
    let inputs = inputs.filter(|input| {
        let example = Example {
            input: input.clone(),
            now: Default::default(),
        };
        // The story's own variables are no arguments.
        let hides = !start.is_empty() && ["v", "out"].iter().any(|name| input.get(name).is_some());
        !hides
            && example.notes().is_empty()
            && Setup::new(&filter)
                .replay("fits.it", &example)
                .unwrap()
                .value
                .is_some()
    });
    for input in inputs.take(INPUTS / 3) {
        let send = spell_send(ENTRY, &input);
        let result = case
            .engine
            .run_story("a.story", &format!("{start}{send}\n{expectations}"));
        assert!(result.mistakes.is_empty(), "{send}: {:?}", result.mistakes);
        let failed = result.checks().filter(|check| {
            check.status == Status::Failed
                && check.text.starts_with("$expect")
                && proved.contains(&check.span.line())
        });
        // A story also refuses a pass that it suspects of a mistake, which says nothing of the property.
        let suspected = ["did you mean", "a doubt"];
        let failed = failed.filter(|check| {
            !suspected
                .iter()
                .any(|own| check.reasons.concat().contains(own))
        });
        let failed = failed.collect_vec();
        assert!(
            failed.is_empty(),
            "{}\n\n{story}\n\n{send}\n{failed:#?}",
            case.text
        );
    }
}

/// No input gets to what `check` calls unreachable.
fn hold_findings(case: &Case, tally: &mut Tally) {
    let setup = Setup::new(&case.engine);
    for finding in findings(&case.engine, &[]) {
        *tally.entry(finding.code).or_default() += 1;
        if finding.code != "unreachable" {
            continue;
        }
        let span = finding.span.unwrap();
        for (name, example) in itertools::iproduct!([ENTRY, "m.b", "m.c"], &case.examples) {
            let (_, hits) = setup.replay_counting(name, example).unwrap();
            assert!(
                !hits.contains_key(&span),
                "{}\n\n{span} is reached by {name} {example:?}",
                case.text
            );
        }
    }
}

#[test]
fn a_value_is_spelt_as_an_expression_that_gives_it() {
    let time = crate::value::time::parse_time("2026-01-01T10:00:00Z").map(Value::Time);
    let values = [
        Value::from("a \"b\" ${c} $d \\ \n\u{1b}"),
        Value::from(-2.5),
        Value::Duration(jiff::SignedDuration::from_secs(90)),
        time.unwrap(),
        Value::List([Value::Null, true.into()].into_iter().collect()),
        Value::Object([("a b", Value::from(1))].into_iter().collect()),
    ];
    for value in values {
        let spec = format!("$when a.b => (payload = {})", spell_value(&value));
        let engine = Engine::builder()
            .spec("a.spec", &spec)
            .build()
            .expect(&spec);
        assert_eq!(engine.send("a.b", []).value, Some(value));
    }
}
