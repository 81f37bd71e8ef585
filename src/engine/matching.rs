//! Chooses the rules that fire on a message.

use itertools::Itertools;
use smallvec::SmallVec;

use super::misspelling::Absences;
use super::{Engine, Message, OwnRules, Probe, RuleError, RuleErrorKind, Sender, Variables};
use crate::expr::{Gap, GapKind, Offered, Program, TestResult, WrongTypes, near_path};
use crate::spec::{Parameter, Phase, Route, RulePattern, SpecRule};
use crate::value::{Text, Value};

/// A rule or mock, with the program that its expressions belong to.
#[derive(Clone, Copy)]
pub(crate) struct Handler<'a> {
    pub rule: &'a SpecRule,
    pub program: &'a Program,
    pub is_of_story: bool,
}

/// What a flow adds to the specs' rules.
#[derive(Clone, Default)]
pub(crate) struct Overrides<'a> {
    pub has_mocks: bool,
    /// An executor that reaches outside the process is refused.
    #[cfg(feature = "solver")]
    pub is_dry: bool,
    /// The story's own mocks and rules.
    pub of_story: OwnRules<'a>,
}

impl Overrides<'_> {
    /// Whether a rule, an active mock or an executor has this very name, so that it is no output.
    pub fn handle(&self, name: &str, route: Option<&Route>) -> bool {
        route.is_some_and(|route| route.is_handled || route.is_mocked && self.has_mocks)
            || !self.of_story.named(name).is_empty()
    }
}

pub(super) struct RuleMatch<'a> {
    pub handler: Handler<'a>,
    /// Defaults, typed cells and captures.
    pub variables: Vec<(Text<'a>, Value<'a>)>,
    pub doubt: Option<Gap<'a>>,
}

pub(super) type Matches<'a> = SmallVec<[RuleMatch<'a>; 2]>;

pub(super) type Attempt<'a> = Result<RuleMatch<'a>, Stop>;

/// The pattern that stopped a rule.
pub(super) struct Stop {
    pub position: usize,
    /// It met a wrong type, a doubtful variable, or an absent path that may be misspelt.
    is_doubtful: bool,
}

/// The gap that made a pattern false.
pub(crate) struct StoppingDoubt<'a> {
    pub gap: Gap<'a>,
    /// It came with a variable that the pattern read.
    pub is_inherited: bool,
    /// It is an absent key of a `$val`, or an absent path that has a near spelling.
    pub is_mistake: bool,
    pub near: Option<String>,
}

impl Engine {
    /// The positions of the rules that are worth trying on the message whose frame is current.
    #[inline]
    pub(super) fn candidates<'a>(&self, message: &Message<'a>, scope: &Variables<'a>) -> Offered {
        let spec = &self.spec;
        if scope.story.keys().any(|name| spec.is_indexed(name)) {
            return spec.all_candidates(message.names());
        }
        // A record has no result that a doubt could spoil.
        let wrong_types = if message.sender == Sender::Record {
            WrongTypes::Few
        } else {
            spec.all_wrong_types()
        };
        let load = |slot| scope.load(&spec.program().slots[slot]);
        spec.candidates(message.names(), &load, wrong_types)
    }

    /// The `candidates` for a message that are active, and the story's own, in firing order.
    pub(super) fn handlers<'a, 'n>(
        &'a self,
        message: &'n Message<'a>,
        candidates: &'n [usize],
        overrides: &'n Overrides<'a>,
    ) -> impl Iterator<Item = Handler<'a>> + use<'a, 'n> {
        let rules = candidates
            .iter()
            .map(|&position| &self.spec.rules()[position]);
        let of_specs = rules.filter(move |rule| overrides.has_mocks || !rule.is_mock);
        let of_story = overrides.of_story.covering_any(message.names());
        (of_specs.map(|rule| Handler {
            rule,
            program: self.spec.program(),
            is_of_story: false,
        }))
        .merge_by(of_story, |a, b| a.rule.phase <= b.rule.phase)
    }
}

