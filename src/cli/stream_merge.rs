//! Merges the events of several inputs by their times. Equal times go in the order of the inputs.
//!
//! A file is opened only as the merge nears its first event, so a year of daily logs needs few open files.
//! A pipe is waited for, since its next event may be the earliest. Only where the events are of the present, and it has
//! been quiet for the idle time, do the others go on without it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::events::stream::{BlockStream, EventQueue, Preparer};
use crate::input::InputQueue;
use crate::record::{Input, ReadError};
use itertools::Itertools;
use jiff::Timestamp;

use super::stream_runner::StreamRunner;
use super::timed_batches::{Awaited, TimedBatches};
use super::{CommandError, signals};

/// How long one quiet pipe is waited for before the others, and the clock, get their turn.
const POLL: Duration = Duration::from_millis(20);

/// An input's place in the merge: the time of its next event, and then its number.
type Turn = (Timestamp, usize);

struct MergedInput {
    queue: EventQueue,
    /// There are none once the input has ended.
    batches: Option<TimedBatches<Preparer>>,
    last_heard: Instant,
    /// Where a signal ended the reading, which is ahead of the events in the queue.
    interruption: Option<ReadError>,
}

struct Merge<'r, 'a> {
    runner: &'r mut StreamRunner<'a>,
    /// The inputs whose first turn is yet to come, in the order of those turns.
    unopened: InputQueue<Preparer>,
    /// Each input is here once it has been opened.
    inputs: Vec<Option<MergedInput>>,
    turns: BinaryHeap<Reverse<Turn>>,
    /// The numbers of the pipes that have no event in their queue.
    quiet: Vec<usize>,
}

pub fn merge_inputs(runner: &mut StreamRunner<'_>) -> Result<(), CommandError> {
    runner.stream.give_up_shards();
    runner.input.listen_for_signals();
    let sources = runner.input.inputs.clone();
    let first_turns = first_turns(&sources, runner);
    let in_order = first_turns.iter().sorted();
    let in_order = in_order.map(|(_, number)| sources[*number].clone());
    let preparers = Box::new(runner.stream.preparers());
    let mut merge = Merge {
        unopened: runner.input.queue_of(in_order.collect(), preparers),
        runner,
        inputs: sources.iter().map(|_| None).collect(),
        turns: first_turns.into_iter().map(Reverse).collect(),
        quiet: Vec::new(),
    };
    let are_files = sources.iter().all(Input::is_regular_file);
    loop {
        merge.wait_for_pipes()?;
        let Some(Reverse((time, number))) = merge.turns.pop() else {
            return merge.runner.flush();
        };
        // Files all end at one time, or what one of them has left unread would seem never to have happened.
        if are_files && signals::has_come() {
            merge.turns.push(Reverse((time, number)));
            merge.warn_of_unread(&sources);
            return merge.runner.flush();
        }
        match merge.inputs[number] {
            Some(_) => merge.take_events(number)?,
            None => merge.open(number),
        }
        merge.refill(number, Duration::ZERO)?;
    }
}

/// Each input's turn, by the earliest time at the start of a file. What is wrong with the file is reported when it is
/// read in earnest.
fn first_turns(sources: &[Input], runner: &StreamRunner<'_>) -> Vec<Turn> {
    let mut turns = (0..sources.len())
        .map(|number| (Timestamp::MIN, number))
        .collect_vec();
    let numbers = sources.iter().positions(Input::is_regular_file);
    let numbers = numbers.collect_vec();
    let files = numbers.iter().map(|&number| sources[number].clone());
    let reader = runner.input.reader.clone().progress(Arc::default());
    let batches = reader.first_batches(files.collect(), Box::new(runner.stream.preparers()));
    for (&number, batch) in numbers.iter().zip(batches) {
        if let Some(time) = batch.and_then(|batch| batch.output.earliest()) {
            turns[number].0 = time;
        }
    }
    turns
}

