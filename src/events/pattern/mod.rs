//! Sequence patterns: a compiled [`Pattern`], and a [`Matcher`] that takes events and returns matches.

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

pub(crate) use event::{Arrival, Cell, Fields, Projected};
pub(crate) use found::Match;
pub(crate) use matcher::Matcher;
pub(crate) use watcher::{Obstacle, Progress, Watcher};
