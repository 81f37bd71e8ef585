//! Judges an expectation of messages.

use itertools::Itertools;

use super::{Judge, Truth, Verdict};
use crate::engine::{Message, TraceEvent};
use crate::expr::Observer;
use crate::spec::MessageName;
use crate::story::evidence::{happenings, messages};
use crate::story::reasons;
use crate::story::script::{Expectation, Matcher};
use crate::syntax::{Diagnostic, nearest};
use crate::value::{Value, printable};

impl<'a> Judge<'_, 'a> {
    pub(super) fn messages(
        &mut self,
        matchers: &'a [Matcher],
        expectation: &Expectation,
    ) -> Verdict {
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

fn placed(message: &Message<'_>) -> String {
    [message.brief()]
        .into_iter()
        .chain(message.span.map(|span| format!("sent at {span}")))
        .join(", ")
}
