//! The batches of an input, with a limit on how long to wait for the next.

use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use crate::limits::THREAD_STACK_BYTES;
use crate::record::{Batch, Batches, Job};

pub enum TimedBatches<J: Job> {
    /// No wait is cut short, which suits a file.
    Direct(Box<Batches<J>>),
    /// Another thread waits for the input.
    Relayed(Receiver<Batch<J::Output>>),
}

pub enum Awaited<T> {
    Batch(Box<Batch<T>>),
    TimedOut,
    Ended,
}

impl<J: Job> TimedBatches<J> {
    pub fn new(mut batches: Batches<J>, may_time_out: bool) -> Self {
        if !may_time_out {
            return TimedBatches::Direct(Box::new(batches));
        }
        let (sender, receiver) = sync_channel(0);
        thread::Builder::new()
            .stack_size(THREAD_STACK_BYTES)
            .spawn(move || batches.try_for_each(|batch| sender.send(batch).ok()))
            .expect("a thread can be started");
        TimedBatches::Relayed(receiver)
    }

    /// With no `patience`, it waits for as long as it takes.
    pub fn next(&mut self, patience: Option<Duration>) -> Awaited<J::Output> {
        match self {
            TimedBatches::Direct(batches) => batches
                .next()
                .map(Box::new)
                .map_or(Awaited::Ended, Awaited::Batch),
            TimedBatches::Relayed(receiver) => {
                match receiver.recv_timeout(patience.unwrap_or(Duration::MAX)) {
                    Ok(batch) => Awaited::Batch(Box::new(batch)),
                    Err(RecvTimeoutError::Timeout) => Awaited::TimedOut,
                    Err(RecvTimeoutError::Disconnected) => Awaited::Ended,
                }
            }
        }
    }
}
