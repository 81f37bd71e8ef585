//! The `ctx.*` executors: variables, notes, sleeping and loops.

use itertools::Itertools;

use super::{BuiltIn, Call};
use crate::budget;
use crate::engine::RuleError;
use crate::engine::limits::limit_error;
use crate::expr::{Preparation, Prepared, excess};
use crate::spec::{Assigns, Effects, PAYLOAD};
use crate::value::Value;
use crate::value::time::duration_of;

pub(super) const EXECUTORS: &[BuiltIn] = &[
    BuiltIn(
        "ctx.set",
        Effects::NONE.assigning_in_story(Assigns::Arguments),
        set,
    ),
    BuiltIn(
        "ctx.setVal",
        Effects::NONE.assigning_in_story(Assigns::NamedBy("name")),
        |call| call.assign_in_story(&call.text("name")?, call.arguments().get("value")),
    ),
    BuiltIn("ctx.setAll", Effects::NONE, set_all),
    BuiltIn("ctx.clear", Effects::NONE, |call| {
        call.flow
            .scope
            .clearable()
            .into_iter()
            .try_for_each(|name| call.assign_in_story(&name, None))
    }),
    BuiltIn("ctx.echo", Effects::NONE, echo),
    BuiltIn("ctx.log", Effects::NONE.logging(), log),
    BuiltIn("ctx.json", Effects::NONE.setting_payload(), json),
    BuiltIn("ctx.regex", Effects::NONE, regex),
    BuiltIn("ctx.sleep", Effects::NONE.waiting(), sleep),
    BuiltIn("ctx.foreach", Effects::NONE.sending_by_name(), |call| {
        each(call, |_, _| Ok(()))
    }),
    BuiltIn(
        "ctx.map",
        Effects::NONE.sending_by_name().setting_payload(),
        map,
    ),
];

fn set(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    call.arguments()
        .iter()
        .try_for_each(|(path, value)| call.assign_in_story(&path, Some(value)))?;
    call.message
        .absent
        .iter()
        .try_for_each(|path| call.assign_in_story(path, None))
}

fn set_all(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    for (name, _) in call.arguments().iter() {
        let fields = call.required(&name, "an object", |value| {
            if let Value::Object(fields) = value {
                Some(fields.iter())
            } else {
                None
            }
        })?;
        for (name, value) in fields {
            call.flow
                .assign_in_story(name, Some(value), call.message.span);
        }
    }
    Ok(())
}

/// The arguments on one line, or else the payload.
fn line(call: &Call<'_, '_>) -> Result<String, RuleError> {
    let payload = call.flow.scope.payload.clone().unwrap_or_default();
    let arguments = call.arguments().iter().collect_vec();
    let bytes = match &arguments[..] {
        [] => payload.text_bytes(),
        [(_, only)] => only.text_bytes(),
        _ => call.arguments().json_bytes(),
    };
    call.flow.require_room(bytes.saturating_mul(2))?;
    Ok(match &arguments[..] {
        [] => payload.to_text().into(),
        [(_, Value::Text(only))] => only.to_string(),
        all => all
            .iter()
            .map(|(name, value)| format!("{name} = {value}"))
            .join(", "),
    })
}

fn echo(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    let line = line(call)?;
    budget::spend(line.len());
    call.note(line);
    Ok(())
}

fn log(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    let line = line(call)?;
    budget::hold(line.len());
    call.note(line.as_str());
    call.flow.journal.logs.push(line);
    Ok(())
}

fn json(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    set_built_payload(call, Value::Object(call.arguments().clone()))
}

fn set_built_payload<'a>(call: &mut Call<'_, 'a>, built: Value<'a>) -> Result<(), RuleError> {
    match excess(&built) {
        Some(limit) => {
            return Err(limit_error(format!(
                "the result of {} {limit}",
                call.name()
            )));
        }
        None => call.set_payload(built),
    }
    Ok(())
}

/// Assigns the named groups of the first match in the payload.
fn regex(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    let pattern = call.required("regex", "a valid regex", |value| {
        Preparation::Search.prepare_late(value.as_str()?)
    })?;
    if let Some(unanswered) = &call.flow.scope.unanswered
        && call.argument("text").is_none()
    {
        return Err(unanswered.error(None));
    }
    let text = call
        .argument("text")
        .or_else(|| call.flow.scope.payload.clone());
    let text = text.ok_or_else(|| RuleError::new("ctx.regex needs `text`, or a payload"))?;
    call.flow.require_room(text.text_bytes())?;
    let text = text.to_text();
    let Prepared::Regex(regex) = &*pattern else {
        return Ok(());
    };
    budget::spend(text.len());
    let groups = regex.captures(&text);
    for name in regex.capture_names().flatten() {
        let group = groups.as_ref().and_then(|groups| groups.name(name));
        call.flow.assign(
            name.to_owned().into(),
            group.map(|group| Value::Text(text.slice(group.range()))),
            call.message.span,
        );
        call.flow.check_budget()?;
    }
    Ok(())
}

fn sleep(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    let read = |value: &Value<'_>| {
        value
            .as_duration()
            .or_else(|| duration_of(value.as_number()?, 1_000_000))?
            .try_into()
            .ok()
    };
    let duration = call.required("duration", "a duration, or milliseconds from 0", read)?;
    call.sleep(duration);
    call.flow.check_time()
}

/// Sends `msg` for each element of `list`, named `item`, with the other arguments. `take` gets each payload.
fn each<'a>(
    call: &mut Call<'_, 'a>,
    mut take: impl FnMut(&Call<'_, 'a>, Option<Value<'a>>) -> Result<(), RuleError>,
) -> Result<(), RuleError> {
    let list = call.required("list", "a list", |value| {
        if let Value::List(list) = value {
            Some(list.clone())
        } else {
            None
        }
    })?;
    let item = call.text("item")?;
    let name = call.text("msg")?;
    let others = call.others(&["list", "item", "msg"]);
    for element in list.iter() {
        let payload = call.send(
            name.clone(),
            [(item.clone(), element)]
                .into_iter()
                .chain(others.iter())
                .collect(),
        )?;
        take(call, payload)?;
    }
    Ok(())
}

fn map(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    let mut payloads = Vec::new();
    let mut doubt = None;
    each(call, |call, payload| {
        if let Some(unanswered) = &call.flow.scope.unanswered
            && payload.is_none()
        {
            return Err(unanswered.error(None));
        }
        doubt = doubt.or(call.flow.scope.payload_doubt);
        payloads.push(payload.unwrap_or_default());
        Ok(())
    })?;
    set_built_payload(call, Value::List(payloads.into_iter().collect()))?;
    if let Some(gap) = doubt {
        call.flow.scope.cast_doubt(PAYLOAD, false, gap);
    }
    Ok(())
}
