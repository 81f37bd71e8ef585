//! Settles the gaps and the mutants of one set of specs: by a scene that it has, by a proof, or by a new scene.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::aim::Aim;
use super::scene::SuggestedScene;
use super::targets::Target;
use super::trial::{Subject, Trial, message_for};
use crate::analysis::modular::{Summary, Surroundings, Unit};
use crate::analysis::solver::{Conclusion, Condition, Input, Obstacle, Solver};
use crate::engine::Engine;
use crate::story::{Suggestion, run};
use crate::syntax::{Directive, Span};
use crate::value::Value;

/// The steps of one search, for its proofs and again for its examples. A trial takes one. A question takes
/// `QUESTION_STEPS`, and one more for each four parts of its directive that coverage counts.
const MOST_STEPS: usize = 100_000;
const QUESTION_STEPS: usize = 10;
/// The trials for one goal.
const MOST_TRIALS: usize = 100;
/// The scenes that are tried on a mutant before the solver is asked, from the latest.
const MOST_REUSED: usize = 40;

/// What is found of a gap or a mutant.
#[derive(Clone)]
pub(super) enum Settled {
    /// No story could close or notice it.
    Proved,
    Open(Option<Suggestion>),
}

pub(super) struct Search<'e> {
    engine: &'e Engine,
    wants_examples: bool,
    pub scenes: Vec<SuggestedScene>,
    /// For each policy, the lines of a scene in which it applies.
    applying: HashMap<usize, Vec<String>>,
    proof_steps: Steps,
    example_steps: Steps,
}

struct Steps(usize);

impl Steps {
    /// It takes none unless there are that many left.
    fn take(&mut self, count: usize) -> bool {
        let left = self.0.checked_sub(count);
        self.0 = left.unwrap_or(self.0);
        left.is_some()
    }
}

/// The search for one example.
struct Attempt<'a> {
    aim: Aim<'a>,
    /// The stories of the trials that did not show it.
    tried: HashSet<String>,
    /// The first thing that stood in the solver's way.
    obstacle: Option<Obstacle>,
}

impl<'e> Search<'e> {
    pub fn new(engine: &'e Engine, wants_examples: bool) -> Self {
        Search {
            engine,
            wants_examples,
            scenes: Vec::new(),
            applying: HashMap::default(),
            proof_steps: Steps(MOST_STEPS),
            example_steps: Steps(MOST_STEPS),
        }
    }

    /// Each gap is a span, the answer that it lacks, and that in words.
    pub fn settle_gaps(
        &mut self,
        target: &Target<'_>,
        gaps: &[(&Span, bool, String)],
    ) -> Vec<Settled> {
        let mut solver = Solver::new(Input::Message);
        let summary = target.unit.as_ref().map(|unit| {
            Summary::new(
                &mut solver,
                (self.engine.spec(), unit),
                Surroundings::Any,
                &target.item.span,
            )
        });
        let summary = summary.filter(|summary| !summary.is_partial);
        let mut settled = Vec::new();
        for (span, answer, purpose) in gaps {
            // The proof comes first, since a scene may show in doubt what is never sure.
            let is_proved = summary.as_ref().is_some_and(|summary| {
                let outcome = summary.outcome(&mut solver, span, *answer);
                // The questions share one translation, so each costs less.
                self.proof_steps
                    .take(QUESTION_STEPS + target.parts.len() / 20)
                    && solver.is_impossible(outcome)
            });
            settled.push(if is_proved {
                Settled::Proved
            } else {
                self.close_gap(target, Aim::Outcome(span, *answer), purpose)
            });
        }
        settled
    }

    fn close_gap(&mut self, target: &Target<'_>, aim: Aim<'_>, purpose: &str) -> Settled {
        self.reuse(target, aim, purpose)
            .unwrap_or_else(|| self.find(target, aim, purpose))
    }

