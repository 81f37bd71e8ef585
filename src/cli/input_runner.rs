//! Takes a command through its inputs: one bad input or record is reported, the run goes on, and the status
//! remembers.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::record::{
    Batch, Batches, Doubts, Heading, Input, InputFormat, Job, Opened, ReadError, Reader,
};
use crate::{Diagnostic, Trace};
use itertools::Itertools;
use same_file::Handle;

use super::input_args::InputArgs;
use super::progress::InputProgress;
use super::{Console, ExitStatus, signals};

/// The bad records that are shown; the rest are counted.
pub const SHOWN: u64 = 20;

/// When a command writes its results.
#[derive(Clone, Copy, PartialEq)]
pub enum ResultTiming {
    AsTheyCome,
    AtTheEnd,
}

pub struct InputRunner {
    pub reader: Reader,
    is_listening: bool,
    bytes_read: Arc<AtomicU64>,
    is_format_named: bool,
    pub inputs: Vec<Input>,
    /// The good records so far.
    pub records: u64,
    /// Whether an input could not be read to its end.
    pub has_failed: bool,
    /// Whether the input at hand may never end, as a pipe or a topic.
    pub is_live: bool,
    /// The heading of the one output that records go to as they came, once an input has set it.
    pub heading: Option<Heading>,
    pub console: Console,
    progress: InputProgress,
    doubts: Doubts,
    bad: u64,
    pub skips_bad: bool,
    has_guessed_ndjson: bool,
    /// Whether a bad record looked like a line of another format.
    has_misread: bool,
}

