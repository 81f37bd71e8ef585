//! Finds the condition under which each rule fires on a message.

use foldhash::HashMap;

use super::calculation::{Capture, Expression};
use super::doubt::Refusal;
use super::flow::SymbolicFlow;
use crate::analysis::solver::{Condition, Solver, Symbolic};
use crate::engine::{Handler, RuleErrorKind};
use crate::expr::Program;
use crate::spec::{PAYLOAD, Parameter, Phase, RulePattern, SpecRule};

#[derive(Default)]
pub(super) struct Selection<'a> {
    /// In firing order.
    pub matches: Vec<RuleMatch<'a>>,
    /// The rules that a doubt alone may keep from firing, and where it does.
    pub stopped: Vec<(&'a SpecRule, Condition)>,
}

pub(super) struct RuleMatch<'a> {
    pub handler: Handler<'a>,
    pub when: Condition,
    /// Defaults, typed cells and captures.
    pub variables: Vec<Capture>,
    pub doubt: Condition,
}

/// A rule that fails only on patterns that may be doubtful.
pub(super) struct NearMiss<'a> {
    pub rule: &'a SpecRule,
    pub when: Condition,
    pub refusals: Vec<Refusal<'a>>,
}

/// What a parameter makes of an argument.
pub(super) struct Taken {
    pub is_missing: Condition,
    pub is_wrong_type: Condition,
    /// A default or a typed value replaces what was carried.
    pub is_changed: Condition,
    pub value: Symbolic,
}

/// For each rank, whether a rule of that rank has matched.
#[derive(Clone, Copy)]
struct Ranks([Condition; 3]);

impl Default for Ranks {
    fn default() -> Self {
        Ranks([Condition::FALSE; 3])
    }
}

impl Ranks {
    fn add(&mut self, solver: &mut Solver, found: &RuleMatch<'_>) {
        let own = &mut self.0[rank(found.handler)];
        *own = solver.or(*own, found.when);
    }

    fn any_from(self, solver: &mut Solver, rank: usize) -> Condition {
        solver.any(self.0[rank..].iter().copied())
    }
}

/// A story's mock stands in for a spec's mock, which stands in for a rule.
fn rank(handler: Handler<'_>) -> usize {
    usize::from(handler.rule.is_mock) + usize::from(handler.rule.is_mock && handler.is_of_story)
}

