//! Moves a processor's clock. This is the only place where time passes, for patterns and statements alike.

use jiff::{SignedDuration, Timestamp};

use super::epl::ClockJump;
use super::{EventProcessor, FatalError, Host};
use crate::syntax::Within;

/// A pattern's window includes its last instant, so it closes this much later.
const TICK: SignedDuration = SignedDuration::from_nanos(1);

impl EventProcessor {
    /// The later of this time and the clock.
    #[inline]
    pub fn not_before_clock(&self, time: Timestamp) -> Timestamp {
        self.clock.map_or(time, |clock| clock.max(time))
    }

    /// Moves the clock as far as an event at this time does.
    pub fn allow_for(&mut self, time: Timestamp, host: &mut impl Host) -> Result<(), FatalError> {
        self.advance(
            time.checked_sub(self.bounds.lateness)
                .unwrap_or(Timestamp::MIN),
            host,
        )
    }

    /// Moves the clock: events that wait up to then go through, and windows that it passes close.
    pub fn advance(&mut self, now: Timestamp, host: &mut impl Host) -> Result<(), FatalError> {
        while let Some(first) = self
            .waiting
            .first_entry()
            .filter(|first| first.key().0 <= now)
        {
            let ((time, _), (origin, record)) = first.remove_entry();
            self.deliver(
                &origin,
                record.fields(),
                self.layout.route_of(&record.fields()),
                time,
                host,
            )?;
        }
        self.close_windows(now, host)
    }

    /// Lets every event that waits go through.
    pub fn flush(&mut self, host: &mut impl Host) -> Result<(), FatalError> {
        let latest = self.waiting.last_key_value().map(|((time, _), _)| *time);
        latest.map_or(Ok(()), |latest| self.advance(latest, host))
    }

    /// Closes every window, as if nothing more would ever come.
    pub fn drain(&mut self, host: &mut impl Host) -> Result<(), FatalError> {
        self.flush(host)?;
        let Some(now) = self.clock else { return Ok(()) };
        let windows = self
            .layout
            .patterns
            .iter()
            .filter_map(|named| match named.pattern.within {
                Some((Within::Time(length), _)) => Some(length),
                _ => None,
            });
        let end = now
            .checked_add(windows.max().unwrap_or_default().saturating_add(TICK))
            .unwrap_or(Timestamp::MAX);
        let end = self
            .statements
            .last_expiry()
            .map_or(end, |last| last.max(end));
        self.close_windows(end, host)?;
        host.begin(None, end);
        for index in 0..self.matchers.len() {
            self.change(index, host, |matcher, _, host| matcher.drain(end, host))?;
            self.show_sent(end, &mut 0, host)?;
        }
        // No time has really passed, so an event that does come is not late.
        self.clock = Some(now);
        Ok(())
    }

    /// Lets the next event have any time, unless a run is open or an event waits. Says whether it did.
    pub fn rewind(&mut self) -> bool {
        let is_empty =
            self.held == 0 && self.waiting.is_empty() && self.statements.last_expiry().is_none();
        if is_empty {
            self.clock = None;
        }
        is_empty
    }

    /// When the clock next has something to do.
    pub fn next_due(&self) -> Option<Timestamp> {
        let closing = Timestamp::from_nanosecond(self.deadlines.soonest().saturating_add(1)).ok();
        self.waiting
            .keys()
            .next()
            .map(|(time, _)| *time)
            .into_iter()
            .chain(closing)
            .chain(self.statements.next_due())
            .min()
    }

    #[inline]
    pub(super) fn close_windows(
        &mut self,
        now: Timestamp,
        host: &mut impl Host,
    ) -> Result<(), FatalError> {
        if self.deadlines.soonest() < now.as_nanosecond()
            || self.clock.is_none()
            || self.statements.next_due().is_some_and(|due| due <= now)
        {
            return self.start_and_run_clock(ClockJump::to(now), host);
        }
        self.clock = self.clock.map(|clock| clock.max(now));
        Ok(())
    }

    /// Moves the clock after a stop, for events that are taken as they arrive.
    pub fn resume(&mut self, now: Timestamp, host: &mut impl Host) -> Result<(), FatalError> {
        self.flush(host)?;
        self.start_and_run_clock(ClockJump::after_stop(now), host)
    }

    #[inline(never)]
    fn start_and_run_clock(
        &mut self,
        jump: ClockJump,
        host: &mut impl Host,
    ) -> Result<(), FatalError> {
        if self.clock.is_none() {
            self.statements.start(jump.to);
        }
        self.run_clock(jump, host)
    }

    /// Does all that is due by the end of the jump. It takes one instant at a time, so that the output does not
    /// depend on the steps in which the clock moves.
    pub(super) fn run_clock(
        &mut self,
        mut jump: ClockJump,
        host: &mut impl Host,
    ) -> Result<(), FatalError> {
        let end = jump.to;
        let mut instant = None;
        let mut messages = 0;
        loop {
            let deadline = self.deadlines.soonest();
            let closing = if deadline < end.as_nanosecond() {
                Some(Timestamp::from_nanosecond(deadline).unwrap_or(Timestamp::MIN))
            } else {
                None
            };
            let due = self.statements.next_due().filter(|due| *due <= end);
            let Some(time) = closing.into_iter().chain(due).min() else {
                break;
            };
            if instant.replace(time) != Some(time) {
                messages = 0;
            }
            host.begin(None, time);
            if due == Some(time) {
                self.select_by_clock(time, &mut jump, host);
            } else {
                for index in self.deadlines.take_soonest() {
                    self.change(index, host, |matcher, _, host| {
                        matcher.advance(time + TICK, host)
                    })?;
                }
            }
            self.show_sent(time, &mut messages, host)?;
        }
        self.clock = self.clock.max(Some(end));
        Ok(())
    }
}
