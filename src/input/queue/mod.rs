//! Reads several inputs side by side, and gives them in their order.
//!
//! The blocks of a small file are too few to share among threads, and a packed file can only be unpacked in order. So
//! each thread here takes a whole input that is yet to come, and keeps its batches until the caller gets there. The
//! caller reads whatever is left of it, as it would have anyway, on the pipeline's own threads. It reads all of a pipe
//! or of a large plain file. `lead` keeps the threads from getting too far ahead.

mod lead;

use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use lead::{Lead, Permission, Reservation};

use super::block::InputBlock;
use super::cutter::BLOCK_BYTES;
use super::error::ReadError;
use super::formats::InputFormat;
use super::heading::Heading;
use super::job::{Batch, Job};
use super::origin::{Input, is_named_packed};
use super::pipeline::Batches;
use super::reader::{Opened, Reader};
use crate::limits::THREAD_STACK_BYTES;

/// What a batch takes beside its output, and an unfinished input beside its batches.
const BATCH_BYTES: usize = 1 << 10;
const OPEN_INPUT_BYTES: usize = 2 * BLOCK_BYTES;

/// An input of no more blocks is not worth starting the pipeline's threads for.
const FEW_BLOCKS: usize = 16;

/// Makes the job for an input.
pub(crate) type JobMaker<J> = Box<dyn Fn(&Opened) -> J + Send + Sync>;

/// What a thread has done of an input; none if it has left that to the caller.
type ReadAhead<J> = Option<Result<Started<J>, ReadError>>;

/// The inputs, in order. Dropping this ends the threads.
pub(crate) struct InputQueue<J: Job> {
    work: Arc<QueueWork<J>>,
    /// There are none where no thread reads ahead.
    slots: Option<Receiver<Receiver<ReadAhead<J>>>>,
    next: usize,
}

/// An input whose turn has come.
pub(crate) struct QueuedInput<J: Job> {
    work: Arc<QueueWork<J>>,
    number: usize,
    ahead: ReadAhead<J>,
}

/// An input that has been opened, and the job on its records.
pub(crate) struct Started<J: Job> {
    pub format: InputFormat,
    pub is_live: bool,
    pub heading: Option<Heading>,
    pub title_note: Option<ReadError>,
    pub batches: Result<Batches<J>, ReadError>,
}

/// What the threads and the caller share.
struct QueueWork<J: Job> {
    inputs: Vec<Input>,
    reader: Reader,
    make_job: JobMaker<J>,
    /// How many batches of an input are worth making before its turn.
    most_batches: usize,
    /// How many inputs the threads have taken. Slots are queued under this lock, which keeps them in order.
    claimed: Mutex<usize>,
    lead: Arc<Lead>,
}

impl Reader {
    /// Starts a job on each of several inputs.
    pub(crate) fn queue<J: Job>(&self, inputs: Vec<Input>, make_job: JobMaker<J>) -> InputQueue<J> {
        InputQueue::new(self, inputs, make_job, usize::MAX)
    }

    /// The first batch of each input that can be read.
    pub(crate) fn first_batches<J: Job>(
        &self,
        inputs: Vec<Input>,
        make_job: JobMaker<J>,
    ) -> impl Iterator<Item = Option<Batch<J::Output>>> + use<J> {
        let queue = InputQueue::new(self, inputs, make_job, 1);
        queue.map(|queued| queued.start().ok()?.batches.ok()?.next())
    }
}

impl<J: Job> InputQueue<J> {
    fn new(
        reader: &Reader,
        inputs: Vec<Input>,
        make_job: JobMaker<J>,
        most_batches: usize,
    ) -> Self {
        let threads = match inputs.len() {
            0 | 1 => 1,
            count => reader.thread_count().min(count),
        };
        let work = Arc::new(QueueWork {
            inputs,
            reader: reader.clone(),
            make_job,
            most_batches,
            claimed: Mutex::new(0),
            lead: Arc::new(Lead::new(threads)),
        });
        let (sender, slots) = channel();
        let spawn = |_: &usize| {
            let work = work.clone();
            let sender = sender.clone();
            let builder = thread::Builder::new().stack_size(THREAD_STACK_BYTES);
            builder.spawn(move || work.run(&sender)).is_ok()
        };
        let has_threads = threads > 1 && (0..threads).take_while(spawn).count() > 0;
        InputQueue {
            work,
            slots: if has_threads { Some(slots) } else { None },
            next: 0,
        }
    }
}

