//! Judges an expectation. A doubtful answer never passes.

mod explain;
mod messages;

use itertools::Itertools;

use super::evidence::{Evidence, ExpectationEnv, happenings};
use super::overall::MessageIndex;
use super::policies::StoryAudit;
use super::script::{Expectation, Subject};
use super::suspicions::{Suspicion, is_declared_optional};
use super::{Status, reasons};
use crate::engine::{Probe, TraceEvent, Variables};
use crate::expr::{Code, Gap, GapKind, Node, Observer, Program, Recorder, Slot, SlotKind};
use crate::spec::{Parameter, RulePattern};
use crate::syntax::{Diagnostic, Diagnostics};
use crate::value::{Value, printable};

pub(super) struct Judge<'j, 'a> {
    pub program: &'a Program,
    pub scope: &'j mut Variables<'a>,
    pub probe: &'j mut Probe<'a>,
    pub evidence: &'j [Evidence<'a>],
    /// The messages of the evidence, for an `$expect overall`.
    pub index: Option<&'j MessageIndex<'a>>,
    pub audit: &'j mut StoryAudit<'a>,
    pub is_terse: bool,
    pub warnings: &'j mut Diagnostics,
    /// The doubts on which the expectation rests, should it pass.
    pub suspicions: Vec<Suspicion>,
    /// The first doubt of a value that it has read.
    pub doubt: Option<Gap<'a>>,
}

/// Ordered so that "and" is the least of its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Truth {
    No,
    Doubtful,
    Yes,
}

/// Counts for coverage, and notices whether anything was absent.
struct AbsenceObserver<'w, 'a> {
    probe: &'w mut Probe<'a>,
    has_missed: bool,
}

impl<'a> Observer<'a> for AbsenceObserver<'_, 'a> {
    fn answered(&mut self, node: &'a Node, holds: bool) {
        self.probe.answered(node, holds);
    }

    fn counts_answers(&self) -> bool {
        self.probe.counts_answers()
    }

    fn missed(&mut self, _node: &'a Node, _near: &mut dyn FnMut() -> Option<String>) {
        self.has_missed = true;
    }
}

pub(super) type Verdict = Result<(), Vec<String>>;

impl<'j, 'a> Judge<'j, 'a> {
    pub fn judge(&mut self, expectation: &'a Expectation) -> (Status, Vec<String>) {
        let verdict = match expectation
            .guard
            .as_ref()
            .map(|guard| (guard, self.condition(guard, None)))
        {
            Some((_, Truth::No)) => return (Status::Skipped, Vec::new()),
            Some((guard, Truth::Doubtful)) => Err(self.explain_condition(guard, None)),
            _ => match &expectation.subject {
                Subject::Values(patterns) => self.values(patterns, expectation.negated),
                Subject::Error(patterns) => self.error(patterns, expectation.negated),
                Subject::Messages(matchers) => self.messages(matchers, expectation),
                Subject::Findings(matcher) => self.findings(matcher, expectation),
            },
        };
        verdict.map_or_else(
            |reasons| (Status::Failed, reasons),
            |()| (Status::Passed, Vec::new()),
        )
    }

