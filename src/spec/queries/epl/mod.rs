//! Compiles Esper's EPL.
//!
//! `lower` and `calls` rewrite its expressions into the evaluator's, and `compile` makes a `select` of one statement.
//! A `change` is several statements that are checked together, since they share contexts and streams. The specs'
//! `statements` are one such change, and each post to the service is another.

mod aggregate;
mod calls;
mod change;
mod compile;
mod lower;
mod select;
mod statements;

pub(crate) use aggregate::{Aggregate, AggregateFunction};
pub use change::Change;
pub(crate) use change::{Contexts, whole};
pub(crate) use compile::CompiledContext;
pub(crate) use select::{CompiledSelect, EVENTS, SelectSource, Window};
pub(crate) use statements::Statements;
