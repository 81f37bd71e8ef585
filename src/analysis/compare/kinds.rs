//! Finds an example of each kind of difference, and proves that there is no other.
//!
//! A kind is a pair of classes of results. A class is an error, no value, one of the constants that the rules give, or
//! any calculated value. Well-typed inputs come first, so absent fields and wrong types show only in kinds of their own.

use jiff::Timestamp;

use super::conditions::Describer;
use super::version::{SymbolicResult, Translation, Versions};
use super::{Comparison, Difference, OtherKinds, Outcome};
use crate::analysis::solver::{Conclusion, Condition, Example, Obstacle, Solver};

/// No more kinds than this are shown of one part.
const MOST_KINDS: usize = 20;

/// No more conditions than this are given for one kind.
const MOST_CONDITIONS: usize = 4;

impl Versions {
    /// `now` is the time, if the clock is fixed.
    pub fn compare(&self, now: Option<Timestamp>) -> Comparison {
        let mut solver = self.solver();
        if let Some(now) = now {
            solver.fix_clock(now);
        }
        let translation = self.translate(&mut solver);
        if solver.is_impossible(translation.differs) {
            let assumes_exact = solver.assumes_exact();
            return Comparison::Proved { assumes_exact };
        }
        let is_well_typed = solver.is_well_typed(translation.differs);
        let both_fail = solver.all(translation.results.iter().map(|own| own.fails));
        let mut finder = KindFinder {
            versions: self,
            describer: Describer::new(self, &mut solver, both_fail),
            solver,
            translation,
            is_clock_fixed: now.is_some(),
            known: Vec::new(),
            found: Vec::new(),
        };
        let well_typed = finder.find_all(is_well_typed, MOST_KINDS, MOST_CONDITIONS);
        // There are many ways to be ill typed, and they would bury the others.
        let most_odd_kinds = if finder.found.is_empty() {
            MOST_KINDS
        } else {
            1
        };
        let all = finder.find_all(Condition::TRUE, most_odd_kinds, 1);
        match all {
            _ if !finder.found.is_empty() => Comparison::Different {
                kinds: finder.found,
                others: match (all, well_typed) {
                    (Ending::Proved, _) => OtherKinds::None,
                    (_, Ending::Proved) => OtherKinds::IllTyped,
                    _ => OtherKinds::Any,
                },
            },
            Ending::Proved => Comparison::Proved {
                assumes_exact: finder.solver.assumes_exact(),
            },
            Ending::Stopped => Comparison::Unknown(Obstacle::Budget.to_string()),
            Ending::Unknown(obstacle, tried) => {
                let mut reason =
                    format!("{obstacle}; they agree on the {tried} inputs that were tried");
                if matches!(well_typed, Ending::Proved)
                    && !finder.solver.is_impossible(is_well_typed)
                {
                    reason +=
                        ", and are proved to wherever each field has the type that they expect";
                }
                Comparison::Unknown(reason)
            }
        }
    }
}

enum Ending {
    /// There is no further kind.
    Proved,
    Stopped,
    Unknown(Obstacle, usize),
}

struct KindFinder<'v> {
    versions: &'v Versions,
    solver: Solver,
    translation: Translation,
    describer: Describer<'v>,
    is_clock_fixed: bool,
    /// The inputs of each kind so far.
    known: Vec<Condition>,
    found: Vec<Difference>,
}

impl KindFinder<'_> {
    /// Looks among the inputs that meet `within`.
    fn find_all(&mut self, within: Condition, most_kinds: usize, most_conditions: usize) -> Ending {
        let limit = self.found.len() + most_kinds;
        loop {
            let is_known = self.solver.any(self.known.iter().copied());
            let goal = self
                .solver
                .all([within, self.translation.differs, !is_known]);
            let (example, outcomes) = match self.example_of(goal) {
                Ok(found) => found,
                Err(ending) => return ending,
            };
            let kind = self.kind_of(&outcomes);
            if self.known.contains(&kind) || self.found.len() == limit {
                return Ending::Stopped;
            }
            self.known.push(kind);
            let (conditions, has_other_conditions) =
                self.conditions_of(kind, within, &example, most_conditions);
            let mut notes = example.notes();
            if !self.is_clock_fixed && self.describer.reads_clock() {
                notes.push(format!("the time is {}", example.now));
            }
            self.found.push(Difference {
                conditions,
                has_other_conditions,
                example,
                notes,
                outcomes,
            });
        }
    }

    fn example_of(&mut self, goal: Condition) -> Result<(Example, [Outcome; 2]), Ending> {
        let differing = |example: &Example| {
            let outcomes = self.versions.replay(example);
            outcomes.filter(|[old, new]| !old.is_same(new))
        };
        match self
            .solver
            .solve(goal, |example| differing(example).is_some())
        {
            Conclusion::Example(example) => {
                let outcomes = differing(&example).ok_or(Ending::Stopped)?;
                Ok((example, outcomes))
            }
            Conclusion::Proved => Err(Ending::Proved),
            Conclusion::Unknown { obstacle, tried } => Err(Ending::Unknown(obstacle, tried)),
        }
    }

    fn kind_of(&mut self, outcomes: &[Outcome; 2]) -> Condition {
        let Translation {
            results,
            differs,
            unfollowed,
        } = &self.translation;
        let [old, new] =
            [0, 1].map(|side| class_of(&mut self.solver, &results[side], &outcomes[side]));
        self.solver.all([old, new, *differs, !*unfollowed])
    }

    /// Conditions that each imply the kind, and whether it has inputs that meet none of them.
    fn conditions_of(
        &mut self,
        kind: Condition,
        within: Condition,
        first: &Example,
        most: usize,
    ) -> (Vec<String>, bool) {
        let mut conditions = Vec::new();
        let mut rest = self.solver.and(kind, within);
        let mut example = first.clone();
        while let Some(found) = self
            .describer
            .around(&mut self.solver, &example, kind, within)
        {
            if conditions.contains(&found.text) {
                break;
            }
            conditions.push(found.text);
            rest = self.solver.and(rest, !found.holds);
            match self.example_of(rest) {
                Err(Ending::Proved) => return (conditions, false),
                Ok((next, _)) if conditions.len() < most => example = next,
                _ => break,
            }
        }
        (conditions, true)
    }
}

/// The inputs whose results are of one class with this outcome.
fn class_of(solver: &mut Solver, result: &SymbolicResult, outcome: &Outcome) -> Condition {
    if outcome.error.is_some() {
        return result.fails;
    }
    let is_gap = solver.is_gap(&result.value);
    let Some(value) = outcome.value.as_ref().map(|own| own.as_written()) else {
        return solver.and(!result.fails, is_gap);
    };
    let constants = solver.known_cases(&result.value);
    let has_value = if constants.iter().any(|(_, own)| *own == value) {
        let constant = solver.constant(&value);
        solver.same(&result.value, &constant)
    } else {
        !solver.any(constants.iter().map(|(guard, _)| *guard).chain([is_gap]))
    };
    let has_doubt = result.value.doubt.is(outcome.doubt.is_some());
    solver.all([!result.fails, has_value, has_doubt])
}
