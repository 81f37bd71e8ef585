//! Executors: code that handles the messages that no mock or rule does.

mod context;
mod control;
#[cfg_attr(not(feature = "http"), path = "http_absent.rs")]
mod http;

use std::sync::Arc;

use jiff::SignedDuration;

use super::assignments::stored;
use super::{Flow, Message, RuleError, TraceEvent};
use crate::spec::{Effects, PAYLOAD};
use crate::value::{Object, Text, Value};

/// Handles a message in Rust. A closure over a [`Call`] is one.
///
/// ```
/// use verdict::{Call, Engine, RuleError, Value};
///
/// fn stock_level(call: &mut Call) -> Result<(), RuleError> {
///     let in_stock = &*call.text("sku")? == "tea";
///     call.set_payload(Value::from(if in_stock { 12 } else { 0 }));
///     Ok(())
/// }
///
/// let engine = Engine::builder()
///     .spec("shop.spec", "$when shop.has (sku) => (payload = stock.level(sku) > 0)")
///     .executor("stock.level", stock_level)
///     .build()?;
/// assert_eq!(engine.send("shop.has", [("sku", "tea".into())]).value, Some(true.into()));
/// # Ok::<(), verdict::Diagnostics>(())
/// ```
pub trait Executor: Send + Sync {
    /// Handles one message. It may block. An error unwinds to the nearest `diesel.catch`.
    fn execute(&self, call: &mut Call<'_, '_>) -> Result<(), RuleError>;

    /// What it may do. The default is safe for any executor.
    fn effects(&self) -> Effects {
        Effects::default()
    }
}

impl<F: Fn(&mut Call<'_, '_>) -> Result<(), RuleError> + Send + Sync> Executor for F {
    fn execute(&self, call: &mut Call<'_, '_>) -> Result<(), RuleError> {
        self(call)
    }
}

/// The message that an executor is handling, and the ways in which it can answer.
pub struct Call<'c, 'a> {
    flow: &'c mut Flow<'a>,
    message: &'c Message<'a>,
}

impl<'c, 'a> Call<'c, 'a> {
    pub(super) fn new(flow: &'c mut Flow<'a>, message: &'c Message<'a>) -> Self {
        Call { flow, message }
    }

    /// The message's name.
    pub fn name(&self) -> &str {
        &self.message.name
    }

    /// All of the arguments.
    pub fn arguments(&self) -> &Object<'a> {
        &self.message.arguments
    }

    /// An argument, unless it is absent or null.
    pub fn argument(&self, name: &str) -> Option<Value<'a>> {
        self.arguments().get(name).filter(|value| !value.is_null())
    }

    /// An argument that must be text.
    pub fn text(&self, name: &str) -> Result<Text<'a>, RuleError> {
        self.required(name, "text", |value| {
            value.as_str().map(|_| value.to_text())
        })
    }

    /// Sets `payload`.
    pub fn set_payload(&mut self, value: Value<'a>) {
        self.flow
            .assign(PAYLOAD.into(), Some(value), self.message.span);
    }

    /// Assigns a name, or a dotted path, in the frame of the rule that sent the message.
    pub fn assign(&mut self, path: &str, value: Value<'a>) -> Result<(), RuleError> {
        let (name, whole) = self.with_path(path, Some(value), |name| self.flow.scope.get(name))?;
        self.flow.assign(name, whole, self.message.span);
        Ok(())
    }

    /// Sends another message, waits for it, and gives the payload if it set one.
    pub fn send(
        &mut self,
        name: impl Into<Text<'a>>,
        arguments: Object<'a>,
    ) -> Result<Option<Value<'a>>, RuleError> {
        self.flow.ask(Message {
            span: self.message.span,
            ..Message::new(name, arguments)
        })
    }

    /// Waits, which in a story only moves the virtual clock.
    pub fn sleep(&mut self, duration: std::time::Duration) {
        let duration = self.within_deadline(duration);
        self.flow
            .scope
            .clock
            .sleep(duration.try_into().unwrap_or(SignedDuration::MAX));
    }

    /// Adds a line to the trace.
    pub fn note(&mut self, line: impl Into<String>) {
        self.flow
            .note(self.message.span, || TraceEvent::Noted(line.into()));
    }

    /// As much of a wait as the send has time for.
    fn within_deadline(&self, wait: std::time::Duration) -> std::time::Duration {
        self.flow.deadline().map_or(wait, |end| {
            wait.min(end.saturating_duration_since(std::time::Instant::now()))
        })
    }

    fn assign_in_story(&mut self, path: &str, value: Option<Value<'a>>) -> Result<(), RuleError> {
        let (name, whole) = self.with_path(path, value, |name| self.flow.scope.outermost(name))?;
        self.flow.assign_in_story(name, whole, self.message.span);
        Ok(())
    }

    /// The name that starts a dotted path, and its whole value with `value` put at the path's end.
    fn with_path(
        &self,
        path: &str,
        value: Option<Value<'a>>,
        read: impl FnOnce(&str) -> Option<Value<'a>>,
    ) -> Result<(Text<'a>, Option<Value<'a>>), RuleError> {
        let Some((name, rest)) = path.split_once('.') else {
            return Ok((path.to_owned().into(), value));
        };
        let keys: Vec<_> = rest
            .split('.')
            .take(crate::limits::DATA_NESTING + 1)
            .map(|key| key.to_owned().into())
            .collect();
        Ok((
            name.to_owned().into(),
            Some(stored(read(name), &keys, value, None)?),
        ))
    }

    /// An argument that `read` must make something of.
    fn required<T>(
        &self,
        name: &str,
        wanted: &str,
        read: impl FnOnce(&Value<'a>) -> Option<T>,
    ) -> Result<T, RuleError> {
        let value = self
            .argument(name)
            .ok_or_else(|| RuleError::new(format!("{} needs `{name}`", self.name())))?;
        read(&value).ok_or_else(|| {
            RuleError::new(format!(
                "`{name}` of {} must be {wanted}, not {}",
                self.name(),
                value.brief()
            ))
        })
    }

    /// The arguments but for those named.
    fn others(&self, own: &[&str]) -> Object<'a> {
        self.arguments()
            .iter()
            .filter(|(name, _)| !own.contains(&&**name))
            .collect()
    }
}

/// The variable that an HTTP call's `result` names.
#[inline]
pub(super) fn result_name<'a>(message: &Message<'a>, effects: Option<Effects>) -> Option<Text<'a>> {
    if !effects?.calls_http {
        return None;
    }
    match message.arguments.get("result")? {
        Value::Text(name) if !name.is_empty() => Some(name),
        _ => None,
    }
}

/// An executor that every engine has.
#[derive(Clone, Copy)]
struct BuiltIn(
    &'static str,
    Effects,
    fn(&mut Call<'_, '_>) -> Result<(), RuleError>,
);

impl Executor for BuiltIn {
    fn execute(&self, call: &mut Call<'_, '_>) -> Result<(), RuleError> {
        self.2(call)
    }

    fn effects(&self) -> Effects {
        self.1
    }
}

pub(super) fn built_in() -> impl Iterator<Item = (String, Arc<dyn Executor>)> {
    let all = context::EXECUTORS
        .iter()
        .chain(control::EXECUTORS)
        .chain(http::EXECUTORS);
    all.map(|&built_in| {
        (
            built_in.0.to_owned(),
            Arc::new(built_in) as Arc<dyn Executor>,
        )
    })
}

pub(super) fn is_http(name: &str) -> bool {
    http::EXECUTORS.iter().any(|built_in| built_in.0 == name)
}
