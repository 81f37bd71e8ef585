//! The `diesel.*` executors: errors, assertions, returns and messages with calculated names.

use super::{BuiltIn, Call};
use crate::engine::RuleError;
use crate::engine::error::RuleErrorKind;
use crate::spec::{Assigns, Effects, PAYLOAD};
use crate::syntax::Diagnostic;
use crate::value::Value;

pub(super) const EXECUTORS: &[BuiltIn] = &[
    BuiltIn("diesel.throw", Effects::NONE.exiting(), throw),
    BuiltIn("diesel.assert", Effects::NONE.exiting(), assert),
    BuiltIn("diesel.msg", Effects::NONE.sending_by_name(), message),
    BuiltIn(
        "diesel.rule.return",
        Effects::NONE.exiting().assigning(Assigns::Arguments),
        |call| leave(call, RuleErrorKind::RuleReturn),
    ),
    BuiltIn(
        "diesel.flow.return",
        Effects::NONE.exiting().assigning(Assigns::Arguments),
        |call| leave(call, RuleErrorKind::FlowReturn),
    ),
    // These only give nested steps something to stand under.
    BuiltIn("diesel.try", Effects::NONE, |_| Ok(())),
    BuiltIn("diesel.nop", Effects::NONE, |_| Ok(())),
    BuiltIn("do.this", Effects::NONE, |_| Ok(())),
];

fn raised(call: &Call<'_, '_>, otherwise: String) -> RuleError {
    let message = call.argument("msg").or_else(|| call.argument("message"));
    let bytes = message.as_ref().map_or(0, Value::text_bytes);
    if let Err(limit) = call.flow.require_room(bytes.saturating_mul(2)) {
        return limit;
    }
    let error = match message {
        Some(message) => RuleError::new(message.to_text()).worded_by_rule(),
        None => RuleError::new(otherwise),
    };
    let error = error.ending_all_rules();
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
    let is_false = conditions
        .iter()
        .find(|(_, value)| value.as_bool() != Some(true))
        .map(|(name, _)| name.to_string());
    match is_false.or_else(|| call.message.absent.first().map(|name| name.to_string())) {
        Some(name) => Err(raised(
            call,
            format!("the assertion `{name}` does not hold"),
        )),
        None if conditions.is_empty() => Err(RuleError::new("diesel.assert needs a condition")),
        None => Ok(()),
    }
}

fn message(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    let (name, own) = match call.argument("entity") {
        Some(entity) if call.argument("msg").is_none() => (
            format!("{}.{}", entity.to_text(), call.text("method")?).into(),
            &["entity", "method"][..],
        ),
        _ => (call.text("msg")?, &["msg"][..]),
    };
    call.send(name, call.others(own)).map(drop)
}

/// Assigns the arguments, then leaves the rule or the flow.
fn leave(call: &mut Call<'_, '_>, cause: RuleErrorKind) -> Result<(), RuleError> {
    call.arguments()
        .iter()
        .try_for_each(|(path, value)| call.assign(&path, value))?;
    if call.message.absent.contains(&PAYLOAD) {
        call.flow.assign(PAYLOAD.into(), None, call.message.span);
    }
    Err(RuleError::of(cause, Diagnostic::unplaced("")))
}
