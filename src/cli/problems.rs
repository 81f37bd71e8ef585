//! Reports all of a stream's outcome that is no output: errors, late events, doubts, logs and traces.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::record::Input;
use crate::stream::{Outcome, ProblemKind};
use crate::{Diagnostic, printable};

use super::Status;
use super::intake::{Intake, SHOWN};

pub struct Problems {
    late_events: Late,
    late: u64,
    errors: u64,
    /// When the counts started, and whether earlier ones made the run an error.
    since: Instant,
    has_failed: bool,
}

/// How often a run that goes on gives its counts and starts them afresh, since it may never end in peace.
const TALLY_EVERY: Duration = Duration::from_mins(1);

/// What becomes of late events.
enum Late {
    Error,
    Ignored,
    Kept(File, PathBuf),
}

impl Problems {
    pub fn new(late: Option<&Path>, intake: &Intake) -> Result<Self, Diagnostic> {
        let late_events = match late {
            None => Late::Error,
            Some(path) if path == "ignore" => Late::Ignored,
            Some(path) => {
                let is_it = |input: &Input| matches!(input, Input::File(own) if same_file::is_same_file(own, path).unwrap_or(false));
                if intake.inputs.iter().any(is_it) {
                    return Err(unwritable(path, &io::Error::other("it is also an input")));
                }
                let file = File::options().append(true).create(true).open(path);
                Late::Kept(file.map_err(|error| unwritable(path, &error))?, path.into())
            }
        };
        Ok(Problems { late_events, late: 0, errors: 0, since: Instant::now(), has_failed: false })
    }

    /// Fails where a late event cannot be kept.
    pub fn report(&mut self, outcome: &mut Outcome, intake: &mut Intake) -> Result<(), Diagnostic> {
        for trace in &outcome.traces {
            intake.show_trace(trace);
        }
        for line in &outcome.logs {
            intake.say(printable(line));
        }
        intake.note(std::mem::take(&mut outcome.doubts));
        if self.since.elapsed() >= TALLY_EVERY {
            self.has_failed = self.finish(intake) == Status::Error;
            self.late = 0;
            self.errors = 0;
            self.since = Instant::now();
        }
        let mut kept = String::new();
        for problem in &outcome.problems {
            let ProblemKind::Late(record) = &problem.kind else {
                self.errors += 1;
                if self.errors <= SHOWN {
                    intake.show(&problem.diagnostic);
                }
                continue;
            };
            self.late += 1;
            kept.extend(record.iter().flat_map(|record| [record, "\n"]));
            if self.late == 1 && matches!(self.late_events, Late::Error) {
                let help =
                    "allow for it with `--lateness`, keep such events with `--late FILE`, or pass `--late ignore`";
                intake.show(&problem.diagnostic.clone().help(help));
            }
        }
        match &mut self.late_events {
            Late::Kept(file, path) => file.write_all(kept.as_bytes()).map_err(|error| unwritable(path, &error)),
            Late::Error | Late::Ignored => Ok(()),
        }
    }

    /// Gives the counts, and says whether they make the run an error.
    pub fn finish(&self, intake: &Intake) -> Status {
        if self.errors > SHOWN {
            intake.show(&Diagnostic::unplaced(format!(
                "{} errors in all, of which the first {SHOWN} are shown",
                self.errors
            )));
        }
        let late = format!("{} late {}", self.late, if self.late == 1 { "event" } else { "events" });
        match &self.late_events {
            _ if self.late == 0 => {}
            Late::Error => intake.show(&Diagnostic::unplaced(format!("{late} reached no pattern or statement"))),
            Late::Ignored => intake.warn(format_args!("{late} reached no pattern or statement")),
            Late::Kept(_, path) => {
                intake.warn(format_args!("{late} reached no pattern or statement, and went to {}", path.display()))
            }
        }
        let has_lost = self.late > 0 && matches!(self.late_events, Late::Error);
        if self.errors > 0 || has_lost || self.has_failed { Status::Error } else { Status::Yes }
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::unplaced(format!("cannot write late events to {}: {error}", path.display()))
}
