//! Sequence patterns: a compiled [`SequencePattern`], and a [`PatternMatcher`] that takes events and returns matches.

mod event;
mod found;
mod key;
mod matcher;
mod partition;
mod run;
mod scope;
mod snapshot;
#[cfg(test)]
mod tests;
mod totals;
mod watcher;

pub(crate) use event::{Arrival, FieldCell, Fields, Projected};
pub(crate) use found::PatternMatch;
pub(crate) use matcher::PatternMatcher;
pub(crate) use watcher::{Obstacle, Progress, Watcher};
