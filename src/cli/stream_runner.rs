//! Takes a stream through files and pipes, and hands its outputs to a sink.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use crate::Diagnostic;
use crate::events::stream::{BlockStream, PartSink, Preparer, Stream, StreamOutcome};
use crate::input::QueuedInput;
use crate::record::Input;
use jiff::Timestamp;

use super::event_args::EventArgs;
use super::input_runner::InputRunner;
use super::rotation::check_order;
use super::row_printer::RowPrinter;
use super::state_folder::StateFolder;
use super::stream_errors::ErrorReporter;
use super::stream_merge::merge_inputs;
use super::timed_batches::{Awaited, TimedBatches};
use super::{CommandError, ExitStatus, allow_closed_pipe};

/// Where the outputs of a stream go.
pub trait StreamSink {
    fn write(&self, outcome: &StreamOutcome) -> Result<(), CommandError>;

    /// Writes all that it still holds, and gives the first error of the run.
    fn close(&self, run: Result<(), CommandError>) -> Result<(), CommandError>;
}

impl StreamSink for RowPrinter {
    fn write(&self, outcome: &StreamOutcome) -> Result<(), CommandError> {
        self.print_outcome(outcome)
    }

    fn close(&self, run: Result<(), CommandError>) -> Result<(), CommandError> {
        self.finish(run)
    }
}

/// Gives the number of outputs, and whether anything has made the run an error.
pub fn run_stream(
    stream: Stream,
    input: InputRunner,
    args: &EventArgs,
    sink: &dyn StreamSink,
) -> Result<(u64, ExitStatus), CommandError> {
    if args.state.is_some() {
        check_inputs(&input)?;
    }
    let mut stream = BlockStream::from(stream);
    if stream.is_stateful() && !stream.has_event_time() {
        check_order(&input)?;
    }
    if let Some(idle) = args.idle {
        stream.set_idle(idle);
    }
    let state = args.state.as_deref().map(StateFolder::lock).transpose()?;
    if let Some(state) = &state {
        for warning in state.restore(&mut stream)? {
            input.show(&warning);
        }
    }
    let output = StreamWriter {
        reporter: ErrorReporter::new(args.late.as_deref(), &input)?,
        sink,
        count: 0,
    };
    let mut runner = StreamRunner {
        stream,
        input,
        output,
    };
    // The sink is closed first, so that the state counts nothing as done that is not written.
    let mut result = sink.close(runner.run(args.drain));
    if let Some(state) = &state {
        result = runner.save(state, result);
    }
    let status = runner
        .output
        .reporter
        .finish(&runner.input)
        .max(runner.input.finish());
    // Freeing a million runs takes longer than the exit does.
    std::mem::forget(runner.stream);
    allow_closed_pipe(result).map(|()| (runner.output.count, status))
}

/// Fails if a file cannot be opened. A pipe is left alone, since to open it is to read from it.
fn check_inputs(input: &InputRunner) -> Result<(), Diagnostic> {
    const UNCHANGED: &str = "no event was taken, and the state stays as it was";
    if input.has_failed {
        return Err(Diagnostic::unplaced("a folder cannot be read").help(UNCHANGED));
    }
    let reader = input.reader.clone().progress(Arc::default());
    for source in &input.inputs {
        let is_pipe = match source {
            Input::File(path) => path.exists() && !path.is_file() && !path.is_dir(),
            Input::Stdin => true,
        };
        if !is_pipe && let Err(error) = reader.open(source) {
            return Err(Diagnostic::unplaced(error.to_string()).help(UNCHANGED));
        }
    }
    Ok(())
}

pub struct StreamRunner<'a> {
    pub stream: BlockStream,
    pub input: InputRunner,
    output: StreamWriter<'a>,
}

struct StreamWriter<'a> {
    reporter: ErrorReporter,
    sink: &'a dyn StreamSink,
    count: u64,
}

