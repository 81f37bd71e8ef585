//! The errors that rules and executors raise.

use std::fmt;

use serde::ser::SerializeStruct;

use super::Secrets;
use crate::syntax::{Diagnostic, Span};
use crate::value::Value;

/// An error that unwinds to the nearest `diesel.catch`, or else ends the send.
#[derive(Clone, Debug)]
pub struct RuleError(Box<Raised>);

#[derive(Clone, Debug)]
struct Raised {
    cause: RuleErrorKind,
    code: Value<'static>,
    diagnostic: Diagnostic,
    is_traced: bool,
    /// Its place is a path that is absent.
    is_of_absent_path: bool,
    /// It is a refusal: a throw, an assertion, or an error of a `<before>` rule.
    ends_all_rules: bool,
    /// Its message is the `msg` of a throw or an assertion.
    is_worded_by_rule: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RuleErrorKind {
    Thrown,
    /// A message did not fit its `$msg`.
    Contract,
    /// Never caught, or an endless rule with a `diesel.catch` would never end.
    Limit,
    // These are no errors, but they unwind in the same way.
    RuleReturn,
    FlowReturn,
}

impl RuleError {
    /// An error with the code 500.
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(RuleErrorKind::Thrown, Diagnostic::unplaced(message))
    }

    /// With the `code` that rules and stories see.
    pub fn with_code(mut self, code: impl Into<Value<'static>>) -> Self {
        self.0.code = code.into();
        self
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.0.diagnostic.message
    }

    /// 400 for a broken `$msg` contract, and otherwise 500 unless the error was given one.
    pub fn code(&self) -> &Value<'static> {
        &self.0.code
    }

    /// The message with the place where it was raised.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.0.diagnostic
    }

    pub(crate) fn of(cause: RuleErrorKind, diagnostic: Diagnostic) -> Self {
        let code = if cause == RuleErrorKind::Contract {
            400
        } else {
            500
        };
        RuleError(Box::new(Raised {
            cause,
            code: code.into(),
            diagnostic,
            is_traced: false,
            is_of_absent_path: false,
            ends_all_rules: false,
            is_worded_by_rule: false,
        }))
    }

    pub(super) fn of_absent_path(mut self) -> Self {
        self.0.is_of_absent_path = true;
        self
    }

    pub(super) fn ending_all_rules(mut self) -> Self {
        self.0.ends_all_rules = true;
        self
    }

    pub(super) fn worded_by_rule(mut self) -> Self {
        self.0.is_worded_by_rule = true;
        self
    }

    /// Its message, unless the engine has worded that.
    #[cfg(feature = "solver")]
    pub(crate) fn message_of_rule(&self) -> Option<&str> {
        self.0.is_worded_by_rule.then(|| self.message())
    }

    /// Whether the other rules for a message from outside go on after it.
    pub(super) fn ends_only_its_rule(&self) -> bool {
        self.is_catchable() && !self.0.ends_all_rules
    }

    pub(super) fn diagnostic_mut(&mut self) -> &mut Diagnostic {
        &mut self.0.diagnostic
    }

    /// Masks the credentials in its message and its code.
    pub(super) fn hide(&mut self, secrets: &Secrets) {
        secrets.hide(&mut self.0.diagnostic.message);
        self.0.code = secrets.hide_in(&self.0.code);
    }

    /// The path whose absence raised it, if one did.
    pub(crate) fn absent_path(&self) -> Option<&Span> {
        if self.0.is_of_absent_path {
            self.0.diagnostic.span.as_ref()
        } else {
            None
        }
    }

    pub(crate) fn cause(&self) -> RuleErrorKind {
        self.0.cause
    }

    pub(crate) fn is_catchable(&self) -> bool {
        matches!(
            self.cause(),
            RuleErrorKind::Thrown | RuleErrorKind::Contract
        )
    }

    pub(super) fn is_return(&self) -> bool {
        matches!(
            self.cause(),
            RuleErrorKind::RuleReturn | RuleErrorKind::FlowReturn
        )
    }

    /// Gives it a place if it has none. True the first time that a real error passes here, which is
    /// where it was raised.
    pub(super) fn settle(&mut self, span: Option<&Span>) -> bool {
        self.0.diagnostic.span = self.0.diagnostic.span.take().or_else(|| span.cloned());
        !self.is_return() && !std::mem::replace(&mut self.0.is_traced, true)
    }

    /// `{message, code}`
    pub(crate) fn to_value(&self) -> Value<'static> {
        Value::Object(
            [
                ("message", self.message().to_owned().into()),
                ("code", self.code().clone()),
            ]
            .into_iter()
            .collect(),
        )
    }
}

impl From<Diagnostic> for RuleError {
    fn from(mistake: Diagnostic) -> Self {
        Self::of(RuleErrorKind::Thrown, mistake)
    }
}

/// It is written as its `message`, its `code`, and the file and line that it was raised `at`.
impl serde::Serialize for RuleError {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("RuleError", 3)?;
        fields.serialize_field("message", self.message())?;
        fields.serialize_field("code", self.code())?;
        fields.serialize_field("at", &self.diagnostic().span.as_ref().map(Span::to_string))?;
        fields.end()
    }
}

impl fmt::Display for RuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for RuleError {}
