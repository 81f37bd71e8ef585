//! Holds the solver's answers against the evaluator, on random rules over a pool of values.
//!
//! `VERDICT_SOLVER_CASES` sets the number of questions, most of them with the input fixed, and `VERDICT_SOLVER_SEED` the first seed.

use fastrand::Rng;
use foldhash::HashMap;
use itertools::Itertools;

use super::generate::{DEFINITIONS, Generator, is_long, pool};
use super::{NOW, compile};
use crate::Rule;
use crate::analysis::solver::replay::ExampleEnv;
use crate::analysis::solver::{
    Conclusion, Condition, Example, Input, RecordEnv, Solver, Symbolic, SymbolicEnv,
};
use crate::expr::{Node, Observer, Slot};
use crate::value::Value;

/// All that an evaluation can be seen to give. A gap is whether it is merely an absent path.
#[derive(Debug, PartialEq)]
enum Seen {
    Fails,
    Gives(Result<Value<'static>, bool>, bool),
}

fn run(rule: &Rule, is_test: bool, example: &Example) -> Seen {
    let seen = if is_test {
        let answer = example.answer(&rule.program, &rule.node);
        answer.map(|answer| Seen::Gives(Ok(answer.holds.into()), answer.doubt.is_some()))
    } else {
        example
            .evaluate(&rule.program, &rule.node)
            .map(|evaluated| {
                let outcome = evaluated.outcome.map(Value::into_owned);
                Seen::Gives(
                    outcome.map_err(|gap| gap.is_merely_absent()),
                    evaluated.doubt.is_some(),
                )
            })
    };
    seen.unwrap_or(Seen::Fails)
}

/// A node, by its address, and an answer of it.
type Answer = (*const Node, bool);

/// The answers of one real evaluation.
#[derive(Default)]
struct Answers(Vec<Answer>);

impl Observer<'_> for Answers {
    fn counts_answers(&self) -> bool {
        true
    }

    fn answered(&mut self, node: &Node, holds: bool) {
        self.0.push((node, holds));
    }
}

/// A record, and the conditions under which each answer is said to be given.
struct Listener(RecordEnv, HashMap<Answer, Vec<Condition>>);

impl SymbolicEnv<'_> for Listener {
    fn load(&mut self, solver: &mut Solver, slot: &Slot, position: usize) -> Symbolic {
        self.0.load(solver, slot, position)
    }

    fn failed(&mut self, _solver: &mut Solver, _root: &Node, _when: Condition) {}

    fn answered(&mut self, solver: &mut Solver, node: &Node, when: Condition, holds: Condition) {
        for answer in [true, false] {
            let ways = self.1.entry((node, answer)).or_default();
            ways.push(solver.and(when, holds.is(answer)));
        }
    }
}

impl Listener {
    /// Whether all that the evaluator answers on the example has been heard of.
    fn hears(
        &self,
        solver: &mut Solver,
        rule: &Rule,
        is_test: bool,
        example: &Example,
    ) -> Condition {
        let mut answers = Answers::default();
        let mut env = ExampleEnv(example, &rule.program);
        let fails = if is_test {
            rule.program
                .answer(&rule.node, &mut env, &mut answers)
                .is_err()
        } else {
            rule.program
                .evaluate(&rule.node, &mut env, &mut answers)
                .is_err()
        };
        if fails {
            return Condition::TRUE;
        }
        let ways = |answer| self.1.get(answer).into_iter().flatten().copied();
        let heard = answers
            .0
            .iter()
            .map(|own| solver.any(ways(own)))
            .collect_vec();
        solver.all(heard)
    }
}

fn translate(
    solver: &mut Solver,
    rule: &Rule,
    is_test: bool,
    env: &mut Listener,
) -> (Symbolic, Condition) {
    if !is_test {
        return solver.try_value(&rule.program, &rule.node, Condition::TRUE, env);
    }
    let (truth, fails) = solver.try_test(&rule.program, &rule.node, Condition::TRUE, env);
    (solver.boolean(truth), fails)
}

fn gives(solver: &mut Solver, (value, fails): &(Symbolic, Condition), seen: &Seen) -> Condition {
    let Seen::Gives(outcome, is_doubtful) = seen else {
        return *fails;
    };
    let expected = match outcome {
        Ok(value) => solver.constant(value),
        Err(true) => Symbolic::absent(),
        Err(false) => Symbolic::error(),
    };
    let is_same = solver.same(value, &expected);
    solver.all([!*fails, is_same, value.doubt.is(*is_doubtful)])
}