    pub fn env<'s>(
        &'s mut self,
        node: Option<&Node>,
        subject: Option<&'s Value<'a>>,
    ) -> (ExpectationEnv<'s, 'a>, &'s mut Probe<'a>) {
        let reads_subject = |subject: &Value<'_>| {
            node.into_iter()
                .flat_map(Node::descendants)
                .any(|part| match part.code {
                    Code::Slot(slot) => self.program.slots[slot]
                        .keys()
                        .first()
                        .is_none_or(|name| subject.get(name).is_some()),
                    _ => false,
                })
        };
        let is_narrow = subject.is_some_and(|subject| !reads_subject(subject));
        (
            ExpectationEnv {
                program: self.program,
                scope: self.scope,
                evidence: self.evidence,
                subject,
                is_narrow,
                has_read_leftover: false,
                doubt: None,
            },
            self.probe,
        )
    }

    fn condition(&mut self, node: &'a Node, subject: Option<&Value<'a>>) -> Truth {
        let program = self.program;
        let (mut env, probe) = self.env(Some(node), subject);
        if env.echo(node).is_some() {
            return Truth::Doubtful;
        }
        let mut watch = AbsenceObserver {
            probe,
            has_missed: false,
        };
        let answer = program.answer(node, &mut env, &mut watch).ok();
        let Some(answer) = answer.filter(|answer| answer.doubt.is_none() && !env.has_read_leftover)
        else {
            return Truth::Doubtful;
        };
        let has_missed = watch.has_missed;
        if let Some(gap) = env.doubt {
            self.suspect(gap);
        }
        if has_missed && self.misspelling(node, subject).is_some() {
            return Truth::Doubtful;
        }
        if subject.is_none() {
            self.warn_of_assigned_vals(node);
        }
        if answer.holds { Truth::Yes } else { Truth::No }
    }

    /// Notes the doubt of a value that the expectation has read.
    fn suspect(&mut self, gap: Gap<'a>) {
        self.doubt.get_or_insert(gap);
        let is_optional = self.is_optional(gap.node);
        let effect = "it reads a value that rests on a doubt";
        if gap.kind == GapKind::Absent && self.scope.is_within_val(gap.node) {
            self.suspicions.push(Suspicion::within_val(gap, effect));
        } else {
            self.suspicions
                .extend(Suspicion::new(gap, effect, is_optional));
        }
    }

    fn is_optional(&self, path: &Node) -> bool {
        happenings(self.evidence)
            .any(|happened| is_declared_optional(path, &happened.entries, &happened.start))
    }

    /// An absent path that has a near spelling, which would make `is empty` or `== null` hold.
    fn misspelling(
        &mut self,
        condition: &'a Node,
        subject: Option<&Value<'a>>,
    ) -> Option<Diagnostic> {
        let program = self.program;
        let mut recorder = Recorder::default();
        let _ = program.answer(
            condition,
            &mut self.env(Some(condition), subject).0,
            &mut recorder,
        );
        let is_declared = |span| {
            let mut names = condition.descendants().filter(|node| node.span == span);
            names.any(|node| {
                node.slot()
                    .is_some_and(|slot| program.slots[slot].keys().len() == 1)
                    && self.is_optional(node)
            })
        };
        recorder
            .warnings()
            .find(|warning| !warning.span.clone().is_some_and(is_declared))
    }

    /// A rule's own assignment to the name of a `$val` ends with that rule.
    fn warn_of_assigned_vals(&mut self, condition: &Node) {
        const MOST_WARNINGS: usize = 100;
        for node in condition.descendants() {
            let Some(name) = node
                .slot()
                .and_then(|slot| self.program.slots[slot].keys().first())
            else {
                continue;
            };
            let mut entries = happenings(self.evidence).flat_map(|happened| &happened.entries);
            if self.warnings.len() < MOST_WARNINGS
                && self.scope.is_constant(name)
                && entries.any(|entry| matches!(&entry.event, TraceEvent::Assigned { name: own, is_to_story: false, .. } if **own == **name))
            {
                let warning = format!("this reads the `$val {name}`, and not the value that a rule gave that name");
                self.warnings.push(Diagnostic::new(&node.span, warning).help("rename the rule's variable").warning());
            }
        }
    }

    /// A bare name holds where it has a value that is not false.
    fn carries(
        &mut self,
        parameter: &Parameter,
        subject: Option<&Value<'a>>,
    ) -> (Truth, Option<Value<'a>>) {
        let (mut env, _) = self.env(None, subject);
        let value = if let Some(subject) = subject {
            subject.get(&parameter.name)
        } else {
            env.get(&parameter.name)
        };
        let fits = |value: &Value<'_>| match parameter.of_type {
            Some(wanted) => wanted.admit(value).is_some(),
            None if subject.is_some() => !value.is_null() && value.as_bool() != Some(false),
            None => !value.is_null() && crate::expr::truth(value) != Some(false),
        };
        let truth = if value.as_ref().is_some_and(fits) {
            Truth::Yes
        } else {
            Truth::No
        };
        let slot = Slot::new(SlotKind::Name, vec![parameter.name.clone()]);
        let is_misspelt = value.is_none() && crate::expr::Env::near(&mut env, &slot).is_some();
        let is_unanswered = subject.is_none()
            && parameter.name == crate::spec::PAYLOAD
            && env.scope.unanswered.is_some();
        let is_doubtful = env.has_read_leftover || is_misspelt || is_unanswered;
        if let Some(gap) = env.doubt {
            self.suspect(gap);
        }
        (if is_doubtful { Truth::Doubtful } else { truth }, value)
    }

    fn test(&mut self, pattern: &'a RulePattern, subject: Option<&Value<'a>>) -> Truth {
        match pattern {
            RulePattern::Condition(node) => self.condition(node, subject),
            RulePattern::Carries(parameter) => self.carries(parameter, subject).0,
        }
    }

    pub fn all(&mut self, patterns: &'a [RulePattern], subject: Option<&Value<'a>>) -> Truth {
        let mut least = Truth::Yes;
        for pattern in patterns {
            least = least.min(self.test(pattern, subject));
            if least == Truth::No {
                break;
            }
        }
        least
    }

    /// Builds the reasons for a failure, unless nobody will read them.
    pub fn failed(&mut self, reasons: impl FnOnce(&mut Self) -> Vec<String>) -> Verdict {
        Err(if self.is_terse {
            Vec::new()
        } else {
            reasons(self)
        })
    }

    fn values(&mut self, patterns: &'a [RulePattern], negated: bool) -> Verdict {
        if self.all(patterns, None) == if negated { Truth::No } else { Truth::Yes } {
            return Ok(());
        }
        self.failed(|judge| {
            let failing = patterns
                .iter()
                .filter(|pattern| judge.test(pattern, None) != Truth::Yes)
                .collect_vec();
            let names = failing
                .into_iter()
                .flat_map(|pattern| names_read(pattern, judge.program))
                .collect_vec();
            [
                judge.explain(patterns, None),
                reasons::why_not_assigned(judge.evidence, &names),
            ]
            .concat()
        })
    }

    fn error(&mut self, patterns: &'a [RulePattern], negated: bool) -> Verdict {
        let errors = happenings(self.evidence)
            .flat_map(|happened| &happened.errors)
            .collect_vec();
        let truths = errors
            .iter()
            .map(|(error, _)| self.all(patterns, Some(&error.to_value())))
            .collect_vec();
        let best = truths.iter().copied().max().unwrap_or(Truth::No);
        // An error that this reports as the wrong one is not reported again as unexpected.
        let is_taken_up = |truth: Truth| truth == best && !(negated && truth == Truth::No);
        for ((_, taken), _) in errors
            .iter()
            .zip(&truths)
            .filter(|(_, truth)| is_taken_up(**truth))
        {
            taken.set(true);
        }
        if best == if negated { Truth::No } else { Truth::Yes } {
            if patterns.is_empty() {
                let paths = errors.iter().filter_map(|(error, _)| error.absent_path());
                self.suspicions.extend(paths.map(Suspicion::of_error));
            }
            return Ok(());
        }
        self.failed(|judge| {
            match truths
                .iter()
                .position(|truth| *truth == best)
                .map(|position| &errors[position].0)
            {
                None => vec!["the send ended in no error".into()],
                Some(error) => {
                    let place = error
                        .diagnostic()
                        .span
                        .as_ref()
                        .map_or_else(String::new, |span| format!(" at {span}"));
                    let ended = format!(
                        "the send ended in error {}{place}: {}",
                        error.code().brief(),
                        printable(error.message())
                    );
                    [
                        vec![ended],
                        judge.explain(patterns, Some(&error.to_value())),
                    ]
                    .concat()
                }
            }
        })
    }
}

fn names_read<'a>(pattern: &'a RulePattern, program: &'a Program) -> Vec<&'a str> {
    let name = |node: &Node| {
        if let Code::Slot(slot) = node.code {
            program.slots[slot].keys().first().map(String::as_str)
        } else {
            None
        }
    };
    match pattern {
        RulePattern::Carries(parameter) => vec![&parameter.name],
        RulePattern::Condition(condition) => condition.descendants().filter_map(name).collect(),
    }
}
