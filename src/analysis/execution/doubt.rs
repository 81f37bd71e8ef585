//! Follows doubt from the rules and steps that it keeps from running.
//!
//! The engine asks which gap a test met first, and whether its path has a near spelling. The solver knows neither. So
//! that is worked out only where a condition can have met just one gap, and is otherwise an unknown fact.

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;

use super::calculation::Tested;
use super::flow::SymbolicFlow;
use super::matching::{NearMiss, RuleMatch, Selection, Taken};
use crate::analysis::solver::{Condition, Solver, Symbolic};
use crate::expr::{Code, Node, SlotKind};
use crate::spec::{Action, PAYLOAD, Parameter, RESPONSE, RulePattern, SpecRule, Step, root_name};
use crate::syntax::{Comparison, Span, Verb};

/// A pattern that is false by a doubt.
pub(super) struct Refusal<'a> {
    pub when: Condition,
    /// The doubt came with a variable that the pattern read.
    is_inherited: Condition,
    /// The gap is an absent or null path, and no mistake.
    only_chooses: Condition,
    /// The gap is a missing parameter.
    lacks_parameter: Condition,
    cause: Cause<'a>,
}

enum Cause<'a> {
    /// The gap is at the path that is spelt thus.
    Path(&'a str),
    Unknown(Tested<'a>),
}

/// What a doubt makes doubtful, and where: each name, and whether it is the story's.
type Doubted<'a> = IndexMap<(&'a str, bool), Vec<Condition>>;

impl<'a> Tested<'a> {
    /// The one path that a doubt of its own can come from, and its value.
    fn only_suspect(&self, solver: &mut Solver) -> Option<(&'a Node, Symbolic)> {
        let is_fixed = |node: &Node| {
            let mut values = self.loaded.iter().filter(|own| Some(own.0) == node.slot());
            let known = node.constant().or_else(|| solver.known(&values.next()?.1));
            known.is_some_and(is_never_blamed)
        };
        let mut suspects = Vec::new();
        let mut waiting = vec![self.expression.node];
        while let Some(node) = waiting.pop() {
            let is_plain = match &node.code {
                _ if node.is_connective() => {
                    waiting.extend(&node.operands);
                    continue;
                }
                Code::Slot(_) => {
                    suspects.push(node);
                    continue;
                }
                Code::Is { .. } if node.operands[0].slot().is_some() => continue,
                Code::InRange { .. } => true,
                Code::Test(check) => blames_its_path(check.test.verb, node, solver, self),
                _ => false,
            };
            let open = node.operands.iter().filter(|own| !is_fixed(own));
            let open = open.exactly_one().ok().filter(|own| own.slot().is_some());
            suspects.push(open.filter(|_| is_plain)?);
        }
        let suspect = *suspects.first()?;
        if suspects
            .iter()
            .any(|own| own.span.text() != suspect.span.text())
        {
            return None;
        }
        let (_, value) = self
            .loaded
            .iter()
            .find(|own| Some(own.0) == suspect.slot())?;
        Some((suspect, value.clone()))
    }

    /// Whether the gap that it met first can be a missing one.
    fn may_miss(&self, solver: &mut Solver) -> Condition {
        let is_plain = |node: &Node| match &node.code {
            Code::Const(value) => !value.is_null(),
            Code::Slot(_) | Code::Arithmetic(_) | Code::Negate => true,
            Code::Each(_) => false,
            _ => node.is_logical(),
        };
        if !self.expression.node.descendants().all(is_plain) {
            return Condition::TRUE;
        }
        let ways = self
            .loaded
            .iter()
            .map(|(_, value)| is_missing(solver, value));
        let ways = ways.collect_vec();
        solver.any(ways)
    }

    /// Something that depends only on the condition, on what it read, and on `others`.
    fn fact(&self, solver: &mut Solver, name: &str, others: &[Symbolic]) -> Condition {
        let name = format!("{name}: {}", self.expression.spelling());
        let loaded = self.loaded.iter().map(|(_, value)| value);
        let operands = loaded.chain(others).cloned().collect_vec();
        solver.unknown_fact(&name, &operands, &self.expression.node.span)
    }
}

/// Whether a test of a path against this constant blames the path for any mismatch.
fn is_never_blamed(constant: &crate::Value<'_>) -> bool {
    use crate::Value;
    matches!(
        constant,
        Value::Number(_)
            | Value::Text(_)
            | Value::Bool(_)
            | Value::Time(_)
            | Value::Duration(_)
            | Value::List(_)
    )
}

