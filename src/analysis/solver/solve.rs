//! Answers a question: the loop between the SAT solver, the theories and the caller's replay.

use std::fmt;

use itertools::Itertools;

use super::circuit::Gate;
use super::elimination::{Arithmetic, Failure, Values};
use super::linear::{Linear, Rational};
use super::model::Model;
use super::sat::Sat;
use super::shape::{SHAPES, Shape};
use super::unknown::UnknownId;
use super::{Condition, Example, Solver, text};
use crate::syntax::Span;

/// The conflicts that the SAT solver may meet in one question.
const MOST_CONFLICTS: usize = 200_000;
/// The steps of one question. Each model takes one for each gate that it covers, and more for its arithmetic.
const MOST_STEPS: usize = 8_000_000;
/// The steps that a model takes however small it is, and that a constraint of the arithmetic does.
const STEPS_OF_MODEL: usize = 2000;
const STEPS_OF_CONSTRAINT: usize = 50;
/// The times that one question may branch on a whole number.
const MOST_BRANCHES: usize = 100;
/// The models that are replayed before the search takes over.
const MOST_CANDIDATES: usize = 12;

#[derive(Clone, Debug)]
pub(crate) enum Conclusion {
    /// The caller's replay has accepted this input.
    Example(Example),
    /// No input meets the goal.
    Proved,
    /// `tried` inputs were replayed in vain.
    Unknown { obstacle: Obstacle, tried: usize },
}

/// What stood in the way of an answer.
#[derive(Clone, Debug)]
pub(crate) enum Obstacle {
    /// The solver does not decide this construct.
    Construct(Span),
    /// The question has too many cases.
    Budget,
    /// The tests seem to hold together, but no values were found for which they do.
    Values,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Obstacle::Construct(span) => write!(f, "`{}` is beyond the solver", span.brief()),
            Obstacle::Budget => f.write_str("there are too many cases to go through"),
            Obstacle::Values => f.write_str("no values were found that pass the tests together"),
        }
    }
}

enum Check {
    Possible(Box<Model>),
    Impossible,
    GaveUp,
}

/// One question, and what is left of its budget.
struct Question {
    sat: Sat,
    is_kept: bool,
    /// In order, so that a gate comes after its parts.
    cone: Vec<usize>,
    conflicts: usize,
    steps: usize,
    branches: usize,
}

impl Solver {
    /// Looks for an input that meets the goal. `replay` runs a candidate through the real evaluator, and says
    /// whether it shows the thing. One that does not leads to another.
    pub fn solve(
        &mut self,
        goal: Condition,
        mut replay: impl FnMut(&Example) -> bool,
    ) -> Conclusion {
        if goal == Condition::FALSE {
            return Conclusion::Proved;
        }
        let mut question = self.open(goal);
        let conclusion = self.answer(&mut question, goal, &mut replay);
        self.close(question);
        conclusion
    }

    /// Whether it is proved that no input meets the goal. False does not show that one does.
    pub fn is_impossible(&mut self, goal: Condition) -> bool {
        if goal == Condition::FALSE {
            return true;
        }
        let mut question = self.open(goal);
        let check = self.check(&mut question, &[goal], &[]);
        self.close(question);
        matches!(check, Check::Impossible)
    }

    fn open(&mut self, goal: Condition) -> Question {
        let mut cone = self.circuit.cone(&[goal, Condition::TRUE]);
        cone.sort_unstable();
        // A model takes time for all that is loaded, so a small question is quicker alone.
        let is_small = (self.kept.as_ref()).is_some_and(|kept| cone.len() * 8 < kept.size);
        let kept = if is_small { None } else { self.kept.take() };
        let mut sat = kept.unwrap_or_default();
        sat.load(&self.circuit, &self.unknowns, &cone);
        Question {
            sat,
            is_kept: !is_small,
            cone,
            conflicts: MOST_CONFLICTS,
            steps: MOST_STEPS,
            branches: MOST_BRANCHES,
        }
    }

