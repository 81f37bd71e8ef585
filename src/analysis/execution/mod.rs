//! Sends a message through the specs with unknown arguments, down every branch at once.
//!
//! # Asking a question
//!
//! A `Setup` is an engine and the state that a send starts from. `Setup::execute` gives an `Execution`, whose parts are
//! conditions and values of one `Solver`. Any number of setups may share that solver, and so its input.
//!
//! ```text
//! let mut solver = Solver::new(Input::Message);
//! let [old, new] = [&old_engine, &new_engine].map(Setup::new);
//! let [before, after] = [&old, &new].map(|setup| setup.execute(&mut solver, "loan.decide"));
//! let differ = before.differs(&mut solver, &after);
//! solver.solve(differ, |example| {
//!     let outcomes = old.replay("loan.decide", example).zip(new.replay("loan.decide", example));
//!     outcomes.is_some_and(|(old, new)| old != new)
//! })
//! ```
//!
//! | To | Call |
//! |---|---|
//! | Start as the library does, or with mocks as a story does | `Setup::new`, `Setup::with_mocks`, `Setup::at` |
//! | Start from any caller, to prove that something is never reached | `Setup::in_any_context` |
//! | Ask whether a rule fires, a step runs or a test has an answer | `Execution::reaches` |
//! | Compare two results | `Execution::differs`, `Execution::differences` |
//! | Run an example through the real engine | `Setup::replay` |
//! | Show an example | `spell_send`, `spell_value` |
//!
//! # What is not followed
//!
//! Separate flows, `$flow`, most executors, deep recursion and a few rare forms are not followed. `Execution::unfollowed`
//! holds for the inputs that meet one, and of those **the fields of an `Execution` say nothing**. So a goal that is built
//! from the fields must go through `Execution::possibly`. The methods have done that already.
//!
//! A proof leaves out what the solver's do, and an argument named `payload` that no rule reads.
//!
//! # How it works
//!
//! Each file follows the file of `engine` that has its name. A `SymbolicFlow` runs every step that any input could
//! reach, under a path condition. A write takes effect where that holds, and an error takes its inputs out of it until a
//! catch puts them back. The tests of `story::run` hold all of it against the real engine, on random specs.

mod calculation;
mod cell;
mod contracts;
mod difference;
mod doubt;
mod executors;
mod findings;
mod flow;
mod lookup;
mod matching;
mod messages;
mod replay;
mod spelling;
mod steps;
mod variables;

use foldhash::HashMap;

pub(crate) use findings::findings;
pub(crate) use replay::Outcome;
pub(crate) use spelling::{spell_name, spell_send, spell_value};

use super::solver::{Condition, Solver, Symbolic};
use crate::engine::{Engine, Flow, Handler};
use crate::spec::SpecRule;
use crate::syntax::{Span, Type};
use flow::SymbolicFlow;

/// An engine, and the state that a send starts from.
pub(crate) struct Setup<'a> {
    flow: Flow<'a>,
    context: Context,
    /// The rules that are tried on the message from outside, where they are not all of its rules.
    only: Option<Vec<Handler<'a>>>,
}

/// What is known of all that lies around a message.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Known,
    Any { keeps_vals: bool },
}

/// What comes of one send, for every input.
pub(crate) struct Execution<'a> {
    /// The result. It is absent where there is none, as where it `is_doubtful`.
    pub value: Symbolic,
    /// The result is withheld, since it is doubtful, absent or unanswered: `Flow::doubt_of_result`.
    pub is_doubtful: Condition,
    /// `payload` is a gap at the end, since no rule answered this message or one that followed.
    pub is_unanswered: Condition,
    /// The messages that nothing handles, in order.
    pub outputs: Vec<Sent>,
    /// All the messages that followed, in order.
    pub messages: Vec<Sent>,
    /// The errors that nothing caught, in order.
    pub errors: Vec<Failure>,
    /// The send meets something that is not followed.
    pub unfollowed: Condition,
    /// The rules for the message itself, each with the condition under which it matches.
    pub matches: Vec<(&'a SpecRule, Condition)>,
    /// What the expectations of a story can read.
    pub end: EndState,
    /// The part of `unfollowed` that comes before any rule runs, which is all that `matches` rests on.
    unfollowed_in_matching: Condition,
    /// The messages that followed and that no rule answered, but for those of a recursion.
    unanswered: Vec<Unanswered<'a>>,
    /// How many rules, steps and cases of values it went through.
    work: usize,
    hits: HashMap<&'a Span, [Vec<Condition>; 2]>,
}

/// A message that is sent under a condition.
#[derive(Clone, PartialEq)]
pub(crate) struct Sent {
    pub when: Condition,
    pub name: String,
    /// An object.
    pub arguments: Symbolic,
}

