//! A stream that is given the records of files and pipes a block at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::shards::{ShardedBlock, Shards};
use super::summary::{summarise, unhandled};
use super::{PreparedBlock, Preparer, Stream, StreamOutcome};
use crate::input::InputFormat;
use crate::record::Opened;
use crate::syntax::Diagnostic;

/// How many blocks of a file may wait for the threads that their shards belong to.
const MOST_UNDER_WAY: usize = 32;

/// A [`Stream`] that works on every core. Its outcome is as if the records had been pushed one at a time.
///
/// ```
/// use verdict::record::Reader;
/// use verdict::stream::{BlockStream, Stream, StreamOptions};
/// use verdict::{Scope, Source};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("doors.csv");
/// # std::fs::write(&path, "type,door\nopen,7\nopen,7\n")?;
/// let pattern = Source::new("pattern", "SEQ(open a, ~(shut s), open b) WHERE [door] RETURN b.door");
/// let mut stream = BlockStream::from(Stream::matching(&pattern, &Scope::default(), StreamOptions::default())?);
///
/// let input = Reader::default().open(&path.into())?;
/// let preparer = stream.preparer(&input);
/// for batch in input.run(preparer)? {
///     stream.take(batch.output);
/// }
/// stream.finish(false);
/// assert_eq!(stream.outcome().text(), b"7\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct BlockStream {
    stream: Stream,
    /// Where there are shards, they hold the runs and the stream has none.
    shards: Option<Arc<Shards>>,
    /// The blocks that were taken and that some shard may have yet to work, each with its outcome so far.
    under_way: VecDeque<(Arc<ShardedBlock>, StreamOutcome)>,
    /// How many blocks have gone to the shards.
    sharded_blocks: u64,
    is_live: bool,
    /// The position of the next record.
    position: u64,
    /// Whether any record was of a type that a rule is for.
    is_handled: bool,
}

impl From<Stream> for BlockStream {
    fn from(stream: Stream) -> Self {
        let shards = Shards::of(&stream);
        let under_way = VecDeque::new();
        BlockStream {
            stream,
            shards,
            under_way,
            sharded_blocks: 0,
            is_live: false,
            position: 0,
            is_handled: false,
        }
    }
}

impl BlockStream {
    /// The job that readies the records of the next input. All blocks of the last must have been taken.
    pub fn preparer(&mut self, input: &Opened) -> Preparer {
        self.is_live = input.is_live();
        let is_table = matches!(input.format(), InputFormat::Csv | InputFormat::Tsv);
        let mut preparer = Preparer::new(self.stream.plan.clone(), is_table, self.is_live);
        preparer.is_lean = !self.stream.plan.needs_whole_events();
        preparer.partitioner = self
            .shards
            .as_ref()
            .map(|shards| shards.partitioner(self.sharded_blocks, self.is_live));
        preparer
    }

    /// Takes the next block of records. Their positions count up from 0, through all blocks.
    ///
    /// The outcome of a file's block may come only with a later one, or with [`catch_up`](Self::catch_up).
    pub fn take(
        &mut self,
        PreparedBlock {
            outcome,
            records,
            input,
            kinds,
            is_handled,
            mut events,
            sharded,
            ..
        }: PreparedBlock,
    ) {
        let stream = &mut self.stream;
        if stream.fatal_error.is_some() {
            return;
        }
        stream.kinds.extend(kinds);
        self.is_handled |= is_handled;
        if let Some(sharded) = sharded {
            self.sharded_blocks += 1;
            self.under_way.push_back((sharded, outcome));
            self.collect(if self.is_live { 0 } else { MOST_UNDER_WAY });
        } else {
            stream.outcome.append(outcome, self.position);
            stream.stop_if_doubtful();
            if let Some(input) = input
                && stream.is_stateful()
            {
                stream.take(&events, &input, self.position, None);
                events.clear();
                if let Ok(mut spare) = stream.plan.spare_events.lock() {
                    spare.push(events);
                }
            }
        }
        self.position += records;
    }

    /// Completes the outcome of every block that was taken.
    pub fn catch_up(&mut self) {
        self.collect(0);
    }

    /// Adds the outcomes of the blocks that are through their shards, and of more until only `most` are left.
    fn collect(&mut self, most: usize) {
        while let (Some(shards), None, waiting) =
            (&self.shards, &self.stream.fatal_error, self.under_way.len())
            && let Some((sharded, mut outcome)) = self
                .under_way
                .pop_front_if(|(sharded, _)| waiting > most || sharded.is_complete())
        {
            self.stream.fatal_error = shards.collect(&sharded, &mut outcome);
            self.stream.outcome.append(outcome, 0);
        }
    }

    /// Whether it must [`tick`](Self::tick) while live input is idle.
    pub fn follows_wall_clock(&self) -> bool {
        self.shards.is_none() && self.stream.is_stateful() && self.stream.is_on_arrival()
    }

    /// When a tick will next have an outcome.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.stream.next_due()
    }

    /// Moves its clock to the wall's, if it follows that.
    pub fn tick(&mut self) {
        if self.follows_wall_clock() {
            self.stream.advance(Timestamp::now());
        }
    }

    /// As [`Stream::finish`].
    pub fn finish(&mut self, drains: bool) {
        self.catch_up();
        self.tick();
        match &self.shards {
            Some(shards) if self.stream.fatal_error.is_none() => {
                self.stream.outcome.append(shards.finish(drains), 0);
                self.stream.fatal_error = shards.all().find_map(|shard| shard.stream.check().err());
            }
            _ => self.stream.finish(drains),
        }
    }

    /// As [`Stream::outcome`].
    pub fn outcome(&mut self) -> StreamOutcome {
        self.stream.outcome()
    }

    /// As [`Stream::check`].
    pub fn check(&self) -> Result<(), Diagnostic> {
        self.stream.check()
    }

    /// The warnings for the end of the input: pending matches, events without a key, and types that no record had.
    pub fn summary(&self) -> Vec<Diagnostic> {
        let shards = self
            .shards
            .iter()
            .flat_map(|shards| shards.all())
            .collect_vec();
        let streams = shards
            .iter()
            .map(|shard| &shard.stream)
            .chain([&self.stream]);
        let Stream { plan, kinds, .. } = &self.stream;
        if plan.has_only_rules() && self.position > 0 && !self.is_handled {
            return vec![unhandled(plan)];
        }
        summarise(
            plan,
            kinds,
            &streams.map(|stream| &stream.processor).collect_vec(),
        )
    }
}
