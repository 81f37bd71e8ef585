//! YAML 1.2. A stream is cut into documents, a document is parsed into events with their places, and a value is
//! built from the events.

mod build;
mod documents;
mod events;
mod mapping;
mod scalar;

pub(super) use build::parse;
pub(super) use documents::{cut, has_marker};
