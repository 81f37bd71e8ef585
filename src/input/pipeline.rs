//! Works on the blocks of one input in parallel, and gives their results in input order.
//!
//! The caller's thread works the first block alone, since most documents have no second. Then a pool starts, in
//! which every thread repeats these steps:
//!
//! 1. Under the queue's lock, it claims the next bytes and queues a slot for their result. That fixes the order.
//! 2. It reads the bytes. Threads read a plain file side by side; other input was read under the lock.
//! 3. It waits for the cutter, which passes from each block to the next, because a record may span two reads.
//! 4. It parses the block while that is in its core's cache, runs the job, and fills the slot.
//!
//! The caller takes the slots in order. A bounded channel of permits keeps the threads at most [`LEAD`] blocks each
//! ahead of it, so memory does not grow with the input. A work-stealing pool would give neither that order nor
//! that bound. A thread leaves a block whose output is full, and the caller works the rest of it a batch at a time.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use super::block::InputBlock;
use super::bytes::ByteSource;
use super::cutter::{BLOCK_BYTES, BlockCutter, BlockReader, claim};
use super::each::PathWatch;
use super::error::ReadError;
use super::job::{Batch, Job};
use super::worker::{BlockResult, BlockWorker, PausedBlock};
use crate::limits::THREAD_STACK_BYTES;

/// How many blocks each thread may be ahead of the caller.
const LEAD: usize = 4;

/// A place in the order of results, taken when a block is claimed and filled when it has been worked.
type ResultSlot<T> = Receiver<Option<BlockResult<T>>>;

/// What threads take their blocks from, one at a time.
struct BlockQueue<T> {
    bytes: ByteSource,
    /// The cutter arrives here once the block that was claimed last has been cut.
    cutter: Receiver<BlockCutter>,
    slots: Sender<ResultSlot<T>>,
}

/// The results of a [`Job`] on one input, a block of records at a time and in input order.
///
/// Threads work a bounded number of blocks ahead. Dropping this ends them, and does not wait for one that
/// is blocked on a pipe.
pub struct Batches<J: Job> {
    state: PipelineState<J>,
    paused: Option<PausedBlock<J::Output>>,
    /// The batches that were made before their turn.
    ahead: VecDeque<Batch<J::Output>>,
    /// What accounts for their memory.
    reservation: Option<Box<dyn Send>>,
    watch: Option<PathWatch>,
}

enum PipelineState<J: Job> {
    /// The caller's thread works the first block, which for most documents is the only one.
    Alone {
        source: Box<BlockReader>,
        worker: Box<dyn BlockWorker<J::Output>>,
        block: InputBlock,
        threads: usize,
        has_begun: bool,
    },
    Threaded(WorkerPool<J>),
    Ended,
}

impl<J: Job> Batches<J> {
    pub(super) fn new(
        source: BlockReader,
        worker: Box<dyn BlockWorker<J::Output>>,
        threads: usize,
        watch: Option<PathWatch>,
    ) -> Self {
        let source = Box::new(source);
        Batches {
            state: PipelineState::Alone {
                source,
                worker,
                block: InputBlock::default(),
                threads,
                has_begun: false,
            },
            paused: None,
            ahead: VecDeque::new(),
            reservation: None,
            watch,
        }
    }

    /// Leaves the rest of the input to the caller's thread.
    #[cfg(feature = "cli")]
    pub(crate) fn on_one_thread(mut self) -> Self {
        if let PipelineState::Alone { threads, .. } = &mut self.state {
            *threads = 1;
        }
        self
    }

    /// Makes batches on this thread and keeps them, for as long as `go_on` says so. That is also told whether there
    /// may be more. Gives whether the input is finished.
    ///
    /// A new block costs more than a small file's records do, so the caller lends one.
    #[cfg(feature = "cli")]
    pub(super) fn read_ahead(
        &mut self,
        lent: &mut InputBlock,
        mut go_on: impl FnMut(&Batch<J::Output>, bool) -> bool,
    ) -> bool {
        if let PipelineState::Alone { block, .. } = &mut self.state {
            std::mem::swap(block, lent);
        }
        while let Some(batch) = self.work() {
            let is_wanted = go_on(&batch, self.has_more());
            self.ahead.push_back(batch);
            if !is_wanted {
                break;
            }
        }
        if let PipelineState::Alone { block, .. } = &mut self.state {
            std::mem::swap(block, lent);
        }
        let is_finished = !self.has_more();
        if is_finished {
            self.state = PipelineState::Ended;
        }
        is_finished
    }

    /// Keeps `reservation` until the batches that were made ahead have been taken.
    #[cfg(feature = "cli")]
    pub(super) fn hold_while_ahead(&mut self, reservation: Box<dyn Send>) {
        self.reservation = Some(reservation);
    }

    fn has_more(&self) -> bool {
        self.paused.is_some()
            || match &self.state {
                PipelineState::Alone { source, .. } => !source.blocks.is_spent(),
                PipelineState::Threaded(_) => true,
                PipelineState::Ended => false,
            }
    }

    /// Makes the next batch, with the threads that there are.
    fn work(&mut self) -> Option<Batch<J::Output>> {
        let BlockResult { batch, rest } = match &mut self.state {
            _ if let Some(paused) = self.paused.take() => paused.resume(),
            PipelineState::Ended => return None,
            PipelineState::Threaded(pool) => pool.next()?,
            PipelineState::Alone {
                source,
                worker,
                block,
                has_begun,
                ..
            } => {
                *has_begun = true;
                worker.result(source.next(block), block)?
            }
        };
        self.paused = rest;
        if batch.end.is_some() {
            self.state = PipelineState::Ended;
        }
        Some(batch)
    }