    pub fn settle_mutant(
        &mut self,
        target: &Target<'_>,
        changed: &Engine,
        purpose: &str,
    ) -> Settled {
        let aim = Aim::Mutant(changed);
        if let Some(settled) = self.reuse(target, aim, purpose) {
            return settled;
        }
        if self.is_equivalent(target, changed) {
            return Settled::Proved;
        }
        self.find(target, aim, purpose)
    }

    fn is_equivalent(&mut self, target: &Target<'_>, changed: &Engine) -> bool {
        let specs = [self.engine.spec(), changed.spec()];
        let mut solver = Solver::new(Input::Message);
        // A `$val` is worked out once, so only its value counts.
        if let Some(val) = target.val() {
            let values = specs.map(|spec| spec.definitions().constants.get(val));
            return values
                .map(|value| Some(solver.constant(value?)))
                .iter()
                .all_equal();
        }
        let Some(unit) = &target.unit else {
            return false;
        };
        if !self
            .proof_steps
            .take(QUESTION_STEPS + target.parts.len() / 4)
        {
            return false;
        }
        let [old, new] = specs.map(|spec| {
            Summary::new(
                &mut solver,
                (spec, unit),
                Surroundings::Any,
                &target.item.span,
            )
        });
        let differs = old.differs_from(&mut solver, &new);
        !old.is_partial && !new.is_partial && solver.is_impossible(differs)
    }

    fn reuse(&mut self, target: &Target<'_>, aim: Aim<'_>, purpose: &str) -> Option<Settled> {
        self.find_companion(target);
        let is_candidate = |scene: &&mut SuggestedScene| match (aim, &target.unit) {
            (Aim::Outcome(span, answer), _) => scene.shows(span, answer),
            (_, Some(Unit::Rule(_) | Unit::Policy(_))) => (target.parts.iter())
                .any(|span| scene.shows(span, true) || scene.shows(span, false)),
            (_, Some(_)) => true,
            // Below a scene that overrides a `$val`, the story no longer reads that of the specs.
            (_, None) => target.val().is_some() && scene.observation.overridden_vals.is_empty(),
        };
        for scene in self
            .scenes
            .iter_mut()
            .rev()
            .filter(is_candidate)
            .take(MOST_REUSED)
        {
            if let Some(story) = aim.shown_by(self.engine, scene) {
                scene.purposes.push(purpose.into());
                return Some(Settled::Open(Some(Suggestion::Story(story))));
            }
        }
        None
    }

    /// A story fails where a policy that it names applies to none of its records.
    fn find_companion(&mut self, target: &Target<'_>) {
        let Some(Unit::Policy(position)) = target.unit else {
            return;
        };
        if self.applying.contains_key(&position) {
            return;
        }
        self.applying.insert(position, Vec::new());
        let header = &self.engine.spec().policies().all[position].header;
        self.find(target, Aim::Outcome(header, true), "makes the policy apply");
        let applying = self.scenes.iter().find(|scene| scene.shows(header, true));
        self.applying
            .extend(applying.map(|scene| (position, scene.lines())));
    }

    fn find(&mut self, target: &Target<'_>, aim: Aim<'_>, purpose: &str) -> Settled {
        if !self.wants_examples {
            return Settled::Open(None);
        }
        let found = match (&target.unit, target.val()) {
            (Some(unit), _) => self.solve(target, unit, aim),
            (_, Some(val)) => (aim.accept(self.engine, Trial::of_val(val)))
                .ok_or_else(|| "no expectation was found that tells the two values apart".into()),
            _ if matches!(
                target.item.directive,
                Directive::Pattern { .. } | Directive::Epl { .. }
            ) =>
            {
                Err("events over time are beyond the solver".into())
            }
            _ => Err("this directive is beyond the solver".into()),
        };
        Settled::Open(Some(match found {
            Ok((mut scene, story)) => {
                scene.purposes.push(purpose.into());
                self.scenes.push(scene);
                Suggestion::Story(story)
            }
            Err(reason) => Suggestion::Unknown(reason),
        }))
    }

