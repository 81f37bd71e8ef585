//! The conditions under which two executions come out differently.

use itertools::Itertools;

use super::{Execution, Sent};
use crate::analysis::solver::{Condition, Solver, Symbolic};

/// How many messages times positions are gone through, to compare two lists of them position by position.
const MOST_PLACINGS: usize = 20_000;

/// Each holds wherever that part of two `Outcome`s differs, for the inputs that are followed in both.
pub(crate) struct Differences {
    pub value: Condition,
    pub outputs: Condition,
    /// The errors, or the doubt that stands in place of a result.
    pub errors: Condition,
    /// Either execution is not followed.
    pub unfollowed: Condition,
}

impl Execution<'_> {
    /// Holds wherever the two `Outcome`s differ.
    pub fn differs(&self, solver: &mut Solver, other: &Execution<'_>) -> Condition {
        let parts = self.differences(solver, other);
        solver.any([parts.value, parts.outputs, parts.errors, parts.unfollowed])
    }

    pub fn differences(&self, solver: &mut Solver, other: &Execution<'_>) -> Differences {
        let errors = [self.error_list(solver), other.error_list(solver)];
        let errors_differ = lists_differ(solver, &errors[0], &errors[1]);
        let doubts_differ = solver.xor(self.is_doubtful, other.is_doubtful);
        let fails = self.fails(solver);
        let doubts_differ = solver.and(doubts_differ, !fails);
        Differences {
            value: !solver.same(&self.value, &other.value),
            outputs: lists_differ(solver, &self.outputs, &other.outputs),
            errors: solver.or(errors_differ, doubts_differ),
            unfollowed: solver.or(self.unfollowed, other.unfollowed),
        }
    }

    fn error_list(&self, solver: &mut Solver) -> Vec<Sent> {
        let errors = self.errors.iter().map(|error| Sent {
            when: error.when,
            name: String::new(),
            arguments: solver.object([
                ("code".into(), error.code.clone()),
                ("message".into(), error.message.clone()),
            ]),
        });
        errors.collect()
    }
}

/// Holds wherever the messages that are sent of two lists differ.
fn lists_differ(solver: &mut Solver, a: &[Sent], b: &[Sent]) -> Condition {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..], &b[start..]);
    let pairs = a.iter().rev().zip(b.iter().rev());
    let end = pairs.take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[..a.len() - end], &b[..b.len() - end]);
    let longest = a.len().max(b.len());
    if longest == 0 {
        return Condition::FALSE;
    }
    let positions = longest.min(MOST_PLACINGS / longest).max(1);
    let (placed_a, has_more_a) = placed(solver, a, positions);
    let (placed_b, has_more_b) = placed(solver, b, positions);
    let mut ways = vec![has_more_a, has_more_b];
    for (a, b) in placed_a.iter().zip(&placed_b) {
        ways.extend([0, 1].map(|part| !solver.same(&a[part], &b[part])));
    }
    // Each of the two holds wherever the lists differ, and each rules out cases that the other cannot.
    let by_position = solver.any(ways);
    let by_pairs = some_pair_differs(solver, a, b);
    solver.and(by_position, by_pairs)
}

/// The name and the arguments of the message at each of the first positions, and whether more are sent.
fn placed(solver: &mut Solver, list: &[Sent], positions: usize) -> (Vec<[Symbolic; 2]>, Condition) {
    // For each count, whether just so many messages have been sent.
    let mut counts = vec![Condition::FALSE; positions + 1];
    counts[0] = Condition::TRUE;
    let mut choices = vec![Vec::new(); positions];
    let mut overflows = Vec::new();
    for sent in list {
        overflows.push(solver.and(counts[positions], sent.when));
        for position in (0..=positions).rev() {
            counts[position] = solver.and(counts[position], !sent.when);
            if let Some(before) = position.checked_sub(1) {
                let is_next = solver.and(counts[before], sent.when);
                choices[before].push((is_next, sent));
                counts[position] = solver.or(counts[position], is_next);
            }
        }
    }
    let placed = choices.into_iter().map(|choices| {
        let is_empty = !solver.any(choices.iter().map(|(when, _)| *when));
        let names = choices.iter();
        let names = names.map(|(when, sent)| (*when, solver.constant(&sent.name.as_str().into())));
        let names = names.collect_vec();
        let arguments = choices
            .iter()
            .map(|(when, sent)| (*when, sent.arguments.clone()));
        let nothing = [(is_empty, Symbolic::absent())];
        [
            solver.select(names.into_iter().chain(nothing.clone())),
            solver.select(arguments.chain(nothing)),
        ]
    });
    (placed.collect(), solver.any(overflows))
}

/// Pairs the two lists off in their order. Where each pair is sent alike, so are the lists.
fn some_pair_differs(solver: &mut Solver, a: &[Sent], b: &[Sent]) -> Condition {
    let (shorter, longer) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let (unpaired, longer) = longer.split_at(longer.len() - shorter.len());
    let mut ways = unpaired.iter().map(|sent| sent.when).collect_vec();
    for (a, b) in shorter.iter().zip(longer) {
        let is_same = if a.name == b.name {
            solver.same(&a.arguments, &b.arguments)
        } else {
            Condition::FALSE
        };
        ways.push(solver.xor(a.when, b.when));
        ways.push(solver.and(a.when, !is_same));
    }
    solver.any(ways)
}
