//! Delivers actions to the destination, and retries while it is unreachable or busy.
//!
//! An action's subject picks its lane. Each lane has one worker thread, so a subject's actions are tried in order.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use ureq::http::StatusCode;
use ureq::{Agent, Timeout};
use url::Url;

use super::Destination;
use super::action::HttpAction;
use super::monitor::Monitor;
use super::store::OutboxKey;
use crate::syntax::Diagnostic;

const LANES: usize = 32;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(50);
const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(5);
/// How often a lane tries an action on a receiver that says it is busy, before it goes on to the next.
const TRIES_WHILE_BUSY: u32 = 5;
/// How much of a reply is read, which lets its connection be used again.
const REPLY_BYTES: u64 = 64 << 10;

pub(super) struct DeliveryPool {
    lanes: Vec<Sender<(OutboxKey, HttpAction)>>,
    pub reports: Receiver<DeliveryReport>,
    /// The workers stop once this is gone.
    _alive: Arc<()>,
}

/// What became of an action.
pub(super) struct DeliveryReport {
    pub key: OutboxKey,
    pub action: HttpAction,
    pub outcome: Result<(), (DeliveryErrorKind, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DeliveryErrorKind {
    /// Nothing gets through, so the lane waits and keeps its order.
    Unreachable,
    /// The receiver asks for time, so the lane retries a few times.
    Busy,
    /// The cause may be this action's, so the others do not wait for it.
    Failed,
    /// The receiver will never take this action.
    Refused,
}

type Transport = Box<dyn FnMut(&HttpAction) -> Result<(), (DeliveryErrorKind, String)> + Send>;

impl DeliveryPool {
    pub fn start(
        destination: Destination,
        timeout: Duration,
        monitor: &Arc<Monitor>,
    ) -> Result<Self, Diagnostic> {
        let transports: Vec<Transport> = match destination {
            Destination::Lines(mut out) => vec![Box::new(move |action| {
                let written = out
                    .write_all(format!("{}\n", action.body).as_bytes())
                    .and_then(|()| out.flush());
                written.map_err(|error| (DeliveryErrorKind::Unreachable, error.to_string()))
            })],
            Destination::Url(url) => {
                let url = Url::parse(&url)
                    .ok()
                    .filter(|url| matches!(url.scheme(), "http" | "https"));
                let url = url.ok_or_else(|| {
                    Diagnostic::unplaced("the action URL must be an http or https URL")
                })?;
                // A proxy or a redirect would take actions to a host that nobody named.
                let config = Agent::config_builder()
                    .proxy(None)
                    .max_redirects(0)
                    .http_status_as_error(false);
                let config = config
                    .timeout_global(Some(timeout))
                    .timeout_connect(Some(timeout / 2))
                    .build();
                let transport = |_| {
                    let agent = config.new_agent();
                    let url = url.clone();
                    Box::new(move |action: &HttpAction| post(&agent, &url, action)) as Transport
                };
                (0..LANES).map(transport).collect()
            }
        };
        let (reporter, reports) = mpsc::channel();
        let pool_alive = Arc::new(());
        let spawn = |transport| {
            let (lane, actions) = mpsc::channel();
            let monitor = monitor.clone();
            let pool_alive = Arc::downgrade(&pool_alive);
            let reporter = reporter.clone();
            let mut worker = DeliveryWorker {
                transport,
                monitor,
                pool_alive,
            };
            thread::spawn(move || {
                for (key, action) in actions {
                    let Some(report) = worker.deliver(key, action) else {
                        return;
                    };
                    if reporter.send(report).is_err() {
                        return;
                    }
                }
            });
            lane
        };
        Ok(DeliveryPool {
            lanes: transports.into_iter().map(spawn).collect(),
            reports,
            _alive: pool_alive,
        })
    }

    pub fn submit(&self, key: OutboxKey, action: HttpAction) {
        _ = self.lanes[(action.lane % self.lanes.len() as u64) as usize].send((key, action));
    }
}

struct DeliveryWorker {
    transport: Transport,
    monitor: Arc<Monitor>,
    pool_alive: Weak<()>,
}

impl DeliveryWorker {
    /// Tries an action until its lane may go on. It gives none once the service has stopped.
    fn deliver(&mut self, key: OutboxKey, action: HttpAction) -> Option<DeliveryReport> {
        let mut tries = 0;
        loop {
            self.pool_alive.upgrade()?;
            tries += 1;
            match (self.transport)(&action) {
                Err((kind, cause))
                    if kind == DeliveryErrorKind::Unreachable
                        || kind == DeliveryErrorKind::Busy && tries < TRIES_WHILE_BUSY =>
                {
                    if tries == 1 {
                        self.monitor.warn(format!(
                            "action {} will be tried again: {cause}",
                            action.key()
                        ));
                    }
                    self.monitor.metrics.retries.inc();
                    thread::sleep(back_off(FIRST_RETRY_DELAY, tries - 1, LONGEST_RETRY_DELAY));
                }
                outcome => {
                    return Some(DeliveryReport {
                        key,
                        action,
                        outcome,
                    });
                }
            }
        }
    }
}

pub(super) fn back_off(first: Duration, doublings: u32, longest: Duration) -> Duration {
    first
        .saturating_mul(2_u32.saturating_pow(doublings))
        .min(longest)
}

fn post(agent: &Agent, url: &Url, action: &HttpAction) -> Result<(), (DeliveryErrorKind, String)> {
    let request = agent
        .post(url.as_str())
        .content_type("application/json; charset=utf-8");
    let request = action
        .headers
        .0
        .iter()
        .fold(request, |request, (name, value)| {
            request.header(name, &value[..])
        });
    let mut response = request
        .header("idempotency-key", action.key())
        .send(&action.body)
        .map_err(|error| {
            let kind = match &error {
                ureq::Error::HostNotFound
                | ureq::Error::ConnectionFailed
                | ureq::Error::Timeout(Timeout::Resolve | Timeout::Connect) => {
                    DeliveryErrorKind::Unreachable
                }
                ureq::Error::Io(error) if is_unreachable(error) => DeliveryErrorKind::Unreachable,
                _ => DeliveryErrorKind::Failed,
            };
            (kind, format!("the receiver did not answer: {error}"))
        })?;
    _ = io::copy(
        &mut response.body_mut().as_reader().take(REPLY_BYTES),
        &mut io::sink(),
    );
    let kind = match response.status() {
        status if status.is_success() => return Ok(()),
        StatusCode::TOO_MANY_REQUESTS
        | StatusCode::BAD_GATEWAY
        | StatusCode::SERVICE_UNAVAILABLE => DeliveryErrorKind::Busy,
        status if status.is_server_error() || matches!(status.as_u16(), 408 | 425) => {
            DeliveryErrorKind::Failed
        }
        _ => DeliveryErrorKind::Refused,
    };
    Err((kind, format!("the receiver answered {}", response.status())))
}

fn is_unreachable(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::ConnectionRefused | ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable
    )
}
