//! Takes a stream through files and pipes, and hands its outputs to a sink.

use std::io::{self, Write};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use crate::record::Batches;
use crate::stream::{BlockStream, Outcome, Preparer, Stream};
use jiff::Timestamp;

use super::event_args::EventArgs;
use super::intake::Intake;
use super::problems::Problems;
use super::{Failure, Status, allow_closed_pipe};

type Sink<'a> = &'a dyn Fn(&Outcome) -> Result<(), Failure>;

/// Gives the number of outputs, and whether anything has made the run an error.
pub fn pump(stream: Stream, intake: Intake, args: &EventArgs, sink: Sink<'_>) -> Result<(u64, Status), Failure> {
    let problems = Problems::new(args.late.as_deref(), &intake)?;
    let mut pump = Pump { stream: stream.into(), intake, problems, sink, outputs: 0 };
    let pumped = allow_closed_pipe(pump.run(args.drain));
    let status = pump.problems.finish(&pump.intake).max(pump.intake.finish());
    // Freeing a million runs takes longer than the exit does.
    std::mem::forget(pump.stream);
    pumped.map(|()| (pump.outputs, status))
}

/// The sink that is stdout.
pub fn print(outcome: &Outcome) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(outcome.text())?;
    Ok(stdout.flush()?)
}

struct Pump<'a> {
    stream: BlockStream,
    intake: Intake,
    problems: Problems,
    sink: Sink<'a>,
    outputs: u64,
}

impl Pump<'_> {
    fn run(&mut self, drains: bool) -> Result<(), Failure> {
        for input in self.intake.inputs.clone() {
            let Some(opened) = self.intake.open(&input) else { continue };
            let ticks = opened.is_live() && self.stream.follows_wall_clock();
            let preparer = self.stream.preparer(&opened);
            match self.intake.run(opened, &preparer) {
                Some(batches) if ticks => self.take_and_tick(batches)?,
                batches => batches.into_iter().flatten().try_for_each(|batch| {
                    self.stream.take(self.intake.account(batch));
                    self.write()
                })?,
            }
            self.stream.catch_up();
            self.write()?;
        }
        self.stream.finish(drains);
        self.write()?;
        self.intake.summarise();
        for warning in &self.stream.summary() {
            self.intake.show(warning);
        }
        Ok(())
    }

    /// Reads on another thread, so that the clock moves while the input is idle.
    fn take_and_tick(&mut self, mut batches: Batches<Preparer>) -> Result<(), Failure> {
        let (sender, receiver) = sync_channel(0);
        thread::spawn(move || batches.try_for_each(|batch| sender.send(batch).ok()));
        loop {
            let until = |due: Timestamp| due.duration_since(Timestamp::now()).try_into().unwrap_or_default();
            match receiver.recv_timeout(self.stream.next_due().map_or(Duration::MAX, until)) {
                Ok(batch) => self.stream.take(self.intake.account(batch)),
                Err(RecvTimeoutError::Timeout) => self.stream.tick(),
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            self.write()?;
        }
    }

    fn write(&mut self) -> Result<(), Failure> {
        let mut outcome = self.stream.outcome();
        self.outputs += outcome.count;
        self.problems.report(&mut outcome, &mut self.intake)?;
        let written = (self.sink)(&outcome);
        // This comes first, so that a closed pipe cannot hide it.
        self.stream.check()?;
        written
    }
}
