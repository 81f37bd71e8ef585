//! Compiles what a spec asks of events: its `$pattern`s, its `$epl` statements and its `$events` options.

mod options;
pub(crate) mod sequences;
mod statements;

pub(crate) use options::{EVENT, EventOptions, TimeSource, type_name};
pub(crate) use sequences::{Sequence, derived_identity};
pub(crate) use statements::{Statements, row_message};