fn record(fields: [&Option<Value<'static>>; 2]) -> Example {
    let fields = ["a", "b"].into_iter().zip(fields);
    Example {
        input: Value::Object(
            fields
                .filter_map(|(key, own)| Some((key, own.clone()?)))
                .collect(),
        ),
        now: NOW,
    }
}

#[derive(Debug, Default)]
struct Tally {
    proofs: usize,
    examples: usize,
    unknowns: usize,
    /// The unknowns for which the pool has an example.
    missed: usize,
    /// Real evaluations that the translation was asked to allow.
    evaluations: usize,
}

fn check_seed(seed: u64, pool: &[Option<Value<'static>>], tally: &mut Tally) {
    let mut random = Rng::with_seed(seed);
    let is_test = !seed.is_multiple_of(5);
    let make = |twist| {
        let mut generator = Generator::new(seed, twist);
        let table = if generator.has_table {
            generator.table()
        } else {
            String::new()
        };
        let depth = 1 + seed as usize % 3;
        let text = if is_test {
            generator.condition(depth)
        } else {
            generator.value(depth)
        };
        (format!("{DEFINITIONS}{table}"), text, generator.choices)
    };
    let old = make(None);
    let new = make(Some((random.usize(..old.2.max(1)), random.usize(1..4))));
    let (Ok(old_rule), Ok(new_rule)) = (
        compile(&old.0, &old.1, is_test),
        compile(&new.0, &new.1, is_test),
    ) else {
        return;
    };
    let context = || {
        let tables = [&old.0, &new.0].map(|spec| &spec[DEFINITIONS.len()..]);
        format!(
            "seed {seed}\n{}{}\n{}{}",
            tables[0], old.1, tables[1], new.1
        )
    };
    let rules = [&old_rule, &new_rule];
    let mut solver = Solver::new(Input::Message);
    solver.fix_clock(NOW);
    let mut listener = Listener(RecordEnv(solver.input()), HashMap::default());
    let results = rules.map(|rule| translate(&mut solver, rule, is_test, &mut listener));
    let is_covered = |value: &&Option<Value<'_>>| {
        !(solver.assumes_exact() && value.as_ref().is_some_and(is_long))
    };
    let values = pool.iter().filter(is_covered).collect_vec();
    // Each value is tried in each field, beside a random one, and in both at once.
    let mut inputs = Vec::new();
    for &own in &values {
        let mut other = || *random.choice(&values).unwrap();
        inputs.extend([[own, other()], [other(), own], [own, own]].map(record));
    }
    let outcomes = |example: &Example| rules.map(|rule| run(rule, is_test, example));
    let seen = inputs.iter().map(outcomes).collect_vec();

    let is_same = solver.same(&results[0].0, &results[1].0);
    let ways = [
        !is_same,
        solver.xor(results[0].0.doubt, results[1].0.doubt),
        solver.xor(results[0].1, results[1].1),
    ];
    let differ = solver.any(ways);
    let mut questions: Vec<(Condition, Option<Seen>)> = vec![(differ, None)];
    if is_test {
        let wanted = Seen::Gives(Ok(random.bool().into()), random.bool());
        questions.push((gives(&mut solver, &results[0], &wanted), Some(wanted)));
    }
    for (goal, wanted) in questions {
        let shows =
            |[old, new]: &[Seen; 2]| wanted.as_ref().map_or(old != new, |wanted| old == wanted);
        let found = seen
            .iter()
            .position(shows)
            .map(|position| &inputs[position].input);
        match solver.solve(goal, |example| shows(&outcomes(example))) {
            Conclusion::Proved => {
                assert_eq!(found, None, "a false proof about {wanted:?}: {}", context());
                tally.proofs += 1;
            }
            Conclusion::Example(example) => {
                assert!(shows(&outcomes(&example)), "{}", context());
                tally.examples += 1;
            }
            Conclusion::Unknown { .. } => {
                tally.unknowns += 1;
                tally.missed += usize::from(found.is_some());
            }
        }
    }

    // Whatever really happens must be possible, even with the input fixed. That finds a fault that no proof shows.
    for _ in 0..12 {
        let position = random.usize(..inputs.len());
        let input = solver.constant(&inputs[position].input);
        let parts = [
            solver.same(&solver.input(), &input),
            listener.hears(&mut solver, rules[0], is_test, &inputs[position]),
            gives(&mut solver, &results[0], &seen[position][0]),
            gives(&mut solver, &results[1], &seen[position][1]),
        ];
        let goal = solver.all(parts);
        let real = (
            inputs[position].input.to_string(),
            inputs[position].notes(),
            &seen[position],
        );
        assert!(
            !solver.is_impossible(goal),
            "{real:?} is ruled out: {}",
            context()
        );
        tally.evaluations += 1;
    }
}

#[test]
fn no_proof_is_false_and_every_example_is_real() {
    let setting = |name| Some(std::env::var(name).ok()?.parse().expect("a count"));
    let cases: u64 = setting("VERDICT_SOLVER_CASES").unwrap_or(1000);
    let pool = pool();
    let mut tally = Tally::default();
    for seed in setting("VERDICT_SOLVER_SEED").unwrap_or(0).. {
        check_seed(seed, &pool, &mut tally);
        if tally.proofs + tally.examples + tally.unknowns + tally.evaluations >= cases as usize {
            break;
        }
    }
    println!("{tally:?}");
    assert!(
        tally.unknowns * 4 < tally.proofs + tally.examples,
        "{tally:?}"
    );
}
