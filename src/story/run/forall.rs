//! Plays a `$forall`: proves each expectation below it, or shows an input for which it fails.

use itertools::Itertools;

use super::claims::SymbolicJudge;
use super::inputs::Inputs;
use super::{Options, Player};
use crate::analysis::execution::{Execution, Setup, spell_send};
use crate::analysis::solver::{Conclusion, Condition, Example, Input, Obstacle, Solver};
use crate::engine::Message;
use crate::story::events::StoryAction;
use crate::story::evidence::{Evidence, happenings};
use crate::story::script::{Act, Expectation, Line, Matcher};
use crate::story::{Check, Proof, Scene, Status};
use crate::syntax::{Diagnostic, Span};
use crate::value::{Value, printable};

/// A `$forall` and the expectations below it.
struct Property<'a> {
    name: &'a str,
    span: &'a Span,
    expectations: Vec<(&'a Expectation, &'a Span)>,
    inputs: Inputs<'a>,
    trials: Vec<Trial>,
}

/// An input that has been sent as an ordinary `$send`.
struct Trial {
    example: Example,
    /// There is none where the send would have called the network.
    scene: Option<Scene>,
}

/// What is claimed of every input: that an expectation holds, or with none, that there is no unexpected error.
type Target<'a> = Option<&'a Span>;

enum Verdict {
    Proved,
    /// It fails in the trial at this position.
    Refuted(usize),
    Unproved(Obstacle),
}

impl<'a> Property<'a> {
    fn is_failure(&self, check: &Check, target: Target<'_>) -> bool {
        let own = self
            .expectations
            .iter()
            .map(|(_, span)| *span)
            .find(|span| **span == check.span);
        check.status == Status::Failed && own == target
    }

    fn refutation(&self, target: Target<'_>) -> Option<usize> {
        (0..self.trials.len()).find(|trial| self.refutes(*trial, target))
    }

    fn refutes(&self, trial: usize, target: Target<'_>) -> bool {
        let mut checks = self.trials[trial]
            .scene
            .iter()
            .flat_map(|scene| &scene.checks);
        checks.any(|check| self.is_failure(check, target))
    }
}

impl<'a> Player<'a> {
    /// `below` are its expectations.
    pub(super) fn for_all(&mut self, matcher: &'a Matcher, span: &'a Span, below: &'a [Line]) {
        let expectations = below.iter().filter_map(|line| match &line.act {
            Act::Expect(expectation) => Some((expectation, &line.span)),
            _ => None,
        });
        let mut property = Property {
            name: matcher.name.written(),
            span,
            expectations: expectations.collect(),
            inputs: Inputs::new(&self.script.program, matcher, &self.flow),
            trials: Vec::new(),
        };
        if let Err(mistake) = self.prove(&mut property) {
            self.run.result.mistakes.push(mistake);
            self.is_stopped = true;
        }
    }

    fn prove(&mut self, property: &mut Property<'a>) -> Result<(), Diagnostic> {
        property.inputs.mistake().map_or(Ok(()), Err)?;
        let solver = &mut Solver::new(Input::Message);
        solver.fix_clock(self.flow.now());
        let fits = property.inputs.condition(solver);
        let execution = self.execute(solver, property);
        let mut judge = SymbolicJudge::new(&self.script.program, self.flow.variables(), &execution);
        let claims = property.expectations.iter();
        let claims =
            claims.map(|(expectation, span)| (*span, judge.judge(solver, expectation, span)));
        let claims = claims.collect_vec();
        let errs = judge.unexpected_error(solver);
        let mut goal = |condition| {
            let possibly = execution.possibly(solver, condition);
            solver.and(fits, possibly)
        };
        let errs = goal(errs);
        let claims = claims
            .iter()
            .map(|(span, own)| (*span, goal(!own.is_skipped), goal(!own.passes)));
        let claims = claims.collect_vec();
        let goals = claims
            .iter()
            .map(|(_, is_judged, fails)| solver.and(*is_judged, *fails));
        let goals = goals.collect_vec();
        let witness = witness(solver, property, fits)?;
        let mut verdicts = Vec::new();
        for ((span, ..), goal) in claims.iter().zip(goals) {
            verdicts.push(self.decide(solver, property, Some(span), goal, &witness));
        }
        let of_errors = self.decide(solver, property, None, errs, &witness);
        let mut checks = Vec::new();
        for ((span, is_judged, _), verdict) in claims.iter().zip(&verdicts) {
            let obstacle = match (verdict, &of_errors) {
                (Verdict::Refuted(_), _) => continue,
                (Verdict::Unproved(obstacle), _) | (_, Verdict::Unproved(obstacle)) => {
                    Some(obstacle)
                }
                _ => None,
            };
            let is_skipped = obstacle.is_none() && solver.is_impossible(*is_judged);
            checks.push(self.check(property, span, is_skipped, obstacle));
        }
        if !checks.is_empty() {
            self.open(property.span, Evidence::new(Value::Null, None), checks);
        }
        let targets = claims.iter().map(|(span, ..)| Some(*span)).chain([None]);
        self.show_refutations(
            property,
            targets.zip(verdicts.into_iter().chain([of_errors])),
        );
        Ok(())
    }

