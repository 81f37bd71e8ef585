//! The work, memory and time that one evaluation or send may use.
//!
//! Each thread tallies its own work and memory, which costs two additions. A value counts while it lives, and once
//! however often it is shared. When a tally [is due](is_due), the evaluator or the flow adds it to the [`Budget`] that
//! all the threads of the send share, and that tests the limits. Whatever is about to build something large first
//! takes a [`Charge::reserve`] and asks the budget, so that it is refused before the memory is taken.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, AtomicUsize};
use std::time::Instant;

use crate::limits::{EVALUATION_BYTES, EVALUATION_STEPS, STEP_BYTES};

/// A tally is due when either of its counts is past this many bytes.
pub(crate) const DUE_BYTES: usize = 128 << 10;

thread_local! {
    /// The bytes that this thread has read or built since it last reported.
    static WORK: Cell<u64> = const { Cell::new(0) };
    /// The bytes that this thread has taken since it last reported, less those that it has freed.
    static HELD: Cell<i64> = const { Cell::new(0) };
}

/// Forgets what this thread did before the evaluation or send that now begins.
#[inline]
pub(crate) fn begin() {
    WORK.set(0);
    HELD.set(0);
}

/// Counts the work of reading or building so many bytes.
#[inline]
pub(crate) fn spend(bytes: usize) {
    WORK.set(WORK.get().wrapping_add(bytes as u64));
}

/// Counts memory that is taken. Without a [`release`], it counts until the send ends.
#[inline]
pub(crate) fn hold(bytes: usize) {
    spend(bytes);
    HELD.set(HELD.get().wrapping_add(bytes as i64));
}

#[inline]
pub(crate) fn release(bytes: usize) {
    HELD.set(HELD.get().wrapping_sub(bytes as i64));
}

/// Whether this thread has done enough that it should [report](Budget::report).
#[inline]
pub(crate) fn is_due() -> bool {
    (WORK.get() | HELD.get().unsigned_abs()) >= DUE_BYTES as u64
}

/// Memory that counts until this is dropped. A clone counts again.
#[derive(Debug, Default)]
pub(crate) struct Charge(usize);

impl Charge {
    #[inline]
    pub fn new(bytes: usize) -> Self {
        hold(bytes);
        Charge(bytes)
    }

    /// Counts memory that is about to be needed, which is no work yet.
    #[inline]
    pub fn reserve(bytes: usize) -> Self {
        let bytes = bytes.min(EVALUATION_BYTES + DUE_BYTES);
        HELD.set(HELD.get().wrapping_add(bytes as i64));
        Charge(bytes)
    }

    /// Counts what has grown to this size.
    #[inline]
    pub fn raise_to(&mut self, bytes: usize) {
        if bytes > self.0 {
            hold(bytes - self.0);
            self.0 = bytes;
        }
    }
}

impl Clone for Charge {
    #[inline]
    fn clone(&self) -> Self {
        Charge::new(self.0)
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        release(self.0);
    }
}

/// What a budget has run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exhausted {
    Work,
    Memory,
    Time,
}

/// What one evaluation, or all the flows of one send, have used.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    work: AtomicU64,
    held: AtomicI64,
    /// It stays set while the memory is freed, so that every flow stops.
    is_out_of_memory: AtomicBool,
    pub messages: AtomicUsize,
    pub deadline: Option<Instant>,
}

impl Budget {
    pub fn until(deadline: Option<Instant>) -> Self {
        Budget {
            deadline,
            ..Budget::default()
        }
    }

    /// Takes in this thread's tally, and tests the limits.
    #[cold]
    pub fn report(&self) -> Result<(), Exhausted> {
        self.work.fetch_add(WORK.take(), Relaxed);
        let change = HELD.take();
        if self.held.fetch_add(change, Relaxed) + change > EVALUATION_BYTES as i64 {
            self.is_out_of_memory.store(true, Relaxed);
        }
        self.exhausted().map_or(Ok(()), Err)
    }

    /// What it has run out of, by the tallies so far.
    pub fn exhausted(&self) -> Option<Exhausted> {
        if self.is_out_of_memory() {
            Some(Exhausted::Memory)
        } else if self.work.load(Relaxed) / STEP_BYTES as u64 > EVALUATION_STEPS as u64 {
            Some(Exhausted::Work)
        } else if self.is_out_of_time() {
            Some(Exhausted::Time)
        } else {
            None
        }
    }

    #[inline]
    pub fn is_out_of_memory(&self) -> bool {
        self.is_out_of_memory.load(Relaxed)
    }

    #[inline]
    pub fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|end| end <= Instant::now())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{List, Value};

    #[test]
    fn a_value_counts_once_and_only_while_it_lives() {
        begin();
        let text = Value::from("x".repeat(100_000));
        let mut list: List<'_> = std::iter::repeat_n(text, 10).collect();
        assert!((100_000..101_000).contains(&HELD.get()));
        let earlier = list.clone();
        list.extend([Value::Object([("a", Value::Null)].into_iter().collect())]);
        let joined = Value::from("a".to_owned()).to_text().append("b");
        drop((list, earlier, String::from(joined)));
        assert_eq!(HELD.get(), 0);
    }

    #[test]
    fn work_adds_up_over_reports() {
        let budget = Budget::default();
        begin();
        for _ in 0..STEP_BYTES {
            spend(EVALUATION_STEPS);
            assert_eq!(budget.report(), Ok(()));
        }
        spend(STEP_BYTES);
        assert_eq!(budget.report(), Err(Exhausted::Work));
    }
}
