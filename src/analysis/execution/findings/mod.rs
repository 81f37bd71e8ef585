//! The findings of `check` that take executing the rules: `unreachable`, `clash` and `unanswered`.
//!
//! The first is a proof, whatever the caller. The other two come with an example that is well typed and has been
//! replayed. A message with thousands of rules is cut into `groups`, so that the work grows no faster than they do.

mod clash;
mod groups;
mod unanswered;
mod unreachable;

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Execution, Setup};
use crate::analysis::UNKNOWN;
use crate::analysis::solver::{Conclusion, Condition, Example, Input, Solver};
use crate::engine::{Engine, Handler};
use crate::spec::Binding;
use crate::syntax::{Diagnostic, Span};

/// The work that is granted for each rule of the specs, and to any specs.
const MOST_WORK: [usize; 2] = [30, 200_000];
/// The work that a question to the solver counts as.
const QUESTION: usize = 100;

struct Search<'a> {
    engine: &'a Engine,
    setup: Setup<'a>,
    /// The file and the start of each finding that says already that something can never happen.
    reported: BTreeSet<(String, usize)>,
    work_left: usize,
    clashes: usize,
    found: Vec<Diagnostic>,
}

/// `known` are the findings so far, which are not made again.
pub(crate) fn findings(engine: &Engine, known: &[Diagnostic]) -> Vec<Diagnostic> {
    let spec = engine.spec();
    let known = known
        .iter()
        .filter(|own| matches!(own.code, "impossible" | "unreachable"));
    let mut search = Search {
        engine,
        setup: Setup::new(engine),
        reported: known
            .filter_map(|own| own.span.as_ref().map(start_of))
            .collect(),
        work_left: MOST_WORK[0] * spec.rules().len() + MOST_WORK[1],
        clashes: 0,
        found: Vec::new(),
    };
    let rules = spec.rules().iter().filter(|rule| !rule.is_mock);
    let names = rules.map(|rule| rule.name.written()).unique();
    let senders = unanswered::Senders::of(spec);
    for name in names.filter(|name| spec.route(name).is_some()) {
        let handlers = search.setup.flow.all_handlers(name);
        let Some(first) = handlers.iter().find(|own| own.rule.name.written() == name) else {
            continue;
        };
        let (groups, is_complete) = groups::groups(&handlers);
        let others = handlers.iter();
        let bindings = others.flat_map(|handler| handler.rule.bindings());
        let assigned = bindings.filter(|own| !matches!(own, Binding::Parameter(_)));
        let assigned = assigned.filter_map(Binding::name).collect();
        for group in &groups {
            search.find_unreachable(name, group, (groups.len() > 1).then_some(&assigned));
            search.find_clashes(name, group);
        }
        if senders.is_only_from_outside(name) {
            search.find_unanswered(name, &handlers);
        }
        if search.work_left == 0 {
            search.note_unknown(
                first,
                "the rules from here on are not all searched",
                "there are too many cases to go through",
            );
            break;
        }
        if !is_complete {
            let why = "too many of them test the same values";
            search.note_unknown(
                first,
                "these rules are compared only with their neighbours",
                why,
            );
        }
    }
    search.found
}

fn start_of(span: &Span) -> (String, usize) {
    (span.source().name().into(), span.start())
}

impl<'a> Search<'a> {
    fn solver(&self) -> Solver {
        let mut solver = Solver::new(Input::Message);
        if let Some(now) = self.engine.fixed_time() {
            solver.fix_clock(now);
        }
        solver
    }

    fn execute(
        &mut self,
        solver: &mut Solver,
        setup: &Setup<'a>,
        name: &str,
    ) -> Option<Execution<'a>> {
        let execution = (self.work_left > 0).then(|| setup.execute(solver, name))?;
        self.work_left = self.work_left.saturating_sub(execution.work);
        Some(execution)
    }

    /// False where no work is left.
    fn is_impossible(&mut self, solver: &mut Solver, goal: Condition) -> bool {
        match goal {
            Condition::FALSE => true,
            Condition::TRUE => false,
            _ => self.can_afford(QUESTION) && solver.is_impossible(goal),
        }
    }

    /// The simplest input that meets the goal with each field as the rules expect it, if it shows the thing.
    fn well_typed_example(
        &mut self,
        solver: &mut Solver,
        goal: Condition,
        shows: impl FnOnce(&Example) -> bool,
    ) -> Option<Example> {
        if goal == Condition::FALSE || !self.can_afford(4 * QUESTION) {
            return None;
        }
        let is_well_typed = solver.is_well_typed(goal);
        let goal = solver.and(goal, is_well_typed);
        // Later candidates may come of a search, which also tries wrong types.
        match solver.solve(goal, |_| true) {
            Conclusion::Example(example) if shows(&example) => Some(example),
            _ => None,
        }
    }

    fn can_afford(&mut self, work: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(work);
        self.work_left > 0
    }

    /// Whether no finding stands within the span so far. It is then taken as reported.
    fn is_new(&mut self, span: &Span) -> bool {
        let (file, start) = start_of(span);
        let mut within = self
            .reported
            .range((file.clone(), start)..(file.clone(), span.end()));
        within.next().is_none() && self.reported.insert((file, start))
    }

    fn note_unknown(&mut self, first: &Handler<'_>, message: &str, why: &str) {
        let finding = Diagnostic::new(&first.rule.header, message).with_code(UNKNOWN);
        self.found.push(finding.help(why));
    }
}
