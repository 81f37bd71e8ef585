//! Compiles expressions, with names turned into slots, and evaluates them.

mod arithmetic;
mod case;
mod cast;
mod compile;
mod dashes;
mod definitions;
mod evaluate;
mod explain;
mod functions;
mod gap;
mod host;
mod index;
mod interval;
mod lists;
mod misfit;
mod node;
mod paths;
mod prepared;
mod set;
mod verbs;

pub(crate) use cast::truth;
pub(crate) use compile::Compiler;
pub(crate) use definitions::Definitions;
pub(crate) use evaluate::{Answer, Evaluated};
pub(crate) use evaluate::{STACK_GROWTH, STACK_MARGIN};
pub use explain::Explanation;
pub(crate) use explain::Recorder;
pub(crate) use functions::method_advice;
pub use functions::{Function, functions};
pub(crate) use gap::excess;
pub(crate) use gap::{Gap, GapKind, Outcome};
pub(crate) use host::{Env, Observer};
pub(crate) use index::{Index, MOST_NEEDS, Need, Offered, gather_needs};
pub(crate) use node::{Code, Node, Program, Slot};
pub(crate) use paths::{near_path, near_spelling, store};
pub(crate) use prepared::{Prepared, Recipe, whole_regex};
