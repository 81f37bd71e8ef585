//! Compiles sequence patterns.
//!
//! `rewrite` turns what a condition says of steps into slots, each of which stands for one of the `reads`. `compile`
//! then gives each term of the condition to the first step at which it can be tested.

mod compile;
mod named;
mod reads;
mod rewrite;

pub(crate) use compile::{PatternStep, SequencePattern, StepFilter, Term};
pub(crate) use named::{NamedPattern, not_an_object, title};
pub(crate) use reads::{CURRENT, FIRST, LAST, ListAggregate, PatternRead, Position};
pub(super) use rewrite::constant_path;
