//! Ends the runs whose window has closed.

use super::partition::KeyPartition;
use super::run::{PatternRun, RunState, Runs};
use super::transition::Transition;
use super::watcher::{Obstacle, Watcher};

impl<W: Watcher> Transition<'_, W> {
    /// Ends all whose window closed before `mark`. What was pending is a match.
    #[inline]
    pub fn expire(&mut self, partition: &mut KeyPartition, mark: i128) {
        let horizon = mark.saturating_sub(self.window);
        let known = self.matches.len();
        self.close_before(&mut partition.runs, horizon);
        if let Some(pending) = partition.first_pending.runs_mut() {
            self.close_before(pending, horizon);
        }
        while partition
            .history
            .pop_front_if(|(_, event)| event.mark < horizon)
            .is_some()
        {}
        partition.suspended.take_if(|until| **until < mark);
        self.decide(partition, known);
    }

    #[inline]
    fn close_before(&mut self, runs: &mut Runs, horizon: i128) {
        let mut survivors = Vec::new();
        while let Some(run) = runs.pop_front_if(|run| run.start < horizon) {
            if run.bound[0].later_starts == 0 {
                self.close(run);
            } else {
                survivors.extend(self.close_members(run, horizon));
            }
        }
        while let Some(run) = survivors.pop() {
            runs.insert(run, self.pattern);
        }
    }

    #[inline]
    fn close(&mut self, run: PatternRun) {
        match run.state {
            RunState::Pending => self.give(run),
            _ => self.hinder(&run.bound, || Obstacle::WindowClosed),
        }
    }

    /// Closes the members that start before the horizon, and gives the others.
    #[inline(never)]
    fn close_members(&mut self, mut run: PatternRun, horizon: i128) -> Option<PatternRun> {
        if run.state == RunState::Pending && self.pattern.skips_past_last {
            // Its first member is a match, which ends all the others.
            self.give(run);
            return None;
        }
        while run.start < horizon {
            let later = run.split_off_later(0);
            self.close(run);
            run = later?;
        }
        Some(run)
    }
}