/// Finds the handlers that fire on the message whose frame is current. No body has run yet.
/// Those that a wrong type or a doubtful variable may have stopped go to `doubted`.
pub(super) fn select<'a>(
    name: &str,
    handlers: impl Iterator<Item = Handler<'a>>,
    scope: &mut Variables<'a>,
    probe: &mut Probe<'a>,
    matches: &mut Matches<'a>,
    doubted: &mut Vec<Handler<'a>>,
) -> Result<(), RuleError> {
    let mut is_exclusive = false;
    for handler in handlers {
        let rule = handler.rule;
        // An exclusive rule cannot drop what is meant to stand in for it.
        let drops = |earlier: &RuleMatch<'_>| {
            let first = earlier.handler.rule;
            first.is_exclusive
                && first.name.written() == rule.name.written()
                && rank(earlier.handler) >= rank(handler)
        };
        let needs_fallback = || {
            matches
                .first()
                .is_none_or(|first| first.handler.rule.phase == Phase::Fallback)
        };
        if is_exclusive && matches.iter().any(drops)
            || rule.phase == Phase::Fallback && !needs_fallback()
        {
            continue;
        }
        match attempt(handler, scope, probe)? {
            Ok(found) => {
                is_exclusive |= rule.is_exclusive;
                matches.push(found);
            }
            Err(stop) if stop.is_doubtful => doubted.push(handler),
            Err(_) => {}
        }
    }
    let mocks = matches
        .iter()
        .map(|found| found.handler)
        .filter(|handler| handler.rule.is_mock)
        .collect_vec();
    if !mocks.is_empty() {
        matches.retain(|found| {
            !mocks
                .iter()
                .any(|mock| silences(*mock, found.handler, name))
        });
    }
    Ok(())
}

/// A story's mock stands in for a spec's mock, which stands in for a rule.
fn rank(handler: Handler<'_>) -> (bool, bool) {
    (
        handler.rule.is_mock,
        handler.rule.is_mock && handler.is_of_story,
    )
}

fn silences(mock: Handler<'_>, other: Handler<'_>, message: &str) -> bool {
    let written = other.rule.name.written();
    rank(mock) > rank(other)
        && (other.rule.is_mock || written == message || written == mock.rule.name.written())
}

pub(super) fn attempt<'a>(
    handler: Handler<'a>,
    scope: &mut Variables<'a>,
    probe: &mut Probe<'a>,
) -> Result<Attempt<'a>, RuleError> {
    let mut found = RuleMatch {
        handler,
        variables: Vec::new(),
        doubt: None,
    };
    let binds = handler.rule.binds;
    if binds {
        scope.enter_rule();
    }
    let stopped_at = first_false(&mut found, scope, probe);
    if binds {
        scope.leave();
    }
    Ok(stopped_at?.map_or(Ok(found), Err))
}

/// Tests the patterns in turn, and leaves what they bind in the scope.
pub(super) fn first_false<'a>(
    found: &mut RuleMatch<'a>,
    scope: &mut Variables<'a>,
    probe: &mut Probe<'a>,
) -> Result<Option<Stop>, RuleError> {
    let Handler { rule, program, .. } = found.handler;
    for (position, pattern) in rule.patterns.iter().enumerate() {
        let mut is_doubtful = false;
        let holds = match pattern {
            RulePattern::Condition(condition) => {
                let mut reading = scope.testing(program);
                let answer = program
                    .answer(condition, &mut reading, probe)
                    .map_err(limit)?;
                found.variables.append(&mut reading.captures);
                if let Some(gap) = answer.doubt {
                    is_doubtful = !gap.is_missing() || reading.has_read_doubt;
                    is_doubtful |= scope.is_result_wanted
                        && (scope.may_be_misspelt || rule.has_indirect_paths);
                    found.doubt.get_or_insert(gap);
                }
                refuse_unanswered(answer, scope, probe)?;
                answer.holds
            }
            RulePattern::Carries(parameter) => {
                let taken = parameter
                    .take(scope.argument(&parameter.name), program, scope, probe)
                    .map_err(limit)?;
                let hiding = || {
                    if parameter.hides_val {
                        scope.argument(&parameter.name)
                    } else {
                        None
                    }
                };
                if let Some(changed) = taken
                    .as_ref()
                    .ok()
                    .and_then(|changed| changed.clone().or_else(hiding))
                {
                    scope.bind(parameter.name.as_str().into(), Some(changed.clone()), false);
                    found
                        .variables
                        .push((parameter.name.as_str().into(), changed));
                }
                is_doubtful = match taken {
                    Err(ArgumentError::WrongType(_)) => true,
                    Err(ArgumentError::Missing) => scope.may_be_misspelt,
                    Ok(_) => false,
                };
                taken.is_ok()
            }
        };
        if !holds {
            return Ok(Some(Stop {
                position,
                is_doubtful,
            }));
        }
    }
    Ok(None)
}

/// A test that rests on an unanswered `payload` is an error.
#[inline]
pub(super) fn refuse_unanswered<'a>(
    answer: TestResult<'a>,
    scope: &Variables<'a>,
    probe: &mut Probe<'a>,
) -> Result<(), RuleError> {
    if let Some(gap) = probe.unanswered.take()
        && answer.doubt.is_some()
        && let Some(unanswered) = scope.unanswered_at(gap.node)
    {
        return Err(unanswered.error(Some(gap)));
    }
    Ok(())
}

