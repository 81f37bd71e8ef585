//! A runtime as bytes that every later release must open.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Runtime;
use super::runtime::Rule;
use super::state::State;
use crate::events::pattern::{Envelope, SavedValue};
use crate::spec::queries::epl::Context;
use crate::spec::queries::epl::Select;
use crate::spec::queries::epl::whole;
use crate::syntax::Diagnostics;
use crate::syntax::epl::{self, Body};
use crate::value::Value;

const ENVELOPE: Envelope = Envelope { mark: b"verdict-epl", version: 1 };

/// A value that outlives its event.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Kept(pub Value<'static>);

impl Kept {
    pub fn new(value: Value<'_>) -> Self {
        Kept(value.into_key().into_owned())
    }
}

impl Serialize for Kept {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SavedValue::new(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Kept {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = SavedValue::deserialize(deserializer)?;
        saved.value().map(Kept::new).ok_or_else(|| serde::de::Error::custom("a damaged value"))
    }
}

#[derive(Serialize, Deserialize)]
struct Saved<'s> {
    clock: Option<i128>,
    /// The name of each one's rule, and its text.
    #[serde(borrow)]
    contexts: Vec<(&'s str, &'s str)>,
    rules: Vec<SavedRule<'s>>,
}

#[derive(Serialize, Deserialize)]
struct SavedRule<'s> {
    name: &'s str,
    text: &'s str,
    /// The text of its context, which may since have been removed.
    context: Option<&'s str>,
    tick: Option<i128>,
    state: Cow<'s, State>,
}

impl Runtime {
    /// The statements, their windows, their timers and the clock.
    pub fn save(&self) -> Vec<u8> {
        let rules = self.rules.values().map(|rule| SavedRule {
            name: &rule.name,
            text: rule.select.span.text(),
            context: rule.select.context_text(),
            tick: rule.tick.map(Timestamp::as_nanosecond),
            state: Cow::Borrowed(&rule.state),
        });
        let saved = Saved {
            clock: self.clock.map(Timestamp::as_nanosecond),
            contexts: self.contexts.by_name.values().map(|(name, context)| (&**name, context.span.text())).collect(),
            rules: rules.collect(),
        };
        ENVELOPE.seal(&saved, &[])
    }

    /// A runtime that goes on where one was saved.
    pub fn restore(bytes: &[u8]) -> Result<Self, Diagnostics> {
        let (saved, _) = ENVELOPE.open::<Saved<'_>>(bytes)?;
        let time = |nanos: Option<i128>| nanos.map(Timestamp::from_nanosecond).transpose().map_err(|_| damaged());

        let (mut runtime, mut contexts) = (Runtime::default(), HashMap::default());
        runtime.clock = time(saved.clock)?;
        for (name, text) in saved.contexts {
            runtime.add_context(name.into(), context(name, text, &mut contexts)?);
        }
        for rule in saved.rules {
            let span = whole(rule.name, rule.text);
            let statement = epl::parse(&span)?;
            let Body::Select(select) = &statement.body else { return Err(damaged()) };
            let context = rule.context.map(|text| context(rule.name, text, &mut contexts)).transpose()?;
            let select = Arc::new(Select::compile(&span, &statement, select, context)?);
            runtime.add(Rule {
                name: rule.name.into(),
                select,
                state: rule.state.into_owned(),
                tick: time(rule.tick)?,
            });
        }
        Ok(runtime)
    }
}

/// Compiles each text once.
fn context<'s>(
    name: &str,
    text: &'s str,
    known: &mut HashMap<&'s str, Arc<Context>>,
) -> Result<Arc<Context>, Diagnostics> {
    if !known.contains_key(text) {
        let span = whole(name, text);
        let statement = epl::parse(&span)?;
        let Body::Context(context) = &statement.body else { return Err(damaged()) };
        known.insert(text, Arc::new(Context::compile(&span, &statement, context)?));
    }
    Ok(known[text].clone())
}

fn damaged() -> Diagnostics {
    Envelope::damaged().into()
}