/// Whether a test blames the operand that is not fixed.
fn blames_its_path(verb: Verb, test: &Node, solver: &Solver, tested: &Tested<'_>) -> bool {
    let right = &test.operands[1];
    let loaded = tested.loaded.iter().find(|own| Some(own.0) == right.slot());
    let right = right.constant().or_else(|| solver.known(&loaded?.1));
    match (verb, right) {
        // An address that meets a network is blamed on the whole test.
        (Verb::Compare(Comparison::Equal), Some(right)) => {
            right.as_address().is_none() && !right.is_network()
        }
        (Verb::Compare(_), Some(_)) => true,
        (Verb::Compare(_), None) => test.operands[0]
            .constant()
            .is_some_and(|own| own.as_str().is_none()),
        (Verb::In, Some(crate::Value::List(_))) => true,
        (Verb::StartsWith | Verb::EndsWith, Some(crate::Value::Text(_))) => true,
        _ => false,
    }
}

fn is_missing(solver: &mut Solver, value: &Symbolic) -> Condition {
    let ways = [solver.is_gap(value), solver.is_null(value)];
    solver.any(ways)
}

impl<'a> SymbolicFlow<'_, 'a> {
    pub fn refusal_by_test(
        &mut self,
        solver: &mut Solver,
        rule: &'a SpecRule,
        tested: Tested<'a>,
    ) -> Refusal<'a> {
        let mut refusal = Refusal {
            when: solver.all([!tested.truth.holds, tested.truth.doubt, !tested.table_fails]),
            is_inherited: solver.any(tested.loaded.iter().map(|(_, value)| value.doubt)),
            only_chooses: Condition::FALSE,
            lacks_parameter: Condition::FALSE,
            cause: Cause::Path(""),
        };
        if refusal.when == Condition::FALSE {
            return refusal;
        }
        // The engine reads on past a doubtful term, but not past a sure one.
        let reads_all = tested.expression.node.descendants().all(|node| {
            matches!(
                node.code,
                Code::Const(_) | Code::Slot(_) | Code::Test(_) | Code::Not
            )
        });
        if !reads_all
            && tested.loaded.iter().map(|own| own.0).dedup().count() > 1
            && refusal.is_inherited != Condition::FALSE
        {
            let is_read = tested.fact(solver, "reads the doubtful variable", &[]);
            refusal.is_inherited = solver.and(refusal.is_inherited, is_read);
        }
        if let Some((path, value)) = tested.only_suspect(solver) {
            let is_absent = solver.is_absent(&value);
            let is_null = solver.is_null(&value);
            let is_mistake = self.is_mistake(solver, rule, &tested, path);
            let is_merely_absent = solver.and(is_absent, !is_mistake);
            refusal.only_chooses = solver.or(is_merely_absent, is_null);
            // The gap of an unanswered message is no doubt.
            let is_unanswered = solver.is_error(&value);
            refusal.when = solver.and(refusal.when, !is_unanswered);
            refusal.cause = Cause::Path(path.span.text());
        } else {
            let may_miss = tested.may_miss(solver);
            let optional = rule.parameters().chain(self.frame().inputs);
            let optional = optional.filter(|own| own.is_optional).map(|own| &own.name);
            let vals = self.spec.constants_hash();
            let name = format!("only chooses {:?} {vals}", optional.collect_vec());
            let misses = tested.fact(solver, &name, &[self.frame().message.arguments.clone()]);
            refusal.only_chooses = solver.and(may_miss, misses);
            refusal.cause = Cause::Unknown(tested);
        }
        refusal
    }

    /// Whether an absent path is a key that a `$val` lacks, or has a near spelling.
    fn is_mistake(
        &mut self,
        solver: &mut Solver,
        rule: &SpecRule,
        tested: &Tested<'a>,
        path: &Node,
    ) -> Condition {
        let Some(slot) = path
            .slot()
            .map(|slot| &tested.expression.program.slots[slot])
        else {
            return Condition::FALSE;
        };
        let name = root_name(path);
        let mut declared = rule.parameters().chain(self.frame().inputs);
        let mut is_excused = Condition::FALSE;
        if declared.any(|own| own.is_optional && own.name == name) {
            let argument = self.argument(solver, name);
            is_excused = solver.is_gap(&argument);
        }
        let vals = self.spec.constant_names();
        let is_mistake =
            if slot.kind() != SlotKind::This && vals.nearest(name).is_some() || self.is_val(name) {
                solver.unknown_condition(&path.span)
            } else {
                self.has_near_spelling(solver, slot.keys(), &path.span)
            };
        solver.and(is_mistake, !is_excused)
    }

    fn has_near_spelling(
        &mut self,
        solver: &mut Solver,
        keys: &[String],
        place: &Span,
    ) -> Condition {
        let message = self.frame().message.clone();
        let mut operands = vec![message.arguments.clone()];
        match (keys, &message.listed) {
            ([name], Some(listed)) if !may_be_near(name, listed, solver, &message.arguments) => {
                return Condition::FALSE;
            }
            ([name, _, ..], _) => operands.push(self.get(solver, name)),
            _ => {}
        }
        solver.unknown_fact(&format!("{keys:?} has a near spelling"), &operands, place)
    }

    pub fn refusal_by_parameter(
        &mut self,
        solver: &mut Solver,
        parameter: &'a Parameter,
        carried: &Symbolic,
        taken: &Taken,
    ) -> Refusal<'a> {
        let name = &parameter.name;
        let inputs = self.frame().inputs;
        let is_absent = solver.is_gap(carried);
        let mut is_misspelt = solver.and(taken.is_missing, is_absent);
        if inputs
            .iter()
            .any(|own| own.is_optional && own.name == *name)
        {
            is_misspelt = Condition::FALSE;
        } else if is_misspelt != Condition::FALSE {
            let is_near =
                self.has_near_spelling(solver, std::slice::from_ref(name), &parameter.span);
            is_misspelt = solver.and(is_misspelt, is_near);
        }
        Refusal {
            when: solver.or(taken.is_wrong_type, is_misspelt),
            is_inherited: Condition::FALSE,
            only_chooses: Condition::FALSE,
            lacks_parameter: is_misspelt,
            cause: Cause::Path(parameter.path.span.text()),
        }
    }

    /// `Flow::doubt_of_miss`, for each rule that may have been missed by a doubt.
    pub fn stopped_by_doubt(
        &mut self,
        solver: &mut Solver,
        misses: Vec<NearMiss<'a>>,
        matches: &[RuleMatch<'a>],
    ) -> Vec<(&'a SpecRule, Condition)> {
        if misses.is_empty() {
            return Vec::new();
        }
        let tested_paths = tested_paths(solver, matches);
        let is_tested = |text: &str| tested_paths.get(text).copied().unwrap_or(Condition::FALSE);
        let has_matched = solver.any(matches.iter().map(|found| found.when));
        let is_seen_by_sender = solver.and(!has_matched, (self.depth == 1).into());
        let mut stopped = Vec::new();
        for miss in misses {
            let mut when = miss.when;
            let mut is_first = Condition::TRUE;
            for refusal in miss.refusals {
                let is_tested = match &refusal.cause {
                    Cause::Path(text) => is_tested(text),
                    Cause::Unknown(tested) => {
                        let parts = tested.expression.reached().into_iter();
                        let parts = parts.map(|node| is_tested(node.span.text())).collect_vec();
                        let truths = parts
                            .iter()
                            .map(|part| crate::analysis::solver::Truth::sure(*part));
                        let operands = truths.map(|truth| solver.boolean(truth)).collect_vec();
                        let is_blamed = tested.fact(solver, "blames a tested path", &operands);
                        let is_any_tested = solver.any(parts);
                        solver.and(is_any_tested, is_blamed)
                    }
                };
                let is_choice = solver.or(refusal.only_chooses, is_tested);
                let chooses = solver.all([refusal.when, !refusal.is_inherited, is_choice]);
                let is_seen = solver.all([is_first, refusal.lacks_parameter, is_seen_by_sender]);
                when = solver.all([when, !chooses, !is_seen]);
                is_first = solver.and(is_first, !refusal.when);
            }
            stopped.push((miss.rule, when));
        }
        stopped
    }

    /// Whether the gap of a guard is a parameter that the running rule, or its `$msg`, declares optional.
    pub fn is_optional(&mut self, solver: &mut Solver, tested: &Tested<'a>) -> Condition {
        let rule = self.running.last().and_then(|running| running.rule);
        let declared = rule.into_iter().flat_map(SpecRule::parameters);
        let declared = declared.chain(self.frame().inputs);
        let optional = declared
            .filter(|own| own.is_optional)
            .map(|own| own.name.as_str());
        let optional = optional.sorted().dedup().collect_vec();
        let arguments = optional.iter().map(|name| self.argument(solver, name));
        let arguments = arguments.collect_vec();
        let are_left_out = arguments.iter().map(|own| is_missing(solver, own));
        let are_left_out = are_left_out.collect_vec();
        let is_any_left_out = solver.any(are_left_out.iter().copied());
        if is_any_left_out == Condition::FALSE {
            return is_any_left_out;
        }
        let is_left_out = |node: &Node| {
            Some(are_left_out[optional.iter().position(|own| *own == root_name(node))?])
        };
        let own = match tested.only_suspect(solver) {
            Some((path, value)) => {
                let is_missing = is_missing(solver, &value);
                solver.and(is_missing, is_left_out(path).unwrap_or(Condition::FALSE))
            }
            None => {
                let is_read = solver.any(
                    tested
                        .expression
                        .reached()
                        .into_iter()
                        .filter_map(is_left_out),
                );
                let may_miss = tested.may_miss(solver);
                let misses =
                    tested.fact(solver, &format!("misses one of {optional:?}"), &arguments);
                solver.all([is_read, may_miss, misses])
            }
        };
        let is_inherited = solver.any(tested.loaded.iter().map(|(_, value)| value.doubt));
        if is_inherited == Condition::FALSE {
            return own;
        }
        // An inherited gap may be any, so it may be named as an optional parameter is.
        let unknown = solver.unknown_condition(&tested.expression.node.span);
        let inherited = solver.and(is_any_left_out, unknown);
        solver.choose(is_inherited, inherited, own)
    }

    /// Where a doubt decides whether a rule is left early, all that follows rests on it.
    pub fn doubt_exits(&mut self, solver: &mut Solver, steps: &'a [Step], doubt: Condition) {
        let mut sendings = Step::all(steps).filter_map(Step::sending);
        if doubt != Condition::FALSE && sendings.any(|sending| sending.effects.exits) {
            let when = solver.and(self.path.when, doubt);
            self.doubt_of_flow = solver.or(self.doubt_of_flow, when);
        }
    }

    /// Steps that a doubt has kept from running leave doubtful whatever they would have changed.
    pub fn doubt_skipped(&mut self, solver: &mut Solver, steps: &'a [Step], doubt: Condition) {
        let mut doubted = Doubted::new();
        self.gather_doubted(solver, steps, doubt, true, &mut doubted);
        self.cast_doubts(solver, doubted);
    }

    /// The same for whole rules. `has_frame` says whether their message's variables are still there.
    pub fn doubt_stopped(
        &mut self,
        solver: &mut Solver,
        selection: &Selection<'a>,
        has_frame: bool,
    ) {
        let mut doubted = Doubted::new();
        for &(rule, doubt) in &selection.stopped {
            self.gather_doubted(solver, &rule.steps, doubt, has_frame, &mut doubted);
        }
        self.cast_doubts(solver, doubted);
    }

    fn gather_doubted(
        &mut self,
        solver: &mut Solver,
        steps: &'a [Step],
        doubt: Condition,
        has_frame: bool,
        doubted: &mut Doubted<'a>,
    ) {
        if doubt == Condition::FALSE {
            return;
        }
        let when = solver.and(self.path.when, doubt);
        let mut add =
            |name, is_in_story| doubted.entry((name, is_in_story)).or_default().push(doubt);
        if self.start.could_set_payload(steps) {
            add(PAYLOAD, false);
        }
        self.doubt_exits(solver, steps, doubt);
        for step in Step::all(steps) {
            for name in step.names_set_in_story() {
                add(name, true);
            }
            let (Some(Action::Assign(assignments)), true) = (&step.action, has_frame) else {
                continue;
            };
            for assignment in assignments {
                if !assignment.is_to_story {
                    add(&assignment.name, false);
                } else if assignment.name == RESPONSE[0] {
                    self.doubt_of_flow = solver.or(self.doubt_of_flow, when);
                }
            }
            if let Some(running) = self.running.last_mut() {
                running.last_doubt = solver.or(running.last_doubt, when);
            }
        }
    }

    fn cast_doubts(&mut self, solver: &mut Solver, doubted: Doubted<'a>) {
        for ((name, is_in_story), doubts) in doubted {
            let doubt = solver.any(doubts);
            self.only_if(solver, doubt, |flow, solver| {
                flow.cast_doubt(solver, name, is_in_story);
            });
        }
    }
}

