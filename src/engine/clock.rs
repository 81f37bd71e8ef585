//! The time and the UUIDs of a flow.

use jiff::{SignedDuration, Timestamp};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Clock {
    #[default]
    Real,
    /// Stands at an event's time, or at one that was fixed. Sleeps are real.
    Event(Timestamp),
    /// Moves only by sleeping, and deals the same UUIDs at each run.
    Virtual { now: Timestamp, uuids: u64 },
}

impl Clock {
    pub fn now(self) -> Timestamp {
        if let Clock::Virtual { now, .. } | Clock::Event(now) = self {
            now
        } else {
            Timestamp::now()
        }
    }

    pub fn sleep(&mut self, duration: SignedDuration) {
        match self {
            Clock::Real | Clock::Event(_) => std::thread::sleep(duration.unsigned_abs()),
            Clock::Virtual { now, .. } => {
                *now = now.checked_add(duration).unwrap_or(Timestamp::MAX)
            }
        }
    }

    /// Waits for a flow that ran beside this one.
    pub fn join(&mut self, other: Clock) {
        if let (Clock::Virtual { now, .. }, Clock::Virtual { now: later, .. }) = (self, other) {
            *now = later.max(*now);
        }
    }

    pub fn uuid(&mut self) -> uuid::Uuid {
        let Clock::Virtual { uuids, .. } = self else {
            return uuid::Uuid::new_v4();
        };
        *uuids = uuids.wrapping_add(1);
        uuid::Builder::from_random_bytes(u128::from(*uuids).to_be_bytes()).into_uuid()
    }

    /// The clock of a new flow, whose UUIDs are none of this one's.
    pub(super) fn branch(&mut self) -> Clock {
        let Clock::Virtual { now, uuids } = self else {
            return *self;
        };
        *uuids = uuids.wrapping_add(1);
        Clock::Virtual {
            now: *now,
            uuids: uuids.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29),
        }
    }
}