    /// Makes the next batch, and starts the pool once an input has a second block.
    fn make_next(&mut self) -> Option<Batch<J::Output>> {
        drop(self.reservation.take());
        if self.needs_pool()
            && let Err(error) = self.start_pool()
        {
            return Some(Batch::ending(error));
        }
        self.work()
    }

    fn needs_pool(&self) -> bool {
        let PipelineState::Alone {
            threads, has_begun, ..
        } = self.state
        else {
            return false;
        };
        has_begun && threads != 1 && self.paused.is_none() && self.has_more()
    }

    fn start_pool(&mut self) -> Result<(), ReadError> {
        let PipelineState::Alone {
            source,
            worker,
            block,
            threads,
            ..
        } = std::mem::replace(&mut self.state, PipelineState::Ended)
        else {
            return Ok(());
        };
        let BlockReader {
            byte_source: bytes,
            blocks,
            ..
        } = *source;
        let name = blocks.name.clone();
        let (first, cutter) = sync_channel(1);
        _ = first.send(blocks);
        let threads = thread_count(threads);
        let (sender, slots) = channel();
        let (permits, permits_in_use) = sync_channel(LEAD * threads);
        // A caller that waited on live input could not pass on the results that came meanwhile.
        let caller_works = !bytes.is_live;
        let queue = Arc::new(Mutex::new(BlockQueue {
            bytes,
            cutter,
            slots: sender,
        }));
        let new_worker = |block| PoolWorker {
            queue: queue.clone(),
            permits: permits.clone(),
            worker: worker.duplicate(),
            block,
        };
        for _ in usize::from(caller_works)..threads {
            let mut worker = new_worker(InputBlock::default());
            let work = move || {
                // A copy that this thread makes shares no cache line with what other threads write.
                worker.worker = worker.worker.duplicate();
                while worker.permits.send(()).is_ok() && worker.work().is_some() {}
            };
            let spawned = thread::Builder::new()
                .stack_size(THREAD_STACK_BYTES)
                .spawn(work);
            spawned.map_err(|error| {
                ReadError::new(
                    &name,
                    None,
                    format!("cannot start {threads} threads: {error}"),
                )
            })?;
        }
        let caller = if caller_works {
            Some(new_worker(block))
        } else {
            None
        };
        self.state = PipelineState::Threaded(WorkerPool {
            slots,
            permits_in_use,
            caller,
        });
        Ok(())
    }
}

impl<J: Job> Iterator for Batches<J> {
    type Item = Batch<J::Output>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.ahead.pop_front().or_else(|| self.make_next());
        match &mut self.watch {
            Some(watch) => watch.pass(batch),
            None => batch,
        }
    }
}

/// The number of threads that a setting stands for, where 0 is the default.
pub(super) fn thread_count(setting: usize) -> usize {
    match setting {
        0 => thread::available_parallelism().map_or(1, |count| count.get().min(16)),
        threads => threads,
    }
}

/// The caller's end of the threads' work.
struct WorkerPool<J: Job> {
    slots: Receiver<ResultSlot<J::Output>>,
    /// There is a permit here for each block whose result the caller has yet to take.
    permits_in_use: Receiver<()>,
    caller: Option<PoolWorker<J>>,
}

impl<J: Job> WorkerPool<J> {
    /// Works blocks until the next result is there, since waking for each one would cost half as much as working it.
    fn next(&mut self) -> Option<BlockResult<J::Output>> {
        let mut slot = None;
        let batch = loop {
            slot = slot.or_else(|| self.slots.try_recv().ok());
            if let Some(Ok(batch)) = slot.as_ref().map(Receiver::try_recv) {
                break batch;
            }
            let Some(worker) = self
                .caller
                .as_mut()
                .filter(|worker| worker.permits.try_send(()).is_ok())
            else {
                let slot = slot.or_else(|| self.slots.recv().ok())?;
                break slot
                    .recv()
                    .expect("a thread that reads records has panicked");
            };
            if worker.work().is_none() {
                self.caller = None;
            }
        };
        _ = self.permits_in_use.try_recv();
        batch
    }
}

/// One thread's part in the work.
struct PoolWorker<J: Job> {
    queue: Arc<Mutex<BlockQueue<J::Output>>>,
    /// A permit is sent before each block. The channel is full when the threads are as far ahead as they may be.
    permits: SyncSender<()>,
    worker: Box<dyn BlockWorker<J::Output>>,
    block: InputBlock,
}

impl<J: Job> PoolWorker<J> {
    /// Reads a block and works it while it is in this core's cache. None when there is no more to do.
    fn work(&mut self) -> Option<()> {
        let PoolWorker {
            queue,
            worker,
            block,
            ..
        } = self;
        let (result, slot) = sync_channel(1);
        let (pass_on, next_cutter) = sync_channel(1);
        let (claim, cutter) = {
            let BlockQueue {
                bytes,
                cutter,
                slots,
            } = &mut *queue.lock().ok()?;
            slots.send(slot).ok()?;
            (
                claim(bytes, block, BLOCK_BYTES),
                std::mem::replace(cutter, next_cutter),
            )
        };
        let reading = claim.read(&mut block.buffer);
        let mut blocks = cutter.recv().ok()?;
        let cut = blocks.cut(block, reading);
        _ = pass_on.send(blocks);
        let batch = worker.result(cut, block);
        let has_more = batch.is_some();
        result.send(batch).ok()?;
        if has_more { Some(()) } else { None }
    }
}
