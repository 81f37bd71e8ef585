//! The outbox: a queue in the store, ordered by when each action is due, of which only the front is in memory.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::action::HttpAction;
use super::delivery::{DeliveryError, DeliveryErrorKind, DeliveryPool, DeliveryReport, deferral};
use super::monitor::Monitor;
use super::store::{Changes, FailedAction, OutboxKey, Store, StoreError};

/// How many bytes of actions the delivery workers may hold.
const IN_FLIGHT_BYTES: usize = 16 << 20;

pub(super) struct Outbox {
    pool: DeliveryPool,
    /// The outbox's own clock is `epoch` at `started`. It never goes back, so a new key is after `dispatched`.
    started: Instant,
    epoch: u64,
    serial: u64,
    /// Every action up to this key has been given to a delivery worker.
    dispatched: OutboxKey,
    in_flight_bytes: usize,
    /// Reports that the store does not have yet.
    unsaved: Vec<DeliveryReport>,
}

/// The time on the outbox's clock, in milliseconds, at which a key is due.
fn due(key: OutboxKey) -> u64 {
    (key >> 64) as u64
}

impl Outbox {
    pub fn new(pool: DeliveryPool) -> Self {
        let started = Instant::now();
        let unsaved = Vec::new();
        Outbox {
            pool,
            started,
            epoch: 0,
            serial: 0,
            dispatched: 0,
            in_flight_bytes: 0,
            unsaved,
        }
    }

    /// Makes all that a store holds due now.
    pub fn resume(&mut self, store: &Store) -> Result<(), StoreError> {
        self.epoch += store
            .last_key()?
            .map_or(0, |last| (due(last) + 1).saturating_sub(self.now()));
        Ok(())
    }

    fn now(&self) -> u64 {
        self.epoch + self.started.elapsed().as_millis() as u64
    }

    pub fn next_key(&mut self, delay: Duration) -> OutboxKey {
        self.serial += 1;
        OutboxKey::from(self.now() + delay.as_millis() as u64) << 64 | OutboxKey::from(self.serial)
    }

    pub fn is_busy(&self) -> bool {
        self.in_flight_bytes > 0
    }

    /// Adds what the delivery workers have reported to a commit. Until `saved`, each call adds it again.
    pub fn settle(&mut self, changes: &mut Changes) {
        let mut reports = std::mem::take(&mut self.unsaved);
        reports.extend(self.pool.reports.try_iter());
        for DeliveryReport {
            key,
            action,
            outcome,
        } in &reports
        {
            changes.dequeued.push(*key);
            match outcome {
                Ok(()) => {}
                Err(error) if error.kind == DeliveryErrorKind::Refused => {
                    let at = Timestamp::now().as_millisecond();
                    changes.failed_actions.added.push(FailedAction {
                        action: action.clone(),
                        cause: error.with_reply(),
                        at,
                    });
                }
                Err(_) => {
                    let key = self.next_key(deferral(action.deferrals));
                    let deferrals = action.deferrals.saturating_add(1);
                    changes.queued.push((
                        key,
                        HttpAction {
                            deferrals,
                            ..action.clone()
                        },
                    ));
                }
            }
        }
        self.unsaved = reports;
    }

    pub fn saved(&mut self, monitor: &Monitor) {
        for DeliveryReport {
            action, outcome, ..
        } in self.unsaved.drain(..)
        {
            self.in_flight_bytes -= action.size();
            match outcome {
                Ok(()) => _ = monitor.metrics.delivered.inc(),
                Err(DeliveryError {
                    kind: DeliveryErrorKind::Refused,
                    cause,
                    ..
                }) => {
                    monitor.warn(format!(
                        "action {} is kept at /actions/failed: {cause}",
                        action.key()
                    ));
                }
                Err(DeliveryError { cause, .. }) => {
                    monitor.metrics.retries.inc();
                    if action.deferrals == 0 {
                        monitor.warn(format!("action {} is put off: {cause}", action.key()));
                    }
                }
            }
        }
    }

    /// Gives the delivery workers what is due, as far as they have room.
    pub fn dispatch(&mut self, store: &Store) -> Result<(), StoreError> {
        let now = self.now();
        store.pending_after(self.dispatched, |key, action| {
            let goes = due(key) <= now && self.in_flight_bytes < IN_FLIGHT_BYTES;
            if goes {
                self.dispatched = key;
                self.in_flight_bytes += action.size();
                self.pool.submit(key, action);
            }
            goes
        })
    }
}
