//! Esper's EPL, as Perseo's users write it. Expressions are lowered onto the one evaluator.
//!
//! Statements in specs run as part of a [stream](crate::stream). A [`Runtime`] runs statements that come and go by name.
//!
//! ```
//! use verdict::Value;
//! use verdict::epl::Runtime;
//!
//! let mut runtime = Runtime::default();
//! let now = jiff::Timestamp::UNIX_EPOCH;
//! let change = runtime.prepare([("warm", "select id, avg(temp?) as mean from iotEvent#length(2) having avg(temp?) > 25")])?;
//! runtime.apply(change, now);
//! assert!(runtime.push(&Value::parse_json(r#"{"id": "hall", "temp": 22}"#)?, now).rows.is_empty());
//!
//! let mut restored = Runtime::restore(&runtime.save())?;
//! let rows = restored.push(&Value::parse_json(r#"{"id": "hall", "temp": 31}"#)?, now).rows;
//! assert_eq!((&*rows[0].rule, rows[0].columns.to_string()), ("warm", r#"{"id":"hall","mean":26.5}"#.into()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// The statements that are `running` each have a `state` of windows and groups, with a total for each `aggregate`.
// A state also has the `batches` of `time_batch`, the `pauses` of `output first`, and any restored `rounded_keys`.
// `dispatch` takes an event or an instant to those that `topics` offers, and their rows on to the statements that read
// them. The `evaluator` works out one statement's expressions, and notes its `doubts`.
mod aggregate;
mod batches;
mod dispatch;
mod doubts;
mod evaluator;
mod pauses;
mod rounded_keys;
mod running;
mod runtime;
mod snapshot;
mod state;
mod topics;

pub use crate::spec::queries::epl::Change;
pub(crate) use dispatch::ClockJump;
pub use dispatch::{SelectedRow, Selection};
pub(crate) use running::RunningStatements;
pub use runtime::Runtime;
