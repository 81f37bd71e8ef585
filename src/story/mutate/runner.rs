//! Runs the stories against mutants, a round at a time.

use std::sync::Arc;

use itertools::Itertools;

use super::rounds::Reach;
use super::{Mutator, PlacedMutant};
use crate::engine::Engine;
use crate::spec::in_parallel;
use crate::story::run::{self, Options};
use crate::story::script::Script;
use crate::syntax::Document;

pub(super) struct MutantRunner<'r> {
    pub mutator: &'r Mutator<'r>,
    pub mutants: &'r [PlacedMutant<'r>],
    pub stories: &'r [Arc<Document>],
    pub reach: Reach,
}

impl MutantRunner<'_> {
    /// For each mutant, whether it survives; none where the specs do not load with it.
    pub fn run_all(&self, rounds: &[Vec<usize>]) -> Vec<Option<bool>> {
        let mut survived = vec![None; self.mutants.len()];
        let outcomes = in_parallel(rounds, |round| self.run_round(round));
        for (&position, outcome) in rounds.iter().flatten().zip(outcomes.into_iter().flatten()) {
            survived[position] = outcome;
        }
        survived
    }

    fn run_round(&self, round: &[usize]) -> Vec<Option<bool>> {
        if let [only] = round {
            return vec![self.run_alone(*only)];
        }
        let mutants = round.iter().map(|&position| &self.mutants[position]);
        let Some(engine) = self.mutator.build_together(mutants) else {
            let (first, second) = round.split_at(round.len() / 2);
            return [self.run_round(first), self.run_round(second)].concat();
        };
        // Whether a story loads depends on all the rules, so the fault may be another mutant's.
        let loads = |story: &Document| {
            Script::compile(&engine, story).is_ok_and(|script| script.misspelt_vals.is_empty())
        };
        let outcome = |&position: &usize| match self.first_to_fail(&engine, position) {
            None => Some(true),
            Some(story) if loads(story) => Some(false),
            Some(_) => self.run_alone(position),
        };
        round.iter().map(outcome).collect_vec()
    }

    fn run_alone(&self, position: usize) -> Option<bool> {
        let engine = self.mutator.build(&self.mutants[position])?;
        Some(self.first_to_fail(&engine, position).is_none())
    }

    fn first_to_fail(&self, engine: &Engine, position: usize) -> Option<&Document> {
        let options = Options {
            stops_at_failure: true,
            is_terse: true,
            ..Options::default()
        };
        let reaching = self.reach.stories_of(self.mutants[position].item);
        let mut stories = reaching.into_iter().map(|story| &*self.stories[story]);
        stories.find(|story| !run::run(engine, story, &options).result.is_passed())
    }
}
