//! The threads that merge, finish and order many groups.

use std::sync::OnceLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::limits::THREAD_STACK_BYTES;

/// A pool that starts at its first use. Where threads cannot start, the caller's does the work.
#[derive(Debug, Default)]
pub(super) struct Workers {
    /// 0 stands for one on each core.
    threads: usize,
    pool: OnceLock<Option<ThreadPool>>,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Workers {
            threads,
            pool: OnceLock::new(),
        }
    }

    pub fn pool(&self) -> Option<&ThreadPool> {
        if self.threads == 1 {
            return None;
        }
        let start = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.threads);
            builder.stack_size(THREAD_STACK_BYTES).build().ok()
        };
        self.pool.get_or_init(start).as_ref()
    }

    /// Has the threads do `theirs` while the caller does `own`, if the work `is_large`.
    pub fn beside<T: Send, R>(
        &self,
        is_large: bool,
        theirs: impl FnOnce() -> T + Send,
        own: impl FnOnce() -> R,
    ) -> (T, R) {
        if is_large && let Some(pool) = self.pool() {
            let mut done = None;
            let own = pool.in_place_scope(|scope| {
                scope.spawn(|_| done = Some(theirs()));
                own()
            });
            return (done.expect("a scope waits for its work"), own);
        }
        (theirs(), own())
    }

    /// Maps each item with its position, on every thread if the work `is_large`. It keeps the order.
    pub fn map<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        is_large: bool,
        map: impl Fn(usize, T) -> R + Sync,
    ) -> Vec<R> {
        let map = |(position, item)| map(position, item);
        if is_large && let Some(pool) = self.pool() {
            let items = items.into_par_iter().enumerate().with_max_len(1);
            return pool.install(|| items.map(map).collect());
        }
        items.into_iter().enumerate().map(map).collect()
    }
}