impl InputRunner {
    pub fn new<'p>(
        args: &InputArgs,
        files: impl IntoIterator<Item = &'p PathBuf>,
        results: ResultTiming,
        console: &Console,
    ) -> Self {
        let mut inputs: Vec<_> = files.into_iter().map(Input::from).collect();
        if inputs.is_empty() {
            inputs.push(Input::Stdin);
        }
        let bytes_read = Arc::<AtomicU64>::default();
        InputRunner {
            reader: args
                .reader()
                .progress(bytes_read.clone())
                .interrupted_by(signals::flag()),
            is_listening: false,
            bytes_read,
            is_format_named: args.input_format.is_some(),
            progress: InputProgress::new(&inputs, results == ResultTiming::AsTheyCome),
            inputs,
            records: 0,
            has_failed: false,
            is_live: false,
            heading: None,
            console: *console,
            doubts: Doubts::default(),
            bad: 0,
            skips_bad: args.skip_bad,
            has_guessed_ndjson: false,
            has_misread: false,
        }
    }

    /// Makes a top-level JSON array one record.
    pub fn with_whole_arrays(self) -> Self {
        InputRunner {
            reader: self.reader.whole_arrays(true),
            ..self
        }
    }

    /// From now on a signal ends the input, and not the process.
    pub fn listen_for_signals(&mut self) {
        if !std::mem::replace(&mut self.is_listening, true)
            && let Err(error) = signals::listen()
        {
            self.warn(format_args!("cannot listen for signals: {error}"));
        }
    }

    /// Opens an input, or reports why it cannot.
    pub fn open(&mut self, input: &Input) -> Option<Opened> {
        if self.is_listening && signals::has_come() {
            self.warn(format_args!(
                "{}: it was not read, because of a signal",
                input.name()
            ));
            return None;
        }
        self.listen_for_signals();
        if is_stdout(input) {
            self.fail(format_args!("{}: it is also the output", input.name()));
            return None;
        }
        // A larger pipe means fewer switches between its writer and us. Where stdin is no pipe, this does nothing.
        #[cfg(target_os = "linux")]
        if *input == Input::Stdin {
            _ = rustix::pipe::fcntl_setpipe_size(std::io::stdin(), 1 << 20);
        }
        let opened = self
            .reader
            .open(input)
            .map_err(|error| self.end_early(error))
            .ok()?;
        if let Some(note) = opened.title_note() {
            self.warn(note);
        }
        self.is_live = opened.is_live();
        self.has_guessed_ndjson |= opened.format() == InputFormat::Ndjson && !self.is_format_named;
        Some(opened.following_others(self.records > 0))
    }

    /// Starts a job, or reports why it cannot. Each batch is to be passed to `account`.
    pub fn run<J: Job>(&mut self, opened: Opened, job: &J) -> Option<Batches<J>> {
        opened
            .run(job.clone())
            .map_err(|error| self.fail(error))
            .ok()
    }

    /// Starts a job on records that are written as they came, and so must fit those before them.
    pub fn run_verbatim<J: Job>(&mut self, opened: Opened, job: &J) -> Option<Batches<J>> {
        let heading = opened.heading();
        if let Some(error) = self
            .heading
            .as_ref()
            .zip(heading.as_ref())
            .and_then(|(ours, theirs)| ours.conflict(theirs))
        {
            self.fail(error);
            return None;
        }
        let batches = self.run(opened, job)?;
        self.heading = self.heading.take().or(heading);
        Some(batches)
    }

    /// Runs `job` on every input, and hands each block's result to `take`.
    pub fn each<J: Job, E>(
        &mut self,
        job: &J,
        mut take: impl FnMut(J::Output) -> Result<(), E>,
    ) -> Result<(), E> {
        for input in self.inputs.clone() {
            for batch in self
                .open(&input)
                .and_then(|opened| self.run(opened, job))
                .into_iter()
                .flatten()
            {
                take(self.account(batch))?;
            }
        }
        Ok(())
    }

    /// Reports what went wrong in a batch, and gives its result.
    pub fn account<T>(&mut self, batch: Batch<T>) -> T {
        self.progress.show(self.bytes_read.load(Ordering::Relaxed));
        self.records += batch.records;
        self.has_misread |= batch.fits_other_format;
        for error in batch.bad {
            self.refuse(error);
        }
        self.bad += batch.more_bad;
        if let Some(error) = batch.end {
            self.end_early(error);
        }
        batch.output
    }

    /// Reports a bad record.
    pub fn refuse(&mut self, error: ReadError) {
        self.bad += 1;
        if self.bad <= SHOWN {
            self.show_bad(error);
        }
    }

    fn end_early(&mut self, error: ReadError) {
        if error.is_interruption() {
            self.warn(error);
        } else {
            self.fail(error);
        }
    }

    /// Adds to the tally of doubts, and warns at once of a path with a near spelling.
    pub fn note(&mut self, doubts: Doubts) {
        for warning in self.doubts.merge(doubts).iter() {
            self.show(warning);
        }
        if self.is_live {
            for warning in self.doubts.interim_summary(self.records).iter() {
                self.show(warning);
            }
        }
    }

    /// Gives the tally of doubts.
    pub fn summarise(&self) {
        for warning in self.doubts.summary() {
            self.show(&warning);
        }
    }

    /// Ends the run, and says whether anything has made it an error. Results may follow on the terminal.
    pub fn finish(&mut self) -> ExitStatus {
        self.progress.finish();
        if self.bad > SHOWN {
            self.show_bad(format_args!(
                "{} bad records in all, of which the first {SHOWN} are shown",
                self.bad
            ));
        }
        if self.has_guessed_ndjson && self.has_misread && self.bad > self.records {
            let others = InputFormat::ALL
                .iter()
                .filter(|format| **format != InputFormat::Ndjson);
            let names = others.map(|format| format.name()).join("|");
            self.console.say(format_args!(
                "help: the input was read as NDJSON; name another format with `-i {names}`"
            ));
        }
        if self.has_failed || (self.bad > 0 && !self.skips_bad) {
            ExitStatus::Error
        } else {
            ExitStatus::Yes
        }
    }

    pub fn show(&self, diagnostic: &Diagnostic) {
        self.progress.aside(|| self.console.show(diagnostic));
    }

    pub fn say(&self, line: impl Display) {
        self.progress.aside(|| self.console.say(line));
    }

    pub fn show_trace(&self, trace: &Trace) {
        self.progress.aside(|| self.console.show_trace(trace));
    }

    pub fn warn(&self, message: impl Display) {
        self.show(&Diagnostic::unplaced(message.to_string()).warning());
    }

    pub fn fail(&mut self, message: impl Display) {
        self.has_failed = true;
        self.show(&Diagnostic::unplaced(message.to_string()));
    }

    fn show_bad(&self, message: impl Display) {
        if self.skips_bad {
            self.warn(message)
        } else {
            self.show(&Diagnostic::unplaced(message.to_string()))
        }
    }
}

/// Reading the file that results are appended to would never end.
fn is_stdout(input: &Input) -> bool {
    let is_file = |handle: &Handle| {
        handle
            .as_file()
            .metadata()
            .is_ok_and(|metadata| metadata.is_file())
    };
    let Some(stdout) = Handle::stdout().ok().filter(is_file) else {
        return false;
    };
    match input {
        Input::File(path) => {
            path.is_file() && Handle::from_path(path).is_ok_and(|file| file == stdout)
        }
        Input::Stdin => Handle::stdin().is_ok_and(|stdin| stdin == stdout),
    }
}
