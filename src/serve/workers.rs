//! Runs rules off the async threads, without waking a thread for each request.
//!
//! Most flows take less time than that does, so one thread works through all the jobs that arrived together.
//! A job that is kept waiting, as behind a heavy rule, starts a worker of its own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::oneshot;

const MAX_QUEUE_TIME: Duration = Duration::from_millis(2);

#[derive(Clone, Default)]
pub(super) struct Workers(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    /// Whether a worker has been started since the queue was last empty.
    has_worker: bool,
}

impl Workers {
    /// Gives the job's result, or none if it panicked.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let (sender, mut result) = oneshot::channel();
        if self.add(Box::new(move || _ = sender.send(job()))) {
            // This lets the other requests that are ready join the queue first.
            tokio::task::yield_now().await;
            self.start_worker();
        }
        if let Ok(result) = tokio::time::timeout(MAX_QUEUE_TIME, &mut result).await {
            return result.ok();
        }
        if !self.queue().jobs.is_empty() {
            self.start_worker();
        }
        result.await.ok()
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Queues a job, and says whether a worker must be started.
    fn add(&self, job: Box<dyn FnOnce() + Send>) -> bool {
        let mut queue = self.queue();
        queue.jobs.push_back(job);
        !std::mem::replace(&mut queue.has_worker, true)
    }

    fn start_worker(&self) {
        let workers = self.clone();
        let next = move || {
            let mut queue = workers.queue();
            queue.has_worker = !queue.jobs.is_empty();
            queue.jobs.pop_front()
        };
        tokio::task::spawn_blocking(move || {
            while let Some(job) = next() {
                job();
            }
        });
    }
}
