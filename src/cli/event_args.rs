//! The arguments that say how records are read as events, and what becomes of late ones.

use std::path::{Path, PathBuf};

use crate::Value;
use crate::events::stream::StreamOptions;
use crate::limits::LIVE_RUNS;
use crate::spec::queries::LONGEST_SETTING;
use clap::Args;
use jiff::SignedDuration;

#[derive(Args)]
#[command(next_help_heading = "Events")]
pub struct EventArgs {
    /// The field or expression that gives a record's type [default: type]
    #[arg(long, value_name = "EXPR")]
    type_field: Option<String>,

    /// The field or expression that gives a record's time, or `arrival` for the wall clock
    #[arg(long, value_name = "EXPR")]
    time: Option<String>,

    /// The unit of a time that is a number [default: plain from its size]
    #[arg(long, value_name = "UNIT", value_parser = ["s", "ms", "us", "ns"])]
    time_unit: Option<String>,

    /// Put events in order that are at most this late, as in 5s
    #[arg(long, value_name = "DURATION")]
    lateness: Option<String>,

    /// Append later events to this file, or `ignore` them; otherwise they make the status 2
    #[arg(long, value_name = "FILE")]
    pub late: Option<PathBuf>,

    /// Refuse an event that is further ahead of those before it, or on live input of the wall clock [default: 1h, of the wall clock only]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    max_ahead: Option<SignedDuration>,

    /// Move the clock of a pipe or a topic's partition that has had no record for this long [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = duration, conflicts_with = "until_end")]
    pub idle: Option<SignedDuration>,

    /// Start from the state in this folder, and keep it there at the end
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath, conflicts_with_all = ["from", "to"])]
    pub state: Option<PathBuf>,

    /// Stop when more partial matches than this are live
    #[arg(long, value_name = "N", default_value_t = LIVE_RUNS)]
    max_runs: usize,

    /// At the end of the input, close every window, so that what is pending matches
    #[arg(long)]
    pub drain: bool,

    /// Stop at the first record whose result is doubtful
    #[arg(long)]
    strict: bool,
}

impl EventArgs {
    /// The files and folders that the run writes.
    pub fn outputs(&self) -> Vec<&Path> {
        let paths = self.late.iter().chain(&self.state);
        paths.map(PathBuf::as_path).collect()
    }

    pub fn options(&self) -> StreamOptions {
        let defaults = StreamOptions::default();
        StreamOptions {
            type_field: self.type_field.clone(),
            time: self.time.clone(),
            time_unit: self.time_unit.clone(),
            lateness: self.lateness.clone(),
            max_ahead: self.max_ahead.unwrap_or(defaults.max_ahead),
            max_jump: self.max_ahead,
            keeps_late_records: self.late.as_ref().is_some_and(|path| path != "ignore"),
            max_runs: self.max_runs,
            is_strict: self.strict,
            ..defaults
        }
    }
}

/// Parses the duration of any flag.
pub fn duration(text: &str) -> Result<SignedDuration, &'static str> {
    match Value::from(text).as_duration() {
        Some(length) if length > LONGEST_SETTING => Err("it must be at most 100 years"),
        Some(length) if !length.is_negative() => Ok(length),
        _ => Err("write a number and one of ms, s, min, h and d, as in 90s"),
    }
}
