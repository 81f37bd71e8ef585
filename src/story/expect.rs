//! Judges an expectation. A doubtful answer never passes.

use itertools::Itertools;

use super::Status;
use super::evidence::{Evidence, ExpectationEnv, happenings, messages};
use super::overall::MessageIndex;
use super::policies::StoryAudit;
use super::reasons;
use super::script::{Expectation, Matcher, Subject};
use super::suspicions::{Suspicion, is_declared_optional};
use crate::engine::{Message, Probe, TraceEvent, Variables};
use crate::expr::{Code, Gap, GapKind, Node, Observer, Program, Recorder, Slot, SlotKind};
use crate::spec::{MessageName, Parameter, RulePattern};
use crate::syntax::{Diagnostic, Diagnostics, nearest};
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

    /// Why the patterns came out as they did: the ones that did not hold, or else all of them.
    pub fn explain(
        &mut self,
        patterns: &'a [RulePattern],
        subject: Option<&Value<'a>>,
    ) -> Vec<String> {
        let failing = patterns
            .iter()
            .filter(|pattern| self.test(pattern, subject) != Truth::Yes)
            .collect_vec();
        let shown = if failing.is_empty() {
            patterns.iter().collect()
        } else {
            failing
        };
        let explain = |pattern: &&'a RulePattern| match pattern {
            RulePattern::Condition(node) => self.explain_condition(node, subject),
            RulePattern::Carries(parameter) => self.explain_carries(parameter, subject),
        };
        shown.iter().take(5).flat_map(explain).unique().collect()
    }

    fn explain_condition(&mut self, node: &'a Node, subject: Option<&Value<'a>>) -> Vec<String> {
        let program = self.program;
        let misspelling = self.misspelling(node, subject);
        let (mut env, _) = self.env(Some(node), subject);
        if let Some(name) = env.echo(node) {
            return vec![format!(
                "no rule assigned `{name}`, so this compares `row.{name}` with itself, as it was sent"
            )];
        }
        let mut recorder = Recorder::default();
        let doubt = program
            .answer(node, &mut env, &mut recorder)
            .map_or_else(Some, |answer| answer.doubt);
        if env.has_read_leftover {
            return vec![LEFTOVER.into()];
        }
        if let Some(unanswered) = &env.scope.unanswered
            && doubt.is_some_and(|gap| gap.kind == GapKind::Unanswered)
        {
            return vec![unanswered.error(doubt).message().into()];
        }
        if let Some(failure) = doubt.filter(|gap| gap.is_of_table()) {
            return vec![printable(&failure.to_string()).into()];
        }
        if let Some(mistake) = doubt.map(|gap| recorder.diagnose(gap)) {
            let help = doubt
                .and_then(|gap| recorder.near(gap.node))
                .and(mistake.help.as_deref())
                .map(|help| printable(help).into());
            return [format!("{}, so the answer is doubtful", mistake.message)]
                .into_iter()
                .chain(help)
                .collect();
        }
        if let Some(mistake) = misspelling {
            return [mistake.message]
                .into_iter()
                .chain(mistake.help)
                .map(|line| printable(&line).into())
                .collect();
        }
        let explanation = recorder.explanation();
        let mut lines = Vec::new();
        for test in explanation
            .iter()
            .flat_map(|whole| whole.deciding_tests())
            .take(5)
        {
            lines.push(format!("`{}` is {}", test.span.brief(), test.brief));
            for input in test.inputs().into_iter().chain(test.slot.map(|_| test)) {
                let origin = input
                    .slot
                    .and_then(|slot| env.origin(program.slots[slot].keys().first()?));
                lines.push([input.as_equation()].into_iter().chain(origin).join(", "));
            }
        }
        lines
    }

    fn explain_carries(
        &mut self,
        parameter: &Parameter,
        subject: Option<&Value<'a>>,
    ) -> Vec<String> {
        let name = &parameter.name;
        let (truth, value) = self.carries(parameter, subject);
        let (mut env, _) = self.env(None, subject);
        let said = match (value, parameter.of_type) {
            (Some(_), _) if truth == Truth::Doubtful => return vec![LEFTOVER.into()],
            (Some(value), Some(wanted)) if truth == Truth::No => {
                format!("`{name}` is {}, not {wanted}", value.brief())
            }
            (Some(value), _) => format!("`{name}` is {}", value.brief()),
            (None, _) => {
                let near = crate::expr::Env::near(
                    &mut env,
                    &Slot::new(SlotKind::Name, vec![name.clone()]),
                );
                return [format!("`{name}` is absent")]
                    .into_iter()
                    .chain(near.map(Diagnostic::did_you_mean))
                    .collect();
            }
        };
        vec![[said].into_iter().chain(env.origin(name)).join(", ")]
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

    fn fits(&mut self, matcher: &'a Matcher, message: &Message<'a>) -> Truth {
        if !matcher.name.covers(&message.name) {
            return Truth::No;
        }
        if matcher.patterns.is_empty() {
            return Truth::Yes;
        }
        let arguments = Value::Object(message.arguments.clone());
        self.all(&matcher.patterns, Some(&arguments))
    }

    /// Whether the index shows that an expectation passes. Where there is any doubt, which messages are looked at
    /// decides what the story is warned of, so it is left to the plain way.
    fn passes_by_index(&mut self, matchers: &'a [Matcher], expectation: &Expectation) -> bool {
        let (Some(index), [matcher]) = (self.index, matchers) else {
            return false;
        };
        let MessageName::Exact(name) = &matcher.name else {
            return false;
        };
        if index.has_doubted() || self.scope.is_unsure() || self.scope.doubt_of_flow.is_some() {
            return false;
        }
        let count = index.count(name);
        if matcher.patterns.is_empty() || count == 0 {
            return expectation.is_met_by(count);
        }
        // Coverage counts the tests of a function wherever it is called.
        let is_counted = self.probe.counts_answers() && !self.program.definitions.is_empty();
        if !expectation.wants_any() || is_counted {
            return false;
        }
        let mut latest = index.latest(name, self.evidence);
        latest.any(|message| self.fits(matcher, message) == Truth::Yes)
    }

    fn messages(&mut self, matchers: &'a [Matcher], expectation: &Expectation) -> Verdict {
        if self.passes_by_index(matchers, expectation) {
            return Ok(());
        }
        let wants_any = expectation.wants_any();
        let mut count = 0;
        let mut next = 0;
        let mut doubtful = None;
        let mut first = None;
        for message in messages(self.evidence) {
            match self.fits(&matchers[next], message) {
                Truth::Yes => {
                    first.get_or_insert(message);
                    (count, next) = if next + 1 == matchers.len() {
                        (count + 1, 0)
                    } else {
                        (count, next + 1)
                    };
                }
                Truth::Doubtful => doubtful = doubtful.or(Some((&matchers[next], message))),
                Truth::No => {}
            }
            if wants_any && count > 0 {
                return Ok(());
            }
        }
        if expectation.is_met_by(count) && doubtful.is_none() {
            if expectation.times.map_or(expectation.negated, |times| {
                times == 0 && !expectation.negated
            }) {
                for matcher in matchers {
                    self.suspicions
                        .extend(reasons::doubts_against(self.evidence, &matcher.name));
                }
            }
            return Ok(());
        }
        let sent = messages(self.evidence).collect_vec();
        self.failed(|judge| match (doubtful, first) {
            (Some((matcher, message)), _) if !wants_any => {
                judge.compared("it cannot be told whether this matches", matcher, message)
            }
            (_, Some(first)) if count > 0 => {
                let times = if count == 1 {
                    "once".into()
                } else {
                    format!("{count} times")
                };
                vec![
                    format!("it was sent {times}"),
                    format!("first {}", placed(first)),
                ]
            }
            _ if next > 0
                && sent
                    .iter()
                    .any(|message| judge.fits(&matchers[next], message) == Truth::Yes) =>
            {
                vec![format!(
                    "`{}` was sent only before `{}`",
                    matchers[next].span.brief(),
                    matchers[next - 1].span.brief()
                )]
            }
            _ => judge.why_unsent(&matchers[next], &sent),
        })
    }

    fn compared(
        &mut self,
        opening: &str,
        matcher: &'a Matcher,
        message: &Message<'a>,
    ) -> Vec<String> {
        let arguments = Value::Object(message.arguments.clone());
        [
            vec![format!("{opening}: {}", placed(message))],
            self.explain(&matcher.patterns, Some(&arguments)),
        ]
        .concat()
    }

    fn why_unsent(&mut self, matcher: &'a Matcher, sent: &[&Message<'a>]) -> Vec<String> {
        const MOST_COMPARED: usize = 1000;
        let named = sent
            .iter()
            .filter(|message| matcher.name.covers(&message.name))
            .take(MOST_COMPARED);
        let misfits = |message: &&&Message<'a>| {
            let arguments = Value::Object(message.arguments.clone());
            matcher
                .patterns
                .iter()
                .filter(|pattern| self.test(pattern, Some(&arguments)) != Truth::Yes)
                .count()
        };
        if let Some(closest) = named.min_by_key(misfits) {
            return self.compared("the closest message is", matcher, closest);
        }
        let wanted = matcher.name.written();
        let names = sent
            .iter()
            .map(|message| &*message.name)
            .unique()
            .collect_vec();
        let mut lines = vec![format!("no {} was sent", printable(wanted))];
        lines.extend(nearest(wanted, &names).map(|near| {
            format!(
                "did you mean {}, which was?",
                Diagnostic::quoted(&printable(near))
            )
        }));
        let mut roots = happenings(self.evidence).filter_map(|happened| happened.entries.first());
        if roots
            .any(|root| matches!(&root.event, TraceEvent::Sent { message, .. } if matcher.name.covers(&message.name)))
        {
            lines.push("the story's own `$send` does not count; expect what follows from it".into());
        }
        lines.extend(reasons::why_not_sent(self.evidence, &matcher.name));
        lines
    }
}

const LEFTOVER: &str = "`payload` is left over from an earlier send; this one did not set it";

fn placed(message: &Message<'_>) -> String {
    [message.brief()]
        .into_iter()
        .chain(message.span.map(|span| format!("sent at {span}")))
        .join(", ")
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