impl<J: Job> Iterator for InputQueue<J> {
    type Item = QueuedInput<J>;

    fn next(&mut self) -> Option<QueuedInput<J>> {
        let number = self.next;
        if number == self.work.inputs.len() {
            return None;
        }
        self.next += 1;
        self.work.lead.ask_for(number);
        let ahead = self.slots.as_ref().and_then(|slots| {
            let ahead = slots.recv().and_then(|slot| slot.recv());
            ahead.expect("a thread that reads records has panicked")
        });
        Some(QueuedInput {
            work: self.work.clone(),
            number,
            ahead,
        })
    }
}

impl<J: Job> Drop for InputQueue<J> {
    fn drop(&mut self) {
        self.work.lead.close();
    }
}

impl<J: Job> QueuedInput<J> {
    pub fn input(&self) -> &Input {
        &self.work.inputs[self.number]
    }

    /// Opens the input, unless a thread has.
    pub fn start(self) -> Result<Started<J>, ReadError> {
        self.ahead.unwrap_or_else(|| self.work.start(self.number))
    }
}

impl<J: Job> QueueWork<J> {
    fn start(&self, number: usize) -> Result<Started<J>, ReadError> {
        let opened = self.reader.open(&self.inputs[number])?;
        let job = (self.make_job)(&opened);
        Ok(Started {
            format: opened.format(),
            is_live: opened.is_live(),
            heading: opened.heading(),
            title_note: opened.title_note(),
            batches: opened.following_others(number > 0).run(job),
        })
    }

    /// One thread's part in the work.
    fn run(&self, slots: &Sender<Receiver<ReadAhead<J>>>) {
        let mut block = InputBlock::default();
        while let Some((number, slot)) = self.claim(slots) {
            _ = slot.send(self.read_ahead(number, &mut block));
        }
    }

    /// Takes the next input, and queues a slot for what comes of it.
    fn claim(
        &self,
        slots: &Sender<Receiver<ReadAhead<J>>>,
    ) -> Option<(usize, SyncSender<ReadAhead<J>>)> {
        let mut claimed = self.claimed.lock().ok()?;
        let number = *claimed;
        if number == self.inputs.len() {
            return None;
        }
        *claimed += 1;
        let (result, slot) = sync_channel(1);
        slots.send(slot).ok()?;
        Some((number, result))
    }

    fn read_ahead(&self, number: usize, block: &mut InputBlock) -> ReadAhead<J> {
        if !self.inputs[number].is_worth_reading_ahead() || !self.may_make_batch(number, 0) {
            return None;
        }
        let mut started = self.start(number);
        if let Ok(Started {
            batches: Ok(batches),
            ..
        }) = &mut started
        {
            let mut reservation = Reservation::new(&self.lead);
            let mut made = 0;
            let is_finished = batches.read_ahead(block, |batch, has_more| {
                reservation.add(BATCH_BYTES * (1 + batch.bad.len()) + batch.output_bytes);
                made += 1;
                has_more && !batch.may_suffice && self.may_make_batch(number, made)
            });
            if !is_finished {
                reservation.add(OPEN_INPUT_BYTES);
            }
            batches.hold_while_ahead(Box::new(reservation));
        }
        Some(started)
    }

    /// Whether a thread that has made so many batches of an input is to make another. It may wait for room.
    fn may_make_batch(&self, number: usize, made: usize) -> bool {
        made < self.most_batches
            && match self.lead.permission(number) {
                Permission::Freely => true,
                Permission::Briefly => made < FEW_BLOCKS,
                Permission::NoFurther => false,
            }
    }
}

impl Input {
    /// A pipe must not be opened before its turn, and the pipeline reads a large plain file on every core.
    pub(crate) fn is_worth_reading_ahead(&self) -> bool {
        let Input::File(path) = self else {
            return false;
        };
        path.metadata().is_ok_and(|file| {
            let is_small = file.len() < (FEW_BLOCKS * BLOCK_BYTES) as u64;
            file.is_file() && (is_small || is_named_packed(&path.to_string_lossy()))
        })
    }
}
