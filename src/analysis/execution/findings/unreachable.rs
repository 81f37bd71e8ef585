//! Finds the rules and steps that no message gets to, whoever sends it and whatever the `$val`s are.

use foldhash::HashSet;
use itertools::Itertools;

use super::Search;
use super::groups::{Member, handlers};
use crate::analysis::execution::calculation::Expression;
use crate::analysis::execution::{Execution, Setup};
use crate::analysis::solver::{Condition, Solver};
use crate::engine::Handler;
use crate::expr::Node;
use crate::spec::{Phase, SpecRule, Step};
use crate::syntax::{Diagnostic, Span};

/// How many of the rules that stand in the way are named.
const MOST_NAMED: usize = 3;

impl Execution<'_> {
    pub(super) fn match_of(&self, rule: &SpecRule) -> Condition {
        let own = self.matches.iter().find(|own| std::ptr::eq(own.0, rule));
        own.map_or(Condition::FALSE, |(_, when)| *when)
    }
}

impl<'a> Search<'a> {
    /// `assigned` are the names that rules outside the group may assign, if there are such rules.
    pub(super) fn find_unreachable(
        &mut self,
        name: &str,
        group: &[Member<'a>],
        assigned: Option<&HashSet<&str>>,
    ) {
        let may_be_dropped = |position: usize| {
            let own = &group[position];
            let mut earlier = group[..position].iter();
            own.handler.rule.phase == Phase::Fallback
                || earlier.any(|other| other.handler.rule.is_exclusive && other.may_overlap(own))
        };
        // Of a message with very many rules, each one's own patterns are left to the quicker `impossible`.
        let asks_header = |position| assigned.is_none() || may_be_dropped(position);
        let asks_steps = |handler: Handler<'_>| {
            may_stop(&handler.rule.steps) && assigned.is_none_or(|names| !reads_any(handler, names))
        };
        let asked = group.iter().map(|own| own.handler).enumerate();
        let asked = asked.filter(|(_, own)| own.rule.name.written() == name);
        let asked = asked.filter(|(position, own)| asks_header(*position) || asks_steps(*own));
        let asked = asked.map(|(_, own)| own).collect_vec();
        if asked.is_empty() {
            return;
        }
        let solver = &mut self.solver();
        let setup = self.setup.with_only(&handlers(group)).in_any_context(false);
        let Some(execution) = self.execute(solver, &setup, name) else {
            return;
        };
        for handler in asked {
            let rule = handler.rule;
            let may_match = solver.or(execution.match_of(rule), execution.unfollowed_in_matching);
            if self.is_impossible(solver, may_match) {
                if self.is_new(&rule.header) {
                    let why = why_unmatched(solver, &setup, &execution, name, handler);
                    self.report(&rule.header, "this rule can never fire", why);
                }
            } else if asks_steps(handler) && !self.never_reaches(solver, &execution, &rule.header) {
                self.find_unreachable_steps(solver, &execution, &rule.steps);
            }
        }
    }

    fn never_reaches(
        &mut self,
        solver: &mut Solver,
        execution: &Execution<'a>,
        span: &Span,
    ) -> bool {
        let is_reached = execution.reaches(solver, span, true);
        self.is_impossible(solver, is_reached)
    }

    fn find_unreachable_steps(
        &mut self,
        solver: &mut Solver,
        execution: &Execution<'a>,
        steps: &[Step],
    ) {
        let mut is_after_unreachable = false;
        // A catch may be there for what cannot go wrong today.
        for step in steps.iter().filter(|step| !step.is_catch()) {
            let is_unreachable = self.never_reaches(solver, execution, &step.span);
            if !is_unreachable {
                self.find_unreachable_steps(solver, execution, &step.nested);
            } else if !is_after_unreachable && self.is_new(&step.span) {
                let is_tested = |guard: &&Node| {
                    let is_false = execution.reaches(solver, &guard.span, false);
                    !solver.is_impossible(is_false)
                };
                let why = match step.guard.as_ref().filter(is_tested) {
                    Some(guard) => format!(
                        "`{}` is false for all that gets this far",
                        guard.span.brief()
                    ),
                    None if step.is_else => "one of the tests before it always holds".into(),
                    None => "the steps before it always end the rule".into(),
                };
                self.report(&step.span, "this step can never run", why);
            }
            is_after_unreachable = is_unreachable;
        }
    }

    fn report(&mut self, span: &Span, message: &str, why: String) {
        let finding = Diagnostic::new(span, message).with_code("unreachable");
        self.found.push(finding.help(why));
    }
}

/// Whether anything could keep one of the steps from running.
fn may_stop(steps: &[Step]) -> bool {
    Step::all(steps).nth(1).is_some() || Step::all(steps).any(|step| step.guard.is_some())
}

/// Whether a rule's expressions read any of these names.
fn reads_any(handler: Handler<'_>, names: &HashSet<&str>) -> bool {
    let program = handler.program;
    let nodes = handler
        .rule
        .nodes()
        .flat_map(|node| Expression { program, node }.reached());
    let mut read = nodes.filter_map(|node| program.slots[node.slot()?].keys().first());
    read.any(|name| names.contains(name.as_str()))
}

fn why_unmatched<'a>(
    solver: &mut Solver,
    setup: &Setup<'a>,
    execution: &Execution<'a>,
    name: &str,
    handler: Handler<'a>,
) -> String {
    let rule = handler.rule;
    let alone = setup
        .with_only(&[handler])
        .execute(solver, name)
        .match_of(rule);
    let others = execution
        .matches
        .iter()
        .take_while(|(other, _)| other.phase <= rule.phase);
    let others = others.filter(|(other, _)| {
        !std::ptr::eq(*other, rule) && (other.is_exclusive || rule.phase == Phase::Fallback)
    });
    let overlapping = others.filter(|(_, when)| {
        let both = solver.and(alone, *when);
        !solver.is_impossible(both)
    });
    let mut places = overlapping
        .map(|(other, _)| other.header.to_string())
        .take(MOST_NAMED + 1)
        .collect_vec();
    if let Some(last) = places.get_mut(MOST_NAMED) {
        *last = "elsewhere".into();
    }
    let sort = if rule.phase == Phase::Fallback {
        ""
    } else {
        "exclusive "
    };
    let has_contract = setup
        .flow
        .engine()
        .spec()
        .route(name)
        .is_some_and(|route| route.inputs().is_some());
    match &places[..] {
        [] if has_contract => format!("no message fits both its patterns and the `$msg` of {name}"),
        [] => "no message fits all of its patterns".into(),
        [only] => format!("the {sort}rule at {only} matches whatever this does"),
        [others @ .., last] => format!(
            "the {sort}rules at {} and {last} together match whatever this does",
            others.join(", ")
        ),
    }
}
