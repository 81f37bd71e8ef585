//! The `diesel.*` executors: errors, assertions, returns and messages with calculated names.

use super::{BuiltIn, Call};
use crate::engine::error::Cause;
use crate::engine::{PAYLOAD, RuleError};
use crate::syntax::Diagnostic;

pub(super) const EXECUTORS: &[BuiltIn] = &[
    ("diesel.throw", throw),
    ("diesel.assert", assert),
    ("diesel.msg", message),
    ("diesel.rule.return", |call| leave(call, Cause::RuleReturn)),
    ("diesel.flow.return", |call| leave(call, Cause::FlowReturn)),
    // These only give nested steps something to stand under.
    ("diesel.try", |_| Ok(())),
    ("diesel.nop", |_| Ok(())),
    ("do.this", |_| Ok(())),
];

fn raised(call: &Call<'_, '_>, otherwise: String) -> RuleError {
    let message = call.argument("msg").or_else(|| call.argument("message"));
    let error = RuleError::new(message.map_or(otherwise, |message| message.to_text().into()));
    match call.argument("code") {
        Some(code) => error.with_code(code.into_owned()),
        None => error,
    }
}

fn throw(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    Err(raised(call, "an error was thrown".into()))
}

fn assert(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    let conditions = call.others(&["msg", "message", "code"]);
    let is_false = conditions.iter().find(|(_, value)| value.as_bool() != Some(true)).map(|(name, _)| name.to_string());
    match is_false.or_else(|| call.message.absent.first().map(|name| name.to_string())) {
        Some(name) => Err(raised(call, format!("the assertion `{name}` does not hold"))),
        None if conditions.is_empty() => Err(RuleError::new("diesel.assert needs a condition")),
        None => Ok(()),
    }
}

fn message(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    let (name, own) = match call.argument("entity").filter(|_| call.argument("msg").is_none()) {
        Some(entity) => (format!("{}.{}", entity.to_text(), call.text("method")?).into(), &["entity", "method"][..]),
        None => (call.text("msg")?, &["msg"][..]),
    };
    call.send(name, call.others(own)).map(drop)
}

/// Assigns the arguments, then leaves the rule or the flow.
fn leave(call: &mut Call<'_, '_>, cause: Cause) -> Result<(), RuleError> {
    call.arguments().iter().try_for_each(|(path, value)| call.assign(&path, value))?;
    if call.message.absent.contains(&PAYLOAD) {
        call.flow.assign(PAYLOAD.into(), None, call.message.span);
    }
    Err(RuleError::of(cause, Diagnostic::unplaced("")))
}
