//! Compiles sequence patterns.
//!
//! `rewrite` turns what a condition says of steps into slots, each of which stands for one of the `reads`. `compile`
//! then gives each term of the condition to the first step at which it can be tested.

mod compile;
mod named;
mod reads;
mod rewrite;

pub(crate) use compile::{Filter, Pattern, Step, Term};
pub(crate) use named::{Sequence, not_an_object, title};
pub(crate) use reads::{Aggregate, CURRENT, FIRST, LAST, Position, Read};
pub(super) use rewrite::constant_path;
