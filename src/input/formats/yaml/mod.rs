//! YAML 1.2. A stream is cut into documents, a document is parsed into events with their places, and a value is
//! built from the events.

mod build;
mod documents;
mod events;
mod mapping;
mod scalar;

pub(in crate::input) use build::parse;
pub(in crate::input) use documents::{cut, has_marker};
