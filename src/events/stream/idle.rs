//! Moves the clock of a stream whose live input is quiet.
//!
//! A clock of arrival is the wall's. A clock of the events' own times waits for a while, and then keeps pace with the
//! wall's, but only if the events were of the present. Those of the past are a replay, whose results must not depend on
//! how fast it arrives.

use jiff::{SignedDuration, Timestamp};

use super::BlockStream;
use super::outcome::PartSink;

/// An event is of the present if it arrives no more than this, and the lateness, after its own time.
const PRESENT: SignedDuration = SignedDuration::from_mins(1);

pub(super) struct IdleClock {
    /// How long the input must be quiet before the clock moves.
    idle: SignedDuration,
    /// The stream's clock, as last seen.
    clock: Option<Timestamp>,
    /// Where the last event that moved the clock left it, and when that was, if the event was of the present.
    start: Option<(Timestamp, Timestamp)>,
    last_arrival: Timestamp,
}

impl Default for IdleClock {
    fn default() -> Self {
        IdleClock {
            idle: SignedDuration::from_secs(10),
            clock: None,
            start: None,
            last_arrival: Timestamp::UNIX_EPOCH,
        }
    }
}

impl IdleClock {
    /// How much later than the last event the next may be, just because time has passed.
    pub fn time_passed(&self) -> SignedDuration {
        let passed = |(_, wall)| {
            Timestamp::now()
                .duration_since(wall)
                .max(SignedDuration::ZERO)
        };
        self.start.map_or(SignedDuration::ZERO, passed)
    }

    /// The wall time at which the clock reaches `due`, if no record comes.
    fn wall_time_of(&self, due: Timestamp) -> Option<Timestamp> {
        let (clock, wall) = self.start?;
        let reached = wall.checked_add(due.duration_since(clock)).ok()?;
        reached.max(self.last_arrival).checked_add(self.idle).ok()
    }

    /// Where the clock stands at this wall time, if it has begun to move.
    fn clock_at(&self, now: Timestamp) -> Option<Timestamp> {
        let (clock, wall) = self.start?;
        if now.duration_since(self.last_arrival) < self.idle {
            return None;
        }
        clock.checked_add(now.duration_since(wall) - self.idle).ok()
    }
}

impl BlockStream {
    /// Sets how long live input must be quiet before the clock of its events moves on. The default is 10 seconds.
    pub fn set_idle(&mut self, idle: SignedDuration) {
        self.idle_clock.idle = idle;
    }

    /// See [`set_idle`](Self::set_idle).
    pub fn idle(&self) -> SignedDuration {
        self.idle_clock.idle
    }

    /// Whether its clock is the wall's.
    pub fn follows_wall_clock(&self) -> bool {
        self.shards.is_none() && self.stream.is_stateful() && self.stream.is_on_arrival()
    }

    /// The wall time at which a [`tick`](Self::tick) will next have an outcome, if no record comes.
    pub fn next_due(&self) -> Option<Timestamp> {
        if self.follows_wall_clock() {
            return self.stream.next_due();
        }
        self.idle_clock.start?;
        let due = match &self.shards {
            Some(shards) => shards
                .all()
                .filter_map(|shard| shard.stream.next_due())
                .min(),
            None => self.stream.next_due(),
        };
        self.idle_clock.wall_time_of(due?)
    }

    /// As [`tick`](Self::tick), with a sink as for [`take_into`](Self::take_into).
    pub fn tick_into(&mut self, sink: PartSink<'_>) {
        let now = Timestamp::now();
        let clock = if self.follows_wall_clock() {
            Some(now)
        } else if self.next_due().is_some_and(|due| due <= now) {
            self.idle_clock.clock_at(now)
        } else {
            None
        };
        let Some(clock) = clock else { return };
        match &self.shards {
            Some(shards) => self.stream.outcome.append(shards.advance(clock), 0),
            None => self
                .stream
                .run_into(Some(sink), |processor, host| processor.advance(clock, host)),
        }
        self.idle_clock.clock = self.idle_clock.clock.max(Some(clock));
    }

    /// Whether an event with this time, arriving now, is no replay.
    pub(crate) fn is_present(&self, time: Timestamp) -> bool {
        Timestamp::now().duration_since(time) <= PRESENT + self.stream.processor.bounds.lateness
    }

    /// Notes that live records have just been taken.
    pub(super) fn note_arrival(&mut self) {
        if !self.has_event_time() {
            return;
        }
        let clock = match &self.shards {
            Some(shards) => shards.all().next().and_then(|shard| shard.stream.clock()),
            None => self.stream.clock(),
        };
        let now = Timestamp::now();
        self.idle_clock.last_arrival = now;
        if let Some(clock) = clock
            && Some(clock) > self.idle_clock.clock
        {
            let lateness = self.stream.processor.bounds.lateness;
            let latest = clock.checked_add(lateness).unwrap_or(Timestamp::MAX);
            self.idle_clock.clock = Some(clock);
            self.idle_clock.start = if self.is_present(latest) {
                Some((clock, now))
            } else {
                None
            };
        }
    }
}