impl<'a> SymbolicFlow<'_, 'a> {
    /// Tries the rules on the message whose frame is current.
    pub fn select(&mut self, solver: &mut Solver, name: &str) -> Selection<'a> {
        let mut matches = Vec::new();
        let mut misses = Vec::new();
        let mut exclusive = HashMap::<&str, Ranks>::default();
        let mut needs_fallback = Condition::TRUE;
        let handlers = match self.only {
            Some(only) if self.depth == 1 && name == self.name => only.to_vec(),
            _ => self.start.all_handlers(name),
        };
        for handler in handlers {
            let rule = handler.rule;
            if !self.can_afford(solver, &rule.header) {
                break;
            }
            let earlier = exclusive.entry(rule.name.written()).or_default();
            let mut is_tried = !earlier.any_from(solver, rank(handler));
            if rule.phase == Phase::Fallback {
                is_tried = solver.and(is_tried, needs_fallback);
            }
            let mut attempt = None;
            self.only_if(solver, is_tried, |flow, solver| {
                attempt = Some(flow.attempt(solver, handler));
            });
            let Some((mut found, mut miss)) = attempt else {
                continue;
            };
            found.when = solver.and(found.when, is_tried);
            miss.when = solver.and(miss.when, is_tried);
            if rule.is_exclusive {
                earlier.add(solver, &found);
            }
            if rule.phase != Phase::Fallback {
                needs_fallback = solver.and(needs_fallback, !found.when);
            }
            if found.when != Condition::FALSE {
                matches.push(found);
            }
            if miss.when != Condition::FALSE {
                misses.push(miss);
            }
        }
        silence(solver, name, &mut matches);
        let stopped = self.stopped_by_doubt(solver, misses, &matches);
        Selection { matches, stopped }
    }

    /// Tests the patterns in turn, and goes on past one that may be doubtful, as `stopping_doubts` does.
    fn attempt(
        &mut self,
        solver: &mut Solver,
        handler: Handler<'a>,
    ) -> (RuleMatch<'a>, NearMiss<'a>) {
        let Handler { rule, program, .. } = handler;
        let mut found = RuleMatch {
            handler,
            when: Condition::TRUE,
            variables: Vec::new(),
            doubt: Condition::FALSE,
        };
        let mut could_match = Condition::TRUE;
        let mut refusals = Vec::new();
        if rule.binds {
            self.enter_rule();
        }
        for pattern in &rule.patterns {
            self.only_if(solver, could_match, |flow, solver| {
                let (holds, refusal) = match pattern {
                    RulePattern::Condition(node) => {
                        flow.try_condition(solver, Expression { program, node }, &mut found)
                    }
                    RulePattern::Carries(parameter) => {
                        flow.try_parameter(solver, parameter, &mut found)
                    }
                };
                found.when = solver.and(found.when, holds);
                let goes_on = solver.or(holds, refusal.when);
                could_match = solver.and(could_match, goes_on);
                if refusal.when != Condition::FALSE {
                    refusals.push(refusal);
                }
            });
        }
        if rule.binds {
            self.frames.pop();
        }
        let is_missed = if refusals.is_empty() {
            Condition::FALSE
        } else {
            !found.when
        };
        let miss = NearMiss {
            rule,
            when: solver.and(could_match, is_missed),
            refusals,
        };
        (found, miss)
    }

    fn try_condition(
        &mut self,
        solver: &mut Solver,
        expression: Expression<'a>,
        found: &mut RuleMatch<'a>,
    ) -> (Condition, Refusal<'a>) {
        let mut tested = self.test(solver, expression, found.when);
        self.raise(solver, tested.meets_unanswered, RuleErrorKind::Thrown);
        found.variables.append(&mut tested.captures);
        found.doubt = solver.or(found.doubt, tested.truth.doubt);
        let holds = tested.truth.holds;
        (
            holds,
            self.refusal_by_test(solver, found.handler.rule, tested),
        )
    }

    fn try_parameter(
        &mut self,
        solver: &mut Solver,
        parameter: &'a Parameter,
        found: &mut RuleMatch<'a>,
    ) -> (Condition, Refusal<'a>) {
        let name = &parameter.name;
        let carried = self.argument(solver, name);
        let taken = self.take(
            solver,
            found.handler.program,
            parameter,
            &carried,
            found.when,
        );
        let holds = solver.and(!taken.is_missing, !taken.is_wrong_type);
        let mut is_bound = taken.is_changed;
        if parameter.hides_val {
            let is_carried = !solver.is_gap(&carried);
            is_bound = solver.or(is_bound, is_carried);
        }
        if name == PAYLOAD {
            // The engine sets it even for a rule that then does not match.
            self.give_up(solver, is_bound, Some(&parameter.span));
        }
        self.only_if(solver, is_bound, |flow, solver| {
            flow.bind(solver, name, taken.value.clone());
        });
        let refusal = self.refusal_by_parameter(solver, parameter, &carried, &taken);
        found.variables.push(Capture {
            name: name.clone(),
            value: taken.value,
            when: is_bound,
        });
        (holds, refusal)
    }

    /// `Parameter::take`.
    pub fn take(
        &mut self,
        solver: &mut Solver,
        program: &'a Program,
        parameter: &'a Parameter,
        carried: &Symbolic,
        is_real: Condition,
    ) -> Taken {
        let nothings = [solver.is_gap(carried), solver.is_null(carried)];
        let is_nothing = solver.any(nothings);
        let mut taken = Taken {
            is_missing: Condition::FALSE,
            is_wrong_type: Condition::FALSE,
            is_changed: Condition::FALSE,
            value: carried.clone(),
        };
        if let Some(of_type) = parameter.of_type {
            let (fits, typed) = solver.admit(of_type, carried);
            let is_converted = solver.is_converted(of_type, carried);
            taken.is_wrong_type = solver.and(!is_nothing, !fits);
            taken.is_changed = solver.all([!is_nothing, fits, is_converted]);
            let typed = solver.gaps_as_absent(&typed);
            taken.value = solver.merge(taken.is_changed, &typed, carried);
        }
        match &parameter.default {
            Some(node) => self.only_if(solver, is_nothing, |flow, solver| {
                let (default, _) = flow.evaluate(solver, Expression { program, node }, is_real);
                let is_value = !solver.is_gap(&default);
                let is_default = solver.and(is_nothing, is_value);
                let default = solver.gaps_as_absent(&default);
                taken.is_changed = solver.or(taken.is_changed, is_default);
                taken.value = solver.merge(is_default, &default, &taken.value);
            }),
            None if parameter.is_optional => {}
            None => taken.is_missing = is_nothing,
        }
        taken
    }
}

/// A matching mock silences the rules of a lower rank that have the message's name or its own, and all such mocks.
fn silence(solver: &mut Solver, message: &str, matches: &mut [RuleMatch<'_>]) {
    let mut mocks = Ranks::default();
    let mut by_name = HashMap::<&str, Ranks>::default();
    for found in matches.iter().filter(|found| found.handler.rule.is_mock) {
        mocks.add(solver, found);
        let name = found.handler.rule.name.written();
        by_name.entry(name).or_default().add(solver, found);
    }
    for found in matches {
        let rule = found.handler.rule;
        let silencing = if rule.is_mock || rule.name.written() == message {
            mocks
        } else {
            by_name
                .get(rule.name.written())
                .copied()
                .unwrap_or_default()
        };
        let is_silenced = silencing.any_from(solver, rank(found.handler) + 1);
        found.when = solver.and(found.when, !is_silenced);
    }
}