impl Merge<'_, '_> {
    /// Names the first line that was not taken of each input that has any left.
    fn warn_of_unread(&mut self, sources: &[Input]) {
        let unfinished = self.turns.iter().map(|Reverse((_, number))| *number);
        for number in unfinished.sorted() {
            let input = self.inputs[number].as_ref();
            match input.and_then(|input| input.queue.next_place()) {
                Some((name, line)) => {
                    let cause = "a signal ended the input here";
                    self.runner.input.warn(ReadError::new(name, line, cause));
                }
                // After a signal, this only warns that it was not read.
                None => _ = self.runner.input.admit(&sources[number]),
            }
        }
    }

    fn open(&mut self, number: usize) {
        let queued = self.unopened.next();
        let Some(input) = queued.and_then(|queued| self.runner.input.start(queued)) else {
            return;
        };
        let is_live = self.runner.input.is_live;
        // Each input would have a pool of its own, and the one thread that matches could not keep up with them.
        let batches = input.batches.on_one_thread();
        self.inputs[number] = Some(MergedInput {
            queue: EventQueue::new(is_live),
            batches: Some(TimedBatches::new(batches, is_live)),
            last_heard: Instant::now(),
            interruption: None,
        });
    }

    /// Takes an input's events until it is another's turn.
    fn take_events(&mut self, number: usize) -> Result<(), CommandError> {
        let Some(input) = &mut self.inputs[number] else {
            return Ok(());
        };
        let next = self.turns.peek();
        let is_its_turn = |time| next.is_none_or(|Reverse(next)| (time, number) < *next);
        self.runner
            .work(|stream, sink| stream.take_from(&mut input.queue, is_its_turn, sink))?;
        if self.runner.stream.has_stopped() {
            self.runner.flush()?;
        }
        Ok(())
    }

    /// Reads an input until its next turn is known. A pipe that brings nothing within `patience` is noted as quiet.
    fn refill(&mut self, number: usize, patience: Duration) -> Result<(), CommandError> {
        let Some(input) = &mut self.inputs[number] else {
            return Ok(());
        };
        while input.queue.is_short()
            && let Some(batches) = &mut input.batches
        {
            self.runner.flush()?;
            match batches.next(Some(patience)) {
                Awaited::Batch(mut batch) => {
                    if let Some(error) = batch.end.take_if(|error| error.is_interruption()) {
                        input.interruption = Some(error);
                    }
                    let block = self.runner.input.account(*batch);
                    self.runner.stream.enqueue(block, &mut input.queue);
                    input.last_heard = Instant::now();
                }
                Awaited::Ended => input.batches = None,
                Awaited::TimedOut => {
                    self.quiet.push(number);
                    return Ok(());
                }
            }
        }
        match self.runner.stream.turn_of(&input.queue) {
            Some(time) => self.turns.push(Reverse((time, number))),
            None => {
                if let Some(interruption) = &input.interruption {
                    self.runner.input.warn(interruption);
                }
                self.inputs[number] = None;
            }
        }
        Ok(())
    }

    /// Returns once the next turn may be taken, or every input has ended.
    fn wait_for_pipes(&mut self) -> Result<(), CommandError> {
        let mut patience = Duration::ZERO;
        while !self.quiet.is_empty() {
            for number in std::mem::take(&mut self.quiet) {
                self.refill(number, patience)?;
            }
            match self.turns.peek() {
                Some(&Reverse((_, number))) if self.inputs[number].is_none() => break,
                Some(&Reverse((time, _))) if self.may_pass_quiet_pipes(time) => break,
                Some(_) => {}
                None => self.runner.step(BlockStream::tick_into)?,
            }
            patience = POLL;
        }
        Ok(())
    }

    /// Whether an event with this time may go ahead of whatever the quiet pipes have yet to bring.
    fn may_pass_quiet_pipes(&self, time: Timestamp) -> bool {
        let stream = &self.runner.stream;
        let idle = stream.idle().unsigned_abs();
        let mut quiet = self.quiet.iter().flat_map(|&number| &self.inputs[number]);
        let are_idle = quiet.all(|input| input.last_heard.elapsed() >= idle);
        // The event may itself have waited for the idle time.
        let arrived_as = time.checked_add(idle).unwrap_or(Timestamp::MAX);
        are_idle && stream.is_present(arrived_as)
    }
}