/// The doubts that alone keep a rule from matching. There are none where it matches, or surely does not.
pub(super) fn stopping_doubts<'a>(
    handler: Handler<'a>,
    scope: &mut Variables<'a>,
) -> Vec<StoppingDoubt<'a>> {
    let Handler { rule, program, .. } = handler;
    let mut doubts = Vec::new();
    scope.enter_rule();
    let could_match = rule.patterns.iter().all(|pattern| match pattern {
        RulePattern::Condition(condition) => {
            let mut absences = Absences::default();
            let mut reading = scope.reading(program);
            let answer = program.answer(condition, &mut reading, &mut absences);
            let is_inherited = reading.has_read_doubt;
            match answer {
                Ok(TestResult {
                    holds: false,
                    doubt: Some(gap),
                }) if gap.kind != GapKind::Unanswered => {
                    let mistake = if gap.is_missing() {
                        absences.mistake(rule, program, scope)
                    } else {
                        None
                    };
                    doubts.push(mistake.unwrap_or(StoppingDoubt {
                        gap,
                        is_inherited,
                        is_mistake: false,
                        near: None,
                    }));
                    true
                }
                answer => answer.is_ok_and(|answer| answer.holds),
            }
        }
        RulePattern::Carries(parameter) => {
            let carried = scope.argument(&parameter.name);
            let changed =
                match parameter.take(carried.clone(), program, scope, &mut Probe::default()) {
                    Ok(Ok(changed)) => changed,
                    Ok(Err(refusal)) => {
                        let Some(doubt) = parameter.doubt(&refusal, scope) else {
                            return false;
                        };
                        doubts.push(doubt);
                        None
                    }
                    Err(_) => return false,
                };
            if let Some(value) = changed.or(carried) {
                scope.bind(parameter.name.as_str().into(), Some(value), false);
            }
            true
        }
    });
    scope.leave();
    if could_match { doubts } else { Vec::new() }
}

/// Why a parameter does not take what it was given.
pub(super) enum ArgumentError<'a> {
    Missing,
    WrongType(Value<'a>),
}

impl Parameter {
    /// The doubt in its refusing a message: a wrong type, or an argument that is spelt nearly as it is.
    fn doubt<'a>(
        &'a self,
        refusal: &ArgumentError<'a>,
        scope: &Variables<'a>,
    ) -> Option<StoppingDoubt<'a>> {
        let (kind, near) = match (refusal, self.of_type) {
            (ArgumentError::WrongType(value), Some(wanted)) => {
                (GapKind::WrongType(value.kind(), wanted.expected()), None)
            }
            _ if scope.argument(&self.name).is_some() || scope.is_optional_input(&self.name) => {
                return None;
            }
            _ => {
                let arguments = Value::Object(scope.arguments()?.clone());
                (
                    GapKind::Absent,
                    Some(near_path(std::slice::from_ref(&self.name), &arguments)?),
                )
            }
        };
        Some(StoppingDoubt {
            gap: Gap::new(kind, &self.path),
            is_inherited: false,
            is_mistake: near.is_some(),
            near,
        })
    }

    /// The value that replaces what was carried, if any does: a default, or a cell with its type.
    pub(super) fn take<'a>(
        &'a self,
        carried: Option<Value<'a>>,
        program: &'a Program,
        scope: &mut Variables<'a>,
        probe: &mut Probe<'a>,
    ) -> Result<Result<Option<Value<'a>>, ArgumentError<'a>>, Gap<'a>> {
        Ok(
            match (
                carried.filter(|value| !value.is_null()),
                self.of_type,
                &self.default,
            ) {
                (Some(value), Some(of_type), _) => match of_type.admit(&value) {
                    Some(typed) => Ok(Some(typed).filter(|typed| {
                        std::mem::discriminant(typed) != std::mem::discriminant(&value)
                    })),
                    None => Err(ArgumentError::WrongType(value)),
                },
                (Some(_), None, _) => Ok(None),
                (None, _, Some(default)) => Ok(program
                    .evaluate(default, &mut scope.reading(program), probe)?
                    .outcome
                    .ok()),
                (None, ..) if self.is_optional => Ok(None),
                (None, ..) => Err(ArgumentError::Missing),
            },
        )
    }
}

pub(super) fn limit(fault: Gap<'_>) -> RuleError {
    let kind = if fault.is_of_table() {
        RuleErrorKind::Thrown
    } else {
        RuleErrorKind::Limit
    };
    RuleError::of(kind, fault.diagnostic(None))
}
