//! The settings of a stream.

use jiff::SignedDuration;

use crate::expr::Definitions;
use crate::limits::LIVE_RUNS;
use crate::settings::spelling;
use crate::spec::queries::EventOptions;
use crate::syntax::Diagnostics;

/// The settings of a [`Stream`](super::Stream). Those given as text are written as in `$events`, which they override.
///
/// Start from the default, and set the fields that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StreamOptions {
    /// Names the source in messages, and keeps the identities of its outputs apart from other streams'.
    pub name: String,
    /// The path or expression that gives a record's type.
    pub type_field: Option<String>,
    /// The path or expression that gives a record's time, or `arrival`.
    pub time: Option<String>,
    /// The unit of an epoch count: `s`, `ms`, `us` or `ns`.
    pub time_unit: Option<String>,
    /// How far out of order events may come.
    pub lateness: Option<String>,
    /// What time is where neither this nor the specs say.
    pub default_time: DefaultTime,
    /// How far past the wall clock a live event's time may be.
    pub max_ahead: SignedDuration,
    /// How far past the latest event so far an event's time may be, in a [`BlockStream`](super::BlockStream).
    pub max_jump: Option<SignedDuration>,
    /// Give each late record in its error. Without this, and with no snapshots, less of an event need be kept.
    pub keeps_late_records: bool,
    /// How many runs may be live.
    pub max_runs: usize,
    /// Past `max_runs`, drop the runs of the key that holds the most, report it, and go on.
    pub suspends_keys: bool,
    /// Report a key that two siblings have had, in [`StreamOutcome::split_key`](super::StreamOutcome::split_key).
    pub checks_keys: bool,
    /// Send each record as this message, and give its `payload` as the one output. A record that fails, or whose
    /// result is absent or doubtful, gives `{"error": …}` instead.
    pub send: Option<String>,
    /// With `send`, the fields of the record to write before those of the result. A result that is no object is the
    /// field `result`.
    pub keep: Vec<String>,
    /// Stop at the first record on which a condition is doubtful. [`Stream::check`](super::Stream::check) then fails.
    pub is_strict: bool,
    /// Keep the trace of each record or match that reaches a rule.
    pub traces: bool,
    /// Count a lone pattern's matches, and do not write them.
    pub counts_only: bool,
    /// Give with each error of a rule what it takes to send the record, match or row again.
    pub(crate) keeps_failed_sends: bool,
    /// Without this, the ids of the outputs of matches are not worked out, and mean nothing.
    pub(crate) gives_ids: bool,
}

/// The time of records that have no time field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultTime {
    /// There is none, so a window in time is an error.
    None,
    /// As with `time = arrival`.
    Arrival,
    /// The time that is pushed with each record, which may be out of order.
    Given,
}

impl Default for StreamOptions {
    fn default() -> Self {
        StreamOptions {
            name: "stream".into(),
            type_field: None,
            time: None,
            time_unit: None,
            lateness: None,
            default_time: DefaultTime::None,
            max_ahead: SignedDuration::from_hours(1),
            max_jump: None,
            keeps_late_records: true,
            max_runs: LIVE_RUNS,
            suspends_keys: false,
            checks_keys: false,
            send: None,
            keep: Vec::new(),
            is_strict: false,
            traces: false,
            counts_only: false,
            keeps_failed_sends: false,
            gives_ids: true,
        }
    }
}

impl StreamOptions {
    /// Puts the options that are given as text in place of those that the specs declare.
    pub(super) fn override_declared(
        &self,
        declared: &mut EventOptions,
        definitions: &Definitions,
    ) -> Result<(), Diagnostics> {
        let given = [
            ("type", "type_field", &self.type_field),
            ("time", "time", &self.time),
            ("unit", "time_unit", &self.time_unit),
            ("lateness", "lateness", &self.lateness),
        ];
        for (option, setting, text) in given {
            if let Some(text) = text {
                declared.override_with(
                    option,
                    &spelling(setting).unwrap_or_else(|| setting.into()),
                    text,
                    definitions,
                )?;
            }
        }
        Ok(())
    }
}
