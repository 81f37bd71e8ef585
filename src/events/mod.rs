//! Event processing: one clock, the order of events, patterns and EPL, and their snapshots.
//!
//! An [`EventProcessor`] holds all that is remembered from one event to the next. It puts records in order of time,
//! moves its `clock`, and shows each event to the `pattern` matchers that its `layout` routes it to, and to the
//! `epl` statements. Among many patterns, `preselect` and `deadlines` find the few that have work to do. It runs no
//! rules: records, matches and rows go to a [`Host`], and the messages that follow from them come back as events.
//!
//! There are three hosts. A `stream` sends through the rules and writes down their outputs, for the commands, the
//! service and Kafka. A story sends in its own flow. [`epl::Runtime`] only collects rows.
//!
//! What is run here is compiled in `spec::queries`. The formats of snapshots are in `stored`.

mod clock;
mod deadlines;
pub mod epl;
mod layout;
mod messages;
pub(crate) mod pattern;
mod preselect;
mod processor;
mod run_limit;
mod snapshot;
mod statements;
mod stored;
pub mod stream;

pub(crate) use layout::Layout;
pub(crate) use messages::{derived_identity, require_object, row_message};
pub(crate) use processor::{Bounds, EventProcessor, Host, RecordOrigin};
pub(crate) use run_limit::FatalError;
