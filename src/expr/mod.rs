//! Compiles expressions, with names turned into slots, and evaluates them.
//!
//! `compile` turns a lowered `Expr` into `Node`s, and gathers the `Slot`s that they read into a `Program`.
//! `evaluate` walks the nodes, and asks an `Env` (in `host`) for each slot. A value that is not there is a `Gap`, and
//! an answer that rests on one carries it as its doubt. `verbs`, `arithmetic`, `lists`, `paths`, `cast` and
//! `functions` hold the operations. `table` holds decision tables, and `reuse` saves work that would be repeated.
//! `explain` records an evaluation, and `index` finds the rules that may match.

mod arithmetic;
mod case;
mod cast;
mod compile;
mod cost;
mod dashes;
mod definitions;
mod dropping;
mod evaluate;
mod explain;
mod functions;
mod gap;
mod host;
mod index;
mod interval;
mod lists;
mod loader;
mod mismatch;
mod node;
mod paths;
mod prepared;
mod reuse;
mod set;
mod shortcut;
mod slot;
mod table;
mod verbs;

pub(crate) use cast::truth;
pub(crate) use compile::Compiler;
pub(crate) use definitions::Definitions;
pub(crate) use evaluate::{Evaluated, TestResult};
pub(crate) use evaluate::{STACK_GROWTH, STACK_MARGIN};
pub use explain::Explanation;
pub(crate) use explain::Recorder;
pub(crate) use functions::{Arguments, method_advice};
pub use functions::{Arity, Function, FunctionParameter, SignatureType, functions};
pub(crate) use gap::excess;
pub(crate) use gap::{Expected, InLoop};
pub(crate) use gap::{Gap, GapKind, Outcome};
pub(crate) use host::{Env, Observer};
pub(crate) use index::{Gatherer, Index, Offered, Operands, Requirement, WrongTypes};
pub(crate) use lists::{elements, entries};
pub(crate) use loader::Loader;
pub(crate) use node::{Code, Node, Program};
pub(crate) use paths::{near_path, near_spelling, store};
pub(crate) use prepared::{Preparation, Prepared, whole_regex};
pub(crate) use slot::{Slot, SlotKind};
#[cfg(feature = "solver")]
pub(crate) use table::Trial;
pub(crate) use table::{Table, TableParameter, TableRow};
pub(crate) use verbs::CompiledTest;
