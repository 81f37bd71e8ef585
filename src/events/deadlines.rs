//! When each matcher next has a window to close, so that a move of the clock visits only those.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

/// Times are nanoseconds since the epoch. A deadline here may be earlier than its matcher's, and is never later.
pub(super) struct Deadlines {
    of_matchers: Vec<i128>,
    /// It may also have deadlines that an earlier one has since replaced.
    queue: BinaryHeap<Reverse<(i128, usize)>>,
    soonest: i128,
}

impl Deadlines {
    pub fn new(matchers: usize) -> Self {
        Deadlines {
            of_matchers: vec![i128::MAX; matchers],
            queue: BinaryHeap::new(),
            soonest: i128::MAX,
        }
    }

    /// No window closes until the clock has passed this.
    #[inline]
    pub fn soonest(&self) -> i128 {
        self.soonest
    }

    #[inline]
    pub fn note(&mut self, matcher: usize, deadline: i128) {
        if deadline < self.of_matchers[matcher] {
            self.of_matchers[matcher] = deadline;
            self.queue.push(Reverse((deadline, matcher)));
            self.soonest = self.soonest.min(deadline);
        }
    }

    /// Takes out the matchers that have the soonest deadline, in their order.
    #[inline]
    pub fn take_soonest(&mut self) -> SmallVec<[usize; 4]> {
        let mut due = SmallVec::new();
        while let Some(&Reverse((deadline, matcher))) = self.queue.peek() {
            if deadline > self.soonest {
                self.soonest = deadline;
                return due;
            }
            self.queue.pop();
            if self.of_matchers[matcher] == deadline {
                self.of_matchers[matcher] = i128::MAX;
                due.push(matcher);
            }
        }
        self.soonest = i128::MAX;
        due
    }
}
