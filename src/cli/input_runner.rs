//! Takes a command through its inputs: one bad input or record is reported, the run goes on, and the status
//! remembers.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::input::{InputQueue, JobMaker, Oddities, PathStatus, QueuedInput};
use crate::record::{
    Batch, Batches, Doubts, Heading, Input, InputFormat, Job, Opened, ReadError, Reader,
};
use crate::{Diagnostic, Trace};
use itertools::Itertools;
use same_file::Handle;

use super::input_args::InputArgs;
use super::input_files::{FolderFiles, LeftOut, describe_left_out, real_path};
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

/// An input that a job has been started on. Each batch is to be passed to [`InputRunner::account`].
pub struct RunningInput<J: Job> {
    pub name: Arc<str>,
    pub batches: Batches<J>,
}

pub struct InputRunner {
    pub reader: Reader,
    is_listening: bool,
    bytes_read: Arc<AtomicU64>,
    is_format_named: bool,
    /// The inputs as they were named, with the files of each folder in its place.
    pub inputs: Vec<Input>,
    /// The folders that were named.
    pub folders: Vec<PathBuf>,
    /// The regular file that stdout goes to, if it does.
    stdout: Option<Handle>,
    /// Whether any input has the path of `--each`.
    has_found_path: bool,
    /// The number of inputs that lack that path, and the error of the first.
    without_path: Option<(u64, ReadError)>,
    /// The inputs that a signal has kept from being read.
    unread: u64,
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
    oddities: Oddities,
    /// Whether any input is read in a format of logs.
    has_log: bool,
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
        Self::writing_to(&[], args, files, results, console)
    }

    /// For a command that writes these files or folders, which a folder of inputs may hold.
    pub fn writing_to<'p>(
        outputs: &[&Path],
        args: &InputArgs,
        files: impl IntoIterator<Item = &'p PathBuf>,
        results: ResultTiming,
        console: &Console,
    ) -> Self {
        let bytes_read = Arc::<AtomicU64>::default();
        let mut runner = InputRunner {
            reader: args
                .reader()
                .progress(bytes_read.clone())
                .interrupted_by(signals::flag()),
            is_listening: false,
            bytes_read,
            is_format_named: args.input_format.is_some(),
            progress: InputProgress::default(),
            inputs: Vec::new(),
            folders: Vec::new(),
            stdout: if_regular(Handle::stdout()),
            has_found_path: false,
            without_path: None,
            unread: 0,
            records: 0,
            has_failed: false,
            is_live: false,
            heading: None,
            console: *console,
            doubts: Doubts::default(),
            oddities: Oddities::default(),
            has_log: false,
            bad: 0,
            skips_bad: args.skip_bad,
            has_guessed_ndjson: false,
            has_misread: false,
        };
        for input in files.into_iter().map(Input::from) {
            match input {
                Input::File(path) if path.is_dir() => runner.add_folder(path, outputs),
                input => runner.inputs.push(input),
            }
        }
        if runner.inputs.is_empty() && runner.folders.is_empty() {
            runner.inputs.push(Input::Stdin);
        }
        runner.progress = InputProgress::new(&runner.inputs, results == ResultTiming::AsTheyCome);
        runner
    }

    fn add_folder(&mut self, folder: PathBuf, outputs: &[&Path]) {
        let mut found = FolderFiles::of(&folder);
        let stderr = if_regular(Handle::stderr());
        for stream in self.stdout.iter().chain(&stderr) {
            found.leave_out(LeftOut::Output, |file| is_same(file, stream));
        }
        for output in outputs.iter().filter(|output| output.exists()) {
            let output = real_path(output);
            // The inputs may themselves lie below the output, as when a part of a split is split again.
            if real_path(&folder)
                .parent()
                .is_none_or(|above| !above.starts_with(&output))
            {
                found.leave_out(LeftOut::Output, |file| real_path(file).starts_with(&output));
            }
        }
        for line in describe_left_out(&found.left_out) {
            self.warn(line);
        }
        if let Some((plain, packed)) = found.packed_twins() {
            self.warn(format_args!(
                "both {} and {} are read, though they may hold the same records",
                plain.display(),
                packed.display()
            ));
        }
        for error in &found.errors {
            self.fail(error);
        }
        if found.files.is_empty() && found.errors.is_empty() {
            let name = folder.display();
            self.fail(format_args!("{name}: the folder has no file to read"));
        }
        self.inputs.extend(found.files.into_iter().map(Input::File));
        self.folders.push(folder);
    }

    /// Whether results are to name their input. A folder may have one file today and more tomorrow.
    pub fn has_several_inputs(&self) -> bool {
        self.inputs.len() > 1 || !self.folders.is_empty()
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

    /// Runs `job` on every input, and hands each block's result to `take`.
    pub fn each<J: Job, E>(
        &mut self,
        job: &J,
        mut take: impl FnMut(J::Output) -> Result<(), E>,
    ) -> Result<(), E> {
        for queued in self.queue(job) {
            let Some(input) = self.start(queued) else {
                continue;
            };
            for batch in input.batches {
                take(self.account(batch))?;
            }
        }
        Ok(())
    }

    /// Begins to read the inputs side by side. Each is to be passed to `start`, or to `start_verbatim`.
    pub fn queue<J: Job>(&mut self, job: &J) -> InputQueue<J> {
        let job = Mutex::new(job.clone());
        let copy = move |_: &Opened| job.lock().unwrap_or_else(PoisonError::into_inner).clone();
        self.queue_of(self.inputs.clone(), Box::new(copy))
    }

    /// As `queue`, for inputs in another order or a job that depends on its input.
    pub fn queue_of<J: Job>(&mut self, inputs: Vec<Input>, make_job: JobMaker<J>) -> InputQueue<J> {
        self.listen_for_signals();
        self.reader.queue(inputs, make_job)
    }

    /// Takes up an input, or reports why it cannot be read.
    pub fn start<J: Job>(&mut self, queued: QueuedInput<J>) -> Option<RunningInput<J>> {
        self.start_as(queued, false)
    }

    /// As `start`, for records that are written as they came, and so must fit those before them.
    pub fn start_verbatim<J: Job>(&mut self, queued: QueuedInput<J>) -> Option<RunningInput<J>> {
        self.start_as(queued, true)
    }

    fn start_as<J: Job>(
        &mut self,
        queued: QueuedInput<J>,
        is_verbatim: bool,
    ) -> Option<RunningInput<J>> {
        if !self.admit(queued.input()) {
            return None;
        }
        let name = queued.input().name();
        let started = queued.start().map_err(|error| self.end_early(error)).ok()?;
        if let Some(note) = started.title_note {
            self.warn(note);
        }
        self.is_live = started.is_live;
        self.has_log |= started.format.is_log() || started.format == InputFormat::Zeek;
        self.has_guessed_ndjson |= started.format == InputFormat::Ndjson && !self.is_format_named;
        if is_verbatim
            && let (Some(ours), Some(theirs)) = (&self.heading, &started.heading)
            && let Some(error) = ours.conflict(theirs)
        {
            self.fail(error);
            return None;
        }
        let batches = started.batches.map_err(|error| self.fail(error)).ok()?;
        if is_verbatim && self.heading.is_none() {
            self.heading = started.heading;
        }
        Some(RunningInput { name, batches })
    }

    /// Says whether an input may be read, and reports why not.
    pub fn admit(&mut self, input: &Input) -> bool {
        if signals::has_come() {
            self.unread += 1;
            if self.unread <= SHOWN {
                let name = input.name();
                self.warn(format_args!("{name}: it was not read, because of a signal"));
            }
            return false;
        }
        if self.is_stdout(input) {
            self.fail(format_args!("{}: it is also the output", input.name()));
            return false;
        }
        // A larger pipe means fewer switches between its writer and us. Where stdin is no pipe, this does nothing.
        #[cfg(target_os = "linux")]
        if *input == Input::Stdin {
            _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
        }
        true
    }

    /// Reading the file that results are appended to would never end.
    fn is_stdout(&self, input: &Input) -> bool {
        self.stdout.as_ref().is_some_and(|stdout| match input {
            Input::File(path) => path.is_file() && is_same(path, stdout),
            Input::Stdin => Handle::stdin().is_ok_and(|stdin| stdin == *stdout),
        })
    }

    /// Reports what went wrong in a batch, and gives its result.
    pub fn account<T>(&mut self, batch: Batch<T>) -> T {
        self.progress.show(self.bytes_read.load(Ordering::Relaxed));
        self.records += batch.records;
        self.oddities.merge(batch.oddities);
        self.has_misread |= batch.fits_other_format;
        for error in batch.bad {
            self.refuse(error);
        }
        self.bad += batch.more_bad;
        let is_path_absent = matches!(batch.path_status, PathStatus::Absent);
        match batch.path_status {
            PathStatus::Found => self.has_found_path = true,
            PathStatus::AbsentSoFar(warning) => self.warn(warning),
            PathStatus::Unknown | PathStatus::Absent => {}
        }
        match batch.end {
            Some(error) if is_path_absent => self.without_path.get_or_insert((0, error)).0 += 1,
            Some(error) => self.end_early(error),
            None => {}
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

    /// See [`Doubts::advise_on_types`].
    pub fn advice_on_types(&self) -> Option<&str> {
        self.doubts.type_advice()
    }

    /// Gives the tally of doubts.
    pub fn summarise(&self) {
        for warning in self.doubts.summary() {
            self.show(&warning);
        }
        if self.doubts.has_absent_paths()
            && let Some(advice) = self.oddities.lack_of_json(self.records)
        {
            self.say(format_args!("help: {advice}"));
        }
        if let Some(warning) = self.oddities.wrapped_records(self.records) {
            self.warn(warning);
        }
    }

    /// Ends the run, and says whether anything has made it an error. Results may follow on the terminal.
    pub fn finish(&mut self) -> ExitStatus {
        self.progress.finish();
        self.report_absent_path();
        if self.unread > SHOWN {
            let more = self.unread - SHOWN;
            self.warn(format_args!("{more} more inputs were not read either"));
        }
        if self.bad > SHOWN {
            self.show_bad(format_args!(
                "{} bad records in all, of which the first {SHOWN} are shown",
                self.bad
            ));
        }
        if let Some(warning) = self.oddities.unread_fields() {
            self.warn(warning);
        }
        // Skipping every line would pass the wrong format off as an empty log.
        if self.skips_bad && self.has_log && self.bad > 0 && self.records == 0 && !self.has_failed {
            self.fail("every line is a bad record, so nothing was read");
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

    /// Services leave an empty list out, so inputs may lack the path of `--each` as long as one has it.
    fn report_absent_path(&mut self) {
        let Some((count, first)) = self.without_path.take() else {
            return;
        };
        let message = match count {
            1 => first.to_string(),
            _ => format!("{first} ({count} inputs lack the path)"),
        };
        if self.has_found_path {
            self.warn(message);
        } else {
            self.fail(message);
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

/// The handle of a stream, if that goes to a regular file.
fn if_regular(stream: io::Result<Handle>) -> Option<Handle> {
    let is_regular = |handle: &Handle| handle.as_file().metadata().is_ok_and(|file| file.is_file());
    stream.ok().filter(is_regular)
}

fn is_same(file: &Path, stream: &Handle) -> bool {
    Handle::from_path(file).is_ok_and(|file| file == *stream)
}
