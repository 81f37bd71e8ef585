//! Runs compiled specs: messages go in, and results and a trace come out.
//!
//! `send` is the way in, and starts a `flow`. For each message the flow checks `limits` and its `contracts`, asks
//! `matching` which rules fire, and runs their `steps` or else one of the `executors`. Steps read and write `variables`.
//! `doubt` and `answers` follow what a result rests on. The flow notes what happened in a `journal`; `trace` words that,
//! and `replay` works out from it why something did not happen.

mod answers;
mod arguments;
mod assignments;
mod builder;
mod calculation;
mod clock;
mod contracts;
mod doubt;
#[cfg(feature = "solver")]
mod dry_run;
mod error;
mod executors;
mod flow;
mod hooks;
#[cfg(feature = "http")]
mod http_client;
#[cfg(test)]
mod index_tests;
mod journal;
mod limits;
mod matching;
mod message;
mod misspelling;
mod own_rules;
mod parallel;
mod prefilter;
mod probe;
mod replay;
mod secrets;
mod send;
mod steps;
mod story_flow;
mod trace;
mod variables;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use serde::Serialize;

pub use builder::EngineBuilder;
pub(crate) use clock::Clock;
pub use error::RuleError;
pub(crate) use error::RuleErrorKind;
pub use executors::{Call, Executor};
pub(crate) use flow::Flow;
#[cfg(feature = "http")]
pub(crate) use http_client::http_client;
pub(crate) use journal::{Disposition, Entry, Journal, TraceEvent};
pub(crate) use matching::{Handler, Overrides};
pub(crate) use message::{Message, Sender};
pub(crate) use own_rules::OwnRules;
pub(crate) use probe::{Hits, Lookups, Probe};
pub(crate) use replay::Replay;
pub(crate) use secrets::Secrets;
pub(crate) use send::{SendOptions, SendResult, Tracing, Watching};
pub(crate) use story_flow::SceneNotes;
pub use trace::{Trace, TraceKind, TraceLine};
pub(crate) use variables::Variables;
#[cfg(feature = "solver")]
pub(crate) use {answers::stands_beside, steps::is_refusal};

use crate::spec::Spec;
use crate::syntax::Diagnostics;
use crate::value::{Object, Value};

/// Compiled specs. Any number of threads may send through one engine, and it keeps nothing between sends.
///
/// ```
/// use verdict::{Engine, Value};
///
/// let spec = "$when cart.price (total > 100) => (payload = total * 90%)";
/// let engine = Engine::builder().spec("cart.spec", spec).build()?;
///
/// let reply = engine.send("cart.price", [("total", Value::from(200))]);
/// assert_eq!(reply.value, Some(Value::from(180)));
/// assert_eq!(reply.trace.lines[2].text, "payload = 180");
/// # Ok::<(), verdict::Diagnostics>(())
/// ```
pub struct Engine {
    spec: Spec,
    /// They stand in the order in which the spec knows them.
    executors: Vec<Arc<dyn Executor>>,
    /// The outputs that are named nearly as a message with an answer is, worked out at the first need.
    misspelt_questions: OnceLock<HashSet<String>>,
    /// How many threads its flows hold.
    threads: AtomicUsize,
    settings: builder::Settings,
}

/// What came of one send.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Reply {
    /// `payload` where a rule set it, else the first declared output, else the last value that the
    /// message's own rules assigned. A result that is doubtful or unanswered is none, and one of the `errors`.
    pub value: Option<Value<'static>>,
    /// The messages that nothing in the specs handles, each with its arguments.
    pub outputs: Vec<(String, Value<'static>)>,
    /// The errors that nothing caught: the send's own first, then those of separate flows.
    pub errors: Vec<RuleError>,
    /// Every message, rule and assignment.
    pub trace: Trace,
}

impl Engine {
    /// Starts an engine with the built-in executors, no specs, no mocks and no network.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// Sends a message and waits for all that follows from it, on the real clock.
    pub fn send<'a>(
        &'a self,
        name: &'a str,
        arguments: impl IntoIterator<Item = (&'a str, Value<'a>)>,
    ) -> Reply {
        self.reply(
            Message::new(name, Object::from_iter(arguments)),
            Tracing::Whole,
        )
    }

    /// The same with an empty trace, which is much quicker.
    pub fn send_untraced<'a>(
        &'a self,
        name: &'a str,
        arguments: impl IntoIterator<Item = (&'a str, Value<'a>)>,
    ) -> Reply {
        self.reply(
            Message::new(name, Object::from_iter(arguments)),
            Tracing::Off,
        )
    }

    /// Probable mistakes that do not stop the specs from loading: outputs named nearly as a rule is.
    pub fn warnings(&self) -> Diagnostics {
        self.spec.warnings()
    }

    #[inline]
    pub(crate) fn spec(&self) -> &Spec {
        &self.spec
    }

    /// How many messages may follow from one send.
    pub(crate) fn max_messages(&self) -> usize {
        self.settings.max_messages
    }

    fn reply<'a>(&'a self, message: Message<'a>, tracing: Tracing) -> Reply {
        let SendResult {
            value,
            doubt,
            mut errors,
            outputs,
            trace,
            ..
        } = self.send_with(
            message,
            SendOptions {
                tracing,
                ..SendOptions::default()
            },
        );
        if errors.is_empty() {
            errors.extend(doubt);
        }
        let owned = |output: Message<'_>| {
            (
                output.name.to_string(),
                Value::Object(output.arguments).into_owned(),
            )
        };
        Reply {
            value: value.map(Value::into_owned),
            outputs: outputs.into_iter().map(owned).collect(),
            errors,
            trace: trace.unwrap_or_default(),
        }
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine")
            .field("rules", &self.spec.rules().len())
            .finish_non_exhaustive()
    }
}
