//! Delivers actions to the destination, and retries while it is unreachable or busy.
//!
//! An action's subject picks its lane. Each lane has one worker thread, so a subject's actions are tried in order.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use ureq::http::{Response, StatusCode, header};
use ureq::{Agent, Body, Timeout};
use url::Url;

use super::action::HttpAction;
use super::monitor::Monitor;
use super::store::OutboxKey;
use super::{ACTIONS_PATH, Destination};
use crate::engine::http_client;
use crate::limits::HTTP_REDIRECTS;
use crate::syntax::Diagnostic;

const LANES: usize = 32;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(50);
const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(5);
/// How often a lane tries an action on a receiver that says it is busy, before it goes on to the next.
const TRIES_WHILE_BUSY: u32 = 5;
const FIRST_DEFERRAL: Duration = Duration::from_millis(250);
const LONGEST_DEFERRAL: Duration = Duration::from_secs(60);
/// How long an action may have been put off before a 500 refuses it for good.
const PATIENCE_WITH_500: Duration = Duration::from_hours(1);
/// How much of a reply's body goes into the error.
const QUOTED_CHARACTERS: usize = 500;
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
    pub outcome: Result<(), DeliveryError>,
}

pub(super) struct DeliveryError {
    pub kind: DeliveryErrorKind,
    pub cause: String,
    /// The start of the reply's body. It is never logged, since it may repeat a credential of the request.
    reply: String,
}

impl DeliveryError {
    fn new(kind: DeliveryErrorKind, cause: String) -> Self {
        DeliveryError {
            kind,
            cause,
            reply: String::new(),
        }
    }

    pub fn with_reply(&self) -> String {
        if self.reply.is_empty() {
            return self.cause.clone();
        }
        format!("{}: {}", self.cause, self.reply)
    }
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

type Transport = Box<dyn FnMut(&HttpAction) -> Result<(), DeliveryError> + Send>;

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
                written.map_err(|error| {
                    DeliveryError::new(DeliveryErrorKind::Unreachable, error.to_string())
                })
            })],
            Destination::Url(url) => {
                let url = Url::parse(&url)
                    .ok()
                    .filter(|url| matches!(url.scheme(), "http" | "https"));
                let url = url.ok_or_else(|| {
                    Diagnostic::unplaced("the action URL must be an http or https URL")
                })?;
                let config = http_client()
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
                Err(DeliveryError { kind, cause, .. })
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

/// How long an action is put off, when that has happened so many times before.
pub(super) fn deferral(deferrals: u32) -> Duration {
    back_off(FIRST_DEFERRAL, deferrals, LONGEST_DEFERRAL)
}

fn back_off(first: Duration, doublings: u32, longest: Duration) -> Duration {
    first
        .saturating_mul(2_u32.saturating_pow(doublings))
        .min(longest)
}

fn post(agent: &Agent, url: &Url, action: &HttpAction) -> Result<(), DeliveryError> {
    let mut response = send(agent, url, action)?;
    let mut redirected = None;
    for _ in 0..HTTP_REDIRECTS {
        let Some(next) = redirect(redirected.as_ref().unwrap_or(url), &response) else {
            break;
        };
        response = send(agent, &next, action)?;
        redirected = Some(next);
    }
    let mut body = Vec::new();
    _ = response
        .body_mut()
        .as_reader()
        .take(REPLY_BYTES)
        .read_to_end(&mut body);
    let status = response.status();
    if status.is_success() {
        return Ok(());
    }
    let body = String::from_utf8_lossy(body.trim_ascii());
    Err(DeliveryError {
        kind: kind_of_reply(status, url, action.deferrals),
        cause: format!("the receiver answered {status}"),
        reply: body.chars().take(QUOTED_CHARACTERS).collect(),
    })
}

/// Where a reply sends the action on to, if the POST may follow.
///
/// Any other redirect turns a POST into a GET, whose success would pass for a delivery.
fn redirect(from: &Url, response: &Response<Body>) -> Option<Url> {
    if !matches!(
        response.status(),
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
    ) {
        return None;
    }
    let to = from
        .join(response.headers().get(header::LOCATION)?.to_str().ok()?)
        .ok()?;
    let is_as_secure = to.scheme() == from.scheme() || to.scheme() == "https";
    if to.host() == from.host() && is_as_secure {
        Some(to)
    } else {
        None
    }
}

fn kind_of_reply(status: StatusCode, url: &Url, deferrals: u32) -> DeliveryErrorKind {
    match status.as_u16() {
        429 | 502 | 503 => DeliveryErrorKind::Busy,
        // Perseo's front end answers so to stop a loop of rules, which another try would revive.
        500 if url.path().trim_end_matches('/').ends_with(ACTIONS_PATH) => {
            DeliveryErrorKind::Refused
        }
        500 if (0..deferrals).map(deferral).sum::<Duration>() >= PATIENCE_WITH_500 => {
            DeliveryErrorKind::Refused
        }
        408 | 425 | 500..=599 => DeliveryErrorKind::Failed,
        _ => DeliveryErrorKind::Refused,
    }
}

fn send(agent: &Agent, url: &Url, action: &HttpAction) -> Result<Response<Body>, DeliveryError> {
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
    request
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
                // A failed look-up of the name has no kind of error of its own.
                ureq::Error::Io(_) if url.socket_addrs(|| None).is_err() => {
                    DeliveryErrorKind::Unreachable
                }
                _ => DeliveryErrorKind::Failed,
            };
            DeliveryError::new(kind, format!("the receiver did not answer: {error}"))
        })
}

fn is_unreachable(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::ConnectionRefused | ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_500_is_tried_for_an_hour() {
        let url = Url::parse("http://127.0.0.1/hook").unwrap();
        let mut waited = Duration::ZERO;
        let mut deferrals = 0;
        while kind_of_reply(StatusCode::INTERNAL_SERVER_ERROR, &url, deferrals)
            == DeliveryErrorKind::Failed
        {
            waited += deferral(deferrals);
            deferrals += 1;
        }
        assert_eq!(waited.as_secs() / 60, 60);
        assert!(
            kind_of_reply(StatusCode::GATEWAY_TIMEOUT, &url, deferrals)
                == DeliveryErrorKind::Failed
        );
    }
}
