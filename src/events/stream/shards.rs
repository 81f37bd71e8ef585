//! Splits a stream's keys into shards, so that the threads that read records can match them too.
//!
//! Where no key's events can affect another's, a stream becomes 16 shards, each a whole stream with its own processor.
//! A block of records goes through three stages:
//!
//! 1. **Partition.** The thread that reads the block hashes each event's key, and its `Partitioner` puts the event in
//!    that shard's batch. At the end of the block, every shard's inbox gets a batch, even an empty one, so that all
//!    clocks move alike.
//! 2. **Match.** A shard takes its batches in the order of their blocks, and stops where the next has not come. One
//!    thread at a time works a shard, and as far as possible always the same one, since moving runs between cores can
//!    cost as much as matching them. Each batch leaves its result in the block's `ShardedBlock`.
//! 3. **Merge.** The thread that writes works whatever is left of the block, and sorts the shards' outputs by their
//!    `MergeOrder` into the order that one processor would give.
//!
//! A shard pauses between two events while it holds too much output. The thread that writes then merges the block in
//! parts: it passes on all that comes before the point which every shard has reached, and lets the shards go on.
//!
//! Shards add up their runs only between blocks. They are not used with a low limit on runs, nor where any snapshot
//! is taken.

use std::hash::BuildHasher;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, ThreadId};

use foldhash::HashMap;
use foldhash::quality::FixedState;
use itertools::Itertools;
use jiff::Timestamp;

use super::batch::{BatchCursor, EventBatch};
use super::plan::Plan;
use super::state::EventRange;
use super::{PreparedBlock, Stream, StreamOutcome};
use crate::events::Layout;
use crate::events::pattern::Fields;
use crate::input::OUTPUT_BYTES;
use crate::spec::queries::TimeSource;
use crate::syntax::{Diagnostic, Within};

const SHARDS: usize = 16;

/// Shards count their runs together only from block to block, which is too coarse for a lower limit.
const LEAST_LIMIT: usize = 100_000;

pub(super) struct Shards {
    each: [Mutex<Shard>; SHARDS],
    /// The events that each shard has yet to take, by the number of their block among those of all inputs.
    inboxes: [Mutex<HashMap<u64, ShardTask>>; SHARDS],
    /// The size of each shard's results that wait to be merged.
    unmerged: [AtomicUsize; SHARDS],
    max_runs: usize,
}

/// One shard's events of one block, and what has come of them so far.
struct ShardTask {
    events: EventBatch,
    cursor: BatchCursor,
    sharded: Arc<ShardedBlock>,
    outcome: StreamOutcome,
}

pub(super) struct Shard {
    pub stream: Stream,
    /// How many blocks it has taken, and how many records those had.
    blocks: u64,
    records: u64,
    latest: Option<Timestamp>,
    /// The task in which its outcome became full.
    paused: Option<ShardTask>,
}

/// One block on its way through the shards.
pub(super) struct ShardedBlock {
    input: Option<Arc<str>>,
    records: u64,
    latest: Option<Timestamp>,
    now: Timestamp,
    results: Mutex<Vec<ShardResult>>,
}

/// What came of a block in one shard.
struct ShardResult {
    shard: usize,
    outcome: StreamOutcome,
    /// What it has added to the shard's `unmerged`.
    bytes: usize,
    /// The runs that it then held, unless they were too many.
    runs: Result<usize, Diagnostic>,
}

/// Sorts the events that one thread reads into a batch for each shard.
#[derive(Clone)]
pub(super) struct Partitioner {
    shards: Arc<Shards>,
    earlier_blocks: u64,
    /// The threads that have read a block, which divide the shards among them. Live input has no such list, since a
    /// thread may be idle there.
    threads: Option<Arc<Mutex<Vec<ThreadId>>>>,
    batches: [EventBatch; SHARDS],
    spare: Vec<EventBatch>,
    key: Vec<u8>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a thread that matches has panicked")
}

impl Shards {
    /// Gives none where shards would not give just what one processor does.
    pub fn of(stream: &Stream) -> Option<Arc<Self>> {
        if stream.clock().is_some() || !are_keys_apart(&stream.plan) {
            return None;
        }
        let shard = || Shard {
            stream: stream.sibling(&stream.name),
            blocks: 0,
            records: 0,
            latest: None,
            paused: None,
        };
        let each = std::array::from_fn(|_| Mutex::new(shard()));
        Some(Arc::new(Shards {
            each,
            inboxes: Default::default(),
            unmerged: Default::default(),
            max_runs: stream.plan.options.max_runs,
        }))
    }

