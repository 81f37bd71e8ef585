//! Reports all of a stream's outcome that is no output: errors, late events, doubts, logs and traces.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::events::stream::{StreamErrorKind, StreamOutcome};
use crate::record::Input;
use crate::{Diagnostic, printable};

use super::ExitStatus;
use super::input_runner::{InputRunner, SHOWN};

pub struct ErrorReporter {
    late_events: LateEvents,
    late: u64,
    errors: u64,
    /// When the counts started, and whether earlier ones made the run an error.
    since: Instant,
    has_failed: bool,
}

/// How often a run that goes on gives its counts and starts them afresh, since it may never end in peace.
const TALLY_EVERY: Duration = Duration::from_mins(1);

/// What becomes of late events.
enum LateEvents {
    Error,
    Ignored,
    Kept(File, PathBuf),
}

impl ErrorReporter {
    pub fn new(late: Option<&Path>, input: &InputRunner) -> Result<Self, Diagnostic> {
        let late_events = match late {
            None => LateEvents::Error,
            Some(path) if path == "ignore" => LateEvents::Ignored,
            Some(path) => {
                let is_it = |source: &Input| matches!(source, Input::File(own) if same_file::is_same_file(own, path).unwrap_or(false));
                if input.inputs.iter().any(is_it) {
                    return Err(unwritable(path, &io::Error::other("it is also an input")));
                }
                let file = File::options().append(true).create(true).open(path);
                LateEvents::Kept(file.map_err(|error| unwritable(path, &error))?, path.into())
            }
        };
        Ok(ErrorReporter {
            late_events,
            late: 0,
            errors: 0,
            since: Instant::now(),
            has_failed: false,
        })
    }

    /// Fails where a late event cannot be kept.
    pub fn report(
        &mut self,
        outcome: &mut StreamOutcome,
        input: &mut InputRunner,
    ) -> Result<(), Diagnostic> {
        for trace in &outcome.traces {
            input.show_trace(trace);
        }
        for line in &outcome.logs {
            input.say(printable(line));
        }
        input.note(std::mem::take(&mut outcome.doubts));
        if self.since.elapsed() >= TALLY_EVERY {
            self.has_failed = self.finish(input) == ExitStatus::Error;
            self.late = 0;
            self.errors = 0;
            self.since = Instant::now();
        }
        let mut kept = String::new();
        for error in &outcome.errors {
            let StreamErrorKind::Late(record) = &error.kind else {
                self.errors += 1;
                if self.errors <= SHOWN {
                    input.show(&error.diagnostic);
                }
                continue;
            };
            self.late += 1;
            kept.extend(record.iter().flat_map(|record| [record, "\n"]));
            if self.late == 1 && matches!(self.late_events, LateEvents::Error) {
                let help = "allow for it with `--lateness`, keep such events with `--late FILE`, or pass `--late ignore`";
                input.show(&error.diagnostic.clone().help(help));
            }
        }
        match &mut self.late_events {
            LateEvents::Kept(file, path) => file
                .write_all(kept.as_bytes())
                .map_err(|error| unwritable(path, &error)),
            LateEvents::Error | LateEvents::Ignored => Ok(()),
        }
    }

    /// Gives the counts, and says whether they make the run an error.
    pub fn finish(&self, input: &InputRunner) -> ExitStatus {
        if self.errors > SHOWN {
            input.show(&Diagnostic::unplaced(format!(
                "{} errors in all, of which the first {SHOWN} are shown",
                self.errors
            )));
        }
        let late = format!(
            "{} late {}",
            self.late,
            if self.late == 1 { "event" } else { "events" }
        );
        match &self.late_events {
            _ if self.late == 0 => {}
            LateEvents::Error => input.show(&Diagnostic::unplaced(format!(
                "{late} reached no pattern or statement"
            ))),
            LateEvents::Ignored => {
                input.warn(format_args!("{late} reached no pattern or statement"))
            }
            LateEvents::Kept(_, path) => input.warn(format_args!(
                "{late} reached no pattern or statement, and went to {}",
                path.display()
            )),
        }
        let has_lost = self.late > 0 && matches!(self.late_events, LateEvents::Error);
        if self.errors > 0 || has_lost || self.has_failed {
            ExitStatus::Error
        } else {
            ExitStatus::Yes
        }
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::unplaced(format!(
        "cannot write late events to {}: {error}",
        path.display()
    ))
}