/// A step that sends a message, and where no rule answers that.
struct Unanswered<'a> {
    when: Condition,
    name: String,
    span: &'a Span,
}

/// An error that is raised under a condition.
#[derive(Clone, PartialEq)]
pub(crate) struct Failure {
    pub when: Condition,
    pub code: Symbolic,
    /// The `msg` that a rule gave it. It is absent where the engine words the error.
    pub message: Symbolic,
}

impl Failure {
    /// `{message, code}`. A message that the engine words is unknown, and is blamed on `place`.
    pub fn exception(&self, solver: &mut Solver, place: &Span) -> Symbolic {
        let unknown = solver.unknown_value(place).with_doubt(Condition::FALSE);
        let (is_text, text) = solver.admit(Type::String, &self.message);
        let message = solver.merge(is_text, &text, &unknown);
        solver.object([
            ("message".into(), message),
            ("code".into(), self.code.clone()),
        ])
    }
}

/// The variables after a send.
pub(crate) struct EndState {
    /// With its doubt, and that of the flow.
    pub payload: Symbolic,
    pub has_set_payload: Condition,
    pub payload_argument: Symbolic,
    /// The arguments, with the defaults that a `$msg` added.
    pub arguments: Symbolic,
    /// For each name, whether it was assigned in any frame, and its last value.
    pub assigned: HashMap<String, (Condition, Symbolic)>,
    /// The variables of the story that the send has read or written.
    pub story: HashMap<String, Symbolic>,
    /// The same variables, each absent unless the send has written it.
    pub written: std::collections::BTreeMap<String, Symbolic>,
}

impl<'a> Setup<'a> {
    /// As `Engine::send` starts.
    pub fn new(engine: &'a Engine) -> Self {
        Setup::at(&Flow::new(engine, Default::default()))
    }

    /// As a story with no rules of its own starts.
    pub fn with_mocks(engine: &'a Engine) -> Self {
        Setup::at(&Flow::for_story(
            engine,
            Default::default(),
            Default::default(),
        ))
    }

    /// Where a flow now stands, between two sends.
    pub fn at(flow: &Flow<'a>) -> Self {
        Setup {
            flow: flow.dry_copy(flow.now()),
            context: Context::Known,
            only: None,
        }
    }

    /// Takes nothing as known of the caller's variables, of `payload`, or of the `$val`s unless it `keeps_vals`. The
    /// messages that follow may do anything, and their rules are not run. So ask only what the message's own rules reach.
    pub fn in_any_context(self, keeps_vals: bool) -> Self {
        Setup {
            context: Context::Any { keeps_vals },
            ..self
        }
    }

    /// The same setup, where the message from outside has only these rules.
    fn with_only(&self, handlers: &[Handler<'a>]) -> Self {
        Setup {
            context: self.context,
            only: Some(handlers.to_vec()),
            ..Setup::at(&self.flow)
        }
    }

    /// Sends a message from outside, with the solver's input as its arguments.
    pub fn execute(&self, solver: &mut Solver, name: &str) -> Execution<'a> {
        // An argument named `payload` would be in every example, so it is there only where it can be read.
        let (execution, reads_payload) = SymbolicFlow::new(solver, self).send(solver, name, false);
        if solver.is_impossible(reads_payload) {
            return execution;
        }
        self.execute_with_payload(solver, name)
    }

    /// The same, where an argument may be named `payload` though no rule reads it.
    pub fn execute_with_payload(&self, solver: &mut Solver, name: &str) -> Execution<'a> {
        SymbolicFlow::new(solver, self).send(solver, name, true).0
    }
}

impl Execution<'_> {
    /// Holds for every input of which a condition on the fields is true, and for those that are not followed.
    pub fn possibly(&self, solver: &mut Solver, condition: Condition) -> Condition {
        solver.or(condition, self.unfollowed)
    }

    /// Holds wherever coverage would count a hit: of a test with this answer, or with true of a rule's header or a step.
    pub fn reaches(&self, solver: &mut Solver, span: &Span, holds: bool) -> Condition {
        let reached = self.follows_to(solver, span, holds);
        self.possibly(solver, reached)
    }

    /// The same, for the inputs that are followed.
    pub fn follows_to(&self, solver: &mut Solver, span: &Span, holds: bool) -> Condition {
        let ways = self.hits.get(span).map(|ways| &ways[usize::from(holds)]);
        solver.any(ways.into_iter().flatten().copied())
    }

    /// Whether the send ends in an error.
    pub fn fails(&self, solver: &mut Solver) -> Condition {
        solver.any(self.errors.iter().map(|error| error.when))
    }
}
