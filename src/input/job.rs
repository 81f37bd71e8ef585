//! What a command does with each record.

use std::cell::LazyCell;

use super::error::ReadError;
use super::oddities::Oddities;
use super::record::Record;

/// The bad records of a block that are described; the rest are only counted.
const DESCRIBED: usize = 20;

/// The size at which output is passed on, though its block has more records.
pub(crate) const OUTPUT_BYTES: usize = 2 << 20;

/// Work on single records, which runs on several threads at once. Each has its own clone of the job.
pub trait Job: Clone + Send + 'static {
    /// What a block of records comes to.
    type Output: Default + Send + 'static;

    /// The paths of object keys that [`Record::slot`] is to give, by their index here.
    fn paths(&self) -> Vec<Vec<String>> {
        Vec::new()
    }

    /// Whether the job looks at no value but those at its paths. If so, an ambiguous cell in another column of
    /// a table is no error.
    fn reads_only_paths(&self) -> bool {
        false
    }

    /// Takes the next good record of a block.
    fn visit(&mut self, record: &Record<'_>, output: &mut Self::Output) -> Result<(), JobError>;

    /// Whether the output is so large that it should be passed on now. The rest of the block then makes another batch.
    fn is_full(&self, _output: &Self::Output) -> bool {
        false
    }

    /// About how much memory an output takes, which bounds how far other files are read ahead. With none, it is taken
    /// to be as large as its block.
    fn output_bytes(&self, _output: &Self::Output) -> Option<usize> {
        None
    }

    /// Whether the caller may want no more of the input after this output, so that it is not worth reading ahead.
    fn may_suffice(&self, _output: &Self::Output) -> bool {
        false
    }

    /// Takes the next bad record of a block, whether the reader or `visit` has refused it. Describing it is slow.
    fn refused(&mut self, _describe: impl FnOnce() -> ReadError, _output: &mut Self::Output) {}

    /// Ends a block, on the thread that visited it. An input's blocks are numbered from 0, with none left out.
    fn end_block(&mut self, _number: u64, _output: &mut Self::Output) {}
}

/// Why a job could not take a record.
#[derive(Clone, Debug)]
pub enum JobError {
    /// The record is bad, and the job goes on with the next.
    Bad(String),
    /// The input is to be read no further.
    End(String),
}

/// What came of one block of records, or of a part of it whose output was [full](Job::is_full).
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Batch<T> {
    /// The job's result.
    pub output: T,
    /// The number of records that the job took.
    pub records: u64,
    /// The first 20 bad records.
    pub bad: Vec<ReadError>,
    /// The number of bad records after those.
    pub more_bad: u64,
    /// Whether lines that were bad as NDJSON look like another format.
    pub fits_other_format: bool,
    /// Why the input ends early, after this block's records.
    pub end: Option<ReadError>,
    pub(crate) path_status: PathStatus,
    pub(crate) oddities: Oddities,
    /// See [`Job::output_bytes`].
    pub(super) output_bytes: usize,
    /// See [`Job::may_suffice`].
    pub(super) may_suffice: bool,
}

/// Whether an input's documents have the path that its records lie under.
#[derive(Debug, Default)]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) enum PathStatus {
    #[default]
    Unknown,
    Found,
    /// Live input gives this warning once.
    AbsentSoFar(ReadError),
    /// That is why the input ends with an error.
    Absent,
}

impl<T: Default> Batch<T> {
    /// Whether something is wrong that leaves records of the input unread.
    #[cfg(feature = "cli")]
    pub(crate) fn is_cut_short(&self) -> bool {
        let is_whole = matches!(self.path_status, PathStatus::Absent);
        !is_whole && self.end.as_ref().is_some_and(|end| !end.is_interruption())
    }

    pub(super) fn ending(error: ReadError) -> Self {
        Batch {
            end: Some(error),
            ..Batch::default()
        }
    }

    /// Notes what the job says of its output, which came of a block of this size.
    pub(super) fn assess(&mut self, job: &impl Job<Output = T>, block_bytes: usize) {
        self.output_bytes = job.output_bytes(&self.output).unwrap_or(block_bytes);
        self.may_suffice = job.may_suffice(&self.output);
    }

    #[cold]
    pub(super) fn refuse(
        &mut self,
        job: &mut impl Job<Output = T>,
        describe: impl FnOnce() -> ReadError,
    ) {
        let error = LazyCell::new(describe);
        job.refused(|| ReadError::clone(&error), &mut self.output);
        if self.bad.len() < DESCRIBED {
            self.bad.push(ReadError::clone(&error));
        } else {
            self.more_bad += 1;
        }
    }
}
