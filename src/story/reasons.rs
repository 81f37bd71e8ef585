//! Finds the rule that nearly fired, or the guard that held back a step, behind a failed expectation.

use foldhash::HashSet;
use itertools::Itertools;

use super::evidence::{Evidence, Happened, happenings, messages};
use super::suspicions::{Suspicion, is_declared_optional};
use crate::engine::{Disposition, TraceEvent};
use crate::expr::{Gap, GapKind};
use crate::spec::{Action, MessageName, SpecRule, Step};
use crate::syntax::Span;

const MOST_REASONS: usize = 3;

/// The messages of one send that are looked into. A huge trace repeats itself.
const MOST_MESSAGES: usize = 2000;

pub(super) fn why_not_sent(evidence: &[Evidence<'_>], wanted: &MessageName) -> Vec<String> {
    let is_wanted = |step: &Step| step.names_sent().any(|name| wanted.covers(name));
    [
        reasons(evidence, &is_wanted),
        unmatched_patterns(evidence, wanted, &is_wanted),
    ]
    .concat()
}

/// The doubts that stopped a rule, a step or a pattern from which the unwanted message could have followed.
pub(super) fn doubts_against(evidence: &[Evidence<'_>], unwanted: &MessageName) -> Vec<Suspicion> {
    let is_unwanted = |step: &Step| step.names_sent().any(|name| unwanted.covers(name));
    let mut suspicions = Vec::new();
    for happened in happenings(evidence).filter(|happened| happened.has_any_doubt()) {
        let mut replay = happened.start.clone();
        let leading = leading_to(replay.rules(), &is_unwanted);
        let leads_there = |steps: &[Step]| {
            Step::all(steps).any(|step| {
                is_unwanted(step) || step.names_sent().any(|name| is_among(&leading, name))
            })
        };
        let mut suspect = |gap: Gap<'_>, effect: String| {
            let is_optional = is_declared_optional(gap.node, &happened.entries, &happened.start);
            if gap.kind == GapKind::Absent && happened.start.scope.is_within_val(gap.node) {
                suspicions.push(Suspicion::within_val(gap, &effect));
            } else {
                suspicions.extend(Suspicion::new(gap, &effect, is_optional));
            }
        };
        let mut messages = 0;
        for entry in &happened.entries {
            replay.advance(entry);
            match &entry.event {
                TraceEvent::Guarded {
                    skipped,
                    doubt: Some(gap),
                    ..
                } if leads_there(skipped) => {
                    suspect(
                        *gap,
                        format!("the step at {} was skipped on a doubt", skipped[0].span),
                    );
                }
                TraceEvent::Sent {
                    message,
                    disposition,
                    ..
                } if *disposition != Disposition::Executed && messages < MOST_MESSAGES => {
                    messages += 1;
                    for handler in replay
                        .handlers(message)
                        .into_iter()
                        .filter(|handler| leads_there(&handler.rule.steps))
                    {
                        for gap in replay.stopping_doubts(handler) {
                            suspect(
                                gap,
                                format!("a doubt stopped the rule at {}", handler.rule.header),
                            );
                        }
                    }
                }
                TraceEvent::Fired {
                    handler,
                    doubt: Some(gap),
                } if handler.rule.is_exclusive => {
                    let name = handler.rule.name.written();
                    if replay
                        .rules()
                        .iter()
                        .any(|other| other.name.written() == name && leads_there(&other.steps))
                    {
                        suspect(
                            *gap,
                            format!(
                                "the exclusive rule at {} fired on a doubt",
                                handler.rule.header
                            ),
                        );
                    }
                }
                _ => {}
            }
        }
        for sequence in &replay.engine.spec().queries().patterns {
            if unwanted.covers(&sequence.name.text) || is_among(&leading, &sequence.name.text) {
                let whole = &sequence.pattern.span;
                let is_within = |span: &Span| {
                    span.source().name() == whole.source().name()
                        && whole.range().contains(&span.range().start)
                };
                suspicions.extend(
                    happened
                        .runs
                        .doubts
                        .iter()
                        .filter(|doubt| is_within(&doubt.span))
                        .cloned(),
                );
            }
        }
    }
    suspicions
}

/// How far the nearest runs got, of the patterns from which the wanted message could have followed.
fn unmatched_patterns(
    evidence: &[Evidence<'_>],
    wanted: &MessageName,
    is_wanted: &dyn Fn(&Step) -> bool,
) -> Vec<String> {
    let Some(Happened { start, runs, .. }) = happenings(evidence).next_back() else {
        return Vec::new();
    };
    let leading = leading_to(start.rules(), is_wanted);
    let sent: foldhash::HashSet<&str> = messages(evidence).map(|message| &*message.name).collect();
    let is_to_blame =
        |name: &str| (wanted.covers(name) || is_among(&leading, name)) && !sent.contains(name);
    let to_blame = start
        .engine
        .spec()
        .queries()
        .patterns
        .iter()
        .filter(|sequence| is_to_blame(&sequence.name.text));
    let statements = start
        .engine
        .spec()
        .queries()
        .statements
        .iter()
        .filter(|(name, _)| is_to_blame(&name.text));
    let unselected = statements
        .take(MOST_REASONS)
        .map(|(name, select)| runs.explain_statement(name, &select.span));
    to_blame
        .take(MOST_REASONS)
        .flat_map(|sequence| runs.explain(sequence))
        .chain(unselected)
        .collect()
}

pub(super) fn why_not_assigned(evidence: &[Evidence<'_>], names: &[&str]) -> Vec<String> {
    reasons(evidence, &|step| match &step.action {
        Some(Action::Assign(assignments)) => assignments
            .iter()
            .any(|assignment| names.contains(&assignment.name.as_str())),
        _ => false,
    })
}

fn reasons(evidence: &[Evidence<'_>], is_wanted: &dyn Fn(&Step) -> bool) -> Vec<String> {
    let found = happenings(evidence)
        .rev()
        .flat_map(|happened| obstacles(happened, is_wanted));
    found
        .sorted_by_key(|(distance, _)| *distance)
        .map(|(_, reason)| reason)
        .unique()
        .take(MOST_REASONS)
        .collect()
}

/// What stood in the way of the wanted steps, each with how far it was from letting one run.
fn obstacles(happened: &Happened<'_>, is_wanted: &dyn Fn(&Step) -> bool) -> Vec<(usize, String)> {
    let mut replay = happened.start.clone();
    let leading = leading_to(replay.rules(), is_wanted);
    let leads_there = |steps: &[Step]| {
        Step::all(steps)
            .any(|step| is_wanted(step) || step.names_sent().any(|name| is_among(&leading, name)))
    };
    let mut found = Vec::new();
    let mut blamed = HashSet::default();
    let mut messages = 0;
    for (position, entry) in happened.entries.iter().enumerate() {
        replay.advance(entry);
        match &entry.event {
            TraceEvent::Guarded {
                program,
                guard,
                skipped,
                ..
            } if leads_there(skipped) && blamed.insert(std::ptr::from_ref(&guard.span)) => {
                found.push((
                    0,
                    format!(
                        "the step at {} was skipped: {}",
                        skipped[0].span,
                        replay.why(program, guard)
                    ),
                ));
            }
            TraceEvent::Sent {
                message,
                disposition: Disposition::Handled | Disposition::Unmatched,
                ..
            } if messages < MOST_MESSAGES => {
                messages += 1;
                let below = happened.entries[position + 1..]
                    .iter()
                    .take_while(|below| below.depth > entry.depth)
                    .take(MOST_MESSAGES);
                let fired = below.filter_map(|below| match &below.event {
                    TraceEvent::Fired { handler, .. } if below.depth == entry.depth + 1 => {
                        Some(handler.rule)
                    }
                    _ => None,
                });
                let fired = fired.collect_vec();
                let misses = replay.misses(message);
                for rule in replay
                    .handlers(message)
                    .into_iter()
                    .map(|handler| handler.rule)
                {
                    if fired.iter().any(|fired| std::ptr::eq(*fired, rule))
                        || !leads_there(&rule.steps)
                        || !blamed.insert(std::ptr::from_ref(&rule.header))
                    {
                        continue;
                    }
                    found.extend(
                        match (
                            misses
                                .iter()
                                .find(|miss| std::ptr::eq(miss.handler.rule, rule)),
                            fired.first(),
                        ) {
                            (Some(miss), _) => Some((
                                usize::MAX - miss.passed,
                                format!(
                                    "the rule at {} did not fire: {}",
                                    rule.header,
                                    replay.why_missed(miss)
                                ),
                            )),
                            (None, first) => first.map(|first| {
                                (
                                    1,
                                    format!(
                                        "the rule at {} gave way to the one at {}",
                                        rule.header, first.header
                                    ),
                                )
                            }),
                        },
                    );
                }
            }
            _ => {}
        }
    }
    found
}

/// The names of the rules from which a wanted step could follow.
fn leading_to<'r>(
    mut rules: Vec<&'r SpecRule>,
    is_wanted: &dyn Fn(&Step) -> bool,
) -> Vec<&'r MessageName> {
    let mut names = Vec::new();
    loop {
        let leads = |rule: &mut &SpecRule| {
            Step::all(&rule.steps)
                .any(|step| is_wanted(step) || step.names_sent().any(|name| is_among(&names, name)))
        };
        let more = rules
            .extract_if(.., leads)
            .map(|rule| &rule.name)
            .unique_by(|name| name.written())
            .collect_vec();
        if more.is_empty() {
            return names;
        }
        names.extend(more);
    }
}

fn is_among(names: &[&MessageName], message: &str) -> bool {
    names.iter().any(|name| name.covers(message))
}