    pub fn partitioner(self: &Arc<Self>, earlier_blocks: u64, is_live: bool) -> Partitioner {
        let threads = if is_live { None } else { Some(Arc::default()) };
        Partitioner {
            shards: self.clone(),
            earlier_blocks,
            threads,
            batches: Default::default(),
            spare: Vec::new(),
            key: Vec::new(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = MutexGuard<'_, Shard>> {
        self.each.iter().map(lock)
    }

    /// Takes a shard through all the blocks that are ready for it, and leaves their memory in `spare`.
    fn work(&self, place: usize, spare: &mut Vec<EventBatch>) {
        let mut shard = lock(&self.each[place]);
        let next = |number| lock(&self.inboxes[place]).remove(&number);
        while self.unmerged[place].load(Ordering::Relaxed) < OUTPUT_BYTES
            && let Some(mut task) = shard.paused.take().or_else(|| next(shard.blocks))
        {
            if !shard.take(&mut task) {
                shard.paused = Some(task);
                return;
            }
            let ShardTask {
                mut events,
                sharded,
                outcome,
                ..
            } = task;
            let bytes = outcome.bytes();
            self.unmerged[place].fetch_add(bytes, Ordering::Relaxed);
            lock(&sharded.results).push(ShardResult {
                shard: place,
                outcome,
                bytes,
                runs: shard.end_block(&sharded),
            });
            events.clear();
            if spare.len() < 2 * SHARDS {
                spare.push(events);
            }
        }
    }

    /// Gives `emit` what came of a block, in order, doing what is left to do. Says why the stream cannot go on, if so.
    pub fn collect(
        &self,
        sharded: &ShardedBlock,
        mut outcome: StreamOutcome,
        mut emit: impl FnMut(StreamOutcome) -> ControlFlow<()>,
    ) -> Option<Diagnostic> {
        while !sharded.is_complete() {
            for place in 0..SHARDS {
                self.work(place, &mut Vec::new());
            }
            let Some((part, fatal_error)) = self.take_settled(sharded) else {
                continue;
            };
            if emit(part).is_break() || fatal_error.is_some() {
                return fatal_error;
            }
        }
        let mut held = Vec::with_capacity(SHARDS);
        let mut stops = Vec::new();
        for result in lock(&sharded.results)
            .drain(..)
            .sorted_by_key(|result| result.shard)
        {
            self.unmerged[result.shard].fetch_sub(result.bytes, Ordering::Relaxed);
            match result.runs {
                Ok(runs) => held.push(runs),
                Err(fatal_error) => stops.push((result.outcome.order, fatal_error)),
            }
            outcome.append(result.outcome, 0);
        }
        let (last, fatal_error) = stops.into_iter().min_by_key(|(order, _)| *order).unzip();
        outcome.sort(last);
        _ = emit(outcome);
        fatal_error.or_else(|| self.excess(&held))
    }

    /// If shards have paused in the oldest block, takes out all of it that nothing can still come before.
    /// A shard's fatal error comes with it, once all before that is taken.
    fn take_settled(&self, sharded: &ShardedBlock) -> Option<(StreamOutcome, Option<Diagnostic>)> {
        if sharded.is_complete() {
            return None;
        }
        let mut shards = self.all().collect_vec();
        let mut results = lock(&sharded.results);
        let mut outcomes = shards
            .iter_mut()
            .filter_map(|shard| shard.paused.as_mut())
            .filter(|task| std::ptr::eq(&*task.sharded, sharded))
            .map(|task| &mut task.outcome)
            .collect_vec();
        let reached = |outcome: &StreamOutcome| outcome.last_order().unwrap_or(outcome.order);
        let settled = outcomes.iter().map(|outcome| reached(outcome)).min()?;
        let stop = results
            .iter()
            .filter_map(|result| Some((result.outcome.order, result.runs.clone().err()?)))
            .filter(|(order, _)| *order <= settled)
            .min_by_key(|(order, _)| *order);
        let (last, fatal_error) = stop.unzip();
        outcomes.extend(results.iter_mut().map(|result| &mut result.outcome));
        let mut part = StreamOutcome::default();
        for outcome in outcomes {
            part.append(outcome.take_through(last.unwrap_or(settled)), 0);
        }
        part.sort(None);
        Some((part, fatal_error))
    }

    /// `runs` are what each shard held at the end of one block, which is the only instant that they all know.
    fn excess(&self, runs: &[usize]) -> Option<Diagnostic> {
        if runs.iter().sum::<usize>() <= self.max_runs {
            return None;
        }
        let fullest = runs.iter().position_max()?;
        let stream = &mut lock(&self.each[fullest]).stream;
        Some(
            stream
                .check()
                .err()
                .unwrap_or_else(|| stream.processor.excess()),
        )
    }

    /// Moves every shard's clock, as [`Stream::advance`] does.
    pub fn advance(&self, now: Timestamp) -> StreamOutcome {
        let mut outcome = StreamOutcome::default();
        let mut shards = self.all().collect_vec();
        // A block that has just come is some way through them, and the input is not idle after all.
        let is_busy = self.inboxes.iter().any(|inbox| !lock(inbox).is_empty())
            || shards.iter().any(|shard| shard.paused.is_some());
        if !is_busy {
            for shard in &mut shards {
                shard
                    .stream
                    .writing_to(&mut outcome, |stream| stream.advance(now));
            }
        }
        outcome.sort(None);
        outcome
    }

    /// Ends the input, as [`Stream::finish`] does.
    pub fn finish(&self, drains: bool) -> StreamOutcome {
        let mut outcome = StreamOutcome::default();
        for mut shard in self.all() {
            let latest = shard.latest;
            shard.stream.writing_to(&mut outcome, |stream| {
                if let Some(latest) = latest {
                    stream.advance(latest);
                }
                stream.finish(drains);
            });
        }
        outcome.sort(None);
        outcome
    }
}

impl Shard {
    /// Takes the events of a block, and says whether it came to their end before its outcome was full.
    fn take(&mut self, task: &mut ShardTask) -> bool {
        let ShardTask {
            events,
            cursor,
            sharded,
            outcome,
        } = task;
        let Some(input) = &sharded.input else {
            return true;
        };
        let now = self.stream.plan.fixed_time.unwrap_or(sharded.now);
        let mut is_through = false;
        self.stream.writing_to(outcome, |stream| {
            let range = EventRange {
                given: Some(now),
                pauses: true,
                ..EventRange::new(events, cursor, input, self.records)
            };
            stream.take(range, None);
            is_through = events.rest(*cursor).len() == 0 || stream.fatal_error.is_some();
            if is_through {
                stream.run(|processor, host| {
                    processor.allow_for(sharded.latest.unwrap_or(now), host)
                });
            }
        });
        is_through
    }

    /// Gives the runs that it holds after a block, unless they were too many.
    fn end_block(&mut self, sharded: &ShardedBlock) -> Result<usize, Diagnostic> {
        self.blocks += 1;
        self.records += sharded.records;
        self.latest = sharded.latest.max(self.latest);
        let stream = &mut self.stream;
        // The other shards go on to the same point, and may each come to hold as much.
        stream
            .check()
            .map(|()| stream.runs())
            .inspect_err(|_| stream.processor.matchers.clear())
    }
}

impl ShardedBlock {
    pub fn is_complete(&self) -> bool {
        lock(&self.results).len() == SHARDS
    }
}

impl Partitioner {
    /// The batch of the shard that an event's key belongs to.
    #[inline(always)]
    pub fn batch_for(
        &mut self,
        layout: &Layout,
        fields: &Fields<'_>,
        place: u64,
    ) -> &mut EventBatch {
        let Some(named) = layout.patterns.first() else {
            return &mut self.batches[place as usize % SHARDS];
        };
        named.pattern.write_key(
            &Fields {
                columns: Some(&layout.columns[0]),
                ..*fields
            },
            &mut self.key,
        );
        &mut self.batches[FixedState::default().hash_one(&self.key[..]) as usize % SHARDS]
    }

    /// Gives the events of a block to the shards, and works those that are this thread's.
    pub fn distribute(&mut self, number: u64, block: &PreparedBlock) -> Arc<ShardedBlock> {
        let PreparedBlock {
            ref input,
            records,
            latest,
            ..
        } = *block;
        let sharded = ShardedBlock {
            input: input.clone(),
            records,
            latest,
            now: Timestamp::now(),
            results: Mutex::default(),
        };
        let sharded = Arc::new(sharded);
        for (inbox, batch) in self.shards.inboxes.iter().zip(&mut self.batches) {
            let events = std::mem::replace(batch, self.spare.pop().unwrap_or_default());
            let task = ShardTask {
                events,
                cursor: BatchCursor::default(),
                sharded: sharded.clone(),
                outcome: StreamOutcome::default(),
            };
            lock(inbox).insert(self.earlier_blocks + number, task);
        }
        let (thread_index, thread_count) = self
            .threads
            .as_deref()
            .map_or((0, 1), |threads| index_among(&mut lock(threads)));
        for place in (thread_index..SHARDS).step_by(thread_count) {
            self.shards.work(place, &mut self.spare);
        }
        sharded
    }
}

/// This thread's index among the threads, and their number.
fn index_among(threads: &mut Vec<ThreadId>) -> (usize, usize) {
    let own = thread::current().id();
    if !threads.contains(&own) {
        threads.push(own);
    }
    (
        threads.iter().take_while(|other| **other != own).count(),
        threads.len(),
    )
}

/// Whether nothing that one key's events do can be seen in another's, but for the clock.
fn are_keys_apart(plan: &Plan) -> bool {
    let Plan {
        engine,
        options,
        layout,
        events,
        ..
    } = plan;
    let patterns = || layout.patterns.iter().map(|named| &named.pattern);
    let counts_events =
        patterns().any(|pattern| matches!(pattern.within, Some((Within::Events(_), _))));
    let is_engine_plain = engine.as_ref().is_none_or(|engine| {
        !engine.spec().has_effects()
            && !engine
                .spec()
                .symbols()
                .sent()
                .any(|name| engine.spec().observed().contains(&name.text))
    });
    plan.is_stateful()
        && is_engine_plain
        && layout.statements.is_empty()
        && patterns().all(|pattern| pattern.keeps_keys_apart())
        && patterns().map(|pattern| pattern.key_paths().collect_vec()).all_equal()
        && events.time != Some(TimeSource::Arrival)
        // Which events are refused depends on those of every key.
        && options.max_jump.is_none()
        // Such windows are drained in the order of their first events, which positions do not tell after reordering.
        && (!counts_events || plan.bounds().lateness.is_zero())
        && !(options.traces || options.is_strict || options.suspends_keys || options.max_runs < LEAST_LIMIT)
}
