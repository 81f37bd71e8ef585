//! Streams: records in, and the outputs of specs or the matches of a pattern out.
//!
//! A [`Stream`] holds the state and does no input or output. A source gives it records one at a time, and a sink
//! takes its [`StreamOutcome`]. As a [`BlockStream`] it takes blocks that a [`Preparer`] has worked on other threads.

// The `plan` is all that no record changes, and `state` has the event processor. `prepare` does the work on a record
// that needs no state, and packs the rest into a `batch`, for the stream or for one of its `shards`. The `host` sends
// records, matches and rows through the rules, and writes the `outcome`. For files and pipes, `merge` puts several inputs in
// order of time, `idle` moves the clock of a quiet one, and `saved` keeps the state between runs. The service keeps
// each `failed_send`, to try it again.
mod batch;
mod blocks;
mod failed_send;
mod host;
mod idle;
mod key_owners;
#[cfg(feature = "cli")]
mod merge;
mod missing;
mod options;
mod outcome;
mod plan;
mod prepare;
mod renames;
#[cfg(feature = "cli")]
mod saved;
mod shards;
mod state;
mod summary;
mod unanswered;

pub use blocks::BlockStream;
#[cfg(feature = "serve")]
pub(crate) use failed_send::{FailedSend, SavedMessage};
#[cfg(feature = "cli")]
pub(crate) use merge::EventQueue;
pub use options::{DefaultTime, StreamOptions};
pub use outcome::{PartSink, StreamError, StreamErrorKind, StreamOutcome, StreamOutput};
pub use prepare::{PreparedBlock, Preparer};
pub use state::Stream;
