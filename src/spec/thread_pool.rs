//! Spreads independent work, such as parsing files or running stories, over the cores.

use std::sync::LazyLock;

use rayon::iter::{ParallelBridge, ParallelIterator};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::expr::STACK_GROWTH;

/// Its stacks are large, so that no send has to grow a small one for itself. There is none where threads cannot start.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    ThreadPoolBuilder::new()
        .stack_size(STACK_GROWTH)
        .build()
        .ok()
});

/// Maps on every core, and keeps the order. The items are also started in order, so that a run can stop early.
pub(crate) fn in_parallel<T: Send, R: Send>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    map: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = items.into_iter();
    if items.len() > 1
        && let Some(pool) = &*POOL
    {
        let numbered = items.enumerate().par_bridge();
        let mut mapped: Vec<_> = pool.install(|| {
            numbered
                .map(|(position, item)| (position, map(item)))
                .collect()
        });
        mapped.sort_by_key(|(position, _)| *position);
        return mapped.into_iter().map(|(_, result)| result).collect();
    }
    crate::stack::grow(STACK_GROWTH, || items.map(map).collect())
}
