//! Compiles Esper's EPL.
//!
//! `lower`, `operators`, `calls` and `methods` rewrite its expressions into the evaluator's, with `functions` for what
//! that lacks. `compile` makes a `select` of one statement.
//! A `change` is several statements that are checked together, since they share contexts and streams. The specs'
//! `statements` are one such change, and each post to the service is another.

mod aggregate;
mod calls;
mod change;
mod compile;
mod date_pattern;
mod functions;
mod lower;
mod methods;
mod operators;
mod schedule;
mod select;
mod statements;

pub(crate) use aggregate::{Aggregate, AggregateFunction};
pub use change::Change;
pub(crate) use change::{Contexts, whole};
pub(crate) use compile::CompiledContext;
pub(crate) use select::{CompiledSelect, EVENTS, Pause, SelectSource, Window};
pub(crate) use statements::Statements;
