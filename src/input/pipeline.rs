//! Hands blocks to threads, and their results back in input order.

use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use super::block::Block;
use super::bytes::ByteSource;
use super::cutter::{BLOCK_BYTES, BlockCutter, BlockReader, claim};
use super::error::ReadError;
use super::job::{Batch, Job};
use super::worker::Worker;
use crate::limits::THREAD_STACK_BYTES;

/// How many blocks each thread may be ahead of the caller.
const LEAD: usize = 4;

/// A place in the order of results, taken when a block is claimed and filled when it has been worked.
type ResultSlot<T> = Receiver<Option<Batch<T>>>;

/// What threads take their blocks from, one at a time.
struct BlockQueue<T> {
    source_bytes: ByteSource,
    /// Gives the cutting to the next block, once the last one that was claimed is through with it.
    turn: Receiver<BlockCutter>,
    slots: Sender<ResultSlot<T>>,
}

/// The results of a [`Job`] on one input, a block of records at a time and in input order.
///
/// Threads work a bounded number of blocks ahead. Dropping this ends them, and does not wait for one that
/// is blocked on a pipe.
pub struct Batches<J: Job> {
    state: PipelineState<J>,
}

enum PipelineState<J: Job> {
    /// The caller's thread works the first block, which for most documents is the only one.
    Alone {
        source: Box<BlockReader>,
        worker: Box<Worker<J>>,
        block: Block,
        threads: usize,
        has_begun: bool,
    },
    Threaded(WorkerPool<J>),
    Ended,
}

impl<J: Job> Batches<J> {
    pub(super) fn new(source: BlockReader, worker: Worker<J>, threads: usize) -> Self {
        let (source, worker) = (Box::new(source), Box::new(worker));
        Batches { state: PipelineState::Alone { source, worker, block: Block::default(), threads, has_begun: false } }
    }

    fn spread(&mut self) -> Result<(), ReadError> {
        let PipelineState::Alone { source, worker, block, threads, .. } =
            std::mem::replace(&mut self.state, PipelineState::Ended)
        else {
            return Ok(());
        };
        let BlockReader { source_bytes, blocks, .. } = *source;
        let (name, (first, turn)) = (blocks.name.clone(), sync_channel(1));
        _ = first.send(blocks);
        let threads =
            if threads == 0 { thread::available_parallelism().map_or(1, |count| count.get().min(16)) } else { threads };
        let ((sender, slots), (room, taken)) = (channel(), sync_channel(LEAD * threads));
        // A caller that waited on live input could not pass on the results that came meanwhile.
        let caller_works = !source_bytes.is_live;
        let queue = Arc::new(Mutex::new(BlockQueue { source_bytes, turn, slots: sender }));
        let new_worker = |block| PoolWorker { queue: queue.clone(), room: room.clone(), worker: worker.clone(), block };
        for _ in usize::from(caller_works)..threads {
            let mut worker = new_worker(Block::default());
            let work = move || while worker.room.send(()).is_ok() && worker.work().is_some() {};
            let spawned = thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(work);
            spawned.map_err(|error| ReadError::new(&name, None, format!("cannot start {threads} threads: {error}")))?;
        }
        self.state =
            PipelineState::Threaded(WorkerPool { slots, taken, caller: caller_works.then(|| new_worker(block)) });
        Ok(())
    }
}

impl<J: Job> Iterator for Batches<J> {
    type Item = Batch<J::Output>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = match &mut self.state {
            PipelineState::Ended => return None,
            PipelineState::Threaded(pool) => pool.next()?,
            PipelineState::Alone { source, threads, has_begun: true, .. }
                if *threads != 1 && !source.blocks.is_spent() =>
            {
                return self.spread().map_or_else(|error| Some(Batch::ending(error)), |()| self.next());
            }
            PipelineState::Alone { source, worker, block, has_begun, .. } => {
                *has_begun = true;
                worker.batch(source.next(block), block)?
            }
        };
        if batch.end.is_some() {
            self.state = PipelineState::Ended;
        }
        Some(batch)
    }
}

/// The caller's end of the threads' work.
struct WorkerPool<J: Job> {
    slots: Receiver<ResultSlot<J::Output>>,
    /// Has an item for each block whose result the caller has yet to take.
    taken: Receiver<()>,
    caller: Option<PoolWorker<J>>,
}

impl<J: Job> WorkerPool<J> {
    /// Works blocks until the next result is there, since waking for each one would cost half as much as working it.
    fn next(&mut self) -> Option<Batch<J::Output>> {
        let mut slot = None;
        let batch = loop {
            slot = slot.or_else(|| self.slots.try_recv().ok());
            if let Some(Ok(batch)) = slot.as_ref().map(Receiver::try_recv) {
                break batch;
            }
            let Some(worker) = self.caller.as_mut().filter(|worker| worker.room.try_send(()).is_ok()) else {
                let slot = slot.or_else(|| self.slots.recv().ok())?;
                break slot.recv().expect("a thread that reads records has panicked");
            };
            if worker.work().is_none() {
                self.caller = None;
            }
        };
        _ = self.taken.try_recv();
        batch
    }
}

/// One thread's part in the work.
struct PoolWorker<J: Job> {
    queue: Arc<Mutex<BlockQueue<J::Output>>>,
    /// Is sent to before each block, and is full when the threads are as far ahead as they may be.
    room: SyncSender<()>,
    worker: Box<Worker<J>>,
    block: Block,
}

impl<J: Job> PoolWorker<J> {
    /// Reads a block and works it while it is in this core's cache. None when there is no more to do.
    fn work(&mut self) -> Option<()> {
        let PoolWorker { queue, worker, block, .. } = self;
        let ((result, slot), (pass_on, next_turn)) = (sync_channel(1), sync_channel(1));
        let (claim, turn) = {
            let BlockQueue { source_bytes, turn, slots } = &mut *queue.lock().ok()?;
            slots.send(slot).ok()?;
            (claim(source_bytes, block, BLOCK_BYTES), std::mem::replace(turn, next_turn))
        };
        let reading = claim.read(&mut block.buffer);
        let mut blocks = turn.recv().ok()?;
        let cut = blocks.cut(block, reading);
        _ = pass_on.send(blocks);
        let batch = worker.batch(cut, block);
        let has_more = batch.is_some();
        result.send(batch).ok().filter(|()| has_more)
    }
}