/// Whether any of these arguments could be taken for a misspelling of a name, or could hold one.
fn may_be_near(name: &str, listed: &[&str], solver: &mut Solver, arguments: &Symbolic) -> bool {
    let mut others = listed.iter().filter(|own| **own != name);
    others.any(|other| {
        let value = solver.field(arguments, other);
        let known = solver.known(&value).cloned();
        known.is_none_or(|known| {
            let record = crate::Value::Object([(*other, known)].into_iter().collect());
            crate::expr::near_path(&[name.to_owned()], &record).is_some()
        })
    })
}

/// For the spelling of each part of a pattern, whether a rule that has such a part fires.
fn tested_paths<'a>(solver: &mut Solver, matches: &[RuleMatch<'a>]) -> HashMap<&'a str, Condition> {
    let mut ways = IndexMap::<&str, Vec<Condition>>::new();
    for found in matches {
        for pattern in &found.handler.rule.patterns {
            let texts = match pattern {
                RulePattern::Carries(own) if own.of_type.is_some() => vec![own.name.as_str()],
                RulePattern::Carries(_) => Vec::new(),
                RulePattern::Condition(own) => {
                    own.descendants().map(|own| own.span.text()).collect()
                }
            };
            for text in texts {
                ways.entry(text).or_default().push(found.when);
            }
        }
    }
    let ways = ways.into_iter();
    ways.map(|(text, own)| (text, solver.any(own))).collect()
}
