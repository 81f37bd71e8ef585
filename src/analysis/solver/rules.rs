//! Whether two conditions give the same answer on every record.

use super::{Conclusion, Condition, Example, Input, Obstacle, RecordEnv, Solver};
use crate::Rule;

pub(crate) enum RuleComparison {
    Same {
        /// The proof leaves out numbers that a calculation would round.
        assumes_exact: bool,
    },
    /// The answers differ on this record, or else only one of them is doubtful, or only one fails.
    Different(Example),
    Unknown {
        obstacle: Obstacle,
        tried: usize,
        /// They are proved the same where every field is there, with the type that the rules expect.
        is_same_if_well_typed: bool,
    },
}

/// The rules must have one clock.
pub(crate) fn compare_rules(rules: [&Rule; 2]) -> RuleComparison {
    let mut solver = Solver::new(Input::Record);
    if let Some(now) = rules[0].now {
        solver.fix_clock(now);
    }
    let mut env = RecordEnv(solver.input());
    let [(old, old_fails), (new, new_fails)] =
        rules.map(|rule| solver.try_test(&rule.program, &rule.node, Condition::TRUE, &mut env));
    let answers = |example: &Example| {
        rules.map(|rule| {
            let answer = example.answer(&rule.program, &rule.node).ok();
            answer.map(|answer| (answer.holds, answer.doubt.is_some()))
        })
    };
    let answers_differ = solver.xor(old.holds, new.holds);
    let doubts_differ = [
        solver.xor(old.doubt, new.doubt),
        solver.xor(old_fails, new_fails),
    ];
    let doubts_differ = solver.any(doubts_differ);
    let of_answers = solver.solve(answers_differ, |example| {
        let [old, new] = answers(example).map(|own| own.is_some_and(|(holds, _)| holds));
        old != new
    });
    if let Conclusion::Example(example) = of_answers {
        return RuleComparison::Different(example);
    }
    let of_doubts = solver.solve(doubts_differ, |example| {
        let [old, new] = answers(example);
        old != new
    });
    match (of_answers, of_doubts) {
        (_, Conclusion::Example(example)) => RuleComparison::Different(example),
        (Conclusion::Unknown { obstacle, tried }, _)
        | (_, Conclusion::Unknown { obstacle, tried }) => {
            let differ = solver.or(answers_differ, doubts_differ);
            let is_well_typed = solver.is_well_typed(differ);
            let differ = solver.and(differ, is_well_typed);
            RuleComparison::Unknown {
                obstacle,
                tried,
                is_same_if_well_typed: !solver.is_impossible(is_well_typed)
                    && solver.is_impossible(differ),
            }
        }
        _ => RuleComparison::Same {
            assumes_exact: solver.assumes_exact(),
        },
    }
}
