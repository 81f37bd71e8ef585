//! What one version gives for one input.

use std::fmt;

use itertools::Itertools;

use crate::analysis::execution;
use crate::expr::Gap;
use crate::value::{Value, printable};

/// A caller gets a result that is doubtful or unanswered as an error with this code.
pub(super) const WITHHELD: i64 = 500;

#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    /// A message's payload, a function's value, or a rule's answer.
    pub value: Option<Value<'static>>,
    /// Why the value is doubtful.
    pub doubt: Option<String>,
    /// The messages that nothing handles, each with an object of its arguments.
    pub outputs: Vec<(String, Value<'static>)>,
    /// The variables that a message leaves for a story's next send.
    pub variables: Vec<(String, Value<'static>)>,
    pub error: Option<String>,
    /// All that counts of the errors. The engine's own wording does not, since it names files and lines.
    pub(super) failures: Vec<Value<'static>>,
}

impl Outcome {
    pub(super) fn of_gap(gap: Gap<'_>, class: &'static str) -> Self {
        Outcome {
            error: Some(gap.to_string()),
            failures: vec![class.into()],
            ..Outcome::default()
        }
    }

    /// Values are the same where their JSON is, so a table's cell `5` is the number 5.
    pub fn is_same(&self, other: &Outcome) -> bool {
        let are_alike = |a: &Value<'_>, b: &Value<'_>| a == b || a.as_written() == b.as_written();
        let are_all_alike = |a: &[(String, Value<'_>)], b: &[(String, Value<'_>)]| {
            a.len() == b.len()
                && a.iter()
                    .zip(b)
                    .all(|(a, b)| a.0 == b.0 && are_alike(&a.1, &b.1))
        };
        let is_same_value = match (&self.value, &other.value) {
            (Some(a), Some(b)) => are_alike(a, b),
            (a, b) => a.is_none() && b.is_none(),
        };
        is_same_value
            && self.doubt.is_some() == other.doubt.is_some()
            && self.failures == other.failures
            && are_all_alike(&self.outputs, &other.outputs)
            && are_all_alike(&self.variables, &other.variables)
    }
}

impl From<execution::Outcome> for Outcome {
    fn from(sent: execution::Outcome) -> Self {
        let mut failures = Vec::new();
        for error in &sent.errors {
            let message = error.message_of_rule().map(str::to_owned);
            failures.extend([
                error.code().clone(),
                message.map_or(Value::Null, Value::from),
            ]);
        }
        if sent.errors.is_empty() && sent.doubt.is_some() {
            failures.extend([WITHHELD.into(), Value::Null]);
        }
        let errors = sent
            .errors
            .iter()
            .map(|error| match error.message_of_rule() {
                Some(message) => format!("{message} (code {})", error.code()),
                None => error.to_string(),
            });
        let error = errors.reduce(|all, next| format!("{all}; {next}"));
        Outcome {
            value: sent.value,
            doubt: None,
            outputs: sent.outputs,
            variables: sent.variables,
            error: error.or(sent.doubt.map(|doubt| doubt.to_string())),
            failures,
        }
    }
}

/// One line, which is safe to print.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::from_iter(self.value.iter().map(Value::to_string));
        parts.extend(self.doubt.iter().map(|doubt| format!("doubtful: {doubt}")));
        let outputs = self.outputs.iter();
        parts.extend(outputs.map(|(name, arguments)| format!("sends {name} {arguments}")));
        let variables = self.variables.iter();
        parts.extend(variables.map(|(name, value)| format!("sets {name} = {value}")));
        parts.extend(self.error.iter().map(|error| format!("error: {error}")));
        if parts.is_empty() {
            return f.write_str("no result");
        }
        f.write_str(&printable(&parts.iter().join(", ")))
    }
}
