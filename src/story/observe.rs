//! Notes what the two sides of each `==` of an expectation were, while the story runs, for an update.

use itertools::Itertools;

use super::Status;
use super::evidence::{ExpectationEnv, happenings, messages};
use super::expect::Judge;
use super::script::{Expectation, Matcher, Subject};
use crate::engine::{Message, TraceEvent};
use crate::expr::{Code, Node, Recorder, Slot};
use crate::spec::{PAYLOAD, RulePattern};
use crate::syntax::{Comparison, Span, Test};
use crate::value::Value;

/// A value that may be written, or why there is none.
pub(super) type Sure = Result<Value<'static>, &'static str>;

pub(super) const DOUBTFUL: &str = "the value rests on a doubt";

/// One run of an expectation.
#[derive(Clone, Debug)]
pub(crate) struct Observed {
    /// The row of its `$cases`, from 1.
    pub(super) row: usize,
    /// Empty unless it failed.
    pub(super) tests: Vec<ObservedTest>,
}

#[derive(Clone, Debug)]
pub(super) struct ObservedTest {
    pub span: Span,
    pub sides: [Sure; 2],
    /// For each side, those of the names that it reads.
    pub origins: [Vec<Origin>; 2],
}

/// Where the value of a name came from.
#[derive(Clone, Debug)]
pub(super) enum Origin {
    /// It was sent or given, or is the row.
    Input,
    /// It is a variable of the story, which was last set here.
    Variable(Span),
    Rules,
}

/// What the conditions of an expectation are about: a message's arguments, an error, or else the variables.
type About<'a> = Result<Option<Value<'a>>, &'static str>;

