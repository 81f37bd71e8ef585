//! Runs sequence patterns: a [`PatternMatcher`] takes events in order of time, and gives matches.
//!
//! A `matcher` has a `partition` for each `key`, and a partition has a `run` for each partial match. An `event` is
//! offered to the runs of its key, whose terms are tested in a `scope`. A run may take the event, fork or end, and a
//! complete one is `found`, unless `suppression` drops it. A run has a `list` of events for each step, with its
//! `totals`. Those that wait for a window may be kept as `first_pending`.
//! A `watcher` is told of all this, for coverage and for doubts.

mod event;
mod first_pending;
mod found;
mod key;
mod list;
mod matcher;
mod partition;
mod run;
mod scope;
mod snapshot;
mod suppression;
#[cfg(test)]
mod tests;
mod totals;
mod watcher;

pub(crate) use event::{Arrival, FieldCell, Fields, Projected};
pub(crate) use found::PatternMatch;
pub(crate) use matcher::PatternMatcher;
pub(crate) use watcher::{Obstacle, Progress, Watcher};
