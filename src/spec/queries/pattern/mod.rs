//! Compiles sequence patterns.
//!
//! `rewrite` turns what a condition says of steps into slots, each of which stands for one of the `reads`. `compile`
//! then gives each term of the condition to the first step at which it can be tested, and `sharing` finds the
//! lists that runs can share. `shortcut` finds the matches that need not be made, `join` the runs that an event need
//! not be offered to, and `opening` the events that a pattern need not be shown. `comparison` takes the plainest terms
//! apart, and `ambiguity` refuses calls that could mean two things.

mod ambiguity;
mod comparison;
mod compile;
mod join;
mod named;
mod opening;
mod reads;
mod rewrite;
mod sharing;
mod shortcut;

pub(crate) use comparison::{Compared, NumberComparison};
pub(crate) use compile::{KeyPart, PatternStep, SequencePattern, StepFilter, Term};
pub(crate) use named::{NamedPattern, not_an_object, title};
pub(crate) use reads::{CURRENT, FIRST, LAST, ListAggregate, PatternRead, Position};
pub(super) use rewrite::constant_path;
pub(crate) use sharing::{CountTest, Sharing};
pub(crate) use shortcut::Shortcut;
