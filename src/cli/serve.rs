//! `verdict serve`

use std::convert::Infallible;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::Diagnostic;
use crate::limits::{BACKLOG_ACTIONS, LIVE_RUNS};
use crate::serve::{ACTIONS_PATH, Destination, Notice, Server, Service};

use super::engine_args::EngineArgs;
use super::event_args::duration;
use super::watch::Watch;
use super::{CommandError, Console, ExitStatus};

const EXAMPLES: &str = "\
Examples:
  verdict serve -s specs/rooms.spec
  verdict serve --mocks --cors http://localhost:5173
  VERDICT_TOKEN=… verdict serve --listen 0.0.0.0:8080 --action-url http://localhost:9090/actions/do

Environment:
  VERDICT_TOKEN  The bearer token that requests must have
  PERSEO_FE_URL  As --action-url, with /actions/do added if it is absent
  MAX_AGE        As --max-age, in milliseconds

Exit status: 0 after SIGTERM or Ctrl-C, 2 if it cannot start.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ServeArgs {
    /// A spec, or a folder of them; repeatable [default: none, or ./specs with --mocks]
    #[arg(short, long = "spec", value_name = "SPEC")]
    specs: Vec<PathBuf>,

    /// The address to listen on; port 0 picks one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,

    /// POST each action here [default: write it on stdout]
    #[arg(long, value_name = "URL")]
    action_url: Option<String>,

    /// Where posted rules, open windows and undelivered actions are kept
    #[arg(
        long,
        visible_alias = "state",
        value_name = "DIR",
        default_value = ".verdict"
    )]
    data: PathBuf,

    /// Let the specs' mocks answer, under /diesel/react and /diesel/mock
    #[arg(long)]
    mocks: bool,

    /// Answer ?resultMode=json with the values, the errors and the trace
    #[arg(long)]
    allow_trace: bool,

    /// Let the pages of this origin call the service, and answer to its host name; repeatable
    #[arg(long, value_name = "ORIGIN")]
    cors: Vec<String>,

    /// Serve other machines without a token
    #[arg(long)]
    no_auth: bool,

    /// How old an unlisted rule must be for PUT /rules to remove it [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = length)]
    max_age: Option<Duration>,

    /// Answer events with 503 while this many actions are undelivered or refused, or this many failed events are kept
    #[arg(long, value_name = "N", default_value_t = BACKLOG_ACTIONS)]
    max_backlog: u64,

    /// Suspend a pattern's largest key when more partial matches than this are live
    #[arg(long, value_name = "N", default_value_t = LIVE_RUNS)]
    max_runs: usize,

    /// Refuse an event whose own time is further ahead of the wall clock [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    max_ahead: Option<jiff::SignedDuration>,

    /// The time for each of a request's head, body and rules, and for one try of an action [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = timeout)]
    timeout: Option<Duration>,

    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(mut args: ServeArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    if args.mocks && args.specs.is_empty() && Path::new("specs").is_dir() {
        args.specs.push("specs".into());
    }
    let defaults = Service::default();
    let service = Service {
        listen: args.listen,
        specs: args.specs,
        engine: args.engine.builder().mocks(args.mocks),
        data: args.data,
        token: variable("VERDICT_TOKEN"),
        allows_anyone: args.no_auth,
        origins: args.cors,
        allows_trace: args.allow_trace,
        max_age: args
            .max_age
            .map(Ok)
            .or_else(perseo_max_age)
            .transpose()?
            .unwrap_or(defaults.max_age),
        max_backlog: args.max_backlog,
        max_runs: args.max_runs,
        max_ahead: args.max_ahead.unwrap_or(defaults.max_ahead),
        timeout: args.timeout.unwrap_or(defaults.timeout),
    };
    let url = args.action_url.or_else(perseo_action_url);
    let actions = url.map_or_else(
        || Destination::Lines(Box::new(std::io::stdout())),
        Destination::Url,
    );
    let console = *console;
    // The watch starts before the specs are read, so that no edit is missed.
    let watching = if service.specs.is_empty() {
        None
    } else {
        Some(watch(&service))
    };
    let server = Server::bind(service.clone(), actions, move |notice| match notice {
        Notice::Diagnostic(diagnostic) => console.show(diagnostic),
        Notice::Line(line) => console.say(line),
    })?;
    exit_at_second_signal()
        .map_err(|error| Diagnostic::unplaced(format!("cannot listen for signals: {error}")))?;
    console.say(format_args!("listening on http://{}", server.address()));
    if let Some(watching) = watching {
        let reload = server.reloader();
        std::thread::spawn(move || {
            let Err(error) = reload_on_edits(watching, &service, reload);
            console.show(
                &Diagnostic::unplaced(format!("edits of the specs are not seen: {error}"))
                    .warning(),
            );
        });
    }
    server.run()?;
    Ok(ExitStatus::Yes)
}

/// The handler itself exits, so nothing that is stuck can hold that up. All that was acknowledged is in the store.
fn exit_at_second_signal() -> std::io::Result<()> {
    let is_stopping = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        flag::register_conditional_shutdown(signal, 0, is_stopping.clone())?;
        flag::register(signal, is_stopping.clone())?;
    }
    Ok(())
}

fn watch(service: &Service) -> notify::Result<Watch> {
    Watch::new(&service.inputs(), &["spec", "md"], &[])
}

fn reload_on_edits(
    first: notify::Result<Watch>,
    service: &Service,
    reload: impl Fn(),
) -> notify::Result<Infallible> {
    let mut watching = first?;
    loop {
        watching.wait()?;
        // The watch starts afresh, since the specs may now name other files.
        watching = watch(service)?;
        reload();
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name)
        .map(|value| value.to_string_lossy().trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn perseo_action_url() -> Option<String> {
    let url = variable("PERSEO_FE_URL")?;
    Some(format!(
        "{}{ACTIONS_PATH}",
        url.trim_end_matches('/').trim_end_matches(ACTIONS_PATH)
    ))
}

fn perseo_max_age() -> Option<Result<Duration, Diagnostic>> {
    let milliseconds = variable("MAX_AGE")?.parse().map(Duration::from_millis);
    Some(
        milliseconds
            .map_err(|_| Diagnostic::unplaced("MAX_AGE must be a whole number of milliseconds")),
    )
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let first = text
        .to_socket_addrs()
        .ok()
        .and_then(|mut found| found.next());
    first.ok_or("write a host and a port, as in 127.0.0.1:8080")
}

fn length(text: &str) -> Result<Duration, &'static str> {
    duration(text).map(|length| length.unsigned_abs())
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    let sensible = Duration::from_millis(1)..=Duration::from_hours(24);
    Some(length(text)?)
        .filter(|length| sensible.contains(length))
        .ok_or("it must be from 1ms to 1d")
}
