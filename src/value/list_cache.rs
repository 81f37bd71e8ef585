//! What has been worked out from a list that is used again and again, such as an index of it.
//!
//! It lies with the list's elements, so it serves however a rule has come by the list, and goes when they do.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// So many uses go through the list itself, since most lists are used once.
const UNCACHED_USES: u8 = 4;

/// What is kept. Each purpose has one type.
#[derive(Clone, Copy)]
pub(crate) enum CachePurpose {
    Index,
    Networks,
    FoldedCase,
}

/// An entry is never changed, so a panic cannot leave it half made.
type Entry = AssertUnwindSafe<OnceLock<Box<dyn Any + Send + Sync>>>;

#[derive(Debug, Default)]
pub(super) struct ListCache {
    uses: AtomicU8,
    entries: OnceLock<Box<[Entry; 3]>>,
}

impl ListCache {
    #[inline]
    pub fn get<T: Any>(&self, purpose: CachePurpose) -> Option<&T> {
        self.entries.get()?[purpose as usize].get()?.downcast_ref()
    }

    /// Counts a use, and makes the entry if there have been enough of them.
    #[inline]
    pub fn get_or_make<T: Any + Send + Sync>(
        &self,
        purpose: CachePurpose,
        make: impl FnOnce() -> T,
    ) -> Option<&T> {
        if self.entries.get().is_none() && self.uses.fetch_add(1, Relaxed) < UNCACHED_USES {
            return None;
        }
        let entry = &self.entries.get_or_init(Box::default)[purpose as usize];
        entry.get_or_init(|| Box::new(make())).downcast_ref()
    }
}

/// A list is cloned in order to be changed, so the clone starts with nothing.
impl Clone for ListCache {
    fn clone(&self) -> Self {
        ListCache::default()
    }
}
