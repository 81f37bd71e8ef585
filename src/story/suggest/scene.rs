//! A trial with the expectations that it has been seen to pass.

use itertools::Itertools;

use super::observation::{Observation, outcomes};
use super::trial::Trial;
use crate::engine::Engine;
use crate::story::run::Run;
use crate::syntax::Span;

/// The lines that are tried in order to notice one mutant in one scene.
const MOST_DIFFERENCES: usize = 8;

pub(super) struct SuggestedScene {
    pub trial: Trial,
    pub observation: Observation,
    /// Those of its errors, which come first in any story of it.
    errors: Vec<String>,
    expectations: Vec<String>,
    /// The gaps that it closes and the changes that it notices, in words.
    pub purposes: Vec<String>,
}

impl SuggestedScene {
    /// None where no story of the trial passes without a warning.
    pub fn new(
        engine: &Engine,
        trial: Trial,
        mut observation: Observation,
    ) -> Option<SuggestedScene> {
        if observation.is_unfit {
            return None;
        }
        let errors = observation.expected_errors();
        let mut expectations = observation.usual_expectations(&trial.subject, &trial.title);
        let mut run = trial.run(engine, &[&errors[..], &expectations].concat());
        if !is_clean(&run) {
            expectations.retain(|line| is_clean(&trial.run(engine, &with(&errors, line))));
            run = trial.run(engine, &[&errors[..], &expectations].concat());
        }
        if !is_clean(&run) {
            return None;
        }
        // What the real runner has counted takes the place of what was observed.
        observation.outcomes = outcomes(run.hits);
        Some(SuggestedScene {
            trial,
            observation,
            errors,
            expectations,
            purposes: Vec::new(),
        })
    }

    pub fn shows(&self, span: &Span, answer: bool) -> bool {
        self.observation.outcomes.contains(&(span.clone(), answer))
    }

    pub fn expectations(&self) -> Vec<String> {
        [&self.errors[..], &self.expectations].concat()
    }

    /// The opening and the expectations.
    pub fn lines(&self) -> Vec<String> {
        [self.trial.opening.clone(), self.expectations()].concat()
    }

    /// A story of this scene that passes as the specs are, and fails with the mutant. The scene takes on its lines.
    pub fn notice(&mut self, engine: &Engine, mutant: &Engine) -> Option<String> {
        let changed = self.trial.observe(mutant)?;
        if !is_apart(&self.observation, &changed, &self.trial) {
            return None;
        }
        let fails = |lines: &[String]| !self.trial.run(mutant, lines).result.is_passed();
        let known = self
            .expectations
            .iter()
            .map(|line| with(&self.errors, line));
        let errors = Some(self.errors.clone()).filter(|errors| !errors.is_empty());
        if let Some(lines) = errors.into_iter().chain(known).find(|lines| fails(lines)) {
            return Some(self.trial.story(&lines));
        }
        let differences = self.observation.differences(&changed, &self.trial.subject);
        let line = differences
            .into_iter()
            .take(MOST_DIFFERENCES)
            .find(|line| {
                let lines = with(&self.errors, line);
                is_clean(&self.trial.run(engine, &lines)) && fails(&lines)
            })?;
        let story = self.trial.story(&with(&self.errors, &line));
        // It was there only so that the scene would expect something.
        self.expectations.retain(|own| own != "$expect not error");
        self.expectations.push(line);
        Some(story)
    }
}

/// Whether some expectation might tell two observations of a trial apart.
pub(super) fn is_apart(old: &Observation, new: &Observation, trial: &Trial) -> bool {
    old.expected_errors() != new.expected_errors()
        || !old.differences(new, &trial.subject).is_empty()
}

pub(super) fn is_clean(run: &Run) -> bool {
    run.result.is_passed() && run.result.warnings.is_empty()
}

fn with(errors: &[String], line: &String) -> Vec<String> {
    errors.iter().chain([line]).cloned().collect_vec()
}
