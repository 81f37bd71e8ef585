//! The service: messages as REST, and Perseo's API for rules, events and actions.
//!
//! `server` accepts connections, which are async, and no rule runs on their threads. A request passes the `gateway`,
//! which asks the `guard` whether it may come in, and `routes` then gives it to one of two places:
//!
//! - A message (`messages`) changes nothing that lasts, so it runs on any of the `workers`, which may block.
//! - Posted rules (`perseo`) and `events` go to the `writer`, the one thread that owns the `state` and the `store`.
//!   It commits the requests that waited together, and only then answers them.
//!
//! Either may lead to actions. The writer stores those in the `outbox`, and `delivery` sends them and retries.
//! The actions and events that have `failed` stay in the store until someone deals with them.

mod action;
mod app;
mod body;
mod delivery;
mod events;
mod failed;
mod gateway;
mod guard;
mod messages;
mod metrics;
mod monitor;
mod outbox;
mod perseo;
mod reply;
mod request;
mod routes;
mod server;
mod state;
mod store;
mod workers;
mod writer;

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

pub use monitor::Notice;
pub use server::{Server, StopHandle};

use crate::engine::EngineBuilder;
use crate::limits::{BACKLOG_ACTIONS, LIVE_RUNS, REQUEST_SECONDS};

/// Where Perseo's front end takes actions.
pub(crate) const ACTIONS_PATH: &str = "/actions/do";

/// The settings of a [`Server`]. Start from [`Service::default`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Service {
    /// Where it listens. Any address but loopback needs a token, or `allows_anyone`.
    pub listen: SocketAddr,
    /// Spec files and folders.
    pub specs: Vec<PathBuf>,
    /// The limits, the executors, whether mocks are on, and any specs that are not files.
    pub engine: EngineBuilder,
    /// The folder of the store, which is made at the first write.
    pub data: PathBuf,
    /// The bearer token that every request but `GET /health` must have.
    pub token: Option<String>,
    /// Whether to serve any address without a token.
    pub allows_anyone: bool,
    /// The origins whose pages may call it, and whose host names it answers to; `*` is any page.
    pub origins: Vec<String>,
    /// Whether to answer `?resultMode=json` with the trace.
    pub allows_trace: bool,
    /// How old a rule must be for `PUT /rules` to remove it.
    pub max_age: Duration,
    /// How many undelivered or refused actions, or how many failed events, make it refuse events.
    pub max_backlog: u64,
    /// How many runs of patterns may be live before a key is suspended.
    pub max_runs: usize,
    /// How far ahead of the wall clock an event's own time may be.
    pub max_ahead: jiff::SignedDuration,
    /// The time for each of a request's head, its body and its rules, and for one try of an action.
    pub timeout: Duration,
}

/// Where actions go.
#[non_exhaustive]
pub enum Destination {
    /// Each action is POSTed to this URL.
    Url(String),
    /// Each action is written on a line.
    Lines(Box<dyn Write + Send>),
}

impl Default for Service {
    fn default() -> Self {
        Service {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            specs: Vec::new(),
            engine: EngineBuilder::default(),
            data: ".verdict".into(),
            token: None,
            allows_anyone: false,
            origins: Vec::new(),
            allows_trace: false,
            max_age: Duration::from_secs(60),
            max_backlog: BACKLOG_ACTIONS,
            max_runs: LIVE_RUNS,
            max_ahead: crate::events::stream::StreamOptions::default().max_ahead,
            timeout: Duration::from_secs(REQUEST_SECONDS),
        }
    }
}

impl Service {
    /// The files and folders whose changes call for a [reload](Server::reloader), data files included.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let specs = self.read_specs();
        // Only compiling tells which data files are named.
        _ = specs.clone().build();
        self.specs
            .iter()
            .cloned()
            .chain(
                specs
                    .documents
                    .iter()
                    .flat_map(|document| document.source.files()),
            )
            .collect()
    }

    fn is_on_loopback(&self) -> bool {
        self.listen.ip().to_canonical().is_loopback()
    }

    /// The specs as their files now stand.
    fn read_specs(&self) -> EngineBuilder {
        self.specs.iter().fold(
            self.engine.clone().max_time(self.timeout),
            EngineBuilder::specs,
        )
    }
}