    fn close(&mut self, question: Question) {
        if question.is_kept {
            self.kept = Some(question.sat);
        }
    }

    fn load(&mut self, question: &mut Question, roots: &[Condition]) {
        let cone = self.circuit.cone(roots);
        question.sat.load(&self.circuit, &self.unknowns, &cone);
    }

    fn answer(
        &mut self,
        question: &mut Question,
        goal: Condition,
        replay: &mut impl FnMut(&Example) -> bool,
    ) -> Conclusion {
        let mut refuted: Vec<Example> = Vec::new();
        // These rule out the models that were refuted. They are guesses, so no proof may rest on them.
        let mut exclusions = Vec::new();
        let mut obstacle = None;
        for _ in 0..MOST_CANDIDATES {
            let model = match self.check(question, &[goal], &exclusions) {
                Check::Possible(model) => self.simplest(question, goal, &exclusions, *model),
                Check::Impossible if exclusions.is_empty() => return Conclusion::Proved,
                Check::Impossible => break,
                Check::GaveUp => {
                    obstacle.get_or_insert(Obstacle::Budget);
                    break;
                }
            };
            let example = self.example(&model);
            if !refuted.contains(&example) {
                if replay(&example) {
                    return Conclusion::Example(example);
                }
                refuted.push(example);
            }
            obstacle = obstacle.or_else(|| self.construct_in(&model));
            let exclusion = !self.all(model.atoms);
            self.load(question, &[exclusion]);
            exclusions.push(exclusion);
        }
        match self.search(&question.cone, refuted, replay) {
            Ok(example) => Conclusion::Example(example),
            Err(tried) => Conclusion::Unknown {
                obstacle: obstacle.unwrap_or(Obstacle::Values),
                tried,
            },
        }
    }

    fn construct_in(&self, model: &Model) -> Option<Obstacle> {
        let mut atoms = model.atoms.iter().sorted();
        let place = atoms.find_map(|atom| self.undecided.get(&atom.gate())?.clone())?;
        Some(Obstacle::Construct(place))
    }

    /// Grants as many of the wishes for a simple example as the goal allows, the weightiest first.
    fn simplest(
        &mut self,
        question: &mut Question,
        goal: Condition,
        exclusions: &[Condition],
        mut model: Model,
    ) -> Model {
        let wishes = self.wishes(&question.cone);
        self.load(question, &wishes.concat());
        let mut granted = exclusions.to_vec();
        let mut groups = vec![wishes.concat()];
        groups.splice(0..0, wishes.into_iter().rev());
        // The first group is every wish at once, and a group that is refused is tried in halves.
        let mut is_first = true;
        while let Some(mut group) = groups.pop() {
            group.retain(|wish| *wish != Condition::TRUE && !granted.contains(wish));
            if !group.is_empty() {
                match self.check(question, &[goal], &[&granted[..], &group].concat()) {
                    Check::Possible(better) => {
                        model = *better;
                        granted.extend(group);
                    }
                    Check::Impossible if group.len() > 1 && !is_first => {
                        groups.push(group.split_off(group.len() / 2));
                        groups.push(group);
                    }
                    Check::Impossible => {}
                    Check::GaveUp => break,
                }
            }
            is_first = false;
        }
        if let Some(values) = Arithmetic::new(&self.circuit, &model.atoms).solve_without_negatives()
        {
            model.values = values;
        }
        model
    }

