//! Finds an input that meets a condition, or proves that there is none.
//!
//! # Asking a question
//!
//! A `Solver` has one unknown input: a record, or a message's arguments. `Solver::value` and `Solver::test` translate
//! a `Node` of any `Program` into a `Symbolic` value or a `Truth`. A `SymbolicEnv` binds the slots, as an `Env` does for
//! the evaluator, and hears of each send and each test. `RecordEnv` binds them to the paths of a value.
//!
//! ```text
//! let mut solver = Solver::new(Input::Record);
//! let mut env = RecordEnv(solver.input());
//! let old = solver.test(&old_program, &old_node, Condition::TRUE, &mut env);
//! let new = solver.test(&new_program, &new_node, Condition::TRUE, &mut env);
//! let differ = solver.xor(old.holds, new.holds);
//! solver.solve(differ, |example| answers_differ(&example.input))
//! ```
//!
//! | To | Call |
//! |---|---|
//! | Build a `Condition` | `!`, `and`, `or`, `xor`, `all`, `any`, `choose`, `at_least_two`, `unknown_condition` |
//! | Build a value | `input`, `now`, `constant`, `Symbolic::absent`, `boolean`, `list`, `object`, `field`, `path`, `with_field`, `merge`, `select`, `admit`, `unknown_value` |
//! | Ask about a value | `doubt`, `truth`, `is_absent`, `is_null`, `is_gap`, `is_error`, `equals`, `same`, `Solver::known` |
//! | Look into a table | `call_table`, which gives each row's condition, cells and output |
//! | Get an answer | `solve`, which gives a `Conclusion`; `is_impossible`, which is quicker and builds no example |
//!
//! Any number of questions may be put to one solver. Each costs what its own condition reaches, and large ones share
//! what has been learnt. Answers are the same at each run, since every budget counts steps.
//!
//! # How it works
//!
//! A symbolic value is a list of cases, each a condition and a `Term`. A term is a constant, a gap, a list or object
//! that the rule builds, or an `Unknown`. An unknown has a `Shape`, which is its type and what its text spells, and
//! readings: a number, an instant, a duration, a size, fields and elements.
//!
//! - `translate`, `values`, `loops` and `tables` walk the nodes as the evaluator does.
//! - `compare`, `verbs`, `arithmetic`, `rounding`, `functions`, `paths` and `lists` give the operations. Each asks the
//!   evaluator, through an `Operation`, about constants and about a sample of each shape. What they leave `undecided`
//!   is an unknown function of its operands.
//! - `circuit` holds the conditions, and `sat` puts them to the SAT solver. `solve` takes the atoms that a `model`
//!   rests on to the theories, `elimination` for numbers and `text` for text, and adds each conflict as a clause.
//! - `example` builds an input from a model, and the caller replays it, perhaps with `replay`. `search` tries boundary values last.
//!
//! # What a proof covers
//!
//! Every clause is true of every real evaluation, so a proof holds for all inputs, but for these:
//!
//! - inputs on which an evaluation passes a limit, such as that on steps;
//! - inputs on which `+`, `-` or `*` rounds, past 28 digits. `Solver::assumes_exact` says whether there may be any;
//! - arguments that no data can hold: a range, and what `version()`, `ip()` and `codepoints()` give.

mod arithmetic;
mod circuit;
mod compare;
mod contradiction;
mod elimination;
mod env;
mod example;
mod functions;
mod identity;
mod linear;
mod lists;
mod loops;
mod model;
mod operation;
mod paths;
mod readings;
mod replay;
mod rounding;
mod sat;
mod search;
mod shape;
mod solve;
mod symbolic;
mod tables;
#[cfg(test)]
mod tests;
mod text;
mod translate;
mod turns;
mod undecided;
mod unknown;
mod values;
mod verbs;
mod written;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;

pub(crate) use circuit::Condition;
pub(crate) use contradiction::contradiction;
pub(crate) use env::{RecordEnv, SymbolicEnv};
pub(crate) use example::Example;
pub(crate) use solve::{Conclusion, Obstacle};
pub(crate) use symbolic::{Symbolic, Truth};
pub(crate) use tables::TableCall;

use crate::syntax::Span;
use crate::value::Value;
use circuit::Circuit;
use shape::SHAPES;
use symbolic::Term;
use unknown::{Unknown, UnknownId};

/// What the unknown input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    /// Whatever a file can hold. It is usually an object.
    Record,
    /// An object of arguments, which may also be times and durations.
    Message,
}

/// One unknown input, all that has been translated over it, and what has been learnt of it.
pub(crate) struct Solver {
    circuit: Circuit,
    unknowns: Vec<Unknown>,
    input: UnknownId,
    clock: Term,
    /// The constants, by a spelling that tells any two apart.
    constants: IndexMap<String, Value<'static>>,
    lists: IndexSet<Vec<Symbolic>>,
    objects: IndexSet<Vec<(String, Symbolic)>>,
    memo: unknown::Memo,
    /// The gates that stand for what is not decided, each with the construct to blame.
    undecided: HashMap<usize, Option<Span>>,
    /// The construct that is being translated.
    place: Option<Span>,
    /// The stand-in elements that the open lambdas are bound to.
    bound: Vec<UnknownId>,
    assumes_exact: bool,
    patterns: text::Patterns,
    /// The SAT solver of the largest question so far.
    kept: Option<sat::Sat>,
}

impl Solver {
    pub fn new(input: Input) -> Self {
        let mut solver = Solver {
            circuit: Circuit::new(),
            unknowns: Vec::new(),
            input: UnknownId::FIRST,
            clock: Term::ABSENT,
            constants: IndexMap::new(),
            lists: IndexSet::new(),
            objects: IndexSet::new(),
            memo: unknown::Memo::default(),
            undecided: HashMap::default(),
            place: None,
            bound: Vec::new(),
            assumes_exact: false,
            patterns: text::Patterns::default(),
            kept: None,
        };
        solver.input = match input {
            Input::Record => solver.add_unknown(SHAPES.in_record, SHAPES.in_record),
            Input::Message => solver.add_unknown(SHAPES.object, SHAPES.in_message),
        };
        solver.clock = Term::Unknown(solver.add_unknown(SHAPES.time, SHAPES.time));
        solver
    }

    /// The record, or the object of the message's arguments.
    pub fn input(&self) -> Symbolic {
        Term::Unknown(self.input).into()
    }

    /// What `now()` gives: one unknown time, unless the clock is fixed.
    pub fn now(&self) -> Symbolic {
        self.clock.into()
    }

    /// Call it before anything is translated.
    pub fn fix_clock(&mut self, now: Timestamp) {
        self.clock = self.constant_term(&Value::Time(now.into()));
    }

    /// Whether a calculation has been taken as exact, so that proofs leave out numbers of over 28 digits.
    pub fn assumes_exact(&self) -> bool {
        self.assumes_exact
    }
}