impl StreamRunner<'_> {
    fn run(&mut self, drains: bool) -> Result<(), CommandError> {
        if self.input.inputs.len() > 1 && self.stream.has_event_time() {
            merge_inputs(self)?;
        } else {
            self.read_in_turn()?;
        }
        self.step(|stream, sink| stream.finish_into(drains, sink))?;
        self.input.summarise();
        for warning in &self.stream.summary() {
            self.input.show(warning);
        }
        if self.output.count == 0
            && let Some(advice) = self.input.advice_on_types()
        {
            self.input.say(format_args!("help: {advice}"));
        }
        Ok(())
    }

    /// Shards serve large files best, and reading side by side serves the others.
    fn read_in_turn(&mut self) -> Result<(), CommandError> {
        let inputs = self.input.inputs.clone();
        let suited = inputs.iter().filter(|input| input.is_worth_reading_ahead());
        let mut at_once = 1;
        if 2 * suited.count() > inputs.len().max(2) && !self.stream.acts_in_preparing() {
            self.stream.give_up_shards();
            at_once = inputs.len();
        }
        for group in inputs.chunks(at_once) {
            let preparers = Box::new(self.stream.preparers());
            for queued in self.input.queue_of(group.into(), preparers) {
                self.read(queued)?;
            }
        }
        Ok(())
    }

    fn read(&mut self, queued: QueuedInput<Preparer>) -> Result<(), CommandError> {
        let Some(input) = self.input.start(queued) else {
            return Ok(());
        };
        self.stream.begin_input(self.input.is_live);
        let has_clock = self.stream.follows_wall_clock() || self.stream.has_event_time();
        let ticks = self.input.is_live && has_clock;
        let mut batches = TimedBatches::new(input.batches, ticks);
        loop {
            match batches.next(self.stream.next_due().map(time_until)) {
                Awaited::Batch(batch) => {
                    let block = self.input.account(*batch);
                    self.step(|stream, sink| stream.take_into(block, sink))?;
                }
                Awaited::TimedOut => self.step(BlockStream::tick_into)?,
                Awaited::Ended => return self.step(BlockStream::catch_up_into),
            }
        }
    }

    /// Lets the stream do some work, and writes all that comes of it.
    pub fn step(
        &mut self,
        work: impl FnOnce(&mut BlockStream, PartSink<'_>),
    ) -> Result<(), CommandError> {
        self.work(work)?;
        self.flush()
    }

    /// Lets the stream do some work, and writes only what is too much to hold.
    pub fn work(
        &mut self,
        work: impl FnOnce(&mut BlockStream, PartSink<'_>),
    ) -> Result<(), CommandError> {
        let mut written = Ok(());
        work(&mut self.stream, &mut |part| {
            written = self.output.write(part, &mut self.input);
            match written {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            }
        });
        written
    }

    /// Writes all that has come of the stream, and fails if that cannot go on.
    pub fn flush(&mut self) -> Result<(), CommandError> {
        let written = self.output.write(self.stream.outcome(), &mut self.input);
        // This comes first, so that a closed pipe cannot hide it.
        self.stream.check()?;
        written
    }

    /// Saves the state, unless the run has ended with outputs or records missing from it.
    fn save(
        &mut self,
        state: &StateFolder,
        run: Result<(), CommandError>,
    ) -> Result<(), CommandError> {
        if run.is_err() || self.input.has_failed {
            self.input
                .fail("the run did not finish, so the state stays as it was before it");
            return run;
        }
        state.save(&self.stream)?;
        if let waiting @ 1.. = self.stream.waiting() {
            self.input.say(format_args!(
                "note: the state holds {waiting} waiting for the lateness to pass; `--drain` lets them through instead"
            ));
        }
        Ok(())
    }
}

impl StreamWriter<'_> {
    fn write(
        &mut self,
        mut outcome: StreamOutcome,
        input: &mut InputRunner,
    ) -> Result<(), CommandError> {
        self.count += outcome.count;
        for error in outcome.refused.drain(..) {
            input.refuse(error);
        }
        self.reporter.report(&mut outcome, input)?;
        self.sink.write(&outcome)
    }
}

fn time_until(due: Timestamp) -> Duration {
    due.duration_since(Timestamp::now())
        .try_into()
        .unwrap_or_default()
}
