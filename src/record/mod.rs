//! Records: one reader for every format, jobs that run on them in parallel, and what the commands make of them.
//!
//! A [`Reader`] opens an [`Input`] and runs a [`Job`] on its [`Record`]s. The results come back as [`Batch`]es,
//! in input order. A job can hold a [`RecordQuery`], which evaluates a rule on each record and tallies its
//! [`Doubts`]. [`Stats`], [`Folder`], [`Schema`] and [`diff`] total, split, describe and compare records.

mod diff;
#[cfg(feature = "cli")]
mod diff_inputs;
mod doubts;
mod dropped_keys;
mod folder;
pub(crate) mod grid;
mod groups;
pub(crate) mod kept;
mod path;
mod query;
pub(crate) mod rule;
mod schema;
pub(crate) mod scope;
mod stats;
pub(crate) mod this;

pub use diff::{DiffLeaf, LeafChange, diff};
#[cfg(feature = "cli")]
pub(crate) use diff_inputs::diff_inputs;
pub(crate) use doubts::DoubtObserver;
pub use doubts::Doubts;
pub use folder::{Folder, SplitFile, SplitRecords};
pub use groups::Groups;
pub(crate) use path::RecordPath;
pub use query::RecordQuery;
pub(crate) use query::is_worth_searching;
pub use schema::{Schema, SchemaField};
#[cfg(feature = "cli")]
pub(crate) use stats::{CountedBlock, MisplacedAggregates, ValueCounter, ValueCounts};
pub use stats::{Rows, Stats, StatsBlock, StatsBuilder, StatsJob, Totals};

pub use crate::input::{
    Batch, Batches, Delimiter, EachPath, Encoding, Excerpt, Heading, Input, InputFormat, Job,
    JobError, LinePattern, Opened, PathStep, Position, Positions, ReadError, Reader, Record,
};
