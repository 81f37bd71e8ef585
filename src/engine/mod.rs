//! The rule engine: specs in, messages through, and a trace of what happened.

mod answers;
mod builder;
mod cores;
mod doubt;
mod error;
mod executors;
mod files;
mod flow;
mod hooks;
mod index;
mod journal;
mod matching;
mod message;
mod misspelling;
mod parallel;
mod preselect;
mod probe;
mod replay;
mod rules;
mod scope;
mod secrets;
mod send;
mod steps;
mod trace;
mod type_gaps;
mod unread_arguments;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

pub use builder::EngineBuilder;
pub(crate) use cores::in_parallel;
pub(crate) use doubt::root_name;
pub(crate) use error::Cause;
pub use error::RuleError;
pub use executors::{Call, Executor};
pub use files::read_specs;
pub(crate) use files::{find_documents, stories_among_specs};
pub(crate) use flow::Flow;
pub(crate) use hooks::HOOKS;
pub(crate) use journal::{Entry, Event, Fate, Journal};
pub(crate) use matching::{Handler, StandIns};
pub(crate) use message::{Message, Sender};
pub(crate) use probe::{Hits, Lookups, Probe};
pub(crate) use replay::Replay;
pub(crate) use rules::{Action, Assignment, Lowering, Name, Parameter, Pattern, RESPONSE, Rule, Sending, Step};
pub(crate) use scope::{Clock, PAYLOAD, Scope};
pub(crate) use secrets::Secrets;
pub(crate) use send::{SendOptions, SendResult, Tracing, Watching};
pub use trace::{Trace, TraceKind, TraceLine};

use crate::expr::{Definitions, Index, Program};
use crate::spec::queries::{EventOptions, Sequence, Statements};
use crate::syntax::{Diagnostics, Document, FlowOrder, Word, nearest};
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
    pub(crate) documents: Vec<Arc<Document>>,
    pub(crate) definitions: Definitions,
    pub(crate) program: Program,
    /// In the order in which they fire.
    pub(crate) rules: Vec<Rule>,
    pub(crate) routes: HashMap<String, Route>,
    /// The rules whose names are patterns.
    pub(crate) wildcards: Vec<usize>,
    wildcard_index: Index,
    wildcard_paths: misspelling::TestedPaths,
    /// The outputs that are named nearly as a message with an answer is, worked out at the first need.
    misspelt_questions: OnceLock<HashSet<String>>,
    has_contracts: bool,
    /// Some rule is for `diesel.before` or `diesel.after`.
    has_hooks: bool,
    /// For each slot, whether it reads a record's field.
    record_slots: Vec<bool>,
    pub(crate) sequences: Vec<Sequence>,
    pub(crate) statements: Arc<Statements>,
    /// The names that the steps of patterns have.
    pub(crate) observed: HashSet<String>,
    pub(crate) events: EventOptions,
    /// Every message that a step names.
    pub(crate) sent: Vec<Word>,
    /// Some step sends a message whose name it calculates.
    pub(crate) sends_any_name: bool,
    /// Some step may block, so flows are worth a thread each.
    pub(crate) may_wait: bool,
    /// Some step may do more than make outputs, so the order of sends can be seen.
    pub(crate) has_effects: bool,
    detaches: bool,
    threads: AtomicUsize,
    pub(crate) settings: builder::Settings,
}

/// All that is known under one exact message name.
#[derive(Default)]
pub(crate) struct Route {
    /// Its own rules and the wildcard ones that cover it, in firing order.
    pub rules: Vec<usize>,
    index: Index,
    tested_types: index::TestedTypes,
    tested_paths: misspelling::TestedPaths,
    /// A rule or an executor has this very name.
    pub is_handled: bool,
    pub is_mocked: bool,
    pub contract: Option<rules::Contract>,
    pub order: Option<FlowOrder>,
    pub executor: Option<Arc<dyn Executor>>,
    /// Whether its rules could set `payload`, worked out at the first need.
    could_answer: OnceLock<bool>,
}

impl Route {
    /// Those that its `$msg` declares, if that has a list of them.
    pub fn inputs(&self) -> Option<&[Parameter]> {
        self.contract.as_ref()?.inputs.as_deref()
    }
}

/// What came of one send.
#[derive(Debug)]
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
    pub fn send<'a>(&'a self, name: &'a str, arguments: impl IntoIterator<Item = (&'a str, Value<'a>)>) -> Reply {
        self.reply(Message::new(name, Object::from_iter(arguments)), Tracing::Whole)
    }

    /// The same with an empty trace, which is much quicker.
    pub fn send_untraced<'a>(
        &'a self,
        name: &'a str,
        arguments: impl IntoIterator<Item = (&'a str, Value<'a>)>,
    ) -> Reply {
        self.reply(Message::new(name, Object::from_iter(arguments)), Tracing::Off)
    }

    fn reply<'a>(&'a self, message: Message<'a>, tracing: Tracing) -> Reply {
        let SendResult { value, doubt, mut errors, outputs, trace, .. } =
            self.send_with(message, SendOptions { tracing, ..SendOptions::default() });
        if errors.is_empty() {
            errors.extend(doubt);
        }
        let owned = |output: Message<'_>| (output.name.to_string(), Value::Object(output.arguments).into_owned());
        Reply {
            value: value.map(Value::into_owned),
            outputs: outputs.into_iter().map(owned).collect(),
            errors,
            trace: trace.unwrap_or_default(),
        }
    }

    /// Probable mistakes that do not stop the specs from loading: outputs named nearly as a rule is.
    pub fn warnings(&self) -> Diagnostics {
        let warning = |name: &Word| {
            let near = self.near_handled(&name.text);
            let is_reserved = ["diesel.", "ctx.", "snakk."].iter().any(|prefix| name.text.starts_with(prefix));
            if near.is_none() && (!is_reserved || self.could_handle(&name.text)) {
                return None;
            }
            let message = format!("nothing handles `{}`, so it is an output", name.text);
            Some(crate::Diagnostic::new(&name.span, message).suggest(near).warning())
        };
        self.sent.iter().filter_map(warning).collect()
    }

    /// The handled name that an unhandled one is probably a slip for.
    pub(crate) fn near_handled(&self, name: &str) -> Option<&str> {
        let route = self.routes.get(name);
        let is_meant = route.is_some_and(|route| route.is_handled || route.is_mocked || route.contract.is_some());
        let handled =
            self.routes.iter().filter(|(_, route)| route.is_handled || route.is_mocked).map(|(name, _)| name.as_str());
        // `order.closed` is what `order.close` announces, and no slip for it.
        let is_past_tense = |of: &&str| name.strip_prefix(of).is_some_and(|ending| matches!(ending, "d" | "ed" | "n"));
        if is_meant || self.observed.contains(name) {
            None
        } else {
            nearest(name, handled.filter(|handled| !is_past_tense(handled)))
        }
    }

    /// Whether any rule, mock, executor or pattern could take a message of this name.
    pub(crate) fn could_handle(&self, name: &str) -> bool {
        self.routes.get(name).is_some_and(|route| route.is_handled || route.is_mocked)
            || self.observed.contains(name)
            || self.wildcards.iter().any(|&index| self.rules[index].name.covers(name))
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").field("rules", &self.rules.len()).finish_non_exhaustive()
    }
}