    /// It asks first for a send that needs no mock, then for one that may, and then for one that overrides `$val`s.
    fn solve(
        &mut self,
        target: &Target<'_>,
        unit: &Unit,
        aim: Aim<'_>,
    ) -> Result<(SuggestedScene, String), String> {
        let spec = self.engine.spec();
        let place = &target.item.span;
        let mut attempt = Attempt {
            aim,
            tried: HashSet::default(),
            obstacle: None,
        };
        for surroundings in [Surroundings::Fresh, Surroundings::Overridden] {
            if !self
                .example_steps
                .take(QUESTION_STEPS + target.parts.len() / 4)
            {
                return Err(
                    "the search has used up its steps, and goes on once there are more stories"
                        .into(),
                );
            }
            let mut solver = self.solver();
            let summary = Summary::new(&mut solver, (spec, unit), surroundings, place);
            if let Unit::Rule(position) = unit
                && surroundings == Surroundings::Fresh
                && !summary.questions.is_empty()
            {
                let message = message_for(spec, &spec.rules()[*position].name);
                let mut solver = self.solver();
                let goal = aim.goal_of_send(&mut solver, self.engine, &message);
                let trials = |input: &Value<'static>| vec![Trial::send(&message, input, &[])];
                if let Some(found) = self.try_goal(&mut attempt, (&mut solver, goal), trials) {
                    return Ok(found);
                }
            }
            for goal in aim
                .goals(&mut solver, &summary, (unit, surroundings, place))
                .into_iter()
                .dedup()
            {
                let trials = |input: &Value<'static>| Trial::all(spec, unit, &summary, input);
                if let Some(found) = self.try_goal(&mut attempt, (&mut solver, goal), trials) {
                    return Ok(found);
                }
            }
            if !summary.has_assumed {
                break;
            }
        }
        Err(match (attempt.obstacle, attempt.tried.len()) {
            (_, 0) => "no one send or call shows it, and it is not proved that nothing can".into(),
            (None, tried) => format!("none of {tried} tries shows it in a story that passes"),
            (Some(obstacle), tried) => format!("{obstacle}, and none of {tried} tries shows it"),
        })
    }

    fn solver(&self) -> Solver {
        let mut solver = Solver::new(Input::Message);
        solver.fix_clock(run::start(self.engine));
        solver
    }

    fn try_goal(
        &mut self,
        attempt: &mut Attempt<'_>,
        (solver, goal): (&mut Solver, Condition),
        trials: impl Fn(&Value<'static>) -> Vec<Trial>,
    ) -> Option<(SuggestedScene, String)> {
        let most_tried = attempt.tried.len() + MOST_TRIALS;
        let mut found = None;
        let conclusion = solver.solve(goal, |example| {
            found = trials(&example.input).into_iter().find_map(|trial| {
                let is_new =
                    attempt.tried.len() < most_tried && attempt.tried.insert(trial.story(&[]));
                if !is_new || !self.example_steps.take(1) {
                    return None;
                }
                let accompanied = self.accompanied(&trial);
                let mut trials = [trial].into_iter().chain(accompanied);
                trials.find_map(|trial| attempt.aim.accept(self.engine, trial))
            });
            found.is_some()
        });
        if let Conclusion::Unknown {
            obstacle: obstacle @ (Obstacle::Construct(_) | Obstacle::Budget),
            ..
        } = conclusion
        {
            attempt.obstacle.get_or_insert(obstacle);
        }
        found
    }

    fn accompanied(&self, trial: &Trial) -> Option<Trial> {
        let Subject::Findings(policy) = trial.subject else {
            return None;
        };
        let companion = self.applying.get(&policy)?.clone();
        Some(Trial {
            companion,
            ..trial.clone()
        })
    }
}
