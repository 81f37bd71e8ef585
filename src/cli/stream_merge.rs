//! Merges the events of several inputs by their times. Equal times go in the order of the inputs.
//!
//! A file is opened only when the merge reaches its first event, so a year of daily logs needs few open files.
//! A pipe is waited for, since its next event may be the earliest. Only where the events are of the present, and it has
//! been quiet for the idle time, do the others go on without it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::events::stream::{BlockStream, EventQueue, Preparer};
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
    /// Each input is here once it has been opened.
    inputs: Vec<Option<MergedInput>>,
    turns: BinaryHeap<Reverse<Turn>>,
    /// The numbers of the pipes that have no event in their queue.
    quiet: Vec<usize>,
}

pub fn merge_inputs(runner: &mut StreamRunner<'_>) -> Result<(), CommandError> {
    runner.stream.begin_merging();
    runner.input.listen_for_signals();
    // Each input would have a pool of its own, and the one thread that matches could not keep up with them.
    runner.input.reader = runner.input.reader.clone().threads(1);
    let sources = runner.input.inputs.clone();
    let first_turn =
        |(number, source)| Reverse((start_of(source, runner).unwrap_or(Timestamp::MIN), number));
    let turns = sources.iter().enumerate().map(first_turn).collect();
    let mut merge = Merge {
        runner,
        inputs: sources.iter().map(|_| None).collect(),
        turns,
        quiet: Vec::new(),
    };
    let are_files = sources.iter().all(is_file);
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
            None => merge.open(number, &sources[number]),
        }
        merge.refill(number, Duration::ZERO)?;
    }
}

fn is_file(source: &Input) -> bool {
    matches!(source, Input::File(path) if path.is_file())
}

/// The earliest time at the start of a file. What is wrong with the file is reported when it is read in earnest.
fn start_of(source: &Input, runner: &mut StreamRunner<'_>) -> Option<Timestamp> {
    if !is_file(source) {
        return None;
    }
    let reader = runner.input.reader.clone().progress(Arc::default());
    let opened = reader.open(source).ok()?;
    let preparer = runner.stream.preparer(&opened);
    opened.run(preparer).ok()?.next()?.output.earliest()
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
                None => _ = self.runner.input.open(&sources[number]),
            }
        }
    }

    fn open(&mut self, number: usize, source: &Input) {
        let Some(opened) = self.runner.input.open(source) else {
            return;
        };
        let is_live = opened.is_live();
        let preparer = self.runner.stream.preparer(&opened);
        let batches = self.runner.input.run(opened, &preparer);
        self.inputs[number] = Some(MergedInput {
            queue: EventQueue::new(is_live),
            batches: batches.map(|batches| TimedBatches::new(batches, is_live)),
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
                    let block = self.runner.input.account(batch);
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
