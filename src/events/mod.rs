//! Event processing: one clock, the order of events, patterns and EPL, and their snapshots.

mod clock;
pub mod epl;
mod layout;
mod messages;
pub(crate) mod pattern;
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

pub(crate) fn queries_of(engine: &crate::Engine) -> crate::spec::queries::Queries {
    crate::spec::queries::Queries {
        patterns: engine.sequences.clone(),
        statements: engine.statements.clone(),
        options: engine.events.clone(),
    }
}
