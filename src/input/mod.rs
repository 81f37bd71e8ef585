//! Reads records, of every format, and runs a job on them in parallel.
//!
//! An input passes through these stages:
//!
//! 1. `bytes` reads it, unpacks it (`packing`) and decodes it to UTF-8.
//! 2. `cutter` cuts the bytes into blocks of whole records. The format says where a record ends.
//! 3. `worker` has the format parse a block, and gives each [`Record`] to the [`Job`].
//! 4. `pipeline` runs the first three on several threads, and puts the results back in order.
//!
//! [`Reader`] sets them up, and `queue` does so for several inputs at once.
//! Only `formats` knows how a format is written, and nothing here evaluates a rule.
//! `each` takes the records from under a path. `positions` reads a file a second time, to tell where a value is written.

mod advice;
mod block;
mod bytes;
mod cutter;
mod each;
mod error;
mod formats;
mod heading;
mod interrupt;
mod job;
mod metadata;
mod oddities;
mod options;
mod origin;
mod oversized;
mod packing;
mod pipeline;
mod positions;
#[cfg(feature = "cli")]
mod queue;
mod reader;
mod record;
mod single;
mod worker;

pub use each::EachPath;
pub(crate) use each::{advise_on_absent, advise_on_list};
pub use error::ReadError;
pub use formats::InputFormat;
pub use formats::csv::Delimiter;
pub(crate) use formats::csv::{CellUse, is_named_like};
pub use formats::logs::LinePattern;
pub use heading::Heading;
pub(crate) use job::OUTPUT_BYTES;
#[cfg(feature = "cli")]
pub(crate) use job::PathStatus;
pub use job::{Batch, Job, JobError};
pub(crate) use metadata::{Metadata, add_missing};
#[cfg(feature = "cli")]
pub(crate) use oddities::Oddities;
pub(crate) use origin::format_named_by;
pub use origin::{Encoding, Input};
#[cfg(feature = "cli")]
pub(crate) use origin::{RotatedName, is_named_packed};
pub use pipeline::Batches;
pub use positions::{Excerpt, PathStep, Position, Positions};
#[cfg(feature = "cli")]
pub(crate) use queue::{InputQueue, JobMaker, QueuedInput};
pub use reader::{Opened, Reader};
pub use record::Record;
pub(crate) use record::Scanned;
#[cfg(feature = "serve")]
pub(crate) use single::split_json;
pub(crate) use single::{SingleJson, error_in};