impl<'a> Judge<'_, 'a> {
    pub fn observe(
        &mut self,
        expectation: &'a Expectation,
        status: Status,
        row: usize,
    ) -> Observed {
        let mut tests = Vec::new();
        if status != Status::Failed {
            return Observed { row, tests };
        }
        let is_guarded_by_doubt = expectation.guard.as_ref().is_some_and(|guard| {
            let holds = self.sure_value(guard, None).ok();
            holds.and_then(|holds| holds.as_bool()) != Some(true)
        });
        for (patterns, about) in self.subjects(expectation) {
            for test in patterns.iter().filter_map(RulePattern::condition) {
                if let (Code::Test(compiled), [left, right]) = (&test.code, &test.operands[..])
                    && compiled.test == Test::compare(Comparison::Equal)
                {
                    let sides = [left, right].map(|side| match &about {
                        _ if is_guarded_by_doubt => Err("its `$if` is doubtful"),
                        Ok(subject) => self.sure_value(side, subject.as_ref()),
                        Err(reason) => Err(*reason),
                    });
                    let subject = about.as_ref().ok().and_then(Option::as_ref);
                    tests.push(ObservedTest {
                        span: test.span.clone(),
                        sides,
                        origins: [left, right].map(|side| self.origins(side, subject)),
                    });
                }
            }
        }
        Observed { row, tests }
    }

    fn subjects(&self, expectation: &'a Expectation) -> Vec<(&'a [RulePattern], About<'a>)> {
        match &expectation.subject {
            Subject::Values(patterns) => vec![(patterns, Ok(None))],
            Subject::Error(patterns) => vec![(patterns, self.only_error().map(Some))],
            Subject::Messages(matchers) => {
                let about = |matcher| {
                    let message = self.only_message(matcher, matchers)?;
                    Ok(Some(Value::Object(message.arguments.clone())))
                };
                let subjects = matchers.iter().map(|own| (&own.patterns[..], about(own)));
                subjects.collect()
            }
            Subject::Findings(_) => Vec::new(),
        }
    }

    fn only_error(&self) -> Result<Value<'a>, &'static str> {
        let errors = happenings(self.evidence).flat_map(|happened| &happened.errors);
        match errors.at_most_one() {
            Ok(None) => Err("the send ended in no error"),
            Ok(Some((error, _))) if error.absent_path().is_some() => {
                Err("the error comes of an absent value")
            }
            Ok(Some((error, _))) => Ok(error.to_value()),
            Err(_) => Err("the send ended in several errors"),
        }
    }

    fn only_message(
        &self,
        matcher: &Matcher,
        all: &[Matcher],
    ) -> Result<&Message<'a>, &'static str> {
        let sent = messages(self.evidence);
        let message = sent
            .filter(|message| matcher.name.covers(&message.name))
            .at_most_one()
            .map_err(|_| "several such messages were sent, and it cannot be told which is meant")?
            .ok_or("no such message was sent")?;
        if all
            .iter()
            .filter(|own| own.name.covers(&message.name))
            .count()
            > 1
        {
            return Err("it expects more such messages than were sent");
        }
        // A message does not say whether a doubt let its step through.
        let mut entries = happenings(self.evidence).flat_map(|happened| &happened.entries);
        let has_passed_on_doubt = entries.any(|entry| {
            matches!(
                entry.event,
                TraceEvent::Fired { doubt: Some(_), .. }
                    | TraceEvent::Guarded { doubt: Some(_), .. }
            )
        });
        if has_passed_on_doubt || !message.doubtful.is_empty() || self.scope.doubt_of_flow.is_some()
        {
            return Err(DOUBTFUL);
        }
        Ok(message)
    }

    fn origins(&self, side: &Node, subject: Option<&Value<'a>>) -> Vec<Origin> {
        let slots = side.descendants().filter_map(Node::slot);
        let names = slots.filter_map(|slot| self.program.slots.get(slot));
        let origin = |slot: &Slot| match (slot.keys().first(), subject) {
            (Some(name), Some(subject)) if subject.get(name).is_some() => Origin::Rules,
            (Some(name), _) => self.origin(name),
            (None, Some(_)) => Origin::Rules,
            (None, None) => Origin::Input,
        };
        names.map(origin).collect()
    }

    /// It looks in the order of [`ExpectationEnv::get`].
    fn origin(&self, name: &str) -> Origin {
        let is_given = self
            .evidence
            .last()
            .is_some_and(|own| own.happened.is_none());
        let is_input = if name == "row" {
            true
        } else if is_given {
            !self.scope.is_declared(name)
        } else if self.scope.is_constant(name) {
            false
        } else if self.is_assigned(name) {
            return Origin::Rules;
        } else {
            self.evidence
                .iter()
                .any(|own| own.arguments.get(name).is_some())
        };
        if is_input {
            return Origin::Input;
        }
        let set_at = self.scope.story.get(name).and_then(|own| own.origin);
        set_at.cloned().map_or(Origin::Rules, Origin::Variable)
    }

    fn is_assigned(&self, name: &str) -> bool {
        if name == PAYLOAD {
            return happenings(self.evidence).any(|happened| happened.has_set_payload);
        }
        let mut entries = happenings(self.evidence).flat_map(|happened| &happened.entries);
        entries.any(|entry| matches!(&entry.event, TraceEvent::Assigned { name: own, .. } if **own == *name))
    }

    fn sure_value(&mut self, node: &'a Node, subject: Option<&Value<'a>>) -> Sure {
        let program = self.program;
        let (mut env, _): (ExpectationEnv<'_, 'a>, _) = self.env(Some(node), subject);
        let mut recorder = Recorder::default();
        let evaluated = program.evaluate(node, &mut env, &mut recorder);
        let evaluated = evaluated.map_err(|_| "the value could not be worked out")?;
        let value = evaluated.outcome.map_err(|_| "the value is absent")?;
        if env.has_read_leftover {
            return Err("`payload` is left over from an earlier send");
        }
        if evaluated.doubt.is_some() || env.doubt.is_some() || recorder.warnings().next().is_some()
        {
            return Err(DOUBTFUL);
        }
        Ok(value.into_owned())
    }
}
