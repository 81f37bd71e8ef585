//! What a story saw of the patterns: their coverage, and how far the nearest run of each got.

use std::mem::discriminant;

use foldhash::HashMap;
use itertools::Itertools;
use jiff::Timestamp;

use super::suspicions::Suspicion;
use crate::events::pattern::{Obstacle, Progress};
use crate::spec::queries::NamedPattern;
use crate::syntax::{Quantity, Span, Word};

#[derive(Default)]
pub(super) struct Observations {
    pub hits: HashMap<Span, [u64; 2]>,
    pub runs: NearestRuns,
    pub events: usize,
    pub warnings: Vec<crate::Diagnostic>,
    /// The misspelt paths that patterns have read, which fail the directive at hand.
    pub misspellings: Vec<crate::Diagnostic>,
}

#[derive(Clone, Default)]
pub(super) struct NearestRuns {
    /// For each pattern, this is the run that has got furthest since its last match.
    of_patterns: HashMap<Span, NearestRun>,
    /// For each EPL statement, this is what has last kept it from selecting a row.
    of_statements: HashMap<Span, Obstacle>,
    /// The first doubt at each place in a pattern.
    pub doubts: Vec<Suspicion>,
}

#[derive(Clone, Default)]
pub(super) struct NearestRun {
    /// Its last event tells the run from others that got as far.
    last_event: Option<u64>,
    /// Each step, the events that it has, and those that it needs.
    steps: Vec<(Span, usize, usize)>,
    closes: Option<Timestamp>,
    /// The latest obstacle of each sort.
    obstacles: Vec<Obstacle>,
}

impl Observations {
    pub fn hit(&mut self, span: &Span, holds: bool) {
        self.hits.entry(span.clone()).or_default()[usize::from(holds)] += 1;
    }

    pub fn matched(&mut self, named: &NamedPattern) {
        self.hit(&named.name.span, true);
        self.runs.of_patterns.remove(&named.pattern.span);
    }

    pub fn selected(&mut self, name: &Word, statement: &Span) {
        self.hit(&name.span, true);
        self.runs.of_statements.remove(statement);
    }

    pub fn declined(&mut self, statement: &Span, obstacle: Obstacle) {
        self.runs.of_statements.insert(statement.clone(), obstacle);
    }

    pub fn forget_runs(&mut self) {
        self.runs = NearestRuns::default();
    }

    /// Notes a run, and gives it back if none has got further.
    pub fn nearest_of(&mut self, progress: Progress<'_>) -> Option<&mut NearestRun> {
        let least = |quantity| {
            if let Quantity::List(least, _) = quantity {
                least
            } else {
                1
            }
        };
        let steps = progress
            .steps()
            .map(|(step, count)| (step.span.clone(), count, least(step.quantity)))
            .collect();
        let run = NearestRun {
            last_event: progress.last_event(),
            steps,
            closes: progress.closes(),
            obstacles: Vec::new(),
        };
        let known = self
            .runs
            .of_patterns
            .entry(progress.pattern.span.clone())
            .or_insert_with(|| run.clone());
        if run.distance() > known.distance() {
            return None;
        }
        if run.distance() < known.distance() || run.last_event != known.last_event {
            *known = run;
        }
        Some(known)
    }
}

impl NearestRuns {
    /// Why a statement has selected nothing.
    pub fn explain_statement(&self, name: &Word, statement: &Span) -> String {
        let why = self
            .of_statements
            .get(statement)
            .map(|obstacle| format!(": {}", NearestRun::default().describe(obstacle)));
        format!(
            "the statement at {} selected no row{}",
            name.span,
            why.unwrap_or_default()
        )
    }

    /// Why a pattern has not matched.
    pub fn explain(&self, named: &NamedPattern) -> Vec<String> {
        let opening = format!("the pattern at {} did not match", named.name.span);
        let Some(run) = self.of_patterns.get(&named.pattern.span) else {
            return vec![format!("{opening}: no event has started or moved a run")];
        };
        let said = |(step, has, needs): &(Span, usize, usize)| match (has, needs) {
            (0, _) => format!("none for `{}`", step.brief()),
            (has, needs) if has < needs => format!("{has} of {needs} for `{}`", step.brief()),
            (has, _) => format!("{has} for `{}`", step.brief()),
        };
        let shown = run
            .steps
            .iter()
            .take_while_inclusive(|(_, has, needs)| has >= needs)
            .map(said)
            .join(", ");
        let mut lines = vec![format!("{opening}: its nearest run has {shown}")];
        lines.extend(run.obstacles.iter().map(|obstacle| run.describe(obstacle)));
        if run.distance() == 0 && run.obstacles.is_empty() {
            lines.push(format!(
                "it matches once its window has closed{}",
                run.closing()
            ));
        }
        lines
    }
}

impl NearestRun {
    /// The events that it still needs.
    fn distance(&self) -> usize {
        self.steps.iter().fold(0, |sum, (_, has, needs)| {
            needs.saturating_sub(*has).saturating_add(sum)
        })
    }

    pub fn meet(&mut self, obstacle: Obstacle) {
        self.obstacles
            .retain(|earlier| discriminant(earlier) != discriminant(&obstacle));
        self.obstacles.push(obstacle);
    }

    fn closing(&self) -> String {
        self.closes
            .map_or_else(String::new, |time| format!(", after {time}"))
    }

    fn describe(&self, obstacle: &Obstacle) -> String {
        match obstacle {
            Obstacle::Refused(event, Some(term)) => {
                format!("it failed on {}: {}", event.brief(), term.in_a_sentence())
            }
            Obstacle::Refused(event, None) => format!("it failed on {}", event.brief()),
            Obstacle::Forbidden(event, negation) => {
                format!("`{}` forbids {}", negation.brief(), event.brief())
            }
            Obstacle::Interrupted(event) => {
                format!(
                    "its events must be contiguous, and {} came between",
                    event.brief()
                )
            }
            Obstacle::WindowClosed => format!("its window closed{}", self.closing()),
        }
    }
}