    /// Whether the goals can hold under the assumptions. The model shows only why the goals do.
    fn check(
        &mut self,
        question: &mut Question,
        goals: &[Condition],
        assumptions: &[Condition],
    ) -> Check {
        let all = [goals, assumptions].concat();
        while question.steps > 0 {
            question.steps = question
                .steps
                .saturating_sub(question.cone.len().max(STEPS_OF_MODEL));
            match question.sat.solve(&all, &mut question.conflicts) {
                Some(true) => {}
                Some(false) => return Check::Impossible,
                None => break,
            }
            let mut model = self.justify(&question.sat, &question.cone, goals);
            let lemma = match self.check_theories(&model, &mut question.steps) {
                Ok(values) => {
                    model.values = values;
                    return Check::Possible(Box::new(model));
                }
                Err(Failure::Conflict(atoms)) => {
                    let clause = atoms.into_iter().map(|atom| !atom).collect_vec();
                    self.load(question, &clause);
                    question.sat.add_clause(&clause);
                    continue;
                }
                Err(Failure::GaveUp) => return Check::Possible(Box::new(model)),
                Err(_) if question.branches == 0 => return Check::Possible(Box::new(model)),
                Err(Failure::Between(real, low)) => {
                    let high = Linear::from(&low + Rational::ONE);
                    let is_above = self.less(&low.into(), &real.into());
                    let is_below = self.less(&real.into(), &high);
                    let is_whole = self.is_whole(&real.into());
                    // Of a variable that is always whole, the two bounds are one atom, which must be decided.
                    (real, vec![!is_whole, !is_above, !is_below])
                }
                Err(Failure::At(real, value)) => {
                    let is_at = self.equal(&real.into(), &value.into());
                    (real, vec![!is_at, self.is_whole(&real.into())])
                }
            };
            question.branches -= 1;
            let (real, clause) = lemma;
            let anchor = self.circuit.reals[real.0].anchor;
            let parts = clause.into_iter().map(|part| !part).collect();
            let axiom = !self.circuit.add(Gate::And(parts)).0;
            self.circuit.require(anchor, axiom);
            self.load(question, &[anchor]);
        }
        Check::GaveUp
    }

    fn check_theories(&mut self, model: &Model, steps: &mut usize) -> Result<Values, Failure> {
        let mut classes = text::classes(&self.circuit, &model.atoms, std::iter::empty());
        let mut shapes = Vec::new();
        for (position, class) in classes.iter().enumerate() {
            if !class.demands.is_empty() && class.is.is_empty() {
                let known = |own: &UnknownId| Some((position, *own, model.shapes[own.0]?));
                shapes.extend(class.members.iter().filter_map(known));
            }
        }
        // The atom for a shape is made only if a conflict needs it, so until then its gate is one past the end.
        let gates = self.circuit.gates.len();
        for (index, (position, _, shape)) in shapes.iter().enumerate() {
            if let Some(pattern) = spelling(*shape) {
                let demand = (self.patterns.add(pattern), true);
                let atom = Condition::of_gate(gates + index);
                classes[*position].demands.push((demand, atom));
            }
        }
        let Some(atoms) = text::conflict(&mut self.patterns, &classes) else {
            let arithmetic = Arithmetic::new(&self.circuit, &model.atoms);
            let values = arithmetic.solve();
            *steps = steps.saturating_sub(arithmetic.made.get() * STEPS_OF_CONSTRAINT);
            return values;
        };
        let made = |atom: Condition| match atom.gate().checked_sub(gates) {
            Some(index) => {
                let (_, unknown, shape) = shapes[index];
                let alike = SHAPES.all.iter();
                let alike = alike.filter(|other| spelling(*other) == spelling(shape));
                self.unknown_is(unknown, alike.collect())
            }
            None => atom,
        };
        Err(Failure::Conflict(atoms.into_iter().map(made).collect()))
    }
}

/// A pattern that every text of the shape matches.
fn spelling(shape: Shape) -> Option<&'static str> {
    let sample = shape.sample();
    match (sample.as_str()?, sample.as_bool()) {
        _ if SHAPES.ordered.has(shape) => None,
        ("", _) => Some("^$"),
        (_, Some(true)) => Some(r"^(?i-u)\s*true\s*$"),
        (_, Some(false)) => Some(r"^(?i-u)\s*false\s*$"),
        _ if super::shape::looks_like_number(sample) => {
            Some(r"^(?-u)\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*$")
        }
        _ if sample.as_time().is_some() || sample.as_duration().is_some() => {
            Some("(?s)^.*[0-9].*$")
        }
        _ => Some("(?s)^.+$"),
    }
}
