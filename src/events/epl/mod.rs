//! Esper's EPL, as Perseo's users write it. Expressions are lowered onto the one evaluator.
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

mod aggregate;
mod dispatch;
mod doubts;
mod evaluator;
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
