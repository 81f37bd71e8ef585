//! A stream that is given the records of files and pipes a block at a time.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use itertools::Itertools;

use super::batch::BatchCursor;
use super::idle::IdleClock;
use super::outcome::PartSink;
use super::shards::{ShardedBlock, Shards};
use super::state::EventRange;
use super::summary::{summarise, unhandled};
use super::{PreparedBlock, Preparer, Stream, StreamOutcome};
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
    pub(super) stream: Stream,
    /// Where there are shards, they hold the runs and the stream has none.
    pub(super) shards: Option<Arc<Shards>>,
    /// The blocks that were taken and that some shard may have yet to work, each with its outcome so far.
    under_way: VecDeque<(Arc<ShardedBlock>, StreamOutcome)>,
    /// How many blocks have gone to the shards.
    sharded_blocks: u64,
    is_live: bool,
    /// The position of the next record.
    pub(super) position: u64,
    /// Whether any record was of a type that a rule is for.
    pub(super) is_handled: bool,
    /// Whether its state is to be saved, so that it goes on after this input.
    pub(super) is_saved: bool,
    pub(super) idle_clock: IdleClock,
}

impl From<Stream> for BlockStream {
    fn from(mut stream: Stream) -> Self {
        stream.salt_outcome();
        BlockStream {
            shards: Shards::of(&stream),
            stream,
            under_way: VecDeque::new(),
            sharded_blocks: 0,
            is_live: false,
            position: 0,
            is_handled: false,
            is_saved: false,
            idle_clock: IdleClock::default(),
        }
    }
}

impl BlockStream {
    /// The job that readies the records of the next input. All blocks of the last must have been taken.
    pub fn preparer(&mut self, input: &Opened) -> Preparer {
        self.begin_input(input.is_live());
        self.preparers()(input)
    }

    /// Makes the job for the next input, on any thread. Without shards, it does so for any input.
    pub(crate) fn preparers(&self) -> impl Fn(&Opened) -> Preparer + Send + Sync + use<> {
        let plan = self.stream.plan.clone();
        let is_lean = !self.is_saved && !plan.needs_whole_events();
        let shards = self.shards.clone();
        let earlier_blocks = self.sharded_blocks;
        move |input| {
            let is_table = input.format().is_table();
            let mut preparer = Preparer::new(plan.clone(), is_table, input.is_live());
            preparer.is_lean = is_lean;
            preparer.partitioner = shards
                .as_ref()
                .map(|shards| shards.partitioner(earlier_blocks, input.is_live()));
            preparer
        }
    }

    /// Says that the blocks of another input follow.
    pub(crate) fn begin_input(&mut self, is_live: bool) {
        self.is_live = is_live;
    }

    /// Whether a record's outcome may depend on the records before it.
    #[cfg(feature = "cli")]
    pub(crate) fn is_stateful(&self) -> bool {
        self.stream.is_stateful()
    }

    /// Whether preparing a record may make a call, which must not come before its input's turn.
    #[cfg(feature = "cli")]
    pub(crate) fn acts_in_preparing(&self) -> bool {
        !self.is_stateful() && self.stream.may_wait()
    }

    /// Takes the next block of records. Their positions count up from 0, through all blocks.
    ///
    /// The outcome of a file's block may come only with a later one, or with [`catch_up`](Self::catch_up).
    pub fn take(&mut self, block: PreparedBlock) {
        self.holding(|stream, sink| stream.take_into(block, sink));
    }

    /// Completes the outcome of every block that was taken.
    pub fn catch_up(&mut self) {
        self.holding(Self::catch_up_into);
    }

    /// Moves its clock as far as the time that has passed without input allows.
    pub fn tick(&mut self) {
        self.holding(Self::tick_into);
    }

    /// As [`Stream::finish`].
    pub fn finish(&mut self, drains: bool) {
        self.holding(|stream, sink| stream.finish_into(drains, sink));
    }

