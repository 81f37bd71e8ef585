//! Event processing: one clock, the order of events, patterns and EPL, and their snapshots.

pub mod epl;
mod layout;
mod messages;
pub(crate) mod pattern;
mod runaway;
mod snapshot;
mod statements;
pub mod stream;
mod timeline;

pub(crate) use layout::Layout;
pub(crate) use messages::{derived_identity, row_message};
pub(crate) use runaway::Runaway;
pub(crate) use timeline::{Bounds, Host, Origin, Timeline};
