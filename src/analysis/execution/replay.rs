//! Runs an example through the real engine, with no side effects.

use itertools::Itertools;

use super::Setup;
use crate::analysis::solver::Example;
use crate::engine::{Flow, Message, RuleError};
use crate::value::Value;

/// What came of one real send. Two are equal where no caller could tell them apart, but by the engine's wording.
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub value: Option<Value<'static>>,
    /// Why there is no result: it rests on a doubt, or it is absent or unanswered.
    pub doubt: Option<RuleError>,
    /// The messages that nothing handles, each with an object of its arguments.
    pub outputs: Vec<(String, Value<'static>)>,
    pub errors: Vec<RuleError>,
    /// What it leaves for a story's next send, by name.
    pub variables: Vec<(String, Value<'static>)>,
    /// Some test has met a gap.
    pub has_doubted: bool,
}

impl Outcome {
    /// Whether the two have the same errors, or with none, are both doubtful or both sure.
    pub fn fails_alike(&self, other: &Outcome) -> bool {
        fn essence(error: &RuleError) -> (&Value<'static>, Option<&str>) {
            (error.code(), error.message_of_rule())
        }
        let errors = self.errors.iter().map(essence);
        errors.eq(other.errors.iter().map(essence))
            && (!self.errors.is_empty() || self.doubt.is_some() == other.doubt.is_some())
    }
}

impl PartialEq for Outcome {
    fn eq(&self, other: &Outcome) -> bool {
        self.value == other.value && self.outputs == other.outputs && self.fails_alike(other)
    }
}

impl<'a> Setup<'a> {
    /// Sends a message with an example's arguments, on the virtual clock. There is no outcome where that would call
    /// the network, or an executor that is not built in.
    pub fn replay(&self, name: &str, example: &Example) -> Option<Outcome> {
        send(&mut self.flow.dry_copy(example.now), name, example)
    }

    /// The same, with how often each rule, step and condition was false and true.
    #[cfg(test)]
    pub fn replay_counting(
        &self,
        name: &str,
        example: &Example,
    ) -> Option<(Outcome, crate::engine::Hits<'a>)> {
        let mut flow = self.flow.dry_copy(example.now);
        flow.count_hits();
        let outcome = send(&mut flow, name, example)?;
        Some((outcome, flow.into_hits()))
    }
}

pub(super) fn send(flow: &mut Flow<'_>, name: &str, example: &Example) -> Option<Outcome> {
    let Value::Object(arguments) = example.input.clone() else {
        return None;
    };
    let value = flow.send(Message::new(name.to_owned(), arguments));
    let doubt = flow.doubt_of_result();
    let journal = flow.journal();
    if journal.errors.iter().any(RuleError::is_of_dry_run) {
        return None;
    }
    let outputs = journal.outputs.iter().map(Message::to_owned);
    let outputs = outputs.map(|output| (output.name.to_string(), Value::Object(output.arguments)));
    let variables = flow.variables().story.iter();
    let variables = variables
        .filter_map(|(name, own)| Some((name.to_string(), own.value.clone()?.into_owned())));
    Some(Outcome {
        variables: variables.sorted_by(|a, b| a.0.cmp(&b.0)).collect(),
        value: value.filter(|_| doubt.is_none()).map(Value::into_owned),
        doubt,
        outputs: outputs.collect(),
        errors: journal.errors.clone(),
        has_doubted: journal.probe.has_doubted,
    })
}
