//! Runs sequence patterns: a [`PatternMatcher`] takes events in order of time, and gives matches.
//!
//! A `matcher` has a `table` with a `partition` for each `key`, and a partition has a `run` for each partial match. A
//! `transition` offers an `event` to the runs of its key, whose `terms` are tested in a `scope`. A run may take the
//! event, fork, or be ended by a `negation`. `settling` queues it again or completes it, and `expiry` ends it with its
//! window. A complete run is `found`, unless `suppression` drops it. A run has a `list` of events for each step, with
//! its `totals`. Those that wait for a window may be kept as `first_pending`. A `join` splits the partitions
//! further. A `watcher` is told of all this, for coverage and for doubts.

mod event;
mod expiry;
mod first_pending;
mod found;
mod join;
mod key;
mod list;
mod matcher;
mod negation;
mod partition;
mod run;
mod scope;
mod settling;
mod snapshot;
mod suppression;
mod table;
mod terms;
#[cfg(test)]
mod tests;
mod totals;
mod transition;
mod watcher;

pub(crate) use event::{Arrival, FieldCell, Fields, Projected};
pub(crate) use found::PatternMatch;
pub(crate) use matcher::PatternMatcher;
pub(crate) use watcher::{Obstacle, Progress, Watcher};
