//! Lets a stream take the events of several inputs in turn, so that they can be merged by their times.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::batch::{BatchCursor, BatchEntry, EventBatch};
use super::outcome::PartSink;
use super::state::EventRange;
use super::{BlockStream, PreparedBlock};

/// How many events after a jump in time are searched for one that shows the jump to be a mistake.
const LOOKAHEAD: usize = 16;

/// The events of one input that the stream has yet to take.
#[derive(Default)]
pub(crate) struct EventQueue {
    batches: VecDeque<QueuedBatch>,
    is_live: bool,
}

struct QueuedBatch {
    events: EventBatch,
    cursor: BatchCursor,
    input: Arc<str>,
}

impl EventQueue {
    pub fn new(is_live: bool) -> Self {
        EventQueue {
            batches: VecDeque::new(),
            is_live,
        }
    }

    /// Whether it needs another block to tell when its turn is. A pipe is never waited for just to look ahead.
    pub fn is_short(&self) -> bool {
        let wanted = if self.is_live { 1 } else { LOOKAHEAD };
        let lengths = self
            .batches
            .iter()
            .map(|batch| batch.events.rest(batch.cursor).len());
        lengths.sum::<usize>() < wanted
    }

    /// The input and the line of its next event.
    pub fn next_place(&self) -> Option<(&Arc<str>, u64)> {
        self.batches.iter().find_map(|batch| {
            let entry = batch.events.rest(batch.cursor).next()?;
            Some((&batch.input, entry.line))
        })
    }

    fn entries(&self) -> impl Iterator<Item = &BatchEntry> {
        self.batches
            .iter()
            .flat_map(|batch| batch.events.rest(batch.cursor))
    }

    /// The time of its next event. If those just after that are earlier by more than `max_jump`, it is theirs, so
    /// that a wild time does not hold them back until they are late.
    fn turn(
        &self,
        max_jump: Option<SignedDuration>,
        clock: Option<Timestamp>,
    ) -> Option<Timestamp> {
        let next = self.entries().next()?.time;
        let Some(most) = max_jump else {
            return Some(next);
        };
        let is_far_before = |time: &Timestamp| next.duration_since(*time) > most;
        let mut times = self.entries().take(LOOKAHEAD).map(|entry| entry.time);
        let earlier = times.find(|time| is_far_before(time) && Some(*time) >= clock);
        Some(earlier.unwrap_or(next))
    }
}

impl BlockStream {
    /// Readies a new stream for inputs that are read at the same time. Shards must know the order of their blocks.
    pub(crate) fn give_up_shards(&mut self) {
        self.shards = None;
    }

    /// Adds the events of an input's next block to its queue.
    pub(crate) fn enqueue(&mut self, block: PreparedBlock, queue: &mut EventQueue) {
        self.stream.kinds.extend(block.kinds);
        self.is_handled |= block.is_handled;
        self.stream.outcome.append(block.outcome, self.position);
        if let Some(input) = block.input {
            queue.batches.push_back(QueuedBatch {
                events: block.events,
                cursor: BatchCursor::default(),
                input,
            });
        }
    }

    /// The time by which a queue's next event is to be merged; none if the queue is empty.
    pub(crate) fn turn_of(&self, queue: &EventQueue) -> Option<Timestamp> {
        queue.turn(self.stream.plan.options.max_jump, self.stream.clock())
    }

    /// Takes a queue's next event, and those after it in its batch for as long as `is_its_turn` holds for their times.
    pub(crate) fn take_from(
        &mut self,
        queue: &mut EventQueue,
        is_its_turn: impl Fn(Timestamp) -> bool,
        sink: PartSink<'_>,
    ) {
        let Some(QueuedBatch {
            events,
            cursor,
            input,
        }) = queue.batches.front_mut()
        else {
            return;
        };
        let mut entries = events.rest(*cursor);
        let place = entries.next().map_or(0, |entry| entry.place);
        let most = 1 + entries.take_while(|entry| is_its_turn(entry.time)).count();
        let range = EventRange {
            most,
            ..EventRange::new(events, cursor, input, self.position - place)
        };
        self.take_events(range, sink);
        self.position += most as u64;
        if events.rest(*cursor).len() == 0 {
            queue.batches.pop_front();
        }
        if queue.is_live {
            self.note_arrival();
        }
    }

    /// Whether it will take no more events. [`check`](Self::check) says why.
    pub(crate) fn has_stopped(&self) -> bool {
        self.stream.fatal_error.is_some()
    }
}

impl PreparedBlock {
    /// The earliest time among its events.
    pub(crate) fn earliest(&self) -> Option<Timestamp> {
        self.events
            .rest(BatchCursor::default())
            .map(|entry| entry.time)
            .min()
    }
}
