//! Takes a stream from or to a Kafka topic.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::Diagnostic;
use crate::events::stream::{Stream, StreamOutcome};
use crate::kafka::{
    Address, BadRecords, ClientNotice, ClientSettings, Consumer, ConsumerOptions, Producer, Until,
};
use crate::record::Input;
use jiff::SignedDuration;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use super::event_args::EventArgs;
use super::input_runner::InputRunner;
use super::kafka_args::KafkaArgs;
use super::row_printer::RowPrinter;
use super::stream_errors::ErrorReporter;
use super::stream_runner::{StreamSink, run_stream};
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};

/// How long the last checkpoint may take. Without brokers, librdkafka would go on trying for minutes.
const GRACE: Duration = Duration::from_secs(15);

pub fn run(
    args: &KafkaArgs,
    stream: Stream,
    runner: InputRunner,
    events: &EventArgs,
    printer: &RowPrinter,
) -> Result<(u64, ExitStatus), CommandError> {
    let settings = settings(args, runner.console)?;
    let address = |text: &Option<String>| text.as_deref().map(str::parse::<Address>).transpose();
    match (address(&args.from)?, address(&args.to)?) {
        (Some(from), to) => {
            let options = options(args, from, to, &runner, events)?;
            consume(stream, options, &settings, runner, events, printer)
        }
        (None, Some(to)) => {
            let topic = Producer::connect(&to, &settings)?;
            run_stream(stream, runner, events, &topic)
        }
        (None, None) => run_stream(stream, runner, events, printer),
    }
}

impl StreamSink for Producer {
    fn write(&self, outcome: &StreamOutcome) -> Result<(), CommandError> {
        Ok(self.send(outcome, 0)?)
    }

    fn close(&self, run: Result<(), CommandError>) -> Result<(), CommandError> {
        let flushed = self.flush();
        run?;
        Ok(flushed?)
    }
}

fn consume(
    stream: Stream,
    options: ConsumerOptions,
    settings: &ClientSettings,
    mut runner: InputRunner,
    events: &EventArgs,
    printer: &RowPrinter,
) -> Result<(u64, ExitStatus), CommandError> {
    let mut reporter = ErrorReporter::new(events.late.as_deref(), &runner)?;
    let prints = options.to.is_none();
    let until = options.until;
    let stop = options.stop.clone();
    let mut consumer = Consumer::join(stream, options, settings)?;
    stop_at_signal(stop, runner.console)?;
    runner.is_live = true;
    let mut outputs = 0;
    let consumed = consumer.by_ref().try_for_each(|outcome| {
        let mut outcome = outcome?;
        outputs += outcome.count;
        runner.records += outcome.pushed;
        reporter.report(&mut outcome, &mut runner)?;
        if prints {
            printer.print_outcome(&outcome)?;
            // The consumer may commit before it gives the next outcome, so no row may wait.
            printer.release()?;
        }
        Ok(())
    });
    let status = reporter.finish(&runner);
    allow_closed_pipe(printer.finish(consumed))?;
    runner.summarise();
    if until == Until::End && consumer.is_open() {
        runner.say("note: what is still open stays with the group for its next run; `--drain` closes it instead");
    }
    Ok((outputs, status))
}

fn settings(args: &KafkaArgs, console: Console) -> Result<ClientSettings, Diagnostic> {
    let mut settings = ClientSettings::new(move |notice| match notice {
        ClientNotice::Warning(warning) => console.show(&warning),
        ClientNotice::Assignment(assignment) => console.say(assignment),
    });
    if let Some(path) = &args.kafka_config {
        let name = path.display().to_string();
        let text = std::fs::read_to_string(path);
        settings.read(
            &name,
            &text.map_err(|error| Diagnostic::unplaced(format!("cannot read {name}: {error}")))?,
        )?;
    }
    for property in &args.properties {
        settings.set("-X", property)?;
    }
    Ok(settings)
}

fn options(
    args: &KafkaArgs,
    from: Address,
    to: Option<Address>,
    runner: &InputRunner,
    events: &EventArgs,
) -> Result<ConsumerOptions, Diagnostic> {
    if !matches!(runner.inputs[..], [Input::Stdin]) {
        return Err(Diagnostic::unplaced(
            "a stream reads files or `--from`, and not both",
        ));
    }
    let no_group = || {
        Diagnostic::unplaced("`--from` needs `--group NAME`, under which Kafka keeps the offsets")
    };
    let bad_records = match &args.dead_letter {
        Some(address) if address.contains('/') => BadRecords::DeadLetter(address.parse()?),
        Some(topic) => BadRecords::DeadLetter(from.beside(topic)?),
        None if runner.skips_bad => BadRecords::Skip,
        None => BadRecords::Stop,
    };
    let until = match (args.until_end, events.drain) {
        (true, true) => Until::Drained,
        (true, false) => Until::End,
        (false, true) => {
            return Err(Diagnostic::unplaced(
                "a topic has no end to `--drain` at without `--until-end`",
            ));
        }
        (false, false) => Until::Stopped,
    };
    let group = args
        .group
        .clone()
        .filter(|name| !name.is_empty())
        .ok_or_else(no_group)?;
    let defaults = ConsumerOptions::new(from, group);
    Ok(ConsumerOptions {
        to,
        state_topic: args.state_topic.clone(),
        bad_records,
        until,
        idle: events
            .idle
            .map_or(defaults.idle, SignedDuration::unsigned_abs),
        commit_every: args
            .commit_every
            .map_or(defaults.commit_every, SignedDuration::unsigned_abs),
        ..defaults
    })
}

/// The first signal asks for a last checkpoint, and a second ends the process at once.
fn stop_at_signal(stop: Arc<AtomicBool>, console: Console) -> Result<(), Diagnostic> {
    let register = |signal| {
        flag::register_conditional_default(signal, stop.clone())?;
        flag::register(signal, stop.clone()).map(drop)
    };
    let registered = [SIGINT, SIGTERM].into_iter().try_for_each(register);
    registered
        .map_err(|error| Diagnostic::unplaced(format!("cannot listen for signals: {error}")))?;
    thread::spawn(move || {
        while !stop.load(Ordering::Relaxed) {
            thread::sleep(Duration::from_millis(100));
        }
        thread::sleep(GRACE);
        console
            .error("stopped without a last checkpoint; the group will go on from the one before");
        // This skips the exit handlers, which would free what the other threads are using.
        low_level::exit(ExitStatus::Error as i32);
    });
    Ok(())
}
