//! Takes a stream through files and pipes, and hands its outputs to a sink.

use std::io::{self, Write};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use crate::events::stream::{BlockStream, Preparer, Stream, StreamOutcome};
use crate::record::Batches;
use jiff::Timestamp;

use super::event_args::EventArgs;
use super::input_runner::InputRunner;
use super::stream_errors::ErrorReporter;
use super::{CommandError, ExitStatus, allow_closed_pipe};

type Sink<'a> = &'a dyn Fn(&StreamOutcome) -> Result<(), CommandError>;

/// Gives the number of outputs, and whether anything has made the run an error.
pub fn run_stream(
    stream: Stream,
    input: InputRunner,
    args: &EventArgs,
    sink: Sink<'_>,
) -> Result<(u64, ExitStatus), CommandError> {
    let reporter = ErrorReporter::new(args.late.as_deref(), &input)?;
    let mut runner = StreamRunner {
        stream: stream.into(),
        input,
        reporter,
        sink,
        outputs: 0,
    };
    let result = allow_closed_pipe(runner.run(args.drain));
    let status = runner
        .reporter
        .finish(&runner.input)
        .max(runner.input.finish());
    // Freeing a million runs takes longer than the exit does.
    std::mem::forget(runner.stream);
    result.map(|()| (runner.outputs, status))
}

/// The sink that is stdout.
pub fn print(outcome: &StreamOutcome) -> Result<(), CommandError> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(outcome.text())?;
    Ok(stdout.flush()?)
}

struct StreamRunner<'a> {
    stream: BlockStream,
    input: InputRunner,
    reporter: ErrorReporter,
    sink: Sink<'a>,
    outputs: u64,
}

impl StreamRunner<'_> {
    fn run(&mut self, drains: bool) -> Result<(), CommandError> {
        for source in self.input.inputs.clone() {
            let Some(opened) = self.input.open(&source) else {
                continue;
            };
            let ticks = opened.is_live() && self.stream.follows_wall_clock();
            let preparer = self.stream.preparer(&opened);
            match self.input.run(opened, &preparer) {
                Some(batches) if ticks => self.take_and_tick(batches)?,
                batches => batches.into_iter().flatten().try_for_each(|batch| {
                    self.stream.take(self.input.account(batch));
                    self.write()
                })?,
            }
            self.stream.catch_up();
            self.write()?;
        }
        self.stream.finish(drains);
        self.write()?;
        self.input.summarise();
        for warning in &self.stream.summary() {
            self.input.show(warning);
        }
        Ok(())
    }

    /// Reads on another thread, so that the clock moves while the input is idle.
    fn take_and_tick(&mut self, mut batches: Batches<Preparer>) -> Result<(), CommandError> {
        let (sender, receiver) = sync_channel(0);
        thread::spawn(move || batches.try_for_each(|batch| sender.send(batch).ok()));
        loop {
            let until = |due: Timestamp| {
                due.duration_since(Timestamp::now())
                    .try_into()
                    .unwrap_or_default()
            };
            match receiver.recv_timeout(self.stream.next_due().map_or(Duration::MAX, until)) {
                Ok(batch) => self.stream.take(self.input.account(batch)),
                Err(RecvTimeoutError::Timeout) => self.stream.tick(),
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            self.write()?;
        }
    }

    fn write(&mut self) -> Result<(), CommandError> {
        let mut outcome = self.stream.outcome();
        self.outputs += outcome.count;
        self.reporter.report(&mut outcome, &mut self.input)?;
        let written = (self.sink)(&outcome);
        // This comes first, so that a closed pipe cannot hide it.
        self.stream.check()?;
        written
    }
}
