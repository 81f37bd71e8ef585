//! The service: messages as REST, and Perseo's API for rules, events and actions.
//!
//! Connections are async, and no rule runs on their threads. Messages run on workers, which may block.
//! All that must outlast the process goes through the writer, one thread that owns the state and the store.

mod action;
mod body;
mod delivery;
mod guard;
mod messages;
mod monitor;
mod outbox;
mod perseo;
mod reply;
mod routes;
mod rulebook;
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
pub use server::Server;

use crate::engine::EngineBuilder;
use crate::limits::{BACKLOG_ACTIONS, LIVE_RUNS, REQUEST_SECONDS};

/// The settings of a [`Server`].
#[derive(Clone)]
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
    /// Serve any address without a token.
    pub allows_anyone: bool,
    /// The origins whose pages may call it, and whose host names it answers to; `*` is any page.
    pub origins: Vec<String>,
    /// Answer `?resultMode=json` with the trace.
    pub allows_trace: bool,
    /// How old a rule must be for `PUT /rules` to remove it.
    pub max_age: Duration,
    /// How many undelivered actions make it refuse events.
    pub max_backlog: u64,
    /// How many runs of patterns may be live before a key is suspended.
    pub max_runs: usize,
    /// How far ahead of the wall clock an event's own time may be.
    pub max_ahead: jiff::SignedDuration,
    /// The time for each of a request's head, its body and its rules, and for one try of an action.
    pub timeout: Duration,
}

/// Where actions go.
pub enum Destination {
    /// Each is POSTed to this URL.
    Url(String),
    /// Each is written on a line.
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
        self.specs.iter().cloned().chain(specs.documents.iter().flat_map(|document| document.source.files())).collect()
    }

    fn is_on_loopback(&self) -> bool {
        self.listen.ip().to_canonical().is_loopback()
    }

    /// The specs as their files now stand.
    fn read_specs(&self) -> EngineBuilder {
        self.specs.iter().fold(self.engine.clone().max_time(self.timeout), EngineBuilder::specs)
    }
}
