//! Streams: records in, and the outputs of specs or the matches of a pattern out.
//!
//! A [`Stream`] holds the state and does no input or output. A source gives it records one at a time, and a sink
//! takes its [`Outcome`]. As a [`BlockStream`] it takes blocks that a [`Preparer`] has worked on other threads.

mod blocks;
mod events;
mod homes;
mod host;
mod options;
mod outcome;
mod plan;
mod prepare;
mod renames;
mod shares;
mod state;
mod strict;
mod summary;
mod unseen;

pub use blocks::BlockStream;
pub use options::{DefaultTime, StreamOptions};
pub use outcome::{Outcome, Output, Problem, ProblemKind};
pub use prepare::{Prepared, Preparer};
pub use state::Stream;