    /// Keeps in the outcome all that `work` passes on.
    fn holding(&mut self, work: impl FnOnce(&mut Self, PartSink<'_>)) {
        let mut held: Option<StreamOutcome> = None;
        work(self, &mut |part| {
            match &mut held {
                Some(held) => held.append(part, 0),
                None => held = Some(part),
            }
            ControlFlow::Continue(())
        });
        if let Some(mut held) = held {
            held.append(self.stream.outcome.take(), 0);
            self.stream.outcome = held;
        }
    }

    /// As [`take`](Self::take), but `sink` takes the outcome whenever that is large. A break stops the stream.
    pub fn take_into(&mut self, block: PreparedBlock, sink: PartSink<'_>) {
        let PreparedBlock {
            outcome,
            records,
            input,
            kinds,
            is_handled,
            mut events,
            sharded,
            ..
        } = block;
        if self.stream.fatal_error.is_some() {
            return;
        }
        self.stream.kinds.extend(kinds);
        self.is_handled |= is_handled;
        if let Some(sharded) = sharded {
            self.sharded_blocks += 1;
            self.under_way.push_back((sharded, outcome));
            self.collect(if self.is_live { 0 } else { MOST_UNDER_WAY }, sink);
        } else {
            self.stream.outcome.append(outcome, self.position);
            self.stream.stop_if_doubtful();
            if let Some(input) = input
                && self.stream.is_stateful()
            {
                let cursor = &mut BatchCursor::default();
                self.take_events(
                    EventRange::new(&events, cursor, &input, self.position),
                    sink,
                );
                events.clear();
                if let Ok(mut spare) = self.stream.plan.spare_events.lock() {
                    spare.push(events);
                }
            }
        }
        self.position += records;
        if self.is_live && records > 0 {
            self.note_arrival();
        }
    }

    pub(super) fn take_events(&mut self, range: EventRange<'_>, sink: PartSink<'_>) {
        if let Some(most) = self.stream.plan.options.max_jump
            && self.has_event_time()
        {
            self.stream.max_jump = Some(most.saturating_add(self.idle_clock.time_passed()));
        }
        self.stream.take(range, Some(sink));
    }

    /// As [`catch_up`](Self::catch_up), with a sink as for [`take_into`](Self::take_into).
    pub fn catch_up_into(&mut self, sink: PartSink<'_>) {
        self.collect(0, sink);
    }

    /// Adds the outcomes of the blocks that are through their shards, and of more until only `most` are left.
    fn collect(&mut self, most: usize, sink: PartSink<'_>) {
        while let (Some(shards), None, waiting) =
            (&self.shards, &self.stream.fatal_error, self.under_way.len())
            && let Some((sharded, outcome)) = self
                .under_way
                .pop_front_if(|(sharded, _)| waiting > most || sharded.is_complete())
        {
            let merged = &mut self.stream.outcome;
            self.stream.fatal_error = shards.collect(&sharded, outcome, |part| {
                merged.append(part, 0);
                if merged.is_full() {
                    merged.pass_on(sink);
                }
                match merged.stop {
                    Some(_) => ControlFlow::Break(()),
                    None => ControlFlow::Continue(()),
                }
            });
            self.stream.stop_if_doubtful();
        }
    }

    /// Whether its events have a time of their own.
    pub(crate) fn has_event_time(&self) -> bool {
        self.stream.plan.time_column.is_some()
    }

    /// As [`finish`](Self::finish), with a sink as for [`take_into`](Self::take_into).
    pub fn finish_into(&mut self, drains: bool, sink: PartSink<'_>) {
        self.catch_up_into(sink);
        if self.follows_wall_clock() {
            self.tick_into(sink);
        }
        match &self.shards {
            Some(shards) if self.stream.fatal_error.is_none() => {
                self.stream.outcome.append(shards.finish(drains), 0);
                self.stream.fatal_error = shards.all().find_map(|shard| shard.stream.check().err());
            }
            // The next run may bring events that come before those that wait.
            _ if self.is_saved && !drains => {}
            _ => self.stream.finish_into(drains, Some(sink)),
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
            self.is_saved,
        )
    }
}
