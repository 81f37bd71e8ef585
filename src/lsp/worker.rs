//! A thread for slow work.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};

use crate::expr::STACK_GROWTH;

type Job = Box<dyn FnOnce() + Send>;

/// Does its jobs in order. It ends once it is dropped and has none left, and nothing waits for that.
pub struct Worker(Sender<Job>);

impl Worker {
    pub fn start() -> io::Result<Self> {
        let (sender, jobs) = channel::<Job>();
        std::thread::Builder::new()
            .stack_size(STACK_GROWTH)
            .spawn(move || jobs.into_iter().for_each(|job| job()))?;
        Ok(Worker(sender))
    }

    pub fn add(&self, job: impl FnOnce() + Send + 'static) {
        // The thread outlives this sender.
        let _ = self.0.send(Box::new(job));
    }
}

/// Turns a panic into its message. A bug that one text brings out must not cost the editor its session.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(panic.downcast_ref::<&str>().copied());
        format!("verdict has a bug: {}", message.unwrap_or("it panicked"))
    })
}
