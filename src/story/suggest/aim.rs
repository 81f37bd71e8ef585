//! What an example is to show, as goals for the solver and as a test of a real run.

use super::scene::{SuggestedScene, is_apart};
use super::trial::Trial;
use crate::analysis::execution::Setup;
use crate::analysis::modular::{Summary, Surroundings, Unit};
use crate::analysis::solver::{Condition, Solver};
use crate::engine::Engine;
use crate::syntax::Span;

#[derive(Clone, Copy)]
pub(super) enum Aim<'a> {
    /// A rule fires, a step runs, a row is chosen, or a condition has this answer.
    Outcome(&'a Span, bool),
    /// An expectation fails with these specs, which are those of a mutant.
    Mutant(&'a Engine),
}

impl Aim<'_> {
    /// The goals within one unit, from the best. `summary` is that of the unit as it is.
    pub fn goals(
        self,
        solver: &mut Solver,
        summary: &Summary,
        (unit, surroundings, place): (&Unit, Surroundings, &Span),
    ) -> Vec<Condition> {
        let is_smooth = summary.is_smooth(solver);
        match self {
            Aim::Outcome(span, answer) => {
                let outcome = summary.outcome(solver, span, answer);
                vec![solver.and(outcome, is_smooth), outcome]
            }
            Aim::Mutant(changed) => {
                let changed = Summary::new(solver, (changed.spec(), unit), surroundings, place);
                let differs = summary.differs_from(solver, &changed);
                let is_sure = solver.and(differs, is_smooth);
                // A difference that a later step undoes cannot be seen.
                let lasts = summary.ends_apart_from(solver, &changed);
                vec![solver.and(is_sure, lasts), is_sure, differs]
            }
        }
    }

    /// The goal for a whole send with no mock but those of the specs, which is to end in no error and no doubt.
    pub fn goal_of_send(self, solver: &mut Solver, engine: &Engine, message: &str) -> Condition {
        let execution = Setup::with_mocks(engine).execute(solver, message);
        let shows = match self {
            Aim::Outcome(span, answer) => execution.follows_to(solver, span, answer),
            Aim::Mutant(changed) => {
                let changed = Setup::with_mocks(changed).execute(solver, message);
                let parts = execution.differences(solver, &changed);
                let differs = solver.any([parts.value, parts.outputs, parts.errors]);
                solver.and(differs, !parts.unfollowed)
            }
        };
        let fails = execution.fails(solver);
        solver.all([shows, !fails, !execution.is_doubtful, !execution.unfollowed])
    }

    /// The scene of a trial that shows it, and the shortest story that does.
    pub fn accept(self, engine: &Engine, trial: Trial) -> Option<(SuggestedScene, String)> {
        let observation = trial.observe(engine)?;
        let may_show = match self {
            Aim::Outcome(span, answer) => observation.outcomes.contains(&(span.clone(), answer)),
            Aim::Mutant(changed) => is_apart(&observation, &trial.observe(changed)?, &trial),
        };
        if !may_show {
            return None;
        }
        let mut scene = SuggestedScene::new(engine, trial, observation)?;
        let story = self.shown_by(engine, &mut scene)?;
        Some((scene, story))
    }

    /// The shortest story of a scene that shows it. The scene may gain an expectation.
    pub fn shown_by(self, engine: &Engine, scene: &mut SuggestedScene) -> Option<String> {
        match self {
            Aim::Outcome(span, answer) if scene.shows(span, answer) => {
                Some(scene.trial.story(&scene.expectations()))
            }
            Aim::Outcome(..) => None,
            Aim::Mutant(changed) => scene.notice(engine, changed),
        }
    }
}