    fn execute(&self, solver: &mut Solver, property: &Property<'a>) -> Execution<'a> {
        let setup = Setup::at(&self.flow);
        let mut execution = if property.inputs.have_payload() {
            setup.execute_with_payload(solver, property.name)
        } else {
            setup.execute(solver, property.name)
        };
        // In a story, a message is also an event for the patterns and statements that name it.
        let spec = self.flow.engine().spec();
        let queries = spec.queries();
        let is_event = |name: &str| {
            spec.observed().contains(name)
                || queries
                    .statements
                    .may_take(name, &queries.options.type_path())
        };
        let events = execution
            .messages
            .iter()
            .filter(|sent| is_event(&sent.name));
        let events = events
            .map(|sent| sent.when)
            .chain([is_event(property.name).into()]);
        let has_event = solver.any(events);
        execution.unfollowed = solver.or(execution.unfollowed, has_event);
        execution
    }

    /// `goal` holds for every input that fits and refutes the target.
    fn decide(
        &mut self,
        solver: &mut Solver,
        property: &mut Property<'a>,
        target: Target<'_>,
        goal: Condition,
        witness: &Example,
    ) -> Verdict {
        let conclusion = match property.refutation(target) {
            Some(trial) => return Verdict::Refuted(trial),
            None => solver.solve(goal, |example| {
                let trial = self.try_input(property, example);
                trial.is_some_and(|trial| property.refutes(trial, target))
            }),
        };
        // A real send also finds the mistakes of the story itself, such as a misspelt name.
        if !matches!(conclusion, Conclusion::Example(_)) {
            self.try_input(property, witness);
        }
        match (property.refutation(target), conclusion) {
            (Some(trial), _) => Verdict::Refuted(trial),
            (None, Conclusion::Unknown { obstacle, .. }) => Verdict::Unproved(obstacle),
            (None, Conclusion::Example(_)) => Verdict::Unproved(Obstacle::Values),
            (None, Conclusion::Proved) => Verdict::Proved,
        }
    }

    /// The position of an input's trial, if the input fits.
    fn try_input(&mut self, property: &mut Property<'a>, example: &Example) -> Option<usize> {
        if !property.inputs.has(example) {
            return None;
        }
        let known = property
            .trials
            .iter()
            .position(|own| own.example == *example);
        known.or_else(|| {
            let scene = self.play_apart(property, example);
            let example = example.clone();
            property.trials.push(Trial { example, scene });
            Some(property.trials.len() - 1)
        })
    }

    /// Plays a `$send` and the expectations on a copy of the story's state.
    fn play_apart(&mut self, property: &Property<'a>, example: &Example) -> Option<Scene> {
        let Value::Object(arguments) = example.input.clone() else {
            return None;
        };
        let options: &'a Options = self.options;
        let mut player = Player::new(self.flow.engine(), self.script, options);
        player.flow = self.flow.traced_dry_copy(self.flow.now());
        player.heading = self.heading;
        player.row.clone_from(&self.row);
        player.secrets = std::mem::take(&mut self.secrets);
        player.refuses_doubt = true;
        let message = Message {
            span: Some(property.span),
            ..Message::new(property.name, arguments)
        };
        player.events.is_expected = true;
        player.record(StoryAction::Send(message), property.span);
        let is_cut_short = happenings(&player.evidence)
            .flat_map(|happened| &happened.errors)
            .any(|(error, _)| error.is_of_dry_run());
        for (expectation, span) in &property.expectations {
            player.expect(expectation, span);
        }
        player.close(0..player.scenes.len());
        self.secrets = player.secrets;
        self.run.most_messages = self.run.most_messages.max(player.run.most_messages);
        player.run.result.scenes.pop().filter(|_| !is_cut_short)
    }

    /// The check of an expectation that no input has refuted.
    fn check(
        &mut self,
        property: &Property<'a>,
        span: &Span,
        is_skipped: bool,
        obstacle: Option<&Obstacle>,
    ) -> Check {
        let mut check = Check {
            text: span.brief(),
            span: span.clone(),
            status: Status::Passed,
            reasons: Vec::new(),
            proof: None,
            observed: None,
        };
        let scenes = property.trials.iter().flat_map(|trial| &trial.scene);
        let checks = scenes.flat_map(|scene| &scene.checks);
        let inputs = checks
            .filter(|own| own.span == *span && own.status == Status::Passed)
            .count();
        match obstacle.map(|obstacle| printable(&obstacle.to_string()).into_owned()) {
            None if is_skipped => check.status = Status::Skipped,
            None => check.proof = Some(Proof::Proved),
            Some(obstacle) if inputs == 0 => {
                check.status = Status::Failed;
                check.reasons = vec![format!(
                    "it is not proved, and no input could be tried: {obstacle}"
                )];
                if property.trials.iter().any(|trial| trial.scene.is_none()) {
                    check
                        .reasons
                        .push("`$forall` calls nothing outside the specs, so add a `$mock`".into());
                }
            }
            Some(obstacle) => {
                let proof = Proof::Held { inputs };
                let warning =
                    Diagnostic::new(span, format!("this {proof}")).help(obstacle.as_str());
                self.run
                    .result
                    .warnings
                    .push(warning.with_code("not-proved").warning());
                check.proof = Some(proof);
                check.reasons = vec![obstacle];
            }
        }
        check
    }

    /// Opens a scene for each input that has refuted something.
    fn show_refutations<'t>(
        &mut self,
        property: &mut Property<'a>,
        verdicts: impl Iterator<Item = (Target<'t>, Verdict)>,
    ) {
        let refuted = verdicts.filter_map(|(target, verdict)| match verdict {
            Verdict::Refuted(trial) => Some((trial, target)),
            _ => None,
        });
        let refuted = refuted.collect_vec();
        for trial in refuted.iter().map(|(trial, _)| *trial).unique() {
            let Some(mut scene) = property.trials[trial].scene.take() else {
                continue;
            };
            scene.checks.retain(|check| {
                (refuted.iter())
                    .any(|(own, target)| *own == trial && property.is_failure(check, *target))
            });
            let example = &property.trials[trial].example;
            let send = format!("example: {}", spell_send(property.name, &example.input));
            let lines = [send].into_iter().chain(example.notes());
            let lines = lines
                .map(|line| printable(&line).into_owned())
                .collect_vec();
            for check in &mut scene.checks {
                check.reasons.splice(0..0, lines.clone());
            }
            self.open(
                property.span,
                Evidence::new(Value::Null, None),
                scene.checks,
            );
            if let Some(opened) = self.scenes.last_mut() {
                opened.trace = scene.trace;
            }
        }
    }
}

/// The simplest input that fits. Without one, every expectation would hold for want of a case.
fn witness(
    solver: &mut Solver,
    property: &Property<'_>,
    fits: Condition,
) -> Result<Example, Diagnostic> {
    match solver.solve(fits, |example| property.inputs.has(example)) {
        Conclusion::Example(example) => Ok(example),
        Conclusion::Proved => Err(Diagnostic::new(
            property.span,
            "no input fits these patterns, so this tests nothing",
        )),
        Conclusion::Unknown { obstacle, .. } => {
            let mistake = "no input was found that fits these patterns, so this may test nothing";
            Err(Diagnostic::new(property.span, mistake).help(obstacle.to_string()))
        }
    }
}
