//! Bounds how far the threads are ahead of the caller, in inputs and in memory.
//!
//! The input that the caller waits for is never held up, so the bounds cannot stall the work.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// How many inputs may be ahead of the caller. Each may be an open file.
const MOST_INPUTS: usize = 128;

/// The memory that batches may take before their turn, for each thread.
const BYTES_PER_THREAD: usize = 8 << 20;

pub struct Lead {
    most_bytes: usize,
    state: Mutex<LeadState>,
    /// It is signalled when the caller has moved on.
    moved: Condvar,
}

#[derive(Default)]
struct LeadState {
    /// How many inputs the caller has asked for. It has, or waits for, the last of them.
    asked: usize,
    /// The sum of all reservations.
    bytes: usize,
    /// How many threads wait for `moved`.
    waiting: usize,
    is_closed: bool,
}

/// The memory of one input's batches, which counts until this is dropped.
pub struct Reservation {
    lead: Arc<Lead>,
    bytes: usize,
}

/// How far a thread may go with an input.
pub enum Permission {
    Freely,
    /// The caller waits for the input, so only a short one is worth finishing.
    Briefly,
    NoFurther,
}

impl Lead {
    pub fn new(threads: usize) -> Self {
        Lead {
            most_bytes: threads * BYTES_PER_THREAD,
            state: Mutex::default(),
            moved: Condvar::new(),
        }
    }

    /// Says that the caller waits for the input of this number.
    pub fn ask_for(&self, number: usize) {
        self.update(|state| state.asked = number + 1);
    }

    /// Says that the caller wants no more.
    pub fn close(&self) {
        self.update(|state| state.is_closed = true);
    }

    /// Waits until there is room for another batch of the input of this number, or the caller needs it.
    pub fn permission(&self, number: usize) -> Permission {
        let mut state = self.lock();
        loop {
            let is_awaited = number < state.asked;
            // A caller that merges inputs holds the batches of many at once.
            let is_far_past = state.bytes >= 2 * self.most_bytes;
            if state.is_closed || (is_awaited && is_far_past) {
                return Permission::NoFurther;
            }
            if is_awaited {
                return Permission::Briefly;
            }
            if state.bytes < self.most_bytes && number < state.asked + MOST_INPUTS {
                return Permission::Freely;
            }
            state.waiting += 1;
            let woken = self.moved.wait(state);
            state = woken.unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
    }

    fn update(&self, change: impl FnOnce(&mut LeadState)) {
        let mut state = self.lock();
        change(&mut state);
        if state.waiting > 0 {
            self.moved.notify_all();
        }
    }

    fn lock(&self) -> MutexGuard<'_, LeadState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reservation {
    pub fn new(lead: &Arc<Lead>) -> Self {
        Reservation {
            lead: lead.clone(),
            bytes: 0,
        }
    }

    pub fn add(&mut self, bytes: usize) {
        self.bytes += bytes;
        self.lead.lock().bytes += bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.lead.update(|state| state.bytes -= self.bytes);
    }
}
